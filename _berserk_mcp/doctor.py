"""`--doctor`: prove the set-up and every shipped query on the user's own backend.

Its output is meant for bug reports, so it holds no rows, and its reasons lose names, addresses and paths.
"""

from __future__ import annotations

import os
import platform
import re
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from . import __version__
from .core.context import Context
from .core.errors import ToolError
from .core.processes import Caller
from .core.queries import IS_LOG, IS_METRIC, IS_SPAN, SERVICE
from .core.replies import Row, Table
from .core.results import Json, Result
from .core.runner import Runner
from .core.settings import PII_TYPES, Settings, Variables
from .core.tools import Param, Tool
from .core.windows import MINUTE, Instant, Window, between
from .logs.event_ids import EVENT_KEY, event_id
from .query_packs.checks import check_setup

WINDOW_LENGTH = 15 * MINUTE
_OUTBOUND = ("BERSERK_LLM_", "BERSERK_DISCORD_", "HERMES_", "OPENAI_", "ANTHROPIC_")


class Samples(NamedTuple):
    """Real values to ask about, or stand-ins where the window has none."""

    service: str = "no-such-service"
    metric: str = "no.such.metric"
    trace_id: str = "0" * 32
    log_event_id: str = "log-1-0-00000000"


class Trial(NamedTuple):
    """One call of one tool."""

    name: str
    status: str  # answered, empty or failed
    detail: str
    queries: list[str]


class _RecordingRunner(Runner):
    """Keeps what each query came to, since a tool may carry on after one fails."""

    def __init__(self, settings: Settings, started: float) -> None:
        super().__init__(settings, started)
        self.outcomes: list[tuple[str, Table | ToolError]] = []

    def search(self, kql: str, window: Window | None, caller: Caller, timeout: float | None = None) -> Table:
        try:
            table = super().search(kql, window, caller, timeout)
        except ToolError as error:
            self.outcomes.append((kql, error))
            raise
        self.outcomes.append((kql, table))
        return table


def examine(ctx: Context, tools: Sequence[Tool]) -> Result:
    quiet = Context(ctx.services, ctx.cancellation)  # its warnings name files, so they stay out of the result
    rows = [{"check": name, "status": status, "detail": detail} for name, status, detail in _set_up(quiet)]
    samples, notes = Samples(), []
    if any(row["status"] == "skipped" for row in rows):
        notes.append("No query was tried. Mend the first failure and run this again.")
    else:
        window = short_window(quiet)
        samples = find_samples(quiet, window)
        for trial in try_tools(ctx, tools, window, samples):
            rows.append({"check": trial.name, "status": trial.status, "detail": trial.detail})
        notes.append(f"The queries covered {window.since} to {window.until}. An empty one ran, and found no such data.")
    for row in rows:
        row["detail"] = _safe_to_share(ctx, row["detail"], samples)
    counts = Counter(row["status"] for row in rows)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    fields = {"message": f"berserk-mcp {__version__}: {summary}.", "ok": not counts["failed"], "rows": rows}
    return Result(fields, notes=notes, is_error=bool(counts["failed"]))


def short_window(ctx: Context) -> Window:
    end = (ctx.extent() or between(ctx.now - 1, ctx.now)).until
    return between(end - WINDOW_LENGTH, end)


def find_samples(ctx: Context, window: Window) -> Samples:
    def one(pipeline: str) -> Row:
        try:
            return next(iter(ctx.query(pipeline, window).rows), {})
        except ToolError:  # the tools that share the fault will show it
            return {}

    log = one(f"| where {IS_LOG} | take 1 | project service = {SERVICE}, event_key = {EVENT_KEY}")
    found = {
        "service": log.get("service"),
        "log_event_id": log and event_id(log["event_key"]),
        "metric": one(f"| where {IS_METRIC} | take 1 | project metric_name").get("metric_name"),
        "trace_id": one(f"| where {IS_SPAN} | take 1 | project trace_id").get("trace_id"),
    }
    return Samples(**{name: value for name, value in found.items() if isinstance(value, str) and value})


def try_tools(ctx: Context, tools: Sequence[Tool], window: Window, samples: Samples) -> Iterator[Trial]:
    """Call each tool that queries. They get scratch stores and no provider, so nothing is kept or sent."""
    environ = {name: text for name, text in ctx.settings.variables.environ.items() if not name.startswith(_OUTBOUND)}
    with tempfile.TemporaryDirectory() as scratch:
        learned = os.path.join(scratch, "learned.json")
        settings = ctx.settings._replace(config_dir=scratch, learned_path=learned, variables=Variables(environ))
        settings = settings._replace(log_timeout=settings.timeout)
        for tool in tools:
            for label, arguments in _calls(tool, window, samples, settings.table).items():
                ctx.progress(f"Trying {tool.name} {label}")
                if trial := _try(ctx, settings, tool, label, arguments):
                    yield trial


