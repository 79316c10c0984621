"""From a verdict to evidence: which clues to show, and what part each played."""

from __future__ import annotations

from typing import Literal, NamedTuple

from ..changes.model import Change, Kind
from ..core.windows import SECOND
from ..telemetry.model import LogPattern, Metric
from .clues import CLEAR, Clue
from .onset import Verdict
from .ranking import NOTABLE, Candidate, Reason
from .rules import BROKEN, Part

EvidenceRole = Literal["cause", "effect", "coincident"]
Label = Literal["direct", "indirect", "speculative"]

_MOST_OWN = 6
_INFERRED = frozenset(
    {Kind.LINK, Kind.PATH, Kind.SILENCE, Kind.QUIET, Kind.STALLED, Kind.SHARED, Kind.BLOCKED, Kind.BLACKOUT}
)


class Evidence(NamedTuple):
    id: str
    clue: Clue
    role: EvidenceRole
    time: int

    @property
    def change(self) -> Change:
        return self.clue.change

    @property
    def label(self) -> Label:
        """Direct: the component's own telemetry says so. Indirect: inferred, or seen by another."""
        if self.change.strength < CLEAR:
            return "speculative"
        return "indirect" if self.change.seen_by or self.change.kind in _INFERRED else "direct"


def choose_evidence(verdict: Verdict) -> list[Evidence]:
    """The most telling first, so that an answer that is too long can drop from the end."""
    first, *others = verdict.candidates
    own = [(reason.clue, _role(reason, first)) for reason in reasons_to_show(first, _MOST_OWN)]
    if all(role != "cause" for _, role in own):
        own[0] = own[0][0], "cause"
    shown = {id(clue.change.citation) for clue, _ in own}
    has_words = any(clue.change.text for clue, _ in own)

    def vividness(clue: Clue) -> tuple[bool, float]:
        """If the suspect has no error to quote, a victim's is wanted."""
        return not has_words and bool(clue.change.text) and clue.change.strength > CLEAR, clue.change.strength

    victims = [_symptoms(each, shown) for each in others if each.component in first.victims]
    effects = sorted((max(clues, key=vividness) for clues in victims if clues), key=vividness, reverse=True)
    bystanders = [c.reasons[0].clue for c in others if c.component not in first.victims and c.score > first.score / 2]
    nearest = sorted(verdict.interventions, key=lambda change: abs(change.began - verdict.onset))
    chosen = own[:3]
    chosen += [(Clue(change), "coincident") for change in nearest[:1]]
    chosen += [(clue, "coincident") for clue in bystanders[:2]]
    chosen += [(clue, "effect") for clue in effects[:1]]
    chosen += own[3:]
    chosen += [(Clue(change), "coincident") for change in nearest[1:2]]
    chosen += [(clue, "effect") for clue in effects[1:2]]
    onset = verdict.onset
    return [Evidence(f"e{n}", clue, role, _time(clue.change, onset)) for n, (clue, role) in enumerate(chosen, 1)]


def _role(reason: Reason, first: Candidate) -> EvidenceRole:
    is_witness = bool(reason.change.seen_by) and any(not each.change.seen_by for each in first.leading)
    is_cause = reason.clue.cause == first.cause or reason.part in (Part.CIRCUMSTANCE, Part.ABSENCE)
    return "cause" if is_cause and not (is_witness and reason.part is Part.SYMPTOM) else "effect"


def _symptoms(victim: Candidate, shown: set[int]) -> list[Clue]:
    troubles = [each.clue for each in victim.reasons if each.part is Part.SYMPTOM and not each.change.seen_by]
    return [clue for clue in troubles if id(clue.change.citation) not in shown]


def _time(change: Change, onset: int) -> int:
    """What began somewhere in the onset's own bucket is not shown as if it came first."""
    return onset if 0 < onset - change.began <= change.blur + SECOND and change.blur else change.began


def reasons_to_show(candidate: Candidate, most: int) -> list[Reason]:
    """What shows its cause, then the error that a person would read first, then the best of each other kind."""
    floor = min(NOTABLE, candidate.reasons[0].weight)
    notable = [reason for reason in candidate.reasons if reason.weight >= floor]
    kinds: dict[Kind, Reason] = {}
    for reason in sorted(notable, key=lambda reason: -_clarity(reason)):
        kinds.setdefault(reason.clue.kind, reason)
    if kinds.keys() & {Kind.OWN_TIME, Kind.SLOW_STATEMENT, Kind.BLOCKED} and notable[0].clue.kind is not Kind.LATENCY:
        kinds.pop(Kind.LATENCY, None)  # the same news, but vaguer
    cause = candidate.cause
    lead, *rest = sorted(kinds.values(), key=lambda each: _precedence(each, cause), reverse=True)
    rest.sort(key=lambda each: (each.clue.cause != cause, each.part is not Part.CIRCUMSTANCE, -each.weight))
    if not lead.change.text or lead.change.seen_by:
        errors = [each for each in rest if each.change.text and each.clue.kind in BROKEN]
        if lead.change.text:  # one caller's word is enough
            errors = [each for each in errors if not each.change.seen_by]
        errors.sort(key=lambda each: bool(each.change.seen_by))
        rest = [*errors[:1], *(each for each in rest if each not in errors[:1])]
    again = [each for each in notable if each.clue.kind is lead.clue.kind and _source(each) != _source(lead)]
    return [lead, *rest, *again[:1]][:most]


def _clarity(reason: Reason) -> float:
    """Among clues of one kind, one with the error's words is better, and a log line or its own words better still."""
    change, clarity = reason.change, 1.0
    if change.text:
        clarity += 1.0
    if isinstance(change.citation, LogPattern):
        clarity += 0.25
    if change.text and not change.seen_by:
        clarity += 0.25
    if change.kind is Kind.REFUSED and isinstance(change.citation, LogPattern) and not change.citation.address:
        clarity -= 0.5  # it does not say who refused, and a span would
    return reason.weight * clarity


def _precedence(reason: Reason, cause: str) -> tuple[bool, float, float]:
    shows_it = reason.clue.cause == cause
    return shows_it, reason.weight * reason.clue.sureness if shows_it else 0.0, _clarity(reason)


def _source(reason: Reason) -> object:
    """A pool's idle and used connections tell the same story, and so do one service's log and spans."""
    citation = reason.change.citation
    return citation.name if isinstance(citation, Metric) else reason.change.seen_by
