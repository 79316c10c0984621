"""Times on the calendar: dates, named days and weeks, times of day, and Grafana's arithmetic. Weeks begin on Monday.

The work is done on what the zone's clocks show, so a day is 23 or 25 hours long where they change.
"""

from __future__ import annotations

import re
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from .zones import Zone

_WEEKDAYS = "mon(?:day)? tue(?:s|sday)? wed(?:nesday)? thu(?:rs?|rsday)? fri(?:day)? sat(?:urday)? sun(?:day)?"
MONTHS = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? oct(?:ober)? "
    "nov(?:ember)? dec(?:ember)?"
)
_WEEKDAY, _MONTH = _WEEKDAYS.replace(" ", "|"), MONTHS.replace(" ", "|")
_DAYS_BACK = {"today": 0, "yesterday": 1, "day before yesterday": 2, "three days back": 3}
# Grafana's letters for the units.
_UNITS = {"hour": "h", "day": "d", "week": "w", "month": "M", "quarter": "Q", "year": "y"}
_SECONDS, _DAYS, _MONTHS = {"s": 1, "m": 60, "h": 3600}, {"d": 1, "w": 7}, {"M": 1, "Q": 3, "y": 12}
# In hours after the day's midnight.
_PARTS = {
    "small hours": (0, 6),
    "morning": (0, 12),
    "midday": (11, 14),
    "afternoon": (12, 18),
    "evening": (18, 24),
    "night": (18, 30),
}
_IDIOMS = (
    (r"^(?:at |on |since |(?:the )?(?:start|beginning) of )?(?:the (?=day |previous |current ))?", ""),
    (r"^(?:current (\w+)|the (\w+)|(\w+) to date)$", r"this \1\2\3"),
    (r"\blast (night|evening)\b", r"yesterday \1"),
    (r"\btonight\b", "today night"),
    (r"\bthis (morning|afternoon|evening)\b", r"today \1"),
    (r"\b(?:12 )?noon\b", "12pm"),
    (r"\b(?:12 )?midnight\b", "12am"),
    (rf"\b({_WEEKDAY}),? (?:of )?(last|previous|this) week\b", r"\2 week \1"),
    (rf"(?<![\w:])(\d\d?)(?:st|nd|rd|th)? (?:of )?({_MONTH})\b", r"\2 \1"),
    # As `date` and mail headers write it. Beside a date, a weekday says nothing.
    (rf"^(?:{_WEEKDAY}),? (?=(?:{_MONTH}) |\d{{4}}-)", ""),
    (rf"^((?:{_MONTH}) \d\d?) (\d\d:[\d:]+)( utc| gmt)? (\d{{4}})\b", r"\1 \4 \2\3"),
    (r"^(20\d\d)(\.?)(\d\d)\2(\d\d)\b", r"\1-\3-\4"),
    (r",(?= )| -(?= \d\d?:)", ""),
)
_DAY = (
    rf"(?P<named>{'|'.join(_DAYS_BACK)})"
    r"|(?:(?P<year>\d{4})[-/]|--)(?P<month>\d\d?)[-/](?P<day>\d\d?)"
    rf"|(?P<month_name>{_MONTH})\.? (?P<month_day>\d\d?)(?:st|nd|rd|th)?(?:,? (?P<month_year>\d{{4}}))?"
    rf"|(?:(?P<which>last|previous|this) (?P<week>week )?)?(?P<weekday>{_WEEKDAY})"
)
_PART = f"(?P<part>{'|'.join(_PARTS)})"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]m))"
    r" ?(?P<half>am|pm)?"
)
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<east>[01]\d|(?<=[ct].)\d$):?(?P<east_minutes>[0-5]\d)?)?"
_DAY_FIRST = rf"(?:{_DAY})?(?:(?: |^){_PART})?(?:(?:t|,? at |,? |^){_CLOCK})?{_ZONE}"
_CLOCK_FIRST = rf"{_CLOCK}{_ZONE} (?:on )?(?:{_DAY})(?: {_PART})?"
_STEP = r"/([smhdwMQy])|([+-]\d{1,6})([smhdwMQy])"


class Stretch(NamedTuple):
    """What some words name, in Unix nanoseconds. A moment starts and ends at once."""

    start: int
    end: int
    closes_at_its_end: bool = False  # as `until`; a day or a week closes a window at its start, as a date does


def by_grafana(text: str, now: int, zone: Zone) -> Stretch | None:
    """`now/d`, `now-1d/d`, `now-1M`, `now/d+9h`. Case matters: m is a minute and M a month."""
    text = text.replace(" ", "").replace("Y", "y")
    if not re.fullmatch(f"(?i:now)(?:{_STEP})+", text):
        return None
    start = _after_steps(text, now, zone, rounds_up=False)
    end = _after_steps(text, now, zone, rounds_up=True) + 1 if "/" in text else start
    return Stretch(start, end, closes_at_its_end=True)


def _after_steps(text: str, moment: int, zone: Zone, rounds_up: bool) -> int:
    """`/d` goes to the day's first nanosecond, or with `rounds_up` to its last."""
    for rounded_to, amount, unit in re.findall(_STEP, text):
        if rounded_to:
            period = _period(moment, rounded_to, 0, zone)
            moment = period.end - 1 if rounds_up else period.start
        elif unit in _SECONDS:
            moment += int(amount) * _SECONDS[unit] * 10**9
        else:
            moment = zone.moment_of(_moved(zone.clock_at(moment), int(amount), unit)) + moment % 10**9
    return moment


