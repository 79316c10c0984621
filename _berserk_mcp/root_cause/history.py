"""Earlier times at which the data shows the same trouble. Two queries, however much data there is."""

from __future__ import annotations

from typing import NamedTuple

from ..changes.model import Change, Kind
from ..changes.recurrence import episodes
from ..core.context import Context
from ..core.queries import DURATION_MS, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED
from ..core.windows import DAY, HOUR, MILLISECOND, MINUTE, SECOND, between
from ..telemetry import selectors
from ..telemetry.model import Announcement, LogPattern, Metric, Operation, Point, SpanError
from .evidence import reasons_to_show
from .ranking import Candidate

_LOOK_BACK = 14 * DAY + HOUR  # enough for two earlier runs of a weekly job
_BUCKET = 10 * MINUTE
OWN_RUN_UP = 10 * MINUTE  # before the onset; what is there belongs to this incident
_AS_BAD = 0.25  # of this incident's events in a bucket
_ABOVE_USUAL = 4  # times the events that an ordinary bucket has


class _Sign(NamedTuple):
    """How one change shows in a bucket, as KQL, and from which figure a bucket shows it."""

    service: str
    records: str
    figure: str
    threshold: float


def earlier_times(ctx: Context, first: Candidate, onset: int) -> list[int]:
    """The oldest first. It goes by the most telling clue that can be looked for again."""
    sign = next(filter(None, (_sign(reason.change) for reason in reasons_to_show(first, 3))), None)
    if sign is None:
        return []
    window = between(onset - _LOOK_BACK, onset - OWN_RUN_UP)
    bucket = f"bucket = bin(timestamp, {_BUCKET // SECOND}s)"
    found, extent = ctx.queries(
        window,
        f"| where {sign.records} | summarize at = min(timestamp), figure = {sign.figure} by {bucket}",
        f"| where {selectors.equals(SERVICE, sign.service)} | summarize first_seen = min(timestamp)",
    )
    points = [Point(row["at"], row["figure"]) for row in found.rows if row["figure"] is not None]
    known_since = min([extent.only_row["first_seen"] or window.until, *(time for time, _ in points)])
    return episodes(points, sign.threshold, (window.until - known_since) // _BUCKET + 1)


def _sign(change: Change) -> _Sign | None:
    citation = change.citation
    if isinstance(citation, Announcement) and change.kind in (Kind.STOP, Kind.CRASH):
        return _Sign(citation.service, f"{IS_LOG} and {selectors.lines_of(citation)}", "count()", 1)
    if isinstance(citation, LogPattern):
        return _Sign(citation.service, f"{IS_LOG} and {selectors.lines_of(citation)}", "count()", _many(change))
    if isinstance(citation, (Operation, SpanError)) and change.kind is not Kind.LOAD:
        spans = f"{IS_SPAN} and {selectors.spans_of(citation)}"
        if change.counts is None:
            halfway_ms = (change.before + change.after) / 2 / MILLISECOND
            return _Sign(citation.service, spans, f"avg({DURATION_MS})", halfway_ms)
        alike = f" and {selectors.same_error(citation)}" if isinstance(citation, SpanError) else ""
        return _Sign(citation.service, f"{spans} and {SPAN_FAILED}{alike}", "count()", _many(change))
    if isinstance(citation, Metric) and not (citation.is_rate or citation.is_histogram or citation.state):
        direction = 1 if change.after > change.before else -1
        threshold = direction * (change.before + 3 * change.after) / 4
        return _Sign(citation.service, selectors.points_of(citation), f"max({direction} * todouble(value))", threshold)
    return None


def _many(change: Change) -> float:
    if change.counts is None:
        return 1
    before, during = change.counts
    usual = before.events * _BUCKET / before.length if before.length else 0.0
    return max(1.0, _AS_BAD * during.events * min(1.0, _BUCKET / max(during.length, 1)), _ABOVE_USUAL * usual)
