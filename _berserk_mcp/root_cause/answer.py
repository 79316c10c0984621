"""The answer of a diagnosis, as JSON that a model can read in one go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..core.output import compact, plain
from ..core.results import Json
from ..core.windows import SECOND, Instant
from ..investigation.causes import CAUSES, DEPLOY_CLEARED, UNKNOWN
from ..investigation.engine import Assessment
from .analysis import Verdict
from .evidence import CAUSE, COINCIDENT, DIRECT, INDIRECT, SPECULATIVE, Exhibit, distinct_reasons, instant, rivals
from .findings import CHANGES, Finding, Kind
from .ranking import Suspect, is_second_hand
from .wording import duration, excerpt

MOST_BYTES = 9000  # the envelope, notes and warnings come on top
_MOST_SUSPECTS, _MOST_HYPOTHESES = 5, 3
_SURE_SCORE = 0.45  # a first suspect below this rests on slight changes
_CALLEE_FAILS = "dependency-failure"
_CLEAR_LEAD = 2.0  # times the next hypothesis' confidence

_NEXT_CHECKS = {
    Kind.SATURATION: "See what takes up the {resource} of {}, and whether the symptoms stop when it is freed.",
    Kind.GROWTH: "Compare heap or disk snapshots of {} taken some minutes apart.",
    Kind.WAIT: "Time a direct call to {} from its caller's host, and look at the network and proxies between them.",
    Kind.OWN_TIME: "Profile {}, and compare a slow trace with one from before the onset.",
    Kind.PATH: "Compare a cited trace with one from before the onset, and read the code of {} where they part.",
    Kind.SILENCE: "Check whether {} is running, and how it last exited.",
    Kind.RESTART: "Read the exit reason and the last log lines of {}.",
    Kind.BLACKOUT: "Call a service directly. If it answers, the fault is in the collector, the ingest or the export.",
}
# What telemetry alone cannot tell apart.
_EITHER_WAY = {
    Kind.BLACKOUT: (
        (
            "The services run, and their telemetry is lost.",
            "Read the collector's and the ingest's own logs and queues.",
        ),
        ("Everything is down, or the data simply ends here.", "Call a service directly, and check the window."),
    ),
    Kind.PATH: (
        ("The code or the configuration of {} takes a wrong turn.", "Compare a cited trace with an earlier one."),
        ("{} is given other input than before.", "Compare its requests, and its callees' answers, with earlier ones."),
    ),
}
_ANY_CHECK = "Read the logs and traces of {} from just before the onset, and see whether its dependencies were healthy."


def incident(verdict: Verdict, onset: Instant, shown: Sequence[Exhibit], assessment: Assessment) -> Json:
    """Every field but the evidence and the timeline."""
    first = verdict.suspects[0]
    hypotheses = _hypotheses(assessment, shown, first)
    causes = [hypothesis["id"].removeprefix("hypothesis-") for hypothesis in hypotheses]
    contested = rivals(verdict)
    is_unclear = causes[0] == UNKNOWN or any(
        other["confidence"] * _CLEAR_LEAD > hypotheses[0]["confidence"] for other in hypotheses[1:]
    )
    is_unclear |= first.reasons[0].finding.kind in _EITHER_WAY or is_second_hand(first.reasons[0].finding)
    settled = not contested and not is_unclear and first.score >= _SURE_SCORE
    advice = CAUSES[causes[0]]
    return {
        "summary": _summary(verdict, shown, contested),
        "onset": onset,
        "settled": settled,
        "suspects": [_suspect(s, shown) for s in verdict.suspects[:_MOST_SUSPECTS] if s.score >= first.score / 10],
        "hypotheses": hypotheses,
        "possibilities": [] if settled else _possibilities(first, contested, causes),
        "recommendations": {
            "short_term": [_check(first), *(advice.short_term if causes[0] != UNKNOWN else ())],
            "long_term": list(advice.long_term),
        },
    }


def with_evidence(answer: Json, shown: Sequence[Exhibit], citations: Mapping[str, Json]) -> Json:
    """Add the evidence and its timeline. What does not fit is left in the investigation."""
    for kept in range(len(shown), 0, -1):
        whole = {
            **answer,
            "timeline": [_event(exhibit) for exhibit in sorted(shown[:kept], key=lambda e: (e.time // 1, e.role))],
            "evidence": [_evidence(exhibit, citations[exhibit.id]) for exhibit in shown[:kept]],
        }
        if len(compact(plain(whole)).encode()) <= MOST_BYTES:
            break
    ids = {exhibit.id for exhibit in shown[:kept]}
    for field in ("suspects", "hypotheses"):
        whole[field] = [
            {**each, "evidence": [name for name in each["evidence"] if name in ids]} for each in whole[field]
        ]
    return {**whole, "truncated": kept < len(shown)}


def _summary(verdict: Verdict, shown: Sequence[Exhibit], contested: Sequence[Suspect]) -> str:
    first = verdict.suspects[0]
    own = [exhibit for exhibit in shown if exhibit.finding.service == first.service and exhibit.role != COINCIDENT]
    cause = next(exhibit.finding for exhibit in own if exhibit.role == CAUSE)
    others = [exhibit.finding for exhibit in own if exhibit.finding is not cause and exhibit.label != SPECULATIVE]
    others.sort(key=lambda finding: finding.kind is not Kind.ERROR_LOG)
    hedge = "Most likely" if first.score >= _SURE_SCORE else "Possibly, on slight evidence,"
    sentences = [f"{hedge} {first.service}: {cause.text}."]
    sentences += [f"Also, {finding.text}." for finding in others[:1]]
    if first.victims:
        sentences.append(
            f"Its callers suffer from it: {', '.join(first.victims[:4])}{', …' * (len(first.victims) > 4)}."
        )
    if contested:
        sentences.append(f"It could also be {' or '.join(rival.service for rival in contested[:2])}.")
    cleared = [each.finding for each in shown if each.finding.kind in CHANGES and each.role == COINCIDENT]
    sentences += [f"{_cleared(change, verdict)}." for change in cleared[:1]]
    return " ".join(sentences)


def _cleared(change: Finding, verdict: Verdict) -> str:
    name = f"The {'deploy' if change.kind is Kind.DEPLOY else 'configuration change'} of {change.service}"
    if change.began > verdict.onset:
        return f"{name} came {duration(change.began - verdict.onset)} after the onset, so it is not the cause"
    return f"{name} came {duration(verdict.onset - change.began)} before the onset, but nothing ties it to the trouble"


def _suspect(suspect: Suspect, shown: Sequence[Exhibit]) -> Json:
    echoes = {id(reason.finding): reason.echo_of for reason in suspect.reasons}
    cited = [exhibit.id for exhibit in shown if exhibit.finding.service == suspect.service]
    reasons = [
        excerpt(finding.text, 200) + (f" (probably because of {echo})" if (echo := echoes[id(finding)]) else "")
        for finding in distinct_reasons(suspect, 3 if shown[0].finding.service == suspect.service else 1)
    ]
    return {"service": suspect.service, "score": round(suspect.score, 2), "reasons": reasons, "evidence": cited}


def _hypotheses(assessment: Assessment, shown: Sequence[Exhibit], first: Suspect) -> list[Json]:
    labels = {exhibit.id: exhibit.label for exhibit in shown}
    leading = [h for h in assessment.hypotheses if h.status != "refuted" and h.cause != DEPLOY_CLEARED]
    hypotheses = []
    for hypothesis in [h for h in leading if h.supporting or h.cause == UNKNOWN][:_MOST_HYPOTHESES]:
        support = {labels[name] for name in hypothesis.supporting} if hypothesis.confidence >= 15 else set()
        label = DIRECT if DIRECT in support and hypothesis.confidence >= 50 else INDIRECT
        hypotheses.append(
            {
                "id": hypothesis.id,
                "statement": _statement(hypothesis.cause, first),
                "confidence": round(hypothesis.confidence, 1),
                "label": label if support - {SPECULATIVE} else SPECULATIVE,
                "evidence": list(hypothesis.supporting),
            }
        )
    return hypotheses


def _statement(cause: str, first: Suspect) -> str:
    lead = first.reasons[0].finding
    # The engine speaks from a caller's side, which would read here as if the fault lay further down still.
    if cause == _CALLEE_FAILS and (first.victims or lead.seen_by or lead.kind is Kind.SILENCE):
        return f"{first.service} is down, failing or slow, and its callers suffer from it."
    return CAUSES[cause].statement


def _possibilities(first: Suspect, contested: Sequence[Suspect], causes: Sequence[str]) -> list[Json]:
    """Where it starts, if that is in doubt; else what kind of fault it is. Always two or more."""
    options = [(f"It starts in {suspect.service}.", _check(suspect)) for suspect in (first, *contested[:2])]
    lead = first.reasons[0].finding.kind
    if lead in _EITHER_WAY and not contested:
        options = [(statement.format(first.service), check) for statement, check in _EITHER_WAY[lead]]
    elif not contested:
        known = [cause for cause in causes if cause != UNKNOWN][:2]
        options = [(_statement(cause, first), CAUSES[cause].next_check) for cause in known] or options
    if first.score < _SURE_SCORE:
        options.append(
            ("It is ordinary variation.", "Run `diagnose` again with an earlier since, for a longer baseline.")
        )
    if len(options) < 2:
        statement = f"It starts in something that {first.service} depends on and that sends no telemetry."
        options.append((statement, f"Check the hosts, databases and outside services that {first.service} uses."))
    return [{"statement": statement, "next_check": check} for statement, check in options]


def _check(suspect: Suspect) -> str:
    for finding in distinct_reasons(suspect, 3):
        if finding.kind in _NEXT_CHECKS:
            return _NEXT_CHECKS[finding.kind].format(suspect.service, resource=finding.resource)
    return _ANY_CHECK.format(suspect.service)


def _event(exhibit: Exhibit) -> Json:
    finding = exhibit.finding
    time = instant(exhibit.time)
    return {
        "time": Instant(time - time % SECOND),
        "role": exhibit.role,
        "service": finding.service,
        "event": excerpt(finding.text, 110),
        "evidence": exhibit.id,
    }


def _evidence(exhibit: Exhibit, citation: Json) -> Json:
    finding = exhibit.finding
    return {"id": exhibit.id, "service": finding.service, "claim": finding.text, "label": exhibit.label, **citation}