def _try(ctx: Context, settings: Settings, tool: Tool, label: str, arguments: Json) -> Trial | None:
    """None if the call sent no query."""
    runner = _RecordingRunner(settings, ctx.services.runner.started)
    fresh = Context(ctx.services._replace(settings=settings, runner=runner, hidden_tools=frozenset()), ctx.cancellation)
    fresh.extent()
    runner.outcomes.clear()  # that query says nothing about this tool
    try:
        outcome: Result | ToolError = tool.call(fresh, arguments)
    except ToolError as error:
        outcome = error
    if not runner.outcomes:
        return None
    status, detail = _judge(outcome, [each for _, each in runner.outcomes])
    name = f"{tool.name} ({label})" if label else tool.name
    return Trial(name, status, detail, [kql for kql, _ in runner.outcomes])


def _calls(tool: Tool, window: Window, samples: Samples, table: str) -> dict[str, Json]:
    """The arguments of each of the tool's `doctor_calls`, complete and with real values."""
    if not tool.doctor_calls and tool.keeps_to_own_files:
        return {}
    known = {**samples._asdict(), "kql": f"{table} | take 1", "error_code": "ECONNREFUSED"}
    times = {"since": str(window.since), "until": str(window.until)}
    usual: Json = {}
    for param in tool.all_params():
        if param.name in times:
            usual[param.name] = times[param.name]
        elif param.required:
            usual[param.name] = known.get(param.name) or _stand_in(param)
    real = {f"<{name}>": value for name, value in samples._asdict().items()}

    def filled(arguments: Json) -> Json:
        return {name: real.get(str(value), value) for name, value in arguments.items()}

    calls = tool.doctor_calls or {"": {}}
    return {label: {**usual, **filled(arguments)} for label, arguments in calls.items()}


def _stand_in(param: Param) -> str | int:
    """A value that the declaration allows. Text is a word that most logs have."""
    if param.choices:
        return param.choices[0]
    if param.type == "integer":
        return param.bounds[0] if param.bounds else 1
    return "true" if param.type == "boolean" else "error"


def _judge(outcome: Result | ToolError, queries: list[Table | ToolError]) -> tuple[str, str]:
    if failures := [each for each in queries if isinstance(each, ToolError)]:
        return "failed", str(failures[0])
    tables = [each for each in queries if isinstance(each, Table)]
    if isinstance(outcome, ToolError):  # every query ran, so it found nothing to work on
        return "empty", str(outcome)
    # Where other fields say something beside the rows, as in a clean scan, having no rows is an answer too.
    is_listing = "rows" in outcome.fields and all(isinstance(value, list) for value in outcome.fields.values() if value)
    has_data = any(any(row.values()) for table in tables for row in table.rows)
    is_answered = any(outcome.fields.values()) if is_listing else has_data
    if is_answered:
        return "answered", f"{len(tables)} {'query' if len(tables) == 1 else 'queries'}"
    return "empty", next(iter(outcome.notes), "Its queries matched nothing.")


def _set_up(ctx: Context) -> Iterator[tuple[str, str, str]]:
    settings = ctx.settings
    system = f"Python {platform.python_version()} on {platform.system()}, SQLite {sqlite3.sqlite_version}"
    yield "settings", "ok", f"role {settings.role}, redact {settings.redact}, timeout {settings.timeout:g} s; {system}"
    for name, problem in check_setup(settings):
        yield name, "failed" if problem else "ok", problem or ""

    def login() -> str:
        ctx.run_kql(".show tables", None)
        return "not needed on local files" if settings.source.embedded else "accepted"

    def table() -> str:
        window = short_window(ctx)
        found = ctx.query("| take 1 | project timestamp", window).rows
        return "it has data" if found else f"it answers, but has no data since {Instant(window.since)}"

    steps: dict[str, Callable[[], str]] = {
        "bzrk": lambda: ctx.services.runner.version(ctx.caller),
        "login": login,
        "table": table,
    }
    blocked = False
    for name, step in steps.items():
        try:
            yield (name, "skipped", "") if blocked else (name, "ok", step())
        except ToolError as error:
            blocked = True
            yield name, "failed", str(error)
    if blocked:
        yield "queries", "skipped", ""


def _safe_to_share(ctx: Context, text: str, samples: Samples) -> str:
    text, _ = ctx.services.redactor(text, pii=PII_TYPES)
    text = re.sub(r"\b[a-z][a-z0-9+]*://\S+", "<url>", text)
    text = re.sub(r"( (Did you mean|The busiest of the|Services seen)\b).*", "", text)
    for name, value in samples._asdict().items():
        text = re.sub(rf"(?<![\w.-]){re.escape(value)}(?![\w-])", f"<{name}>", text)
    for path in ctx.settings.source.paths:
        text = text.replace(os.path.abspath(path), "<path>")
    home = os.path.expanduser("~")
    return text.replace(home, "~") if len(home) > 1 else text
