"""The third party: an HTTPS service that gives us neither logs nor telemetry."""

from __future__ import annotations

import json
import random
import socket
import ssl
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from processes import LOOPBACK

ZONES = 30
# Everyday noise, which the caller's one retry hides from users.
FAILING_SHARE = 0.02


class Geocoder(ThreadingHTTPServer):
    def __init__(self, port: int, certificates: Path) -> None:
        self.certificates = certificates
        self.usual_seconds = 0.09
        self.present("valid")
        super().__init__((LOOPBACK, port), _Handler)

    def present(self, certificate: str) -> None:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificates / f"{certificate}.pem", self.certificates / f"{certificate}.key")
        self._tls = tls

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address

    def handle_error(self, request: object, client_address: object) -> None:
        """Callers hang up during a fault, and that is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: Geocoder

    def do_GET(self) -> None:
        time.sleep(self.server.usual_seconds * random.lognormvariate(0, 0.2))
        postcode = int(self.path.rpartition("/")[2])
        body = json.dumps({"zone": postcode % ZONES}).encode()
        self.send_response(503 if random.random() < FAILING_SHARE else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """It keeps no log."""
