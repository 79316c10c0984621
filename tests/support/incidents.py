"""A small system in which one thing goes wrong at ONSET: front calls orders, which calls billing and stock."""

import os
import time
from random import Random

import secret_scan
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.output import deliver
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings
from _berserk_mcp.report.answer import answer
from _berserk_mcp.root_cause.run import diagnose
from support.otlp import Telemetry

END, ONSET = 1800, 1200
SERVICES = ("front", "orders", "billing", "stock")
MIB = 2**20


def context_for(*paths, runner=Runner):
    settings = read_settings(os.environ, Source(paths=tuple(map(str, paths))))
    return Context(Services(settings, runner(settings, time.time()), secret_scan.redact_data))


def answer_for(*paths, **arguments):
    """What the tool answers on the real backend, without the cost of starting a server."""
    ctx = context_for(*paths)
    return deliver(ctx, answer(ctx, diagnose(ctx, **arguments), arguments.get("question"))).data


class System:
    """Healthy as it is. Each kind of incident overrides one habit."""

    def __init__(self, seed=1, requests_a_second=0.4):
        self.random, self.data, self.rate = Random(seed), Telemetry(), requests_a_second

    def version(self, service, at):
        return "1.0.0"

    def work_ms(self, service, at):
        return {"front": 3, "orders": 10, "billing": 40, "stock": 8}[service]

    def hop_ms(self, callee, at):
        return 1

    def error(self, service, at):
        return "could not reserve the last item" if service == "stock" and self.random.random() < 0.01 else None

    def callees(self, service, at):
        return {"front": ["orders"], "orders": ["stock", "billing"]}.get(service, [])

    def wording(self, service, at):
        return "request {} done"

    def memory(self, service, at):
        return 300 * MIB

    def cpu(self, service, at):
        return 20

    def sends(self, service, at):
        return True

    def write(self, path):
        at = 0.0
        while (at := at + self.random.expovariate(self.rate)) < END - 5:
            self._serve("front", at, f"{self.random.getrandbits(128):032x}", None)
        for at in range(0, END, 30):
            for service in SERVICES:
                if self.sends(service, at):
                    self._measure(service, at)
        return self.data.write(path)

    def resource(self, service, at):
        return {"service.name": service, "service.version": self.version(service, at)}

    def _measure(self, service, at):
        for name, unit, value, spread in (
            ("container.cpu.utilization", "%", self.cpu(service, at), 0.15),
            ("container.memory.usage.total", "By", self.memory(service, at), 0.02),
            ("container.memory.usage.limit", "By", 1024 * MIB, 0),
        ):
            reading = value * self.random.uniform(1 - spread, 1 + spread)
            self.data.gauge(self.resource(service, at), at, name, reading, unit=unit)

    def _serve(self, service, start, trace, parent):
        """When the call ended, and whether it failed."""
        resource, span = self.resource(service, start), self._id()
        at = start + self.work_ms(service, start) * self.random.lognormvariate(0, 0.4) / 1000
        error = self.error(service, start)
        for callee in [] if error else self.callees(service, start):
            client, hop = self._id(), self.hop_ms(callee, at) / 1000
            end, failed = self._serve(callee, at + hop, trace, client)
            if self.sends(service, at):
                peer, ms = {"peer.service": callee}, (end + hop - at) * 1000
                self.data.span(resource, at, ms, f"call {callee}", trace, client, span, failed, 3, peer)
            at = end + hop
            if failed:
                error = f"upstream {callee} returned 503"
                break
        if self.sends(service, start):
            text = error or self.wording(service, start).format(self.random.randrange(10**6))
            self.data.log(resource, at, text, "ERROR" if error else "INFO", trace=trace, span=span)
            self.data.span(resource, start, (at - start) * 1000, f"POST /{service}", trace, span, parent, bool(error))
        return at, bool(error)

    def _id(self):
        return f"{self.random.getrandbits(64):016x}"


class BadDeploy(System):
    """billing's new version throws. stock had a harmless release earlier."""

    def version(self, service, at):
        return "1.1.0" if at >= {"billing": ONSET, "stock": ONSET - 300}.get(service, END) else "1.0.0"

    def error(self, service, at):
        if service == "billing" and at >= ONSET and self.random.random() < 0.4:
            return "TypeError: Cannot read properties of undefined (reading 'currency')"
        return super().error(service, at)


class MemoryLeak(System):
    """orders fills its memory, fails for a minute, and is killed."""

    def memory(self, service, at):
        return (200 + 780 * (at % (ONSET + 60)) / (ONSET + 60)) * MIB if service == "orders" else 300 * MIB

    def error(self, service, at):
        if service == "orders" and ONSET <= at < ONSET + 60:
            return "java.lang.OutOfMemoryError: Java heap space"
        return super().error(service, at)


class SlowDependency(System):
    def work_ms(self, service, at):
        return 1500 if service == "billing" and at >= ONSET else super().work_ms(service, at)


class SlowNetwork(System):
    def hop_ms(self, callee, at):
        return 300 if callee == "stock" and at >= ONSET else 1


class BusyProcessor(System):
    def cpu(self, service, at):
        return 87 if service == "stock" and at >= ONSET else 20

    def work_ms(self, service, at):
        return 90 if service == "stock" and at >= ONSET else super().work_ms(service, at)


class SkippedStep(System):
    """orders stops charging, with no error and no delay."""

    def callees(self, service, at):
        return ["stock"] if service == "orders" and at >= ONSET else super().callees(service, at)


class Crash(System):
    """billing is gone: it sends nothing, and calls to it fail."""

    def sends(self, service, at):
        return service != "billing" or at < ONSET

    def error(self, service, at):
        return "gone" if service == "billing" and at >= ONSET else super().error(service, at)


class Blackout(System):
    def sends(self, service, at):
        return at < ONSET
