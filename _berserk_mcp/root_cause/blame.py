"""Whose trouble is it? An error is written by whoever met it, and that is often not who has it.

1. A refused, timed-out or 5xx call is the callee's trouble, seen by the caller. The caller keeps only the echo.
2. A wrong request, such as one with a bad password, is its sender's trouble, whichever side logs it.
3. An address that belongs to nobody known, and refuses, belongs to whatever died just before.
4. If the caller had just been changed, and nobody else finds fault with the callee, the change is to blame.
5. A queue that fills is the trouble of its consumer, if that has fallen silent.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..changes.model import FAINT, Change, Kind
from ..investigation.causes import PROCESS_DOWN
from ..telemetry.components import Components, is_public
from ..telemetry.meaning import BACKLOGS, Role
from ..telemetry.model import LoggedRequests, LogPattern, Peer, SpanError
from .clues import Clue
from .consumers import with_stuck_consumers
from .deaths import held_against_the_dead, with_last_words
from .error_text import ErrorReading, read_error
from .interventions import after_own_changes, with_unstated_releases, without_passing_warnings
from .rules import (
    CALLEE,
    CERTIFICATE,
    DATABASE,
    EXHAUSTION,
    OUTSIDE,
    RULES,
    SUGGESTS,
)

_ONLY_WARNED = 0.75  # what counts of a failure that its logger took for a warning
_RAN_OUT = 0.6  # one never-seen line that says a resource ran out is enough to look into
# What a proxy records of a call that its backend never took. 499 says that the client gave up waiting.
_UNANSWERED = {502: Kind.REFUSED, 503: Kind.REFUSED, 499: Kind.TIMED_OUT}


def blame(changes: Sequence[Change], components: Components) -> list[Clue]:
    changes = with_last_words(changes)
    clues = [clue for change in changes for clue in _clues(change, components) if clue.change.strength > FAINT]
    clues = with_unstated_releases(after_own_changes(without_passing_warnings(clues)), components)
    clues = with_stuck_consumers(clues, components)
    clues = [*clues, *(stand_in for clue in clues if (stand_in := held_against_the_dead(clue, clues, components)))]
    return [_with_default_cause(clue, components) for clue in _without_unplaced_twins(clues)]


def _clues(change: Change, components: Components) -> Iterator[Clue]:
    citation, rule = change.citation, RULES[change.kind]
    is_access_log = isinstance(citation, LoggedRequests) or (isinstance(citation, LogPattern) and citation.status)
    if is_access_log and change.kind is not Kind.LOAD:
        # An access log says that requests fail or are slow, and not where.
        cause = read_error("", citation.status).cause if isinstance(citation, LogPattern) else ""
        yield Clue(change, cause, SUGGESTS, is_second_hand=True, is_unplaced=True)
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
    if isinstance(citation, SpanError) and citation.is_unanswered:
        reading = ErrorReading(failed_call=_UNANSWERED.get(status, reading.failed_call))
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
        # A certificate that fails to verify is a callee's, and nothing here says which.
        is_callees = reading.cause == CERTIFICATE and "verif" in change.text.lower()
        yield _first_hand(change, reading)._replace(is_unplaced=is_callees)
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
    others = [
        *known,
        components.called_with(citation.service, citation.error),
        components.behind(change.text),
        *named,
        addressed,
    ]
    return next((name for name in others if name and name != change.component), "")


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
