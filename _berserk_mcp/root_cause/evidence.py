"""From a verdict to evidence: which findings to show, what part each played, and how sure it is."""

from __future__ import annotations

from typing import NamedTuple

from ..core.results import Json
from ..core.windows import Instant
from ..investigation.intake import MOST_NAME
from .analysis import SYMPTOMS, Verdict
from .findings import CHANGES, NETWORK, Examples, Finding, Kind
from .queries import nanoseconds
from .ranking import NOTABLE, Suspect
from .telemetry import Metric, Operation, Pattern
from .wording import duration

CAUSE, EFFECT, COINCIDENT = "cause", "effect", "coincident"
DIRECT, INDIRECT, SPECULATIVE = "direct", "indirect", "speculative"
RIVAL = 0.75  # of the first suspect's score: another service this close may be the cause instead

_CATEGORIES: dict[Kind | type, str] = {
    Kind.DEPLOY: "deployment_events",
    Kind.CONFIGURATION: "configuration_changes",
    Kind.RESTART: "infrastructure_events",
    Kind.SILENCE: "infrastructure_events",
    Pattern: "application_logs",
    Operation: "trace_events",
    Examples: "trace_events",
}
_INFERRED = frozenset({Kind.WAIT, Kind.PATH, Kind.SILENCE, Kind.BLACKOUT})
_CONSEQUENCES = SYMPTOMS - {Kind.BLACKOUT} | {Kind.RESTART, Kind.PATH, Kind.WARNING_LOG, Kind.OWN_TIME}


class Exhibit(NamedTuple):
    id: str
    finding: Finding
    role: str
    time: float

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
    own = distinct_reasons(first, 6)
    has_cause = any(finding.kind not in _CONSEQUENCES for finding in own)
    # An error message says why requests fail.
    messages = [each for each in own if each.kind is Kind.ERROR_LOG and own[0].kind is Kind.FAILURES]
    origin = (messages or own)[0]

    def role(finding: Finding) -> str:
        is_forewarning = finding.kind is Kind.WARNING_LOG and finding.began < verdict.onset
        # An earlier sign of the same kind, such as a mean that rose before the median did, is not its effect.
        is_origin = finding is origin or (finding.kind is origin.kind and finding.began < origin.began)
        is_cause = finding.kind not in _CONSEQUENCES or is_forewarning or (not has_cause and is_origin)
        return CAUSE if is_cause else EFFECT

    changes = sorted(verdict.changes, key=lambda change: abs(change.began - verdict.onset))
    victims = [
        max((r.finding for r in s.reasons), key=lambda f: f.strength) for s in others if s.service in first.victims
    ]
    victims = [finding for finding in victims if all(finding.source is not each.source for each in own)]
    victims.sort(key=lambda finding: -finding.strength)
    bystanders = [s.reasons[0].finding for s in others if s.service not in first.victims and s.score > first.score / 2]
    chosen = [(finding, role(finding)) for finding in own[:3]]
    chosen += [(change, COINCIDENT) for change in changes[:1]]
    chosen += [(finding, COINCIDENT) for finding in bystanders[:2]]
    chosen += [(finding, EFFECT) for finding in victims[:1]]
    chosen += [(finding, role(finding)) for finding in own[3:]]
    chosen += [(change, COINCIDENT) for change in changes[1:2]]
    chosen += [(finding, EFFECT) for finding in victims[1:2]]
    return [Exhibit(f"e{n}", finding, part, _time(finding, verdict)) for n, (finding, part) in enumerate(chosen, 1)]


def _time(finding: Finding, verdict: Verdict) -> float:
    """What began somewhere in the onset's own bucket is not shown as if it came first."""
    return verdict.onset if 0 < verdict.onset - finding.began <= finding.blur + 1 else finding.began


def distinct_reasons(suspect: Suspect, most: int) -> list[Finding]:
    """The weightiest finding of each kind, and a second witness to the first."""
    floor = min(NOTABLE, suspect.reasons[0].weight)
    notable = [reason for reason in suspect.reasons if reason.weight >= floor]
    firsts = {reason.finding.kind: reason.finding for reason in reversed(notable)}
    findings = [reason.finding for reason in notable if firsts[reason.finding.kind] is reason.finding]
    if Kind.OWN_TIME in firsts:
        findings = [finding for finding in findings if finding.kind is not Kind.LATENCY]  # the same news, but vaguer
    if firsts.keys() & {Kind.FAILURES, Kind.ERROR_LOG} and findings[0].kind is not Kind.PATH:
        findings = [finding for finding in findings if finding.kind is not Kind.PATH]  # what fails does not go on
    # An error message is what a person wants to read first.
    findings[1:] = sorted(findings[1:], key=lambda finding: finding.kind not in (*CHANGES, Kind.ERROR_LOG))
    lead = findings[0]
    again = [r.finding for r in notable if r.finding.kind is lead.kind and _witness(r.finding) != _witness(lead)]
    return (findings + [finding for finding in again if lead.seen_by or not finding.seen_by][:1])[:most]


def _witness(finding: Finding) -> object:
    """A pool's idle and used connections tell the same story."""
    return finding.source.name if isinstance(finding.source, Metric) else finding.source


def submission(exhibit: Exhibit, origin: Finding) -> Json:
    """As the investigation engine takes evidence. `origin` is the weightiest finding of all."""
    finding, source = exhibit.finding, exhibit.finding.source
    payload: Json = {"operation": source.name} if isinstance(source, Operation) else {}
    if isinstance(source, Metric) and finding.levels and finding.kind not in SYMPTOMS:
        payload = dict(zip(("before", "after"), finding.levels), metric=f"{source.name} {source.state}".strip())
        payload.update({"limit": source.limit} if source.limit else {})
    return {
        "id": exhibit.id,
        "timestamp": str(instant(exhibit.time)),
        "category": _CATEGORIES.get(finding.kind) or _CATEGORIES.get(type(source), "metrics"),
        "source": "diagnose",
        "entity": "" if finding.kind is Kind.BLACKOUT else finding.service[:MOST_NAME],
        "summary": _statement(finding, origin),
        "payload": payload,
    }


def _statement(finding: Finding, origin: Finding) -> str:
    """The engine reads prose, and would take "POST /orders went up" for a rush of orders. So leave such names out."""
    kind, source = finding.kind, finding.source
    if isinstance(source, Pattern):
        return source.example[:500]
    if kind is Kind.WAIT and finding.resource == NETWORK:
        return f"the network is slow on the way to and from {finding.service}: {duration(finding.size)} added"
    is_callers = bool(finding.seen_by) or finding.service != origin.service
    if kind in (Kind.WAIT, Kind.LATENCY, Kind.FAILURES) and is_callers and origin.resource != NETWORK:
        return f"calls to {origin.service} are {'failing' if kind is Kind.FAILURES else 'slow'}"
    if kind is Kind.PATH:
        return "an operation misbehaves: it leaves out a step that it used to take"
    if isinstance(source, Metric) and kind in SYMPTOMS:
        return "the error rate rose" if kind is Kind.FAILURES else "latency rose"
    if isinstance(source, (Operation, Examples)):
        if kind is Kind.FAILURES:
            return f"errors: the share of spans that fail rose by {100 * finding.size:.0f} points"
        return f"latency rose by {duration(finding.size)}"
    return finding.text
