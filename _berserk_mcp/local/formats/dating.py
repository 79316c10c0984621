"""Dating a file's stamps: the zone, the order of day and month, and the year or date that they leave out."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Any

from .times import AMBIGUOUS_ZONES, KINDS, SECOND, ZONES, find_zone, from_epoch, stamp_pattern, within_minute

Minute = tuple[tuple[str, str, str], str, "int | None"]  # a stamp's kind, minute and end; its row; and its time
DATE_ORDERS = ("mdy", "dmy", "ymd")
_YEARS = range(1970, 2262)  # what 64 bits of nanoseconds hold
_EPOCH = datetime(1970, 1, 1)
_DISORDER_SECONDS = 300  # how far back a line may lie merely because it was written late
_SURE_TREND = 3  # this many steps back in a row mean that the newest record comes first
_YEAR_SEARCHES = 500  # rows that are all searched for the year that their headers lack; after them, one a minute
_MAX_ZONE_GAP = timedelta(hours=14)
# Lines can be out of order, and clocks go back an hour in autumn. A longer step back is a roll-over.
_SLACK = {"year": timedelta(days=31), "date": timedelta(minutes=65)}
_CLOSE = {"year": timedelta(days=2), "date": timedelta(minutes=65)}  # a full date further off may be a message's
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CHINESE_HALVES = {"上": "a", "下": "p"}  # these stand before the hour
_has_year = re.compile(r"20\d\d(?:[-/.]\d\d?[-/.]\d|[: ]\d\d?:\d|\b(?<= 20\d\d))").search


class Misdated(Exception):
    """The file shows that its earlier dates were read wrongly. It must be read again with the `lesson`."""

    def __init__(self, lesson: dict[str, Any]) -> None:
        self.lesson = {**lesson, "was_misdated": True}


class Calendar:
    """Supplies what one file's stamps leave out: the zone, the order of day and month, the year or the whole date.

    A missing year or date is counted on from a full date in the file. If it has none, the first record is placed so
    that the last one falls just before the file's modification time.
    """

    def __init__(
        self,
        zone: tzinfo | None,
        date_order: str | None,
        path: str,
        modified: int,
        saved: dict[str, Any],
        may_restart: bool,
    ) -> None:
        self._zone, self._may_restart = zone, may_restart
        self._modified = datetime.fromtimestamp(max(86_400, modified // SECOND), zone).replace(tzinfo=None)
        self._named_day = _day_in_name(os.path.basename(path))
        self._chosen_order = date_order
        self._orders: list[str] = saved.get("orders", [])  # those still possible, the one in use first
        self._ambiguous_date: str = saved.get("doubt", "")  # a date that they read differently
        self._first_moved_back: int = saved.get("back", 0)  # years or days that the first record lies further back
        self._missing: str = saved.get("missing", "")  # "year" or "date"
        self._last_placed = datetime.fromisoformat(saved["last"]) if saved.get("last") else None
        self._odd_zone: str = saved.get("odd_zone", "")
        self._utc_offset: int | None = saved.get("utc_offset")  # in seconds, of the last time that was read
        self._anchored: bool = saved.get("anchored", False)  # whether a full date has settled what is missing
        self._last_stated: int | None = saved.get("stated")  # the last stamp in Unix seconds, if it had a full date
        self._previous: int | None = saved.get("previous")  # the last stamp in the file's own zone, likewise
        self._trend: int = saved.get("trend", 0)  # recent steps forward, less those back
        self._misses_stamps: bool = saved.get("misses_stamps", False)
        self._was_misdated: bool = saved.get("was_misdated", False)
        self._year_searches = _YEAR_SEARCHES
        self._in_repeated_hour = False
        self._minutes: dict[tuple[str, str], int | None] = {}
        self._value_kind = "iso"

    @classmethod
    def unused(cls) -> Calendar:
        """For stamps that are matched and then overruled, and so must raise no doubts about the file."""
        return cls(timezone.utc, None, "", 0, {}, may_restart=False)

    def save(self) -> dict[str, Any]:
        return {
            "orders": self._orders,
            "doubt": self._ambiguous_date,
            "back": self._first_moved_back,
            "missing": self._missing,
            "last": self._last_placed and self._last_placed.isoformat(),
            "odd_zone": self._odd_zone,
            "utc_offset": self._utc_offset,
            "anchored": self._anchored,
            "stated": self._last_stated,
            "previous": self._previous,
            "trend": self._trend,
            "misses_stamps": self._misses_stamps,
            "was_misdated": self._was_misdated,
        }

    def may_miss_stamps(self) -> bool:
        """Whether each stamp so far could be dated without those before it."""
        return not (self._last_placed or self._was_misdated)

    def miss_stamps(self) -> None:
        """Some stamps will go unread. If a later one depends on those before it, the file must be read again."""
        self._misses_stamps = True

    def _require_every_stamp(self) -> None:
        if self._misses_stamps:
            raise Misdated({"orders": self._orders})

    def state(self) -> dict[str, Any]:
        """All that `restore` needs to undo the times that are read after this."""
        return {**vars(self), "_minutes": dict(self._minutes)}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def agrees_with(self, minutes: list[Minute]) -> bool:
        """Read the stamps that another calendar has. If any comes out differently, it is as if none had been read."""
        before = self.state()
        agrees = all(self.minute(*stamp, row) == start for stamp, row, start in minutes)
        if not agrees:
            self.restore(before)
        return agrees

    def notes(self) -> dict[str, str]:
        notes = {"UnknownZone": self._odd_zone} if self._odd_zone else {}
        if len(self._orders) > 1 and self._ambiguous_date:
            notes["AmbiguousDates"] = self._ambiguous_date
        if self._missing == "date" and self._last_placed and not self._named_day and not self._anchored:
            notes["NoDates"] = f"taken to end on {self._last_placed.date()}, by its modification time"
        return notes

    def check_end(self) -> None:
        """Raise Misdated unless the last record of a file without years or dates lies just before its last change."""
        if self._last_placed and not self._anchored:
            self._restart_if_misplaced(self._last_placed, self._latest(self._last_placed))

    def _restart_if_misplaced(self, placed: datetime, right: datetime) -> None:
        """Have the file read again if what was counted on so far is some years or days out."""
        excess = placed.year - right.year if self._missing == "year" else (placed - right).days
        if excess and self._may_restart and not (self._missing == "date" and self._named_day):
            raise Misdated({"orders": self._orders, "back": self._first_moved_back + excess})

    def minute(self, kind: str, minute: str, after: str, row: str = "") -> int | None:
        """The time at which a stamp's minute begins, or None if there is no such time.

        The stamp's `row` may hold the same time again, with the year that the stamp lacks.
        """
        key = (minute, after)
        if key in self._minutes:
            if not (self._last_placed and self._year_searches):
                return self._minutes[key]
            self._year_searches -= 1
            if self._anchored or not _has_year(row):
                return self._minutes[key]
        if self._last_placed or len(self._minutes) > 10_000:  # without a year or date, the same text recurs later
            self._minutes.clear()
        self._in_repeated_hour = False
        try:
            start = self._resolve(kind, minute, after, row)
        except (ValueError, OverflowError, OSError):
            start = None
        if not self._in_repeated_hour:
            self._minutes[key] = start
        return start

    def _of_match(self, kind: str, match: re.Match[str]) -> int | None:
        minute, second, fraction, after = match.groups()
        start = self.minute(kind, minute, after)
        return None if start is None else start + within_minute(second, fraction)

    def of_value(self, value: object) -> int | None:
        """Read a field that holds a time and nothing else."""
        if isinstance(value, (int, float)):
            return from_epoch(value)
        if not isinstance(value, str) or not 5 < len(value) < 80:
            return None
        if match := _whole(self._value_kind).fullmatch(value):
            return self._of_match(self._value_kind, match)
        for text in (value, value.strip() + " 00:00"):  # a bare date is its midnight
            for kind in KINDS:
                if match := _whole(kind).fullmatch(text):
                    self._value_kind = kind
                    return self._of_match(kind, match)
        return None

    def _resolve(self, kind: str, minute: str, after: str, row: str) -> int | None:
        if kind == "epoch":
            self._note_stated(int(minute))
            return int(minute) * SECOND
        match = _up_to_minute(kind).fullmatch(minute)
        parts = match.groupdict() if match else {}
        half, zone, late_year = _split_after(after)
        hour, half = int(parts["hour"]), half or _CHINESE_HALVES.get(parts.get("half", ""), "")
        clock = timedelta(hours=_in_24_hours(hour, half), minutes=int(parts["min"]))
        if hour > 24 or int(parts["min"]) > 59:
            return None
        year = None
        if kind == "no-date":
            wall = self._place("date", datetime(2000, 1, 1) + clock)
        else:
            year, month, day = self._numbered_date(parts) if "a" in parts else _stated_date(parts, late_year)
            wall = datetime(year or 2000, month, day) + clock  # 2000 has a 29 February
            wall = wall if year else self._place("year", wall, self._year_in(row, wall))
        if wall.year not in _YEARS:
            return None
        seconds = int(wall.replace(tzinfo=self._zone_of(zone, wall)).timestamp()) if zone else self._in_own_zone(wall)
        if year:
            self._note_stated(seconds)
        self._utc_offset = int((wall - _EPOCH).total_seconds()) - seconds
        return seconds * SECOND

    def _in_own_zone(self, wall: datetime) -> int:
        """Unix seconds. When clocks go back an hour comes twice, and the order of lines tells which is meant."""
        seconds = int(wall.replace(tzinfo=self._zone).timestamp())
        again = int(wall.replace(tzinfo=self._zone, fold=1).timestamp())
        previous = seconds if self._previous is None else self._previous
        if again > seconds:
            self._require_every_stamp()
            self._in_repeated_hour = True
            if self._trend < 0:
                seconds = again if again <= previous + _DISORDER_SECONDS else seconds
            elif seconds < previous - _DISORDER_SECONDS:
                seconds = again
        elif seconds != previous:
            self._trend = (
                min(_SURE_TREND, self._trend + 1) if seconds > previous else max(-_SURE_TREND, self._trend - 1)
            )
        self._previous = seconds
        return seconds

    def _wall_clock(self, seconds: int) -> datetime:
        return datetime.fromtimestamp(seconds, self._zone).replace(tzinfo=None)

    def _note_stated(self, seconds: int) -> None:
        """Date the earlier stamps that lack a year or day by this full one, if it is near them or such ones go on."""
        if self._last_placed and not self._anchored:
            stated = self._wall_clock(seconds if self._last_stated is None else self._last_stated)
            right = _nearest(self._missing, self._last_placed, stated)
            if (
                self._last_stated is not None and abs(seconds - self._last_stated) >= 60
            ):  # a second full date: the format has changed
                right, self._anchored = self._latest(self._last_placed, stated), True
            elif abs(right - stated) <= _CLOSE[self._missing]:
                self._anchored = True
            if self._anchored:
                self._restart_if_misplaced(self._last_placed, right)
        self._last_stated = seconds

    def _stated_day(self) -> datetime | None:
        """The full date just read, unless it lies before the stamps that lack one, as a date in a message may."""
        stated = None if self._last_stated is None else self._wall_clock(self._last_stated)
        if (
            stated
            and self._last_placed
            and not (self._anchored and stated >= self._last_placed - _SLACK[self._missing])
        ):
            return None
        return stated

    def _year_in(self, row: str, wall: datetime) -> int | None:
        """The year of a fuller time in the row that is the header's own, as HAProxy's is, in whatever zone."""
        if not _has_year(row):
            return None
        for kind in ("day-name", "iso", "name-day", "syslog"):
            for match in _finder(kind).finditer(row, 0, 400):
                parts = match.groupdict()
                with suppress(ValueError):
                    year, month, day = _stated_date(parts, parts.get("late_year"))
                    inner = datetime(year or 0, month, day, int(parts["hour"]), int(parts["min"]))
                    header = _nearest("year", wall, inner)
                    gap = abs(header - inner)
                    # A certificate may run out in a year to the minute, but no line is written after the file was.
                    is_past = header <= self._modified + timedelta(days=2)
                    if is_past and gap <= _MAX_ZONE_GAP and gap.seconds // 60 % 30 in (29, 0, 1):
                        return header.year
        return None

    def _zone_of(self, text: str, wall: datetime) -> tzinfo | None:
        if not text:
            return self._zone
        if text in AMBIGUOUS_ZONES or text not in ZONES:
            own = wall.replace(tzinfo=self._zone) if self._zone else wall.astimezone()
            if text in AMBIGUOUS_ZONES and (own.tzname() == text or (self._zone and own.utcoffset())):
                return self._zone
            if text not in ZONES and (zone := find_zone(text)):
                return zone
            self._odd_zone = f"{text}, read as " + (f"UTC{ZONES[text]:+g}" if text in ZONES else "local time")
        return timezone(timedelta(hours=ZONES[text])) if text in ZONES else self._zone

    def _numbered_date(self, parts: dict[str, str]) -> tuple[int | None, int, int]:
        readings = {order: day for order in DATE_ORDERS if (day := _read_date(order, parts))}
        if not readings:
            raise ValueError("no such date")
        day = readings.get(self._chosen_order or "") or readings[self._narrow_orders(readings, parts)]
        return (day.year if "c" in parts else None), day.month, day.day

    def _narrow_orders(self, readings: dict[str, date], parts: dict[str, str]) -> str:
        possible = [order for order in self._orders if order in readings]
        if not self._orders:
            possible = self._likely_orders(readings, parts)
        elif not possible:  # no one order fits the whole file
            return next(iter(readings))
        elif possible[0] != self._orders[0] and self._may_restart:
            raise Misdated({"orders": possible})
        self._orders = possible
        if not self._ambiguous_date and len({readings[order] for order in possible}) > 1:
            day, written = readings[possible[0]], parts["mark"].join(parts[key] for key in "abc" if key in parts)
            self._ambiguous_date = f"{written} read as {day.day} {_MONTHS[day.month - 1].title()}"
            self._ambiguous_date += f" {day.year}" if "c" in parts else ""
        return possible[0]

    def _likely_orders(self, readings: dict[str, date], parts: dict[str, str]) -> list[str]:
        if self._last_stated is not None and "c" in parts:  # another format in the file has just given the day
            known = self._wall_clock(self._last_stated).date()
            if near := [order for order in readings if abs(readings[order] - known).days <= 1]:
                return near
        if "c" not in parts:  # 03-04 is how loggers shorten 2026-03-04; 03/04 may be either
            return list(readings) if parts["mark"] == "/" else list(readings)[:1]
        if parts["mark"] == "." and len(parts["c"]) == 4 and "dmy" in readings:  # nobody writes month.day.year
            return ["dmy"]
        today = self._modified.date()
        # A log is seldom from the future, or from another decade.
        return sorted(
            readings, key=lambda order: ((readings[order] - today).days > 1, abs(readings[order].year - today.year))
        )

    def _place(self, missing: str, wall: datetime, year: int | None = None) -> datetime:
        """Move a time into its year, or onto its day."""
        self._require_every_stamp()
        self._missing = self._missing or missing
        if missing != self._missing:  # a stray stamp of the other kind must not move the count
            return _shifted(missing, wall, self._last_placed or self._modified, 0)
        stated, self._last_stated = self._stated_day(), None
        if stated:
            placed, self._anchored = _nearest(missing, wall, stated), True
        elif self._last_placed is None:
            if missing == "date" and self._named_day:
                placed = _shifted(missing, wall, self._named_day, 0)
            else:
                placed = _shifted(missing, wall, self._latest(wall), -self._first_moved_back)
        else:
            placed = _shifted(missing, wall, self._last_placed, 0)
            if not timedelta(0) <= placed - self._last_placed <= _SLACK[missing]:
                options = (_shifted(missing, wall, self._last_placed, step) for step in (-1, 0, 1))
                placed = next(option for option in options if option >= self._last_placed - _SLACK[missing])
        if year:
            right = _shifted(missing, wall, datetime(year, 1, 1), 0)
            if self._last_placed and not self._anchored:
                self._restart_if_misplaced(placed, right)
            placed, self._anchored = right, True
        self._last_placed = placed
        return placed

    def _latest(self, wall: datetime, end: datetime | None = None) -> datetime:
        """The last time before `end`, or else the file's modification, that a clock showed `wall`."""
        limit = (end or self._modified) + (timedelta(days=2) if self._missing == "year" else timedelta(minutes=5))
        options = (_shifted(self._missing, wall, limit, step) for step in (0, -1))
        return next(option for option in options if option <= limit)


