"""Findings from logs: warnings and errors that are new or surging, and lines that announce a change or a restart."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .findings import Finding, Kind
from .graph import Graph, accused, mentioned
from .shifts import burst, degree, split
from .telemetry import ERROR, INFO, LOGS, Pattern, Telemetry
from .wording import duration, excerpt

# The query brings back only those ordinary lines that hold one of these words.
EVENT_WORDS = {
    Kind.DEPLOY: "deploy|rollout|rolled out|rolling out|upgraded|new version|released v|部署|发布",
    Kind.CONFIGURATION: "config[a-z]* (change|reload|update|applied)|(reload|updat|appli)[a-z]* config|feature flag",
    Kind.RESTART: "restart|oomkill|oom-kill|crashloop|killed process|重启",
}
_MOST_ANNOUNCEMENTS = 4  # a line that comes in more buckets than this is routine


def log_findings(telemetry: Telemetry, onset: float, graph: Graph) -> Iterator[Finding]:
    coverage = telemetry.coverage[LOGS]
    growth = _traffic_growth(telemetry, onset)
    for pattern in telemetry.patterns:
        if pattern.level == INFO or not (spell := burst(pattern.points, onset, coverage)):
            continue
        ratio = spell.events / spell.seconds / ((spell.earlier_events + 0.5) / spell.earlier_seconds)
        strength = degree(spell.surprise, 5) * degree(ratio / growth - 1, 4)
        history = f"against {spell.earlier_events} in the {duration(spell.earlier_seconds)} before"
        text = (
            f'{"surging" if spell.earlier_events else "new"} {pattern.level} "{excerpt(pattern.example)}": '
            f"{spell.events} in {duration(spell.seconds)}{f', {history}' if spell.earlier_events else ''}"
        )
        kind = Kind.ERROR_LOG if pattern.level == ERROR else Kind.WARNING_LOG
        yield Finding(kind, pattern.service, strength, spell.began, text, pattern, ended=spell.ended)
        for callee in accused(pattern.example, graph.callees(pattern.service))[:1]:
            text = f'calls to it from {pattern.service} fail: "{excerpt(pattern.example)}"'
            share = 0.8 if pattern.level == ERROR else 0.5
            yield Finding(
                Kind.FAILURES,
                callee,
                strength * share,
                spell.began,
                text,
                pattern,
                seen_by=pattern.service,
                ended=spell.ended,
            )


def announcements(telemetry: Telemetry) -> Iterator[Finding]:
    services = {*telemetry.volumes, *(operation.service for operation in telemetry.operations)}
    for pattern in telemetry.patterns:
        if len(pattern.points) <= _MOST_ANNOUNCEMENTS and (kind := _announces(pattern)):
            # A deploy tool or a node agent logs about other services.
            service = next(iter(mentioned(pattern.example, services - {pattern.service})), pattern.service)
            seen_by = pattern.service if service != pattern.service else ""
            strength = 0.4 if kind is Kind.RESTART else 1.0
            text = f'{kind.value} logged: "{excerpt(pattern.example)}"'
            yield Finding(kind, service, strength, pattern.points[0].time, text, pattern, seen_by=seen_by)


def _announces(pattern: Pattern) -> Kind | None:
    kinds = EVENT_WORDS if pattern.level == INFO else (Kind.RESTART,)
    return next((kind for kind in kinds if re.search(EVENT_WORDS[kind], pattern.example.lower())), None)


def _traffic_growth(telemetry: Telemetry, onset: float) -> float:
    """Twice the work brings twice the usual complaints, which is no news."""
    coverage = telemetry.coverage[LOGS]
    lines = [0.0, 0.0]
    for points in telemetry.volumes.values():
        for side, part in enumerate(split(points, onset)):
            lines[side] += sum(point.value for point in part)
    for pattern in telemetry.patterns:
        for side, part in enumerate(split(pattern.points, onset)):
            lines[side] -= sum(point.value for point in part)
    if lines[0] <= 0 or not coverage.first < onset < coverage.last:
        return 1.0
    return max(1.0, lines[1] / max(coverage.last - onset, coverage.step) / (lines[0] / (onset - coverage.first)))
