"""Prometheus' text format and OpenMetrics: what a `/metrics` page holds, saved once or many times over."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from ..records import FENCE, MAX_DOCUMENT, Json, Origin, Record
from ..wording import compiled
from . import series
from .series import Series, family_of

_SAMPLE_ROWS = 100
_MAX_HELD = MAX_DOCUMENT // 4  # characters of one family, whose series are put together at its end
_NAME = r"[A-Za-z_:][\w:.]*"
_QUOTED = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?|nan))"
_LABELS = rf'\{{([^"{{}}]*(?:{_QUOTED}[^"{{}}]*)*)\}}'
_SAMPLE = rf"(?=[A-Za-z_:{{])({_NAME})?(?:[ \t]*{_LABELS}[ \t]*|[ \t]+)({_NUMBER})(?:[ \t]+({_NUMBER}))?(?:[ \t]+#.*)?"
_LABEL = rf"({_NAME}|{_QUOTED})(?:[ \t]*=[ \t]*({_QUOTED}))?"
_TYPE = rf"#[ \t]+TYPE[ \t]+({_NAME}|{_QUOTED})[ \t]+(\w+)"


def learn(rows: list[str]) -> Json | None:
    filled = list(islice(filter(None, map(str.strip, rows)), _SAMPLE_ROWS))
    if not any(row.startswith("# ") or row[-1].isdigit() for row in filled):
        return None
    is_typed = any(row[0] == "#" and compiled(_TYPE).fullmatch(row) for row in filled)
    data = [row for row in filled if row[0] != "#"]
    samples = [row for row in data if row.count(" ") < 3 or "}" in row]
    if not is_typed and 2 * len(samples) <= len(data):
        return None  # spares most logs the pattern
    samples = [row for row in samples if compiled(_SAMPLE).fullmatch(row)]
    if is_typed:
        is_scrape = bool(samples) and 3 * len(samples) >= len(data)
    else:  # a word and a number may be anything, so it takes labels or Prometheus' kind of name
        telling = [row for row in samples if compiled(r'[\w:]*\{.*="|[a-z][a-zA-Z\d]*[_:]\w+ ').match(row)]
        is_scrape = len(samples) > 0.8 * len(data) and 2 * len(telling) > len(samples)
    return {"family": "scrapes", "types": {}, "scraped": None} if is_scrape else None


class Scrapes:
    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin = layout, origin

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        rows = text.split("\n")
        records: list[Record] = []
        family: list[Series] = []
        seen: set[tuple[object, ...]] = set()
        scraped = self._layout["scraped"]  # the time of this scrape, if a line above it gave one
        for number, row in enumerate(map(str.strip, rows), line):
            if not row or row == FENCE:
                continue
            sample = _sample(row, number, scraped)
            time = None if sample else self._origin.calendar.of_value(row.lstrip("# "))
            if row[0] == "#" and not time:
                self._note_type(row)
                continue
            key = (sample.name, *(at for at, _ in sample.samples), *sample.labels.items()) if sample else ()
            # A series that comes again belongs to the next scrape. Sorted by name, `x_max` lies among the parts of x.
            if family and (not sample or key in seen or not sample.name.startswith(family_of(family[0].name))):
                records += self._records(family, rows, line)
                family, seen = [], set()
            if sample:
                family.append(sample)
                seen.add(key)
            elif time:
                scraped = time
            elif self._layout.get("begun") or records:  # above the first sample, it is a title
                records.append(self._origin.unclassified(row, number))
        held = "\n".join(rows[family[0].line - line :]) if family else ""
        if final or len(held) > _MAX_HELD:
            records += self._records(family, rows, line)
            held = ""
        if not final:
            self._layout.update(scraped=scraped, begun=bool(self._layout.get("begun") or records))
        return records, held

    def _note_type(self, comment: str) -> None:
        if stated := compiled(_TYPE).fullmatch(comment):
            self._layout["types"][_unquoted(stated[1])] = stated[2].lower()

    def _records(self, family: list[Series], rows: list[str], first_line: int) -> list[Record]:
        try:
            return list(series.records(family, self._layout["types"], self._origin))
        except ValueError as error:  # such as a bucket whose bound is no number
            self._origin.notes.setdefault("RecordsRefused", f"line {family[0].line}: {error}")
            return [self._origin.unclassified(rows[each.line - first_line], each.line) for each in family]


def _sample(row: str, line: int, scraped: int | None) -> Series | None:
    match = compiled(_SAMPLE).fullmatch(row)
    if match is None:
        return None
    name, written, value, time = match.groups()
    labels = dict(_labels(written)) if written else {}
    name = labels.pop("__name__", name)
    # Prometheus writes milliseconds and OpenMetrics seconds, which differ in size.
    return Series(name, labels, [(float(time) if time else scraped, value)], line) if name else None


def _labels(written: str) -> Iterator[tuple[str, str]]:
    for name, value in compiled(_LABEL).findall(written):
        yield (_unquoted(name), _unquoted(value)) if value else ("__name__", _unquoted(name))


def _unquoted(text: str) -> str:
    if text[0] != '"':
        return text
    if "\\" not in text:
        return text[1:-1]
    return compiled(r'\\([\\"n])').sub(lambda escape: "\n" if escape[1] == "n" else escape[1], text[1:-1])
