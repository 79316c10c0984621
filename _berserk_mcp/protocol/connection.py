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
_ACCEPTED = 202  # HTTP's status for a message that gets no reply

Respond = Callable[["Json | list[Json] | None", int], None]  # takes the reply, if any, and its HTTP status
Done = Callable[["Reply | None"], None]  # takes the outcome of one message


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

    def receive(self, data: bytes, respond: Respond) -> None:
        """Call `respond` exactly once, maybe later and on another thread."""
        try:
            message = envelopes.decode(data)
            if isinstance(message, list):
                self._check_batch(message)
        except RpcError as error:
            respond(error.reply(None), error.status)
            return

        def done(reply: Reply | None) -> None:
            if reply:
                respond(reply.message, reply.status)
            else:
                respond(None, _ACCEPTED)

        if isinstance(message, list):
            self._take_batch(message, respond)
        else:
            self._take(message, done)

    def cancel_all(self) -> None:
        for cancellation in list(self._calls.values()):
            cancellation.cancel()

    def _check_batch(self, messages: list[Any]) -> None:
        if self._revision != revisions.WITH_BATCHES:
            raise RpcError(INVALID_REQUEST, f"Only MCP {revisions.WITH_BATCHES} has batches.", 400)
        if not 0 < len(messages) <= MAX_BATCH:
            raise RpcError(INVALID_REQUEST, f"A batch holds 1 to {MAX_BATCH} messages.", 400)

    def _take_batch(self, messages: list[Any], respond: Respond) -> None:
        """Its replies go out together, when the last message is done."""
        outcomes: list[Reply | None] = []
        guard = threading.Lock()

        def collect(reply: Reply | None) -> None:
            with guard:
                outcomes.append(reply)
                if len(outcomes) == len(messages):
                    replies = [outcome.message for outcome in outcomes if outcome]
                    respond(replies or None, 200 if replies else _ACCEPTED)

        for message in messages:
            self._take(message, collect)

    def _take(self, message: Any, done: Done) -> None:
        try:
            request = envelopes.read_request(message)
            if request is None:
                done(None)
            elif request.id is None:
                self._heed(request)
                done(None)
            elif methods.is_slow(request):
                self._start(request, done)
            else:
                done(self._answer_at_once(request))
        except RpcError as error:
            done(Reply(error.reply(envelopes.id_of(message)), error.status))

    def _heed(self, notification: Request) -> None:
        if notification.method == "notifications/cancelled":
            target = envelopes.id_of({"id": notification.params.get("requestId")})
            if cancellation := self._calls.get(target):
                cancellation.cancel()

    def _answer_at_once(self, request: Request) -> Reply | None:
        reply = methods.answer(self._application, request, Cancellation(), self._notify, self._headers)
        if reply and request.method == "initialize" and "result" in reply.message:
            self._revision = reply.message["result"]["protocolVersion"]
        return reply

    def _start(self, request: Request, done: Done) -> None:
        """Run it on the pool."""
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
