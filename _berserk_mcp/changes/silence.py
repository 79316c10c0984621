"""A component that stops sending, and everything doing so at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..core.windows import MINUTE
from ..telemetry.model import LOGS, METRICS, TRACES
from ..telemetry.system import System
from .model import PIPELINE, Change, Kind
from .reroutings import logged_reroutings
from .shared_dependencies import shared_dependencies
from .stalls import stalls
from .statistics import degree, quantile

_USUAL_DELAY = MINUTE  # that records may take to arrive
_DOUBTFUL = 0.3  # a silence this weak may be only the wait for the next sample of its metrics
_HABIT = 8  # buckets that show how long a source usually pauses
# Pauses that may be missed by chance, and the further ones at which a silence is half believed.
_BY_CHANCE, _CONVINCING = 2, 3


def silences(system: System) -> Iterator[Change]:
    """With what follows from them."""
    found = list(_silences(system))
    yield from found
    for silence in found:
        if silence.strength >= _DOUBTFUL:
            yield from stalls(system, silence)
            yield from logged_reroutings(system, silence)
    yield from shared_dependencies(system, found)


def _silences(system: System) -> Iterator[Change]:
    """Silence that lasts to the end of the data, measured in the pauses that each source used to make."""
    telemetry = system.telemetry
    heard: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for service, points in telemetry.volumes.items():
        heard[system.components.of(service)][LOGS].update(
            [*(point.time for point in points), telemetry.last_lines[service]]
        )
    for operation in telemetry.operations:
        heard[operation.service][TRACES].update(bucket.time for bucket in operation.buckets)
    for metric in telemetry.metrics:
        heard[system.components.of(metric.service)][METRICS].update(point.time for point in metric.points)
    served = {component: signals[TRACES] for component, signals in heard.items() if TRACES in signals}
    served |= {each.service: {bucket.time for bucket in each.buckets} for each in telemetry.logged_requests}
    pauses = {
        (component, signal): pause
        for component, signals in heard.items()
        for signal, times in signals.items()
        if (pause := _pause(times, telemetry.coverage[signal].step))
    }
    if not pauses:
        return
    end = max(coverage.last for coverage in telemetry.coverage.values())
    quiet = telemetry.until - end
    if telemetry.is_live and (
        strength := degree((quiet - _USUAL_DELAY) / min(pauses.values()) - _BY_CHANCE, _CONVINCING)
    ):
        yield Change(Kind.BLACKOUT, PIPELINE, strength, end, None, after=quiet)

    def silence(kind: Kind, component: str, signals: dict[str, set[int]]) -> Change:
        last = max(max(times) for times in signals.values())
        missed = [
            (telemetry.coverage[signal].last - last) / pause
            for signal, times in signals.items()
            # A job that ran for a moment is not expected to go on.
            if (pause := _pause(times, telemetry.coverage[signal].step))
            and max(times) - min(times) > (telemetry.coverage[signal].last - last) / 4
        ]
        strength = degree(max(missed, default=0) - _BY_CHANCE, _CONVINCING)
        return Change(kind, component, strength, last, None, after=end - last)

    for component, signals in heard.items():
        # Metrics come by the clock, while logs and spans also stop when nobody calls.
        gone = silence(Kind.SILENCE if (component, METRICS) in pauses else Kind.QUIET, component, signals)
        if gone.strength < _DOUBTFUL and (requests := served.get(component)):
            idle = silence(Kind.IDLE, component, {TRACES if TRACES in signals else LOGS: requests})
            gone = max(gone, idle, key=lambda change: change.strength)
        if gone.strength:
            yield gone


def _pause(times: set[int], step: int) -> float:
    """A long pause by this source's own habits, or 0 if it has no habits to go by."""
    ordered = sorted(times)
    if len(ordered) < _HABIT:
        return 0.0
    return max(step, quantile([later - earlier for earlier, later in zip(ordered, ordered[1:])], 0.98))
