"""A window's failures: the newest, a count of each cause, and the ends of outputs that are too long to show."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import time_range
from ..core.windows import MILLISECOND, between
from .history import History
from .model import INTERRUPTED, NATIVE, TRANSCRIPT, Failure
from .reading import EXCERPT, FAILED, LINES, LONG_EXCERPT, NATIVE_EVENTS, REJECTED, attribute, safe_to_cut

# How Claude Code's own words for a call that it did not make, or did not finish, begin.
_REFUSALS = {
    "rejected": ("The user doesn't want to", REJECTED),
    "interrupted": (INTERRUPTED,),
    "permission denied": ("Permission to use ", "Permission for this ", "Claude requested permissions"),
}
_API_STATUS = re.compile(r"(?:API Error:? \(?)?([45]\d\d)\b")
_ROWS_AT_ONE_TIME = 10  # a failure, its copies, and those of calls made with it


class Failures(NamedTuple):
    newest: list[tuple[Failure, str]]  # each with its call in words
    causes: Counter[str]
    interruptions: int | None  # None without a transcript, which alone records them
    lacks_a_call: bool  # some result answers a call that was not read


def read_failures(history: History, since: int, most: int) -> Failures:
    newest: list[tuple[Failure, str]] = []
    causes: Counter[str] = Counter()
    interruptions, lacks_a_call = 0, False
    for session in history.sessions(steps_only=True):
        found = [pair for pair in session.failures_with_calls if pair[0].time >= since]
        causes.update(_cause_of(failure) for failure, _ in found)
        interruptions += sum(each.time >= since and each.text.startswith(INTERRUPTED) for each in session.prompts)
        lacks_a_call = lacks_a_call or any(failure.type == "user" for failure in session.other_failures)
        newest = sorted(newest + found, key=lambda pair: (pair[0].time, pair[0].sequence), reverse=True)[:most]
    return Failures(newest, causes, interruptions if TRANSCRIPT in history.sources else None, lacks_a_call)


def _cause_of(failure: Failure) -> str:
    for cause, openings in _REFUSALS.items():
        if failure.text.startswith(openings):
            return cause
    if failure.tool or failure.type == "user":
        return f"{failure.tool or 'a tool'} failed"
    status = _API_STATUS.match(failure.text)
    return f"API error {status[1]}" if status else "API error"


def with_endings(ctx: Context, failures: Sequence[Failure], width: int) -> list[str]:
    """Each one's text. A long one gives its start and its end, where a test run or a traceback says what failed."""
    whole = _whole_texts(ctx, [each for each in failures if len(each.text) >= EXCERPT])
    texts = []
    for failure in failures:
        text = whole.get((failure.time, failure.text), failure.text)
        if len(text) > width and len(text) not in (EXCERPT, LONG_EXCERPT):  # of those, the end was not read
            text = _without_middle(safe_to_cut(ctx, text).rstrip(), width)
        texts.append(text)
    return texts


def _without_middle(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    start = text[: width // 3] + " … "
    return start + text[len(start) - width :]


def _whole_texts(ctx: Context, failures: Sequence[Failure]) -> dict[tuple[int, str], str]:
    """By time and excerpt."""
    if not failures:
        return {}
    times = sorted({each.time - each.time % MILLISECOND for each in failures})
    at_those_times = " or ".join(f"({time_range(time, time + MILLISECOND)})" for time in times)
    sources = [(f"{LINES} | where {FAILED}", "tostring(body)")]
    if any(each.source == NATIVE for each in failures):
        sources.append((f"{NATIVE_EVENTS} | where isnotempty({attribute('error')})", attribute("error")))
    queries = (
        f"{records} | where {at_those_times} | project timestamp, whole = substring({text}, 0, {LONG_EXCERPT})"
        for records, text in sources
    )
    span = between(times[0], times[-1] + MILLISECOND)
    tables = ctx.queries(span, *queries, limit=_ROWS_AT_ONE_TIME * len(times))
    rows = [row for table in tables for row in table.rows if row["whole"]]
    return {(row["timestamp"], row["whole"][:EXCERPT]): row["whole"] for row in rows}
