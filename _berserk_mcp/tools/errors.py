"""Error logs: who has them, how fast they come, and what they say."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import IS_ERROR, IS_FATAL, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED, one_of
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import explain_no_data
from ..core.tools import tool
from ..core.windows import MINUTE, Instant, Window, bucket_for, describe_length
from .fixed import fixed_query, listing, without_blank

INVESTIGATE_PER_MINUTE = 10
PAGE_PER_MINUTE = 50
REPEATED_HITS = 5
INVESTIGATE_HITS = 50
RATE_RULE = f"Over {INVESTIGATE_PER_MINUTE} errors in a minute is 'investigate', and over {PAGE_PER_MINUTE} is 'page'."

_MOST_MESSAGES = 40
_MOST_RATE_ROWS = 180  # three services for an hour, by the minute
_MOST_CHARTED = 6


def rate_verdict(peak_per_minute: int) -> str:
    return (
        "page"
        if peak_per_minute > PAGE_PER_MINUTE
        else "investigate"
        if peak_per_minute > INVESTIGATE_PER_MINUTE
        else "ok"
    )


def why_no_errors(ctx: Context, window: Window) -> str:
    """No errors is good news only if there were logs, with levels, to have them."""
    pipeline = f"""
        | summarize logs = countif({IS_LOG}), failed_spans = countif({IS_SPAN} and {SPAN_FAILED}),
            unlevelled = countif({IS_LOG} and isempty(severity_text) and isnull(severity_number))
    """
    (row,) = ctx.query(pipeline, window).rows
    if not row["logs"]:
        reason = explain_no_data(ctx, window) or "No logs arrived in this window, so errors cannot be counted."
    elif row["unlevelled"]:
        reason = (
            f"None of the {row['logs']} logs is marked as an error, but {row['unlevelled']} state no level, so they "
            "may still report failures. Read their patterns with search_logs."
        )
    else:
        reason = f"None of the {row['logs']} logs in this window is an error."
    if row["failed_spans"]:
        reason += f" {row['failed_spans']} spans failed. See trace_find_errors."
    return reason


errors_by_service = fixed_query(
    name="errors_by_service",
    title="Errors by service",
    description="HOW MANY error logs each service has, most first. For the lines use logs_for_service.",
    kql=f"""
        | where {IS_ERROR}
        | summarize errors = count(), fatal = countif({IS_FATAL}), first_seen = min(timestamp),
            last_seen = max(timestamp) by service = {SERVICE}
        | sort by errors desc, service asc
    """,
    since="1h",
    kept="worst",
    if_empty=why_no_errors,
)


@tool(
    "Error rate",
    "Errors PER MINUTE by service: rising or falling, and whether to page. For totals use errors_by_service.",
    "sre",
    since="1h",
)
def sre_error_rate(ctx: Context, window: Window) -> Result:
    by_minute = f"| summarize n = count() by service = {SERVICE}, minute = bin(timestamp, 1m)"
    worst = f"""
        | where {IS_ERROR} {by_minute}
        | summarize errors = sum(n), arg_max(n, minute) by service
        | project service, errors, peak_per_minute = n, peak_minute = minute
        | sort by peak_per_minute desc, errors desc, service asc
    """
    totals = ctx.query(worst, window, 30)
    if not totals.rows:
        return listing(ctx, window, [], why_no_errors, truncated=totals.truncated)
    services = [{**row, "verdict": rate_verdict(row["peak_per_minute"])} for row in totals.rows]
    charted = [row["service"] for row in services[:_MOST_CHARTED] if _can_be_quoted(row["service"])]
    bucket = bucket_for(window, _MOST_RATE_ROWS // max(1, len(charted)))
    step = describe_length(bucket)
    series = f"""
        | where {IS_ERROR} and {one_of(SERVICE, charted or [""])} {by_minute}
        | summarize errors = sum(n), peak = max(n) by service, start = bin(minute, {step})
    """
    table = ctx.query(series, window, 2 * _MOST_RATE_ROWS)
    found = {(row["service"], row["start"]): row for row in table.rows}
    # KQL counts bins from the year 1, so a bin of several days need not start where Unix time would put it.
    anchor = table.rows[0]["start"] if table.rows else 0
    rows: list[Row] = []
    for start in reversed(range(window.since - (window.since - anchor) % bucket, window.until, bucket)):
        for service in charted:
            counts = found.get((service, start), {"errors": 0, "peak": 0})
            peak = {"peak_per_minute": counts["peak"]} if bucket > MINUTE else {}
            rows.append({"service": service, "minute": Instant(start), "errors": counts["errors"], **peak})
    notes = [f"The verdict is on the worst minute. {RATE_RULE}"]
    notes += [f"To cover the window, each row sums {step}. Narrow the window for single minutes."] * (bucket > MINUTE)
    partial = len(charted) < len(services)
    notes += [f"The rows cover the {len(charted)} worst services. For another use sre_service_health."] * partial
    fields = {"bucket": step, "services": services, "rows": rows}
    return Result(fields, window, partial or totals.truncated or table.truncated, notes)


def _can_be_quoted(service: str) -> bool:
    return service.isprintable() and not ("'" in service and '"' in service)


@tool(
    "Top error messages",
    "WHAT the errors say: the commonest messages per service, with ids and numbers masked.",
    "sre",
    since="1h",
)
def sre_top_error_messages(ctx: Context, window: Window) -> Result:
    rows, truncated = _messages(ctx, window, per_service=True)
    rows = [{"service": row.pop("services")[0], **row} for row in rows]
    return listing(ctx, window, rows, why_no_errors, _MOST_MESSAGES, truncated, "commonest", [_HITS_RULE], _WIDTHS)


@tool(
    "Repeated errors",
    f"Error messages seen over {REPEATED_HITS} times across all services: brute force, crash loops, probes.",
    "soc",
    since="6h",
)
def soc_repeated_errors(ctx: Context, window: Window) -> Result:
    messages, truncated = _messages(ctx, window, per_service=False)
    rows = [{**row, "services": _few(row["services"])} for row in messages if row["hits"] > REPEATED_HITS]
    rare = f"There are {sum(row['hits'] for row in messages)} errors, but none came over {REPEATED_HITS} times."
    why = (lambda *_: f"{rare} Read them with soc_high_severity_logs.") if messages else why_no_errors
    return listing(ctx, window, rows, why, _MOST_MESSAGES, truncated, "commonest", [_HITS_RULE], _WIDTHS)


_HITS_RULE = f"One message over {INVESTIGATE_HITS} times is 'investigate'. Give a log_event_id to get_log_detail."
_WIDTHS = {"msg": 160, "example": 160}


def _messages(ctx: Context, window: Window, per_service: bool) -> tuple[list[Row], bool]:
    from ..diagnosis.patterns import CUT_SHORT, find_patterns

    found = find_patterns(ctx, window, IS_ERROR, per_service)
    ctx.warnings += [CUT_SHORT] * found.truncated
    rows = [
        {
            "msg": pattern.template,
            "hits": pattern.lines,
            "first_seen": pattern.first_seen,
            "last_seen": pattern.last_seen,
            "verdict": "investigate" if pattern.lines > INVESTIGATE_HITS else "below threshold",
            "services": [service for service, _ in pattern.services.most_common()],
            "example": "" if pattern.example == pattern.template else pattern.example,
            "log_event_id": pattern.log_event_id,
        }
        for pattern in found.patterns
    ]
    return without_blank(rows, "example"), found.truncated


def _few(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


TOOLS = (errors_by_service, sre_error_rate, sre_top_error_messages, soc_repeated_errors)
