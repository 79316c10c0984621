"""Logins, privileged activity and probes of a web server."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.fitting import ROOM, leading, size
from ..core.queries import IS_LOG
from ..core.replies import Row
from ..core.results import Result
from ..core.tools import Param, Tool, tool
from ..core.windows import Instant, Window
from ..core.wording import counted, first_few
from .filter_params import KEYWORD, SERVICE, WHERE
from .fixed import WhyEmpty, because, listing, with_fields, without_blank

if TYPE_CHECKING:
    from ..access.footholds import Footholds
    from ..access.logins import Logins, Source, Target, Visits
    from ..access.privileges import Activity
    from ..access.probes import Answered, Prober
    from ..telemetry.filters import Filters

NOT_LOGGED = "(not logged)"
IN_A_NEW_ACCOUNT = "new-account-after-break-in"

_MOST_ROWS, _NAMES_IN_A_CELL, _ACCOUNTS_IN_AN_HOUR = 60, 3, 6
_ROWS_BYTES = ROOM - 900  # the notes are longer than most
_WIDTHS = {
    **dict.fromkeys(("top_user", "logged_in_as"), 40),
    **dict.fromkeys(("service", "user", "accounts"), 60),
    **dict.fromkeys(("client_ip", "example"), 80),
    **dict.fromkeys(("request", "logged_in"), 160),
    "detail": 240,
}
_UNSEEN = "An attack in a request's body or headers does not show, and a single request for rare software may not."
_NO_LOGINS = (
    "No line tells of a login in a form that is known here. That is no all-clear unless the auth log, the "
    "Security log or the application's own is among the data. systemd's journal must be exported first, with "
    "`journalctl -o json`. Look for other wording with search_logs."
)


def _why_none(filters: Filters, reason: str) -> WhyEmpty:
    def why(ctx: Context, window: Window) -> str:
        from ..access.selection import OfRecords
        from ..everyday.absence import why_nothing

        records = OfRecords(*filters)
        if not ctx.query(f"{records.stages(IS_LOG)} | project timestamp", window, 1).rows:
            return why_nothing(ctx, window, records, IS_LOG)
        return f"With these filters: {reason}"

    return why if any(filters) else because(reason)


def _idle_filters(ctx: Context, window: Window, filters: Filters) -> list[str]:
    from ..access.selection import OfRecords
    from ..everyday.absence import idle_filters

    return idle_filters(ctx, window, OfRecords(*filters), IS_LOG)


def _fitting(rows: list[Row], room: int = _ROWS_BYTES) -> list[Row]:
    return list(leading(rows[:_MOST_ROWS], room, lambda some: size(some, _WIDTHS)))


@tool(
    "Logins by source",
    "Has anyone BROKEN IN? Failed and good logins per address, worst first: brute force, spraying. by=user: who "
    "logged in, with password or key, and which names are guessed. by=hour: who logs in at what time of day. For "
    "what they did next use soc_privileged_activity.",
    "soc",
    [
        Param("by", "Default client_ip", default="client_ip", choices=("client_ip", "user", "hour")),
        SERVICE,
        Param("where", "Pairs: user=root host=db-1"),
    ],
    since="24h",
    doctor_calls={"": {}, "by user": {"by": "user"}, "by hour": {"by": "hour"}},
)
def soc_logins(ctx: Context, by: str, service: str | None, where: str | None, window: Window) -> Result:
    from ..telemetry.filters import Filters

    answer = {"client_ip": _logins_by_source, "user": _logins_by_user, "hour": _logins_by_hour}[by]
    return answer(ctx, window, Filters(service=service, where=where))


def _logins_by_source(ctx: Context, window: Window, filters: Filters) -> Result:
    from ..access import footholds, logins
    from ..access.selection import select

    found = logins.read(ctx, window, select(filters, "client_ip", "user"))
    suspects = footholds.find(ctx, window, found.sources)
    in_new_accounts = {each.key for each in suspects.in_new_accounts}
    sources = sorted(found.sources, key=lambda each: (not each.entry, each.key not in in_new_accounts))[:_MOST_ROWS]
    rows = [_login_row(each, each.key in in_new_accounts) for each in sources]
    rows = _fitting(without_blank(rows, "top_user", "accounts", "logged_in_as", "logged_in_at"))
    is_cut = found.truncated or len(rows) < len(found.sources)
    notes = [
        *_idle_filters(ctx, window, filters),
        *_login_notes(found, sources[: len(rows)]),
        *_foothold_notes(suspects),
    ]
    why = _why_none(filters, _NO_LOGINS)
    result = listing(ctx, window, rows, why, truncated=is_cut, kept="worst", notes=notes, widths=_WIDTHS)
    if found.truncated or not rows:
        return result
    totals = {
        "sources": len(found.sources),
        "failures": sum(each.failures for each in found.sources),
        "successes": sum(each.successes for each in found.sources),
    }
    return with_fields(result, **totals)


def _logins_by_user(ctx: Context, window: Window, filters: Filters) -> Result:
    from ..access import logins
    from ..access.selection import select

    targets, has_more = logins.read_targets(ctx, window, select(filters, "client_ip", "user"))
    rows = _fitting(
        without_blank([_target_row(each) for each in targets[:_MOST_ROWS]], "logged_in_from", "ssh_methods")
    )
    notes = ["A try whose lines name no account is left out. Whether a login is a break-in shows with by=client_ip."]
    notes += _idle_filters(ctx, window, filters)
    is_cut, kept = has_more or len(rows) < len(targets), "accounts that someone got into, and then the most tried"
    why = _why_none(filters, _NO_LOGINS)
    result = listing(ctx, window, rows, why, truncated=is_cut, kept=kept, notes=notes, widths=_WIDTHS)
    return result if has_more or not rows else with_fields(result, users=len(targets))


def _target_row(target: Target) -> Row:
    return {
        "user": target.user,
        "failures": target.failures,
        "successes": target.successes,
        "sources": target.sources,
        "logged_in_from": _some(target.entered_from),
        "ssh_methods": ", ".join(f"{method} x{logins}" for method, logins in target.ssh_methods.items()),
        "first_seen": target.first_seen,
        "last_seen": target.last_seen,
    }


def _logins_by_hour(ctx: Context, window: Window, filters: Filters) -> Result:
    from ..access import logins
    from ..access.selection import select

    visits, has_more = logins.read_visits(ctx, window, select(filters, "client_ip", "user"))
    hours = sorted({each.hour for each in visits})
    rows = [_hour_row([each for each in visits if each.hour == hour]) for hour in hours]
    notes = [
        f"Only logins that succeeded count. Hours are those of the zone {ctx.settings.zone.name}, which BERSERK_MCP_TZ "
        "sets. An hour's rarest accounts are named first; for one account give where='user=NAME'.",
        *_idle_filters(ctx, window, filters),
    ]
    why = _why_none(filters, "No login that succeeded is known here. For those that failed, leave `by` out.")
    return listing(ctx, window, rows, why, truncated=has_more, kept="rarest logins", notes=notes, widths=_WIDTHS)


def _hour_row(visits: Sequence[Visits]) -> Row:
    accounts = [f"{each.user or NOT_LOGGED} x{each.successes}" for each in visits]
    return {
        "hour": f"{visits[0].hour:02}:00",
        "successes": sum(each.successes for each in visits),
        "logged_in": first_few(accounts, _ACCOUNTS_IN_AN_HOUR),
        "logged_in_from": _some(list(dict.fromkeys(client for each in visits for client in each.clients))),
        "first_seen": min(each.first_seen for each in visits),
        "last_seen": max(each.last_seen for each in visits),
    }


def _some(names: Sequence[str]) -> str:
    """For a list that the query may have cut, so that how many more there are is unknown."""
    return ", ".join(names[:_NAMES_IN_A_CELL]) + (" and more" if len(names) > _NAMES_IN_A_CELL else "")


def _login_row(source: Source, is_in_a_new_account: bool) -> Row:
    return {
        "verdict": IN_A_NEW_ACCOUNT if is_in_a_new_account else source.verdict.value,
        "client_ip": source.client or NOT_LOGGED,
        "failures": source.failures,
        "successes": source.successes,
        "users": source.users,
        "top_user": source.top_user,
        "accounts": _some(source.accounts),
        "service": first_few(source.services, 2),
        "first_seen": source.first_seen,
        "last_seen": source.last_seen,
        "logged_in_as": source.entry.user if source.entry else None,
        "logged_in_at": Instant(source.entry.time) if source.entry else None,
    }


def _login_notes(found: Logins, shown: list[Source]) -> Iterator[str]:
    from ..access.login_queries import MANY_FAILURES
    from ..access.logins import MANY_ACCOUNTS, Verdict

    yield (
        f"{MANY_FAILURES} failures in a row are 'brute-force', and 'success-after-failures' if a login follows them. "
        f"Failures spread over {MANY_ACCOUNTS} or more accounts are a 'spray'. top_user failed most, and accounts are "
        "those that it got into."
    )
    if any(each.entry for each in shown):
        yield "See what that account did next with soc_privileged_activity."
    if any(each.verdict is not Verdict.OK and each.may_be_own_client for each in shown):
        yield "One account that keeps failing from inside may be a service with an outdated password, and no attack."
    if any(not each.client for each in shown):
        yield f"{NOT_LOGGED} is all clients whose address the lines lack. PostgreSQL needs %h in log_line_prefix."
    if any(each.is_pam_alone for each in shown):
        yield "Some sources have only PAM's lines, which give no address for a success, so a break-in would not show."
    strangers = [each for each in found.sources if each.verdict is Verdict.OK and not each.successes]
    if len(strangers) >= 2 * MANY_FAILURES:
        failures = counted(sum(each.failures for each in strangers), "failure")
        yield f"{len(strangers):,} 'ok' sources never got in, with {failures} in all: scanners, or one spread attack."
    if found.unordered:
        yield f"For {counted(found.unordered, 'source')} the order of failures and successes was not read. Filter."


def _foothold_notes(suspects: Footholds) -> Iterator[str]:
    if suspects.in_new_accounts:
        yield f"'{IN_A_NEW_ACCOUNT}' got into an account that was created within a day after a break-in."
    if clients := [each.client or NOT_LOGGED for each in suspects.from_new_addresses]:
        yield f"First seen after a break-in, and logged in to the same account: {first_few(clients, 5)}. Check these."


@tool(
    "Privileged activity",
    "Who used ROOT or admin rights: sudo, su, new accounts, groups, passwords, cron jobs, packages installed or "
    "upgraded. For logins use soc_logins.",
    "soc",
    [SERVICE, KEYWORD, Param("where", "Pairs: user=ana action=package-*|cron-job")],
    since="24h",
    doctor_calls={"": {}, "cron jobs": {"where": "action=cron-job"}},
)
def soc_privileged_activity(
    ctx: Context, service: str | None, keyword: str | None, where: str | None, window: Window
) -> Result:
    from ..access import packages, privileges
    from ..access.selection import select
    from ..telemetry.filters import Filters

    filters = Filters(service=service, keyword=keyword, where=where)
    selection = select(filters, "user", "action")
    readers = {"accounts": privileges.read, "packages": packages.read}
    parts = ctx.side_by_side({name: partial(read, ctx, window, selection) for name, read in readers.items()})
    found = [activity for part in parts.values() for activity in part.found]
    has_more = any(part.truncated for part in parts.values())
    found.sort(key=_precedence)
    fitting = _fitting([_activity_row(each) for each in found[:_MOST_ROWS]])
    rows = without_blank(sorted(fitting, key=lambda row: -row["time"]), "first_seen")
    why = _why_none(
        filters,
        "No line tells of sudo, su, a change to an account or a crontab, or a package. That is no all-clear unless the "
        "auth log or the Security log, syslog and the package manager's log are among the data.",
    )
    notes = [*_activity_notes({each.action for each in found}), *_idle_filters(ctx, window, filters)]
    is_cut = has_more or len(rows) < len(found)
    kept = "newest changes and refusals, and then the newest sudo, su and packages"
    result = listing(ctx, window, rows, why, truncated=is_cut, kept=kept, notes=notes, widths=_WIDTHS)
    if has_more or not rows:
        return result
    actions: Counter[str] = Counter()
    for each in found:
        actions[each.action] += each.times
    return with_fields(result, actions=dict(actions.most_common()))


def _precedence(activity: Activity) -> tuple[bool, int]:
    """Where not all fit, an account that was created last week must not give way to today's routine."""
    from ..access import packages, privileges

    time = activity.first_seen if activity.action == privileges.CRON_JOB else activity.last_seen  # new jobs matter
    return activity.action in (*privileges.ROUTINE, *packages.ACTIONS), -time


