"""What the detectors of `diagnose` hold against each component, and whether it lasts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..changes.compare import Comparison
from ..changes.counts import SLOWER_RATIO
from ..changes.model import ONE_MOMENT, PIPELINE, Change, Kind
from ..core.context import Context
from ..core.windows import MINUTE, SECOND, Window, between
from ..root_cause.blame import blame
from ..root_cause.rules import BROKEN, INTERVENTIONS, SLOW
from ..telemetry.collect import collect
from ..telemetry.model import Announcement, LogPattern, SpanError
from ..telemetry.system import System, system_of
from .failures import WORST_FIRST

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
    **dict.fromkeys((Kind.STALLED, Kind.BACKLOG), "investigate"),
    **dict.fromkeys((Kind.STOP, Kind.CRASH), "down"),
    **dict.fromkeys((Kind.SILENCE, Kind.QUIET, Kind.BLACKOUT), "silent"),
}
_MAY_BE_HARMLESS = frozenset({Kind.SATURATION, Kind.GROWTH, Kind.REJECTIONS})


class Trouble(NamedTuple):
    verdict: str
    change: Change


class Past(NamedTuple):
    troubles: list[Trouble]  # the strongest of each kind, what lasts first
    last_intervention: Change | None
    is_called: bool  # the telemetry of others shows calls to it
    is_timed: bool  # the detectors had the times of its requests
    was_slow: bool  # and no longer is


class Examination:
    """The window is read once, and can then be asked about any service."""

    def __init__(self, ctx: Context, window: Window, end: int) -> None:
        self._whole = _Stretch(ctx, window, end)
        is_long = end - self._whole.first > 1.5 * _CLOSE_UP
        self._close_up = _Stretch(ctx, between(end - _CLOSE_UP, window.until), end) if is_long else None

    def past_of(self, service: str) -> Past:
        whole = _View(self._whole, service)
        troubles = whole.troubles()
        if self._close_up and (late := _View(self._close_up, service).troubles()):
            troubles = [*late, *(each for each in troubles if each.began < self._whole.end - _CLOSE_UP / 2)]
        slow = [each for each in troubles if each.kind in SLOW]
        return Past(
            troubles=_worst_of_each_kind(troubles),
            last_intervention=whole.last_intervention(),
            is_called=whole.is_called or any(each.seen_by for each in troubles),
            is_timed=whole.is_timed,
            was_slow=bool(slow) and all(each.ended for each in slow),
        )


class _Stretch:
    """All components in one window."""

    def __init__(self, ctx: Context, window: Window, end: int) -> None:
        self.system: System = system_of(collect(ctx, window, window.since))
        self._comparison = Comparison(self.system)
        self.dated = [change for change in self._comparison.dated if change.began >= window.since]
        self.first = min((each.first for each in self.system.telemetry.coverage.values()), default=end)
        self.end = end
        self._blamed: dict[int, list[Change]] = {}

    def blamed_at(self, split: int) -> list[Change]:
        """What changed at that time, each placed on the component whose trouble it is."""
        if split not in self._blamed:
            clues = blame([*self._comparison.at(split), *self.dated], self.system.components)
            self._blamed[split] = [clue.change for clue in clues]
        return self._blamed[split]


class _View:
    """One component in one window."""

    def __init__(self, stretch: _Stretch, service: str) -> None:
        components, telemetry = stretch.system.components, stretch.system.telemetry
        self._stretch, self._service, self._component = stretch, service, components.of(service)
        self.is_called = any(components.resolve(each.peer) == service for each in telemetry.operations if each.peer)
        logged = [each for each in telemetry.logged_requests if each.service == service]
        self.is_timed = (
            self.is_called
            or any(each.service == service for each in telemetry.operations)
            or any(bucket.mean for each in logged for bucket in each.buckets)
        )

    def last_intervention(self) -> Change | None:
        own = [each for each in self._stretch.dated if each.component == self._component and each.kind in INTERVENTIONS]
        return max(reversed(own), key=lambda change: change.began, default=None)

    def troubles(self) -> list[Change]:
        """A few splits show when trouble began, and it is judged from there, with all the calm before it."""
        first, end = self._stretch.first, self._stretch.end
        splits = [first + round(share * (end - first)) for share in _TRIAL_SPLITS]
        tried = sorted((each for split in splits for each in self._at(split)), key=lambda change: -change.strength)
        onsets: list[int] = []
        for change in tried:
            if all(abs(change.began - onset) > ONE_MOMENT for onset in onsets):
                onsets.append(change.began)
        found = [each for onset in onsets[:_MOST_ONSETS] for each in self._at(onset - SECOND) if _is_believed(each)]
        return [change for change in map(self._with_its_end, found) if not _is_a_restart(change)]

    def _at(self, split: int) -> list[Change]:
        placed = self._stretch.blamed_at(split)
        return [
            change for change in placed if change.component in (self._component, PIPELINE) and change.kind in _VERDICTS
        ]

    def _gave_no_sign_since(self, time: int) -> bool:
        """Of one that only its log shows. Had it come back after refusing calls, it would have logged its start."""
        telemetry = self._stretch.system.telemetry
        is_traced = self.is_called or any(each.service == self._service for each in telemetry.operations)
        return not is_traced and telemetry.last_lines.get(self._service, time + 1) <= time

    def _with_its_end(self, change: Change) -> Change:
        """The detectors leave open the end of a crash that nothing restarted, and of lines too few for a rate."""
        citation, ended = change.citation, change.ended
        if change.kind is Kind.REFUSED and self._gave_no_sign_since(change.began):
            return change._replace(ended=None)  # its callers may just have stopped trying, or stopped logging it
        if ended:
            return change
        if change.kind is Kind.CRASH and isinstance(citation, Announcement):
            last = max(citation.times) if change.after else change.began
            lived = self._stretch.system.telemetry.last_lines.get(self._service, 0) - last
            ended = last if lived > (_LOOP_IS_OVER if change.after else _BRIEF_DOWNTIME) else None
        elif isinstance(citation, (LogPattern, SpanError)):
            last = citation.points[-1].time
            is_long_ago = self._stretch.end - last > max(last - change.began, _BRIEF_DOWNTIME + 2 * change.blur)
            ended = last if is_long_ago else None
        return change._replace(ended=ended)


def _is_believed(change: Change) -> bool:
    if change.counts and change.counts[1].events < _FEWEST_EVENTS:
        return False
    is_slight = change.kind in SLOW and change.after < SLOWER_RATIO * change.before
    return change.strength >= (_BEYOND_DOUBT if is_slight or change.kind in _MAY_BE_HARMLESS else _BELIEVED)


def _is_a_restart(change: Change) -> bool:
    return change.kind is Kind.STOP and change.ended is not None and change.ended - change.began <= _BRIEF_DOWNTIME


def _worst_of_each_kind(troubles: Sequence[Change]) -> list[Trouble]:
    is_refused = any(each.kind is Kind.REFUSED and not each.ended for each in troubles)

    def verdict(change: Change) -> str:
        if change.ended:
            return "recovered"
        return "down" if is_refused and _VERDICTS[change.kind] == "silent" else _VERDICTS[change.kind]

    kinds: dict[Kind, Change] = {}
    for change in sorted(troubles, key=lambda each: (WORST_FIRST.index(verdict(each)), -each.strength)):
        kinds.setdefault(change.kind, change)
    return [Trouble(verdict(change), change) for change in kinds.values()][:_MOST_TOLD]
