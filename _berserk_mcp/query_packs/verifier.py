"""Running a proposed query before it is trusted. A model's and a template's go through the same checks."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError, BackendTimeout, QueryRejected, shown
from ..core.replies import Table
from ..core.results import Json
from ..core.terminal import printable
from ..core.windows import HOUR, MINUTE, Window, between, parse_time
from .policy import admitted, keeps_to, passes_on
from .saved import LONGEST_NAME, since_text, snake_case
from .subjects import Subject

LEAST_QUERIES, MOST_QUERIES = 2, 4
_LONGEST_DESCRIPTION = 200


class Pack(NamedTuple):
    provider: str
    model: str
    attempts: int
    queries: list[Json]  # verified; none if it failed
    problems: list[str]


class Verifier:
    """Collects the proposals that pass, up to a pack's size. `window` is the widest that one is tried over."""

    def __init__(self, ctx: Context, window: Window, subject: Subject) -> None:
        self._ctx, self._window, self._subject = ctx, window, subject
        self.kept: list[Json] = []

    def consider(self, proposals: list[Any]) -> list[str]:
        """Keep those that pass, and say what is wrong with each of the others."""
        problems = []
        for number, proposal in enumerate(proposals[: 2 * MOST_QUERIES], 1):
            if len(self.kept) == MOST_QUERIES:
                break
            given = proposal if isinstance(proposal, dict) else {}
            name = snake_case(self._ctx.redact(given["name"])) if isinstance(given.get("name"), str) else ""
            try:
                self._consider(name, given)
            except (ArgumentError, QueryRejected, BackendTimeout) as problem:
                problems.append(f"{name[:LONGEST_NAME] or f'query {number}'}: {problem}")
        return problems

    def _consider(self, name: str, proposal: Json) -> None:
        description, kql, columns = (proposal.get(field) for field in ("description", "kql", "columns"))
        if not (name and isinstance(kql, str) and isinstance(description, str) and description.strip()):
            raise ArgumentError("A query needs a name, a description and kql, each as text.")
        if not (columns is None or (isinstance(columns, list) and all(isinstance(each, str) for each in columns))):
            raise ArgumentError("'columns' must be a list of names.")
        table = self._ctx.settings.table
        kql, name = admitted(kql, table), self._full_name(name)
        if not keeps_to(kql, self._subject):  # or a query named after one service could quietly count them all
            kql = admitted(f"{table} | where {self._subject.scope} {kql.removeprefix(table).strip()}", table)
            description = f"Only {self._subject.name}: {description}"
        if any(kql == query["kql"] for query in self.kept):
            return
        if any(name == query["name"] for query in self.kept):
            raise ArgumentError("An accepted query has this name already.")
        self._ctx.progress(f"Running {name}")
        length = self._length_that_works(kql, columns, self._length_asked(proposal.get("since")))
        description = printable(" ".join(self._ctx.redact(description).split()))[:_LONGEST_DESCRIPTION]
        self.kept.append({"name": name, "description": description, "kql": kql, "since": since_text(length)})

    def _full_name(self, name: str) -> str:
        prefix = snake_case(self._ctx.redact(self._subject.name)) or self._subject.kind
        own = f"{name}_".removeprefix(f"{prefix}_")[: LONGEST_NAME // 3].strip("_") or "overview"
        return f"{prefix[: LONGEST_NAME // 2].strip('_')}_{own}"

    def _length_asked(self, since: object) -> int:
        with suppress(ArgumentError):
            if (length := self._ctx.now - parse_time(str(since), self._ctx.now)) >= MINUTE:
                return length
        return HOUR

    def _length_that_works(self, kql: str, columns: list[str] | None, asked: int) -> int:
        """The window to save with the query: the one it asked for, or else the wide one."""
        # A context of its own, so that warnings about a query that is then dropped do not reach the caller.
        apart = Context(self._ctx.services, self._ctx.cancellation, self._ctx.progress)
        wide = self._window
        if asked < wide.length and not wide.all_data:
            table = apart.run_kql(kql, between(wide.until - asked, wide.until))
            if not _fault(kql, table, columns):
                return asked
        if fault := _fault(kql, apart.run_kql(kql, wide), columns):
            raise ArgumentError(fault)
        return asked if wide.all_data else wide.length


def _fault(kql: str, table: Table, declared: list[str] | None) -> str | None:
    if missing := [column for column in declared or () if column not in table.columns]:
        return f"It declares the column {shown(missing[0])} but returns: {', '.join(table.columns[:20])}."
    if not table.rows:
        return "It returned no rows."
    for column in declared or table.columns:
        # A field such as trace_id may well be empty. In a computed column, that is the sign of a mistyped key.
        if all(row[column] in (None, "") for row in table.rows) and not passes_on(kql, column):
            return f"The column {shown(column)} is empty in every row. A key that does not exist reads as null."
    return None
