"""Headers other than those that a file began with: a second writer's, or the same writer's after a change.

A row is known by the kind and place of its time. The rows that are alike in this are kept as a sample with the file's
layout, and their format is learned from it as a file's is.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from .dating import Calendar
from .headers import MAX_WORDS_BEFORE_TIME, stamp_finder, words_before_time
from .records import Json, Record
from .times import KINDS, SECOND, stamp_pattern
from .wording import CAPITALS, STACK_TRACE, compiled

Parser = Callable[[str, int], "Record | None"]

_SAMPLE_ROWS = 40
_SAMPLE_CHARS = 400  # of each row; its header lies well within them
_RUN_ROWS = 10  # so many more rows on end with a time in one place are a log, whatever stands before the time
_LOOK_AHEAD_ROWS = 200  # a rare writer must not cause a search of every row
_MAX_WORDS_ALONE = 3  # words before the time, in a row that has no such run around it
_NEAR = 31 * 86_400 * SECOND  # a bare number is a time only this close to the record before
_BARE_NUMBERS = ("epoch", "all-packed")
_LEVEL_FIRST = "level first"
_MAY_HAVE_TIME = r".{0,160}?\d(?::\d\d|\.\d\d\.\d\d)|[\[(<]?(?:1\d{9}|20\d{6}[ T_/:-]?\d{6})"
_OPENS_WITH_LEVEL = rf"\[?{CAPITALS}[\]:\[ ]|(?:debug|info|warn|error): "
ROUTINE = r"\b(?:(?i:info|information|notice|debug)|LOG|INF|DBG)\b"
# A name with a process id, or a host with a number: what a second writer signs with, and no sentence starts with.
_SIGNATURE = r"(?:[\w./-]+[\[(]\d+[\])]:?|\d+:\w*|[a-z][a-z.-]*\d[\w.-]*) +[\[(]?|#+<"


class _Stamp(NamedTuple):
    kind: str
    words: int  # before it, as a header's Shape counts them
    before: str
    text: str
    after: str
    has_seconds: bool

    @property
    def key(self) -> str:
        return f"{self.kind} {self.words}"


class Strays:
    def __init__(self, layout: Json, learn: Callable[[list[str]], list[Parser]]) -> None:
        self._layout, self._learn = layout, learn
        self._samples: dict[str, list[str]] = layout.setdefault("strays", {})
        self._parsers: dict[str, list[Parser]] = {}
        self._rows: Sequence[tuple[int, str]] = ()
        self._sampled_to: dict[str, int] = {}  # the line up to which each sample has looked ahead
        self._successor: list[Parser] = []

    def begin(self, rows: Sequence[tuple[int, str]]) -> None:
        """Take the numbered rows that the next ones to parse are among."""
        self._rows, self._sampled_to = rows, {}

    def parse_as_successor(self, row: str, line: int) -> Record | None:
        """A short cut for a format that has become so common that it has replaced the file's first."""
        return first_record(self._successor, row, line)

    def parse(self, row: str, line: int, last: Record | None) -> Record | None:
        if stamp := _find_stamp(row):
            self._layout["saw strays"] = True  # from here on, how a row is read depends on the rows before it
        if stamp is None or not self._is_believable(stamp, line, last):
            return self._level_first(row, line)
        parsers = self._parsers_for(stamp.key, line, lambda other: _has_stamp(other, stamp))
        if len(self._samples[stamp.key]) >= _SAMPLE_ROWS and not stamp.words and stamp.kind not in _BARE_NUMBERS:
            self._successor = parsers
        record = first_record(parsers, row, line)
        return record if record and record.time is not None else None

    def _is_believable(self, stamp: _Stamp, line: int, last: Record | None) -> bool:
        if stamp.kind in _BARE_NUMBERS:
            time, known = Calendar.unused().of_value(stamp.text), last and last.time
            is_near = abs(time - known) < _NEAR if time and known else stamp.key in self._samples
            return is_near and not stamp.words and bool(stamp.after.strip())
        has_level = bool(compiled(_OPENS_WITH_LEVEL).match(stamp.after.lstrip("])>:,;| ")))
        if not stamp.has_seconds:
            return not stamp.words and (has_level or self._is_known_or_starts_a_run(stamp, line))
        if not stamp.words:
            return stamp.kind != "no-date" or any(map(str.isalpha, stamp.after))
        if not any(map(str.isalpha, stamp.after)):
            return False  # the value of a field, as in "Date: ..."
        if compiled(_SIGNATURE).fullmatch(stamp.before) or (has_level and stamp.words <= _MAX_WORDS_ALONE + 1):
            return True
        return self._is_known_or_starts_a_run(stamp, line)

    def _is_known_or_starts_a_run(self, stamp: _Stamp, line: int) -> bool:
        """Whether such rows are known in this file, or a run of them starts here."""
        if stamp.key in self._samples:
            return True
        # A stack trace among them does not end the run.
        ahead = (row for row in self._ahead(line + 1) if row and not compiled(STACK_TRACE).match(row[:1000]))
        return len(list(islice(takewhile(lambda row: _has_stamp(row, stamp), ahead), _RUN_ROWS))) == _RUN_ROWS

    def _ahead(self, line: int) -> Iterator[str]:
        start = bisect_left(self._rows, (line, ""))
        return (self._rows[index][1] for index in range(start, min(start + _LOOK_AHEAD_ROWS, len(self._rows))))

    def _level_first(self, row: str, line: int) -> Record | None:
        """ERROR: may open a line of an exception's text, but a second logger would also say INFO."""
        opens = compiled(_OPENS_WITH_LEVEL).match
        if self._layout["two_lines"] or not opens(row):
            return None
        parsers = self._parsers_for(_LEVEL_FIRST, line, lambda other: bool(opens(other)) and not _find_stamp(other))
        routine = sum(bool(compiled(ROUTINE).search(other, 0, 8)) for other in self._samples[_LEVEL_FIRST])
        return first_record(parsers, row, line) if routine >= 2 else None

    def _parsers_for(self, key: str, line: int, is_alike: Callable[[str], bool]) -> list[Parser]:
        if line >= self._sampled_to.get(key, 0):
            self._sampled_to[key] = line + _LOOK_AHEAD_ROWS
            sample, alike = self._samples.setdefault(key, []), filter(is_alike, self._ahead(line))
            if add_to_sample(sample, alike) or key not in self._parsers:
                self._parsers[key] = self._learn(sample)
        return self._parsers[key]


