"""Turns: what the user typed, when, and how long Claude Code then worked."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ..core.context import Context
from .history import History
from .model import FORWARDER, INTERRUPTED, NOT_TYPED, PROMPT, REPLY, SUMMARY, Prompt, Session
from .reading import EXCERPT, safe_to_cut

_UNLOGGED = ("", "<REDACTED>")  # what a native event has for its prompt, unless prompts are logged
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？])|\n")
_WORD = re.compile(r"\w+")
_LEAST_LETTERS = 10  # "yes", "continue" and "do it" are no instructions


class Turn(NamedTuple):
    session: str
    time: int
    text: str  # empty if it was not logged
    wait: int | None  # until the last reply; None if the user stopped it


class Repeat(NamedTuple):
    """A sentence that is in several prompts."""

    text: str  # as it was last typed
    turns: list[Turn]  # in order

    @property
    def sessions(self) -> set[str]:
        return {turn.session for turn in self.turns}


def read_turns(history: History) -> list[Turn]:
    """In order. A forwarder's rows give none, since they do not tell the user's prompts from a subagent's."""
    names = [name for name, each in history.present.items() if set(each.records) != {FORWARDER}]
    sessions = history.sessions(names, steps_only=True, steps=(PROMPT, REPLY))
    return sorted((turn for session in sessions for turn in _turns_of(session)), key=lambda turn: turn.time)


def _turns_of(session: Session) -> Iterator[Turn]:
    """Prompts with no reply between them, such as two sources' records of one, open one turn."""
    replies = sorted((each.time, each.ended) for each in session.requests if not each.agent)
    starts = [start for start, _ in replies]
    prompts = sorted(each for each in session.prompts if not each.text.startswith(SUMMARY))  # the turn goes on
    openings = [(before, list(group)) for before, group in groupby(prompts, lambda one: bisect_left(starts, one.time))]
    for (first, group), (end, following) in zip(openings, [*openings[1:], (len(replies), [])]):
        text = _typed(group)
        if text is not None and end > first:
            was_stopped = any(each.text.startswith(INTERRUPTED) for each in following[:1])
            wait = None if was_stopped else replies[end - 1][1] - group[-1].time
            yield Turn(session.name, group[-1].time, text, wait)


def _typed(prompts: Sequence[Prompt]) -> str | None:
    """The text of the last that has one. None if Claude Code wrote it."""
    texts = [each.text for each in prompts if each.text not in _UNLOGGED]
    if not texts:
        return ""
    return None if re.match(NOT_TYPED, texts[-1]) else texts[-1]


def repeats_in(ctx: Context, turns: Iterable[Turn]) -> list[Repeat]:
    """Those in most sessions first. Case and punctuation do not count."""
    texts: dict[str, str] = {}
    typed_in: dict[str, list[Turn]] = defaultdict(list)
    for turn in turns:
        for words, sentence in _sentences(ctx, turn.text).items():
            texts[words] = sentence
            typed_in[words].append(turn)
    found = [Repeat(texts[words], turns) for words, turns in typed_in.items() if len(turns) > 1]
    return sorted(found, key=lambda each: (-len(each.sessions), -len(each.turns), each.text))


def _sentences(ctx: Context, text: str) -> dict[str, str]:
    """Each under its bare words."""
    sentences = _SENTENCE_END.split(safe_to_cut(ctx, text))
    if len(text) >= EXCERPT:  # the last was cut
        sentences.pop()
    by_words = {" ".join(_WORD.findall(each.lower())): each.strip() for each in sentences}
    return {words: each for words, each in by_words.items() if len(words.replace(" ", "")) >= _LEAST_LETTERS}
