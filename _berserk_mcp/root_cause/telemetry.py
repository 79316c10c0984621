"""What the queries bring back, reduced to plain values. Times and durations are seconds; times count from 1970."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

LOGS, TRACES, METRICS = "logs", "traces", "metrics"
ERROR, WARNING, INFO = "error", "warning", "info"


class Point(NamedTuple):
    time: float
    value: float


class Coverage(NamedTuple):
    """When a signal has data. Signals cover different stretches, so each has its own bucket width."""

    first: float
    last: float
    records: int
    step: float


class Metric(NamedTuple):
    """One series. Counters are already rates a second, and histograms already means."""

    service: str
    name: str
    unit: str
    peer: str
    state: str
    is_rate: bool
    points: list[Point]
    is_histogram: bool = False
    is_named: bool = True  # False if `service` is really a container or a host
    limit: float = 0.0  # what it reads when full, if known


class Pattern(NamedTuple):
    """Log lines of one shape. Each point is a bucket that has some, with their number."""

    service: str
    level: str
    example: str
    points: list[Point]
    hashes: tuple[str, ...] = ()  # the backend's, by which a query finds these lines again
    error_code: str = ""
    is_fatal: bool = False


class Calls(NamedTuple):
    time: float
    total: int
    failed: int
    mean: float


class Operation(NamedTuple):
    """Spans of one name. `peer` is whom a client span calls, if it says so."""

    service: str
    name: str
    peer: str
    buckets: list[Calls]


class Span(NamedTuple):
    span_id: str
    parent_id: str
    service: str
    name: str
    kind: str
    peer: str
    start: float
    duration: float
    failed: bool


class SpanLog(NamedTuple):
    span_id: str
    time: float
    level: str
    template: str


class Trace(NamedTuple):
    trace_id: str
    spans: list[Span]
    logs: list[SpanLog]


class Lifetime(NamedTuple):
    """When one version of a service was seen."""

    service: str
    version: str
    first: float
    last: float
    replaced: float | None = None  # when an instance last appeared after another had gone


@dataclass
class Telemetry:
    since: float
    until: float
    coverage: dict[str, Coverage] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)
    patterns: list[Pattern] = field(default_factory=list)
    volumes: dict[str, list[Point]] = field(default_factory=dict)  # log lines a bucket, by service
    operations: list[Operation] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    lifetimes: list[Lifetime] = field(default_factory=list)
    unlevelled: int = 0  # log lines that state no level
    warnings: list[str] = field(default_factory=list)