def _activity_notes(actions: set[str]) -> Iterator[str]:
    from ..access import packages, privileges

    yield "`user` is who acted, where the line says. Repeats are one row, with the time of the last."
    if actions.intersection(packages.ACTIONS):
        yield "The packages of one run are one row, and count says how many. For one package give its name as keyword."
    if privileges.CRON_JOB in actions:
        yield "Over a window of several days, a cron job first seen long after the others is new, or seldom run."
    else:
        yield f"For the commands that cron ran, and since when, give where='action={privileges.CRON_JOB}'."


def _activity_row(activity: Activity) -> Row:
    return {
        "time": activity.last_seen,
        "host": activity.host,
        "user": activity.user,
        "action": activity.action,
        "detail": activity.detail,
        "count": activity.times,
        "first_seen": activity.first_seen if activity.times > 1 else None,
        "log_event_id": activity.log_event_id,
    }


@tool(
    "Web probes",
    "Who PROBES the web site: /.env and .git, SQL injection, path traversal, scanners, and whether any got a 200. "
    "For ordinary traffic use request_stats.",
    "soc",
    [SERVICE, WHERE],
    since="24h",
)
def soc_web_probes(ctx: Context, service: str | None, where: str | None, window: Window) -> Result:
    from ..access import probes
    from ..everyday.absence import idle_filters
    from ..telemetry.filters import Filters

    filters = Filters(service=service, where=where)
    probers, has_more = probes.read_probers(ctx, window, filters)
    notes = [
        "probes are requests of a known kind, and answered those that got a 2xx. missing counts different paths that "
        f"were not found. See all of one client with entity_timeline. {_UNSEEN}",
        *idle_filters(ctx, window, filters, IS_LOG),
    ]
    tables = {}
    if any(each.answered for each in probers):
        answered, has_others = probes.read_answered(ctx, window, filters)
        tables["answered"] = [_answered_row(each) for each in answered]
        notes.append(
            "A 2xx for a file means that it was served, unless the site gives its front page for any path: then "
            "bytes is the same for all. For an injection it means only that the page answered."
        )
        if has_others:
            notes.append(f"Only {len(answered)} answered probes are listed. For others, filter by client_ip or path.")
    rows = _fitting([_prober_row(each) for each in probers], _ROWS_BYTES - size(tables, _WIDTHS))
    is_cut, why = has_more or len(rows) < len(probers), _why_no_probes(filters)
    result = listing(ctx, window, rows, why, truncated=is_cut, kept="worst", notes=notes, widths=_WIDTHS)
    result = result._replace(fields={**result.fields, **tables})
    return result if has_more or not rows else with_fields(result, clients=len(probers))


def _why_no_probes(filters: Filters) -> WhyEmpty:
    def why(ctx: Context, window: Window) -> str:
        from ..access.probes import count_requests

        if requests := count_requests(ctx, window, filters):
            return f"No probe of a known kind is among {counted(requests, 'logged request')}. {_UNSEEN}"
        return _why_none(filters, "No line is one of an access log, so probes are unknown.")(ctx, window)

    return why


def _prober_row(prober: Prober) -> Row:
    return {
        "client_ip": prober.client or NOT_LOGGED,
        "kinds": ", ".join(prober.kinds),
        "requests": prober.requests,
        "probes": prober.probes,
        "answered": prober.answered,
        "missing": prober.missing,
        "example": prober.example,
        "first_seen": prober.first_seen,
        "last_seen": prober.last_seen,
    }


def _answered_row(probe: Answered) -> Row:
    return {
        "client_ip": probe.client or NOT_LOGGED,
        "kind": probe.kind,
        "request": probe.target,
        "status": probe.status,
        "bytes": probe.size,
        "count": probe.times,
        "last_seen": probe.last_seen,
        "log_event_id": probe.log_event_id,
    }


TOOLS: tuple[Tool, ...] = (soc_logins, soc_privileged_activity, soc_web_probes)
