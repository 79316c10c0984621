"""Did it change? Comparisons of after with before that a few odd samples cannot sway.

Each gives degrees and not verdicts, so that no answer hangs on one threshold.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from .telemetry import Coverage, Point


def degree(amount: float, half: float) -> float:
    """Squash an amount into 0..1: near 0 well below `half`, 0.5 at it, and near 1 well above it."""
    return 1 - 1 / (1 + min(amount / half, 1e6) ** 2) if amount > 0 else 0.0


def quantile(values: Sequence[float], share: float) -> float:
    ordered = sorted(values)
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


def felt(seconds: float) -> float:
    """How much people mind a call taking this much longer."""
    return degree(seconds, 0.006) * (0.6 + 0.4 * degree(seconds, 0.15))


def split(points: Sequence[Point], onset: float) -> tuple[Sequence[Point], Sequence[Point]]:
    index = bisect_left(points, (onset, -math.inf))
    return points[:index], points[index:]


class Rise(NamedTuple):
    usual: float
    peak: float
    certainty: float
    began: float
    ended: float | None = None


def rise(points: Sequence[Point], onset: float) -> Rise | None:
    """The highest level held for two samples after the onset, against how far the series strayed before it."""
    before, after = split(points, onset)
    if len(before) < 2 or not after:
        return None
    earlier = [point.value for point in before]
    later = [point.value for point in after]
    usual = median(earlier)
    held = max(map(min, later, later[1:] or later))
    if held <= usual:
        return None
    # A spell long ago makes this one less remarkable, but does not make it normal.
    strays = [_stray(part, usual, held) for part in (earlier, earlier[-max(12, len(earlier) // 2) :])]
    certainty = sum(degree((held - usual) / stray - 1, 1.5) for stray in strays) / 2 * (1.0 if len(later) > 1 else 0.5)
    peak = min(median([value for value in later if value >= (usual + held) / 2]), 2 * held - usual)
    high = [i for i, value in enumerate(later) if value >= (usual + held) / 2]
    if _may_be_periodic([after[i].time for i in high], before[0].time):
        return None
    ended = after[high[-1] + 1].time if high[-1] + 2 < len(after) else None
    return Rise(usual, peak, certainty, _began(points, after, usual, held, min(strays)), ended)


def _may_be_periodic(times: Sequence[float], first: float) -> bool:
    """Whether it comes back after pauses longer than the calm before it, as a scheduled job does."""
    return sum(later - earlier > times[0] - first for earlier, later in zip(times, times[1:])) > 1


def _stray(values: Sequence[float], usual: float, held: float) -> float:
    return max(
        quantile(list(map(min, values, values[1:])), 0.95) - usual,
        2 * median([abs(value - usual) for value in values]),
        (held - usual) / (2 * len(values)),  # a short baseline cannot show how calm the series is
    )


def _began(points: Sequence[Point], after: Sequence[Point], usual: float, held: float, stray: float) -> float:
    """The first sample of the unbroken run that leads up to the peak."""
    halfway = (usual + held) / 2
    pairs = zip(after, after[1:] or after)
    index = len(points) - len(after) + next(i for i, (a, b) in enumerate(pairs) if min(a.value, b.value) >= halfway)
    while index and points[index - 1].value > usual + max(2 * stray, (held - usual) / 10):
        index -= 1
    return points[index].time


def fall(points: Sequence[Point], onset: float) -> Rise | None:
    mirrored = rise([Point(time, -value) for time, value in points], onset)
    return mirrored and mirrored._replace(usual=-mirrored.usual, peak=-mirrored.peak)


class Burst(NamedTuple):
    events: int
    seconds: float
    earlier_events: int
    earlier_seconds: float
    surprise: float
    began: float
    ended: float | None

    @property
    def ratio(self) -> float:
        """How many times as often as before."""
        return self.events / self.seconds / ((self.earlier_events + 0.5) / self.earlier_seconds)


def burst(points: Sequence[Point], onset: float, coverage: Coverage) -> Burst | None:
    """The stretch after the onset in which events came most unusually often."""
    first, last, _, step = coverage
    before, after = split(points, onset)
    if not after or onset <= first or _may_be_periodic([point.time for point in after], first):
        return None
    earlier = sum(point.value for point in before)
    exposure = onset - first
    # Events come in clumps, and a clump is one piece of evidence, so measure in the baseline's usual clumps.
    clump = max(1.0, sum(point.value**2 for point in before) / earlier - earlier * step / exposure) if earlier else 1.0

    def weigh(events: float, seconds: float, calm_events: float = earlier, calm_seconds: float = exposure) -> float:
        if events / seconds <= calm_events / calm_seconds:
            return 0.0
        pooled = (events + calm_events) / (seconds + calm_seconds)
        parts = ((events, seconds), (calm_events, calm_seconds))
        return sum(n * math.log(n / time / pooled) for n, time in parts if n) / clump / math.log(10)

    # The likeliest end given a start at the onset, then the likeliest start given that end.
    totals = [0.0]
    for point in after:
        totals.append(totals[-1] + point.value)
    weights = [weigh(total, point.time + step - onset) for total, point in zip(totals[1:], after)]
    # A lull near the end is more often chance than recovery.
    enough = 0.85 * max(weights)
    end = max(i for i, weight in enumerate(weights) if weight >= enough)
    stop = after[end].time + step
    start = max(
        range(end + 1),
        key=lambda i: weigh(
            totals[end + 1] - totals[i], stop - after[i].time, earlier + totals[i], after[i].time - first
        ),
    )
    # The bucket in which it began is only partly filled, so the likeliest start leaves it out.
    if start and after[start].time - after[start - 1].time < 1.5 * step:
        start -= after[start - 1].value > 3 * earlier * step / exposure
    events, began = totals[end + 1] - totals[start], after[start].time
    # Any stretch could have been picked, and the more there were to pick from, the less one of them means.
    weight = weigh(events, stop - began) - math.log10(1 + (stop - onset) / (stop - began))
    ended = stop if last - stop > max(2 * step, 5 * (stop - began) / events) else None
    return Burst(int(events), stop - began, int(earlier), exposure, weight, began, ended) if weight > 0 else None


def climb(points: Sequence[Point]) -> Rise | None:
    """Steady growth up to the series' peak, as of a leak. A step, or a level that wanders, is not one."""
    values = [point.value for point in points]
    low, high = min(values), max(values)
    # What is freed and fills again has several peaks of about one height. Take the first.
    near = next(i for i, value in enumerate(values) if value >= high - (high - low) / 5)
    freed = next((i for i in range(near, len(values)) if values[i] < (low + high) / 2), len(values))
    top = max(range(near, freed), key=values.__getitem__)
    bottom = min(range(top + 1), key=lambda i: (values[i], -i))
    stretch = values[bottom : top + 1]
    parts = 6
    if len(stretch) < parts or len(stretch) < len(values) / 5:
        return None
    levels = [median(stretch[len(stretch) * i // parts : len(stretch) * (i + 1) // parts]) for i in range(parts)]
    gains = sorted(later - earlier for earlier, later in zip(levels, levels[1:]))
    if gains[0] < 0 or gains[-1] == 0:
        return None
    evenness = gains[1] / (sum(gains) / len(gains))
    # Memory that fills and is collected again and again has been near its peak before.
    if max(values[: bottom + 1]) > (values[bottom] + values[top]) / 2:
        evenness /= 4
    ended = points[freed].time if freed < len(points) else None
    return Rise(values[bottom], values[top], degree(evenness, 0.35), points[bottom].time, ended)
