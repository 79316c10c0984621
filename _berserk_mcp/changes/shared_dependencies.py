"""A store that only some services use, all of which crashed at one moment."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..telemetry.levels import ERROR
from ..telemetry.model import LogPattern
from ..telemetry.system import System
from .model import ONE_MOMENT, Change, Crashed, Kind

_SURELY_SILENT = 0.5  # a strength


def shared_dependencies(system: System, silences: Sequence[Change]) -> Iterator[Change]:
    """Services that crash together have met the same thing. If their host had gone, they would have logged no error."""
    crashed = {
        silence.component: silence
        for silence in silences
        if silence.kind is not Kind.IDLE and silence.strength > _SURELY_SILENT and _has_last_words(system, silence)
    }
    for callee in sorted({callee for name in crashed for callee in system.graph.callees(name)}):
        callers = system.graph.callers(callee)
        # A caller that lives on would have complained of it.
        if len(callers) < 2 or not crashed.keys() >= set(callers) or not system.components.is_server(callee):
            continue
        times = [crashed[name].began for name in callers]
        if max(times) - min(times) <= ONE_MOMENT:
            strength = min(crashed[name].strength for name in callers)
            yield Change(Kind.SHARED, callee, strength, min(times), Crashed(tuple(callers)))


def _has_last_words(system: System, silence: Change) -> bool:
    def is_last(pattern: LogPattern) -> bool:
        is_error = pattern.severity >= ERROR or bool(pattern.error)
        return is_error and pattern.points[0].time >= silence.began - ONE_MOMENT

    return any(is_last(each) for each in system.telemetry.patterns if each.service == silence.component)
