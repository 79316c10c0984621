"""The calendar. A datetime is Unix nanoseconds, and a timespan is ticks of 100 ns."""

from __future__ import annotations

from datetime import date, datetime, timedelta

from ..errors import KqlError

SECOND = 10**9
DAY = 86400 * SECOND
_EPOCH = datetime(1970, 1, 1)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_LENGTHS = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "millisecond": 10**6,
    "microsecond": 1000,
    "nanosecond": 1,
}
_CLOCK_LETTERS = {"H": 2, "h": 2, "m": 2, "s": 2, "f": 7, "F": 7}
# How often each letter of a format may repeat, and a format that works.
_FORMATS = {
    "datetime": ({**_CLOCK_LETTERS, "y": 4, "M": 2, "d": 2, "t": 2}, "yyyy-MM-dd HH:mm:ss.fff"),
    "timespan": ({**_CLOCK_LETTERS, "d": 8}, "d.hh:mm:ss.fff"),
}


def _in_range(time: int) -> int | None:
    return time if -(2**63) <= time < 2**63 else None


def _calendar(time: int) -> datetime:
    return _EPOCH + timedelta(seconds=time // SECOND)


def _midnight(day: date) -> int:
    return (day.toordinal() - _EPOCH.toordinal()) * DAY


def read_datetime(text: str) -> int | None:
    """ISO 8601 with T or a space, in UTC unless it has an offset; or the form of e-mail and HTTP."""
    text = text.strip()
    if not text[:4].isdigit():
        return _read_rfc_822(text)
    day, _, clock = text.upper().removesuffix("Z").removesuffix("UTC").replace("T", " ").partition(" ")
    clock, sign, zone = clock.partition("-" if "-" in clock else "+")
    clock, _, fraction = clock.strip().replace(",", ".").partition(".")
    zone = zone.strip().replace(":", "")
    days = day.replace("/", "-").split("-") if len(day) != 8 or not day.isdigit() else [day[:4], day[4:6], day[6:]]
    numbers = [*days, *(clock.split(":") if clock else ())]
    if len(days) != 3 or len(numbers) > 6 or not all(part.isdigit() for part in (*numbers, fraction or "0")):
        return None
    if sign and not (zone.isdigit() and len(zone) in (2, 4)):
        return None
    try:
        year, month, day_number, hour, minute, second = (*map(int, numbers), 0, 0, 0)[:6]
        seconds = (datetime(year, month, day_number, hour, minute, second) - _EPOCH) // timedelta(seconds=1)
        offset = int(sign + "1") * (int(zone[:2] or 0) * 3600 + int(zone[2:] or 0) * 60)
        return _in_range((seconds - offset) * SECOND + int(fraction[:9].ljust(9, "0")))
    except (ValueError, OverflowError):
        return None


def _read_rfc_822(text: str) -> int | None:
    from email.utils import parsedate_tz

    try:
        parts = parsedate_tz(text)
        if parts is None:
            return None
        return _in_range(((datetime(*parts[:6]) - _EPOCH) // timedelta(seconds=1) - (parts[9] or 0)) * SECOND)
    except (ValueError, OverflowError, IndexError):
        return None


def datetime_text(time: object) -> str:
    return f"{_calendar(time).isoformat()}.{time % SECOND // 100:07}Z" if isinstance(time, int) else ""


def timespan_text(ticks: object) -> str:
    if not isinstance(ticks, int):
        return ""
    seconds, fraction = divmod(abs(ticks), 10**7)
    days, clock = seconds // 86400, f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    if days:
        clock = f"{days}.{clock}"
    if fraction:
        clock += f".{fraction:07}"
    return f"-{clock}" if ticks < 0 else clock


def from_unix(amount: object, unit: int) -> int | None:
    if isinstance(amount, float) and abs(amount) < 2**63:
        whole, fraction = divmod(amount, 1)
        return _in_range(int(whole) * unit + round(fraction * unit / 1000) * 1000)  # a real has no finer digits
    return _in_range(amount * unit) if isinstance(amount, int) else None


def part(name: str, time: object) -> int | None:
    if not isinstance(time, int):
        return None
    if name.endswith("second") and name != "second":
        return time % SECOND // _LENGTHS[name]
    moment = _calendar(time)
    if hasattr(moment, name) and name != "weekday":
        return int(getattr(moment, name))
    return {
        "quarter": (moment.month + 2) // 3,
        "weekday": moment.isoweekday() % 7,
        "week_of_year": moment.isocalendar()[1],
        "dayofyear": moment.timetuple().tm_yday,
    }[name]


def _number_of(period: str, time: int) -> int:
    """Which period the time is in, counted from a fixed one. Weeks start on Sunday."""
    if period in _MONTHS:
        moment = _calendar(time)
        return (moment.year * 12 + moment.month - 1) // _MONTHS[period]
    return (time + _lead(period)) // _LENGTHS[period]


def _lead(period: str) -> int:
    """A week begins on Sunday, and 1970 began on a Thursday."""
    return 4 * DAY if period == "week" else 0


def _start(period: str, number: int) -> int | None:
    if period not in _MONTHS:
        return _in_range(number * _LENGTHS[period] - _lead(period))
    year, month = divmod(number * _MONTHS[period], 12)
    return _in_range(_midnight(date(year, month + 1, 1))) if 1 <= year <= 9999 else None


def start_of(period: str, time: object, offset: object = 0) -> int | None:
    return (
        _start(period, _number_of(period, time) + offset) if isinstance(time, int) and isinstance(offset, int) else None
    )


def end_of(period: str, time: object, offset: object = 0) -> int | None:
    following = start_of(period, time, offset + 1) if isinstance(offset, int) else None
    return None if following is None else following - 100


def add(period: str, amount: object, time: object) -> int | None:
    if not isinstance(amount, int) or not isinstance(time, int):
        return None
    if period not in _MONTHS:
        return _in_range(time + amount * _LENGTHS[period])
    month = _number_of("month", time) + amount * _MONTHS[period]
    first, following = _start("month", month), _start("month", month + 1)
    if first is None or following is None:
        return None
    return min(first + (_calendar(time).day - 1) * DAY, following - DAY) + time % DAY


def difference(period: str, later: object, earlier: object) -> int | None:
    if not isinstance(later, int) or not isinstance(earlier, int):
        return None
    return _in_range(_number_of(period, later) - _number_of(period, earlier))


def format_pieces(format: str, type: str) -> list[str]:
    from itertools import groupby

    lengths, example = _FORMATS[type]
    pieces = ["".join(run) for _, run in groupby(format)]
    for piece in pieces:
        if piece[0] not in " /-:,._[]" and len(piece) > lengths.get(piece[0], 0):
            raise KqlError(f"'{piece}' is not part of a format. Try '{example}'.")
    return pieces


def format_datetime(time: object, format: str) -> str:
    if not isinstance(time, int):
        return ""
    moment = _calendar(time)
    numbers = {"M": moment.month, "d": moment.day, "H": moment.hour, "m": moment.minute, "s": moment.second}
    numbers.update(h=moment.hour % 12 or 12, y=moment.year)
    return "".join(_written(piece, numbers, time % SECOND) for piece in format_pieces(format, "datetime"))


def format_timespan(ticks: object, format: str) -> str:
    if not isinstance(ticks, int):
        return ""
    seconds, fraction = divmod(abs(ticks) * 100, SECOND)
    hours = seconds // 3600 % 24
    numbers = {"d": seconds // 86400, "H": hours, "h": hours, "m": seconds // 60 % 60, "s": seconds % 60}
    text = "".join(_written(piece, numbers, fraction) for piece in format_pieces(format, "timespan"))
    return f"-{text}" if ticks < 0 else text


def _written(piece: str, numbers: dict[str, int], nanoseconds: int) -> str:
    letter, width = piece[0], len(piece)
    if letter in numbers:
        return f"{numbers[letter] % 100 if letter == 'y' and width <= 2 else numbers[letter]:0{width}}"
    fraction = f"{nanoseconds:09}"[:width]
    return {"f": fraction, "F": fraction.rstrip("0"), "t": ("AM" if numbers["H"] < 12 else "PM")[:width]}.get(
        letter, piece
    )
