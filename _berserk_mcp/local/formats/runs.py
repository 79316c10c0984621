"""Patterns for runs of rows that are sure to be dated within one minute or day, so that the first can stand for all.

Each has a hint, which looks ahead in the first row for the groups that a run shares, and a pattern that every row of
the run must match, the first too. A row that does not is merely read by itself. So a pattern may be too strict, and
must never be too lenient.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from .field_syntax import parse_logfmt, parse_object
from .fields import time_key
from .forms import FORMS
from .headers import Shape, before_time
from .records import Json
from .times import KINDS, SECOND, STAMP_ENDS, stamp_pattern
from .wording import ungrouped

# If a time were no real one, another key would give it. Leap days are left out with the days that a month lacks.
_REAL_DAY = r"20\d\d-(?!02-(?:29|3)|(?:0[469]|11)-31)(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])[T ]"
_REAL_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d"
_SECONDS = r":[0-5]\d(?:[.,]\d+|)"
_ISO_MINUTE = rf"(?P<minute>(?P<day>{_REAL_DAY}){_REAL_CLOCK})"
_ISO_HINT = rf"{_ISO_MINUTE}{_SECONDS}(?P<after>Z|[+-][01]\d:?[0-5]\d|)"
_EPOCH_HINT = r"(?P<minute>(?P<day>1\d{4})\d{3})"
_ACCESS_HINT = r"[^\[\n]*\[(?P<minute>(?P<day>\d\d/\w{3}/\d{4}:)\d\d:\d\d):\d\d(?P<after> [+-][01]\d[0-5]\d)\]"
_RUNTIME_HINT = rf"(?P<stamp>{_ISO_MINUTE}:\d\d(?:\.\d+|)(?P<after>Z|[+-][01]\d:[0-5]\d))"
_LEVEL_FIRST = r"(?:INFO|DEBUG|WARN|WARNING|ERROR) {1,4}|\[(?:INFO|DEBUG|WARN|WARNING|ERROR)\] {1,4}"

_KINDS_WITH_A_DAY = ("iso", "day-name", "name-day", "numbers", "packed", "syslog", "day-name-no-year")
_KINDS_WHOLE_AT_THE_MINUTE = ("iso", "day-name", "name-day", "numbers")  # they have a year, and need no seconds

_CHARACTERS = r'[^"\\\x00-\x1f]*'
_STRING = rf'"{_CHARACTERS}(?:"|(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}){_CHARACTERS})+")'
_OTHER_SCALAR = r"(?:-?(?:0|[1-9]\d{0,30})(?:\.\d+|)(?:[eE][+-]?\d+|)|true|false|null)"
_LOGFMT_VALUE = rf"(?:{_STRING}|[!#-&(-~]*)"  # quoted, or printable ASCII without spaces and quotes
_SAMPLE_ROWS = 200
_MOST_OUTLINES = 12  # each is tried on every row that has none of those before it


class Period(NamedTuple):
    """What the rows of a run have in common."""

    up_to_minute: str  # matches a row's stamp as far as that
    up_to_hundreds: str  # matches an epoch without the last two digits of its seconds
    slack: int  # no row of the run is dated further than this from the first


MINUTE = Period("(?P=minute)", "(?P=minute)", 100 * SECOND)
# The clocks of one date can be 25 hours apart, and the zones that a stamp may name 40 more.
DAY = Period(f"(?P=day){_REAL_CLOCK}", r"(?P=day)\d{3}", 66 * 3600 * SECOND)


class _Run(NamedTuple):
    hint: str
    row: str


def run_pattern(layout: Json, sample: str, period: Period) -> str | None:
    """Finds the first row of each run, as the group `first`. None if the layout has no pattern.

    If it has the group `before_seconds`, any row that opens with that text is of the same day.
    """
    shapes = [shape for shape in (Shape(*each) for each in layout["shapes"]) if shape.stamp]
    if shapes:
        run = _of_header(shapes, layout["fixed"], period)
    elif layout["fixed"] == ["json"]:
        run = _of_json(sample, period)
    elif layout["fixed"] == ["logfmt"]:
        run = _of_logfmt(sample, period)
    elif layout["fixed"] == ["access"]:
        stamp = rf"{period.up_to_minute}:[0-5]\d(?P=after)"
        run = _Run(_ACCESS_HINT, rf'[\w.:-]+ - [\w.@-]{{1,100}} \[{stamp}\] "[^"\\\n]*" \d{{3}}.*')
    else:
        run = None
    if run is None:
        return None
    # A row that is empty or well indented belongs to the record before.
    return rf"(?a)(?=(?P<first>.*))(?:(?={run.hint})(?:{run.row})\n(?:(?:{run.row})\n|(?:\t.*|  .*|)\n)*|.*\n)"


def wrapped_run_pattern(wrapper: str, period: Period) -> str | None:
    """For a container runtime's rows, whose own time counts. It matches no other row, nor a line that was split."""
    stamp = rf"{period.up_to_minute}:[0-5]\d(?:\.\d+|)(?P=after)"
    if wrapper == "cri":
        return rf"(?a)(?=.{{10}}T)(?={_RUNTIME_HINT})(?:{stamp} std(?:out|err) F .*\n)+"
    if wrapper == "docker":
        row = rf'\{{"log":{_STRING}(?<=[^\\]\\n"),"stream":"std(?:out|err)","time":"{stamp}"\}}\n'
        return rf'(?a)(?=.*,"time":"{_RUNTIME_HINT})(?:{row})+'
    return None


