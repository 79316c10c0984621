"""Text headers with a fixed form. Headers that are only a time and a level in some order are left to headers.py."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from json.encoder import encode_basestring
from typing import NamedTuple

from .field_syntax import typed
from .line_fields import appended_fields, fields_in
from .records import Json, Origin, Record, compact
from .scales import SYSLOG, level_of_status
from .times import SECOND, from_epoch, stamp_pattern, within_minute
from .wording import FACILITY, LEVEL, compiled, implied_level, level_among, ungrouped


class Form(NamedTuple):
    """Groups other than epoch, tai, level, pri, mark, host, service, data and message become attributes."""

    clue: str  # a cheap pattern, so that the full one is compiled only for a file that may need it
    stamp: str | None  # the kind of time that STAMP stands for
    pattern: str
    weak: bool = False  # ordinary sentences can match, so most of a file's lines must
    one_line: bool = False  # what follows a record is no part of it

    def opens_with_stamp(self) -> bool:
        return self.pattern.removeprefix(f"(?:{_PRI})?").startswith("STAMP")


_PRI = r"(?:\d+ )?<(?P<pri>\d{1,3})>"
# With no host before it, a capitalised word such as yum's `Installed:` opens a message, and names no program.
_SYSLOG_SENDER = (
    rf" (?!\[?{LEVEL}\]?:? |[A-Z][a-z]+: )"
    rf"(?:(?!{FACILITY}\.[a-z]+ )(?P<host>\w[\w.:-]*(?<!:)) (?!{FACILITY}\.[a-z]+ [\[(]))?"
    rf"(?:<?{FACILITY}\.(?P<level>debug|info|notice|warn|warning|err|error|crit|alert|emerg)>? )?"
    rf"(?!{LEVEL}:)(?P<service>[\w/(%.][^\s\[:]{{0,80}}(?:|(?: [A-Z]\w*){{1,4}}(?=\[\d)))"
    r"(?:\[(?P<pid>[^\]\s]+)\])?(?: \([^)]*\))?(?: <(?P<mark>\w+)>)?:(?: |$)(?P<message>.*)"
)
_QUOTED = r'[^"\\]*(?:\\.[^"\\]*)*'
_REDIS = r"(?:\[?(?P<pid>\d+)(?:\]|:(?P<role>[MCSX])) |)STAMP (?P<mark>[-.*#]) (?P<message>.*)"
_DMESG_NAMES = rf"(?P<facility>{FACILITY}) *:(?P<level>{'|'.join(SYSLOG)}|warn) *: "
_UPTIME = r"\[ *(?P<uptime>\d+\.\d+)\] ?"
FORMS = {
    "access": Form(
        r'\S+ \S+ .{0,200}?\[\d\d/\w{3}/\d{4}[^\]]*\] "',
        "day-name",
        r"(?:(?P<site>\S+) (?=[\da-f.:]+ \S+ \S+ \[))?(?P<client>(?:[^\s,]+, ){0,9}\S+) \S+ (?P<user>[^\[:]{1,100}) "
        rf'\[STAMP\] (?P<message>"(?:(?P<method>[A-Z]+) (?P<path>[^\s"]+)(?=[ "]))?{_QUOTED}" (?P<status>\d{{3}}))'
        rf'(?: (?P<bytes>\d+|-))?(?: "(?P<referer>{_QUOTED})" "(?P<user_agent>{_QUOTED})")? ?(?P<rest>.*)',
        one_line=True,
    ),
    # An HTTP request, whose status is -1 if it was never answered; a TCP session; or a connection that failed.
    "haproxy": Form(
        r"\S+:\d+ \[\d\d/\w{3}/\d{4}\S+\] (?:\S+ \S+/\S+ -?\d+/|\S+/\S+: )",
        "day-name",
        r"(?P<client>\S+):(?P<port>\d+) \[STAMP\] (?P<message>(?:\S+ \S+ (?:-?\d+/){4}\+?\d+ (?P<status>\d{3}) |).*)",
        one_line=True,
    ),
    "haproxy-stderr": Form(
        r"\[[A-Z]+\] +(?:\d{3}/\d{6} )?\(\d+\) : ",
        None,
        r"\[(?P<level>NOTICE|WARNING|ALERT)\] +(?:\d{3}/\d{6} )?\((?P<pid>\d+)\) : (?P<message>.*)",
    ),
    "gin": Form(
        r"\[GIN\] ",
        "iso",
        r"\[GIN\] STAMP \| +(?P<status>\d{3}) +\| +(?P<duration>\S+) \| +(?P<client>\S*) \| *(?P<message>.*)",
    ),
    "uwsgi": Form(
        r"\[pid: \d+\|app: ",
        "syslog",
        r"\[pid: (?P<pid>\d+)[^\]]*\] (?P<client>\S+) \([^)]*\) \{[^}]*\} \[STAMP\] "
        r"(?P<message>.*? \(HTTP/[\d.]+ (?P<status>\d{3})\).*)",
    ),
    "syslog-5424": Form(
        r"(?:\d+ )?<\d+>1 ",
        "iso",
        rf"{_PRI}1 (?:STAMP|-) (?P<host>\S+) (?P<service>\S+) (?P<pid>\S+) (?P<msgid>\S+) "
        rf'(?:-|(?P<data>(?:\[(?:[^\]"]|"{_QUOTED}")*\])+))? ?\ufeff?(?P<message>.*)',
    ),
    "syslog": Form(r"(?:<\d+>)?[A-Z][a-z]{2} ", "syslog", rf"(?:{_PRI})?STAMP{_SYSLOG_SENDER}", weak=True),
    "syslog-iso": Form(
        r"(?:<\d+>)?\d{4}-\d\d-\d\dT\S+ (?:\S+ ){0,2}\S+:(?: |$)",
        "iso",
        rf"(?:{_PRI})?STAMP{_SYSLOG_SENDER}",
        weak=True,
    ),
    "glog": Form(r"[IWEF]\d{4}", "glog", r"(?P<level>[IWEF])STAMP +(?P<pid>\w+) (?P<caller>[^\]]+)\] ?(?P<message>.*)"),
    "logcat": Form(
        r"\d\d-\d\d \S+ [ \d]*[VDIWEFA][ /]",
        "no-year",
        r"STAMP +(?:(?P<pid>\d+) +(?P<thread>\d+) )?(?P<level>[VDIWEFA])[ /](?P<logger>.{0,100}?) {0,40}(?:\( *\d+\))?:"
        r"(?: |$)(?P<message>.*)",
    ),
    "logcat-brief": Form(
        r"[VDIWEFA]/", None, r"(?P<level>[VDIWEFA])/(?P<logger>[^(]{0,100}?) {0,40}\( *(?P<pid>\d+)\): ?(?P<message>.*)"
    ),
    "redis": Form(r"\d+:[MCSX] |\[\d+\] \d\d ", "day-name", _REDIS),
    "redis-no-year": Form(r"(?:\d+:[MCSX] |\[\d+\] |)\d\d [A-Z][a-z]{2} \d\d:", "day-name-no-year", _REDIS),
    "redis-signal": Form(
        r"\[?\d+(?::| \| )signal.handler",
        "epoch",
        r"\[?(?P<pid>\d+)(?::| \| )signal.handler\]? \(STAMP\) (?P<message>.*)",
    ),
    # dmesg -x names the facility and the level, and -r gives their number. Either may have a clock time or the uptime.
    "dmesg": Form(_DMESG_NAMES, "syslog", rf"{_DMESG_NAMES}(?:\[STAMP\] |{_UPTIME}|(?!\d{{4}}-))(?P<message>.*)"),
    "dmesg-iso": Form(_DMESG_NAMES, "iso", rf"{_DMESG_NAMES}STAMP (?P<message>.*)"),
    "dmesg-raw": Form(r"<\d+>\[ *\d+\.", None, rf"{_PRI}{_UPTIME}(?P<message>.*)"),
    "kmsg": Form(r"\d+,\d+,\d+,[-c+]", None, r"(?P<pri>\d{1,3}),\d+,(?P<uptime_us>\d+),[^;]*;(?P<message>.*)"),
    # MariaDB's crash handler, its wrapper and its slow log still write the time as MySQL 5.5 did.
    "mysql-old": Form(
        r"\d{6} [ \d]\d:\d\d:\d\d [\[m]",
        "packed",
        r"STAMP (?:\[(?P<level>Note|Warning|ERROR)\] |(?=mysqld_safe ))(?P<message>.*)",
    ),
    "mysql-old-slow": Form(r"# Time: \d{6} ", "packed", r"# Time: STAMP(?P<message>.*)"),
    "postgres": Form(
        r"\d{4}-.{15,200}?[A-Z\d]:  ",
        "iso",
        r"STAMP[ :]*(?:\[(?P<pid>\d+)(?:-\d+)?\]:? ?)?(?P<session>[^\"]{0,160}?) ?\b(?:(?P<level>LOG|ERROR|FATAL|PANIC"
        r"|WARNING|NOTICE|INFO|DEBUG\d?):  |(?=(?:DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION):  ))(?P<message>.*)",
        weak=True,
    ),
    "mongodb": Form(
        r"\d{4}-\S+ [DIWEF]\d? +[A-Z_-]+ +\[",
        "iso",
        r"STAMP (?P<level>\w+) +(?P<component>\S+) +\[(?P<thread>[^\]]*)\] (?P<message>.*)",
    ),
    "macos": Form(
        r"\d{4}-\S+ \S+ 0x\w+ +\w+ +0x",
        "iso",
        r"STAMP (?P<thread>\w+) +(?P<level>\w+) +\w+ +(?P<pid>\d+) +\d+ +(?P<service>[^:]{1,80}): (?P<message>.*)",
    ),
    "dotnet": Form(
        r"(?:trce|dbug|info|warn|fail|crit): \S+\[",
        None,
        r"(?P<level>\w+): (?P<logger>[^\s\[]+)\[(?P<event_id>-?\d+)\] ?(?P<message>.*)",
    ),
    "zap": Form(r"1\.\d+e\+09\t", None, r"(?P<epoch>\S+)\t(?P<level>\w+)\t(?P<message>.*)"),
    "audit": Form(
        r"(?:node=\S+ )?type=\w+ msg=audit\(",
        "epoch",
        r"(?:node=(?P<host>\S+) )?type=(?P<type>\w+) msg=audit\(STAMP:(?P<serial>\d+)\): ?(?P<message>.*)",
        one_line=True,
    ),
    "rails": Form(
        r'(?:\[[^\]]*\] ){0,4}(?:Started [A-Z]+ "|Completed \d{3} )',
        "iso",
        r"(?P<message>(?:\[[^\]]*\] ){0,4}"
        r'(?:Started \w+ "[^"]*" for \S+ at STAMP|Completed (?P<status>\d{3}) .* in \d.*))',
    ),
    "kibana": Form(
        r" {0,6}[a-z]{3,7} +\[\d\d:\d\d:\d\d\.\d{3}\] \[",
        "no-date",
        r" *[a-z]+ +\[STAMP\] (?P<tags>(?:\[[^\]\s]+\])+) (?P<message>.*)",
    ),
    # The TAI64N label of daemontools, runit and s6.
    "tai64n": Form(r"@40000000", None, r"@40000000(?P<tai>[\da-f]{16}) (?P<message>.*)"),
    "zabbix": Form(r" *\d+:\d{8}:\d{6}", "all-packed", r" *(?P<pid>\d+):STAMP (?P<message>.*)"),
    "erlang": Form(r"=[A-Z]+ REPORT=", "day-name", r"=(?P<mark>[A-Z]+) REPORT=+ STAMP =+(?P<message>.*)"),
    "xorg": Form(r"\[ *[\d.]+\] \([-=*IWEN]{2}\) ", None, r"\[ *(?P<uptime>[\d.]+)\] \((?P<mark>..)\) (?P<message>.*)"),
    # The first line of a block: MySQL's slow log, apt's history and terminal logs.
    "block": Form(r"# Time: |Start-Date: |Log started: ", "iso", r"[^:]+: STAMP(?P<message>.*)"),
}
# One pattern for all, since every line of a stack trace or a message is tried against them.
EVIDENT_CLUES = "|".join(ungrouped(form.clue) for form in FORMS.values() if not form.weak)
_MARKS = {".": "debug", "-": "verbose", "*": "notice", "#": "warning"}  # Redis
_MARKS |= {"PROGRESS": "info", "CRASH": "error", "SUPERVISOR": "error"}  # Erlang
_MARKS |= {"WW": "warning", "EE": "error", **dict.fromkeys(("II", "NI", "--", "==", "**"), "info")}  # Xorg
_TAI_AHEAD_SECONDS = 10  # as these tools count it, with no leap seconds after 1972
_RESOURCE_GROUPS = (("service", "service.name"), ("host", "host.name"))


@cache
def full_pattern(name: str) -> str:
    form = FORMS[name]
    return form.pattern.replace("STAMP", stamp_pattern(form.stamp)) if form.stamp else form.pattern


def fits(name: str, row: str) -> bool:
    return bool(compiled(FORMS[name].clue).match(row) and compiled(full_pattern(name)).match(row))


def count_fitting(name: str, rows: list[str]) -> int:
    return sum(fits(name, row) for row in filter(compiled(FORMS[name].clue).match, rows))


class FormParser:
    def __init__(self, name: str, origin: Origin) -> None:
        self._name, self._stamp, self._origin = name, FORMS[name].stamp, origin
        self._clue = compiled(FORMS[name].clue).match

    @cached_property
    def _match(self) -> Callable[[str], re.Match[str] | None]:
        return compiled(full_pattern(self._name)).match

    def parse(self, row: str, line: int) -> Record | None:
        match = self._clue(row) and self._match(row)
        if not match:
            return None
        fields: Json = match.groupdict()
        take = fields.pop
        time = None
        if self._stamp:
            minute, second, fraction, after = take("minute"), take("second"), take("fraction"), take("after")
            if minute and (time := self._origin.calendar.minute(self._stamp, minute, after, row)) is not None:
                time += within_minute(second, fraction)
        elif epoch := take("epoch", None):
            time = from_epoch(float(epoch))
        elif label := take("tai", None):
            time = (int(label[:8], 16) - _TAI_AHEAD_SECONDS) * SECOND + int(label[8:], 16)
        message = take("message").rstrip()
        level = _stated_level(fields) or implied_level(message)
        resource = {}
        for group, key in _RESOURCE_GROUPS:
            if (name := take(group, None)) and name != "-":
                resource[key] = name
        if data := take("data", None):
            fields.update(compiled(rf'([^\s="\[]+)="({_QUOTED})"').findall(data))
        return Record(time, self._origin.stream(level, resource), line, message, _attributes(fields, row))


def _attributes(fields: Json, row: str) -> str | None:
    """Joined from each field's own JSON, which is mostly known already."""
    if fields.get("session", "").strip():  # PostgreSQL's prefix, which each site sets for itself
        own = {key: typed(text) for key, text in fields.items() if text and text != "-"}
        return compact({**own, **appended_fields(fields["session"].replace(",", " ")), **fields_in(row)})
    members = list(filter(None, map(_member, fields, fields.values())))
    if rest := fields.get("rest"):
        members += [member for key, member in _appended_members(rest) if fields.get(key) in (None, "", "-")]
    return "{" + ",".join(members) + "}" if members else None


@lru_cache(maxsize=4096)
def _member(key: str, text: str | None) -> str:
    if not text or text == "-":
        return ""
    value = typed(text)
    return f"{encode_basestring(key)}:{encode_basestring(text) if value is text else value}"


@lru_cache(maxsize=4096)
def _appended_members(rest: str) -> list[tuple[str, str]]:
    return [(key, compact({key: value})[1:-1]) for key, value in appended_fields(rest).items()]


def _stated_level(fields: Json) -> str | None:
    if priority := fields.pop("pri", None):
        fields["facility"] = str(int(priority) // 8)
        return SYSLOG[int(priority) % 8]
    if mark := fields.pop("mark", None):
        return _MARKS.get(mark, mark)
    if "tags" in fields:
        return level_among(fields["tags"].strip("[]").split("]["))
    return level_of_status(fields["status"]) if "status" in fields else fields.pop("level", None)
