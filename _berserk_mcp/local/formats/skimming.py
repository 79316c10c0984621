"""Finds between which times the records of some text lie, far sooner than reading them would.

Nothing is taken on trust: not the file's name, its modification time or the order of its lines. Every row is either
read by the file's own parsers and calendar, or matched as sure to lie in the same minute or day as one that was.
"""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple, Protocol

from ..schema import LATEST
from .dating import Calendar
from .forms import EVIDENT_CLUES
from .learning import MAX_BANNER_LINES
from .lines import Lines
from .records import MAX_RECORD, Json, Origin
from .runs import DAY, MINUTE, Period, run_pattern, wrapped_run_pattern
from .strays import has_any_stamp
from .wording import as_displayed, compiled
from .wrappers import SURE_ROWS, Wrapped

_ENDING_CHARS = 8192  # room for a few records, with their stack traces
_ANY_LINE = 2  # but the first, above which a banner may stand
_YEARLESS = ("syslog", "day-name-no-year")
# The name of each of OTLP's times ends so. The group is empty for a value that is written in any other way.
_OTLP_TIME = r'UnixNano"(?:: ?"?([1-9][0-9]{18}|0)"?[,}]|)'
_ESCAPED_LETTER = r"\\u00[4-7]"  # could hide such a name


class Step(NamedTuple):
    held: str  # what the reader held back of the text before
    line: int  # the number of its first
    fresh: str
    fresh_lines: int


class Skimmed(NamedTuple):
    since: int
    until: int
    held: str  # the last record, as a reader would hold it back
    more_records: int = 0  # at most so many more than one to a line


class Skimmer(Protocol):
    def skim(self, step: Step) -> Skimmed | None:
        """None if a row leaves a doubt."""


def skimmers(layout: Json, origin: Origin, sample: str, has_read_a_time: bool) -> Iterator[Skimmer]:
    """The quickest first, and then one that gives closer times. There is none if only reading can tell the times."""
    if layout.get("dialect") == "otlp":
        if has_read_a_time:  # or records without one might get the file's modification time
            yield _OfOtlp()
        return
    periods = (DAY, MINUTE) if origin.calendar.may_miss_stamps() else (MINUTE,)
    if layout["family"] == "wrapped" and _wraps_plain_lines(layout):
        for period in periods:
            if pattern := wrapped_run_pattern(layout["wrapper"], period):
                yield _OfWrapped(layout, origin, pattern, period)
    elif layout["family"] == "lines" and _has_plain_lines(layout):
        for period in periods:
            if pattern := run_pattern(layout, sample, period):
                yield _OfLines(layout, origin, pattern, period)


def _wraps_plain_lines(layout: Json) -> bool:
    inner = layout["containers"].get("", {})
    return inner.get("rows", 0) >= SURE_ROWS and not _depends_on_earlier_rows(inner)


def _has_plain_lines(layout: Json) -> bool:
    return not (layout["indented"] or layout["slow_log"] or _depends_on_earlier_rows(layout))


def _depends_on_earlier_rows(layout: Json) -> bool:
    return any(layout.get(key) for key in ("strays", "saw strays", "saw levels"))


def _around(times: list[int], period: Period, held: str | None) -> Skimmed | None:
    return Skimmed(min(times) - period.slack, max(times) + period.slack, held) if times and held else None


def _row_at(text: str, place: int) -> str:
    return text[text.rfind("\n", 0, place) + 1 : text.find("\n", place) + 1]


class _OfOtlp:
    """For one export request to a line. A record without a time gets an earlier one's, and so raises no doubt."""

    def skim(self, step: Step) -> Skimmed | None:
        fresh = step.fresh
        is_whole = all(row.startswith('{"resource') and row.endswith("]}") for row in fresh[:-1].split("\n"))
        if step.held or not is_whole or ("\\" in fresh and compiled(_ESCAPED_LETTER).search(fresh)):
            return None
        found = compiled(_OTLP_TIME).findall(fresh)
        times = set(found) - {"0"}  # all of one length, so they sort as numbers do
        if not times or "" in times or int(max(times)) >= LATEST:
            return None
        return Skimmed(int(min(times)), int(max(times)), "", len(found))


