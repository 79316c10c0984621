"""Rank the causes. Independent findings add up, denials hold them back, and a cause outranks its symptoms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from .causes import CAUSES, CODE_FAULT, CONFIG, DEPLOY, DEPLOY_CLEARED, UNKNOWN, USUAL_SYMPTOMS
from .changes import ROLLBACK_FAILED, ROLLBACK_HELPED
from .findings import CHANGE_CAUSES, REMEDY_WORKED, Finding
from .knowledge.topic import DECISIVE, ENOUGH, HINT, STRONG
from .model import DIAGNOSE
from .signals import RULED_OUT

MOST_SHOWN = 5
_USUAL_SUSPECTS = (DEPLOY, "dependency-failure", "resource-exhaustion", CONFIG)
_PRIOR = 0.2
_FAINT = 0.15  # of the best score: below it, a third rival is not worth a reader's time
_HINTS_ALONE = 0.85  # so that it takes hints from three categories to pass unknown
# Among this many items some word of some field is bound to turn up, so one faint lead does not pass unknown.
_MUCH_TEXT = 4
_A_STRAY_WORD = 1.45
_ACROSS_CATEGORIES = (1.0, 0.7, 0.5, 0.35, 0.25)
_WITHIN_A_CATEGORY = (1.0, 0.5, 0.25)
_SYMPTOM_LOSES = 0.75
_CAUSE_GAINS = 0.35
_SAME_MOMENT = timedelta(minutes=2)
_CONVINCING_IF_FIRST = 2.2
_A_CHANGE_IN_SIGHT = 1.5  # what a release of the failing service weighs up to two hours before the onset
_TREATED_WITH_SUCCESS = 0.6  # if treating it ended the trouble, it is less likely a mere symptom
_FOUND_LATER = 0.75  # a cause is often noticed after its symptoms


class Hypothesis(NamedTuple):
    cause: str
    confidence: float  # its share of 100
    status: str
    rationale: str
    supporting: tuple[str, ...]  # evidence ids, the most telling first
    conflicting: tuple[str, ...]
    strength: float = 0  # its own evidence, on the scale of knowledge/topic.py
    first_seen: datetime | None = None
    symptom_of: str | None = None
    wording: str = ""  # a diagnosis' own statement of it

    @property
    def id(self) -> str:
        return "hypothesis-" + self.cause

    @property
    def statement(self) -> str:
        return self.wording or CAUSES[self.cause].statement


class _Case(NamedTuple):
    cause: str
    support: list[Finding]
    against: list[Finding]
    strength: float
    first_seen: datetime | None
    refuted: bool
    proven: bool  # undoing it ended the trouble

    @property
    def diagnosed_support(self) -> float:
        return sum(verdict.support for each in self.support if (verdict := each.item.diagnosed))

    @property
    def is_a_bug(self) -> bool:
        """An exception, or a query for a table or a column that is not there."""
        return self.cause == CODE_FAULT or (bool(self.support) and self.support[0].topic == "schema")

    @property
    def rests_on_diagnosis(self) -> bool:
        """Beside a diagnosis, there are at most hints for it."""
        telling = [each for each in self.support if each.weight >= ENOUGH]
        return bool(telling) and all(each.item.diagnosed for each in telling)


def rank(findings: Iterable[Finding], evidence_count: int) -> list[Hypothesis]:
    by_cause: dict[str, list[Finding]] = {}
    for finding in findings:
        by_cause.setdefault(finding.cause, []).append(finding)
    cases = {cause: _build(cause, by_cause[cause], evidence_count) for cause in CAUSES if cause in by_cause}
    scores, explained_by = _scores(cases)

    refuted = [cause for cause, case in cases.items() if case.refuted and case.support][:2]
    live = [cause for cause in cases if cases[cause].support and cause not in refuted]
    live.sort(key=lambda cause: (-scores[cause], -cases[cause].diagnosed_support))
    live = live[:2] + [cause for cause in live[2:] if scores[cause] >= _FAINT * scores[live[0]]]
    shown = [*live[: MOST_SHOWN - 1 - len(refuted)], *refuted]
    shown += [cause for cause in _USUAL_SUSPECTS if cause not in shown][: max(0, 2 - len(shown))]
    scores = {UNKNOWN: ENOUGH, **{cause: scores.get(cause, _PRIOR) for cause in shown}}
    order = sorted(scores, key=lambda cause: -scores[cause])
    # Squaring makes one well-supported cause stand out from many faint ones.
    shares = _shares([scores[cause] ** 2 for cause in order])

    ranked = []
    for cause, share in zip(order, shares):
        if cause not in cases:
            why = "Stays open until another cause is well supported." if cause == UNKNOWN else "No evidence yet."
            ranked.append(Hypothesis(cause, share, "leading" if cause == order[0] else "proposed", why, (), ()))
            continue
        case = cases[cause]
        symptoms = [other for other in order if explained_by.get(other) == cause]
        ranked.append(
            Hypothesis(
                cause,
                share,
                _status(case, cause == order[0]),
                _rationale(case, symptoms, explained_by.get(cause)),
                tuple(dict.fromkeys(finding.item.id for finding in case.support)),
                tuple(dict.fromkeys(finding.item.id for finding in case.against)),
                case.strength,
                case.first_seen,
                explained_by.get(cause),
            )
        )
    return ranked


def _build(cause: str, findings: Sequence[Finding], evidence_count: int) -> _Case:
    support = sorted((each for each in findings if each.weight > 0), key=lambda each: -each.weight)
    topics = {each.topic for each in support if each.weight >= min(ENOUGH, support[0].weight)}
    # Healthy memory is no argument against a full disk.
    against = [each for each in findings if each.weight < 0 and (not support or each.topic in topics)]
    against.sort(key=lambda each: each.weight)
    proven = any(each.why == ROLLBACK_HELPED for each in support)
    peak = support[0].weight if support else 0

    strength = _total(support)
    if peak < ENOUGH:
        strength = strength * _HINTS_ALONE if peak >= HINT else min(strength, HINT)
    elif evidence_count >= _MUCH_TEXT and peak < _A_STRAY_WORD and len(support) == 1 and support[0].is_quoted:
        strength = min(strength, _HINTS_ALONE)
    # One healthy host says little about another, and a decisive finding survives a check that saw nothing.
    entities = {each.item.entity for each in support}
    doubts = [each._replace(weight=-each.weight * (1 if each.item.entity in entities else 0.6)) for each in against]
    doubt = _total(sorted(doubts, key=lambda each: -each.weight)) * (0.5 if peak >= DECISIVE else 1.2)
    strength *= strength / (strength + doubt) if strength else 0
    undone_in_vain = not proven and any(each.why == ROLLBACK_FAILED for each in against)
    dismissed = bool(against) and against[0].weight <= RULED_OUT and peak < DECISIVE
    refuted = undone_in_vain or dismissed or (bool(against) and strength < ENOUGH / 2)
    if refuted:
        strength = min(strength, _PRIOR / 2)
    # When a person said something tells us nothing of when it happened.
    timed = [each for each in support if each.item.dated and each.item.category != "human_context"]
    times = [each.item.time for each in timed if each.weight >= min(peak, ENOUGH)]
    return _Case(cause, support, against, strength, min(times, default=None), refuted, proven)


def _total(findings: Sequence[Finding]) -> float:
    """Strongest first in. A line that repeats with other numbers counts once, and another category counts most."""
    categories: dict[str, dict[str, float]] = {}
    for finding in findings:
        if finding.item.diagnosed:
            # A diagnosis has added its evidence up already, so it counts once, as a category of its own.
            categories.setdefault(DIAGNOSE, {"": finding.weight})
            continue
        weights = categories.setdefault(finding.item.category, {})
        if len(weights) < len(_WITHIN_A_CATEGORY):
            weights.setdefault(re.sub(r"\d+", "", finding.item.summary), finding.weight)
    sums = [sum(w * k for w, k in zip(weights.values(), _WITHIN_A_CATEGORY)) for weights in categories.values()]
    return sum(total * k for total, k in zip(sorted(sums, reverse=True), _ACROSS_CATEGORIES))


def _scores(cases: dict[str, _Case]) -> tuple[dict[str, float], dict[str, str]]:
    gains = dict.fromkeys(cases, 0.0)
    kept = dict.fromkeys(cases, 1.0)
    explained_by = {}
    # A diagnosis has already told its causes from their effects.
    diagnosed = {name for name, case in cases.items() if case.rests_on_diagnosis}
    for effect in cases.values():
        force, cause = max(
            (0 if {case.cause, effect.cause} <= diagnosed else _explains(case, effect), case.cause)
            for case in cases.values()
        )
        if force > 0 and effect.strength:
            kept[effect.cause] = 1 - _SYMPTOM_LOSES * force
            gains[cause] += _CAUSE_GAINS * force * effect.strength
            if force >= 0.4:
                explained_by[effect.cause] = cause
    scores = {name: (case.strength + min(gains[name], case.strength)) * kept[name] for name, case in cases.items()}
    if DEPLOY_CLEARED in scores and any(s > ENOUGH for name, s in scores.items() if name != DEPLOY_CLEARED):
        scores[DEPLOY_CLEARED] = min(scores[DEPLOY_CLEARED], ENOUGH / 2)  # it names no cause, so any real one beats it
    return scores, explained_by


def _explains(cause: _Case, effect: _Case) -> float:
    """From 0 to 1: how far the evidence for `effect` is just what `cause` would produce."""
    forward = effect.cause in CAUSES[cause.cause].produces
    backward = cause.cause in CAUSES[effect.cause].produces
    lead = effect.first_seen - cause.first_seen if cause.first_seen and effect.first_seen else timedelta(0)
    if cause.proven or effect.proven:
        # A rollback that worked is an experiment. Only a well-attested account of why it worked outranks it.
        change, other = (cause, effect) if cause.proven else (effect, cause)
        is_attested = other.strength > DECISIVE and not other.against
        refines = is_attested and change.cause in CAUSES[other.cause].produces
        if not (cause.proven and effect.proven):
            return float(refines if effect.proven else not refines)
    # A bug is the cause only with no change in sight. Otherwise the change brought it.
    if cause.cause in CHANGE_CAUSES and effect.is_a_bug:
        return min(1.0, max(0.0, (cause.strength - ENOUGH) / (_A_CHANGE_IN_SIGHT - ENOUGH)))
    if cause is effect or not forward or (effect.cause in CHANGE_CAUSES and cause.is_a_bug):
        return 0
    if forward and backward:  # either may produce the other, so the earlier one did; at a tie, the stronger
        ahead = lead > _SAME_MOMENT or (lead >= -_SAME_MOMENT and cause.strength > effect.strength)
        if not ahead:
            return 0
    # It takes less to believe in a cause that was seen before its effect.
    is_first = lead > timedelta(0) or (lead == timedelta(0) and effect.cause in USUAL_SYMPTOMS)
    convincing = _CONVINCING_IF_FIRST if is_first and cause.cause not in CHANGE_CAUSES else DECISIVE
    if effect.cause in CHANGE_CAUSES and cause.cause not in CHANGE_CAUSES:
        convincing = STRONG  # it does not rival the change; it says what was wrong with it
    credibility = min(1.0, max(0.0, (cause.strength - ENOUGH) / (convincing - ENOUGH)))
    # One late line, which may have been misread, should not explain away a case that several sources agree on.
    is_thin = lead < timedelta(0) and len({each.item.id for each in cause.support}) == 1
    is_rival = is_thin or (cause.cause in USUAL_SYMPTOMS and lead <= timedelta(0)) or effect.cause not in USUAL_SYMPTOMS
    if is_rival and effect.cause not in CHANGE_CAUSES and cause.strength < effect.strength:
        credibility *= (cause.strength / effect.strength) ** (2 if is_thin else 1)
    if any(each.why == REMEDY_WORKED and each.weight >= STRONG for each in effect.support):
        credibility *= _TREATED_WITH_SUCCESS
    if cause.cause in CHANGE_CAUSES and not cause.proven:
        credibility *= 0.6  # changes precede most incidents, including those that they did not cause
    return credibility * (1 if lead >= -_SAME_MOMENT or effect.cause in CHANGE_CAUSES else _FOUND_LATER)


def _shares(weights: Sequence[float]) -> list[float]:
    """Percentages with one decimal that add up to 100; the first takes the rounding."""
    tenths = [int(1000 * weight / sum(weights)) for weight in weights]
    tenths[0] += 1000 - sum(tenths)
    return [each / 10 for each in tenths]


def _status(case: _Case, leads: bool) -> str:
    if case.refuted:
        return "refuted"
    if leads:
        return "leading"
    return "supported" if case.strength >= ENOUGH else "proposed"


def _rationale(case: _Case, symptoms: Sequence[str], explained_by: str | None) -> str:
    parts = []
    for label, findings, most in (("For", case.support, 3), ("Against", case.against, 2)):
        if reasons := list(dict.fromkeys(finding.why[:90] for finding in findings))[:most]:
            parts.append(f"{label}: {'; '.join(reasons)}.")
    if symptoms:
        parts.append(f"Explains {', '.join(symptoms)}.")
    if explained_by:
        parts.append(f"Likely a symptom of {explained_by}.")
    return " ".join(parts)
