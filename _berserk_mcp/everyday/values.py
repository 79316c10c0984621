"""How often each value of a field occurs."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_LOG, IS_SPAN, NO_SERVICE, SERVICE, one_of
from ..core.windows import Instant, Window
from ..telemetry.common_fields import OF_REQUESTS, column_of
from ..telemetry.fields import IS_SERVER_SPAN
from ..telemetry.filters import Filters

EVENTS = f"({IS_LOG} or {IS_SPAN})"
MOST_VALUES = 20_000  # with more, the totals take a query of their own
_MOST_TRACED = 200  # services, whose names must fit into a query
_LONGEST_VALUE = 2000  # far more than is shown, so that redaction sees a secret whole
_ORDERS = {"commonest": "records desc", "rarest": "records asc", "newest": "first_seen desc"}


class ValueCount(NamedTuple):
    value: str  # not redacted
    records: int
    first_seen: Instant
    last_seen: Instant


class ValueCounts(NamedTuple):
    values: list[ValueCount]  # in the order that was asked for
    total: int  # records that have the field
    spans: int  # among those
    distinct: int

    @property
    def is_whole(self) -> bool:
        return len(self.values) >= self.distinct


def logs_except_from(services: Collection[str]) -> str:
    names = sorted("" if name == NO_SERVICE else name for name in services)
    return f"{IS_LOG} and not({one_of(SERVICE, names)})" if names else IS_LOG


def _records_with(ctx: Context, window: Window, filters: Filters, field: str) -> str:
    """A request counts once in each service: by its server span if that has the field, and else by its log line."""
    if field not in OF_REQUESTS:
        return EVENTS
    pipeline = f"""{filters.stages(IS_SERVER_SPAN)} {filters.adding(field)}
        | where isnotempty({column_of(field)})
        | summarize spans = count() by service = {SERVICE} | sort by spans desc"""
    traced = [row["service"] for row in ctx.query(pipeline, window, _MOST_TRACED).rows]
    return f"({IS_SERVER_SPAN} or ({logs_except_from(traced)}))"


def count_values(ctx: Context, window: Window, filters: Filters, field: str, order: str = "commonest") -> ValueCounts:
    groups = f"""
        {filters.stages(_records_with(ctx, window, filters, field))}
        {filters.adding(field)}
        | summarize records = count(), spans = countif({IS_SPAN}), first_seen = min(timestamp),
          last_seen = max(timestamp) by found = substring({column_of(field)}, 0, {_LONGEST_VALUE})
        | where isnotempty(found)"""
    table = ctx.query(f"{groups} | sort by {_ORDERS[order]}, found asc", window, MOST_VALUES)
    values = [ValueCount(row["found"], row["records"], row["first_seen"], row["last_seen"]) for row in table.rows]
    if not table.truncated:
        spans = sum(row["spans"] for row in table.rows)
        return ValueCounts(values, sum(each.records for each in values), spans, len(values))
    row = ctx.query(f"{groups} | summarize total = sum(records), spans = sum(spans), kinds = count()", window).only_row
    return ValueCounts(values, row["total"], row["spans"], row["kinds"])


def without_secrets(ctx: Context, pairs: Sequence[tuple[str, str]]) -> list[str]:
    """Each field's value, redacted beside its key whatever BERSERK_MCP_REDACT says.

    That setting acts on the finished answer, where a password stands apart from its key and looks like any other word.
    """
    return [next(iter(pair.values())) for pair in ctx.redact([{field: value} for field, value in pairs])]
