"""Packages installed, upgraded and removed, from the logs of dpkg, dnf, yum and pacman."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_LOG, SERVICE
from ..core.replies import Row
from ..core.windows import MINUTE, Window
from ..core.wording import first_few
from ..logs.event_ids import EVENT_KEY, event_id
from ..telemetry.fields import matches
from ..telemetry.places import MESSAGE, has_any
from .lines import LINE, LINE_HOST
from .privileges import MOST_GROUPS, Activities, Activity, any_of
from .selection import Selection

INSTALLED, UPGRADED, REMOVED = ACTIONS = "package-installed", "package-upgraded", "package-removed"
_ONE_RUN = 2 * MINUTE  # between the packages of one command, at most
_MOST_NAMED = 6  # packages in a row's detail


class _Form(NamedTuple):
    action: str
    pattern: str  # for the end of the line
    detail: str


_IN_DPKG = r"(?P<name>[a-z0-9][a-z0-9+.-]+):[a-z0-9-]+"
_VERSION = r"\d\S*"
_RPM = r"(?P<name>\S+-\d\S*)\.(?:noarch|x86_64|aarch64|armv\w+|i\d86|ppc64le|s390x|riscv64)"
# Their service, where the loader has taken the header off.
_IN_YUM = r"(?:yum(?:\[\d+\])?:|: [A-Z][a-z]{2} \d\d [\d:]{8})"
_IN_PACMAN = r"(?:pacman:|\[ALPM\]|\[PACMAN\])"
_FORMS = (
    _Form(INSTALLED, rf" install {_IN_DPKG} (?:<none>|{_VERSION}) (?P<new>{_VERSION})", "{name} {new}"),
    _Form(UPGRADED, rf" upgrade {_IN_DPKG} (?P<old>{_VERSION}) (?P<new>{_VERSION})", "{name} {old} -> {new}"),
    _Form(REMOVED, rf" (?:remove|purge) {_IN_DPKG} (?P<old>{_VERSION}) <none>", "{name} {old}"),
    # dnf's `Upgraded:` names the package that went, and yum's `Updated:` the one that came.
    _Form(INSTALLED, rf"\bInstalled: {_RPM}", "{name}"),
    _Form(UPGRADED, rf"\b(?:Upgrade|Updated|Downgrade): {_RPM}", "{name}"),
    _Form(REMOVED, rf"\bErased?: {_RPM}", "{name}"),
    _Form(REMOVED, rf"{_IN_YUM} Erased: (?P<name>[\w.+-]+)", "{name}"),  # an older yum gives the name alone
    _Form(INSTALLED, rf"{_IN_PACMAN} installed (?P<name>\S+) \((?P<new>\S+)\)", "{name} {new}"),
    _Form(UPGRADED, rf"{_IN_PACMAN} (?:up|down)graded (?P<name>\S+) \((?P<both>\S+ -> \S+)\)", "{name} {both}"),
    _Form(REMOVED, rf"{_IN_PACMAN} removed (?P<name>\S+) \((?P<old>\S+)\)", "{name} {old}"),
)
_HINTS = ("install", "upgrade", "downgrade", "updated: ", "remove", "purge ", "erase")


def read(ctx: Context, window: Window, selection: Selection) -> Activities:
    """The packages of one run are one activity, since a system's upgrade has hundreds."""
    forms = [form for form in _FORMS if selection.allows(user="", action=form.action)]
    if not forms:
        return Activities([], truncated=False)
    pipeline = f"""
        | where {IS_LOG} and {has_any(MESSAGE, _HINTS)}
        {selection.records}
        | extend line = strcat({SERVICE}, ': ', {LINE})
        | where {matches("line", any_of(form.pattern for form in forms) + "$")}
        | project timestamp, line, host = {LINE_HOST}, event_key = {EVENT_KEY}
        | sort by timestamp desc"""
    table = ctx.query(pipeline, window, MOST_GROUPS)
    changes: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in reversed(table.rows):
        for form in forms:
            if found := re.search(form.pattern + "$", row["line"]):
                detail = form.detail.format(**found.groupdict())
                changes[row["host"] or "", form.action].append({**row, "detail": detail})
                break
    runs = [_activity(host, action, run) for (host, action), rows in changes.items() for run in _runs(rows)]
    return Activities(runs, table.truncated)


def _runs(rows: list[Row]) -> Iterator[list[Row]]:
    run = rows[:1]
    for row in rows[1:]:
        if row["timestamp"] - run[-1]["timestamp"] > _ONE_RUN:
            yield run
            run = []
        run.append(row)
    yield run


def _activity(host: str, action: str, run: list[Row]) -> Activity:
    # Libraries come along with the programs that someone asked for, so they are named last.
    packages = sorted({row["detail"] for row in run}, key=lambda name: (name.startswith("lib"), name))
    return Activity(
        host=host,
        user="",
        action=action,
        detail=first_few(packages, _MOST_NAMED),
        times=len(packages),
        first_seen=run[0]["timestamp"],
        last_seen=run[-1]["timestamp"],
        log_event_id=event_id(run[-1]["event_key"]),
    )
