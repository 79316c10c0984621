"""Every metric against its own past, and against the same metric in other services."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.windows import SECOND
from ..telemetry.meaning import BACKLOGS, RESOURCES, Role, common_name
from ..telemetry.model import Coverage, Metric, Point
from ..telemetry.system import System
from .model import Change, Kind
from .statistics import Shift, burst, climb, degree, doublings, fall, felt, last_climb, median, quantile, rise, sides

# Doublings of the usual level at which a change counts half.
_SLOWER, _BUSIER, _MORE_TAKEN, _MORE_ERRORS, _DRIFTED = 0.8, 1.5, 1.5, 2.0, 1.5
_LEAKED, _LEAKED_WITHOUT_LIMIT = 0.7, 1.3
_FEWEST_SIBLINGS = 2  # other services with the metric, to tell what is common to all
_NEAR_ZERO = 0.05  # of the siblings' level; a level below it is measured from there
_ALONE = 0.7  # what counts of a rise with neither a limit nor a sibling to measure it by
_SHARED_MACHINE = 0.6  # a machine's load need not be this service's doing
_BESIDE_KNOWN = 0.5  # what counts of an unknown metric where the service's resources are measured by known ones
_UNKNOWN_UNIT = 0.8  # what counts of a latency that may be too short for anyone to notice
_UNNAMED_CALLEE = 0.4  # what counts of a client's time, which is spent waiting for someone else
_FALLEN = 0.3
_WELL_FILLED = 0.4  # of its limit
_FULL_DISK = 0.99
_HALF_THE_HEADROOM = 0.5
_BUSY_CORE = 0.4  # of one core; far less than this slows nothing down, by whatever factor it rose
_NOTICEABLE_WAIT = 0.05 * SECOND  # for a connection, a thread or the event loop
_NOTICEABLE_SHARE, _LARGE_SHARE = 0.004, 0.1  # of requests that fail
_FEW_SAMPLES, _BRIEF = 4, 0.12  # a slow spell of so few samples, and so small a share of them, is a hiccup
_DIES_WITHIN = 30 * SECOND  # in which a process that runs out is replaced, and may be so again
_DROPPED_CALL = 0.7  # the most that a count of requests can show of a caller's code


class Metrics:
    def __init__(self, system: System) -> None:
        self._system = system
        self._metrics = system.telemetry.metrics
        self._siblings = _by_name(self._metrics)
        self._own: dict[str, list[Metric]] = defaultdict(list)
        for metric in self._metrics:
            self._own[metric.service].append(metric)
        self._understood = {metric.service for metric in self._metrics if metric.meaning.role in RESOURCES}
        # Spans say why a call failed, and so whose fault it is. A count of the same failures does not.
        self._explained = {error.service for error in system.telemetry.span_errors if error.is_client}

    def at(self, split: int) -> Iterator[Change]:
        slow: list[Change] = []
        for siblings in self._siblings:
            role = siblings[0].meaning.role
            if role in RESOURCES:
                yield from filter(self._is_best_measure, _saturation(siblings, split))
            elif role in (Role.OTHER, Role.TRAFFIC):
                for change in _drift(siblings, split):
                    beside_known = _BESIDE_KNOWN if change.component in self._understood else 1.0
                    yield change._replace(strength=change.strength * beside_known)
            for metric in siblings:
                if role is Role.LATENCY:
                    slow += self._latency(metric, split)
                elif role is Role.TRAFFIC and not metric.peer:
                    yield from _surge(metric, split)
                    yield from self._dropped_call(metric, split)
                elif role is Role.RESTARTS:
                    yield from _restarts(metric, split)
                elif role in (Role.ERRORS, Role.SUCCESS):
                    yield from self._failures(metric, split)
        yield from self._with_links(slow)

    def _is_best_measure(self, change: Change) -> bool:
        """Where the limit of a processor or of memory is known, a bare amount of it adds nothing."""
        metric = change.citation
        if not isinstance(metric, Metric) or metric.limit or metric.meaning.time_unit or change.resource in BACKLOGS:
            return True
        return not any(other.limit and other.meaning.role is change.resource for other in self._own[metric.service])

    def _about(self, metric: Metric, change: Change) -> Change:
        """A client's metric describes its peer."""
        if not metric.peer or "server" in metric.meaning.words:
            return change
        return change._replace(component=self._system.components.resolve(metric.peer), seen_by=metric.service)

    def _latency(self, metric: Metric, split: int) -> Iterator[Change]:
        shift, means = rise(metric.points, split), metric.meaning
        if shift is None or shift.usual <= 0:
            return
        delay = (shift.peak - shift.usual) * means.time_unit * means.tail
        size = degree(doublings(shift.usual, shift.peak), _SLOWER) * (felt(delay) if means.time_unit else _UNKNOWN_UNIT)
        size *= _lasting(metric, shift, split)
        if "client" in means.words and not metric.peer:
            size *= _UNNAMED_CALLEE
        if self._is_export(metric):
            return
        yield self._about(metric, _change(Kind.LATENCY, metric, shift, size)._replace(delay=delay))

    def _is_export(self, metric: Metric) -> bool:
        """An SDK times the requests that carry its own telemetry, and makes spans of all the others."""
        if not (metric.peer.address and {"http", "client"} <= metric.meaning.words):
            return False
        resolve, operations = self._system.components.resolve, self._system.telemetry.operations
        peers = [each.peer for each in operations if each.service == metric.service and each.peer.address]
        traces_http = any(not peer.name for peer in peers)
        return traces_http and resolve(metric.peer) not in {*map(resolve, peers), *self._system.components.senders}

    def _with_links(self, slow: Sequence[Change]) -> Iterator[Change]:
        """Where a callee is slow for its caller and not by its own measure, the time is lost between them."""
        own: dict[str, float] = defaultdict(float)
        for change in slow:
            if not change.seen_by:
                own[change.component] = max(own[change.component], change.delay)
        for change in slow:
            times_itself = change.seen_by and any(
                each.meaning.role is Role.LATENCY and not each.peer and "client" not in each.meaning.words
                for each in self._own.get(change.component, ())
            )
            is_link = times_itself and own[change.component] < change.delay / 5
            yield change._replace(kind=Kind.LINK) if is_link else change

    def _failures(self, metric: Metric, split: int) -> Iterator[Change]:
        succeeds = metric.meaning.role is Role.SUCCESS
        if "client" in metric.meaning.words and metric.service in self._explained:
            return
        shift = (fall if succeeds else rise)(metric.points, split)
        if shift is None or (succeeds and shift.usual <= 0):
            return
        share = 0.0
        if succeeds and not metric.is_rate:
            share = 1 - shift.peak / shift.usual
        elif metric.limit:
            share = (shift.peak - shift.usual) / metric.limit
        if share:
            size = degree(share, _NOTICEABLE_SHARE) * (0.7 + 0.3 * degree(share, _LARGE_SHARE))
        else:
            low, high = sorted((shift.usual, shift.peak))
            size = degree(doublings(max(low, high / 16), high), _MORE_ERRORS)
        if metric.is_rate and not succeeds:
            size *= self._beyond_chance(metric, split)
        yield self._about(metric, _change(Kind.FAILURES, metric, shift, size)._replace(share=share))

    def _beyond_chance(self, failures: Metric, split: int) -> float:
        """A rate that rises from 0 may be two failures in a row, or the usual share of more requests. So count them."""
        points = failures.points
        counts = [
            Point(b.time, b.value * (b.time - a.time) / SECOND) for a, b in zip(points, points[1:]) if b.value > 0
        ]
        step = (points[-1].time - points[0].time) // (len(points) - 1)
        spell = burst(counts, split, Coverage(points[0].time, points[-1].time, len(points), step))
        if spell is None:
            return 0.0
        growths = [1.0]
        for metric in self._own[failures.service]:
            if metric.meaning.role is Role.TRAFFIC and (metric.peer, metric.state) == (failures.peer, ""):
                before = [value for time, value in metric.points if time < split]
                during = [value for time, value in metric.points if 0 <= time - spell.began < spell.during.length]
                if during and sum(before) > 0:
                    growths.append(sum(during) / len(during) / (sum(before) / len(before)))
        return spell.certainty * degree(spell.ratio / max(growths) - 1, _MORE_ERRORS)

    def _dropped_call(self, metric: Metric, split: int) -> Iterator[Change]:
        """A service that always had work and now has none was dropped by its caller."""
        graph = self._system.graph
        before, after = sides(metric.points, split)
        callers = graph.callers(metric.service)
        if len(callers) != 1 or len(before) < _FEW_SAMPLES or len(after) < 2 or after[-1].value or after[-2].value:
            return
        idle = sum(not point.value for point in before)
        began = next((b.time for a, b in zip(after[-2::-1], after[::-1]) if a.value), after[0].time)
        strength = _DROPPED_CALL * degree(len(before) / (1 + _FEW_SAMPLES * idle), _FEW_SAMPLES + 1)
        if busy := graph.traffic.get(callers[0], 0.0):  # a call that few of the caller's requests made matters little
            strength *= degree(graph.traffic.get(metric.service, 0.0) / busy, _NEAR_ZERO)
        usual = median([point.value for point in before])
        yield Change(Kind.PATH, callers[0], strength, began, metric, usual, seen_by=metric.service)


