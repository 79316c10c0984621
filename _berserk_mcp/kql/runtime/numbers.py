"""Arithmetic that SQLite does differently, or has only in some builds."""

from __future__ import annotations

import math


def divide(left: float | None, right: float | None) -> float | None:
    if left is None or right is None:
        return None
    return left / right if right else left * math.inf


def modulo(left: float | None, right: float | None) -> float | None:
    """Never negative, unlike SQL's."""
    return None if left is None or not right else left % abs(right)


def bin_at(value: float | None, size: float | None, origin: float | None) -> float | None:
    if value is None or size is None or origin is None or size <= 0:
        return None
    if all(isinstance(number, int) for number in (value, size, origin)):
        start = value - (value - origin) % size
        return start if start >= -(2**63) else None
    bins = (value - origin) / size
    return float(math.floor(bins) * size + origin) if math.isfinite(bins) else None


def sign(value: float | None) -> float | None:
    return None if value is None else type(value)((value > 0) - (value < 0))


def rounded(value: float | None, digits: int | None = 0) -> float | None:
    """Halves go away from zero."""
    if value is None or digits is None:
        return None
    scale = 10.0 ** max(-300, min(digits, 300))
    if not abs(value) * scale < 2**53 or (isinstance(value, int) and digits >= 0):
        return value
    result = math.copysign(math.floor(abs(value) * scale + 0.5) / scale, value)
    return round(result) if isinstance(value, int) and abs(result) < 2**63 else result


def ceiling(value: float | None) -> float | None:
    return float(math.ceil(value)) if isinstance(value, float) and math.isfinite(value) else value


def power(base: float | None, exponent: float | None) -> float | None:
    try:
        return None if base is None or exponent is None else math.pow(base, exponent)
    except (ValueError, OverflowError):
        return None


def apply(name: str, value: float | None) -> float | None:
    if value == 0 and name != "exp":
        return -math.inf
    try:
        return None if value is None else float(getattr(math, name)(value))
    except (ValueError, OverflowError):
        return None


def least(*values: float | None) -> float | None:
    return min((value for value in values if value is not None), default=None)


def greatest(*values: float | None) -> float | None:
    return max((value for value in values if value is not None), default=None)
