"""One instrument's figures and course over a window, for each series or for each value of a field."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..core.context import Context
from ..core.queries import one_of
from ..core.replies import Row, Table
from ..core.windows import MILLISECOND, SECOND, Window
from ..logs.event_ids import from_ticks
from . import value_queries as queries
from .instruments import Instrument, Kind
from .labels import Labels, series_names
from .queries import SEPARATOR
from .value_queries import PERCENTILES, Buckets

MOST_GROUPS = 30  # as many rows as fit an answer
_MOST_BUCKETS, _FEWEST_BUCKETS = 24, 4
_MOST_CELLS = 30_000  # series times buckets, which one summarize must hold in Berserk's memory budget
_KEY_CHARACTERS = 400


class Values(NamedTuple):
    """A level's readings, a counter's rates a second, or a histogram's observations. None is unknown."""

    name: str
    members: int  # series
    last_seen: int
    course: list[float | None]
    low: float | None
    mean: float | None
    high: float | None
    last: float | None
    increase: float | None = None  # of a counter, or of a histogram's count
    percentiles: Mapping[int, float | None] = {}
    running_total: float | None = None  # of a counter whose increase is unknown


class Measured(NamedTuple):
    groups: list[Values]  # largest first
    bucket_length: int
    has_more: bool
    is_snapshot: bool = False  # the figures are since each sender's start


class _Cell(NamedTuple):
    """A group's counters in one bucket, in the order in which the query packs them."""

    bucket: int
    members: int
    began: int
    ended: int
    amount_first: float
    amount_last: float
    amount_gain: float
    events_first: float
    events_last: float
    events_gain: float


class _Gain(NamedTuple):
    """What was added in a length of time: to a counter or a histogram's sum, and to a histogram's count."""

    amount: float
    events: float
    length: float


def measure(ctx: Context, window: Window, instrument: Instrument, by: str | None = None) -> Measured:
    """`by` is KQL for the text that groups series. Without it each series stands alone."""
    keyed = f"| extend grouping = substring({by or queries.series_key(instrument)}, 0, {_KEY_CHARACTERS})"
    totals = ctx.query(queries.totals(instrument, keyed, window), window, MOST_GROUPS)
    if not totals.rows:
        return Measured([], 0, totals.truncated)
    keys = [row["grouping"] or "" for row in totals.rows]
    if totals.truncated:
        keyed += f" | where {one_of('grouping', keys)}"
    buckets = _buckets(instrument, sum(row["members"] for row in totals.rows))
    pipelines = [queries.course(instrument, keyed, buckets)]
    if not by:
        pipelines.append(queries.labels(instrument, keyed))
    if instrument.kind in (Kind.HISTOGRAM, Kind.BUCKETS):
        pipelines.append(queries.percentiles(instrument, keyed))
    if any(_stands_alone(row, instrument.kind) for row in totals.rows):
        pipelines.append(queries.last_distributions(instrument, keyed))
    rows = _joined(keys, [*ctx.queries(window, *pipelines, limit=MOST_GROUPS), totals])
    names = keys if by else series_names([_labels(row, instrument.kind) for row in rows])
    groups = [_values(name, row, instrument, buckets) for name, row in zip(names, rows)]
    return Measured(groups, buckets.length, totals.truncated, queries.is_snapshot(instrument, window))


def _joined(keys: Sequence[str], tables: Sequence[Table]) -> list[Row]:
    """One row for each key, with the columns that all the tables have for it."""
    rows: dict[str, Row] = defaultdict(dict)
    for table in tables:
        for row in table.rows:
            rows[row["grouping"] or ""].update(row)
    return [rows[key] for key in keys]


def _values(name: str, row: Row, instrument: Instrument, buckets: Buckets) -> Values:
    if instrument.kind is Kind.LEVEL:
        return _level(name, row, instrument, buckets)
    if instrument.kind in (Kind.COUNTER, Kind.BUCKETS):
        return _counter(name, row, instrument, buckets)
    return _distribution(name, row, instrument, buckets)


