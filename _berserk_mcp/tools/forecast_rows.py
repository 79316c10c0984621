"""The rows and notes of forecast_capacity."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..changes.counts import has_fallen_silent
from ..changes.trend import Outlook, Projection, trend
from ..core.replies import Row
from ..core.windows import DAY, HOUR, SECOND, Instant
from ..report.figures import duration
from ..telemetry.capacities import Thing
from .collector_names import HOST_METRICS
from .fixed import some_of, without_blank
from .hosts import HIGH_MEMORY_PERCENT
from .sparklines import sparkline

MOST_ROWS = 40
_HORIZON = 365 * DAY  # a date further off says only that there is no hurry
_FAR = 10  # times the stretch that shows a trend, beyond which its date is rough
_BARS = 16


class Forecast(NamedTuple):
    thing: Thing
    trend: Projection
    is_silent: bool  # it stopped reporting, so it may be gone, or have run out already

    @property
    def last_seen(self) -> int:
        return self.thing.points[-1].time

    @property
    def full_at(self) -> int | None:
        """To the second."""
        moment = self.trend.full_at
        if moment is None or self.is_silent or moment - self.last_seen > _HORIZON:
            return None
        return int(moment // SECOND) * SECOND

    @property
    def name(self) -> str:
        return f"{self.thing.what} on {self.thing.host}" if self.thing.host else self.thing.what


def forecasts(things: Sequence[Thing], end: int) -> list[Forecast]:
    """Soonest first, and then fullest."""
    found = [
        Forecast(
            thing,
            trend(thing.points, thing.has_limit),
            has_fallen_silent(thing.samples, thing.first_seen, thing.points[-1].time, end),
        )
        for thing in things
    ]
    return sorted(found, key=lambda each: (each.full_at or math.inf, _is_gone(each), -each.thing.points[-1].value))


def rows(found: Sequence[Forecast]) -> list[Row]:
    return without_blank([_row(each) for each in found if each.thing.has_limit], "full_in", "share_per_hour")


def _is_gone(forecast: Forecast) -> bool:
    """What fell silent with room to spare was most likely replaced, as pods are."""
    return forecast.is_silent and 100 * forecast.thing.points[-1].value <= HIGH_MEMORY_PERCENT


def _row(forecast: Forecast) -> Row:
    thing, heading, full_at = forecast.thing, forecast.trend, forecast.full_at
    is_rising = heading.course is Outlook.RISING
    values = [point.value for point in thing.points]
    ends = sorted({max(1, len(values) * bar // _BARS) for bar in range(1, _BARS + 1)})
    return {
        "full_at": None if full_at is None else Instant(full_at),
        "host": thing.host or None,
        "what": thing.what,
        "used_share": round(values[-1], 4),
        "trend": f"silent since {Instant(forecast.last_seen)}" if forecast.is_silent else heading.course.value,
        "full_in": duration(max(0, full_at - forecast.last_seen)) if full_at and is_rising else None,
        "share_per_hour": float(f"{heading.slope * HOUR:.3g}") if is_rising else None,
        "course": sparkline([values[end - 1] for end in ends]),
    }


def notes(found: Sequence[Forecast]) -> list[str]:
    return [
        "full_at continues the present rise in a straight line, and full_in counts from the last sample. It is empty "
        "without a steady rise, or over a year away. For what is 'full' it is since when.",
        *_caveats(found),
    ]


def why_none(found: Sequence[Forecast], is_filtered: bool) -> str:
    if found:
        return " ".join(["Nothing here reports a limit, so no date can be given.", *_caveats(found)])
    if is_filtered:
        return "Nothing with a limit passes the filters. A host's disks belong to no service: use where=host=NAME."
    return (
        "No metric of a disk, memory, a pool or the like arrived in this window. They come from the Collector's "
        f"{HOST_METRICS} receiver with its filesystem and memory scrapers, the kubelet or node_exporter. "
        "For what did arrive use list_metrics."
    )


def _caveats(found: Sequence[Forecast]) -> Iterator[str]:
    if rough := [each.name for each in found if _is_rough(each)]:
        yield f"Rough, being over {_FAR} times as far off as the rise has lasted: {some_of(rough)}."
    if estimated := [each.name for each in found if each.thing.is_estimate]:
        yield (
            f"No total is stated for {some_of(estimated)}, so it may be fuller than shown. "
            "Turn on system.memory.limit in the Collector."
        )
    unbounded = [each for each in found if not each.thing.has_limit and not each.is_silent]
    if growing := [each.name for each in unbounded if each.trend.course is Outlook.RISING]:
        yield f"Rising, with no limit reported: {some_of(growing)}."
    if others := [each.name for each in unbounded if each.trend.course is not Outlook.RISING]:
        yield f"Left out, since no limit is reported: {some_of(others)}."


def _is_rough(forecast: Forecast) -> bool:
    lasted = forecast.last_seen - forecast.trend.since
    return forecast.full_at is not None and forecast.full_at - forecast.last_seen > _FAR * lasted
