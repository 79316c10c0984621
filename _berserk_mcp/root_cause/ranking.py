"""Findings in, suspects out. Pure: the same findings and call graph give the same order.

1. A finding counts by its strength and its kind. Signs of a fault in the service itself count most.
2. A symptom is discounted as far as trouble further down the call graph explains it.
3. Trouble that reaches callers counts for more, and trouble in a service that hardly anyone uses for less.
4. Changes and load are no trouble in themselves: they add only to a service that has, or causes, some.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from .findings import CHANGES, ONE_MOMENT, Finding, Kind
from .graph import Graph, is_refusal, is_relayed
from .shifts import degree
from .telemetry import Pattern

_WEIGHTS = {
    Kind.BLACKOUT: 1.0,
    Kind.SATURATION: 1.0,
    Kind.WAIT: 1.0,
    Kind.GROWTH: 0.9,
    Kind.PATH: 0.9,
    Kind.OWN_TIME: 0.85,
    Kind.FAILURES: 0.8,
    Kind.ERROR_LOG: 0.75,
    Kind.LATENCY: 0.7,
    Kind.RESTART: 0.7,
    Kind.SILENCE: 0.65,
    Kind.WARNING_LOG: 0.5,
    Kind.DEPLOY: 0.8,
    Kind.CONFIGURATION: 0.8,
    Kind.LOAD: 0.4,
}
CIRCUMSTANCES = CHANGES | {Kind.LOAD}

_SLOW = frozenset({Kind.LATENCY, Kind.WAIT, Kind.OWN_TIME})
_BROKEN = frozenset({Kind.FAILURES, Kind.ERROR_LOG})
_ANY_FAULT = _SLOW | _BROKEN | {Kind.PATH, Kind.SATURATION, Kind.RESTART}
# A finding of the first kind may be only the echo of one of these in a service that it depends on.
_ECHO_OF = {
    Kind.LATENCY: _SLOW | {Kind.SATURATION},
    Kind.FAILURES: _ANY_FAULT,
    Kind.ERROR_LOG: _ANY_FAULT,
    Kind.WARNING_LOG: _ANY_FAULT | {Kind.WARNING_LOG},
    Kind.PATH: _BROKEN,
    Kind.OWN_TIME: frozenset({Kind.WAIT}),  # spans of asynchronous code do not nest, so a wait can look like work
    Kind.SATURATION: _SLOW,  # pools and queues only
}
_SAME_NEWS = {Kind.ERROR_LOG: Kind.FAILURES}  # a request that fails shows in both
_BACKS_UP = ("connection pool", "queue")
_TIMEOUT = 0.3  # seconds of added delay at which callers start to give up
_AS_ONE = 120.0  # seconds by which a callee's trouble may come before its caller notices
NOTABLE = 0.15


class Weighed(NamedTuple):
    finding: Finding
    weight: float
    echo_of: str  # the service whose trouble accounts for most of it, or ''


class Suspect(NamedTuple):
    service: str
    score: float  # 0 to 1
    reasons: list[Weighed]  # the weightiest first
    victims: list[str]


def rank(findings: Sequence[Finding], graph: Graph, focus: str = "") -> list[Suspect]:
    """`focus` is the service that the user asks about: what cannot reach it matters less."""
    by_service: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.strength > 0.02:
            by_service[finding.service].append(finding)
    first_error = min((f.began for f in findings if f.kind is Kind.ERROR_LOG and f.strength > 0.5), default=math.inf)
    connected = [finding for name, own in by_service.items() if graph.callers(name) for finding in own]
    silent = {f.service for f in findings if f.kind is Kind.SILENCE and f.strength > 0.3}
    reasons: dict[str, list[Weighed]] = defaultdict(list)
    victims: dict[str, dict[str, float]] = defaultdict(dict)
    for service, own in by_service.items():
        downstream = [other for name in graph.downstream(service) for other in by_service.get(name, ())]
        for finding in own:
            below = downstream if graph.callees(service) else _unnamed_callees(finding, findings, graph)
            shares = [(_explains(other, finding), other.service) for other in below]
            share, origin = max(shares, default=(0.0, ""))
            if finding.kind is Kind.LATENCY and graph.edges and not (graph.callers(service) or graph.callees(service)):
                # Nothing says whom it calls, so any slow service in the call graph might be why.
                share = max((_explains(other, finding) for other in connected), default=0.0) / 2
            for other, (part, name) in zip(below, shares):
                harm = part * finding.strength * _adds_up(other, finding, graph)
                victims[name][service] = max(victims[name].get(service, 0.0), harm)
            weight = _WEIGHTS[finding.kind] * finding.strength * (1 - 0.8 * share)
            if finding.kind in (Kind.LATENCY, Kind.FAILURES):
                weight *= graph.importance(service) * (0.9 if finding.seen_by else 1.0)  # prefer its own word
            if finding.kind is Kind.SATURATION and finding.ended:
                # A resource that was full for a while and then was not matters only if anything suffered.
                weight *= max([0.3, *(other.strength for other in own if other.kind in _SLOW | _BROKEN)])
            if finding.kind is Kind.GROWTH and finding.ended:
                # Garbage collection and log rotation free it too, and do no harm.
                weight *= max([0.1, *(min(1.0, 2 * other.strength) for other in own if _ran_out(other, finding))])
            if finding.kind is Kind.SILENCE and graph.callers(service) and silent.issuperset(graph.callers(service)):
                weight *= 0.2  # nobody is left to call it
            if finding.kind is Kind.ERROR_LOG and not graph.edges:
                weight *= 1 - 0.3 * degree(finding.began - first_error, 3)  # with no call graph, go by who was first
            reasons[service].append(Weighed(finding, weight, origin if share > 0.5 else ""))
    relevant = {focus, *graph.downstream(focus)}
    suspects = []
    for service, weighed in reasons.items():
        suspect = _suspect(service, weighed, victims[service])
        if focus and service not in relevant and weighed[0].finding.kind is not Kind.BLACKOUT:
            suspect = suspect._replace(score=suspect.score * (0.5 if graph.callees(focus) else 0.8))
        suspects.append(suspect)
    return sorted(suspects, key=lambda suspect: (-suspect.score, suspect.service))


def is_second_hand(finding: Finding) -> bool:
    """Whether it is a log line that only passes on the failure of a call."""
    return not finding.seen_by and (is_relayed(finding.message) or is_refusal(finding.message))


def _unnamed_callees(finding: Finding, findings: Sequence[Finding], graph: Graph) -> list[Finding]:
    """A failed call to nobody in particular may be the echo of any trouble that began just before it."""
    if not is_second_hand(finding):
        return []
    others = [
        other
        for other in findings
        if other.service != finding.service
        and finding.service not in graph.downstream(other.service)
        and -_AS_ONE <= other.began - finding.began <= finding.blur + ONE_MOMENT
    ]
    # What refuses a connection is gone. What answers with an error status is alive, and logs why.
    if is_refusal(finding.message):
        return list(filter(_is_gone, others))
    return [
        other for other in others if _is_gone(other) or (other.kind is Kind.ERROR_LOG and not is_second_hand(other))
    ]


def _is_gone(finding: Finding) -> bool:
    return finding.kind is Kind.SILENCE or (isinstance(finding.source, Pattern) and finding.source.is_fatal)


def _ran_out(other: Finding, growth: Finding) -> bool:
    return other.kind is Kind.RESTART or (other.kind is Kind.ERROR_LOG and growth.resource in other.message.lower())


def _explains(deeper: Finding, finding: Finding) -> float:
    """The share of a finding that a finding further down accounts for."""
    # A callee also falls silent when its broken caller stops calling, so silence explains only a failed call.
    if deeper.kind not in _ECHO_OF.get(finding.kind, ()) and not (_is_gone(deeper) and is_second_hand(finding)):
        return 0.0
    if finding.kind is Kind.SATURATION and finding.resource not in _BACKS_UP:
        return 0.0
    share = min(1.0, 1.5 * deeper.strength / max(finding.strength, 0.4))
    if deeper.kind in _SLOW and deeper.size:
        if finding.kind is Kind.OWN_TIME:
            share *= 0.6 * min(1.0, deeper.size / finding.size)
        elif finding.kind is not Kind.LATENCY:
            share *= degree(deeper.size, _TIMEOUT)
        elif finding.size:
            share *= min(1.0, 4 * deeper.size / finding.size)  # one request may make several calls
    return share


def _adds_up(deeper: Finding, finding: Finding, graph: Graph) -> float:
    """Whether a callee fails or delays enough calls to be the one behind what its caller shows."""
    callee, caller = (each.size * graph.traffic.get(each.service, 0.0) for each in (deeper, finding))
    return min(1.0, 2 * callee / caller) if deeper.kind is finding.kind and callee > 0 and caller > 0 else 1.0


def _suspect(service: str, weighed: list[Weighed], victims: dict[str, float]) -> Suspect:
    trouble = max((w.weight for w in weighed if w.finding.kind not in CIRCUMSTANCES), default=0.0)
    weighed = [w._replace(weight=w.weight * trouble) if w.finding.kind in CIRCUMSTANCES else w for w in weighed]
    weighed.sort(key=lambda w: (-w.weight, w.finding.text))
    # Findings of one kind are the same news, and each further kind adds less than the one before.
    kinds = {_SAME_NEWS.get(w.finding.kind, w.finding.kind): w.weight for w in reversed(weighed)}
    total = sum(weight * 0.4**place for place, weight in enumerate(sorted(kinds.values(), reverse=True)))
    reach = max(victims.values(), default=0.0)
    score = total * 0.6 * (1 + 0.35 * reach)
    return Suspect(service, math.tanh(1.3 * score), weighed, sorted(n for n, part in victims.items() if part > 0.3))
