"""Where in a trace the added time is spent: in a span's own work, in a callee, or on the way between them."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from ..core.windows import SECOND
from ..telemetry.system import System
from .model import Change, Kind, Traces
from .statistics import degree, median, quantile_of_sorted, surprise

_BENEFIT_OF_DOUBT, _THIN_BASELINE = 40, 10  # calls
_LEAST_NOTICEABLE = 0.005 * SECOND
_CONVINCING = 2.5  # powers of ten at which a slowdown is half believed
_MANY_CALLS = 0.3  # the share of calls newly slow at which it counts half
_CALM_CALLS = 5  # slow ones that should have come, to call it over

Link = tuple[str, str]


class _Timing(NamedTuple):
    start: int
    time: int
    trace_id: str


class _Timings:
    """Of one kind of call, in the order of their starts."""

    def __init__(self, timings: Iterable[_Timing]) -> None:
        self.all = sorted(timings, key=attrgetter("start"))
        self._times: list[float] = [timing.time for timing in self.all]

    def times_before(self, split: int) -> list[float]:
        return self._times[: bisect_left(self.all, (split,))]


class Timings:
    """Each span's time outside its children, which is the only time that it can be blamed for."""

    def __init__(self, system: System) -> None:
        work: dict[tuple[str, str], list[_Timing]] = defaultdict(list)  # by service and operation
        waits: dict[Link, list[_Timing]] = defaultdict(list)  # by caller and callee
        self._roots = [call.span for call in system.calls if call.parent is None]
        self._traced = {call.span.service for call in system.calls}
        for call in system.calls:
            span, callee = call.span, call.callee
            if callee in self._traced and not call.children:
                continue  # with the callee's span missing, work cannot be told from waiting
            if call.is_in_a_failure:
                continue  # the time that it takes to fail is the failure's
            group = waits[span.service, callee] if callee else work[span.service, span.name]
            group.append(_Timing(span.start, call.own_time(), call.trace_id))
        self._work, self._waits = _in_order(work), _in_order(waits)

    def at(self, split: int) -> Iterator[Change]:
        requests = [span.duration for span in self._roots if span.start < split]
        if not requests:
            return
        # Added time matters in proportion to what a whole request takes.
        noticeable = max(median(requests) / 2, _LEAST_NOTICEABLE)
        for (service, name), timings in self._work.items():
            if slow := _slowdown(timings, split, noticeable, Traces((), name)):
                yield slow._replace(component=service)
        yield from self._slow_waits(split, noticeable)

    def _slow_waits(self, split: int, noticeable: float) -> Iterator[Change]:
        """A slow link has two ends. Blame the end whose other links are slow too, and else the callee."""
        hops = [
            median(earlier)
            for (_, callee), timings in self._waits.items()
            if callee in self._traced and (earlier := timings.times_before(split))
        ]
        # One hop costs much the same as another, so the others stand in for a rarely used link's baseline.
        links = {
            (caller, callee): _slowdown(
                timings, split, noticeable, Traces((), callee=callee), hops if callee in self._traced else ()
            )
            for (caller, callee), timings in self._waits.items()
            if timings.all[0].start < split <= timings.all[-1].start
        }
        for (caller, callee), slow in links.items():
            if slow is None:
                continue
            others = {link: other for link, other in links.items() if link != (caller, callee)}
            if _votes(caller, slow, others) > max(_votes(callee, slow, others), 0):
                yield slow._replace(kind=Kind.LINK, component=caller)
            else:
                kind = Kind.LINK if callee in self._traced else Kind.LATENCY
                yield slow._replace(kind=kind, component=callee, seen_by=caller)


def _in_order(groups: Mapping[tuple[str, str], list[_Timing]]) -> dict[tuple[str, str], _Timings]:
    ordered = {key: _Timings(timings) for key, timings in groups.items()}
    return dict(sorted(ordered.items(), key=lambda item: item[1].all[0].start))


def _votes(end: str, slow: Change, others: dict[Link, Change | None]) -> float:
    """Each other link of this end votes for it if it is as slow, and against it if it is not."""
    likeness = [
        min(1.0, max(other.strength / slow.strength, other.delay / slow.delay)) if other else 0.0
        for link, other in others.items()
        if end in link
    ]
    return sum(likeness) - len(likeness) / 2


def _slowdown(
    timings: _Timings, split: int, noticeable: float, subject: Traces, alike: Sequence[float] = ()
) -> Change | None:
    earlier = timings.times_before(split)
    after = timings.all[len(earlier) :]
    if 0 < len(earlier) < _THIN_BASELINE and alike and max(earlier) < 2 * max(alike):
        earlier += alike[: _THIN_BASELINE - len(earlier)]
    if len(earlier) < 2 or len(after) < 2:
        return None
    earlier.sort()
    usual = quantile_of_sorted(earlier, 0.5)
    limit = max(2 * quantile_of_sorted(earlier, 0.75), usual + noticeable / 4)
    slow = [timing for timing in after if timing.time > limit]
    if len(slow) < 2:
        return None
    # The trouble may start late or end early, so the calls around its stretch count for less than those in it.
    up_to_last = bisect_left(after, (slow[-1].start + 1,))
    within = up_to_last - bisect_left(after, (slow[0].start,))
    during = within + min(len(after) - within, _BENEFIT_OF_DOUBT) / 2
    slow_before = len(earlier) - bisect_right(earlier, limit)
    gain = len(slow) / during - slow_before / len(earlier)
    if gain <= 0:
        return None
    # The calls of one trace share its fate, so count traces.
    traces = len({timing.trace_id for timing in slow}) / len(slow)
    evidence = surprise(len(slow), during, slow_before, len(earlier)) * traces
    now = median([timing.time for timing in slow])
    evidence *= 1 + math.log10(
        max(1.0, now / max(earlier[-1], limit))
    )  # far beyond anything seen, a few calls are enough
    strength = degree(evidence, _CONVINCING) * degree(gain, _MANY_CALLS) * degree(now - usual, noticeable)
    if not strength:
        return None
    began = _first_of_many(after, limit, (len(slow) / during + slow_before / len(earlier)) / 2)
    examples = tuple(dict.fromkeys(timing.trace_id for timing in slow if timing.time >= now))[:2]
    is_over = len(after) - up_to_last > _CALM_CALLS / gain
    change = Change(Kind.OWN_TIME, "", strength, began, subject._replace(trace_ids=examples), usual, now)
    return change._replace(delay=now - usual, blur=round(now - usual), ended=slow[-1].start if is_over else None)


def _first_of_many(timings: Sequence[_Timing], limit: float, share: float) -> int:
    """The start of the stretch with the greatest excess of slow calls over `share`; a stray early one is ignored."""
    best, excess, start, began = 0.0, 0.0, timings[0].start, timings[0].start
    for timing in timings:
        if excess <= 0:
            excess, start = 0.0, timing.start
        excess += (timing.time > limit) - share
        if excess > best:
            best, began = excess, start
    return began
