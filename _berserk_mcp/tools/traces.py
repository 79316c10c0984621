"""Slow and failed requests, and the inside of one trace."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..core.context import Context
from ..core.errors import ArgumentError, shown
from ..core.queries import (
    BODY,
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    IS_SPAN,
    SERVICE,
    SPAN_FAILED,
    literal,
    one_of,
    service_is,
)
from ..core.replies import Row, Table
from ..core.results import Result, rounded
from ..core.sources import UNFINISHED, explain_no_data
from ..core.tools import ALSO_ON_AN_EMPTY_WINDOW, Param, tool
from ..core.windows import Window
from ..telemetry import fields, trace_ids
from ..telemetry.levels import level_name
from .fixed import WhyEmpty, listing, why_not_from, without_blank

_MOST_SPANS = 5000
_MOST_LOGS = 200
_ROOM_FOR_SPANS, _ROOM_BESIDE_LOGS = 8000, 6000  # bytes of the table, whose notes are long
_NEXT = "Give a trace_id to trace_analyze."
_SLOWEST, _NEWEST = 10, 20
_SERVICE = Param("service", "Exact service name")
_TRACE_ID = re.compile("[0-9A-Za-z]{1,64}")
_DETAIL_COLUMNS = f"""failed = iff({SPAN_FAILED}, 1, 0), problem, rpc_status = {fields.RPC_STATUS},
    http_status = {fields.HTTP_STATUS}, statement = {fields.STATEMENT}, url = {fields.URL}"""
_OPTIONAL = ("error", "http_status", "statement", "url")
_WIDTHS = {"body": 200, "statement": 160, "slowest_statement": 160, "url": 120}


def _why_no_spans(service: str | None, none_is: str) -> WhyEmpty:
    """`none_is` ends the sentence for when there are spans, but not the ones sought."""

    def explain(ctx: Context, window: Window) -> str:
        row = ctx.query(f"| where {_spans_of(service)} | summarize spans = count()", window).only_row
        if row["spans"]:
            whose = f" of {shown(service)}" if service else ""
            return f"None of the {row['spans']} spans{whose} {none_is}"
        if service:
            return why_not_from(service, f"{shown(service)} sent no spans. Try logs_for_service.")(ctx, window)
        no_spans = "No spans arrived in this window. They come from OpenTelemetry SDKs. Try errors_by_service."
        return explain_no_data(ctx, window) or no_spans

    return explain


def _spans_of(service: str | None) -> str:
    return f"{service_is(service)} and {IS_SPAN}" if service else IS_SPAN


def _is_named(name: str) -> str:
    return f"tostring(span_name) contains {literal(name)} or {fields.URL} contains {literal(name)}"


@tool(
    "Slowest requests",
    "The 10 SLOWEST requests, jobs or tests, with their trace ids. For failed ones use trace_find_errors.",
    "trace",
    [_SERVICE, Param("name", "Any span with this in its name or URL; default root spans")],
    since="1h",
    doctor_calls={**ALSO_ON_AN_EMPTY_WINDOW, "by name": {"name": "GET"}},
)
def trace_find_slow(ctx: Context, window: Window, service: str | None = None, name: str | None = None) -> Result:
    if name:
        is_sought = _is_named(name)
        why = _why_no_spans(service, f"has {shown(name)} in its name or URL. trace_operations gives their names.")
    elif service:  # one that stands behind another has no root spans, and its requests are those that answer a call
        is_sought = "isempty(parent_span_id) or tostring(span_kind) in ('SERVER', 'CONSUMER')"
        why = _why_no_spans(service, "is a root or answers a call.")
    else:
        is_sought = "isempty(parent_span_id)"
        why = _why_no_spans(service, "is a root: their callers' spans are not in this data.")
    pipeline = f"""
        | where {_spans_of(service)} and ({is_sought})
        | extend duration_ms = {DURATION_MS}
        | sort by duration_ms desc
        | take {_SLOWEST + 1}
        {fields.WITH_SPAN_PROBLEM}
        | project trace_id, span_name, duration_ms, timestamp, service = {SERVICE}, {_DETAIL_COLUMNS}
        | sort by duration_ms desc
    """
    table = ctx.query(pipeline, window, _SLOWEST)
    rows = without_blank(_detailed(ctx, table.rows), *_OPTIONAL)
    if not name:  # a span that is chosen by name may be a small part of its trace, whose statements are not its own
        rows = _with_slowest_statements(ctx, window, service, rows)
    notes = [_NEXT]
    if not name and not table.truncated:
        notes.append("For slow spans inside these, such as the tests of a run, give name.")
    return listing(ctx, window, rows, why, _SLOWEST, table.truncated, "slowest", notes, widths=_WIDTHS)


def _with_slowest_statements(ctx: Context, window: Window, service: str | None, spans: list[Row]) -> list[Row]:
    pipeline = f"""
        and {_spans_of(service)}
        | extend ms = {DURATION_MS}, statement = {fields.STATEMENT}
        | where isnotempty(statement)
        | summarize statements = count(), arg_max(ms, statement) by trace = tostring(trace_id)
    """
    slowest = {each["trace"]: each for each in _within_traces(ctx, window, spans, pipeline)}
    rows = []
    for span in spans:
        found = slowest.get(span["trace_id"], {"statements": None, "statement": "", "ms": None})
        rows.append(
            {
                **span,
                "statements": found["statements"],
                "slowest_statement": _on_one_line(ctx.redact(found["statement"])),
                "statement_ms": rounded(found["ms"], 3),
            }
        )
    return without_blank(rows, "statements", "slowest_statement", "statement_ms")


@tool(
    "Failed spans",
    "The 20 newest FAILED requests, calls or tests, with error, URL and trace id. For error logs use "
    "errors_by_service.",
    "trace",
    [_SERVICE, Param("name", "Part of a span's name or URL")],
    since="1h",
)
def trace_find_errors(ctx: Context, window: Window, service: str | None = None, name: str | None = None) -> Result:
    from ..logs import real_errors

    is_sought = f"{SPAN_FAILED} and ({_is_named(name)})" if name else SPAN_FAILED
    pipeline = f"""
        | where {_spans_of(service)} and {is_sought}
        | tail {_NEWEST + 1}
        {fields.WITH_SPAN_PROBLEM}
        | project trace_id, span_name, timestamp, service = {SERVICE}, duration_ms = {DURATION_MS}, span_id,
            {_DETAIL_COLUMNS}
        | sort by timestamp desc
    """
    table = ctx.query(pipeline, window, _NEWEST)
    rows = _detailed(ctx, table.rows)
    # Many frameworks mark the span as failed, and leave the reason to a log line.
    logged = f"""
        and {IS_LOG} and {IS_ERROR} and isnotempty(span_id)
        | extend said = coalesce({fields.LOG_ERROR}, {BODY})
        | summarize arg_min(timestamp, said) by trace = tostring(trace_id), span = tostring(span_id)
    """
    lines = _within_traces(ctx, window, [row for row in rows if not row["error"]], logged)
    said = real_errors.of_logs(ctx, [(line["said"], "") for line in lines])
    by_span = {(line["trace"], line["span"]): text for line, text in zip(lines, said)}
    for row in rows:
        row["error"] = row["error"] or by_span.get((row["trace_id"], row["span_id"]), "")
        del row["span_id"]
    named = f" and has {shown(name)} in its name or URL" if name else ""
    why = _why_no_spans(service, f"in this window is marked as failed{named}.")
    rows = without_blank(rows, *_OPTIONAL)
    return listing(ctx, window, rows, why, _NEWEST, table.truncated, "newest", [_NEXT], widths=_WIDTHS)


def _within_traces(ctx: Context, window: Window, spans: list[Row], pipeline: str) -> list[Row]:
    """Run it on the records of these spans' traces. It goes on from a `where`, and gives a column `trace`."""
    ids = sorted({span["trace_id"] for span in spans if _TRACE_ID.fullmatch(span["trace_id"] or "")})
    if not ids:
        return []
    # The id of the span's own spelling, for each that a log may have.
    own = {spelling: each for each in ids for spelling in trace_ids.spellings_in_logs(each)} | dict(zip(ids, ids))
    rows = ctx.query(f"| where {one_of('trace_id', own)} {pipeline}", window, _MOST_SPANS).rows
    return [{**row, "trace": own.get(row["trace"], row["trace"])} for row in rows]


