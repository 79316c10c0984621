"""Whose trouble is it? An error is written by whoever met it, and that is often not who has it.

1. A refused, timed-out or 5xx call is the callee's trouble, seen by the caller. The caller keeps only the echo.
2. A wrong request, such as one with a bad password, is its sender's trouble, whichever side logs it.
3. An address that belongs to nobody known, and refuses, belongs to whatever died just before.
4. If the caller had just been changed, and nobody else finds fault with the callee, the change is to blame.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..changes.model import FAINT, ONE_MOMENT, Change, Kind
from ..core.windows import MINUTE, SECOND
from ..investigation.causes import PROCESS_DOWN
from ..telemetry.components import Components, is_public
from ..telemetry.levels import FATAL
from ..telemetry.meaning import BACKLOGS, Role
from ..telemetry.model import LoggedRequests, LogPattern, Peer, SpanError
from .error_text import ErrorReading, read_error
from .rules import (
    BROKEN,
    CALLEE,
    DATABASE,
    EXHAUSTION,
    GONE,
    INTERVENTIONS,
    OUTSIDE,
    RULES,
    SLOW,
    SUGGESTS,
    UNREACHABLE,
    WITHOUT_WORK,
    Part,
)

CLEAR = 0.3  # the strength from which a change is taken as a fact when others are judged by it
_ONLY_WARNED = 0.75  # what counts of a failure that its logger took for a warning
_RAN_OUT = 0.6  # one never-seen line that says a resource ran out is enough to look into
_RIGHT_AFTER = 30 * SECOND  # a call that begins to fail this soon after its caller was changed is blamed on that change
_DIED_BEFORE = 2 * MINUTE  # a component that died at most this long before a call failed may be its callee


class Clue(NamedTuple):
    """A change, placed with the component whose trouble it is."""

    change: Change
    cause: str = ""
    sureness: float = 0.0
    is_backlog: bool = False
    is_second_hand: bool = False  # it only passes on that a call failed
    is_unplaced: bool = False  # nothing says which component was called, so any trouble just before may explain it

    @property
    def kind(self) -> Kind:
        return self.change.kind

    @property
    def is_fatal(self) -> bool:
        return isinstance(self.change.citation, LogPattern) and self.change.citation.severity >= FATAL


def blame(changes: Sequence[Change], components: Components) -> list[Clue]:
    clues = [clue for change in changes for clue in _clues(change, components) if clue.change.strength > FAINT]
    clues = _after_own_changes(clues)
    clues = [*clues, *(stand_in for clue in clues if (stand_in := _what_died(clue, clues)))]
    return [_with_default_cause(clue, components) for clue in _without_unplaced_twins(clues)]


def _clues(change: Change, components: Components) -> Iterator[Clue]:
    citation, rule = change.citation, RULES[change.kind]
    is_access_log = isinstance(citation, LoggedRequests) or (isinstance(citation, LogPattern) and citation.status)
    if is_access_log and change.kind is not Kind.LOAD:
        # An access log says that requests fail or are slow, and not where.
        yield Clue(change, is_second_hand=True, is_unplaced=True)
    elif isinstance(citation, (LogPattern, SpanError)) and change.kind is not Kind.SLOW_STATEMENT:
        yield from _from_error(change, citation, components)
    elif change.resource is Role.POOL:
        yield Clue(change, DATABASE, rule.sureness, is_backlog=True)
    elif change.resource in BACKLOGS and change.kind is Kind.SATURATION:
        yield Clue(change, EXHAUSTION, SUGGESTS, is_backlog=True)
    else:
        yield Clue(change, rule.cause, rule.sureness)


def _from_error(change: Change, citation: LogPattern | SpanError, components: Components) -> Iterator[Clue]:
    is_call = isinstance(citation, SpanError) and citation.is_client
    named = components.named_in(change.text)
    status = citation.status if is_call else 0
    reading = read_error(change.text, status, [name for name in named if not components.is_server(name)])
    if change.kind is Kind.WARNING and (reading.failed_call or reading.states_cause):
        change = change._replace(strength=change.strength * _ONLY_WARNED)
    elif change.kind is Kind.ERROR and change.is_new and reading.cause == EXHAUSTION:
        change = change._replace(strength=max(change.strength, _RAN_OUT))
    if components.is_server(change.component):
        yield _servers_own(change, reading)
        return
    callee = _callee(change, citation, named, components)
    if is_call and not (reading.failed_call or reading.is_clients_doing or reading.states_cause):
        reading = ErrorReading(failed_call=Kind.FAILURES)  # the call failed in words that say no more
    if not (reading.failed_call or (reading.is_callees and callee)):
        yield _first_hand(change, reading)
        return
    echo_kind = Kind.FAILURES if change.kind is Kind.ERROR else change.kind
    echo = Clue(change._replace(kind=echo_kind), is_second_hand=True, is_unplaced=not callee)
    yield echo if callee else echo._replace(cause=reading.cause, sureness=reading.sureness)
    if callee:
        theirs = change._replace(kind=reading.failed_call or Kind.FAULT, component=callee, seen_by=change.component)
        rule = RULES[theirs.kind]
        cause = reading.cause if theirs.kind is Kind.FAULT else rule.cause
        yield Clue(theirs, cause, rule.sureness, is_unplaced=not components.is_known(callee))


def _first_hand(change: Change, reading: ErrorReading) -> Clue:
    if reading.states_cause:
        change = change._replace(kind=Kind.FAULT)
    return Clue(change, reading.cause, reading.sureness, reading.is_backlog)


def _servers_own(change: Change, reading: ErrorReading) -> Clue:
    """A store calls nobody, so its errors are about itself or about its clients."""
    if reading.is_clients_doing:
        return Clue(change._replace(kind=Kind.REJECTIONS), reading.cause, reading.sureness)
    if reading.failed_call:
        rule = RULES[reading.failed_call]
        return Clue(change._replace(kind=reading.failed_call), rule.cause, rule.sureness)
    return _first_hand(change, reading._replace(is_backlog=False))


def _callee(change: Change, citation: LogPattern | SpanError, named: Sequence[str], components: Components) -> str:
    peer = citation.peer if isinstance(citation, SpanError) else Peer(address=citation.address)
    addressed = components.resolve(peer)
    known = [addressed] if components.is_known(addressed) else []
    others = [*known, components.behind(change.text), *named, addressed]
    return next((name for name in others if name and name != change.component), "")


def _is_failed_call(clue: Clue) -> bool:
    return bool(clue.change.seen_by) and clue.kind in UNREACHABLE | {Kind.FAILURES}


def _is_own_word(clue: Clue) -> bool:
    """Whether a component's own telemetry clearly shows it in trouble."""
    is_trouble = RULES[clue.kind].part is not Part.CIRCUMSTANCE and clue.kind not in {*WITHOUT_WORK, Kind.REJECTIONS}
    return is_trouble and clue.change.strength >= CLEAR and not (clue.change.seen_by or clue.is_second_hand)


