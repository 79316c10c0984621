"""Reading records. Rows come in two shapes: lines (a forwarder's or a transcript's) and native events."""

from __future__ import annotations

import json
import math
from functools import partial
from sys import intern
from typing import Any, TypeVar

from ..core.context import Context
from ..core.queries import literal, one_of
from ..core.replies import Row
from ..core.settings import Settings
from ..core.sources import explain_no_data
from ..core.windows import SECOND, Window
from .inputs import read_input
from .model import FORWARDER, NATIVE, NO_USAGE, TRANSCRIPT, UNNAMED_AGENT, Event, Usage
from .toolbox import UNNAMED_MCP_TOOL

Text = TypeVar("Text", str, list[str])


def attribute(name: str) -> str:
    """Senders give the same field as a string, a number or a boolean, so all are read as text."""
    return f"tostring(attributes[{literal(name)}])"


OURS = "| where " + one_of("resource['service.name']", ("claude-code", "claude-code-desktop"))
_IS_LINE = "(isnotnull(attributes['claude.session_id']) or isnotnull(attributes['claude.type']))"
LINES = f"{OURS} | where {_IS_LINE}"
NATIVE_EVENTS = f"{OURS} | where isnotnull(attributes['event.name']) and not{_IS_LINE}"

# Well over what is shown, so that redaction sees a secret whole.
EXCERPT = 800
LONG_EXCERPT = 50_000  # of the few records that are shown: more than Claude Code keeps of a command's output
_TOOL_INPUT = 5000  # Claude Code cuts it shorter than this, so it arrives as whole JSON

_TRUE = ("true", "True", "TRUE", "1")
FAILED = one_of(attribute("claude.error"), _TRUE)
_read_json = json.JSONDecoder().raw_decode
NO_SESSION = "(no session id)"
REJECTED = "The call was rejected."  # a native event has no words for it
LINE_TOKENS = tuple(f"claude.tokens_{kind}" for kind in Usage._fields)
NATIVE_TOKENS = tuple(f"{kind}_tokens" for kind in Usage._fields)
_NATIVE_FIELDS = (
    *("event.name", "event.sequence", "session.id", "request_id", *NATIVE_TOKENS),
    *("tool_name", "tool_use_id", "success", "decision", "duration_ms", "error_type"),
)
_FROM_A_SUBAGENT = f"substring({attribute('query_source')}, 0, 5) in ('agent', 'subag')"
# What a native event says of a reply's price. A cost of 0 is Claude Code's way to say that it knows none.
NATIVE_PRICING = {
    "model": f"coalesce({attribute('canonical_model')}, {attribute('model')})",
    "agent": f"coalesce({attribute('agent_id')}, iff({_FROM_A_SUBAGENT}, '{UNNAMED_AGENT}', ''))",
    "price_rate": f"iff({attribute('speed')} == 'fast', 'fast', '')",
    "own_usd": f"coalesce(todouble({attribute('cost_usd')}), todouble({attribute('cost_usd_micros')}) / 1000000, 0.0)",
}


def safe_to_cut(ctx: Context, text: Text) -> Text:
    """For text that is about to be cut or split. That parts a secret from what marks it, so redaction cannot wait."""
    return text if ctx.settings.redact == "off" else ctx.redact(text)


def explain_no_activity(ctx: Context, window: Window) -> str | None:
    """Why the window has no Claude Code records. None if it has some."""
    probes = (f"{where} | take 1 | project timestamp" for where in (LINES, NATIVE_EVENTS, OURS))
    lines, native, anything = (table.rows for table in ctx.queries(window, *probes))
    if lines or native:
        return None
    if anything:
        return "Claude Code sent no events in this window, and its metrics are not read. Set OTEL_LOGS_EXPORTER=otlp."
    return (explain_no_data(ctx, window) or "No Claude Code activity is in this window.") + (
        " To read Claude Code's transcripts, start with --local ~/.claude/projects."
    )


def line_columns(excerpt: str) -> str:
    """A line's attributes are short and nearly all wanted, and one column of JSON is far cheaper than twenty."""
    return f"| project timestamp, excerpt = {excerpt}, characters = strlen(tostring(body)), bag = tostring(attributes)"


def native_columns(length: int) -> str:
    """With that many characters of the prompt or the error."""
    excerpt = f"substring(strcat({attribute('prompt')}, {attribute('error')}), 0, {length})"
    columns = ", ".join(f"{name.replace('.', '_')} = {attribute(name)}" for name in _NATIVE_FIELDS)
    tool_input = f"substring({attribute('tool_input')}, 0, {_TOOL_INPUT})"
    pricing = ", ".join(f"{name} = {value}" for name, value in NATIVE_PRICING.items())
    mcp_call = f"iff({attribute('tool_name')} == '{UNNAMED_MCP_TOOL}', {attribute('tool_parameters')}, '')"
    return (
        f"| project timestamp, excerpt = {excerpt}, tool_input = {tool_input}, mcp_call = {mcp_call}, "
        f"{pricing}, {columns}"
    )


