"""One service's newest records and its health, and the newest severe logs of all."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import (
    BODY,
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    IS_METRIC,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    SERVICE,
    SPAN_FAILED,
    level_name,
    service_is,
)
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.sources import explain_unknown_service
from ..core.tools import SERVICE_PARAM, tool
from ..core.windows import MINUTE, Window
from .errors import RATE_RULE, rate_verdict, why_no_errors
from .fixed import WhyEmpty, listing

FAILED_SPAN_PERCENT = 5
_SILENCE = 10 * MINUTE


@tool(
    "Logs of a service",
    "The 50 newest log lines of ONE service. To filter or summarise logs use search_logs.",
    "core",
    [SERVICE_PARAM],
    since="1h",
)
def logs_for_service(ctx: Context, window: Window, service: str) -> Result:
    found, truncated = _newest(ctx, window, f"{service_is(service)} and {IS_LOG}", 50)
    rows = [_pick(row, "timestamp", "severity_text", "body", "log_event_id") for row in found]
    return listing(ctx, window, rows, _why_no_logs(service), None, truncated, "newest", widths={"body": 300})


@tool(
    "High-severity logs",
    "The newest ERROR and FATAL log lines across ALL services. For one service use soc_timeline.",
    "soc",
    since="1h",
)
def soc_high_severity_logs(ctx: Context, window: Window) -> Result:
    found, truncated = _newest(ctx, window, IS_ERROR, 60)
    rows = [_pick(row, "timestamp", "severity_text", "service", "body", "log_event_id") for row in found]
    notes = ["For all of them grouped by message use soc_repeated_errors."] * truncated
    return listing(ctx, window, rows, why_no_errors, None, truncated, "newest", notes, {"body": 240})


@tool(
    "Service timeline",
    "What ONE service did, newest first: its logs and failed spans. For forensics.",
    "soc",
    [SERVICE_PARAM],
    since="6h",
)
def soc_timeline(ctx: Context, window: Window, service: str) -> Result:
    events = f"{service_is(service)} and ({IS_LOG} or ({IS_SPAN} and {SPAN_FAILED}))"
    found, truncated = _newest(ctx, window, events, 100)
    # Metric points would flood it, so they are left out. Their column stays for the original's clients.
    rows = [_pick(row, "timestamp", "severity_text", "metric_name", "body") for row in found]
    return listing(ctx, window, rows, _why_no_logs(service), None, truncated, "newest", widths={"body": 200})


@tool(
    "Service health",
    "Is ONE service healthy? Its errors, failed spans, latency and last sign of life, with a verdict. "
    "For the cause use `diagnose`.",
    "sre",
    [SERVICE_PARAM],
    since="1h",
)
def sre_service_health(ctx: Context, window: Window, service: str) -> Result:
    counted = {
        "logs": IS_LOG,
        "metrics": IS_METRIC,
        "errors": IS_ERROR,
        "troubles": IS_WARNING_OR_WORSE,
        "levelled": "isnotempty(severity_text) or isnotnull(severity_number)",
        "spans": IS_SPAN,
    }
    counts = ", ".join(f"{name} = countif({test})" for name, test in counted.items())
    rollup = f"""
        | where {service_is(service)}
        | summarize total = count(), {counts}, first_seen = min(timestamp), last_seen = max(timestamp)
    """
    rate = f"""
        | where {service_is(service)} and {IS_ERROR}
        | summarize n = count(), newest = max(timestamp) by minute = bin(timestamp, 1m)
        | summarize peak = max(n), last_error = max(newest)
    """
    spans = f"""
        | where {service_is(service)} and {IS_SPAN}
        | extend ms = {DURATION_MS}
        | summarize failed_spans = countif({SPAN_FAILED}), p50 = percentile(ms, 50), p95 = percentile(ms, 95)
    """
    tables = ctx.queries(window, rollup, rate, spans)
    found = {name: cell for table in tables for row in table.rows for name, cell in row.items()}
    truncated = any(table.truncated for table in tables)
    if not found.get("total"):
        return listing(ctx, window, [], _why_no_logs(service), truncated=truncated)
    verdict, reasons = _judge(found, min(window.until, (ctx.extent() or window).until, ctx.now))
    row = {
        "service": service,
        "verdict": "unknown" if truncated and verdict == "ok" else verdict,
        **_pick(found, "total", "logs", "metrics", "errors"),
        "warnings": found["troubles"] - found["errors"],
        "peak_errors_per_minute": found["peak"] or 0,
        **_pick(found, "last_error", "spans", "failed_spans"),
        "p50_ms": rounded(found["p50"]),
        "p95_ms": rounded(found["p95"]),
        "last_seen": found["last_seen"],
    }
    return Result({"rows": [row]}, window, truncated, reasons)


def _judge(health: Row, end: int) -> tuple[str, list[str]]:
    """The worst verdict that applies, and every reason."""
    findings = []
    if health["errors"]:
        rate = rate_verdict(health["peak"])
        reason = f"{health['errors']} error logs, {health['peak']} in the worst minute. {RATE_RULE}"
        findings.append(("some errors" if rate == "ok" else rate, f"{reason} Read them with sre_top_error_messages."))
    if health["failed_spans"]:
        percent = 100 * health["failed_spans"] / health["spans"]
        reason = f"{percent:.1f}% of its spans failed; over {FAILED_SPAN_PERCENT}% is 'investigate'."
        findings.append(("investigate" if percent > FAILED_SPAN_PERCENT else "some errors", reason))
    # A service that reports rarely is not silent between two reports.
    usual_gap = (health["last_seen"] - health["first_seen"]) / max(1, health["total"] - 1)
    if health["total"] > 1 and (gap := end - health["last_seen"]) > max(_SILENCE, 10 * usual_gap):
        findings.append(
            ("silent", f"It sent nothing in the last {gap // MINUTE} minutes of the window: it may be down.")
        )
    if not health["levelled"] and not health["spans"]:
        findings.append(
            ("unknown", "It sent no spans and no logs that state a level, so failures would not show here.")
        )
    order = ("page", "investigate", "silent", "some errors", "unknown")
    findings.sort(key=lambda finding: order.index(finding[0]))
    return (findings[0][0], [reason for _, reason in findings]) if findings else ("ok", [])


def _newest(ctx: Context, window: Window, where: str, most: int) -> tuple[list[Row], bool]:
    from ..diagnosis.event_ids import EVENT_KEY, event_id

    # tail finds the newest rows by index, in no promised order. A file's line orders those of one instant.
    pipeline = f"""
        | where {where}
        | tail {most + 1}
        | project timestamp, severity_text, severity_number, service = {SERVICE}, metric_name, span_name, trace_id,
            body = {BODY}, line = tolong(source_line), event_key = {EVENT_KEY}
        | sort by timestamp desc, line desc
    """
    table = ctx.query(pipeline, window, most)
    for row in table.rows:
        row["severity_text"] = level_name(row["severity_text"], row["severity_number"])
        row["log_event_id"] = event_id(row["event_key"])
        if row["span_name"]:
            row["severity_text"], row["body"] = "FAILED SPAN", f"{row['span_name']} (trace {row['trace_id']})"
    return table.rows, table.truncated


def _pick(row: Row, *columns: str) -> Row:
    return {name: row[name] for name in columns}


def _why_no_logs(service: str) -> WhyEmpty:
    return lambda ctx, window: (
        explain_unknown_service(ctx, window, service)
        or "The service sent metrics or spans in this window, but no logs."
    )


TOOLS = (logs_for_service, sre_service_health, soc_high_severity_logs, soc_timeline)
