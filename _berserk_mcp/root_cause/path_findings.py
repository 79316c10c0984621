"""Findings from the steps that operations take: their child calls and their log lines.

A wrong return value or a swallowed exception need not be slow or log an error, but it changes the path through the
code. So look for a step that used to go with another and no longer does. A mere change in the mix of requests makes a
step rarer; a fault makes it all but vanish.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from .calls import Call
from .findings import Examples, Finding, Kind
from .shifts import degree, median, surprise
from .telemetry import INFO
from .wording import excerpt

_MOST_STEPS = 24  # pairs of steps are compared, so the cost is the square of this


class Step(NamedTuple):
    name: str
    is_log: bool = False
    callee: str = ""
    again: bool = False  # straight after itself, as in a loop or from a second line with the same wording

    def __str__(self) -> str:
        action = f'logs "{excerpt(self.name, 80)}"' if self.is_log else f"calls {self.name}"
        return action + " twice in a row" * self.again


_START = Step("")
Path = tuple[Step, ...]


class _Skip(NamedTuple):
    strength: float
    began: float
    text: str
    calls: list[Call]  # those that skipped it


class Paths:
    def __init__(self, calls: Sequence[Call], released: Collection[str] = ()) -> None:
        """`released` names the services that got a new version."""
        self._released = released
        self.operations: dict[tuple[str, str], dict[Path, list[Call]]] = defaultdict(lambda: defaultdict(list))
        for call in calls:
            if not call.callee:
                self.operations[call.span.service, call.span.name][_path(call)].append(call)

    def findings(self, onset: float) -> Iterator[Finding]:
        skips = {
            operation: skip
            for operation, paths in self.operations.items()
            if len(paths) > 1 and (skip := _clearest_skip(paths, onset, operation[0] in self._released))
        }
        # A caller that gives up because of what happened deeper in the same trace is a victim.
        deeper: dict[Call, float] = defaultdict(float)
        for skip in skips.values():
            for call in skip.calls:
                for ancestor in call.ancestors():
                    if ancestor.span.service != call.span.service:
                        deeper[ancestor] = max(deeper[ancestor], min(1.0, 1.5 * skip.strength))
        explained = {
            operation: sum(deeper.get(call, 0.0) for call in skip.calls) / len(skip.calls)
            for operation, skip in skips.items()
        }
        for (service, name), skip in skips.items():
            strength = skip.strength * (1 - 0.7 * explained[service, name])
            examples = Examples(tuple(dict.fromkeys(call.trace_id for call in skip.calls))[-2:])
            if callee := _stops_after(self.operations[service, name], onset):
                blame = f"{name} in {service} now stops right after calling it, on several of its paths"
                yield Finding(Kind.PATH, callee, strength, skip.began, blame, examples, seen_by=service)
                strength *= 0.6
            yield Finding(Kind.PATH, service, strength, skip.began, f"{name} {skip.text}", examples)


def _path(call: Call) -> Path:
    # A warning that stops is good news, so only ordinary lines are steps.
    steps = [(log.time, Step(log.template, is_log=True)) for log in call.logs if log.level == INFO]
    for child in call.children:
        span = child.span
        callee = child.callee or (span.service if span.service != call.span.service else "")
        # A client span is often named only after its verb, so tell it by what it reaches.
        name = child.children[0].span.name if child.callee and child.children else span.name
        steps.append((span.start, Step(name, callee=callee)))
    ordered = [_START, *(step for _, step in sorted(steps))]
    marked = (step._replace(again=True) if step == last else step for last, step in zip(ordered, ordered[1:]))
    return (_START, *dict.fromkeys(marked))[:_MOST_STEPS]


def _clearest_skip(paths: dict[Path, list[Call]], onset: float, released: bool) -> _Skip | None:
    before: Counter[Path] = Counter()
    after: dict[Path, list[Call]] = {}
    healthy: set[Step] = set()
    for path, calls in paths.items():
        earlier = [call for call in calls if call.span.start < onset]
        before[path] = len({call.trace_id for call in earlier})
        after[path] = list({call.trace_id: call for call in calls if call.span.start >= onset}.values())
        if any(not call.went_wrong for call in earlier):
            healthy.update(path)  # a step that only failing calls took is no loss
    later = [call for calls in after.values() for call in calls]
    if not healthy and 4 * sum(call.went_wrong for call in later) > len(later):
        healthy.update(*paths)  # it has always complained, and still does
    reached: dict[Step, list[int]] = defaultdict(lambda: [0, 0])
    together: dict[tuple[Step, Step], list[int]] = defaultdict(lambda: [0, 0])
    for path in paths:
        for first in path:
            for counts in (reached[first], *(together[first, step] for step in path if step != first)):
                counts[0] += before[path]
                counts[1] += len(after[path])
    best: tuple[float, Step, Step] | None = None
    for (first, step), (had, has) in together.items():
        earlier_total, total = reached[first]
        if had and total and step in healthy and (kept := has / total / (had / earlier_total)) < 0.5:
            strength = degree(surprise(had, earlier_total, has, total), 3) * (1 - degree(kept, 0.2))
            if best is None or strength > best[0]:
                best = strength, first, step
    if best is None:
        return None
    strength, first, step = best
    had, has = together[first, step]
    skipped = [call for path, calls in after.items() if first in path and step not in path for call in calls]
    skipped.sort(key=lambda call: call.span.start)
    strength *= 1 - _harmless(paths, onset, step, skipped, released)
    condition = "" if first == _START else f" when it {first}"
    counts_text = f"{has} of {reached[first][1]} times, against {had} of {reached[first][0]} before"
    text = f"{'now seldom' if has else 'no longer'} {step}{condition}: {counts_text}"
    began = _first_miss(paths, first, step, skipped)
    return _Skip(strength, began, text, skipped)


def _first_miss(paths: dict[Path, list[Call]], first: Step, step: Step, skipped: Sequence[Call]) -> float:
    """An optional step was skipped now and then all along, so date the fault from the last time it was taken."""
    starts = sorted((call.span.start, step in path) for path, calls in paths.items() if first in path for call in calls)
    last = max(start for start, taken in starts if taken)
    since = [start for start, _ in starts if start > last]
    return since[0] if 2 * len(since) >= len(skipped) else skipped[0].span.start


def _long_known(paths: dict[Path, list[Call]], onset: float) -> dict[Path, list[Call]]:
    """The calls from the baseline's first half, as a fault has often begun a little before anyone says it did."""
    middle = median([call.span.start for calls in paths.values() for call in calls if call.span.start < onset])
    early = {path: [call for call in calls if call.span.start <= middle] for path, calls in paths.items()}
    return {path: calls for path, calls in early.items() if calls}


def _harmless(
    paths: dict[Path, list[Call]], onset: float, step: Step, skipped: Sequence[Call], released: bool
) -> float:
    """How far a skip looks like other requests taking a well-trodden path, or like a step that a release renamed."""
    trodden = {frozenset(p) for p, calls in _long_known(paths, onset).items() if not all(c.went_wrong for c in calls)}
    known = {each for path, calls in paths.items() if any(c.span.start < onset for c in calls) for each in path}
    doubt = 0.0
    for call in skipped:
        steps = frozenset(_path(call))
        if steps in trodden:
            doubt += 0.4
        elif released and not call.went_wrong and any(new.is_log == step.is_log for new in steps - known):
            doubt += 0.9
    return doubt / len(skipped)


def _stops_after(paths: dict[Path, list[Call]], onset: float) -> str:
    """The service after whose answer several different paths now break off. One path alone could be its own fault."""
    usual = _long_known(paths, onset)
    endings = Counter(
        path[-1].callee
        for path, calls in paths.items()
        if path not in usual and len(calls) > 2 and any(other[: len(path)] == path for other in usual)
    )
    return next((callee for callee, count in endings.most_common(1) if count > 1), "")