class RecordingCalendar(Calendar):
    """A copy of a calendar that lists the stamps it reads, for the original's `agrees_with`."""

    def __init__(self, original: Calendar) -> None:
        self.restore(original.state())
        self.minutes: list[Minute] = []

    def minute(self, kind: str, minute: str, after: str, row: str = "") -> int | None:
        stamp = (kind, minute, after)
        if self.minutes and self.minutes[-1][0] == stamp and not (self._last_placed and self._year_searches):
            return self.minutes[-1][2]
        start = super().minute(kind, minute, after, row)
        self.minutes.append((stamp, row if self._last_placed else "", start))
        return start


def _shifted(missing: str, wall: datetime, reference: datetime, step: int) -> datetime:
    """`wall` in the reference's year or on its day, `step` years or days later."""
    if missing == "date":
        return datetime.combine(reference.date() + timedelta(days=step), wall.time())
    return wall.replace(year=reference.year + step, day=1) + timedelta(days=wall.day - 1)


def _nearest(missing: str, wall: datetime, reference: datetime) -> datetime:
    options = (_shifted(missing, wall, reference, step) for step in (-1, 0, 1))
    return min(options, key=lambda option: abs(option - reference))


@cache
def _up_to_minute(kind: str) -> re.Pattern[str]:
    return re.compile(KINDS[kind])


