"""Zipkin's v2 JSON. Its lists are opened by the reader of documents, so each object is one span."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Optional

from ..field_syntax import parse_object
from ..records import Json, Origin, Record
from ..wording import compiled
from . import signals
from .signals import Event, Span, checked_time, microseconds
from .tags import add_current_names, take_scope, take_status

_SPAN_FIELDS = frozenset({"localEndpoint", "remoteEndpoint", "annotations", "parentId", "duration", "kind", "tags"})
_NOT_V2_SPANS = frozenset({"binaryAnnotations", "message", "msg", "level"})  # Zipkin v1, and logs that name a trace
# OpenTelemetry's exporters copy the resource into every span's tags.
_RESOURCE = ("service.", "host.", "telemetry.", "k8s.", "container.", "process.", "os.", "cloud.", "deployment.")
_CALLING = ("CLIENT", "PRODUCER")
_SERVERS_HALF = 1 << 63  # flipped in a shared id, to give the server's half one of its own

_Key = tuple[Optional[str], Optional[str]]  # a trace's id and a span's


class Reported(NamedTuple):
    span: Span
    service: str
    is_shared: bool
    line: int


def claims(document: Json) -> bool:
    has_ids = isinstance(document.get("traceId"), str) and isinstance(document.get("id"), str)
    if not has_ids or not _NOT_V2_SPANS.isdisjoint(document) or "attributes" in document:
        return False
    is_dated_in_words = ":" in str(document.get("timestamp"))
    return not is_dated_in_words and not _SPAN_FIELDS.isdisjoint(document)


def reported(document: Json, line: int, origin: Origin) -> Iterator[Reported]:
    tags, kind = dict(document.get("tags") or {}), document.get("kind") or "INTERNAL"
    local, remote = document.get("localEndpoint") or {}, document.get("remoteEndpoint") or {}
    _add_endpoints(tags, kind, local, remote)
    events = [_event(annotation) for annotation in document.get("annotations") or ()]
    start = microseconds(document.get("timestamp")) or min(filter(None, (e.timestamp for e in events)), default=None)
    duration = microseconds(document.get("duration"))
    end = start + duration if start and duration is not None else None
    own, parent = signals.span_id(document["id"]), signals.span_id(document.get("parentId"))
    if not compiled("[0-9a-f]*").fullmatch(own or ""):
        raise ValueError("a span's id is not hex")
    trace_id, name = signals.trace_id(document["traceId"]), document.get("name")
    span = Span(trace_id, own, parent if parent != own else None, name, kind, start, end, tags, events=events)
    service = tags.get("service.name") or local.get("serviceName") or ""
    yield Reported(span, str(service), document.get("shared") is True, line)


def records(reports: list[Reported], origin: Origin) -> Iterator[Record]:
    for span, service, _, line in _with_own_ids(_merged(reports)):
        tags = span.attributes
        resource = {key: tags.pop(key) for key in list(tags) if key.startswith(_RESOURCE) and ".peer." not in key}
        sender = signals.sender(origin, {**resource, "service.name": service}, *take_scope(tags))
        status, message = take_status(tags)
        add_current_names(tags)
        yield span._replace(status=status, status_message=message).record(sender, line)


def _add_endpoints(tags: Json, kind: str, local: Json, remote: Json) -> None:
    found = {"network.local.address": local.get("ipv4") or local.get("ipv6")}
    address = remote.get("ipv4") or remote.get("ipv6")
    if kind in _CALLING:
        found |= {"peer.service": remote.get("serviceName"), "network.peer.address": address}
        found["network.peer.port"] = remote.get("port")
    else:
        found |= {"client.address": address, "network.local.port": local.get("port")}
    tags.update({key: value for key, value in found.items() if value and key not in tags})


def _event(annotation: Json) -> Event:
    """OpenTelemetry writes an event as `"name":{...}` in Java, `name: {...}` in Go and `{"name": {...}}` in Python."""
    value, time = str(annotation.get("value")), checked_time(microseconds(annotation.get("timestamp")))
    match = compiled(r'(?s)\{"([^"]*)": ?(\{.*\})\}|"?([^"{]*)"?: ?(\{.*\})').fullmatch(value)
    if match and (attributes := parse_object(match[2] or match[4])) is not None:
        return Event(match[1] or match[3] or "", time, attributes)
    return Event(value, time, {})


def _merged(reports: list[Reported]) -> list[Reported]:
    """A tracer may report late tags of a span apart from it, with the same id and no duration."""

    def identity(report: Reported) -> tuple[object, ...]:
        return report.span.trace_id, report.span.span_id, report.service, report.is_shared

    finished = {identity(report): report.span for report in reports if report.span.end}
    kept = []
    for report in reports:
        whole = finished.get(identity(report))
        if whole and not report.span.end and report.span.kind in ("INTERNAL", whole.kind):
            whole.attributes.update(report.span.attributes)
        else:
            kept.append(report)
    return kept


def _with_own_ids(reports: list[Reported]) -> Iterator[Reported]:
    """A server may reuse its client's id. Its half gets a new one under the client's, and keeps its children."""
    callers = {(r.span.trace_id, r.span.span_id): r.service for r in reports if r.span.kind == "CLIENT"}

    def is_servers_half(report: Reported) -> bool:
        span = report.span
        if (span.trace_id, span.span_id) in callers:
            return span.kind == "SERVER" or (report.is_shared and span.kind != "CLIENT")
        return report.is_shared and span.parent_id is not None  # with no caller in the data, a root stays one

    new_ids = {}  # by a report's place
    servers: dict[_Key, dict[str, str]] = defaultdict(dict)  # for each service that answered, its half's id
    halves: Counter[_Key] = Counter()  # a call that is retried has several
    for place, report in enumerate(reports):
        if report.span.span_id and is_servers_half(report):
            key = report.span.trace_id, report.span.span_id
            new_ids[place] = f"{int(report.span.span_id, 16) ^ _SERVERS_HALF ^ halves[key]:016x}"
            servers[key].setdefault(report.service, new_ids[place])
            halves[key] += 1
    for place, report in enumerate(reports):
        span, parent = report.span, (report.span.trace_id, report.span.parent_id)
        answered = servers.get(parent, {})
        if place in new_ids:
            span = span._replace(span_id=new_ids[place], parent_id=span.span_id)
        elif report.service in answered:
            span = span._replace(parent_id=answered[report.service])
        elif answered and report.service != callers.get(parent):  # one process may report under several names
            span = span._replace(parent_id=next(iter(answered.values())))
        yield report._replace(span=span)
