"""Who may use the HTTP transport: the address, the bearer token, and the Host and Origin checks."""

from __future__ import annotations

import hmac
import ipaddress
import re
from typing import NamedTuple

from ..core.errors import UsageError
from ..core.settings import Variables
from .envelopes import INVALID_REQUEST, RpcError
from .revisions import Headers


class Access(NamedTuple):
    host: str
    port: int
    token: str
    hosts: tuple[str, ...]  # names that clients may use for us, besides loopback
    origins: tuple[str, ...]
    read_timeout: float

    def check_sender(self, headers: Headers) -> None:
        """Against DNS rebinding, by which a web page reaches a server on its visitor's own machine."""
        host, origin = _without_port(headers.get("host", "")), headers.get("origin", "").lower()
        # Beyond loopback we cannot know our own names, and a page cannot know the token.
        any_name = not self.hosts and not _is_loopback(self.host)
        if not (any_name or _is_loopback(host) or host in self.hosts):
            raise RpcError(INVALID_REQUEST, "This Host is not allowed. Add it to BERSERK_MCP_HTTP_HOSTS.", 403)
        if "origin" in headers and not (
            origin in self.origins or _is_loopback(_without_port(origin.partition("://")[2]))
        ):
            raise RpcError(INVALID_REQUEST, "This Origin is not allowed. Add it to BERSERK_MCP_HTTP_ORIGINS.", 403)

    def check_token(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), self.token.encode())
        if self.token and not (matches and scheme.lower() == "bearer"):
            raise RpcError(INVALID_REQUEST, "Send the server's token as Authorization: Bearer TOKEN.", 401)


def read_access(address: str, variables: Variables) -> Access:
    found = re.fullmatch(r"(?:(\[[0-9A-Fa-f:.]+\]|[\w.-]+)?:)?([0-9]{1,5})", address, re.ASCII)
    if not found or int(found[2]) > 65535:
        raise UsageError(f"--http takes PORT or HOST:PORT, such as 8000 or 0.0.0.0:8000, not {address!r}.")
    host, token = (found[1] or "127.0.0.1").strip("[]").lower(), variables.text("BERSERK_MCP_HTTP_TOKEN")
    if not token and not _is_loopback(host):
        raise UsageError(f"{host} is reachable from other machines, so set BERSERK_MCP_HTTP_TOKEN to a long secret.")
    if not re.fullmatch("[!-~]*", token):
        raise UsageError("BERSERK_MCP_HTTP_TOKEN must be printable ASCII with no spaces, or no header could carry it.")
    return Access(
        host,
        int(found[2]),
        token,
        tuple(map(_without_port, variables.names("BERSERK_MCP_HTTP_HOSTS"))),
        tuple(origin.rstrip("/") for origin in variables.names("BERSERK_MCP_HTTP_ORIGINS")),
        variables.seconds("BERSERK_MCP_HTTP_TIMEOUT", 15),
    )


def _without_port(authority: str) -> str:
    return re.sub(r":[0-9]+$", "", authority.lower()).strip("[]")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
