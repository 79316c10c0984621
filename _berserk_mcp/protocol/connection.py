"""One client's stream of messages: which calls are under way, cancellation and batches. The caller does the I/O."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from ..core.processes import Cancellation
from . import envelopes, methods, revisions
from .envelopes import INVALID_REQUEST, Json, Request, RequestId, RpcError
from .methods import Application, Reply
from .pool import Pool

MAX_BATCH = 100

Done = Callable[["Reply | None"], None]


class Connection:
    """Over stdio there is one for the life of the process; over HTTP, one for each POST."""

    def __init__(
        self,
        application: Application,
        pool: Pool,
        notify: Callable[[Json], None],
        headers: revisions.Headers | None = None,
    ) -> None:
        self._application, self._pool, self._notify, self._headers = application, pool, notify, headers
        self._revision = None if headers is None else headers.get(revisions.VERSION_HEADER, revisions.WITH_BATCHES)
        self._calls: dict[RequestId | None, Cancellation] = {}

    def receive(self, data: bytes, done: Callable[[Json | list[Json] | None, int], None]) -> None:
        """Call `done` exactly once, maybe later and on another thread, with the reply (if any) and its HTTP status."""
        try:
            message = envelopes.decode(data)
            if isinstance(message, list) and self._revision != revisions.WITH_BATCHES:
                raise RpcError(INVALID_REQUEST, f"Only MCP {revisions.WITH_BATCHES} has batches.", 400)
            if isinstance(message, list) and not 0 < len(message) <= MAX_BATCH:
                raise RpcError(INVALID_REQUEST, f"A batch holds 1 to {MAX_BATCH} messages.", 400)
        except RpcError as error:
            done(error.reply(None), error.status)
            return
        if not isinstance(message, list):
            self._take(message, lambda reply: done(*reply) if reply else done(None, 202))
            return
        outcomes: list[Reply | None] = []
        guard = threading.Lock()

        def collect(reply: Reply | None) -> None:
            with guard:
                outcomes.append(reply)
                if len(outcomes) == len(message):
                    replies = [outcome.message for outcome in outcomes if outcome]
                    done(replies or None, 200 if replies else 202)

        for each in message:
            self._take(each, collect)

    def cancel_all(self) -> None:
        for cancellation in list(self._calls.values()):
            cancellation.cancel()

    def _take(self, message: Any, done: Done) -> None:
        try:
            request = envelopes.read_request(message)
            if request and request.id is not None and methods.is_slow(request):
                self._start(request, done)
                return
        except RpcError as error:
            done(Reply(error.reply(envelopes.id_of(message)), error.status))
            return
        if request and request.id is not None:
            reply = methods.answer(self._application, request, Cancellation(), self._notify, self._headers)
            if reply and request.method == "initialize" and "result" in reply.message:
                self._revision = reply.message["result"]["protocolVersion"]
            done(reply)
            return
        if request and request.method == "notifications/cancelled":
            target = envelopes.id_of({"id": request.params.get("requestId")})
            if cancellation := self._calls.get(target):
                cancellation.cancel()
        done(None)

    def _start(self, request: Request, done: Done) -> None:
        if request.id in self._calls:
            raise RpcError(INVALID_REQUEST, "A call with this id is still under way.", 400)
        cancellation = self._calls[request.id] = Cancellation()

        def job() -> None:
            reply = methods.answer(self._application, request, cancellation, self._notify, self._headers)
            del self._calls[request.id]
            done(reply)

        try:
            self._pool.submit(job, cancellation)
        except RpcError:
            del self._calls[request.id]
            raise
