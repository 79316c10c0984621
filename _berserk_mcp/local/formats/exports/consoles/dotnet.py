""".NET's SDK prints a span or a log as lines of `Name: value`, with indented lines under some."""

from __future__ import annotations

from collections.abc import Iterator

from ...field_syntax import typed
from ...records import Json, Origin, Record
from ...times import SECOND
from ...wording import compiled
from .. import signals
from ..signals import Event, Log, Span, span_id, stated_time, trace_id
from ..tags import take_status

OPENING = r"Activity\.(?:Trace)?Id:|LogRecord\.Timestamp:"
_RESOURCE = "Resource associated with"
_HEADING = rf"Activity\.\w+|LogRecord\.\w+|StatusCode|Error|Instrumentation scope|{_RESOURCE}"
_ITEM = r" {4,8}([^\s:][^:]*?) ?:(?: (.*))?"
_EVENT = r" {4}(\S.*) \[([^\[\]]*\d:\d\d[^\[\]]*)\]"
_TICK = 100  # nanoseconds


def end_of(text: str, start: int, final: bool) -> int | None:
    """Where the block that starts here ends, or None if more of it may follow."""
    following = compiled(rf"\n(?=(?:{OPENING})|({_RESOURCE}))").search(text, start)
    if following and following[1]:  # the last section, in which a log's lines are not indented
        end = compiled(r"\n(?:\n|(?=[^\n])(?! {4}\S|\w+(?:\.\w+)+: |Schema URL))").search(text, following.end())
    elif following or final:
        end = compiled(rf"\n(?=(?:{OPENING})|(?!{_HEADING}|--- )\S)").search(text, start)
    else:
        return None
    return end and end.end()


def parse(text: str) -> Json:
    """Each heading's value, and under `HEADING.rows` the lines below it."""
    fields: Json = {}
    rows: list[str] = []
    for row in text.split("\n"):
        if heading := compiled(rf"({_HEADING})[^:]*:(.*)").match(row):
            fields[heading[1]] = heading[2].strip()
            rows = fields[f"{heading[1]}.rows"] = []
        elif row.strip():
            rows.append(row.rstrip())
    return fields


def claims(document: Json) -> bool:
    return "Activity.StartTime.rows" in document or "LogRecord.Timestamp.rows" in document


def records(document: Json, line: int, origin: Origin) -> Iterator[Record]:
    scope = _items(document.get("Instrumentation scope.rows"))
    name = scope.get("Name") or document.get("Activity.ActivitySourceName") or document.get("LogRecord.CategoryName")
    resource = _items([f"    {row.lstrip()}" for row in document.get(f"{_RESOURCE}.rows", ())])
    read = _span(document, origin) if "Activity.StartTime" in document else _log(document, origin)
    yield read.record(signals.sender(origin, resource, name, scope.get("Version")), line)


def _span(fields: Json, origin: Origin) -> Span:
    # Early releases print whole traceparent headers.
    own, parent = (f"{fields.get(key, '')}--".split("-") for key in ("Activity.Id", "Activity.ParentId"))
    tags = _attributes(fields.get("Activity.Tags.rows") or fields.get("Activity.TagObjects.rows"))
    status, message = take_status(tags)
    start = stated_time(origin, fields["Activity.StartTime"])
    return Span(
        trace_id(fields.get("Activity.TraceId") or own[1]),
        span_id(fields.get("Activity.SpanId") or own[2]),
        span_id(fields.get("Activity.ParentSpanId") or parent[2]),
        fields.get("Activity.DisplayName"),
        fields.get("Activity.Kind"),
        start,
        start and start + _duration(fields.get("Activity.Duration") or "0:0:0"),
        tags,
        fields.get("StatusCode") or tags.pop("StatusCode", status),
        fields.get("Activity.StatusDescription") or fields.get("Error") or tags.pop("Error", message),
        list(_events(fields.get("Activity.Events.rows") or [])),
    )


def _log(fields: Json, origin: Origin) -> Log:
    attributes = _attributes(fields.get("LogRecord.Attributes.rows") or fields.get("LogRecord.StateValues.rows"))
    if thrown := fields.get("LogRecord.Exception"):
        attributes["exception.type"], _, attributes["exception.message"] = thrown.partition(": ")
        attributes["exception.stacktrace"] = "\n".join([thrown, *fields["LogRecord.Exception.rows"]])
    return Log(
        stated_time(origin, fields["LogRecord.Timestamp"]),
        fields.get("LogRecord.SeverityText") or fields.get("LogRecord.LogLevel") or fields.get("LogRecord.Severity"),
        None,
        fields.get("LogRecord.FormattedMessage") or fields.get("LogRecord.Body") or fields.get("LogRecord.State"),
        attributes,
        trace_id(fields.get("LogRecord.TraceId")),
        span_id(fields.get("LogRecord.SpanId")),
    )


def _events(rows: list[str]) -> Iterator[Event]:
    """Their times are written in the machine's culture, so they are left out."""
    starts = [(place, match[1]) for place, row in enumerate(rows) if (match := compiled(_EVENT).fullmatch(row))]
    for (place, name), (end, _) in zip(starts, [*starts[1:], (len(rows), "")]):
        yield Event(name, None, _attributes(rows[place + 1 : end]))


def _attributes(rows: list[str] | None) -> Json:
    return {name: typed(value) for name, value in _items(rows).items()}


def _items(rows: list[str] | None) -> Json:
    """A line that names nothing, such as a frame of a stack trace, continues the value before."""
    values: dict[str, list[str]] = {}
    value: list[str] = []
    for row in rows or ():
        if item := compiled(_ITEM).fullmatch(row):
            value = values[item[1]] = [item[2] or ""]
        else:
            value.append(row)
    return {name: "\n".join(value) for name, value in values.items()}


def _duration(text: str) -> int:
    """From `1.02:03:04.5000000`, where the days and the fraction may be missing."""
    match = compiled(r"(?:(\d+)\.)?(\d+):(\d+):(\d+)(?:\.(\d{1,7}))?").fullmatch(text)
    if match is None:
        raise ValueError("not a duration")
    days, hours, minutes, seconds = (int(part or 0) for part in match.groups()[:4])
    ticks = int((match[5] or "").ljust(7, "0"))
    return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * SECOND + ticks * _TICK
