"""Claude Code analytics: the verdicts on loops, model fit and burn, and the report for cron."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from _berserk_mcp.core.context import Context
from _berserk_mcp.core.errors import ArgumentError, shown
from _berserk_mcp.core.results import Json, Result
from _berserk_mcp.core.tools import tool
from _berserk_mcp.core.windows import SECOND, Instant, Window
from _berserk_mcp.core.wording import counted
from _berserk_mcp.tools import claude_cost
from _berserk_mcp.tools.claude import answer, history_in, with_topics

if TYPE_CHECKING:
    from _berserk_mcp.claude_code.accounts import Account
    from _berserk_mcp.claude_code.charges import Charge
    from _berserk_mcp.claude_code.history import History
    from _berserk_mcp.claude_code.loops import Loops
    from _berserk_mcp.claude_code.prices import PriceList

__all__: list[str] = []  # what berserk_mcp takes from here is in the package's private types

_STANDS_OUT = 3  # times the other sessions' median burn
_CHARACTERS_A_TOKEN = 4
_ALERTS = ("likely-looping", "underpowered")  # the verdicts that fail the report
_ASIDES = ("some-repetition", "overpowered", "high-burn")
_WIDTHS = {"top": 80}
_HEURISTIC = "Model fit is a heuristic from the amount of work and its errors, not a bill or a measure of quality."


class _Judged:
    """A window's sessions, the worst first."""

    def __init__(self, ctx: Context, window: Window, cost_only: bool = False) -> None:
        from _berserk_mcp.claude_code import accounts, prices

        self.prices: PriceList = prices.PriceList(ctx.settings)
        self.history: History = history_in(ctx, window)
        wanted = accounts.Figures.COST if cost_only else accounts.Figures.ALL
        self.sessions = accounts.read_judged(self.history, self.prices, wanted)
        self.loops = [loops for _, loops in self.sessions]
        self.charges: list[Charge] = [charge for account, _ in self.sessions for charge in account.charges]


def _loop_row(loops: Loops) -> Json:
    return {
        "session": loops.session,
        "verdict": loops.verdict,
        "calls": loops.calls,
        "repetition": round(loops.repetition, 2),
        "error_retries": loops.retries,
        "oscillations": loops.oscillations,
        "top": loops.top,
        "top_count": loops.top_count,
        "began": None if loops.began is None else Instant(loops.began),
    }


def _loop_notes(sessions: Sequence[Loops]) -> list[str]:
    notes = []
    if unnamed := sorted(each.session for each in sessions if each.has_unnamed_tools):
        notes.append(
            f"MCP tools have no names in {counted(len(unnamed), 'session')}, such as {shown(unnamed[0])}, so no loop "
            "among them can be seen. Set OTEL_LOG_TOOL_DETAILS=1."
        )
    if blind := sorted(each.session for each in sessions if each.lacks_inputs):
        notes.append(
            f"The tools' inputs are missing in {counted(len(blind), 'session')}, such as {shown(blind[0])}. There only "
            "repeated failures can be seen, so healthy does not rule out a loop. For native events set "
            "OTEL_LOG_TOOL_DETAILS=1."
        )
    return notes


def _fit_row(account: Account, loops: Loops) -> Json:
    from _berserk_mcp.claude_code import fit

    model = fit.main_model(account)
    return {
        "session": account.name,
        "model": model,
        "tier": fit.tier_of(model),
        "complexity": fit.complexity_of(account, loops),
        "verdict": fit.fit_of(account, loops),
        "calls": account.calls,
        "errors": account.errors,
        "duration_s": (account.last - account.first) // SECOND,
        "working_s": fit.working_seconds(account, loops),
    }


def _total(figures: Sequence[int | None]) -> int | None:
    """None if no figure is known, which is not the same as none spent."""
    known = [figure for figure in figures if figure is not None]
    return sum(known) if known else None


def _progress(row: Json) -> int:
    return int(max(1, row["distinct_tools"] + row["files_touched"]))


def _burn_row(account: Account, loops: Loops) -> Json:
    from _berserk_mcp.claude_code.charges import token_columns

    usage = account.usage
    exact = _total([usage.input, usage.output])
    tokens = math.ceil(account.characters / _CHARACTERS_A_TOKEN) if exact is None else exact
    ground = {"distinct_tools": loops.distinct_tools, "files_touched": loops.files_touched}
    return {
        "session": account.name,
        "cost_usd": account.usd,
        "tokens": tokens,
        "accuracy": "estimated" if exact is None else "exact",
        **token_columns(usage),
        "burn_per_progress": round(tokens / _progress(ground), 1),
        **ground,
        "loop": loops.verdict,
        "verdict": "normal-burn",
    }