def leaks(system: System) -> Iterator[Change]:
    """Leaks begin long before anything fails, so they are looked for in the whole series."""
    for siblings in _by_name(system.telemetry.metrics):
        role = siblings[0].meaning.role
        if role not in (Role.MEMORY, Role.DISK, Role.FILES, Role.THREADS) or siblings[0].meaning.is_spare:
            continue
        # Heaps and caches grow after every start, so only growth beyond that of the others counts.
        growths = [doublings(min(values), max(values)) for values in ([v for _, v in m.points] for m in siblings)]
        common = median(growths) if len(siblings) > _FEWEST_SIBLINGS else 0.0
        for metric in siblings:
            grown = None if metric.is_rate else climb(metric.points) or _fatal_climb(metric, system)
            if not grown or grown.usual <= 0:
                continue
            growth = doublings(grown.usual, grown.peak)
            if role is Role.DISK and grown.usual < _FULL_DISK * metric.limit <= grown.peak:
                size = 1.0  # the last few percent are the ones that hurt
            elif metric.limit:
                size = degree(growth, _LEAKED) * degree(grown.peak / metric.limit, _WELL_FILLED)
            else:
                size = degree(growth - common, _LEAKED_WITHOUT_LIMIT)
            yield _change(Kind.GROWTH, metric, grown, size)._replace(resource=role)


