"""Finding loops in a session's calls.

A loop is repetition without progress. Each agent's calls are cut into stretches wherever there was progress: the
user spoke, or a new call that can change something succeeded. The thresholds then apply within each stretch. So
the hundredth run of the tests after the hundredth edit repeats nothing, and a short loop is not lost in a long day.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

from ..core.windows import MINUTE
from .model import FORWARDER, Call, Session
from .toolbox import CHANGES_NOTHING, EDITS, POLLS, UNNAMED_MCP_TOOL

HEALTHY, _SOME_REPETITION, LOOPING = "healthy", "some-repetition", "likely-looping"
_VERDICTS = (HEALTHY, _SOME_REPETITION, LOOPING)  # by level
_NEARBY = 20  # calls. Repeats that lie further apart belong to different pieces of work.
_FLAILING = 3  # failures in a row, from which another try with the same tool counts as a retry
_AWAY = 10 * MINUTE  # before a prompt. A model's last reply and the reading of it take less.


class _Needs(NamedTuple):
    """What a stretch needs for a verdict. Any of the ratio, the retries and the oscillations is enough."""

    ratio: float  # of repeats to calls
    repeats: int  # beside the ratio, since looking at something twice is ordinary
    retries: int
    oscillations: int


_FOR_SOME_REPETITION = _Needs(ratio=0.4, repeats=2, retries=1, oscillations=1)  # once may be a fair second try
_FOR_LOOPING = _Needs(ratio=0.7, repeats=3, retries=3, oscillations=2)
_NEEDS = (_FOR_SOME_REPETITION, _FOR_LOOPING)  # a level is how many of these are met


class Loops:
    """How much one session repeated itself, and how much ground it covered."""

    def __init__(self, session: Session) -> None:
        self.session, self.calls = session.name, len(session.calls)
        self.distinct_tools = len({call.tool for call in session.calls})
        self.files_touched = len({file for call in session.calls for file in call.files})
        self.lacks_inputs = bool(session.calls) and not any(call.signature for call in session.calls)
        self.has_unnamed_tools = any(call.tool == UNNAMED_MCP_TOOL for call in session.calls)
        self.time_away = _time_away(session)
        self.level = self.repeats = self.retries = self.oscillations = 0
        self.began: int | None = None  # the first repeat in the worst stretch
        worst: list[Call] = []
        for stretch in _all_stretches(session):
            level, needless, repeats, retries, oscillations = _judge(stretch)
            self.repeats += repeats
            self.retries += retries
            self.oscillations += oscillations
            if level and (level, len(needless)) > (self.level, len(worst)):
                self.level, worst, self.began = level, needless, needless[0].time
        self.repetition = self.repeats / max(1, len(session.calls))
        if not self.level and self.repetition >= _FOR_SOME_REPETITION.ratio:
            self.level = _VERDICTS.index(_SOME_REPETITION)
        self.top, self.top_count = _most_repeated(worst, session.calls)

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.level]


class _Stretch(NamedTuple):
    level: int
    needless: list[Call]  # the calls that repeat or retry an earlier one
    repeats: int
    retries: int
    oscillations: int


def calls_in_loops(session: Session) -> list[Call]:
    """The repeats and retries of each stretch that is likely looping."""
    judged = map(_judge, _all_stretches(session))
    return [call for stretch in judged if _VERDICTS[stretch.level] == LOOPING for call in stretch.needless]


def _time_away(session: Session) -> int:
    """How long the session waited for its user. In a forwarder's rows a prompt cannot be told from a late result."""
    if FORWARDER in session.records:
        return 0
    prompts = {prompt.time for prompt in session.prompts}
    steps = sorted(prompts.union(call.time for call in session.calls))
    waits = (time - steps[bisect_left(steps, time) - 1] for time in prompts if time > steps[0])
    return sum(wait for wait in waits if wait > _AWAY)


def _all_stretches(session: Session) -> Iterator[list[Call]]:
    """Those in which something may have been repeated or retried."""
    by_agent: dict[str, list[Call]] = {}
    for call in session.calls:
        if not _is_waiting(call):
            by_agent.setdefault(call.agent, []).append(call)
    for calls in by_agent.values():
        for stretch in _stretches(calls):
            has_repeats = len({call.signature for call in stretch}) < len(stretch)
            if has_repeats or len([call for call in stretch if call.failure]) >= _FLAILING:
                yield stretch


def _judge(stretch: list[Call]) -> _Stretch:
    keys = _keys(stretch)
    first = {key: place for place, key in reversed(list(enumerate(keys)))}
    repeats = [place for place, key in enumerate(keys) if first[key] < place]
    retries, oscillations = _retries(stretch, keys), _oscillations(keys)
    level = max(
        _ratio_level(len(repeats), len(keys)),
        *(_ratio_level_before(keys, place) for place in repeats),
        sum(_most_nearby(retries) >= needs.retries for needs in _NEEDS),
        sum(_most_nearby(oscillations) >= needs.oscillations for needs in _NEEDS),
    )
    needless = [stretch[place] for place in sorted({*repeats, *retries})]
    return _Stretch(level, needless, len(repeats), len(retries), len(oscillations))


