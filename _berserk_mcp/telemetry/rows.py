"""Reading the cells that the queries pack."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..core.queries import NO_SERVICE
from ..core.replies import Row
from ..logs.event_ids import from_ticks
from . import fields
from .model import Peer, Point
from .queries import SEPARATOR


def service_of(row: Row) -> str:
    return str(row["service"] or NO_SERVICE)


def peer_of(row: Row) -> Peer:
    return Peer(row["peer"] or "", fields.address(row["address"]))


def whole_number(cell: str | None) -> int:
    return int(cell) if cell and cell.isascii() and cell.isdecimal() and len(cell) < 10 else 0


def entries(row: Row) -> list[tuple[int, list[str]]]:
    """A packed list's entries in order of time, each with its other cells."""
    split = [entry.split(SEPARATOR) for entry in row["points"]]
    return sorted([(from_ticks(cells[0]), cells[1:]) for cells in split])


def readings(row: Row) -> Iterator[tuple[int, list[float]]]:
    """Entries of numbers. One with a number missing or not finite is dropped."""
    for time, cells in entries(row):
        if all(cells) and all(map(math.isfinite, numbers := list(map(float, cells)))):
            yield time, numbers


def lines_counted_once(rows: Sequence[Row], step: int, split: int) -> list[Point]:
    """The rows' lines a bucket. What comes both by OTLP and in a file is the same events, so the larger count holds."""
    counts: dict[tuple[int, bool], Counter[bool]] = defaultdict(Counter)
    firsts: dict[tuple[int, bool], int] = {}
    for row in rows:
        for time, (lines,) in entries(row):
            bucket = time // step, time >= split
            counts[bucket][bool(row["is_otlp"])] += int(lines)
            firsts[bucket] = min(time, firsts.get(bucket, time))
    return sorted(Point(firsts[bucket], max(origins.values())) for bucket, origins in counts.items())
