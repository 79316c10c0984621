"""Cut English, Chinese and program output into clauses of comparable words."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_CLAUSE_END = re.compile(
    r"([;。!?\n—]|\.(?=\s|$)|,(?!\d{3}\b)|\s-+\s|\b(?:but|whereas|although|though|however|yet(?=\s+the))\b|但是?|不过)",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"""\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)? | \d+(?::\d\d)+ | v?\d+(?:\.\d+){2,}      # dates, times, versions, addresses
      | \d+(?:,\d{3})*(?:\.\d+)?(?=(?:ms|min|rps|qps|[smhdx]|[kmgt]i?b?)?(?![a-z0-9]))   # a number, before its unit
      | (?:(?<=\d)|(?<=[kmgt][ib])|(?<=[kmgt]ib))\s?/\s?(?=\d)                  # the slash of 295/300 and 3Gi / 4Gi
      | [a-z0-9]+ | % | [^\W_]""",
    re.VERBOSE | re.IGNORECASE,
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_VOWELS = frozenset("aeiouy")
_SHORT_SYLLABLE = re.compile("[^aeiou]?[aeiou][^aeiouwxy]")
_REWRITES = (
    (re.compile(r"\b(?:can['’]?t|cannot)\b", re.IGNORECASE), "can not"),
    (re.compile(r"\bwon['’]t\b", re.IGNORECASE), "will not"),
    (re.compile(r"n['’]t\b|(?<=\bdid)nt\b|(?<=\bdoes)nt\b", re.IGNORECASE), " not"),
    (re.compile(r"['’](?:s|re|ve)\b"), ""),
    (re.compile(r"-{1,3}>|=>|→|(?<=%), (?=[0-9.]{1,6}%(?! ?[a-z]{5}))"), " to "),  # a series too: 61%, 74%, 97%
    (re.compile("×"), "x"),
    (re.compile(r"/(?:s|sec|min|h)\b"), " per "),  # so that 300/s is not 300 seconds
)
# Dropped from text and phrases alike, so that "certificate expired" also reads "the certificate has expired".
_FILLER_WORDS = (
    "the a an is are was were be been being has have had do does did its our his her got get gets getting "
    "very just also currently completely totally 了 的 已 被 都 均"
)
_FILLERS = frozenset(_FILLER_WORDS.split())
# Forms whose meaning differs from their stem's, and irregular ones.
_STEMS = {
    "expires": "expiry",
    "expiration": "expiry",
    "expiring": "expiry",
    "resolved": "resolved",
    "setting": "setting",
    "settings": "setting",
    "flagged": "flagged",
    "missing": "missing",
    "tracing": "tracing",
    "logging": "logging",
    "staging": "staging",
    "nats": "nats",
    **{
        word: word
        for word in ("maxed", "pinned", "helped", "drained", "hacked", "stale", "peering", "issued", "monitoring")
    },
    **{word: str(n) for n, word in enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine"), 2)},
    "ten": "10",
    "eleven": "11",
    "twelve": "12",
    "twenty": "20",
    "hundred": "100",
    **{word + "s": word for word in ("vm", "ip", "az", "lb", "db", "fd")},
    "panicked": "panic",
    "zero": "0",
    "percent": "%",
    "ran": "run",
    "went": "go",
    "goes": "go",
    "going": "go",
    "grew": "grow",
    "grown": "grow",
    "rose": "rise",
    "fell": "fall",
    "took": "take",
    "held": "hold",
    "kept": "keep",
    "sent": "send",
    "began": "begin",
    "became": "become",
    "came": "come",
    "broke": "break",
    "broken": "break",
    "died": "die",
    "dying": "die",
    "hung": "hang",
    "lost": "lose",
    "froze": "freeze",
    "frozen": "freeze",
    "shown": "show",
    "threw": "throw",
    "thrown": "throw",
}


class Text(NamedTuple):
    words: list[str]  # as written
    stems: list[str]
    clause_of: list[int]  # for each word
    clauses: list[range]
    endings: list[str]  # what ended each clause


def split(text: str) -> Text:
    text = unicodedata.normalize("NFKC", text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    result = Text([], [], [], [], [])
    parts = [*_CLAUSE_END.split(text), ""]
    for clause, ending in zip(parts[::2], parts[1::2]):
        words = [word for word in words_of(clause) if word.lower() not in _FILLERS]
        if words:
            result.clause_of.extend([len(result.clauses)] * len(words))
            result.clauses.append(range(len(result.words), len(result.words) + len(words)))
            result.endings.append(ending)
            result.words.extend(words)
    result.stems.extend(map(stem, result.words))
    return result


def words_of(text: str) -> list[str]:
    return [word.strip() for word in _TOKEN.findall(_CAMEL_HUMP.sub(" ", text))]


def is_plain_word(text: str) -> bool:
    """Whether `words_of` would leave it whole, and it counts."""
    return text.isascii() and text.isalpha() and text.islower() and text not in _FILLERS


@lru_cache(maxsize=20_000)
def stems_of(text: str) -> tuple[str, ...]:
    words = text.split()
    if not all(map(is_plain_word, words)):
        words = [word for word in words_of(text) if word.lower() not in _FILLERS]
    return tuple(map(stem, words))


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    word = word.lower()
    if word in _STEMS or len(word) <= 3 or not word.isalpha():
        return _STEMS.get(word, word)
    if word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[: -2 if word.endswith("xes") else -1]
    base = word.removesuffix("ing") if word.endswith(("ing", "eed")) else word.removesuffix("ed")
    if base != word and not _VOWELS.isdisjoint(base):
        if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "lsfz":
            return base[:-1]
        return base + "e" if _SHORT_SYLLABLE.fullmatch(base) else base
    return word.removesuffix("e") if len(word) > 4 else word
