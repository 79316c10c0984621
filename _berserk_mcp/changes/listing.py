"""Every deploy, restart, reload, start and stop, for a reader. `lifecycle.py` gives those that could be a cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..core.windows import MINUTE, SECOND
from ..telemetry.lives import Instance
from ..telemetry.meaning import Role
from ..telemetry.model import Announcement, Event, Metric
from ..telemetry.system import System
from . import lifecycle
from .model import ONE_MOMENT, Kind

_ONE_EVENT = 30 * SECOND  # in which a line, a new instance and a counter tell of the same thing
_HANDOVER = MINUTE  # for which an old instance may go on beside its successor
_STARTS, _ENDS = (Kind.RESTART, Kind.DEPLOY), (Kind.STOP, Kind.CRASH)
_LATE = 10 * MINUTE  # into the data: a service that sent nothing for so long was not just quiet


class Entry(NamedTuple):
    time: int
    component: str
    kind: Kind | None  # None for a start with no life seen before it
    line: Announcement | None = None
    counter: Metric | None = None
    rise: int = 0  # of the counter
    sampled: int = 0  # when the counter was read before
    loop: int = 0  # the restarts of the crash loop that it is one of
    old: str = ""  # the version that a deploy replaced, if known
    new: str = ""
    back: int | None = None  # when what stopped was running again
    seen_by: str = ""


def entries(system: System, instances: Sequence[Instance]) -> list[Entry]:
    """Oldest first. Where several sources tell of one event, it is listed once, with its log line if it has one."""
    lines = list(lifecycle.without_routine(system.telemetry))
    starts = [line for line in lines if line.event is Event.START]
    found: dict[str, list[Entry]] = defaultdict(list)
    for entry in _logged(system, lines):
        found[entry.component].append(entry)
    for entry in (*_replacements(system, instances), *_counted(system), *_first_starts(system, starts, instances)):
        _merge(found[entry.component], entry)
    banners = sorted((time, line) for line in starts if line.version for time in line.times)
    listed = [_versioned(entry, banners, instances, system) for own in found.values() for entry in own]
    return sorted((_with_return(entry, found[entry.component]) for entry in listed), key=lambda entry: entry[:2])


def routine(system: System, since: int) -> list[Announcement]:
    """The lines from `since` on that were left out because they recur throughout, with only those times."""
    kept = set(map(id, lifecycle.without_routine(system.telemetry)))
    lines = (line for line in system.telemetry.announcements if id(line) not in kept)
    return [line._replace(times=times) for line in lines if (times := [time for time in line.times if time >= since])]


def _logged(system: System, lines: Sequence[Announcement]) -> Iterator[Entry]:
    # The instances say more than the lifetimes that are made of them, and of two tellings `events` keeps only one.
    changes = lifecycle.events(system._replace(telemetry=replace(system.telemetry, lifetimes=[])), lines)
    loops = [change for change in changes if change.after]
    for change in changes:
        line = change.citation
        # A crash loop is inferred from its restarts, so it is told with them.
        if isinstance(line, Announcement) and not (change.kind is Kind.CRASH and line.event is Event.START):
            own = (each for each in loops if each.component == change.component and change.kind is Kind.RESTART)
            loop = max(
                (int(each.after) for each in own if abs(each.began - change.began) <= lifecycle.ONE_ROLLOUT), default=0
            )
            yield Entry(change.began, change.component, change.kind, line, loop=loop, seen_by=change.seen_by)


def _replacements(system: System, instances: Sequence[Instance]) -> Iterator[Entry]:
    by_service: dict[str, list[Instance]] = defaultdict(list)
    for instance in instances:
        by_service[instance.service].append(instance)
    for service, history in by_service.items():
        component, last = system.components.of(service), max(each.gone for each in history)
        margin = max(ONE_MOMENT, min(_HANDOVER, (last - history[0].born) // 8))
        # Those that were there from the start replaced nobody, whatever their versions.
        running = [each for each in history if each.born <= history[0].born + margin]
        current = {each.version for each in running}
        for new in history[len(running) :]:
            leaving = [each for each in running if each.gone < min(new.born + margin, new.gone)]
            old = min(leaving, key=lambda each: abs(each.gone - new.born), default=None)
            was = old if old and old.version != new.version else running[-1]
            if new.version and was.version and new.version not in current:
                yield Entry(new.born, component, Kind.DEPLOY, old=was.version, new=new.version)
                current = {new.version}
            elif old and old.version == new.version:
                yield Entry(new.born, component, Kind.RESTART, new=new.version)
            running = [*(each for each in running if each is not old), new]
        yield from _withdrawn(component, history, margin)


def _withdrawn(component: str, history: Sequence[Instance], margin: int) -> Iterator[Entry]:
    """Without instance ids, or after a canary, a rollback is the new version ending while the old goes on."""
    newest, survivor = history[-1], max(history, key=lambda each: each.gone)
    gone = max(each.gone for each in history if each.version == newest.version)
    if newest.born > history[0].born + margin and survivor.gone > gone + margin and newest.version and survivor.version:
        yield Entry(gone, component, Kind.DEPLOY, old=newest.version, new=survivor.version)


def _counted(system: System) -> Iterator[Entry]:
    for metric in system.telemetry.metrics:
        if metric.meaning.role is Role.RESTARTS:
            for before, after in zip(metric.points, metric.points[1:]):
                seconds = (after.time - before.time) / SECOND
                rise = after.value * seconds if metric.is_rate else after.value - before.value
                if rise > 0:
                    component, count = system.components.of(metric.service), max(1, round(rise))
                    yield Entry(after.time, component, Kind.RESTART, counter=metric, rise=count, sampled=before.time)


def _first_starts(system: System, starts: Sequence[Announcement], instances: Sequence[Instance]) -> Iterator[Entry]:
    first = {line.service: line.times[0] for line in sorted(starts, key=lambda line: -line.times[0])}
    # A line with a version says the most, and of the rest the first is the nearest to the moment.
    for line in sorted(
        starts, key=lambda line: (line.times[0] > first[line.service] + _ONE_EVENT, not line.version, line.times[0])
    ):
        yield Entry(line.times[0], system.components.of(line.service), None, line, new=line.version)
    earliest = min((each.first for each in system.telemetry.coverage.values()), default=0)
    for service, oldest in {each.service: each for each in reversed(instances)}.items():
        if oldest.born > earliest + _LATE:
            yield Entry(oldest.born, system.components.of(service), None, new=oldest.version)


def _merge(own: list[Entry], entry: Entry) -> None:
    """Add it to its component's entries, unless one of them tells of the same event."""
    if entry.counter:  # it rose at some time since the sample before
        since, until = entry.sampled - _ONE_EVENT, entry.time + _ONE_EVENT
        if not any(since <= each.time <= until and each.kind in _STARTS and not each.counter for each in own):
            own.append(entry)
        return
    past = [each for each in own if each.time <= entry.time and each.kind in (*_STARTS, *_ENDS, None)]
    if entry.kind is None and past and max(past, key=lambda each: each.time).kind not in _ENDS:
        return  # it is running, and this is one more line of that start
    for place, each in sorted(enumerate(own), key=lambda pair: abs(pair[1].time - entry.time)):
        apart = abs(each.time - entry.time)
        if entry.kind is None:
            is_same = each.kind in (*_STARTS, Kind.RELOAD, None) and apart <= _ONE_EVENT
        elif entry.kind is Kind.DEPLOY and each.kind is Kind.DEPLOY:
            is_same = apart <= lifecycle.ONE_ROLLOUT and not each.new and each.line is not None
        else:
            is_same = each.kind in _STARTS and apart <= _ONE_EVENT and not (entry.old and each.old)
        if is_same and entry.kind is Kind.DEPLOY:
            own[place] = each._replace(kind=Kind.DEPLOY, old=entry.old, new=entry.new)
        if is_same:
            return
    own.append(entry)


