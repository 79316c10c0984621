"""Logins that need no guessing, but follow from a break-in: an intruder comes back by other doors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.windows import DAY, Window, between
from . import privileges
from .logins import Source
from .selection import Selection, Wanted

_SETTLING_IN = DAY  # after a break-in. An account that is created later is more likely an administrator's work.
_CREATIONS = Selection(wanted=(Wanted("action", "^account-created$", is_negated=False),))


class Footholds(NamedTuple):
    in_new_accounts: list[Source]  # they got into an account that was created just after a break-in
    from_new_addresses: list[Source]  # first seen after a break-in, they got into the same account


def find(ctx: Context, window: Window, sources: Sequence[Source]) -> Footholds:
    entries = [source.entry for source in sources if source.entry]
    others = [source for source in sources if source.accounts and not source.entry]
    if not entries or not others:
        return Footholds([], [])
    times = [entry.time for entry in entries]
    span = between(min(times), min(max(times) + _SETTLING_IN, window.until))
    created = {
        each.detail.partition(":")[0].lower()
        for each in privileges.read(ctx, span, _CREATIONS).found
        if any(0 <= each.first_seen - time <= _SETTLING_IN for time in times)
    }
    return Footholds(
        [source for source in others if created.intersection(map(str.lower, source.accounts))],
        [
            source
            for source in others
            if any(entry.user in source.accounts and source.first_seen > entry.time for entry in entries)
        ],
    )
