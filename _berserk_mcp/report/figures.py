"""Numbers, times and quotations as a person would write them in a sentence."""

from __future__ import annotations

from ..core.windows import DAY, HOUR, MILLISECOND, MINUTE, SECOND
from ..core.wording import clipped

_QUOTE = 320  # characters
_CONTEXT = 60  # of a log line, before the exception that came with it
# Each unit, its length, and the length up to which it is used.
_UNITS = (("ms", MILLISECOND, SECOND), ("s", SECOND, 2 * MINUTE), ("min", MINUTE, 2 * HOUR), ("h", HOUR, 2 * DAY))


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


def duration(nanoseconds: float) -> str:
    for unit, length, limit in _UNITS:
        if abs(nanoseconds) < limit:
            return f"{number(round(nanoseconds / length, 1) if length > SECOND else nanoseconds / length)} {unit}"
    return f"{number(nanoseconds / DAY)} days"


def amount(value: float, unit: str) -> str:
    if unit == "By" and value >= 2**20:
        return f"{number(value / 2**20)} MiB"
    if unit in ("", "1") or (unit.startswith("{") and unit.endswith("}")):
        return number(value)
    unit = unit.replace("{", "").replace("}", "")
    return f"{number(value)}%" if unit == "%" else f"{number(value)} {unit}"


def excerpt(text: str, limit: int = 160) -> str:
    return clipped(" ".join(text.split()), limit)


def quoted(message: str, error: str = "") -> str:
    """A long text loses its middle, since a wrapped error has its reason at the end."""
    text = " ".join((error or message).split())
    if len(text) > _QUOTE:
        text = f"{text[: _QUOTE // 2]}…{text[-_QUOTE // 2 :]}"
    if ": " in error and error.partition(": ")[2] in message:
        message = ""  # it says the same
    return f'"{excerpt(message, _CONTEXT).rstrip("…")}… {text}"' if message and error else f'"{text}"'
