"""Error logs: who has them, how fast they come, and what they say."""

from __future__ import annotations

import re

from ..core.context import Context
from ..core.fitting import ROOM
from ..core.queries import IS_ERROR, IS_FATAL, IS_LOG, IS_SPAN, NO_LEVEL, NO_SERVICE, SERVICE, SPAN_FAILED, one_of
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import MOST_SERVICES, explain_no_data
from ..core.tools import ALSO_ON_AN_EMPTY_WINDOW, tool
from ..core.windows import MINUTE, Instant, Window, bucket_for, describe_length
from ..core.wording import first_few
from .fixed import labelled, listing, some_of, without_blank
from .recency import end_of_data

REPEATED_HITS = 5
INVESTIGATE_HITS = 50

_MOST_MESSAGES = 40
_MOST_RATE_ROWS = 180  # three services for an hour, by the minute
_RATE_BYTES = ROOM - 1100  # its notes are longer than most
_MOST_RATED, _MOST_CHARTED = 20, 6


def why_no_errors(ctx: Context, window: Window) -> str:
    """No errors is good news only if there were logs, with levels, to have them."""
    pipeline = f"""
        | summarize logs = countif({IS_LOG}), failed_spans = countif({IS_SPAN} and {SPAN_FAILED}),
            unlevelled = countif({NO_LEVEL})
    """
    row = ctx.query(pipeline, window).only_row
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


@tool(
    "Errors by service",
    "HOW MANY error logs each service has, most first. For the lines use logs_for_service.",
    "core",
    since="1h",
    doctor_calls=ALSO_ON_AN_EMPTY_WINDOW,
)
def errors_by_service(ctx: Context, window: Window) -> Result:
    # Logs with no level come too, in rows of their own: their service would else look free of errors.
    pipeline = f"""
        | where {IS_ERROR} or {NO_LEVEL}
        | summarize errors = count(), fatal = countif({IS_FATAL}), first_seen = min(timestamp),
            last_seen = max(timestamp) by service = {SERVICE}, unlevelled = iff({NO_LEVEL}, 1, 0)
        | sort by unlevelled asc, errors desc, service asc
    """
    rows: list[Row] = []
    unknown: list[Row] = []
    notes = []
    for row in ctx.query(pipeline, window, MOST_SERVICES).rows:
        (unknown if row.pop("unlevelled", 0) else rows).append(labelled(row))
    if unknown:
        notes.append(
            f"{sum(row['errors'] for row in unknown)} logs state no level and are not counted, though they may report "
            f"failures. They come from {some_of([row['service'] for row in unknown])}. Read them with search_logs."
        )
    return listing(ctx, window, rows, why_no_errors, 200, kept="worst", notes=notes)


@tool(
    "Error rate",
    "Error logs PER MINUTE for each service: rising or falling, and whether to page. For totals use errors_by_service.",
    "sre",
    since="1h",
)
def sre_error_rate(ctx: Context, window: Window) -> Result:
    from ..health import failures

    found, has_more = failures.read(ctx, window, end_of_data(ctx, window))
    failing = sorted((each for each in found if each.has_any), key=lambda each: each.precedence)
    if not failing:
        return listing(ctx, window, [], why_no_errors)
    services = [
        {
            "service": each.service,
            "errors": each.errors,
            "peak_per_minute": each.peak,
            "peak_minute": each.peak_minute,
            "last_error": each.last_error,
            "verdict": "ok" if each.verdict == "some errors" else each.verdict,
            **each.figures(),
        }
        for each in failing[:_MOST_RATED]
    ]
    names = ["" if each.service == NO_SERVICE else each.service for each in failing[:_MOST_RATED]]
    charted = [name for name in names[:_MOST_CHARTED] if "\0" not in name]  # no query can hold a NUL
    bucket = bucket_for(window, _buckets_that_fit(names, charted))
    step = describe_length(bucket)
    notes = [
        f"{failures.RATE_RULE} {failures.SHARE_RULE} So is a clear rise over the service's own past. "
        "'recovered' was one of these and is back to usual. Shares are of requests, or else of logs. "
        "A service that is down or slow may log no error. For that use sre_service_health."
    ]
    if bucket > MINUTE:
        notes.append(f"To cover the window, each row sums {step}. Narrow the window for single minutes.")
    if window.until % bucket:
        notes.append(f"The newest rows cover only part of their {step}, so a lower count there is not a fall.")
    if len(charted) < len(services):
        notes.append(f"The rows cover the {len(charted)} worst services. For another use sre_service_health.")
    if has_more or len(failing) > _MOST_RATED:
        notes.append("More services may have errors. For all of them use errors_by_service.")
    fields = {"bucket": step, "services": services, "rows": _series(ctx, window, charted, bucket) if charted else []}
    return Result(fields, window, len(charted) < len(services) or ctx.incomplete, notes)


