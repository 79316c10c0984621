"""sudo and su, changes to accounts, groups and passwords, and cron jobs, on Linux and Windows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_LOG, one_of
from ..core.replies import Row
from ..core.windows import SECOND, Instant, Window
from ..logs.event_ids import EVENT_KEY, event_id
from ..telemetry.fields import matches
from ..telemetry.places import has_any
from . import windows_events
from .lines import LINE, LINE_HOST, PROGRAM, WHOLE_RECORD, Hints, has_hints, message_of, repeats
from .selection import Selection

MOST_GROUPS = 2000
CRON_JOB, CRONTAB_CHANGED = "cron-job", "crontab-changed"
ROUTINE = (
    "sudo",
    "su",
    "run-as",
    "privileged-logon",
    CRON_JOB,
)  # these happen all day, and must not crowd out the rest


class _Form(NamedTuple):
    action: str
    pattern: str  # for the start of the message; its group `user` is who acted
    detail: str  # made of its other groups
    programs: str = ""  # a pattern for who writes it, where other programs use the same words


def _name(group: str) -> str:
    return rf"[\x27`]?(?P<{group}>[^\s\x27(,]+)\x27?"


_USER, _TARGET, _GROUP = _name("user"), _name("target"), _name("group")
_SUDO = r"(?:(?:HOST|TTY|PWD|CHROOT)=.*? ; )+USER=(?P<target>\S+) ; (?:[A-Z]+=.*? ; )*?COMMAND=(?P<command>.*)"
_OPENED = rf"session opened for user {_TARGET}\S* by (?P<user>[^\s(]*)\(uid=(?P<uid>\d+)"
_PKEXEC = r"\[USER=(?P<target>[^\]]*)\].*\[COMMAND=(?P<command>.*)\]"
_AS, _RAN = "as {target}", "as {target}: {command}"
_ACCOUNT_TOOLS = r"user(?:add|mod|del)|group(?:add|mod|del)|g?passwd|chpasswd|newusers|chage|chsh"

# The first that matches decides. Forms that give the same action and detail are lines of one event.
_FORMS = (
    _Form("sudo", rf"(?P<user>\S+) : {_SUDO}", _RAN),
    _Form("sudo-refused", rf"(?P<user>\S+) : (?P<reason>[^;=]+) ; {_SUDO}", _RAN + " ({reason})"),
    _Form("sudo", rf"(?P<user>\S+): Executing command {_PKEXEC}", _RAN),
    _Form("sudo-refused", rf"(?P<user>\S+): Error executing command as another user: .*?{_PKEXEC}", _RAN),
    _Form("sudo", r"(?P<user>\S+) ran command (?P<command>.*) as (?P<target>\S+) from ", _RAN, "doas"),
    _Form("sudo-refused", r"command not permitted for (?P<user>\S+): (?P<command>.*)", "{command}", "doas"),
    _Form("su", rf"pam_unix\(su(?:-l)?:session\): {_OPENED}", _AS),
    _Form("su", rf"(?:\(pam_unix\) )?{_OPENED}", _AS, "su"),
    _Form("su", r"\(to (?P<target>\S+)\) (?P<user>\S+) on ", _AS, "su"),
    _Form("su", r"Successful su for (?P<target>\S+) by (?P<user>\S+)", _AS),
    _Form("su-refused", r"FAILED SU \(to (?P<target>\S+)\) (?P<user>\S+) on ", _AS),
    _Form("su-refused", r"FAILED su for (?P<target>\S+) by (?P<user>\S+)", _AS),
    _Form("su-refused", r"BAD SU (?P<user>\S+) to (?P<target>\S+)", _AS),
    _Form(
        "su-refused",
        r"(?:pam_unix\S+ )?authentication failure; .* ruser=(?P<user>\S*) .* user=(?P<target>\S+)",
        _AS,
        "su",
    ),
    _Form("account-created", r"new user: name=(?P<target>[^,]+), (?P<rest>UID=.*?)(?:, from=.*)?$", "{target}: {rest}"),
    _Form("account-deleted", rf"delete user {_TARGET}$", "{target}", _ACCOUNT_TOOLS),
    _Form("group-created", r"new group: name=(?P<group>[^,]+), (?P<rest>GID=\d+)", "{group}: {rest}"),
    _Form("group-deleted", rf"removed group {_GROUP}", "{group}", _ACCOUNT_TOOLS),
    _Form("group-deleted", rf"group {_GROUP} removed$", "{group}", _ACCOUNT_TOOLS),
    _Form("group-changed", r"group changed in /etc/group \((?P<rest>.*)\)", "{rest}"),
    _Form("group-member-added", rf"add {_TARGET} to group {_GROUP}", "{target} to {group}", _ACCOUNT_TOOLS),
    _Form("group-member-added", rf"user {_TARGET} added by {_USER} to group {_GROUP}", "{target} to {group}"),
    _Form("group-member-removed", rf"delete {_TARGET} from group {_GROUP}", "{target} from {group}", _ACCOUNT_TOOLS),
    _Form("group-member-removed", rf"user {_TARGET} removed by {_USER} from group {_GROUP}", "{target} from {group}"),
    _Form("group-changed", rf"members of group {_GROUP} set by {_USER} to (?P<rest>.*)", "{group} now has {rest}"),
    _Form("password-changed", rf"pam_unix\(\S+:chauthtok\): password changed for {_TARGET}", "{target}"),
    _Form("password-changed", rf"password changed for {_TARGET}", "{target}", _ACCOUNT_TOOLS),
    _Form("password-changed", rf"password for {_TARGET} changed by {_USER}", "{target}", _ACCOUNT_TOOLS),
    _Form("password-changed", rf"change user {_TARGET} password", "{target}", _ACCOUNT_TOOLS),
    _Form("account-disabled", rf"lock user {_TARGET} password", "{target}", _ACCOUNT_TOOLS),
    _Form("account-enabled", rf"unlock user {_TARGET} password", "{target}", _ACCOUNT_TOOLS),
    _Form("account-changed", r"(?P<rest>changed? (?:user|password expiry) .*)", "{rest}", _ACCOUNT_TOOLS),
    _Form(CRONTAB_CHANGED, r"\((?P<user>\S+)\) REPLACE \((?P<target>\S+)\)$", "that of {target} was replaced"),
    _Form(CRONTAB_CHANGED, r"\((?P<user>\S+)\) DELETE \((?P<target>\S+)\)$", "that of {target} was deleted"),
)
# Read only when asked for, since cron writes most of a quiet server's log.
_CRON_FORM = _Form(CRON_JOB, r"\((?P<user>\S+)\) CMD \( *(?P<command>.*)\)$", "{command}")
_CRON_HINTS = {") CMD (": ()}
# Every record is tried on these first: a word, and those of which it must then have one too.
_FIELD_HINTS = {"UserName": (), "Audit": (), "winlog": ()}
_BODY_HINTS = {
    "COMMAND": (),
    "user": ("new user", "delete user", "lock user", "change user", "changed user", "UserName", "session opened"),
    "ruser=": ("tty=pts", "tty=/dev", "tty=tty", "tty= "),
    "group": (),
    "password": ("changed",),
    "(to ": (),
    " su ": (),
    "Account": (),
    ") ": (") REPLACE (", ") DELETE ("),
}

# Each action with its events. A group's events differ by its scope: global, local or universal.
_WINDOWS_ACTIONS = {
    "account-created": "4720",
    "account-enabled": "4722",
    "password-changed": "4723 4724",
    "account-disabled": "4725",
    "account-deleted": "4726",
    "account-changed": "4738 4781",
    "account-locked": "4740",
    "account-unlocked": "4767",
    "group-created": "4727 4731 4754",
    "group-deleted": "4730 4734 4758",
    "group-member-added": "4728 4732 4756",
    "group-member-removed": "4729 4733 4757",
    "run-as": "4648",
    "privileged-logon": "4672",
    "audit-log-cleared": "1102",
}
_BY_EVENT = {event: action for action, events in _WINDOWS_ACTIONS.items() for event in events.split()}
_ROUTINE_EVENTS = [event for event, action in _BY_EVENT.items() if action in ROUTINE]
_WINDOWS_HINTS = ("Account", *_FIELD_HINTS)


class Activity(NamedTuple):
    """One thing that someone did, however often."""

    host: str
    user: str  # who acted; empty where the line does not say
    action: str
    detail: str
    times: int
    first_seen: Instant
    last_seen: Instant
    log_event_id: str


class Activities(NamedTuple):
    found: list[Activity]
    truncated: bool


class _Reading(NamedTuple):
    """What a line says."""

    form: _Form | str  # or a Windows event's id
    user: str
    action: str
    detail: str


def read(ctx: Context, window: Window, selection: Selection) -> Activities:
    forms, hints = list(_FORMS), dict(_BODY_HINTS)
    if selection.asks_for(CRON_JOB):
        forms.append(_CRON_FORM)
        hints.update(_CRON_HINTS)
    table = ctx.query(_pipeline(selection.records, forms, hints), window, MOST_GROUPS)
    lines: dict[tuple[str, str, str, str], dict[object, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in table.rows:
        if said := _windows_event(row) if row["event"] else _linux_line(row, forms):
            lines[row["host"] or "", said.user, said.action, said.detail][said.form].append(row)
    found = [_activity(*key, list(by_form.values())) for key, by_form in lines.items()]
    wanted = [each for each in _without_second_names(found) if selection.allows(user=each.user, action=each.action)]
    return Activities(wanted, table.truncated)


def _without_second_names(found: Sequence[Activity]) -> Iterator[Activity]:
    """Of su's line and PAM's, one may name root, as after `sudo su`, or nobody. The other names who is logged in."""
    by_name: dict[tuple[str, str], list[Activity]] = defaultdict(list)
    for each in found:
        if each.action == "su" and each.user:
            by_name[each.host, each.detail].append(each)
    for activity in found:
        if activity.action == "su" and activity.user in ("root", ""):
            alike = [each for each in by_name[activity.host, activity.detail] if each is not activity]
            is_at_once = any(abs(each.last_seen - activity.last_seen) <= SECOND for each in alike)
            if is_at_once and activity.times <= sum(each.times for each in alike):
                continue
        yield activity


def _activity(host: str, user: str, action: str, detail: str, forms: Sequence[list[Row]]) -> Activity:
    rows = max(forms, key=lambda rows: sum(row["times"] for row in rows))
    newest = max(rows, key=lambda row: row["last_seen"])
    times, first_seen = sum(row["times"] for row in rows), min(row["first_seen"] for row in rows)
    return Activity(host, user, action, detail, times, first_seen, newest["last_seen"], event_id(newest["event_key"]))


def any_of(patterns: Iterable[str]) -> str:
    """One pattern for all, without their groups, whose names would clash."""
    return "(?:" + "|".join(re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in patterns) + ")"


def _pipeline(only: str, forms: Sequence[_Form], hints: Hints) -> str:
    text = "whole"
    group = f"coalesce({windows_events.data(text, 'TargetUserName')}, {windows_events.shown(text, 'Group Name:')})"
    of_a_group = one_of("event", [event for event, action in _BY_EVENT.items() if action.startswith("group")])
    known = "^" + any_of(form.pattern for form in forms)
    routine = "^" + any_of(form.pattern for form in forms if form.action in ROUTINE)
    return f"""
        | where {IS_LOG} and {has_hints(hints, _FIELD_HINTS)}
        {only}
        | extend message = {message_of(LINE)}, whole = {WHOLE_RECORD}
        | extend event = iff({has_any(text, _WINDOWS_HINTS)}, {windows_events.event_id(text)}, '')
        | where iff(isempty(event), {matches("message", known)}, {one_of("event", _BY_EVENT)})
        | summarize times = sum({repeats(LINE)}), first_seen = min(timestamp), last_seen = max(timestamp),
          event_key = take_any({EVENT_KEY})
          by host = {LINE_HOST}, program = {PROGRAM}, event, message = iff(isempty(event), message, ''),
          subject = iff(isempty(event), '', {windows_events.subject(text)}),
          target = case(isempty(event), '', {of_a_group}, {group}, {windows_events.target(text)}),
          member = iff({of_a_group}, {windows_events.member(text)}, '')
        | where not({one_of("event", _ROUTINE_EVENTS)} and {windows_events.is_windows_own("subject")})
        | extend routine = iff({one_of("event", _ROUTINE_EVENTS)} or {matches("message", routine)}, 1, 0)
        | sort by routine asc, last_seen desc"""


def _linux_line(row: Row, forms: Sequence[_Form]) -> _Reading | None:
    """None if another program wrote the same words."""
    message = row["message"] or ""
    if message.endswith("]") and message.count("]") > message.count("["):  # the end of a folded repeat
        message = message[:-1]
    program = (row["program"] or "").rpartition("/")[2].removesuffix("(pam_unix)")
    for form in forms:
        if (found := re.match(form.pattern, message)) and re.fullmatch(form.programs or ".*", program):
            parts = found.groupdict("")
            user = parts.get("user") or ("root" if parts.get("uid") == "0" else "")
            return _Reading(form, user, form.action, form.detail.format(**parts))
    return None


def _windows_event(row: Row) -> _Reading:
    action, target = _BY_EVENT[row["event"]], row["target"] or ""
    details = {
        "group-member-added": f"{row['member']} to {target}",
        "group-member-removed": f"{row['member']} from {target}",
        "run-as": f"as {target}",
        "privileged-logon": "logged on with an administrator's privileges",
        "audit-log-cleared": "the Security log",
    }
    return _Reading(row["event"], row["subject"] or "", action, details.get(action, target))