def _fatal_climb(metric: Metric, system: System) -> Shift | None:
    """A quick leak shows in two or three samples. Those are enough if the process was replaced right after them."""
    replaced = [each.replaced for each in system.telemetry.lifetimes if each.service == metric.service]
    grown = last_climb(metric.points) if any(replaced) else None
    if grown and grown.ended and any(time and grown.began < time <= grown.ended + _DIES_WITHIN for time in replaced):
        return grown
    return None


def _by_name(metrics: Sequence[Metric]) -> list[list[Metric]]:
    """Each metric with the same one in other services."""
    siblings: dict[tuple[str, str, bool, Role], list[Metric]] = defaultdict(list)
    for metric in metrics:
        name = common_name(metric.name, metric.service)
        siblings[name, metric.state, bool(metric.peer), metric.meaning.role].append(metric)
    return list(siblings.values())


def _change(kind: Kind, metric: Metric, shift: Shift, size: float) -> Change:
    is_machines = kind in (Kind.SATURATION, Kind.DRIFT) and metric.meaning.words & {"node", "host", "system"}
    strength = shift.certainty * size * (_SHARED_MACHINE if is_machines else 1.0)
    return Change(kind, metric.service, strength, shift.began, metric, shift.usual, shift.peak, ended=shift.ended)


def _lasting(metric: Metric, shift: Shift, split: int) -> float:
    if not shift.ended:
        return 1.0
    halfway = abs(shift.peak - shift.usual) / 2
    shifted = [abs(value - shift.usual) >= halfway for time, value in metric.points if time >= split]
    return max(degree(sum(shifted), _FEW_SAMPLES), degree(sum(shifted) / len(shifted), _BRIEF))


