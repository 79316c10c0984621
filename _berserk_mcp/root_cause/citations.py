"""How to fetch a finding's evidence again: its records' ids or its series, and a query for the compared window."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError
from ..core.queries import BODY, DURATION_MS, IS_LOG, NO_SERVICE, SERVICE, SPAN_FAILED, literal, one_of
from ..core.results import Json
from ..core.windows import SECOND, Window, between, bucket_for, describe_length
from ..logs.event_ids import EVENT_KEY, event_id, message_of
from . import queries
from .findings import Examples, Finding, Kind
from .telemetry import Lifetime, Metric, Operation, Pattern, Trace
from .wording import quoted

_MOST_HASHES = 3  # of a pattern's groups, the largest first


class Line(NamedTuple):
    log_event_id: str
    message: str  # redacted


def cite(
    ctx: Context, window: Window, findings: Mapping[str, Finding], lines: Mapping[str, Line], traces: Sequence[Trace]
) -> dict[str, Json]:
    bucket = f"timestamp = bin(timestamp, {describe_length(bucket_for(window, 60, SECOND))})"
    edges = {name: partial(_edge_record, ctx, window, each) for name, each in findings.items() if _is_edge(each)}
    edge_ids = ctx.side_by_side(edges)
    cited = {}
    for name, finding in findings.items():
        logged = [lines[name].log_event_id] if name in lines else []
        ids = edge_ids.get(name) or {
            "log_event_ids": logged,
            "trace_ids": _trace_ids(finding, traces),
            "metric": _series(finding),
        }
        query = f"{ctx.settings.table} | {_query(finding, bucket)} | take 200"
        cited[name] = {**{key: value for key, value in ids.items() if value}, "query": query}
    return cited


def _is_edge(finding: Finding) -> bool:
    """Whether it is about records beginning or ceasing to come, and not about what they say."""
    return isinstance(finding.source, Lifetime) or finding.kind in (Kind.SILENCE, Kind.BLACKOUT)


def _edge_record(ctx: Context, window: Window, finding: Finding) -> Json:
    """The first record of a new version or instance, or the last before a silence."""
    conditions = [queries.is_after(finding.began - 0.001)]
    if isinstance(finding.source, Lifetime):
        second = int(finding.began) * SECOND
        window = between(second - SECOND, second + 2 * SECOND)  # it may lie before the part that was compared
        conditions += [_is(SERVICE, finding.service), f"not({queries.is_after(finding.began + 0.001)})"]
        conditions += [_is(queries.VERSION, finding.source.version)] if finding.source.version else []
    elif finding.kind is Kind.SILENCE:
        conditions.append(f"({_is(SERVICE, finding.service)} or {_is(queries.OWNER, finding.service)})")
    pipeline = f"""
        | where {" and ".join(conditions)}
        | sort by timestamp desc
        | project event_key = iff({IS_LOG}, {EVENT_KEY}, ''), trace = tostring(trace_id),
          name = tostring(metric_name), service = {queries.OWNER}"""
    for row in ctx.query(pipeline, window, 1).rows:
        if row["event_key"]:
            return {"log_event_ids": [event_id(row["event_key"])]}
        if row["name"]:
            return {"metric": {"name": row["name"], "service": row["service"]}}
        if row["trace"]:
            return {"trace_ids": [row["trace"]]}
    return {}


def first_lines(ctx: Context, window: Window, findings: Mapping[str, Finding]) -> dict[str, Line]:
    """The first line of each finding's spell, in one query."""
    conditions = {
        name: f"{_lines_of(finding.source)} and {queries.is_after(finding.began - 0.001)}"
        for name, finding in findings.items()
        if isinstance(finding.source, Pattern)
    }
    if not conditions:
        return {}
    distinct = list(dict.fromkeys(conditions.values()))
    services = " or ".join(
        {_is(SERVICE, f.source.service): 0 for f in findings.values() if isinstance(f.source, Pattern)}
    )
    pipeline = f"""
        | where {IS_LOG} and ({services}) and ({queries.NOTABLE_LOGS})
        | extend spell = case({", ".join(f"{condition}, {n}" for n, condition in enumerate(distinct))}, -1)
        | where spell >= 0
        | extend event_key = {EVENT_KEY}
        | summarize arg_min(timestamp, event_key) by spell"""
    firsts = {
        distinct[row["spell"]]: Line(event_id(row["event_key"]), ctx.redact(message_of(row["event_key"])))
        for row in ctx.query(pipeline, window, len(distinct)).rows
    }
    return {name: firsts[condition] for name, condition in conditions.items() if condition in firsts}


