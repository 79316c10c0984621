"""The queries. Rows come in two shapes: lines (a forwarder's or a transcript's) and native events."""

from __future__ import annotations

import json
import re
from functools import partial
from sys import intern
from typing import NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError, shown
from ..core.queries import literal, one_of
from ..core.replies import Row
from ..core.sources import explain_no_data
from ..core.windows import SECOND, Window
from .inputs import read_input
from .merging import merge
from .model import FORWARDER, NATIVE, NO_USAGE, TRANSCRIPT, Event, Session, Usage
from .paging import read_all

_OURS = "| where " + one_of("resource['service.name']", ("claude-code", "claude-code-desktop"))
_IS_LINE = "(isnotnull(attributes['claude.session_id']) or isnotnull(attributes['claude.type']))"
_LINES = f"{_OURS} | where {_IS_LINE}"
_NATIVE = f"{_OURS} | where isnotnull(attributes['event.name']) and not{_IS_LINE}"

# Well over what is shown, so that redaction sees a secret whole.
_EXCERPT = 800
_SEARCHED_EXCERPT = 50_000
_TOOL_INPUT = 5000  # Claude Code cuts it shorter than this, so it arrives as whole JSON
# Rows in a query: with every excerpt full, half of the limit on bzrk's output.
_LINES_PAGE, _NATIVE_PAGE = 25_000, 5_000

_NO_SESSION = "(no session id)"
_LINE_FIELDS = (
    *("line", "part", "type", "session_id", "agent_id", "project", "uuid", "message_role", "message_model"),
    *("message_id", "request_id", "tool_names", "tool_use_id", "input_digest", "file_targets", "error"),
    *("tokens_cache_creation", "tokens_cache_read"),
)
_NATIVE_TOKENS = ("input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens")
_NATIVE_FIELDS = (
    *("event.name", "event.sequence", "session.id", "model", "request_id", *_NATIVE_TOKENS),
    *("tool_name", "tool_use_id", "success", "decision", "duration_ms", "error_type"),
)


class Activity(NamedTuple):
    sessions: list[Session]
    cut_short: bool
    warnings: list[str]


def read_activity(ctx: Context, window: Window) -> Activity:
    """Every session in the window."""
    reader = _Reader()
    excerpt = f"substring(tostring(body), 0, {_EXCERPT})"
    wanted = f"isnotempty({_text('claude.tool_names')}) or tolower({_text('claude.error')}) in ('true', '1')"
    line_columns = _line_columns(ctx, f"iff({wanted}, {excerpt}, '')")
    native_columns = _native_columns(f"substring({_text('error')}, 0, {_EXCERPT})")
    (lines, all_lines), (native, all_native) = ctx.side_by_side(
        {
            "lines": lambda: read_all(ctx, window, _LINES, line_columns, _LINES_PAGE, reader.line),
            "native": lambda: read_all(ctx, window, _NATIVE, native_columns, _NATIVE_PAGE, reader.native),
        }
    ).values()
    cut_short = not (all_lines and all_native)
    warnings = ["Some records were not read, so the figures are too low. Narrow the window."] * cut_short
    if reader.unreadable:
        warnings.append(f"Figures that are not whole numbers, such as {shown(reader.unreadable)}, were left out.")
    return Activity(merge(lines, native), cut_short, warnings)


def read_newest(ctx: Context, window: Window, most: int, term: str | None = None) -> tuple[list[Event], bool]:
    """The newest records, or those that hold `term`, newest first; and whether there may be more."""
    reader, fetched = _Reader(), 4 * most  # copies are dropped afterwards
    length = _SEARCHED_EXCERPT if term else _EXCERPT
    in_lines = in_native = ""
    if term:
        in_lines = f"| where tostring(body) contains {literal(term)}"
        in_lines += f" or {_text('claude.tool_names')} contains {literal(term)}"
        in_native = "| where " + " or ".join(
            [f"{_text(name)} contains {literal(term)}" for name in ("prompt", "error", "error_type", "tool_name")]
            + [f"{_text('tool_input')} contains {literal(json.dumps(term, ensure_ascii=False)[1:-1])}"]
        )
    newest = f"| top {fetched + 1} by timestamp desc"
    said = f"substring(strcat({_text('prompt')}, {_text('error')}), 0, {length})"
    tables = ctx.queries(
        window,
        f"{_LINES} {in_lines} {newest} {_line_columns(ctx, f'substring(tostring(body), 0, {length})')}",
        f"{_NATIVE} {in_native} {newest} {_native_columns(said)}",
        limit=fetched,
    )
    events = _without_copies([*map(reader.line, tables[0].rows), *map(reader.native, tables[1].rows)])
    events.sort(key=lambda event: (event.time, event.sequence, event.part), reverse=True)
    return events[:most], len(events) > most or any(table.truncated for table in tables)


def explain_no_activity(ctx: Context, window: Window) -> str | None:
    """Why the window has no Claude Code records. None if it has some."""
    probes = (f"{where} | take 1 | project timestamp" for where in (_LINES, _NATIVE, _OURS))
    lines, native, anything = (table.rows for table in ctx.queries(window, *probes))
    if lines or native:
        return None
    if anything:
        return "Claude Code sent no events in this window, and its metrics are not read. Set OTEL_LOGS_EXPORTER=otlp."
    return (explain_no_data(ctx, window) or "No Claude Code activity is in this window.") + (
        " To read Claude Code's transcripts, start with --local ~/.claude/projects."
    )


