"""How far the leading hypothesis can be trusted, item by item."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from .causes import CAUSES, DEPLOY, DEPLOY_CLEARED, UNKNOWN
from .chronology import Chronology
from .contradictions import EARLY_RECOVERY, LATE_DEPLOY, Contradiction
from .hypotheses import Hypothesis

READY = 70
_ENOUGH_CATEGORIES = 4
_AMPLE_STRENGTH = 5.5  # about two decisive findings in different categories
_AT_THE_ONSET = timedelta(minutes=5)
_ONE_SOURCE_AT_MOST = 0.6
# The weights of the mean. They add up to 0.98, so that it is never quite certain.
_OF_SHARE, _OF_SEPARATION, _OF_CORROBORATION, _OF_TIMING = 0.3, 0.2, 0.38, 0.1
# What is taken off: for each item that speaks against the leader, up to a number of them, and for a contradiction.
_FOR_A_CONFLICT, _MOST_CONFLICTS = 0.06, 3
_FOR_EARLY_RECOVERY, _FOR_LATE_DEPLOY = 0.08, 0.1


class Confidence(NamedTuple):
    """All in percent. overall = a weighted mean of the first four, times coverage, less the penalty."""

    leading_hypothesis: float
    separation: float
    corroboration: float
    temporal: float
    coverage_factor: float
    contradiction_penalty: float
    overall: float


def measure_confidence(
    hypotheses: Sequence[Hypothesis], chronology: Chronology, contradictions: Sequence[Contradiction]
) -> Confidence:
    leader, runner_up = hypotheses[:2]
    present = {item.category for item, _ in chronology.observations}
    coverage = 0.6 + 0.4 * min(1, len(present) / _ENOUGH_CATEGORIES) if present else 0
    if leader.cause in (UNKNOWN, DEPLOY_CLEARED):  # being sure that we do not know is not confidence
        named = next(each for each in hypotheses if each.cause not in (UNKNOWN, DEPLOY_CLEARED))
        share = named.confidence / 100 if named.supporting else 0
        return _itemised(share, 0, 0, 0, coverage, 0)

    supporters = set(leader.supporting)
    categories = {item.category for item, _ in chronology.observations if item.id in supporters}
    if CAUSES[leader.cause].categories[0] not in present:
        coverage *= 0.92
    if len(supporters) == 1 and not any(each.symptom_of == leader.cause for each in hypotheses):
        coverage = min(coverage, _ONE_SOURCE_AT_MOST)
    corroboration = 0.6 * min(1, leader.strength / _AMPLE_STRENGTH) + 0.4 * min(1, (len(categories) - 1) / 2)
    if leader.first_seen is None or chronology.onset is None:
        temporal = 0.3
    else:
        temporal = 1 if leader.first_seen <= chronology.onset + _AT_THE_ONSET else 0.6

    kinds = {each.id for each in contradictions}
    penalty = _FOR_A_CONFLICT * min(_MOST_CONFLICTS, len(leader.conflicting))
    if EARLY_RECOVERY in kinds:
        penalty += _FOR_EARLY_RECOVERY
    if LATE_DEPLOY in kinds and leader.cause == DEPLOY:  # for any other cause it removes a rival
        penalty += _FOR_LATE_DEPLOY
    separation = 1 - runner_up.confidence / leader.confidence
    return _itemised(leader.confidence / 100, separation, corroboration, temporal, coverage, penalty)


def _itemised(
    share: float, separation: float, corroboration: float, temporal: float, coverage: float, penalty: float
) -> Confidence:
    mean = _OF_SHARE * share + _OF_SEPARATION * separation + _OF_CORROBORATION * corroboration + _OF_TIMING * temporal
    parts = (share, separation, corroboration, temporal, coverage, penalty, max(0, mean * coverage - penalty))
    return Confidence(*(round(100.0 * part, 1) for part in parts))
