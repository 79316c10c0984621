"""One call from "something is wrong" to a ranked root cause."""

from __future__ import annotations

from ..core.context import Context
from ..core.results import Result
from ..core.tools import WRITES, Param, Tool, tool, window_params


@tool(
    "Diagnose an incident",
    "Start here when something broke, got worse or paged you. Finds the onset and ranks root-cause services from "
    "logs, traces and metrics, with cited evidence and advice. For evidence from other tools use start_investigation.",
    "diagnosis",
    [
        Param("at", "When it began, if known"),
        Param("service", "Where it shows"),
        Param("question", "In the user's words; a service or time in it is used"),
        *window_params("1h ago, or all local data"),
    ],
    annotations=WRITES,
    writing_is_optional=True,
)
def diagnose(
    ctx: Context, at: str | None, service: str | None, question: str | None, since: str | None, until: str | None
) -> Result:
    from ..report.answer import answer
    from ..root_cause import run

    return answer(ctx, run.diagnose(ctx, since, until, at, service, question), question)


TOOLS: tuple[Tool, ...] = (diagnose,)
