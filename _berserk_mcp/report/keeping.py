"""Store a diagnosis as an investigation, to which a client can add what only it can see."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from ..changes.model import ONE_MOMENT, Change, Kind, Traces
from ..core.context import Context
from ..core.results import Json
from ..core.windows import SECOND, Instant
from ..investigation import store
from ..investigation.causes import UNKNOWN
from ..investigation.intake import MOST_NAME
from ..investigation.model import DIAGNOSE, Conclusion, Diagnosed, Incident, Intervention, Ranked
from ..root_cause.rules import INTERVENTIONS, RULES, Part
from ..root_cause.run import Diagnosis
from ..telemetry.model import LOGS, METRICS, SIGNALS, TRACES, Announcement, LogPattern, Operation, SpanError
from .aftermath import ShownImpact
from .answer_parts import Concluded
from .claims import claim
from .conclusion import Cited, supporting

_MOST_TEXT, _MOST_CHANGES = 1000, 6
_READ = {
    LOGS: ("application_logs", "deployment_events", "configuration_changes"),
    TRACES: ("trace_events", "deployment_events"),
    METRICS: ("metrics", "deployment_events"),
}
_CATEGORIES: dict[Kind | type, str] = {
    Kind.DEPLOY: "deployment_events",
    Kind.RELOAD: "configuration_changes",
    Kind.FLAG: "configuration_changes",
    Kind.REROUTED: "configuration_changes",
    Kind.RESTART: "infrastructure_events",
    Kind.SILENCE: "infrastructure_events",
    Kind.QUIET: "infrastructure_events",
    Kind.ATTACK: "security_events",
    Kind.BREAK_IN: "security_events",
    Announcement: "application_logs",
    LogPattern: "application_logs",
    Operation: "trace_events",
    SpanError: "trace_events",
    Traces: "trace_events",
}


def store_as_investigation(
    ctx: Context,
    diagnosis: Diagnosis,
    cited: Sequence[Cited],
    question: str | None,
    fields: Concluded,
    impact: ShownImpact | None,
) -> str:
    """The investigation's id. Each item carries its cause as a value, so the postmortem agrees with the diagnosis."""
    first, onset = diagnosis.first, diagnosis.verdict.onset
    times = min(onset, diagnosis.given_onset or onset), diagnosis.compared.until
    start, end = map(_datetime, times)
    support = {
        evidence.id: hypothesis
        for hypothesis in (first.hypotheses if first.cause != UNKNOWN else [])
        for evidence in supporting(hypothesis.cause, first, cited)
    }
    items = []
    for each in cited:
        evidence, kind = each.evidence, each.evidence.change.kind
        # Another service's unrelated trouble would widen the blast radius. A later release is there to be cleared.
        if evidence.role != "coincident" or (kind in INTERVENTIONS and evidence.time > onset):
            cause, share, _ = support.get(evidence.id, ("", 0.0, False))
            items.append(_item(each, Diagnosed(cause, round(share, 3), RULES[kind].part is not Part.CIRCUMSTANCE)))
    concluded = _concluded(ctx, diagnosis, cited, fields, impact, items)
    session = store.start(ctx, Incident(question or "What went wrong?", diagnosis.focus, start, end, "", concluded))
    return store.submit(ctx, session.id, items).id


def _concluded(
    ctx: Context,
    diagnosis: Diagnosis,
    cited: Sequence[Cited],
    fields: Concluded,
    impact: ShownImpact | None,
    items: Sequence[Json],
) -> Conclusion:
    compared, coverage, first = diagnosis.compared, diagnosis.system.telemetry.coverage, diagnosis.first
    onset, ended = (_datetime(time) if time else None for time in (fields["onset"], fields["ended"]))
    last = max((each.last for each in coverage.values()), default=compared.until)
    return Conclusion(
        component=first.component,
        cause=first.cause,
        onset=onset,
        ended=ended,
        seen_until=_datetime(min(compared.until, last)),
        summary=fields["summary"],
        origin=(ctx.services.runner.label, str(compared.since), str(compared.until)),
        settled=fields["settled"],
        ranking=tuple(
            Ranked(hypothesis.cause, stated["statement"], stated["confidence"])
            for hypothesis, stated in zip(first.hypotheses, fields["hypotheses"])
        ),
        evidence_ids=tuple(item["id"] for item in items),
        signals=tuple(signal for signal in SIGNALS if signal in coverage),
        categories=tuple(sorted(_covered(diagnosis))),
        error=_error(diagnosis, cited),
        impact=impact.summary if impact else "",
        routes=tuple(impact.routes) if impact else (),
        factors=tuple(impact.common) if impact else (),
        changes=_interventions(diagnosis, cited),
        checks=tuple(dict.fromkeys(each["next_check"] for each in fields["possibilities"])),
        short_term=tuple(fields["recommendations"]["short_term"]),
        long_term=tuple(fields["recommendations"]["long_term"]),
    )


def _covered(diagnosis: Diagnosis) -> set[str]:
    """The categories of evidence that nobody needs to gather again."""
    telemetry, components = diagnosis.system.telemetry, diagnosis.system.components
    covered = {category for signal in telemetry.coverage for category in _READ[signal]}
    if any(map(components.is_server, telemetry.volumes)):
        covered.add("database_events")
    # The engine asks for alerts only to learn the onset.
    return covered | {"alert_events"} if diagnosis.has_onset else covered


def _error(diagnosis: Diagnosis, cited: Sequence[Cited]) -> str:
    """The words of the most telling error: the culprit's if it has one, else a victim's."""
    changes = [each.evidence.change for each in cited if each.evidence.role != "coincident"]
    changes.sort(key=lambda change: change.component != diagnosis.first.component)
    return next((change.text[:_MOST_TEXT] for change in changes if change.text), "")


def _interventions(diagnosis: Diagnosis, cited: Sequence[Cited]) -> tuple[Intervention, ...]:
    """Those nearest to the onset, in order of time."""
    verdict = diagnosis.verdict
    # By when, where and what, since an intervention may be among the evidence too.
    found = {(c.began, c.component, c.kind): _intervention(c, claim(c), False) for c in verdict.interventions}
    for evidence, words, _ in cited:
        change = evidence.change
        if change.kind in (*INTERVENTIONS, Kind.STOP):
            # The restart that ended an outage tells of its cause, and is no part of it.
            is_timely = evidence.clue.cause == diagnosis.first.cause or evidence.time <= verdict.onset + ONE_MOMENT
            is_blamed = evidence.role == "cause" and is_timely
            found[change.began, change.component, change.kind] = _intervention(change, words, is_blamed)
    onset = _datetime(verdict.onset)
    nearest = sorted(found.values(), key=lambda each: (not each.is_blamed, abs(each.time - onset)))
    return tuple(sorted(nearest[:_MOST_CHANGES]))


def _intervention(change: Change, words: str, is_blamed: bool) -> Intervention:
    return Intervention(_datetime(change.began), change.component, words, is_blamed)


def _datetime(time: int) -> datetime:
    return datetime.fromtimestamp(time // SECOND, timezone.utc)


def _item(cited: Cited, diagnosed: Diagnosed) -> Json:
    change = cited.evidence.change
    return {
        "id": cited.evidence.id,
        "timestamp": str(Instant(cited.evidence.time)),
        "category": _CATEGORIES.get(change.kind) or _CATEGORIES.get(type(change.citation), "metrics"),
        "source": DIAGNOSE,
        "entity": "" if change.kind is Kind.BLACKOUT else change.component[:MOST_NAME],
        "summary": cited.claim[:_MOST_TEXT],
        "payload": diagnosed._asdict(),
    }
