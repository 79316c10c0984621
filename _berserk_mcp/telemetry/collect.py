"""Choose the fixed queries for one window, and run them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ..core.context import Context
from ..core.replies import Row, Table
from ..core.windows import HOUR, SECOND, Window, between
from . import budget, queries
from .model import LOGS, METRICS, TRACES, Coverage, Telemetry
from .reader import Reader

_BUCKETS = {LOGS: 120, METRICS: 120, TRACES: 60}  # a bucket of spans needs several calls for a steady mean
# On each side of the onset: enough to see a rarely used operation a dozen times, and a few megabytes at most.
SAMPLE_TRACES, SAMPLE_RECORDS = 1000, 25_000
# What each query may return, under the name that a warning gives it when there is more.
MOST_ROWS = {
    "services": 1000,
    "groups of log lines": 5000,
    "kinds of start-up and shutdown lines": 2000,
    "operations": 2000,
    "kinds of failed spans": 2000,
    "metric series": 4000,
    "versions": 2000,
}
_SAMPLE_ROWS = 3 * SAMPLE_TRACES
_SIDES = 12  # three signals, before and after, with their own time or not
_MOST_METRIC_NAMES = 10_000
_HISTORY = 6 * HOUR  # before the window: long enough to see that an hourly line is routine


class _Question(NamedTuple):
    name: str
    pipeline: str
    window: Window
    read: Callable[[Sequence[Row]], None]


def collect(ctx: Context, window: Window, split: int, only: Mapping[str, str] | None = None) -> Telemetry:
    """No bucket straddles `split`, and traces are sampled evenly from each side of it.

    `only` names the questions to ask, each with a filter to put before its query.
    """
    is_embedded = ctx.settings.source.embedded
    telemetry = Telemetry(window.since, window.until, is_live=not is_embedded)
    is_plain = is_embedded and not ctx.query_aside(queries.NOT_PLAIN, window).rows
    sides = ctx.query(queries.coverage(split, is_plain), window, _SIDES).rows
    telemetry.coverage = dict(_coverage(sides))
    telemetry.unlevelled = sum(row["unlevelled"] for row in sides if row["signal"] == LOGS)
    parts: dict[str, list[str]] = {}
    if not is_embedded:  # the embedded store has no memory budget
        if not only:  # those questions pack little
            telemetry.coverage, parts["metric series"] = budget.fitted(ctx, window, telemetry.coverage)
        parts["spans"] = parts["span logs"] = budget.trace_parts(_sampled_records(sides))
    reader = Reader(ctx.redact, telemetry, split)

    def answer(question: _Question) -> Table:
        """Each is read as it comes, while the backend works on the others."""
        before = (only or {}).get(question.name, "")
        table = _ask(ctx, question, [before + part for part in parts.get(question.name, [""])])
        question.read(table.rows)
        return table

    questions = [each for each in _questions(reader, sides, window, split) if not only or each.name in only]
    tables = ctx.side_by_side({each.name: partial(answer, each) for each in questions})
    reader.join_traces()
    telemetry.cut_short = {
        name: len(tables[name].rows) for name in MOST_ROWS if name in tables and tables[name].truncated
    }
    if "metric series" in telemetry.cut_short:
        names = {row["name"] for row in ctx.query(queries.METRIC_NAMES, window, _MOST_METRIC_NAMES).rows}
        telemetry.unread_metrics = sorted(names - {row["name"] for row in tables["metric series"].rows})
    return telemetry


def cut_warnings(telemetry: Telemetry) -> list[str]:
    """Fewer rows than our own limit mean that the backend made the cut, and its warning says why."""
    return [
        f"The backend cut short the {what}, so some are missing. Narrow the window."
        if read < MOST_ROWS.get(what, read)
        else f"There are more than {read:,} {what}, and the rest were left out. Narrow the window."
        for what, read in telemetry.cut_short.items()
    ]


def _ask(ctx: Context, question: _Question, filters: Sequence[str]) -> Table:
    """It is asked once for each filter, and the parts are joined."""
    most = MOST_ROWS.get(question.name, _SAMPLE_ROWS)
    parts = [ctx.query(before + question.pipeline, question.window, most) for before in filters]
    rows = [row for part in parts for row in part.rows]
    truncated = any(part.truncated for part in parts)
    if question.name == "metric series":  # the query's order and limit, over all its parts
        rows.sort(key=lambda row: (-row["is_known"], -row["buckets"], row["name"] or "", row["series"]))
        rows, truncated = rows[:most], truncated or len(rows) > most
    return parts[0]._replace(rows=rows, truncated=truncated)


def _questions(reader: Reader, sides: Sequence[Row], window: Window, split: int) -> Iterator[_Question]:
    """Those whose rows take longest to read come first."""
    coverage = reader.telemetry.coverage
    if METRICS in coverage:
        yield _Question("metric series", queries.metrics(coverage[METRICS].step, split), window, reader.metrics)
    if TRACES in coverage:
        step = coverage[TRACES].step
        shares = (_affordable([row for row in sides if row["late"] == late]) for late in (False, True))
        sample = queries.sampled(split, *shares)
        yield _Question("spans", queries.trace_spans(sample), window, reader.spans)
        if LOGS in coverage:
            yield _Question("span logs", queries.trace_logs(sample), window, reader.span_logs)
        yield _Question("operations", queries.operations(step, split), window, reader.operations)
        yield _Question("kinds of failed spans", queries.span_errors(step, split), window, reader.span_errors)
    if LOGS in coverage:
        step, with_history = coverage[LOGS].step, between(window.since - _HISTORY, window.until)
        yield _Question("groups of log lines", queries.log_patterns(step, split), window, reader.log_patterns)
        announced = queries.announcements(step, window.since)
        yield _Question("kinds of start-up and shutdown lines", announced, with_history, reader.announcements)
        yield _Question("services", queries.volumes(step, split), window, reader.volumes)
        if TRACES not in coverage:
            yield _Question("logged requests", queries.logged_requests(step, split), window, reader.logged_requests)
    if coverage:
        yield _Question("versions", queries.LIFETIMES, window, reader.lifetimes)


def _coverage(sides: Sequence[Row]) -> Iterator[tuple[str, Coverage]]:
    for signal, buckets in _BUCKETS.items():
        if rows := [row for row in sides if row["signal"] == signal]:
            # A line that was not understood has a neighbour's time or its file's, and must not stretch the data.
            timed = [row for row in rows if not row["is_stray"]] or rows
            first, last = min(row["first_seen"] for row in timed), max(row["last_seen"] for row in timed)
            seconds = max(1, math.ceil((last - first) / (buckets * SECOND)))
            yield signal, Coverage(int(first), int(last), sum(row["records"] for row in rows), seconds * SECOND)


def _affordable(rows: Sequence[Row]) -> float:
    """The share of one side's traces that fits the sample."""
    traces = max((row["traces"] for row in rows if row["signal"] == TRACES), default=1)
    records = max((row["traced"] for row in rows), default=1)
    return min(SAMPLE_TRACES / max(traces, 1), SAMPLE_RECORDS / max(records, 1))


def _sampled_records(sides: Sequence[Row]) -> int:
    """The most spans or log lines that the sample of traces can hold."""
    traced = (max((row["traced"] for row in sides if row["late"] == late), default=0) for late in (False, True))
    return int(sum(min(SAMPLE_RECORDS, records) for records in traced))
