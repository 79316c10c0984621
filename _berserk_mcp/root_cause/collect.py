"""Run the fixed queries for one window and read their rows into Telemetry. The only module here that asks for data."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..core.context import Context
from ..core.queries import FATAL_WORDS, NO_SERVICE
from ..core.replies import Row, Table
from ..core.windows import SECOND, Window
from ..logs.event_ids import from_ticks
from ..logs.patterns import CUT_SHORT, Patterns, find_patterns
from ..logs.templates import assign
from . import queries
from .calls import build_calls
from .series import Key, RawSeries, Reading, comparable
from .telemetry import (
    ERROR,
    INFO,
    LOGS,
    METRICS,
    TRACES,
    WARNING,
    Calls,
    Coverage,
    Lifetime,
    Operation,
    Pattern,
    Point,
    Span,
    SpanLog,
    Telemetry,
    Trace,
)

_BUCKETS = {LOGS: 120, METRICS: 120, TRACES: 60}  # a bucket of spans needs several calls for a steady mean
# On each side of the onset: enough to see a rarely used operation a dozen times, and a few megabytes at most.
SAMPLE_TRACES, SAMPLE_RECORDS = 1000, 25_000
# What each query may return, and what to call it when there is more.
MOST_ROWS = {"services": 1000, "operations": 2000, "metric series": 4000, "versions": 2000}
_FATAL = 21  # a severity number
_DYING_WORDS = re.compile(r"(?i)out ?of ?memory|oom-?kill|segmentation fault|core dumped")
_SAMPLE_ROWS = 3 * SAMPLE_TRACES


def collect(ctx: Context, window: Window, split: float) -> Telemetry:
    """No bucket straddles `split`, and traces are sampled evenly from each side of it."""
    telemetry = Telemetry(window.since / SECOND, window.until / SECOND)
    sides = ctx.query(queries.coverage(split), window, 6).rows
    telemetry.coverage = coverage = dict(_coverage(sides))
    telemetry.unlevelled = sum(row["unlevelled"] for row in sides if row["signal"] == LOGS)
    jobs: dict[str, Callable[[], Any]] = {}

    def ask(name: str, pipeline: str) -> None:
        jobs[name] = partial(ctx.query, pipeline, window, MOST_ROWS.get(name, _SAMPLE_ROWS))

    if METRICS in coverage:
        ask("metric series", queries.metrics(coverage[METRICS].step, split))
    if LOGS in coverage:
        step = int(coverage[LOGS].step)
        late = {"late": queries.is_after(split)}
        jobs["patterns"] = partial(find_patterns, ctx, window, queries.NOTABLE_LOGS, True, step, late)
        ask("services", queries.volumes(step, split))
    if TRACES in coverage:
        sample = queries.sampled(
            split, *(_affordable([r for r in sides if r["late"] == late]) for late in (False, True))
        )
        ask("spans", queries.trace_spans(sample))
        ask("operations", queries.operations(coverage[TRACES].step, split))
        if LOGS in coverage:
            ask("span logs", queries.trace_logs(sample))
    if coverage:
        ask("versions", queries.LIFETIMES)
    answers = ctx.side_by_side(jobs)
    tables: dict[str, Table] = {name: table for name, table in answers.items() if isinstance(table, Table)}
    rows = defaultdict(list, {name: table.rows for name, table in tables.items()})

    if METRICS in coverage:
        telemetry.metrics = comparable(list(map(_raw_series, rows["metric series"])), coverage[METRICS].step, split)
    if LOGS in coverage:
        telemetry.patterns = list(_patterns(ctx, answers["patterns"]))
        telemetry.warnings += [CUT_SHORT] * answers["patterns"].truncated
    telemetry.volumes = {_named(row): sorted(map(Point._make, _points(row))) for row in rows["services"]}
    telemetry.traces = _traces(ctx, rows["spans"], rows["span logs"])
    telemetry.operations = _operations(rows["operations"], telemetry.traces)
    telemetry.lifetimes = [_lifetime(row) for row in rows["versions"] if row["service"]]
    telemetry.warnings += [
        f"There are more than {most} {name}, and the rest were left out. Narrow the window."
        for name, most in MOST_ROWS.items()
        if name in tables and tables[name].truncated
    ]
    return telemetry


def _coverage(sides: Sequence[Row]) -> Iterator[tuple[str, Coverage]]:
    for signal, buckets in _BUCKETS.items():
        if rows := [row for row in sides if row["signal"] == signal]:
            first, last = min(row["first_seen"] for row in rows), max(row["last_seen"] for row in rows)
            step = max(1, math.ceil((last - first) / SECOND / buckets))
            yield signal, Coverage(_seconds(first), _seconds(last), sum(row["records"] for row in rows), step)


def _affordable(rows: Sequence[Row]) -> float:
    """The share of one side's traces that fits the sample."""
    traces = max((row["traces"] for row in rows if row["signal"] == TRACES), default=1)
    records = max((row["traced"] for row in rows), default=1)
    return min(SAMPLE_TRACES / max(traces, 1), SAMPLE_RECORDS / max(records, 1))