def on_the_calendar(words: str, now: int, zone: Zone) -> Stretch | None:
    """A day, a week or the like, or a time of day, which is today's if it has no date. ValueError if there is none."""
    words = _without_idioms(words)
    if named := re.fullmatch(rf"(this|previous|last(?= quarter)) ({'|'.join(_UNITS)})", words):
        return _period(now, _UNITS[named[2]], 0 if named[1] == "this" else -1, zone)
    if month := re.fullmatch(r"(\d{4})-(\d\d?)", words):
        return _period(zone.moment_of(datetime(int(month[1]), int(month[2]), 1)), "M", 0, zone)
    found = _parts_of(words)
    if not found:
        return None
    midnight = _midnight(found, _start_of(zone.clock_at(now), "d"))
    if found["utc"] or found["sign"]:
        east = timedelta(hours=int(found["east"] or 0), minutes=int(found["east_minutes"] or 0))
        zone = Zone("stated", timezone(-east if found["sign"] == "-" else east))
    if found["hour"]:
        moment = zone.moment_of(midnight + _time_of_day(found)) + int((found["fraction"] or "")[:9].ljust(9, "0"))
        return Stretch(moment, moment)
    start, end = (zone.moment_of(midnight + timedelta(hours=hours)) for hours in _PARTS.get(found["part"], (0, 24)))
    return Stretch(start, end, closes_at_its_end=bool(found["part"]))


def recurs_every(words: str) -> int | None:
    """The days until the words name another time: 1 for a time of day alone, 7 for a weekday alone."""
    found = _parts_of(_without_idioms(words))
    if not found or found["named"] or found["day"] or found["month_day"] or found["which"]:
        return None
    return 7 if found["weekday"] else 1


@lru_cache(maxsize=8)  # one call reads each of its times several times over
def _without_idioms(words: str) -> str:
    for pattern, replacement in _IDIOMS:
        words = re.sub(pattern, replacement, words)
    return words


def _parts_of(words: str) -> re.Match[str] | None:
    found = re.fullmatch(_DAY_FIRST, words) or re.fullmatch(_CLOCK_FIRST, words)
    if not found or (found["sign"] and not (found["hour"] or found["utc"])):
        return None
    return found if any(found[name] for name in ("named", "day", "month_day", "weekday", "part", "hour")) else None


def _midnight(found: re.Match[str], today: datetime) -> datetime:
    if found["weekday"]:
        ahead = place_in(_WEEKDAYS, found["weekday"]) - today.weekday()
        if found["which"] == "this":
            return today + timedelta(days=ahead)
        if found["week"]:
            return today + timedelta(days=ahead - 7)
        if found["which"] and ahead == 0:  # on a Monday, last Monday is not today
            return today - timedelta(days=7)
        return today - timedelta(days=-ahead % 7)
    if found["day"] or found["month_day"]:
        month = int(found["month"]) if found["month"] else place_in(MONTHS, found["month_name"]) + 1
        day, year = int(found["day"] or found["month_day"]), found["year"] or found["month_year"]
        latest_year = today.year - 1 if (month, day) > (today.month, today.day) else today.year
        return datetime(int(year or latest_year), month, day)
    return today - timedelta(days=_DAYS_BACK[found["named"] or "today"])


def place_in(patterns: str, name: str) -> int:
    """Which of the blank-separated patterns the name fits, from 0."""
    return next(place for place, pattern in enumerate(patterns.split()) if re.fullmatch(pattern, name))


def _time_of_day(found: re.Match[str]) -> timedelta:
    hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if found["half"] else 23) or minute > 59 or second > 60:
        raise ValueError("no such time of day")
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "pm" else 0)
    if found["part"]:
        # Three in the afternoon is 15:00, and one in the night is on the next day.
        first, last = _PARTS[found["part"]]
        step = 24 if found["half"] or hour > 12 else 12
        hour = min(range(hour % step, 48, step), key=lambda each: max(first - each, each - last))
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _period(moment: int, unit: str, later: int, zone: Zone) -> Stretch:
    """The hour, day or the like that holds the moment, or one so many later."""
    if unit in _SECONDS:  # not by the clock, which shows one hour twice when it is put back
        length = _SECONDS[unit] * 10**9
        start = moment - (moment + zone.offset_at(moment)) % length + later * length
        return Stretch(start, start + length)
    first = _moved(_start_of(zone.clock_at(moment), unit), later, unit)
    return Stretch(zone.moment_of(first), zone.moment_of(_moved(first, 1, unit)))


def _start_of(clock: datetime, unit: str) -> datetime:
    if unit in _MONTHS:
        return datetime(clock.year, clock.month - (clock.month - 1) % _MONTHS[unit], 1)
    return datetime(clock.year, clock.month, clock.day) - timedelta(days=clock.weekday() if unit == "w" else 0)


def _moved(clock: datetime, amount: int, unit: str) -> datetime:
    if unit in _DAYS:
        return clock + timedelta(days=amount * _DAYS[unit])
    year, month = divmod(clock.year * 12 + clock.month - 1 + amount * _MONTHS[unit], 12)
    first = clock.replace(year=year, month=month + 1, day=1)
    last = (first + timedelta(days=31)).replace(day=1) - timedelta(days=1)
    return first.replace(day=min(clock.day, last.day))
