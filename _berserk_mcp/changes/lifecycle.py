"""Deploys, restarts, reloads, stops and crashes: from versions and instances, and from what processes log."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..core.windows import MINUTE, SECOND
from ..telemetry.model import LOGS, Announcement, Event, Lifetime, Telemetry
from ..telemetry.system import System
from .model import Change, Kind
from .statistics import total

_KINDS = {
    Event.STOP: Kind.STOP,
    Event.CRASH: Kind.CRASH,
    Event.DEPLOY: Kind.DEPLOY,
    Event.RELOAD: Kind.RELOAD,
    Event.FLAG: Kind.FLAG,
}
_ONE_START = 5 * SECOND  # in which a process's workers each write the same line
_WARM_UP = 30 * SECOND  # of lines that a process may write before it says that it has started
_ONE_EVENT = 30 * SECOND  # in which several lines tell of one event
ONE_ROLLOUT = 5 * MINUTE
_WIND_DOWN = 10 * SECOND  # in which a stopping process writes its last lines
_ROUTINE = 3  # occasions early on, which make a line part of the day's work
_UNEVEN = 3  # times the longest later pause
_CRASH_LOOP = 3  # restarts
_LOGGED_CRASH = 0.7  # it may have been one worker of many


def events(system: System, lines: Sequence[Announcement] | None = None) -> list[Change]:
    """`lines` are those that count: by default, all that are not routine."""
    telemetry = system.telemetry
    lines = list(without_routine(telemetry)) if lines is None else lines
    by_service: dict[str, list[Announcement]] = defaultdict(list)
    for line in lines:
        if line.event is Event.START:
            by_service[line.service].append(line)
    found = list(_from_lifetimes(telemetry.lifetimes))
    for its_lines in by_service.values():
        found += _from_starts(its_lines, telemetry)
    for line in lines:
        if line.event is not Event.START:
            starts = [time for start in by_service.get(line.service, ()) for time in start.times]
            found += (change for change in _announced(line, system) if not _is_start_up(change, starts))
    found = [change._replace(component=system.components.of(change.component)) for change in found]
    own: dict[str, list[Change]] = defaultdict(list)
    for change in _once_each(found):
        own[change.component].append(change)
    return [change for changes in own.values() for change in _settled(changes, telemetry)]


def without_routine(telemetry: Telemetry) -> Iterator[Announcement]:
    """A line that recurs all day is no change, whatever its words. One that begins to recur is a crash loop."""
    alike: dict[tuple[str, Event, str, str], list[Announcement]] = defaultdict(list)
    for line in telemetry.announcements:
        # One start has many different lines, so those are judged one by one. A new version is never routine.
        alike[line.service, line.event, line.key if line.event is Event.START else "", line.version].append(line)
    for lines in alike.values():
        first, last, *_ = telemetry.coverage[LOGS]
        times = _occasions([time for line in lines for time in line.times])
        early = [time for time in times if time < first + (last - first) / 3]
        is_throughout = len(times) > _ROUTINE and bool(early) and first <= early[-1] < times[-1] - (last - first) / 2
        if _begins_to_recur(times) or (len(early) < _ROUTINE and not is_throughout):
            yield from lines


def _begins_to_recur(times: Sequence[int]) -> bool:
    """A first start and a crash loop long after it span the data as a routine does, but not evenly."""
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    return len(gaps) > 1 and gaps[0] > _UNEVEN * max(gaps[1:])


def _occasions(times: Sequence[int]) -> list[int]:
    occasions: list[int] = []
    for time in sorted(times):
        if not occasions or time - occasions[-1] > _ONE_START:
            occasions.append(time)
    return occasions


def _from_lifetimes(lifetimes: Sequence[Lifetime]) -> Iterator[Change]:
    versions: dict[str, list[Lifetime]] = defaultdict(list)
    for lifetime in sorted(lifetimes, key=lambda lifetime: lifetime.first):
        if lifetime.version:
            versions[lifetime.service].append(lifetime)
        if lifetime.replaced:
            yield Change(Kind.RESTART, lifetime.service, 1.0, lifetime.replaced, lifetime)
    for service, history in versions.items():
        for old, new in zip(history, history[1:]):
            # Versions that run side by side from the start are not a release.
            if new.first - old.first > (new.last - old.first) / 20:
                # It began when the old version fell silent, if the new one came right after.
                downtime = new.first - old.last
                blur = downtime if 0 < downtime <= _ONE_EVENT else 0
                yield Change(Kind.DEPLOY, service, 1.0, new.first, new, blur=blur)


def _from_starts(starts: Sequence[Announcement], telemetry: Telemetry) -> Iterator[Change]:
    """A start is news if the service had a life before it: it has said the same before, or was long at work."""
    service = starts[0].service
    history: dict[str, list[tuple[int, Announcement]]] = defaultdict(list)
    for line in starts:
        history[line.key] += [(time, line) for time in line.times]
    first = min(line.times[0] for line in starts)
    was_at_work = total(telemetry.volumes.get(service, []), until=first - _WARM_UP) > 0
    is_versioned = any(each.version for each in telemetry.lifetimes if each.service == service)
    for occasions in map(_once_a_start, history.values()):
        time, line = occasions[0]
        if was_at_work:
            # In a plain log, a banner with a version is often the only trace of a release.
            kind = Kind.DEPLOY if line.version and service.lower() in line.message.lower() else Kind.RESTART
            yield Change(Kind.RESTART if is_versioned else kind, service, 1.0, time, line)
        for (_, earlier), (time, line) in zip(occasions, occasions[1:]):
            yield Change(Kind.RESTART if line.version == earlier.version else Kind.DEPLOY, service, 1.0, time, line)
        again = [(time, line) for time, line in occasions[1:] if time >= telemetry.since]
        if len(again) >= _CRASH_LOOP and again[-1][0] - again[0][0] < len(again) * ONE_ROLLOUT:
            yield Change(Kind.CRASH, service, _LOGGED_CRASH, *again[1], after=len(again))


def _once_a_start(lines: Sequence[tuple[int, Announcement]]) -> list[tuple[int, Announcement]]:
    """A banner may come from each worker, and both in a file and by OTLP."""
    by_time = dict(sorted(lines, reverse=True))
    return [(time, by_time[time]) for time in _occasions(list(by_time))]


def _announced(line: Announcement, system: System) -> Iterator[Change]:
    # A deploy tool, a supervisor or a node agent logs about other services.
    own, named = system.components.of(line.service), system.components.named_in(line.message)
    component = named[0] if named and own not in named else own
    kind = _KINDS[line.event]
    strength = _LOGGED_CRASH if kind is Kind.CRASH else 1.0
    for time in line.times:
        yield Change(kind, component, strength, time, line, seen_by="" if component == own else own)


def _is_start_up(change: Change, starts: Sequence[int]) -> bool:
    """A process that starts tells of the settings and flags that it reads. Only a later reload is a change."""
    if change.seen_by or change.kind not in (Kind.FLAG, Kind.RELOAD):
        return False
    return any(
        abs(change.began - start) <= _WARM_UP for start in (starts if change.kind is Kind.FLAG else sorted(starts)[:1])
    )


def _once_each(changes: Sequence[Change]) -> list[Change]:
    """One event shows as a new version and in several lines. Keep the first telling."""
    kept: dict[tuple[Kind, str], list[Change]] = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.began):
        alike = kept[change.kind, change.component]
        is_logged = isinstance(change.citation, Announcement)
        apart = ONE_ROLLOUT if change.kind is Kind.DEPLOY and is_logged else _ONE_EVENT
        if not alike or change.began - alike[-1].began > apart:
            alike.append(change)
        elif change.after > alike[-1].after:
            alike[-1] = alike[-1]._replace(after=change.after)
    return sorted((change for alike in kept.values() for change in alike), key=lambda change: change.began)


def _settled(changes: Sequence[Change], telemetry: Telemetry) -> Iterator[Change]:
    """One component's events, without those that are only a part of another."""

    def near(change: Change, *kinds: Kind) -> list[Change]:
        return [each for each in changes if each.kind in kinds and abs(each.began - change.began) <= _ONE_EVENT]

    starts = [each.began for each in changes if each.kind in (Kind.RESTART, Kind.DEPLOY)]
    for change in changes:
        if change.kind is Kind.RESTART and near(change, Kind.DEPLOY, Kind.RELOAD):
            continue
        if change.kind in (Kind.RESTART, Kind.DEPLOY):  # it began when the old process was told to stop
            downtimes = [change.began - stop.began for stop in near(change, Kind.STOP)]
            change = change._replace(blur=max([change.blur, *downtimes]))
        is_worker = any(0 <= change.began - stop.began <= SECOND for stop in near(change, Kind.STOP))
        if change.kind is Kind.CRASH and is_worker and not change.after:
            continue  # a server that stops ends its workers
        if change.kind in (Kind.STOP, Kind.CRASH):
            back = min((time for time in starts if time >= change.began), default=None)
            change = change._replace(ended=None if change.after else back)
            if change.kind is Kind.STOP and back is None and _goes_on(change, telemetry):
                continue
        yield change


def _goes_on(stop: Change, telemetry: Telemetry) -> bool:
    """Whether the service went on logging, so that only a worker or an old instance stopped."""
    service = stop.citation.service if isinstance(stop.citation, Announcement) and not stop.seen_by else stop.component
    return telemetry.last_lines.get(service, 0) > stop.began + _WIND_DOWN
