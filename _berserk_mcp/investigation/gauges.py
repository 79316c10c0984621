"""Hold the numbers in a text or a payload against the gauges of the knowledge tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .knowledge.topic import Gauge
from .measures import Measure, is_number, judge, measure_fields, measure_words
from .passage import Passage
from .phrases import Span
from .vocabulary import vocabulary

_TO_THE_NUMBER = 5  # words from a gauge's name to its first number
_WINDOW = 12
_LEAP = 3
_NO_VOLUME = re.compile(r"(?i)duration|latency|fail|error")  # of requests, but not how many there are
_COMPARING = frozenset(("from", "baselin", "normally", "usually", "usual", "befor", "vs", "limit", "now"))


class Verdict(NamedTuple):
    topic: str  # empty for a symptom such as the error rate
    gauge: Gauge
    phrase: str
    bad: bool


def in_words(passage: Passage) -> Iterator[Verdict]:
    present = [(span, term) for term in passage.found if term in vocabulary().gauges for span in passage.found[term]]
    starts, stems = {span.start for span, _ in present}, passage.text.stems
    for span, term in present:
        if not passage.is_denied([span]) and (window := _window(passage, span, starts)):
            # The 503 of "503 rate 0.2%" is part of the name.
            indexes = (i for i in range(*window) if not (span.start <= i < span.end and is_number(stems[i])))
            measure = measure_words([stems[index] for index in indexes])
            yield from _verdicts(term, measure, passage.quote([window]))


def in_fields(leaves: Sequence[tuple[str, Any]], metric: str) -> Iterator[Verdict]:
    """`metric` names the numbers whose keys say only `value` or `after`."""
    for name, measure in measure_fields(leaves, metric[:200]):
        for term in _gauges_named(name):
            for verdict in _verdicts(term, measure, f"{name.strip()[:60]} = {measure.value:g}"):
                if not (verdict.topic == "demand" and _NO_VOLUME.search(name)):
                    yield verdict


def shows_a_leap(passage: Passage) -> bool:
    """Whether any number, known to a gauge or not, has changed several times over."""
    stems = passage.text.stems
    growths = (measure_words(stems[clause.start : clause.stop]).growth for clause in passage.text.clauses)
    return any(growth is not None and not 1 / _LEAP < growth < _LEAP for growth in growths)


def unnamed_surge(passage: Passage) -> str:
    """A rate of something that no gauge knows, several times its usual level: "votes 300/s -> 41,000/s"."""
    text = passage.text
    troubles = passage.clauses_with("$fault") | passage.clauses_with("$backlog")
    for number, clause in enumerate(text.clauses):
        stems = text.stems[clause.start : clause.stop]
        is_a_rate = "x" in stems or "per" in stems
        if number not in troubles and is_a_rate and (measure_words(stems).growth or 0) >= _LEAP:
            return passage.quote([Span(clause.start, min(clause.stop, clause.start + _WINDOW))])
    return ""


def _window(passage: Passage, name: Span, starts: set[int]) -> Span | None:
    """The name with its numbers, which may come after it ("CPU at 98%") or before ("41 of 300 connections")."""
    text = passage.text
    number = text.clause_of[name.start]
    clause, stems = text.clauses[number], text.stems
    end, first = name.end, None
    while end < min(clause.stop, name.end + _WINDOW) and not (end in starts and first is not None):
        first = end if first is None and is_number(stems[end]) else first
        end += 1
    if end == clause.stop and text.endings[number] in (",", ";") and _COMPARING.intersection(stems[end : end + 3]):
        end = min(text.clauses[number + 1].stop, end + 6)  # "9k, up from 1k"
    before = [index for index in range(max(clause.start, name.start - 5), name.start) if is_number(stems[index])]
    # Numbers in front are ours unless another gauge's name stands before them.
    if before and before[-1] >= name.start - 3 and first != name.end:
        taken = starts.intersection(range(max(clause.start, before[0] - 3), name.start))
        if not taken and (first is None or before[-1] >= name.start - 2):
            is_pair = len(before) > 1 and stems[before[-1] - 1] in ("/", "of", "to")
            return Span(before[-1 - is_pair], end)
    if first is None or first - name.end > _TO_THE_NUMBER:
        return None
    return Span(name.start - (name.start > clause.start and not before), end)  # with "free" in "free disk 2%"


@lru_cache(maxsize=2_000)
def _gauges_named(name: str) -> tuple[str, ...]:
    return tuple(term for term in Passage(name).found if term in vocabulary().gauges)


def _verdicts(term: str, measure: Measure, phrase: str) -> Iterator[Verdict]:
    for topic, gauge in vocabulary().gauges[term]:
        if (bad := judge(gauge, measure)) is not None:
            yield Verdict(topic.name if topic else "", gauge, phrase, bad)
