"""Findings from metrics: resources that ran out, latency, failures, load and restarts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from .findings import NETWORK, Finding, Kind
from .graph import Graph
from .roles import RESOURCES, Meaning, Role, meaning
from .shifts import Rise, burst, climb, degree, fall, felt, median, rise, split
from .telemetry import Coverage, Metric, Point
from .wording import amount, duration

# A few slow calls move a high percentile, so only this share of its rise is taken to be the average call's.
_TAILS = {"p90": 0.4, "p95": 0.2, "p99": 0.05, "p999": 0.02, "max": 0.02}
_FULL = 0.99  # of a disk


def metric_findings(metrics: Sequence[Metric], onset: float, graph: Graph) -> Iterator[Finding]:
    slow: list[Finding] = []
    timed = set()
    for metric in metrics:
        means = meaning(metric.name, metric.unit, metric.state)
        if means is None:
            continue
        if means.role in RESOURCES:
            yield from _saturation(metric, means, onset)
        elif means.role is Role.LATENCY:
            slow += _latency(metric, means, onset)
            if _about(metric, means) == (metric.service, "") and "client" not in means.words:
                timed.add(metric.service)
        elif means.role is Role.TRAFFIC:
            yield from _traffic(metric, onset, graph)
        elif means.role is Role.RESTARTS:
            yield from _restarts(metric, onset)
        else:
            yield from _failures(metric, means, onset, metrics)
    for finding in slow:
        own = [other.size for other in slow if other.service == finding.service and not other.seen_by]
        if finding.seen_by and finding.service in timed and max(own, default=0.0) < finding.size / 5:
            yield finding._replace(
                kind=Kind.WAIT, resource=NETWORK, text=f"{finding.text}, though it is no slower by its own measure"
            )
        else:
            yield finding


def growth_findings(metrics: Sequence[Metric]) -> Iterator[Finding]:
    """Leaks begin long before anything fails, so they are looked for in the whole series."""
    for metric in metrics:
        means = meaning(metric.name, metric.unit, metric.state)
        if not means or means.role not in (Role.MEMORY, Role.DISK) or means.is_spare or metric.is_rate:
            continue
        if (grown := climb(metric.points)) and grown.usual > 0:
            size = degree(math.log2(grown.peak / grown.usual), 0.7)
            if metric.limit:
                size *= degree(grown.peak / metric.limit, 0.4)
            if means.role is Role.DISK and grown.usual < _FULL * metric.limit <= grown.peak:
                size = 1.0  # the last few percent are the ones that hurt
            text = f"its {means.role.value} usage grew steadily ({_moved(metric, grown, 'climbed')})"
            yield _finding(Kind.GROWTH, metric, grown, size, text)._replace(resource=means.role.value)


def _finding(kind: Kind, metric: Metric, shift: Rise, size: float, text: str) -> Finding:
    levels = shift.usual, shift.peak
    strength = shift.certainty * size
    return Finding(kind, metric.service, strength, shift.began, text, metric, ended=shift.ended, levels=levels)


def _moved(metric: Metric, shift: Rise, verb: str = "") -> str:
    name = f"{metric.name}[{metric.state}]" if metric.state else metric.name
    verb = verb or ("rose" if shift.peak > shift.usual else "fell")
    each = " a second" if metric.is_rate else ""
    if metric.limit not in (0, 1) and metric.unit != "%":
        each = f", with a limit of {amount(metric.limit, metric.unit)}"
    return f"{name} {verb} from {amount(shift.usual, metric.unit)} to {amount(shift.peak, metric.unit)}{each}"


def _saturation(metric: Metric, means: Meaning, onset: float) -> Iterator[Finding]:
    shift = (fall if means.is_spare else rise)(metric.points, onset)
    if shift is None:
        return
    if means.is_spare:
        taken = 1 - shift.peak / shift.usual if shift.usual > 0 else 0.0
        size, full = taken**4, taken > 0.9
    elif whole := metric.limit:
        # What matters is how much of the headroom went: 80% to 99% is worse than 1% to 20%.
        taken = min(1.0, (shift.peak - shift.usual) / max(whole - shift.usual, whole / 10))
        size, full = degree(taken**2, 0.25), shift.peak > 0.8 * whole
        if means.role is Role.MEMORY and shift.peak > 1.05 * whole:
            size, full = size / 2, False  # no hard limit, then: a request, or two instances added up
    else:
        # With no limit to compare with, only a large multiple means anything, and less than a share would.
        is_count = means.role in (Role.POOL, Role.QUEUE) and not metric.is_rate
        floor = (0.05 / means.seconds if means.seconds else 1.0) if is_count else shift.peak / 100
        size, full = degree(math.log2(max(shift.peak / max(shift.usual, floor, 1e-12), 1)), 2), False
        if is_count and not means.seconds:  # small counts multiply by chance
            size *= degree((shift.peak - shift.usual) / math.sqrt(abs(shift.usual) + 1), 3)
        size *= 0.9 if means.role in (Role.POOL, Role.QUEUE) else 0.4
    if means.words & {"node", "host", "system"}:
        size *= 0.6  # a machine is shared, so its load need not be this service's doing
    text = f"its {means.role.value} is {'exhausted' if full else 'under pressure'} ({_moved(metric, shift)})"
    yield _finding(Kind.SATURATION, metric, shift, size, text)._replace(resource=means.role.value)


def _about(metric: Metric, means: Meaning) -> tuple[str, str]:
    """The service that a metric describes, and the one that measured it if that is another."""
    return (metric.peer, metric.service) if metric.peer and "server" not in means.words else (metric.service, "")


def _latency(metric: Metric, means: Meaning, onset: float) -> Iterator[Finding]:
    shift = rise(metric.points, onset)
    if shift is None or shift.usual <= 0:
        return
    tail = min((_TAILS[word] for word in means.words if word in _TAILS), default=1.0)
    added = (shift.peak - shift.usual) * means.seconds * tail
    size = degree(math.log2(shift.peak / shift.usual), 0.8)
    size *= felt(added) if means.seconds else 0.8
    if shift.ended:  # a few slow samples among many are a hiccup
        slow = [2 * value >= shift.usual + shift.peak for time, value in metric.points if time >= onset]
        size *= max(degree(sum(slow), 4), degree(sum(slow) / len(slow), 0.12))
    service, seen_by = _about(metric, means)
    if "client" in means.words and not seen_by:
        size *= 0.4  # time spent waiting for someone whom the metric does not name
    text = _moved(metric, shift)
    if means.seconds:
        usual, peak = (duration(value * means.seconds) for value in (shift.usual, shift.peak))
        text = f"{metric.name} rose from {usual} to {peak}"
    text = f"calls to it from {seen_by} are slow: {text}" if seen_by else f"latency is up: {text}"
    yield _finding(Kind.LATENCY, metric, shift, size, text)._replace(service=service, size=added, seen_by=seen_by)


def _failures(metric: Metric, means: Meaning, onset: float, metrics: Sequence[Metric]) -> Iterator[Finding]:
    succeeds = means.role is Role.SUCCESS
    shift = (fall if succeeds else rise)(metric.points, onset)
    if shift is None or (succeeds and shift.usual <= 0):
        return
    share = 0.0
    if succeeds and not metric.is_rate:
        share = 1 - shift.peak / shift.usual
    elif metric.limit:
        share = (shift.peak - shift.usual) / metric.limit
    if share:
        size = degree(share, 0.004) * (0.7 + 0.3 * degree(share, 0.1))
    else:
        low, high = sorted((shift.usual, shift.peak))
        size = degree(math.log2(high / max(low, high / 16, 1e-12)), 2) if high > 0 else 0.0
    if metric.is_rate and not succeeds:
        size *= _beyond_chance(metric, onset, metrics)
    service, seen_by = _about(metric, means)
    text = f"{f'calls to it from {seen_by}' if seen_by else 'requests'} fail: {_moved(metric, shift)}"
    yield _finding(Kind.FAILURES, metric, shift, size, text)._replace(service=service, size=share, seen_by=seen_by)


def _beyond_chance(failures: Metric, onset: float, metrics: Sequence[Metric]) -> float:
    """A rate that rises from 0 may be two failures in a row, or the usual share of more requests. So count them."""
    points = failures.points
    counts = [Point(b.time, b.value * (b.time - a.time)) for a, b in zip(points, points[1:]) if b.value > 0]
    step = (points[-1].time - points[0].time) / (len(points) - 1)
    spell = burst(counts, onset, Coverage(points[0].time, points[-1].time, len(points), step))
    if spell is None:
        return 0.0
    growths = []
    for metric in metrics:
        if (metric.service, metric.peer, metric.state) == (failures.service, failures.peer, ""):
            means = meaning(metric.name, metric.unit)
            before = [value for time, value in metric.points if time < onset]
            during = [value for time, value in metric.points if 0 <= time - spell.began < spell.seconds]
            if means and means.role is Role.TRAFFIC and during and sum(before) > 0:
                growths.append(sum(during) / len(during) / (sum(before) / len(before)))
    return degree(spell.surprise, 5) * degree(spell.ratio / max([1.0, *growths]) - 1, 2)


def _traffic(metric: Metric, onset: float, graph: Graph) -> Iterator[Finding]:
    if metric.peer:
        return
    if (surge := rise(metric.points, onset)) and surge.usual > 0:
        size = degree(math.log2(surge.peak / surge.usual), 1.5)
        yield _finding(Kind.LOAD, metric, surge, size, f"traffic surged: {_moved(metric, surge)}")
    before, after = split(metric.points, onset)
    callers = graph.callers(metric.service)
    # A service that always had work and now has none was dropped by its caller.
    if len(callers) == 1 and len(before) > 3 and len(after) > 1 and not any(point.value for point in after[-2:]):
        idle = sum(not point.value for point in before)
        began = next((b.time for a, b in zip(after[-2::-1], after[::-1]) if a.value), after[0].time)
        usual = amount(median([point.value for point in before]), metric.unit)
        text = f"it stopped calling {metric.service}, whose {metric.name} fell from {usual} to 0"
        strength = 0.7 * degree(len(before) / (1 + 4 * idle), 5)
        # A call that few of the caller's requests made, or a caller that few requests reach, matters little.
        busy = graph.traffic.get(callers[0], 0.0)
        if busy:
            strength *= degree(graph.traffic.get(metric.service, 0.0) / busy, 0.05)
            strength *= graph.importance(callers[0]) ** 0.3
        yield Finding(Kind.PATH, callers[0], strength, began, text, metric, seen_by=metric.service)


def _restarts(metric: Metric, onset: float) -> Iterator[Finding]:
    points = metric.points
    times = [b.time for a, b in zip(points, points[1:]) if b.value > (0 if metric.is_rate else a.value)]
    if later := [time for time in times if time >= onset]:
        strength = (0.5 + 0.4 * degree(len(later) - 1, 1)) * (len(later) / len(times)) ** 2
        text = f"it restarted: {metric.name} went up {'once' if len(later) == 1 else f'{len(later)} times'}"
        yield Finding(Kind.RESTART, metric.service, strength, later[0], text, metric)
