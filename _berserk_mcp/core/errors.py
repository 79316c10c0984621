"""What can go wrong without being our bug. Each message says what to do next."""

from __future__ import annotations

from collections.abc import Callable, Iterable


class UsageError(Exception):
    """A bad flag or variable: the program does not start."""


class ToolError(Exception):
    """A call failed for a reason that its caller can read and act on."""


class ArgumentError(ToolError):
    """A call's arguments do not fit the tool's declaration."""


class BackendError(ToolError):
    """bzrk gave no usable answer."""


class QueryRejected(BackendError):
    """bzrk ran and reported a failure, most often a fault in the KQL."""


class BackendTimeout(BackendError):
    """bzrk was stopped because it took too long."""


class Cancelled(Exception):
    """The caller no longer wants the answer. Not a ToolError, so that no fallback carries on."""


def nearest(word: str, known: Iterable[str], most: int = 3) -> list[str]:
    """The known names that `word` may be a slip for, likeliest first."""
    import difflib

    folded, names = word.casefold()[:200], sorted(set(known))
    likeness = {name: difflib.SequenceMatcher(None, folded, name.casefold()).ratio() for name in names}
    close = [name for name in names if likeness[name] >= 0.6 or (len(folded) > 2 and folded in name.casefold())]
    return sorted(close, key=lambda name: -likeness[name])[:most]


def did_you_mean(word: str, known: Iterable[str], most: int = 3, spell: Callable[[str], str] = str) -> str:
    """A sentence to append, with its leading blank, or nothing if no name is near."""
    close = nearest(word, known, most)
    return f" Did you mean {' or '.join(map(spell, close))}?" if close else ""


def shown(value: object, most: int = 80) -> str:
    """A caller's value, fit to quote in a message. A long one is left out whole: half a secret escapes redaction."""
    text = repr(value)
    return text if len(text) <= most else f"(a value of {len(text)} characters)"
