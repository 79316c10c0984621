"""A stuck consumer writes no error. It shows as silence, beside a sign that work is waiting for it."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..changes.model import ONE_MOMENT, Change, Kind
from ..core.windows import MINUTE
from ..telemetry.components import Components
from ..telemetry.meaning import Role
from ..telemetry.model import Metric, Operation
from ..telemetry.wording import UNCONSUMED
from .clues import CLEAR, Clue
from .rules import BROKEN, RULES, SLOW, WITHOUT_WORK

_MISSED_WITHIN = MINUTE  # trouble that begins later than this after a worker went quiet need not be its doing
_NO_BROKERS_QUEUE = frozenset({"http", "request", "requests", "pool", "connection", "connections"})


def with_stuck_consumers(clues: Sequence[Clue], components: Components) -> list[Clue]:
    """Backlogs are held against the consumer that fell silent before them, and stalls that nobody feels are dropped."""
    silences = [clue.change for clue in clues if _may_be_stuck(clue, clues, components)]
    backlogs = [clue for clue in clues if _is_backlog(clue.change)] if silences else []
    stuck = {id(clue): silence for clue in backlogs if (silence := _consumer(clue.change, silences, components))}
    kept = []
    for clue in clues:
        if silence := stuck.get(id(clue)):
            witness = clue.change.seen_by or clue.change.component
            backlog = clue.change._replace(kind=Kind.BACKLOG, component=silence.component, seen_by=witness)
            kept.append(_by_rule(backlog._replace(strength=silence.strength)))
            if not components.is_server(clue.change.component):  # a broker that is full does as it should
                kept.append(clue)
        elif clue.kind is not Kind.STALLED or _is_felt(clue.change, clues):
            kept.append(clue)
    stalled = {clue.change.component for clue in kept if clue.kind is Kind.STALLED}
    waited_for = {silence.component: silence for silence in stuck.values() if silence.component not in stalled}
    return kept + [_by_rule(silence._replace(kind=Kind.STALLED)) for silence in waited_for.values()]


def _by_rule(change: Change) -> Clue:
    return Clue(change, RULES[change.kind].cause, RULES[change.kind].sureness)


def _may_be_stuck(clue: Clue, clues: Sequence[Clue], components: Components) -> bool:
    name = clue.change.component
    if clue.kind not in {*WITHOUT_WORK, Kind.SILENCE} or clue.change.strength < CLEAR:
        return False
    return not (components.takes_calls(name) or _is_let_down(name, clues))


def _is_let_down(name: str, clues: Sequence[Clue]) -> bool:
    """Whether its own calls fail or are slow, which is reason enough to get nothing done."""
    return any(
        clue.change.seen_by == name and clue.kind in BROKEN | SLOW and clue.change.strength > CLEAR for clue in clues
    )


def _is_backlog(change: Change) -> bool:
    if isinstance(change.citation, Metric):
        is_brokers = change.resource is Role.QUEUE and not change.citation.meaning.words & _NO_BROKERS_QUEUE
        return is_brokers and change.strength > CLEAR
    return re.search(UNCONSUMED, change.text.lower()) is not None


def _consumer(backlog: Change, silences: Sequence[Change], components: Components) -> Change | None:
    """The one that the backlog names, or else the only one that was silent by then."""
    earlier = [each for each in silences if each.began <= backlog.began + backlog.blur + ONE_MOMENT]
    named = [each for each in earlier if each.component in components.named_in(backlog.text)]
    candidates = named or earlier
    return candidates[0] if len(candidates) == 1 else None


def _is_felt(stall: Change, clues: Sequence[Clue]) -> bool:
    """Messages that are sent and not consumed are trouble in themselves. A quiet worker may only have finished."""
    if _is_let_down(stall.component, clues):
        return False
    if isinstance(stall.citation, Operation) and stall.citation.is_client:
        return True
    failures = [clue.change for clue in clues if clue.kind in BROKEN and clue.change.strength > CLEAR]
    return any(0 <= failure.began - stall.began <= _MISSED_WITHIN for failure in failures)
