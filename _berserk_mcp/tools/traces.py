"""Slow and failed requests, and the inside of one trace."""

from __future__ import annotations

import re

from ..core.context import Context
from ..core.errors import ArgumentError, shown
from ..core.queries import BODY, DURATION_MS, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED, literal
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.sources import UNFINISHED, explain_no_data
from ..core.tools import Param, tool
from ..core.windows import Window
from ..telemetry.levels import level_name
from .fixed import WhyEmpty, fixed_query

_MOST_SPANS = 2000
_MOST_LOGS = 200
_NEXT = "Give a trace_id to trace_analyze."


def _why_no_spans(if_there_are_some: str) -> WhyEmpty:
    def explain(ctx: Context, window: Window) -> str:
        row = ctx.query(f"| where {IS_SPAN} | summarize spans = count()", window).only_row
        if row["spans"]:
            return if_there_are_some.format(row["spans"])
        no_spans = "No spans arrived in this window. They come from OpenTelemetry SDKs. Try errors_by_service."
        return explain_no_data(ctx, window) or no_spans

    return explain


trace_find_slow = fixed_query(
    name="trace_find_slow",
    title="Slowest requests",
    description="The 10 SLOWEST requests (root spans), with their trace ids. For failed ones use trace_find_errors.",
    group="trace",
    kql=f"""
        | where {IS_SPAN} and isempty(parent_span_id)
        | project trace_id, span_name, duration_ms = {DURATION_MS}, timestamp, service = {SERVICE}
        | sort by duration_ms desc
    """,
    since="1h",
    limit=10,
    kept="slowest",
    notes=[_NEXT],
    if_empty=_why_no_spans("None of the {} spans is a root: their callers' spans are not in this data."),
)

trace_find_errors = fixed_query(
    name="trace_find_errors",
    title="Failed spans",
    description="The 20 newest FAILED spans, with their trace ids. For error logs use errors_by_service.",
    group="trace",
    kql=f"""
        | where {IS_SPAN} and {SPAN_FAILED}
        | tail 21
        | project trace_id, span_name, timestamp, service = {SERVICE}, duration_ms = {DURATION_MS}
        | sort by timestamp desc
    """,
    since="1h",
    limit=20,
    kept="newest",
    notes=[_NEXT],
    if_empty=_why_no_spans("None of the {} spans in this window is marked as failed."),
)


@tool(
    "Analyze a trace",
    "ONE trace as a span tree with self time, and its logs. Get the id from trace_find_slow or trace_find_errors.",
    "trace",
    [Param("trace_id", "Hex id", required=True)],
    since="30d",
)
def trace_analyze(ctx: Context, window: Window, trace_id: str) -> Result:
    if not re.fullmatch("[0-9A-Za-z]{1,64}", trace_id := trace_id.strip()):
        raise ArgumentError(f"A trace id is letters and digits, usually 32 of them, not {shown(trace_id)}.")
    in_trace = f"| where trace_id in ({literal(trace_id.lower())}, {literal(trace_id)})"
    spans_kql = f"""
        {in_trace} and {IS_SPAN}
        | project span_name, started = todatetime(start_time), duration_ms = {DURATION_MS}, span_id, parent_span_id,
            service = {SERVICE}, status = iff({SPAN_FAILED}, 'ERROR', tostring(status_code))
        | sort by started asc
    """
    logs_kql = f"""
        {in_trace} and {IS_LOG}
        | project timestamp, severity_text, severity_number, service = {SERVICE}, body = {BODY}
        | sort by timestamp asc
    """
    found = ctx.side_by_side(
        {
            "spans": lambda: ctx.query(spans_kql, window, _MOST_SPANS),
            "logs": lambda: ctx.query(logs_kql, window, _MOST_LOGS),
        }
    )
    tree, logs = _tree(found["spans"].rows), found["logs"].rows
    for log in logs:
        log["severity_text"] = level_name(log["severity_text"], log.pop("severity_number"))
    if ctx.incomplete:
        notes = ["A query did not finish, so spans and logs may be missing." if tree or logs else UNFINISHED]
    else:
        notes = [f"Only the first {len(each.rows)} {name} were read." for name, each in found.items() if each.truncated]
    if tree:
        notes += _findings(tree)
    elif not ctx.incomplete:
        notes.append(f"No span{'' if logs else ' or log'} in this window has that trace id. Check it, and since.")
    truncated = any(table.truncated for table in found.values())
    return Result({"rows": tree, "logs": logs}, window, truncated, notes, widths={"body": 200})


def _tree(spans: list[Row]) -> list[Row]:
    """Each span after its parent, and siblings in the order that they started."""
    by_id = {span["span_id"] or place: span for place, span in enumerate(spans)}  # a span sent twice counts once
    children: dict[object, list[object]] = {}
    for key, span in by_id.items():
        children.setdefault(span["parent_span_id"] if span["parent_span_id"] in by_id else None, []).append(key)
    rows: dict[object, Row] = {}
    # All spans follow the roots, so that one whose parents form a loop is still shown.
    waiting = [(key, 0) for key in reversed([*children.get(None, []), *by_id])]
    while waiting:
        key, depth = waiting.pop()
        if key not in rows:
            span, below = by_id[key], [child for child in children.get(key, []) if child != key]
            rows[key] = {
                "depth": depth,
                "span_name": span["span_name"],
                "service": span["service"],
                "start_time": span["started"],
                "duration_ms": rounded(span["duration_ms"], 3),
                "self_ms": _self_ms(span, [by_id[child] for child in below]),
                "status_code": span["status"] or "UNSET",
                "span_id": span["span_id"],
                "parent_span_id": span["parent_span_id"],
            }
            waiting += [(child, depth + 1) for child in reversed(below)]
    return list(rows.values())


def _self_ms(span: Row, children: list[Row]) -> float | None:
    """The time in which no child ran. Children may overlap, or outlast their parent."""
    if span["duration_ms"] is None or span["started"] is None:
        return None
    covered = reached = 0.0
    for child in children:
        if child["started"] is not None and child["duration_ms"] is not None:
            start = (child["started"] - span["started"]) / 1e6
            end = min(start + child["duration_ms"], span["duration_ms"])
            covered += max(0.0, end - max(start, reached))
            reached = max(reached, end)
    return rounded(span["duration_ms"] - covered, 3)


def _findings(tree: list[Row]) -> list[str]:
    def named(span: Row) -> str:
        return f"{shown(span['span_name'], 120)} in {shown(span['service'])} (span {shown(span['span_id'])})"

    slowest = max(tree, key=lambda span: span["self_ms"] or 0)
    findings = [f"The most self time, {slowest['self_ms']} ms, is spent by {named(slowest)}."]
    if failed := [span for span in tree if span["status_code"] == "ERROR"]:
        findings.append(f"The deepest of {len(failed)} failed spans is {named(max(failed, key=lambda s: s['depth']))}.")
    if orphans := sum(not span["depth"] and bool(span["parent_span_id"]) for span in tree):
        findings.append(f"The trace is partial: {orphans} spans at depth 0 have a parent that is not in the data.")
    return findings


TOOLS = (trace_find_slow, trace_find_errors, trace_analyze)
