"""Numbers in words ("295 of 300", "0.2% -> 27%", "8x") and in payloads, reduced to what a gauge can judge."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .knowledge.topic import Gauge
from .text import stems_of

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "second": 1, "秒": 1, "m": 60, "min": 60, "minut": 60, "分": 60}
_SECONDS |= {"h": 3600, "hour": 3600, "millisecond": 0.001}
_SIZES = {unit + ending: 1000.0**power for power, unit in enumerate("kmgt", 1) for ending in ("", "b", "i", "ib")}
_SIZES |= {"万": 1e4, "亿": 1e8, "million": 1e6}
_TIMES = frozenset(("x", "time", "fold", "倍"))
_TO = frozenset(("to", "至", "到"))
_ROUGHLY = frozenset(("about", "over", "around", "nearly", "almost", "under", "约"))
_BASELINE = frozenset(stems_of("from baseline before previous prev normal normally usual usually typical vs old 平时"))
_LIMIT = frozenset(("/", *stems_of("of max maximum limit capacity size total quota")))
_PERIOD = frozenset(stems_of("for over in last past within every after"))
_SPARE = frozenset(stems_of("free available idle left remaining 剩 余"))
_SHARE = frozenset(stems_of("pct % ratio rate utilization utilisation util fraction share"))
_UNNAMED = frozenset(stems_of("value after current now observed peak used active"))
_NUMBER = re.compile(r"[0-9][0-9,]{0,24}(\.[0-9]{1,24})?")
_MOST_FIELDS = 200


class Measure(NamedTuple):
    value: float | None = None
    share: float | None = None  # of the limit, 0 to 1
    growth: float | None = None  # after / before
    seconds: float | None = None


def judge(gauge: Gauge, measure: Measure) -> bool | None:
    """True if the number is bad, False if it is fine, None if it is between or not of the gauge's kind."""
    number = getattr(measure, gauge.quantity)
    if number is None:
        return None
    sign = 1 if gauge.bad > gauge.fine else -1
    if number * sign >= gauge.bad * sign:
        return True
    return False if number * sign <= gauge.fine * sign else None


class _Number(NamedTuple):
    amount: float
    unit: str
    before: Sequence[str]  # the words since the previous number


def measure_words(stems: Sequence[str]) -> Measure:
    """Read the words that follow a gauge's name."""
    numbers = list(_numbers(stems))
    if not numbers:
        return Measure()
    now, baseline, share = numbers[0], None, None
    if now.unit in _TIMES:
        return Measure(growth=now.amount)
    if now.unit == "%" and now.before[-1:] in (["up"], ["by"]) and not {"down", "fall", "drop"} & set(now.before):
        return Measure(growth=1 + now.amount / 100)
    ends_in_baseline = stems[-1] in _BASELINE and "as" not in stems[-2:]  # "19k, 2k before", not "as usual"
    for other in numbers[1:]:
        if other.unit in _TIMES:
            return Measure(_scaled(now), growth=other.amount)
        is_later = _TO.intersection([word for word in other.before if word not in _ROUGHLY][-1:]) or (
            other is numbers[-1] and "now" in (*stems[-2:], *other.before)
        )
        if is_later and (baseline is None or other.before == ["%", "to"]):
            baseline, now = baseline or _in_unit_of(now, other), other
        elif baseline is None and (_BASELINE.intersection(other.before) or (other is numbers[-1] and ends_in_baseline)):
            baseline = other
        elif _LIMIT.intersection(other.before[-2:]) and now.unit != "%" and other.amount and share is None:
            share = _scaled(_in_unit_of(now, other)) / _scaled(other)
    return _measure(now, baseline, share, bool(_SPARE.intersection(stems)))


def _measure(now: _Number, baseline: _Number | None, share: float | None, is_spare: bool) -> Measure:
    """`is_spare` says that the words tell what is left, and not what is taken."""
    if now.unit == "%":
        share = now.amount / 100
    if share is not None and is_spare:
        share = 1 - share
    growth = _growth(_scaled(now), _scaled(baseline)) if baseline else None
    if not now.unit and now.before[-1:] and now.before[-1] in ("ms", "second"):  # offset_seconds 41.7
        now = now._replace(unit=now.before[-1])
    if now.unit in _SECONDS:
        return Measure(None, share, growth, _scaled(now))
    return Measure(None if now.unit == "%" else _scaled(now), share, growth)


