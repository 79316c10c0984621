"""Write docs/tools.md from the tools' declarations."""

import sys
from pathlib import Path

PAGE = Path(__file__).resolve().with_name("tools.md")
sys.path.insert(0, str(PAGE.parents[1]))

from _berserk_mcp.core.tools import GROUPS  # noqa: E402
from berserk_mcp import TOOLS  # noqa: E402

OPENING = """# Tools

<!-- Written by docs/write_tools_page.py. Change the declaration, then run it. -->

A heading is a group's name in `BERSERK_MCP_TOOLS`. A tool with a window takes `since` and `until`; the column gives its
default length on Berserk. **Bold** arguments are required. A tool that writes is hidden by `BERSERK_MCP_READ_ONLY`.
See [Calls and answers](answers.md) for windows and how to read an answer, and [lanes](configuration.md#lanes).
"""


def argument(param):
    about = ["" if param.type == "string" else param.type, ", ".join(param.choices), param.description]
    name = f"**`{param.name}`**" if param.required else f"`{param.name}`"
    return ": ".join(filter(None, [name, "; ".join(filter(None, about))]))


def row(tool):
    writes = " *Writes.*" if tool.writes and not tool.writing_is_optional else ""
    cells = [f"`{tool.name}`", tool.description + writes, "<br>".join(map(argument, tool.params)), tool.since or ""]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page():
    lines = [OPENING]
    for group in GROUPS:
        lines += [f"## {group}", "", "| Tool | Answers | Arguments | Window |", "|---|---|---|---|"]
        lines += [*(row(tool) for tool in TOOLS if tool.group == group), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
