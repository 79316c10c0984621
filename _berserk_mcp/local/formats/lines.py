"""Files with a record to a line, or to a header and the lines after it: text, JSON lines and logfmt, in any mix."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable
from functools import cached_property, partial

from ...telemetry.levels import ERROR, WARN
from . import slow_log
from .dating import Calendar
from .field_syntax import leading_fields, parse_logfmt, parse_object
from .fields import Fields
from .forms import EVIDENT_CLUES, FORMS, FormParser
from .headers import HeaderParser, Shape
from .learning import MAX_BANNER_LINES, learn
from .line_fields import add_line_fields
from .moved_levels import MovedLevels
from .records import FENCE, MAX_RECORD, UNCLASSIFIED, Json, Origin, Record, with_attribute
from .strays import Parser, Strays, first_record
from .wording import (
    LEVEL,
    NODE_CRASH,
    STACK_TRACE,
    UNCAUGHT,
    as_displayed,
    compiled,
    http_status,
    ids_in,
    implied_level,
)

_INDENTS = (" ", "\t")
# A program that has not opened its log yet writes to the one of whatever started it: "nginx: [emerg] ...".
_START_UP_TROUBLE = r"[\w.-]{1,40}: \[(emerg|alert|crit|error|warn|ERROR|Warning)\] "
_CALLER = r"\w+(?:\.[\w$]+)+(?: [\w$<>]+)?"
_SECOND_LINE = rf"{LEVEL}:"
_METHODS = ("GET /", "POST /", "PUT /", "PATCH /", "DELETE /", "HEAD /", "OPTIONS /")
_THROWN = r"Traceback \(most|[\w.$\\:]+(?:Error|Exception)\b(?: \(\w+\)| \[\w+\])?(?::|$)"


class Lines:
    """Reads a file of this family, or the rows that a container's wrapper held."""

    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin = layout, origin
        self._fields = Fields(origin, layout.get("scale"))
        self._parsers = self._parsers_of(layout)
        self._strays = Strays(layout, lambda rows: self._parsers_of(learn(rows)))
        has_shape = layout["shapes"] and not any(name in FORMS and FORMS[name].weak for name in layout["fixed"])
        self._moved_levels = MovedLevels(layout, self._parsers_without_calendar) if has_shape else None
        self._stray: Record | None = None  # the last record with a text header that the layout lacks
        self._open_objects: set[int] = set()  # the lines that open a JSON object and do not close it
        if layout["indented"]:
            self._parsers = [partial(_past_indent, parse) for parse in self._parsers]

    def _parsers_of(self, layout: Json) -> list[Parser]:
        fixed = [self._fixed_parser(name) for name in layout["fixed"]]
        return fixed + [HeaderParser(Shape(*shape), self._origin).parse for shape in layout["shapes"]]

    def _parsers_without_calendar(self, rows: list[str]) -> list[Parser]:
        return Lines(learn(rows), Origin(self._origin.resource, Calendar.unused(), {}))._parsers

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        if line == 1 and slow_log.is_only_banner(text):
            return [], "" if final else text
        rows = as_displayed(text).split("\n")
        records = self.records(enumerate(rows, line), ())
        if "race" in text or "RACE" in text:
            add_trace_ids(records)
        held_from = records[-1].line if records else line + len(rows)
        if line == 1 and self._parsers:
            fold_banner(records)
            only_banner = len(rows) < MAX_BANNER_LINES and all(r.attributes is UNCLASSIFIED for r in records)
            held_from = 1 if len(records) == 1 or only_banner else held_from
        held = "\n".join(rows[held_from - line :])
        if final or len(held) > MAX_RECORD:
            return records, ""
        return records[:-1] if held_from > line else [], held

    def records(self, rows: Iterable[tuple[int, str]], apart: Container[int]) -> list[Record]:
        """Group numbered rows into records. Those in `apart` are known not to have been written with the one before."""
        records: list[Record] = []
        more: list[str] = []  # rows that continue the last record
        parse = self._parsers[0] if self._parsers else self._by_unlearned_header
        rows = list(rows)
        self._strays.begin(rows)
        self._open_objects.clear()
        for line, row in rows:
            record = parse(row, line)
            if record is None:
                if records and row[:1] in _INDENTS and len(self._parsers) < 2:
                    more.append(row)  # as below, but stack traces are most of some files
                    continue
                if row == FENCE and not self._layout["continued"]:
                    continue
                last = records[-1] if records else None
                if last and not more and self._takes_second_line(last, row):
                    more.append(self._second_line(last, row))
                    continue
                if row.strip():
                    record = self._without_main_header(row, line, last, more, line in apart)
                if record is None:
                    more.append(row)
                    continue
            if more:
                self._add_continuation(records, more)
            records.append(record)
        self._add_continuation(records, more)
        self._strays.begin(())  # a reader is in a cycle, and so may be kept long after its use
        if self._moved_levels:
            self._moved_levels.add_to(records, rows)
        if self._layout.get("line_fields"):
            add_line_fields(records)
        _add_statuses(records)
        return records

    def parse_alone(self, row: str) -> Record | None:
        """The record that a row starts by one of the layout's own headers, whatever stands around it."""
        return first_record(self._parsers, row, 0)

    def _add_continuation(self, records: list[Record], more: list[str]) -> None:
        """Add to the last record the rows that continue it."""
        if records and more:
            last = records[-1]
            text = "\n".join(more)
            last.body = (f"{last.body}\n{text}" if last.body else text.lstrip()).rstrip()
            slow_log.add_statement(last)
            if last.line in self._open_objects:
                records[-1] = self._object_over_lines(last.body, last.line) or last
        more.clear()

    def _without_main_header(
        self, row: str, line: int, last: Record | None, more: list[str], apart: bool
    ) -> Record | None:
        """A record for such a row, or None if it continues the last one."""
        if record := first_record(self._parsers[1:], row, line):
            return record
        if last and row[0] in _INDENTS:
            return None
        if row[0] == "#" and slow_log.starts_entry(row, last, more, self._layout["slow_log"]):
            return self._by_evident_form(row, line) or Record(None, self._origin.stream(None), line, row)
        if last and slow_log.awaits_statement(last, more):
            return self._by_evident_form(row, line) if row[0] == "#" else None
        if record := self._strays.parse_as_successor(row, line):
            self._stray = record
            return record
        if self._parsers and (record := self._by_unlearned_header(row, line)):
            return record
        return self._without_known_header(row, line, last, more, apart)

    def _without_known_header(
        self, row: str, line: int, last: Record | None, more: list[str], apart: bool
    ) -> Record | None:
        """Likewise. The row may open broken JSON, be a second writer's, report a crash, or be plain text."""
        continued = self._layout["continued"] or (last is not None and last is self._stray)
        in_object = last is not None and last.line in self._open_objects and _goes_on_with_object(row, last, more)
        if row.startswith('{"'):
            if record := self._start_of_object(row, line, is_payload=continued and last is not None):
                return record
        elif record := self._strays.parse(row, line, last):
            self._stray = record
            return record
        if record := self._trouble_without_header(row, line, last, continued or in_object):
            return record
        if last and (in_object or _continues(row, last, more, continued and not apart)):
            return None
        return self._plain_text(row, line)

    def _plain_text(self, row: str, line: int) -> Record:
        if level := implied_level(row):
            return Record(None, self._origin.stream(level), line, row)
        return self._origin.unclassified(row, line)

    def _start_of_object(self, row: str, line: int, is_payload: bool) -> Record | None:
        """A record for the start of a JSON object, whose end may be on a later row, or lost."""
        if is_payload and parse_object(row.rstrip(", ")) is not None:
            return None
        record = self._fields.from_json(leading_fields(row), line, row)
        if is_payload and not (record.time and record.stream.severity_number):
            return None
        self._open_objects.add(line)
        if record.time:
            record.body = row
            return record
        return self._plain_text(row, line)

    def _object_over_lines(self, text: str, line: int) -> Record | None:
        """The record of a JSON object with line breaks in it, between its values or within one."""
        try:
            document, end = json.JSONDecoder(strict=False).raw_decode(text)
            record = self._fields.from_json(document, line, text[:end])
        except (ValueError, RecursionError):
            return None
        record.body = f"{record.body}{text[end:]}"
        return record

    def _trouble_without_header(self, row: str, line: int, last: Record | None, continued: bool) -> Record | None:
        """A record for a row that starts one without any header, and would be lost at the end of a routine line."""
        severity = (last and last.stream.severity_number) or 0
        if severity < ERROR and compiled(UNCAUGHT).match(row[:1000]):
            return Record(None, self._origin.stream(implied_level(row)), line, row)
        if severity < WARN and (match := compiled(_START_UP_TROUBLE).match(row)):
            return Record(None, self._origin.stream(match[1]), line, row)
        # A logger of fields keeps a stack trace in one of them, so a trace between its lines is not from it.
        if severity < WARN and not continued and compiled(_THROWN).match(row[:1000]):
            return Record(None, self._origin.stream("error"), line, row)
        return None

    def _takes_second_line(self, record: Record, row: str) -> bool:
        """java.util.logging puts the time and the caller on one line, and the level and the message on the next."""
        is_caller = record is self._stray and compiled(_CALLER).fullmatch(record.body or "")
        return bool((self._layout["two_lines"] or is_caller) and compiled(_SECOND_LINE).match(row))

    def _second_line(self, record: Record, row: str) -> str:
        level, _, message = row.partition(":")
        with_attribute(record, "logger", record.body)
        record.stream, record.body = self._origin.stream(level), ""
        return message.removeprefix(" ")

    def _by_unlearned_header(self, row: str, line: int) -> Record | None:
        """Try the headers that can hardly be anything else, though the sample had none."""
        if row[:1] == "{" or "level=" in row or "msg=" in row:
            record = self._json(row, line) or self._logfmt(row, line)
            if record and record.time and (record.stream.severity_text or record.body != row):
                return record
        return self._by_evident_form(row, line)

    def _by_evident_form(self, row: str, line: int) -> Record | None:
        return first_record(self._evident_forms, row, line) if compiled(EVIDENT_CLUES).match(row) else None

    @cached_property
    def _evident_forms(self) -> list[Parser]:
        return [FormParser(name, self._origin).parse for name, form in FORMS.items() if not form.weak]

    def _fixed_parser(self, name: str) -> Parser:
        return {"json": self._json, "logfmt": self._logfmt}.get(name) or FormParser(name, self._origin).parse

    def _json(self, row: str, line: int) -> Record | None:
        if row[:1] != "{" or (document := parse_object(row.rstrip(", "))) is None:
            return None
        try:
            return self._unless_payload(self._fields.from_json(document, line, row), row)
        except RecursionError:
            return None

    def _logfmt(self, row: str, line: int) -> Record | None:
        fields = parse_logfmt(row)
        return self._unless_payload(self._fields.from_text(fields, line, row), row) if fields else None

    def _unless_payload(self, record: Record, row: str) -> Record | None:
        """In a text log, fields are a payload of the record before, unless they have a level or a dated message."""
        if self._layout["continued"] and not record.stream.severity_number:
            return record if record.time and record.body != row else None
        return record


