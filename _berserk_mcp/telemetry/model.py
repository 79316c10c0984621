"""What the queries bring back, as plain values. Every time and every length of time is in nanoseconds."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from .meaning import Meaning

LOGS, TRACES, METRICS = "logs", "traces", "metrics"
SIGNALS = (LOGS, TRACES, METRICS)


class Point(NamedTuple):
    time: int
    value: float


class Coverage(NamedTuple):
    """When a signal has data. Signals cover different stretches, so each has its own bucket width."""

    first: int
    last: int
    records: int
    step: int


class Peer(NamedTuple):
    """Whom a call went to, in the caller's words. `Components.resolve` gives the one name for it."""

    name: str = ""  # peer.service, or a kind of server such as db.system gives
    address: str = ""  # host:port, or a host

    def __bool__(self) -> bool:
        return bool(self.name or self.address)


class Metric(NamedTuple):
    """One series of a service, its replicas merged. Counters are already rates a second, and histograms means."""

    service: str
    name: str
    unit: str
    peer: Peer
    state: str
    meaning: Meaning
    points: list[Point]
    is_rate: bool = False
    is_histogram: bool = False
    is_named: bool = True  # False if `service` is really a container or a host
    limit: float = 0.0  # what it reads when full, if known


class LogPattern(NamedTuple):
    """Log lines that say the same. Each point is a bucket's first line, with the number of lines in the bucket."""

    service: str
    severity: int  # 0 if the lines state no level
    message: str  # the first line of an example, redacted
    error: str  # the exception that came with it, redacted; may be empty
    points: list[Point]
    keys: tuple[str, ...] = ()  # the backend's hashes, by which a query finds these lines again
    address: str = ""  # that the lines name as called
    status: int = 0  # of an access log's lines; 0 for any other

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.message, self.error)))


class Event(Enum):
    START = "start"
    STOP = "stop"
    CRASH = "crash"
    DEPLOY = "deploy"
    RELOAD = "reload"
    FLAG = "flag"


class Announcement(NamedTuple):
    """Log lines of one shape that tell of an event in a process's life. They may precede the window."""

    service: str
    event: Event
    message: str  # redacted
    key: str
    version: str
    port: int  # that it says it listens on, or 0
    times: list[int]  # the first line of each bucket


class Calls(NamedTuple):
    time: int
    total: int
    failed: int
    mean: float


class Operation(NamedTuple):
    """Spans of one name. A call to a database is told from the others by its statement."""

    service: str
    name: str
    buckets: list[Calls]
    peer: Peer = Peer()
    is_client: bool = False
    statement: str = ""  # redacted
    port: int = 0  # that a server span was received on


class LoggedRequests(NamedTuple):
    """The requests that a service logs. They stand in for spans. A mean of 0 says that no times are logged."""

    service: str
    buckets: list[Calls]
    is_unit_unknown: bool = False  # the times are bare numbers, read as microseconds, and may be milliseconds


class SpanError(NamedTuple):
    """Failed spans that give the same reason."""

    service: str
    name: str
    error: str  # redacted; empty if they give none
    status: int  # HTTP's, or 0
    is_client: bool
    peer: Peer  # whom a client span called, or whom another span's error names
    points: list[Point]
    trace_ids: list[str]  # one for each point
    is_unanswered: bool = False  # they give only a status, and the callee, which sends spans, has none for them


class Span(NamedTuple):
    span_id: str
    parent_id: str
    service: str
    name: str
    kind: str
    peer: Peer
    start: int
    duration: int
    failed: bool


class SpanLog(NamedTuple):
    span_id: str
    time: int
    severity: int
    template: str


class Trace(NamedTuple):
    trace_id: str
    spans: list[Span]
    logs: list[SpanLog]


class Lifetime(NamedTuple):
    """When one version of a service was seen."""

    service: str
    version: str
    first: int
    last: int
    replaced: int | None = None  # when an instance last took the place of another


@dataclass
class Telemetry:
    since: int
    until: int
    is_live: bool = False  # records should go on arriving, as they do not in saved files
    coverage: dict[str, Coverage] = field(default_factory=dict)
    metrics: list[Metric] = field(default_factory=list)
    patterns: list[LogPattern] = field(default_factory=list)  # only those that may tell of trouble
    announcements: list[Announcement] = field(default_factory=list)
    volumes: dict[str, list[Point]] = field(default_factory=dict)  # log lines a bucket, by service
    last_lines: dict[str, int] = field(default_factory=dict)  # when each service last logged
    operations: list[Operation] = field(default_factory=list)
    logged_requests: list[LoggedRequests] = field(default_factory=list)
    span_errors: list[SpanError] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    lifetimes: list[Lifetime] = field(default_factory=list)
    unlevelled: int = 0  # log lines that state no level
    unread_metrics: list[str] = field(default_factory=list)  # names past the limit on series
    cut_short: dict[str, int] = field(default_factory=dict)  # what was cut short, and how many were read

    @property
    def services(self) -> set[str]:
        """All that sent anything."""
        services = {*self.volumes, *(line.service for line in self.announcements)}
        return services | {each.service for each in self.operations} | {each.service for each in self.metrics}
