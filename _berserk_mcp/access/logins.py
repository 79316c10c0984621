"""Logins by source, and what to make of each source."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import NO_SERVICE
from ..core.replies import Row
from ..core.windows import SECOND, Instant, Window, between
from ..logs.event_ids import from_ticks
from ..telemetry.queries import SEPARATOR
from . import login_queries
from .lines import mentions
from .login_lines import Door
from .login_queries import MANY_FAILURES
from .selection import EVERYTHING, Selection

MOST_SOURCES = 5000
MANY_ACCOUNTS = 5  # that one source never gets into. A person has two or three names to try.
_MOST_FOLLOWED = 50  # sources whose order of events is fetched
_INSIDE = re.compile(r"(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.|::1$|f[cd]\w\w:|[^.:]*$|.*\.(?:local|internal)$")
_FEW = 10  # sources, whose lines a search for their addresses finds faster than one for all logins
_TICKS_IN_AN_HOUR = 36_000_000_000
_BUCKETS = 2000  # of a course: a day in steps of under a minute


class Verdict(Enum):
    """The worst first."""

    BREAK_IN = "success-after-failures"
    BRUTE_FORCE = "brute-force"
    SPRAY = "spray"
    OK = "ok"


class Tries(NamedTuple):
    """One bucket's failures, or one account's successes in it."""

    first: int
    last: int
    events: int
    user: str = ""


class Course(NamedTuple):
    failures: list[Tries]
    successes: list[Tries]


class Entry(NamedTuple):
    """A success that ended a run of failures."""

    time: int
    user: str
    failures: int


class Source(NamedTuple):
    """One client, or all the clients of a service that does not log them."""

    key: str  # by which a query finds it again
    failures: int
    successes: int
    users: int
    refused_users: int  # that it never got into
    mixed_users: frozenset[str]  # that it both failed at and got into
    accounts: tuple[str, ...]  # that it got into
    top_user: str  # that it failed at most
    top_failures: int
    services: list[str]
    doors: frozenset[Door]
    first_seen: Instant
    last_seen: Instant
    began: int  # to fail
    is_pam_alone: bool
    longest_run: int  # of failures with no success between
    entry: Entry | None = None
    is_known: bool = False  # it had logged in to the account before it began to fail at it

    @property
    def client(self) -> str:
        return _client_of(self.key)

    @property
    def is_spread(self) -> bool:
        return self.refused_users >= MANY_ACCOUNTS and 2 * self.top_failures < self.failures

    @property
    def is_at_one_database_account(self) -> bool:
        return self.doors == {Door.DATABASE} and self.top_failures == self.failures

    @property
    def may_be_own_client(self) -> bool:
        """A program with an outdated password fails as often as an attacker does, but only at its own account."""
        if self.is_known and self.top_failures == self.failures:
            return True
        is_inside = bool(_INSIDE.match(self.client))
        return is_inside and (Door.DATABASE in self.doors or not self.client) and not self.is_spread

    @property
    def verdict(self) -> Verdict:
        if self.entry:
            return Verdict.BREAK_IN
        # Many people behind one address mistype their names too, but they get in more often than they fail.
        if self.is_spread and (self.failures > self.successes or self.longest_run >= MANY_FAILURES):
            return Verdict.SPRAY
        return Verdict.BRUTE_FORCE if self.longest_run >= MANY_FAILURES else Verdict.OK


class Attack(NamedTuple):
    source: Source  # the busiest
    others: tuple[Source, ...] = ()  # that began with it

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.source, *self.others

    @property
    def failures(self) -> int:
        return sum(each.failures for each in self.sources)

    @property
    def began(self) -> int:
        return self.source.began


class Logins(NamedTuple):
    sources: list[Source]  # the worst first
    truncated: bool
    unordered: int  # sources with many failures and a success, whose order was not fetched


class Target(NamedTuple):
    """An account that was tried."""

    user: str
    failures: int
    successes: int
    sources: int
    entered_from: list[str]  # addresses
    ssh_methods: dict[str, int]  # logins with each
    first_seen: Instant
    last_seen: Instant


class Visits(NamedTuple):
    """One account's logins in one hour of the day, on any days."""

    hour: int
    user: str
    successes: int
    clients: list[str]
    first_seen: Instant
    last_seen: Instant


def read_targets(ctx: Context, window: Window, selection: Selection) -> tuple[list[Target], bool]:
    """Those that someone got into first, then the most tried; and whether there are more."""
    queries = login_queries.totals_by_user(selection), login_queries.ssh_methods(selection)
    table, with_methods = ctx.queries(window, *queries, limit=MOST_SOURCES)
    methods: dict[str, dict[str, int]] = defaultdict(dict)
    for row in with_methods.rows:
        methods[row["user"]][row["method"]] = row["logins"]
    targets = [
        Target(
            user=row["user"],
            failures=max(row["most"], 0),
            successes=max(row["own_ok"], row["audit_ok"], 0),
            sources=row["sources"],
            entered_from=sorted(filter(None, map(_client_of, row["entered_from"]))),
            ssh_methods=methods[row["user"]],
            first_seen=row["first_seen"],
            last_seen=row["last_seen"],
        )
        for row in table.rows
    ]
    return [target for target in targets if target.failures or target.successes], table.truncated


def read_visits(ctx: Context, window: Window, selection: Selection) -> tuple[list[Visits], bool]:
    """The rarest first; and whether there are more."""
    table = ctx.query(login_queries.successes_by_hour(selection, ctx.settings.zone, window), window, MOST_SOURCES)
    visits = [
        Visits(
            hour=row["since_midnight"] // _TICKS_IN_AN_HOUR,
            user=row["user"] or "",
            successes=row["successes"],
            clients=sorted(filter(None, map(_client_of, row["sources"]))),
            first_seen=row["first_seen"],
            last_seen=row["last_seen"],
        )
        for row in table.rows
    ]
    return visits, table.truncated


