"""The silences in each log, against its own rhythm."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_LOG, NO_SERVICE, SERVICE, literal, time_literal
from ..core.replies import Row
from ..core.windows import DAY, SECOND, Instant, Window
from ..telemetry.fields import IS_OTLP, captured, matches
from ..telemetry.queries import packed
from ..telemetry.rows import entries
from .event_ids import from_ticks

MOST_LOGS = 30
STEPS = 1000  # into which a log's length is cut; a silence inside one step is not seen
_MOST_HOLES = 3  # silences that recur more often than this are the log's rhythm
# Times the longest usual silence. Among random arrivals the longest is about 1.5 times that, and sometimes twice.
LONG, HOLE = 2, 3
_SHORTEST_HOLE = 10 * SECOND  # any program pauses for less, as while it starts
_FEWEST_DAYS, _DAYS_AROUND = 3, 7  # other days, that show what is usual at a time of day
_DAYS_OFF = 1 / 3  # the share of them that may be silent, as weekends are
_FEWEST_BUSY_STEPS = 20  # a log with fewer is written in rare bursts, and has no rhythm to break

_FILE = "tostring(source_file)"
_IS_AN_EXPORT = matches(_FILE, r"(?i)\.(?:(?:nd)?jsonl?|csv|(?:bin)?pb)(?:\.\w+)?$")  # of many services' logs
_DATE = r"[._-]\d{4}-?\d\d-?\d\d[\dT_-]*"
# What a file's path has in common with those of its rotated copies.
_STEM = captured(rf"^(.*?)(?:{_DATE})?(?:\.log)?(?:{_DATE}|\.\d{{1,3}})?(?:\.(?:gz|bz2|xz|zst))?$", _FILE)


class Silence(NamedTuple):
    began: int  # the last line before it
    ended: int  # the first line after it, or the end of the data

    @property
    def length(self) -> int:
        return self.ended - self.began


class Gap(NamedTuple):
    silence: Silence
    is_open: bool  # no line follows it
    usual: int | None  # the longest silence that would be usual in its place; None if the log has no rhythm

    @property
    def excess(self) -> float:
        """How many times as long as usual it is. It is 0 where that means nothing."""
        return self.silence.length / self.usual if self.usual and self.silence.length >= _SHORTEST_HOLE else 0.0


class Rhythm(NamedTuple):
    log: str  # a file, which stands for its rotated copies too, or a service
    lines: int
    first_seen: Instant
    gaps: list[Gap]  # those that are longer than a step, the longest first
    usual: int | None  # the same as a gap's, at any time of day


def rhythms(ctx: Context, window: Window, end: int, name: str | None) -> tuple[list[Rhythm], bool]:
    """Those of the busiest logs, or of the ones that `name` picks, and whether there are more."""
    lines = _lines(name)
    extents = ctx.query(
        f"""{lines}
        | extend last_seen = timestamp, file = iff(is_file, {_FILE}, '')
        | summarize lines = count(), first_seen = min(timestamp), arg_max(last_seen, file) by log
        | sort by lines desc, log asc""",
        window,
        MOST_LOGS,
    )
    logs = [row for row in extents.rows if "\0" not in (row["log"] or "")]  # no query can hold a NUL
    if not logs:
        return [], False
    places = ", ".join(
        f"log == {literal(row['log'] or '')}, "
        f"tolong((timestamp - {time_literal(row['first_seen'])}) / {_step(row) // SECOND}s)"
        for row in logs
    )
    table = ctx.query(
        f"""{lines}
        | extend step = case({places}, -1)
        | where step >= 0
        | summarize began = min(timestamp), ended = max(timestamp) by log, step
        | summarize points = {packed("tolong(began)", "tolong(ended)")} by log""",
        window,
        MOST_LOGS,
    )
    busy = {row["log"]: [(began, from_ticks(ended)) for began, (ended,) in entries(row)] for row in table.rows}
    names = _names(logs)
    found = [_rhythm(name, row, busy[row["log"]], end) for name, row in zip(names, logs) if row["log"] in busy]
    return found, extents.truncated


def _lines(name: str | None) -> str:
    """Stages that add `log`. Several programs write to one file, and it is the file that gets wiped or lost."""
    is_file = f"isnotempty({_FILE}) and not({IS_OTLP}) and not({_IS_AN_EXPORT})"
    is_sought = IS_LOG
    if name:
        is_service = f"{SERVICE} =~ {literal(name)}"
        is_file += f" and not({is_service})"
        is_sought += f" and ({is_service} or ({is_file} and {_has_in_its_name(name)}))"
    return f"| where {is_sought} | extend is_file = {is_file} | extend log = iff(is_file, {_STEM}, {SERVICE})"


def _has_in_its_name(name: str) -> str:
    """A folder that all the files lie in would else match too. `app.log` also picks `app-2026-03-01.log`."""
    text = _FILE if "/" in name else captured(r"([^/\\]*)$", _FILE)
    return f"{text} contains {literal(name.removesuffix('.log'))}"


def _step(log: Row) -> int:
    seconds = (int(log["last_seen"]) - int(log["first_seen"])) // STEPS // SECOND
    return (seconds + 1) * SECOND


def _names(logs: Sequence[Row]) -> list[str]:
    """A file goes by its folder and its name, unless another has the same."""
    whole = [row["file"] or row["log"] or NO_SERVICE for row in logs]
    short = ["/".join(re.split(r"[/\\]", row["file"])[-2:]) or name for row, name in zip(logs, whole)]
    return [name if short.count(name) == 1 else path for name, path in zip(short, whole)]


def _rhythm(name: str, log: Row, busy: Sequence[tuple[int, int]], end: int) -> Rhythm:
    """`busy` has the first and the last line of each step that has any."""
    step = _step(log)
    silences = [Silence(last, first) for (_, last), (first, _) in zip(busy, busy[1:])]
    overall = None
    if len(busy) >= _FEWEST_BUSY_STEPS:
        overall = max(step, sorted((each.length for each in silences), reverse=True)[_MOST_HOLES])
    since_the_last = Silence(busy[-1][1], end)
    gaps = []
    for silence in sorted([*silences, since_the_last], key=lambda each: -each.length):
        if silence.length > step:
            usual = overall and max(step, _usual_then(silence, silences, overall))
            gaps.append(Gap(silence, silence is since_the_last, usual))
    return Rhythm(name, log["lines"], log["first_seen"], gaps, overall)


def _usual_then(silence: Silence, silences: Sequence[Silence], overall: int) -> int:
    """By its time of day: a night is no hole, and a missing afternoon is one though every night is longer."""
    others = list(_on_other_days(silence, silences))
    if others and 2 * median(others) > silence.length:
        return max(overall, round(median(others)))
    at_work = [length for length in others if length < silence.length]
    if len(at_work) >= max(_FEWEST_DAYS, (1 - _DAYS_OFF) * len(others)):
        return min(overall, max(at_work))
    return overall


def _on_other_days(silence: Silence, silences: Sequence[Silence]) -> Iterator[int]:
    """The longest silence within the same hours, on each day around it that the log covers."""
    for days in range(-_DAYS_AROUND, _DAYS_AROUND + 1):
        began, ended = silence.began + days * DAY, silence.ended + days * DAY
        if abs(days) * DAY >= silence.length and silences[0].began <= began and ended <= silences[-1].ended:
            first, last = (bisect_left(silences, Silence(time, time)) for time in (began, ended))
            near = silences[max(0, first - 1) : last]
            yield max([0, *(min(each.ended, ended) - max(each.began, began) for each in near)])
