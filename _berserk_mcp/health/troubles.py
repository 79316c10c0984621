"""What the detectors of `diagnose` hold against one component, and whether it lasts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..changes.compare import Comparison
from ..changes.counts import SLOWER_RATIO
from ..changes.model import ONE_MOMENT, PIPELINE, Change, Kind
from ..core.context import Context
from ..core.windows import MINUTE, SECOND, Instant, Window, between
from ..report.claims import claim
from ..root_cause.blame import blame
from ..root_cause.rules import BROKEN, INTERVENTIONS, SLOW
from ..telemetry.collect import collect
from ..telemetry.model import Announcement, LogPattern, SpanError
from ..telemetry.system import System, system_of
from .failures import WORST_FIRST, Finding

_CLOSE_UP = 4 * MINUTE  # the end of a long window is looked at again, since its buckets hide the last minute
_TRIAL_SPLITS = (0.15, 0.35, 0.55, 0.75, 0.9)
_MOST_ONSETS, _MOST_TOLD = 4, 4
_BELIEVED = 0.5  # the strength at which a change is more likely real than not
_BEYOND_DOUBT = 0.8  # asked of what harms nobody by itself
_FEWEST_EVENTS = 3
_BRIEF_DOWNTIME = 10 * SECOND  # of an ordinary restart
_LOOP_IS_OVER = 5 * MINUTE  # after its last start; the longest that supervisors back off

_VERDICTS = {
    **dict.fromkeys((*BROKEN, *SLOW, Kind.SATURATION, Kind.GROWTH, Kind.REJECTIONS, Kind.IDLE), "investigate"),
    **dict.fromkeys((Kind.STOP, Kind.CRASH), "down"),
    **dict.fromkeys((Kind.SILENCE, Kind.QUIET, Kind.BLACKOUT), "silent"),
}
_MAY_BE_HARMLESS = frozenset({Kind.SATURATION, Kind.GROWTH, Kind.REJECTIONS})


class Past(NamedTuple):
    findings: list[Finding]
    is_called: bool  # the telemetry of others shows calls to it
    was_slow: bool  # and no longer is


def examine(ctx: Context, window: Window, end: int, service: str) -> Past:
    whole = _View(ctx, window, end, service)
    troubles = whole.troubles()
    if end - whole.first > 1.5 * _CLOSE_UP:
        late = _View(ctx, between(end - _CLOSE_UP, window.until), end, service).troubles()
        troubles = [*late, *(each for each in troubles if not late or each.began < end - _CLOSE_UP / 2)]
    findings = list(_told(troubles))
    if events := whole.interventions():
        findings.append(("ok", f"At {_second(events[-1].began)} {claim(events[-1])}."))
    if not whole.is_timed:
        findings.append(
            ("ok", "Neither spans nor its logs give the time that requests take, so slowness may not show.")
        )
    slow = [each for each in troubles if each.kind in SLOW]
    is_called = whole.is_called or any(each.seen_by for each in troubles)
    return Past(findings, is_called, bool(slow) and all(each.ended for each in slow))


class _View:
    """One component in one window."""

    def __init__(self, ctx: Context, window: Window, end: int, service: str) -> None:
        self._system: System = system_of(collect(ctx, window, window.since))
        self._comparison = Comparison(self._system)
        components, telemetry = self._system.components, self._system.telemetry
        self._service, self._component, self._end = service, components.of(service), end
        self._dated = [change for change in self._comparison.dated if change.began >= window.since]
        self.first = min((each.first for each in telemetry.coverage.values()), default=end)
        self.is_called = any(components.resolve(each.peer) == service for each in telemetry.operations if each.peer)
        logged = [each for each in telemetry.logged_requests if each.service == service]
        self.is_timed = (
            self.is_called
            or any(each.service == service for each in telemetry.operations)
            or any(bucket.mean for each in logged for bucket in each.buckets)
        )

    def interventions(self) -> list[Change]:
        own = [each for each in self._dated if each.component == self._component and each.kind in INTERVENTIONS]
        return sorted(own, key=lambda change: change.began)

    def troubles(self) -> list[Change]:
        """A few splits show when trouble began, and it is judged from there, with all the calm before it."""
        splits = [self.first + round(share * (self._end - self.first)) for share in _TRIAL_SPLITS]
        tried = sorted((each for split in splits for each in self._at(split)), key=lambda change: -change.strength)
        onsets: list[int] = []
        for change in tried:
            if all(abs(change.began - onset) > ONE_MOMENT for onset in onsets):
                onsets.append(change.began)
        found = [each for onset in onsets[:_MOST_ONSETS] for each in self._at(onset - SECOND) if _is_believed(each)]
        return [change for change in map(self._with_its_end, found) if not _is_a_restart(change)]

    def _at(self, split: int) -> list[Change]:
        changes = [*self._comparison.at(split), *self._dated]
        placed = (clue.change for clue in blame(changes, self._system.components))
        return [
            change for change in placed if change.component in (self._component, PIPELINE) and change.kind in _VERDICTS
        ]

    def _with_its_end(self, change: Change) -> Change:
        """The detectors leave open the end of a crash that nothing restarted, and of lines too few for a rate."""
        citation, ended = change.citation, change.ended
        if ended:
            return change
        if change.kind is Kind.CRASH and isinstance(citation, Announcement):
            last = max(citation.times) if change.after else change.began
            lived = self._system.telemetry.last_lines.get(self._service, 0) - last
            ended = last if lived > (_LOOP_IS_OVER if change.after else _BRIEF_DOWNTIME) else None
        elif isinstance(citation, (LogPattern, SpanError)):
            last = citation.points[-1].time
            is_long_ago = self._end - last > max(last - change.began, _BRIEF_DOWNTIME + 2 * change.blur)
            ended = last if is_long_ago else None
        return change._replace(ended=ended)


def _is_believed(change: Change) -> bool:
    if change.counts and change.counts[1].events < _FEWEST_EVENTS:
        return False
    is_slight = change.kind in SLOW and change.after < SLOWER_RATIO * change.before
    return change.strength >= (_BEYOND_DOUBT if is_slight or change.kind in _MAY_BE_HARMLESS else _BELIEVED)


def _is_a_restart(change: Change) -> bool:
    return change.kind is Kind.STOP and change.ended is not None and change.ended - change.began <= _BRIEF_DOWNTIME


def _told(troubles: Sequence[Change]) -> Iterator[Finding]:
    """The strongest of each kind, what lasts first."""
    is_refused = any(each.kind is Kind.REFUSED and not each.ended for each in troubles)

    def verdict(change: Change) -> str:
        if change.ended:
            return "recovered"
        return "down" if is_refused and _VERDICTS[change.kind] == "silent" else _VERDICTS[change.kind]

    kinds: dict[Kind, Change] = {}
    for change in sorted(troubles, key=lambda each: (WORST_FIRST.index(verdict(each)), -each.strength)):
        kinds.setdefault(change.kind, change)
    for change in list(kinds.values())[:_MOST_TOLD]:
        until = f" to {_second(change.ended)}" if change.ended else " on"
        yield verdict(change), f"From {_second(change.began)}{until}, {claim(change)}."


def _second(time: int) -> Instant:
    return Instant(time - time % SECOND)
