"""The answer when no incident is found. No data, too little data and healthy data are three different answers."""

from __future__ import annotations

from ..core.results import Json
from ..core.windows import SECOND, Instant
from .evidence import instant
from .locate import Located, is_sparse
from .telemetry import ERROR
from .wording import excerpt

_TOO_FEW_RECORDS = 20
_WORTH_A_MENTION = 0.2  # a suspect's score


def nothing_found(located: Located, at: Instant | None) -> tuple[Json, list[str]]:
    telemetry, verdict = located.analysis.telemetry, located.verdict
    records = sum(coverage.records for coverage in telemetry.coverage.values())
    notes = ["Trouble that began before the window looks normal in it. If you suspect that, give an earlier since."]
    if not records:
        summary = "There is no telemetry in this window, so nothing can be said about it."
        notes = ["Widen the window. If there should be data, suspect the telemetry pipeline."]
    elif at is not None and all(coverage.first >= at / SECOND for coverage in telemetry.coverage.values()):
        summary = "There is no telemetry from before the onset to compare with, so nothing can be said."
        notes = ["Give an earlier since, or leave out at."]
    elif at is not None and is_sparse(located, at):
        summary = "Nothing was found, but the metrics have too few samples before or after the onset to show a change."
        notes = ["Widen the window with since and until."]
    elif records < _TOO_FEW_RECORDS:
        summary = f"Nothing was found, but there are too few records to show a change: {records}."
    else:
        summary = f"Nothing was found: no service changed for the worse in {records:,} records."
        if errors := sum(n for pattern in telemetry.patterns if pattern.level == ERROR for _, n in pattern.points):
            summary += f" Among them are error lines ({errors:,.0f}), but no clear rise in them."
    if telemetry.unlevelled:
        summary += f" Some log lines ({telemetry.unlevelled:,}) state no level, so failures among them would not show."
    if verdict.score >= _WORTH_A_MENTION:
        first = verdict.suspects[0]
        time = instant(int(verdict.onset))
        notes.append(
            f"The largest change, too slight to call an incident, is in {first.service}: "
            f"{excerpt(first.reasons[0].finding.text)}. To look into it, give at={time}."
        )
    lists: Json = {name: [] for name in ("suspects", "hypotheses", "possibilities", "timeline", "evidence")}
    advice: Json = {"short_term": [], "long_term": []}
    fields = {"summary": summary, "onset": None, "settled": False, "session_id": None, **lists}
    return {**fields, "recommendations": advice}, notes