def _detailed(ctx: Context, spans: list[Row]) -> list[Row]:
    """Spans with _DETAIL_COLUMNS, as answers show them."""
    from ..logs import real_errors

    errors = iter(real_errors.of_spans(ctx, [span for span in spans if span["failed"]]))
    texts = list({span[name] or "" for span in spans for name in ("statement", "url")})
    clean = dict(zip(texts, map(_on_one_line, ctx.redact(texts))))
    return [
        {
            **{
                name: cell for name, cell in span.items() if name not in ("failed", "problem", "rpc_status", *_OPTIONAL)
            },
            "error": next(errors) if span["failed"] else "",
            "http_status": int(span["http_status"]) if re.fullmatch("[0-9]{3}", span["http_status"] or "") else None,
            "statement": clean[span["statement"] or ""],
            "url": clean[span["url"] or ""],
        }
        for span in spans
    ]


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


@tool(
    "Analyze a trace",
    "ONE trace as a span tree with self time, repeated queries, errors and logs. Get the id from trace_find_slow or "
    "trace_find_errors.",
    "trace",
    [Param("trace_id", "Hex id", required=True)],
    since="30d",
)
def trace_analyze(ctx: Context, window: Window, trace_id: str) -> Result:
    from ..everyday import trace_tree
    from ..logs import real_errors

    if not _TRACE_ID.fullmatch(trace_id := trace_id.strip()):
        raise ArgumentError(f"A trace id is letters and digits, usually 32 of them, not {shown(trace_id)}.")
    found = _records_of(ctx, window, trace_id)
    if not found["spans"].rows and not ctx.incomplete and (longer := _longer_id(ctx, window, trace_id)):
        found = _records_of(ctx, window, longer)
    tree = trace_tree.as_tree(_detailed(ctx, found["spans"].rows))
    logs = found["logs"].rows
    for log, error in zip(logs, real_errors.of_logs(ctx, [(log.pop("problem"), log["body"]) for log in logs])):
        log["error"] = error
        log["severity_text"] = level_name(log["severity_text"], log.pop("severity_number"))
    notes = list(_what_is_missing(ctx, found))
    rows = trace_tree.condensed(tree, _ROOM_BESIDE_LOGS if logs else _ROOM_FOR_SPANS, _WIDTHS)
    if tree:
        notes += _findings(tree)
    if any(row["repeats"] for row in rows):
        notes.append("A row with `repeats` stands for that many like spans, and its times are their sum.")
    has_all_spans = sum(row["repeats"] or 1 for row in rows) == len(tree)
    if not has_all_spans:
        notes.append(
            f"These are the failed and the longest of {len(tree):,} spans. "
            "For every kind of span in it use trace_operations with where=trace_id=ID."
        )
    truncated = not has_all_spans or any(table.truncated for table in found.values())
    tables = {"rows": without_blank(rows, "repeats", *_OPTIONAL), "logs": without_blank(logs, "error")}
    return Result(tables, window, truncated, notes, widths=_WIDTHS)


