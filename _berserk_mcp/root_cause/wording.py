"""Numbers and times as a person would write them in a sentence."""

from __future__ import annotations

from ..core.wording import clipped


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"


def duration(seconds: float) -> str:
    for unit, length, limit in (("ms", 1e-3, 1), ("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if abs(seconds) < limit:
            return f"{number(round(seconds / length, 1) if length > 1 else seconds / length)} {unit}"
    return f"{number(seconds / 86_400)} days"


def amount(value: float, unit: str) -> str:
    if unit == "By" and value >= 2**20:
        return f"{number(value / 2**20)} MiB"
    if unit in ("", "1") or (unit.startswith("{") and unit.endswith("}")):
        return number(value)
    unit = unit.replace("{", "").replace("}", "")
    return f"{number(value)}%" if unit == "%" else f"{number(value)} {unit}"


def excerpt(text: str, limit: int = 160) -> str:
    return clipped(" ".join(text.split()), limit)


def quoted(message: str) -> str:
    """The start of a log record, without its stack trace."""
    return f'"{excerpt(message.strip().partition(chr(10))[0])}"'
