"""Findings from spans: operations that fail or slow down, and where in a trace the added time is spent."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .calls import Call
from .findings import NETWORK, Examples, Finding, Kind
from .shifts import burst, degree, felt, median, quantile, rise, surprise
from .telemetry import Coverage, Operation, Point
from .wording import duration

_BENEFIT_OF_DOUBT, _THIN_BASELINE = 40, 10  # calls


def operation_findings(operations: Sequence[Operation], coverage: Coverage, onset: float) -> Iterator[Finding]:
    for operation in operations:
        service, seen_by = (operation.peer, operation.service) if operation.peer else (operation.service, "")
        name = f"{operation.name} (called by {seen_by})" if seen_by else operation.name
        buckets = operation.buckets
        failures = [Point(bucket.time, bucket.failed) for bucket in buckets if bucket.failed]
        if spell := burst(failures, onset, coverage):
            earlier = sum(bucket.total for bucket in buckets if bucket.time < onset)
            during = sum(bucket.total for bucket in buckets if 0 <= bucket.time - spell.began < spell.seconds - 1e-3)
            usual, now = spell.earlier_events / max(earlier, 1), spell.events / max(during, spell.events)
            strength = degree(spell.surprise, 5) * degree(now / max(usual, 0.005) - 1, 2)
            text = (
                f"{name} failed in {spell.events} of {during} calls, against {spell.earlier_events} of {earlier} before"
            )
            yield Finding(
                Kind.FAILURES, service, strength, spell.began, text, operation, now - usual, seen_by, ended=spell.ended
            )
        shift = rise([Point(bucket.time, bucket.mean) for bucket in buckets], onset)
        if shift and shift.usual > 0:
            added = shift.peak - shift.usual
            slow = [b.total for b in buckets if b.time >= onset and b.mean > shift.usual + added / 3]
            strength = shift.certainty * degree(math.log2(shift.peak / shift.usual), 1.2)
            strength *= felt(added) * degree(sum(slow), 8) * degree(len(slow), 3)  # a hiccup is not an incident
            text = f"latency is up: {name} went from {duration(shift.usual)} to {duration(shift.peak)} on average"
            yield Finding(
                Kind.LATENCY, service, strength, shift.began, text, operation, added, seen_by, ended=shift.ended
            )


class _Timing(NamedTuple):
    start: float
    seconds: float
    trace_id: str


class _Slowdown(NamedTuple):
    strength: float
    usual: float
    now: float
    began: float
    ended: float | None
    examples: Examples

    def finding(self, kind: Kind, service: str, text: str) -> Finding:
        text = f"{text}: {duration(self.usual)} to {duration(self.now)}"
        return Finding(
            kind, service, self.strength, self.began, text, self.examples, self.now - self.usual, ended=self.ended
        )


class Timings:
    """Each span's time outside its children, which is the only time that it can be blamed for."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.work: dict[tuple[str, str], list[_Timing]] = defaultdict(list)  # by service and operation
        self.waits: dict[tuple[str, str], list[_Timing]] = defaultdict(list)  # by caller and callee
        self.roots = [call.span for call in calls if call.parent is None]
        self.traced = {call.span.service for call in calls}
        for call in sorted(calls, key=lambda call: call.span.start):
            span, callee = call.span, call.callee
            if callee in self.traced and not call.children:
                continue  # with the callee's span missing, work cannot be told from waiting
            group = self.waits[span.service, callee] if callee else self.work[span.service, span.name]
            group.append(_Timing(span.start, call.own_time(), call.trace_id))

    def findings(self, onset: float) -> Iterator[Finding]:
        requests = [span.duration for span in self.roots if span.start < onset]
        if not requests:
            return
        # Added time matters in proportion to what a whole request takes.
        noticeable = max(median(requests) / 2, 0.005)
        for (service, name), timings in self.work.items():
            if slow := _slowdown(timings, onset, noticeable):
                text = f"{name} is slow in its own work, not in its calls"
                yield slow.finding(Kind.OWN_TIME, service, text)
        yield from self._waits(onset, noticeable)

    def _waits(self, onset: float, noticeable: float) -> Iterator[Finding]:
        """A slow link has two ends. Blame the end whose other links are slow too, and else the callee."""
        hops = [
            median(earlier)
            for (_, callee), timings in self.waits.items()
            if callee in self.traced and (earlier := [timing.seconds for timing in timings if timing.start < onset])
        ]
        # One hop costs much the same as another, so the others stand in for a rarely used link's baseline.
        links = {
            link: _slowdown(timings, onset, noticeable, hops if link[1] in self.traced else ())
            for link, timings in self.waits.items()
            if timings[0].start < onset <= timings[-1].start
        }
        for (caller, callee), slow in links.items():
            if slow is None:
                continue
            support = {
                end: sum(
                    min(1.0, other.strength / slow.strength) - 0.5 if other else -0.5
                    for link, other in links.items()
                    if end in link and link != (caller, callee)
                )
                for end in (caller, callee)
            }
            if support[caller] > max(support[callee], 0):
                service, seen_by, text = caller, "", f"its calls to {callee} and others wait on the way"
            elif callee in self.traced:
                text = f"{caller} waits for it longer than it works, so the time is lost on the way"
                service, seen_by = callee, caller
            else:
                service, seen_by, text = callee, caller, f"calls to it from {caller} are slow"
            found = slow.finding(Kind.WAIT, service, text)
            yield found._replace(seen_by=seen_by, resource=NETWORK if callee in self.traced else "")


