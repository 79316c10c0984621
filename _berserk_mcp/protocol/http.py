"""Streamable HTTP over the same dispatch as stdio. It issues no session, so any replica can take any request."""

from __future__ import annotations

import io
import queue
import re
import select
import socket
import socketserver
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

from . import revisions
from .connection import Connection
from .envelopes import INVALID_REQUEST, MAX_REQUEST_BYTES, Json, RpcError, encode, too_large
from .http_access import Access
from .methods import Application
from .pool import Pool

MCP_PATH, HEALTH_PATH = "/mcp", "/health"
MAX_CONNECTIONS = 256
_GRACE_SECONDS = 10  # for calls under way at a stop


class HttpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = sys.platform != "win32"  # where it would let two servers share a port
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, application: Application, access: Access) -> None:
        self.application, self.access, self.pool = application, access, Pool()
        self._changed = threading.Condition()
        self._open: set[socket.socket] = set()
        self._unheard: dict[socket.socket, None] = {}  # open, with no whole request yet; oldest first
        self.address_family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        super().__init__((access.host, access.port), _Handler)

    @property
    def url(self) -> str:
        host = f"[{self.access.host}]" if ":" in self.access.host else self.access.host
        return f"http://{host}:{self.server_address[1]}{MCP_PATH}"

    def run(self) -> None:
        """Serve until a signal raises, then let calls under way finish."""
        try:
            self.serve_forever()
        finally:
            self.server_close()
            try:
                with self._changed:
                    self._changed.wait_for(lambda: len(self._open) == len(self._unheard), _GRACE_SECONDS)
            finally:
                self.pool.abort()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """At the limit, the client that has stalled longest makes room."""
        with self._changed:
            if len(self._open) >= MAX_CONNECTIONS:
                if not self._unheard:
                    with suppress(OSError):
                        request.send(b"HTTP/1.1 503 Busy\r\nRetry-After: 1\r\nContent-Length: 0\r\n\r\n")
                    return False
                stalled = next(iter(self._unheard))
                self._forget(stalled)
                with suppress(OSError):
                    stalled.shutdown(socket.SHUT_RDWR)
            self._open.add(request)
            self._unheard[request] = None
        return True

    def set_heard(self, client: socket.socket, heard: bool) -> None:
        with self._changed:
            if heard:
                self._unheard.pop(client, None)
            elif client in self._open:
                self._unheard[client] = None
            self._changed.notify_all()

    def shutdown_request(self, request: Any) -> None:
        with self._changed:
            self._forget(request)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exc_info()[1]
        if isinstance(error, Exception) and not isinstance(error, OSError):  # a client that left is no bug
            self.application.report_bug(error)

    def _forget(self, client: socket.socket) -> None:
        self._open.discard(client)
        self._unheard.pop(client, None)
        self._changed.notify_all()


