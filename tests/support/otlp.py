"""Build OTLP/JSON as the Collector's file exporter writes it. Times are seconds after START."""

import json
from datetime import datetime, timedelta, timezone

START = datetime(2026, 3, 1, 9, tzinfo=timezone.utc)
_START_NANOS = int(START.timestamp()) * 10**9
LEVELS = {"DEBUG": 5, "INFO": 9, "WARN": 13, "ERROR": 17, "FATAL": 21}


def iso(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def nanos(seconds):
    return str(_START_NANOS + round(seconds * 10**6) * 1000)


def any_value(value):
    if isinstance(value, str):
        return {"stringValue": value}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": bag(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(each) for each in value]}}
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]
    return {kind: str(value) if kind == "intValue" else value}


def bag(values):
    return [{"key": key, "value": any_value(value)} for key, value in (values or {}).items()]


class Telemetry:
    """Collects records. `resource` is a service's name, or a whole resource as a dict."""

    def __init__(self):
        self._groups = {}  # (signal, resource as text): (its attributes, its records)

    def _add(self, signal, resource, record):
        resource = {"service.name": resource} if isinstance(resource, str) else resource
        key = signal, repr(resource)
        if key not in self._groups:
            self._groups[key] = bag(resource), []
        self._groups[key][1].append(record)

    def log(self, resource, at, body, level="INFO", attributes=None, trace=None, span=None):
        """`level` is a word, or a severity number alone."""
        record = {"timeUnixNano": nanos(at), "attributes": bag(attributes)}
        record.update({"severityNumber": level} if isinstance(level, int) else {"severityText": level})
        record.update({"severityNumber": LEVELS[level]} if level in LEVELS else {})
        record.update({} if body is None else {"body": any_value(body)})
        record.update({key: value for key, value in (("traceId", trace), ("spanId", span)) if value})
        self._add("Logs", resource, record)

    def span(self, resource, at, ms, name, trace, span, parent=None, failed=False, kind=2, attributes=None):
        """`failed` may be the status message."""
        record = {"traceId": trace, "spanId": span, "name": name, "kind": kind, "attributes": bag(attributes)}
        record.update(startTimeUnixNano=nanos(at), endTimeUnixNano=nanos(at + ms / 1000))
        record.update({"parentSpanId": parent} if parent else {})
        if failed:
            record["status"] = {"code": 2, "message": failed} if isinstance(failed, str) else {"code": 2}
        self._add("Spans", resource, record)

    def gauge(self, resource, at, name, value, attributes=None, unit=""):
        self._metric(resource, at, name, unit, attributes, "gauge", {"asDouble": value}, {})

    def counter(self, resource, at, name, value, attributes=None, unit="", delta=False):
        more = {"aggregationTemporality": 1 if delta else 2, "isMonotonic": True}
        self._metric(resource, at, name, unit, attributes, "sum", {"asDouble": value}, more)

    def histogram(self, resource, at, name, bounds, counts, total, attributes=None, unit="", delta=False):
        point = {"explicitBounds": bounds, "bucketCounts": [*map(str, counts)], "count": str(sum(counts)), "sum": total}
        self._metric(resource, at, name, unit, attributes, "histogram", point, {"aggregationTemporality": 2 - delta})

    def _metric(self, resource, at, name, unit, attributes, kind, point, more):
        point = {"timeUnixNano": nanos(at), "attributes": bag(attributes), **point}
        self._add("Metrics", resource, {"name": name, "unit": unit, kind: {"dataPoints": [point], **more}})

    def write(self, path):
        keys = {"Logs": "logRecords", "Spans": "spans", "Metrics": "metrics"}
        with open(path, "w", encoding="utf-8") as file:
            for (signal, _), (attributes, records) in self._groups.items():
                for first in range(0, len(records), 1000):
                    scope = {keys[signal]: records[first : first + 1000]}
                    group = {"resource": {"attributes": attributes}, f"scope{signal}": [scope]}
                    file.write(json.dumps({f"resource{signal}": [group]}, check_circular=False) + "\n")
        return path