def _versioned(
    entry: Entry, banners: Sequence[tuple[int, Announcement]], instances: Sequence[Instance], system: System
) -> Entry:
    line = entry.line
    if entry.kind not in _STARTS or entry.new or not line:
        return entry
    own = [(time, each) for time, each in banners if system.components.of(each.service) == entry.component]
    new = line.version
    if line.event is not Event.START:  # a deploy tool's line may name the old version or the new
        line = next((each for time, each in own if 0 <= time - entry.time <= lifecycle.ONE_ROLLOUT), line)
        new = line.version
    # Other lines may give the version of a library or of the runtime.
    alike = [(time, each) for time, each in own if each.key == line.key]
    earlier = [each.version for time, each in alike if time < entry.time - ONE_MOMENT]
    if entry.kind is Kind.RESTART:
        near = (each.version for time, each in own if abs(time - entry.time) <= _ONE_EVENT)
        versions = {new} if new else set(near)
        return entry._replace(new=versions.pop()) if len(versions) == 1 else entry
    if earlier and earlier[-1] != new:
        return entry._replace(old=earlier[-1], new=new)
    before = [each for each in instances if each.service == line.service and each.born < entry.time - ONE_MOMENT]
    is_banner = entry.line is not None and entry.line.event is Event.START
    # A database names its version at each start, and is seldom upgraded.
    is_restart = is_banner and (system.components.is_server(entry.component) or any(each.version for each in before))
    return entry._replace(kind=Kind.RESTART if is_restart else Kind.DEPLOY, new=new)


def _with_return(entry: Entry, own: Sequence[Entry]) -> Entry:
    if entry.kind not in _ENDS:
        return entry
    starts = (each.time for each in own if each.kind in (*_STARTS, None) and each.time >= entry.time)
    return entry._replace(back=min(starts, default=None))
