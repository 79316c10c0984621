"""A record from named fields: a JSON object, a logfmt line or a table's row."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from ...telemetry.levels import HIGHEST, INFO, WARN, severity_number
from .exceptions import add_exception
from .field_roles import GUESSED, Plan, normalised, plan_for
from .field_syntax import parse_object, typed
from .records import Json, Origin, Record, compact
from .scales import SMALL_NUMBERS, describe_scale, level_of_status, level_on_scale, likeliest_scale
from .wording import clean_id, compiled, implied_level, is_level, level_among, without_colours

_NANOSECONDS = {"instantepochsecond": "instantnanoofsecond", "timestampseconds": "timestampnanos"}
_EVIDENT_SYSLOG = "evident syslog"  # a scale that the numbers show so clearly that it needs no warning
_SYSLOG_ROUTINE = (6, 7)  # on no other scale are these the usual levels
_TROUBLE = (
    r"(?i)err(?:or|no)|fail|exception|fatal|refus|denied|cannot|can't|could ?n[o']t|unable|timed? ?out|invalid|crash"
)
# What wrappers call the record that they hold. An object under another name, such as err, is what the record is about.
_INNER_NAMES = ("record", "log", "entry", "logentry", "logrecord", "logprocessed", "json", "jsonpayload", "parsed")
_PYTHON = frozenset({"levelno", "asctime", "funcname", "lineno"})
_NO_LEVEL = ("default", "unknown", "none", "notset", "unspecified", "null")
_DATED = r".{0,4}\d+[-/.]\w+[-/.]\d+.\d\d?:\d\d"
_EVIDENT_LEVELS = ("DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL")  # a level under any name


def time_key(document: Json) -> str | None:
    """The key that gives the time of every object with these keys, if it holds one. None if that is not at the top."""
    plan = plan_for(tuple(_flattened(document, "", {})))
    key = next(iter(plan.roles["time"]), None)
    return key if key in document and "." not in key and not plan.split_time else None


def learn_scale(documents: Iterable[Json]) -> str | None:
    """The scale that suits those of these records whose level is a small number, if nothing in them names one."""
    sample = []
    for document in documents:
        fields = _flattened(document, "", {})
        plan = plan_for(tuple(fields))
        numbered = next(filter(None, (_numbered_level(fields, key, plan) for key in plan.roles["level"])), None)
        if numbered and numbered[1] == GUESSED:
            sample.append((numbered[0], bool(compiled(_TROUBLE).search(_message(fields, plan) or ""))))
    if not sample:
        return None
    is_syslog = sum(number in _SYSLOG_ROUTINE for number, _ in sample) > len(sample) / 4
    return _EVIDENT_SYSLOG if is_syslog else likeliest_scale(sample)


class Fields:
    def __init__(self, origin: Origin, scale: str | None = None) -> None:
        """`scale` is what `learn_scale` found for the file."""
        self._origin, self._scale = origin, scale

    def from_json(self, document: Json, line: int, text: str | None = None) -> Record:
        return self._record(_flattened(document, "", {}), line, text or document, untyped=False)

    def from_text(self, fields: Json, line: int, text: str) -> Record:
        """For formats in which every value is text."""
        return self._record(fields, line, text, untyped=True)

    def _record(self, fields: Json, line: int, whole: str | Json, untyped: bool) -> Record:
        """Takes what it understands out of `fields`; the rest are the attributes."""
        plan = plan_for(tuple(fields))
        time = self._time(fields, plan)
        level, number = self._level(fields, plan)
        message = _message(fields, plan)
        if plan.inner and (wrapped := _wrapped_record(fields, plan, message)):
            level, number, message = wrapped[0], None, wrapped[1]
        resource = {}
        for role, keys in plan.resource:
            if name := _first_text(fields, keys):
                resource[role] = name
        trace = _first_id(fields, plan.roles["trace"]) if plan.roles["trace"] else None
        span = _first_id(fields, plan.roles["span"]) if plan.roles["span"] else None
        if message and message[0] == "{" and (inner := parse_object(message)):  # a shipper's record around a logger's
            inner_fields = _flattened(inner, "", {})
            inner_plan = plan_for(tuple(inner_fields))
            inner_level = self._level(inner_fields, inner_plan)
            level, number = inner_level if inner_level[0] else (level, number)
            message = _message(inner_fields, inner_plan) or message
            trace = trace or _first_id(inner_fields, inner_plan.roles["trace"])
            if inner_plan.error:
                add_exception(inner_fields, inner_plan.error)
            fields = {**inner_fields, **fields}
        elif level and message and message[0] in "2[" and (worse := _level_in_line(message, level)):
            level, number = worse, None
        if level is None:
            level = _unstated_level(fields, plan, message) or self._unknown_level(fields, plan)
        if plan.error:
            add_exception(fields, plan.error)
        if untyped:
            fields = {key: typed(value) if isinstance(value, str) else value for key, value in fields.items()}
        if message is None:
            message = whole if isinstance(whole, str) else compact(whole)
        stream = self._origin.stream(level, resource, number)
        record = Record(time, stream, line, message, compact(fields) if fields else None)
        record.trace_id, record.span_id = trace, span
        return record

    def _level(self, fields: Json, plan: Plan) -> tuple[str | None, int | None]:
        """The level's text, and its severity number where the text does not give it."""
        for key in plan.roles["level"]:
            if isinstance(fields[key], str) and severity_number(fields[key]):
                return fields.pop(key).strip(), None
        for key in plan.roles["level"]:
            if numbered := _numbered_level(fields, key, plan):
                number, scale = numbered
                if scale == GUESSED and self._scale != _EVIDENT_SYSLOG:
                    return self._guessed_level(number), None  # the number stays among the fields
                del fields[key]
                level = level_on_scale("syslog" if scale == GUESSED else scale, number)
                return level, (number if scale == "otel" else None)
        return _level_under_another_name(fields, plan), None

    def _guessed_level(self, number: int) -> str | None:
        scale = self._scale or "syslog"
        if "AmbiguousLevels" not in self._origin.notes:
            self._origin.notes["AmbiguousLevels"] = f"read {describe_scale(scale)}"
        return level_on_scale(scale, number)

    def _unknown_level(self, fields: Json, plan: Plan) -> str | None:
        """A level that has no number is never counted as an error, so the user must hear of it."""
        level = _first_text(fields, [key for key in plan.roles["level"] if normalised(key) != "priority"])
        if level and level.lower() not in _NO_LEVEL:
            self._origin.notes.setdefault("UnknownLevels", level)
        return level

    def _time(self, fields: Json, plan: Plan) -> int | None:
        read = self._origin.calendar.of_value
        if plan.split_time:
            day, clock = plan.split_time
            if time := read(f"{fields[day]} {fields[clock]}"):
                del fields[day], fields[clock]
                return time
        for key in plan.roles["time"]:
            value = fields[key]
            in_utc = isinstance(value, str) and "utc" in key.lower()
            if time := (in_utc and read(f"{value} UTC")) or read(value):
                del fields[key]
                if isinstance(value, int) and (finer := plan.named.get(_NANOSECONDS.get(normalised(key), "?"))):
                    nanoseconds = fields.pop(finer)
                    time += nanoseconds % 10**9 if isinstance(nanoseconds, int) else 0
                return time
        # No key has a known name, so the time is the first value, or pair of values, that is a full date and time.
        texts = [value for value in fields.values() if isinstance(value, str) and len(value) < 80]
        dated = filter(compiled(_DATED).match, chain(texts, map(" ".join, zip(texts, texts[1:]))))
        return next(filter(None, map(read, dated)), None)


