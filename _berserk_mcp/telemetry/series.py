"""From the backend's raw metric series to one comparable series for each service and name.

Counters become rates and histograms means; replicas are merged, so that a new pod has its predecessor's baseline.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..core.windows import SECOND
from .meaning import FAILED, RESOURCES, Meaning, Role, common_name, meaning
from .model import Metric, Peer, Point

_COUNTING = frozenset({"total", "time", "seconds", "timeouts", "throttled", "errors", "created", "faults", "allocated"})
CAN_LEAK = RESOURCES - {Role.CPU}  # these can rise all the time without being counters
_MOSTLY = 0.9  # of a counter's steps go up; the rest are resets and idle moments
_FEWEST_STEPS = 6  # that show a series to be a counter
_MOST_LIMITS = 3  # different values; a "limit" that has more follows the usage
_SURELY_PERCENT = 1.5


class Reading(NamedTuple):
    """A series in one bucket. For a histogram `amount` is its sum."""

    time: int
    amount: float  # the mean of a gauge, the last of a cumulative series, the total of a delta
    events: float  # a histogram's count, likewise


class Key(NamedTuple):
    service: str
    name: str
    unit: str
    peer: Peer
    state: str

    @property
    def meaning(self) -> Meaning:
        return meaning(common_name(self.name, self.service), self.unit, self.state)


class RawSeries(NamedTuple):
    key: Key
    kind: str  # gauge, sum or some kind of histogram
    readings: list[Reading]
    is_delta: bool = False
    is_monotonic: bool | None = None  # None if the backend does not say
    is_named: bool = True

    @property
    def is_histogram(self) -> bool:
        return self.kind not in ("gauge", "sum")


class _Share(NamedTuple):
    time: int
    value: float
    weight: float


def comparable(raw: Sequence[RawSeries], step: int, split: int) -> list[Metric]:
    buckets: dict[tuple[Key, bool, bool, bool], dict[int, list[_Share]]] = defaultdict(lambda: defaultdict(list))
    for series in raw:
        if _sizes_failures(series):
            continue
        is_rate = _is_counter(series)
        if shares := _shares(series, is_rate):
            its_buckets = buckets[series.key, is_rate, series.is_histogram, series.is_named]
            for share in shares:
                its_buckets[(share.time - split) // step].append(share)
    metrics = []
    for (key, is_rate, is_histogram, is_named), found in buckets.items():
        means = key.meaning
        if is_rate and means.role in CAN_LEAK and not means.words & {"timeouts", "wait"}:
            means = means._replace(role=Role.OTHER)  # how fast it is handed out, and not how much is taken
        points = [_merged(means, is_rate, shares) for _, shares in sorted(found.items())]
        metrics.append(Metric(*key, means, points, is_rate, is_histogram, is_named))
    return _with_limits(_with_quiet_times(metrics, step))


def is_named_as_counter(means: Meaning) -> bool:
    """Of a sum that does not say whether it can fall. Memory's "total" is a size."""
    return bool(means.words & _COUNTING) and (means.role is not Role.MEMORY or "allocated" in means.words)


def _sizes_failures(series: RawSeries) -> bool:
    """The bytes or the time of failed responses would pass for their number, which another series gives."""
    if series.key.state != FAILED or series.is_histogram:
        return False
    return series.key.unit == "By" or bool(series.key.meaning.words & {"bytes", "size", "sum"})


def _is_counter(series: RawSeries) -> bool:
    means = series.key.meaning
    if series.is_histogram:
        return series.key.state == FAILED
    if series.is_monotonic or series.is_delta:
        return True
    if means.role in (Role.ERRORS, Role.TRAFFIC, Role.SUCCESS, Role.RESTARTS):
        if series.kind == "sum" or "total" in means.words:
            return True
    elif series.kind == "sum" and series.is_monotonic is None and means.words & _COUNTING:
        return is_named_as_counter(means)
    # Exporters also send counters as gauges, and then only their course shows it.
    steps = [later.amount - earlier.amount for earlier, later in zip(series.readings, series.readings[1:])]
    only_rises = len(steps) >= _FEWEST_STEPS and sum(step > 0 for step in steps) >= _MOSTLY * len(steps)
    return only_rises and means.role not in (*CAN_LEAK, Role.LATENCY) and not means.is_share


def _shares(series: RawSeries, is_rate: bool) -> list[_Share]:
    readings, is_histogram = series.readings, series.is_histogram
    if not is_rate and not is_histogram:
        return [_Share(reading.time, reading.amount, 1) for reading in readings]
    shares = []
    for earlier, reading in zip(readings, readings[1:]):
        _, amount, events = reading
        # A cumulative series that falls has started again from nothing.
        if not series.is_delta and events >= earlier.events and amount >= earlier.amount:
            amount, events = amount - earlier.amount, events - earlier.events
        if is_rate and reading.time > earlier.time:
            seconds = (reading.time - earlier.time) / SECOND
            shares.append(_Share(reading.time, (events if is_histogram else amount) / seconds, 1))
        elif events:
            shares.append(_Share(reading.time, amount / events, events))
    return shares


def _merged(means: Meaning, is_rate: bool, shares: Sequence[_Share]) -> Point:
    if len(shares) == 1:
        return Point(shares[0].time, shares[0].value)
    time, values = min(share.time for share in shares), [share.value for share in shares]
    if is_rate or means.role is Role.RESTARTS:
        return Point(time, sum(values))
    if means.role in RESOURCES:  # one replica that is full is trouble enough
        return Point(time, min(values) if means.is_spare else max(values))
    return Point(time, sum(share.value * share.weight for share in shares) / sum(share.weight for share in shares))


def _with_quiet_times(metrics: list[Metric], step: int) -> list[Metric]:
    """A count of failures does not exist until the first one. It was 0 while the other requests were counted."""
    others = {(m.service, m.name, m.peer): m.points for m in metrics if not m.state}
    padded = []
    for metric in metrics:
        if metric.state == FAILED:
            times = (time for time, _ in others.get((metric.service, metric.name, metric.peer), ()))
            quiet = [Point(time, 0.0) for time in times if time < metric.points[0].time - step]
            metric = metric._replace(points=quiet + metric.points, unit="" if metric.is_rate else metric.unit)
        padded.append(metric)
    return padded


def _with_limits(metrics: list[Metric]) -> list[Metric]:
    """Give each level what it reads when full: 1 or 100 for a share, or else its sibling metric's limit."""
    stated = [m for m in metrics if m.meaning.is_limit and len({value for _, value in m.points}) <= _MOST_LIMITS]
    limits = {(m.service, m.meaning.role, m.unit): m.points[-1].value for m in stated}
    # Senders disagree on whether a utilization is a percentage, whatever its unit says.
    percents = {m.name for m in metrics if m.unit == "%" or any(value > _SURELY_PERCENT for _, value in m.points)}
    limited = []
    for metric in metrics:
        means = metric.meaning
        if means.is_limit:
            continue
        if means.is_share and not metric.is_rate and means.role is not Role.OTHER:
            is_percent = metric.name in percents or bool(means.words & {"percent", "percentage", "pct"})
            metric = metric._replace(limit=100.0, unit="%") if is_percent else metric._replace(limit=1.0)
        elif not metric.is_rate and not means.words & {"pending", "waiting"}:
            metric = metric._replace(limit=limits.get((metric.service, means.role, metric.unit), 0.0))
        limited.append(metric)
    return limited
