"""Which of a record's keys may hold its time, level, message and so on, judged by their names alone."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from .exceptions import ErrorKeys, error_keys
from .wording import compiled

# What loggers and exporters call each thing, best first. Names are compared in lower case, without punctuation.
_NAMES = {
    "time": "timestamp time ts t tdate datetime dateandtime realtimetimestamp eventtime timecreated timegenerated "
    "timecreatedsystemtime asctime timemillis instantepochsecond timestampseconds timeunixnano recordtimetimestamp "
    "timeiso8601 timelocal logtime timestamputc timeutc utctime startutc starttime date created "
    "createdat loggedat startedat when 时间 日期",
    "level": "level severity loglevel levelname severitytext lvl leveldisplayname errorseverity recordlevelname "
    "severitylevel sev priority levelno severitynumber levelvalue 级别 日志级别 等级",
    "tags": "tags labels",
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
_ROLE_BESIDE_ANOTHER = {
    "name": ("v", "service.name"),
    "source": ("eventid", "service.name"),
    "trace": ("insertid", "trace"),
}
# Names that tell which scale a level's small number is on, if a record has all of one group.
_SCALE_SIGNS = {
    "azure": ("severitylevel itemtype", "severitylevel cloudrolename", "severitylevel approlename"),
    "dotnet": ("loglevel category", "loglevel eventid", "level messagetemplate"),
    "windows": ("level providername", "level eventid", "level leveldisplayname"),
    "nextcloud": ("level reqid app", "level reqid remoteaddr"),
    "syslog": ("shortmessage", "facility", "syslogfacility"),
}
GUESSED = "guessed"  # in place of a scale, where no name tells which it is
# Parts of names, for the loggers that nest these fields or have words of their own for them.
_TIME_LIKE = r"^timestamp|timestamp$|epoch|unix"
_LEVEL_LIKE = r"(?:level|severity|lvl|级别|等级)(?:name|str|text|label|)$"


class Plan(NamedTuple):
    """Which keys may hold what, for one set of keys."""

    roles: dict[str, list[str]]
    resource: list[tuple[str, list[str]]]
    named: dict[str, str]  # a normalised name -> its key
    split_time: tuple[str, str] | None  # the keys of a date and of its time of day
    error: ErrorKeys | None
    inner: list[InnerRecord]
    small_scale: str  # of a level that is a small number


class InnerRecord(NamedTuple):
    """A nested object with a level of its own."""

    name: str
    level: str  # the keys, as flattened
    message: str | None


@lru_cache(maxsize=4096)
def normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@cache
def names_for(*roles: str) -> set[str]:
    return {name for role in roles for name in _NAMES[role].split() if len(name) > 1}


def known_names() -> set[str]:
    return names_for("time", "level", "message")


@lru_cache(maxsize=2048)
def plan_for(keys: tuple[str, ...]) -> Plan:
    named = {normalised(key): key for key in reversed(keys)}
    roles = {role: [named[name] for name in names.split() if name in named] for role, names in _NAMES.items()}
    for name, (companion, role) in _ROLE_BESIDE_ANOTHER.items():
        if name in named and companion in named:
            roles[role].append(named[name])
    if "host" in named and not named.keys().isdisjoint(("method", "requestmethod", "request", "path", "uri")):
        roles["host.name"].remove(named["host"])  # the site that was asked for, not the machine
    for role, like in (("time", _TIME_LIKE), ("maybe level", _LEVEL_LIKE)):
        roles[role] += [key for key in keys if compiled(like).search(normalised(key)) and key not in roles[role]]
    split = next(
        ((named[a], named[b]) for a, b in (("date", "time"), ("日期", "时间")) if {a, b} <= named.keys()), None
    )
    signs = (scale for scale, groups in _SCALE_SIGNS.items() if any(named.keys() >= set(g.split()) for g in groups))
    small_scale = next(signs, GUESSED)
    if small_scale == "nextcloud" and "app" in named:
        roles["service.name"].remove(named["app"])  # a part of the one server, such as cron or files
    resource = [(role, roles[role]) for role in _RESOURCE if roles[role]]
    return Plan(roles, resource, named, split, error_keys(named), _inner_objects(keys), small_scale)


def _inner_objects(keys: Iterable[str]) -> list[InnerRecord]:
    levels: dict[str, str] = {}
    messages: dict[str, str] = {}
    for key in keys:
        parent, _, name = key.rpartition(".")
        if parent and normalised(name) in names_for("level"):
            levels.setdefault(parent, key)
        elif parent and normalised(name) in ("message", "msg"):
            messages.setdefault(parent, key)
    # A level alone, as in ECS's log.level, is the record's own; but CloudNativePG's audit records have no message.
    parents = [parent for parent in levels if parent in messages or parent == "record"]
    return [InnerRecord(normalised(parent), levels[parent], messages.get(parent)) for parent in parents]
