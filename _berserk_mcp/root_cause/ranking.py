"""Clues in, candidates out: the place and the cause are one decision. The same clues give the same order.

1. A clue counts by its strength and by its kind's weight in rules.py.
2. It is discounted as far as trouble further down the calls explains it.
3. An absence or a circumstance counts as far as the component has trouble that fits it.
4. Trouble that reaches callers counts for more, and trouble in a service that hardly anyone uses for less.
5. A candidate's cause is the one that its own weighed clues support most.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..changes.model import ONE_MOMENT, Change, Kind
from ..changes.statistics import degree
from ..core.windows import SECOND
from ..investigation.causes import PROCESS_DOWN, UNKNOWN
from ..telemetry.graph import Graph
from ..telemetry.meaning import Role
from ..telemetry.model import Metric
from .clues import CLEAR, Clue
from .echoes import adds_up, explains, is_missed_by, may_lie_behind
from .rules import BROKEN, EXHAUSTION, GONE, LEADS_TO, NO_CAUSE, RULES, SLOW, STATES, UNREACHABLE, WITHOUT_WORK, Part

NOTABLE = 0.15  # the weight from which a reason is worth telling
_EXPLAINED = 0.8  # the most that an explanation takes away, since it may be wrong
_FURTHER_NEWS = 0.4  # each further kind of clue adds this share of what the one before it added
_REACH = 0.35  # added for trouble that is felt upstream
_SCALE = 0.78  # one certain clue of full weight scores about two thirds
_HEARSAY = 0.9  # a caller's word counts a little less than a component's own
_LITTLE_USED = 0.3  # what counts of an idle service's symptoms
_SLIVER = 0.12  # of the busiest service's traffic; at this, half of the rest counts
_PASSED = 0.3  # what counts of a shortage that passed with nothing suffering
_COLLECTED = 0.1  # and of a leak that was freed with nothing dying
_LATER = 0.5  # with no call graph, the most that an error loses for not being the first
_USERS_REJECTED = 2.0  # times their own weight is added to rejections of requests that used to be served
_MANY_USERS = 0.15  # the share of those requests at which half of that is added
_AT_ONCE = 3 * SECOND
_OUT_OF_REACH, _PERHAPS_IN_REACH = 0.5, 0.8  # of the service asked about, with its callees known and unknown
_ACCOUNTS_FOR = 1 / 3  # of a cause's support, which another needs to take it as its own effect
_LEFT_OVER = 0.25  # of a cause's support, once another accounts for it


class Reason(NamedTuple):
    clue: Clue
    weight: float
    echo_of: str = ""  # the component whose trouble accounts for most of it

    @property
    def change(self) -> Change:
        return self.clue.change

    @property
    def part(self) -> Part:
        return RULES[self.clue.kind].part


class Hypothesis(NamedTuple):
    cause: str
    share: float  # of the support for all the candidate's causes
    is_stated: bool  # some clue says so outright


class Candidate(NamedTuple):
    component: str
    score: float  # 0 to 1
    reasons: list[Reason]  # the weightiest first
    victims: list[str]

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """The best supported first."""
        return _hypotheses(self.reasons)

    @property
    def cause(self) -> str:
        return self.hypotheses[0].cause

    @property
    def leading(self) -> list[Reason]:
        """Its main troubles."""
        troubles = [reason for reason in self.reasons if reason.part is not Part.CIRCUMSTANCE]
        return [reason for reason in troubles if reason.weight >= troubles[0].weight / 2]


def rank(clues: Sequence[Clue], graph: Graph, focus: str = "") -> list[Candidate]:
    """`focus` is the component that the user asks about: what cannot reach it matters less."""
    failed_calls = [clue.change for clue in clues if clue.change.seen_by and clue.kind in BROKEN]
    graph = graph.with_edges((change.seen_by, change.component) for change in failed_calls)
    weighing = _Weighing(clues, graph)
    # Weighing one component finds victims of others, so all are weighed before any is scored.
    weighed = {component: weighing.weigh(component) for component in weighing.clues}
    relevant = {focus, *graph.downstream(focus)}
    candidates = []
    for component, reasons in weighed.items():
        victims = weighing.victims[component]
        score = _score(reasons, max(victims.values(), default=0.0))
        if focus and component not in relevant and reasons[0].clue.kind is not Kind.BLACKOUT:
            score *= _OUT_OF_REACH if graph.callees(focus) else _PERHAPS_IN_REACH
        if score:
            hurt = sorted(name for name, harm in victims.items() if harm > CLEAR)
            candidates.append(Candidate(component, score, reasons, hurt))
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.component))


class _Weighing:
    def __init__(self, clues: Sequence[Clue], graph: Graph) -> None:
        self._graph = graph
        self._troubles = [clue for clue in clues if RULES[clue.kind].part in (Part.SYMPTOM, Part.SIGN)]
        self._stalls = [clue for clue in clues if clue.kind is Kind.STALLED]
        self.clues: dict[str, list[Clue]] = defaultdict(list)
        for clue in clues:
            self.clues[clue.change.component].append(clue)
        self.victims: dict[str, dict[str, float]] = defaultdict(dict)
        errors = [clue.change for clue in clues if clue.kind in (Kind.ERROR, Kind.FAULT)]
        clear = [(change.began, change.component) for change in errors if change.strength > CLEAR]
        self._first_error, self._first_to_fail = min(clear, default=(0, ""))

    def weigh(self, component: str) -> list[Reason]:
        own = self.clues[component]
        below = [clue for name in self._graph.downstream(component) for clue in self.clues.get(name, ())]
        parts = [(clue, RULES[clue.kind].part) for clue in own]
        troubles = [self._trouble(clue, own, below) for clue, part in parts if part in (Part.SYMPTOM, Part.SIGN)]
        troubles = list(_with_callers_word_explained(troubles))
        absences = [self._absence(clue, troubles) for clue, part in parts if part is Part.ABSENCE]
        circumstances = [_circumstance(clue, troubles) for clue, part in parts if part is Part.CIRCUMSTANCE]
        return sorted([*troubles, *absences, *circumstances], key=lambda reason: (-reason.weight, reason.change.began))

    def _trouble(self, clue: Clue, own: Sequence[Clue], below: Sequence[Clue]) -> Reason:
        change, graph = clue.change, self._graph
        if clue.is_unplaced or (clue.is_backlog and not graph.callees(change.component)):
            below = [*below, *(other for other in self._troubles if may_lie_behind(other, clue, graph))]
        # No call leads to a queue's consumer, and yet anyone may miss its work.
        below = [*below, *(stall for stall in self._stalls if is_missed_by(stall, clue))]
        explained, origin = 0.0, ""
        for source in below:
            if share := explains(source, clue):
                name = source.change.component
                explained, origin = max((explained, origin), (share, name))
                harm = share * change.strength * adds_up(source.change, change, graph)
                victim = change.seen_by if clue.is_unplaced and change.seen_by else change.component
                self.victims[name][victim] = max(self.victims[name].get(victim, 0.0), harm)
        if clue.kind is Kind.LATENCY and graph.edges and not (below or graph.callers(change.component)):
            # Nothing says whom it calls, so any slow service in the call graph might be why.
            connected = (other for other in self._troubles if graph.callers(other.change.component))
            if not graph.callees(change.component):
                explained = max((explains(other, clue) for other in connected), default=0.0) / 2
        if change.seen_by and clue.kind in SLOW | {Kind.TIMED_OUT}:
            explained = max(explained, self._own_stall(change.seen_by))
        weight = RULES[clue.kind].weight * change.strength * (1 - _EXPLAINED * explained) * self._relevance(clue, own)
        return Reason(clue, weight, origin if explained > 0.5 else "")

    def _own_stall(self, caller: str) -> float:
        """To a caller that has no processor time left, every callee looks slow."""
        stalls = (clue.change for clue in self.clues.get(caller, ()) if clue.change.resource is Role.CPU)
        return max((change.strength for change in stalls), default=0.0)

    def _relevance(self, clue: Clue, own: Sequence[Clue]) -> float:
        change = clue.change
        if clue.kind in (Kind.LATENCY, Kind.FAILURES):
            return self._use(change.component) * (_HEARSAY if change.seen_by or clue.is_second_hand else 1.0)
        if clue.kind is Kind.REJECTIONS:
            return 1 + _USERS_REJECTED * degree(change.share, _MANY_USERS)
        if clue.kind is Kind.PATH and isinstance(change.citation, Metric):
            return math.sqrt(self._use(change.component))  # a count that falls to 0 is less noisy than a mean
        if clue.kind is Kind.SATURATION and change.ended:
            return max([_PASSED, *(other.change.strength for other in own if other.kind in SLOW | BROKEN)])
        if clue.kind is Kind.GROWTH and change.ended:  # garbage collection and log rotation free it too
            return max([_COLLECTED, *(min(1.0, 2 * other.change.strength) for other in own if _ran_out(other))])
        if change.text and self._first_to_fail not in ("", change.component) and not self._graph.edges:
            return 1 - _LATER * degree(change.began - self._first_error, _AT_ONCE)
        return 1.0

    def _use(self, component: str) -> float:
        """A service with a sliver of the traffic has noisy figures, and its trouble touches few users."""
        if (traffic := self._graph.traffic.get(component)) is None:
            return 1.0
        return _LITTLE_USED + (1 - _LITTLE_USED) * degree(traffic**0.75, _SLIVER**0.75)

    def _absence(self, clue: Clue, troubles: Sequence[Reason]) -> Reason:
        change, rule = clue.change, RULES[clue.kind]
        failed_calls = [each for each in troubles if each.change.seen_by and each.clue.kind in BROKEN]
        missed = max(
            (each.weight for each in failed_calls if (each.change.ended or math.inf) >= change.began), default=0.0
        )
        alone = 0.0 if change.ended else rule.alone
        callers = [clue for name in self._graph.callers(change.component) for clue in self.clues.get(name, ())]
        if clue.kind in WITHOUT_WORK and any(each.change.strength > CLEAR for each in callers or self._troubles):
            alone = 0.0  # trouble elsewhere has left it without work
        elif any(each.kind in GONE and each.change.strength > CLEAR for each in callers):
            alone *= 1 - _EXPLAINED
        return Reason(clue, rule.weight * change.strength * max(alone, missed))


def _with_callers_word_explained(troubles: Sequence[Reason]) -> Iterator[Reason]:
    """If all that a component itself reports is an echo, then so is what its callers see of it."""
    own = [each for each in troubles if not each.change.seen_by and each.change.strength > CLEAR]
    origin = own[0].echo_of if own and all(each.echo_of for each in own) else ""
    for reason in troubles:
        if (
            origin
            and reason.change.seen_by
            and not reason.echo_of
            and reason.clue.kind in (Kind.FAILURES, Kind.TIMED_OUT)
        ):
            yield Reason(reason.clue, reason.weight * (1 - _EXPLAINED), origin)
        else:
            yield reason


def _ran_out(clue: Clue) -> bool:
    return clue.kind in (Kind.CRASH, Kind.RESTART) or (clue.kind is Kind.FAULT and clue.cause == EXHAUSTION)


def _passed_with(change: Change, back: int) -> bool:
    return change.kind in UNREACHABLE and (bool(change.ended) or change.last_seen <= back)


def _outlasting(restart: Change, troubles: Sequence[Reason]) -> list[Reason]:
    """What fails only while a process is down says nothing of what its restart brought in."""
    back = max((each.change.ended or 0 for each in troubles if each.clue.kind in UNREACHABLE), default=0)
    lasting = [each for each in troubles if not _passed_with(each.change, back)]
    return [each for each in lasting if (each.change.ended or math.inf) > restart.began + ONE_MOMENT]


def _circumstance(clue: Clue, troubles: Sequence[Reason]) -> Reason:
    """It counts for the component's main trouble if that began after it, and the sooner the more."""
    change, rule = clue.change, RULES[clue.kind]
    lasting = _outlasting(change, troubles) if clue.kind is Kind.RESTART else troubles
    first_hand = [each for each in lasting if not each.change.seen_by and each.weight >= NOTABLE]
    heaviest = max((each.weight for each in first_hand or lasting), default=0.0)
    main = [each.change for each in first_hand or lasting if each.weight >= heaviest / 2]
    # A leak is dated by its lowest sample, which says little.
    dated = [each for each in main if each.kind is not Kind.GROWTH] or main
    # Some logs have whole seconds only, and a load builds up over a few buckets.
    slack = SECOND + (change.counts.during.length // 2 if change.counts else change.blur)
    if not dated or min(each.began + each.blur for each in dated) + slack < change.began:
        return Reason(clue, 0.0)
    delay = min(abs(each.began - change.began) for each in main)
    fades = RULES[Kind.RESTART].fades if all(each.kind is Kind.REFUSED for each in main) else rule.fades
    trouble = max(each.weight for each in lasting)
    if clue.kind is not Kind.LOAD:
        # Rejections that begin with a change are its doing, so they count by their strength and not their low weight.
        trouble = max([trouble, *(each.strength for each in main if each.kind is Kind.REJECTIONS)])
    return Reason(clue, rule.weight * change.strength * trouble * (1 - degree(delay, fades)))


def _diminishing_sum(weights: dict[Kind, float]) -> float:
    return sum(weight * _FURTHER_NEWS**place for place, weight in enumerate(sorted(weights.values(), reverse=True)))


def _score(reasons: Sequence[Reason], reach: float) -> float:
    # Of clues that tell the same news the weightiest comes last, and so stays.
    news = {RULES[each.clue.kind].same_news_as or each.clue.kind: each.weight for each in reversed(reasons)}
    return math.tanh(_SCALE * _diminishing_sum(news) * (1 + _REACH * reach))


def _hypotheses(reasons: Sequence[Reason]) -> list[Hypothesis]:
    by_kind: dict[str, dict[Kind, float]] = defaultdict(dict)
    for clue, weight, _ in reasons:
        # What was over before the weightiest trouble began did not cause it.
        may_be_past = RULES[clue.kind].part is Part.SIGN or clue.cause == PROCESS_DOWN
        is_past = may_be_past and (clue.change.ended or math.inf) < reasons[0].change.began
        if clue.cause and weight and not is_past:
            by_kind[clue.cause][clue.kind] = max(weight * clue.sureness, by_kind[clue.cause].get(clue.kind, 0.0))
    own = {cause: _diminishing_sum(weights) for cause, weights in by_kind.items()}
    support = dict(own)
    for cause, effect in _chains(own):
        support[cause] += support[effect] * (1 - _LEFT_OVER)
        support[effect] *= _LEFT_OVER
    support[UNKNOWN] = NO_CAUSE * reasons[0].weight
    stated = _stated(reasons)
    ordered = sorted(support, key=lambda cause: (-support[cause], cause))
    return [Hypothesis(cause, support[cause] / sum(support.values()), cause in stated) for cause in ordered]


def _stated(reasons: Sequence[Reason]) -> set[str]:
    """The causes that a main clue states. An error speaks only for itself if most of the others say something else."""
    lines = [each.change for each in reasons if each.change.text and not each.change.seen_by and each.weight >= NOTABLE]
    errors = sum(change.counts.during.events for change in lines if change.counts and change.kind is Kind.ERROR)
    return {
        clue.cause
        for clue, weight, echo_of in reasons
        if clue.sureness == STATES
        and not echo_of
        and weight >= reasons[0].weight / 2
        and (clue.change.counts is None or clue.change.counts.during.events >= errors)
    }


def _chains(support: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Each cause with an effect that it is strong enough to account for, the later links first."""
    for cause, effects in reversed(LEADS_TO.items()):
        for effect in sorted(effects & support.keys()):
            if support.get(cause, 0.0) >= _ACCOUNTS_FOR * support[effect]:
                yield cause, effect
