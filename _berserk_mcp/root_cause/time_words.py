"""The words for times in English and Chinese, read into mentions. `question` puts those on the calendar.

Numerals become digits first. Then each row of `_READERS` takes its matches out of the text, so that a later row cannot
read them again. Every repetition in a pattern is bounded, which keeps the work linear.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, timedelta, timezone, tzinfo
from typing import NamedTuple

from ..core.calendar_times import MONTHS, place_in
from ..core.chinese_times import UNITS_TO_A_WEEK, number_in_digits
from ..core.windows import DAY, HOUR, MINUTE, SECOND, length_of


class Clock(NamedTuple):
    time: int  # after midnight
    is_exact: bool  # am, pm or the 24-hour form says which half of the day
    is_bare: bool = False  # a number alone, which is a time only in the company of other words


class Part(NamedTuple):
    """A part of a day, in hours after its midnight."""

    first: int
    last: int


class Mention(NamedTuple):
    """What the text from `start` to `end` says about a time."""

    start: int = 0
    end: int = 0
    day: Callable[[date], date] | None = None  # given today's date
    part: Part | None = None
    clock: Clock | None = None
    zone: tzinfo | None = None
    ago: int | None = None  # "10 minutes ago"
    last: int | None = None  # "the last 10 minutes"
    period: str = ""  # several days, in words that `calendar_times` reads: "this week"


# Generous, since a range that misses the trouble is worse than one that holds some calm too.
_SMALL_HOURS, _MORNING, _MIDDAY = Part(0, 6), Part(0, 12), Part(11, 14)
_AFTERNOON, _EVENING, _NIGHT = Part(12, 18), Part(18, 24), Part(18, 30)

# Words, how many days back they point, and to which part of that day.
_DAYS_AND_PARTS = (
    (r"\blast night\b|\bovernight\b|昨天?(?:晚上?|夜[里间]?|[半深]夜)(?:凌晨)?", 1, _NIGHT),
    (r"\btonight\b|今晚|今夜", 0, _NIGHT),
    (r"\bthis morning\b|今早|今晨", 0, _MORNING),
    (r"\bthis afternoon\b", 0, _AFTERNOON),
    (r"\bthis evening\b", 0, _EVENING),
    (r"\blast evening\b", 1, _EVENING),
    (r"大前天", 3, None),
    (r"\b(?:the )?day before yesterday\b|(?<![之以目当])前天", 2, None),
    (r"\byesterday\b|昨[天日]", 1, None),
    (r"\btoday\b|今[天日]", 0, None),
    (r"凌晨|半夜", None, _SMALL_HOURS),
    (r"\bmorning\b|上午|早上|早晨|清晨", None, _MORNING),
    (r"\blunch ?time\b|中午", None, _MIDDAY),
    (r"\bafternoon\b|下午|午后", None, _AFTERNOON),
    (r"\bevening\b|傍晚", None, _EVENING),
    (r"\bnight\b|晚上|晚间|夜里|夜间|深夜", None, _NIGHT),
)
# "Last week" is the last seven days, as in `since`, whereas 上周 is the week before this one.
_PERIODS = (
    (
        r"\b(?:this|the current) week\b|(?<![基版副脚文样成])本(?:周|星期)(?![期末])|这个?(?:周|星期|礼拜)(?![期末])",
        "this week",
    ),
    (r"(?<![以线加晚早马])上个?(?:周|星期|礼拜)(?![期末])", "previous week"),
    (r"\b(?:this|the current) month\b|本月|这个月", "this month"),
    (r"(?<!the )\blast month\b|\bprevious month\b|上个?月", "previous month"),
)
# Hours east of UTC. CST and IST are left out, as each names several zones.
_ZONES = {"utc": 0, "gmt": 0, "cet": 1, "cest": 2, "jst": 9, "sgt": 8, "hkt": 8}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ZONES |= {"beijing time": 8, "china time": 8, "北京时间": 8, "中国时间": 8, "东八区": 8, "世界时": 0}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CHINESE_WEEKDAYS = "一二三四五六日"

_SMALL_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_NUMBERS = {word: number for number, word in enumerate(_SMALL_NUMBERS.split(), 1)}
_NUMBERS |= {"thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "ninety": 90}
_FEW = 5  # "a few minutes": rather too many than too few

_NUMBER_WORD = "|".join(_NUMBERS)
_MONTH = "|".join(MONTHS.split())
_UNIT = r"(?:s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?)(?![a-z])"
_UNIT = f"(?:{_UNIT}|{'|'.join(UNITS_TO_A_WEEK)})"
_AMOUNT = rf"(\d{{1,4}}(?:\.\d{{1,2}})?) ?个?多?({_UNIT})"
_LENGTH = rf"(?P<length>{_AMOUNT}(?: ?(?:and )?{_AMOUNT})?)"
_NO_ID_BEFORE = r"(?<![\w#$=@])(?<![\w\]][:./])(?<![a-z]-(?=\d\d?[^\d:]))"
_NO_ID_AFTER = r"(?![\w%]|[:./]\d)"
_HALF = r"(?: ?(?P<half>[ap])\.?m\b\.?)"
_HOUR_MINUTE = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d{1,9})?)?"
_AFTER_A_BARE_HOUR = (
    r"(?= ?(?:$|[?!;,.](?!\d)|[-~到至\0])| (?:and|to|till?|until|this|last|yesterday|today|tonight|on|in the)\b)"
)

# Taken out first, since they only look like times.
_LOOKALIKES = (
    r"\b(?:good|every|each|per) (?:morning|afternoon|evening)\b|\b(?:every|each|per) night\b",
    r"(?:早上|上午|中午|下午|晚上)好(?![像几多])",
    r"\b(?:ratio|split|odds|scale|line|took|takes?|lasted|duration|elapsed|uptime)(?: of| is| was|:)? \d[\d:]{2,9}",
    r"(?:比例|耗时|用时|时长)[是为:]? ?\d{1,3}:[\d:]{1,6}",
    r"\d{1,3}:\d\d (?:ratio|odds|sampling)\b|::[\da-f:]{1,32}",
    r"(?:差|[快慢多少高低早])一点|[两三几\d]点(?:建议|原因|疑问|不明|击)|有[两三几\d]点|版本 ?\d{1,2}点",
    r"(?:达到|超过|等于|[大小高低]于|为) ?\d{1,2} ?时(?!\d)",
    r"(?:耗时|用时|延迟|超时|花了|等了|需要|[将接])近",
    r"\b(?:went|go(?:es|ing)?|r[ui]ns?|ran|rose|climb(?:s|ed)?|is|are|was|were|way|well) past\b",
)
# Rewritten in this order, so that the readers see digits alone.
_SPELLINGS: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    # 一点 is "a little" unless the words around it make it one o'clock.
    (r"(?<![午晨晚上夜里天到至从十零])一点(?![半钟整到至]|左右|[零一二三四五十\d]{1,3}[分刻])", "些"),
    (r"(?<=点)十分(?=[慢卡严频奇异缓])", "很"),
    (
        r"(?<!周)(?<!星期)(?<!礼拜)[〇零一二两三四五六七八九十]{1,4}(?=[点时分秒刻天月日号周个到至]|多?小时|星期|钟头)"
        r"|(?<=点)[零二三四五]?十[一二三四五六七八九]?|(?<=点)零[一二三四五六七八九]",
        lambda found: number_in_digits(found[0]),
    ),
    (r"十?几(?=分钟|个?小时|天)", lambda found: str(10 + _FEW if "十" in found[0] else _FEW)),
    (r"(\d)个半(?=小时|钟头)", r"\1.5"),
    (r"半个?多?(?:小时|钟头)", "30分钟"),
    (r"1刻钟", "15分钟"),
    (
        rf"\b({_NUMBER_WORD})(?:(?<=ty)[- ]({_NUMBER_WORD}))?\b",
        lambda found: str(_NUMBERS[found[1]] + _NUMBERS.get(found[2], 0)),
    ),
    (r"\b(?:an|1) hour and a half\b", "90 minutes"),
    (r"(\d) and a half\b", r"\1.5"),
    (r"\b(?:a )?half[- ](?:an )?hour\b", "30 minutes"),
    (r"\b(?:a )?quarter (?:of an )?hour\b", "15 minutes"),
    (r"\b(?:a )?couple(?: of)?\b", "2"),
    (r"\b(?:(?:a )?few|several)\b", str(_FEW)),
    (r"\ban? (?=(?:minute|hour|day|week)\b)", "1 "),
    (r"\b(?:the last|past) month\b", "past 30 days"),
    (r"\b(last|past) (?=(?:minute|hour|day|week)\b)", r"\1 1 "),
    (r"\b(?:12 )?(?:noon|midday)\b|正午", "12pm"),
    (r"\b(?:12 )?midnight\b|午夜(?!\d)", "12am"),
    (r"\bhalf past (\d\d?)", r"\1:30"),
    (r"\b(?:a )?quarter past (\d\d?)", r"\1:15"),
    (r"\b(?:a )?quarter to (\d\d?)", lambda found: f"{int(found[1]) - 1 or 12}:45"),
    (r"\b(\d\d?) ?: (\d\d)\b(?!:)", r"\1:\2"),
    (r"\b(at|around|since) (\d\d?)h(\d\d)\b", r"\1 \2:\3"),
    (r"\b(time|at|since|from|until|to)[:=](?=\d)", r"\1 "),
    # The two ends of a range often share words: "15:30-40", "March 2-3", "20 to 10 minutes ago".
    (r"\b(\d\d):(\d\d)[-~]([1-5]\d)(?![\w:%])", r"\1:\2-\1:\3"),
    (r"(\d\d?[点时])(\d\d?分?[-~到至])(?=\d\d?分)", r"\1\2\1"),
    (r"(\d\d?月)(\d\d?[日号]?[-~到至])(?=\d\d?[日号])", r"\1\2\1"),
    (rf"\b({_MONTH}) (\d\d?) ?(?:-|to) ?(?=\d\d?\b(?!:| ?[ap]m))", r"\1 \2 to \1 "),
    (rf"\b(\d{{1,3}})( and | to |-)(?=\d{{1,3}} ?({_UNIT}) ago)", r"\1 \3 ago\2"),
    (r"(?<=[\dz])/(?=\d{4}-\d\d-\d\dt)", " to "),
    # An offset with a minus would read as the end of a range, so it counts only in a timestamp or without its colon.
    (r"(-\d\d(?:t\d\d| \d\d:\d\d):[\d:.]{2,15}) ?(-(?:0\d|1[0-2]):[03]0)(?![\d:])", r"\1 utc\2"),
    (r"(\d{4}-\d\d-\d\d)[t_](?=\d\d:)", r"\1 "),
    (r"(:\d\d(?:\.\d{1,9})?) ?(\+[01]\d(?::?\d\d)?|-(?:0\d|1[0-2])[03]0)(?![\d:])", r"\1 utc\2"),
    (r"(:\d\d(?:\.\d{1,9})?) ?z\b", r"\1 utc"),
    (r"\b(utc|gmt)(?=\d)", r"\1 "),
    (r"(?<=\d)(utc|gmt)\b", r" \1"),
)


def in_digits(text: str) -> str:
    """The lower-case text with its numerals and idioms spelled as `mentions_in` reads them."""
    text = re.sub("|".join(_LOOKALIKES), ";", text, flags=re.ASCII)
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text, flags=re.ASCII)
    return text


def mentions_in(text: str) -> list[Mention]:
    """The mentions of times in what `in_digits` gave, from left to right."""
    mentions = []
    for pattern, reader in _READERS:
        unread = list(text)
        for found in re.finditer(pattern, text, re.ASCII):
            mention = reader(found)
            if mention:
                mentions.append(mention._replace(start=found.start(), end=found.end()))
                unread[found.start() : found.end()] = "\0" * len(found[0])
        text = "".join(unread)
    return sorted(mentions, key=lambda mention: mention.start)


def _length(found: re.Match[str]) -> int:
    amounts = re.findall(_AMOUNT, found["length"], re.ASCII)
    return sum(length_of(amount + UNITS_TO_A_WEEK.get(unit, unit)) or 0 for amount, unit in amounts)


def _last(found: re.Match[str]) -> Mention:
    return Mention(last=_length(found))


def _ago(found: re.Match[str]) -> Mention:
    length = _length(found)
    if length % DAY == 0 and not re.search("h|时", found["length"]):
        return Mention(day=_days_back(length // DAY))
    return Mention(ago=length)


def _days_back(days: int) -> Callable[[date], date]:
    return lambda today: today - timedelta(days=days)


def _always(days: int | None, part: Part | None) -> Callable[[re.Match[str]], Mention]:
    return lambda _: Mention(day=None if days is None else _days_back(days), part=part)


def _date(found: re.Match[str]) -> Mention:
    """Without a year, the last such date up to today."""
    written, day = found["month"], int(found["day"])
    month = int(written) if written.isdigit() else place_in(MONTHS, written) + 1

    def on(today: date) -> date:
        return date(int(found["year"] or today.year - ((month, day) > (today.month, today.day))), month, day)

    return Mention(day=on)


def _day_of_month(found: re.Match[str]) -> Mention:
    """In this month, or in the one before if that day is still to come."""
    day = int(found["day"])
    return Mention(day=lambda today: (today - timedelta(days=today.day if day > today.day else 0)).replace(day=day))


def _weekday(found: re.Match[str]) -> Mention:
    """The last such day: up to today, or before today after "last"."""
    weekday, skipped = _WEEKDAYS.index(found["name"]), int(bool(found["last"]))
    return Mention(day=lambda today: today - timedelta(days=(today.weekday() - weekday - skipped) % 7 + skipped))


def _weekday_of_a_week(found: re.Match[str]) -> Mention:
    weekday, back = _WEEKDAYS.index(found["name"]), 0 if found["week"] == "this" else 7
    return Mention(day=lambda today: today - timedelta(days=today.weekday() + back - weekday))


def _period(words: str) -> Callable[[re.Match[str]], Mention]:
    return lambda _: Mention(period=words)


def _chinese_weekday(found: re.Match[str]) -> Mention:
    """上周五 is the Friday of the week before this one, which begins on Monday."""
    weekday = _CHINESE_WEEKDAYS.index(found["name"].replace("天", "日"))
    if found["last"]:
        return Mention(day=lambda today: today - timedelta(days=today.weekday() + 7 - weekday))
    return Mention(day=lambda today: today - timedelta(days=(today.weekday() - weekday) % 7))


def _offset(found: re.Match[str]) -> Mention:
    east = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return Mention(zone=timezone(-east if found["sign"] == "-" else east))


def _named_zone(found: re.Match[str]) -> Mention:
    return Mention(zone=timezone(timedelta(hours=_ZONES[found["name"]])))


def _clock(found: re.Match[str], is_bare: bool = False) -> Mention | None:
    fields = found.groupdict()
    hour, minute, second = (int(fields.get(name) or 0) for name in ("hour", "minute", "second"))
    minute += {"半": 30, "1刻": 15, "3刻": 45}.get(fields.get("fraction") or "", 0)
    if (hour, minute) > (24, 0) or minute > 59 or second > 59:
        return None
    half = fields.get("half")
    if half and hour <= 12:
        hour = hour % 12 + (12 if half == "p" else 0)
    is_exact = bool(half) or hour > 12 or found["hour"].startswith("0")
    return Mention(clock=Clock(hour * HOUR + minute * MINUTE + second * SECOND, is_exact, is_bare))


_READERS: tuple[tuple[str, Callable[[re.Match[str]], Mention | None]], ...] = (
    (r"\b(?:utc|gmt) ?(?P<sign>[+-])(?P<hours>1[0-4]|0?\d)(?::?(?P<minutes>[03]0|45))?(?![\d:])", _offset),
    (rf"(?<![a-z])(?P<name>{'|'.join(_ZONES)})(?![a-z])(?!(?<=est)\. \d)(?:时间)?", _named_zone),
    (r"(?<![\w.])(?P<year>20\d\d)([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)(?!\w|\.\d)", _date),
    (r"(?<!\d)(?:(?P<year>20\d\d) ?年 ?)?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?)(?!\d) ?[日号]?", _date),
    (
        rf"{_NO_ID_BEFORE}(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})\b"
        r"(?! \d\d?\b(?!:| ?[ap]m))(?!(?<=may) (?!at |\d|between |from |around )[a-z])(?:,? (?P<year>20\d\d)\b)?",
        _date,
    ),
    (rf"\b(?P<month>{_MONTH})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?{_NO_ID_AFTER}(?:,? (?P<year>20\d\d)\b)?", _date),
    (r"(?<![\w./-])(?P<year>)(?P<month>0[1-9]|1[0-2])[-/](?P<day>[0-3]\d)(?= \d\d:\d\d)", _date),
    (r"(?<!\w)(?P<day>\d\d?)[日号](?= ?(?:[上中下]午|[早晚]上|凌晨|\d\d?[点:]))", _day_of_month),
    (rf"\b(?P<name>{'|'.join(_WEEKDAYS)}),? (?:of )?(?P<week>this|last 1) week\b", _weekday_of_a_week),
    (rf"\b(?P<week>this|last 1) week,? (?:on )?(?P<name>{'|'.join(_WEEKDAYS)})\b", _weekday_of_a_week),
    (rf"\b(?P<last>last )?(?P<name>{'|'.join(_WEEKDAYS)})\b", _weekday),
    (r"(?<![\d每])(?:(?P<last>上个?)|本|这个?)?(?:周|星期|礼拜)(?P<name>[一二三四五六日天])", _chinese_weekday),
    *((pattern, _period(words)) for pattern, words in _PERIODS),
    # "Requests last 30 seconds" is a symptom, so after a word that could be its subject "last" needs an article.
    (rf"(?:(?<!s )(?<!to )(?<!they )|(?=last \d{{1,4}} ?[mhdw]))\blast {_LENGTH}", _last),
    (
        rf"(?:\b(?:past|the previous)|过去|近|这(?!\d{{1,4}}秒))的? ?{_LENGTH}",
        _last,
    ),
    (rf"\bbeen (?:down|failing|broken|slow|erroring|unavailable) for (?:about )?(?!\d+ ?s){_LENGTH}", _last),
    (rf"(?<![\w.点:]){_LENGTH}(?: or so)? (?:ago|back)\b", _ago),
    (rf"(?<![\d.点时:]){_LENGTH}(?:左右)? ?[之以]?前", _ago),
    (rf"(?<![\d.点时:]){_LENGTH}(?:[之以]?内的|以来)", _last),
    *((pattern, _always(days, part)) for pattern, days, part in _DAYS_AND_PARTS),
    (rf"{_NO_ID_BEFORE}{_HOUR_MINUTE}(?:{_HALF}|分|(?:ish)?{_NO_ID_AFTER})", _clock),
    (rf"{_NO_ID_BEFORE}(?P<hour>\d\d?)(?:\.(?P<minute>\d\d))?(?:{_HALF}| o'?clock\b)", _clock),
    (
        r"(?<![\d.第])(?P<hour>\d\d?) ?(?:点钟?|(?<![a-z]\d)(?<![a-z]\d\d)时(?![间候延]))"
        r"(?!\d{1,2}[秒倍%])"
        r"(?:(?P<fraction>半|[13]刻)|整|多| ?(?P<minute>\d\d?)(?![\d点]) ?(?:分(?:(?P<second>\d\d?)秒)?)?)?",
        _clock,
    ),
    (rf"{_NO_ID_BEFORE}(?P<hour>\d\d?){_AFTER_A_BARE_HOUR}", lambda found: _clock(found, is_bare=True)),
)
