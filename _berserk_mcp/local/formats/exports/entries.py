"""Raw log lines that a backend has stored with a time and labels. They are read as their program's file would be."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ....telemetry.levels import severity_number
from .. import learning, lines
from ..dating import Calendar
from ..field_syntax import parse_object
from ..records import UNCLASSIFIED, Json, Origin, Record, compact
from ..wording import as_displayed, clean_id, compiled
from ..wrappers import SURE_ROWS

_CRI_PREFIX = r"^\d{4}-\S{15,30} std(?:out|err) [FP] "  # left on by a shipper with no stage to remove it
_STATED_LEVELS = ("severity_text", "level", "severity", "log_level")
_GUESSED_LEVEL = "detected_level"  # by Loki, from the line
_TRACE_IDS, _SPAN_IDS = ("trace_id", "traceID", "traceId", "traceid"), ("span_id", "spanID", "spanId", "spanid")


class Entry(NamedTuple):
    time: int | None
    text: str
    resource: dict[str, str]
    attributes: Json
    line: int
    writer: str = ""  # tells apart the files or log streams of one resource


class EntryReader:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._layouts: dict[str | None, Json] = {}

    def records(self, entries: list[Entry]) -> Iterator[Record]:
        services: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in entries:
            services[entry.resource.get("service.name")].append(entry)
        for service, own in services.items():
            own.sort(key=lambda entry: entry.time or 0)
            layout = self._layouts.get(service) or learning.learn([_split(entry.text)[0] for entry in own])
            if len(own) >= SURE_ROWS:
                self._layouts[service] = layout
            writers: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
            for entry in own:
                writers[(entry.writer, *entry.resource.items())].append(entry)
            for written in writers.values():
                yield from self._read(written, layout)

    def _read(self, entries: list[Entry], layout: Json) -> list[Record]:
        """Each entry is a record, but for the lines of a stack trace that were shipped one by one."""
        origin = Origin({**self._origin.resource, **entries[0].resource}, Calendar.unused(), self._origin.notes)
        firsts, rests = zip(*(_split(entry.text) for entry in entries))
        records = lines.Lines(layout, origin).records(enumerate(firsts), range(len(entries)))
        ends = [record.line for record in records[1:]] + [len(entries)]
        for record, end in zip(records, ends):
            if rest := [text for text in rests[record.line : end] if text]:
                record.body = "\n".join([record.body or "", *rest]).lstrip("\n")
            _add_labels(record, entries[record.line])
        lines.add_trace_ids(records)
        return records


def _split(text: str) -> tuple[str, str]:
    """The line that has the header, and those after it."""
    text = compiled(_CRI_PREFIX).sub("", as_displayed(text)).rstrip().lstrip("\r\n")
    if "\n" in text and text[0] == "{" and (document := parse_object(text)):
        return compact(document), ""
    first, _, rest = text.replace("\r\n", "\n").partition("\n")
    return first, rest


def _add_labels(record: Record, entry: Entry) -> None:
    record.time, record.line = entry.time or record.time, entry.line
    if record.attributes is UNCLASSIFIED:
        record.attributes = None
    if not (labels := entry.attributes):
        return
    names = _STATED_LEVELS if record.stream.severity_number else (*_STATED_LEVELS, _GUESSED_LEVEL)
    for level in (str(labels[name]) for name in names if name in labels):
        if number := severity_number(level):
            record.stream = record.stream._replace(severity_text=level, severity_number=number)
            break
    record.trace_id = record.trace_id or _first_id(labels, _TRACE_IDS)
    record.span_id = record.span_id or _first_id(labels, _SPAN_IDS)
    record.attributes = compact({**labels, **json.loads(record.attributes)} if record.attributes else labels)


def _first_id(labels: Json, names: tuple[str, ...]) -> str | None:
    return next((clean_id(labels[name]) for name in names if name in labels), None)
