"""Reading the JSON that bzrk prints. A shape that we do not know is an error, never an empty result."""

from __future__ import annotations

import json
import math
from typing import Any, NamedTuple

from .errors import BackendError
from .windows import SECOND, Instant

Row = dict[str, Any]

INCOMPLETE = "The result is incomplete: Berserk did not read all the data, so counts may be low. Narrow the window."
_REAL, _STRING, _DATETIME, _TIMESPAN = 4, 5, 6, 7  # bzrk's codes for a column's type
_YEAR_1, _YEAR_10000 = -62_135_596_800 * SECOND, 253_402_300_800 * SECOND  # between these a time can be printed
_CUTTING_WARNINGS = ("ResultTruncated", "SummarizeMemoryLimit")


class Ticks(int):
    """A timespan in units of 100 ns, which results print as KQL does."""

    def __str__(self) -> str:
        seconds, ticks = divmod(abs(self), 10**7)
        days, seconds = divmod(seconds, 86400)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        sign = "-" if self < 0 else ""
        return sign + (f"{days}." if days else "") + clock + (f".{ticks:07}" if ticks else "")


class Table(NamedTuple):
    """One query's answer. Datetime cells are Instants, timespan cells Ticks, and NaN is None."""

    kql: str
    columns: list[str]
    rows: list[Row]
    truncated: bool  # rows are missing: a limit was reached, or the backend did not finish
    warnings: list[str]
    extra_tables: dict[str, list[Row]]  # from operators such as fork

    @property
    def only_row(self) -> Row:
        """The row of a summary with no `by`. If a reply lacks it, as an unfinished one may, every cell is None."""
        return self.rows[0] if self.rows else dict.fromkeys(self.columns)


def read_reply(kql: str, output: bytes, incomplete: bool, null_text: str | None = None) -> Table:
    """`null_text` stands in for a null in a column of strings."""
    try:
        document = json.loads(output)
        (_, columns, rows), *extra = (_read_table(table, null_text) for table in document["Tables"])
        warnings = [*_listed(document.get("warnings")), *_listed(document.get("partial_failures"))]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        if incomplete:
            raise BackendError("The result is incomplete and holds no readable rows. Narrow the window.") from error
        raise BackendError(
            "bzrk's output is not the JSON that this server knows, so the answer is unknown, not empty. "
            "Run `berserk-mcp --doctor`."
        ) from error
    status = str(document.get("status") or "complete").lower()
    incomplete |= status != "complete" or bool(document.get("partial_failures"))
    cut = any(isinstance(warning, dict) and warning.get("kind") in _CUTTING_WARNINGS for warning in warnings)
    messages = [_describe(warning) for warning in warnings]
    if incomplete:
        messages.insert(0, INCOMPLETE)
    return Table(kql, columns, rows, incomplete or cut, messages, {name: rows for name, _, rows in extra})


def _read_table(table: Any, null_text: str | None) -> tuple[str, list[str], list[Row]]:
    schema, cells = table["schema"], table["rows"]
    names = [str(column["name"]) for column in schema["columns"]]
    if not isinstance(cells, list) or any(not isinstance(row, list) or len(row) != len(names) for row in cells):
        raise ValueError("rows do not match the columns")
    rows = [dict(zip(names, row)) for row in cells]
    for name, column in zip(names, schema["columns"]):
        if column["type"] in (_REAL, _DATETIME, _TIMESPAN):
            for row in rows:
                row[name] = _typed(row[name], column["type"])
        elif column["type"] == _STRING and null_text is not None:
            for row in rows:
                row[name] = null_text if row[name] is None else row[name]
    return str(schema["name"]), names, rows


def _typed(cell: Any, code: int) -> Any:
    if cell is None:
        return None
    if code == _REAL:
        number = float(cell)  # JSON has no NaN, so a build may send it as a string
        return None if math.isnan(number) else number
    if code == _TIMESPAN:
        return Ticks(cell) if isinstance(cell, int) else cell
    if not isinstance(cell, int) or not _YEAR_1 <= cell < _YEAR_10000:
        raise ValueError("not a datetime in nanoseconds")
    return Instant(cell)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _describe(warning: Any) -> str:
    if isinstance(warning, dict):
        warning = warning.get("message") or warning.get("kind") or warning
    return warning if isinstance(warning, str) else json.dumps(warning, ensure_ascii=False)
