"""What Claude Code cost, and one session in detail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import ToolError, shown
from ..core.results import Json, Result
from ..core.tools import Param, tool
from ..core.windows import Instant, Window
from ..core.wording import counted, first_few
from .claude import PROJECT, answer, history_in, with_topics

if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..claude_code.accounts import Account
    from ..claude_code.charges import Charge
    from ..claude_code.history import History

_GROUPINGS = ("project", "model", "day", "week", "month", "session", "agent")
_WIDTHS = {"evidence": 240, "prompt": 100, "call": 60, "file": 120}
_SAVINGS_NOTE = "save_usd is the most that the advice would have saved. The amounts overlap, so do not add them."


@tool(
    "Claude Code: spend",
    "What Claude Code COST: dollars, tokens and cache share, and what would save money. by=agent sets subagents "
    "apart. For one session use claude_session.",
    "claude",
    [Param("by", "Default project", default="project", choices=_GROUPINGS), PROJECT],
    since="24h",
    doctor_calls={"": {}, "by session": {"by": "session"}},
)
def claude_spend(ctx: Context, window: Window, by: str, project: str | None) -> Result:
    from ..claude_code import charges, savings
    from ..claude_code.accounts import Figures, read_accounts
    from ..claude_code.prices import PriceList
    from ..claude_code.projects import is_named, require_project

    prices, history = PriceList(ctx.settings), history_in(ctx, window)
    accounts = read_accounts(history, prices, Figures.COST)
    if project and accounts:
        require_project([account.project for account in accounts], project)
        accounts = [account for account in accounts if is_named(account.project, project)]
    examined = savings.worth_examining(history, accounts)
    found = [saving for account in accounts for saving in savings.from_totals(account, prices)]
    for session in history.sessions([account.name for account in examined]):
        found += savings.from_records(session, prices)
    every = [charge for account in accounts for charge in account.charges]
    rows = _spend_rows(accounts, by)
    fields = {
        "total_usd": charges.total_usd(charge.usd for charge in every),
        "cache_hit_share": charges.cache_hit_share(charges.total_usage(charge.sums.usage for charge in every)),
        "unpriced_models": charges.unpriced_models(every),
        "rows": with_topics(history, rows, "value") if by == "session" else rows,
        "savings": savings.saving_rows(found),
    }
    notes = charges.cost_notes(every, prices) + _grouping_notes(ctx, accounts, by) + notes_on_missing_ids(accounts)
    notes += _notes_on_compactions(history, accounts)
    if fields["savings"]:
        notes.append(_SAVINGS_NOTE)
    if len(examined) < (priced := sum(bool(account.usd) for account in accounts)):
        notes.append(
            f"Pauses, changes of model and loops were looked for in {len(examined)} of {counted(priced, 'session')}. "
            "claude_session looks in any one."
        )
    return answer(history, fields, notes, _WIDTHS, charges.cost_warnings(every))


def _group_of(account: Account, charge: Charge, by: str) -> str:
    from datetime import date, timedelta

    from ..claude_code.charges import NO_MODEL_NAME
    from ..claude_code.projects import NO_PROJECT

    if by == "week":
        day = date.fromisoformat(charge.terms.day)
        return str(day - timedelta(days=day.weekday()))
    return {
        "project": account.project or NO_PROJECT,
        "model": charge.terms.model or NO_MODEL_NAME,
        "day": charge.terms.day,
        "month": charge.terms.day.rpartition("-")[0],
        "session": account.name,
        "agent": charge.terms.agent,
    }[by]


def _spend_rows(accounts: Sequence[Account], by: str) -> list[Json]:
    from ..claude_code.charges import cache_hit_share, token_columns, total_usage, total_usd

    groups: dict[str, list[Charge]] = {}
    for account in accounts:
        for charge in account.charges:
            groups.setdefault(_group_of(account, charge, by), []).append(charge)
    projects = {account.name: account.project for account in accounts}
    rows: list[Json] = []
    for value, group in groups.items():
        usage = total_usage(charge.sums.usage for charge in group)
        row = {"cost_usd": total_usd(charge.usd for charge in group), "value": value, **token_columns(usage)}
        rows.append({**row, "cache_hit_share": cache_hit_share(usage), "requests": sum(c.sums.replies for c in group)})
        if by == "session":
            rows[-1]["project"] = projects[value]
    return sorted(rows, key=lambda row: (-(row["cost_usd"] or 0), row["value"]))


def notes_on_missing_ids(accounts: Sequence[Account]) -> list[str]:
    if not (unsure := sum(account.lacks_reply_ids for account in accounts)):
        return []
    return [
        f"In {counted(unsure, 'session')} some rows lack a message id. Each of those counts by itself, so a reply "
        "that spans several counts several times."
    ]


def _notes_on_compactions(history: History, accounts: Sequence[Account]) -> list[str]:
    """The request that writes the summary is no reply in the transcript, unless the API made it within one."""
    from ..claude_code.model import COMPACTION, NATIVE, SIDE_PASSES

    unpriced = [
        account
        for account in accounts
        if history.present[account.name].kinds[COMPACTION]
        and NATIVE not in account.sources
        and not any(charge.terms.agent == SIDE_PASSES["compaction"] for charge in account.charges)
    ]
    if not unpriced:
        return []
    return [f"The cost leaves out the requests that compacted {counted(len(unpriced), 'session')}."]


def _grouping_notes(ctx: Context, accounts: Sequence[Account], by: str) -> list[str]:
    days = f"Days are those of the zone {ctx.settings.zone.name}, which BERSERK_MCP_TZ sets."
    if by == "day":
        return [days]
    if by in ("week", "month"):
        return [f"{days} A week is named by its Monday. The first and the last {by} may be only partly in the window."]
    if by == "project" and any(account.charges and not account.project for account in accounts):
        return ["Only transcripts name the project. Try by=session or by=model."]
    if by == "agent" and any("transcript" not in account.sources for account in accounts):
        return ["Only transcripts always say which agent made a request. One that does not say counts as main."]
    return []


@tool(
    "Claude Code: one session",
    "One Claude Code session: course, cost, tools, files, failures, subagents. To list them use claude_sessions.",
    "claude",
    [Param("session", "Its id or the start of it; default the latest")],
    since="24h",
)
def claude_session(ctx: Context, window: Window, session: str | None) -> Result:
    from ..claude_code import charges, savings, story
    from ..claude_code.accounts import account_of
    from ..claude_code.loops import Loops
    from ..claude_code.prices import PriceList

    prices, history = PriceList(ctx.settings), history_in(ctx, window)
    if not history.present:
        return answer(history, {"rows": []})
    name = _session_named(history, session)
    told = next(history.sessions([name]), None)
    if told is None:
        return answer(history, {"session": name, "rows": []}, ["All its lines are copies from an earlier session."])
    account, loops = account_of(history, prices, told), Loops(told)
    found = [*savings.from_totals(account, prices, loops), *savings.from_records(told, prices)]
    fields: Json = {
        "session": name,
        "project": account.project,
        "first": Instant(account.first),
        "last": Instant(account.last),
        "cost_usd": account.usd,
        "calls": account.calls,
        "errors": account.errors,
        "loop": loops.verdict,
        **charges.token_columns(account.usage),
        "cache_hit_share": charges.cache_hit_share(account.usage),
        "unpriced_models": charges.unpriced_models(account.charges),
        "rows": story.course(told, prices),
        "savings": [
            {column: cell for column, cell in row.items() if column not in ("session", "sessions")}
            for row in savings.saving_rows(found)
        ],
    }
    notes = ["rows is the session's course, prompt by prompt.", *charges.cost_notes(account.charges, prices)]
    notes += notes_on_missing_ids([account]) + _notes_on_compactions(history, [account])
    shortened = []
    for table, rows in story.details(ctx, told, prices).items():
        most = story.MOST_ROWS[table]
        fields[table] = rows[:most]
        if len(rows) > most and table != "dearest_turns":
            shortened.append(f"{most} of {len(rows):,} {table}")
    if shortened:
        notes.append(f"Shown are the first {', '.join(shortened)}.")
    if fields["savings"]:
        notes.append(_SAVINGS_NOTE)
    if not window.all_data:
        notes.append("Only what lies in the window counts. If the session began earlier, widen since.")
    widths = {**_WIDTHS, "body": story.FAILURE_WIDTH}
    return answer(history, fields, notes, widths, charges.cost_warnings(account.charges))


def _session_named(history: History, given: str | None) -> str:
    latest_first = [each.name for each in sorted(history.present.values(), key=lambda each: (-each.last, each.name))]
    if given is None:
        return latest_first[0]
    if given in history.present:
        return given
    matches = [name for name in latest_first if name.lower().startswith(given.strip().lower())]
    if len(matches) > 1:
        raise ToolError(f"Several sessions start with {shown(given)}: {first_few(matches, 5)}. Give more of the id.")
    if not matches:
        raise ToolError(
            f"No session in this window starts with {shown(given)}. The latest are {first_few(latest_first, 5)}. "
            "For an older one, widen since."
        )
    return matches[0]


TOOLS = (claude_spend, claude_session)
