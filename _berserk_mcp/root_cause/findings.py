"""A finding is one change in one service. Detectors make them; the ranking weighs them."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple, Union

from .telemetry import Lifetime, Metric, Operation, Pattern


class Kind(Enum):
    SATURATION = "saturation"  # a resource ran out
    GROWTH = "growth"  # a resource fills steadily
    WAIT = "wait"  # callers wait for longer than the service works
    OWN_TIME = "own_time"  # the service's own work takes longer
    PATH = "path"  # an operation no longer takes a step that it used to
    ERROR_LOG = "error_log"
    WARNING_LOG = "warning_log"
    FAILURES = "failures"
    LATENCY = "latency"
    LOAD = "load"
    SILENCE = "silence"
    RESTART = "restart"
    DEPLOY = "deploy"
    CONFIGURATION = "configuration"
    BLACKOUT = "blackout"  # everything fell silent at once


NETWORK = "network"  # the resource of a wait for a callee that is known to be no slower itself
ONE_MOMENT = 5.0  # seconds that lie between the records of one request, on clocks that differ a little
CHANGES = frozenset({Kind.DEPLOY, Kind.CONFIGURATION})


class Examples(NamedTuple):
    trace_ids: tuple[str, ...]


Source = Union[Metric, Pattern, Operation, Lifetime, Examples, None]


class Finding(NamedTuple):
    kind: Kind
    service: str
    strength: float  # 0 to 1: how sure the change is, times how large
    began: float
    text: str
    source: Source
    size: float = 0.0  # seconds added to a call, or the share of calls that newly fail; 0 if unknown
    seen_by: str = ""  # the service whose telemetry shows it, if that is another one
    resource: str = ""  # what ran out
    ended: float | None = None  # None while it lasts
    blur: float = 0.0  # it may really have begun this much later, since a bucket's time is its start
    levels: tuple[float, float] | None = None  # a metric's, before and after

    @property
    def message(self) -> str:
        """The log line behind it, if there is one."""
        return self.source.example if isinstance(self.source, Pattern) else ""