def _of_header(shapes: list[Shape], forms: list[str], period: Period) -> _Run | None:
    kind, words = shapes[0].stamp, shapes[0].words_before
    if kind not in _KINDS_WITH_A_DAY or any((shape.stamp, shape.words_before) != (kind, words) for shape in shapes):
        return None
    lead = before_time(words).replace(r"\s+", r"[ \t]+").replace(r"[^\]]", r"[^\]\n]")
    if forms:  # whichever of these or the header reads a row, it takes the time that opens it
        if words or not all(_opens_with(kind, name) for name in forms):
            return None
        lead = ""
    level_may_lead = not (words or forms)
    stamp = re.sub(r"\(\?P<(?:second|fraction)>", "(?:", stamp_pattern(kind))  # each group slows every row
    if period is MINUTE:
        same_lead = f"(?:(?P=lead)|{_LEVEL_FIRST})" if level_may_lead else "(?P=lead)"
        return _Run(f"(?P<lead>{lead}){stamp}", f"{same_lead}(?P=minute){_SECONDS}(?P=after){STAMP_ENDS}.*")
    if kind not in _KINDS_WHOLE_AT_THE_MINUTE:
        return None
    # The day's slack allows for any zone, so nothing after the minute is looked at. That halves the time of a row.
    without_zone = ungrouped(stamp.partition("(?P<after>")[0])
    day = ungrouped(KINDS[kind].partition("(?P<hour>")[0])
    clock = r"\d\d?:\d\d:"
    hint = f"(?=(?P<lead>{lead}){without_zone})(?P<before_seconds>(?P<opening>(?P=lead)(?P<day>{day})){clock})"
    opening = f"(?:(?P=opening)|(?:{_LEVEL_FIRST})(?P=day))" if level_may_lead else "(?P=opening)"
    return _Run(hint, f"{opening}{clock}.*")


def _opens_with(kind: str, name: str) -> bool:
    return name in FORMS and FORMS[name].stamp == kind and FORMS[name].opens_with_stamp()


def _of_json(sample: str, period: Period) -> _Run | None:
    """Objects with the same keys take their time from the same one, so each usual set of keys is spelled out."""
    key, documents = _with_usual_time_key(sample, parse_object)
    if not documents:
        return None
    if isinstance(documents[0][key], str):
        hint, time = f'"{_ISO_HINT}"', f'"{period.up_to_minute}{_SECONDS}(?P=after)"'
    else:
        hint, time = _EPOCH_HINT, rf"{period.up_to_hundreds}\d\d(?:\d{{3}}){{0,3}}(?:\.\d+|)"
    return _Run(f".*?{_key(key)}{hint}", _commonest([_outline(document, {key: time}) for document in documents]))


def _of_logfmt(sample: str, period: Period) -> _Run | None:
    """As for JSON."""
    key, documents = _with_usual_time_key(sample, parse_logfmt)
    if not documents:
        return None
    stamp = f"{period.up_to_minute}{_SECONDS}(?P=after)"
    time = f'(?:"{stamp}"|(?=.{{10}}T){stamp})'  # a space would end a value without quotes
    outlines = [
        " ".join(f"{re.escape(name)}={time if name == key else _LOGFMT_VALUE}" for name in document)
        for document in documents
    ]
    return _Run(f'.*?{re.escape(key)}="?{_ISO_HINT}', _commonest(outlines))


def _with_usual_time_key(sample: str, parse: Callable[[str], Json | None]) -> tuple[str, list[Json]]:
    """The key that most of the first rows take their time from, and the fields of those rows."""
    by_key: dict[str, list[Json]] = {}
    for document in filter(None, map(parse, sample.split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS])):
        if key := time_key(document):
            by_key.setdefault(key, []).append(document)
    return max(by_key.items(), key=lambda item: len(item[1]), default=("", []))


def _commonest(outlines: list[str]) -> str:
    return "|".join(outline for outline, _ in Counter(outlines).most_common(_MOST_OUTLINES))


def _outline(value: Any, given: dict[str, str]) -> str:
    """Matches only valid JSON with the same keys. `given` has the patterns of some of their values."""
    if isinstance(value, dict):
        pairs = (_key(key) + (given.get(key) or _outline(item, {})) for key, item in value.items())
        return r"\{" + ", ?".join(pairs) + r"\}"
    if isinstance(value, list):
        return rf"\[(?:(?:{_STRING}|{_OTHER_SCALAR})(?:, ?(?!\])|(?=\])))*\]"
    return _STRING if isinstance(value, str) else _OTHER_SCALAR


def _key(key: str) -> str:
    return re.escape(json.dumps(key, ensure_ascii=False)) + ": ?"