def _buckets(instrument: Instrument, series: int) -> Buckets:
    """Each holds two points of a series or more, so that none is missing from a sum by the chance of its timing."""
    start = instrument.first_seen - instrument.first_seen % MILLISECOND
    span = instrument.last_seen - start
    affordable = min(_MOST_BUCKETS, max(_FEWEST_BUCKETS, _MOST_CELLS // series))
    number = max(1, min(affordable, int(span / instrument.interval / 2))) if instrument.interval else 1
    return Buckets(start, (span // number // MILLISECOND + 1) * MILLISECOND, number)


def _stands_alone(row: Row, kind: Kind) -> bool:
    """Whether the group's newest point says all there is to say of its percentiles."""
    if kind is Kind.HISTOGRAM:
        return bool(row["samples"] == 1 and row["events"])
    return kind is Kind.SUMMARY and row["members"] == 1


def _labels(row: Row, kind: Kind) -> Labels:
    attributes, resource = (json.loads(row.get(name) or "{}") or {} for name in ("labels", "origin"))
    if kind is Kind.BUCKETS:
        attributes.pop("le", None)
    return Labels(row.get("sender") or "", attributes, resource)


def _entries(row: Row, column: str = "points") -> list[list[str]]:
    return [entry.split(SEPARATOR) for entry in row.get(column) or ()]


def _level(name: str, row: Row, instrument: Instrument, buckets: Buckets) -> Values:
    by_bucket = {int(bucket): float(value) for bucket, value in _entries(row) if value}
    course = [by_bucket.get(bucket) for bucket in range(buckets.number)]
    values = Values(
        name, row["members"], row["last_seen"], course, row["lowest"], row["mean"], row["highest"], row["any_last"]
    )
    return _of_several_series(values, row, instrument) if row["members"] > 1 else values


def _of_several_series(values: Values, row: Row, instrument: Instrument) -> Values:
    """The query gives figures of single readings. A sum's figures, and any last value, must be of all the series."""
    known = [value for value in values.course if value is not None]
    last = known[-1] if known else None
    if row["alive"]:  # series that still report
        last = row["alive_last"] if instrument.adds_up else row["alive_last"] / row["alive"]
    if not instrument.adds_up:
        return values._replace(last=last)
    if not known or last is None:
        return values._replace(low=None, mean=None, high=None, last=last)
    return values._replace(low=min(*known, last), mean=sum(known) / len(known), high=max(*known, last), last=last)


def _counter(name: str, row: Row, instrument: Instrument, buckets: Buckets) -> Values:
    if not row["measured"] and not instrument.is_delta:
        return Values(name, row["members"], row["last_seen"], [], None, None, None, None, running_total=row["running"])
    gains = _gains(row, instrument, buckets)
    course = [gain.amount * SECOND / gain.length if gain and gain.length else None for gain in gains]
    rates = [rate for rate in course if rate is not None]
    mean = _mean_rate(row, instrument)
    if mean is not None:  # it is exact and a course of merged series is not, so the range must hold it
        rates.insert(0, mean)
    low, high, last = (min(rates), max(rates), rates[-1]) if rates else (None, None, None)
    percentiles = _bucket_percentiles(row) if instrument.kind is Kind.BUCKETS else {}
    return Values(name, row["members"], row["last_seen"], course, low, mean, high, last, row["amount"], percentiles)


def _mean_rate(row: Row, instrument: Instrument) -> float | None:
    length = row["last_seen"] - row["first_seen"]
    if instrument.is_delta and instrument.interval:  # a sender may leave out the times in which nothing happened
        length = instrument.last_seen - instrument.first_seen + instrument.usual_interval
    return row["amount"] * SECOND / length if length else None


def _distribution(name: str, row: Row, instrument: Instrument, buckets: Buckets) -> Values:
    gains = _gains(row, instrument, buckets)
    course = [gain.amount / gain.events if gain and gain.events and row["has_sums"] else None for gain in gains]
    last = next((value for value in reversed(course) if value is not None), None)
    amount, events = _sum_and_count(row, [gain for gain in gains if gain])
    mean = amount / events if events and row["has_sums"] else None
    count = events if row["measured"] or instrument.is_delta else None
    # A cumulative point's extremes are those since its start, and count only if they were reached in the window.
    low = row["lowest"] if row["lowest"] == row["lowest_seen"] else None
    high = row["highest"] if row["highest"] == row["highest_seen"] else None
    percentiles = _distribution_percentiles(row, instrument.kind)
    return Values(name, row["members"], row["last_seen"], course, low, mean, high, last, count, percentiles)


def _sum_and_count(row: Row, gains: Sequence[_Gain]) -> tuple[float, float]:
    """From the totals or from the buckets, whichever counted more.

    The totals miss a second reset, and the buckets what a changing set of series gained between them.
    """
    in_buckets = sum(gain.events for gain in gains)
    if in_buckets > row["events"]:
        return sum(gain.amount for gain in gains), in_buckets
    return row["amount"], row["events"]


def _gains(row: Row, instrument: Instrument, buckets: Buckets) -> list[_Gain | None]:
    """What each bucket added, with the step from the bucket before it."""
    cells = sorted(map(_cell, _entries(row)))
    gains = {}
    for earlier, cell in zip([None, *cells], cells):
        if instrument.is_delta:
            before = _before_delta(earlier, cell, instrument, buckets)
        elif earlier:
            before = _between(earlier, cell)
        else:
            before = _before_first(cell, row)
        length = before.length + cell.ended - cell.began
        gains[cell.bucket] = _Gain(before.amount + cell.amount_gain, before.events + cell.events_gain, length)
    # Where no delta was sent nothing happened. Where no total was sent it is unknown what did.
    unreported = _Gain(0, 0, buckets.length) if instrument.is_delta and cells else None
    return [gains.get(bucket, unreported) for bucket in range(buckets.number)]


def _cell(entry: Sequence[str]) -> _Cell:
    bucket, members, began, ended, *numbers = entry
    return _Cell(int(bucket), int(members), from_ticks(began), from_ticks(ended), *(float(n or 0) for n in numbers))


def _before_first(cell: _Cell, row: Row) -> _Gain:
    """What a series that began in the window had gained by its first point. Of several, the times are unknown."""
    if row["members"] != 1:
        return _Gain(0, 0, 0)
    return _Gain(row["amount_initial"] or 0, row["events_initial"], max(0, cell.began - row["first_seen"]))


def _before_delta(earlier: _Cell | None, cell: _Cell, instrument: Instrument, buckets: Buckets) -> _Gain:
    """A delta tells of the time before it, which adds to the bucket's length and nothing to its amount."""
    if earlier and earlier.bucket == cell.bucket - 1:
        return _Gain(0, 0, cell.began - earlier.ended)
    if cell.bucket:
        return _Gain(0, 0, buckets.length - (cell.ended - cell.began))
    return _Gain(0, 0, instrument.usual_interval)


def _between(earlier: _Cell, cell: _Cell) -> _Gain:
    amount, events = cell.amount_first - earlier.amount_last, cell.events_first - earlier.events_last
    has_fallen = events < 0 if earlier.events_last else amount < 0
    if cell.members == earlier.members and not has_fallen:
        return _Gain(amount, events, cell.began - earlier.ended)
    if cell.members == earlier.members == 1:  # it started again from nothing
        return _Gain(cell.amount_first, cell.events_first, cell.began - earlier.ended)
    return _Gain(0, 0, 0)  # series came, went or restarted, so the sums of the two buckets cannot be compared


def _distribution_percentiles(row: Row, kind: Kind) -> dict[int, float | None]:
    percentiles = {rank: row.get(f"p{rank}") for rank in PERCENTILES}
    if row.get("distribution") and _stands_alone(row, kind):
        percentiles = _stated_percentiles(row["distribution"])
    if kind is not Kind.HISTOGRAM:
        return percentiles
    return {rank: _within_extremes(value, row) for rank, value in percentiles.items()}


def _within_extremes(estimate: float | None, row: Row) -> float | None:
    """An estimate inside a wide bucket can pass the real extremes."""
    if estimate is not None and row["highest"] is not None:
        estimate = min(estimate, row["highest"])
    if estimate is not None and row["lowest"] is not None:
        estimate = max(estimate, row["lowest"])
    return estimate


def _bucket_percentiles(row: Row) -> dict[int, float | None]:
    """Of a Prometheus histogram, whose buckets each count all up to their edge."""
    reached = sorted((float(edge), float(count)) for edge, count in _entries(row, "edges"))
    return {rank: _percentile(reached, rank) for rank in PERCENTILES}


def _stated_percentiles(distribution: str) -> dict[int, float | None]:
    parts: list[list[Any]] = [wrapped[0] if wrapped else [] for wrapped in json.loads(distribution)]
    bounds, counts, quantiles = parts
    if counts:
        reached = [(edge, sum(counts[: index + 1])) for index, edge in enumerate([*bounds, math.inf])]
        return {rank: _percentile(reached, rank) for rank in PERCENTILES}
    stated = {round(100 * float(each.get("quantile", 0)), 3): float(each.get("value", 0)) for each in quantiles}
    return {rank: stated.get(rank) for rank in PERCENTILES}


def _percentile(reached: Sequence[tuple[float, float]], rank: int) -> float | None:
    """`reached` has each bucket's upper edge with the count up to it. Observations spread evenly over a bucket."""
    if len(reached) < 2 or not reached[-1][1]:
        return None
    wanted = reached[-1][1] * rank / 100
    low, below = min(0.0, reached[0][0]), 0.0
    for high, count in reached:
        if count >= wanted:
            return low if math.isinf(high) else low + (high - low) * (wanted - below) / (count - below)
        low, below = high, count
    return None
