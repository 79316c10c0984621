"""The one entry point: the same evidence gives the same assessment, in any order and however often."""

from __future__ import annotations

from collections.abc import Sequence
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
from .model import Evidence, Incident
from .planner import Need, missing_evidence, next_needs

_CONFIRMED = 85


class Assessment(NamedTuple):
    status: str  # collecting_evidence or ready_to_conclude
    progress: float
    confidence: Confidence
    hypotheses: list[Hypothesis]
    missing: list[Need]
    next_needs: list[Need]
    contradictions: list[Contradiction]
    chronology: Chronology

    @property
    def onset(self) -> datetime | None:
        return self.chronology.onset


def assess(incident: Incident, evidence: Sequence[Evidence]) -> Assessment:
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

    present = {item.category for item in evidence}
    ready = confidence.overall >= READY and len(present) > 1
    missing = missing_evidence(hypotheses, present)
    gathered = len(present) / (len(present) + len(missing))
    progress = round(50 * gathered + 50 * min(1, confidence.overall / READY), 1)
    status = "ready_to_conclude" if ready else "collecting_evidence"
    needs = next_needs(hypotheses, missing, ready)
    return Assessment(status, progress, confidence, hypotheses, missing, needs, contradictions, chronology)
