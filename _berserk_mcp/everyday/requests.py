"""The requests that services answered, from their server spans or else their log lines."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import BODY, DURATION_MS, IS_ERROR, IS_SPAN, SERVICE, literal, one_of, regex_for
from ..core.replies import Row
from ..core.windows import Instant, Window, describe_length
from ..logs.event_ids import from_ticks
from ..telemetry.common_fields import LOGGED_MS, column_of
from ..telemetry.fields import IS_SERVER_SPAN, NAMES_A_PATH, SPAN_STATUS, SPAN_WENT_WRONG, first_of, matches
from ..telemetry.filters import Filters
from ..telemetry.places import ATTRIBUTES, MESSAGE
from ..telemetry.rows import service_of
from .timed import MOST_KINDS, Kinds, Timed, measures, read_timed
from .values import logs_except_from, without_secrets

_LONGEST_VALUE = 2000
_ENDS_IN_A_BARE_NUMBER = re.compile(r'^(?:"[^"]*" )*\d+$|" \d{3} [\d-]+(?: "[^"]*")* \d+$')
_QUICKEST_MS = 0.15  # hardly any server answers faster, so a number that gives less is no count of microseconds
# So many last segments, each asked for so seldom, are names of things and not endpoints.
_MANY_NAMES, _SELDOM = 12, 3
_OWN_ROUTE = 0.2  # of the requests under such a path; a segment that has this share stays a route
_MOST_PARENTS = 10
# Under a test's or a job's span, a framework makes its span for a request an internal one.
_IS_NESTED_REQUEST = (
    f"({IS_SPAN} and tostring(span_kind) == 'INTERNAL' and {SPAN_STATUS} > 0 and isnotempty({first_of('http.route')}))"
)


class Grouping(NamedTuple):
    """What tells one row of requests from another."""

    field: str  # empty if `kql` needs none
    kql: str


def by_field(field: str) -> Grouping:
    return Grouping(field, column_of(field))


def served_requests(ctx: Context, window: Window, filters: Filters, field: str, ranks: Sequence[int]) -> Kinds:
    """The busiest kind first."""
    found = _from_any_source(ctx, window, filters, by_field(field), ranks)
    if field == "route" and (folded := _with_names_folded(found.kinds)):
        return _from_any_source(ctx, window, filters, Grouping(field, folded), ranks)
    return found


def requests_over_time(ctx: Context, window: Window, filters: Filters, step: int, ranks: Sequence[int]) -> Kinds:
    """Each kind is named by the time at which its `step` starts. The busiest comes first."""
    grouping = Grouping("", f"tostring(tolong(bin(timestamp, {describe_length(step)})))")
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
    """Each service's from its spans if it has any with that field, so that no request counts twice."""
    traced = _traced_requests(ctx, window, filters, by, ranks, IS_SERVER_SPAN)
    logged = logged_requests(ctx, window, filters, by, ranks, {each.service for each in traced.kinds if each.name})
    in_logs = {each.service for each in logged.kinds}
    kinds = [*(each for each in traced.kinds if each.service not in in_logs), *logged.kinds]
    if not kinds:
        return _traced_requests(ctx, window, filters, by, ranks, _IS_NESTED_REQUEST)
    return Kinds(sorted(kinds, key=lambda each: -each.calls), traced.truncated or logged.truncated)


def _traced_requests(
    ctx: Context, window: Window, filters: Filters, by: Grouping, ranks: Sequence[int], spans: str
) -> Kinds:
    pipeline = f"""
        {filters.stages(spans)}
        {filters.adding(by.field) if by.field else ""}
        | extend ms = {DURATION_MS}, code = {SPAN_STATUS}, failed = {SPAN_WENT_WRONG}
        | summarize {measures(ranks)} by service = {SERVICE}, name = substring({by.kql}, 0, {_LONGEST_VALUE})
        | sort by calls desc, name asc"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    kinds = [read_timed(row, name, ranks) for row, name in zip(table.rows, _names(ctx, by, table.rows))]
    return Kinds(kinds, table.truncated)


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
        {filters.adding(*(field for field in (by.field, "duration_ms") if field not in ("", "status", asked)))}
        | extend ms = {LOGGED_MS}, failed = code >= 500 or code <= 0
        | summarize {measures(ranks)}, ending = take_any(strcat('"" ', coalesce({first_of("rest")}, {BODY})))
          by service = {SERVICE}, name = substring({by.kql}, 0, {_LONGEST_VALUE})
        | sort by calls desc, name asc"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    assumed = {service_of(row) for row in table.rows if row["timed"] and _ENDS_IN_A_BARE_NUMBER.search(row["ending"])}
    kinds = [
        read_timed(row, name, ranks)._replace(from_logs=True, unit_is_assumed=service_of(row) in assumed)
        for row, name in zip(table.rows, _names(ctx, by, table.rows))
    ]
    return Kinds(_without_implausible_times(kinds), table.truncated)


def _without_implausible_times(kinds: Sequence[Timed]) -> list[Timed]:
    """A bare number may also be seconds, milliseconds or a size, and as microseconds those are mostly too small."""
    too_quick: Counter[str] = Counter()  # the calls of kinds that are, less those of the others
    for each in kinds:
        if each.unit_is_assumed and each.timed:
            too_quick[each.service] += each.timed if (each.percentiles[50] or 0) < _QUICKEST_MS else -each.timed
    return [
        each._replace(timed=0, percentiles=dict.fromkeys(each.percentiles), unit_is_assumed=False)
        if too_quick[each.service] > 0
        else each
        for each in kinds
    ]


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