class Reader:
    """Turns rows into events."""

    def __init__(self, settings: Settings) -> None:
        self.unreadable = ""
        named = zip(("BERSERK_MCP_TOKENS_IN_ATTR", "BERSERK_MCP_TOKENS_OUT_ATTR"), LINE_TOKENS)
        self._forwarded_tokens = (*(settings.variables.text(*each) for each in named), *LINE_TOKENS[2:])

    def line(self, row: Row) -> Event:
        get = _read_json(row["bag"])[0].get
        line, part, tools = get("claude.line"), get("claude.part"), _name(get("claude.tool_names", ""))
        excerpt = row["excerpt"] or ""
        return Event(
            source=TRANSCRIPT if line else FORWARDER,
            time=row["timestamp"],
            sequence=self._number(line) or 0,
            session=_name(get("claude.session_id", "")) or NO_SESSION,
            type=_name(get("claude.type", "")),
            role=_name(get("claude.message_role", "")),
            model=_name(get("claude.message_model", "")),
            usage=self._usage(list(map(get, LINE_TOKENS if line else self._forwarded_tokens))),
            request_id=_name(get("claude.request_id", "")),
            tools=tools,
            call_id=_name(get("claude.tool_use_id", "")),
            digest=_name(get("claude.input_digest", "")),
            files=_name(get("claude.file_targets", "")),
            label=excerpt if tools else "",
            failed=str(get("claude.error")) in _TRUE,
            text=excerpt,
            characters=row["characters"] or 0,
            agent=_name(get("claude.agent_id", "")),
            project=_name(get("claude.project", "")),
            uuid=str(get("claude.uuid") or ""),
            part=self._number(part) or 0,
            message_id=_name(get("claude.message_id", "")),
            rate=_name(get("claude.rate", "")),
        )

    def native(self, row: Row) -> Event:
        cell = partial(_cell, row)
        name = intern(cell("event_name").removeprefix("claude_code."))
        tool = intern(_mcp_tool(cell("mcp_call")) or cell("tool_name"))
        label = digest = file = ""
        if given := cell("tool_input"):
            try:
                label, digest, file = read_input(tool, json.loads(given))
            except (ValueError, RecursionError):  # cut short by the sender
                label, digest, file = read_input(tool, given)
        rejected = name == "tool_decision" and cell("decision") == "reject"
        return Event(
            source=NATIVE,
            time=row["timestamp"],
            sequence=self._number(row["event_sequence"]) or 0,
            session=intern(cell("session_id") or NO_SESSION),
            type=name,
            role={"api_request": "assistant", "user_prompt": "user"}.get(name, ""),
            model=intern(cell("model")),
            usage=self._usage([row[figure] for figure in NATIVE_TOKENS]),
            request_id=cell("request_id"),
            tools=tool,
            call_id=cell("tool_use_id"),
            digest="" if tool == UNNAMED_MCP_TOOL else digest,  # equal inputs to unknown tools are no repeat
            files=file,
            label=label,
            failed=rejected or name == "api_error" or cell("success").lower() in ("false", "0"),
            text=cell("excerpt") or cell("error_type") or (REJECTED if rejected else ""),
            duration=(self._number(cell("duration_ms").partition(".")[0]) or 0) * SECOND // 1000,
            agent=intern(cell("agent")),
            rate=cell("price_rate"),
            own_usd=row["own_usd"] if 0 < (row["own_usd"] or 0) < math.inf else None,
        )

    def _usage(self, figures: list[Any]) -> Usage:
        return NO_USAGE if figures.count(None) == len(figures) else Usage._make(map(self._number, figures))

    def _number(self, figure: Any) -> int | None:
        if figure is None or (type(figure) is int and figure >= 0):
            return figure
        if not (text := str(figure)):
            return None
        whole, _, fraction = text.strip().partition(".")
        if whole.isdecimal() and len(whole) < 19 and not fraction.strip("0"):
            return int(whole)
        self.unreadable = text
        return None


def _mcp_tool(parameters: str) -> str:
    """The name that a transcript gives the MCP tool in a native event's `tool_parameters`. Empty if they name none."""
    if not parameters:
        return ""
    try:
        named = json.loads(parameters)
        server, tool = named.get("mcp_server_name"), named.get("mcp_tool_name")
    except (ValueError, AttributeError, RecursionError):
        return ""
    if not tool or tool == UNNAMED_MCP_TOOL:
        return ""
    return f"mcp__{server}__{tool}" if server else f"mcp__{tool}"


def _name(value: Any) -> str:
    """An attribute as text, kept once however many lines repeat it. A list reads as the usual comma-joined text."""
    if type(value) is str:
        return intern(value)
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def _cell(row: Row, name: str) -> str:
    return row[name] or ""
