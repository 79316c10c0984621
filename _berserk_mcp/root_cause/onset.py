"""A verdict at one split of the window, and the search for the split where the trouble begins. No I/O and no clock."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..changes.compare import Comparison
from ..changes.model import ONE_MOMENT, Change, Kind
from ..changes.statistics import degree
from ..core.windows import HOUR, MINUTE
from ..telemetry.model import Coverage
from ..telemetry.system import System
from .blame import blame
from .clues import CLEAR
from .ranking import NOTABLE, Candidate, rank
from .rules import BROKEN, INTERVENTIONS, RULES, Part

# The score that makes an incident. Searching a whole window gives chance more tries, so it takes more. Where nothing
# fails, it depends on whether the baseline is long enough to show how much the system wanders by itself.
FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH = 0.15, 0.25
_AFTER_LONG_CALM, _AFTER_SHORT_CALM = 0.2, 0.5
_FAIR_BASELINE = HOUR
_BEYOND_DOUBT = 0.8  # a strength that no wandering reaches
_STILL_FELT = 0.5  # the strength of a symptom elsewhere that keeps an incident from being over
_WEIGHT_IF_OVER = 0.7  # in a search, what counts of a slowdown or a shortage that has passed
_OLD_NEWS = 0.5  # what counts of a symptom that was there before the split
# Shares of the window. A trial need only fall in the calm before the trouble, or early in it, to show when it began.
_TRIAL_SPLITS = (0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95)
_SAME_TRIAL = 0.01  # of the stretch, or about one bucket; two splits this close show the same
_MOST_STARTS = 8  # of the onsets that the trials suggest, which are then judged in full
_MOST_REFINEMENTS = 3  # an onset that still moves after these only swings between two
_NEARLY_AS_GOOD = 0.85  # of the best score, for an earlier split to be preferred
_SOON, _LATE = MINUTE, 5 * MINUTE  # how long it takes an alert, and a person, to notice trouble
_OVERRULES = 2  # times the score at the user's onset, for another suspect at an earlier one
_HARM = BROKEN | {Kind.BLACKOUT, Kind.CRASH, Kind.REJECTIONS}
_LASTING = INTERVENTIONS | {Kind.GROWTH}  # these matter long after they began


class Period(NamedTuple):
    since: int
    until: int

    @property
    def length(self) -> int:
        return self.until - self.since


class Verdict(NamedTuple):
    split: int  # where before ends and after begins
    candidates: list[Candidate]
    interventions: list[Change]  # deploys, reloads and restarts that are not held against the first candidate

    @property
    def score(self) -> float:
        return self.candidates[0].score if self.candidates else 0.0

    @property
    def leading(self) -> list[Change]:
        return [reason.change for reason in self.candidates[0].leading]

    @property
    def began(self) -> int:
        """The first sign of trouble. A leak has no such moment, so it counts only if there is nothing else."""
        dated = [change for change in self.leading if change.kind is not Kind.GROWTH]
        return min(change.began for change in dated or self.leading)

    @property
    def onset(self) -> int:
        """When users would have noticed: the first symptom, which may come some time after its cause."""
        felt = [change for change in self.leading if RULES[change.kind].part is Part.SYMPTOM]
        # An error that never came before has an exact start, while a surge may begin with an everyday failure.
        if any(change.is_new for change in felt):
            felt = [change for change in felt if change.is_new or not change.counts]
        if not felt:
            return self.began
        first = min(felt, key=lambda change: (change.began + change.blur, change.began))
        # A symptom is dated by its bucket's start, which must not put it before the change that is blamed for it.
        reasons = self.candidates[0].reasons
        blamed = [each.change.began for each in reasons if each.clue.kind in INTERVENTIONS and each.weight >= NOTABLE]
        return max([first.began, *(time for time in blamed if time <= first.began + first.blur)])

    @property
    def ended(self) -> int | None:
        """When the last of the main troubles stopped, if they all have."""
        symptoms = [change for change in self.leading if RULES[change.kind].part is Part.SYMPTOM]
        # It is not over while another component still shows what began with it.
        elsewhere = [
            each.change for other in self.candidates[1:] for each in other.reasons if each.part is Part.SYMPTOM
        ]
        onset = self.onset
        lingering = [c for c in elsewhere if c.strength > _STILL_FELT and abs(c.began - onset) <= _SOON]
        troubles = [*(symptoms or self.leading), *(change for change in lingering if change.kind is Kind.LATENCY)]
        end = max((change.ended for change in troubles if change.ended), default=None)
        # A rare error cannot show by itself that it has stopped. It has, if none came after the others did.
        return end if end and all(c.ended or c.last_seen <= end + ONE_MOMENT for c in troubles) else None


class Analysis:
    def __init__(self, system: System, focus: str = "", lasting: Sequence[Change] | None = None) -> None:
        """`lasting` holds the deploys and leaks of a wider window, which this one may be too narrow to show."""
        self.system, self.telemetry = system, system.telemetry
        self._focus = system.components.of(focus)
        self._comparison = Comparison(system)
        dated = self._comparison.dated
        self._events = [change for change in dated if change.kind not in _LASTING]
        self.lasting = [change for change in dated if change.kind in _LASTING] if lasting is None else lasting
        self.widest_step = max((coverage.step for coverage in self.telemetry.coverage.values()), default=0)
        self._compared: dict[int, list[Change]] = {}  # by split
        self._left_out: Sequence[Period] = ()
        self._reported: dict[str, Period] = {}  # when each component was in trouble that is already reported

    def without(self, periods: Sequence[Period], verdicts: Sequence[Verdict]) -> Analysis:
        """The same analysis, blind to what began in these periods and to these incidents for as long as they last."""
        other = copy.copy(self)
        other._left_out = periods
        other._reported = {
            component: Period(verdict.began, verdict.ended or self.telemetry.until)
            for verdict in verdicts
            for component in (verdict.candidates[0].component, *verdict.candidates[0].victims)
        }
        return other

    @property
    def has_changes(self) -> bool:
        """Whether any split that was tried shows a clear change that is not left out."""
        changes = (change for each in (*self._compared.values(), self._events) for change in each)
        return any(change.strength > CLEAR and self._is_kept(change) for change in changes)

    def _is_kept(self, change: Change) -> bool:
        reported = [self._reported[name] for name in (change.component, change.seen_by) if name in self._reported]
        return all(not since <= change.began <= until for since, until in (*self._left_out, *reported))

    def at(self, split: int, weight_if_over: float = 1.0) -> Verdict:
        """`weight_if_over` is the weight of trouble that has passed without errors."""
        if split not in self._compared:
            self._compared[split] = self._comparison.at(split)
        compared = [_discounted(change, split, weight_if_over) for change in self._compared[split]]
        changes = [change for change in (*compared, *self.lasting) if self._is_kept(change)]
        slack = 2 * self.widest_step
        earliest = max(split - slack - _SOON, self.telemetry.since)
        events = [event for event in self._events if event.began >= earliest and self._is_kept(event)]
        changes += [event for event in events if event.kind is not Kind.BLACKOUT]
        verdict = self._judged(split, changes)
        for blackout in [event for event in events if event.kind is Kind.BLACKOUT]:
            # A blackout after an incident began is its effect, so it is left out.
            if not self.is_incident(verdict) or blackout.began <= split + slack:
                verdict = self._judged(split, [*changes, blackout])
        return verdict

    def _judged(self, split: int, changes: Sequence[Change]) -> Verdict:
        candidates = rank(blame(changes, self.system.components), self.system.graph, self._focus)
        blamed = [reason.change for first in candidates[:1] for reason in first.reasons if reason.weight >= NOTABLE]
        interventions = [c for c in self.lasting if c.kind in INTERVENTIONS and c.began >= self.telemetry.since]
        return Verdict(split, candidates, [change for change in interventions if change not in blamed])

    def near(self, onset: int) -> Verdict:
        """People notice late, so the trouble may have been under way at their onset, spoiling the baseline."""
        verdict = self.at(onset)
        for lateness in (_SOON, _LATE):
            earlier = self.at(onset - lateness)
            if not self.is_incident(earlier) or earlier.began >= onset:
                continue
            earlier = self.at(earlier.began)
            if not earlier.score:
                continue
            is_same = bool(verdict.score) and earlier.candidates[0].component == verdict.candidates[0].component
            is_recent = any((each.ended or math.inf) > onset - _LATE / 2 for each in earlier.leading)
            if is_recent and earlier.score > verdict.score * (1 if is_same else _OVERRULES):
                verdict = earlier
        return verdict

    def search(self) -> Verdict:
        """Try a few splits, see when the trouble that each shows began, and judge it from there."""
        trials = [self.at(split, _WEIGHT_IF_OVER) for split in _trial_splits(self.telemetry.coverage.values())]
        trials.sort(key=lambda trial: -trial.score)
        starts = list(dict.fromkeys(trial.began for trial in trials if trial.score))[:_MOST_STARTS]
        verdicts = [self.at(start, _WEIGHT_IF_OVER) for start in starts]
        best = max(verdicts, key=lambda verdict: verdict.score, default=Verdict(self.telemetry.until, [], []))
        # Split at a victim's first error, and its cause looks like old news. So prefer a good split just before.
        good = [each for each in verdicts if each.score >= _NEARLY_AS_GOOD * best.score]
        best = min((v for v in good if best.split - v.split <= _LATE), key=lambda v: v.split, default=best)
        # A split long before the onset has too short a baseline and overrates the change, so move it to the onset.
        for _ in range(_MOST_REFINEMENTS):
            if best.score and best.began != best.split:
                best = self.at(best.began, _WEIGHT_IF_OVER)
        return best

    def from_the_start(self) -> Verdict:
        """Trouble that was already there when the window began."""
        return self._judged(self.telemetry.since, self._comparison.standing())._replace(interventions=[])

    def is_incident(self, verdict: Verdict) -> bool:
        """Whether what a search turned up is more than chance would."""
        if verdict.score < _AFTER_LONG_CALM:
            return False
        is_plain = any(each.kind in _HARM or each.text or each.strength >= _BEYOND_DOUBT for each in verdict.leading)
        if is_plain and verdict.score >= FOUND_BY_SEARCH:
            return True
        coverage = self._comparison.coverage_of(verdict.leading[0])
        doubt = 1 - degree(verdict.split - (coverage.first if coverage else self.telemetry.since), _FAIR_BASELINE)
        return verdict.score >= _AFTER_LONG_CALM + doubt * (_AFTER_SHORT_CALM - _AFTER_LONG_CALM)


def _trial_splits(coverages: Iterable[Coverage]) -> list[int]:
    """Spread over each signal's own stretch of time. Signals that cover the same stretch share theirs."""
    splits: list[int] = []
    for coverage in coverages:
        length = coverage.last - coverage.first
        for share in _TRIAL_SPLITS:
            split = coverage.first + round(share * length)
            if all(abs(split - other) > _SAME_TRIAL * length for other in splits):
                splits.append(split)
    return splits


def _discounted(change: Change, split: int, weight_if_over: float) -> Change:
    strength = change.strength
    if RULES[change.kind].part is Part.SYMPTOM and change.began < split - (ONE_MOMENT if change.is_new else 0):
        strength *= _OLD_NEWS
    if change.ended and change.kind not in _HARM:
        strength *= weight_if_over
    return change._replace(strength=strength)
