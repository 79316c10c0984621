"""How to fetch a change's evidence again: its records' ids or its series, and a query for the compared window."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..access import login_queries
from ..access.lines import mentions
from ..access.logins import Attack
from ..changes.model import Change, Citation, Crashed, Kind, Rerouting, Traces
from ..core.context import Context
from ..core.queries import (
    BODY,
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    SERVICE,
    SPAN_FAILED,
    one_of,
    time_range,
)
from ..core.results import Json
from ..core.windows import SECOND, Window, between, bucket_for, describe_length
from ..logs.event_ids import EVENT_KEY, event_id
from ..telemetry import fields, queries
from ..telemetry.model import Announcement, Lifetime, LoggedRequests, LogPattern, Metric, Operation, SpanError, Trace
from ..telemetry.patterns import Sample, read_sample
from ..telemetry.selectors import equals, lines_of, points_of, spans_of

_MOST_TRACES = 2
_FAILING = (Kind.FAILURES, Kind.REROUTED)
_MICROSECOND = 1000  # as fine as a query can give a time


class Cited(NamedTuple):
    fields: Json  # `query`, and one of `log_event_ids`, `trace_ids` and `metric`
    line: Sample | None = None  # the cited log line, redacted


def cite(ctx: Context, window: Window, changes: Sequence[Change], traces: Sequence[Trace]) -> list[Cited]:
    """Each record is looked for at the moment when its change began, so these queries read next to nothing."""
    bucket = f"timestamp = bin(timestamp, {describe_length(bucket_for(window, 60, SECOND))})"
    jobs = {str(n): partial(_first_record, ctx, change, traces) for n, change in enumerate(changes)}
    return [
        found._replace(fields={**found.fields, "query": f"{ctx.settings.table} | {_query(change, bucket)} | take 200"})
        for change, found in zip(changes, ctx.side_by_side(jobs).values())
    ]


def _records(change: Change) -> Citation:
    return change.citation.calls if isinstance(change.citation, Rerouting) else change.citation


def _first_record(ctx: Context, change: Change, traces: Sequence[Trace]) -> Cited:
    citation = _records(change)
    if isinstance(citation, Metric):
        peer = citation.peer.name or citation.peer.address
        series = {"name": citation.name, "service": citation.service, "peer": peer, "state": citation.state}
        return Cited({"metric": {name: value for name, value in series.items() if value}})
    if isinstance(citation, (Traces, SpanError, Operation)):
        trace_ids = list(dict.fromkeys(filter(None, _trace_ids(change, citation, traces))))[:_MOST_TRACES]
        return Cited({"trace_ids": trace_ids} if trace_ids else {})
    if isinstance(citation, (LogPattern, Announcement)):
        return _first_line(ctx, change.began, citation)
    if isinstance(citation, Attack):
        return _first_login(ctx, change, citation)
    return _edge_record(ctx, change)


def _at(time: int) -> tuple[str, Window]:
    return time_range(time, time + _MICROSECOND), between(time, time + 1)


def _first_line(ctx: Context, began: int, citation: LogPattern | Announcement) -> Cited:
    moment, window = _at(began)
    pipeline = f"| where {moment} and {equals(SERVICE, citation.service)}"
    if isinstance(citation, Announcement):
        sample = f"strcat('{queries.SEPARATOR}', {BODY})"
        pipeline += f" and {IS_LOG} and {one_of(queries.FIRST_LINE_KEY, [citation.key])} | extend example = {sample}"
    else:
        keys = one_of("line_key", citation.keys[:100]) if citation.keys else IS_ERROR
        pipeline += f"{queries.NOTABLE_LOGS} | where {keys}"
    pipeline += f" | project event_key = {EVENT_KEY}, example | sort by event_key asc"
    for row in ctx.query(pipeline, window, 1).rows:
        return Cited({"log_event_ids": [event_id(row["event_key"])]}, read_sample(ctx.redact(row["example"])))
    return Cited({})


def _first_login(ctx: Context, change: Change, attack: Attack) -> Cited:
    """The attack's first failure, or the success that ended it."""
    moment, window = _at(change.began)
    pipeline = login_queries.lines_with(change.kind is Kind.BREAK_IN, attack.source.client, f"| where {moment}")
    rows = ctx.query(pipeline, window, 1).rows
    return Cited({"log_event_ids": [event_id(row["event_key"]) for row in rows]} if rows else {})


