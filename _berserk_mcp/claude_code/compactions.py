"""How often each session's context was compacted. Only transcripts tell."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from .census import MOST_ROWS, SESSION, TRANSCRIPTS
from .history import History, holders_in
from .model import COMPACTION, TRANSCRIPT
from .reading import attribute

_COUNTS = f"""
    {TRANSCRIPTS} | where scope_name == '{COMPACTION}'
    | summarize sessions = make_set({SESSION[TRANSCRIPT]})
        by id = {attribute("claude.uuid")}, cause = {attribute("claude.compaction")}
    | summarize times = count() by holders = tostring(sessions), cause
"""


class Compactions(NamedTuple):
    """Each by session."""

    automatic: Counter[str]  # the context was full
    manual: Counter[str]


def read_compactions(history: History) -> Compactions:
    """One that a resumed session has copied stays with the session that had it first."""
    found = Compactions(Counter(), Counter())
    if any(each.kinds[COMPACTION] for each in history.present.values()):
        for row in history.ctx.query(_COUNTS, history.window, MOST_ROWS).rows:
            if holders := [history.present[name] for name in holders_in(row) if name in history.present]:
                counts = found.manual if row["cause"] == "manual" else found.automatic
                counts[min(holders, key=lambda each: each.age).name] += row["times"]
    return found
