"""Did it happen before, and does it keep a rhythm?"""

from __future__ import annotations

from collections.abc import Sequence

from ..core.windows import DAY, HOUR
from ..telemetry.model import Point

_ONE_EPISODE = HOUR  # a lull shorter than this does not end it
_BACKGROUND = 0.2  # of the time; what is there more often than this is not an event
_ON_TIME = HOUR
_RHYTHMS = {"daily": DAY, "weekly": 7 * DAY}
_FEWEST_FOR_A_RHYTHM = 3


def episodes(points: Sequence[Point], threshold: float, buckets: int) -> list[int]:
    """When each spell at or above the threshold began, the oldest first. `buckets` is how many there was data for."""
    times = sorted(time for time, value in points if value >= threshold)
    if len(times) > _BACKGROUND * buckets:
        return []
    return [time for earlier, time in zip([None, *times], times) if earlier is None or time - earlier > _ONE_EPISODE]


def rhythm(times: Sequence[int]) -> str | None:
    """`daily` or `weekly`, if the latest times keep to that. A day may be missed now and then, as at weekends."""
    ordered = sorted(times)
    gaps = [later - earlier for earlier, later in zip(ordered, ordered[1:])]
    for name, period in _RHYTHMS.items():
        regular = sum(abs(gap - period) <= _ON_TIME for gap in gaps)
        is_in_step = all(min(gap % period, -gap % period) <= _ON_TIME for gap in gaps)
        if regular >= _FEWEST_FOR_A_RHYTHM - 1 and is_in_step and 2 * regular > len(gaps):
            return name
    return None
