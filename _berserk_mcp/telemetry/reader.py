"""Read the rows of the fixed queries into Telemetry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from ..core.queries import NO_SERVICE
from ..core.replies import Row
from ..core.windows import MILLISECOND, MINUTE
from ..logs.event_ids import from_ticks
from ..logs.templates import assign
from . import fields, patterns
from .model import LOGS, METRICS, Calls, Lifetime, LoggedRequests, Operation, Peer, Span, SpanLog, Telemetry, Trace
from .queries import SEPARATOR, STEP_CHARACTERS
from .rows import lines_counted_once, peer_of, readings, service_of, whole_number
from .series import Key, RawSeries, Reading, comparable

_HANDOVER = MINUTE  # for which an old instance may go on beside its successor


class Reader:
    """One method for each query. Each fills a part of its own, so they can run side by side."""

    def __init__(self, redact: Callable[[list[str]], list[str]], telemetry: Telemetry, split: int) -> None:
        self.telemetry = telemetry
        self._redact, self._split = redact, split
        self._spans: list[tuple[str, list[Span]]] = []  # with their trace's id
        self._span_logs: dict[str, list[SpanLog]] = {}

    def metrics(self, rows: Sequence[Row]) -> None:
        step = self.telemetry.coverage[METRICS].step
        self.telemetry.metrics = comparable(list(map(_raw_series, rows)), step, self._split)

    def spans(self, rows: Sequence[Row]) -> None:
        self._spans = [(row["trace"], list(map(_span, row["items"]))) for row in rows]

    def span_logs(self, rows: Sequence[Row]) -> None:
        lines = {row["trace"]: [item.split(SEPARATOR, 3) for item in row["items"]] for row in rows}
        texts = sorted({text for items in lines.values() for _, _, _, text in items})
        templates = dict(zip(texts, assign(self._redact(list(map(_whole_words, texts))))))
        self._span_logs = {
            trace: [SpanLog(span, from_ticks(ticks), int(level), templates[text]) for span, ticks, level, text in items]
            for trace, items in lines.items()
        }

    def join_traces(self) -> None:
        """Once the spans and their logs have both been read."""
        self.telemetry.traces = [Trace(trace, spans, self._span_logs.get(trace, [])) for trace, spans in self._spans]

    def operations(self, rows: Sequence[Row]) -> None:
        statements = self._redact([row["statement"] if row["statement_key"] else "" for row in rows])
        self.telemetry.operations = list(map(_operation, rows, statements))

    def span_errors(self, rows: Sequence[Row]) -> None:
        self.telemetry.span_errors = patterns.span_errors(rows, self._redact)

    def log_patterns(self, rows: Sequence[Row]) -> None:
        step = self.telemetry.coverage[LOGS].step
        self.telemetry.patterns = patterns.log_patterns(rows, self._redact, step, self._split)

    def announcements(self, rows: Sequence[Row]) -> None:
        self.telemetry.announcements = patterns.announcements(rows, self._redact)

    def volumes(self, rows: Sequence[Row]) -> None:
        step = self.telemetry.coverage[LOGS].step
        origins = defaultdict(list)
        for row in rows:
            origins[service_of(row)].append(row)
        for service, its_rows in origins.items():
            self.telemetry.volumes[service] = lines_counted_once(its_rows, step, self._split)
            self.telemetry.last_lines[service] = max(row["last_seen"] for row in its_rows)

    def logged_requests(self, rows: Sequence[Row]) -> None:
        self.telemetry.logged_requests = list(map(_logged_requests, rows))

    def lifetimes(self, rows: Sequence[Row]) -> None:
        self.telemetry.lifetimes = [_lifetime(row) for row in rows if row["service"]]


def _raw_series(row: Row) -> RawSeries:
    key = Key(service_of(row), row["name"] or "", row["unit"] or "", peer_of(row), row["state"] or "")
    return RawSeries(
        key,
        row["form"] or "gauge",
        [Reading(time, *numbers) for time, numbers in readings(row)],
        is_delta=bool(row["is_delta"]),
        is_monotonic={"true": True, "false": False}.get(row["is_counter"]),
        is_named=bool(row["is_named"]),
    )


def _whole_words(text: str) -> str:
    """If the query cut the line, perhaps through a secret or a value, its last word goes."""
    if len(text) < STEP_CHARACTERS:
        return text
    return text.rpartition(" ")[0] or text[:40]


def _span(item: str) -> Span:
    span_id, parent_id, service, kind, peer, address, end, milliseconds, failed, name = item.split(SEPARATOR, 9)
    duration = max(0, round(float(milliseconds or 0) * MILLISECOND))
    called, start = _peer(peer, address), from_ticks(end) - duration
    return Span(span_id, parent_id, service or NO_SERVICE, name, kind, called, start, duration, failed == "1")


@lru_cache(maxsize=1024)  # thousands of spans call a few peers
def _peer(name: str, address: str) -> Peer:
    return Peer(name, address and fields.address(address))


def _operation(row: Row, statement: str) -> Operation:
    return Operation(
        service_of(row),
        row["name"] or "",
        [Calls(time, int(total), int(failed), ms * MILLISECOND) for time, (total, failed, ms) in readings(row)],
        peer_of(row),
        bool(row["is_client"] or row["peer"]),
        statement,
        whole_number(row["port"]),
    )


def _logged_requests(row: Row) -> LoggedRequests:
    buckets = [Calls(time, int(total), 0, ms * MILLISECOND) for time, (total, ms) in readings(row)]
    return LoggedRequests(service_of(row), buckets, is_unit_unknown=2 * row["bare"] > row["total"])


def _lifetime(row: Row) -> Lifetime:
    first, last, newest, first_gone = (int(row[name]) for name in ("first_seen", "last_seen", "newest", "first_gone"))
    # Instances that were all there from the start, or are all still there, replaced nobody.
    margin = min(_HANDOVER, (last - first) // 8)
    is_handover = newest > first + margin and first_gone < min(last - margin, newest + _HANDOVER)
    return Lifetime(row["service"], row["version"] or "", first, last, newest if is_handover else None)
