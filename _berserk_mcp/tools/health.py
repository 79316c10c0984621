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
from ..core.windows import MINUTE, SECOND, Window, describe_length
from .errors import RATE_RULE, rate_verdict
from .fixed import listing, pick, why_not_from
from .recency import end_of_data, roughly

FAILED_SPAN_PERCENT = 5

_LATELY = 5 * MINUTE
_LEAST_FAILURES = 3  # in those minutes; fewer may be chance
_MILLISECOND = SECOND // 1000
_WORST_FIRST = ("page", "investigate", "silent", "some errors", "unknown", "ok")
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
    "Is ONE service healthy? Its errors, failed spans, latency and last sign of life, with a verdict. "
    "For the cause use `diagnose`.",
    "sre",
    [SERVICE_PARAM],
    since="1h",
)
def sre_service_health(ctx: Context, window: Window, service: str) -> Result:
    from ..changes.counts import SHORTEST_SILENCE

    end = end_of_data(ctx, window)
    *totals, periods = ctx.queries(window, *_queries(service, end - _LATELY))
    health = {name: cell for table in totals for name, cell in table.only_row.items()}
    if not health["total"]:
        return listing(ctx, window, [], why_not_from(service, "Its first records have only just arrived. Ask again."))
    lately, earlier = (next((row for row in periods.rows if row["late"] == late), None) for late in (1, 0))
    findings = [
        *_of_logs(health),
        *_of_failures(health, lately),
        *_of_latency(lately, earlier),
        *_of_gaps(ctx, health, end),
    ]
    findings.sort(key=lambda finding: _WORST_FIRST.index(finding[0]))
    verdict, notes = findings[0][0] if findings else "ok", [reason for _, reason in findings]
    if verdict == "ok":
        notes.append("No error log and no failed span. Steady slowness, CPU and memory are not judged.")
    if (age := (ctx.now if window.all_data else min(window.until, ctx.now)) - end) > SHORTEST_SILENCE:
        notes.append(f"The files hold nothing about the last {roughly(age)}, so this verdict is about the past.")
    row = {
        "service": service,
        "verdict": verdict,
        **pick(health, "total", "logs", "metrics", "errors"),
        "warnings": health["troubles"] - health["errors"],
        "peak_errors_per_minute": health["peak"] or 0,
        **pick(health, "last_error", "spans", "failed_spans"),
        "p50_ms": rounded(health["p50"]),
        "p95_ms": rounded(health["p95"]),
        "last_seen": health["last_seen"],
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
        f"""
            {mine} and {IS_ERROR}
            | summarize n = count(), newest = max(timestamp) by minute = bin(timestamp, 1m)
            | summarize peak = max(n), last_error = max(newest)
        """,
        spans,
        f"{spans}, spans = count() by late = iff(timestamp >= {time_literal(late)}, 1, 0) | take 2",
    ]


def _of_logs(health: Row) -> _Findings:
    if health["peak"]:
        rate = rate_verdict(health["peak"])
        quiet = health["last_seen"] - health["last_error"]
        ended = f" It then ran {roughly(quiet)} with none, so it may be over." if quiet > _LATELY else ""
        reason = f"{health['errors']} error logs, {health['peak']} in the worst minute.{ended} {RATE_RULE}"
        yield "some errors" if rate == "ok" else rate, f"{reason} Read them with search_logs, level=error."


def _of_failures(health: Row, lately: Row | None) -> _Findings:
    """An outage that has just begun is a small share of the window, so its last minutes are judged apart."""
    if not health["failed_spans"]:
        return
    percent = 100 * health["failed_spans"] / health["spans"]
    reason = f"{percent:.1f}% of its spans failed"
    if lately and lately["spans"] < health["spans"]:
        late_percent = 100 * lately["failed_spans"] / lately["spans"]
        reason += f", and {late_percent:.1f}% in the last {describe_length(_LATELY)}"
        percent = max(percent, late_percent if lately["failed_spans"] >= _LEAST_FAILURES else 0)
    verdict = "investigate" if percent > FAILED_SPAN_PERCENT else "some errors"
    yield verdict, f"{reason}; over {FAILED_SPAN_PERCENT}% is 'investigate'."


def _of_latency(lately: Row | None, earlier: Row | None) -> _Findings:
    from ..changes.counts import has_slowed

    if not lately or not earlier:
        return
    calls = min(lately["spans"], earlier["spans"])
    for rank in ("p50", "p95"):
        now, before = lately[rank] or 0, earlier[rank] or 0
        if has_slowed(before * _MILLISECOND, now * _MILLISECOND, calls):
            figures = f"its spans' {rank} is {now:.0f} ms in the last {describe_length(_LATELY)}, from {before:.0f} ms"
            yield "investigate", f"It has slowed: {figures}. See trace_find_slow."
            return


def _of_gaps(ctx: Context, health: Row, end: int) -> _Findings:
    """What keeps the absence of errors from meaning health."""
    from ..changes.counts import has_fallen_silent

    if has_fallen_silent(health["total"], health["first_seen"], health["last_seen"], end):
        cause = "it may be down" + ", or its file may end there" * ctx.settings.source.embedded
        yield "silent", f"It sent nothing in the last {roughly(end - health['last_seen'])} of the data: {cause}."
    if not health["spans"] and not health["logs"]:
        yield "unknown", "It sent only metrics, so failures would not show here."
    elif 2 * health["unlevelled"] > health["logs"]:
        reason = f"{health['unlevelled']} of its {health['logs']} logs state no level, so their failures do not count."
        yield "ok" if health["spans"] else "unknown", f"{reason} Read them with search_logs."
    if ctx.incomplete:
        yield "unknown", "A query did not finish, so errors may be missing."


TOOLS = (sre_service_health,)
