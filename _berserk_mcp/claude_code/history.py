"""Reading a window's sessions record by record, a few at a time, so that memory does not grow with the window."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial

from ..core.context import Context
from ..core.errors import shown
from ..core.queries import one_of
from ..core.replies import Row
from ..core.windows import Window
from .census import MOST_ROWS, SESSION, STEPS, TRANSCRIPTS, Presence, among, batches, records_of, span_of, take_census
from .forwarded import safe_to_split
from .merging import merge
from .model import CALL, FORWARDER, NATIVE, REPLY, TRANSCRIPT, Event, Session
from .paging import read_all, slices
from .projects import is_named, project_names, require_project
from .reading import EXCERPT, FAILED, NO_SESSION, Reader, attribute, line_columns, native_columns
from .steps import STEP_COLUMNS, read_step

# Rows in a query. The limit on bzrk's output then leaves 13 KB for each.
_PAGE = 5000
_STEPS_PAGE = 10_000  # a step's row is far smaller
_STEPS_BATCH = 2 * _STEPS_PAGE  # records, of which fewer than half are steps
_BATCHES_AT_ONCE = 2  # one is fetched while the other is merged
GROUPS_IN_A_SUMMARY = 30_000  # Berserk drops groups beyond a memory budget, which may be as low as 10 MB

_MAY_BE_A_PROMPT = f"({attribute('claude.type')} == 'user' and isnull(attributes['claude.tool_use_id']))"
REPLIES = f"{TRANSCRIPTS} | where {one_of('scope_name', (REPLY, CALL))}"


def holders_in(row: Row) -> list[str]:
    """The sessions that hold a record: the one that made it, and those that copied it."""
    return [name or NO_SESSION for name in json.loads(row["holders"])]


class History:
    """Claude Code's activity in one window."""

    def __init__(self, ctx: Context, window: Window) -> None:
        self.ctx, self.window = ctx, window
        self.present, whole = take_census(ctx, window)
        self.cut_short = not whole
        self.sharing_replies: list[list[str]] | None = None  # sets of transcripts; whoever learns them first says so
        self._sharing_rows: list[list[str]] | None = None  # the same, of forwarded sessions
        self._reader = Reader(ctx.settings)

    @property
    def sources(self) -> set[str]:
        return {source for each in self.present.values() for source in each.records}

    @cached_property
    def projects(self) -> dict[str, str]:
        """By session, for those that have a transcript."""
        return project_names(self.ctx, self.window, self.present.values())

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.cut_short:
            found.append("Some records were not read, so the figures are too low. Narrow the window.")
        if self._reader.unreadable:
            example = shown(self._reader.unreadable)
            found.append(f"Figures that are not whole numbers, such as {example}, were left out.")
        return found

    def sessions(
        self, names: Collection[str] | None = None, steps_only: bool = False, steps: Sequence[str] = STEPS
    ) -> Iterator[Session]:
        """These sessions, or all. With `steps_only` a session may have those kinds of record and no more."""
        wanted = set(self.present if names is None else names)
        if not wanted:
            return
        by_steps: list[list[Presence]] = []
        whole: list[list[Presence]] = []
        for family in self.families(wanted):
            is_plain = all(each.plain_source == TRANSCRIPT for each in family)
            (by_steps if steps_only and is_plain else whole).append(family)
        read_steps = partial(self._read_steps, steps)
        for families, read, size in ((by_steps, read_steps, _STEPS_BATCH), (whole, self._read, _PAGE)):
            for together in _a_few_at_a_time(batches(families, size), _BATCHES_AT_ONCE * size):
                jobs = {batch[0].name: partial(read, batch) for batch in together}
                for sessions in self.ctx.side_by_side(jobs).values():
                    yield from (session for session in sessions if session.name in wanted)

    def steps_in_project(self, given: str) -> Iterator[Session]:
        """A forwarder names the project in its rows, so its sessions must be read to know theirs."""
        projects = dict(self.projects)
        names = [name for name in self.present if name not in projects or is_named(projects[name], given)]
        for session in self.sessions(names, steps_only=True):
            if is_named(projects.setdefault(session.name, session.project), given):
                yield session
        if projects:
            require_project(projects.values(), given)

    def families(self, names: Collection[str]) -> list[list[Presence]]:
        """Those sessions, each together with all that it shares records with."""
        if len(names) == len(self.present) and len(batches(([each] for each in self.present.values()), _PAGE)) == 1:
            return [list(self.present.values())]
        family = {name: [each] for name, each in self.present.items()}
        for sharing in self._sharing():
            first, *others = sharing
            for name in others:
                if (joining := family[name]) is not family[first]:
                    family[first] += joining
                    family.update({each.name: family[first] for each in joining})
        return list({id(family[name]): family[name] for name in names}.values())

    def _sharing(self) -> list[list[str]]:
        if self.sharing_replies is None:
            self.sharing_replies = []
            if self._count(TRANSCRIPT) > 1:
                self.sharing_replies = self._holders(REPLIES, TRANSCRIPT, "claude.message_id", self.window)
        if self._sharing_rows is None:
            self._sharing_rows = []
            if self._count(FORWARDER) and len(self.present) > 1:
                rows = records_of(self.ctx, FORWARDER)
                spans, whole = slices(self.ctx, self.window, rows, GROUPS_IN_A_SUMMARY)  # copies keep their times
                self.cut_short |= not whole
                for span, _ in spans:
                    self._sharing_rows += self._holders(rows, FORWARDER, "claude.uuid", span)
        found = self.sharing_replies + self._sharing_rows
        known = ([name for name in names if name in self.present] for names in found)
        return [names for names in known if len(names) > 1]

    def _count(self, source: str) -> int:
        return sum(source in each.records for each in self.present.values())

    def _holders(self, rows: str, source: str, key: str, span: Window) -> list[list[str]]:
        query = f"""
            {rows} | summarize sessions = make_set({SESSION[source]}) by id = {attribute(key)}
            | where isnotempty(id) | summarize records = count() by holders = tostring(sessions)
        """
        table = self.ctx.query(query, span, MOST_ROWS)
        self.cut_short |= table.truncated
        return [holders_in(row) for row in table.rows]

    def _read(self, batch: Sequence[Presence]) -> list[Session]:
        wanted = f"isnotempty({attribute('claude.tool_names')}) or {FAILED} or {_MAY_BE_A_PROMPT}"
        lines = line_columns(f"iff({wanted}, substring(tostring(body), 0, {EXCERPT}), '')")
        native = native_columns(EXCERPT)
        forwarded = [safe_to_split(self.ctx, row) for row in self._records(batch, FORWARDER, lines)]
        return merge(
            self._records(batch, TRANSCRIPT, lines) + forwarded,
            self._records(batch, NATIVE, native),
            {each.name: each.age for each in batch},
        )

    def _records(self, batch: Sequence[Presence], source: str, columns: str) -> list[Event]:
        expected = sum(each.records.get(source, 0) for each in batch)
        if not expected:
            return []
        where = f"{records_of(self.ctx, source)} {self.only(source, batch)}"
        convert = self._reader.native if source == NATIVE else self._reader.line
        events, whole = read_all(self.ctx, span_of(batch), where, columns, expected, _PAGE, convert)
        self.cut_short |= not whole
        return [event for event in events if event.session in self.present]  # one may have begun just now

    def _read_steps(self, kinds: Sequence[str], batch: Sequence[Presence]) -> list[Session]:
        where = f"{TRANSCRIPTS} {self.only(TRANSCRIPT, batch)} | where {one_of('scope_name', kinds)}"
        expected = sum(each.kinds[kind] for each in batch for kind in kinds)
        steps, whole = read_all(self.ctx, span_of(batch), where, STEP_COLUMNS, expected, _STEPS_PAGE, read_step)
        self.cut_short |= not whole
        ages = {each.name: each.age for each in batch}
        found = {each.name: each for each in merge([step for step in steps if step.session in ages], [], ages)}
        return [found.get(each.name) or Session(each.name, each.last) for each in batch]

    def only(self, source: str, batch: Sequence[Presence]) -> str:
        """The filter for a batch of sessions."""
        return "" if len(batch) == len(self.present) else among(source, batch)


def _a_few_at_a_time(planned: Iterable[list[Presence]], most_records: int) -> Iterator[list[list[Presence]]]:
    together: list[list[Presence]] = []
    for batch in planned:
        if together and sum(each.size for held in (*together, batch) for each in held) > most_records:
            yield together
            together = []
        together.append(batch)
    yield together
