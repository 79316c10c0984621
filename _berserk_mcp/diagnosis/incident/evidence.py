"""From a verdict to evidence: which findings to show, what part each played, and how sure it is."""

from __future__ import annotations

from typing import NamedTuple

from ...core.results import Json
from ...core.windows import Instant
from ...investigation_input import MOST_NAME
from .analysis import SYMPTOMS, Verdict
from .findings import CHANGES, Examples, Finding, Kind
from .queries import nanoseconds
from .ranking import CIRCUMSTANCES, NOTABLE, Suspect
from .telemetry import Metric, Operation, Pattern

CAUSE, EFFECT, COINCIDENT = "cause", "effect", "coincident"
DIRECT, INDIRECT, SPECULATIVE = "direct", "indirect", "speculative"
RIVAL = 0.75  # of the first suspect's score: another service this close may be the cause instead

_CATEGORIES = {
    Kind.DEPLOY: "deployment_events",
    Kind.CONFIGURATION: "configuration_changes",
    Kind.RESTART: "infrastructure_events",
    Kind.SILENCE: "infrastructure_events",
}
_INFERRED = frozenset({Kind.WAIT, Kind.PATH, Kind.SILENCE, Kind.BLACKOUT})
_CONSEQUENCES = SYMPTOMS - {Kind.BLACKOUT} | {Kind.RESTART, Kind.SILENCE, Kind.PATH, Kind.WARNING_LOG, Kind.OWN_TIME}


class Exhibit(NamedTuple):
    id: str
    finding: Finding
    role: str

    @property
    def label(self) -> str:
        """Direct: the service's own telemetry says so. Indirect: inferred, or seen by another. Else speculative."""
        if self.finding.strength < 0.3 and self.finding.kind not in CHANGES:
            return SPECULATIVE
        return INDIRECT if self.finding.seen_by or self.finding.kind in _INFERRED else DIRECT


def instant(seconds: float) -> Instant:
    return Instant(nanoseconds(seconds))


def rivals(verdict: Verdict) -> list[Suspect]:
    first, *others = verdict.suspects
    return [other for other in others if other.score >= RIVAL * first.score and other.service not in first.victims]


def exhibits(verdict: Verdict) -> list[Exhibit]:
    """The most telling first, so that an answer that is too long can drop from the end."""
    first, *others = verdict.suspects
    own = distinct_reasons(first, 5)
    has_cause = any(finding.kind not in _CONSEQUENCES for finding in own)

    def role(finding: Finding) -> str:
        is_forewarning = finding.kind is Kind.WARNING_LOG and finding.began < verdict.onset
        is_cause = finding.kind not in _CONSEQUENCES or is_forewarning or (not has_cause and finding is own[0])
        return CAUSE if is_cause else EFFECT

    changes = sorted(verdict.changes, key=lambda change: abs(change.began - verdict.onset))
    victims = [
        max((r.finding for r in s.reasons), key=lambda f: f.strength) for s in others if s.service in first.victims
    ]
    victims.sort(key=lambda finding: -finding.strength)
    chosen = [(finding, role(finding)) for finding in own[:3]]
    chosen += [(change, COINCIDENT) for change in changes[:1]]
    chosen += [(rival.reasons[0].finding, COINCIDENT) for rival in rivals(verdict)[:2]]
    chosen += [(finding, EFFECT) for finding in victims[:1]]
    chosen += [(finding, role(finding)) for finding in own[3:]]
    chosen += [(change, COINCIDENT) for change in changes[1:2]]
    chosen += [(finding, EFFECT) for finding in victims[1:2]]
    return [Exhibit(f"e{number}", *pair) for number, pair in enumerate(chosen, 1)]


def distinct_reasons(suspect: Suspect, most: int) -> list[Finding]:
    """The weightiest finding of each kind, and then the others that are strong too."""
    floor = min(NOTABLE, suspect.reasons[0].weight)
    notable = [reason for reason in suspect.reasons if reason.weight >= floor]
    firsts = {reason.finding.kind: reason.finding for reason in reversed(notable)}
    findings = [reason.finding for reason in notable if firsts[reason.finding.kind] is reason.finding]
    again = [r.finding for r in notable if r.finding not in findings and r.finding.kind not in CIRCUMSTANCES]
    return (findings + again[:1])[:most]


def submission(exhibit: Exhibit) -> Json:
    """As the investigation engine takes evidence."""
    finding = exhibit.finding
    source = finding.source
    category = {Pattern: "application_logs", Operation: "trace_events", Examples: "trace_events"}.get(
        type(source), "metrics"
    )
    summary, payload = finding.text, dict[str, object]()
    if isinstance(source, Pattern) and not finding.seen_by:
        summary = source.example[:500]
    if isinstance(source, Operation):
        payload["operation"] = source.name
    if isinstance(source, Metric) and finding.levels:
        payload = {
            "metric": f"{source.name} {source.state}".strip(),
            "before": finding.levels[0],
            "after": finding.levels[1],
        }
        payload.update({"limit": source.limit} if source.limit else {})
    return {
        "id": exhibit.id,
        "timestamp": str(instant(finding.began)),
        "category": _CATEGORIES.get(finding.kind, category),
        "source": "diagnose",
        "entity": "" if finding.kind is Kind.BLACKOUT else finding.service[:MOST_NAME],
        "summary": summary,
        "payload": payload,
    }
