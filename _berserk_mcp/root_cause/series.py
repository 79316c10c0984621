"""From the backend's raw metric series to one comparable series for each service and name.

Counters become rates and histograms means; replicas are merged, so that a new pod has its predecessor's baseline.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .roles import RESOURCES, Meaning, Role, meaning
from .telemetry import Metric, Point

SERVER_ERRORS = "5xx"  # the state of a series that counts only failed requests
_COUNTING = frozenset({"total", "time", "seconds", "timeouts", "throttled", "errors", "created", "faults"})


class Reading(NamedTuple):
    """A series in one bucket. For a histogram `amount` is its sum."""

    time: float
    amount: float  # the mean of a gauge, the last of a cumulative series, the total of a delta
    events: float  # a histogram's count, likewise


class Key(NamedTuple):
    service: str
    name: str
    unit: str
    peer: str
    state: str


class RawSeries(NamedTuple):
    key: Key
    kind: str  # gauge, sum or some kind of histogram
    is_delta: bool
    readings: list[Reading]
    is_named: bool = True

    @property
    def is_histogram(self) -> bool:
        return self.kind not in ("gauge", "sum")


class _Share(NamedTuple):
    time: float
    value: float
    weight: float


def comparable(raw: Sequence[RawSeries], step: float, split: float) -> list[Metric]:
    buckets: dict[tuple[Key, bool, bool, bool], dict[float, list[_Share]]] = defaultdict(lambda: defaultdict(list))
    for series in raw:
        means = meaning(series.key.name, series.key.unit, series.key.state)
        is_rate = means is not None and _counts(series, means)
        for share in _shares(series, is_rate):
            buckets[series.key, is_rate, series.is_histogram, series.is_named][(share.time - split) // step].append(
                share
            )
    metrics = [
        Metric(*key, is_rate, [_merged(key, is_rate, shares) for _, shares in sorted(found.items())], *form)
        for (key, is_rate, *form), found in buckets.items()
    ]
    return _with_limits(_with_quiet_times(metrics, step))


def _counts(series: RawSeries, means: Meaning) -> bool:
    """Whether it counts events. A sum can be a level too, and the backend does not say which sums only go up."""
    if series.key.state == SERVER_ERRORS and series.kind != "gauge":
        return True
    if means.role in RESOURCES:
        return series.kind == "sum" and means.role is not Role.MEMORY and bool(means.words & _COUNTING)
    return series.kind == "sum" or (series.kind == "gauge" and "total" in means.words)


def _shares(series: RawSeries, is_rate: bool) -> Iterator[_Share]:
    readings, is_histogram = series.readings, series.is_histogram
    if not is_rate and not is_histogram:
        yield from (_Share(reading.time, reading.amount, 1) for reading in readings)
        return
    for earlier, reading in zip(readings, readings[1:]):
        _, amount, events = reading
        # A cumulative series that falls has started again from nothing.
        if not series.is_delta and events >= earlier.events and amount >= earlier.amount:
            amount, events = amount - earlier.amount, events - earlier.events
        if is_rate and reading.time > earlier.time:
            yield _Share(reading.time, (events if is_histogram else amount) / (reading.time - earlier.time), 1)
        elif events:
            yield _Share(reading.time, amount / events, events)


def _merged(key: Key, is_rate: bool, shares: Sequence[_Share]) -> Point:
    time, values = min(share.time for share in shares), [share.value for share in shares]
    means = meaning(key.name, key.unit, key.state)
    if is_rate or (means and means.role is Role.RESTARTS):
        return Point(time, sum(values))
    if means and means.role in RESOURCES:  # one replica that is full is trouble enough
        return Point(time, min(values) if means.is_spare else max(values))
    return Point(time, sum(share.value * share.weight for share in shares) / sum(share.weight for share in shares))


def _with_quiet_times(metrics: list[Metric], step: float) -> list[Metric]:
    """A count of failures does not exist until the first one. It was 0 while the other requests were counted."""
    others = {(m.service, m.name, m.peer): m.points for m in metrics if not m.state}
    padded = []
    for metric in metrics:
        if metric.state == SERVER_ERRORS:
            times = (time for time, _ in others.get((metric.service, metric.name, metric.peer), ()))
            quiet = [Point(time, 0.0) for time in times if time < metric.points[0].time - step]
            metric = metric._replace(points=quiet + metric.points, unit="" if metric.is_rate else metric.unit)
        padded.append(metric)
    return padded


def _with_limits(metrics: list[Metric]) -> list[Metric]:
    """Give each level what it reads when full: 1 or 100 for a share, or else its sibling metric's limit."""
    known = [(metric, meaning(metric.name, metric.unit, metric.state)) for metric in metrics]
    limits = {(m.service, means.role, m.unit): m.points[-1].value for m, means in known if means and means.is_limit}
    # Senders disagree on whether a utilization is a percentage, whatever its unit says.
    percents = {m.name for m in metrics if m.unit == "%" or any(point.value > 1.5 for point in m.points)}
    limited = []
    for metric, means in known:
        if means and means.is_share and not metric.is_rate:
            is_percent = metric.name in percents or bool(means.words & {"percent", "percentage", "pct"})
            metric = metric._replace(limit=100.0, unit="%") if is_percent else metric._replace(limit=1.0)
        elif means and not metric.is_rate and not means.words & {"pending", "waiting"}:
            metric = metric._replace(limit=limits.get((metric.service, means.role, metric.unit), 0.0))
        if not (means and means.is_limit):
            limited.append(metric)
    return limited
