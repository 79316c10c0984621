"""What was done to the services: deploys, restarts, reloads, starts and stops."""

from __future__ import annotations

from ..core.context import Context
from ..core.results import Result
from ..core.tools import Param, tool
from ..core.windows import Window

KINDS = ("deploy", "restart", "configuration", "start", "stop")


@tool(
    "List changes",
    "What changed: deploys, restarts, config reloads, starts, stops, crashes and OOM kills, newest first.",
    "diagnosis",
    [Param("service"), Param("kind", choices=KINDS)],
    since="24h",
)
def list_changes(ctx: Context, window: Window, service: str | None, kind: str | None) -> Result:
    from .change_rows import answer

    return answer(ctx, window, (service or "").strip(), kind)


TOOLS = (list_changes,)