def _edge_record(ctx: Context, change: Change) -> Cited:
    """The first record of a new version, instance or surge, or the last before a silence."""
    moment, window = _at(change.began)
    conditions = [moment]
    if isinstance(change.citation, Lifetime) and change.citation.version:
        conditions.append(equals(fields.VERSION, change.citation.version))
    if isinstance(change.citation, Crashed):
        conditions.append(one_of(SERVICE, change.citation.services))
    elif change.kind is not Kind.BLACKOUT:
        conditions.append(f"({equals(SERVICE, change.component)} or {equals(fields.OWNER, change.component)})")
    pipeline = f"""
        | where {" and ".join(conditions)}
        | project event_key = iff({IS_LOG}, {EVENT_KEY}, ''), trace = tostring(trace_id),
          name = tostring(metric_name), service = {fields.OWNER}
        | sort by event_key desc"""
    for row in ctx.query(pipeline, window, 1).rows:
        if row["event_key"]:
            return Cited({"log_event_ids": [event_id(row["event_key"])]})
        if row["name"]:
            return Cited({"metric": {"name": row["name"], "service": row["service"]}})
        if row["trace"]:
            return Cited({"trace_ids": [row["trace"]]})
    return Cited({})


def _trace_ids(change: Change, citation: Traces | SpanError | Operation, traces: Sequence[Trace]) -> Sequence[str]:
    if isinstance(citation, Traces):
        return citation.trace_ids
    if isinstance(citation, SpanError):
        return [each for point, each in zip(citation.points, citation.trace_ids) if point.time >= change.began]
    spans = [
        (span.duration, trace.trace_id)
        for trace in traces
        for span in trace.spans
        if (span.service, span.name) == (citation.service, citation.name)
        and span.start + span.duration >= change.began
        and (span.failed or change.kind not in _FAILING)
    ]
    return [trace_id for _, trace_id in sorted(spans, reverse=True)]


def _query(change: Change, bucket: str) -> str:
    citation = _records(change)
    in_order = "sort by timestamp asc"
    if isinstance(citation, (LogPattern, Announcement)):
        return f"where {lines_of(citation)} | summarize lines = count() by {bucket} | {in_order}"
    if isinstance(citation, Attack):
        client = citation.source.client
        its_lines = mentions([client]) if client else equals(SERVICE, citation.source.services[0])
        return f"where {its_lines} | summarize lines = count() by {bucket} | {in_order}"
    if isinstance(citation, LoggedRequests):
        took = f"lines = count(), ms = avg({queries.REQUEST_MS})"
        return f"where {equals(SERVICE, citation.service)} | summarize {took} by {bucket} | {in_order}"
    if isinstance(citation, Metric):
        return _metric_query(citation, bucket)
    if isinstance(citation, (Operation, SpanError)):
        is_failure = isinstance(citation, SpanError) or change.kind in _FAILING
        figure = f"failed = countif({SPAN_FAILED})" if is_failure else f"ms = avg({DURATION_MS})"
        return f"where {spans_of(citation)} | summarize calls = count(), {figure} by {bucket} | {in_order}"
    if isinstance(citation, Traces):
        columns = f"service = {SERVICE}, span_name, ms = {DURATION_MS}, body"
        return f"where {one_of('trace_id', citation.trace_ids[:1])} | {in_order} | project timestamp, {columns}"
    seen = "summarize first_seen = min(timestamp), last_seen = max(timestamp)"
    if isinstance(citation, Lifetime):
        key = f"instance = {fields.INSTANCE}" if change.kind is Kind.RESTART else f"version = {fields.VERSION}"
        return f"where {equals(SERVICE, citation.service)} | {seen} by {key}"
    return f"{seen} by service = {fields.OWNER} | sort by last_seen asc"


def _metric_query(metric: Metric, bucket: str) -> str:
    figures = "value = max(todouble(value))"
    if metric.is_histogram:
        figures = "total = max(todouble(sum)), calls = max(todouble(count))"
    has_series = metric.state or metric.peer or metric.is_histogram or metric.is_rate
    series = "series = tostring(attributes), " if has_series else ""
    return f"where {points_of(metric)} | summarize {figures} by {series}{bucket} | sort by timestamp desc"
