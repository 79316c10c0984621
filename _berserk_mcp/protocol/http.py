"""Streamable HTTP over the same dispatch as stdio. It issues no session, so any replica can take any request."""

from __future__ import annotations

import queue
import select
import socket
from collections.abc import Iterator
from typing import NamedTuple

from . import revisions
from .connection import Connection
from .envelopes import INVALID_REQUEST, MAX_REQUEST_BYTES, Json, RpcError, encode
from .http_access import Access, Refusal
from .listener import HEALTH_PATH, Handler, Listener, media_type
from .methods import Application
from .pool import Pool

MCP_PATH = "/mcp"
_GRACE_SECONDS = 10  # for calls under way at a stop
_LEAVING_CHECK_SECONDS = 0.1


class _Event(NamedTuple):
    message: Json | list[Json] | None
    status: int | None = None  # HTTP's, of the reply; None for a notification


class HttpServer(Listener):
    def __init__(self, application: Application, access: Access) -> None:
        self.application, self.pool = application, Pool()
        super().__init__(access, _McpHandler, application.report_bug)

    @property
    def url(self) -> str:
        return self.access._replace(port=self.server_address[1]).url + MCP_PATH

    def run(self) -> None:
        """Serve until a signal raises, then let calls under way finish."""
        try:
            self.serve_forever()
        finally:
            try:
                self.finish(_GRACE_SECONDS)
            finally:
                self.pool.abort()


class _McpHandler(Handler):
    server: HttpServer

    def serve(self, path: str, headers: dict[str, str]) -> None:
        try:
            self.server.access.check_sender(headers)
            if path == HEALTH_PATH and self.command in ("GET", "HEAD"):
                self._send(200, {"status": "ok"}, close=True)
                return
            self.server.access.check_token(headers)
            if path != MCP_PATH:
                raise Refusal(404, f"POST to {MCP_PATH}.")
            if self.command != "POST":
                raise Refusal(405, "Only POST is served: there is no stream or session.")
            if media_type(headers) != "application/json":
                raise Refusal(415, "Send Content-Type: application/json.")
            body = bytearray()
            for piece in self.body_pieces(headers, MAX_REQUEST_BYTES):
                body += piece
        except Refusal as refusal:
            self._send(refusal.status, RpcError(INVALID_REQUEST, str(refusal)).reply(None), close=True)
            self.drain()
            return
        self.server.set_heard(self.connection, True)
        self._exchange(bytes(body), headers)

    def _exchange(self, body: bytes, headers: dict[str, str]) -> None:
        """Only this thread writes, so a client that stops reading never holds a worker of the pool."""
        events: queue.SimpleQueue[_Event] = queue.SimpleQueue()
        connection = Connection(
            self.server.application, self.server.pool, lambda note: events.put(_Event(note)), headers
        )
        leaving_cancels = headers.get(revisions.VERSION_HEADER) == revisions.MODERN
        connection.receive(body, lambda reply, status: events.put(_Event(reply, status)))
        try:
            self._write(self._arriving(events, leaving_cancels), "text/event-stream" in headers.get("accept", ""))
        except OSError:
            if leaving_cancels:
                connection.cancel_all()
            raise

    def _arriving(self, events: queue.SimpleQueue[_Event], leaving_cancels: bool) -> Iterator[_Event]:
        """Notifications, and last the reply."""
        while True:
            try:
                event = events.get(timeout=_LEAVING_CHECK_SECONDS)
            except queue.Empty:
                if self._client_left() and leaving_cancels:
                    raise ConnectionResetError from None
                continue
            yield event
            if event.status:
                return

    def _write(self, events: Iterator[_Event], may_stream: bool) -> None:
        """The reply alone is plain JSON. A notification before it opens a stream, if the client takes one."""
        is_streaming = False
        for message, status in events:
            if status and not is_streaming:
                self._send(status, message)
                return
            if may_stream and not is_streaming:
                is_streaming = True
                self.send_head(200, {"Content-Type": "text/event-stream", "Connection": "close"})
            if is_streaming and message:
                self.wfile.write(b"event: message\ndata: " + encode(message) + b"\n\n")

    def _client_left(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0]) and not self.connection.recv(1, socket.MSG_PEEK)

    def _send(self, status: int, message: Json | list[Json] | None, close: bool = False) -> None:
        headers = {"Content-Type": "application/json"} if message else {}
        if close:
            headers["Connection"] = "close"
        self.send_whole(status, encode(message) if message else b"", headers)
