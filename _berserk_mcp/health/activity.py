"""What each service sent, and how long its spans took."""

from __future__ import annotations

from typing import NamedTuple

from ..core.context import Context
from ..core.queries import (
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    IS_METRIC,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    NO_LEVEL,
    SERVICE,
    SPAN_FAILED,
    service_is,
    time_literal,
)
from ..core.windows import MINUTE, Instant, Window
from ..telemetry.fields import IS_SERVED
from ..telemetry.rows import service_of

LATELY = 5 * MINUTE
_MOST_SERVICES = 100
_MOST_TIMED = 10_000  # rows of times, which come in another order than the services' counts
_COUNTED = {
    "logs": IS_LOG,
    "metrics": IS_METRIC,
    "errors": IS_ERROR,
    "warnings_or_worse": IS_WARNING_OR_WORSE,
    "unlevelled": NO_LEVEL,
    "spans": IS_SPAN,
    "failed_spans": f"{IS_SPAN} and {SPAN_FAILED}",
}


class Times(NamedTuple):
    spans: int = 0
    p50_ms: float | None = None
    p95_ms: float | None = None


class Activity(NamedTuple):
    total: int = 0
    logs: int = 0
    metrics: int = 0
    errors: int = 0
    warnings_or_worse: int = 0
    unlevelled: int = 0
    spans: int = 0
    failed_spans: int = 0
    first_seen: Instant | None = None
    last_seen: Instant | None = None
    requests: Times = Times()  # of the spans that serve one, or of all if none does
    lately: Times = Times()  # of all spans
    earlier: Times = Times()


def read(ctx: Context, window: Window, end: int, service: str | None = None) -> tuple[dict[str, Activity], bool]:
    """That of one service, or of those with the most failures, and whether others were left out."""
    mine = f"| where {service_is(service)}" if service else ""
    counts = f"""{mine}
        | summarize total = count(), {", ".join(f"{name} = countif({test})" for name, test in _COUNTED.items())},
          first_seen = min(timestamp), last_seen = max(timestamp) by service = {SERVICE}
        | extend failures = errors + failed_spans
        | sort by failures desc, total desc"""
    splits = (IS_SERVED, f"timestamp >= {time_literal(end - LATELY)}")
    timings = [
        f"""{mine} | where {IS_SPAN} | extend ms = {DURATION_MS}
            | summarize spans = count(), p50 = percentile(ms, 50), p95 = percentile(ms, 95)
              by service = {SERVICE}, holds = iff({test}, 1, 0)"""
        for test in splits
    ]
    totals, *timed = ctx.queries(window, counts, *timings, limit=_MOST_TIMED)
    is_served, is_late = (
        {(service_of(row), bool(row["holds"])): Times(row["spans"], row["p50"], row["p95"]) for row in table.rows}
        for table in timed
    )
    found = {}
    for row in totals.rows[:_MOST_SERVICES]:
        name = service_of(row)
        found[name] = Activity(
            **{column: row[column] for column in ("total", *_COUNTED, "first_seen", "last_seen")},
            requests=is_served.get((name, True)) or is_served.get((name, False), Times()),
            lately=is_late.get((name, True), Times()),
            earlier=is_late.get((name, False), Times()),
        )
    return found, len(totals.rows) > _MOST_SERVICES
