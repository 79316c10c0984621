"""KQL for the places where a field can stand: under a key of the attributes, or in the message."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..core.queries import BODY, literal
from .fields import captured
from .line_shapes import ANY_PROGRAM, SERVERS

ATTRIBUTES, MESSAGE = "tostring(attributes)", "tostring(body)"
WORD = r'[^\s",;{}\[\]][^\s",;{})\]]*'
# In a message, a pair is `key=value`, or `"key": value` where the line is JSON.
BEFORE_KEY, AFTER_KEY = r'[\s",;(\[{]', '(?:=|": ?)'
SIGNS_OF_A_PAIR = "=", '":'
# What loggers nest a request's fields in, or put before their names.
_WITHIN = r"(?:(?:req|request|res|resp|response|http|attr|ctx|context|properties|fields|data)[._]?)*"


class Spellings(NamedTuple):
    """The keys that loggers give one field."""

    names: str  # patterns in any case, between blanks; a dot stands for any one separator or none
    hints: str  # each of the names has one of these in it
    value: str = WORD
    skipped: str = ""  # what may stand before the value

    @property
    def key(self) -> str:
        return f"(?i:{_WITHIN}(?:{'|'.join(self.names.replace('.', '[._-]?').split())}))"

    def in_attributes(self) -> str:
        return in_attributes(self.hints.split(), rf'"{self.key}": ?\[?"?{self.skipped}({self.value})')

    def in_message(self) -> str:
        return in_pairs(self.hints.split(), f'{self.key}{AFTER_KEY}"?{self.skipped}({self.value})')


def in_attributes(hints: Iterable[str], pattern: str) -> str:
    return f"iff({has_any(ATTRIBUTES, hints)}, {captured(pattern, ATTRIBUTES)}, '')"


def in_message(hints: Iterable[str], pattern: str) -> str:
    return f"iff({has_any(MESSAGE, hints)}, {captured(pattern, BODY)}, '')"


def in_pairs(hints: Iterable[str], pattern: str) -> str:
    """For a pattern that starts with a key."""
    found = captured(BEFORE_KEY + pattern, f"strcat(' ', {BODY})")
    return f"iff({has_any(MESSAGE, SIGNS_OF_A_PAIR)} and {has_any(MESSAGE, hints)}, {found}, '')"


def has_any(text: str, hints: Iterable[str]) -> str:
    """Testing for plain text is far quicker than a pattern, on both backends."""
    tests = [f"{text} contains {literal(hint)}" for hint in hints]
    return tests[0] if len(tests) == 1 else f"({' or '.join(tests)})"


def by_place(group: str) -> list[str]:
    """A search for each shape of line that has this group."""
    opening = f"(?P<{group}>"
    return [
        in_message(hints, re.sub(r"\(\?P<\w+>", "(?:", pattern.replace(opening, "(")))
        for hints, pattern in (*SERVERS, *ANY_PROGRAM)
        if opening in pattern
    ]


def first(*sources: str) -> str:
    return f"coalesce({', '.join(sources)})" if len(sources) > 1 else sources[0]
