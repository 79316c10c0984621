"""The one entry point: the same evidence gives the same assessment, in any order and however often."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from .changes import applied_changes, weigh_changes
from .chronology import Chronology, arrange
from .confidence import READY, Confidence, measure_confidence
from .contradictions import Contradiction, find_contradictions
from .findings import (
    amplified,
    diagnosed,
    failed_calls,
    first_to_move,
    observed,
    remedied,
    troubled_callees,
)
from .hypotheses import Hypothesis, rank
from .model import Conclusion, Evidence, Incident
from .planner import Need, missing_evidence, next_needs
from .standing import Weighed, standing

_CONFIRMED = 85
_NEARLY_READY = 0.8 * READY  # the most that an unsettled diagnosis counts for in the progress
_STATUSES = {False: "collecting_evidence", True: "ready_to_conclude"}


class Assessment(NamedTuple):
    status: str  # collecting_evidence or ready_to_conclude
    progress: float
    confidence: Confidence
    hypotheses: list[Hypothesis]
    missing: list[Need]
    next_needs: list[Need]
    contradictions: list[Contradiction]
    chronology: Chronology
    settled: bool  # the leading cause counts as established
    diagnosis: Conclusion | None = None  # that opened the investigation, unless later evidence overturned it

    @property
    def onset(self) -> datetime | None:
        return self.chronology.onset


def assess(incident: Incident, evidence: Sequence[Evidence]) -> Assessment:
    diagnosis, assessment = incident.diagnosis, _from_evidence(incident, evidence)
    if diagnosis is None:
        return assessment
    own = [item for item in evidence if item.id in diagnosis.evidence_ids]
    alone = assessment if len(own) == len(evidence) else _from_evidence(incident, own)
    verdict = standing(diagnosis, _weighed(alone), _weighed(assessment))
    if verdict is None:
        return assessment
    hypotheses, overall, settled = verdict
    if settled and overall >= _CONFIRMED:
        hypotheses[0] = hypotheses[0]._replace(status="confirmed")
    present = _present(incident, evidence)
    missing = [] if settled else missing_evidence(hypotheses, present)
    return assessment._replace(
        status=_STATUSES[settled],
        progress=_progress(present, missing, READY if settled else min(overall, _NEARLY_READY)),
        confidence=assessment.confidence._replace(leading_hypothesis=hypotheses[0].confidence, overall=overall),
        hypotheses=hypotheses,
        missing=missing,
        next_needs=next_needs(hypotheses, missing, settled),
        settled=settled,
        diagnosis=diagnosis,
    )


def _from_evidence(incident: Incident, evidence: Sequence[Evidence]) -> Assessment:
    chronology = arrange(incident, evidence)
    changes = applied_changes(chronology)
    findings = [*diagnosed(chronology), *observed(chronology), *remedied(chronology), *first_to_move(chronology)]
    findings += [*troubled_callees(incident, chronology), *failed_calls(incident, chronology), *amplified(findings)]
    findings += list(weigh_changes(incident, chronology, changes, findings))
    hypotheses = rank(findings, len(chronology.observations))
    contradictions = find_contradictions(chronology, changes)
    confidence = measure_confidence(hypotheses, chronology, contradictions)
    if confidence.overall >= _CONFIRMED:
        hypotheses[0] = hypotheses[0]._replace(status="confirmed")

    settled = confidence.overall >= READY
    ready = settled and len({item.category for item in evidence}) > 1
    present = _present(incident, evidence)
    missing = missing_evidence(hypotheses, present)
    progress, needs = _progress(present, missing, confidence.overall), next_needs(hypotheses, missing, ready)
    return Assessment(
        _STATUSES[ready], progress, confidence, hypotheses, missing, needs, contradictions, chronology, settled
    )


def _weighed(assessment: Assessment) -> Weighed:
    return Weighed(assessment.hypotheses, assessment.confidence.overall, assessment.status == _STATUSES[True])


def _present(incident: Incident, evidence: Sequence[Evidence]) -> set[str]:
    """What a diagnosis read was gathered, even if it found nothing there to cite."""
    return {item.category for item in evidence}.union(incident.diagnosis.categories if incident.diagnosis else ())


def _progress(present: Collection[str], missing: Sequence[Need], confidence: float) -> float:
    gathered = len(present) / max(1, len(present) + len(missing))
    return round(50 * gathered + 50 * min(1, confidence / READY), 1)
