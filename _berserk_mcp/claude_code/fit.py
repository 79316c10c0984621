"""Whether a session's model suited its work. It is a heuristic."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from ..core.windows import SECOND
from .accounts import Account
from .loops import HEALTHY, LOOPING, Loops
from .model import MAIN

_TIERS = (("frontier", "opus|fable|mythos"), ("mid", "sonnet"), ("cheap", "haiku|(?<![a-z])mini(?![a-z])"))
_SIDE_MODEL_SHARE = 0.1  # Claude Code has a small model write titles and the like


class _Work(NamedTuple):
    calls: int
    errors: int
    seconds: int


_TRIVIAL = _Work(calls=3, errors=0, seconds=120)  # within all of these: a question and a look at a file or two
_COMPLEX = _Work(calls=25, errors=5, seconds=3600)  # any of these: a task that takes many rounds
_MODERATE_CALLS, _MODERATE_TOOLS = 8, 4  # either: more than reading, one edit and one check


def main_model(account: Account) -> str:
    """The last model to do a real share of the main agent's work."""
    named = [each for each in account.charges if each.terms.model]
    charges = [each for each in named if each.terms.agent == MAIN] or named
    shares: Counter[str] = Counter()
    for terms, sums, *_ in charges:
        shares[terms.model] += sums.usage.prompt + (sums.usage.output or 0) or sums.replies
    least = min(_SIDE_MODEL_SHARE * sum(shares.values()), max(shares.values(), default=0))
    candidates = [(sums.last, terms.model) for terms, sums, *_ in charges if shares[terms.model] >= least]
    return max(candidates)[1] if candidates else ""


def tier_of(model: str) -> str:
    return next((tier for tier, names in _TIERS if re.search(names, model.lower())), "unknown")


def working_seconds(account: Account, loops: Loops | None) -> int:
    """From its first record to its last, less the times that its user was away, where `loops` tells those."""
    return max(0, account.last - account.first - (loops.time_away if loops else 0)) // SECOND


def complexity_of(account: Account, loops: Loops | None) -> str:
    """Without `loops`, each call is taken to use another tool, so that no session is called trivial wrongly."""
    calls, errors, seconds = account.calls, account.errors, working_seconds(account, loops)
    if calls <= _TRIVIAL.calls and errors <= _TRIVIAL.errors and seconds <= _TRIVIAL.seconds:
        return "trivial"
    is_looping = loops is not None and loops.verdict == LOOPING
    if calls >= _COMPLEX.calls or errors >= _COMPLEX.errors or seconds >= _COMPLEX.seconds or is_looping:
        return "complex"
    tools = loops.distinct_tools if loops else calls
    return "moderate" if calls >= _MODERATE_CALLS or errors or tools >= _MODERATE_TOOLS else "trivial"


def fit_of(account: Account, loops: Loops | None) -> str:
    pairing = tier_of(main_model(account)), complexity_of(account, loops)
    if pairing == ("frontier", "trivial"):
        return "overpowered"
    if pairing == ("cheap", "complex") and loops and loops.verdict != HEALTHY:
        return "underpowered"
    return "ok"
