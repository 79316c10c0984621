"""Store a diagnosis as an investigation, to which a client can add what only it can see."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from ..changes.model import Kind, Traces
from ..core.context import Context
from ..core.results import Json
from ..core.windows import SECOND, Instant
from ..investigation import store
from ..investigation.causes import UNKNOWN
from ..investigation.intake import MOST_NAME
from ..investigation.model import DIAGNOSE, Conclusion, Diagnosed, Incident
from ..root_cause.rules import INTERVENTIONS, RULES, Part
from ..root_cause.run import Diagnosis
from ..telemetry.model import Announcement, LogPattern, Operation, SpanError
from .conclusion import Told, supporting

_CATEGORIES: dict[Kind | type, str] = {
    Kind.DEPLOY: "deployment_events",
    Kind.RELOAD: "configuration_changes",
    Kind.FLAG: "configuration_changes",
    Kind.RESTART: "infrastructure_events",
    Kind.SILENCE: "infrastructure_events",
    Kind.QUIET: "infrastructure_events",
    Announcement: "application_logs",
    LogPattern: "application_logs",
    Operation: "trace_events",
    SpanError: "trace_events",
    Traces: "trace_events",
}


def keep(ctx: Context, diagnosis: Diagnosis, told: Sequence[Told], question: str | None, fields: Json) -> str:
    """The investigation's id. Each item carries its cause as a value, so the postmortem agrees with the diagnosis."""
    first, onset = diagnosis.first, diagnosis.verdict.onset
    times = min(onset, diagnosis.given_onset or onset), diagnosis.compared.until
    start, end = map(_datetime, times)
    support = {
        evidence.id: hypothesis
        for hypothesis in (first.hypotheses if first.cause != UNKNOWN else [])
        for evidence in supporting(hypothesis.cause, first, told)
    }
    items = []
    for each in told:
        evidence, kind = each.evidence, each.evidence.change.kind
        # Another service's unrelated trouble would widen the blast radius. A later release is there to be cleared.
        if evidence.role != "coincident" or (kind in INTERVENTIONS and evidence.time > onset):
            cause, share, _ = support.get(evidence.id, ("", 0.0, False))
            items.append(_item(each, Diagnosed(cause, round(share, 3), RULES[kind].part is not Part.CIRCUMSTANCE)))
    concluded = _concluded(ctx, diagnosis, fields)
    session = store.start(ctx, Incident(question or "What went wrong?", diagnosis.focus, start, end, "", concluded))
    return store.submit(ctx, session.id, items).id


def _concluded(ctx: Context, diagnosis: Diagnosis, fields: Json) -> Conclusion:
    compared, coverage = diagnosis.compared, diagnosis.system.telemetry.coverage
    onset, ended = (_datetime(fields[name]) if fields[name] else None for name in ("onset", "ended"))
    return Conclusion(
        component=diagnosis.first.component,
        cause=diagnosis.first.cause,
        onset=onset,
        ended=ended,
        seen_until=_datetime(
            min(compared.until, max((each.last for each in coverage.values()), default=compared.until))
        ),
        summary=fields["summary"],
        origin=(ctx.services.runner.label, str(compared.since), str(compared.until)),
    )


def _datetime(time: int) -> datetime:
    return datetime.fromtimestamp(time // SECOND, timezone.utc)


def _item(told: Told, verdict: Diagnosed) -> Json:
    change = told.evidence.change
    return {
        "id": told.evidence.id,
        "timestamp": str(Instant(told.evidence.time)),
        "category": _CATEGORIES.get(change.kind) or _CATEGORIES.get(type(change.citation), "metrics"),
        "source": DIAGNOSE,
        "entity": "" if change.kind is Kind.BLACKOUT else change.component[:MOST_NAME],
        "summary": told.claim[:1000],
        "payload": verdict._asdict(),
    }
