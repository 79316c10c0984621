"""Which tools a server offers, and the primer that goes with them."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence

from .errors import UsageError, did_you_mean
from .results import Json
from .settings import Settings, shipped_file
from .tools import GROUPS, READS, Tool

_EVERY_LANE = ("core", "trace", "learning", "discovery", "factory", "advisor")
LANES = {
    "all": GROUPS,
    "ops": GROUPS,
    "sre": (*_EVERY_LANE, "sre", "diagnosis", "investigation"),
    "soc": (*_EVERY_LANE, "soc", "diagnosis", "investigation"),
    "claude": (*_EVERY_LANE, "claude"),
    "windows-forensics": _EVERY_LANE,  # the original's fourth role: a tag for saved queries, with no tools of its own
}
# Tools that a lane has beside its groups. Claude Code's transcripts hold whatever was pasted or printed.
_BORROWED = {"claude": ("scan_secrets",)}
_PRIMERS = {"all": "all", "ops": "all", "sre": "sre", "soc": "soc", "claude": "claude"}  # the shipped ones, by role

# The `compact` preset: the first 15 of these that the lane has, and the most general of the everyday tools.
_COMPACT_SIZE = 15
_COMPACT = (
    *("diagnose", "search_logs", "get_log_detail", "list_services", "errors_by_service", "logs_for_service"),
    *("list_saved", "run_saved", "sre_service_health", "soc_log_spike", "scan_secrets"),
    *("top_cpu", "top_memory", "host_cpu", "host_memory", "sre_error_rate", "soc_timeline", "soc_new_services"),
    *("claude_sessions", "claude_errors", "claude_search", "claude_loop_check", "claude_token_burn", "trace_find_slow"),
)
_COMPACT_EVERYDAY = (
    *("top_values", "request_stats", "compare_windows", "entity_timeline", "metric_values"),
    *("soc_logins", "claude_spend"),
)
_PLAIN_WORDS = ("search", "schema", "diagnose")  # these name a tool only in backticks


def offered(tools: Sequence[Tool], settings: Settings) -> list[Tool]:
    borrowed = _BORROWED.get(settings.role, ())
    lane = [tool for tool in tools if tool.group in LANES[settings.role] or tool.name in borrowed]
    if settings.read_only:
        lane = [tool._replace(annotations=READS) if tool.writing_is_optional else tool for tool in lane]
        lane = [tool for tool in lane if not tool.writes]
    return _narrowed(lane, tools, settings) if settings.tools else lane


def _narrowed(lane: Sequence[Tool], tools: Sequence[Tool], settings: Settings) -> list[Tool]:
    """Those of the lane that BERSERK_MCP_TOOLS names."""
    known = {"compact", *GROUPS, *(tool.name for tool in tools)}
    for name in settings.tools:
        if name not in known:
            guess = did_you_mean(name, known, 1)
            raise UsageError(f"BERSERK_MCP_TOOLS: {name!r} is no tool, group ({', '.join(GROUPS)}) or preset.{guess}")
    wanted = set(settings.tools)
    if "compact" in wanted:
        own = {tool.name for tool in lane} - set(_BORROWED.get(settings.role, ()))
        wanted.update([name for name in _COMPACT if name in own][:_COMPACT_SIZE], _COMPACT_EVERYDAY)
    narrowed = [tool for tool in lane if tool.name in wanted or tool.group in wanted]
    if not narrowed:
        raise UsageError(f"BERSERK_MCP_TOOLS names nothing that the {settings.role} lane offers.")
    return narrowed


def list_entry(tool: Tool, hidden: Collection[str], embedded: bool) -> Json:
    """The tool as tools/list gives it."""
    params = [
        param._replace(description=without_hidden(param.description, hidden)) for param in tool.all_params(embedded)
    ]
    schema: Json = {"type": "object", "properties": {param.name: param.schema() for param in params}}
    if required := [param.name for param in params if param.required]:
        schema["required"] = required
    return {
        "name": tool.name,
        "title": tool.title,
        "description": without_hidden(tool.description, hidden) or tool.title,
        "inputSchema": schema,
        "annotations": tool.annotations,
    }


def primer(settings: Settings, hidden: Collection[str]) -> str:
    """The lane's primer, less the lines about hidden tools. Empty for a lane that has none."""
    paths = []
    if settings.primers_dir:
        if not os.path.isdir(settings.primers_dir):
            raise UsageError(f"BERSERK_MCP_PRIMERS_DIR is not a folder: {settings.primers_dir}")
        paths.append(os.path.join(settings.primers_dir, f"{settings.role}.md"))
    if settings.role in _PRIMERS:
        paths.append(os.path.join(shipped_file("primers"), f"{_PRIMERS[settings.role]}.md"))
    for path in paths:
        try:
            with open(path, encoding="utf-8-sig") as file:
                lines = [line for line in file if not names_any(line, hidden)]
        except FileNotFoundError:
            continue
        except (OSError, UnicodeError) as error:
            raise UsageError(f"Cannot read the primer {path} as UTF-8 text: {error}") from error
        return "".join(lines).replace("`default |", f"`{settings.table} |").strip()
    return ""


def names_any(text: str, tools: Collection[str]) -> bool:
    return any(
        f"`{name}`" in text if name in _PLAIN_WORDS else name in text and re.search(rf"\b{name}\b", text)
        for name in tools
    )


def without_hidden(text: str, hidden: Collection[str]) -> str:
    """The text less each sentence that names a hidden tool."""
    if not names_any(text, hidden):
        return text
    return " ".join(sentence for sentence in re.split(r"(?<=[.?!]) ", text) if not names_any(sentence, hidden))
