"""KQL text to tokens. It reads all of KQL, also what the parser does not know.

    kind      text                          value
    name      where, $raw                   the text
    string    'a', "a", @'a', h'a', ```a``` the content, unescaped
    number    5, 0x1f, 1.5e3                an int or a float
    timespan  5m, timespan(1:00:00)         '5m', '1:00:00'
    datetime  datetime(2026-03-01)          '2026-03-01'
    guid      guid(74be27de-...)            '74be27de-...'
    symbol    |, ==, .., !contains, in~     the text

Comments are dropped. A hyphenated word such as `project-away` is three tokens: name, symbol, name.
No regular expression is used, since compiling one would cost more than reading a query.
"""

from __future__ import annotations

from .errors import KqlError

MAX_BYTES = 30 * 1024
MAX_DEPTH = 64

TICKS_PER_UNIT = {
    unit: ticks
    for units, ticks in (
        ("d day days", 864_000_000_000),
        ("h hr hrs hour hours", 36_000_000_000),
        ("m min minute minutes", 600_000_000),
        ("s sec second seconds", 10_000_000),
        ("ms milli millis millisec millisecond milliseconds", 10_000),
        ("us micro micros microsec microsecond microseconds", 10),
        ("tick ticks", 1),
    )
    for unit in units.split()
}

_DIGITS = frozenset("0123456789")
_HEX_DIGITS = frozenset("0123456789abcdefABCDEF")
_PAIRS = frozenset(("==", "!=", "<>", "<=", ">=", "=~", "!~", "..", "=>", "<|"))
_SINGLES = frozenset("|()[]{},;:.=<>+-*/%!~?@#")
_BRACKETS_AND_COMMA = frozenset("()[]{},")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v", **{c: c for c in "\\'\""}}
_HEX_ESCAPES = {"x": 2, "u": 4, "U": 8}
_WRAPPED_LITERALS = {"datetime": "datetime", "timespan": "timespan", "time": "timespan", "guid": "guid"}


class Token:
    __slots__ = ("kind", "position", "text", "value")

    def __init__(self, kind: str, text: str, value: str | int | float, position: int) -> None:
        self.kind = kind
        self.text = text
        self.value = value
        self.position = position

    def __repr__(self) -> str:
        return f"Token({self.kind}, {self.text!r}, at {self.position})"


def tokenize(text: str) -> list[Token]:
    try:
        size = len(text.encode())
    except UnicodeEncodeError as error:
        raise KqlError("The query is not valid Unicode.", error.start) from None
    if size > MAX_BYTES:
        raise KqlError(f"The query has {size} bytes; the limit is {MAX_BYTES // 1024} KB.")
    tokens = []
    at = depth = 0
    while at < len(text):
        if text[at].isspace() or text[at] == "\ufeff":
            at += 1
        elif text.startswith("//", at):
            while at < len(text) and text[at] not in "\r\n\u2028\u2029":
                at += 1
        else:
            kind, end, value = _read(text, at)
            if text[at] in "([{":
                depth += 1
                if depth > MAX_DEPTH:
                    raise KqlError(f"The query is nested deeper than the limit of {MAX_DEPTH} levels.", at)
            elif text[at] in ")]}" and depth:
                depth -= 1
            tokens.append(Token(kind, text[at:end], value, at))
            at = end
    return tokens


def _read(text: str, at: int) -> tuple[str, int, str | int | float]:
    """The kind, end and value of the token that starts at `at`."""
    first = text[at]
    if first in _BRACKETS_AND_COMMA:  # half of all tokens
        return "symbol", at + 1, first
    quote = at + (first in "hH")
    verbatim = text.startswith("@", quote)
    if text.startswith(("'", '"'), quote + verbatim):
        return ("string", *_string(text, quote + verbatim, verbatim))
    if text.startswith(("```", "~~~"), at):
        end = text.find(first * 3, at + 3)
        if end < 0:
            raise KqlError("This multi-line string is never closed.", at)
        return "string", end + 3, text[at + 3 : end]
    if first in _DIGITS:
        return _number(text, at)
    if first.isalpha() or first in "_$" or (first == "!" and text[at + 1 : at + 2].isalpha()):
        return _word(text, at)
    if text[at : at + 2] in _PAIRS:
        return "symbol", at + 2, text[at : at + 2]
    if first in _SINGLES:
        return "symbol", at + 1, first
    hint = " Use straight quotes." if first in "‘’“”`" else ""
    raise KqlError(f"Unexpected character {first!r}.{hint}", at)


