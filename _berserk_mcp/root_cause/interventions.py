"""What a deploy, a restart or a reload means for the clues that come with it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..changes.model import ONE_MOMENT, Change, Kind
from ..core.windows import SECOND
from ..investigation.causes import CODE_FAULT, DEPLOY
from ..telemetry.components import Components
from .clues import CLEAR, Clue
from .rules import CONTRACT, INTERVENTIONS, SHOWS, UNREACHABLE

_RIGHT_AFTER = 30 * SECOND  # what begins this soon after a component was changed is blamed on that change


def was_just_changed(component: str, trouble: Change, clues: Sequence[Clue]) -> bool:
    changes = (clue.change for clue in clues if clue.kind in INTERVENTIONS and clue.change.component == component)
    return any(0 <= trouble.began + trouble.blur - change.began <= _RIGHT_AFTER for change in changes)


def without_passing_warnings(clues: Sequence[Clue]) -> list[Clue]:
    """A program that starts or reloads warns of this and that, once. It is no trouble unless it goes on."""
    changes = [clue.change for clue in clues if clue.kind in INTERVENTIONS]

    def is_passing(clue: Clue) -> bool:
        warning = clue.change
        return any(
            change.component == warning.component
            and change.began - change.blur - ONE_MOMENT <= warning.began
            and warning.last_seen <= change.began + ONE_MOMENT
            for change in changes
        )

    return [clue for clue in clues if clue.kind is not Kind.WARNING or not is_passing(clue)]


def with_unstated_releases(clues: Sequence[Clue], components: Components) -> list[Clue]:
    """Where no version is logged, a restart that brings a bug is more likely new code than a new setting."""
    bugs = [clue.change for clue in clues if clue.cause in (CODE_FAULT, CONTRACT) and clue.sureness >= SHOWS]

    def is_release(clue: Clue) -> bool:
        name = clue.change.component
        has_new_bug = any(bug.component == name and bug.is_new and bug.strength > CLEAR for bug in bugs)
        return has_new_bug and not components.states_version(name)

    return [clue._replace(cause=DEPLOY) if clue.kind is Kind.RESTART and is_release(clue) else clue for clue in clues]


def after_own_changes(clues: Sequence[Clue]) -> list[Clue]:
    """Calls that fail right after the caller was changed are its own doing, if nobody else faults the callee."""
    changed: dict[str, list[int]] = defaultdict(list)
    witnesses: dict[str, set[str]] = defaultdict(set)
    first_failures: dict[tuple[str, str], int] = {}
    for clue in clues:
        change = clue.change
        if clue.kind in INTERVENTIONS:
            changed[change.component].append(change.began)
        elif clue.is_own_word:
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


def _is_failed_call(clue: Clue) -> bool:
    return bool(clue.change.seen_by) and clue.kind in UNREACHABLE | {Kind.FAILURES}
