"""Reading every row that a filter matches, however many there are.

Rows have no id to resume from, and any number of them may share a time. So when one query does not hold them
all, they are counted, and the window is cut into slices of whole seconds. Each slice is read in one query and checked
against its count.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..core.context import Context
from ..core.errors import ToolError
from ..core.replies import Row
from ..core.windows import SECOND, Window, between, bucket_for, describe_length

T = TypeVar("T")

MAX_ROWS = 1_000_000  # all are held in memory, at about 1 KB each
_FIRST_TRY = 5000
_BUCKETS = 1000


def read_all(
    ctx: Context, window: Window, where: str, project: str, page: int, convert: Callable[[Row], T]
) -> tuple[list[T], bool]:
    """The converted rows, and whether they are all there."""
    first = ctx.query(f"{where} {project}", window, _FIRST_TRY)
    if len(first.rows) < _FIRST_TRY:
        return list(map(convert, first.rows)), not first.truncated
    gaps: list[Window] = []

    def slices(span: Window) -> list[tuple[Window, int]]:
        length = bucket_for(span, _BUCKETS, least=SECOND)
        counting = f"{where} | summarize records = count() by bucket = bin(timestamp, {describe_length(length)})"
        table = ctx.query(counting, span, 2 * _BUCKETS)
        gaps.extend([span] * table.truncated)
        total = sum(row["records"] for row in table.rows)
        if total > MAX_ROWS:
            raise ToolError(
                f"This window holds {total:,} Claude Code records, over the limit of {MAX_ROWS:,}. "
                "Narrow it with since and until."
            )
        found: list[tuple[Window, int]] = []
        for start, count in sorted((row["bucket"], row["records"]) for row in table.rows):
            bucket = between(max(start, span.since), min(start + length, span.until))
            if count > page and length > SECOND:
                found += slices(bucket)
            elif found and found[-1][1] + count <= page:
                found[-1] = between(found[-1][0].since, bucket.until), found[-1][1] + count
            else:
                found.append((bucket, count))
        return found

    def read(span: Window, count: int) -> list[T]:
        ctx.progress(f"Reading Claude Code records from {span.since}")
        table = ctx.query(f"{where} {project}", span, count + page)  # with room for rows that arrived since the count
        gaps.extend([span] * (table.truncated or len(table.rows) < count))
        return list(map(convert, table.rows))

    pages = ctx.side_by_side({str(span.since): partial(read, span, count) for span, count in slices(window)})
    return [row for rows in pages.values() for row in rows], not gaps
