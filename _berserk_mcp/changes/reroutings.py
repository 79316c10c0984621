"""A caller that turns from one callee to another, and fails there. A proxy need not log that its routes changed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.windows import SECOND
from ..telemetry.model import LOGS, TRACES, Calls, Coverage, LogPattern, Operation
from ..telemetry.servers import is_proxy
from ..telemetry.system import System
from .model import ONE_MOMENT, Change, Kind, Rerouting
from .statistics import burst

_FEWEST_BUCKETS = 8  # of calls to the former callee, to make it a habit
_FEWEST_FAILURES = 3
_NOT_FOUND, _SAYS_NOT_FOUND = 404, r"(?i)not found: /|no route (?:matches|found)|cannot (?:get|post) /"
_SURELY = 0.5  # a certainty


def reroutings(system: System) -> Iterator[Change]:
    calls: dict[str, dict[str, list[Operation]]] = defaultdict(lambda: defaultdict(list))
    for operation in system.telemetry.operations:
        if operation.is_client and operation.peer.address:
            calls[operation.service][system.components.resolve(operation.peer)].append(operation)
    for caller, by_callee in calls.items():
        buckets = {callee: _buckets(operations) for callee, operations in by_callee.items()}
        for callee, new in buckets.items():
            if not _mostly_fail(new):
                continue
            began, slack = new[0].time, system.telemetry.coverage[TRACES].step
            for former, old in buckets.items():
                was_habit = len(old) >= _FEWEST_BUCKETS and old[_FEWEST_BUCKETS - 1].time < began
                pause = (old[-1].time - old[0].time) // len(old)
                ended_then = began - ONE_MOMENT - 2 * pause <= old[-1].time <= began + slack
                # A new address that takes over from a dead one is a new instance, and no choice of the caller's.
                if was_habit and ended_then and _is_heard_after(system, former, began + slack + ONE_MOMENT):
                    yield Change(Kind.REROUTED, caller, 1.0, began, Rerouting(by_callee[callee][0], callee, former))
                    break


def logged_reroutings(system: System, silence: Change) -> Iterator[Change]:
    """With no spans: one service's requests stop, just as a proxy and another service begin to answer 404."""
    telemetry, former = system.telemetry, silence.component
    if not any(each.service == former for each in telemetry.logged_requests):
        return
    not_found = [each for each in telemetry.patterns if each.status == _NOT_FOUND]
    not_found += [each for each in telemetry.patterns if re.search(_SAYS_NOT_FOUND, each.message)]
    waves = {each.service: each for each in not_found if _begins_with(silence, each, telemetry.coverage[LOGS])}
    proxies = [name for name in waves if is_proxy(name)]
    callees = [name for name in waves if not is_proxy(name)]
    if len(proxies) == len(callees) == 1:
        lines = waves[proxies[0]]
        rerouting = Rerouting(lines, callees[0], former)
        began = next(point.time for point in lines.points if point.time >= silence.began - SECOND)
        yield Change(Kind.REROUTED, proxies[0], silence.strength, began, rerouting, blur=max(0, began - silence.began))


def _begins_with(silence: Change, lines: LogPattern, coverage: Coverage) -> bool:
    spell = burst(lines.points, silence.began - SECOND, coverage)
    return spell is not None and spell.certainty > _SURELY and spell.began <= silence.began + ONE_MOMENT


def _buckets(operations: Sequence[Operation]) -> list[Calls]:
    return sorted(bucket for operation in operations for bucket in operation.buckets)


def _mostly_fail(buckets: Sequence[Calls]) -> bool:
    failed = sum(bucket.failed for bucket in buckets)
    return failed >= _FEWEST_FAILURES and 2 * failed > sum(bucket.total for bucket in buckets)


def _is_heard_after(system: System, service: str, time: int) -> bool:
    telemetry = system.telemetry
    times = [telemetry.last_lines.get(service, 0)]
    times += [each.last for each in telemetry.lifetimes if each.service == service]
    times += [each.buckets[-1].time for each in telemetry.operations if each.service == service]
    times += [each.points[-1].time for each in telemetry.metrics if each.service == service]
    return max(times) > time
