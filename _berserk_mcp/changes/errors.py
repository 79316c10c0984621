"""Errors and warnings that are new or surging, in logs and on spans."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..telemetry.levels import ERROR, FATAL
from ..telemetry.model import LOGS, TRACES, Coverage, LogPattern, Point, SpanError
from ..telemetry.system import System
from ..telemetry.wording import DROPS_MESSAGES, MISSING_PAGE, SLOW_STATEMENT
from .model import FAINT, ONE_MOMENT, Change, Count, Counts, Kind
from .statistics import Burst, burst, degree, sides, total

_MANY_TIMES = 4  # times as often as before, beyond the first, at which a surge counts half
_CLEAN_RUN = 500  # records for each earlier error, after which one never-seen error is as likely news as noise
_RARE = 0.6  # the most that a few lines can show, however clean the log was
_FEW_BUCKETS = 4  # a process says its last words once or twice
_STANDING_SHARE = 0.3  # of a service's lines: so many errors are not background noise
_FEWEST_STANDING = 5


class _Source:
    """One service's log lines or spans: all of them, and those that tell of trouble."""

    def __init__(self, coverage: Coverage, everything: Sequence[Point], follows_work: bool = True) -> None:
        self.coverage, self.everything = coverage, everything
        self._follows_work = follows_work
        self.complaints: list[Point] = []
        self.errors: list[Point] = []
        self.fatal: list[Point] = []

    def surge(self, points: Sequence[Point], split: int) -> tuple[Burst, float] | None:
        if not (spell := burst(points, split, self.coverage)):
            return None
        if spell.certainty < FAINT:
            return spell, 0.0
        return spell, spell.certainty * degree(spell.ratio / self._growth(split, spell) - 1, _MANY_TIMES)

    def _growth(self, split: int, spell: Burst) -> float:
        """How much busier the service is. Twice the work brings twice the usual complaints, which is no news."""
        if not self._follows_work:
            return 1.0
        step, length = self.coverage.step, spell.during.length
        before, during = (
            max(0.0, total(self.everything, *period) - total(self.complaints, *period))
            for period in ((self.coverage.first, split), (spell.began - step, spell.began + length))
        )
        if not before and spell.during.events > _STANDING_SHARE * (during + spell.during.events):
            return 1.0  # a log of little but errors begins when they do
        return max(1.0, during / (length + step) / ((before + 0.5) / spell.before.length))

    def share_lost(self, change: Change, counts: Counts) -> float:
        """Of an access log's requests. A scanner's rejections come on top of those served, and so lose none."""
        before, during = counts
        lines = total(self.everything, change.began - self.coverage.step, change.began + during.length)
        share = during.events / max(lines, during.events, 1)
        if change.kind is not Kind.REJECTIONS:
            return share
        used_to_serve = total(self.everything, until=self.coverage.first + before.length) - before.events
        expected = used_to_serve * during.length / before.length
        return min(share, max(0.0, 1 - (lines - during.events) / expected)) if expected > 0 else 0.0

    def novelty(self, split: int) -> float:
        """A never-seen error means little in a log that often has errors, and much after a long clean run."""
        clean_run = total(self.everything, until=split) / (1 + total(self.errors, until=split))
        return _RARE * degree(clean_run, _CLEAN_RUN)

    def change(self, citation: LogPattern | SpanError, kind: Kind, split: int) -> Change | None:
        points = citation.points
        # A split taken from a caller's first error comes just after the callee's, which is no less new for that.
        start = points[0].time if 0 < split - points[0].time <= ONE_MOMENT else split
        found, change = self.surge(points, start), None
        if found:
            spell, strength = found
            blur = 0 if spell.began == points[0].time else self.coverage.step
            counts = Counts(spell.before, spell.during)
            change = Change(kind, citation.service, strength, spell.began, citation, counts=counts, blur=blur)
            change = change._replace(ended=spell.ended)
        if points[0].time < start or start <= self.coverage.first or kind is not Kind.ERROR:
            return change
        events, began = total(points), points[0].time
        if found is None and len(points) > _FEW_BUCKETS:
            return None  # it comes and goes like a scheduled job
        is_fatal = isinstance(citation, LogPattern) and citation.severity >= FATAL
        strength = self.novelty(start)
        if is_fatal:  # last words, unless this log calls things fatal as a matter of course
            strength = max(strength, _RARE / (1 + total(self.fatal, until=start)))
        if change and change.strength >= strength:
            return change
        length = points[-1].time - began + self.coverage.step
        counts = Counts(Count(0, start - self.coverage.first), Count(round(events), length))
        return Change(kind, citation.service, strength, began, citation, counts=counts)