def _burn_rows(judged: _Judged) -> list[Json]:
    """Costliest first. Sessions with no price follow, and are compared by their tokens."""
    rows = [_burn_row(account, loops) for account, loops in judged.sessions]
    _mark_high_burn([row for row in rows if row["cost_usd"]], "cost_usd")
    for accuracy in ("exact", "estimated"):  # an estimate is on another scale
        unpriced = [row for row in rows if row["cost_usd"] is None and row["accuracy"] == accuracy and row["tokens"]]
        _mark_high_burn(unpriced, "tokens")
    return sorted(rows, key=lambda row: (-(row["cost_usd"] or 0), -row["tokens"], row["session"]))


def _mark_high_burn(peers: list[Json], measure: str) -> None:
    """Mark those that are in the top tenth by what they spent for their progress, and stand out from the rest."""
    from statistics import median

    def burn(row: Json) -> float:
        return float(row[measure] / _progress(row))

    peers = sorted(peers, key=lambda row: (-burn(row), row["session"]))
    tenth = math.ceil(len(peers) / 10)
    if not (rest := peers[tenth:]):
        return
    usual_burn, usual_amount = median(map(burn, rest)), median(row[measure] for row in rest)
    for row in peers[:tenth]:
        # A small session has little to divide by, and a chat nothing, so they must have spent much too.
        costly = row[measure] >= usual_amount * (1 if row["distinct_tools"] else _STANDS_OUT)
        if costly and burn(row) >= _STANDS_OUT * usual_burn:
            row["verdict"] = "high-burn + likely-looping" if row["loop"] == "likely-looping" else "high-burn"


def _totals(judged: _Judged, rows: Sequence[Json]) -> Json:
    from _berserk_mcp.claude_code.charges import total_usd

    exact = [row for row in rows if row["accuracy"] == "exact"]
    totals: Json = {"cost_usd": total_usd(charge.usd for charge in judged.charges)}
    for name in ("tokens", "input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens"):
        totals[name] = _total([row[name] for row in exact])
    totals["estimated_tokens"] = _total([row["tokens"] for row in rows if row["accuracy"] != "exact"])
    return {name: total for name, total in totals.items() if total is not None}


def _burn_notes(judged: _Judged, rows: Sequence[Json]) -> list[str]:
    from _berserk_mcp.claude_code.charges import cost_notes

    notes = ["tokens is input plus output. Cache tokens are apart, and blank where the source has none."]
    notes += cost_notes(judged.charges, judged.prices)
    if any(row["accuracy"] == "estimated" for row in rows):
        notes.append(
            "An estimate is characters / 4. If the forwarder does send token counts, name their attributes in "
            "BERSERK_MCP_TOKENS_IN_ATTR and BERSERK_MCP_TOKENS_OUT_ATTR."
        )
    return notes + claude_cost.notes_on_missing_ids([account for account, _ in judged.sessions])


@tool(
    "Claude Code: loops",
    "Is a Claude Code session stuck? Finds repeated calls, error retries and oscillation.",
    "claude",
    since="6h",
)
def claude_loop_check(ctx: Context, window: Window) -> Result:
    from _berserk_mcp.claude_code.accounts import read_loops

    history = history_in(ctx, window)
    found = read_loops(history)
    note = (
        "repetition is the share of calls made again with no progress between. The verdict is that of the session's "
        "worst stretch, which starts at began."
    )
    rows = with_topics(history, [_loop_row(loops) for loops in found])
    return answer(history, {"rows": rows}, [note, *_loop_notes(found)], _WIDTHS)


@tool(
    "Claude Code: model fit",
    "Was each Claude Code session's model too big or too small for the work? A heuristic, not a bill.",
    "claude",
    since="6h",
)
def claude_model_fit(ctx: Context, window: Window) -> Result:
    judged = _Judged(ctx, window)
    rows = [_fit_row(account, loops) for account, loops in judged.sessions]
    rows.sort(key=lambda row: ("underpowered", "overpowered", "ok").index(row["verdict"]))
    notes = [_HEURISTIC, "working_s is duration_s less the user's breaks.", *_loop_notes(judged.loops)]
    return answer(judged.history, {"rows": with_topics(judged.history, rows)}, notes)


@tool(
    "Claude Code: tokens",
    "Tokens and cost of each Claude Code session, and which spent most for the least progress. "
    "For totals use claude_spend.",
    "claude",
    since="6h",
)
def claude_token_burn(ctx: Context, window: Window) -> Result:
    from _berserk_mcp.claude_code.charges import cost_warnings

    judged = _Judged(ctx, window, cost_only=True)
    rows = _burn_rows(judged)
    fields = {"totals": _totals(judged, rows), "rows": with_topics(judged.history, rows)}
    return answer(judged.history, fields, _burn_notes(judged, rows), warnings=cost_warnings(judged.charges))


