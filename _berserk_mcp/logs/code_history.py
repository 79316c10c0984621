"""resolve_error_code: what a code means, and what the logs know of it."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ..core.context import Context
from ..core.errors import BackendError, nearest
from ..core.fitting import ROOM, leading
from ..core.queries import IS_LOG, IS_WARNING_OR_WORSE, NO_SERVICE, SERVICE
from ..core.results import Json, Result
from ..core.windows import SECOND, Window, between
from ..investigation.error_codes import lookup
from . import codes
from .answers import WIDTHS, answer
from .patterns import CUT_SHORT, Pattern, described, find_over_time
from .prescreen import CONTEXT, bucket_width
from .team_codes import key_of, read_team_codes

MOST_SERVICES, MOST_PATTERNS, MOST_COMPANIONS = 8, 3, 6


def resolve(ctx: Context, typed: str, since: str | None, until: str | None, default: str) -> Result:
    spellings = codes.spellings(typed)
    where = codes.has_code(spellings)
    meanings, notes = _meanings(ctx, typed)
    fields: Json = {
        "error_code": spellings[0],
        "known": bool(meanings),
        "meanings": leading(meanings, ROOM // 3),
    }
    try:
        return _with_history(ctx, ctx.window(since, until, default), where, spellings, fields, notes)
    except BackendError as error:
        # The meaning needs no backend, so it is not lost with the history.
        fields["error"] = f"The history is unknown, not empty. {error}"
        return Result(fields, notes=notes, widths=WIDTHS, as_json=True, is_error=True)


def _meanings(ctx: Context, typed: str) -> tuple[list[Json], list[str]]:
    path = ctx.settings.error_codes
    team = read_team_codes(path) if path else {}
    own = team.get(key_of(typed)) or team.get(key_of(codes.code_of(typed)))
    meanings = [own] if own else []
    meanings += [
        {
            "error_code": known.code,
            "family": known.family,
            "meaning": known.meaning,
            "triggers": known.triggers,
            "dependencies": known.dependencies,
        }
        for known in lookup(typed)
    ]
    if len(meanings) > 1:
        return meanings, ["The code has several meanings. Its patterns show which applies."]
    if meanings:
        return meanings, []
    note = "This code is unknown. Do not guess its meaning from its name: read its patterns. "
    if similar := nearest(typed, (entry["error_code"] for entry in team.values())):
        return [], [f"{note}The team's file has other codes like it: {', '.join(similar)}."]
    return [], [f"{note}A team can define its codes in the file that BERSERK_MCP_ERROR_CODES names."]


def _with_history(
    ctx: Context, window: Window, where: str, spellings: list[str], fields: Json, notes: list[str]
) -> Result:
    pipeline = f"""
        | where {IS_LOG} and {where}
        | summarize lines = count(), first_seen = min(timestamp), last_seen = max(timestamp) by service = {SERVICE}
        | sort by lines desc"""
    table = ctx.query(pipeline, window, 2000)
    if not table.rows:
        notes.append("No log line in this window has the code. Widen the window with since.")
        if spellings[0].isdecimal():
            notes.append(
                "A number counts only after a word such as code, status or errno. search_logs finds any keyword."
            )
        return answer({**fields, "count": 0, "query": table.kql}, window, notes, truncated=table.truncated)
    first, last = min(row["first_seen"] for row in table.rows), max(row["last_seen"] for row in table.rows)
    active = between(max(window.since, first - CONTEXT), min(window.until, last + CONTEXT))
    width = bucket_width(active.length)
    jobs = {"own": where, "troubles": IS_WARNING_OR_WORSE}
    found = ctx.side_by_side(
        {
            name: partial(find_over_time, ctx, active, [f"| where {IS_LOG} and ({kql})"], width)
            for name, kql in jobs.items()
        }
    )
    reach = max(width, CONTEXT)
    near = {
        start + offset
        for pattern in found["own"].patterns
        for start in pattern.lines_by_bucket
        for offset in range(-reach, reach + 1, width)
    }
    history = {
        "count": sum(row["lines"] for row in table.rows),
        "first_seen": first,
        "last_seen": last,
        "services": [
            {"service": row["service"] or NO_SERVICE, "count": row["lines"], "first_seen": row["first_seen"]}
            for row in table.rows[:MOST_SERVICES]
        ],
        "patterns": [described(ctx, pattern) for pattern in found["own"].patterns[:MOST_PATTERNS]],
        "seen_beside": _companions(found["troubles"].patterns, near, spellings),
    }
    if history["seen_beside"]:
        seconds = reach // SECOND
        notes.append(f"seen_beside has the codes of warnings and errors within about {seconds} s. Near is not cause.")
    if not window.all_data and first - window.since < window.length // 10:
        notes.append("The code is there from the start of the window. Widen it to see when it began.")
    if left_out := len(table.rows[MOST_SERVICES:]):
        notes.append(f"{left_out} more services have it. search_logs with error_code and service shows each.")
    cut = any(each.truncated for each in found.values())
    fields = {**fields, **history, "query": table.kql}
    return answer(fields, window, notes, [CUT_SHORT] if cut else [], cut or table.truncated or bool(left_out))


def _companions(patterns: list[Pattern], near: set[int], spellings: list[str]) -> list[Json]:
    own = {key_of(spelling) for spelling in spellings}
    counts: Counter[str] = Counter()
    examples: dict[str, Pattern] = {}
    for pattern in patterns:
        lines = sum(lines for start, lines in pattern.lines_by_bucket.items() if start in near)
        if lines and pattern.error_code and key_of(pattern.error_code) not in own:
            counts[pattern.error_code] += lines
            examples.setdefault(pattern.error_code, pattern)
    return [
        {"error_code": code, "count": lines, "log_event_id": examples[code].log_event_id}
        for code, lines in counts.most_common(MOST_COMPANIONS)
    ]