def _is_waiting(call: Call) -> bool:
    """Polling a job that is under way repeats by design."""
    sleeps = call.tool == "Bash" and re.search(r"\bsleep \d", call.label)
    return not call.failure and bool(sleeps or call.tool in POLLS)


def _stretches(calls: list[Call]) -> Iterator[list[Call]]:
    """One agent's calls, cut wherever there was progress."""
    start, signatures = 0, [call.signature for call in calls]
    for place, call in enumerate(calls):
        if place and (call.prompts != calls[place - 1].prompts or _is_progress(calls, signatures, place)):
            yield calls[start:place]
            start = place
    yield calls[start:]


def _is_progress(calls: list[Call], signatures: list[str], place: int) -> bool:
    call = calls[place]
    if call.failure or call.tool in CHANGES_NOTHING:
        return False
    if not call.signature:
        return True
    start = max(0, place - _NEARBY)
    if signatures[start : place + _NEARBY].count(call.signature) == 1:
        return True
    if call.tool in EDITS:  # making the same edit again means that it was undone
        return not any(other.signature == call.signature and not other.failure for other in calls[start:place])
    return False  # a command may be an edit or a check, and checks are the ones that recur


def _keys(stretch: list[Call]) -> list[Hashable]:
    """Equal for calls that repeat one another. Where any of n agents may have made a call, each may make it once."""
    seen: Counter[str] = Counter()
    keys: list[Hashable] = []
    for place, call in enumerate(stretch):
        keys.append((call.signature, seen[call.signature] % call.authors) if call.signature else place)
        seen[call.signature] += 1
    return keys


def _ratio_level(repeats: int, calls: int) -> int:
    return sum(repeats >= needs.repeats and repeats / calls >= needs.ratio for needs in _NEEDS)


def _ratio_level_before(keys: list[Hashable], end: int) -> int:
    """The level of the most repetitive short run that ends here."""
    distinct: set[Hashable] = set()
    level = 0
    for length, key in enumerate(reversed(keys[max(0, end + 1 - _NEARBY) : end + 1]), 1):
        if key in distinct:
            level = max(level, _ratio_level(length - len(distinct), length))
        distinct.add(key)
    return level


def _retries(stretch: list[Call], keys: list[Hashable]) -> list[int]:
    """Where a failed call was made again at once or only to fail again, and where one tool kept failing."""
    found: set[int] = set()
    latest: dict[Hashable, int] = {}
    for place, (call, key) in enumerate(zip(stretch, keys)):
        if key in latest and stretch[latest[key]].failure and (call.failure or latest[key] == place - 1):
            found.add(place)
        latest[key] = place
    for aim, run in groupby(range(len(stretch)), key=lambda place: _failed_aim(stretch[place])):
        # Calls sent together in one reply do not retry one another.
        attempts = list({stretch[place].message_id or place: place for place in run}.values())
        authors = stretch[attempts[0]].authors
        if aim and len(attempts) >= _FLAILING * authors:
            found.update(attempts[authors:])
    return sorted(found)


def _failed_aim(call: Call) -> tuple[str, ...] | None:
    """A failed call's tool, with its file if it has one. Unnamed MCP tools may all be different ones."""
    return (call.tool, *call.files) if call.failure and call.tool != UNNAMED_MCP_TOOL else None


def _oscillations(keys: list[Hashable]) -> list[int]:
    """Where a run of two or three different calls is made again at once."""
    found, place = [], 0
    while place < len(keys) - 3:
        for length in (2, 3):
            run = keys[place : place + length]
            if run == keys[place + length : place + 2 * length] and len(set(run)) > 1:
                place += length
                found.append(place)
                break
        else:
            place += 1
    return found


def _most_nearby(places: list[int]) -> int:
    most = first = 0
    for last, place in enumerate(places):
        while place - places[first] >= _NEARBY:
            first += 1
        most = max(most, last - first + 1)
    return most


def _most_repeated(worst: list[Call], calls: list[Call]) -> tuple[str, int | None]:
    """The commonest call of the worst stretch, or else of the session, and how often the session made it."""
    made = Counter(call.signature for call in calls if call.signature)
    counts = Counter(call.signature for call in worst if call.signature) if worst else made
    top = max(worst or calls, key=lambda call: counts[call.signature], default=None)
    if top is None or (not worst and made[top.signature] < 2):
        return "", None
    return top.label, made[top.signature] or None
