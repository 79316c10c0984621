"""How far one clue is only the echo of another."""

from __future__ import annotations

from ..changes.model import ONE_MOMENT, Change, Kind
from ..changes.statistics import degree
from ..core.windows import MINUTE, SECOND
from ..telemetry.graph import Graph
from .clues import Clue
from .rules import RULES, SLOW, UNREACHABLE

_TIMEOUT = 0.3 * SECOND  # of added delay, at which callers start to give up
_NOTICED_WITHIN = 2 * MINUTE  # by which a callee's trouble may come before its caller shows it
_CALLS_A_REQUEST = 4  # to one callee, so its delay can come back several times over
_LOUDER_ECHO = 1.5  # an echo may be this much stronger than its source, since callers retry and add up
_FAINTEST_ECHO = 0.4  # a source must be clear to explain even a faint clue in full
_WAIT_AS_WORK = 0.6  # the most of a span's own time that a slow link may account for
_FAILED_REQUESTS = frozenset({Kind.FAILURES, Kind.ERROR})


def explains(source: Clue, clue: Clue) -> float:
    """The share of a clue that a clue further down the calls accounts for."""
    deeper, change = source.change, clue.change
    if source.kind not in RULES[clue.kind].echo_of:
        return 0.0
    if clue.kind in (Kind.SATURATION, Kind.FAULT) and not clue.is_backlog:
        return 0.0
    share = min(1.0, _LOUDER_ECHO * deeper.strength / max(change.strength, _FAINTEST_ECHO))
    if source.kind in _FAILED_REQUESTS and not source.is_fatal and deeper.counts and change.counts:
        # Each failure below makes a few above, and makes them at once.
        share *= min(1.0, _CALLS_A_REQUEST * deeper.counts.during.events / max(change.counts.during.events, 1))
        share *= 1 - degree(deeper.began - change.began - change.blur - ONE_MOMENT, _NOTICED_WITHIN / 4)
    if source.kind in SLOW and deeper.delay:
        if clue.kind is Kind.OWN_TIME:
            share *= (_WAIT_AS_WORK if source.kind is Kind.LINK else 1.0) * min(1.0, deeper.delay / change.delay)
        elif clue.kind is not Kind.LATENCY:
            share *= degree(deeper.delay, _TIMEOUT)
        elif change.delay:
            share *= min(1.0, _CALLS_A_REQUEST * deeper.delay / change.delay)
    return share


def may_lie_behind(source: Clue, clue: Clue, graph: Graph) -> bool:
    """For a failed call to nobody known: whether the other clue, with no known call to it, could be why."""
    deeper, change = source.change, clue.change
    caller = change.seen_by or change.component
    if deeper.component in (caller, change.component) or caller in graph.downstream(deeper.component):
        return False
    lead = change.began - deeper.began
    is_stale = lead > _NOTICED_WITHIN and (deeper.ended or change.began) < change.began - _NOTICED_WITHIN
    if change.text and (lead < -(change.blur + ONE_MOMENT) or is_stale):
        return False
    # An echo of a known callee's trouble adds nothing to that, and an access log says nothing of where it starts.
    is_mere_echo = source.is_second_hand and not (source.is_unplaced and deeper.text)
    if is_mere_echo or deeper.seen_by == caller or clue.kind is Kind.REFUSED:
        return False
    # Of two failed calls to unknown addresses the inner one is logged first, and a refusal is always innermost.
    return not source.is_unplaced or not change.text or lead > 0 or (source.kind in UNREACHABLE - {clue.kind})


def is_missed_by(stall: Clue, clue: Clue) -> bool:
    """Whether another component's trouble began late enough to come from a consumer's stall."""
    change = clue.change
    return change.component != stall.change.component and change.began + change.blur >= stall.change.began


def adds_up(deeper: Change, change: Change, graph: Graph) -> float:
    """Whether a callee fails or delays enough calls to be the one behind what its caller shows."""
    callee, caller = ((each.delay or each.share) * graph.traffic.get(each.component, 0.0) for each in (deeper, change))
    return min(1.0, 2 * callee / caller) if deeper.kind is change.kind and callee > 0 and caller > 0 else 1.0
