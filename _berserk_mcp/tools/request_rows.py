"""The answer of request_stats. It is apart from the declaration so that start-up does not import the queries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ..core.context import Context
from ..core.errors import shown
from ..core.queries import IS_LOG
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.windows import DAY, HOUR, MINUTE, SECOND, Window, bucket_for, describe_length
from ..core.wording import counted, first_few
from ..everyday.absence import idle_filters, why_nothing
from ..everyday.requests import by_field, failures_without_status, in_order, requests_over_time, served_requests
from ..everyday.timed import Kinds, Timed
from ..telemetry.durations import BARE_NUMBERS_IN_A_MS
from ..telemetry.fields import IS_SERVER_SPAN
from ..telemetry.filters import Filters
from .filter_params import RAISE_LIMIT
from .fixed import because, listing, some_of

_MOST_TOTALS = 6  # services
_RANKS = (50, 95, 99)
_STEPS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY}
_REQUESTS = f"({IS_LOG} or {IS_SERVER_SPAN})"
_KEPT = {"errors": "ones with most errors", "bytes": "ones with most bytes"}
# As milliseconds, a median of this would be ten seconds. Below it a bare number could as well be either.
_LIKELY_MICROSECONDS = 10_000
_WIDTHS = {"value": 200}
_NO_REQUESTS = (
    "There are no server spans, and no log line shows a path and a status in a form that is known here. "
    "search_logs shows how requests are logged, and top_values counts any field."
)


def answer(ctx: Context, window: Window, filters: Filters, by: str, order: str, limit: int) -> Result:
    if by == "time":
        return _course(ctx, window, filters, order, limit)
    if by in _STEPS:
        found = requests_over_time(ctx, window, filters, _STEPS[by], order, _RANKS)
    else:
        found = served_requests(ctx, window, filters, by_field(by, order), _RANKS)
    if found.kinds and by != "route" and not any(each.name for each in found.kinds):
        return listing(ctx, window, [], partial(why_nothing, filters=filters, records=_REQUESTS, fields=[by]))
    return _request_answer(ctx, window, filters, found, by, order, limit)


def _course(ctx: Context, window: Window, filters: Filters, order: str, limit: int) -> Result:
    """Each service's requests in order of time, in steps so long that about `limit` rows hold them all."""
    with_data = ctx.covered(window)
    step = bucket_for(with_data, limit, SECOND)
    found = requests_over_time(ctx, window, filters, step, order, _RANKS)
    if len(found.kinds) > limit:
        services = len({each.service for each in found.kinds})
        step = bucket_for(with_data, max(1, limit // services - 1), SECOND)  # the ends may each lie in part of a step
        found = requests_over_time(ctx, window, filters, step, order, _RANKS)
    note = (
        f"A row covers {describe_length(step)} from its value on, and the first and last perhaps less. A step with no "
        "request has no row. For finer steps give service, or narrow the window."
    )
    result = _request_answer(ctx, window, filters, found, "time", order, limit)
    return result._replace(notes=[*result.notes, note]) if found.kinds else result


def _request_answer(
    ctx: Context, window: Window, filters: Filters, found: Kinds, by: str, order: str, limit: int
) -> Result:
    if not found.kinds:
        return listing(ctx, window, [], partial(why_nothing, filters=filters, records=_REQUESTS, if_none=_NO_REQUESTS))
    assumed = _likely_in_microseconds(found.kinds)
    kinds = [_in_milliseconds(each) if each.service in assumed else each for each in found.kinds]
    if by == "time":
        kinds, kept = sorted(kinds, key=lambda each: (each.service, each.name)), "first"
    else:
        kinds, kept = in_order(kinds, order), _KEPT.get(order, order)
    notes = [
        *idle_filters(ctx, window, filters, _REQUESTS),
        *_totals(found),
        *_times_in_all(ctx, window, filters, kinds, assumed),
        *_uncounted_failures(ctx, window, filters, kinds),
        *_request_notes(kinds, order),
        *_on_units(kinds, assumed),
        *_what_is_left_out(kinds, limit),
    ]
    rows = _with_all_columns([_request_row(each, by, order, each.service in assumed) for each in kinds])
    why = because(_NO_REQUESTS)
    return listing(ctx, window, rows, why, limit, found.truncated, kept, notes, widths=_WIDTHS, for_others=RAISE_LIMIT)


def _likely_in_microseconds(kinds: Sequence[Timed]) -> set[str]:
    """The services whose bare numbers are mostly too large to be anything else."""
    large: Counter[str] = Counter()  # the requests of kinds that are, less those of the others
    for each in kinds:
        if each.unit_is_unknown:
            large[each.service] += each.timed if (each.percentiles[50] or 0) >= _LIKELY_MICROSECONDS else -each.timed
    return {service for service, surplus in large.items() if surplus > 0}


def _in_milliseconds(requests: Timed) -> Timed:
    return requests.scaled(1 / BARE_NUMBERS_IN_A_MS)._replace(unit_is_unknown=False)


def _times_in_all(
    ctx: Context, window: Window, filters: Filters, kinds: Sequence[Timed], assumed: Collection[str]
) -> Iterator[str]:
    """Percentiles cannot be added up from the rows. They take a query, which is made only if a service was named."""
    if len(kinds) == len({each.service for each in kinds}) or not any(each.timed for each in kinds):
        return
    if not filters.service:
        yield "For each service's percentiles over all its requests, give by=service."
        return
    for whole in served_requests(ctx, window, filters, by_field("service"), _RANKS).kinds:
        if whole.unit_is_unknown and whole.service in assumed:
            whole = _in_milliseconds(whole)
        if whole.timed:
            figures = ", ".join(f"{column} is {time}" for column, time in whole.percentile_cells().items())
            yield f"Over all its {counted(whole.calls, 'request')}, {figures}."


def _totals(found: Kinds) -> Iterator[str]:
    calls: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    for each in found.kinds:
        calls[each.service] += each.calls
        errors[each.service] += each.errors
    if len(found.kinds) > len(calls) and not found.truncated:
        shares = [
            f"{errors[name]:,} of {number:,} ({errors[name] / number:.1%}) in {shown(name)}"
            for name, number in calls.most_common()
        ]
        yield f"Failed, of all that are counted here: {first_few(shares, _MOST_TOTALS)}."


def _uncounted_failures(ctx: Context, window: Window, filters: Filters, kinds: Sequence[Timed]) -> Iterator[str]:
    """Some programs log a status only when all went well, and so seem never to fail."""
    faultless = {each.service for each in kinds if each.from_logs} - {each.service for each in kinds if each.errors}
    for service, lines in failures_without_status(ctx, window, filters, faultless).most_common(_MOST_TOTALS):
        yield (
            f"{shown(service)} also has {counted(lines, 'error line')} with a path and no status. They are not "
            "counted here, and may be requests that failed. Count them with top_values field=route level=error."
        )


def _what_is_left_out(kinds: Sequence[Timed], limit: int) -> Iterator[str]:
    if errors := sum(each.errors for each in kinds[limit:]):
        yield f"The rows left out have {counted(errors, 'error')}. To see those, give order=errors."
    timed = [each for each in kinds if each.timed and not each.unit_is_unknown]
    slowest = max(timed, key=lambda each: each.percentiles[95] or 0, default=None)
    if slowest and slowest in kinds[limit:]:
        yield (
            f"The slowest is left out: {shown(slowest.name, 120)} in {shown(slowest.service)}, with a p95 of "
            f"{slowest.percentiles[95]:,.0f} ms over {counted(slowest.calls, 'request')}."
        )


def _request_row(requests: Timed, by: str, order: str, unit_is_assumed: bool) -> Row:
    row = {
        "requests": requests.calls,
        "value": requests.name or f"(no {by})",
        "service": requests.service,
        "errors": requests.errors,
        "client_errors": requests.client_errors,
        "error_rate": rounded(requests.errors / requests.calls, 4),
        **{f"p{rank}_ms": None for rank in _RANKS},
        **requests.percentile_cells(),
    }
    if unit_is_assumed:
        row["unit_assumed"] = True
    return {"bytes": requests.sent_bytes, **row} if order == "bytes" else row


def _with_all_columns(rows: Sequence[Row]) -> list[Row]:
    columns = dict.fromkeys(name for row in rows for name in row)
    return [{name: row.get(name) for name in columns} for row in rows]


def _request_notes(kinds: Sequence[Timed], order: str) -> Iterator[str]:
    services = {each.service for each in kinds}
    if logged := sorted({each.service for each in kinds if each.from_logs}):
        yield f"The requests of {some_of(logged)} were read from log lines."
    if untimed := sorted(set(logged) - {each.service for each in kinds if each.timed}):
        yield f"The lines of {some_of(untimed)} state no duration, or none whose unit is known."
    unsized = sorted(services - {each.service for each in kinds if each.sent_bytes is not None})
    if order == "bytes" and unsized:
        yield f"The requests of {some_of(unsized)} state no size, so they are not ranked by it."
    if len(services) > 1:
        yield "A request that passes several services counts in each."


def _on_units(kinds: Sequence[Timed], assumed: Collection[str]) -> Iterator[str]:
    if assumed:
        yield (
            f"The lines of {some_of(sorted(assumed))} end in a number with no unit. By its size it was read as "
            "microseconds, as Apache's %D is. If it is milliseconds, the times are 1000 times as long."
        )
    if unknown := sorted({each.service for each in kinds if each.unit_is_unknown}):
        yield (
            f"The lines of {some_of(unknown)} end in a number with no unit, which is given as logged. The server's "
            "log format tells what it is: in Apache's, %D is microseconds, %{ms}T milliseconds and %T seconds."
        )
