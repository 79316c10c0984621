"""Findings from logs: warnings and errors that are new or surging, and lines that announce a change or a restart."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence

from .findings import ONE_MOMENT, Finding, Kind
from .graph import Graph, accused, mentioned
from .shifts import Burst, burst, degree
from .telemetry import ERROR, INFO, LOGS, Pattern, Point, Telemetry
from .wording import duration, quoted

# The query brings back only those ordinary lines that hold one of these words.
EVENT_WORDS = {
    Kind.DEPLOY: "deploy|rollout|rolled out|rolling out|upgraded|new version|released v|部署|发布",
    Kind.CONFIGURATION: "config[a-z]* (change|reload|update|applied)|(reload|updat|appli)[a-z]* config|feature flag",
    Kind.RESTART: "restart|oomkill|oom-kill|crashloop|killed process|重启",
}
START_UP = "start(ing|ed) .*(version[ =:]*| v)[0-9]+[.][0-9]"
_MOST_ANNOUNCEMENTS = 4  # a line that comes in more buckets than this is routine
_STANDING_SHARE = 0.3  # of a service's lines
_FAINT = 0.02  # a strength that is not worth a closer look


def log_findings(telemetry: Telemetry, onset: float, graph: Graph) -> Iterator[Finding]:
    coverage = telemetry.coverage[LOGS]
    for pattern in telemetry.patterns:
        if pattern.level == INFO:
            continue
        first = pattern.points[0]
        if pattern.is_fatal and first.time >= onset and len(pattern.points) <= _MOST_ANNOUNCEMENTS:
            # A process says this once and dies, so there is no rate to judge.
            text = f"fatal error {quoted(pattern.example)}"
            yield Finding(Kind.ERROR_LOG, pattern.service, 0.6, first.time, text, pattern)
        # An onset taken from a caller's first error comes just after the callee's, which is no less new for that.
        start = first.time if 0 < onset - first.time <= ONE_MOMENT else onset
        if not (spell := burst(pattern.points, start, coverage)):
            continue
        strength = degree(spell.surprise, 5)
        if strength < _FAINT:
            continue
        strength *= degree(spell.ratio / _growth(telemetry, pattern.service, start, spell) - 1, 4)
        history = f", against {spell.earlier_events} in the {duration(spell.earlier_seconds)} before"
        text = (
            f"{'surging' if spell.earlier_events else 'new'} {pattern.level} {quoted(pattern.example)} "
            f"({spell.events} in {duration(spell.seconds)}{history * bool(spell.earlier_events)})"
        )
        kind = Kind.ERROR_LOG if pattern.level == ERROR else Kind.WARNING_LOG
        yield from _with_accused(
            Finding(kind, pattern.service, strength, spell.began, text, pattern, ended=spell.ended), pattern, graph
        )


def standing_errors(telemetry: Telemetry, graph: Graph) -> Iterator[Finding]:
    """Errors that fill the log from its start. They show no change, and yet the system is not healthy."""
    for pattern in telemetry.patterns:
        coverage, count = telemetry.coverage[LOGS], sum(point.value for point in pattern.points)
        since, until = pattern.points[0].time - coverage.step, pattern.points[-1].time + coverage.step
        if pattern.level != ERROR or count < 5 or since > coverage.first + (coverage.last - coverage.first) / 10:
            continue
        lines = {service: _between(points, since, until) for service, points in telemetry.volumes.items()}
        own = max(count, lines.get(pattern.service, 0))
        if count >= _STANDING_SHARE * own and count >= _STANDING_SHARE / 3 * sum(lines.values()):
            text = f"error from the start of the window on, {quoted(pattern.example)}: {count:.0f} of {own:.0f} lines"
            finding = Finding(
                Kind.ERROR_LOG, pattern.service, 0.65 + 0.3 * count / own, pattern.points[0].time, text, pattern
            )
            yield from _with_accused(finding, pattern, graph)


def _with_accused(finding: Finding, pattern: Pattern, graph: Graph) -> Iterator[Finding]:
    """A finding, and another against the callee that its message blames."""
    yield finding
    for callee in accused(pattern.example, graph.callees(pattern.service))[:1]:
        text = f"calls to it from {pattern.service} fail: {quoted(pattern.example)}"
        strength = finding.strength * (0.8 if pattern.level == ERROR else 0.5)
        yield finding._replace(
            kind=Kind.FAILURES, service=callee, strength=strength, text=text, seen_by=pattern.service
        )


def announcements(telemetry: Telemetry) -> Iterator[Finding]:
    services = {*telemetry.volumes, *(operation.service for operation in telemetry.operations)}
    for pattern in telemetry.patterns:
        if len(pattern.points) <= _MOST_ANNOUNCEMENTS and (kind := _announces(pattern)):
            # A deploy tool or a node agent logs about other services.
            service = next(iter(mentioned(pattern.example, services - {pattern.service})), pattern.service)
            seen_by = pattern.service if service != pattern.service else ""
            strength = 0.4 if kind is Kind.RESTART else 1.0
            text = f"{kind.value} logged: {quoted(pattern.example)}"
            for time, _ in pattern.points:
                yield Finding(kind, service, strength, time, text, pattern, seen_by=seen_by)
        elif _is_lone_start(pattern, telemetry):
            text = f"it started anew, perhaps as a new version: {quoted(pattern.example)}"
            yield Finding(Kind.DEPLOY, pattern.service, 1.0, pattern.points[0].time, text, pattern)


def _is_lone_start(pattern: Pattern, telemetry: Telemetry) -> bool:
    """In a plain log, a start-up banner after earlier lines is often the only trace of a release."""
    if [count for _, count in pattern.points] != [1] or not re.search(START_UP, pattern.example.lower()):
        return False
    if any(lifetime.version for lifetime in telemetry.lifetimes if lifetime.service == pattern.service):
        return False
    earlier = pattern.points[0].time - telemetry.coverage[LOGS].step
    return _between(telemetry.volumes.get(pattern.service, []), -math.inf, earlier) > 0


def _announces(pattern: Pattern) -> Kind | None:
    kinds = EVENT_WORDS if pattern.level == INFO else (Kind.RESTART,)
    return next((kind for kind in kinds if re.search(EVENT_WORDS[kind], pattern.example.lower())), None)


def _growth(telemetry: Telemetry, service: str, onset: float, spell: Burst) -> float:
    """How much busier the service is. Twice the work brings twice the usual complaints, which is no news."""
    lines = telemetry.volumes.get(service, [])
    complaints = [point for each in telemetry.patterns if each.service == service for point in each.points]
    step = telemetry.coverage[LOGS].step
    before, during = (
        max(0.0, _between(lines, *period) - _between(complaints, *period))
        for period in ((-math.inf, onset), (spell.began - step, spell.began + spell.seconds))
    )
    if not before and spell.events > _STANDING_SHARE * (during + spell.events):
        return 1.0  # a log of little but errors begins when they do
    return max(1.0, during / (spell.seconds + step) / ((before + 0.5) / spell.earlier_seconds))


def _between(points: Sequence[Point], since: float, until: float) -> float:
    return sum(value for time, value in points if since <= time < until)