def _seconds(nanoseconds: int) -> float:
    return nanoseconds / SECOND


def _named(row: Row) -> str:
    return str(row["service"] or NO_SERVICE)


def _points(row: Row) -> Iterator[list[float]]:
    """A packed list's entries: a time, then numbers. One with a number missing or not finite is dropped."""
    for entry in row["points"]:
        ticks, *cells = entry.split(queries.SEPARATOR)
        if all(cells) and all(map(math.isfinite, numbers := [float(cell) for cell in cells])):
            yield [_seconds(from_ticks(ticks)), *numbers]


def _raw_series(row: Row) -> RawSeries:
    key = Key(_named(row), *(row[name] or "" for name in Key._fields[1:]))
    readings = sorted(map(Reading._make, _points(row)))
    return RawSeries(key, row["form"] or "gauge", bool(row["is_delta"]), readings, bool(row["is_named"]))


def _patterns(ctx: Context, found: Patterns) -> Iterator[Pattern]:
    # Findings quote the start of an example, and half a secret would escape redaction later.
    examples = ctx.redact([pattern.example for pattern in found.patterns])
    for pattern, example in zip(found.patterns, examples):
        lines: Counter[tuple[str, bool]] = Counter()
        starts: dict[tuple[str, bool], int] = {}
        for row in pattern.groups:
            for entry in row["buckets"]:
                ticks, count = entry.split(":")
                bucket, start = (ticks, row["late"]), max(from_ticks(ticks), row["first_seen"])
                lines[bucket] += int(count)
                starts[bucket] = min(start, starts.get(bucket, start))
        points = sorted(Point(_seconds(starts[bucket]), count) for bucket, count in lines.items())
        level = {"error": ERROR, "warn": WARNING}.get(pattern.level, INFO)
        hashes = tuple(dict.fromkeys(str(row["hash"]) for row in pattern.groups))
        row = pattern.groups[0]
        is_fatal = (row["level_number"] or 0) >= _FATAL or (row["level_text"] or "").lower() in FATAL_WORDS
        is_fatal |= level == ERROR and bool(_DYING_WORDS.search(example))
        yield Pattern(_named(row), level, example, points, hashes, pattern.error_code or "", is_fatal)


def _traces(ctx: Context, span_rows: Sequence[Row], log_rows: Sequence[Row]) -> list[Trace]:
    lines = {row["trace"]: [item.split(queries.SEPARATOR, 3) for item in row["items"]] for row in log_rows}
    texts = sorted({text for items in lines.values() for *_, text in items})
    # The query cut the line, perhaps through a secret or a value, so its last word goes.
    whole = [text.rpartition(" ")[0] or text[:40] if len(text) >= queries.STEP_CHARACTERS else text for text in texts]
    templates = dict(zip(texts, assign(ctx.redact(whole))))
    return [
        Trace(
            row["trace"],
            [_span(item) for item in row["items"]],
            [
                SpanLog(span_id, _seconds(from_ticks(ticks)), level, templates[text])
                for span_id, ticks, level, text in lines.get(row["trace"], ())
            ],
        )
        for row in span_rows
    ]


def _span(item: str) -> Span:
    span_id, parent_id, service, kind, peer, end, milliseconds, failed, name = item.split(queries.SEPARATOR, 8)
    duration = max(0.0, float(milliseconds or 0) / 1000)
    start = _seconds(from_ticks(end)) - duration
    return Span(span_id, parent_id, service or NO_SERVICE, name, kind, peer, start, duration, failed == "1")


def _operations(rows: Sequence[Row], traces: Sequence[Trace]) -> list[Operation]:
    # A client knows its peer by an address; the traces show which service answers there.
    answers = {
        call.span.peer: call.callee for call in build_calls(traces) if call.span.peer and call.callee and call.children
    }
    for trace in traces:
        trace.spans[:] = [s._replace(peer=answers[s.peer]) if s.peer in answers else s for s in trace.spans]
    return [
        Operation(
            _named(row),
            row["name"] or "",
            answers.get(row["peer"], row["peer"] or ""),
            sorted(Calls(time, int(total), int(failed), ms / 1000) for time, total, failed, ms in _points(row)),
        )
        for row in rows
    ]


def _lifetime(row: Row) -> Lifetime:
    first, last, newest, first_gone = (
        _seconds(row[name]) for name in ("first_seen", "last_seen", "newest", "first_gone")
    )
    return Lifetime(row["service"], row["version"] or "", first, last, newest if first_gone < newest else None)
