"""How often each tool, shell command or file was used and failed.

Transcripts give every call an id of its own, so the query can count them. Other sources must first be merged.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable

from ..core.context import Context
from ..core.results import Json
from ..core.windows import Window
from .census import TRANSCRIPTS
from .commands import commands_of
from .model import CALL, FAILURE, Call, Session
from .reading import FAILED, OURS, attribute
from .toolbox import EDITS

_NAMES_IN: dict[str, Callable[[Context, Call], Iterable[str]]] = {
    "tool": lambda ctx, call: (call.tool,),
    "command": commands_of,
    "file": lambda ctx, call: call.files,
}
_MOST_TOOLS = 2000
_TOOL, _MESSAGE = attribute("claude.tool_names"), attribute("claude.message_id")
# A call, its result and all their copies share an id. A gateway may also give that id to a call of another reply.
_TALLY = f"""
    {TRANSCRIPTS} | where scope_name in ('{CALL}', '{FAILURE}')
    | summarize tool = max({_TOOL}), failures = countif({FAILED}), last_reply = max({_MESSAGE}),
        first_reply = min(iff(isempty({_TOOL}), '~', {_MESSAGE})) by id = {attribute("claude.tool_use_id")}
    | where isnotempty(tool)
    | summarize uses = count(), errors = countif(failures > 0),
        unsure = countif(isempty(id) or isempty(first_reply) or first_reply != last_reply) by tool
"""


def tally_in_query(ctx: Context, window: Window) -> list[Json]:
    """No rows unless the window holds transcripts alone, with calls that their ids tell apart."""
    if not ctx.settings.source.embedded:
        return []
    others = f"{OURS} | where isnull(scope['claude.session']) | take 1 | project timestamp"
    other, table = ctx.queries(window, others, _TALLY, limit=_MOST_TOOLS)
    if other.rows or table.truncated or any(row["unsure"] for row in table.rows):
        return []
    return _busiest_first([{name: row[name] for name in ("tool", "uses", "errors")} for row in table.rows])


def tally(ctx: Context, sessions: Iterable[Session], by: str = "tool") -> list[Json]:
    """`by` is tool, command or file. A call counts for each command or file that it has."""
    uses: Counter[str] = Counter()
    errors: Counter[str] = Counter()
    edits: Counter[str] = Counter()
    for session in sessions:
        for call in session.calls:
            for name in _NAMES_IN[by](ctx, call):
                uses[name] += 1
                if call.failure:
                    errors[name] += 1
                elif call.tool in EDITS:
                    edits[name] += 1
    rows: list[Json] = [{by: name, "uses": uses[name], "errors": errors[name]} for name in uses]
    if by == "file":
        rows = [{**row, "edits": edits[row[by]]} for row in rows]
    return _busiest_first(rows, by)


def _busiest_first(rows: list[Json], by: str = "tool") -> list[Json]:
    return sorted(rows, key=lambda row: (-row["uses"], row[by]))