def agent_report(ctx: Context, since: str | None, until: str | None, budget: str | None) -> Result:
    """`--agent-report`. An error if a session needs attention, the budget is not kept, or records were left unread."""
    from _berserk_mcp.claude_code.charges import cost_warnings

    limit = None if budget is None else _read_budget(budget)
    judged = _Judged(ctx, ctx.window(since, until, "6h"))
    burns = {row["session"]: row for row in _burn_rows(judged)}
    rows, alerts = [], []
    for account, loops in judged.sessions:
        fit, burn = _fit_row(account, loops), burns[account.name]
        named = {"session": account.name, "project": account.project}
        rows.append(
            {
                **named,
                **{name: fit[name] for name in ("model", "calls", "errors")},
                **{name: burn[name] for name in ("cost_usd", "tokens", "accuracy", "loop")},
                "fit": fit["verdict"],
                "burn": burn["verdict"],
            }
        )
        if problems := [each for each in (loops.verdict, fit["verdict"]) if each in _ALERTS]:
            evidence = _loop_row(loops)
            signs = {name: evidence[name] for name in ("began", "error_retries", "oscillations", "top_count", "top")}
            alerts.append({**named, "problem": ", ".join(problems), **signs})
    totals, left_out = _totals(judged, list(burns.values())), cost_warnings(judged.charges)
    cut_short = judged.history.cut_short
    cost, keeps_budget = _cost_summary(totals.get("cost_usd"), bool(left_out) or cut_short, limit)
    message = "\n".join(filter(None, [_summary(rows, totals, cut_short), cost]))
    fields = {"message": message, "total_usd": totals.get("cost_usd"), "budget_usd": limit, "totals": totals}
    notes = [_HEURISTIC, *_burn_notes(judged, rows), *_loop_notes(judged.loops)]
    result = answer(judged.history, {**fields, "alerts": alerts, "rows": rows}, notes, _WIDTHS, left_out)
    return result._replace(is_error=bool(alerts) or cut_short or not keeps_budget)


def _read_budget(text: str) -> float:
    if not re.fullmatch(r"\$?([0-9]{1,12}(\.[0-9]*)?|\.[0-9]+)", text.strip()):
        raise ArgumentError(f"--budget must be a number of dollars, such as 25 or 7.50, not {shown(text)}.")
    return float(text.strip().lstrip("$"))


def _cost_summary(usd: float | None, is_partial: bool, budget: float | None) -> tuple[str, bool]:
    """A sentence, and whether the budget is known to be kept."""
    from _berserk_mcp.claude_code.charges import dollars

    if usd is None and not is_partial:
        return "", True
    cost = "Cost: unknown" if usd is None else f"Cost: {'at least ' if is_partial else ''}{dollars(usd)} at list prices"
    if budget is None:
        return f"{cost}.", True
    if usd is not None and usd > budget:
        return f"{cost}, over the budget of {dollars(budget)}.", False
    if is_partial:
        return f"{cost}, so the budget of {dollars(budget)} cannot be checked.", False
    return f"{cost}, within the budget of {dollars(budget)}.", True


def _summary(rows: Sequence[Json], totals: Json, cut_short: bool) -> str:
    if not rows and not cut_short:
        return "Claude Code: no sessions."
    verdicts = Counter(row[name].partition(" ")[0] for row in rows for name in ("loop", "fit", "burn"))
    alerts = ", ".join(f"{verdicts[name]} {name}" for name in _ALERTS if verdicts[name])
    asides = ", ".join(f"{verdicts[name]} {name}" for name in _ASIDES if verdicts[name])
    amounts = [
        counted(len(rows), "session"),
        counted(sum(row["calls"] for row in rows), "call"),
        counted(sum(row["errors"] for row in rows), "error"),
    ]
    amounts += [
        f"{totals[name]:,} {name.replace('_', ' ')}" for name in ("tokens", "estimated_tokens") if name in totals
    ]
    calm = "Not all records were read." if cut_short else "No session is looping or underpowered."
    lines = [f"Claude Code: {', '.join(amounts)}.", f"Needs attention: {alerts}." if alerts else calm]
    if asides:
        lines.append(f"Worth a look: {asides}.")
    return "\n".join(lines)


TOOLS = (claude_loop_check, claude_model_fit, claude_token_burn, *claude_cost.TOOLS)