def _word_end(text: str, at: int) -> int:
    while at < len(text) and (text[at].isalnum() or text[at] == "_"):
        at += 1
    return at


def _digits_end(text: str, at: int) -> int:
    while text[at : at + 1] in _DIGITS:
        at += 1
    return at


def _word(text: str, at: int) -> tuple[str, int, str]:
    end = _word_end(text, at + 1)
    word = text[at:end]
    if word in ("in", "!in") and text.startswith("~", end):
        return "symbol", end + 1, word + "~"
    if word in _WRAPPED_LITERALS:
        inside, closed, _ = text[end:].partition(")")
        gap, opened, content = inside.partition("(")
        # Nothing that could be a pipe, a quote, a comment or another statement may hide in a literal.
        plain = all(c.isalnum() or c in " -+:.,/" for c in content) and "//" not in content
        if opened and closed and plain and not gap.strip():
            return _WRAPPED_LITERALS[word], end + len(inside) + 1, content.strip()
    return "symbol" if word[0] == "!" else "name", end, word


def _number(text: str, at: int) -> tuple[str, int, str | int | float]:
    end = whole = _digits_end(text, at)
    if text.startswith(".", end) and not text.startswith("..", end) and not text[end + 1 : end + 2].isalpha():
        end = _digits_end(text, end + 1)
    if text.startswith(("e", "E"), end):
        exponent = end + 1 + text.startswith(("+", "-"), end + 1)
        if text[exponent : exponent + 1] in _DIGITS:
            end = _digits_end(text, exponent)
    stop = _word_end(text, end)
    word, suffix = text[at:stop], text[end:stop]
    if not suffix:
        # No long has 20 digits, and Python refuses to read a very long one.
        return "number", end, int(word) if end == whole and len(word) < 20 else float(word)
    if suffix in TICKS_PER_UNIT:
        return "timespan", stop, word
    if word[:2] in ("0x", "0X") and word[2:] and _HEX_DIGITS.issuperset(word[2:]):
        return "number", stop, int(word, 16)
    return "name", stop, word


def _string(text: str, start: int, verbatim: bool) -> tuple[int, str]:
    quote, at = text[start], start + 1
    end = text.find(quote, at)
    plain = text[at:end]
    if end >= 0 and not verbatim and plain.isprintable() and "\\" not in plain.replace("\\\\", ""):
        return end + 1, plain.replace("\\\\", "\\")  # as nearly all are, and a long pattern is slow to walk
    content: list[str] = []
    while at < len(text) and text[at] not in "\r\n":
        character = text[at]
        at += 1
        if character == quote:
            if not (verbatim and text.startswith(quote, at)):
                return at, "".join(content)
            at += 1
        elif character == "\\" and not verbatim:
            at, character = _escape(text, at)
        content.append(character)
    raise KqlError("This string is never closed.", start)


def _escape(text: str, at: int) -> tuple[int, str]:
    letter = text[at : at + 1]
    if letter in _ESCAPES:
        return at + 1, _ESCAPES[letter]
    digits = text[at + 1 : at + 1 + _HEX_ESCAPES.get(letter, 0)]
    if len(digits) == _HEX_ESCAPES.get(letter) and _HEX_DIGITS.issuperset(digits):
        code = int(digits, 16)
        if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return at + 1 + len(digits), chr(code)
    raise KqlError(f"Unknown escape '\\{letter}' in a string. Write a backslash twice: '\\\\{letter}'.", at - 1)
