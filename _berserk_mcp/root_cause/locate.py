"""Choose the stretch of time to examine, and close in on the onset when the window is too long to show it."""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError
from ..core.windows import HOUR, MINUTE, SECOND, Instant, Window, between
from .analysis import FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH, Analysis, Verdict
from .collect import collect
from .findings import Finding
from .queries import nanoseconds
from .shifts import split
from .telemetry import METRICS, Point, Telemetry

_AFTER_ONSET, _BASELINE = 5 * MINUTE, HOUR
# With an onset given, more than this would only make the buckets too wide to show it.
_MOST_BEFORE, _MOST_AFTER = 8 * HOUR, 2 * HOUR
_LOOK_BACK = 7  # times the window's length
_MOST_ZOOMS = 4  # each is about ten times finer, which takes a year down to an hour
_STRAYS = 0.05  # of the records, at each end
_FINE_ENOUGH = 60  # seconds a bucket of logs or spans; metrics are sampled more rarely


class Located(NamedTuple):
    analysis: Analysis
    verdict: Verdict
    found: bool
    window: Window  # the part that was compared
    has_onset: bool = True  # False if the trouble is older than the data


def resolve_window(ctx: Context, since: str | None, until: str | None, at: Instant | None) -> Window:
    if at is not None:
        if at >= ctx.now:
            raise ArgumentError(f"at ({at}) is not in the past. Times without an offset are UTC.")
        since = since or str(Instant(max(0, at - _BASELINE)))
        window = ctx.window(since, until or str(Instant(min(at + _AFTER_ONSET, ctx.now))), "1h")
        if not window.since <= at < window.until:
            raise ArgumentError(f"at ({at}) must lie between since ({window.since}) and until ({window.until}).")
        # People give the onset as `since` too, which leaves nothing to compare with.
        return between(at - _BASELINE, window.until) if at - window.since < SECOND else window
    window = ctx.window(since, until, "1h")
    extent = ctx.extent() if since and not until else None
    if extent and window.since < extent.until < window.until - window.length // 2:
        return between(window.since, extent.until)  # files from some time ago, and not a silence
    return window


def at_known_onset(ctx: Context, window: Window, at: Instant, focus: str) -> Located:
    window = between(max(window.since, at - _MOST_BEFORE), min(window.until, at + _MOST_AFTER))
    onset = nanoseconds(at / SECOND) / SECOND
    analysis = Analysis(collect(ctx, window, onset), focus)
    verdict = analysis.near(onset)
    if verdict.score < FOUND_AT_KNOWN_ONSET and (standing := analysis.from_the_start()).score:
        return Located(analysis, standing, True, window, has_onset=False)
    return Located(analysis, verdict, verdict.score >= FOUND_AT_KNOWN_ONSET, window)


def is_sparse(located: Located, at: Instant) -> bool:
    """Whether there are only metrics, and too few samples of them on one side to show a change."""
    telemetry = located.analysis.telemetry
    sides = [split(metric.points, at / SECOND) for metric in telemetry.metrics]
    return set(telemetry.coverage) == {METRICS} and all(len(before) < 6 or len(after) < 3 for before, after in sides)


def room_for_samples(ctx: Context, at: Instant) -> Window:
    return between(at - _MOST_BEFORE, min(at + 6 * _AFTER_ONSET, ctx.now))


def by_search(ctx: Context, window: Window, focus: str) -> Located:
    located = _close_in(ctx, window, focus)
    if located.found or not (standing := located.analysis.from_the_start()).score:
        return located
    if not window.all_data:
        ctx.progress("The errors began before the window, so looking further back")
        further = _close_in(ctx, between(window.since - _LOOK_BACK * window.length, window.until), focus)
        if further.found and further.verdict.suspects[0].service in {each.service for each in standing.suspects}:
            return further
    return Located(located.analysis, standing, True, window, has_onset=False)


def _close_in(ctx: Context, window: Window, focus: str) -> Located:
    def examine(part: Window, onset: int | None = None, lasting: list[Finding] | None = None) -> Located:
        telemetry = collect(ctx, part, (part.since + part.length // 2) // SECOND if onset is None else onset)
        if part.until < window.until:  # records go on after this part, so a lull at its end is no silence
            telemetry.until = max((each.last for each in telemetry.coverage.values()), default=telemetry.until)
        ctx.progress("Looking for the onset")
        analysis = Analysis(telemetry, focus, lasting)
        verdict = analysis.search()
        return Located(analysis, verdict, analysis.is_incident(verdict), part)

    best = latest = examine(window)
    for _ in range(_MOST_ZOOMS):
        coverage = latest.analysis.telemetry.coverage
        step = max((each.step for signal, each in coverage.items() if signal != METRICS or each.step > 600), default=0)
        if not best.found and (bulk := _bulk(latest.analysis.telemetry)):
            best = latest = examine(between(max(window.since, bulk.since), min(window.until, bulk.until)))
        elif step > _FINE_ENOUGH and latest.verdict.score >= FOUND_BY_SEARCH / 2:
            onset = int(latest.verdict.onset)
            ctx.progress(f"Looking closer at {Instant(onset * SECOND)}")
            since, until = (int(onset + buckets * step) * SECOND for buckets in (-7, 3))
            closer = between(max(window.since, min(since, until - HOUR)), min(window.until, until))
            latest = examine(closer, onset, latest.analysis.lasting)
            # What is plain over months can be too sparse to see in an hour, and then the wider view stands.
            if latest.found and latest.verdict.score >= 0.8 * best.verdict.score:
                best = latest
        else:
            break
    return best


def _bulk(telemetry: Telemetry) -> Window | None:
    """Where nearly all logs and spans are, if a few stray ones have stretched the buckets far too wide for them."""
    buckets = [point for points in telemetry.volumes.values() for point in points]
    buckets += [Point(calls.time, calls.total) for operation in telemetry.operations for calls in operation.buckets]
    if not buckets:
        return None
    buckets.sort()
    totals = list(accumulate(count for _, count in buckets))
    first, last = (buckets[bisect_left(totals, share * totals[-1])].time for share in (_STRAYS, 1 - _STRAYS))
    last += max(each.step for signal, each in telemetry.coverage.items() if signal != METRICS)
    is_stretched = last - first < (buckets[-1].time - buckets[0].time) / 8
    return between(int(first) * SECOND, int(last + 1) * SECOND) if is_stretched else None
