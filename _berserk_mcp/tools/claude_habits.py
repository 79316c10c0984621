"""The views of claude_sessions that are about the user: the hours of work, the waits, and what is typed again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ..changes.statistics import quantile
from ..claude_code.history import History
from ..claude_code.model import FORWARDER
from ..claude_code.reading import EXCERPT
from ..claude_code.turns import Turn, read_turns, repeats_in
from ..core.results import Json
from ..core.windows import SECOND, Instant
from ..core.wording import first_few

_MOST_REPEATS, _MOST_PROJECTS = 30, 3


class View(NamedTuple):
    fields: Json
    notes: list[str]


def by_hour(history: History) -> View:
    turns, zone = read_turns(history), history.ctx.settings.zone
    in_hour: dict[int, list[Turn]] = defaultdict(list)
    for turn in turns:
        in_hour[zone.clock_at(turn.time).hour].append(turn)
    rows = [
        {
            "hour": f"{hour:02}:00",
            "prompts": len(own),
            "days": len({zone.clock_at(turn.time).date() for turn in own}),
            "median_wait_s": _wait(own, 0.5),
            "last": Instant(own[-1].time),
        }
        for hour, own in sorted(in_hour.items())
    ]
    waits = {"median_wait_s": _wait(turns, 0.5), "p90_wait_s": _wait(turns, 0.9), "longest_wait_s": _wait(turns, 1)}
    notes = [
        f"Hours are those of the zone {zone.name}, which BERSERK_MCP_TZ sets. Slash commands do not count.",
        "A wait lasts from a prompt to the last reply before the next, with any time that Claude Code waited for a "
        "permission or an answer. Interrupted turns have none.",
    ]
    return View({"prompts": len(turns), **waits, "rows": rows}, notes + _left_out(history))


def _wait(turns: Sequence[Turn], share: float) -> float | None:
    waits = [turn.wait / SECOND for turn in turns if turn.wait is not None]
    return round(quantile(waits, share), 1) if waits else None


def by_prompt(history: History) -> View:
    turns = read_turns(history)
    repeats = repeats_in(history.ctx, turns)
    rows = [
        {
            "text": repeat.text,
            "times": len(repeat.turns),
            "sessions": len(repeat.sessions),
            "projects": _projects(history, repeat.sessions),
            "last": Instant(repeat.turns[-1].time),
        }
        for repeat in repeats[:_MOST_REPEATS]
    ]
    notes = [
        f"These are sentences that stand in the first {EXCERPT} characters of several prompts, in the same words. One "
        "that was reworded is not found, and a script's prompts count as typed."
    ]
    if len(repeats) > len(rows):
        notes.append(f"Shown are the {len(rows)} of {len(repeats):,} that are in most sessions.")
    if any(not turn.text for turn in turns):
        notes.append("Some prompts have no text. Native events carry it only with OTEL_LOG_USER_PROMPTS=1.")
    return View({"prompts": len(turns), "rows": rows}, notes + _left_out(history))


def _projects(history: History, sessions: set[str]) -> str:
    return first_few(sorted({history.projects[name] for name in sessions if name in history.projects}), _MOST_PROJECTS)


def _left_out(history: History) -> list[str]:
    if any(set(each.records) == {FORWARDER} for each in history.present.values()):
        return ["Sessions from a forwarder alone are left out, since its rows do not say which prompts were typed."]
    return []
