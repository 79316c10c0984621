"""Choose the stretch of time to examine, and close in on the onset when the window is too long to show it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..changes.model import Change
from ..changes.statistics import sides
from ..core.context import Context
from ..core.errors import ArgumentError
from ..core.windows import HOUR, MINUTE, SECOND, Instant, Window, between, whole_second
from ..telemetry.collect import collect
from ..telemetry.model import METRICS, Point, Telemetry
from ..telemetry.system import System, system_of
from .attacks import Logins, set_aside_login_noise
from .incidents import MOST_OTHERS, Asked, choose_incident, find_all
from .onset import FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH, Analysis, Verdict

_AFTER_ONSET, _BASELINE = 5 * MINUTE, HOUR
# With an onset given, more than this would only make the buckets too wide to show it.
_MOST_BEFORE, _MOST_AFTER = 8 * HOUR, 2 * HOUR
_SPARSE_AFTER = 30 * MINUTE  # room for a few samples of a metric that comes every five or ten minutes
_LOOK_BACK = 7  # times the window's length
_MOST_ZOOMS = 4  # each is about ten times finer, which takes a year down to an hour
_STRAYS = 0.05  # of the records, at each end
_FINE_ENOUGH = MINUTE  # for a bucket of logs or spans
_FINE_FOR_METRICS = 10 * MINUTE  # they are sampled more rarely
_BUCKETS_BEFORE, _BUCKETS_AFTER = 7, 3  # around the onset, for a closer look
_STRETCHED = 8  # times the length of the bulk, from which stray records have made the buckets too wide
_AS_CLEAR = 0.8  # of the wider view's score, for the closer one to replace it
_FEWEST_BEFORE, _FEWEST_AFTER = 6, 3  # samples that can show a change


class Located(NamedTuple):
    analysis: Analysis
    verdict: Verdict
    found: bool
    window: Window  # the part that was compared
    has_onset: bool = True  # False if the trouble is older than the data
    others: Sequence[Verdict] = ()  # further incidents in the window
    ended: int | None = None  # as a wider view shows it


def resolve_window(ctx: Context, since: str | None, until: str | None, at: Instant | None) -> Window:
    if at is not None:
        if at >= ctx.now:
            zone = ctx.settings.zone.name
            raise ArgumentError(f"at ({at}) is not in the past. Times without an offset are in {zone} time.")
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


def is_sparse(located: Located, at: Instant) -> bool:
    """Whether there are only metrics, and too few samples of them on one side to show a change."""
    telemetry = located.analysis.telemetry
    samples = [sides(metric.points, at) for metric in telemetry.metrics]
    are_few = all(len(before) < _FEWEST_BEFORE or len(after) < _FEWEST_AFTER for before, after in samples)
    return set(telemetry.coverage) == {METRICS} and are_few


def room_for_samples(ctx: Context, at: Instant) -> Window:
    return between(at - _MOST_BEFORE, min(at + _SPARSE_AFTER, ctx.now))


class Locator:
    """`ask` says what is wanted, once the names of the components are known."""

    def __init__(self, ctx: Context, ask: Callable[[System], Asked], logins: Logins) -> None:
        self._ctx, self._ask, self._logins = ctx, ask, logins

    def at_known_onset(self, window: Window, at: Instant) -> Located:
        window = between(max(window.since, at - _MOST_BEFORE), min(window.until, at + _MOST_AFTER))
        onset = at - at % 1000  # as fine as a query can give a time
        system = self._system(collect(self._ctx, window, onset))
        analysis = Analysis(system, self._ask(system).focus)
        verdict = analysis.near(onset)
        if verdict.score < FOUND_AT_KNOWN_ONSET and (standing := analysis.from_the_start()).score:
            return Located(analysis, standing, True, window, has_onset=False)
        return Located(analysis, verdict, verdict.score >= FOUND_AT_KNOWN_ONSET, window)

    def by_search(self, window: Window) -> Located:
        located = self._close_in(window)
        if located.found or located.others or not (standing := located.analysis.from_the_start()).score:
            return located
        if not window.all_data:
            self._ctx.progress("The errors began before the window, so looking further back")
            further = self._close_in(between(window.since - _LOOK_BACK * window.length, window.until))
            suspected = {each.component for each in standing.candidates}
            if further.found and further.verdict.candidates[0].component in suspected:
                return further
        return Located(located.analysis, standing, True, window, has_onset=False)

    def _close_in(self, window: Window) -> Located:
        best = latest = self._examine(window, window)
        for _ in range(_MOST_ZOOMS):
            step = _widest_step(latest.analysis.telemetry)
            if not (best.found or best.others) and (bulk := _bulk(latest.analysis.telemetry)):
                best = latest = self._examine(_within(bulk, window), window)
            elif step > _FINE_ENOUGH and latest.verdict.score >= FOUND_BY_SEARCH / 2:
                onset, ended = whole_second(latest.verdict.onset), latest.verdict.ended
                self._ctx.progress(f"Looking closer at {Instant(onset)}")
                closer = _within(_around(onset, ended, step), window)
                latest = self._examine(closer, window, onset, latest.analysis.lasting)
                # What is plain over months can be too sparse to see in an hour, and then the wider view stands.
                if latest.found and latest.verdict.score >= _AS_CLEAR * best.verdict.score:
                    others = best.others if best.found else latest.others
                    best = latest._replace(others=others, ended=ended or best.ended)
            else:
                break
        return best

    def _examine(
        self, part: Window, whole: Window, onset: int | None = None, lasting: Sequence[Change] | None = None
    ) -> Located:
        telemetry = collect(self._ctx, part, whole_second(part.since + part.length // 2 if onset is None else onset))
        if part.until < whole.until:  # records go on after this part, so a lull at its end is no silence
            telemetry.until = max((each.last for each in telemetry.coverage.values()), default=telemetry.until)
        self._ctx.progress("Looking for the onset")
        system = self._system(telemetry)
        asked = self._ask(system)
        analysis = Analysis(system, asked.focus, lasting)
        verdicts = find_all(analysis)
        if not analysis.is_incident(verdicts[0]):
            return Located(analysis, verdicts[0], False, part)
        chosen = choose_incident(verdicts, asked, system)
        others = [each for each in verdicts if each is not chosen][:MOST_OTHERS]
        return Located(analysis, chosen or Verdict(part.until, [], []), chosen is not None, part, others=others)

    def _system(self, telemetry: Telemetry) -> System:
        return system_of(set_aside_login_noise(telemetry, self._logins()))


def _widest_step(telemetry: Telemetry) -> int:
    """Of the buckets that a closer look could make finer."""
    coverage = telemetry.coverage.items()
    return max(
        (each.step for signal, each in coverage if signal != METRICS or each.step > _FINE_FOR_METRICS), default=0
    )


def _around(onset: int, ended: int | None, step: int) -> Window:
    """At least an hour, in which a short incident is shown whole."""
    after = _BUCKETS_AFTER * step
    since = min(onset - _BUCKETS_BEFORE * step, onset + after - HOUR)
    return between(since, (ended if ended and ended - onset <= HOUR else onset) + after)


def _within(part: Window, whole: Window) -> Window:
    return between(max(whole.since, part.since), min(whole.until, part.until))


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
    is_stretched = last - first < (buckets[-1].time - buckets[0].time) / _STRETCHED
    return between(first, last + SECOND) if is_stretched else None
