"""A diagnosis weighed all the telemetry, and stores only a sample. Its verdict stands until new evidence moves it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .causes import CAUSES, UNKNOWN
from .hypotheses import MOST_SHOWN, Hypothesis
from .model import Conclusion, Ranked

_STILL_SETTLED = 0.85  # of the diagnosis' confidence, that must be left


class Weighed(NamedTuple):
    """What the engine makes of some evidence."""

    hypotheses: Sequence[Hypothesis]
    confidence: float
    is_ready: bool


class Standing(NamedTuple):
    hypotheses: list[Hypothesis]
    confidence: float
    settled: bool


def standing(diagnosis: Conclusion, alone: Weighed, now: Weighed) -> Standing | None:
    """`alone` is of the diagnosis' own evidence, and `now` of all. None if the diagnosis is overturned."""
    if diagnosis.cause not in CAUSES:  # a later version stored it
        return None

    def is_added(ids: Sequence[str]) -> bool:
        return not set(ids) <= set(diagnosis.evidence_ids)

    by_cause = {each.cause: each for each in now.hypotheses}
    leader, ours = now.hypotheses[0], by_cause.get(diagnosis.cause)
    if leader is not ours and (is_added(leader.supporting) or (ours and is_added(ours.conflicting))):
        return None
    if diagnosis.cause == UNKNOWN or not any(is_added(each.supporting + each.conflicting) for each in now.hypotheses):
        # Being sure that we do not know is not confidence.
        confidence = now.confidence if diagnosis.cause == UNKNOWN else diagnosis.confidence
        return Standing(_listed(diagnosis.ranking, now.hypotheses), confidence, diagnosis.settled)

    is_supported = ours is not None and is_added(ours.supporting)
    if is_supported:
        confidence = _moved(diagnosis.confidence, alone.confidence, now.confidence)
    else:  # a rival's evidence fills a category too, which raises the engine's score; so the cause's share decides
        shares = (
            sum(each.confidence for each in side.hypotheses if each.cause == diagnosis.cause) for side in (alone, now)
        )
        confidence = min(diagnosis.confidence, _moved(diagnosis.confidence, *shares))
    others = [each for each in now.hypotheses if each is not ours]
    scale = (100 - confidence) / (sum(each.confidence for each in others) or 1)
    ranking = [diagnosis.ranking[0]._replace(confidence=confidence)]
    ranking += [Ranked(each.cause, "", min(confidence, int(10 * scale * each.confidence) / 10)) for each in others]
    holds = diagnosis.settled and confidence >= _STILL_SETTLED * diagnosis.confidence
    return Standing(_listed(ranking, now.hypotheses), confidence, holds or (now.is_ready and is_supported))


def _moved(diagnosed: float, alone: float, now: float) -> float:
    """It goes as far of the way to 100, or to 0, as the engine's own figure went."""
    if now == alone:
        return diagnosed
    if now > alone:
        return round(diagnosed + (100 - diagnosed) * (now - alone) / (100 - alone), 1)
    return round(diagnosed * now / alone, 1)


def _listed(ranking: Sequence[Ranked], weighed: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The ranking, with the engine's citations. `unknown` gets the share that is left, as far as the order allows."""
    by_cause = {each.cause: each for each in weighed}
    shares = {each.cause: each for each in ranking if each.cause in CAUSES}
    left = round(max(0.0, 100 - sum(each.confidence for each in shares.values())), 1)
    shares.setdefault(UNKNOWN, Ranked(UNKNOWN, "", min(left, ranking[0].confidence)))
    for each in weighed:
        if (each.supporting or each.conflicting or len(shares) < 2) and len(shares) < MOST_SHOWN:
            shares.setdefault(each.cause, Ranked(each.cause, "", 0.0))
    listed: list[Hypothesis] = []
    for cause, statement, confidence in sorted(shares.values(), key=lambda each: -each.confidence):
        known = by_cause.get(cause) or Hypothesis(cause, 0, "proposed", "diagnose found some sign of it.", (), ())
        status = (
            known.status if known.status == "refuted" or (known.status == "supported" and confidence) else "proposed"
        )
        listed.append(known._replace(confidence=confidence, status=status if listed else "leading", wording=statement))
    return listed
