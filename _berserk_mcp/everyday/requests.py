"""The requests that services answered, from their server spans or else their log lines."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import DURATION_MS, IS_ERROR, IS_SPAN, SERVICE, literal, one_of, regex_for
from ..core.replies import Row
from ..core.windows import Instant, Window, describe_length
from ..logs.event_ids import from_ticks
from ..telemetry.common_fields import LOGGED_MS, column_of
from ..telemetry.durations import BARE_NUMBERS_IN_A_MS, END_OF_LINE, is_from_a_bare_number
from ..telemetry.fields import IS_SERVER_SPAN, NAMES_A_PATH, SPAN_STATUS, SPAN_WENT_WRONG, first_of, matches
from ..telemetry.filters import Filters
from ..telemetry.places import ATTRIBUTES, MESSAGE
from ..telemetry.rows import service_of
from .timed import MOST_KINDS, Kinds, Timed, measures, read_timed
from .values import logs_except_from, without_secrets

_LONGEST_VALUE = 2000
# So many last segments, each asked for so seldom, are names of things and not endpoints.
_MANY_NAMES, _SELDOM = 12, 3
_OWN_ROUTE = 0.2  # of the requests under such a path; a segment that has this share stays a route
_MOST_PARENTS = 10
# Under a test's or a job's span, a framework makes its span for a request an internal one.
_IS_NESTED_REQUEST = (
    f"({IS_SPAN} and tostring(span_kind) == 'INTERNAL' and {SPAN_STATUS} > 0 and isnotempty({first_of('http.route')}))"
)


class _Order(NamedTuple):
    column: str  # by which the query sorts, so that a cut loses only the least
    figure: Callable[[Timed], float]


_ORDERS = {
    "busiest": _Order("calls", lambda each: each.calls),
    "errors": _Order("errors", lambda each: each.errors),
    "slowest": _Order("p95", lambda each: each.percentiles[95] or 0),
    "bytes": _Order("sent_bytes", lambda each: each.sent_bytes or 0),
}


class Grouping(NamedTuple):
    """What tells one row of requests from another, and which rows come first."""

    field: str  # empty if `kql` needs none
    kql: str
    order: str = "busiest"

    @property
    def counts_bytes(self) -> bool:
        """Only on request, since looking for a size in every line takes time."""
        return self.order == "bytes"

    @property
    def fields(self) -> list[str]:
        fields = [self.field] if self.field else []
        return [*fields, "bytes"] if self.counts_bytes else fields


def by_field(field: str, order: str = "busiest") -> Grouping:
    return Grouping(field, column_of(field), order)


def served_requests(ctx: Context, window: Window, filters: Filters, by: Grouping, ranks: Sequence[int]) -> Kinds:
    found = _from_any_source(ctx, window, filters, by, ranks)
    if by.field == "route" and (folded := _with_names_folded(found.kinds)):
        return _from_any_source(ctx, window, filters, by._replace(kql=folded), ranks)
    return found


def requests_over_time(
    ctx: Context, window: Window, filters: Filters, step: int, order: str, ranks: Sequence[int]
) -> Kinds:
    """Each kind is named by the time at which its `step` starts."""
    grouping = Grouping("", f"tostring(tolong(bin(timestamp, {describe_length(step)})))", order)
    kinds, truncated = _from_any_source(ctx, window, filters, grouping, ranks)
    return Kinds([each._replace(name=str(Instant(from_ticks(each.name)))) for each in kinds], truncated)


def failures_without_status(ctx: Context, window: Window, filters: Filters, services: Collection[str]) -> Counter[str]:
    """For each of these services, its error lines that name a path and so are likely to be requests that failed."""
    if not services:
        return Counter()
    pipeline = f"""
        {filters.stages(f"{IS_ERROR} and {one_of(SERVICE, sorted(services))} and {NAMES_A_PATH}")}
        {filters.adding("status")}
        | where isempty({column_of("status")})
        | summarize lines = count() by service = {SERVICE}"""
    return Counter({service_of(row): row["lines"] for row in ctx.query(pipeline, window, len(services)).rows})


def _from_any_source(ctx: Context, window: Window, filters: Filters, by: Grouping, ranks: Sequence[int]) -> Kinds:
    """Each service's from its spans if it has any with the fields that are asked for, so that none counts twice."""
    traced = _traced_requests(ctx, window, filters, by, ranks, IS_SERVER_SPAN)
    named = {each.service for each in traced.kinds if each.name}
    unsized = named - _with_sizes(traced) if by.counts_bytes else set()
    logged = logged_requests(ctx, window, filters, by, ranks, named - unsized)
    in_logs = {each.service for each in logged.kinds} - (unsized - _with_sizes(logged))
    kinds = [each for each in traced.kinds if each.service not in in_logs]
    kinds += [each for each in logged.kinds if each.service in in_logs]
    if not kinds:
        return _traced_requests(ctx, window, filters, by, ranks, _IS_NESTED_REQUEST)
    return Kinds(in_order(kinds, by.order), traced.truncated or logged.truncated)


