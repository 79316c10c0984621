"""What requests and operations share: each kind's count, its failures and its times."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core.replies import Row
from ..core.results import rounded
from ..telemetry.rows import service_of

MOST_KINDS = 2000


class Timed(NamedTuple):
    service: str
    name: str  # redacted
    peer: str  # that a client span calls
    calls: int
    errors: int
    client_errors: int
    timed: int  # the calls whose time is known
    total_ms: float
    deviation_ms: float
    percentiles: Mapping[int, float | None]
    from_logs: bool = False
    unit_is_unknown: bool = False  # the times are then the numbers as they were logged, and no milliseconds
    sent_bytes: int | None = None  # None if it was not asked for, or no request states it
    is_statement: bool = False  # of a database or a cache
    roots: int = 0  # the spans that have no parent
    parents: int = 0  # of a call to a database or a service: how many spans made it

    @property
    def per_parent(self) -> float:
        return (self.calls - self.roots) / self.parents if self.parents else 0.0

    @property
    def unit(self) -> str:
        """Of the times, as it ends the name of a column."""
        return "as_logged" if self.unit_is_unknown else "ms"

    def percentile_cells(self) -> Row:
        return {f"p{rank}_{self.unit}": rounded(time) for rank, time in self.percentiles.items()}

    def scaled(self, factor: float) -> Timed:
        """With every time multiplied."""
        percentiles = {rank: None if time is None else time * factor for rank, time in self.percentiles.items()}
        return self._replace(
            total_ms=self.total_ms * factor, deviation_ms=self.deviation_ms * factor, percentiles=percentiles
        )


class Kinds(NamedTuple):
    kinds: list[Timed]
    truncated: bool


def measures(ranks: Sequence[int]) -> str:
    """The aggregates that `read_timed` reads, of the columns `ms`, `code` and `failed`."""
    return (
        "calls = count(), errors = countif(failed), client_errors = countif(code between (400 .. 499)), "
        "timed = countif(isnotnull(ms)), total_ms = sum(ms), squares = sum(ms * ms), "
    ) + ", ".join(f"p{rank} = percentile(ms, {rank})" for rank in ranks)


def read_timed(row: Row, name: str, ranks: Sequence[int]) -> Timed:
    timed, total = row["timed"], row["total_ms"] or 0.0
    variance = ((row["squares"] or 0.0) - total * total / timed) / (timed - 1) if timed > 1 else 0.0
    counts = row["calls"], row["errors"], row["client_errors"], timed
    percentiles = {rank: row[f"p{rank}"] if timed else None for rank in ranks}
    peer = (row.get("peer") or "").rstrip(":")
    return Timed(service_of(row), name, peer, *counts, total, math.sqrt(max(variance, 0)), percentiles)
