"""The health of Berserk itself, from the metrics that it sends about itself."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import HOST, one_of, time_literal
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import tool
from ..core.windows import Window
from ..telemetry.fields import IS_DELTA
from .fixed import because, listing, pick

HIGH_LAG_SECONDS = 30

_QUERY_TIME = "bzrk.query.execution_duration"
_LAGS = ("bzrk.nursery.ingest_lag_seconds", "bzrk.ingest.time_since_last_upload_seconds")
_LOSSES = ("bzrk.ingest.data_dropped", "bzrk.ingest.queue_rejections")
_SENDER = "A Berserk cluster sends it about itself, when its own telemetry is routed to this table."
_BY = f"host = {HOST}, metric = tostring(metric_name)"
_MOST_ROWS = 500

_LAG_GAUGES = f"""
    | where {one_of("metric_name", _LAGS)} and isfinite(todouble(value))
    | summarize samples = count(), avg_value = avg(todouble(value)), max_value = max(todouble(value)),
        last_seen = max(timestamp) by {_BY}
"""
# Older builds send the lag as a histogram, whose `value` is null. A cumulative one counts from its process's start.
_LAG_HISTOGRAMS = f"""
    | where {one_of("metric_name", _LAGS)} and isnull(value)
    | extend n = todouble(['count']), seconds = todouble(['sum']),
        is_delta = {IS_DELTA}
    | summarize samples = count(), last_seen = max(timestamp), added_n = sum(n), added_seconds = sum(seconds),
        low_n = min(n), high_n = max(n), low_seconds = min(seconds), high_seconds = max(seconds)
        by {_BY}, is_delta, series = tostring(metric_hash), started = iff(is_delta, '', tostring(start_time))
    | summarize samples = sum(samples), last_seen = max(last_seen), n = sum(iff(is_delta, added_n, high_n - low_n)),
        seconds = sum(iff(is_delta, added_seconds, high_seconds - low_seconds)) by host, metric
"""
_LAG_TAILS = f"""
    | where {one_of("metric_name", _LAGS)} and isnull(value)
    | summarize p99 = otel_histogram_percentile($raw, 99) by {_BY}
"""


def _loss_counters(window: Window) -> str:
    """A counter that started inside the window grew from zero, so its first reading counts too."""
    return f"""
        | where {one_of("metric_name", _LOSSES)}
        | extend reading = todouble(value)
        | summarize samples = count(), grown = otel_increase($raw), last_seen = max(timestamp),
            arg_min(timestamp, reading), started = min(todatetime(start_time)), deltas = countif({IS_DELTA})
            by {_BY}, series = tostring(metric_hash)
        | extend is_new = iff(deltas == 0 and started >= {time_literal(window.since)} and started < timestamp, 1, 0)
        | summarize samples = sum(samples), last_seen = max(last_seen),
            measured = countif(isfinite(grown) or is_new == 1),
            increase = sum(iff(isfinite(grown), grown, 0.0) + iff(is_new == 1, reading, 0.0)) by host, metric
    """


@tool(
    "Berserk query latency",
    "How fast BERSERK ITSELF answers queries. For slow requests in your services use trace_find_slow.",
    "core",
    since="1h",
)
def bzrk_query_perf(ctx: Context, window: Window) -> Result:
    percentiles = ", ".join(f"p{n} = otel_histogram_percentile($raw, {n})" for n in (50, 95, 99))
    pipeline = f"| where metric_name == '{_QUERY_TIME}' | summarize {percentiles} by unit = tostring(metric_unit)"
    table = ctx.query(pipeline, window, 10)
    rows = [
        {**{name: rounded(row[name]) for name in ("p50", "p95", "p99")}, "unit": row["unit"] or "not stated"}
        for row in table.rows
        if row["p50"] is not None
    ]
    reason = f"No {_QUERY_TIME} arrived in this window. {_SENDER}"
    if table.rows:
        reason = f"{_QUERY_TIME} is cumulative, and this window holds no two snapshots that differ. Widen it."
    notes = ["The figures are estimated from a histogram's buckets."]
    return listing(ctx, window, rows, because(reason), truncated=table.truncated, notes=notes)


@tool(
    "Ingest health",
    "Is BERSERK's ingest lagging or dropping data? Check it when telemetry seems to be missing.",
    "sre",
    since="1h",
)
def sre_ingest_health(ctx: Context, window: Window) -> Result:
    tables = ctx.queries(window, _LAG_GAUGES, _LAG_HISTOGRAMS, _LAG_TAILS, _loss_counters(window), limit=_MOST_ROWS)
    gauges, histograms, tails, counters = (table.rows for table in tables)
    p99 = {(row["host"], row["metric"]): row["p99"] for row in tails}
    rows = [_lag(row, row["avg_value"], row["max_value"]) for row in gauges]
    for row in histograms:
        rows.append(_lag(row, row["seconds"] / row["n"] if row["n"] else None, p99.get((row["host"], row["metric"]))))
    for row in counters:
        verdict = "unknown: one sample" if not row["measured"] else "dropping data" if row["increase"] else "ok"
        rows.append(_row(row, None, None, row["increase"] if row["measured"] else None, verdict))
    large = len(rows) > 60  # a cut drops the last rows
    rows.sort(key=lambda row: (large and row["verdict"] == "ok", row["host"], row["metric"]))
    notes = [
        f"Lag is in seconds, and lagging above {HIGH_LAG_SECONDS}. increase is what a counter gained in the window."
    ]
    if histograms:
        notes.append("Where the lag is a histogram, max_value is its estimated 99th percentile.")
    if not gauges and not histograms:
        notes.append(f"No {_LAGS[0]} arrived, so lag is not judged.")
    if not counters:
        notes.append(f"No {_LOSSES[0]} arrived, so drops are not judged.")
    missing = because(f"No {_LAGS[0]} or {_LOSSES[0]} arrived in this window, so ingest is not judged. {_SENDER}")
    return listing(ctx, window, rows, missing, truncated=any(table.truncated for table in tables), notes=notes)


def _lag(source: Row, mean: float | None, peak: float | None) -> Row:
    worst = max((value for value in (mean, peak) if value is not None), default=None)
    verdict = "unknown: one sample" if worst is None else "lagging" if worst > HIGH_LAG_SECONDS else "ok"
    return _row(source, mean, peak, None, verdict)


def _row(source: Row, mean: float | None, peak: float | None, increase: float | None, verdict: str) -> Row:
    return {
        **pick(source, "host", "metric", "samples"),
        "avg_value": rounded(mean),
        "max_value": rounded(peak),
        "increase": increase,
        "last_seen": source["last_seen"],
        "verdict": verdict,
    }


TOOLS = (bzrk_query_perf, sre_ingest_health)
