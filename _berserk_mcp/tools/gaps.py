"""Holes in the logs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import shown
from ..core.replies import Row
from ..core.results import Result
from ..core.tools import Param, tool
from ..core.windows import Instant, Window
from .fixed import because, listing
from .recency import end_of_data

if TYPE_CHECKING:
    from ..logs.gaps import Gap, Rhythm

_MOST_ROWS = 40
_WORST_FIRST = ("hole", "stopped", "long", "usual", "no rhythm")


@tool(
    "Gaps in logs",
    "HOLES in a log, as when wiped or lost: its longest silences against its own rhythm, and how far back it goes.",
    "core",
    [Param("log", "File or service")],
    since="24h",
    doctor_calls={"": {}, "of one": {"log": "<service>"}},
)
def log_gaps(ctx: Context, window: Window, log: str | None) -> Result:
    from ..logs import gaps

    name = (log or "").strip()
    found, has_more = gaps.rhythms(ctx, window, end_of_data(ctx, window), name)
    rows = [_row(each, gap) for each in found for gap in _worth_showing(each)]
    rows.sort(key=lambda row: _WORST_FIRST.index(row["verdict"]))
    notes = [
        f"A silence of {gaps.HOLE} times `usual_up_to` is a 'hole', or 'stopped' if no line follows. From {gaps.LONG} "
        "times it is 'long', which may be chance. Deleted lines, downtime and a quiet night or weekend look alike: to "
        "see if other logs went on, give search_logs those times.",
        f"Not seen: lines deleted one by one or from hours that are often quiet, and silences under 1/{gaps.STEPS} of "
        "a log's length. Narrow the window for shorter ones. A file includes its rotated copies.",
    ]
    why = "No logs arrived in this window."
    if name:
        why = f"No service is named {shown(name)}, and no log file has it in its name. Leave out log to see them all."
    return listing(ctx, window, rows, because(why), _MOST_ROWS, has_more, "busiest logs", notes, for_others="give log")


def _worth_showing(rhythm: Rhythm) -> list[Gap | None]:
    """Its holes, or else its least usual silence. A log that is never silent still gets a row."""
    from ..logs.gaps import HOLE

    holes: list[Gap | None] = [gap for gap in rhythm.gaps if gap.excess >= HOLE]
    return holes or [max(rhythm.gaps, key=lambda gap: gap.excess, default=None)]


def _row(rhythm: Rhythm, gap: Gap | None) -> Row:
    from ..report.figures import duration

    usual = gap.usual if gap else rhythm.usual
    return {
        "log": rhythm.log,
        "verdict": _verdict(gap, usual),
        "silence": duration(gap.silence.length) if gap else None,
        "from": Instant(gap.silence.began) if gap else None,
        "to": Instant(gap.silence.ended) if gap and not gap.is_open else None,
        "usual_up_to": duration(usual) if usual else None,
        "lines": rhythm.lines,
        "first_seen": rhythm.first_seen,
    }


def _verdict(gap: Gap | None, usual: int | None) -> str:
    from ..logs.gaps import HOLE, LONG

    if gap and gap.excess >= HOLE:
        return "stopped" if gap.is_open else "hole"
    if gap and gap.excess >= LONG:
        return "long"
    return "usual" if usual else "no rhythm"


TOOLS = (log_gaps,)
