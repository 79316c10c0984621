"""Find the few moments of a window that are worth reading. Counts in, verdicts out: no clock and no backend.

The window is its own baseline, so nothing has to be learnt or stored beforehand.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from ..changes.counts import FEWEST_BUCKETS, floods, lulls, stands_out, surges
from ..core.windows import SECOND

WIDTHS = tuple(seconds * SECOND for seconds in (10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400))
MAX_BUCKETS = 100
CONTEXT = 30 * SECOND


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


def mark_anomalies(buckets: Sequence[Bucket]) -> None:
    """Pass only the buckets that the data spans: the time before a log begins is not a calm time."""
    if len(buckets) < FEWEST_BUCKETS:
        return
    _mark_troubled_services(buckets)
    for code in {code for bucket in buckets for code in bucket.error_codes}:
        for bucket in compress(buckets, surges([bucket.error_codes[code] for bucket in buckets])):
            bucket.anomalies.add("error codes")
    volumes = [bucket.lines for bucket in buckets]
    for reason, marks in (("flood", floods(volumes)), ("silence", lulls(volumes))):
        # The first and last buckets may be only partly inside the data.
        for bucket in compress(buckets[1:-1], marks[1:-1]):
            bucket.anomalies.add(reason)


def _mark_troubled_services(buckets: Sequence[Bucket]) -> None:
    """Each service has its own baseline, so that a noisy one does not hide the others."""
    troubles: dict[tuple[str, str], list[int]] = defaultdict(lambda: [0] * len(buckets))
    for index, bucket in enumerate(buckets):
        for (level, service), count in bucket.by_level_and_service.items():
            if level in ("error", "warn"):
                troubles[level, service][index] = count
    for (level, service), lines in troubles.items():
        if stands_out(max(lines), 0):  # spares the work for thousands of services with a line or two
            for bucket in compress(buckets, surges(lines)):
                bucket.anomalies.add("errors" if level == "error" else "warnings")
                bucket.troubled_services.add(service)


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
