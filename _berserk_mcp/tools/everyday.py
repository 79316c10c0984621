"""Who, what and how often: questions about any field, under the shared filters."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import ArgumentError, shown
from ..core.results import Result, rounded
from ..core.tools import Param, Tool, tool
from ..core.windows import Window
from ..core.wording import counted, first_few
from .filter_params import KEYWORD, LEVEL, RAISE_LIMIT, SERVICE, WHERE, limit_param
from .fixed import listing, some_of, with_fields, without_blank

if TYPE_CHECKING:
    from ..everyday.affected import Findings
    from ..everyday.runs import Runs

_TOP_VALUES, _TIMELINE_ROWS, _MOST_FACTORS = 20, 40, 12
_LONGEST_VALUE = 200
_MANY_RUNS = 10  # of each outcome, from which hardly any value divides them by chance
_WIDTHS = {"value": 200, "event": 200}


@tool(
    "Top values",
    "WHO or WHAT most often, rarest or newest: counts the values of one field in logs and spans. For traffic with "
    "failures and latency use request_stats.",
    "core",
    [
        Param("field", "client_ip, user, status, route, host, version, program, or any key", required=True),
        *(SERVICE, LEVEL, KEYWORD, WHERE, limit_param(_TOP_VALUES)),
        Param("order", default="commonest", choices=("commonest", "rarest", "newest")),
    ],
    since="1h",
    doctor_calls={
        "": {"field": "service"},
        "every common field": {
            "field": "route",
            "where": "host!=none version!=none level!=none program!=none user!=none user_agent!=none operation!=none",
        },
        "unknown field": {"field": "no.such.field"},
    },
)
def top_values(
    ctx: Context,
    field: str,
    service: str | None,
    level: str | None,
    keyword: str | None,
    where: str | None,
    limit: int,
    order: str,
    window: Window,
) -> Result:
    from ..everyday.absence import idle_filters, why_nothing
    from ..everyday.values import EVENTS, count_values, without_secrets
    from ..telemetry.common_fields import field_name
    from ..telemetry.filters import Filters

    field, filters = field_name(field), Filters(service, level, keyword, where)
    values = count_values(ctx, window, filters, field, order)
    top = values.values[:limit]
    rows = [
        {
            "count": each.records,
            "value": value,
            "share": rounded(each.records / values.total, 4),
            "first_seen": each.first_seen,
            "last_seen": each.last_seen,
        }
        for each, value in zip(top, without_secrets(ctx, [(field, each.value) for each in top]))
    ]
    notes = idle_filters(ctx, window, filters, EVENTS)
    if 0 < values.spans < values.total:
        notes.append(
            f"These count {counted(values.total - values.spans, 'log line')} and {counted(values.spans, 'span')}, "
            "and one request may be in several. For one kind add where=signal=logs or where=signal=traces."
        )
    why = partial(why_nothing, filters=filters, records=EVENTS, fields=[field])
    result = listing(
        ctx, window, rows, why, limit, values.distinct > limit, order, notes, widths=_WIDTHS, for_others=RAISE_LIMIT
    )
    return with_fields(result, total=values.total, distinct=values.distinct)


@tool(
    "Timeline of one entity",
    "Everything about ONE address, user, order or other id, in every service, in order of time. For text that is no "
    "whole id use search_logs.",
    "core",
    [
        Param("value", "Such as 203.0.113.7 or ord-1200", required=True),
        SERVICE,
        LEVEL,
        WHERE,
        limit_param(_TIMELINE_ROWS),
    ],
    since="24h",
    doctor_calls={"": {"value": "<trace_id>"}},
)
def entity_timeline(
    ctx: Context, value: str, service: str | None, level: str | None, where: str | None, limit: int, window: Window
) -> Result:
    from ..everyday.absence import idle_filters, why_nothing
    from ..everyday.timeline import most_telling, timeline
    from ..everyday.values import EVENTS
    from ..telemetry.filters import Filters

    if len(value := value.strip()) > _LONGEST_VALUE:
        raise ArgumentError(f"'value' is one address, name or id, of {_LONGEST_VALUE} characters at most.")
    filters = Filters(service, level, None, where)
    happenings, truncated = timeline(ctx, window, filters, value)
    rows = [
        {
            "first_seen": each.first_seen,
            "last_seen": each.last_seen,
            "count": each.records,
            "service": each.service,
            "event": each.event,
            "log_event_id": each.log_event_id,
            "trace_id": each.trace_id,
        }
        for each in most_telling(happenings, limit)
    ]
    notes = [
        *idle_filters(ctx, window, filters, EVENTS),
        "Repeats are one row. get_log_detail gives a row's first line.",
    ]
    unnamed = f"No record names {shown(value)} as a whole token. For a part of one, give search_logs a keyword."
    why = partial(why_nothing, filters=filters, records=EVENTS, if_none=unnamed)
    truncated = truncated or len(happenings) > limit
    kept = "first, the last, the troubled and the rarest"
    rows = without_blank(rows, "trace_id")
    result = listing(ctx, window, rows, why, limit, truncated, kept, notes, widths=_WIDTHS, for_others=RAISE_LIMIT)
    return with_fields(result, total=sum(each.records for each in happenings))


@tool(
    "Common factors",
    "What the FAILED or SLOW records have in common that the others lack: a version, region, customer or route, "
    "or in a flaky test. For what changed over time use compare_windows.",
    "core",
    [
        Param("of", "Default errors", default="errors", choices=("errors", "slow")),
        *(SERVICE, Param("keyword", "Only the errors with this text, or a test's name"), WHERE),
    ],
    since="1h",
    doctor_calls={"": {}, "slow": {"of": "slow"}, "runs": {"where": "operation=*"}},
)
def common_factors(
    ctx: Context, of: str, service: str | None, keyword: str | None, where: str | None, window: Window
) -> Result:
    from ..everyday.absence import idle_filters, why_nothing
    from ..everyday.affected import examine, most_telling_factors
    from ..everyday.runs import runs_of
    from ..everyday.values import EVENTS
    from ..telemetry.filters import Filters

    filters = Filters(service, None, keyword, where)
    runs = runs_of(ctx, window, filters) if of == "errors" else None
    examined = examine(ctx, window, filters, of, runs)
    rows = [
        {
            "field": factor.field,
            "value": factor.value,
            "share_inside": rounded(factor.share_inside, 3),
            "share_outside": rounded(factor.share_outside, 3),
            "of": kind,
        }
        for factor, kind in most_telling_factors(examined)
    ]
    notes = [*idle_filters(ctx, window, filters, EVENTS), *map(_what_was_compared, examined)]
    if runs:
        notes += _on_runs(runs)
    if examined and not rows:
        notes.append("No field's value sets them apart beyond chance.")
        return Result({"rows": []}, window, ctx.incomplete, notes)
    none = "No span or log line has a duration, or all take as long."
    if of == "errors":
        none = (
            "No span failed, and no line is an error or a 5xx. Where lines have no level, give a keyword such as fail."
        )
    why = partial(why_nothing, filters=filters, records=EVENTS, if_none=none)
    return listing(ctx, window, rows, why, _MOST_FACTORS, kept="most telling", notes=notes, widths=_WIDTHS)


def _what_was_compared(found: Findings) -> str:
    group = found.group
    if not group.outside:
        return (
            f"All {group.inside:,} records are {group.kind}, so there is nothing to set them against. Widen the window."
        )
    limits = [f"over {limit:.3g} ms in {shown(name)}" for name, limit in group.limits_ms.items()]
    kind = f"{group.kind} ({first_few(limits, 3)})" if limits else group.kind
    note = f"{group.inside:,} {kind} were set against {group.outside:,} others"
    note += ", by a sample of each." if found.is_sampled else "."
    if found.incomparable:
        note += f" Only they have {some_of(found.incomparable)}, which top_values can count."
    return note


def _on_runs(runs: Runs) -> Iterator[str]:
    from ..everyday.runs import median_ms

    which = "The newest runs" if runs.is_sample else "The runs"
    yield (
        f"{which} of {shown(runs.name, 200)} were compared by all that ran inside them. The median of the failed is "
        f"{median_ms(runs.failed):,.1f} ms, and of the others {median_ms(runs.good):,.1f} ms."
    )
    if runs.are_too_few:
        yield "One run shows no pattern. Run it again, or read it with trace_find_errors and trace_analyze."
    elif min(len(runs.failed), len(runs.good)) < _MANY_RUNS:
        yield "With so few runs, a value may set them apart by chance."
    if runs.is_cut:
        yield "They hold so many spans that the deepest were not read."


TOOLS: tuple[Tool, ...] = (top_values, common_factors, entity_timeline)
