"""Who calls whom, and how busy each component is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from .calls import Call
from .components import Components
from .meaning import Role
from .model import Telemetry


class Graph:
    def __init__(self, edges: Iterable[tuple[str, str]], traffic: dict[str, float]) -> None:
        self.edges = sorted({(caller, callee) for caller, callee in edges if caller != callee})
        self.traffic = traffic  # as a share of the busiest component's; absent if unknown
        self._callees: dict[str, list[str]] = defaultdict(list)
        self._callers: dict[str, list[str]] = defaultdict(list)
        for caller, callee in self.edges:
            self._callees[caller].append(callee)
            self._callers[callee].append(caller)

    def with_edges(self, edges: Iterable[tuple[str, str]]) -> Graph:
        return Graph([*self.edges, *edges], self.traffic)

    def callers(self, component: str) -> list[str]:
        return self._callers.get(component, [])

    def callees(self, component: str) -> list[str]:
        return self._callees.get(component, [])

    def downstream(self, component: str) -> list[str]:
        """Every component that this one depends on, the nearest first."""
        reached, seen = [component], {component}
        for current in reached:
            further = [callee for callee in self.callees(current) if callee not in seen]
            seen.update(further)
            reached += further
        return reached[1:]


def build_graph(telemetry: Telemetry, calls: Sequence[Call], components: Components) -> Graph:
    edges = [(call.parent.span.service, call.span.service) for call in calls if call.parent]
    edges += [(each.service, components.resolve(each.peer)) for each in telemetry.operations if each.peer]
    for metric in telemetry.metrics:
        if metric.peer:
            peer = components.resolve(metric.peer)
            edges.append((peer, metric.service) if "server" in metric.meaning.words else (metric.service, peer))
    return Graph([(components.of(caller), components.of(callee)) for caller, callee in edges], _traffic(telemetry))


def _traffic(telemetry: Telemetry) -> dict[str, float]:
    """Units differ, so services are compared only within one metric."""
    tables: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for metric in telemetry.metrics:
        if metric.meaning.role is Role.TRAFFIC and not metric.peer:
            tables[metric.name][metric.service] += sum(value for _, value in metric.points) / len(metric.points)
    table = max(tables.values(), key=len, default={})
    busiest = max(table.values(), default=0)
    return {service: load / busiest for service, load in table.items()} if busiest > 0 else {}
