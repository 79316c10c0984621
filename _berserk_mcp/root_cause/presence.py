"""Findings from what is there and what is not: new versions, a service that falls silent, and everything doing so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .findings import Finding, Kind
from .shifts import degree, quantile
from .telemetry import LOGS, METRICS, TRACES, Lifetime, Telemetry
from .wording import duration

PIPELINE = "telemetry pipeline"
_USUAL_DELAY = 60.0  # seconds that records may take to arrive


def releases(lifetimes: Sequence[Lifetime]) -> Iterator[Finding]:
    versions: dict[str, list[Lifetime]] = defaultdict(list)
    for lifetime in sorted(lifetimes, key=lambda lifetime: lifetime.first):
        if lifetime.version:
            versions[lifetime.service].append(lifetime)
        if lifetime.replaced:
            text = "it restarted: a new instance took the place of one that had gone"
            yield Finding(Kind.RESTART, lifetime.service, 0.4, lifetime.replaced, text, lifetime)
    for service, history in versions.items():
        for old, new in zip(history, history[1:]):
            # Versions that run side by side from the start are not a release.
            if new.first - old.first > (new.last - old.first) / 20:
                yield Finding(
                    Kind.DEPLOY, service, 1.0, new.first, f"deployed version {old.version} -> {new.version}", new
                )


def silences(telemetry: Telemetry) -> Iterator[Finding]:
    """Silence that lasts to the end of the window, measured in the pauses that each source used to make."""
    heard: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(set))
    for service, points in telemetry.volumes.items():
        heard[service][LOGS].update(point.time for point in points)
    for operation in telemetry.operations:
        heard[operation.service][TRACES].update(bucket.time for bucket in operation.buckets)
    for metric in telemetry.metrics:
        heard[metric.service][METRICS].update(point.time for point in metric.points)
    if not heard:
        return
    end = max(coverage.last for coverage in telemetry.coverage.values())
    pauses = [
        pause
        for signals in heard.values()
        for signal, times in signals.items()
        if (pause := _pause(times, telemetry.coverage[signal].step))
    ]
    quiet = telemetry.until - end
    if pauses and (strength := degree((quiet - _USUAL_DELAY) / min(pauses) - 2, 3)):
        text = f"telemetry stopped arriving from all services at once, and none came for {duration(quiet)}"
        yield Finding(Kind.BLACKOUT, PIPELINE, strength, end, text, None)
    for service, signals in heard.items():
        last = max(max(times) for times in signals.values())
        missed = 0.0
        for signal, times in signals.items():
            coverage = telemetry.coverage[signal]
            # A job that ran for a moment is not expected to go on.
            if (pause := _pause(times, coverage.step)) and max(times) - min(times) > (coverage.last - last) / 4:
                missed = max(missed, (coverage.last - last) / pause)
        # Jobs finish and log files get cut, so a log that ends says less than metrics or spans that do.
        if strength := degree(missed - 3, 5) * (0.5 if set(signals) == {LOGS} else 1.0):
            text = f"it fell silent for the last {duration(end - last)}, while other services went on"
            yield Finding(Kind.SILENCE, service, strength, last, text, None)


def _pause(times: set[float], step: float) -> float:
    """A long pause by this source's own habits, or 0 if it has no habits to go by."""
    ordered = sorted(times)
    if len(ordered) < 8:
        return 0.0
    return max(step, quantile([later - earlier for earlier, later in zip(ordered, ordered[1:])], 0.98))
