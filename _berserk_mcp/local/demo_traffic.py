"""The demo shop's requests: a whole trace for each, and the logs written on the way."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from . import demo_story as story
from .demo_otlp import (
    CLIENT,
    CONSUMER,
    INTERNAL,
    PRODUCER,
    SERVER,
    Attributes,
    Recorder,
    Source,
    Span,
)

# Serves a request under a server span that has begun; returns when it ended, and its HTTP status.
Handler = Callable[[Span], "tuple[float, int]"]

_SECONDS_BETWEEN_REQUESTS = 1.65
_HOP = 0.0006
_POOL = "pool orders-db"
_STACK_TRACE = """
java.sql.SQLTransientConnectionException: orders-db - Connection is not available, request timed out after 3000ms
\tat com.zaxxer.hikari.pool.HikariPool.getConnection(HikariPool.java:181)
\tat shop.checkout.OrderRepository.save(OrderRepository.java:58)
\tat shop.checkout.CheckoutService.placeOrder(CheckoutService.java:112)
\tat shop.checkout.CheckoutController.create(CheckoutController.java:41)"""


class Traffic:
    def __init__(self, recorder: Recorder, random: Random) -> None:
        self._recorder = recorder
        self._random = random
        self._order = 48000
        self.pool_timeouts: list[float] = []

    def run(self) -> None:
        at = self._random.random()
        # The slowest request takes two pool timeouts, and has to end within the hour.
        while at < story.DURATION - 2 * story.POOL_TIMEOUT - 1:
            if self._random.random() < 0.45:
                self._enter(at, "POST /api/checkout", story.CHECKOUT, "POST /orders", self._place_order)
            else:
                self._enter(at, "GET /api/products/{id}", story.catalog(at), "GET /products/{id}", self._show_product)
            at += _SECONDS_BETWEEN_REQUESTS * self._random.uniform(0.4, 1.6)

    def _enter(self, at: float, route: str, upstream: Source, name: str, handler: Handler) -> None:
        root = Span(story.GATEWAY, f"{self._random.getrandbits(128):032x}", self._span_id(), "", at)
        end, status = self._call(root, at + self._about(0.001), upstream, name, handler)
        end += self._about(0.001)
        if status == 504:
            message = f"upstream {upstream.service} timed out after {story.GATEWAY_TIMEOUT * 1000:.0f}ms: {route} 504"
        elif status >= 500:
            message = f"upstream {upstream.service} returned {status}: {route}"
        else:
            message = f"{route} {status} in {(end - at) * 1000:.0f}ms"
        attributes: Attributes = {"http.route": route.split()[1], "http.response.status_code": status}
        self._recorder.log(root, end, "ERROR" if status >= 500 else "INFO", message, attributes)
        self._recorder.span(root, end, route, SERVER, attributes, _http_error(status))

    def _call(self, parent: Span, at: float, callee: Source, name: str, handler: Handler) -> tuple[float, int]:
        client = self._child(parent, at)
        server = self._child(client, at + _HOP)._replace(source=callee)
        end, status = handler(server)
        self._recorder.span(server, end, name, SERVER, {"http.response.status_code": status}, _http_error(status))
        end += _HOP
        if end - at > story.GATEWAY_TIMEOUT:
            end, status = at + story.GATEWAY_TIMEOUT, 504
        self._recorder.span(client, end, name, CLIENT, {"peer.service": callee.service}, _http_error(status))
        return end, status

    def _show_product(self, span: Span) -> tuple[float, int]:
        end = self._query(span, span.start + self._about(0.002), "SELECT products")
        if self._random.random() < 0.02:
            self._recorder.log(span, end, "WARN", f"product {self._random.randrange(1000, 9999)} not found")
            return end, 404
        if span.start >= story.NEWCOMER_ARRIVES:
            end, _ = self._call(span, end, story.RECOMMENDATIONS, "GET /related", self._recommend)
        return end + self._about(0.008), 200

    def _recommend(self, span: Span) -> tuple[float, int]:
        end = span.start + self._about(0.003)
        self._recorder.log(span, end, "INFO", f"ranked {self._random.randrange(8, 40)} related products")
        return end, 200

    def _place_order(self, span: Span) -> tuple[float, int]:
        self._order += 1
        at, connected = self._connect(span, span.start + self._about(0.003))
        if not connected:
            return at, 503
        at = self._query(span, at, "INSERT orders")
        at, _ = self._call(span, at, story.INVENTORY, "POST /reservations", self._reserve)
        at, status = self._call(span, at, story.PAYMENTS, "POST /charges", self._charge)
        if status == 200:
            at = self._announce(span, at)
            self._recorder.log(span, at, "INFO", f"order {self._order} placed", {"order.id": self._order})
        return at + self._about(0.002), status

    def _connect(self, parent: Span, at: float) -> tuple[float, bool]:
        """Wait for a pooled connection. Once the pool is empty most requests give up, some after a second try."""
        span, name = self._child(parent, at), "acquire connection"
        leaked, size = story.leaked_connections(at), story.POOL_SIZE
        if leaked == size and self._random.random() < 0.8:
            end = at + story.POOL_TIMEOUT * self._random.choice((1, 1, 2)) + self._about(0.002)
            self._recorder.span(span, end, name, INTERNAL, error="connection pool exhausted")
            message = (
                f"DB_CONN_001 could not get a database connection for order {self._order}: {_POOL} exhausted "
                f"(active={size} idle=0 waiting={self._random.randrange(4, 15)}){_STACK_TRACE}"
            )
            self._recorder.log(parent, end, "ERROR", message, {"error.code": "DB_CONN_001", "order.id": self._order})
            self.pool_timeouts.append(end)
            return end, False
        if leaked == size:
            wait = self._random.uniform(1, story.POOL_TIMEOUT)
        elif leaked >= 0.6 * size and self._random.random() < 0.3:
            wait = self._about(0.1)
            active = min(size, leaked + 3)
            message = f"connection {_POOL} is nearly full: {active} of {size} in use, waited {wait * 1000:.0f}ms"
            self._recorder.log(parent, at + wait, "WARN", message)
        else:
            wait = self._about(0.0004)
        self._recorder.span(span, at + wait, name, INTERNAL)
        return at + wait, True

    def _reserve(self, span: Span) -> tuple[float, int]:
        end = self._query(span, span.start + self._about(0.002), "UPDATE stock") + self._about(0.004)
        self._recorder.log(span, end, "INFO", f"reserved {self._random.randrange(1, 6)} items for order {self._order}")
        return end, 200

    def _charge(self, span: Span) -> tuple[float, int]:
        end = span.start + self._about(0.09)
        if self._random.random() < 0.03:
            self._recorder.log(span, end, "WARN", f"card declined for order {self._order}: insufficient funds")
            return end, 402
        message = f"charged {self._random.uniform(8, 240):.2f} EUR for order {self._order}"
        self._recorder.log(span, end, "INFO", message)
        return end, 200

    def _announce(self, parent: Span, at: float) -> float:
        producer, sent = self._child(parent, at), at + self._about(0.001)
        self._recorder.span(producer, sent, "publish order-placed", PRODUCER)
        consumer = self._child(producer, sent + self._about(0.005))._replace(source=story.NOTIFICATIONS)
        end = consumer.start + self._about(0.03)
        self._recorder.span(consumer, end, "process order-placed", CONSUMER)
        self._recorder.log(consumer, end, "INFO", f"confirmation sent for order {self._order}")
        return sent

    def _query(self, parent: Span, at: float, name: str) -> float:
        end = at + self._about(0.006)
        attributes = {"db.system": "postgresql", "peer.service": story.POSTGRES.service}
        self._recorder.span(self._child(parent, at), end, name, CLIENT, attributes)
        return end

    def _child(self, parent: Span, at: float) -> Span:
        return Span(parent.source, parent.trace_id, self._span_id(), parent.span_id, at)

    def _span_id(self) -> str:
        return f"{self._random.getrandbits(64):016x}"

    def _about(self, seconds: float) -> float:
        return seconds * self._random.lognormvariate(0, 0.3)


def _http_error(status: int) -> str:
    return f"HTTP {status}" if status >= 500 else ""