def _past_indent(parse: Parser, row: str, line: int) -> Record | None:
    return parse(row.lstrip(" "), line)


def _goes_on_with_object(row: str, last: Record, more: list[str]) -> bool:
    """Whether a row is more of the JSON object that `last` left open. If that was only cut short, nothing is."""
    if more:
        return not more[-1].rstrip().endswith("}")
    in_string = compiled(r"\\.").sub("", last.body or "").count('"') % 2 == 1
    return in_string or row[0] in '"]}'


def _continues(row: str, last: Record, more: list[str], by_default: bool) -> bool:
    if (by_default and last.attributes is not UNCLASSIFIED) or compiled(STACK_TRACE).match(row[:1000]):
        return True
    if not more and compiled(NODE_CRASH).match(last.body or ""):
        return True  # the line of source that threw
    # The line that names an exception: after Python's frames, or after the error that a script logged.
    if more and more[-1][:2] == "  " and compiled(r"[\w.]+(?::|$)").match(row):
        return (last.body or "").startswith("Traceback") or any(text.startswith("Traceback") for text in more)
    return row.startswith(("Error: ", "Error [")) and (last.stream.severity_number or 0) >= ERROR


def _add_statuses(records: Iterable[Record]) -> None:
    """An access line under a header of another kind, such as syslog's, gets the attribute of one that stands alone."""
    for record in records:
        body = record.body
        if not body or "/" not in body:
            continue
        attributes = record.attributes or ""
        if not (" HTTP/" in body or body.startswith(_METHODS)) or '"status":' in attributes:
            continue
        if attributes is not UNCLASSIFIED and (status := http_status(body.partition("\n")[0])):
            # Spliced in, because decoding and encoding them would double the time that such a file takes.
            record.attributes = (attributes[:-1] + "," if attributes else "{") + f'"status":{status}}}'


def fold_banner(records: list[Record]) -> None:
    """Move the text above the first header into an attribute of the first record."""
    count = next((index for index, record in enumerate(records) if record.attributes is not UNCLASSIFIED), 0)
    banner = "\n".join(record.body or "" for record in records[:count])
    is_trace = compiled(r"(?m)^\s+(?:at |File \")|^Traceback|^goroutine |^\{\"").search(banner)
    if count and not is_trace and banner.count("\n") < MAX_BANNER_LINES:
        del records[:count]
        with_attribute(records[0], "log.banner", banner)


def add_trace_ids(records: Iterable[Record]) -> None:
    for record in records:
        if record.trace_id is None and record.body and ("race" in record.body or "RACE" in record.body):
            record.trace_id, record.span_id = ids_in(record.body[:4000])
