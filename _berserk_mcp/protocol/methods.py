"""MCP's methods for both eras, with no I/O and no state: one request in, one reply out."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol

from .. import __version__
from ..core.errors import Cancelled
from ..core.processes import Cancellation
from . import revisions
from .envelopes import INTERNAL_ERROR, INVALID_PARAMS, UNKNOWN_METHOD, Json, Request, RpcError

SERVER_INFO = {"name": "berserk-q", "title": "Berserk Query", "version": __version__}
_CAPABILITIES: Json = {"tools": {}, "prompts": {}}
_CACHEABLE = {"ttlMs": 300_000, "cacheScope": "private"}  # lists change only with a restart

Progress = Callable[[str], None]


class Application(Protocol):
    """What the protocol serves. `call_tool` and `get_prompt` raise RpcError for a name that is not on offer."""

    instructions: str

    def list_tools(self) -> list[Json]: ...
    def call_tool(self, name: str, arguments: Json, cancellation: Cancellation, progress: Progress | None) -> Json: ...
    def list_prompts(self) -> list[Json]: ...
    def get_prompt(self, name: str, arguments: Json) -> Json: ...
    def report_bug(self, error: Exception) -> None: ...


class Reply(NamedTuple):
    message: Json
    status: int = 200


def is_slow(request: Request) -> bool:
    """Whether it belongs on the pool, so that others are answered meanwhile."""
    return request.method == "tools/call"


def answer(
    application: Application,
    request: Request,
    cancellation: Cancellation,
    notify: Callable[[Json], None],
    headers: revisions.Headers | None = None,
) -> Reply | None:
    """None if the request was cancelled. It never raises."""
    modern = revisions.is_modern(request, headers)
    try:
        if modern:
            revisions.check_modern(request, headers)
        result = _result(application, request, modern, cancellation, _progress(request, notify))
        cancellation.check()
    except Cancelled:
        return None
    except RpcError as error:
        return Reply(error.reply(request.id), error.status)
    except Exception as error:
        application.report_bug(error)
        problem = f"Internal error ({type(error).__name__}). This is a bug in berserk-mcp; its log has the details."
        return Reply(RpcError(INTERNAL_ERROR, problem).reply(request.id))
    if modern:
        cacheable = _CACHEABLE if request.method.endswith(("/list", "/discover")) else {}
        result = {
            **result,
            **cacheable,
            "resultType": "complete",
            "_meta": {revisions.PREFIX + "serverInfo": SERVER_INFO},
        }
    return Reply({"jsonrpc": "2.0", "id": request.id, "result": result})


def _result(
    application: Application, request: Request, modern: bool, cancellation: Cancellation, progress: Progress | None
) -> Json:
    method, params = request.method, request.params
    if method == "tools/call":
        return application.call_tool(*_name_and_arguments(params), cancellation, progress)
    if method == "prompts/get":
        return application.get_prompt(*_name_and_arguments(params))
    if method == "server/discover":
        return {"supportedVersions": list(revisions.SUPPORTED), **_introduction(application)}
    if method == "initialize" and not modern:
        return {"protocolVersion": _negotiated(params), "serverInfo": SERVER_INFO, **_introduction(application)}
    if method == "ping" and not modern:
        _check_no_params(request)
        return {}
    if method == "tools/list":
        _check_first_page(request)
        return {"tools": application.list_tools()}
    if method == "prompts/list":
        _check_first_page(request)
        return {"prompts": application.list_prompts()}
    raise RpcError(UNKNOWN_METHOD, f"Unknown method: {method[:100]}", 404 if modern else 200)


def _introduction(application: Application) -> Json:
    if not application.instructions:
        return {"capabilities": _CAPABILITIES}
    return {"capabilities": _CAPABILITIES, "instructions": application.instructions}


def _check_no_params(request: Request) -> None:
    if set(request.params) - {"_meta", "cursor"}:
        raise RpcError(INVALID_PARAMS, f"{request.method} takes no params but _meta and cursor.")


def _check_first_page(request: Request) -> None:
    _check_no_params(request)
    if request.params.get("cursor"):
        raise RpcError(INVALID_PARAMS, "Unknown cursor: the list has one page. Leave the cursor out.")


def _negotiated(params: Json) -> str:
    version = params.get("protocolVersion")
    if not isinstance(version, str) or not version.strip():
        raise RpcError(INVALID_PARAMS, "initialize needs protocolVersion, a non-empty string.")
    for name in ("capabilities", "clientInfo"):
        if not isinstance(params.get(name, {}), dict):
            raise RpcError(INVALID_PARAMS, f"{name} must be an object.")
    return version if version in revisions.LEGACY else revisions.LEGACY[0]


def _name_and_arguments(params: Json) -> tuple[str, Json]:
    name, arguments = params.get("name"), params.get("arguments")
    if not isinstance(name, str) or not (arguments is None or isinstance(arguments, dict)):
        raise RpcError(INVALID_PARAMS, "name must be a string, and arguments an object.")
    return name, arguments or {}


def _progress(request: Request, notify: Callable[[Json], None]) -> Progress | None:
    token = request.meta.get("progressToken")
    if type(token) not in (str, int):
        return None
    steps, in_order = itertools.count(1), threading.Lock()

    def report(message: str) -> None:
        with in_order:
            params = {"progressToken": token, "progress": next(steps), "message": message}
            notify({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})

    return report