def _wrapped_record(fields: Json, plan: Plan, message: str | None) -> tuple[str, str | None] | None:
    """The level and message of the record that this one wraps. A wrapper's own level is the same on every line."""
    for inner in plan.inner:
        level, text = fields.get(inner.level), fields.get(inner.message or "")
        is_wrapper = inner.name in _INNER_NAMES or inner.name == normalised(message or "")
        if is_wrapper and isinstance(level, str) and severity_number(level):
            del fields[inner.level]
            if inner.message and isinstance(text, str) and text:
                del fields[inner.message]
                message = text.strip()
            return level, message
    return None


def _level_in_line(message: str, outer: str) -> str | None:
    """The level of trouble in another program's dated line, which a wrapper passes on as routine."""
    if not compiled(_DATED).match(message) or (severity_number(outer) or 0) > INFO:
        return None
    level = implied_level(message)
    return level if (severity_number(level) or 0) >= WARN else None


def _numbered_level(fields: Json, key: str, plan: Plan) -> tuple[int, str] | None:
    """A level's number and its scale."""
    number = typed(fields[key]) if isinstance(fields[key], str) else fields[key]
    if type(number) is not int:
        return None
    name = normalised(key)
    if name == "severitynumber":
        return (number, "otel") if 0 < number <= HIGHEST else None
    if name == "priority" and not any("syslog" in other or "realtime" in other for other in plan.named):
        return None  # a job's priority, more likely than a log's
    if number in SMALL_NUMBERS:
        return number, "syslog" if name == "priority" else plan.small_scale
    if number < 100:
        return number, "pino" if _PYTHON.isdisjoint(plan.named) else "python"
    return number, "monolog" if number < 1000 else "log4j"


def _level_under_another_name(fields: Json, plan: Plan) -> str | None:
    for key in plan.roles["tags"]:
        if isinstance(fields[key], list) and (level := level_among(fields[key])):
            return level
    for key in plan.roles["maybe level"]:
        value: str = fields.get(key, "")
        if is_level(value):
            if len(key) < 3:
                del fields[key]
                return value
            if len(value) > 2 or not value.isascii():  # a letter under such a name is more likely a code
                return value
    return None


def _unstated_level(fields: Json, plan: Plan, message: str | None) -> str | None:
    if plan.named.get("t") == "@t":
        return "Information"  # Serilog's compact format leaves this level out
    if message and (level := implied_level(message)):
        return level
    for key in plan.roles["status"]:
        if level := level_of_status(fields.get(key)):
            return level
    return next((value for value in fields.values() if value in _EVIDENT_LEVELS), None)


def _message(fields: Json, plan: Plan) -> str | None:
    for key in plan.roles["message"]:
        value = fields.get(key)
        if isinstance(value, list) and value:  # the journal gives text with control characters as its bytes
            with suppress(TypeError, ValueError):
                value = bytes(value).decode("utf-8", "replace")
        if isinstance(value, str) and value:
            del fields[key]
            return without_colours(value).replace("\0", "").strip()
    return None


def _first_text(fields: Json, keys: Iterable[str]) -> str | None:
    for key in keys:
        if isinstance(value := fields.get(key), str) and value not in ("", "-") and len(value) < 256:
            del fields[key]
            return value
    return None


def _first_id(fields: Json, keys: Iterable[str]) -> str | None:
    for key in keys:
        if isinstance(fields.get(key), (str, int)) and (found := clean_id(fields[key])):
            del fields[key]
            return found
    return None


def _flattened(document: Json, prefix: str, into: Json, depth: int = 0) -> Json:
    for key, value in document.items():
        if type(value) is dict and value and depth < 8:
            _flattened(value, f"{prefix}{key}.", into, depth + 1)
        else:
            into[prefix + key] = value
    return into
