"""OTLP/HTTP: the routes, the encodings and the replies."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from typing import NamedTuple

from ..otlp.lines import MAX_BODY_BYTES, from_json, from_protobuf
from ..otlp.messages import SIGNALS
from ..otlp.protobuf import encode_status
from ..protocol.http_access import Access, Refusal
from ..protocol.listener import HEALTH_PATH, Handler, Listener, media_type
from .intake import Convert, Intake
from .notices import Notices

PROTOCOL_SETTING = "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
_SIGNAL_OF_PATH = {f"/v1/{signal.name}": signal for signal in SIGNALS}
_IS_COMPRESSED = {"": False, "identity": False, "gzip": True, "x-gzip": True, "deflate": True}
_RETRIED = (429, 503)
_DRAIN_SECONDS = 10  # as long as senders try; one that lost the connection would send a refused body again
_HTTP2_START, _TLS_START = b"PRI * HTTP/2", b"\x16\x03"
_NO_GRPC = (
    f"This port takes OTLP over HTTP/1.1, not gRPC. Set {PROTOCOL_SETTING} in the sender. "
    "If that is set, also set OTEL_TRACES_EXPORTER, OTEL_METRICS_EXPORTER and OTEL_LOGS_EXPORTER to otlp."
)
_NO_TLS = "This port has no TLS. Begin the sender's OTEL_EXPORTER_OTLP_ENDPOINT with http://, not https://."


class _Encoding(NamedTuple):
    media_type: str
    convert: Convert
    success: bytes
    failure: Callable[[str], bytes]


_JSON = _Encoding("application/json", from_json, b"{}", lambda message: json.dumps({"message": message}).encode())
_PROTOBUF = _Encoding("application/x-protobuf", from_protobuf, b"", encode_status)
_ENCODINGS = {encoding.media_type: encoding for encoding in (_JSON, _PROTOBUF)}


class Endpoint(Listener):
    def __init__(
        self, access: Access, intake: Intake, notices: Notices, report_bug: Callable[[Exception], None]
    ) -> None:
        self.intake, self.notices = intake, notices
        super().__init__(access, _OtlpHandler, report_bug)


class _OtlpHandler(Handler):
    server: Endpoint
    rfile: io.BufferedReader

    def handle_one_request(self) -> None:
        # Senders keep a connection between batches, and that wait must not count against the next request.
        self.restart_deadline()
        start = self.rfile.peek()
        if start.startswith(_HTTP2_START):
            self._turn_away("gRPC", _NO_GRPC, _http2_goodbye(_NO_GRPC))
        elif start.startswith(_TLS_START):
            self._turn_away("TLS", _NO_TLS, b"")
        else:
            super().handle_one_request()

    def serve(self, path: str, headers: dict[str, str]) -> None:
        encoding = _ENCODINGS.get(media_type(headers), _JSON)
        try:
            self.server.access.check_sender(headers)
            if path == HEALTH_PATH and self.command in ("GET", "HEAD"):
                self.send_whole(200, b'{"status":"ok"}', {"Content-Type": _JSON.media_type, "Connection": "close"})
                return
            self._accept(path, headers, encoding)
        except Refusal as refusal:
            self._refuse(refusal, encoding)
        else:
            self.send_whole(200, encoding.success, {"Content-Type": encoding.media_type})

    def _accept(self, path: str, headers: dict[str, str], encoding: _Encoding) -> None:
        self.server.access.check_token(headers)
        if media_type(headers).startswith("application/grpc"):
            raise Refusal(415, _NO_GRPC)
        if path not in _SIGNAL_OF_PATH:
            raise Refusal(404, f"The routes are {', '.join(_SIGNAL_OF_PATH)}. OTEL_EXPORTER_OTLP_ENDPOINT takes none.")
        if self.command != "POST":
            raise Refusal(405, "Only POST is served.")
        if media_type(headers) != encoding.media_type:
            raise Refusal(415, f"Send Content-Type: {' or '.join(_ENCODINGS)}.")
        is_compressed = _IS_COMPRESSED.get(headers.get("content-encoding", "").lower())
        if is_compressed is None:
            raise Refusal(415, "Send Content-Encoding: gzip, or none.")
        with self.server.intake.holding(self.body_pieces(headers, MAX_BODY_BYTES)) as body:
            self.server.set_heard(self.connection, True)
            self.server.intake.accept(body, is_compressed, encoding.convert, _SIGNAL_OF_PATH[path])

    def _refuse(self, refusal: Refusal, encoding: _Encoding) -> None:
        if self.command == "POST":  # anything else is someone looking around, and no telemetry is missing
            self.server.notices.refused(f"status {refusal.status}", str(refusal))
        headers = {"Content-Type": encoding.media_type, "Connection": "close"}
        if refusal.status in _RETRIED:
            headers["Retry-After"] = "1"
        self.send_whole(refusal.status, encoding.failure(str(refusal)), headers)
        self.drain(_DRAIN_SECONDS)

    def _turn_away(self, protocol: str, reason: str, reply: bytes) -> None:
        self.server.notices.refused(protocol, reason)
        self.close_connection = True
        self.wfile.write(reply)
        self.drain()


def _http2_goodbye(reason: str) -> bytes:
    """Empty SETTINGS, then a GOAWAY with HTTP_1_1_REQUIRED, whose text gRPC's libraries put in their own log."""

    def frame(frame_type: int, payload: bytes) -> bytes:
        flags_and_stream = bytes(5)
        return len(payload).to_bytes(3, "big") + bytes([frame_type]) + flags_and_stream + payload

    settings, goaway = 4, 7
    last_stream, http_1_1_required = bytes(4), (13).to_bytes(4, "big")
    return frame(settings, b"") + frame(goaway, last_stream + http_1_1_required + reason.encode())