def _client_of(key: str) -> str:
    """A source that has no address is keyed by its service, after a space."""
    return "" if key.startswith(" ") else key


def read(ctx: Context, window: Window, selection: Selection = EVERYTHING) -> Logins:
    table = ctx.query(login_queries.totals(selection), window, MOST_SOURCES)
    sources = list(
        _without_aliases([source for source in map(_source, table.rows) if source.failures or source.successes])
    )
    doubtful = [source for source in sources if source.successes and source.failures >= MANY_FAILURES]
    found = _courses(ctx, doubtful[:_MOST_FOLLOWED], selection)
    sources = [_in_order(source, found[source.key]) if source.key in found else source for source in sources]
    # A spray is no milder than brute force, so those two go by their failures.
    sources.sort(key=lambda each: (not each.entry, each.verdict is Verdict.OK, -each.failures, -each.successes))
    return Logins(sources, table.truncated, len(doubtful[_MOST_FOLLOWED:]))


def _source(row: Row) -> Source:
    failures = max(row["most"], 0)
    return Source(
        key=row["source"],
        failures=failures,
        successes=max(row["own_ok"], row["audit_ok"], 0),
        users=row["users"],
        refused_users=row["refused_users"],
        mixed_users=frozenset(filter(None, row["mixed_users"])),
        accounts=tuple(sorted(filter(None, row["entered_users"]))),
        top_user=row["user"] if row["named"] > 0 else "",
        top_failures=row["named"],
        services=sorted({(service or NO_SERVICE).removesuffix("(pam_unix)") for service in row["services"]}),
        doors=frozenset(map(Door, row["doors"])),
        first_seen=row["first_seen"],
        last_seen=row["last_seen"],
        began=row["first_seen"],
        is_pam_alone=row["pam"] > 0 and not (row["own"] or row["own_ok"] or row["audit"]),
        longest_run=failures,
    )


def _without_aliases(sources: Sequence[Source]) -> Iterator[Source]:
    """PAM may give a client's host name where the program itself gives its address, and those are the same tries."""
    logged: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        if not source.is_pam_alone:
            for service in source.services:
                logged[service].append(source)
    for source in sources:
        is_name = ":" not in source.key and not source.key.replace(".", "").isdecimal()
        others = (other for service in source.services for other in logged[service])
        if not (source.is_pam_alone and is_name and any(_covers(other, source) for other in others)):
            yield source


def _covers(source: Source, alias: Source) -> bool:
    delay = 60 * SECOND  # between the lines of one connection, at most
    return source.failures > 0 and source.first_seen - delay <= alias.first_seen <= source.last_seen + delay


def _courses(ctx: Context, sources: Sequence[Source], selection: Selection) -> dict[str, Course]:
    """By each source's key."""
    if not sources:
        return {}
    window = between(min(each.first_seen for each in sources), max(each.last_seen for each in sources) + 1)
    step = max(1, window.length // (_BUCKETS * SECOND)) * SECOND
    if len(sources) <= _FEW and all(each.client and Door.DATABASE not in each.doors for each in sources):
        clients = [each.client for each in sources]
        selection = selection._replace(records=f"| where {mentions(clients)} {selection.records}")
    witnesses: dict[str, list[Course]] = defaultdict(list)
    for row in ctx.query(login_queries.courses([each.key for each in sources], step, selection), window).rows:
        course = Course([], [])
        for first, last, failures, successes, user in (point.split(SEPARATOR, 4) for point in row["points"]):
            if int(failures):
                course.failures.append(Tries(from_ticks(first), from_ticks(last), int(failures)))
            if int(successes) > 0:
                course.successes.append(Tries(from_ticks(first), from_ticks(last), int(successes), user))
        witnesses[row["source"]].append(course)
    return {
        key: Course(_fullest([each.failures for each in seen]), _fullest([each.successes for each in seen]))
        for key, seen in witnesses.items()
    }


def _fullest(witnesses: Sequence[list[Tries]]) -> list[Tries]:
    return sorted(max(witnesses, key=lambda buckets: sum(each.events for each in buckets)))


def _in_order(source: Source, course: Course) -> Source:
    """The source, with what the order of its failures and successes shows."""
    known: set[str] = set()
    entry, longest, accounted_for = None, 0, 0
    moments = sorted({(time, each.user) for each in course.successes for time in (each.first, each.last)})
    for (time, user), failures in zip(moments, _failures_until(course.failures, [time for time, _ in moments])):
        # Another account's routine logins say nothing of the failures between them. Nor, with no address, does any.
        if user not in source.mixed_users and (user in known or not source.client):
            continue
        run = failures - accounted_for
        if run >= MANY_FAILURES and not entry:
            entry = Entry(time, user, run)
        known.add(user)
        longest, accounted_for = max(longest, run), failures
    began = course.failures[0].first if course.failures else source.began
    return source._replace(
        longest_run=max(longest, source.failures - accounted_for),
        began=began,
        entry=entry,
        is_known=any(time < began and user == source.top_user for time, user in moments),
    )


def _failures_until(buckets: Sequence[Tries], times: Sequence[int]) -> Iterator[int]:
    """For each time, in order. Within a bucket the failures are taken to be evenly spaced."""
    passed, failures = 0, 0
    for time in times:
        while passed < len(buckets) and buckets[passed].last <= time:
            failures += buckets[passed].events
            passed += 1
        if passed < len(buckets) and buckets[passed].first <= time:
            first, last, events, _ = buckets[passed]
            yield failures + 1 + (events - 1) * (time - first) // (last - first)
        else:
            yield failures
