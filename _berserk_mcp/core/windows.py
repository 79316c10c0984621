"""Instants and windows of time. Every time is in Unix nanoseconds, as Berserk gives it."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from .errors import ArgumentError, shown

SECOND = 10**9
MILLISECOND = SECOND // 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_LAST = 7_258_118_400 * SECOND  # 2200-01-01, safely within 64-bit nanoseconds
_UNITS = {
    spelling: length
    for length, spellings in {
        SECOND: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "w wk wks week weeks",
        30 * DAY: "mo month months",
        365 * DAY: "y year years",
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?([a-z]+) ?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(am|pm)? ?(?:z|utc|gmt)?(?:([+-])([01]\d):?([0-5]\d)?)?"


class Instant(int):
    """A time that results print in RFC 3339. Arithmetic gives a plain int, so wrap the outcome again."""

    def __str__(self) -> str:
        seconds, fraction = divmod(self, SECOND)
        digits = f"{fraction:09}"
        while digits.endswith("000"):
            digits = digits[:-3]
        whole = (_EPOCH + timedelta(seconds=seconds)).isoformat()[:19]
        return f"{whole}.{digits}Z" if digits else f"{whole}Z"

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)


def whole_second(time: int) -> Instant:
    return Instant(time - time % SECOND)


class Window(NamedTuple):
    """From `since` up to but not including `until`, in the whole seconds that bzrk takes. Build it with `between`."""

    since: Instant
    until: Instant
    all_data: bool = False  # no `since` was given on local files, so nothing precedes it

    @property
    def length(self) -> int:
        return self.until - self.since


def between(since: int, until: int, all_data: bool = False) -> Window:
    """The smallest window of whole seconds that holds the two times' span."""
    start = min(max(0, since - since % SECOND), _LAST - SECOND)
    return Window(Instant(start), Instant(max(start + SECOND, min(_LAST, until + -until % SECOND))), all_data)


ALL_TIME = between(0, _LAST, all_data=True)


def parse_time(text: str, now: int, name: str = "time") -> Instant:
    """Read `15m ago`, `2h`, `last 3 days`, `now`, `yesterday 15:30`, an epoch, or a date and time (UTC by default)."""
    words = " ".join(text.lower().split())
    try:
        moment = None if len(words) > 64 else _read(words, now)
    except (ValueError, OverflowError):
        moment = None
    if moment is None:
        raise ArgumentError(
            f"Cannot read {name}={shown(text)}. Try '2h ago', 'yesterday 15:30' or '2026-03-01T09:00Z'."
        )
    return Instant(min(max(moment, 0), _LAST))


def lacks_a_date(text: str) -> bool:
    """Whether it is a time of day alone, which `parse_time` puts on today's date."""
    return bool(re.fullmatch(_CLOCK, " ".join(text.lower().split())))


def length_of(words: str) -> int | None:
    """The nanoseconds in `90s`, `1h30m` or `3 days`."""
    if not re.fullmatch(f"(?:{_AMOUNT})+", words):
        return None
    parts = re.findall(_AMOUNT, words)
    if any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(round(float(amount) * _UNITS[unit]) for amount, unit in parts)


def describe_length(length: int) -> str:
    """A length in the largest unit that divides it, which is also how KQL writes it: `90s`, `5m`."""
    size, unit = next(pair for pair in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")) if length % pair[0] == 0)
    return f"{length // size}{unit}"


def bucket_for(window: Window, most: int, least: int = MINUTE) -> int:
    """The shortest round length, `least` or more, that covers the window in about `most` buckets or fewer."""
    steps = [n * SECOND for n in (1, 5, 10, 30)] + [n * MINUTE for n in (1, 2, 5, 10, 15, 30)]
    steps += [n * HOUR for n in (1, 2, 3, 6, 12)]
    needed = max(least, -(-window.length // most))
    return next((step for step in steps if step >= needed), -(-needed // DAY) * DAY)


def _read(words: str, now: int) -> int | None:
    if words == "now":
        return now
    if re.fullmatch(r"\d{10}(\d{3}){0,3}", words):
        return int(words.ljust(19, "0"))
    amount = re.sub(r"^(?:(?:in |over )?(?:the )?(?:last|past) |(?:now ?)?- ?)| ago$", "", words)
    length = length_of(re.sub(r"^an? |^(?=[a-z]{3})", "1 ", amount))
    return now - length if length is not None else _on_the_calendar(words, now)


def _on_the_calendar(words: str, now: int) -> int | None:
    words = re.sub(r"^(.+) (today|yesterday)$", r"\2 \1", words)
    found = re.fullmatch(rf"(?:(today|yesterday)|(\d{{4}})[-/](\d\d?)[-/](\d\d?))?(?:(?:t| at | |^){_CLOCK})?", words)
    if not found or not words:
        return None
    named_day, year, month, day, hour, minute, second, fraction, half, sign, zone_hours, zone_minutes = found.groups()
    if year:
        midnight = (datetime(int(year), int(month), int(day), tzinfo=timezone.utc) - _EPOCH).days * DAY
    else:
        midnight = now - now % DAY - DAY * (named_day == "yesterday")
    hours, minutes, seconds = int(hour or 0), int(minute or 0), int(second or 0)
    if hours > (12 if half else 23) or minutes > 59 or seconds > 60:
        return None
    if half:
        hours = hours % 12 + 12 * (half == "pm")
    offset = (int(zone_hours or 0) * HOUR + int(zone_minutes or 0) * MINUTE) * (-1 if sign == "-" else 1)
    nanoseconds = int((fraction or "")[:9].ljust(9, "0"))
    return midnight + hours * HOUR + minutes * MINUTE + seconds * SECOND + nanoseconds - offset
