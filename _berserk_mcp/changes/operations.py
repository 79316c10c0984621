"""Operations that fail, slow down or are called more often, from the counts of all spans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.windows import SECOND
from ..telemetry.model import LOGS, TRACES, Coverage, LoggedRequests, Operation, Point
from ..telemetry.system import System
from .model import Change, Count, Kind
from .statistics import burst, degree, doublings, felt, rise, total

_BACKGROUND_SHARE = 0.005  # of calls that fail in any system
_MORE_FAILURES = 2  # times the usual share, beyond the first, at which a rise counts half
_SLOWER, _BUSIER = 1.2, 1.5  # doublings at which a change counts half
_FEW_CALLS, _FEW_BUCKETS = 8, 3  # a hiccup is not an incident
_SURGED, _FEWEST_LOGS = 0.3, 2  # the strength of a surge in a log, and the logs that must show one
_NEARLY_ALL = 0.75
_SHORTEST_BLOCK = SECOND // 10  # statements that all lose less than this share a busy machine, and not a lock
_SAME_WAIT = 0.25  # of a statement's added time; other statements that are slower by this much share its trouble


class Operations:
    def __init__(self, system: System) -> None:
        self._system = system

    def at(self, split: int) -> Iterator[Change]:
        telemetry = self._system.telemetry
        slow: dict[str, list[Change]] = defaultdict(list)
        statements: dict[str, int] = defaultdict(int)  # that each component still gets
        for operation in telemetry.operations:
            callee = self._system.components.resolve(operation.peer)
            if not operation.is_client:
                yield from _failures(operation, telemetry.coverage[TRACES], split)
            if operation.statement and sum(b.total for b in operation.buckets if b.time >= split) >= _FEW_CALLS:
                statements[callee] += 1
            if change := _latency(operation, split):
                if callee:
                    change = change._replace(component=callee, seen_by=operation.service)
                if operation.statement and callee:
                    slow[callee].append(change)
                else:
                    yield change
        for callee, changes in slow.items():
            yield from _slow_statements(changes, statements[callee])
        yield from filter(None, (_latency(requests, split) for requests in telemetry.logged_requests))


class Traffic:
    """More requests than before. Spans count them best, and without spans the ordinary lines of a log do."""

    def __init__(self, system: System) -> None:
        telemetry = self._telemetry = system.telemetry
        self._requests: dict[str, list[Operation]] = defaultdict(list)
        for operation in telemetry.operations:
            if not operation.is_client:
                self._requests[operation.service].append(operation)
        self._logging = [service for service in telemetry.volumes if not system.components.is_server(service)]
        self._complaints: dict[str, list[Point]] = defaultdict(list)
        for pattern in telemetry.patterns:
            if not pattern.status:
                self._complaints[pattern.service] += pattern.points

    def at(self, split: int) -> Iterator[Change]:
        for service, operations in self._requests.items():
            busiest = max(operations, key=lambda operation: sum(bucket.total for bucket in operation.buckets))
            points = [Point(bucket.time, bucket.total) for bucket in busiest.buckets]
            for change in _surge(service, points, [], self._telemetry.coverage[TRACES], split):
                yield change._replace(citation=busiest)
        coverage = self._telemetry.coverage.get(LOGS)
        if coverage and not self._requests:
            volumes = self._telemetry.volumes
            surges = [
                change
                for service in self._logging
                for change in _surge(service, volumes[service], self._complaints[service], coverage, split)
            ]
            # One log grows for many reasons, while more requests show all along their way.
            if 2 * sum(change.strength > _SURGED for change in surges) >= max(len(self._logging), 2 * _FEWEST_LOGS):
                yield from surges


def _surge(
    service: str, points: Sequence[Point], complaints: Sequence[Point], coverage: Coverage, split: int
) -> Iterator[Change]:
    spell = burst(points, split, coverage)
    if spell and spell.before.events >= _FEW_CALLS and spell.during.length >= _FEW_BUCKETS * coverage.step:
        ordinary = 1 - total(complaints, spell.began, spell.began + spell.during.length) / spell.during.events
        strength = spell.certainty * degree(doublings(1, spell.ratio * ordinary), _BUSIER)
        counts = spell.before, spell.during
        yield Change(Kind.LOAD, service, strength, spell.began, None, counts=counts, ended=spell.ended)


def _failures(operation: Operation, coverage: Coverage, split: int) -> Iterator[Change]:
    buckets = operation.buckets
    if spell := burst([Point(bucket.time, bucket.failed) for bucket in buckets if bucket.failed], split, coverage):
        earlier = sum(bucket.total for bucket in buckets if bucket.time < split)
        during = sum(bucket.total for bucket in buckets if 0 <= bucket.time - spell.began < spell.during.length)
        usual, now = spell.before.events / max(earlier, 1), spell.during.events / max(during, spell.during.events, 1)
        strength = spell.certainty * degree(now / max(usual, _BACKGROUND_SHARE) - 1, _MORE_FAILURES)
        counts = spell.before._replace(tries=earlier), Count(spell.during.events, spell.during.length, during)
        change = Change(Kind.FAILURES, operation.service, strength, spell.began, operation, counts=counts)
        yield change._replace(share=now - usual, ended=spell.ended)


def _latency(operation: Operation | LoggedRequests, split: int) -> Change | None:
    shift = rise([Point(bucket.time, bucket.mean) for bucket in operation.buckets], split)
    if not shift or shift.usual <= 0:
        return None
    delay = shift.peak - shift.usual
    slow = [b.total for b in operation.buckets if b.time >= split and b.mean > shift.usual + delay / 3]
    strength = shift.certainty * degree(doublings(shift.usual, shift.peak), _SLOWER) * felt(delay)
    strength *= degree(sum(slow), _FEW_CALLS) * degree(len(slow), _FEW_BUCKETS)
    change = Change(Kind.LATENCY, operation.service, strength, shift.began, operation, shift.usual, shift.peak)
    return change._replace(delay=delay, ended=shift.ended)


def _slow_statements(slow: Sequence[Change], statements: int) -> Iterator[Change]:
    """One slow statement among quick ones is that statement's fault. If nearly all are slow, the database is."""
    for change in slow:
        alike = [other for other in slow if other.delay >= _SAME_WAIT * change.delay]
        if len(alike) > 1 and (len(alike) >= _NEARLY_ALL * statements or change.delay < _SHORTEST_BLOCK):
            yield change
        else:
            # A worse plan slows reads down, but does not make a write take just as long.
            is_blocked = len(alike) > 1 and any(map(_is_write, alike))
            yield change._replace(kind=Kind.BLOCKED if is_blocked else Kind.SLOW_STATEMENT)


def _is_write(change: Change) -> bool:
    statement = change.citation.statement if isinstance(change.citation, Operation) else ""
    return statement.lstrip().lower().startswith(("insert", "update", "delete"))