def requoted(findings: Mapping[str, Finding], lines: Mapping[str, Line]) -> dict[str, str]:
    """A finding quotes any line of its pattern. This gives its text with the line that is cited instead."""
    return {
        finding.text: finding.text.replace(quoted(finding.source.example), quoted(lines[name].message))
        for name, finding in findings.items()
        if name in lines and isinstance(finding.source, Pattern)
    }


def _trace_ids(finding: Finding, traces: Sequence[Trace]) -> list[str]:
    source = finding.source
    if not isinstance(source, Operation):
        return list(source.trace_ids) if isinstance(source, Examples) else []
    spans = [
        (span.duration, trace.trace_id)
        for trace in traces
        for span in trace.spans
        if (span.service, span.name) == (source.service, source.name)
        and span.start + span.duration >= finding.began
        and (span.failed or finding.kind is not Kind.FAILURES)
    ]
    return list(dict.fromkeys(trace_id for _, trace_id in sorted(spans, reverse=True)))[:2]


def _series(finding: Finding) -> Json:
    metric = finding.source
    if not isinstance(metric, Metric):
        return {}
    fields = {"name": metric.name, "service": metric.service, "peer": metric.peer, "state": metric.state}
    return {name: value for name, value in fields.items() if value}


def _query(finding: Finding, bucket: str) -> str:
    source = finding.source
    in_order = "sort by timestamp asc"
    if isinstance(source, Pattern):
        return f"where {_lines_of(source)} | summarize lines = count() by {bucket} | {in_order}"
    if isinstance(source, Metric):
        owner = SERVICE if source.is_named else queries.OWNER
        points = f"{_is('metric_name', source.name)} and {_is(owner, source.service)}"
        points += f" and {_is(queries.METRIC_PEER, source.peer)}" if source.peer else ""
        figures = "value = max(todouble(value))"
        if source.is_histogram:
            figures = "total = max(todouble(sum)), calls = max(todouble(count))"
        series = "series = tostring(attributes), " if source.state or source.is_histogram or source.is_rate else ""
        return f"where {points} | summarize {figures} by {series}{bucket} | sort by timestamp desc"
    if isinstance(source, Operation):
        spans = f"{_is(SERVICE, source.service)} and {_is('span_name', source.name)}"
        figure = f"failed = countif({SPAN_FAILED})" if finding.kind is Kind.FAILURES else f"ms = avg({DURATION_MS})"
        return f"where {spans} | summarize calls = count(), {figure} by {bucket} | {in_order}"
    if isinstance(source, Examples):
        columns = f"service = {SERVICE}, span_name, ms = {DURATION_MS}, body"
        return f"where {one_of('trace_id', source.trace_ids[:1])} | {in_order} | project timestamp, {columns}"
    seen = "summarize first_seen = min(timestamp), last_seen = max(timestamp)"
    if isinstance(source, Lifetime):
        key = f"instance = {queries.INSTANCE}" if finding.kind is Kind.RESTART else f"version = {queries.VERSION}"
        return f"where {_is(SERVICE, source.service)} | {seen} by {key}"
    return f"{seen} by service = {queries.OWNER} | sort by last_seen asc"


def _is(field: str, text: str) -> str:
    """A name that KQL cannot quote widens the query instead of failing the diagnosis."""
    try:
        return f"isempty({field})" if text == NO_SERVICE else f"{field} == {literal(text)}"
    except ArgumentError:
        return f"isnotempty({field})"


def _lines_of(pattern: Pattern) -> str:
    conditions = [
        _is(SERVICE, pattern.service),
        one_of(f"tostring(log_template_hash({BODY}))", pattern.hashes[:_MOST_HASHES]),
    ]
    # The hash masks digits, which may be all that tells two codes apart.
    if pattern.error_code and pattern.error_code in pattern.example:
        conditions.append(f"tostring(body) contains {literal(pattern.error_code)}")
    return " and ".join(conditions)
