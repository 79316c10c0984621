"""What one message says about itself: which parts are values by their form, and which words are left.

`mask` blanks numbers, ids, addresses, paths and the like. `tokens` reads a masked message as words and slots.
Whether a plain word is a value cannot be seen in one message; templates.py decides that from many.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

SLOT = "<*>"
# Enough to tell any two statements apart, and it bounds the work on a dumped payload.
MAX_CHARACTERS, MAX_TOKENS = 2000, 60
LONGEST_LIST_ITEM = 6

_CJK = "\u2e80-\ud7ff\uf900-\uffef"
_CJK_WORD = "[\u3040-\ud7ff]+"

# The forms below are also sent to the backend, so they keep to what every regex engine knows.
SURE_CODE = (
    "[A-Z][A-Z0-9]+(?:_[A-Z][A-Z0-9]*)+_[0-9]{1,4}"  # DB_CONN_001
    "|(?:E|ERR|ERROR|ORA|TNS|PLS|SQL|MY)[-_]?[0-9]{3,6}"
)
# PAY_402 or PAY-0042, which an order number can resemble: only its neighbours and its variety tell.
LIKELY_CODE = "[A-Z]{2,12}(?:_[0-9]{3,4}|-0[0-9]{2,4})"
is_sure_code = re.compile(SURE_CODE).fullmatch
is_likely_code = re.compile(LIKELY_CODE).fullmatch

_is_kept_despite_digits = re.compile(
    rf"{SURE_CODE}|{LIKELY_CODE}|[xX]509|(?=.*[g-zG-Z])[A-Za-z][a-z]+[24](?:_[a-z_]{{3,}}|[A-Z][A-Za-z]+|j)"
).fullmatch
_is_value = re.compile(
    r"""
      [^\d]*\d
    | /. | ~/ | [^/]*/[^/]*/ | .*\\                                    # paths and URLs
    | [^@]+@.
    | (?:[a-f]{6,}|[A-F]{6,}|f{4,}|\*{3,8})$                           # hexadecimal, or masked
    | (?i:true|false|null|nil|nan|undefined)$ | None$
    | (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)$
    | localhost$
    | [\w.-]+\.(?:com|net|org|edu|gov|info|biz|local|localdomain|internal|lan|svc|cloud|dev|arpa|[a-z]{2})$
    | (?:com|org|net|io)\.[a-z_.]+$                                    # packages, unlike classes, have no capital
    """,
    re.VERBOSE,
).match
# A unit belongs to its number: "900 B" and "1.2 KB" are the same slot.
_is_unit = re.compile(
    r"[KMGTPkmg]i?[Bb](?:ps|/s)?|B|[Bb]ytes?|[nuµm]?s|(?:nano|micro|milli)?sec(?:ond)?s?|min(?:ute)?s?|hours?|days?"
    r"|[KMGk]?Hz|%|[AP]M|UTC|GMT|[A-Z]{1,2}[SD]T|CET|(?!be)[a-f]{2}"
).fullmatch

# Words that say how something went. Two messages that differ in one are never the same pattern.
tells_outcome = re.compile(
    r"(?i)(?<![a-z])(?:ok|succe(?:ss|ed)\w*|fail\w*|errors?|fatal|panic|warn(?:ing)?|critical|denied|refused|rejected"
    r"|timeout|timed|expired|unavailable|unreachable|(?:un)?healthy|up|down|not|no)(?![a-z])"
).search
# After these keys comes what happened, not to whom.
_is_telling_key = re.compile(
    r"(?i)(?:.*[._-])?(?:msg|message|err|error|exception|reason|cause|event|status|result|outcome|level|code"
    r"|err(?:or)?(?:code|msg|message|type)|errno|sqlstate)"
).fullmatch


class _Grammar(NamedTuple):
    atom: re.Pattern[str]
    token: re.Pattern[str]
    assigned: re.Pattern[str]


@cache
def _grammar(is_ascii: bool) -> _Grammar:
    """Python takes 50 ms to compile the Chinese, Japanese and Korean ranges, so ASCII text goes without them."""
    cjk = "" if is_ascii else _CJK
    inner = rf"""[^\s=:,;.()\[\]{{}}<>"'`|{cjk}]"""
    rest_of_path = rf"""(?:[^\s"'<>()\[\]{{}}|{cjk}]*[^\s"'<>()\[\]{{}}|.,:;{cjk}])?"""
    atom = rf"""(
          (?:/|[A-Za-z]:\\|[a-z][a-z0-9+]{{1,15}}://){rest_of_path}
        | [A-Za-z]{{1,30}}-\\?\[\d[\d,-]{{0,200}}\\?\]                     # a range of hosts: web-[1-4]
        | [0-9A-Fa-f]{{1,4}}(?:::?[0-9A-Fa-f]{{1,4}}){{2,}}(?!{inner})    # MAC and IPv6 addresses, times
        | {inner}+(?:(?:\.{inner}+)+(?::\d+)?)?
        {"" if is_ascii else "|" + _CJK_WORD}
    )"""
    assigned = rf"""(?: [ ]?=(?![=>]) | ": )
    (?: [ ]?(?P<quote>["'])(?P<quoted>.*?)(?P=quote)
      | (?=[ ]{inner}+=|[,;]|$|<>|\[]|\{{}})                             # nothing was assigned
      | [ ]?(?P<bare>(?:<\*>|[^\s=,;()\[\]{{}}<>"'|{cjk}]|\|(?=[^\s=|]*\||<\*>))+(?:\{{[^{{}}]*\}})?)
    )"""
    return _Grammar(*(re.compile(pattern, re.VERBOSE) for pattern in (atom, rf"<\*>|{atom}", assigned)))


def atoms(text: str) -> Iterator[re.Match[str]]:
    """Its words, numbers, paths and addresses."""
    return _grammar(text.isascii()).atom.finditer(text)


class Token(NamedTuple):
    """A word, a "key=" or SLOT, and where it stands in the masked message."""

    word: str
    start: int
    end: int


class Masks(dict[str, str]):
    """The masked form of each piece between blanks, worked out once."""

    def __missing__(self, piece: str) -> str:
        self[piece] = masked = SLOT if piece.isdecimal() else _grammar(piece.isascii()).atom.sub(_masked_atom, piece)
        return masked


def _masked_atom(match: re.Match[str]) -> str:
    atom = match[0]
    return SLOT if atom.isdecimal() or (_is_value(atom) and not _is_kept_despite_digits(atom)) else atom


def headline(message: str) -> str:
    """The line that says what happened, without the stack trace."""
    text = message.strip()
    first, newline, _ = text.partition("\n")
    if newline and first.startswith("Traceback ("):
        first = next((line for line in text.split("\n")[1:] if line[:1].isalpha()), first)
    elif newline and not any(map(str.isalpha, first)):
        first = " ".join(text[:MAX_CHARACTERS].split())
    return first[:MAX_CHARACTERS].rstrip()


def mask(message: str, masks: Masks) -> str:
    return " ".join(map(masks.__getitem__, headline(message).split(" ")))


def tokens(masked: str) -> list[Token]:
    """Punctuation is left out, so that "(<*>)" and "()" after an address read alike."""
    found: list[Token] = []
    position, pattern = 0, _grammar(masked.isascii()).token
    while match := pattern.search(masked, position):
        word, (start, position) = match[0], match.span()
        if word == "-":
            continue
        if found and found[-1].word == SLOT and _is_unit(word) and not masked.startswith(("=", ":"), position):
            found[-1] = found[-1]._replace(end=position)
        elif _is_quoted_name(masked, start, position) and not (found and _is_telling_key(found[-1].word)):
            found.append(Token(SLOT, start, position))
        elif found and found[-1].word in ("to", "from") and masked.startswith(f":{SLOT}", position):
            found.append(Token(SLOT, start, position))  # a host with its port
        elif masked.startswith(f"[{SLOT}]:", position):
            found.append(Token(SLOT, start, position))  # a program with its process id
        elif value := _assigned_value(masked, word, position):
            found += [Token(word if word == SLOT else word + "=", start, position), value]
            position = value.end
        else:
            found.append(Token(word, start, position))
    return found


def _is_quoted_name(masked: str, start: int, end: int) -> bool:
    quote = masked[start - 1 : start]
    if quote not in ("'", '"', "`") or not masked.startswith(quote, end) or masked.startswith('":', end):
        return False
    return not _must_stay(masked[start:end])


def _assigned_value(masked: str, key: str, position: int) -> Token | None:
    match = _grammar(masked.isascii()).assigned.match(masked, position)
    if not match or _is_telling_key(key):
        return None
    if not match.lastgroup:
        return Token(SLOT, match.end(), match.end())
    return None if _must_stay(match[match.lastgroup]) else Token(SLOT, *match.span(match.lastgroup))


def _must_stay(value: str) -> bool:
    return bool(tells_outcome(value) or is_sure_code(value)) and value.lower() != "no"


def shape(words: list[str]) -> tuple[str, ...]:
    """The words with each list reduced to one item, so that its length does not matter."""
    kept: list[str] = []
    for word in words:
        kept.append(word)
        for size in range(1, min(LONGEST_LIST_ITEM, len(kept) // 2) + 1):
            if kept[-1 - size] == word and kept[-size:] == kept[-2 * size : -size] and SLOT in kept[-size:]:
                del kept[-size:]
                break
    return tuple(kept[:MAX_TOKENS])
