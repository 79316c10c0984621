"""The answer of request_stats. It is apart from the declaration so that start-up does not import the queries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from ..core.context import Context
from ..core.errors import shown
from ..core.queries import IS_LOG
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.windows import DAY, HOUR, MINUTE, SECOND, Window, bucket_for, describe_length
from ..core.wording import counted, first_few
from ..everyday.absence import idle_filters, why_nothing
from ..everyday.requests import failures_without_status, requests_over_time, served_requests
from ..everyday.timed import Kinds, Timed
from ..telemetry.fields import IS_SERVER_SPAN
from ..telemetry.filters import Filters
from .filter_params import RAISE_LIMIT
from .fixed import because, listing, some_of

_MOST_TOTALS = 6  # services
_RANKS = (50, 95, 99)
_STEPS = {"second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY}
_REQUESTS = f"({IS_LOG} or {IS_SERVER_SPAN})"
_WIDTHS = {"value": 200}
_NO_REQUESTS = (
    "There are no server spans, and no log line shows a path and a status in a form that is known here. "
    "search_logs shows how requests are logged, and top_values counts any field."
)


def answer(ctx: Context, window: Window, filters: Filters, by: str, limit: int) -> Result:
    if by == "time":
        return _course(ctx, window, filters, limit)
    if by in _STEPS:
        found = requests_over_time(ctx, window, filters, _STEPS[by], _RANKS)
    else:
        found = served_requests(ctx, window, filters, by, _RANKS)
    if found.kinds and by != "route" and not any(each.name for each in found.kinds):
        return listing(ctx, window, [], partial(why_nothing, filters=filters, records=_REQUESTS, fields=[by]))
    return _request_answer(ctx, window, filters, found, by, limit, "busiest")


def _course(ctx: Context, window: Window, filters: Filters, limit: int) -> Result:
    """Each service's requests in order of time, in steps so long that about `limit` rows hold them all."""
    with_data = ctx.covered(window)
    step = bucket_for(with_data, limit, SECOND)
    found = requests_over_time(ctx, window, filters, step, _RANKS)
    if len(found.kinds) > limit:
        services = len({each.service for each in found.kinds})
        step = bucket_for(with_data, max(1, limit // services - 1), SECOND)  # the ends may each lie in part of a step
        found = requests_over_time(ctx, window, filters, step, _RANKS)
    found = found._replace(kinds=sorted(found.kinds, key=lambda each: (each.service, each.name)))
    note = (
        f"A row covers {describe_length(step)} from its value on, and the first and last perhaps less. A step with no "
        "request has no row. For finer steps give service, or narrow the window."
    )
    result = _request_answer(ctx, window, filters, found, "time", limit, "first")
    return result._replace(notes=[*result.notes, note]) if found.kinds else result


def _request_answer(
    ctx: Context, window: Window, filters: Filters, found: Kinds, by: str, limit: int, kept: str
) -> Result:
    if not found.kinds:
        return listing(ctx, window, [], partial(why_nothing, filters=filters, records=_REQUESTS, if_none=_NO_REQUESTS))
    notes = [
        *idle_filters(ctx, window, filters, _REQUESTS),
        *_totals(found),
        *_uncounted_failures(ctx, window, filters, found.kinds),
        *_request_notes(found.kinds),
        *_what_is_left_out(found.kinds, limit),
    ]
    rows = [_request_row(each, by) for each in found.kinds]
    why = because(_NO_REQUESTS)
    return listing(ctx, window, rows, why, limit, found.truncated, kept, notes, widths=_WIDTHS, for_others=RAISE_LIMIT)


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
        yield f"The rows left out have {counted(errors, 'error')}. To see those, add where=status=5xx."
    slowest = max(kinds, key=lambda each: each.percentiles[95] or 0)
    if slowest.timed and slowest in kinds[limit:]:
        yield (
            f"The slowest is left out: {shown(slowest.name, 120)} in {shown(slowest.service)}, with a p95 of "
            f"{slowest.percentiles[95]:,.0f} ms over {counted(slowest.calls, 'request')}."
        )


def _request_row(requests: Timed, by: str) -> Row:
    return {
        "requests": requests.calls,
        "value": requests.name or f"(no {by})",
        "service": requests.service,
        "errors": requests.errors,
        "client_errors": requests.client_errors,
        "error_rate": rounded(requests.errors / requests.calls, 4),
        **requests.percentile_cells(),
    }


def _request_notes(kinds: Sequence[Timed]) -> Iterator[str]:
    if logged := sorted({each.service for each in kinds if each.from_logs}):
        yield f"The requests of {some_of(logged)} were read from log lines."
    if untimed := sorted(set(logged) - {each.service for each in kinds if each.timed}):
        yield f"The lines of {some_of(untimed)} state no duration, or none whose unit is known."
    if assumed := sorted({each.service for each in kinds if each.unit_is_assumed}):
        yield (
            f"The lines of {some_of(assumed)} end in a bare number, which was read as microseconds, as Apache's %D is. "
            "If it is something else, these times are wrong."
        )
    if len({each.service for each in kinds}) > 1:
        yield "A request that passes several services counts in each."
