"""Several incidents in one window: telling them apart, and choosing the one to lead with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..changes.model import Kind
from ..core.windows import MINUTE
from ..telemetry.system import System
from .clues import CLEAR
from .onset import Analysis, Period, Verdict

MOST_OTHERS = 3
_APART = 10 * MINUTE  # trouble that begins sooner than this after other trouble may be its effect
_SERIOUS = 0.75  # of the worst incident's score
_ROUGHLY = 2 * MINUTE  # how far off a time that a person gives may be


class Asked(NamedTuple):
    """What the user wants explained."""

    focus: str = ""
    period: Period | None = None


def find_all(analysis: Analysis) -> list[Verdict]:
    """The clearest first, each judged without the others' changes. If there is no incident, just the largest change."""
    found = [analysis.search()]
    reach = max(_APART, 3 * analysis.widest_step)

    def around(verdict: Verdict) -> Period:
        return Period(verdict.began - reach, max(verdict.began, verdict.onset) + reach)

    while analysis.is_incident(found[-1]) and len(found) <= MOST_OTHERS:
        rest = analysis.without(list(map(around, found)), found)
        if not (rest.has_changes and analysis.is_incident(verdict := rest.search())):
            break
        found.append(verdict)
    if len(found) == 1:
        return found
    alone = [analysis.without([around(other) for other in found if other is not each], []) for each in found]
    again = [its_own.at(each.split) for its_own, each in zip(alone, found)]
    return [verdict if analysis.is_incident(verdict) else first for verdict, first in zip(again, found)]


def choose_incident(incidents: Sequence[Verdict], asked: Asked, system: System) -> Verdict | None:
    """The one asked about, or else the latest serious one. None if the question is about none of them."""
    fitting = [each for each in incidents if _is_in(each, asked.period) and _touches(each, asked.focus, system)]
    if not fitting:
        return None
    serious = [each for each in fitting if each.score >= _SERIOUS * max(other.score for other in fitting)]
    return max(serious, key=lambda verdict: verdict.onset)


def _is_in(verdict: Verdict, period: Period | None) -> bool:
    if period is None:
        return True
    is_over = verdict.ended is not None and verdict.ended <= period.since + min(_ROUGHLY, period.length // 4)
    return verdict.onset <= period.until + _ROUGHLY and not (is_over and verdict.onset < period.since - _ROUGHLY)


def _touches(verdict: Verdict, focus: str, system: System) -> bool:
    """Whether the component has trouble in it, or depends on one that has."""
    if not focus:
        return True
    focus, first = system.components.of(focus), verdict.candidates[0]
    troubled = {
        each.component for each in verdict.candidates if any(reason.change.strength > CLEAR for reason in each.reasons)
    }
    witnesses = {reason.change.seen_by for reason in first.reasons}
    is_everyones = first.reasons[0].clue.kind is Kind.BLACKOUT
    return is_everyones or focus in troubled | witnesses or first.component in system.graph.downstream(focus)