class _DeadlineReader(io.RawIOBase):
    """One deadline for a whole request: a timeout on each read would let a client drip bytes for ever."""

    def __init__(self, client: socket.socket) -> None:
        self._client, self.deadline = client, 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._client.settimeout(max(0.001, self.deadline - time.monotonic()))
        if time.monotonic() > self.deadline:
            raise socket.timeout
        return self._client.recv_into(buffer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: HttpServer

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self._reader = _DeadlineReader(self.connection)
        self.rfile = io.BufferedReader(self._reader)

    def handle_one_request(self) -> None:
        self._reader.deadline = time.monotonic() + self.server.access.read_timeout
        super().handle_one_request()
        self.server.set_heard(self.connection, False)

    def version_string(self) -> str:
        return "berserk-mcp"

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing: a request line is a stranger's text, and may hold a token."""

    def _serve(self) -> None:
        headers = {name.lower(): ", ".join(map(str.strip, self.headers.get_all(name, []))) for name in self.headers}
        path = self.path.partition("?")[0].rstrip("/")
        try:
            self.server.access.check_sender(headers)
            if path == HEALTH_PATH and self.command in ("GET", "HEAD"):
                self._send(200, {"status": "ok"}, close=True)
                return
            self.server.access.check_token(headers)
            if path != MCP_PATH:
                raise RpcError(INVALID_REQUEST, f"POST to {MCP_PATH}.", 404)
            if self.command != "POST":
                raise RpcError(INVALID_REQUEST, "Only POST is served: there is no stream or session.", 405)
            if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
                raise RpcError(INVALID_REQUEST, "Send Content-Type: application/json.", 415)
            body = self._read_body(headers)
        except RpcError as error:
            self._send(error.status, error.reply(None), close=True)
            self._drain()
            return
        self.server.set_heard(self.connection, True)
        self._exchange(body, headers)

    do_POST = do_GET = do_HEAD = do_DELETE = do_PUT = do_PATCH = do_OPTIONS = _serve

    def _read_body(self, headers: dict[str, str]) -> bytes:
        if "transfer-encoding" not in headers:
            if not re.fullmatch("[0-9]{1,18}", headers.get("content-length", "")):
                raise RpcError(INVALID_REQUEST, "Send one Content-Length.", 411)
            return self._read_exactly(int(headers["content-length"]), MAX_REQUEST_BYTES)
        body = bytearray()
        while found := re.fullmatch(rb"([0-9A-Fa-f]{1,15})(;.*)?\r\n", self.rfile.readline(1024)):
            if not (size := int(found[1], 16)):
                while self.rfile.readline(1024).strip():  # trailers
                    pass
                return bytes(body)
            body += self._read_exactly(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(2)
        raise RpcError(INVALID_REQUEST, "The body is not in HTTP's chunked encoding.", 400)

    def _read_exactly(self, size: int, room: int) -> bytes:
        if size > room:
            raise too_large()
        data = self.rfile.read(size)
        if len(data) < size:
            raise RpcError(INVALID_REQUEST, "The body ended early.", 400)
        return data

    def _drain(self) -> None:
        """Closing on unread bytes resets the connection, and the client would never see why it was refused."""
        self._reader.deadline = time.monotonic() + 1
        self.connection.shutdown(socket.SHUT_WR)
        while self.rfile.read(2**16):
            pass

    def _exchange(self, body: bytes, headers: dict[str, str]) -> None:
        """Only this thread writes, so a client that stops reading never holds a worker of the pool."""
        events: queue.SimpleQueue[tuple[Json | list[Json] | None, int | None]] = queue.SimpleQueue()
        connection = Connection(
            self.server.application, self.server.pool, lambda note: events.put((note, None)), headers
        )
        leaving_cancels = headers.get(revisions.VERSION_HEADER) == revisions.MODERN
        streaming = False
        connection.receive(body, lambda reply, status: events.put((reply, status)))
        try:
            while True:
                try:
                    message, status = events.get(timeout=0.1)
                except queue.Empty:
                    if self._client_left() and leaving_cancels:
                        raise ConnectionResetError from None
                    continue
                if status and not streaming:
                    self._send(status, message)
                    return
                if not streaming and "text/event-stream" in headers.get("accept", ""):
                    streaming = True
                    self._send_head(200, {"Content-Type": "text/event-stream", "Connection": "close"})
                if streaming and message:
                    self.wfile.write(b"event: message\ndata: " + encode(message) + b"\n\n")
                if status:
                    return
        except OSError:
            if leaving_cancels:
                connection.cancel_all()
            raise

    def _client_left(self) -> bool:
        return bool(select.select([self.connection], [], [], 0)[0]) and not self.connection.recv(1, socket.MSG_PEEK)

    def _send(self, status: int, message: Json | list[Json] | None, close: bool = False) -> None:
        body = encode(message) if message else b""
        headers = {"Content-Length": str(len(body)), **({"Content-Type": "application/json"} if body else {})}
        headers.update({401: {"WWW-Authenticate": "Bearer"}, 405: {"Allow": "POST"}}.get(status, {}))
        self._send_head(status, {**headers, **({"Connection": "close"} if close else {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def _send_head(self, status: int, headers: dict[str, str]) -> None:
        self.connection.settimeout(self.server.access.read_timeout)
        self.send_response(status)
        for name, value in {**headers, "Cache-Control": "no-store"}.items():
            self.send_header(name, value)
        self.end_headers()
