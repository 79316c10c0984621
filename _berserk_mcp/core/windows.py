"""Instants and windows of time. Every time is in Unix nanoseconds, as Berserk gives it."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, NamedTuple

from .errors import ArgumentError, shown
from .zones import UTC, Zone

if TYPE_CHECKING:
    from .calendar_times import Stretch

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
_LONGEST_TIME = 64  # characters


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


def parse_time(text: str, now: int, name: str = "time", zone: Zone = UTC) -> Instant:
    """Read `15m ago`, `last 3 days`, `monday 15:30`, `this week`, `now/d`, `昨天`, an epoch, or a date and time."""
    return Instant(stretch_of(text, now, name, zone).start)


def stretch_of(text: str, now: int, name: str, zone: Zone) -> Stretch:
    """The same, with the end of a day or the like. `zone` is that of a time that states none."""
    try:
        stretch = _read(" ".join(text.split()), now, zone)
    except (ValueError, OverflowError, OSError):  # February 30, or a year that the platform cannot place
        stretch = None
    if stretch is None:
        raise ArgumentError(
            f"Cannot read {name}={shown(text)}. Try '2h ago', 'yesterday 15:30', 'this week' or '2026-03-01T09:00Z'."
        )
    return stretch._replace(start=min(max(stretch.start, 0), _LAST), end=min(max(stretch.end, 0), _LAST))


def recurrence_of(text: str) -> int | None:
    """DAY for a time of day alone, and a week for a weekday alone. `parse_time` takes today's, or the latest."""
    from .calendar_times import recurs_every

    days = recurs_every(_in_english(text))
    return None if days is None else days * DAY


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


def _read(text: str, now: int, zone: Zone) -> Stretch | None:
    from .calendar_times import Stretch, by_grafana, on_the_calendar

    words = _in_english(text)
    if not words:
        return None
    if re.fullmatch(r"now ?- ?\d+M", text):  # Grafana's month, which in lower case would be a minute
        return by_grafana(text, now, zone)
    if (moment := _by_the_second(words, now)) is not None:
        return Stretch(moment, moment)
    return by_grafana(text, now, zone) or on_the_calendar(words, now, zone)


def _in_english(text: str) -> str:
    """In lower case. Empty if it is too long to be a time."""
    words = " ".join(text.lower().split())
    if len(words) > _LONGEST_TIME:
        return ""
    if words.isascii():
        return words
    from .chinese_times import in_english

    return in_english(words)


def _by_the_second(words: str, now: int) -> int | None:
    """A time that needs no calendar: now, an epoch, or some length before now."""
    if words == "now":
        return now
    if re.fullmatch(r"\d{10}(\d{3}){0,3}", words):
        return int(words.ljust(19, "0"))
    amount = re.sub(r"^(?:(?:in |over )?(?:the )?(?:last|past) |(?:now ?)?- ?)| ago$", "", words)
    length = length_of(re.sub(r"^an? |^(?=[a-z]{3})", "1 ", amount))
    return None if length is None else now - length
