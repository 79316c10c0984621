"""Who is hit: the requests that failed or were slow while the trouble lasted, their routes, and what they share."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..changes.factors import Tally, factors
from ..changes.model import Kind
from ..changes.statistics import median, total
from ..core.context import Context
from ..core.queries import BODY, DURATION_MS, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED, time_range
from ..core.replies import Row
from ..core.windows import MILLISECOND, SECOND, between
from ..investigation.model import Factor, Route
from ..telemetry import fields, queries
from ..telemetry.durations import BARE_NUMBERS_IN_A_MS
from ..telemetry.line_shapes import BARE_METHOD
from ..telemetry.model import Calls, LogPattern
from ..telemetry.rows import service_of
from ..telemetry.selectors import equals
from ..telemetry.system import System
from ..telemetry.tallies import tally_queries
from .clues import CLEAR
from .onset import Period, Verdict
from .rules import SLOW

_MOST_ROUTES = 500
_MOST_LIMITS = 25  # routes that get their own limit for slowness, the busiest first
_MOST_TALLIES = 100
_SLOWER, _FELT_MS = 3, 100  # a slow request takes this many times its route's usual, and this much more
_STRAY = 0.05  # of the worst route's hits; a route with fewer has only its everyday errors
_NEVER = "1 == 0"
_ID = re.compile(r"(?<=/)(?:[0-9]+|[0-9a-fA-F-]{12,})(?=/|$)")
_SPAN_NAME = "tostring(span_name)"
_SPAN_PATH = fields.captured("^(/[^?]*)", fields.first_of("url.path", "http.target"))
# A proxy knows no routes, and names each span by its method alone.
_SPAN_ROUTE = (
    f"iff({fields.matches(_SPAN_NAME, BARE_METHOD)} and isnotempty({_SPAN_PATH}), "
    f"strcat({fields.captured(BARE_METHOD, _SPAN_NAME)}, ' ', {_SPAN_PATH}), {_SPAN_NAME})"
)
_LOGGED_ROUTE = (
    "coalesce("
    + fields.captured(r"\b([A-Z]{3,7} /[^ ?\x22]*)", BODY)
    + f", strcat({fields.first_of('method', 'req.method', 'request.method', 'http.request.method')}, ' ', "
    + fields.captured("^([^?]*)", fields.first_of("path", "req.url", "request.uri", "url.path"))
    + "))"
)


class Impact(NamedTuple):
    requests: int
    routes: list[Route]  # those that were hit, the worst first
    common: list[Factor]


class _Requests(NamedTuple):
    """KQL for the requests that enter the system."""

    records: str
    route: str
    has_failed: str
    is_slow: str


class Trouble(NamedTuple):
    involved: Collection[str]
    period: Period
    is_slow: bool  # some requests are always slow, so they count only if the trouble is slowness
    rejections: Sequence[int]  # the 4xx statuses that it consists of, if any


def trouble_of(verdict: Verdict, until: int) -> Trouble:
    first = verdict.candidates[0]
    involved = {first.component, *first.victims}
    changes = [reason.change for each in verdict.candidates if each.component in involved for reason in each.reasons]
    rejected = [change.citation for change in verdict.leading if change.kind is Kind.REJECTIONS]
    return Trouble(
        involved,
        Period(min(verdict.onset, until - SECOND), until),
        any(change.kind in SLOW and change.strength > CLEAR for change in changes),
        [each.status for each in rejected if isinstance(each, LogPattern) and each.status],
    )


def measure(ctx: Context, system: System, trouble: Trouble) -> Impact | None:
    """None if neither spans nor an access log show requests. Three or four queries, however much data there is."""
    involved, (since, until), is_slow, rejections = trouble
    kql = (None if rejections else _from_spans(system, involved, since)) or _from_access_log(system, trouble)
    if kql is None:
        return None
    if not is_slow:
        kql = kql._replace(is_slow=_NEVER)
    window, records = between(since, until), f"| where {time_range(since, until)} and {kql.records}"
    pipeline = f"""{records}
        | extend route = {kql.route}, outcome = case({kql.has_failed}, 'failed', {kql.is_slow}, 'slow', 'well')
        | summarize requests = count(), failed = countif(outcome == 'failed'), slow = countif(outcome == 'slow'),
          route = take_any(route) by service = {SERVICE}, shape = log_template_hash(route),
          stem = {fields.captured(r"^([^0-9]*)", "route")}
        | extend hits = failed + slow
        | sort by hits desc, requests desc"""
    table = ctx.query(pipeline, window, _MOST_ROUTES)
    everything = _routes(ctx, table.rows)
    if not everything:
        return None
    worst = max(route.failed + route.slow for route in everything)
    hit = [each for each in everything if each.service in involved and each.failed + each.slow > _STRAY * worst]
    requests = sum(route.requests for route in everything)
    if table.truncated:
        requests = ctx.query(f"{records} | summarize requests = count()", window).only_row["requests"]
        if table.rows[-1]["hits"]:
            ctx.warnings.append(f"The impact counts failed and slow requests on only the worst {_MOST_ROUTES} routes.")
    if not hit:
        return Impact(requests, [], [])
    # Other routes have other fields and other users, so the affected are compared with their own kind.
    alike = " or ".join(_of_route(route, kql) for route in hit[:_MOST_LIMITS])
    is_hit = f"{kql.has_failed} or {kql.is_slow}"
    tables = ctx.queries(window, *tally_queries(f"{records} and ({alike})", is_hit), limit=_MOST_TALLIES)
    tallies = [Tally(row["field"], row["value"] or "", row["inside"], row["outside"]) for t in tables for row in t.rows]
    inside = sum(route.failed + route.slow for route in hit[:_MOST_LIMITS])
    outside = sum(route.requests for route in hit[:_MOST_LIMITS]) - inside
    plausible = (each for each in tallies if each.inside <= inside and each.outside <= outside)
    return Impact(requests, hit, factors(plausible, inside, outside))


def _routes(ctx: Context, rows: Sequence[Row]) -> list[Route]:
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row, route in zip(rows, ctx.redact([row["route"] or "" for row in rows])):
        sums[service_of(row), _ID.sub(":id", route.strip())].update({name: row[name] for name in Route._fields[2:]})
    routes = [Route(*key, counts["requests"], counts["failed"], counts["slow"]) for key, counts in sums.items()]
    return sorted(routes, key=lambda route: (-route.failed - route.slow, route))


def _of_route(route: Route, kql: _Requests) -> str:
    pattern = "[^/]+".join(re.sub(r"[^\w /:-]", ".", part) for part in route.route.split(":id"))
    return f"({equals(SERVICE, route.service)} and {fields.matches(kql.route, f'^{pattern}$')})"


def _limit_ms(buckets: Sequence[Calls], since: int, felt_ms: float = _FELT_MS) -> float | None:
    """From which time a request is slow, if any were timed before the trouble."""
    means = [bucket.mean / MILLISECOND for bucket in buckets if bucket.time < since and bucket.mean]
    return max(_SLOWER * median(means), median(means) + felt_ms) if means else None


def _from_spans(system: System, involved: Collection[str], since: int) -> _Requests | None:
    entries = {(call.span.service, call.span.name) for call in system.calls if not call.span.parent_id}
    operations = [each for each in system.telemetry.operations if (each.service, each.name) in entries]
    operations = [each for each in operations if each.service in involved and not each.is_client]
    if not operations:
        return None
    operations.sort(key=lambda operation: -sum(bucket.total for bucket in operation.buckets))
    slow = [
        f"({equals(SERVICE, each.service)} and {equals('span_name', each.name)} and {DURATION_MS} > {limit:.1f})"
        for each in operations[:_MOST_LIMITS]
        if (limit := _limit_ms(each.buckets, since))
    ]
    roots = f"{IS_SPAN} and isempty(tostring(parent_span_id)) and tostring(span_kind) != 'CLIENT'"
    route = _SPAN_ROUTE if any(re.fullmatch(BARE_METHOD, each.name) for each in operations) else _SPAN_NAME
    return _Requests(roots, route, SPAN_FAILED, f"({' or '.join(slow) or _NEVER})")


def _from_access_log(system: System, trouble: Trouble) -> _Requests | None:
    """A request is in the log of every service that it passes, so only the busiest log is counted."""
    telemetry = system.telemetry
    timed = {each.service: each for each in telemetry.logged_requests}
    logs = {*timed, *(pattern.service for pattern in telemetry.patterns if pattern.status)} & set(trouble.involved)
    if not logs:
        return None
    edge = max(sorted(logs), key=lambda service: total(telemetry.volumes.get(service, [])))
    limit = None
    if logged := timed.get(edge):
        felt_ms = _FELT_MS / BARE_NUMBERS_IN_A_MS if logged.is_unit_unknown else _FELT_MS
        limit = _limit_ms(logged.buckets, trouble.period.since, felt_ms)
    return _Requests(
        f"{IS_LOG} and {equals(SERVICE, edge)} and isnotempty({queries.ACCESS_STATUS})",
        _LOGGED_ROUTE,
        fields.matches(queries.ACCESS_STATUS, f"^(?:{'|'.join(['5..', *map(str, trouble.rejections)])})$"),
        f"coalesce({queries.REQUEST_MS}, 0.0) > {limit:.3f}" if limit else _NEVER,
    )
