"""One service's health: what it sent, and a verdict with every reason for it."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.context import Context
from ..core.queries import (
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    IS_METRIC,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    NO_LEVEL,
    SPAN_FAILED,
    service_is,
    time_literal,
)
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import SERVICE_PARAM, tool
from ..core.windows import MILLISECOND, MINUTE, Window, describe_length
from .fixed import listing, pick, why_not_from
from .recency import end_of_data, roughly

_LATELY = 5 * MINUTE
_COUNTED = {
    "logs": IS_LOG,
    "metrics": IS_METRIC,
    "errors": IS_ERROR,
    "troubles": IS_WARNING_OR_WORSE,
    "unlevelled": NO_LEVEL,
    "spans": IS_SPAN,
}

_Findings = Iterator[tuple[str, str]]  # a verdict, and the reason for it


@tool(
    "Service health",
    "Is ONE service healthy, down or recovered? Its errors, latency and signs of life against its own past. "
    "For the cause use `diagnose`.",
    "sre",
    [SERVICE_PARAM],
    since="1h",
)
def sre_service_health(ctx: Context, window: Window, service: str) -> Result:
    from ..changes.counts import SHORTEST_SILENCE
    from ..health import failures, troubles

    end = end_of_data(ctx, window)
    *totals, periods = ctx.queries(window, *_queries(service, end - _LATELY))
    health = {name: cell for table in totals for name, cell in table.only_row.items()}
    past = troubles.examine(ctx, window, end, service)
    if not health["total"] and not past.is_called:
        return listing(ctx, window, [], why_not_from(service, "Its first records have only just arrived. Ask again."))
    failed = next(iter(failures.read(ctx, window, end, service)[0]), failures.Failures(service))
    lately, earlier = (next((row for row in periods.rows if row["late"] == late), None) for late in (1, 0))
    findings = [
        *failed.findings,
        *(() if past.was_slow else _of_latency(lately, earlier)),
        *past.findings,
        *_of_gaps(ctx, health, end, failed.share_of == "requests"),
    ]
    if ctx.incomplete:  # what was not read may show that it goes on
        findings = [("unknown" if verdict == "recovered" else verdict, reason) for verdict, reason in findings]
    findings.sort(key=lambda finding: failures.WORST_FIRST.index(finding[0]))
    verdict, notes = findings[0][0] if findings else "ok", [reason for _, reason in findings]
    if verdict == "ok":
        notes.append("Nothing is worse than earlier in this window. What was slow or full throughout is not judged.")
    elif verdict in ("down", "page", "investigate"):
        notes.append("The cause may lie in another service. To find it use `diagnose`.")
    if (age := (ctx.now if window.all_data else min(window.until, ctx.now)) - end) > SHORTEST_SILENCE:
        notes.append(f"The files hold nothing about the last {roughly(age)}, so this verdict is about the past.")
    row = {
        "service": service,
        "verdict": verdict,
        **pick(health, "total", "logs", "metrics", "errors"),
        "warnings": health["troubles"] - health["errors"],
        "peak_errors_per_minute": failed.peak,
        "last_error": failed.last_error,
        **pick(health, "spans", "failed_spans"),
        "p50_ms": rounded(health["p50"]),
        "p95_ms": rounded(health["p95"]),
        "last_seen": health["last_seen"],
        **failed.figures(),
    }
    return Result({"rows": [row]}, window, ctx.incomplete, notes)


def _queries(service: str, late: int) -> list[str]:
    mine = f"| where {service_is(service)}"
    counts = ", ".join(f"{name} = countif({test})" for name, test in _COUNTED.items())
    spans = f"""
        {mine} and {IS_SPAN}
        | extend ms = {DURATION_MS}
        | summarize failed_spans = countif({SPAN_FAILED}), p50 = percentile(ms, 50), p95 = percentile(ms, 95)
    """
    return [
        f"{mine} | summarize total = count(), {counts}, first_seen = min(timestamp), last_seen = max(timestamp)",
        spans,
        f"{spans}, spans = count() by late = iff(timestamp >= {time_literal(late)}, 1, 0) | take 2",
    ]


def _of_latency(lately: Row | None, earlier: Row | None) -> _Findings:
    from ..changes.counts import has_slowed

    if not lately or not earlier:
        return
    calls = min(lately["spans"], earlier["spans"])
    for rank in ("p50", "p95"):
        now, before = lately[rank] or 0, earlier[rank] or 0
        if has_slowed(before * MILLISECOND, now * MILLISECOND, calls):
            figures = f"its spans' {rank} is {now:.0f} ms in the last {describe_length(_LATELY)}, from {before:.0f} ms"
            yield "investigate", f"It has slowed: {figures}. See trace_find_slow."
            return


def _of_gaps(ctx: Context, health: Row, end: int, has_requests: bool) -> _Findings:
    """What keeps the absence of errors from meaning health."""
    from ..changes.counts import has_fallen_silent

    if has_fallen_silent(health["total"], health["first_seen"], health["last_seen"], end):
        cause = "it may be down" + ", or its file may end there" * ctx.settings.source.embedded
        yield "silent", f"It sent nothing in the last {roughly(end - health['last_seen'])} of the data: {cause}."
    if not health["total"]:
        yield "ok", "It sends no telemetry, so it is judged by what its callers see."
    elif not health["spans"] and not health["logs"]:
        yield "unknown", "It sent only metrics, so failures would not show here."
    elif 2 * health["unlevelled"] > health["logs"]:
        reason = f"{health['unlevelled']} of its {health['logs']} logs state no level, so their failures do not count."
        yield "ok" if health["spans"] or has_requests else "unknown", f"{reason} Read them with search_logs."
    if ctx.incomplete:
        yield "unknown", "A query did not finish, so errors may be missing."


TOOLS = (sre_service_health,)
