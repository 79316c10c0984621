"""A component is one thing under all its names: its service.name, its log files, its db.system and its address."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from .model import Peer, Telemetry
from .servers import BY_PORT, Server, is_plain_name, server_behind, server_called

_THIS_MACHINE = re.compile(r"localhost|127(?:\.[0-9]+){3}|0\.0\.0\.0|\[?::1\]?")
_PRIVATE_HOST = re.compile(r"[^.]*|[0-9.]+|.*\.(?:local|internal|svc|lan|corp|localdomain|consul)")


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return (host, int(port)) if port.isdecimal() and host.strip(":[") else (address, 0)


def is_public(address: str) -> bool:
    """Whether it is a name on the internet, and so someone else's system."""
    return not _PRIVATE_HOST.fullmatch(split_address(address)[0])


def _key(address: str) -> str:
    """This machine has many names, so there the port is the address."""
    host, port = split_address(address)
    return f":{port}" if _THIS_MACHINE.fullmatch(host) else address.lower()


class Components:
    def __init__(self, telemetry: Telemetry) -> None:
        self._telemetry = telemetry
        services = sorted(telemetry.services, key=lambda name: (len(name), name))
        self._aliases: dict[str, str] = {}
        self._servers: dict[Server, list[str]] = defaultdict(list)
        for service in services:
            if server := server_called(service):
                same = [other for other in self._servers[server] if is_plain_name(other) and is_plain_name(service)]
                if same:
                    self._aliases[service] = same[0]
                else:
                    self._servers[server].append(service)
        self.senders = frozenset(map(self.of, services))
        self._by_lower_name = {service.lower(): self.of(service) for service in services}
        self._addresses: dict[str, str] = {}
        peers = [operation.peer for operation in telemetry.operations if operation.peer]
        peers += [metric.peer for metric in telemetry.metrics if metric.peer]
        self._instances: dict[str, set[str]] = defaultdict(set)
        for peer in peers:
            if peer.name and peer.address:
                self._instances[peer.name].add(_key(peer.address))
        # From the surest sign to the least sure. An address keeps the first owner that it is given.
        self._learn(_answering(telemetry))
        self._learn(_listening(telemetry))
        self._learn((peer.address, self.resolve(peer)) for peer in peers if peer.name and peer.address)
        self._names = self.senders | {self.resolve(peer) for peer in peers}

    def _learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        """An address behind which several services answer is a proxy's, or one that each has on its own host."""
        owners: dict[str, set[str]] = defaultdict(set)
        for address, service in pairs:
            owners[_key(address)].add(self.of(service))
        for key, (owner, *others) in owners.items():
            if not others:
                self._addresses.setdefault(key, owner)

    def of(self, service: str) -> str:
        return self._aliases.get(service, service)

    def resolve(self, peer: Peer) -> str:
        """The component that was called. One that is known by nothing else is named by its address."""
        return self._known(peer) or self._addresses.setdefault(_key(peer.address), peer.address)

    def _known(self, peer: Peer) -> str:
        if not peer:
            return ""
        if peer.name.lower() in self._by_lower_name and len(self._instances.get(peer.name, ())) < 2:
            return self._by_lower_name[peer.name.lower()]
        host, port = split_address(peer.address)
        if owner := self._addresses.get(_key(peer.address)):
            return owner
        label = host.lower().partition(".")[0]
        if label in self._by_lower_name and not (is_public(host) and peer.address != label):
            return self._by_lower_name[label]
        if is_plain_name(peer.name) and len(self._instances.get(peer.name, ())) > 1:
            return f"{peer.name} ({peer.address})"
        server = server_called(peer.name) if is_plain_name(peer.name) else None if peer.name else BY_PORT.get(port)
        if server and (sender := self._only(server)):
            return sender
        return peer.name or (server.names[0] if server and _THIS_MACHINE.fullmatch(host) else "")

    def _only(self, server: Server) -> str:
        senders = self._servers.get(server, [])
        return senders[0] if len(senders) == 1 else ""

    def is_known(self, component: str) -> bool:
        """Whether anything but an error's text tells of it. If not, it may be a known component's address."""
        return component in self._names

    def is_server(self, component: str) -> bool:
        """Whether it is a store or a broker, which answers calls and makes none."""
        return server_called(component) is not None

    def states_version(self, component: str) -> bool:
        telemetry = self._telemetry
        versioned = [each.service for each in telemetry.lifetimes if each.version]
        versioned += [each.service for each in telemetry.announcements if each.version]
        return component in map(self.of, versioned)

    def takes_calls(self, component: str) -> bool:
        """Whether anything shows that it answers requests."""
        if self.is_server(component) or component in self._addresses.values():
            return True
        has_spans = component in self._span_kinds and not self.is_worker(component)
        return has_spans or any(each.service == component for each in self._telemetry.logged_requests)

    def is_worker(self, component: str) -> bool:
        """Whether its spans show that it answers no requests: it consumes messages, or only makes calls."""
        kinds = self._span_kinds.get(component, set())
        return bool(kinds & {"CONSUMER", "CLIENT"}) and not kinds & {"SERVER", "", "UNSPECIFIED"}

    @cached_property
    def _span_kinds(self) -> dict[str, set[str]]:
        kinds: dict[str, set[str]] = defaultdict(set)
        for trace in self._telemetry.traces:
            for span in trace.spans:
                kinds[span.service].add(span.kind)
        return kinds

    def called_with(self, service: str, error: str) -> str:
        """The one callee whose calls from this service fail with this very error, which the service may log too."""
        calls = (each for each in self._telemetry.span_errors if each.is_client and each.service == service)
        callees = {self.resolve(each.peer) for each in calls if error and each.error == error}
        return callees.pop() if len(callees) == 1 else ""

    def behind(self, error: str) -> str:
        """The store or broker whose driver raised this, if the system is known to have just one of that kind."""
        server = server_behind(error)
        of_that_kind = [name for name in self._names if server and server_called(name) is server]
        return of_that_kind[0] if len(of_that_kind) == 1 else ""

    def named_in(self, text: str) -> list[str]:
        """The components that a message names, in its order. A part of a path or of `order 17` names nobody."""
        lowered, places = text.lower(), []
        for name in self._names | self._aliases.keys():
            if name.lower() in lowered:
                word = rf"(?:(?<![\w/.-])|(?<=//)){re.escape(name.lower())}(?![\w-]|[ =#]+[a-z-]*[0-9]+\b(?![.:]))"
                if place := re.search(word, lowered):
                    places.append((place.start(), self.of(name)))
        return [name for _, name in sorted(places)]


def _answering(telemetry: Telemetry) -> Iterator[tuple[str, str]]:
    for trace in telemetry.traces:
        addresses = {span.span_id: (span.service, span.peer.address) for span in trace.spans if span.peer.address}
        for span in trace.spans:
            caller, address = addresses.get(span.parent_id, (span.service, ""))
            if caller != span.service and span.kind != "CONSUMER":  # a producer's address is the broker's
                yield address, span.service


def _listening(telemetry: Telemetry) -> Iterator[tuple[str, str]]:
    ports = [(operation.port, operation.service) for operation in telemetry.operations]
    ports += [(line.port, line.service) for line in telemetry.announcements]
    return ((f"localhost:{port}", service) for port, service in ports if port)
