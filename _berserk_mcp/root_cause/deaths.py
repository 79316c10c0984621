"""What follows from a component's being gone: its last error counts, and calls that fail may have been to it."""

from __future__ import annotations

from collections.abc import Sequence

from ..changes.model import ONE_MOMENT, Change, Kind
from ..core.windows import MINUTE, SECOND
from ..telemetry.components import Components
from ..telemetry.model import LogPattern
from .clues import CLEAR, Clue
from .error_text import read_error
from .interventions import was_just_changed
from .rules import BROKEN, GONE, RULES, SLOW, UNREACHABLE, WITHOUT_WORK

_DIED_BEFORE = 2 * MINUTE  # a component that died at most this long before a call failed may be its callee
_LAST_MOMENT = 2 * SECOND
_LAST_WORDS = 0.6  # the strength of one exception, if nothing comes after it


def with_last_words(changes: Sequence[Change]) -> list[Change]:
    """A program that dies of an exception logs it once, which alone would pass for noise."""
    silent = {*WITHOUT_WORK, Kind.SILENCE}
    ends = {each.component: each.began for each in changes if each.kind in silent and each.strength > CLEAR}

    def is_last(change: Change) -> bool:
        is_thrown = isinstance(change.citation, LogPattern) and bool(change.citation.error)
        end = ends.get(change.component)
        return is_thrown and change.is_new and end is not None and abs(change.began - end) <= _LAST_MOMENT

    # A traceback with no time of its own joins the line before it, whatever that line's level.
    return [
        each._replace(kind=Kind.ERROR, strength=max(each.strength, _LAST_WORDS)) if is_last(each) else each
        for each in changes
    ]


def held_against_the_dead(clue: Clue, clues: Sequence[Clue], components: Components) -> Clue | None:
    """A failed call to nobody known, as a call to the component that was gone at the time."""
    if not clue.is_unplaced or not clue.change.text:
        return None
    change, caller = clue.change, clue.change.seen_by or clue.change.component
    failure = clue.kind if change.seen_by else read_error(change.text).failed_call
    if failure is None or failure not in UNREACHABLE:
        return None
    others = [each for each in clues if each.change.component != caller and each.change.strength >= CLEAR]
    gone = [each.change for each in others if _was_gone(each, change)]
    gone = [each for each in gone if not components.is_worker(each.component)]  # nobody calls a worker
    # Trouble anywhere leaves some service without work, so going quiet alone is believed only if there is none.
    is_troubled_elsewhere = any(each.is_own_word and each.kind in BROKEN | SLOW for each in others)
    if (failure is Kind.TIMED_OUT and is_troubled_elsewhere) or was_just_changed(caller, change, clues):
        gone = [each for each in gone if each.kind not in WITHOUT_WORK]
    if not gone:
        return None
    troubled = {each.change.component for each in others if each.is_own_word}

    def likelihood(each: Change) -> tuple[bool, bool, bool, int]:
        """What a dead service used to call goes quiet too, and had its last request first."""
        name = each.component
        return each.kind not in WITHOUT_WORK, name in troubled, components.takes_calls(name), each.began

    dead, rule = max(gone, key=likelihood), RULES[failure]
    return Clue(change._replace(kind=failure, component=dead.component, seen_by=caller), rule.cause, rule.sureness)


def _was_gone(clue: Clue, call: Change) -> bool:
    """It ended just before the calls began to fail, or it started just as they stopped failing."""
    if clue.kind in (Kind.RESTART, Kind.DEPLOY):
        return (
            call.ended is not None
            and call.began < clue.change.began
            and abs(call.ended - clue.change.began) <= _LAST_MOMENT
        )
    has_ended = clue.kind in GONE or clue.kind is Kind.IDLE or clue.is_fatal
    return has_ended and call.began - _DIED_BEFORE <= clue.change.began <= call.began + call.blur + ONE_MOMENT