def is_number(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None


def _numbers(stems: Sequence[str]) -> Iterator[_Number]:
    last = 0
    for index, word in enumerate(stems):
        if not is_number(word):
            continue
        following = stems[index + 1] if index + 1 < len(stems) else ""
        unit = following if following in _SECONDS or following in _SIZES or following in ("%", *_TIMES) else ""
        before, last = list(stems[last:index]), index + 1
        if not (unit in _SECONDS and _PERIOD.intersection(before[-1:])):  # "for 10 min" is no reading
            yield _Number(float(word.replace(",", "")), unit, before)


def _in_unit_of(number: _Number, other: _Number) -> _Number:
    """ "3 of 4 GB" is 3 GB, but "900 to 40k" is not 900k."""
    return number if number.unit or number.amount > other.amount else number._replace(unit=other.unit)


def _scaled(number: _Number) -> float:
    return number.amount * (_SIZES.get(number.unit) or _SECONDS.get(number.unit, 1))


def _growth(now: float, before: float) -> float | None:
    if before > 0:
        return now / before
    return math.inf if now > 0 else None


def flatten(payload: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The first leaves in order of key, each named by its path."""
    leaves: list[tuple[str, Any]] = []
    waiting: list[tuple[str, Any]] = [("", payload)]
    while waiting and len(leaves) < _MOST_FIELDS:
        path, value = waiting.pop()
        if isinstance(value, Mapping):
            waiting += [(f"{path} {key}".strip(), value[key]) for key in sorted(value, reverse=True)]
        elif isinstance(value, (list, tuple)):
            waiting += [(path, each) for each in reversed(value)]
        elif value is not None:
            leaves.append((path, value))
    return leaves


def measure_fields(leaves: Sequence[tuple[str, Any]], unnamed: str) -> Iterator[tuple[str, Measure]]:
    """Each number with its name, set against the limit and the baseline that stand beside it."""
    numbers = {key: number for key, value in leaves if (number := _as_number(value)) is not None}
    words = {key: frozenset(stems_of(key)) for key in numbers}
    limits = [key for key in numbers if words[key] & _LIMIT]
    baselines = [key for key in numbers if words[key] & _BASELINE]
    readings = [key for key in numbers if key not in limits and key not in baselines]
    for key in readings:
        value, name = numbers[key], words[key]
        is_unnamed = name <= _UNNAMED | _SHARE
        alone = len(readings) == 1 or is_unnamed
        limit, baseline = (_sibling(name, group, words, alone) for group in (limits, baselines))
        if is_unnamed:
            name |= frozenset(stems_of(unnamed))
        share = None
        if limit and numbers[limit] > 0:
            share = value / numbers[limit]
        elif name & {"pct", "%"} or (name & _SHARE and 1 < value <= 100):
            share = value / 100
        elif name & _SHARE and 0 <= value <= 1:
            share = value
        if share is not None and name & _SPARE:
            share = 1 - share
        unit = min(name & _SECONDS.keys(), default=None)
        growth = _growth(value, numbers[baseline]) if baseline else None
        if name & {"multiplier", "factor"}:
            growth = value
        title = unnamed if is_unnamed else f"{key} {limit or ''}"
        yield title, Measure(value, share, growth, abs(value) * _SECONDS[unit] if unit else None)


def _sibling(name: frozenset[str], keys: Sequence[str], words: Mapping[str, frozenset[str]], alone: bool) -> str | None:
    """`max_connections` belongs to `connections`; a bare `max` belongs to a number that stands alone."""
    for key in keys:
        own = words[key] - _LIMIT - _BASELINE
        if (own & name) - _SHARE - _SECONDS.keys() or (alone and (not own or name <= _UNNAMED)):
            return key
    return None


def _as_number(value: Any) -> float | None:
    if isinstance(value, str) and is_number(value):
        return float(value.replace(",", ""))
    return float(value) if type(value) in (int, float) and abs(value) < 1e30 else None
