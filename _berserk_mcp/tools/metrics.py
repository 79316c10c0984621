"""Any one metric, and when bounded things run out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import did_you_mean, shown
from ..core.queries import IS_METRIC, literal
from ..core.results import Result
from ..core.sources import explain_no_data, explain_unknown_service
from ..core.tools import Param, tool
from ..core.windows import Window
from ..core.wording import first_few
from .filter_params import SERVICE, WHERE
from .fixed import listing

if TYPE_CHECKING:
    from ..telemetry.filters import Filters

_MOST_NAMES, _MOST_MEANT = 10_000, 12
_WIDTHS = {"series": 200, "what": 160}


@tool(
    "Values of a metric",
    "One METRIC's values by series: min, mean, max, last and course, such as a heap that leaks. A counter is a rate; "
    "a histogram has percentiles. For names use list_metrics. For when it runs out use forecast_capacity.",
    "core",
    [
        Param("metric", "Its name, or a part", required=True),
        Param("by", "Merge series by a field, such as host"),
        SERVICE,
        WHERE,
    ],
    since="1h",
    doctor_calls={"": {"metric": "<metric>"}, "merged": {"metric": "<metric>", "by": "service"}},
)
def metric_values(
    ctx: Context, window: Window, metric: str, by: str | None, service: str | None, where: str | None
) -> Result:
    from ..everyday.absence import idle_filters
    from ..everyday.values import without_secrets
    from ..telemetry.common_fields import column_of, field_name
    from ..telemetry.filters import Filters
    from ..telemetry.instruments import instruments
    from ..telemetry.values import measure
    from . import metric_rows

    filters, metric, by = Filters(service, where=where), metric.strip(), field_name(by, "by") if by else None
    narrowing, notes = filters.stages(IS_METRIC), []
    found = instruments(ctx, window, metric, narrowing)
    names = [] if found else _metric_names(ctx, window)
    if metric not in names and len(spellings := _meant(metric, names)) == 1:
        notes.append(f"No metric is named {shown(metric)}, so this is {shown(spellings[0], 200)}.")
        metric = spellings[0]
        found = instruments(ctx, window, metric, narrowing)
    if not found:
        return listing(ctx, window, [], lambda ctx, window: _why_no_points(ctx, window, metric, names, filters))
    if by:
        found = [each._replace(selection=f"{each.selection}\n{filters.adding(by)}") for each in found]
    measured = [(each, measure(ctx, window, each, by and column_of(by))) for each in found]
    if by and not any(group.name for _, result in measured for group in result.groups):
        return listing(ctx, window, [], lambda ctx, window: _no_such_label(ctx, window, metric, by))
    rows = metric_rows.rows(measured, by)
    if by:
        for row, value in zip(rows, without_secrets(ctx, [(by, row["series"]) for row in rows])):
            row["series"] = value
    notes += [
        *idle_filters(ctx, window, filters, f"metric_name == {literal(metric)}"),
        *metric_rows.notes(measured, by),
    ]
    result = listing(ctx, window, rows, lambda ctx, window: "It has no readings.", notes=notes, widths=_WIDTHS)
    fields = {"metric": metric, **metric_rows.summary(found), **result.fields}
    return result._replace(fields=fields, truncated=result.truncated or any(each.has_more for _, each in measured))


@tool(
    "When things run out",
    "WHEN disks, inodes, memory, pools and file descriptors RUN OUT at their present trend, soonest first. "
    "For RAM in use now use host_memory. For any one metric use metric_values.",
    "core",
    [SERVICE, WHERE],
    since="24h",
)
def forecast_capacity(ctx: Context, window: Window, service: str | None, where: str | None) -> Result:
    from ..everyday.absence import idle_filters
    from ..telemetry.capacities import bounded_things
    from ..telemetry.filters import Filters
    from . import forecast_rows
    from .recency import end_of_data

    filters = Filters(service, where=where)
    things, has_more = bounded_things(ctx, window, filters.stages(IS_METRIC))
    forecasts = forecast_rows.forecasts(things, end_of_data(ctx, window))

    def why_empty(ctx: Context, window: Window) -> str:
        unknown = explain_unknown_service(ctx, window, service) if service else None
        return unknown or explain_no_data(ctx, window) or forecast_rows.why_none(forecasts, bool(service or where))

    rows = forecast_rows.rows(forecasts)
    notes = [*idle_filters(ctx, window, filters, IS_METRIC), *forecast_rows.notes(forecasts)]
    return listing(
        ctx, window, rows, why_empty, forecast_rows.MOST_ROWS, has_more, "most urgent", notes, widths=_WIDTHS
    )


def _metric_names(ctx: Context, window: Window) -> list[str]:
    from ..telemetry.queries import METRIC_NAMES

    return [row["name"] for row in ctx.query(METRIC_NAMES, window, _MOST_NAMES).rows]


def _meant(metric: str, names: Sequence[str]) -> list[str]:
    from ..telemetry.instruments import names_with, other_spellings

    return other_spellings(metric, names) or names_with(metric, names)


def _why_no_points(ctx: Context, window: Window, metric: str, names: Sequence[str], filters: Filters) -> str:
    if not names:
        return explain_no_data(ctx, window) or "No metrics arrived in this window, only logs or spans."
    if metric not in names:
        guess = did_you_mean(metric, names, 5, lambda name: shown(name, 200))
        if meant := [shown(name, 200) for name in sorted(_meant(metric, names))]:
            guess = f" Did you mean one of {first_few(meant, _MOST_MEANT)}?"
        return f"No metric named {shown(metric)} arrived in this window.{guess} For all names use list_metrics."
    if filters.service and (unknown := explain_unknown_service(ctx, window, filters.service)):
        return unknown
    if filters.where:
        keys = _label_keys(ctx, window, metric)
        return f"No point of {shown(metric)} passes the filters. Its labels: {', '.join(keys) or 'none'}."
    if filters.service:
        return f"{shown(filters.service)} sent no reading of {shown(metric)}. Leave out service to see who does."
    return f"No point of {shown(metric)} in this window has a finite value."


def _no_such_label(ctx: Context, window: Window, metric: str, field: str) -> str:
    keys = _label_keys(ctx, window, metric)
    missing = f"No series of {shown(metric)} has the field {shown(field)}."
    return f"{missing}{did_you_mean(field, keys, spell=shown)} Its labels: {', '.join(keys) or 'none'}."


def _label_keys(ctx: Context, window: Window, metric: str) -> list[str]:
    from ..telemetry.value_queries import label_keys

    rows = ctx.query(label_keys(metric), window, 20).rows
    return list(dict.fromkeys(key for bag in ("own", "senders") for row in rows for key in row[bag] or ()))[:30]


TOOLS = (metric_values, forecast_capacity)
