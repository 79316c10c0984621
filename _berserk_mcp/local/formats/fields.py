"""A record from named fields: a JSON object, a logfmt line or a table's row."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from ...telemetry.levels import HIGHEST, severity_number
from .exceptions import ErrorKeys, add_exception, error_keys
from .records import Json, Origin, Record, compact
from .scales import level_of_status, level_on_scale
from .wording import FIELD_ONLY, clean_id, compiled, implied_level, without_colours

# What loggers and exporters call each thing, best first. Names are compared in lower case, without punctuation.
_NAMES = {
    "time": "timestamp time ts t tdate datetime dateandtime realtimetimestamp eventtime timecreated timegenerated "
    "timecreatedsystemtime asctime timemillis instantepochsecond timestampseconds timeunixnano recordtimetimestamp "
    "timeiso8601 timelocal logtime timestamputc timeutc utctime startutc starttime date created "
    "createdat loggedat when 时间 日期",
    "level": "level severity loglevel levelname severitytext lvl leveldisplayname errorseverity recordlevelname "
    "severitylevel sev priority levelno severitynumber levelvalue 级别 日志级别 等级",
    "maybe level": "l s entrytype type logtype status at category jsonpayloadlevel",
    "message": "message msg m shortmessage renderedmessage textpayload jsonpayloadmessage jsonpayloadmsg fieldsmessage "
    "recordmessage mt messagetemplate logmessage text log event body content description details line raw "
    "消息 内容 描述",
    "status": "status statuscode httpstatus httpstatuscode responsecode responsestatus resstatuscode scstatus "
    "httpcode downstreamstatus httprequeststatus httpresponsestatuscode elbstatuscode edgeresponsestatus "
    "responsestatuscode",
    "trace": "traceid oteltraceid tr ddtraceid logginggoogleapiscomtrace mdctraceid contextmaptraceid "
    "propertiestraceid",
    "span": "spanid otelspanid sp ddspanid logginggoogleapiscomspanid mdcspanid contextmapspanid propertiesspanid",
    "service.name": "servicename service resourceservicename servicecontextservice ddservice svc app appname "
    "application propertiesapplication syslogidentifier systemdunit comm program providername "
    "resourcelabelsservicename resourcelabelscontainername kubernetescontainername "
    "cloudrolename approlename 服务",
    "host.name": "hostname host resourcehostname machinename computer computername scomputername kuberneteshost 主机",
    "container.name": "containername kubernetescontainername resourcelabelscontainername",
    "k8s.pod.name": "k8spodname kubernetespodname resourcelabelspodname",
    "k8s.namespace.name": "k8snamespacename kubernetesnamespacename resourcelabelsnamespacename",
}
_RESOURCE = tuple(role for role in _NAMES if "." in role)
# Names that have a role only beside another: Bunyan's `name`, the Event Viewer's `Source`, Google's `trace`.
_BESIDE = {"name": ("v", "service.name"), "source": ("eventid", "service.name"), "trace": ("insertid", "trace")}
_NANOSECONDS = {"instantepochsecond": "instantnanoofsecond", "timestampseconds": "timestampnanos"}
_WINDOWS = frozenset({"providername", "eventid", "leveldisplayname"})
_AZURE = frozenset({"itemtype", "cloudrolename", "approlename"})
_PYTHON = frozenset({"levelno", "asctime", "funcname", "lineno"})
_NO_LEVEL = ("default", "unknown", "none", "notset", "unspecified", "null")
# Parts of names, for the loggers that nest these fields or have words of their own for them.
_TIME_LIKE = r"^timestamp|timestamp$|epoch|unix"
_LEVEL_LIKE = r"(?:level|severity|lvl|级别|等级)(?:name|str|text|label|)$"
_DATED = r".{0,4}\d+[-/.]\w+[-/.]\d+.\d\d?:\d\d"
_EVIDENT_LEVELS = ("DEBUG", "INFO", "WARN", "WARNING", "ERROR", "FATAL")  # a level under any name
_number = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,9})?").fullmatch
_decode = json.JSONDecoder().raw_decode


class _Plan(NamedTuple):
    """Which keys may hold what, for one set of keys."""

    roles: dict[str, list[str]]
    resource: list[tuple[str, list[str]]]
    named: dict[str, str]  # a normalised name -> its key
    split_time: tuple[str, str] | None  # the keys of a date and of its time of day
    error: ErrorKeys | None


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@cache
def names_for(*roles: str) -> set[str]:
    return {name for role in roles for name in _NAMES[role].split() if len(name) > 1}


def known_names() -> set[str]:
    return names_for("time", "level", "message")


def typed(text: str) -> object:
    """A number if the text is plainly one, so that it compares as one in a query."""
    if text[-1:].isdigit() and (match := _number(text)):
        return float(text) if match[1] else int(text)
    return text


def parse_object(text: str) -> Json | None:
    try:
        value, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and (end == len(text) or text[end:].isspace()) else None


def leading_fields(text: str) -> Json:
    """The simple fields at the start of a JSON object that is cut short or otherwise malformed."""
    match = compiled(r'\{(?: ?"[^"]*": ?(?:"[^"\\]*"|[\w.+-]+),)+').match(text, 0, 4000)
    return (match and parse_object(match[0][:-1] + "}")) or {}


def parse_logfmt(text: str) -> Json | None:
    if "\t" in text and compiled(r"[a-z_]+:[^\t]*(?:\t[a-z_]+:[^\t]*){2,}").fullmatch(text):  # its cousin LTSV
        return dict(pair.split(":", 1) for pair in text.split("\t"))
    if not compiled(r"[A-Za-z_@][\w.@/-]*=").match(text):
        return None
    fields: Json = {}
    words = []
    pair = compiled(r"""([^\s="]+)=("[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'(?!\S)|\S*)|(\S+)""")
    for key, value, word in pair.findall(text):
        if word:
            words.append(word)
        elif len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
            fields[key] = _unquoted(value)
        else:
            fields[key] = value
    if len(fields) < 2 or len(words) > 2 * len(fields):
        return None
    if words:
        fields["log.words"] = " ".join(words)
    return fields


class Fields:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def from_json(self, document: Json, line: int, text: str | None = None) -> Record:
        return self._record(_flattened(document, "", {}), line, text or document, False)

    def from_text(self, fields: Json, line: int, text: str) -> Record:
        """For formats in which every value is text."""
        return self._record(fields, line, text, True)

    def _record(self, fields: Json, line: int, whole: str | Json, untyped: bool) -> Record:
        """Takes what it understands out of `fields`; the rest are the attributes."""
        plan = _plan(tuple(fields))
        time = self._time(fields, plan)
        level, number = _level(fields, plan)
        message = _message(fields, plan)
        resource = {}
        for role, keys in plan.resource:
            if name := _first_text(fields, keys):
                resource[role] = name
        trace = _first_id(fields, plan.roles["trace"]) if plan.roles["trace"] else None
        span = _first_id(fields, plan.roles["span"]) if plan.roles["span"] else None
        if message and message[0] == "{" and (inner := parse_object(message)):  # a shipper's record around a logger's
            inner_fields = _flattened(inner, "", {})
            inner_plan = _plan(tuple(inner_fields))
            inner_level = _level(inner_fields, inner_plan)
            level, number = inner_level if inner_level[0] else (level, number)
            message = _message(inner_fields, inner_plan) or message
            trace = trace or _first_id(inner_fields, inner_plan.roles["trace"])
            if inner_plan.error:
                add_exception(inner_fields, inner_plan.error)
            fields = {**inner_fields, **fields}
        if level is None:
            level = _unstated_level(fields, plan, message) or self._unknown_level(fields, plan)
        if plan.error:
            add_exception(fields, plan.error)
        if untyped:
            fields = {key: typed(value) if isinstance(value, str) else value for key, value in fields.items()}
        body = message if message is not None else whole if isinstance(whole, str) else compact(whole)
        stream = self._origin.stream(level, resource, number)
        record = Record(time, stream, line, body, compact(fields) if fields else None)
        record.trace_id, record.span_id = trace, span
        return record

    def _unknown_level(self, fields: Json, plan: _Plan) -> str | None:
        """A level that has no number is never counted as an error, so the user must hear of it."""
        level = _first_text(fields, [key for key in plan.roles["level"] if normalised(key) != "priority"])
        if level and level.lower() not in _NO_LEVEL:
            self._origin.notes.setdefault("UnknownLevels", level)
        return level

    def _time(self, fields: Json, plan: _Plan) -> int | None:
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
        # Under names that nobody else uses, a full date and time, in one field or two, is still the best there is.
        texts = [value for value in fields.values() if isinstance(value, str) and len(value) < 80]
        dated = filter(compiled(_DATED).match, chain(texts, map(" ".join, zip(texts, texts[1:]))))
        return next(filter(None, map(read, dated)), None)


@lru_cache(maxsize=2048)
def _plan(keys: tuple[str, ...]) -> _Plan:
    named = {normalised(key): key for key in reversed(keys)}
    roles = {role: [named[name] for name in names.split() if name in named] for role, names in _NAMES.items()}
    for name, (companion, role) in _BESIDE.items():
        if name in named and companion in named:
            roles[role].append(named[name])
    if "host" in named and not named.keys().isdisjoint(("method", "requestmethod", "request", "path", "uri")):
        roles["host.name"].remove(named["host"])  # the site that was asked for, not the machine
    for role, like in (("time", _TIME_LIKE), ("maybe level", _LEVEL_LIKE)):
        roles[role] += [key for key in keys if compiled(like).search(normalised(key)) and key not in roles[role]]
    split = next(
        ((named[a], named[b]) for a, b in (("date", "time"), ("日期", "时间")) if {a, b} <= named.keys()), None
    )
    return _Plan(roles, [(role, roles[role]) for role in _RESOURCE if roles[role]], named, split, error_keys(named))


def _level(fields: Json, plan: _Plan) -> tuple[str | None, int | None]:
    """The level's text, and its severity number where the text does not give it."""
    keys = plan.roles["level"]
    for key in keys:
        if isinstance(fields[key], str) and severity_number(fields[key]):
            return fields.pop(key).strip(), None
    for key in keys:
        number = typed(fields[key]) if isinstance(fields[key], str) else fields[key]
        if type(number) is int and (scale := _scale(normalised(key), number, plan)):
            del fields[key]
            return level_on_scale(scale, number), number if scale == "otel" else None
    for key in plan.roles["maybe level"]:
        value = fields.get(key)
        if isinstance(value, str) and value.lower() not in FIELD_ONLY and severity_number(value):
            if len(key) < 3:
                return fields.pop(key), None
            if len(value) > 2 or not value.isascii():  # a letter under such a name is more likely a code
                return value, None
    return None, None


def _scale(name: str, number: int, plan: _Plan) -> str | None:
    if name == "severitynumber":
        return "otel" if 0 < number <= HIGHEST else None
    if name == "priority" and not any("syslog" in other or "realtime" in other for other in plan.named):
        return None  # a job's priority, more likely than a log's
    if name == "severitylevel" and not _AZURE.isdisjoint(plan.named):
        return "azure"
    if number < 8:
        return "windows" if name == "level" and not _WINDOWS.isdisjoint(plan.named) else "syslog"
    if number < 100:
        return "pino" if _PYTHON.isdisjoint(plan.named) else "python"
    return "monolog" if number < 1000 else "log4j"


def _unstated_level(fields: Json, plan: _Plan, message: str | None) -> str | None:
    if plan.named.get("t") == "@t":
        return "Information"  # Serilog's compact format leaves this level out
    if message and (level := implied_level(message)):
        return level
    for key in plan.roles["status"]:
        if level := level_of_status(fields.get(key)):
            return level
    return next((value for value in fields.values() if value in _EVIDENT_LEVELS), None)


def _message(fields: Json, plan: _Plan) -> str | None:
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


def _unquoted(value: str) -> Any:
    if "\\" in value:
        with suppress(ValueError):
            return json.loads(value, strict=False)
    return value[1:-1]
