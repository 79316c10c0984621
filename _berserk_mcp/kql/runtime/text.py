"""Strings. The compiler never passes a null one."""

from __future__ import annotations

from .convert import tostring
from .dynamic import decode, encode

# From here on come the scripts that put no space between words, so each character is a term of its own.
_UNSPACED = "\u2e80"


def tolower(text: str) -> str:
    return text.lower()


def toupper(text: str) -> str:
    return text.upper()


def equals(text: str, other: str, exact: int) -> bool:
    return text == other if exact else text.lower() == other.lower()


def contains(text: str, part: str, exact: int) -> bool:
    return part in text if exact else part.lower() in text.lower()


def startswith(text: str, part: str, exact: int) -> bool:
    return equals(text[: len(part)], part, exact)


def endswith(text: str, part: str, exact: int) -> bool:
    return not part or equals(text[-len(part) :], part, exact)


def has(text: str, part: str, exact: int, at_start: bool = True, at_end: bool = True) -> bool:
    """Whether `part` occurs without cutting a term, which is a run of letters and digits."""
    if not exact:
        text, part = text.lower(), part.lower()
    at = text.find(part)
    while at >= 0 and ((at_start and _inside_term(text, at)) or (at_end and _inside_term(text, at + len(part)))):
        at = text.find(part, at + 1)
    return at >= 0


def hasprefix(text: str, part: str, exact: int) -> bool:
    return has(text, part, exact, at_end=False)


def hassuffix(text: str, part: str, exact: int) -> bool:
    return has(text, part, exact, at_start=False)


def _inside_term(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isalnum() and max(text[at - 1], text[at]) < _UNSPACED


def substring(text: str, start: int | None, length: int | None = 2**62) -> str:
    if start is None or length is None or start < -len(text):
        return ""
    return text[start:][: max(length, 0)]


def split(text: str, separator: str, wanted: int | None = None) -> object:
    parts = text.split(separator) if separator else [text]
    return encode(parts if wanted is None else parts[wanted : wanted + 1] if wanted >= 0 else [])


def indexof(text: str, part: str, start: int | None = 0) -> int | None:
    return None if start is None else text.find(part, start)


def countof(text: str, part: str) -> int:
    """Occurrences may overlap."""
    count, at = 0, text.find(part) if part else -1
    while at >= 0:
        count, at = count + 1, text.find(part, at + 1)
    return count


def strcat_delim(separator: str, *parts: str) -> str:
    return separator.join(parts)


def strcat_array(array: object, separator: str) -> str:
    items = decode(array)
    return separator.join(tostring(encode(item)) for item in items) if isinstance(items, list) else tostring(array)


def url_decode(text: str) -> str:
    from urllib.parse import unquote_plus

    return unquote_plus(text)


def base64_decode(text: str) -> str:
    from base64 import b64decode

    try:
        return b64decode(text, validate=True).decode()
    except ValueError:
        return ""
