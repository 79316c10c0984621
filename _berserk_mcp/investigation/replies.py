"""The answers about one investigation. Each is built in as much detail as fits, and says what it left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from ..core.fitting import TEXT_BYTES, fit, size
from . import report, views
from .engine import Assessment
from .hypotheses import Hypothesis
from .model import Evidence, Incident, Json, rfc3339

T = TypeVar("T")

MOST_BYTES = TEXT_BYTES - 100  # the server adds its notes
# A small investigation comes back whole. Its report holds each item four times, which the contract asks for.
FEW_ITEMS = 15
MOST_BYTES_FOR_FEW = 26_000


class _Detail(NamedTuple):
    events: int  # in the timeline, the evidence and the postmortem
    graphed: int
    entries: int  # in each other list that grows with the evidence
    width: int


_DETAILS = (
    _Detail(40, 40, 40, 4000),
    _Detail(40, 40, 20, 600),
    _Detail(25, 12, 10, 300),
    _Detail(15, 8, 8, 240),
    _Detail(12, 4, 8, 200),
    _Detail(12, 2, 6, 160),
    _Detail(10, 1, 6, 120),
    _Detail(10, 1, 5, 80),
    _Detail(8, 1, 4, 60),
    _Detail(6, 1, 3, 50),
    _Detail(4, 1, 2, 50),
    _Detail(2, 1, 1, 40),
)


class Case(NamedTuple):
    session_id: str
    incident: Incident
    evidence: Sequence[Evidence]
    assessment: Assessment
    finished: bool = False
    resolution: str | None = None


def started(case: Case) -> Json:
    return _fitted(
        case,
        lambda draft: {
            "session_id": case.session_id,
            **_standing(case),
            "required_evidence": [need._asdict() for need in case.assessment.next_needs],
            "hypotheses": draft.hypotheses(case.assessment.hypotheses),
        },
    )


def submitted(case: Case, confidence_before: float) -> Json:
    assessment = case.assessment
    return _fitted(
        case,
        lambda draft: {
            **_standing(case),
            "confidence_delta": round(assessment.confidence.overall - confidence_before, 1),
            "missing_evidence": [need._asdict() for need in assessment.missing],
            "next_required_evidence": [need._asdict() for need in assessment.next_needs],
            "updated_hypotheses": draft.hypotheses(assessment.hypotheses),
            "contradictions": draft.contradictions(assessment),
            "evidence_count": len(case.evidence),
        },
    )


def status(case: Case, offset: int | None = None) -> Json:
    """Without `offset` the timeline holds the most telling events; with it, all events in order from there."""
    assessment = case.assessment
    ranked, radius = views.by_importance(assessment), views.blast_radius(case.incident, assessment)
    listed = ranked if offset is None else views.in_time_order(assessment, ranked)[offset:]

    def build(draft: _Draft) -> Json:
        events = views.in_time_order(assessment, draft.first(listed, draft.detail.events, "timeline"))
        more = offset is not None and len(events) < len(listed)
        return {
            "session_id": case.session_id,
            "question": draft.text(case.incident.question, 2),
            **({"goal": draft.text(case.incident.goal, 2)} if case.incident.goal else {}),
            **_standing(case),
            "settled": assessment.settled,
            **_outcome(case, draft),
            "confidence_breakdown": assessment.confidence._asdict(),
            "hypotheses": draft.hypotheses(assessment.hypotheses),
            "timeline": draft.timeline(events),
            **({"next_offset": (offset or 0) + len(events)} if more else {}),
            "graph": draft.graph(assessment, listed),
            "contradictions": draft.contradictions(assessment),
            "missing_evidence": [need._asdict() for need in assessment.missing],
            "blast_radius": draft.radius(radius),
            "evidence_count": len(case.evidence),
        }

    return _fitted(case, build)


def finished(case: Case) -> Json:
    assessment = case.assessment
    ranked, radius = views.by_importance(assessment), views.blast_radius(case.incident, assessment)
    everything = [*ranked, *(copy for copy, _ in assessment.chronology.duplicates)]

    def build(draft: _Draft) -> Json:
        events = views.in_time_order(assessment, draft.first(ranked, draft.detail.events, "timeline"))
        evidence = sorted(draft.first(everything, draft.detail.events, "evidence"), key=lambda item: item.time)
        names = draft.radius(radius)
        return {
            "session_id": case.session_id,
            "question": draft.text(case.incident.question, 2),
            "status": "completed",
            "executive_summary": report.summary(assessment),
            "confidence": assessment.confidence.overall,
            "settled": assessment.settled,
            **_outcome(case, draft),
            "root_cause_candidates": draft.hypotheses(report.candidates(assessment)),
            "recommendations": report.recommendations(assessment),
            "hypotheses": draft.hypotheses(assessment.hypotheses),
            "timeline": draft.timeline(events, 0.5),  # the evidence and the postmortem hold the same text
            "evidence": [draft.evidence(item) for item in evidence],
            "graph": draft.graph(assessment, ranked),
            "blast_radius": names,
            "contradictions": draft.contradictions(assessment),
            "missing_evidence": [need._asdict() for need in assessment.missing],
            # It is the part that people keep, so its lines are the last to be shortened.
            "postmortem": report.postmortem(
                case.incident, assessment, events, names, 3 * draft.detail.width, case.resolution
            ),
        }

    return _fitted(case, build)


def _outcome(case: Case, draft: _Draft) -> Json:
    outcome: Json = {"resolution": draft.text(case.resolution, 2)} if case.resolution else {}
    if diagnosis := case.incident.diagnosis:
        outcome["diagnosis"] = {
            "service": draft.text(diagnosis.component, 2),
            "cause": diagnosis.cause,
            "onset": diagnosis.onset and rfc3339(diagnosis.onset),
            "ended": diagnosis.ended and rfc3339(diagnosis.ended),
            "stands": case.assessment.diagnosis is not None,
        }
    return outcome


def _standing(case: Case) -> Json:
    assessment = case.assessment
    state, progress = ("completed", 100.0) if case.finished else (assessment.status, assessment.progress)
    return {"status": state, "progress": progress, "confidence": assessment.confidence.overall}


def _fitted(case: Case, build: Callable[[_Draft], Json]) -> Json:
    def reply_at(level: int) -> Json:
        draft = _Draft(_DETAILS[-level])
        reply = build(draft)
        if draft.omitted:
            reply["omitted"] = {name: len(what) for name, what in draft.omitted.items()}
        return reply

    # A client that cuts a long answer would lose the postmortem of a diagnosis, whose evidence it has seen already.
    is_whole = len(case.evidence) <= FEW_ITEMS and not case.incident.diagnosis
    return fit(reply_at, len(_DETAILS), MOST_BYTES_FOR_FEW if is_whole else MOST_BYTES)


class _Draft:
    """The parts of a reply at one level of detail, and a record of what did not fit."""

    def __init__(self, detail: _Detail) -> None:
        self.detail = detail
        self.omitted: dict[str, set[object]] = {}

    def first(self, entries: Sequence[T], most: int, name: str, owner: str = "") -> list[T]:
        for position in range(most, len(entries)):
            self._omit(name, (owner, position))
        return list(entries[:most])

    def text(self, text: str, scale: float = 1) -> str:
        width = int(scale * self.detail.width)
        if len(text) > width:
            self._omit("text_endings", text)
        return views.clip(text, width)

    def hypotheses(self, hypotheses: Sequence[Hypothesis]) -> list[Json]:
        most = self.detail.entries
        return [
            {
                "id": each.id,
                "statement": each.statement,
                "confidence": each.confidence,
                "status": each.status,
                "rationale": self.text(each.rationale, 1.5),
                "supporting_evidence": self.first(each.supporting, most, "citations", "for " + each.id),
                "conflicting_evidence": self.first(each.conflicting, most, "citations", "against " + each.id),
            }
            for each in hypotheses
        ]

    def contradictions(self, assessment: Assessment) -> list[Json]:
        most = max(2, self.detail.entries)
        return [
            {**each._asdict(), "evidence_refs": self.first(each.evidence_refs, most, "citations", each.id)}
            for each in self.first(assessment.contradictions, most, "contradictions")
        ]

    def timeline(self, items: Sequence[Evidence], scale: float = 1) -> list[Json]:
        return views.timeline([item._replace(summary=self.text(item.summary, scale)) for item in items])

    def graph(self, assessment: Assessment, ranked: Sequence[Evidence]) -> Json:
        items = self.first(ranked, self.detail.graphed, "graph_evidence")
        return views.graph(assessment, views.in_time_order(assessment, items))

    def radius(self, radius: dict[str, list[Json]]) -> dict[str, list[Json]]:
        return {kind: self.first(names, self.detail.entries, "blast_radius", kind) for kind, names in radius.items()}

    def evidence(self, item: Evidence) -> Json:
        shown: Json = {"id": item.id, "timestamp": rfc3339(item.time), "category": item.category, "source": item.source}
        if item.entity:
            shown["entity"] = item.entity
        shown["summary"] = self.text(item.summary)
        if item.payload and size(item.payload) > self.detail.width:
            self._omit("payloads", item.id)
        elif item.payload:
            shown["payload"] = item.payload
        return shown

    def _omit(self, name: str, what: object) -> None:
        self.omitted.setdefault(name, set()).add(what)
