"""What Claude Code did. The tools that judge it are in agent_analytics.py."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import shown
from ..core.results import Json, Result
from ..core.tools import Param, tool
from ..core.windows import HOUR, Instant, Window, between
from .fixed import without_blank

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..claude_code.history import History
    from ..claude_code.model import Event

PROJECT = Param("project", "Only this one")

_TOPIC_WIDTH = 70
_RECENT, _ERRORS, _MATCHES, _MATCHING_SESSIONS = 60, 40, 40, 15
_FAILURE_WIDTH = 220
_LEAD, _TAIL = 100, 2000  # characters kept before a match, and after it so that redaction sees a secret whole
_MOST_WORDS = 8  # of a term that is sought word by word
_EARLIER = "To see earlier ones, set until to the last row's time."


def history_in(ctx: Context, window: Window) -> History:
    from ..claude_code.history import History

    return History(ctx, window)


def answer(
    history: History,
    fields: Json,
    notes: Sequence[str] = (),
    widths: Mapping[str, int] | None = None,
    warnings: Sequence[str] = (),
) -> Result:
    """A result drawn from all the activity in a window."""
    if not history.present:
        notes = [_why_empty(history.ctx, history.window, "No Claude Code session is in this window.")]
    widths = {"topic": _TOPIC_WIDTH, **(widths or {})}
    return Result(fields, history.window, history.cut_short, notes, [*history.warnings, *warnings], widths)


def with_topics(history: History, rows: list[Json], session_column: str = "session") -> list[Json]:
    """Rows of sessions, each with its first prompt, since nobody knows a session by its id."""
    from ..claude_code.topics import read_topics

    topics = read_topics(history.ctx, history.window, history.sources)
    return without_blank([{**row, "topic": topics.get(row[session_column], "")} for row in rows], "topic")


def _why_empty(ctx: Context, window: Window, otherwise: str) -> str:
    from ..claude_code.reading import explain_no_activity

    return explain_no_activity(ctx, window) or otherwise


@tool(
    "Claude Code: latest events", "The newest Claude Code events: prompts, replies, tool calls.", "claude", since="1h"
)
def claude_recent(ctx: Context, window: Window) -> Result:
    from ..claude_code.searching import read_newest

    events, more = read_newest(ctx, window, _RECENT)
    rows = [
        {
            "ts": Instant(event.time),
            "typ": event.type,
            "role": event.role,
            "model": event.model,
            "tools": event.tools,
            "err": event.failed,
            "session": event.session,
            "body": _text_of(event),
        }
        for event in events
    ]
    notes = []
    if not rows:
        notes.append(_why_empty(ctx, window, "Nothing was read."))
    elif more:
        notes.append(f"These are the newest {len(rows)}. {_EARLIER}")
    return Result({"rows": rows}, window, more, notes, widths={"body": 80})


@tool(
    "Claude Code: sessions",
    "What you WORKED ON in Claude Code: sessions, latest first, with project, first prompt, calls, errors and "
    "compactions. by=hour: your times of day, and how long a turn takes. by=prompt: what you keep retyping.",
    "claude",
    [Param("by", "Default session", default="session", choices=("session", "hour", "prompt"))],
    since="6h",
    doctor_calls={"": {}, "by hour": {"by": "hour"}},
)
def claude_sessions(ctx: Context, window: Window, by: str) -> Result:
    history = history_in(ctx, window)
    if by == "session":
        return _listed_sessions(history)
    from .claude_habits import by_hour, by_prompt

    view = by_hour(history) if by == "hour" else by_prompt(history)
    return answer(history, view.fields, view.notes, {"text": 160})


def _listed_sessions(history: History) -> Result:
    from ..claude_code.accounts import Figures, read_accounts
    from ..claude_code.compactions import read_compactions
    from ..claude_code.model import TRANSCRIPT
    from ..claude_code.prices import PriceList

    accounts = read_accounts(history, PriceList(history.ctx.settings), Figures.COUNTS)
    automatic, manual = read_compactions(history)
    rows = [
        {
            "session": account.name,
            "events": account.events,
            "first": Instant(account.first),
            "last": Instant(account.last),
            "assistant_turns": account.replies,
            "tool_turns": account.calls,
            "errors": account.errors,
            "compactions": automatic[account.name] + manual[account.name] or None,
            "project": account.project,
            "sources": "+".join(account.sources),
        }
        for account in sorted(accounts, key=lambda account: (-account.last, account.name))
    ]
    fields: Json = {"rows": with_topics(history, without_blank(rows, "compactions"))}
    notes = ["assistant_turns counts replies and tool_turns tool calls. Subagents count in their parent's session."]
    if TRANSCRIPT in history.sources:
        fields["compactions"] = {
            "automatic": sum(automatic.values()),
            "manual": sum(manual.values()),
            "in_sessions": len(automatic + manual),
        }
    if any(TRANSCRIPT not in account.sources for account in accounts):
        notes.append("Compactions are counted only in transcripts.")
    return answer(history, fields, notes)


@tool(
    "Claude Code: tool use",
    "How often Claude Code used each tool (MCP servers' too), shell command or file, and how often that failed.",
    "claude",
    [Param("by", "Default tool", default="tool", choices=("tool", "command", "file")), PROJECT],
    since="6h",
    doctor_calls={"": {}, "by command": {"by": "command"}},
)
def claude_tools(ctx: Context, window: Window, by: str, project: str | None) -> Result:
    from ..claude_code.tallies import tally, tally_in_query

    if by == "tool" and not project and (rows := tally_in_query(ctx, window)):
        return Result({"rows": rows}, window)
    history = history_in(ctx, window)
    rows = tally(ctx, history.steps_in_project(project) if project else history.sessions(steps_only=True), by)
    notes = []
    if not rows and by == "tool":
        notes.append("Claude Code ran, but called no tool.")
    elif not rows:
        notes.append(f"No call names a {by}. Native events name them only with OTEL_LOG_TOOL_DETAILS=1.")
    elif by == "command":
        notes.append("A call counts for each command on its first line, and so does its failure.")
    return answer(history, {"rows": rows}, notes, {"command": 80, "file": 160})


@tool(
    "Claude Code: failures",
    "Claude Code's failed, rejected and interrupted calls and API errors: how many of each, and the newest.",
    "claude",
    since="6h",
)
def claude_errors(ctx: Context, window: Window) -> Result:
    from ..claude_code.failures import read_failures, with_endings

    history = wider = history_in(ctx, window)
    found = read_failures(history, window.since, _ERRORS)
    if found.lacks_a_call and not window.all_data:  # a result in the window may answer a call made before it
        wider = history_in(ctx, between(window.since - HOUR, window.until))
        found = read_failures(wider, window.since, _ERRORS)
    texts = with_endings(ctx, [failure for failure, _ in found.newest], _FAILURE_WIDTH)
    rows = [
        {
            "ts": Instant(failure.time),
            "typ": failure.type,
            "tools": failure.tool,
            "body": text,
            "call": label,
            "session": failure.session,
        }
        for (failure, label), text in zip(found.newest, texts)
    ]
    total = sum(found.causes.values())
    notes = []
    if total > len(rows):
        notes.append(f"These are the newest {len(rows)} of {total}. {_EARLIER}")
    elif not rows and not history.cut_short:
        notes.append("Claude Code ran in this window, and nothing failed.")
    if found.interruptions:
        notes.append("interruptions counts how often the user stopped a turn, with Esc or by rejecting a call.")
    causes = dict(found.causes.most_common()) or None
    fields = {"errors": total, "causes": causes, "interruptions": found.interruptions, "rows": rows}
    result = answer(history, fields, notes, {"body": _FAILURE_WIDTH, "call": 80})
    return result._replace(truncated=total > len(rows) or history.cut_short or wider.cut_short)


@tool(
    "Claude Code: search",
    "Find text in Claude Code's prompts, replies, commands and results: which session had it, did it ever run it.",
    "claude",
    [Param("term", "Plain text, any case", required=True)],
    since="6h",
    doctor_calls={"": {}, "word by word": {"term": "words seldom together"}},
)
def claude_search(ctx: Context, window: Window, term: str) -> Result:
    from ..claude_code.searching import read_newest, sessions_with

    terms, notes = [term], []
    events, more = read_newest(ctx, window, _MATCHES, terms)
    if not events and 1 < len(term.split()) <= _MOST_WORDS:  # people remember words, and seldom their order
        terms = term.split()
        events, more = read_newest(ctx, window, _MATCHES, terms)
        notes.append(f"No record holds {shown(term)} as it stands. These hold each of its words somewhere.")
    if not events:
        nothing = (
            f"No Claude Code record holds {shown(term)}. Try a shorter text. Native events carry text only with "
            "OTEL_LOG_USER_PROMPTS=1 and OTEL_LOG_TOOL_DETAILS=1."
        )
        return Result({"rows": []}, window, more, [_why_empty(ctx, window, nothing)])
    rows = [
        {
            "ts": Instant(event.time),
            "typ": event.type,
            "model": event.model,
            "tools": event.tools,
            "body": _from_match(ctx, event, max(terms, key=len)),
            "session": event.session,
        }
        for event in events
    ]
    fields: Json = {"rows": rows}
    if more:  # one session may have all the newest
        sessions, has_others = sessions_with(ctx, window, _MATCHING_SESSIONS, terms)
        fields["sessions"] = [{"session": s.session, "matches": s.records, "last": s.last} for s in sessions]
        which = f"the {len(sessions)} with most" if has_others else "all that have any"
        notes.append(f"These are the newest {len(rows)} matches. {_EARLIER} `sessions` lists {which}.")
    return Result(fields, window, more, notes, widths={"body": 240})


def _text_of(event: Event) -> str:
    return event.text if event.label in event.text else f"{event.label}\n{event.text}".strip()


def _from_match(ctx: Context, event: Event, term: str) -> str:
    """The record's text, from a little before the match if that lies far in."""
    from ..claude_code.reading import safe_to_cut

    text = _text_of(event)
    pattern = re.compile(re.escape(term), re.IGNORECASE)
    found = pattern.search(text)
    text = text[: (found.end() if found else 0) + _TAIL]
    if found and found.start() > 2 * _LEAD:
        clean = safe_to_cut(ctx, text)
        if (found := pattern.search(clean)) and found.start() > _LEAD:
            return "…" + clean[found.start() - _LEAD :]
    return text


TOOLS = (claude_recent, claude_sessions, claude_tools, claude_errors, claude_search)
