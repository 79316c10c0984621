"""Declaring a tool that is one fixed query, and turning any query's rows into an answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..core.context import Context
from ..core.errors import shown
from ..core.queries import NO_SERVICE
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import UNFINISHED, explain_no_data, explain_unknown_service
from ..core.tools import Tool
from ..core.windows import Window
from ..core.wording import first_few

_LONGEST_NAME = 160  # room for one that ends in an instance's UUID

WhyEmpty = Callable[[Context, Window], str]


def because(reason: str) -> WhyEmpty:
    """`reason`, unless the window holds nothing at all, which is the better explanation."""
    return lambda ctx, window: explain_no_data(ctx, window) or reason


def why_not_from(service: str, reason: str) -> WhyEmpty:
    """`reason`, unless the service sent nothing at all."""
    return lambda ctx, window: explain_unknown_service(ctx, window, service) or reason


def listing(
    ctx: Context,
    window: Window,
    rows: list[Row],
    why_empty: WhyEmpty,
    limit: int | None = None,
    truncated: bool = False,
    kept: str = "first",
    notes: Sequence[str] = (),
    *,
    widths: Mapping[str, int] | None = None,
    for_others: str = "narrow the window with since and until",
) -> Result:
    """Rows as an answer. One cut short says which rows were `kept`. An empty one says why, and has no other `notes`."""
    if not rows:
        why = "" if ctx.incomplete else why_empty(ctx, window)
        if ctx.incomplete:  # also if it is the query behind the explanation that did not finish
            why = UNFINISHED
        return Result({"rows": []}, window, ctx.incomplete, [why])
    truncated = truncated or ctx.incomplete or (limit is not None and len(rows) > limit)
    if ctx.incomplete:
        notes = ["A query did not finish, so rows may be missing, and figures and verdicts may be wrong.", *notes]
    elif truncated:
        notes = [f"There are more than these, which are the {kept}. For others, {for_others}.", *notes]
    return Result({"rows": [labelled(row) for row in rows[:limit]]}, window, truncated, [*notes], widths=widths or {})


def with_fields(result: Result, **fields: object) -> Result:
    """The answer with more fields beside its rows."""
    return result._replace(fields={**fields, **result.fields})


def labelled(row: Row) -> Row:
    return {**row, "service": NO_SERVICE} if "service" in row and not row["service"] else row


def pick(row: Row, *columns: str) -> Row:
    return {name: row[name] for name in columns}


def some_of(names: Sequence[str]) -> str:
    """A few names, quoted, for a note."""
    return first_few([shown(name, _LONGEST_NAME) for name in names], 5)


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
) -> Tool:
    """`kql` follows the table's name and ends in a sort. `optional` columns are dropped where no row fills them."""

    def run(ctx: Context, window: Window) -> Result:
        table = ctx.query(kql, window, limit)
        rows = without_blank(table.rows, *optional)
        return listing(ctx, window, rows, if_empty, limit, table.truncated, kept, notes)

    return Tool(name, title, description, group, run, since=since)
