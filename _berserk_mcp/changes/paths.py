"""The steps that operations take: their child calls and their log lines.

A wrong return value or a swallowed exception need not be slow or log an error, but it changes the path through the
code. So look for a step that used to go with another and no longer does. A mere change in the mix of requests makes a
step rarer; a fault makes it all but vanish.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ..telemetry.calls import Call
from ..telemetry.components import split_address
from ..telemetry.levels import WARN
from ..telemetry.system import System
from .model import Change, Count, Counts, Kind, Step, Traces
from .statistics import degree, surprise

_MOST_STEPS = 24  # pairs of steps are compared, so the cost is the square of this
_CONVINCING = 3  # powers of ten at which a skip is half believed
_STILL_TAKEN = 0.2  # of its usual share; a step that is kept this often is half as likely a fault
_MOSTLY_KEPT = 0.5  # of its usual share; a step that is taken this often is not skipped
_VICTIM = 0.7  # the most that a skip deeper in the same traces takes from a caller's
_AFTER_CALLEE = 0.6  # what is left to a caller whose paths break off after one callee's answer
# How likely a skip is to be harmless, if the calls take a path known from before, or a release renamed the step.
_KNOWN_PATH, _RENAMED = 0.4, 0.9

_START = Step("")
Path = tuple[Step, ...]
CallsByPath = dict[Path, list[Call]]


class _Skip(NamedTuple):
    change: Change
    calls: list[Call]  # those that skipped it


class Paths:
    def __init__(self, system: System) -> None:
        versions = Counter(each.service for each in system.telemetry.lifetimes if each.version)
        self._released = {service for service, count in versions.items() if count > 1}
        self._operations: dict[tuple[str, str], CallsByPath] = defaultdict(lambda: defaultdict(list))
        self._failed: dict[tuple[str, str], list[Call]] = defaultdict(list)
        for call in system.calls:
            # A call that failed, or whose child did, leaves out the rest because of that.
            if call.is_in_a_failure:
                self._failed[call.span.service, call.span.name].append(call)
            elif not call.callee:
                self._operations[call.span.service, call.span.name][_path(call)].append(call)

    def at(self, split: int) -> Iterator[Change]:
        skips = {
            operation: skip
            for operation, paths in self._operations.items()
            if len(paths) > 1
            and (skip := _clearest_skip(paths, split, operation[0] in self._released))
            and not _only_fails(skip.change, self._failed.get(operation, ()), split)
        }
        # A caller that gives up because of what happened deeper in the same trace is a victim.
        deeper: dict[Call, float] = defaultdict(float)
        for skip in skips.values():
            for call in skip.calls:
                for ancestor in call.ancestors():
                    if ancestor.span.service != call.span.service:
                        deeper[ancestor] = max(deeper[ancestor], min(1.0, 1.5 * skip.change.strength))
        for (service, name), (change, calls) in skips.items():
            explained = sum(deeper.get(call, 0.0) for call in calls) / len(calls)
            change = change._replace(strength=change.strength * (1 - _VICTIM * explained))
            if callee := _stops_after(self._operations[service, name], split):
                yield change._replace(component=callee, seen_by=service)
                change = change._replace(strength=change.strength * _AFTER_CALLEE)
            yield change


def _only_fails(skip: Change, failed: Sequence[Call], split: int) -> bool:
    """Whether the step is still taken, and is missing from the sound calls only because it fails now."""
    if not (isinstance(skip.citation, Traces) and skip.counts):
        return False
    before, during = skip.counts
    taken = sum(skip.citation.step in _path(call) for call in failed if call.span.start >= split)
    return _share_kept(Counts(before, Count(during.events + taken, tries=during.tries + taken))) >= _MOSTLY_KEPT


def _path(call: Call) -> Path:
    # A warning that stops is good news, so only ordinary lines are steps.
    steps = [(log.time, (log.template, True, "")) for log in call.logs if log.severity < WARN]
    for child in call.children:
        span = child.span
        called = "" if span.kind == "PRODUCER" else child.callee  # a message is sent whether or not it is consumed
        callee = called or (span.service if span.service != call.span.service else "")
        # A client span is often named only after its verb, so tell it by what it reaches.
        name = child.children[0].span.name if called and child.children else span.name
        steps.append((span.start, (name, False, callee)))
    steps.sort()
    return _marked(tuple([step for _, step in steps]))


@lru_cache(maxsize=1024)  # thousands of calls take a few paths, so only these become Steps
def _marked(steps: tuple[tuple[str, bool, str], ...]) -> Path:
    # A bare address may be a mock's or a replica's, with another port each time, so only its host counts.
    ordered = [_START, *(Step(name, is_log, split_address(callee)[0]) for name, is_log, callee in steps)]
    marked = (step._replace(again=True) if step == last else step for last, step in zip(ordered, ordered[1:]))
    return (_START, *dict.fromkeys(marked))[:_MOST_STEPS]


def _clearest_skip(paths: CallsByPath, split: int, released: bool) -> _Skip | None:
    before: Counter[Path] = Counter()
    after: CallsByPath = {}
    healthy: set[Step] = set()
    for path, calls in paths.items():
        earlier = [call for call in calls if call.span.start < split]
        before[path] = len({call.trace_id for call in earlier})
        after[path] = list({call.trace_id: call for call in calls if call.span.start >= split}.values())
        if any(not call.went_wrong for call in earlier):
            healthy.update(path)  # a step that only failing calls took is no loss
    later = [call for calls in after.values() for call in calls]
    if not healthy and 4 * sum(call.went_wrong for call in later) > len(later):
        healthy.update(*paths)  # it has always complained, and still does
    pairs = _pairs(before, {path: len(calls) for path, calls in after.items()})
    parted = {
        pair: counts for pair, counts in pairs.items() if pair[1] in healthy and _share_kept(counts) < _MOSTLY_KEPT
    }
    if not parted:
        return None
    first, step = max(parted, key=lambda pair: _strength(parted[pair]))
    counts = parted[first, step]
    skipped = [call for path, calls in after.items() if first in path and step not in path for call in calls]
    skipped.sort(key=lambda call: call.span.start)
    strength = _strength(counts) * (1 - _harmless(paths, split, step, skipped, released))
    span, examples = skipped[0].span, tuple(dict.fromkeys(call.trace_id for call in skipped))[-2:]
    citation = Traces(examples, span.name, step=step, given=None if first == _START else first)
    began = _first_miss(paths, first, step, skipped)
    return _Skip(Change(Kind.PATH, span.service, strength, began, citation, counts=counts), skipped)


def _pairs(before: Mapping[Path, int], after: Mapping[Path, int]) -> dict[tuple[Step, Step], Counts]:
    """For each two steps of a path: in how many traces both were taken, out of those in which the first was."""
    earlier, later = _taken_together(before), _taken_together(after)
    return {
        (first, step): Counts(*(Count(side[first, step], tries=side[first, first]) for side in (earlier, later)))
        for first, step in earlier
        if step != first
    }


def _taken_together(traces: Mapping[Path, int]) -> dict[tuple[Step, Step], int]:
    together: dict[tuple[Step, Step], int] = defaultdict(int)
    for path, count in traces.items():
        for pair in product(path, path):
            together[pair] += count
    return together


def _share_kept(counts: Counts) -> float:
    """Of how often the step used to be taken. 1 if either side has nothing to compare."""
    before, during = counts
    if not (before.events and during.tries):
        return 1.0
    return during.events / during.tries / (before.events / before.tries)


def _strength(counts: Counts) -> float:
    before, during = counts
    evidence = surprise(before.events, before.tries, during.events, during.tries)
    return degree(evidence, _CONVINCING) * (1 - degree(_share_kept(counts), _STILL_TAKEN))


def _first_miss(paths: CallsByPath, first: Step, step: Step, skipped: Sequence[Call]) -> int:
    """An optional step was skipped now and then all along, so date the fault from the last time it was taken."""
    starts = sorted((call.span.start, step in path) for path, calls in paths.items() if first in path for call in calls)
    last = max(start for start, taken in starts if taken)
    since = [start for start, _ in starts if start > last]
    return since[0] if 2 * len(since) >= len(skipped) else skipped[0].span.start


def _long_known(paths: CallsByPath, split: int) -> CallsByPath:
    """The calls from the baseline's first half, as a fault has often begun a little before anyone says it did."""
    starts = sorted(call.span.start for calls in paths.values() for call in calls if call.span.start < split)
    middle = starts[(len(starts) - 1) // 2]
    early = {path: [call for call in calls if call.span.start <= middle] for path, calls in paths.items()}
    return {path: calls for path, calls in early.items() if calls}


def _harmless(paths: CallsByPath, split: int, step: Step, skipped: Sequence[Call], released: bool) -> float:
    usual = {frozenset(p) for p, calls in _long_known(paths, split).items() if not all(c.went_wrong for c in calls)}
    known = {each for path, calls in paths.items() if any(c.span.start < split for c in calls) for each in path}
    doubt = 0.0
    for call in skipped:
        steps = frozenset(_path(call))
        if steps in usual:
            doubt += _KNOWN_PATH
        elif released and not call.went_wrong and any(new.is_log == step.is_log for new in steps - known):
            doubt += _RENAMED
    return doubt / len(skipped)


def _stops_after(paths: CallsByPath, split: int) -> str:
    """The service after whose answer several different paths now break off. One path alone could be its own fault."""
    usual = _long_known(paths, split)
    endings = Counter(
        path[-1].callee
        for path, calls in paths.items()
        if path not in usual and len(calls) > 2 and any(other[: len(path)] == path for other in usual)
    )
    return next((callee for callee, count in endings.most_common(1) if count > 1), "")
