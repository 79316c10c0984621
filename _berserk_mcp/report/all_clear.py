"""The answer when no incident is found. No data, too little data and healthy data are three different answers."""

from __future__ import annotations

from ..changes.statistics import sides, total
from ..core.results import Json
from ..core.windows import whole_second
from ..root_cause.run import Diagnosis
from ..telemetry.levels import ERROR
from ..telemetry.model import TRACES
from .claims import claim
from .figures import excerpt

_TOO_FEW_RECORDS = 20
_WORTH_A_MENTION = 0.15  # a candidate's score


def nothing_found(diagnosis: Diagnosis) -> tuple[Json, list[str]]:
    telemetry, verdict, at = diagnosis.system.telemetry, diagnosis.verdict, diagnosis.given_onset
    records = sum(coverage.records for coverage in telemetry.coverage.values())
    notes = ["Trouble that began before the window looks normal in it. If you suspect that, give an earlier since."]
    if not records:
        summary = "There is no telemetry in this window, so nothing can be said about it."
        notes = ["Widen the window. If there should be data, suspect the telemetry pipeline."]
    elif at is not None and all(coverage.first >= at for coverage in telemetry.coverage.values()):
        summary = "There is no telemetry from before the onset to compare with, so nothing can be said."
        notes = ["Give an earlier since, or leave out at."]
    elif diagnosis.is_sparse:
        summary = "Nothing was found, but the metrics have too few samples before or after the onset to show a change."
        notes = ["Widen the window with since and until."]
    elif records < _TOO_FEW_RECORDS:
        summary = f"Nothing was found, but there are too few records to show a change: {records}."
    elif diagnosis.others:
        subject = f" in {diagnosis.focus}" if diagnosis.focus else ""
        period = " at that time" if diagnosis.understood else ""
        elsewhere = ", ".join(dict.fromkeys(each.candidates[0].component for each in diagnosis.others))
        summary = f"Nothing was found{subject}{period}. The window has other trouble, in {elsewhere}."
    else:
        summary = f"Nothing was found: no change in {records:,} records is clear enough to call an incident."
        summary += _errors(diagnosis)
        if TRACES in telemetry.coverage:
            notes.append("For what is slow throughout, use trace_operations.")
    if telemetry.unlevelled:
        summary += f" Some log lines ({telemetry.unlevelled:,}) state no level, so a failure shows only by its words."
    if verdict.score >= _WORTH_A_MENTION:
        first = diagnosis.first
        notes.append(
            f"The largest change, too slight to call an incident, is in {first.component}: "
            f"{excerpt(claim(first.reasons[0].change), 300)}. To look into it, give at={whole_second(verdict.onset)}."
        )
    lists: Json = {name: [] for name in ("suspects", "hypotheses", "possibilities", "timeline", "evidence")}
    lists |= {"impact": None, "seen_before": [], "recurs": None}
    fields = {"summary": summary, "onset": None, "ended": None, "settled": False, "session_id": None, **lists}
    return {**fields, "recommendations": {"short_term": [], "long_term": []}}, notes


def _errors(diagnosis: Diagnosis) -> str:
    """The counts themselves, so that the reader can judge them."""
    telemetry = diagnosis.system.telemetry
    lines = sorted(point for pattern in telemetry.patterns if pattern.severity >= ERROR for point in pattern.points)
    spans = sorted(point for error in telemetry.span_errors for point in error.points)
    if not (lines or spans):
        return ""
    coverage = telemetry.coverage.values()
    middle = (min(each.first for each in coverage) + max(each.last for each in coverage)) // 2
    before, after = (f"{total(side):,.0f}" for side in sides(lines or spans, diagnosis.given_onset or middle))
    what = "error lines" if lines else "failed spans"
    if diagnosis.given_onset:
        return f" There are {what}: {before} before the onset and {after} after it."
    return f" There are {what}: {before} in the first half of the data and {after} in the second."