def _buckets_that_fit(listed: list[str], charted: list[str]) -> int:
    """A result that is cut to fit loses its last rows, which here are the earliest. So long names get wider buckets."""
    room = _RATE_BYTES - sum(len(name.encode()) + 135 for name in listed)
    fitting = room // max(1, sum(len((name or NO_SERVICE).encode()) + 36 for name in charted))
    return max(1, min(fitting, _MOST_RATE_ROWS // max(1, len(charted))))


def _series(ctx: Context, window: Window, services: list[str], bucket: int) -> list[Row]:
    """Each service's errors in every bucket, empty ones too, newest first."""
    from ..health.failures import BY_MINUTE

    pipeline = f"""
        | where {IS_ERROR} and {one_of(SERVICE, services)} {BY_MINUTE}
        | summarize errors = sum(n), peak = max(n) by service, start = bin(minute, {describe_length(bucket)})
    """
    table = ctx.query(pipeline, window, 2 * _MOST_RATE_ROWS)
    found = {(row["service"], row["start"]): row for row in table.rows}
    # Backends count bins from different origins, so a bin of several days need not start where Unix time would put it.
    anchor = table.rows[0]["start"] if table.rows else 0
    rows: list[Row] = []
    for start in reversed(range(window.since - (window.since - anchor) % bucket, window.until, bucket)):
        for service in services:
            counts = found.get((service, start), {"errors": 0, "peak": 0})
            peak = {"peak_per_minute": counts["peak"]} if bucket > MINUTE else {}
            rows.append(labelled({"service": service, "minute": Instant(start), "errors": counts["errors"], **peak}))
    return rows


@tool(
    "Top error messages",
    "WHAT the errors say: the commonest messages and exceptions per service, with ids and numbers masked.",
    "sre",
    since="1h",
)
def sre_top_error_messages(ctx: Context, window: Window) -> Result:
    rows, truncated = _messages(ctx, window, IS_ERROR, per_service=True)
    rows = [{"service": row.pop("services")[0], **row} for row in rows]
    return listing(
        ctx, window, rows, why_no_errors, _MOST_MESSAGES, truncated, "commonest", [_HITS_RULE], widths=_WIDTHS
    )


@tool(
    "Repeated errors",
    f"Errors and failed logins seen over {REPEATED_HITS} times: crash loops, probes. For WHO tries use soc_logins.",
    "soc",
    since="6h",
)
def soc_repeated_errors(ctx: Context, window: Window) -> Result:
    from ..access.login_queries import is_failed_login

    # An auth log states no levels, and most other programs take a failed login for less than an error.
    messages, truncated = _messages(ctx, window, f"{IS_ERROR} or {is_failed_login()}", per_service=False)
    rows = [{**row, "services": first_few(row["services"], 3)} for row in messages if row["hits"] > REPEATED_HITS]
    hits = sum(row["hits"] for row in messages)
    rare = f"There are {hits} errors or failed logins, but none came over {REPEATED_HITS} times."
    why = (lambda *_: f"{rare} Read them with soc_high_severity_logs or soc_logins.") if messages else why_no_errors
    return listing(ctx, window, rows, why, _MOST_MESSAGES, truncated, "commonest", [_HITS_RULE], widths=_WIDTHS)


_HITS_RULE = f"One message over {INVESTIGATE_HITS} times is 'investigate'. Give a log_event_id to get_log_detail."
# An export without the rendered message has only markup to show.
_BARE_FAILED_LOGON = r"(?is)[<{].*?event\W?(?:id|code)\W[^<]{0,30}?\b4625\b"
_FAILED_LOGON = "An account failed to log on (Windows event 4625)"
_WIDTHS = {"msg": 160, "example": 160}


def _messages(ctx: Context, window: Window, where: str, per_service: bool) -> tuple[list[Row], bool]:
    from ..logs.patterns import CUT_SHORT, find_patterns

    found = find_patterns(ctx, window, where, per_service, per_error=per_service)
    if found.truncated:
        ctx.warnings.append(CUT_SHORT)
    rows = [
        {
            "msg": _FAILED_LOGON if re.match(_BARE_FAILED_LOGON, pattern.example) else pattern.template,
            "error": pattern.errors[0][0] if pattern.errors else "",
            "hits": pattern.lines,
            "error_code": "" if (pattern.error_code or "") in pattern.template else pattern.error_code,
            "first_seen": pattern.first_seen,
            "last_seen": pattern.last_seen,
            "verdict": "investigate" if pattern.lines > INVESTIGATE_HITS else "below threshold",
            "services": [service for service, _ in pattern.services.most_common()],
            "example": "" if pattern.example == pattern.template else pattern.example,
            "log_event_id": pattern.log_event_id,
        }
        for pattern in found.patterns
    ]
    return without_blank(rows, "error", "error_code", "example"), found.truncated


TOOLS = (errors_by_service, sre_error_rate, sre_top_error_messages, soc_repeated_errors)
