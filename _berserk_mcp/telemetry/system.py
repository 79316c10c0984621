"""The observed system: its telemetry, and what follows from that however many onsets are tried."""

from __future__ import annotations

from typing import NamedTuple

from .calls import Call, build_calls
from .components import Components
from .graph import Graph, build_graph
from .model import Telemetry


class System(NamedTuple):
    telemetry: Telemetry
    components: Components
    calls: list[Call]
    graph: Graph


def system_of(telemetry: Telemetry) -> System:
    components = Components(telemetry)
    calls = build_calls(telemetry.traces, components.resolve)
    return System(telemetry, components, calls, build_graph(telemetry, calls, components))