class _OfWrapped:
    def __init__(self, layout: Json, origin: Origin, pattern: str, period: Period) -> None:
        self._layout, self._origin, self._period = layout, origin, period
        self._run = compiled(pattern).match

    def skim(self, step: Step) -> Skimmed | None:
        if self._period is DAY:
            self._origin.calendar.miss_stamps()
        text, times, end = step.held + as_displayed(step.fresh), [], 0
        while end < len(text):
            run = self._run(text, end)
            if not run or (time := self._origin.calendar.of_value(run["stamp"])) is None:
                return None
            times.append(time)
            end = run.end()
        return _around(times, self._period, self._last_record(step.fresh))

    def _last_record(self, text: str) -> str | None:
        """Only reading shows where a record starts. The first may be the end of an earlier one, so it takes more."""
        reader = Wrapped(deepcopy(self._layout), self._origin.with_own(Calendar.unused(), {}))
        records, held = reader.read(text[text.rfind("\n", 0, -_ENDING_CHARS) + 1 :], _ANY_LINE, final=False)
        return held if sum(record.stream.severity_text is not None for record in records) > 1 else None


class _OfLines:
    def __init__(self, layout: Json, origin: Origin, pattern: str, period: Period) -> None:
        self._layout, self._calendar, self._period = layout, origin.calendar, period
        self._lines, self._runs = Lines(layout, origin), compiled(pattern)

    def skim(self, step: Step) -> Skimmed | None:
        """A record without a time gets a neighbour's, and so raises no doubt."""
        if step.line == 1 and any(shape[0] in _YEARLESS for shape in self._layout["shapes"]):
            return None  # any of a file's first rows may give its year
        if self._period is DAY:
            self._calendar.miss_stamps()
        fresh = as_displayed(step.fresh)
        times: list[int] = []
        for count, run in enumerate(self._runs.finditer(step.held + self._thinned(fresh, step.fresh_lines))):
            record = self._lines.parse_alone(row := run["first"])
            if record and record.time is not None:
                times.append(record.time)
            elif not (record or self._only_continues(row)) or (not times and count >= MAX_BANNER_LINES):
                return None
            elif self._period is DAY and len(run[0]) > len(row) + 1:
                return None  # the first row has no real clock time, but the others of its day may
        return _around(times, self._period, self._last_record(fresh))

    def _thinned(self, text: str, lines: int) -> str:
        """Three rows, if all the others are of their minutes. In a busy log, counting shows that sooner than runs."""
        if "before_seconds" not in self._runs.groupindex:
            return text
        first, middle, last = (_row_at(text, place) for place in (0, len(text) // 2, len(text) - 1))
        openings = {run and run["before_seconds"] for run in map(self._runs.match, (first, middle, last))}
        if None in openings or len(openings) > 2:
            return text
        later_rows = sum(text.count(f"\n{opening}") for opening in openings)
        return first + middle + last if later_rows == lines - 1 else text

    def _only_continues(self, row: str) -> bool:
        """Whether a row without the file's header is sure to get no time of its own, and no warning."""
        if not row[:1].strip(" \t"):
            return True
        may_have_fields = row[0] in "{#" or "level=" in row or "msg=" in row
        is_doubtful = may_have_fields or compiled(EVIDENT_CLUES).match(row) or has_any_stamp(row)
        return self._layout["continued"] and not is_doubtful

    def _last_record(self, text: str) -> str | None:
        end = len(text) - 1
        while end > 0 and len(text) - end < MAX_RECORD:
            start = text.rfind("\n", 0, end) + 1
            if (record := self._lines.parse_alone(text[start:end])) and record.time is not None:
                return text[start:]
            end = start - 1
        return None
