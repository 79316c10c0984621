"""Find the few moments of a window that are worth reading. Counts in, verdicts out: no clock and no backend.

The window is its own baseline, so nothing has to be learnt or stored beforehand.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import sqrt
from statistics import median
from typing import NamedTuple

from ..core.windows import SECOND

WIDTHS = tuple(seconds * SECOND for seconds in (10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400))
MAX_BUCKETS = 100
CONTEXT = 30 * SECOND
# With fewer buckets than this there is nothing to compare one with.
MIN_BUCKETS = 4
# Below this many lines a bucket, the volume swings fivefold by chance.
STEADY_VOLUME = 30
# So many bursts of like size are a habit, such as a nightly job.
ROUTINE_BURSTS = 4


class Tally(NamedTuple):
    """So many lines of one level and service in the bucket that starts at `start`."""

    start: int
    level: str
    service: str
    lines: int


@dataclass
class Bucket:
    start: int
    levels: Counter[str] = field(default_factory=Counter)
    services: Counter[str] = field(default_factory=Counter)
    error_codes: Counter[str] = field(default_factory=Counter)
    by_level_and_service: Counter[tuple[str, str]] = field(default_factory=Counter)
    anomalies: set[str] = field(default_factory=set)
    troubled_services: set[str] = field(default_factory=set)

    @property
    def lines(self) -> int:
        return sum(self.levels.values())


class HotSpot(NamedTuple):
    """A run of anomalous buckets. Its fragment is its warnings and errors, and CONTEXT on both sides."""

    start: int
    end: int
    buckets: list[Bucket]

    def total(self, level: str) -> int:
        return sum(bucket.levels[level] for bucket in self.buckets)


def bucket_width(length: int) -> int:
    """The narrowest round width that covers the length in MAX_BUCKETS."""
    days = -(-length // (MAX_BUCKETS * WIDTHS[-1]))
    return next((width for width in WIDTHS if length <= width * MAX_BUCKETS), days * WIDTHS[-1])


def fill(
    since: int, until: int, width: int, tallies: Iterable[Tally], codes: Iterable[tuple[int, str, int]] = ()
) -> list[Bucket]:
    """Every bucket that the window touches, the empty ones too. `codes` holds (start, error code, lines)."""
    buckets = {start: Bucket(start) for start in range(since - since % width, until, width)}
    for start, level, service, lines in tallies:
        buckets[start].levels[level] += lines
        buckets[start].services[service] += lines
        buckets[start].by_level_and_service[level, service] += lines
    for start, code, lines in codes:
        buckets[start].error_codes[code] += lines
    return list(buckets.values())


def baseline(counts: Sequence[int]) -> float:
    """The mean of the calm buckets: the lowest quarter, and all that are not far above those.

    Unlike a median, it holds when an incident takes up most of the window.
    """
    ordered = sorted(counts)
    calm = ordered[: max(1, len(ordered) // 4)]
    while True:
        usual = sum(calm) / len(calm)
        wider = [count for count in ordered if count < threshold(usual)]
        if len(wider) <= len(calm):
            return usual
        calm = wider


def threshold(usual: float) -> float:
    """Five standard deviations of chance, and at least a clear multiple."""
    return max(2.5 * usual, usual + 5 * sqrt(usual) + 3)


def mark_anomalies(buckets: Sequence[Bucket]) -> None:
    """Pass only the buckets that the data spans: the time before a log begins is not a calm time."""
    if len(buckets) < MIN_BUCKETS:
        return
    # Each service and code has its own baseline, so that a noisy one does not hide the others.
    for level, service in {key for bucket in buckets for key in bucket.by_level_and_service}:
        if level in ("error", "warn"):
            for bucket in _surges(buckets, [bucket.by_level_and_service[level, service] for bucket in buckets]):
                bucket.anomalies.add("errors" if level == "error" else "warnings")
                bucket.troubled_services.add(service)
    for code in {code for bucket in buckets for code in bucket.error_codes}:
        for bucket in _surges(buckets, [bucket.error_codes[code] for bucket in buckets]):
            bucket.anomalies.add("error codes")
    usual = median(bucket.lines for bucket in buckets)
    # The first and last buckets may be only partly inside the data.
    for bucket in buckets[1:-1]:
        if bucket.lines >= 5 * max(usual, STEADY_VOLUME) and usual:
            bucket.anomalies.add("flood")
        elif usual >= STEADY_VOLUME and bucket.lines <= usual / 5:
            bucket.anomalies.add("silence")


def _surges(buckets: Sequence[Bucket], counts: list[int]) -> list[Bucket]:
    limit = threshold(baseline(counts))
    return [bucket for bucket, count in zip(buckets, counts) if count >= limit]


def hot_spots(buckets: Sequence[Bucket], width: int) -> list[HotSpot]:
    """The worst first. Runs join when one lies within the other's context."""
    spots: list[HotSpot] = []
    for index, bucket in enumerate(buckets):
        if not bucket.anomalies:
            continue
        joins = spots and bucket.start - spots[-1].end < CONTEXT
        start = spots.pop().start if joins else bucket.start
        spots.append(
            HotSpot(start, bucket.start + width, list(buckets[index - (bucket.start - start) // width : index + 1]))
        )
    return sorted(spots, key=_gravity, reverse=True)


def _gravity(spot: HotSpot) -> tuple[bool, int, int]:
    return any("errors" in bucket.anomalies for bucket in spot.buckets), spot.total("error"), spot.total("warn")


def change(lines_by_start: Mapping[int, int], starts: Sequence[int]) -> str | None:
    """Whether a pattern is "new", "surging" or "in bursts" throughout, within the buckets that begin at `starts`."""
    counts = [lines_by_start.get(start, 0) for start in starts]
    if len(counts) < MIN_BUCKETS or not any(counts):
        return None
    seen = [index for index, count in enumerate(counts) if count]
    first, longest_pause = seen[0], max((later - earlier - 1 for earlier, later in zip(seen, seen[1:])), default=0)
    limit = threshold(baseline(counts))
    bursts = [max(run) for is_high, run in groupby(counts, lambda count: count >= limit) if is_high]
    # Were its lines spread evenly, this is the chance that none would come before its first bucket.
    chance = (1 - (first - 1) / len(counts)) ** sum(counts) if first > 1 else 1
    if chance < (0.1 if bursts else 0.001) and first > longest_pause:
        return "new"
    if len(bursts) >= ROUTINE_BURSTS and max(bursts) < threshold(median(bursts)):
        return "in bursts"
    return "surging" if bursts else None
