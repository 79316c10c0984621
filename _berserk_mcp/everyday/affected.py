"""What the failed or the slow records have in common."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import NamedTuple

from ..changes.factors import LEAST_SHARE, Tally, factors_among_peers, slow_from
from ..core.context import Context
from ..core.queries import DURATION_MS, IS_ERROR, IS_LOG, IS_SPAN, NO_LEVEL, SERVICE, in_sample, literal, one_of
from ..core.windows import Window
from ..investigation.model import Factor
from ..logs.matching import has_keyword
from ..telemetry import tallies
from ..telemetry.common_fields import LOGGED_MS, status
from ..telemetry.fields import IS_SERVED, SPAN_WENT_WRONG, matches
from ..telemetry.filters import ANY_SLOT, Filters
from ..telemetry.latencies import buckets_of, histogram
from ..telemetry.places import ATTRIBUTES, MESSAGE, has_any
from .absence import has_bare_times
from .runs import Runs, differences
from .values import without_secrets

_MOST_EXACT = 10_000  # records inside or outside; with more, both are sampled
_SAMPLE = 2500  # of each: enough to know a share to two parts in a hundred
_MOST_TALLIES = 500
_MOST_SERVICES = 20  # that each get their own limit for slowness, the busiest first
_COMMON = ("service", "route", "client_ip", "user")
_INSTANCE = "service.instance.id"
_OF_A_SENDER = ("service.", "process.", "telemetry.")  # how the keys start that an SDK puts on all that it sends
_LIKE_LIFT = 1.25  # two ratios of shares within this factor tell the same
# Keys that the common fields repeat.
_REPEATED = frozenset({"client", "client.address", "net.peer.ip", "network.peer.address", "user.name", "enduser.id"})


class Group(NamedTuple):
    """Some records, and the ones that they are set against."""

    kind: str  # what they are, such as `failed requests`
    records: str  # KQL stages for both
    is_inside: str
    inside: int
    outside: int
    has_pairs: bool = False  # some messages may hold key=value
    has_json: bool = False  # some messages are lines of JSON
    limits_ms: Mapping[str, float] = MappingProxyType({})  # by service, above which a record is slow


class Findings(NamedTuple):
    group: Group
    factors: list[Factor]
    incomparable: list[str]  # fields that only the records inside have
    is_sampled: bool = False


def examine(ctx: Context, window: Window, filters: Filters, of: str, runs: Runs | None = None) -> list[Findings]:
    """One for spans and one for logs, where they have such records. `runs` are those of a span that was named."""
    finders = (_failed_spans, _failed_lines) if of == "errors" else (_slow_spans, _slow_lines)
    groups = ctx.side_by_side({find.__name__: partial(find, ctx, window, filters) for find in finders})
    of_runs = [_of_runs(ctx, runs)] if runs else []
    spans = groups.get(_failed_spans.__name__)
    if runs and spans and spans.inside == len(runs.failed):
        del groups[_failed_spans.__name__]  # they are the same, and against all spans they only share their name
    return [*of_runs, *(_examined(ctx, window, filters, group) for group in groups.values() if group and group.inside)]


def _of_runs(ctx: Context, runs: Runs) -> Findings:
    group = Group("failed runs", records="", is_inside="", inside=len(runs.failed), outside=len(runs.good))
    return Findings(group, _redacted(ctx, differences(runs)), [], runs.is_sample)


def _redacted(ctx: Context, factors: Sequence[Factor]) -> list[Factor]:
    values = without_secrets(ctx, [(each.field, each.value) for each in factors])
    return [each._replace(value=value) for each, value in zip(factors, values)]


def most_telling_factors(examined: Sequence[Findings]) -> list[tuple[Factor, str]]:
    """Each with the kind of records that show it. One that spans and logs both show is told once, by the spans."""
    factors: dict[tuple[str, str], tuple[Factor, str]] = {}
    for found in examined:
        for factor in found.factors:
            factors.setdefault((factor.field, ANY_SLOT.sub("", factor.value)), (factor, found.group.kind))
    return sorted(factors.values(), key=lambda told: -abs(told[0].share_inside - told[0].share_outside))


def _says(filters: Filters) -> str:
    """The keyword picks among the records inside. Those outside would seldom have it."""
    return f" and {has_keyword(filters.keyword)}" if filters.keyword else ""


def _all_of(filters: Filters, records: str) -> str:
    return filters._replace(keyword=None).stages(records)


def _counted(ctx: Context, window: Window, kind: str, records: str, is_inside: str) -> Group:
    pipeline = f"""{records}
        | summarize total = count(), inside = countif({is_inside}), pairs = countif({MESSAGE} contains '='),
          documents = countif(substring({MESSAGE}, 0, 2) == '{{"')"""
    row = ctx.query(pipeline, window).only_row
    outside = row["total"] - row["inside"]
    return Group(kind, records, is_inside, row["inside"], outside, row["pairs"] > 0, row["documents"] > 0)


def _failed_spans(ctx: Context, window: Window, filters: Filters) -> Group:
    """A request is compared with other requests. Only if none failed are the steps inside them looked at."""
    has_failed = SPAN_WENT_WRONG + _says(filters)
    requests = _counted(ctx, window, "failed requests", _all_of(filters, IS_SERVED), has_failed)
    if requests.inside:
        return requests
    return _counted(ctx, window, "failed spans", _all_of(filters, IS_SPAN), has_failed)


def _failed_lines(ctx: Context, window: Window, filters: Filters) -> Group:
    """Many loggers write a 500 at the level of any other request. Where there are no levels, the keyword decides."""
    may_be_5xx = " or ".join(has_any(text, ("50", "52")) for text in (MESSAGE, ATTRIBUTES))
    has_failed = f"{IS_ERROR} or (({may_be_5xx}) and {matches(status(), '^5..$')})"
    is_inside = f"({has_failed} or {NO_LEVEL}){_says(filters)}" if filters.keyword else has_failed
    group = _counted(ctx, window, "error lines", _all_of(filters, IS_LOG), is_inside)
    errors = ctx.query(f"{group.records} | where {IS_ERROR} | summarize lines = count()", window).only_row["lines"]
    # If the level alone picks the same lines, the queries that follow need not read a status.
    return group._replace(is_inside=IS_ERROR) if errors == group.inside and not filters.keyword else group


def _slow_spans(ctx: Context, window: Window, filters: Filters) -> Group | None:
    return _slow(ctx, window, "slow requests", filters.stages(IS_SERVED), DURATION_MS)


def _slow_lines(ctx: Context, window: Window, filters: Filters) -> Group | None:
    records = f"{filters.stages(IS_LOG)}\n{filters.adding('duration_ms')}\n| where isnotnull({LOGGED_MS})"
    group = _slow(ctx, window, "slow logged requests", records, LOGGED_MS)
    if group and has_bare_times(ctx, window, filters.stages(IS_LOG)):
        return group._replace(limits_ms={})  # which are slow holds in any unit, but the limits do not
    return group


def _slow(ctx: Context, window: Window, kind: str, records: str, ms: str) -> Group | None:
    """Each service has its own limit. If the slow calls of some stand apart, the others would only blur the picture."""
    rows = ctx.query(records + histogram(ms, {"service": SERVICE}), window, _MOST_SERVICES).rows
    cuts = {row["service"]: slow_from(buckets_of(row)) for row in rows}
    limits = {service: limit for service, (limit, stands_apart) in cuts.items() if stands_apart}
    limits = limits or {service: limit for service, (limit, _) in cuts.items()}
    if not limits:
        return None
    is_slow = " or ".join(f"({SERVICE} == {literal(name)} and {ms} > {limit:f})" for name, limit in limits.items())
    group = _counted(ctx, window, kind, f"{records}\n| where {one_of(SERVICE, limits)}", is_slow)
    return group._replace(limits_ms=limits)


def _examined(ctx: Context, window: Window, filters: Filters, group: Group) -> Findings:
    if not group.outside:
        return Findings(group, [], [])
    sample = group if max(group.inside, group.outside) <= _MOST_EXACT else _sample_of(ctx, window, group)
    fewest = math.ceil(LEAST_SHARE * sample.inside)
    found = _tallies(ctx, window, filters, sample, fewest)
    factors = [each for each in factors_among_peers(found, sample.inside, sample.outside) if each.value != tallies.RARE]
    services = [
        Factor(each.field, each.value, each.inside / sample.inside, each.outside / sample.outside)
        for each in found
        if each.field == "service" and each.inside
    ]
    factors = _redacted(ctx, _without_echoes(factors, services))
    compared = {tally.field for tally in found if tally.outside}
    incomparable = {tally.field for tally in found if tally.inside >= fewest} - compared
    return Findings(group, factors, sorted(incomparable), is_sampled=sample is not group)


def _tallies(ctx: Context, window: Window, filters: Filters, group: Group, fewest: int) -> list[Tally]:
    """A field that stands in several places is taken from the first."""
    places = [filters.adding(*_COMMON) + tallies.in_columns(_COMMON), tallies.IN_ATTRIBUTES, tallies.IN_RESOURCE]
    if group.has_pairs:
        places.append(tallies.IN_MESSAGE)
    if group.has_json:
        places.append(tallies.IN_JSON_MESSAGE)
    pipelines = [tallies.tally_query(group.records, group.is_inside, place, fewest) for place in places]
    found: list[Tally] = []
    for table in ctx.queries(window, *pipelines, limit=_MOST_TALLIES):
        known = {tally.field for tally in found} | _REPEATED
        rows = [row for row in table.rows if row["field"] not in known]
        found += [Tally(row["field"], row["value"], row["inside"], row["outside"]) for row in rows]
    return found


def _sample_of(ctx: Context, window: Window, group: Group) -> Group:
    """The larger share is tested first, since that costs far less than telling inside from outside."""
    of_inside, of_outside = in_sample(_SAMPLE / group.inside), in_sample(_SAMPLE / group.outside)
    records = f"""{group.records}
        | where {in_sample(_SAMPLE / min(group.inside, group.outside))}
        | where iff({group.is_inside}, {of_inside}, {of_outside})"""
    sample = _counted(ctx, window, group.kind, records, group.is_inside)
    return sample if sample.inside and sample.outside else group  # all of them have much the same time


def _without_echoes(factors: Sequence[Factor], services: Sequence[Factor]) -> list[Factor]:
    """What just one service's records have says no more than its name, and an instance no more than its version."""
    of_services = {each[2:] for each in services}
    factors = [each for each in factors if not _is_a_services_own(each, services)]
    of_others = {each[2:] for each in factors if each.field != _INSTANCE}
    return [
        each
        for each in factors
        if each.field in _COMMON or each[2:] not in (of_others if each.field == _INSTANCE else of_services)
    ]


def _is_a_services_own(factor: Factor, services: Sequence[Factor]) -> bool:
    """A version that only some of a service's records state, as its OTLP does and its file does not, is no lead.

    It is as much commoner inside as the service itself is, where the version to blame would be far more so.
    """
    if not factor.field.startswith(_OF_A_SENDER) or not factor.share_outside:
        return False
    lift = factor.share_inside / factor.share_outside
    return any(
        factor.share_inside <= each.share_inside
        and 1 / _LIKE_LIFT <= lift * each.share_outside / each.share_inside <= _LIKE_LIFT
        for each in services
    )
