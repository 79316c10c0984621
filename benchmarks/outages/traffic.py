"""The customers, and their own record of how they were served."""

from __future__ import annotations

import http.client
import json
import random
import time
from statistics import median
from typing import NamedTuple

from processes import LOOPBACK, Processes

VISITS_A_SECOND = 4.0
VISITS = {"quote": 30, "booking": 25, "history": 28, "partner": 14, "crawler": 3}
# Everyday noise: an old client sends options that the storefront cannot parse.
MALFORMED_SHARE = 0.04
PATIENCE_SECONDS = 5
LABEL_WAIT_SECONDS = 2
# A request is slow at this many times the usual for its kind, if the delay is also long enough to notice.
SLOW_FACTOR = 2
NOTICED_SECONDS = 0.15


class Request(NamedTuple):
    kind: str
    began: float
    seconds: float
    succeeded: bool


class Traffic:
    def __init__(self, port: int, processes: Processes) -> None:
        self.visits_a_second = VISITS_A_SECOND
        self.requests: list[Request] = []
        self._port = port
        self._processes = processes

    def flow(self) -> None:
        while not self._processes.closed.wait(random.expovariate(self.visits_a_second)):
            self._processes.in_background(self._visit)

    def harmed_share(self, start: float, end: float, calm_until: float) -> float:
        """The share of the requests from `start` to `end` that failed, or were slow beside those of the calm."""
        requests = list(self.requests)
        slow_from = {}
        for kind in {request.kind for request in requests}:
            calm = [request.seconds for request in requests if request.kind == kind and request.began < calm_until]
            usual = median(calm or [0.0])
            slow_from[kind] = max(usual * SLOW_FACTOR, usual + NOTICED_SECONDS)
        within = [request for request in requests if start <= request.began < end]
        harmed = [request for request in within if not request.succeeded or request.seconds > slow_from[request.kind]]
        return len(harmed) / len(within)

    def _visit(self) -> None:
        (kind,) = random.choices(list(VISITS), list(VISITS.values()))
        customer, postcode = random.randrange(100_000), random.randrange(10_000, 99_999)
        query = f"customer={customer}&postcode={postcode}"
        if kind == "quote":
            self._ask(kind, "GET", f"/quote?{query}")
        elif kind == "booking":
            self._book(query)
        elif kind == "history":
            self._ask(kind, "GET", f"/customers/{customer}/parcels?customer={customer}")
        elif kind == "partner":
            self._ask(kind, "GET", f"/rates/{postcode}")
        else:
            self._send("GET", random.choice(["/robots.txt", "/favicon.ico", "/labels/0"]))

    def _book(self, query: str) -> None:
        if random.random() < MALFORMED_SHARE:
            self._send("POST", f"/bookings?{query}&options=express")
            return
        booking = self._ask("booking", "POST", f"/bookings?{query}")
        if booking is not None:
            self._processes.pause(LABEL_WAIT_SECONDS)
            self._ask("label", "GET", f"/labels/{json.loads(booking)['id']}?{query}")

    def _ask(self, kind: str, method: str, path: str) -> bytes | None:
        """Send a request that should succeed, and note how it went."""
        began = time.time()
        body = self._send(method, path)
        self.requests.append(Request(kind, began, time.time() - began, body is not None))
        return body

    def _send(self, method: str, path: str) -> bytes | None:
        connection = http.client.HTTPConnection(LOOPBACK, self._port, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, path, headers={"User-Agent": "Mozilla/5.0"})
            response = connection.getresponse()
            body = response.read()
        except (OSError, http.client.HTTPException):
            return None
        finally:
            connection.close()
        return body if response.status == 200 else None
