"""JSON-RPC 2.0 envelopes: bytes in, a checked request out, and the other way for replies."""

from __future__ import annotations

import json
from typing import Any, NamedTuple, NoReturn, Union

Json = dict[str, Any]
RequestId = Union[str, int]

MAX_REQUEST_BYTES = 4 * 2**20
MAX_DEPTH = 64
_MAX_DIGITS = 100  # reading an integer takes quadratic time

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022


class RpcError(Exception):
    """The client's fault, with the code to answer and the status that HTTP gives it."""

    def __init__(self, code: int, message: str, status: int = 200, data: Json | None = None) -> None:
        super().__init__(message)
        self.code, self.status, self.data = code, status, data

    def reply(self, request_id: RequestId | None) -> Json:
        error = {"code": self.code, "message": str(self), **({"data": self.data} if self.data else {})}
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


class Request(NamedTuple):
    id: RequestId | None  # None for a notification
    method: str
    params: Json

    @property
    def meta(self) -> Json:
        meta = self.params.get("_meta")
        return meta if isinstance(meta, dict) else {}


def too_large() -> RpcError:
    return RpcError(INVALID_REQUEST, "The request is over the limit of 4 MiB.", 413)


def decode(data: bytes) -> Any:
    """One message or a batch, not yet checked as an envelope."""
    too_deep = RpcError(INVALID_REQUEST, f"The request is nested deeper than the limit of {MAX_DEPTH} levels.", 400)
    try:
        value = json.loads(data.decode("utf-8-sig"), parse_int=_integer, parse_constant=_no_constant)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"Not JSON in UTF-8: {error}", 400) from None
    if _is_too_deep(value):
        raise too_deep
    return value


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [each for each in level if isinstance(each, (dict, list))]
        if not containers:
            return False
        level = [inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)]
    return True


def id_of(message: Any) -> RequestId | None:
    """The message's id, if it has a usable one."""
    request_id = message.get("id") if isinstance(message, dict) else None
    return request_id if type(request_id) in (str, int) else None


def read_request(message: Any) -> Request | None:
    """None for what needs no answer: a client's response, or a notification whose params are unusable."""
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise RpcError(INVALID_REQUEST, 'A message is an object with "jsonrpc": "2.0".', 400)
    if "method" not in message and ("result" in message or "error" in message):
        return None
    method, params, request_id = message.get("method"), message.get("params"), id_of(message)
    if not isinstance(method, str) or not method:
        raise RpcError(INVALID_REQUEST, "method must be a non-empty string.", 400)
    if "id" in message and request_id is None:
        raise RpcError(INVALID_REQUEST, "id must be a string or an integer.", 400)
    if request_id is not None and method.startswith("notifications/"):
        raise RpcError(INVALID_REQUEST, "A notification has no id.", 400)
    if params is not None and not isinstance(params, dict):
        if request_id is None:
            return None
        raise RpcError(INVALID_PARAMS, "params must be an object.", 400)
    return Request(request_id, method, params or {})


def encode(message: Json | list[Json]) -> bytes:
    """ASCII, so that no code page between us and the client can harm it."""
    return json.dumps(message, separators=(",", ":"), allow_nan=False).encode("ascii")


def _integer(digits: str) -> int:
    if len(digits) > _MAX_DIGITS:
        raise ValueError(f"a number has over {_MAX_DIGITS} digits")
    return int(digits)


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")
