"""A queue's consumer that finishes nothing, while the requests that give it work go on."""

from __future__ import annotations

from collections.abc import Iterator

from ..telemetry.model import TRACES, Coverage, Operation
from ..telemetry.system import System
from .model import Change, Kind

_FEWEST_CALLS = 8  # that show an operation's usual rate
_GOES_ON = 0.5  # of its usual rate of successes


def stalls(system: System, silence: Change) -> Iterator[Change]:
    """What a silence means if its component is a worker. Without work it would be just as quiet, so some must come."""
    if not system.components.is_worker(silence.component):
        return
    coverage = system.telemetry.coverage[TRACES]
    feeders = [
        operation
        for operation in _feeders(system, silence.component)
        if sum(bucket.total for bucket in operation.buckets if bucket.time < silence.began) >= _FEWEST_CALLS
    ]
    if feeders and all(_goes_on(operation, silence.began, coverage) for operation in feeders):
        busiest = max(feeders, key=lambda operation: sum(bucket.total for bucket in operation.buckets))
        yield silence._replace(kind=Kind.STALLED, citation=busiest)


def _feeders(system: System, worker: str) -> list[Operation]:
    """The spans that publish what it consumes. Where traces do not link the two, any request that creates something."""
    publishing, its_own = set(), set()
    for call in system.calls:
        if call.span.service == worker and call.parent and call.parent.span.service != worker:
            publishing.add((call.parent.span.service, call.parent.span.name))
        if call.span.service == worker or any(each.span.service == worker for each in call.ancestors()):
            its_own.add((call.span.service, call.span.name))
    operations = [each for each in system.telemetry.operations if (each.service, each.name) not in its_own]
    if publishing:
        return [each for each in operations if (each.service, each.name) in publishing]
    return [each for each in operations if not each.is_client and each.name.startswith("POST ")]


def _goes_on(operation: Operation, since: int, coverage: Coverage) -> bool:
    before = sum(bucket.total - bucket.failed for bucket in operation.buckets if bucket.time < since)
    after = sum(bucket.total - bucket.failed for bucket in operation.buckets if bucket.time >= since)
    return after * (since - coverage.first) > _GOES_ON * before * (coverage.last - since)
