"""Comparisons of after with before that a few odd samples cannot sway.

Each gives degrees and not verdicts, so that no answer hangs on one threshold.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from operator import neg
from typing import NamedTuple

from ..core.windows import SECOND
from ..telemetry.model import Coverage, Point
from .model import Count

_PERCEPTIBLE, _ANNOYING = 0.006 * SECOND, 0.15 * SECOND  # delays of one call
_RECENT_SAMPLES = 12  # the fewest that stand for the recent past
_CLEAR_OF_NOISE = 1.5  # times the series' own straying, beyond which a level is more likely new than not
_BEYOND_CHANCE = 5  # powers of ten at which a burst is half believed; high, since many patterns are tried
_NEARLY_AS_LIKELY = 0.85
_RAMP_PARTS = 6


def degree(amount: float, half: float) -> float:
    """Squash an amount into 0..1: near 0 well below `half`, 0.5 at it, and near 1 well above it."""
    return 1 - 1 / (1 + min(amount / half, 1e6) ** 2) if amount > 0 else 0.0


def doublings(before: float, after: float) -> float:
    return math.log2(after / before) if 0 < before < after else 0.0


def quantile(values: Sequence[float], share: float) -> float:
    return quantile_of_sorted(sorted(values), share)


def quantile_of_sorted(ordered: Sequence[float], share: float) -> float:
    position = share * (len(ordered) - 1)
    low = int(position)
    return ordered[low] + (ordered[min(low + 1, len(ordered) - 1)] - ordered[low]) * (position - low)


def median(values: Sequence[float]) -> float:
    return quantile(values, 0.5)


def surprise(hits: float, total: float, other_hits: float, other_total: float) -> float:
    """How unlikely it is that two shares are the same, in powers of ten (a likelihood ratio)."""
    pooled = _fit(hits + other_hits, total + other_total)
    return (_fit(hits, total) + _fit(other_hits, other_total) - pooled) / math.log(10)


def _fit(hits: float, total: float) -> float:
    return sum(part * math.log(part / total) for part in (hits, total - hits) if part > 0)


def felt(delay: float) -> float:
    """How much people mind a call taking this much longer."""
    return degree(delay, _PERCEPTIBLE) * (0.6 + 0.4 * degree(delay, _ANNOYING))


def sides(points: Sequence[Point], split: int) -> tuple[Sequence[Point], Sequence[Point]]:
    index = bisect_left(points, (split, -math.inf))
    return points[:index], points[index:]


def total(points: Sequence[Point], since: float = -math.inf, until: float = math.inf) -> float:
    return sum([value for time, value in points if since <= time < until])


class Shift(NamedTuple):
    usual: float
    peak: float
    certainty: float
    began: int
    ended: int | None = None


def rise(points: Sequence[Point], split: int) -> Shift | None:
    """The highest level held for two samples after the split, against how far the series strayed before it."""
    return _rise(tuple(points), bisect_left(points, (split, -math.inf)), 1)


def fall(points: Sequence[Point], split: int) -> Shift | None:
    mirrored = _rise(tuple(points), bisect_left(points, (split, -math.inf)), -1)
    return mirrored and mirrored._replace(usual=-mirrored.usual, peak=-mirrored.peak)


# A search for the onset tries many splits that fall between the same two samples.
@lru_cache(maxsize=2048)
def _rise(points: tuple[Point, ...], samples_before: int, sign: int) -> Shift | None:
    if not 2 <= samples_before < len(points):
        return None
    times, values = zip(*points)
    if sign < 0:
        values = tuple(map(neg, values))
    earlier, later, later_times = values[:samples_before], values[samples_before:], times[samples_before:]
    usual = median(earlier)
    lows = _lower_of_each_two(later) or later
    held = max(lows)
    if held <= usual:
        return None
    # A spell long ago makes this one less remarkable, but does not make it normal.
    strays = [_stray(part, usual, held) for part in (earlier, earlier[-max(_RECENT_SAMPLES, len(earlier) // 2) :])]
    certainty = sum(degree((held - usual) / stray - 1, _CLEAR_OF_NOISE) for stray in strays) / len(strays)
    if len(later) == 1:
        certainty /= 2
    high = [i for i, value in enumerate(later) if value >= (usual + held) / 2]
    if _may_be_periodic([later_times[i] for i in high], times[0]):
        return None
    peak = min(median([later[i] for i in high]), 2 * held - usual)
    ended = later_times[high[-1] + 1] if high[-1] + 2 < len(later) else None
    first_high = samples_before + next(i for i, low in enumerate(lows) if low >= (usual + held) / 2)
    began = _start_of_run(values, first_high, usual + max(2 * min(strays), (held - usual) / 10))
    return Shift(usual, peak, certainty, times[began], ended)


def _lower_of_each_two(values: Sequence[float]) -> list[float]:
    return [one if one < other else other for one, other in zip(values, values[1:])]


def _may_be_periodic(times: Sequence[int], first: int) -> bool:
    """Whether it comes back after pauses longer than the calm before it, as a scheduled job does."""
    return sum(later - earlier > times[0] - first for earlier, later in zip(times, times[1:])) > 1


def _stray(values: Sequence[float], usual: float, held: float) -> float:
    return max(
        quantile(_lower_of_each_two(values), 0.95) - usual,
        2 * median([abs(value - usual) for value in values]),
        (held - usual) / (2 * len(values)),  # a short baseline cannot show how calm the series is
    )


def _start_of_run(values: Sequence[float], index: int, level: float) -> int:
    """The place of the first sample of the unbroken run above the level that leads up to `index`."""
    while index and values[index - 1] > level:
        index -= 1
    return index


class Burst(NamedTuple):
    before: Count
    during: Count
    surprise: float  # in powers of ten
    began: int
    ended: int | None

    @property
    def certainty(self) -> float:
        return degree(self.surprise, _BEYOND_CHANCE)

    @property
    def ratio(self) -> float:
        """How many times as often as before."""
        return self.during.events / self.during.length / ((self.before.events + 0.5) / self.before.length)


def burst(points: Sequence[Point], split: int, coverage: Coverage) -> Burst | None:
    """The stretch after the split in which events came most unusually often."""
    first, last, _, step = coverage
    before, after = sides(points, split)
    if not after or split <= first or _may_be_periodic([point.time for point in after], first):
        return None
    earlier, exposure = total(before), split - first
    # Events come in clumps, and a clump is one piece of evidence, so measure in the baseline's usual clumps.
    clump = max(1.0, sum(point.value**2 for point in before) / earlier - earlier * step / exposure) if earlier else 1.0

    def weigh(events: float, length: int, calm_events: float = earlier, calm_length: int = exposure) -> float:
        if events / length <= calm_events / calm_length:
            return 0.0
        pooled = (events + calm_events) / (length + calm_length)
        likelihood = events * math.log(events / length / pooled) if events else 0.0
        if calm_events:
            likelihood += calm_events * math.log(calm_events / calm_length / pooled)
        return likelihood / clump / math.log(10)

    # The likeliest end given a start at the split, then the likeliest start given that end.
    totals = [0.0, *accumulate(point.value for point in after)]
    weights = [weigh(events, point.time + step - split) for events, point in zip(totals[1:], after)]
    enough = _NEARLY_AS_LIKELY * max(weights)  # a lull near the end is more often chance than recovery
    end = max(i for i, weight in enumerate(weights) if weight >= enough)
    stop = after[end].time + step
    start = max(
        range(end + 1),
        key=lambda i: weigh(
            totals[end + 1] - totals[i], stop - after[i].time, earlier + totals[i], after[i].time - first
        ),
    )
    # The bucket in which it began is only partly filled, so the likeliest start leaves it out.
    is_adjacent = start > 0 and after[start].time - after[start - 1].time < 1.5 * step
    if is_adjacent and after[start - 1].value > 3 * earlier * step / exposure:
        start -= 1
    events, began = totals[end + 1] - totals[start], after[start].time
    # Any stretch could have been picked, and the more there were to pick from, the less one of them means.
    weight = weigh(events, stop - began) - math.log10(1 + (stop - split) / (stop - began))
    if weight <= 0:
        return None
    ended = stop if last - stop > max(2 * step, 5 * (stop - began) / events) else None
    return Burst(Count(round(earlier), exposure), Count(round(events), stop - began), weight, began, ended)


def last_climb(points: Sequence[Point]) -> Shift | None:
    """The unbroken rise that leads up to the series' peak, against the highest level before it."""
    values = [point.value for point in points]
    top = bottom = values.index(max(values))
    while bottom and values[bottom - 1] < values[bottom]:
        bottom -= 1
    if top - bottom < 2 or bottom < _RAMP_PARTS:
        return None
    ended = points[top + 1].time if top + 1 < len(points) else None
    return Shift(max(values[: bottom + 1]), values[top], 1.0, points[bottom].time, ended)


