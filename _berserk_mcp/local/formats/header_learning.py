"""Learns from a sample of rows the shape of their general header: its kind of time, its level and its fields."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from .headers import (
    AFTER_LEVEL,
    AFTER_STAMP,
    FIELDS,
    MAX_WORDS_BEFORE_TIME,
    Shape,
    before_time,
    count_words,
    field_pattern,
    level_first_pattern,
    stamp_finder,
    words_before_time,
)
from .times import KINDS, stamp_pattern
from .wording import compiled, is_enclosed, is_marked, level_pattern

_LOOSE_KINDS = ("no-year", "no-date", "epoch", "all-packed")  # these also turn up in what is no header
_MAX_FIELDS = 6
# Shares of a sample's rows. None is all of them, since a log also has stack traces and the lines of other writers.
_SHARE_WITH_TIME = 0.3
_SHARE_WITH_LOOSE_TIME = 0.6
_SHARE_WITH_LEVEL = 0.7
_SHARE_WITH_LEVEL_IN_ONE_PLACE = 0.5
_NEARLY_ALL = 0.9
_SHARE_OF_COMMONEST = 0.8  # a time further in may be a message's, so it must be nearly as common as any other


class _StampPlace(NamedTuple):
    kind: str
    words_before: int


def learn_shape(rows: list[str]) -> tuple[Shape, int] | None:
    """The commonest header with a time among these rows, and how many have it."""
    support = _count_stamps(rows)
    most = max(support.values(), default=0)
    credible = [place for place, count in support.items() if _is_credible(place, count, len(rows), most)]
    # A time at the start of a line beats one further in, which may be part of the message.
    at_the_start = sorted((place for place in credible if not place.words_before), key=lambda place: -support[place])
    for kind, words in at_the_start + [place for place in credible if place.words_before]:
        stamp = compiled(before_time(words) + stamp_pattern(kind) + AFTER_STAMP)
        if rests := [row[match.end() :] for row in rows if (match := stamp.match(row))]:
            return _with_level_and_fields(Shape(kind, words), rests), len(rests)
    return None


def _count_stamps(rows: list[str]) -> Counter[_StampPlace]:
    support: Counter[_StampPlace] = Counter()
    for kind in KINDS:
        if kind == "glog":  # only its own form has it
            continue
        find = stamp_finder(kind)
        leads = Counter(row[: match.start()] for row in rows if (match := find(row, 0, 200)))
        for lead, count in leads.items():
            support[_StampPlace(kind, words_before_time(lead))] += count
        if support[_StampPlace(kind, 0)] > _NEARLY_ALL * len(rows):
            break
    return support


def _is_credible(place: _StampPlace, count: int, rows: int, most: int) -> bool:
    """Whether so many of the rows show a header. `most` have the commonest kind of time."""
    if not place.words_before:
        return count >= _SHARE_WITH_TIME * most
    if place.words_before > MAX_WORDS_BEFORE_TIME or count == 1 < rows:
        return False
    share = _SHARE_WITH_LOOSE_TIME if place.kind in _LOOSE_KINDS else _SHARE_WITH_TIME
    return count > share * rows and count >= _SHARE_OF_COMMONEST * most


def learn_level_first(rows: list[str]) -> tuple[Shape, list[str]]:
    """The shape of headers that start with a level and have no time, and the levels of the rows that have it."""
    pattern = compiled(level_first_pattern(any_case=True))
    found = [(row, match) for row in rows if (match := pattern.match(row))]
    any_case = sum(match["level"].isupper() for _, match in found) < len(found) / 2
    pattern = compiled(level_first_pattern(any_case))
    found = [(row, match) for row, match in found if pattern.match(row)]
    fields = _common_fields([row[match.end() :] for row, match in found])
    return Shape(None, reach=0, any_case=any_case, fields=fields), [match["level"] for _, match in found]


def _with_level_and_fields(shape: Shape, rests: list[str]) -> Shape:
    spelling, found = _find_levels(rests)
    reaches = sorted(count_words(match["gap"]) for _, match in found)
    steady = max(Counter(reaches).values(), default=0) >= _SHARE_WITH_LEVEL_IN_ONE_PLACE * len(rests)
    marked = sum(is_marked(match["gap"], match["level"], rest[match.end("level") :]) for rest, match in found)
    # A word from the message is sometimes found; a level is found nearly always, and mostly in one place.
    if len(found) < _SHARE_WITH_LEVEL * len(rests) or not (steady or marked >= _NEARLY_ALL * len(rests)):
        return shape._replace(fields=_common_fields(rests))
    reach = reaches[len(reaches) * 9 // 10]
    if reach and not any(_is_surely_a_level(match, rest) for rest, match in found):
        return shape._replace(fields=_common_fields(rests))  # sentences about errors, repeated
    fields = _common_fields([rest[match.end() :] for rest, match in found])
    return shape._replace(reach=reach, any_case=marked < len(found) / 2, fields=fields, spelling=spelling)


def _find_levels(rests: list[str]) -> tuple[str, list[tuple[str, re.Match[str]]]]:
    """How these rows spell their levels, and where each has one."""

    def find(words_before: int, spelling: str) -> list[tuple[str, re.Match[str]]]:
        pattern = compiled(level_pattern(words_before, spelling) + AFTER_LEVEL)
        return [(rest, match) for rest in rests if (match := pattern.match(rest.partition('{"')[0]))]

    words = find(40, "any")
    # Messages name errors often and INFO seldom, so the routine levels show what is a header's.
    if any(match["level"] in ("INFO", "DEBUG") for _, match in words):
        capitals = find(40, "capitals")
        if len(capitals) >= _NEARLY_ALL * len(rests):
            return "capitals", capitals
    if len(words) < _SHARE_WITH_LEVEL * len(rests):
        letters = find(4, "letter")
        if len(letters) >= _SHARE_WITH_LEVEL * len(rests) and any(match["level"] in "ID" for _, match in letters):
            return "letter", letters
    return "any", words


def _is_surely_a_level(match: re.Match[str], rest: str) -> bool:
    level = match["level"]
    enclosed = is_enclosed(match["gap"], rest[match.end("level") :])
    # ALERT is more often a heading's last word, as in SERVICE ALERT, than the only level of a file.
    return enclosed or (level.isupper() and level != "ALERT") or level.lower() in ("info", "debug", "notice")


def _common_fields(rests: list[str]) -> tuple[str, ...]:
    fields: list[str] = []
    needed = max(3, _NEARLY_ALL * len(rests))
    while len(fields) < _MAX_FIELDS:
        for name in FIELDS:
            pattern = compiled(field_pattern(name))
            shorter = [rest[match.end() :] for rest in rests if (match := pattern.match(rest))]
            if len(shorter) >= needed:
                fields.append(name)
                rests = shorter
                break
        else:
            break
    return tuple(fields)