def _without_copies(events: list[Event]) -> list[Event]:
    """Also gives each result the name of its call's tool, if the call is among them."""
    tools = {(event.session, event.call_id): event.tools for event in events if event.call_id and event.tools}
    lines = [event for event in events if event.source != NATIVE]
    told = {(line.session, each) for line in lines for each in (line.request_id, line.call_id) if each}
    kept: dict[object, Event] = {}
    for place, event in enumerate(sorted(events, key=lambda event: (event.source != TRANSCRIPT, event.session))):
        if event.source == NATIVE and (event.session, event.request_id or event.call_id) in told:
            continue
        named = event._replace(tools=event.tools or tools.get((event.session, event.call_id), ""))
        kept.setdefault((event.uuid, event.part, event.message_id) if event.uuid else place, named)
    return list(kept.values())


def _text(attribute: str) -> str:
    """Senders give the same field as a string, a number or a boolean, so all are read as text."""
    return f"tostring(attributes[{literal(attribute)}])"


def _line_columns(ctx: Context, excerpt: str) -> str:
    columns = [f"claude_{name} = {_text('claude.' + name)}" for name in _LINE_FIELDS]
    for name, variable in (
        ("tokens_input", "BERSERK_MCP_TOKENS_IN_ATTR"),
        ("tokens_output", "BERSERK_MCP_TOKENS_OUT_ATTR"),
    ):
        figure, renamed = _text(f"claude.{name}"), ctx.settings.variables.text(variable)
        if renamed and not re.fullmatch(r"[\w.:/@ -]{1,200}", renamed):
            raise ArgumentError(f"{variable} must be an attribute's name, such as claude.{name}, not {shown(renamed)}.")
        if renamed:  # the transcript reader keeps to the usual names
            figure = f"iff(isnull(attributes['claude.line']), {_text(renamed)}, {figure})"
        columns.append(f"claude_{name} = {figure}")
    return f"| project timestamp, excerpt = {excerpt}, characters = strlen(tostring(body)), {', '.join(columns)}"


def _native_columns(excerpt: str) -> str:
    columns = ", ".join(f"{name.replace('.', '_')} = {_text(name)}" for name in _NATIVE_FIELDS)
    tool_input = f"substring({_text('tool_input')}, 0, {_TOOL_INPUT})"
    return f"| project timestamp, excerpt = {excerpt}, tool_input = {tool_input}, {columns}"


class _Reader:
    """Turns rows into events."""

    def __init__(self) -> None:
        self.unreadable = ""

    def line(self, row: Row) -> Event:
        cell = partial(_cell, row)
        tools, excerpt = intern(cell("claude_tool_names")), cell("excerpt")
        figures = ("input", "output", "cache_creation", "cache_read")
        return Event(
            source=TRANSCRIPT if row["claude_line"] else FORWARDER,
            time=row["timestamp"],
            sequence=self._number(row["claude_line"]) or 0,
            session=intern(cell("claude_session_id") or _NO_SESSION),
            type=intern(cell("claude_type")),
            role=intern(cell("claude_message_role")),
            model=intern(cell("claude_message_model")),
            usage=self._usage([row[f"claude_tokens_{name}"] for name in figures]),
            request_id=cell("claude_request_id"),
            tools=tools,
            call_id=cell("claude_tool_use_id"),
            digest=cell("claude_input_digest"),
            files=cell("claude_file_targets"),
            label=excerpt if tools else "",
            failed=cell("claude_error").lower() in ("true", "1"),
            text=excerpt,
            characters=row["characters"] or 0,
            agent=intern(cell("claude_agent_id")),
            project=intern(cell("claude_project")),
            uuid=cell("claude_uuid"),
            part=self._number(row["claude_part"]) or 0,
            message_id=cell("claude_message_id"),
        )

    def native(self, row: Row) -> Event:
        cell = partial(_cell, row)
        name, tool = intern(cell("event_name").removeprefix("claude_code.")), intern(cell("tool_name"))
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
            session=intern(cell("session_id") or _NO_SESSION),
            type=name,
            role={"api_request": "assistant", "user_prompt": "user"}.get(name, ""),
            model=intern(cell("model")),
            usage=self._usage([row[figure] for figure in _NATIVE_TOKENS]),
            request_id=cell("request_id"),
            tools=tool,
            call_id=cell("tool_use_id"),
            digest=digest,
            files=file,
            label=label,
            failed=rejected or name == "api_error" or cell("success").lower() in ("false", "0"),
            text=cell("excerpt") or cell("error_type") or ("The call was rejected." if rejected else ""),
            duration=(self._number(cell("duration_ms").partition(".")[0]) or 0) * SECOND // 1000,
        )

    def _usage(self, figures: list[str | None]) -> Usage:
        return Usage(*map(self._number, figures)) if any(figures) else NO_USAGE

    def _number(self, text: str | None) -> int | None:
        if not text:
            return None
        whole, _, fraction = text.strip().partition(".")
        if whole.isdecimal() and len(whole) < 19 and not fraction.strip("0"):
            return int(whole)
        self.unreadable = text
        return None


def _cell(row: Row, name: str) -> str:
    return row[name] or ""
