"""Every detector at one moment. A new kind of evidence is a detector here, and a row in root_cause/rules.py."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol

from ..telemetry.model import (
    LOGS,
    METRICS,
    TRACES,
    Announcement,
    Coverage,
    LoggedRequests,
    LogPattern,
    Metric,
    Operation,
    SpanError,
)
from ..telemetry.system import System
from .errors import LogErrors, SpanErrors
from .lifecycle import events
from .metrics import Metrics, leaks
from .model import Change, Rerouting, Traces
from .operations import Operations, Traffic
from .paths import Paths
from .reroutings import reroutings
from .silence import silences
from .timings import Timings


class Detector(Protocol):
    """It does once what does not depend on the split, since a search tries many."""

    def at(self, split: int) -> Iterable[Change]: ...


DETECTORS: tuple[Callable[[System], Detector], ...] = (
    LogErrors,
    SpanErrors,
    Metrics,
    Operations,
    Traffic,
    Timings,
    Paths,
)
# These date their own changes, and need no split.
DATED_DETECTORS: tuple[Callable[[System], Iterable[Change]], ...] = (events, reroutings, leaks, silences)

_SIGNALS: dict[type, str] = {
    Metric: METRICS,
    LogPattern: LOGS,
    LoggedRequests: LOGS,
    Announcement: LOGS,
    Operation: TRACES,
    SpanError: TRACES,
    Traces: TRACES,
    Rerouting: TRACES,
}


class Comparison:
    def __init__(self, system: System) -> None:
        self._system = system
        self._detectors = [detector(system) for detector in DETECTORS]
        self.dated = [self._placed(change) for detector in DATED_DETECTORS for change in detector(system)]

    def at(self, split: int) -> list[Change]:
        """What is different from `split` on."""
        return [self._placed(change) for detector in self._detectors for change in detector.at(split)]

    def standing(self) -> list[Change]:
        """Trouble that was there from the start, and so shows as no change."""
        return list(map(self._placed, LogErrors(self._system).standing()))

    def coverage_of(self, change: Change) -> Coverage | None:
        return self._system.telemetry.coverage.get(_SIGNALS.get(type(change.citation), ""))

    def _placed(self, change: Change) -> Change:
        """Under its component's one name. A change in a series is known only to the bucket."""
        coverage = self.coverage_of(change)
        blur = (
            coverage.step
            if coverage and isinstance(change.citation, (Metric, Operation, LoggedRequests))
            else change.blur
        )
        return change._replace(component=self._system.components.of(change.component), blur=blur)
