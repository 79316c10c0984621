"""The five MCP revisions. Four open with a handshake; the modern one is stateless and marks each request."""

from __future__ import annotations

from collections.abc import Mapping

from .envelopes import HEADER_MISMATCH, INVALID_PARAMS, UNSUPPORTED_VERSION, Request, RpcError

LEGACY = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MODERN = "2026-07-28"
SUPPORTED = (MODERN, *LEGACY)
WITH_BATCHES = "2025-03-26"  # also what HTTP assumes when no header names one

PREFIX = "io.modelcontextprotocol/"
VERSION_HEADER = "mcp-protocol-version"

Headers = Mapping[str, str]  # with lowercase names


def is_modern(request: Request, headers: Headers | None) -> bool:
    return (
        PREFIX + "protocolVersion" in request.meta
        or request.method == "server/discover"
        or (headers or {}).get(VERSION_HEADER, LEGACY[0]) not in LEGACY
    )


def check_modern(request: Request, headers: Headers | None) -> None:
    """The order of these checks is the one that clients and the conformance suite expect."""
    version = request.meta.get(PREFIX + "protocolVersion")
    if not isinstance(version, str) or not isinstance(request.meta.get(PREFIX + "clientCapabilities"), dict):
        needed = f"{PREFIX}protocolVersion and {PREFIX}clientCapabilities"
        raise RpcError(INVALID_PARAMS, f"_meta needs {needed}, or else use one of {', '.join(LEGACY)}.", 400)
    if headers is not None:
        expected: dict[str, object] = {VERSION_HEADER: version, "mcp-method": request.method}
        if request.method in ("tools/call", "prompts/get"):
            expected["mcp-name"] = request.params.get("name")
        for name, value in expected.items():
            if name not in headers or _unwrapped(headers[name]) != value:
                raise RpcError(HEADER_MISMATCH, f"The {name} header is missing or differs from the body.", 400)
    if version != MODERN:
        data = {"supported": list(SUPPORTED), "requested": version}
        raise RpcError(UNSUPPORTED_VERSION, f"A request with no handshake must use {MODERN}.", 400, data)


def _unwrapped(value: str) -> str | None:
    if not (value.startswith("=?base64?") and value.endswith("?=")):
        return value
    import base64

    try:
        return base64.b64decode(value[9:-2], validate=True).decode()
    except ValueError:
        return None
