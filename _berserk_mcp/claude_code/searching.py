"""The newest records, those that hold some texts, and the sessions that these are in."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import literal
from ..core.windows import Instant, Window
from .model import NATIVE, TRANSCRIPT, Event
from .reading import (
    EXCERPT,
    LINES,
    LONG_EXCERPT,
    NATIVE_EVENTS,
    NO_SESSION,
    Reader,
    attribute,
    line_columns,
    native_columns,
)

_NATIVE_TEXTS = ("prompt", "error", "error_type", "tool_name", "tool_parameters")
_FETCHED_FOR_EACH = 4  # copies are dropped afterwards


class Matches(NamedTuple):
    """Those of one session, copies included."""

    session: str
    records: int
    last: Instant


def read_newest(ctx: Context, window: Window, most: int, terms: Sequence[str] = ()) -> tuple[list[Event], bool]:
    """The newest records that hold all of `terms`, newest first; and whether there may be more."""
    reader, fetched = Reader(ctx.settings), _FETCHED_FOR_EACH * most
    length = LONG_EXCERPT if terms else EXCERPT
    newest = f"| top {fetched + 1} by timestamp desc"
    lines, native = ctx.queries(
        window,
        f"{_lines_with(terms)} {newest} {line_columns(f'substring(tostring(body), 0, {length})')}",
        f"{_native_events_with(terms)} {newest} {native_columns(length)}",
        limit=fetched,
    )
    events = _without_copies([*map(reader.line, lines.rows), *map(reader.native, native.rows)])
    events.sort(key=lambda event: (event.time, event.sequence, event.part), reverse=True)
    return events[:most], len(events) > most or lines.truncated or native.truncated


def sessions_with(ctx: Context, window: Window, most: int, terms: Sequence[str]) -> tuple[list[Matches], bool]:
    """The sessions with most matches, and whether there are more."""
    sources = {"claude.session_id": _lines_with(terms), "session.id": _native_events_with(terms)}
    queries = (
        f"{records} | summarize records = count(), newest = max(timestamp) by session = {attribute(key)} "
        "| sort by records desc, newest desc"
        for key, records in sources.items()
    )
    lines, native = ctx.queries(window, *queries, limit=most)
    found = {  # native events retell what lines tell, so the lines' count stands
        row["session"]: Matches(row["session"] or NO_SESSION, row["records"], row["newest"])
        for row in native.rows + lines.rows
    }
    ranked = sorted(found.values(), key=lambda each: (-each.records, -each.last))
    return ranked[:most], len(ranked) > most or lines.truncated or native.truncated


def _lines_with(terms: Sequence[str]) -> str:
    stages = [LINES]
    for term in map(literal, terms):
        stages.append(f"| where tostring(body) contains {term} or {attribute('claude.tool_names')} contains {term}")
    return " ".join(stages)


def _native_events_with(terms: Sequence[str]) -> str:
    stages = [NATIVE_EVENTS]
    for term in terms:
        tests = [f"{attribute(name)} contains {literal(term)}" for name in _NATIVE_TEXTS]
        in_json = json.dumps(term, ensure_ascii=False)[1:-1]
        tests.append(f"{attribute('tool_input')} contains {literal(in_json)}")
        stages.append(f"| where {' or '.join(tests)}")
    return " ".join(stages)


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
