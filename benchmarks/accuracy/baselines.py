"""Two naive ways to pick the faulty service, given the onset. They show how much of a set is easy."""

from __future__ import annotations

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles
from typing import Any

ERROR = 17  # OpenTelemetry's severity number
LEAST_SPREAD = 0.05  # of a metric's level, so that the smallest step of a flat metric does not win
FEWEST_POINTS = 4  # before the onset, for quartiles to mean anything


def records(telemetry: Path, signal: str, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each log record or metric in an OTLP/JSON file, with its service."""
    with gzip.open(telemetry, "rt", encoding="utf-8") as lines:
        for line in lines:
            for group in json.loads(line).get(f"resource{signal}", ()):
                attributes = {each["key"]: each["value"] for each in group["resource"]["attributes"]}
                for scope in group[f"scope{signal}"]:
                    for record in scope[key]:
                        yield attributes["service.name"]["stringValue"], record


def most_error_logs(telemetry: Path, onset_ns: int) -> str | None:
    errors = Counter(
        service
        for service, log in records(telemetry, "Logs", "logRecords")
        if log.get("severityNumber", 0) >= ERROR and int(log["timeUnixNano"]) >= onset_ns
    )
    return max(errors, key=errors.__getitem__, default=None)


def largest_rise(telemetry: Path, onset_ns: int) -> str | None:
    """The service with the gauge whose median rose furthest, in units of its earlier interquartile range."""
    before: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    after: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for service, metric in records(telemetry, "Metrics", "metrics"):
        for point in metric.get("gauge", {}).get("dataPoints", ()):
            side = before if int(point["timeUnixNano"]) < onset_ns else after
            series = service, metric["name"], json.dumps(point.get("attributes"))
            side[series].append(float(point["asDouble"] if "asDouble" in point else point["asInt"]))
    rises = []
    for series, values in before.items():
        if len(values) >= FEWEST_POINTS and series in after:
            low, level, high = quantiles(values)
            if spread := max(high - low, LEAST_SPREAD * abs(level)):
                rises.append(((median(after[series]) - level) / spread, series[0]))
    return max(rises)[1] if rises else None
