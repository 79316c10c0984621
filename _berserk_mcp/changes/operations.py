"""Operations that fail, slow down or are called more often, from the counts of all spans."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.windows import SECOND
from ..telemetry.durations import BARE_NUMBERS_IN_A_MS
from ..telemetry.model import LOGS, TRACES, Coverage, LoggedRequests, Operation, Point
from ..telemetry.system import System
from .model import Change, Count, Counts, Kind
from .statistics import burst, degree, doublings, felt, rise

_BACKGROUND_SHARE = 0.005  # of calls that fail in any system
_MORE_FAILURES = 2  # times the usual share, beyond the first, at which a rise counts half
_SLOWER, _BUSIER = 1.2, 1.5  # doublings at which a change counts half
_FEW_CALLS, _FEW_BUCKETS = 8, 3  # a hiccup is not an incident
_NEARLY_ALL = 0.75
_SHORTEST_BLOCK = SECOND // 10  # statements that all lose less than this share a busy machine, and not a lock
_SAME_WAIT = 0.25  # of a statement's added time; other statements that are slower by this much share its trouble


class Operations:
    def __init__(self, system: System) -> None:
        self._system = system
        self._means = [_means(operation) for operation in system.telemetry.operations]
        self._logged_means = [_means(requests) for requests in system.telemetry.logged_requests]

    def at(self, split: int) -> Iterator[Change]:
        telemetry = self._system.telemetry
        slow: dict[str, list[Change]] = defaultdict(list)
        statements: dict[str, int] = defaultdict(int)  # that each component still gets
        for operation, means in zip(telemetry.operations, self._means):
            callee = self._system.components.resolve(operation.peer)
            if not operation.is_client:
                yield from _failures(operation, telemetry.coverage[TRACES], split)
            is_statement = bool(operation.statement and callee) or self._system.components.is_server(callee)
            if is_statement and sum(b.total for b in operation.buckets if b.time >= split) >= _FEW_CALLS:
                statements[callee] += 1
            if change := _latency(operation, means, split):
                if callee:
                    change = change._replace(component=callee, seen_by=operation.service)
                if is_statement:
                    slow[callee].append(change)
                else:
                    yield change
        for callee, changes in slow.items():
            yield from _slow_statements(changes, statements[callee])
        for requests, means in zip(telemetry.logged_requests, self._logged_means):
            if change := _latency(requests, means, split):
                yield change


class Traffic:
    """More requests than before, at each service's busiest operation or in its access log."""

    def __init__(self, system: System) -> None:
        telemetry = system.telemetry
        by_calls = sorted(telemetry.operations, key=lambda each: sum(bucket.total for bucket in each.buckets))
        busiest = {operation.service: operation for operation in by_calls if not operation.is_client}
        self._requests: list[tuple[Operation | LoggedRequests, Coverage]] = []
        self._requests += [(operation, telemetry.coverage[TRACES]) for operation in busiest.values()]
        self._requests += [(requests, telemetry.coverage[LOGS]) for requests in telemetry.logged_requests]

    def at(self, split: int) -> Iterator[Change]:
        for requests, coverage in self._requests:
            spell = burst([Point(bucket.time, bucket.total) for bucket in requests.buckets], split, coverage)
            if spell and spell.before.events >= _FEW_CALLS and spell.during.length >= _FEW_BUCKETS * coverage.step:
                strength = spell.certainty * degree(doublings(1, spell.ratio), _BUSIER)
                change = Change(Kind.LOAD, requests.service, strength, spell.began, requests, ended=spell.ended)
                yield change._replace(counts=Counts(spell.before, spell.during))


def _failures(operation: Operation, coverage: Coverage, split: int) -> Iterator[Change]:
    buckets = operation.buckets
    if spell := burst([Point(bucket.time, bucket.failed) for bucket in buckets if bucket.failed], split, coverage):
        earlier = sum(bucket.total for bucket in buckets if bucket.time < split)
        during = sum(bucket.total for bucket in buckets if 0 <= bucket.time - spell.began < spell.during.length)
        usual, now = spell.before.events / max(earlier, 1), spell.during.events / max(during, spell.during.events, 1)
        strength = spell.certainty * degree(now / max(usual, _BACKGROUND_SHARE) - 1, _MORE_FAILURES)
        counts = Counts(spell.before._replace(tries=earlier), Count(spell.during.events, spell.during.length, during))
        change = Change(Kind.FAILURES, operation.service, strength, spell.began, operation, counts=counts)
        yield change._replace(share=now - usual, ended=spell.ended)


def _means(operation: Operation | LoggedRequests) -> list[Point]:
    return [Point(bucket.time, bucket.mean) for bucket in operation.buckets]


def _latency(operation: Operation | LoggedRequests, means: Sequence[Point], split: int) -> Change | None:
    shift = rise(means, split)
    if not shift or shift.usual <= 0:
        return None
    delay = shift.peak - shift.usual
    slow = [b.total for b in operation.buckets if b.time >= split and b.mean > shift.usual + delay / 3]
    strength = shift.certainty * degree(doublings(shift.usual, shift.peak), _SLOWER) * _felt(delay, operation)
    beyond = max(1.0, math.log10(shift.peak / shift.usual))  # far beyond the usual, a few calls are enough
    strength *= degree(beyond * sum(slow), _FEW_CALLS) * degree(beyond * len(slow), _FEW_BUCKETS)
    change = Change(Kind.LATENCY, operation.service, strength, shift.began, operation, shift.usual, shift.peak)
    return change._replace(delay=delay, ended=shift.ended)


def _felt(delay: float, operation: Operation | LoggedRequests) -> float:
    if isinstance(operation, LoggedRequests) and operation.is_unit_unknown:
        delay *= BARE_NUMBERS_IN_A_MS  # it may be that long, so only the multiple can show that it is harmless
    return felt(delay)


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
