"""Everything that one call may use: settings, the clock, the backend, the redactor and its caller."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from .asked_times import AskedTimes, zone_note
from .errors import ArgumentError
from .processes import Caller, Cancellation
from .replies import Row, Table
from .runner import Runner
from .settings import Settings
from .windows import ALL_TIME, SECOND, Instant, Window, between, length_of, stretch_of

T = TypeVar("T")

_SIDE_BY_SIDE = 4  # one call's share of the backend
_EXTENT = "| summarize earliest = min(timestamp), latest = max(timestamp)"


class FoundSecret(Protocol):
    @property
    def type(self) -> str: ...


class Redactor(Protocol):
    def __call__(
        self, value: Any, /, *, entropy: bool = ..., pii: Collection[str] = ...
    ) -> tuple[Any, Sequence[FoundSecret]]:
        """Text or nested data with its secrets replaced, and what was found. The options default to the settings."""


class Services(NamedTuple):
    """What lasts as long as the process."""

    settings: Settings
    runner: Runner
    redactor: Redactor
    hidden_tools: frozenset[str] = frozenset()
    clock: Callable[[], int] = time.time_ns


class Context:
    def __init__(
        self,
        services: Services,
        cancellation: Cancellation | None = None,
        on_progress: Callable[[str], None] | None = None,
    ) -> None:
        self.services = services
        self.settings = services.settings
        self.now = Instant(services.clock())
        self.cancellation = cancellation or Cancellation()
        self.warnings: list[str] = []  # the backend's are kept here, so that no tool can lose one
        self.notes: list[str] = []  # on how the call's arguments were read
        self.queried = False  # so the answer names its source
        self.names_source = False  # even in an error or with no query, since it could be taken for another source
        self.incomplete = False  # the backend cut some reply short, so what is absent may exist
        self._on_progress = on_progress
        self._extent: list[Window | None] = []  # empty until it is known; a list, so that copies share it
        self._covered: dict[Window, Window] = {}

    @property
    def caller(self) -> Caller:
        return Caller(self.cancellation, self.progress)

    def progress(self, message: str) -> None:
        """Tell the caller what is under way, and stop if it has cancelled."""
        self.cancellation.check()
        if self._on_progress:
            self._on_progress(self.redact(message))

    def redact(self, value: T) -> T:
        """For what the server itself sends or writes: always redacted, whatever BERSERK_MCP_REDACT says."""
        clean: T = self.services.redactor(value)[0]
        return clean

    def window(self, since: str | None, until: str | None, default: str) -> Window:
        """Resolve a call's window. Without `since` it is `default` long (`1h`), or on local files all the data."""
        start, end = self.ends(since, until, self._next_second)
        if start is None and self.settings.source.embedded:
            return self._all_data_until(end)
        if end is None:
            end = self._next_second
        if start is None:
            start = end - (length_of(default) or 0)
        if start >= end:
            zone = self.settings.zone.name
            raise ArgumentError(
                f"since ({Instant(start)}) must be before until ({end}). Times without an offset are in {zone} time."
            )
        return between(start, end)

    @property
    def _next_second(self) -> Instant:
        """Now, rounded up: a window has whole seconds, and must hold the newest record."""
        return Instant(self.now + -self.now % SECOND)

    def _all_data_until(self, end: Instant | None) -> Window:
        extent = self.extent() or between(self._next_second - SECOND, self._next_second)
        start = extent.since if end is None else min(extent.since, end - 1)
        return between(start, end or extent.until, all_data=True)

    def moment(self, text: str, name: str, not_after: int | None = None) -> Instant:
        """One time. A time of day alone is the last such up to `not_after`: by default now, or where the files end."""
        self._note_zone(text, name)
        return self._times(self.now).moment(text, name, not_after)

    def ends(self, since: str | None, until: str | None, now: int | None = None) -> tuple[int | None, Instant | None]:
        """The ends of a window that were given."""
        for name, text in (("since", since), ("until", until)):
            if text:
                self._note_zone(text, name)
        return self._times(now or self.now).ends(since, until)

    def _times(self, now: int) -> AskedTimes:
        return AskedTimes(now, self.settings.zone, self._data_end)

    def _note_zone(self, text: str, name: str) -> None:
        if note := zone_note(self.settings, lambda zone: stretch_of(text, self.now, name, zone)):
            self.notes.append(note)

    def _data_end(self) -> int:
        return extent.until if (extent := self.extent()) else self.now

    def extent(self) -> Window | None:
        """The span of all local data. None if there is none, and on Berserk, where asking would scan everything."""
        if not self._extent and self.settings.source.embedded:
            self._keep_extent(self.query_aside(_EXTENT, ALL_TIME))
        return self._extent[0] if self._extent else None

    def covered(self, window: Window) -> Window:
        """The window without the time before all local data and after it. Unlike `extent`, it waits for no older files.

        If all the data lies to one side, the ends cross.
        """
        if self.settings.source.embedded and not self._extent and window not in self._covered:
            # Of each stretch that is still to be loaded, one record is stored, and shows that there is data out there.
            row = self.services.runner.search_beyond(self._statement(_EXTENT), window, self.caller).only_row
            span = _span_of(row)
            if span and span.until > window.since and span.since < window.until:
                self._covered[window] = span
        extent = self._covered.get(window) or self.extent() or window
        return Window(max(window.since, extent.since), min(window.until, extent.until))

    def load_all(self) -> bool:
        """Load local files, however long it takes. False if that failed, and the loader has said why on stderr."""
        if not self.settings.source.embedded:
            return True
        table = self.services.runner.load(self._statement(_EXTENT), self.caller)
        if table:
            self._keep_extent(table)
        return table is not None

    def load_window(self, since: str, until: str | None) -> bool:
        """Like `load_all`, but only this window now, and any other when a query asks about it.

        A query would load this one too, but by then the clock of a tool that has a deadline is running.
        """
        if not self.settings.source.embedded:
            return True
        loading = self.services.runner.loading
        loading.switch_to_on_demand()
        try:
            start, end = self._times(self._next_second).ends(since, until)
        except ArgumentError:  # the tool will say so, or reads its times in another way
            return True
        if end is None:
            end = self._next_second
        if start is None or start >= end:
            return True
        return loading.cover(between(start, end), self.caller)

    def _keep_extent(self, table: Table) -> None:
        self._extent.append(_span_of(table.only_row))

    def query(self, pipeline: str, window: Window, limit: int | None = None) -> Table:
        """Run `TABLE pipeline`. A `limit` adds a `take` of one row more, which is how `truncated` is known."""
        if limit is None:
            return self.run_kql(self._statement(pipeline), window)
        table = self.run_kql(f"{self._statement(pipeline)} | take {limit + 1}", window)
        return table._replace(rows=table.rows[:limit], truncated=table.truncated or len(table.rows) > limit)

    def query_aside(self, pipeline: str, window: Window) -> Table:
        """For a query over more than the answer rests on, whose warnings about other files are beside the point."""
        table = self._search(self._statement(pipeline), window)
        self.queried = True
        self.incomplete |= table.truncated
        if table.truncated:
            self.warnings += table.warnings
        return table

    def _statement(self, pipeline: str) -> str:
        return " ".join([self.settings.table, *(line.strip() for line in pipeline.split("\n") if line.strip())])

    def run_kql(self, kql: str, window: Window | None) -> Table:
        """Run a whole statement as it is. For one that we did not write, use free_kql.run_free_kql."""
        table = self._search(kql, window)
        self.warnings += table.warnings
        self.queried = True
        self.incomplete |= table.truncated
        return table

    def _search(self, kql: str, window: Window | None) -> Table:
        return self.services.runner.search(kql, window, self.caller)

    def _search_shared(self, kql: str, window: Window | None, timeout: float) -> Table:
        """For a subclass's `_search`: the same query, just run or still under way, is not run again."""
        return self.services.runner.search_shared(kql, window, self.caller, timeout)

    def queries(self, window: Window, *pipelines: str, limit: int | None = None) -> list[Table]:
        """Several queries over one window, side by side. If one fails, the call does."""
        jobs = {str(n): partial(self.query, pipeline, window, limit) for n, pipeline in enumerate(pipelines)}
        return list(self.side_by_side(jobs).values())

    def side_by_side(self, jobs: Mapping[str, Callable[[], T]]) -> dict[str, T]:
        """Each job's outcome, in order. After a failure no further job starts, and the failure is raised."""
        waiting = deque(jobs)
        outcomes: dict[str, T] = {}
        failures: list[BaseException] = []

        def work() -> None:
            while not failures:
                try:
                    name = waiting.popleft()
                except IndexError:  # another thread may take the last one, so asking first would not do
                    return
                try:
                    outcomes[name] = jobs[name]()
                except BaseException as failure:
                    failures.append(failure)

        others = [threading.Thread(target=work, daemon=True) for _ in range(min(len(jobs), _SIDE_BY_SIDE) - 1)]
        for thread in others:
            thread.start()
        work()
        for thread in others:
            thread.join()
        if failures:
            raise failures[0]
        return {name: outcomes[name] for name in jobs}


def _span_of(extent: Row) -> Window | None:
    """The answer to _EXTENT as a window."""
    if extent["latest"] is None:
        return None
    return between(extent["earliest"], extent["latest"] + 1, all_data=True)
