"""One service's newest records, and the newest severe logs of all."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import BODY, IS_ERROR, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED, service_is
from ..core.replies import Row
from ..core.results import Result
from ..core.tools import SERVICE_PARAM, tool
from ..core.windows import Window
from ..telemetry.fields import LOG_ERROR
from ..telemetry.levels import level_name
from .errors import why_no_errors
from .fixed import listing, pick, why_not_from, without_blank

_NO_LOGS = "The service sent metrics or spans in this window, but no logs."


@tool(
    "Logs of a service",
    "The 50 newest log lines of ONE service. With its failed spans use soc_timeline. To filter use search_logs.",
    "core",
    [SERVICE_PARAM],
    since="1h",
)
def logs_for_service(ctx: Context, window: Window, service: str) -> Result:
    found, truncated = _newest(ctx, window, f"{service_is(service)} and {IS_LOG}", 50)
    rows = [pick(row, "timestamp", "severity_text", "body", "fields", "log_event_id") for row in found]
    rows = without_blank(rows, "fields")
    return listing(ctx, window, rows, why_not_from(service, _NO_LOGS), None, truncated, "newest", widths={"body": 300})


@tool(
    "High-severity logs",
    "The newest ERROR and FATAL log lines across ALL services. For one service use soc_timeline.",
    "soc",
    since="1h",
)
def soc_high_severity_logs(ctx: Context, window: Window) -> Result:
    found, truncated = _newest(ctx, window, IS_ERROR, 60)
    rows = [pick(row, "timestamp", "severity_text", "service", "body", "fields", "log_event_id") for row in found]
    rows = without_blank(rows, "fields")
    notes = ["For all of them grouped by message use soc_repeated_errors."] if truncated else []
    return listing(ctx, window, rows, why_no_errors, None, truncated, "newest", notes, widths={"body": 240})


@tool(
    "Service timeline",
    "What ONE service did, newest first: its logs AND failed spans. For logs alone use logs_for_service.",
    "soc",
    [SERVICE_PARAM],
    since="6h",
)
def soc_timeline(ctx: Context, window: Window, service: str) -> Result:
    events = f"{service_is(service)} and ({IS_LOG} or ({IS_SPAN} and {SPAN_FAILED}))"
    found, truncated = _newest(ctx, window, events, 100)
    # Metric points would flood it, so they are left out. Their column stays for the original's clients.
    rows = [pick(row, "timestamp", "severity_text", "metric_name", "body", "fields") for row in found]
    rows = without_blank(rows, "fields")
    return listing(ctx, window, rows, why_not_from(service, _NO_LOGS), None, truncated, "newest", widths={"body": 200})


def _newest(ctx: Context, window: Window, where: str, most: int) -> tuple[list[Row], bool]:
    from ..logs import real_errors
    from ..logs.event_ids import EVENT_KEY, event_id
    from ..logs.gist import gist

    # tail finds the newest rows by index, in no promised order. A file's line orders those of one instant.
    pipeline = f"""
        | where {where}
        | tail {most + 1}
        | project timestamp, severity_text, severity_number, service = {SERVICE}, metric_name, span_name, trace_id,
            body = {BODY}, attributes, problem = {LOG_ERROR},
            line = tolong(source_line), event_key = {EVENT_KEY}
        | sort by timestamp desc, line desc
    """
    table = ctx.query(pipeline, window, most)
    bags = ctx.redact([row["attributes"] for row in table.rows])  # beside their keys, and before any is cut
    errors = real_errors.of_logs(ctx, [(row["problem"], row["body"]) for row in table.rows])
    for row, attributes, error in zip(table.rows, bags, errors):
        row["fields"] = "" if row["span_name"] else gist(attributes, row["body"] or "", error)
        row["severity_text"] = level_name(row["severity_text"], row["severity_number"])
        row["log_event_id"] = event_id(row["event_key"])
        if row["span_name"]:
            row["severity_text"], row["body"] = "FAILED SPAN", f"{row['span_name']} (trace {row['trace_id']})"
    return table.rows, table.truncated


TOOLS = (logs_for_service, soc_high_severity_logs, soc_timeline)
