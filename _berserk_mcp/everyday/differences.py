"""What differs between a baseline and a window: log patterns, operations, metrics, or one field's values."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ..changes import windows
from ..changes.model import Count
from ..changes.windows import BEYOND_CHANCE, BEYOND_CHANCE_FOR_AN_ERROR, Difference, Direction, Spread, Times
from ..core.context import Context
from ..core.queries import IS_LOG, SERVICE, literal
from ..core.windows import Window
from ..telemetry.collect import collect
from ..telemetry.common_fields import column_of, with_field
from ..telemetry.fields import OWNER
from ..telemetry.filters import Filters
from ..telemetry.line_shapes import METHODS
from ..telemetry.model import LOGS, METRICS, TRACES, Metric
from ..telemetry.rows import service_of
from .lines import LineGroups, group_lines, templates_of
from .operations import operations
from .requests import by_field, logged_requests
from .timed import Kinds, Timed
from .values import count_values, without_secrets

T = TypeVar("T")

_QUARTILES = (25, 50, 75)
_MOST_SENDERS = 5000
_NAMES_A_METHOD = re.compile(rf"\b(?:{METHODS})\b")
_ACCESS_LINE = re.compile(r' HTTP/[\d.]+"')
# How much a contrast tells, beside its strength. Trouble that grows explains most, and a count that drifts least.
_TROUBLE, _APPEARS, _EASES, _DRIFTS = 1.0, 0.6, 0.4, 0.3
_HARM = {"error": 1.0, "warn": 0.9, "client_error_rate": 0.9}


class Contrast(NamedTuple):
    weight: float
    kind: str  # pattern, operation, metric or value
    service: str
    what: str  # redacted
    measure: str  # what `before` and `after` count
    difference: Difference


class Side(NamedTuple):
    window: Window
    length: int  # of the part that has data


class TwoWindows:
    """Call `values` or `everything` once. `rare` and `truncated` are known after that."""

    def __init__(self, ctx: Context, filters: Filters, before: Side, after: Side) -> None:
        self._ctx, self._filters, self._sides = ctx, filters, (before, after)
        self.rare: list[str] = []  # what is new, and too rare to tell from chance; trouble first
        self.truncated = False
        self._first_seen: dict[str, int] = {}  # each service's first record, on either side
        self.is_empty = True  # no record on either side passed the filters

    def values(self, field: str) -> list[Contrast]:
        before, after = self._on_both(lambda window: count_values(self._ctx, window, self._filters, field))
        counts = [Counter({each.value: each.records for each in side.values}) for side in (before, after)]
        found = dict(self._counted(counts, [not before.is_whole, not after.is_whole], lambda _: False))
        new = [value for value in counts[1] if value not in counts[0] and value not in found]
        self.rare = without_secrets(self._ctx, [(field, value) for value in new]) if before.is_whole else []
        names = without_secrets(self._ctx, [(field, value) for value in found])
        service = self._filters.service or ""
        return _ranked(
            [_contrast("value", service, name, "records", each) for name, each in zip(names, found.values())]
        )

    def everything(self) -> list[Contrast]:
        senders = self._senders()
        contrasts: list[Contrast] = []
        logs_requests = False
        if senders[LOGS]:
            lines = self._on_both(lambda window: group_lines(self._ctx, window, self._filters.stages(IS_LOG)))
            untraced = (each for side in lines for each in side.groups if each.service not in senders[TRACES])
            logs_requests = any(_NAMES_A_METHOD.search(each.event_key) for each in untraced)
            contrasts += self._patterns(*lines)
        if senders[TRACES]:
            contrasts += self._operations(lambda window: operations(self._ctx, window, self._filters, _QUARTILES))
        if logs_requests:
            ask = partial(logged_requests, filters=self._filters, by=by_field("route"), ranks=_QUARTILES)
            contrasts += self._operations(lambda window: ask(self._ctx, window, but_not=senders[TRACES]))
        if senders[METRICS] and self._filters == Filters(self._filters.service):
            contrasts += self._metrics()
        return _ranked(contrasts)

    def _on_both(self, ask: Callable[[Window], T]) -> list[T]:
        jobs = {str(place): partial(ask, side.window) for place, side in enumerate(self._sides)}
        return list(self._ctx.side_by_side(jobs).values())

    def _senders(self) -> dict[str, set[str]]:
        """The services that sent each signal, on either side."""
        pipeline = f"{with_field('signal')} | summarize first_seen = min(timestamp)"
        pipeline += f" by service = {SERVICE}, signal = {column_of('signal')}"
        senders: dict[str, set[str]] = {LOGS: set(), TRACES: set(), METRICS: set()}
        for table in self._on_both(lambda window: self._ctx.query(pipeline, window, _MOST_SENDERS)):
            for row in table.rows:
                service, first = service_of(row), int(row["first_seen"])
                senders[row["signal"]].add(service)
                self._first_seen[service] = min(first, self._first_seen.get(service, first))
        return senders

    def _began_late(self, service: str, difference: Difference) -> bool:
        """Whether a count is up only because the service was not yet running for part of the baseline."""
        before, after = self._sides
        running = before.window.until - self._first_seen.get(service, 0)
        if difference.direction is not Direction.UP or not before.length / 2 <= running < before.length:
            return False
        return not windows.of_counts(Count(int(difference.before), running), Count(int(difference.after), after.length))

    def _counted(
        self, counts: list[Counter[T]], were_cut: list[bool], is_error: Callable[[T], bool]
    ) -> Iterator[tuple[T, Difference]]:
        """What is missing from a side that was cut may have been there, so nothing is said of it."""
        before, after = self._sides
        keys = dict.fromkeys([*counts[1], *counts[0]])
        self.truncated |= any(were_cut)
        self.is_empty &= not keys
        needed = max(BEYOND_CHANCE, math.log10(len(keys) + 1) + 1)  # of very many, some differ by chance
        for key in keys:
            if not any(was_cut and key not in side for side, was_cut in zip(counts, were_cut)):
                pair = Count(counts[0][key], before.length), Count(counts[1][key], after.length)
                is_new_error = is_error(key) and not counts[0][key]
                if difference := windows.of_counts(*pair, BEYOND_CHANCE_FOR_AN_ERROR if is_new_error else needed):
                    yield key, difference

    def _patterns(self, before: LineGroups, after: LineGroups) -> Iterator[Contrast]:
        """Access lines are left to the operations, which know their routes and statuses."""
        sides = [
            (place, group)
            for place, side in enumerate((before, after))
            for group in side.groups
            if not (_ACCESS_LINE.search(group.message) and "client: " not in group.message)
        ]
        counts: list[Counter[tuple[str, str, str]]] = [Counter(), Counter()]
        for (place, group), template in zip(sides, templates_of([group for _, group in sides])):
            counts[place][group.service, group.level, template] += group.lines
        found = dict(self._counted(counts, [before.truncated, after.truncated], lambda key: key[1] == "error"))
        new = [key for key in counts[1] if key not in counts[0] and key not in found and not before.truncated]
        self.rare = [template for _, _, template in sorted(new, key=lambda key: (key[1] != "error", key[1] != "warn"))]
        for (service, level, template), difference in found.items():
            measure = "lines" if level == "none" else f"{level} lines"
            harm = _HARM.get(level, 0.0)
            if harm or not self._began_late(service, difference):
                yield _contrast("pattern", service, template, measure, difference, harm)

    def _operations(self, ask: Callable[[Window], Kinds]) -> Iterator[Contrast]:
        sides = self._on_both(ask)
        before, after = ({each[:3]: each for each in side.kinds} for side in sides)
        counts = [Counter({key: each.calls for key, each in side.items()}) for side in (before, after)]
        for key, difference in self._counted(counts, [side.truncated for side in sides], lambda _: False):
            if not self._began_late(key[0], difference):
                yield _contrast("operation", key[0], _label(after.get(key) or before[key]), "calls", difference)
        told = set()
        for key in before.keys() & after.keys():
            for measure, change in [*_of_failures([before[key]], [after[key]]), *_of_times(before[key], after[key])]:
                told.add((key[0], measure, change.direction))
                yield _contrast("operation", key[0], _label(after[key]), measure, change, _HARM.get(measure, 1.0))
        # Failures that are spread over many operations may be within chance in each.
        wholes = [_own_work(side.kinds) for side in sides]
        for service in wholes[0].keys() & wholes[1].keys():
            for measure, change in _of_failures(wholes[0][service], wholes[1][service]):
                if (service, measure, change.direction) not in told:
                    yield _contrast("operation", service, "(all together)", measure, change, _HARM.get(measure, 1.0))

    def _metrics(self) -> Iterator[Contrast]:
        service = self._filters.service
        only = {"metric series": f"| where {OWNER} == {literal(service)}" if service else ""}
        sides = self._on_both(lambda window: collect(self._ctx, window, window.since, only))
        before, after = ({(*each[:2], each.peer, each.state): each for each in side.metrics} for side in sides)
        is_whole = not any(side.cut_short for side in sides)
        self.truncated |= not is_whole
        self.is_empty &= not before and not after
        for key, metric in {**before, **after}.items():
            earlier, later = (side[key].points if key in side else [] for side in (before, after))
            if (is_whole or (earlier and later)) and (difference := windows.of_series(earlier, later, metric.limit)):
                name = " ".join(filter(None, (metric.name, metric.state, metric.peer.name or metric.peer.address)))
                yield _contrast("metric", metric.service, name, _measure(metric), difference)


def _own_work(kinds: Sequence[Timed]) -> dict[str, list[Timed]]:
    """By service, without the calls that it makes."""
    grouped = defaultdict(list)
    for each in kinds:
        if not each.peer:
            grouped[each.service].append(each)
    return grouped


def _of_failures(before: Sequence[Timed], after: Sequence[Timed]) -> Iterator[tuple[str, Difference]]:
    for measure, failures in (("error_rate", attrgetter("errors")), ("client_error_rate", attrgetter("client_errors"))):
        counts = [Count(sum(map(failures, side)), tries=sum(each.calls for each in side)) for side in (before, after)]
        if difference := windows.of_shares(*counts):
            yield measure, difference


def _of_times(before: Timed, after: Timed) -> Iterator[tuple[str, Difference]]:
    if before.timed and after.timed and before.unit == after.unit:
        times = _times(before), _times(after)
        if difference := windows.of_medians(*times):
            yield f"p50_{after.unit}", difference
        elif difference := windows.of_means(*times):
            yield f"mean_{after.unit}", difference


def _times(calls: Timed) -> Times:
    low, middle, high = (calls.percentiles[rank] or 0.0 for rank in _QUARTILES)
    return Times(Spread(calls.timed, calls.total_ms / calls.timed, calls.deviation_ms), (low, middle, high))


def _label(calls: Timed) -> str:
    return f"{calls.name} → {calls.peer}" if calls.peer else calls.name or "(no route)"


def _measure(metric: Metric) -> str:
    unit = "" if metric.unit == "1" else metric.unit
    return f"{unit} a second".strip() if metric.is_rate else f"mean {unit}".strip()


def _contrast(kind: str, service: str, what: str, measure: str, difference: Difference, harm: float = 0.0) -> Contrast:
    """`harm` is how bad more of it is, from 0 to 1."""
    if harm and difference.direction in (Direction.NEW, Direction.UP):
        weight = _TROUBLE * harm
    elif difference.direction in (Direction.NEW, Direction.GONE):
        weight = _APPEARS if difference.direction is Direction.NEW else _EASES
    else:
        weight = _EASES if harm or kind == "metric" else _DRIFTS
    return Contrast(weight * (1 + difference.strength), kind, service, what, measure, difference)


def _ranked(contrasts: list[Contrast]) -> list[Contrast]:
    return sorted(contrasts, key=lambda each: (-each.weight, each[1:5]))
