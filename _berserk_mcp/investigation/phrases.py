"""The notation of the knowledge tables, and one pass that finds every phrase in a text.

    a, b        separate rules (a line break does the same)      $name       a shared list of words
    a|b         either                                           {a|b|} c    "a c", "b c" or "c"
    a ~ b       b soon after a                                   a & b       in one clause, in any order
    a && b      anywhere in the same evidence

Only whole words match, in any inflection and case, and joined too: "time out" finds timeout and TimedOut.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from .text import Text, stem, stems_of

SOON = 5  # words between the two sides of ~
NEAR = 14  # words between the two sides of &
_LONGEST_WORD = 24
_OTHER_WORDS = ("checkout", "backup", "comeback", "setback")  # joined, these mean something else
_PIECE = re.compile(r"{[^{}]*}|\$[\w-]+|[^{$]+")


class Span(NamedTuple):
    start: int
    end: int


class Rule(NamedTuple):
    terms: tuple[str, ...]
    links: tuple[str, ...]  # between each term and the next


Found = dict[str, list[Span]]
Choice = list[tuple[str, ...]]  # phrases as stems, of which any one will do


def parse_rules(source: str) -> list[Rule]:
    """Rules of one term are merged, so that a long list of phrases costs one look-up."""
    lines = [re.split(r"\s*(&&|&|~)\s*", line) for line in _entries(source)]
    plain = "|".join(parts[0] for parts in lines if len(parts) == 1)
    rules = [Rule(tuple(parts[::2]), tuple(parts[1::2])) for parts in lines if len(parts) > 1]
    return [Rule((plain,), ()), *rules] if plain else rules


class _Node:
    """A place in the trie. What follows a choice is grafted on only when a text gets that far.

    Spelling out every product of choices in advance would make a quarter of a million phrases.
    """

    __slots__ = ("children", "terms", "waiting")

    def __init__(self) -> None:
        self.children: dict[str, _Node] = {}
        self.terms: set[str] = set()
        self.waiting: list[tuple[Sequence[Choice], str]] = []

    def graft(self, choices: Sequence[Choice], term: str) -> None:
        rest = choices[1:]
        for stems in choices[0]:
            node = self
            for word in stems:
                node = node.children.get(word) or node.children.setdefault(word, _Node())
            if not rest:
                node.terms.add(term)
            elif stems:
                node.waiting.append((rest, term))
            else:
                self.graft(rest, term)

    def follow(self, word: str) -> _Node | None:
        node = self.children.get(word)
        if node and node.waiting:
            # Cleared only afterwards: another thread may graft the same again, but never sees half of it.
            for choices, term in node.waiting:
                node.graft(choices, term)
            node.waiting = []
        return node


class Lexicon:
    """A trie of the phrases that each term stands for."""

    def __init__(self, lists: Mapping[str, str]) -> None:
        self._lists = lists
        self._root = _Node()
        self._choices: dict[str, Choice] = {}
        self._known: set[str] = set()

    def add(self, term: str) -> None:
        if term not in self._known:
            self._known.add(term)
            for choices in self._spellings(term):
                self._root.graft(choices, term)

    def scan(self, text: Text) -> dict[Span, set[str]]:
        """The terms found at each place, in order of place."""
        places: dict[Span, set[str]] = {}
        for clause in text.clauses:
            for start in clause:
                steps = [(text.stems[start], start + 1)]
                if start + 1 in clause and text.words[start + 1][0].isupper():  # GitHub was cut in two
                    steps.append((stem(text.words[start] + text.words[start + 1]), start + 2))
                for word, end in steps:
                    node = self._root.follow(word)
                    while node:
                        if node.terms:
                            places[Span(start, end)] = node.terms | places.get(Span(start, end), set())
                        node, end = node.follow(text.stems[end]) if end in clause else None, end + 1
        return dict(sorted(places.items()))

    def _spellings(self, term: str) -> Iterator[list[Choice]]:
        """Each way to write a term, as a row of choices."""
        for option in _options(term):
            pieces = _PIECE.findall(option)
            if pieces:
                yield [self._choice(piece) for piece in pieces]
            # "not able" must not find "notable".
            if "$" not in option and option.isascii() and not option.startswith(("no ", "not ")):
                written = product(*(piece.strip("{}").replace(" ", "").split("|") for piece in pieces))
                yield [[(stem(word),) for word in map("".join, written) if _can_be_one_word(word)]]

    def _choice(self, piece: str) -> Choice:
        if piece not in self._choices:
            if piece[0] in "{$":
                term = piece[1:-1] if piece[0] == "{" else "|".join(_entries(self._lists[piece[1:]]))
                phrases = (sum(parts, ()) for row in self._spellings(term) for parts in product(*row))
                self._choices[piece] = [*dict.fromkeys(filter(None, phrases)), *[()] * piece.endswith("|}")]
            else:
                self._choices[piece] = [stems_of(piece)]
        return self._choices[piece]


def _can_be_one_word(joined: str) -> bool:
    return joined.isalpha() and len(joined) <= _LONGEST_WORD and joined not in _OTHER_WORDS


def matches(rule: Rule, found: Found, text: Text) -> Iterator[list[Span]]:
    """For each place where the rule's first term stands, the nearest places that complete the rule."""
    if not all(term in found for term in rule.terms):
        return
    for first in found[rule.terms[0]]:
        spans = [first]
        for link, term in zip(rule.links, rule.terms[1:]):
            partner = _partner(spans[-1], link, found[term], text)
            if partner is None:
                break
            spans.append(partner)
        else:
            yield spans


def _partner(span: Span, link: str, candidates: list[Span], text: Text) -> Span | None:
    after = bisect_left(candidates, (span.end, 0))
    nearby = candidates[after : after + 1]
    if link != "~":
        nearby += [other for other in candidates[max(0, after - 4) : after] if other.end <= span.start]
    if link != "&&":
        reach = SOON if link == "~" else NEAR
        clause = text.clause_of[span.start]
        nearby = [other for other in nearby if text.clause_of[other.start] == clause and gap(span, other) <= reach]
    return min(nearby, key=lambda other: gap(span, other), default=None)


def gap(one: Span, other: Span) -> int:
    return max(one.start - other.end, other.start - one.end)


def _entries(source: str) -> list[str]:
    return [entry.strip() for entry in re.split(r"[,\n]", source) if entry.strip()]


def _options(term: str) -> list[str]:
    return [option.strip() for option in re.split(r"\|(?![^{]*})", term)]
