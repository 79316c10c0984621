"""Requests, operations and the calls between services."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import did_you_mean, shown
from ..core.queries import IS_SPAN
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import Param, Tool, tool
from ..core.windows import Window
from ..core.wording import counted, first_few
from .filter_params import KEYWORD, RAISE_LIMIT, SERVICE, WHERE, limit_param
from .fixed import because, listing, without_blank

if TYPE_CHECKING:
    from ..everyday.subtrees import Subtrees
    from ..everyday.timed import Timed

_ROWS = 30
_MOST_EDGES = 100
_NOTABLE_SHARE = 0.02  # of the costliest operation's time; to name a call below it would send the reader astray
_WIDTHS = {"operation": 240}
_NO_SPANS = (
    "There are no such spans in this window. They come from OpenTelemetry SDKs. For access logs use request_stats."
)


@tool(
    "Request statistics",
    "TRAFFIC, share of failures, latency and bytes sent, by endpoint, client or time and in all, from server spans or "
    "access logs: what is busy, failing or slow, and since when. "
    "For the steps inside a request use trace_operations.",
    "core",
    [
        Param("by", "route (default), any field, time (the course), or second or minute (the peaks)", default="route"),
        SERVICE,
        KEYWORD,
        WHERE,
        limit_param(_ROWS),
        Param("order", default="busiest", choices=("busiest", "errors", "slowest", "bytes")),
    ],
    since="1h",
    doctor_calls={
        "": {},
        "course": {"by": "time"},
        "backends": {"by": "backend"},
        "bytes": {"by": "client_ip", "order": "bytes"},
        "filtered": {"by": "client_ip", "keyword": "/", "where": "status=2xx duration_ms>=0"},
    },
)
def request_stats(
    ctx: Context,
    by: str,
    service: str | None,
    keyword: str | None,
    where: str | None,
    limit: int,
    order: str,
    window: Window,
) -> Result:
    from ..telemetry.common_fields import field_name
    from ..telemetry.filters import Filters
    from .request_rows import answer

    return answer(ctx, window, Filters(service, None, keyword, where), field_name(by, "by"), order, limit)


@tool(
    "Time by operation",
    "WHERE THE TIME GOES in an endpoint, job, test run or start-up: every kind of span and statement by total time, "
    "with N+1 queries and spans that lost their parent. For single slow requests use trace_find_slow.",
    "trace",
    [SERVICE, Param("inside", "Only under spans of this name, such as GET /cart"), KEYWORD, WHERE, limit_param(_ROWS)],
    since="1h",
    doctor_calls={"": {}, "inside": {"inside": "GET"}},
)
def trace_operations(
    ctx: Context,
    service: str | None,
    inside: str | None,
    keyword: str | None,
    where: str | None,
    limit: int,
    window: Window,
) -> Result:
    from ..everyday.absence import idle_filters, why_nothing
    from ..everyday.operations import operations
    from ..everyday.subtrees import subtrees
    from ..telemetry.filters import Filters

    filters = Filters(service, None, keyword, where)
    spans, notes = IS_SPAN, []
    if inside:
        found = subtrees(ctx, window, inside.strip())
        if not found:
            unnamed = f"No span has {shown(inside)} in its name. Leave out inside to see the names."
            return listing(ctx, window, [], because(unnamed))
        spans, notes = found.spans, [_what_is_inside(found, inside)]
    elif keyword or where:
        notes.append("The filters pick single spans. For all that runs under a request or a test, give inside.")
    kinds, truncated = operations(ctx, window, filters, (50, 95), spans)
    rows = without_blank([_operation_row(each) for each in kinds], "peer", "per_parent", "roots")
    notes += idle_filters(ctx, window, filters, IS_SPAN)
    notes += _operation_notes(kinds)
    why = partial(why_nothing, filters=filters, records=spans, if_none=_NO_SPANS)
    return listing(ctx, window, rows, why, limit, truncated, "costliest", notes, widths=_WIDTHS, for_others=RAISE_LIMIT)


def _what_is_inside(found: Subtrees, name: str) -> str:
    which = f"the newest {found.tops} spans" if found.is_sample else counted(found.tops, "span")
    note = f"These figures are of {which} named like {shown(name)}, and all that ran inside."
    return f"{note} The traces are too large to follow whole, so some is missing." if found.is_cut else note


def _operation_row(spans: Timed) -> Row:
    return {
        "total_ms": rounded(spans.total_ms),
        "service": spans.service,
        "operation": spans.name,
        "calls": spans.calls,
        "errors": spans.errors,
        **spans.percentile_cells(),
        "peer": spans.peer,
        "per_parent": rounded(spans.per_parent, 1) if round(spans.per_parent, 1) > 1 else None,
        "roots": spans.roots or None,
    }


def _operation_notes(kinds: Sequence[Timed]) -> Iterator[str]:
    from ..everyday.operations import MANY_REPEATS

    yield "An operation's time includes that of the ones inside it."
    # Each layer of a framework repeats the time of what it wraps, so the call at the bottom may be far down the list.
    store = next((each for each in kinds if each.is_statement), None)
    if store and store.total_ms >= _NOTABLE_SHARE * kinds[0].total_ms:
        figures = f"{store.total_ms:,.0f} ms over {counted(store.calls, 'call')} from {shown(store.service)}"
        yield f"The costliest call to a store is {shown(store.name, 160)}: {figures}."
    if any(each.roots for each in kinds):
        yield "`roots` counts spans with no parent. Of work that a request sets off, those have lost their context."
    repeated = [each for each in kinds if each.per_parent >= MANY_REPEATS]
    if examples := [f"{shown(each.name, 160)} ({each.per_parent:,.0f} times)" for each in repeated]:
        yield f"Called again and again from one span, as in an N+1: {first_few(examples, 3)}."


@tool(
    "Service map",
    "WHO CALLS WHOM, databases and outside hosts included, with calls, errors and latency. For the services alone use "
    "list_services.",
    "trace",
    [Param("service", "Only calls from or to it")],
    since="1h",
)
def service_map(ctx: Context, service: str | None, window: Window) -> Result:
    from ..everyday.edges import map_services

    found = map_services(ctx, window)
    rows = [
        {
            "calls": edge.calls,
            "caller": edge.caller,
            "callee": edge.callee,
            "errors": edge.errors,
            "p95_ms": rounded(edge.p95_ms),
            "estimated": edge.is_estimate or None,
        }
        for edge in found.edges
        if service in (None, edge.caller, edge.callee)
    ]
    notes = ["Errors are as the caller saw them, and most clients take a 4xx for one."]
    if any(row["estimated"] for row in rows):
        notes.append("Where no client span shows the callee, calls are estimated from a sample, and rare ones missed.")
    if found.unplaced:
        notes.append(f"Left out: {counted(found.unplaced, 'client span')} with no peer and no answering span.")
    if service and found.edges:
        ends = {name for edge in found.edges for name in (edge.caller, edge.callee)}
        why = because(f"No span shows a call from or to {shown(service)}.{did_you_mean(service, ends, spell=shown)}")
    else:
        why = because("No span shows a call to another service." if found.has_spans else _NO_SPANS)
    return listing(ctx, window, without_blank(rows, "estimated"), why, _MOST_EDGES, found.truncated, "busiest", notes)


TOOLS: tuple[Tool, ...] = (request_stats, trace_operations, service_map)