def _slowdown(
    timings: Sequence[_Timing], onset: float, noticeable: float, alike: Sequence[float] = ()
) -> _Slowdown | None:
    before = [timing for timing in timings if timing.start < onset]
    after = timings[len(before) :]
    earlier = [timing.seconds for timing in before]
    if 0 < len(earlier) < _THIN_BASELINE and alike and max(earlier) < 2 * max(alike):
        earlier += alike[: _THIN_BASELINE - len(earlier)]
    if len(earlier) < 2 or len(after) < 2:
        return None
    usual = median(earlier)
    limit = max(2 * quantile(earlier, 0.75), usual + noticeable / 4)
    slow = [timing for timing in after if timing.seconds > limit]
    if len(slow) < 2:
        return None
    # The trouble may start late or end early, so the calls around its stretch count for less than those in it.
    within = sum(slow[0].start <= timing.start <= slow[-1].start for timing in after)
    during = within + min(len(after) - within, _BENEFIT_OF_DOUBT) / 2
    slow_before = sum(seconds > limit for seconds in earlier)
    gain = len(slow) / during - slow_before / len(earlier)
    if gain <= 0:
        return None
    # The calls of one trace share its fate, so count traces.
    traces = len({timing.trace_id for timing in slow}) / len(slow)
    evidence = surprise(len(slow), during, slow_before, len(earlier)) * traces
    now = median([timing.seconds for timing in slow])
    evidence *= 1 + math.log10(max(1.0, now / max(*earlier, limit)))  # far beyond anything seen, a few calls are enough
    strength = degree(evidence, 2.5) * degree(gain, 0.3) * degree(now - usual, noticeable)
    began = _first_of_many(after, limit, (len(slow) / during + slow_before / len(earlier)) / 2)
    examples = Examples(tuple(dict.fromkeys(timing.trace_id for timing in slow if timing.seconds >= now))[:2])
    ended = slow[-1].start if sum(timing.start > slow[-1].start for timing in after) > 5 / gain else None
    return _Slowdown(strength, usual, now, began, ended, examples) if strength > 0 else None


def _first_of_many(timings: Sequence[_Timing], limit: float, share: float) -> float:
    """The start of the stretch with the greatest excess of slow calls over `share`; a stray early one is ignored."""
    best, excess, start, began = 0.0, 0.0, timings[0].start, timings[0].start
    for timing in timings:
        if excess <= 0:
            excess, start = 0.0, timing.start
        excess += (timing.seconds > limit) - share
        if excess > best:
            best, began = excess, start
    return began
