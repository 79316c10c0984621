"""Declaring a tool that is one fixed query, and turning any query's rows into an answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..core.context import Context
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import explain_no_data
from ..core.tools import Tool
from ..core.windows import Window

WhyEmpty = Callable[[Context, Window], str]


def because(reason: str) -> WhyEmpty:
    """`reason`, unless the window holds nothing at all, which is the better explanation."""
    return lambda ctx, window: explain_no_data(ctx, window) or reason


def listing(
    ctx: Context,
    window: Window,
    rows: list[Row],
    why_empty: WhyEmpty,
    limit: int | None = None,
    truncated: bool = False,
    kept: str = "first",
    notes: Sequence[str] = (),
    widths: Mapping[str, int] | None = None,
) -> Result:
    """Rows as an answer. An empty one says why, and one cut short says which rows were `kept`."""
    if not rows:
        # With an incomplete reply, "nothing matched" would be a guess.
        why = "No rows came back, but the query did not finish. Narrow the window." if truncated else None
        return Result({"rows": []}, window, truncated, [why or why_empty(ctx, window)])
    truncated, rows = truncated or len(rows) > (limit or len(rows)), rows[:limit]
    cut = f"There are more than these, which are the {kept}. For others, narrow the window with since and until."
    return Result({"rows": rows}, window, truncated, [*[cut] * truncated, *notes], widths=widths or {})


def without_blank(rows: list[Row], *columns: str) -> list[Row]:
    """The rows, less those of these columns that no row fills."""
    blank = [name for name in columns if all(row[name] in (None, "") for row in rows)]
    return [{name: cell for name, cell in row.items() if name not in blank} for row in rows]


def fixed_query(
    name: str,
    title: str,
    description: str,
    kql: str,
    since: str,
    if_empty: WhyEmpty,
    group: str = "core",
    limit: int = 200,
    kept: str = "first",
    optional: Sequence[str] = (),
    notes: Sequence[str] = (),
    widths: Mapping[str, int] | None = None,
) -> Tool:
    """`kql` follows the table's name and ends in a sort. `optional` columns are dropped where no row fills them."""

    def run(ctx: Context, window: Window) -> Result:
        table = ctx.query(kql, window, limit)
        rows = without_blank(table.rows, *optional)
        for row in rows:
            if row.get("service") == "":
                row["service"] = "(no service.name)"
        return listing(ctx, window, rows, if_empty, limit, table.truncated, kept, notes, widths)

    return Tool(name, title, description, group, run, since=since)
