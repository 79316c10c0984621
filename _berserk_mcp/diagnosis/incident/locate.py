"""Choose the stretch of time to examine, and close in on the onset when the window is too long to show it."""

from __future__ import annotations

from typing import NamedTuple

from ...core.context import Context
from ...core.errors import ArgumentError
from ...core.windows import HOUR, MINUTE, SECOND, Instant, Window, between
from .analysis import FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH, Analysis, Verdict
from .collect import collect
from .queries import nanoseconds
from .shifts import split
from .telemetry import METRICS

_AFTER_ONSET, _BASELINE = 5 * MINUTE, HOUR
# With an onset given, more than this would only make the buckets too wide to show it.
_MOST_BEFORE, _MOST_AFTER = 8 * HOUR, 2 * HOUR
_LOOK_BACK = 7  # times the window's length
_MOST_ZOOMS = 4  # each is about ten times finer, which takes a year down to an hour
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
    middle = (window.since + window.length // 2) // SECOND
    analysis = Analysis(collect(ctx, window, middle), focus)
    ctx.progress("Looking for the onset")
    verdict = analysis.search()
    best = Located(analysis, verdict, analysis.is_incident(verdict), window)
    lasting = analysis.lasting
    for _ in range(_MOST_ZOOMS):
        coverage = analysis.telemetry.coverage
        step = max((each.step for signal, each in coverage.items() if signal != METRICS or each.step > 600), default=0)
        if step <= _FINE_ENOUGH or verdict.score < FOUND_BY_SEARCH / 2:
            break
        ctx.progress(f"Looking closer at {Instant(int(verdict.onset) * SECOND)}")
        onset = int(verdict.onset)
        since, until = (int(onset + buckets * step) * SECOND for buckets in (-7, 3))
        closer = between(max(window.since, min(since, until - HOUR)), min(window.until, until))
        analysis = Analysis(collect(ctx, closer, onset), focus, lasting)
        verdict = analysis.search()
        # What is plain over months can be too sparse to see in an hour, and then the wider view stands.
        if analysis.is_incident(verdict) and verdict.score >= 0.8 * best.verdict.score:
            best = Located(analysis, verdict, True, closer)
    return best
