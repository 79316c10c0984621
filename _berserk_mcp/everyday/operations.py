"""All spans, by what they do. A call to a database goes by its statement."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.context import Context
from ..core.queries import DURATION_MS, IS_SPAN, SERVICE
from ..core.replies import Row
from ..core.windows import Window
from ..telemetry import fields
from ..telemetry.fields import IS_CLIENT_SPAN, SPAN_STATUS, SPAN_WENT_WRONG, captured, first_of, matches
from ..telemetry.filters import Filters
from ..telemetry.line_shapes import BARE_METHOD
from ..telemetry.masking import without_ids, without_literals
from .timed import MOST_KINDS, Kinds, measures, read_timed

MANY_REPEATS = 10  # of one call under one span, from which it looks like an N+1

_ASKED = captured("^(/[^?]*)", first_of("http.route", "url.path", "http.target"))
_METHOD = captured(BARE_METHOD, "tostring(span_name)")
# Adds `plain_name`: a span's name without ids. Where a server knows no route it names the span by the method alone.
WITH_PLAIN_NAME = without_ids(
    "plain_name",
    f"iff(tostring(span_kind) == 'SERVER' and isnotempty({_METHOD}) and isnotempty({_ASKED}), "
    f"strcat({_METHOD}, ' ', {_ASKED}), tostring(span_name))",
)

_IS_SQL = (
    r"(?is)^\W*(?:.*?\*/\s*)?(?:select|insert|update|delete|with|call|merge|replace|create|alter|drop|exec\w*)"
    r"\s+(?:[^\s\[{]|\[\w)"  # MongoDB has some of these verbs too, before a document
)
_COMMAND = captured(r"^([A-Za-z]+(?: [A-Za-z_-]+:)?)", "statement")  # of a cache: GET cart:17 is GET cart:
_COLLECTION = first_of("db.collection.name", "db.mongodb.collection")
_LITERALS = re.compile(r"'(?:[^']|'')*'?|(?<![\w$.])-?\d+(?:\.\d+)?\b")
_LISTS = re.compile(r"\((?:\s*(?:\?|%s|\$\d+)\s*,)+\s*(?:\?|%s|\$\d+)\s*\)(?:\s*,\s*\([^()]*\))*")


def operations(ctx: Context, window: Window, filters: Filters, ranks: Sequence[int], spans: str = IS_SPAN) -> Kinds:
    """Of those for which the KQL `spans` is true. The kind that takes the most time comes first."""
    pipeline = f"""
        {filters.stages(spans)}
        {WITH_PLAIN_NAME}
        | extend statement = {fields.STATEMENT}
        | extend is_sql = isnotempty(statement) and {matches("statement", _IS_SQL)}
        {without_literals("shape", "iff(is_sql, statement, '')")}
        | extend command = iff(is_sql or isempty(statement), '', {_COMMAND})
        | extend ms = {DURATION_MS}, code = {SPAN_STATUS}, failed = {SPAN_WENT_WRONG}
        | summarize {measures(ranks)}, statement = take_any(statement), roots = countif(isempty(parent_span_id)),
          callers = dcount(tostring(parent_span_id))
          by service = {SERVICE},
          name = case(is_sql, '', isempty(command), plain_name, strcat(command, ' ', {_COLLECTION})),
          shape_key = iff(is_sql, tostring(log_template_hash(shape)), ''),
          peer = iff({IS_CLIENT_SPAN}, coalesce({fields.PEER_NAME}, {fields.PEER_ADDRESS}), '')
        | sort by total_ms desc, name asc"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    texts = ctx.redact([row["statement"] if row["shape_key"] else row["name"].strip() for row in table.rows])
    names = [plain_statement(text) if row["shape_key"] else text for row, text in zip(table.rows, texts)]
    kinds = [
        read_timed(row, name, ranks)._replace(
            is_statement=bool(row["statement"]), roots=row["roots"], parents=_parents(row)
        )
        for row, name in zip(table.rows, names)
    ]
    return Kinds(kinds, table.truncated)


def _parents(row: Row) -> int:
    """Of a call. Having no parent is one of the distinct values."""
    return int(row["callers"]) - bool(row["roots"]) if row["peer"].strip(":") or row["statement"] else 0


def plain_statement(statement: str) -> str:
    return _LISTS.sub("(?)", _LITERALS.sub("?", " ".join(statement.split())))
