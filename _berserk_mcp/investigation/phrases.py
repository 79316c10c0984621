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
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from .text import Text, is_plain_word, stem, stems_of

SOON = 5  # words between the two sides of ~
NEAR = 14  # words between the two sides of &
_LONGEST_WORD = 24
_OTHER_WORDS = ("checkout", "backup", "comeback", "setback")  # joined, these mean something else
_OUTER_BAR = re.compile(r"\|(?![^{]*})")
_LINK = re.compile(r"\s*(&&|&|~)\s*")
_PIECE = re.compile(r"{[^{}]*}|\$[\w-]+|[^{$]+")


class Span(NamedTuple):
    start: int
    end: int


class Rule(NamedTuple):
    terms: tuple[str, ...]
    links: tuple[str, ...]  # between each term and the next


Found = dict[str, list[Span]]
Stems = tuple[str, ...]
Choice = list[Stems]  # phrases, of which any one will do


def parse_rules(source: str) -> list[Rule]:
    """Rules of one term are merged, so that a long list of phrases costs one look-up."""
    lines = [_LINK.split(line) for line in _entries(source)]
    plain = "|".join(parts[0] for parts in lines if len(parts) == 1)
    rules = [Rule(tuple(parts[::2]), tuple(parts[1::2])) for parts in lines if len(parts) > 1]
    return [Rule((plain,), ()), *rules] if plain else rules


class _Rest(NamedTuple):
    """What is left to spell of a term: one choice for each piece."""

    pieces: Sequence[str]
    term: str


class _Node:
    """A place in the trie. A branch is grown only when a text first takes it.

    Spelling out every product of choices in advance would make a quarter of a million phrases.
    """

    __slots__ = ("_children", "_choice_of", "_waiting", "terms")

    def __init__(self, choice_of: Callable[[str], Choice]) -> None:
        self.terms: set[str] = set()
        self._choice_of = choice_of
        self._children: dict[str, _Node] = {}
        self._waiting: dict[str, list[tuple[Stems, Sequence[_Rest]]]] = defaultdict(list)  # by the next word

    def graft(self, stems: Stems, rests: Sequence[_Rest]) -> None:
        """From here, these words lead to each of the rests."""
        if stems:
            self._waiting[stems[0]].append((stems[1:], rests))
            return
        by_next_piece: dict[str, list[_Rest]] = defaultdict(list)  # many terms go on with the same long list
        for pieces, term in rests:
            if pieces:
                by_next_piece[pieces[0]].append(_Rest(pieces[1:], term))
            else:
                self.terms.add(term)
        for piece, further in by_next_piece.items():
            for chosen in self._choice_of(piece):
                self.graft(chosen, further)

    def follow(self, word: str) -> _Node | None:
        if word in self._waiting and word not in self._children:
            child = _Node(self._choice_of)
            for stems, rests in self._waiting[word]:
                child.graft(stems, rests)
            self._children[word] = child  # only now, so that no other thread sees half of it
        return self._children.get(word)


class Lexicon:
    """A trie of the phrases that each term stands for. `lists` has the words behind each $name."""

    def __init__(self, lists: Mapping[str, str], terms: Iterable[str]) -> None:
        self._lists = lists
        self._root = _Node(self._choice)
        self._choices: dict[str, Choice] = {}
        in_pieces = []
        for term in terms:
            whole = [_Rest((), term)]
            for option in _options(term):
                pieces, whole_words = _spellings(option)
                if pieces:
                    in_pieces.append(_Rest(pieces, term))
                for word in whole_words:
                    self._root.graft((word,), whole)
        self._root.graft((), in_pieces)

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

    def _choice(self, piece: str) -> Choice:
        if piece not in self._choices:
            self._choices[piece] = self._alternatives(piece) if piece[0] in "{$" else [stems_of(piece)]
        return self._choices[piece]

    def _alternatives(self, piece: str) -> Choice:
        term = piece[1:-1] if piece[0] == "{" else "|".join(_entries(self._lists[piece[1:]]))
        phrases: Choice = []
        for option in _options(term):
            pieces, whole_words = _spellings(option)
            if pieces:
                phrases += [sum(parts, ()) for parts in product(*map(self._choice, pieces))]
            phrases += [(word,) for word in whole_words]
        choice = list(dict.fromkeys(filter(None, phrases)))
        return [*choice, ()] if piece.endswith("|}") else choice


@cache
def _spellings(option: str) -> tuple[Sequence[str], Sequence[str]]:
    """The pieces of one way to write a term, and the stems of that way as one word."""
    if is_plain_word(option):  # as most are
        return (), (stem(option),)
    pieces = _PIECE.findall(option)
    # "not able" must not find "notable".
    if "$" in option or not option.isascii() or option.startswith(("no ", "not ")):
        return pieces, ()
    written = product(*(piece.strip("{}").replace(" ", "").split("|") for piece in pieces))
    return pieces, [stem(word) for word in map("".join, written) if _can_be_one_word(word)]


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
    return [entry.strip() for entry in source.replace("\n", ",").split(",") if entry.strip()]


def _options(term: str) -> list[str]:
    options = _OUTER_BAR.split(term) if "{" in term else term.split("|")
    return [option.strip() for option in options]
