"""Findings from the steps that operations take: their child calls and their log lines.

A wrong return value or a swallowed exception need not be slow or log an error, but it changes the path through the
code. So look for a step that used to follow another and no longer does. A mere change in the mix of requests makes a
step rarer; a fault makes it all but vanish.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .calls import Call
from .findings import Examples, Finding, Kind
from .shifts import degree, median, surprise
from .telemetry import ERROR
from .wording import excerpt

_MOST_STEPS = 24  # pairs of steps are compared, so the cost is the square of this


class Step(NamedTuple):
    name: str
    is_log: bool = False
    callee: str = ""
    again: bool = False  # straight after itself, as in a loop or from a second line with the same wording


_START = Step("")
Path = tuple[Step, ...]


class _Skip(NamedTuple):
    strength: float
    after: Step
    step: Step
    usual: str
    calls: list[Call]  # those that skipped it
    had: int


class Paths:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.operations: dict[tuple[str, str], dict[Path, list[Call]]] = defaultdict(lambda: defaultdict(list))
        for call in calls:
            if not call.callee:
                self.operations[call.span.service, call.span.name][_path(call)].append(call)

    def findings(self, onset: float) -> Iterator[Finding]:
        skips = {
            operation: skip
            for operation, paths in self.operations.items()
            if len(paths) > 1 and (skip := _clearest_skip(paths, onset))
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
        own_doing = {operation: skip.strength for operation, skip in skips.items() if explained[operation] < 0.5}
        for (service, name), skip in skips.items():
            strength = skip.strength * (1 - 0.7 * explained[service, name])
            # A caller that changed its ways for reasons of its own sends other requests than it used to.
            above = (each.span for each in skip.calls[-1].ancestors() if each.span.service != service)
            if any(own_doing.get((span.service, span.name), 0.0) > skip.strength for span in above):
                strength *= 0.7
            began = min(call.span.start for call in skip.calls)
            examples = Examples(tuple(dict.fromkeys(call.trace_id for call in skip.calls))[-2:])
            step = f'logs "{excerpt(skip.step.name, 80)}"' if skip.step.is_log else f"calls {skip.step.name}"
            step += " twice in a row" if skip.step.again else ""
            text = f"{name} no longer {step}: {skip.had} of {skip.had + len(skip.calls)} times, against {skip.usual} before"
            if callee := _stops_after(self.operations[service, name], onset):
                blame = f"{name} in {service} now stops right after calling it, on several of its paths"
                yield Finding(Kind.PATH, callee, strength, began, blame, examples, seen_by=service)
                strength *= 0.6
            yield Finding(Kind.PATH, service, strength, began, text, examples)


def _path(call: Call) -> Path:
    steps = [(log.time, Step(log.template, is_log=True)) for log in call.logs if log.level != ERROR]
    for child in call.children:
        span = child.span
        callee = child.callee or (span.service if span.service != call.span.service else "")
        # A client span is often named only after its verb, so tell it by what it reaches.
        name = child.children[0].span.name if child.callee and child.children else span.name
        steps.append((span.start, Step(name, callee=callee)))
    ordered = [_START, *(step for _, step in sorted(steps))]
    marked = (step._replace(again=True) if step == last else step for last, step in zip(ordered, ordered[1:]))
    return (_START, *dict.fromkeys(marked))[:_MOST_STEPS]


def _clearest_skip(paths: dict[Path, list[Call]], onset: float) -> _Skip | None:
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
    followed: dict[tuple[Step, Step], list[int]] = defaultdict(lambda: [0, 0])
    for path in paths:
        for index, first in enumerate(path):
            for counts in (reached[first], *(followed[first, step] for step in path if step != first)):
                counts[0] += before[path]
                counts[1] += len(after[path])
    best: tuple[float, Step, Step] | None = None
    for (first, step), (had, has) in followed.items():
        earlier_total, total = reached[first]
        if had and total and step in healthy and (kept := has / total / (had / earlier_total)) < 0.5:
            strength = degree(surprise(had, earlier_total, has, total), 3) * (1 - degree(kept, 0.2))
            if best is None or strength > best[0]:
                best = strength, first, step
    if best is None:
        return None
    strength, first, step = best
    had, has = followed[first, step]
    skipped = [call for path, calls in after.items() if first in path and step not in path for call in calls]
    strength *= 1 - 0.4 * _familiar(paths, onset, skipped)
    return _Skip(strength, first, step, f"{had} of {reached[first][0]}", skipped, has)


def _familiar(paths: dict[Path, list[Call]], onset: float, calls: Sequence[Call]) -> float:
    """The share of these calls whose path was healthy well before the onset. Theirs may just be other requests."""
    starts = [call.span.start for taken in paths.values() for call in taken if call.span.start < onset]
    early = median(starts)
    known = {
        frozenset(path)
        for path, taken in paths.items()
        if any(call.span.start <= early and not call.went_wrong for call in taken)
    }
    return sum(frozenset(_path(call)) in known for call in calls) / len(calls)


def _stops_after(paths: dict[Path, list[Call]], onset: float) -> str:
    """The service after whose answer several different paths now break off. One path alone could be its own fault."""
    usual = [path for path, calls in paths.items() if any(call.span.start < onset for call in calls)]
    endings = Counter(
        path[-1].callee
        for path, calls in paths.items()
        if path not in usual and len(calls) > 2 and any(other[: len(path)] == path for other in usual)
    )
    return next((callee for callee, count in endings.most_common(1) if count > 1), "")
