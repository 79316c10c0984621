"""KQL knows only UTC, so days and hours in the user's zone are worked out by shifting the time."""

from __future__ import annotations

from .queries import time_literal
from .windows import DAY, SECOND, Window, whole_second
from .zones import Zone


def on_the_clock(column: str, zone: Zone, span: Window) -> str:
    """KQL for what the zone's clocks show at a time within the span."""

    def shifted(moment: int) -> str:
        seconds = zone.offset_at(moment) // SECOND
        return f"{column} {'-' if seconds < 0 else '+'} {abs(seconds)}s"

    cases = []
    for start in range(span.since, span.until, DAY):
        before, after = start, min(start + DAY, span.until)
        if zone.offset_at(before) != zone.offset_at(after):
            while after - before > SECOND:
                middle = whole_second((before + after) // 2)
                before, after = (middle, after) if zone.offset_at(middle) == zone.offset_at(start) else (before, middle)
            cases.append(f"{column} < {time_literal(after)}, {shifted(start)}")
    return f"case({', '.join(cases)}, {shifted(span.until)})" if cases else shifted(span.until)
