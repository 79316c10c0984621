"""Everything that one call may use: settings, the clock, the backend, the redactor and its caller."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from .asked_times import AskedTimes, zone_note
from .errors import ArgumentError
from .processes import Cancellation
from .replies import Table
from .runner import Runner
from .settings import Settings
from .windows import ALL_TIME, SECOND, Instant, Window, between, length_of, stretch_of

T = TypeVar("T")

_SIDE_BY_SIDE = 4  # one call's share of the backend
_EXTENT = "| summarize earliest = min(timestamp), latest = max(timestamp)"


class Finding(Protocol):
    @property
    def type(self) -> str: ...


class Redactor(Protocol):
    def __call__(
        self, value: Any, /, *, entropy: bool = ..., pii: Collection[str] = ...
    ) -> tuple[Any, Sequence[Finding]]:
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
        self.queried = False
        self.names_source = False  # even in an error, or with no query: there are others that it could be taken for
        self.incomplete = False  # the backend cut some reply short, so what is absent may exist
        self._on_progress = on_progress
        if on_progress:
            self.cancellation.on_progress = self.progress
        self._extent: list[Window | None] = []
        self._covered: dict[Window, Window] = {}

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
        now = self.now + -self.now % SECOND
        start, end = self.ends(since, until, now)
        if start is None and self.settings.source.embedded:
            extent = self.extent() or between(now - SECOND, now)
            return between(extent.since if end is None else min(extent.since, end - 1), end or extent.until, True)
        end = Instant(now) if end is None else end
        start = end - (length_of(default) or 0) if start is None else start
        if start >= end:
            zone = self.settings.zone.name
            raise ArgumentError(
                f"since ({Instant(start)}) must be before until ({end}). Times without an offset are in {zone} time."
            )
        return between(start, end)

    def moment(self, text: str, name: str, not_after: int | None = None) -> Instant:
        """One time. A time of day alone is the last such up to `not_after`: by default now, or where the files end."""
        self._note_zone(text, name)
        return AskedTimes(self.now, self.settings.zone, self._data_end).moment(text, name, not_after)

    def ends(self, since: str | None, until: str | None, now: int | None = None) -> tuple[int | None, Instant | None]:
        """The ends of a window that were given."""
        for name, text in (("since", since), ("until", until)):
            if text:
                self._note_zone(text, name)
        return AskedTimes(now or self.now, self.settings.zone, self._data_end).ends(since, until)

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
            row = self.services.runner.search_beyond(self._statement(_EXTENT), window, self.cancellation).only_row
            if row["latest"] is not None and row["latest"] >= window.since and row["earliest"] < window.until:
                self._covered[window] = between(row["earliest"], row["latest"] + 1)
        extent = self._covered.get(window) or self.extent() or window
        return Window(max(window.since, extent.since), min(window.until, extent.until))

    def load(self, since: str | None = None, until: str | None = None) -> bool:
        """Load local files, however long it takes. False if that failed, and the loader has said why on stderr.

        With `since`, only that window is loaded now, and any other when a query asks about it.
        """
        if not self.settings.source.embedded:
            return True
        if since:
            self.services.runner.loading.on_demand()
            try:
                window = self.window(since, until, "")
            except ArgumentError:  # the tool will say so, or reads its times in another way
                return True
            finally:
                self.notes.clear()  # the tool makes its own
            return self.services.runner.loading.cover(window, self.cancellation)
        table = self.services.runner.load(f"{self.settings.table} {_EXTENT}", self.cancellation)
        if table:
            self._keep_extent(table)
        return table is not None

    def _keep_extent(self, table: Table) -> None:
        row = table.only_row
        self._extent.append(None if row["latest"] is None else between(row["earliest"], row["latest"] + 1, True))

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
        return self.services.runner.search(kql, window, self.cancellation)

    def _search_shared(self, kql: str, window: Window | None, timeout: float) -> Table:
        """For a subclass's `_search`: the same query, just run or still under way, is not run again."""
        return self.services.runner.search_shared(kql, window, self.cancellation, timeout)

    def queries(self, window: Window, *pipelines: str, limit: int | None = None) -> list[Table]:
        """Several queries over one window, side by side. If one fails, the call does."""
        jobs = {str(n): partial(self.query, pipeline, window, limit) for n, pipeline in enumerate(pipelines)}
        return list(self.side_by_side(jobs).values())

    def side_by_side(self, jobs: Mapping[str, Callable[[], T]]) -> dict[str, T]:
        """Each job's outcome, in order. After a failure no further job starts, and the failure is raised."""
        waiting, outcomes = list(reversed(list(jobs))), {}
        failures: list[BaseException] = []

        def work() -> None:
            while not failures:
                try:
                    name = waiting.pop()
                except IndexError:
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