class LogErrors:
    def __init__(self, system: System) -> None:
        self._telemetry = telemetry = system.telemetry
        self._patterns = [(pattern, _kind_of(pattern)) for pattern in telemetry.patterns]
        self._sources: dict[str, _Source] = {}
        for pattern in telemetry.patterns:
            if pattern.service not in self._sources:
                lines = telemetry.volumes.get(pattern.service, [])
                follows_work = not system.components.is_server(pattern.service)  # a store logs no line for a request
                coverage = telemetry.coverage[LOGS]
                if follows_work:  # errors that end with their file have not stopped
                    coverage = coverage._replace(last=min(coverage.last, telemetry.last_lines.get(pattern.service, 0)))
                self._sources[pattern.service] = _Source(coverage, lines, follows_work)
            self._sources[pattern.service].complaints += pattern.points
            if pattern.severity >= ERROR:
                self._sources[pattern.service].errors += pattern.points
            if pattern.severity >= FATAL:
                self._sources[pattern.service].fatal += pattern.points
        self._all_errors = {
            service: _merged(source.errors, source.coverage.step) for service, source in self._sources.items()
        }

    def at(self, split: int) -> Iterator[Change]:
        strongest: dict[str, float] = defaultdict(float)
        for pattern, kind in self._patterns:
            source = self._sources[pattern.service]
            if change := source.change(pattern, kind, split):
                if pattern.status and change.counts:
                    change = change._replace(share=source.share_lost(change, change.counts))
                strongest[pattern.service] = max(strongest[pattern.service], change.strength)
                yield change
        # Errors that all read differently make no pattern surge, and yet there are more of them.
        for service, points in self._all_errors.items():
            is_lasting = len(sides(points, split)[1]) > _FEW_BUCKETS  # one failed request may write several lines
            if (
                is_lasting
                and (found := self._sources[service].surge(points, split))
                and found[1] > 2 * strongest[service] + FAINT
            ):
                spell, strength = found
                own = [each for each, _ in self._patterns if each.service == service and each.severity >= ERROR]
                commonest = max(own, key=lambda each: total(each.points, spell.began))
                citation = commonest._replace(points=points, keys=())
                change = Change(Kind.ERROR, service, strength, spell.began, citation, ended=spell.ended)
                yield change._replace(
                    counts=Counts(spell.before, spell.during), blur=self._sources[service].coverage.step
                )

    def standing(self) -> Iterator[Change]:
        """Errors that fill the log from its start. They show no change, and yet the system is not healthy."""
        for pattern, kind in self._patterns:
            coverage, count = self._telemetry.coverage[LOGS], total(pattern.points)
            since, until = pattern.points[0].time - coverage.step, pattern.points[-1].time + coverage.step
            is_early = since <= coverage.first + (coverage.last - coverage.first) / 10
            if pattern.severity < ERROR or count < _FEWEST_STANDING or not is_early:
                continue
            lines = {service: total(points, since, until) for service, points in self._telemetry.volumes.items()}
            own = max(count, lines.get(pattern.service, 0))
            if count >= _STANDING_SHARE * own and count >= _STANDING_SHARE / 3 * sum(lines.values()):
                counts = Counts(Count(0), Count(round(count), until - since, round(own)))
                strength = _RARE + (1 - _RARE) * count / own
                yield Change(kind, pattern.service, strength, pattern.points[0].time, pattern, counts=counts)


class SpanErrors:
    def __init__(self, system: System) -> None:
        telemetry = system.telemetry
        # One request makes many spans, so an error is judged among the spans of its own operation.
        spans: dict[tuple[str, str], list[Point]] = defaultdict(list)
        for operation in telemetry.operations:
            spans[operation.service, operation.name] += [Point(each.time, each.total) for each in operation.buckets]
        sources: dict[tuple[str, str], _Source] = {}
        self._errors: list[tuple[SpanError, _Source]] = []
        for error in telemetry.span_errors:
            key = error.service, error.name
            source = sources.setdefault(key, _Source(telemetry.coverage[TRACES], spans[key]))
            source.complaints += error.points
            source.errors += error.points
            if error.error or error.is_client:  # a server span that fails without a word is counted with its operation
                self._errors.append((error._replace(is_unanswered=_is_unanswered(error, system)), source))

    def at(self, split: int) -> Iterator[Change]:
        for error, source in self._errors:
            if change := source.change(error, Kind.ERROR, split):
                yield change


def _is_unanswered(error: SpanError, system: System) -> bool:
    """A proxy gives the same 502 for a backend that is gone as for one that answered 502. Only a trace tells which."""
    if error.error or not error.status:
        return False
    callee, cited = system.components.resolve(error.peer), set(error.trace_ids)
    if not any(operation.service == callee for operation in system.telemetry.operations):
        return False
    failed = [call for call in system.calls if call.span.failed and call.trace_id in cited]
    own = [call for call in failed if (call.span.service, call.span.peer) == (error.service, error.peer)]
    return 2 * sum(not call.children for call in own) > len(own)


def _kind_of(pattern: LogPattern) -> Kind:
    if pattern.status:
        return Kind.FAILURES if pattern.severity >= ERROR else Kind.REJECTIONS
    message = pattern.message.lower()
    if re.search(SLOW_STATEMENT, message):
        return Kind.SLOW_STATEMENT
    if re.search(MISSING_PAGE, message):
        return Kind.REJECTIONS
    is_thrown = bool(pattern.error) and not pattern.severity
    # A broker says only once that it has begun to drop messages, and at no level.
    is_error = pattern.severity >= ERROR or is_thrown or re.search(DROPS_MESSAGES, message)
    return Kind.ERROR if is_error else Kind.WARNING


def _merged(points: Sequence[Point], step: int) -> list[Point]:
    counts: Counter[int] = Counter()
    firsts: dict[int, int] = {}
    for time, value in sorted(points):
        counts[firsts.setdefault(time // step, time)] += int(value)
    return [Point(time, count) for time, count in counts.items()]