def first_record(parsers: list[Parser], row: str, line: int) -> Record | None:
    for parse in parsers:
        if record := parse(row, line):
            return record
    return None


def add_to_sample(sample: list[str], rows: Iterable[str]) -> bool:
    """Whether the sample grew. The last record of a file is read again when the file grows, and must count once."""
    known = set(sample)
    starts = (row[:_SAMPLE_CHARS] for row in rows)
    fresh = list(islice((start for start in starts if start not in known), _SAMPLE_ROWS - len(sample)))
    sample += fresh
    return bool(fresh)


def _find_stamp(row: str) -> _Stamp | None:
    """The first time in a row."""
    if not compiled(_MAY_HAVE_TIME).match(row) or compiled(STACK_TRACE).match(row[:1000]):
        return None
    found = [(match.start(), kind) for kind in KINDS if kind != "glog" and (match := stamp_finder(kind)(row, 0, 200))]
    for start, kind in sorted(found, key=lambda pair: pair[0]):
        match = compiled(stamp_pattern(kind)).match(row, start)
        if match and (words := words_before_time(row[:start])) <= MAX_WORDS_BEFORE_TIME:
            return _Stamp(kind, words, row[:start], match[0], row[match.end() :], match["second"] is not None)
    return None


def has_any_stamp(row: str) -> bool:
    return _find_stamp(row) is not None


def _has_stamp(row: str, stamp: _Stamp) -> bool:
    """Whether the row has a time of the same kind in the same place."""
    match = stamp_finder(stamp.kind)(row, 0, 200)
    if not match or words_before_time(row[: match.start()]) != stamp.words:
        return False
    other = _find_stamp(row)
    return other is not None and other.key == stamp.key
