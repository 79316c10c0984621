"""Collects the demo's records and encodes them as the Collector's file exporter does: one export request a line."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Union

from ..telemetry.levels import severity_number

Attributes = Mapping[str, Union[str, int]]
Json = dict[str, Any]

INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER = 1, 2, 3, 4, 5
_CUMULATIVE = 2
_OK, _ERROR = 1, 2
_NESTING = {
    "logs": ("resourceLogs", "scopeLogs", "logRecords"),
    "metrics": ("resourceMetrics", "scopeMetrics", "metrics"),
    "spans": ("resourceSpans", "scopeSpans", "spans"),
}
_BATCH_SECONDS = 60
_NONE: Attributes = {}


class Source(NamedTuple):
    """An OTLP resource. An empty field is left out."""

    host: str
    service: str = ""
    version: str = ""
    container: str = ""


class Span(NamedTuple):
    """A span that has begun: enough to parent other spans and to mark logs."""

    source: Source
    trace_id: str
    span_id: str
    parent_id: str
    start: float


class Recorder:
    """Times are seconds after `start`, which is a Unix time."""

    def __init__(self, start: int) -> None:
        self._start = start
        self._batches: dict[tuple[int, str], dict[Source, list[Json]]] = defaultdict(lambda: defaultdict(list))

    def log(self, origin: Source | Span, at: float, level: str, body: str, attributes: Attributes = _NONE) -> None:
        record = {
            "timeUnixNano": self._nanos(at),
            "observedTimeUnixNano": self._nanos(at),
            "severityNumber": severity_number(level),
            "severityText": level,
            "body": {"stringValue": body},
            **_attributes(attributes),
        }
        if isinstance(origin, Span):
            record.update(traceId=origin.trace_id, spanId=origin.span_id)
            origin = origin.source
        self._add("logs", origin, at, record)

    def span(
        self, span: Span, end: float, name: str, kind: int, attributes: Attributes = _NONE, error: str = ""
    ) -> None:
        record = {
            "traceId": span.trace_id,
            "spanId": span.span_id,
            "parentSpanId": span.parent_id,
            "name": name,
            "kind": kind,
            "startTimeUnixNano": self._nanos(span.start),
            "endTimeUnixNano": self._nanos(end),
            "status": {"code": _ERROR, "message": error} if error else {"code": _OK} if kind == SERVER else {},
            **_attributes(attributes),
        }
        self._add("spans", span.source, end, record)

    def gauge(self, source: Source, at: float, name: str, unit: str, value: float) -> None:
        point = {"timeUnixNano": self._nanos(at), "asDouble": round(value, 3)}
        self._add("metrics", source, at, {"name": name, "unit": unit, "gauge": {"dataPoints": [point]}})

    def level(
        self, source: Source, at: float, name: str, unit: str, value: int, attributes: Attributes = _NONE
    ) -> None:
        """A sum that goes up and down, such as bytes in use."""
        self._cumulative(source, at, name, unit, "sum", {"asInt": str(value), **_attributes(attributes)})

    def counter(
        self, source: Source, at: float, name: str, unit: str, total: int, attributes: Attributes = _NONE
    ) -> None:
        point = {"asInt": str(total), **_attributes(attributes)}
        self._cumulative(source, at, name, unit, "sum", point, isMonotonic=True)

    def histogram(
        self, source: Source, at: float, name: str, unit: str, bounds: list[int], counts: list[int], total: int
    ) -> None:
        point = {
            "count": str(sum(counts)),
            "sum": total,
            "bucketCounts": [str(count) for count in counts],
            "explicitBounds": bounds,
        }
        self._cumulative(source, at, name, unit, "histogram", point)

    def lines(self) -> Iterator[bytes]:
        for (_, signal), batch in sorted(self._batches.items()):
            resources, scopes, records = _NESTING[signal]
            request = [
                {"resource": _resource(source), scopes: [{"scope": {"name": "shop"}, records: items}]}
                for source, items in batch.items()
            ]
            yield json.dumps({resources: request}, separators=(",", ":"), check_circular=False).encode() + b"\n"

    def _cumulative(
        self, source: Source, at: float, name: str, unit: str, kind: str, point: Json, **more: bool
    ) -> None:
        point.update(startTimeUnixNano=self._nanos(0), timeUnixNano=self._nanos(at))
        data = {"dataPoints": [point], "aggregationTemporality": _CUMULATIVE, **more}
        self._add("metrics", source, at, {"name": name, "unit": unit, kind: data})

    def _add(self, signal: str, source: Source, at: float, record: Json) -> None:
        self._batches[int(at // _BATCH_SECONDS), signal][source].append(record)

    def _nanos(self, at: float) -> str:
        return str(self._start * 10**9 + round(at * 10**6) * 1000)


def _resource(source: Source) -> Json:
    keys = ("host.name", "service.name", "service.version", "container.name")
    return _attributes({**{key: value for key, value in zip(keys, source) if value}, "deployment.environment": "demo"})


def _attributes(attributes: Attributes) -> Json:
    pairs = [
        {"key": key, "value": {"stringValue": value} if isinstance(value, str) else {"intValue": str(value)}}
        for key, value in attributes.items()
    ]
    return {"attributes": pairs} if pairs else {}