@cache
def _finder(kind: str) -> re.Pattern[str]:
    late_year = r":\d\d(?:\.\d+)?(?: [A-Z]{3,4})? (?P<late_year>20\d\d)\b" if kind == "syslog" else ""
    return re.compile(rf"(?<!\w){KINDS[kind]}{late_year}")


@cache
def _whole(kind: str) -> re.Pattern[str]:
    return re.compile(rf"(?:/Date\(|[\s\[]*){stamp_pattern(kind)}(?:\[[\w/]+\]| \([\w ]+\)| m=\S+|\)/)?[\s\]]*")


@cache
def _split_after(after: str) -> tuple[str, str, str | None]:
    """Split into 'a' or 'p', the zone, and the year."""
    words = after.split()
    year = words.pop() if words and words[-1].isdigit() else None
    half = ""
    if words and re.match(r"(?i)[ap]m\b", words[0]):
        half, words[0] = words[0][0].lower(), words[0][2:]
    zone = next(filter(None, words), "")
    return half, "Z" if zone == "z" else zone, year


def _in_24_hours(hour: int, half: str) -> int:
    if not half:
        return hour
    return hour % 12 + (12 if half == "p" else 0)


def _full_year(text: str) -> int:
    return int(text) if len(text) == 4 else int(text) + (2000 if int(text) < 70 else 1900)


def _stated_date(parts: dict[str, str], late_year: str | None) -> tuple[int | None, int, int]:
    year = parts.get("year") or late_year
    month = _MONTHS.index(parts["name"][:3].lower()) + 1 if "name" in parts else int(parts["month"])
    return _full_year(year) if year else None, month, int(parts["day"])


def _read_date(order: str, parts: dict[str, str]) -> date | None:
    fields = dict(zip(order, (parts["a"], parts["b"], parts.get("c", "2000"))))
    try:
        return date(_full_year(fields["y"]), int(fields["m"]), int(fields["d"]))
    except ValueError:
        return None


def _day_in_name(name: str) -> datetime | None:
    match = re.search(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)", name)
    try:
        return datetime(int(match[1]), int(match[2]), int(match[3])) if match else None
    except ValueError:
        return None
