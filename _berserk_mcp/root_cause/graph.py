"""Who calls whom, and how busy each service is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from .calls import Call
from .roles import Role, meaning, words_of
from .shifts import degree
from .telemetry import INFO, Telemetry

_FAILED_CALL = re.compile(
    r"(?i)upstream|time[d ]*out|deadline|refused|unavailable|unreachable|reset by|circuit"
    r"|\bcall(?:s|ing)? |\b50[0234]\b"
)

_ERROR_STATUS = re.compile(r"(?i)(?:status|code|http\S*|returned|responded|with)\W{1,3}50[0234]\b|bad gateway")
_REFUSAL = re.compile(r"(?i)conn(?:ection )?refused")


class Graph:
    def __init__(self, edges: Iterable[tuple[str, str]], traffic: dict[str, float]) -> None:
        self.edges = sorted({(caller, callee) for caller, callee in edges if caller != callee})
        self.traffic = traffic  # as a share of the busiest service's; absent if unknown
        self._callees: dict[str, list[str]] = defaultdict(list)
        self._callers: dict[str, list[str]] = defaultdict(list)
        for caller, callee in self.edges:
            self._callees[caller].append(callee)
            self._callers[callee].append(caller)

    def callers(self, service: str) -> list[str]:
        return self._callers.get(service, [])

    def callees(self, service: str) -> list[str]:
        return self._callees.get(service, [])

    def importance(self, service: str) -> float:
        """A service with a sliver of the traffic has noisy figures, and its trouble touches few users."""
        return 0.3 + 0.7 * degree(self.traffic[service] ** 0.75, 0.2) if service in self.traffic else 1.0

    def downstream(self, service: str) -> dict[str, int]:
        """Every service that this one depends on, with the number of hops to it."""
        hops = {service: 0}
        queue = [service]
        for current in queue:
            for callee in self.callees(current):
                if callee not in hops:
                    hops[callee] = hops[current] + 1
                    queue.append(callee)
        del hops[service]
        return hops


def build_graph(telemetry: Telemetry, calls: Sequence[Call]) -> Graph:
    edges = [(call.parent.span.service, call.span.service) for call in calls if call.parent]
    edges += [(operation.service, operation.peer) for operation in telemetry.operations if operation.peer]
    for metric in telemetry.metrics:
        if metric.peer:
            inbound = "server" in words_of(metric.name)
            edges.append((metric.peer, metric.service) if inbound else (metric.service, metric.peer))
    if not edges:
        edges = _complaints(telemetry)
    return Graph(edges, _traffic(telemetry))


def mentioned(text: str, services: Iterable[str]) -> list[str]:
    """The services that a message names, in the order that it names them."""
    places = (
        (re.search(rf"(?<![\w/-]){re.escape(name)}(?![\w/-])|//{re.escape(name)}\b", text, re.IGNORECASE), name)
        for name in services
        if name.lower() in text.lower()
    )
    return [name for _, name in sorted((place.start(), name) for place, name in places if place)]


def accused(text: str, services: Iterable[str]) -> list[str]:
    """The services that a message blames for a failed call. "order 17 timed out" does not blame `order`."""
    if not _FAILED_CALL.search(text):
        return []
    return [name for name in mentioned(text, services) if not re.search(rf"(?i){re.escape(name)}[ =#]+\S*\d", text)]


def is_relayed(text: str) -> bool:
    """Whether a message gives a server's error status, which says that something failed and not why."""
    return bool(_ERROR_STATUS.search(text))


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.search(text))


def _complaints(telemetry: Telemetry) -> list[tuple[str, str]]:
    """With only logs to go on, a service that complains about another by name is taken to call it."""
    return [
        (pattern.service, other)
        for pattern in telemetry.patterns
        if pattern.level != INFO
        for other in accused(pattern.example, telemetry.volumes)
    ]


def _traffic(telemetry: Telemetry) -> dict[str, float]:
    """Units differ, so services are compared only within one metric."""
    tables: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for metric in telemetry.metrics:
        means = meaning(metric.name, metric.unit, metric.state)
        if means and means.role is Role.TRAFFIC and not metric.peer:
            tables[metric.name][metric.service] += sum(value for _, value in metric.points) / len(metric.points)
    table = max(tables.values(), key=len, default={})
    busiest = max(table.values(), default=0)
    return {service: load / busiest for service, load in table.items()} if busiest > 0 else {}
