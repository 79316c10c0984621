"""Whether services are healthy."""

from __future__ import annotations

from ..core.context import Context
from ..core.results import Result
from ..core.tools import Param, tool
from ..core.windows import Window


@tool(
    "Service health",
    "Is a service, or EVERYTHING, healthy, down or back to normal? Errors, latency and signs of life against its own "
    "past. For the cause use `diagnose`.",
    "sre",
    [Param("service", "Default all")],
    since="1h",
    doctor_calls={"": {"service": "<service>"}, "all": {}},
)
def sre_service_health(ctx: Context, window: Window, service: str | None) -> Result:
    from . import health_rows

    return health_rows.of_one(ctx, window, service) if service else health_rows.of_all(ctx, window)


TOOLS = (sre_service_health,)