def _with_sizes(found: Kinds) -> set[str]:
    return {each.service for each in found.kinds if each.sent_bytes is not None}


def in_order(kinds: Sequence[Timed], order: str) -> list[Timed]:
    return sorted(kinds, key=lambda each: (-_ORDERS[order].figure(each), -each.calls))


def _traced_requests(
    ctx: Context, window: Window, filters: Filters, by: Grouping, ranks: Sequence[int], spans: str
) -> Kinds:
    pipeline = f"""
        {filters.stages(spans)}
        {filters.adding(*by.fields)}
        | extend ms = {DURATION_MS}, code = {SPAN_STATUS}, failed = {SPAN_WENT_WRONG}
        {_summed_up(by, measures(ranks))}"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    kinds = [_read(row, name, ranks) for row, name in zip(table.rows, _names(ctx, by, table.rows))]
    return Kinds(kinds, table.truncated)


def _summed_up(by: Grouping, aggregates: str) -> str:
    if by.counts_bytes:
        size = f"tolong({column_of('bytes')})"
        aggregates += f", sent_bytes = sum({size}), sized = countif(isnotnull({size}))"
    return f"""| summarize {aggregates} by service = {SERVICE}, name = substring({by.kql}, 0, {_LONGEST_VALUE})
        | sort by {_ORDERS[by.order].column} desc, name asc"""


def _read(row: Row, name: str, ranks: Sequence[int]) -> Timed:
    return read_timed(row, name, ranks)._replace(sent_bytes=row["sent_bytes"] if row.get("sized") else None)


def _names(ctx: Context, by: Grouping, rows: Sequence[Row]) -> list[str]:
    if not by.field:
        return [row["name"] for row in rows]
    return without_secrets(ctx, [(by.field, row["name"]) for row in rows])


def logged_requests(
    ctx: Context, window: Window, filters: Filters, by: Grouping, ranks: Sequence[int], but_not: Collection[str]
) -> Kinds:
    """Lines with a status and a path, of all services `but_not` these."""
    asked = "route" if by.field == "route" else "path"
    # HAProxy and Envoy have -1 and 0 for a request that got no answer. A 400 or a 408 may have no request to show.
    is_unanswered = f"({MESSAGE} contains 'HTTP/' or {ATTRIBUTES} contains 'response_flags')"
    pipeline = f"""
        {filters.stages(logs_except_from(but_not))}
        {filters.adding("status")}
        | where isnotempty({column_of("status")})
        | extend code = toint({column_of("status")})
        | where code between (100 .. 599) or (code <= 0 and {is_unanswered})
        {filters.adding(asked)}
        | where isnotempty({column_of(asked)}) or {MESSAGE} contains '" 40'
        {filters.adding(*(field for field in (*by.fields, "duration_ms") if field not in ("status", asked)))}
        | extend ms = {LOGGED_MS}, failed = code >= 500 or code <= 0
        | extend longest = ms, ending = {END_OF_LINE}
        {_summed_up(by, f"{measures(ranks)}, arg_max(longest, ending)")}"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    bare = {service_of(row) for row in table.rows if is_from_a_bare_number(row["longest"], row["ending"] or "")}
    names = _names(ctx, by, table.rows)
    kinds = [_read(row, name, ranks)._replace(from_logs=True) for row, name in zip(table.rows, names)]
    return Kinds([_as_logged(each) if each.service in bare else each for each in kinds], table.truncated)


def _as_logged(requests: Timed) -> Timed:
    """A bare number may be microseconds, milliseconds, seconds or a size."""
    return requests.scaled(BARE_NUMBERS_IN_A_MS)._replace(unit_is_unknown=True)


def _with_names_folded(kinds: Sequence[Timed]) -> str | None:
    """KQL for the route with /blog/a-title as /blog/{name}. No one path shows that; only their variety does."""
    children: dict[str, Counter[str]] = defaultdict(Counter)
    for each in kinds:
        parent, _, last = each.name.rpartition("/")
        if "/" in parent and re.fullmatch(r"[^{:<*].*", last):
            children[parent][each.name] += each.calls
    route, branches = column_of("route"), []
    for parent, routes in children.items():
        if sum(calls <= _SELDOM for calls in routes.values()) >= max(_MANY_NAMES, len(routes) / 2):
            kept = [name for name, calls in routes.items() if calls >= _OWN_ROUTE * sum(routes.values())]
            is_child = matches(route, f"^{regex_for(parent)}/[^/{{:<*][^/]*$")
            branches.append(f"{is_child} and not({one_of(route, [parent, *kept])}), {literal(parent + '/{name}')}")
    return f"case({', '.join(branches[:_MOST_PARENTS])}, {route})" if branches else None