def _after_own_changes(clues: list[Clue]) -> list[Clue]:
    changed: dict[str, list[int]] = defaultdict(list)
    witnesses: dict[str, set[str]] = defaultdict(set)
    first_failures: dict[tuple[str, str], int] = {}
    for clue in clues:
        change = clue.change
        if clue.kind in INTERVENTIONS:
            changed[change.component].append(change.began)
        elif _is_own_word(clue):
            witnesses[change.component].add(change.component)
        elif _is_failed_call(clue) and change.strength >= CLEAR:
            witnesses[change.component].add(change.seen_by)
            link, latest = (change.seen_by, change.component), change.began + change.blur
            first_failures[link] = min(latest, first_failures.get(link, latest))
    own_doing = {
        (caller, callee)
        for (caller, callee), began in first_failures.items()
        if witnesses[callee] == {caller} and any(0 <= began - time <= _RIGHT_AFTER for time in changed[caller])
    }
    taken_back = [c for c in clues if _is_failed_call(c) and (c.change.seen_by, c.change.component) in own_doing]
    citations = {id(clue.change.citation) for clue in taken_back}
    return [clue for clue in clues if id(clue.change.citation) not in citations] + [
        Clue(clue.change._replace(kind=Kind.ERROR, component=clue.change.seen_by, seen_by="")) for clue in taken_back
    ]


def _what_died(clue: Clue, clues: Sequence[Clue]) -> Clue | None:
    """The same failed call, held against the component that is gone since just before it."""
    if not clue.is_unplaced or not clue.change.text:
        return None
    change, caller = clue.change, clue.change.seen_by or clue.change.component
    failure = clue.kind if change.seen_by else read_error(change.text).failed_call
    if failure is None or failure not in UNREACHABLE:
        return None
    earliest, latest = change.began - _DIED_BEFORE, change.began + change.blur + ONE_MOMENT
    others = [each for each in clues if each.change.component != caller and each.change.strength >= CLEAR]
    gone = [
        each.change
        for each in others
        if (each.kind in GONE or each.kind is Kind.IDLE or each.is_fatal) and earliest <= each.change.began <= latest
    ]
    # Trouble anywhere leaves some service without work, so going quiet alone is believed only if there is none.
    if failure is Kind.TIMED_OUT and any(_is_own_word(each) and each.kind in BROKEN | SLOW for each in others):
        gone = [each for each in gone if each.kind not in WITHOUT_WORK]
    if not gone:
        return None
    # What a dead service used to call goes quiet too, and had its last request first.
    troubled = {each.change.component for each in others if _is_own_word(each)}
    dead = max(gone, key=lambda each: (each.kind not in WITHOUT_WORK, each.component in troubled, each.began))
    rule = RULES[failure]
    return Clue(change._replace(kind=failure, component=dead.component, seen_by=caller), rule.cause, rule.sureness)


def _without_unplaced_twins(clues: Sequence[Clue]) -> Iterator[Clue]:
    """Once a failed call is held against a known component, it is no longer held against an unknown one."""
    placed = {id(clue.change.citation) for clue in clues if clue.change.seen_by and not clue.is_unplaced}
    for clue in clues:
        if not (clue.is_unplaced and id(clue.change.citation) in placed):
            yield clue
        elif not clue.change.seen_by:
            yield clue._replace(is_unplaced=False)


def _with_default_cause(clue: Clue, components: Components) -> Clue:
    """Of a component that sends nothing, all that can be known is that it lets its callers down."""
    component = clue.change.component
    if clue.cause or not clue.change.seen_by:
        return clue
    # A store that is merely slow still answers, if only to cancel the statement.
    if clue.kind is Kind.TIMED_OUT and components.is_server(component) and "statement" not in clue.change.text:
        return clue._replace(cause=PROCESS_DOWN, sureness=SUGGESTS)
    if component in components.senders:
        return clue
    return clue._replace(cause=OUTSIDE if is_public(component) else CALLEE, sureness=SUGGESTS)