def _what_is_missing(ctx: Context, found: dict[str, Table]) -> Iterator[str]:
    spans, logs = found["spans"], found["logs"]
    if ctx.incomplete:
        yield "A query did not finish, so spans and logs may be missing." if spans.rows or logs.rows else UNFINISHED
        return
    if spans.truncated:
        yield f"Only the {len(spans.rows)} failed and longest spans were read, so self times may be too long."
    if logs.truncated:
        yield f"Only the first {len(logs.rows)} logs were read."
    if not spans.rows:
        yield f"No span{'' if logs.rows else ' or log'} in this window has that trace id. Check it, and since."


def _records_of(ctx: Context, window: Window, trace_id: str) -> dict[str, Table]:
    spans_kql = f"""
        | where {one_of("trace_id", trace_ids.spellings(trace_id))} and {IS_SPAN}
        {fields.WITH_SPAN_PROBLEM}
        | project span_name, started = todatetime(start_time), duration_ms = {DURATION_MS}, span_id, parent_span_id,
            service = {SERVICE}, status = iff({SPAN_FAILED}, 'ERROR', tostring(status_code)), {_DETAIL_COLUMNS}
        | sort by failed desc, duration_ms desc, started asc
    """
    logs_kql = f"""
        | where {one_of("trace_id", trace_ids.spellings_in_logs(trace_id))} and {IS_LOG}
        | project timestamp, severity_text, severity_number, service = {SERVICE}, body = {BODY},
            problem = {fields.LOG_ERROR}
        | sort by timestamp asc
    """
    return ctx.side_by_side(
        {
            "spans": lambda: ctx.query(spans_kql, window, _MOST_SPANS),
            "logs": lambda: ctx.query(logs_kql, window, _MOST_LOGS),
        }
    )


def _longer_id(ctx: Context, window: Window, trace_id: str) -> str | None:
    """The id of the spans whose lower 64 bits a logger wrote. No index finds it, so this is asked last."""
    if not (half := trace_ids.as_lower_half(trace_id)):
        return None
    ends_so = fields.matches("tostring(trace_id)", f"{half}$")
    rows = ctx.query(f"| where {IS_SPAN} and {ends_so} | take 1 | project trace_id", window).rows
    return str(rows[0]["trace_id"]) if rows and _TRACE_ID.fullmatch(str(rows[0]["trace_id"])) else None


def _findings(tree: list[Row]) -> list[str]:
    from ..everyday.trace_tree import most_repeated

    def named(span: Row) -> str:
        return f"{shown(span['span_name'], 120)} in {shown(span['service'])} (span {shown(span['span_id'])})"

    slowest = max(tree, key=lambda span: span["self_ms"] or 0)
    findings = [f"The most self time, {slowest['self_ms']} ms, is spent by {named(slowest)}."]
    if repeated := most_repeated(tree):
        findings.append(
            f"{named(repeated.parent)} makes the same call {repeated.times:,} times, for {repeated.total_ms:.1f} ms in "
            f"all, as an N+1 does: {shown(repeated.call, 200)}."
        )
    if failed := [span for span in tree if span["status_code"] == "ERROR"]:
        deepest = max(failed, key=lambda span: span["depth"])
        findings.append(f"The deepest of {len(failed)} failed spans is {named(deepest)}.")
        if explained := [span for span in failed if span["error"]]:
            source = max(explained, key=lambda span: span["depth"])
            findings.append(f"The deepest error, of {named(source)}, is {shown(source['error'], 400)}.")
    if orphans := sum(not span["depth"] and bool(span["parent_span_id"]) for span in tree):
        findings.append(f"The trace is partial: {orphans} spans at depth 0 have a parent that is not in the data.")
    return findings


TOOLS = (trace_find_slow, trace_find_errors, trace_analyze)
