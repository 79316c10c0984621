"""The sentences of a diagnosis that found something: summary, suspects, hypotheses, possibilities and advice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..changes.model import Change, Kind
from ..core.results import Json
from ..core.windows import MINUTE, SECOND, whole_second
from ..investigation.causes import CAUSES, UNKNOWN
from ..root_cause.attacks import is_break_in
from ..root_cause.evidence import Evidence, reasons_to_show
from ..root_cause.ranking import Candidate, Hypothesis
from ..root_cause.rules import CALLEE, INTERVENTIONS, LEADS_TO, RULES, SECURITY
from ..root_cause.run import SURE_SCORE, Diagnosis
from .answer_parts import Concluded, Possibility, StatedHypothesis, Suspect
from .claims import claim
from .figures import duration, excerpt

_MOST_SUSPECTS, _MOST_HYPOTHESES, _MOST_VICTIMS = 5, 3, 4
_UNLIKELY = 0.15  # a hypothesis' share of the support
_INTERVENTIONS = {Kind.DEPLOY: "deploy", Kind.RESTART: "restart"}
_ANY_CHECK = (
    "Read the logs and traces of {component} from just before the onset, and see whether its callees were well."
)
_ATTACK_OR_NOT = (
    ("Someone is guessing passwords for {}.", "See with soc_logins which accounts the source tried."),
    ("One of your own users or programs has a wrong password for {}.", "Find out whose address it is."),
)
_AGAINST_GUESSING = (
    "Block the source, or limit how often one may try.",
    "Check that the accounts it tried have strong passwords, or take only keys or a second factor.",
)
# What telemetry alone cannot tell apart.
_EITHER_WAY = {
    Kind.BLACKOUT: (
        (
            "The services run, and their telemetry is lost.",
            "Read the collector's and the ingest's own logs and queues.",
        ),
        ("Everything is down.", "Call a service directly."),
    ),
    Kind.ATTACK: _ATTACK_OR_NOT,
    Kind.BREAK_IN: _ATTACK_OR_NOT,
    Kind.PATH: (
        ("The code or the configuration of {} takes a wrong turn.", "Compare a cited trace with an earlier one."),
        ("{} is given other input than before.", "Compare its requests, and its callees' answers, with earlier ones."),
    ),
}


class Cited(NamedTuple):
    """A piece of evidence with its words, and the fields by which it is fetched again."""

    evidence: Evidence
    claim: str
    citation: Json


def conclusion(diagnosis: Diagnosis, cited: Sequence[Cited]) -> Concluded:
    first, verdict = diagnosis.first, diagnosis.verdict
    hypotheses = first.hypotheses[:_MOST_HYPOTHESES]
    suspects = [each for each in verdict.candidates[:_MOST_SUSPECTS] if each.score >= first.score / 10]
    advice = CAUSES[first.cause]
    if first.reasons[0].clue.kind is Kind.ATTACK:  # there is nothing to revoke yet
        advice = advice._replace(short_term=_AGAINST_GUESSING)
    return {
        "summary": " ".join(_summary(diagnosis, cited)),
        "onset": (diagnosis.given_onset or whole_second(verdict.onset)) if diagnosis.has_onset else None,
        "ended": whole_second(diagnosis.ended) if diagnosis.ended else None,
        "settled": diagnosis.settled,
        "suspects": [_suspect(each, 3 if each is first else 1, cited) for each in suspects],
        "hypotheses": [_hypothesis(each, first, cited) for each in hypotheses],
        "possibilities": [] if diagnosis.settled else _possibilities(diagnosis),
        "recommendations": {
            "short_term": [_next_check(first), *(advice.short_term if first.cause != UNKNOWN else ())],
            "long_term": list(advice.long_term),
        },
    }


def _summary(diagnosis: Diagnosis, cited: Sequence[Cited]) -> Iterator[str]:
    first, verdict = diagnosis.first, diagnosis.verdict
    lead, *others = [
        each
        for each in cited
        if each.evidence.change.component == first.component and each.evidence.role != "coincident"
    ]
    hedge = "Most likely" if first.score >= SURE_SCORE else "Possibly, on slight evidence,"
    yield f"{hedge} {first.component}: {lead.claim}."
    if others and others[0].evidence.label != "speculative":
        yield f"Also, {others[0].claim}."
    if victims := first.victims:
        yield f"It is felt in {', '.join(victims[:_MOST_VICTIMS])}{', …' if len(victims) > _MOST_VICTIMS else ''}."
    if not any(each.evidence.change.text for each in (lead, *others[:1])):
        yield from _victims_error(first, cited)
    if diagnosis.rivals:
        yield f"It could also be {' or '.join(rival.component for rival in diagnosis.rivals[:2])}."
    if diagnosis.ended and diagnosis.has_onset:
        lasted = duration(max(SECOND, diagnosis.ended - verdict.onset))
        yield f"It was over at {str(whole_second(diagnosis.ended))[11:19]} UTC, after {lasted}."
    if break_in := next(filter(is_break_in, diagnosis.others), None):
        entry = next(change for change in break_in.leading if change.kind is Kind.BREAK_IN)
        yield f"Apart from that, in {entry.component} {claim(entry)}."
    cleared = [each.evidence.change for each in cited if each.evidence.role == "coincident"]
    change = next((each for each in cleared if each.kind in INTERVENTIONS), None)
    if change and not (change.kind is Kind.RESTART and change.component == first.component):
        yield _cleared(change, verdict.onset)


def _victims_error(first: Candidate, cited: Sequence[Cited]) -> Iterator[str]:
    """A suspect that says nothing is known by the error that others meet, which is what a person has seen."""
    for each in cited:
        change = each.evidence.change
        if change.component in first.victims and change.text and each.evidence.label != "speculative":
            yield f"In {change.component}, {each.claim}."
            return


def _cleared(change: Change, onset: int) -> str:
    name = f"The {_INTERVENTIONS.get(change.kind, 'configuration change')} of {change.component}"
    if change.began > onset:
        return f"{name} came {duration(change.began - onset)} after the onset, so it is not the cause."
    return f"{name} came {duration(onset - change.began)} before the onset, but nothing ties it to the trouble."


def _suspect(candidate: Candidate, most: int, cited: Sequence[Cited]) -> Suspect:
    claims = {id(each.evidence.change): each.claim for each in cited}
    reasons = [
        excerpt(claims.get(id(reason.change)) or claim(reason.change), 200)
        + (f" (probably because of {reason.echo_of})" if reason.echo_of else "")
        for reason in reasons_to_show(candidate, most)
    ]
    evidence_ids = [each.evidence.id for each in cited if each.evidence.change.component == candidate.component]
    return {
        "service": candidate.component,
        "score": round(candidate.score, 2),
        "reasons": reasons,
        "evidence": evidence_ids,
    }


def supporting(cause: str, first: Candidate, cited: Sequence[Cited]) -> list[Evidence]:
    own = [each.evidence for each in cited if each.evidence.change.component == first.component]
    return [each for each in own if each.clue.cause == cause and each.role != "coincident"]


def _hypothesis(hypothesis: Hypothesis, first: Candidate, cited: Sequence[Cited]) -> StatedHypothesis:
    support = supporting(hypothesis.cause, first, cited)
    if hypothesis.share < _UNLIKELY or all(each.label == "speculative" for each in support):
        label = "speculative"
    else:
        label = "direct" if hypothesis.is_stated and hypothesis.share > 0.5 else "indirect"
    return {
        "id": f"hypothesis-{hypothesis.cause}",
        "statement": _statement(hypothesis.cause, first),
        "confidence": round(100 * hypothesis.share * min(1.0, first.score / SURE_SCORE), 1),
        "label": label,
        "evidence": [each.id for each in support],
    }


def _statement(cause: str, first: Candidate) -> str:
    # The engine speaks from a caller's side, which would read here as if the fault lay further down still.
    if cause == CALLEE:
        return f"{first.component} is failing or slow, and sends no telemetry that says why."
    return CAUSES[cause].statement


def _possibilities(diagnosis: Diagnosis) -> list[Possibility]:
    """Where it starts, if that is in doubt; else what kind of fault it is. Always two or more."""
    first, rivals = diagnosis.first, diagnosis.rivals
    lead, name = first.reasons[0].clue, first.component
    effects = {UNKNOWN, *LEADS_TO.get(first.cause, ())}
    causes = [each.cause for each in first.hypotheses if each.cause not in effects][:2]
    if rivals or not causes:
        options = [(f"It starts in {each.component}.", _next_check(each)) for each in (first, *rivals[:2])]
    elif lead.kind in _EITHER_WAY:
        options = [(statement.format(name), check) for statement, check in _EITHER_WAY[lead.kind]]
    else:
        options = [(_statement(cause, first), CAUSES[cause].next_check) for cause in causes]
    if first.score < SURE_SCORE and first.cause != SECURITY:
        options.append(("It is ordinary variation.", "Run `diagnose` with an earlier since, for a longer baseline."))
    if lead.is_unplaced and lead.change.seen_by:
        options.append((f"{name} is the address of a service in these logs.", f"See which process listens at {name}."))
    elif len(options) < 2 and any(each.clue.kind in INTERVENTIONS for each in reasons_to_show(first, 1)):
        options.append(
            (f"The change to {name} only came at the same time.", "Undo it, and see whether the trouble stops.")
        )
    elif len(options) < 2 and lead.change.seen_by:
        caller = lead.change.seen_by
        options.append((f"{name} is well, and {caller} cannot reach it.", f"Call {name} from another host."))
    elif len(options) < 2:
        statement = f"It starts in something that {name} depends on and that sends no telemetry."
        options.append((statement, f"Check the hosts, databases and outside services that {name} uses."))
    return [{"statement": statement, "next_check": check} for statement, check in options]


def _next_check(candidate: Candidate) -> str:
    for reason in reasons_to_show(candidate, 3):
        if check := RULES[reason.clue.kind].next_check:
            resource = reason.change.resource
            return check.format(component=candidate.component, resource=resource.value if resource else "")
        if reason.clue.kind is Kind.FAULT:
            return CAUSES[reason.clue.cause].next_check
    return _ANY_CHECK.format(component=candidate.component)


def timing_notes(diagnosis: Diagnosis, cited: Sequence[Cited]) -> Iterator[str]:
    """Where the timeline disagrees with the user's onset, or with its own roles."""
    if not diagnosis.has_onset:
        yield "The errors were there from the first record on, so the onset is unknown. Add earlier data."
        return
    given, onset = diagnosis.given_onset, diagnosis.verdict.onset
    effects = sorted(each.evidence.time for each in cited if each.evidence.role == "effect")[:1]
    if given is not None and all(abs(time - given) > MINUTE for time in (onset, *effects)):
        yield f"The data shows the trouble from {whole_second(onset)}."
    cause = min(each.evidence.time for each in cited if each.evidence.role == "cause")
    if effects and cause - effects[0] > 5 * SECOND:
        yield (
            f"The cause was first seen {duration(cause - effects[0])} after an effect. Metrics and sampled traces can "
            "show a change late; if that does not explain it, look for an earlier cause."
        )
