"""One session in tables: its course, tools, files, failures, subagents and dearest turns."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence

from ..core.context import Context
from ..core.results import Json
from ..core.windows import Instant
from .charges import token_columns, total_usd
from .failures import with_endings
from .model import MAIN, Call, Failure, Prompt, Request, Session
from .prices import PriceList
from .tallies import tally

_STAGES = 15  # rows of the course; with the other tables they fit one answer
MOST_ROWS = {"tools": 10, "files": 10, "failures": 5, "subagents": 5, "dearest_turns": 5}
FAILURE_WIDTH = 180


def course(session: Session, prices: PriceList) -> list[Json]:
    """A row for each prompt that was answered, or in a long session for each run of them. The rows add up."""
    stages = _answered_prompts(session)
    size = max(1, math.ceil(len(stages) / _STAGES))
    openings = stages[::size]
    starts = [prompt.time for prompt in openings[1:]]
    requests: list[list[Request]] = [[] for _ in openings]
    calls: list[list[Call]] = [[] for _ in openings]
    for request in session.requests:
        requests[bisect_right(starts, request.time)].append(request)
    for call in session.calls:
        calls[bisect_right(starts, call.time)].append(call)
    return [
        {
            "time": Instant(opening.time),
            "prompts": sum(prompt.sequence >= 0 for prompt in stages[place * size : (place + 1) * size]),
            **_work(requests[place], calls[place], prices),
            "context_tokens": max((each.usage.prompt for each in requests[place] if not each.agent), default=None),
            "prompt": opening.text,
        }
        for place, opening in enumerate(openings)
    ]


def _answered_prompts(session: Session) -> list[Prompt]:
    """Of prompts with no work between them, such as two sources' records of one, the last that has a text stands."""
    work = sorted([request.time for request in session.requests] + [call.time for call in session.calls])
    by_work_before: dict[int, Prompt] = {}
    for prompt in sorted(session.prompts):
        done = bisect_right(work, prompt.time - 1)
        if prompt.text or done not in by_work_before:
            by_work_before[done] = prompt
    if work and 0 not in by_work_before:  # the prompt lies before the window
        by_work_before[0] = Prompt(session.first, -1, "")
    return sorted(by_work_before.values())


def _work(requests: Sequence[Request], calls: Sequence[Call], prices: PriceList) -> Json:
    return {
        "cost_usd": total_usd(map(prices.cost_of, requests)),
        "requests": len(requests),
        "calls": len(calls),
        "errors": sum(call.failure is not None for call in calls),
    }


def details(ctx: Context, session: Session, prices: PriceList) -> dict[str, list[Json]]:
    """The other tables, whole, each with its most telling rows first."""
    return {
        "tools": tally(ctx, [session]),
        "files": _files(ctx, session),
        "failures": _failures(ctx, session),
        "subagents": _subagents(session, prices),
        "dearest_turns": _dearest_turns(session, prices),
    }


def _files(ctx: Context, session: Session) -> list[Json]:
    used = tally(ctx, [session], "file")
    rows = [{"file": row["file"], "calls": row["uses"], "edits": row["edits"]} for row in used]
    return sorted(rows, key=lambda row: -row["edits"])


def _failures(ctx: Context, session: Session) -> list[Json]:
    """Equal failures are one row, with the text of the last."""
    equal: dict[tuple[str, str], list[Failure]] = {}
    for failure, label in sorted(session.failures_with_calls, key=lambda pair: pair[0].time):
        equal.setdefault((label, failure.text), []).append(failure)
    ranked = sorted(equal, key=lambda key: (-len(equal[key]), -equal[key][-1].time))
    shown = ranked[: MOST_ROWS["failures"]]
    texts = dict(zip(shown, with_endings(ctx, [equal[key][-1] for key in shown], FAILURE_WIDTH)))
    rows: list[Json] = []
    for label, text in ranked:
        failures, body = equal[label, text], texts.get((label, text), text)
        rows.append({"count": len(failures), "last_seen": Instant(failures[-1].time), "call": label, "body": body})
    return rows


def _subagents(session: Session, prices: PriceList) -> list[Json]:
    work: dict[str, tuple[list[Request], list[Call]]] = {}
    for request in session.requests:
        work.setdefault(request.agent, ([], []))[0].append(request)
    for call in session.calls:
        work.setdefault(call.agent, ([], []))[1].append(call)
    rows = [
        {"agent": agent, "model": requests[-1].model if requests else "", **_work(requests, calls, prices)}
        for agent, (requests, calls) in work.items()
        if agent
    ]
    return sorted(rows, key=lambda row: (-(row["cost_usd"] or 0), -row["calls"]))


def _dearest_turns(session: Session, prices: PriceList) -> list[Json]:
    first_calls = {call.message_id: call.label for call in reversed(session.calls) if call.message_id}
    rows: list[Json] = [
        {
            "time": Instant(request.time),
            "cost_usd": total_usd([usd]),
            "agent": request.agent or MAIN,
            "model": request.model,
            **token_columns(request.usage),
            "call": first_calls.get(request.message_id, ""),
        }
        for request in session.requests
        if (usd := prices.cost_of(request))
    ]
    return sorted(rows, key=lambda row: -row["cost_usd"])