def climb(points: Sequence[Point]) -> Shift | None:
    """Steady growth up to the series' peak, as of a leak. A step, or a level that wanders, is not one."""
    values = [point.value for point in points]
    low, high = min(values), max(values)
    # What is freed and fills again has several peaks of about one height. Take the first.
    near = next(i for i, value in enumerate(values) if value >= high - (high - low) / 5)
    freed = next((i for i in range(near, len(values)) if values[i] < (low + high) / 2), len(values))
    top = max(range(near, freed), key=values.__getitem__)
    bottom = min(range(top + 1), key=lambda i: (values[i], -i))
    stretch = values[bottom : top + 1]
    if len(stretch) < max(_RAMP_PARTS, len(values) / 5):
        return None
    ends = [len(stretch) * part // _RAMP_PARTS for part in range(_RAMP_PARTS + 1)]
    levels = [median(stretch[start:end]) for start, end in zip(ends, ends[1:])]
    gains = sorted(later - earlier for earlier, later in zip(levels, levels[1:]))
    if gains[0] < 0 or gains[-1] == 0:
        return None
    evenness = gains[1] / (sum(gains) / len(gains))
    # Memory that fills and is collected again and again has been near its peak before.
    if max(values[: bottom + 1]) > (values[bottom] + values[top]) / 2:
        evenness /= 4
    ended = points[freed].time if freed < len(points) else None
    return Shift(values[bottom], values[top], degree(evenness, 0.35), points[bottom].time, ended)
