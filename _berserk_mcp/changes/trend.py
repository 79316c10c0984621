"""Where a share of something bounded is heading, and when it reaches the whole."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from ..telemetry.model import Point
from .statistics import median

FULL = 0.995  # file systems and allocators refuse a little before the last byte
_NEARLY_FULL = 0.9  # what is freed from here was more likely killed than tidied
_FEWEST_POINTS = 6
_FEWEST_REPEATS = 3  # of a peak or a batch, to show a habit
_SUDDEN = 6  # times the steps' scatter, beyond which one is an event: a clean-up, a restart or a batch
_SMALLEST_FALL = 0.05  # of the range of the values
_TRIFLE = 0.002  # of the level: a temporary file that goes is no clean-up, however still the disk is otherwise
_BEYOND_NOISE = 5  # standard errors; high, since many things and several stretches of each are tried
_EVENNESS = 0.15  # the least part of a rise that each half must have, or it is a step
_OTHER_PACE = 0.2  # by which a recent slope must differ to replace that of a longer stretch
_ABOVE_PEAKS = 0.25  # of a cycle's height, by which a level must pass the earlier peaks to have left the cycle
_MAD_TO_DEVIATION = 1.48


class Outlook(Enum):
    FULL = "full"
    RISING = "rising"
    CYCLING = "rises and is freed"
    FREED = "just freed"
    STEADY = "no rise"
    UNKNOWN = "too few samples"


class Projection(NamedTuple):
    course: Outlook
    slope: float = 0  # a nanosecond
    since: int = 0  # the start of the stretch that shows it
    full_at: float | None = None


class _Line(NamedTuple):
    slope: float
    error: float  # the slope's standard error
    since: int
    level: float  # at the stretch's last point


def trend(points: Sequence[Point], is_share: bool = True) -> Projection:
    """Without `is_share` the values are amounts whose limit is unknown, and nothing is ever full."""
    if is_share and points[-1].value >= FULL:
        since = points[max((i + 1 for i, point in enumerate(points) if point.value < FULL), default=0)].time
        return Projection(Outlook.FULL, 0, since, since)
    if len(points) < _FEWEST_POINTS:
        return Projection(Outlook.UNKNOWN)
    *earlier, current = _cycles(points)
    peaks = [max(cycle, key=lambda point: point.value) for cycle in earlier]
    ran_out = is_share and bool(peaks) and peaks[-1].value >= _NEARLY_FULL
    if len(peaks) > 1 and not ran_out and not _has_left_its_cycle(peaks, earlier[-1], current):
        line, otherwise = _rising_peaks(peaks, earlier[-1]), Outlook.CYCLING
        start = peaks[-1].time
    else:
        line, otherwise = _steady_rise(current), Outlook.STEADY
        start = current[-1].time
        if earlier and len(current) < _FEWEST_POINTS:
            otherwise = Outlook.FREED
            if ran_out and len(peaks) > 1 and (before := _steady_rise(earlier[-1])):
                line = before._replace(level=current[-1].value)  # it has filled again after each restart
    if not line:
        return Projection(otherwise)
    full_at = max(points[-1].time, start + (1 - line.level) / line.slope) if is_share else None
    return Projection(Outlook.RISING, line.slope, line.since, full_at)


def _steps(points: Sequence[Point]) -> list[float]:
    return [later.value - earlier.value for earlier, later in zip(points, points[1:])]


def _scatter(values: Sequence[float]) -> float:
    """A standard deviation that a few odd values cannot sway."""
    centre = median(values)
    return _MAD_TO_DEVIATION * median([abs(value - centre) for value in values])


def _cycles(points: Sequence[Point]) -> list[Sequence[Point]]:
    """The stretches between sudden falls. The fall after a short spike divides nothing."""
    values = [point.value for point in points]
    steps = _steps(points)
    least = max(
        _SUDDEN * _scatter(steps) - min(median(steps), 0),
        _SMALLEST_FALL * (max(values) - min(values)),
        _TRIFLE * max(values),
    )
    starts = [0]
    for index, step in enumerate(steps, 1):
        is_spike = any(rise > -step / 2 for rise in steps[max(0, index - 3) : index - 1]) and index - starts[-1] > 3
        is_dip = any(rise > -0.9 * step for rise in steps[index : index + 1])
        if step < -least and not is_spike and not is_dip:
            if index - starts[-1] == 1 and len(starts) > 1:
                starts.pop()  # one fall over several samples
            starts.append(index)
    return [points[start:end] for start, end in zip(starts, [*starts[1:], len(points)])]


def _has_left_its_cycle(peaks: Sequence[Point], last_cycle: Sequence[Point], current: Sequence[Point]) -> bool:
    """Whether the clean-up is overdue: the level is well above where the peaks were heading."""
    height = peaks[-1].value - last_cycle[0].value
    expected = max(point.value for point in peaks) + max(0, peaks[-1].value - peaks[-2].value)
    return current[-1].value > expected + _ABOVE_PEAKS * height


def _rising_peaks(peaks: Sequence[Point], last_cycle: Sequence[Point]) -> _Line | None:
    """Each clean-up leaves more behind. A sampled peak is short of the true one by up to a step, which is no rise."""
    step = (peaks[-1].value - last_cycle[0].value) / max(1, len(last_cycle) - 1)
    if len(peaks) < _FEWEST_REPEATS or peaks[-1].value - peaks[0].value < 2 * step:
        return None
    return _line(peaks)


def _steady_rise(points: Sequence[Point]) -> _Line | None:
    """The longest last stretch that rises evenly, unless a later part of it has a clearly different pace."""
    chosen, start = None, 0
    while len(stretch := points[start:]) >= _FEWEST_POINTS:
        line, fit = _line(stretch), _fit(stretch)
        # A level that has been as high before is swinging, as memory does by day and night.
        is_new_high = not start or fit.level > median(sorted(point.value for point in points[:start])[-3:])
        if chosen and abs(fit.slope - chosen.slope) > max(_OTHER_PACE * chosen.slope, _BEYOND_NOISE * fit.error):
            if line or not _is_between_batches(points):
                chosen = line
        elif line and not chosen and is_new_high:
            chosen = line
        start += len(stretch) // 2
    return chosen


def _batches(points: Sequence[Point]) -> list[int]:
    """Where the points jump, if a few jumps that stay make up their rise."""
    steps = _steps(points)
    rise = sum(steps)
    least = max(2 * rise / len(steps), median(steps) + _SUDDEN * _scatter(steps) / 2)
    jumps = {index: step for index, step in enumerate(steps, 1) if step > least}
    return list(jumps) if len(jumps) >= _FEWEST_REPEATS and abs(sum(jumps.values()) - rise) < _OTHER_PACE * rise else []


def _is_between_batches(points: Sequence[Point]) -> bool:
    """What grows in batches is flat in between, so a pause counts only if it is longer than the earlier ones."""
    jumps = _batches(points)
    pauses = [later - earlier for earlier, later in zip(jumps, jumps[1:])]
    return bool(jumps) and len(points) - jumps[-1] <= 1.5 * max(pauses)


def _line(points: Sequence[Point]) -> _Line | None:
    """The line through the points, if they rise in both halves and by more than their noise could."""
    line, third = _fit(points), max(1, len(points) // 3)
    parts = points[:third], points[third:-third], points[-third:]
    early, middle, late = (median([point.value for point in part]) for part in parts)
    is_even = min(middle - early, late - middle) > _EVENNESS * (late - early) > 0
    never_falls = len(points) >= 2 * _FEWEST_POINTS and min(_steps(points)) >= 0
    is_clear = line.slope > _BEYOND_NOISE * line.error or never_falls or _batches(points)
    return line if is_even and is_clear and line.slope > 0 else None


def _fit(points: Sequence[Point]) -> _Line:
    """The median of the slopes across half the points, which a few odd samples cannot sway."""
    number, (first, _), (last, _) = len(points), points[0], points[-1]
    pairs = zip(points, points[(number + 1) // 2 :])
    slope = median([(later.value - earlier.value) / max(1, later.time - earlier.time) for earlier, later in pairs])
    levels = [value + slope * (last - time) for time, value in points]
    centre = median(levels)
    reach = 3 * _scatter(levels)
    residuals = [max(-reach, min(reach, level - centre)) for level in levels]
    squares = sum(residual**2 for residual in residuals)
    # A level that wanders has residuals that follow each other, and so fewer independent samples than points.
    following = max(0, sum(a * b for a, b in zip(residuals, residuals[1:])) / squares) if squares else 0
    following = min(1, following * (1 + 6 / number))  # fitting a line to few points hides some of it
    independent = max(1.0, (number - 2) * ((1 - following) / (1 + following)))
    scattered = math.sqrt(squares / max(1, number - 2) * 12 / independent)
    drifted = following * _scatter(_steps(points)) * math.sqrt(number)  # how far it could walk by chance
    error = max(scattered, drifted) / max(1, last - first)
    return _Line(slope, error, first, median(levels[-5:]))
