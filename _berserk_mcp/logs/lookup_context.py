"""The Context of the log tools. Models call them in quick succession, so they fail fast and share repeated work."""

from __future__ import annotations

import copy
import glob
import os
import threading
import time
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from weakref import WeakKeyDictionary

from ..core.context import Context
from ..core.errors import BackendTimeout
from ..core.replies import Table
from ..core.runner import SHARE_SECONDS, Runner
from ..core.windows import SECOND, Instant, Window

_MOST_WATCHED_FILES = 1000  # looking at more would cost more than sharing saves
_files_seen: WeakKeyDictionary[Runner, object] = WeakKeyDictionary()
_recent_calls: WeakKeyDictionary[Runner, dict[Hashable, Instant]] = WeakKeyDictionary()
_recent_calls_guard = threading.Lock()


class LookupContext(Context):
    """All of a call's queries are shared, and have one deadline between them."""

    def __init__(self, ctx: Context, call: Hashable = None) -> None:
        """A `call` that was just made keeps its "now", and so its window and its queries, unless a file has changed."""
        super().__init__(ctx.services, ctx.cancellation, ctx.progress)
        self.warnings, self.notes = ctx.warnings, ctx.notes
        self._deadline = time.monotonic() + ctx.settings.log_timeout
        files = _state_of(ctx.settings.source.all_paths)
        with _recent_calls_guard:
            if _files_seen.get(ctx.services.runner) != files:
                _files_seen[ctx.services.runner] = files
                _recent_calls.pop(ctx.services.runner, None)
                ctx.services.runner.forget_shared()
            calls = _recent_calls.get(ctx.services.runner, {})
            calls = {each: made for each, made in calls.items() if abs(ctx.now - made) < SHARE_SECONDS * SECOND}
            self.now = calls.setdefault(call, ctx.now)
            _recent_calls[ctx.services.runner] = calls

    def with_share_of_time(self, share: float) -> LookupContext:
        """For queries that the call can do without, so that there is time left to do something else."""
        hurried, now = copy.copy(self), time.monotonic()
        hurried._deadline = now + share * (self._deadline - now)
        return hurried

    def _search(self, kql: str, window: Window | None) -> Table:
        time_left = max(self._deadline - time.monotonic(), 0.001)
        try:
            return self._search_shared(kql, window, time_left)
        except BackendTimeout:
            loading = " If the files are still loading, ask again soon." if self.settings.source.embedded else ""
            raise BackendTimeout(
                f"The lookup timed out after {self.settings.log_timeout:g} s and was stopped. Narrow the window, or "
                f"filter by service. BERSERK_MCP_LOG_TIMEOUT sets the limit.{loading}"
            ) from None


def _state_of(paths: Iterable[str]) -> object:
    """A value that is equal to an earlier one only if no file has come, gone or changed since."""
    try:
        files = list(islice(_files_in(paths), _MOST_WATCHED_FILES + 1))
        states = {file: (stat.st_ino, stat.st_size, stat.st_mtime_ns) for file, stat in zip(files, map(os.stat, files))}
    except OSError:
        return object()
    return states if len(files) <= _MOST_WATCHED_FILES else object()


def _files_in(paths: Iterable[str]) -> Iterator[str]:
    for given in paths:
        for path in [given] if os.path.exists(given) else glob.iglob(given, recursive=True):
            if not os.path.isdir(path):
                yield path
            for folder, folders, files in os.walk(path, followlinks=True):
                # The loader passes over hidden names, and a spool touches one at every question.
                folders[:] = [name for name in folders if not name.startswith(".")]
                yield from (os.path.join(folder, name) for name in folders + files if not name.startswith("."))