def _saturation(siblings: Sequence[Metric], split: int) -> Iterator[Change]:
    shifts = [(fall if metric.meaning.is_spare else rise)(metric.points, split) for metric in siblings]
    for metric, shift, standing_out in zip(siblings, shifts, _standing_out(siblings, shifts, split, _MORE_TAKEN)):
        if shift is None:
            continue
        means = metric.meaning
        if means.is_spare:
            size = (1 - shift.peak / shift.usual) ** 4 if shift.usual > 0 and shift.peak >= 0 else 0.0
        elif whole := metric.limit:
            # What matters is how much of the headroom went: 80% to 99% is worse than 1% to 20%.
            taken = min(1.0, (shift.peak - shift.usual) / max(whole - shift.usual, whole / 10))
            size = degree(taken**2, _HALF_THE_HEADROOM**2)
            if means.role is Role.MEMORY and shift.peak > 1.05 * whole:
                size /= 2  # no hard limit, then: a request, or two instances added up
        else:
            size = standing_out * _in_absolute_terms(metric, shift) * _lasting(metric, shift, split)
        yield _change(Kind.SATURATION, metric, shift, size)._replace(resource=means.role)


def _in_absolute_terms(metric: Metric, shift: Shift) -> float:
    """Where the unit tells what a small amount is, a multiple of next to nothing is no shortage."""
    means, added = metric.meaning, shift.peak - shift.usual
    if means.time_unit and metric.is_rate:
        return degree(added * means.time_unit / SECOND, _BUSY_CORE)
    if means.time_unit:
        return degree(added * means.time_unit * means.tail, _NOTICEABLE_WAIT)
    if means.role in BACKLOGS and not metric.is_rate:
        return degree(added / math.sqrt(abs(shift.usual) + 1), 3)  # small counts multiply by chance
    return 1.0


def _drift(siblings: Sequence[Metric], split: int) -> Iterator[Change]:
    """A fall counts for less, since it is mostly the effect of less work."""
    directions = [(fall, _FALLEN)] if siblings[0].meaning.role is Role.TRAFFIC else [(rise, 1.0), (fall, _FALLEN)]
    for compare, weight in directions:
        shifts = [compare(metric.points, split) for metric in siblings]
        for metric, shift, size in zip(siblings, shifts, _standing_out(siblings, shifts, split, _DRIFTED)):
            if shift and not metric.peer:
                yield _change(Kind.DRIFT, metric, shift, weight * size * _lasting(metric, shift, split))


def _standing_out(siblings: Sequence[Metric], shifts: Sequence[Shift | None], split: int, half: float) -> list[float]:
    """With no limit to go by: the multiple of its own past, less what all share, and how it compares in size."""
    if not any(shifts):
        return [0.0] * len(shifts)
    pasts = [[abs(point.value) for point in sides(metric.points, split)[0]] for metric in siblings]
    levels = [median(past) for past in pasts if past]
    level = quantile(levels, 0.75) if len(levels) > _FEWEST_SIBLINGS else 0.0
    spans = [sorted((abs(shift.usual), abs(shift.peak))) if shift else [0.0, 0.0] for shift in shifts]
    lifts = [doublings(max(low, _NEAR_ZERO * level or high / 100), high) for low, high in spans]
    if not level:
        return [_ALONE * degree(lift, half) for lift in lifts]
    common = median(lifts)
    return [degree(lift - common, half) * degree(high - low, level / 2) for (low, high), lift in zip(spans, lifts)]


def _surge(metric: Metric, split: int) -> Iterator[Change]:
    if (shift := rise(metric.points, split)) and shift.usual > 0:
        yield _change(Kind.LOAD, metric, shift, degree(doublings(shift.usual, shift.peak), _BUSIER))


def _restarts(metric: Metric, split: int) -> Iterator[Change]:
    """A supervisor counts the times that it had to start the process again."""
    points = metric.points
    times = [b.time for a, b in zip(points, points[1:]) if b.value > (0 if metric.is_rate else a.value)]
    if later := [time for time in times if time >= split]:
        strength = (0.5 + 0.4 * degree(len(later) - 1, 1)) * (len(later) / len(times)) ** 2
        yield Change(Kind.CRASH, metric.service, strength, later[0], metric, after=len(later))
