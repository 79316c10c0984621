"""Learning what the data looks like, and free KQL for what no fixed query answers."""

from __future__ import annotations

import re

from ..core.context import Context
from ..core.errors import shown
from ..core.free_kql import run_free_kql
from ..core.keys import KEY_SAMPLE, LIST_KEYS, count_keys
from ..core.queries import BODY, IS_SPAN, SIGNALS, literal, service_is
from ..core.replies import Table
from ..core.results import Result
from ..core.sources import explain_no_data
from ..core.tools import SERVICE_PARAM, Param, tool
from ..core.windows import Window
from .fixed import because, listing, why_not_from

_MOST_KEYS = 100
_DURATION_AS_NUMBER = r"\b(toint|tolong|toreal|todouble|min|max|take_any)\(\s*duration\s*\)"


@tool(
    "Tables and columns",
    "The tables and their top-level columns. For the attribute keys in the data use discover_schema.",
    "core",
)
def schema(ctx: Context) -> Result:
    window = ctx.window(None, None, "15m")
    found = ctx.side_by_side(
        {
            "tables": lambda: ctx.run_kql(".show tables", None),
            "columns": lambda: ctx.query("| getschema", window),
        }
    )
    fields = {"tables": found["tables"].rows, "columns": found["columns"].rows}
    note = f"Queries start at {ctx.settings.table}. A field that a row lacks reads as null, with no error."
    return Result(fields, window, notes=[note])


@tool(
    "Fields of a service",
    "Which resource and attribute keys a service sends, with sample rows. Call it before writing KQL. "
    "For top-level columns use `schema`.",
    "core",
    [
        SERVICE_PARAM._replace(required=False, description="Default: all services"),
        Param("span", "Only spans of this name"),
    ],
    since="1h",
    doctor_calls={"": {}, "of a span": {"span": "GET"}},
)
def discover_schema(ctx: Context, window: Window, service: str | None, span: str | None) -> Result:
    scope = f"| where {service_is(service)}" if service else ""
    if span:
        scope += f" | where {IS_SPAN} and {_spans_named(ctx, window, scope, span.strip())}"
    signals = [f"{scope} | where {signal}" for signal in SIGNALS.values()]
    keys = f"| take {KEY_SAMPLE} {LIST_KEYS}"
    sample = f"| tail 2 | project resource, attributes, metric_name, span_name, severity_text, body = {BODY}"
    tables = ctx.queries(window, *(signal + keys for signal in signals), *(signal + sample for signal in signals))
    samples = [row for table in tables[3:] for row in table.rows]
    if not samples:
        reason = "No log, span or metric is in this window."
        if span:
            reason = f"No span has {shown(span)} in its name. trace_operations gives their names."
        return listing(ctx, window, [], why_not_from(service, reason) if service else because(reason))
    counts = count_keys(tables[:3])
    rows = [{"key": key, "n": n, "bag": bag} for (bag, key), n in counts.most_common(_MOST_KEYS)]
    if span:  # its own keys are what was asked for, and its resource is the same as any other span's
        rows.sort(key=lambda row: row["bag"] != "attributes")
    notes = [
        f"n counts a sample of up to {KEY_SAMPLE} logs, spans and metric points each, so a rare key may be missing.",
        "Read a key as tostring(resource['key']) or tostring(attributes['key']).",
    ]
    cut = len(counts) > _MOST_KEYS
    if cut:
        notes.append(f"Only the commonest {_MOST_KEYS} of {len(counts)} keys are listed.")
    return Result({"rows": rows, "samples": samples}, window, cut or ctx.incomplete, notes, widths={"body": 200})


def _spans_named(ctx: Context, window: Window, scope: str, name: str) -> str:
    """KQL for those with just that name, or if there are none, with it in their name."""
    is_exact = f"tostring(span_name) =~ {literal(name)}"
    if ctx.query(f"{scope} | where {IS_SPAN} and {is_exact} | take 1 | project timestamp", window).rows:
        return is_exact
    return f"tostring(span_name) contains {literal(name)}"


@tool(
    "Free KQL",
    "Last resort: your own read-only KQL. Start at the table and end in a take. To find text in logs use search_logs.",
    "core",
    [Param("kql", "One statement, e.g. default | where body has 'oom' | take 20", required=True)],
    since="15m",
)
def search(ctx: Context, window: Window, kql: str) -> Result:
    return free_query_result(ctx, run_free_kql(ctx, kql, window), window)


def free_query_result(ctx: Context, table: Table, window: Window) -> Result:
    """The answer to a query whose columns we do not know."""
    notes = []
    if table.truncated:
        notes.append("Rows are missing. Aggregate with summarize, filter more, or narrow the window.")
    elif len(table.rows) < 2 and not any(cell for row in table.rows for cell in row.values()):  # a count of 0 too
        notes.append(
            explain_no_data(ctx, window)
            or "The query ran and found nothing. A mistyped field or key reads as null with no error, and 500 is not "
            "'500'. Check the names with discover_schema."
        )
    blank = not table.rows or any(not any(row[name] for row in table.rows) for name in table.columns)
    if blank and re.search(r"\|\s*parse\b", table.kql):
        notes.append("parse fills its columns only if the pattern matches to the end of the text: end it with *.")
    if table.rows and (type(table.rows[0].get("duration")) is int or re.search(_DURATION_AS_NUMBER, table.kql)):
        notes.append("A span's duration is in ticks of 100 ns. For milliseconds use totimespan(duration) / 1ms.")
    return Result({"rows": table.rows, **table.extra_tables}, window, table.truncated, notes)


TOOLS = (schema, discover_schema, search)
