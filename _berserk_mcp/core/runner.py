"""The one way to the data: every query is one argv list, for a `bzrk` child or a warm `bzrk-local` worker."""

from __future__ import annotations

import os
import re
import threading
import time

from . import processes
from .errors import ArgumentError, BackendError, BackendTimeout, QueryRejected
from .loading import Loading, window_flags
from .processes import Caller, child_variables
from .replies import Table, read_reply
from .settings import Settings
from .windows import Window
from .wording import first_few
from .worker_process import Request, encoded
from .workers import POOL

AUTH_FAILED = "bzrk authentication failed; run `bzrk login` and retry"
MAX_OUTPUT_BYTES = 64 * 2**20
MAX_KQL_BYTES = 30 * 1024  # a Windows command line holds 32 KiB
SHARE_SECONDS = 5

_INCOMPLETE_STATUS = 3
_AUTH_MARKS = ("refresh token rejected", "bzrk login", "unauthorized", "unauthenticated", "login required")


class _Shared:
    def __init__(self) -> None:
        self.running = threading.Lock()
        self.table: Table | None = None
        self.expires = float("inf")


class Runner:
    def __init__(self, settings: Settings, started: float) -> None:
        self._settings, self.started = settings, started
        self._source_flags = _source_flags(settings, started)
        self._env = child_variables(settings.variables.environ)
        self._worker_env = encoded(self._env)
        self.loading = Loading(self._run)
        self._stream_flags = ["--no-stream"]
        self._shared: dict[tuple[str, Window | None], _Shared] = {}
        self._shared_guard = threading.Lock()

    @property
    def label(self) -> str:
        """Where answers come from, for their first line."""
        source = self._settings.source
        names = [os.path.basename(os.path.normpath(path)) or path for path in source.paths]
        if source.demo:
            return "demo data (generated, not real)"
        if source.spool:
            names.insert(0, "received OTLP")
        return f"local: {first_few(names, 3)}" if names else f"profile: {self._settings.profile}"

    def search(self, kql: str, window: Window | None, caller: Caller, timeout: float | None = None) -> Table:
        if len(kql.encode("utf-8", "replace")) > MAX_KQL_BYTES:
            raise ArgumentError("The query is over the limit of 30 KB. Shorten it, or the text that it looks for.")
        argv = ["-P", self._settings.profile, "search", _as_utf8(kql)]
        if window:
            argv += window_flags(window)
        self.loading.cover(window, caller)
        seconds, flags = timeout or self._settings.timeout, self._stream_flags
        done = self._run([*argv, "--json", *flags], caller, seconds)
        if done.status and flags and re.search(r"(unexpected|Found) argument '--no-stream'", done.stderr):
            self._stream_flags = []
            done = self._run([*argv, "--json"], caller, seconds)
        if not self._settings.source.embedded and _is_auth_failure(done, kql):
            raise BackendError(AUTH_FAILED)
        if done.status not in (0, _INCOMPLETE_STATUS):
            raise QueryRejected(self._describe_failure(done))
        # KQL's tostring() of a missing key is '', and tools count on it, but Berserk may send null for it.
        null_text = None if self._settings.source.embedded else ""
        return read_reply(kql, done.stdout, done.status == _INCOMPLETE_STATUS, null_text)

    def search_shared(self, kql: str, window: Window | None, caller: Caller, timeout: float | None = None) -> Table:
        """Like `search`, but the same query within five seconds, or still under way, runs once."""
        with self._shared_guard:
            self._shared = {key: each for key, each in self._shared.items() if each.expires > time.monotonic()}
            shared = self._shared.setdefault((kql, window), _Shared())
        while not shared.running.acquire(timeout=0.05):
            caller.cancellation.check()
        try:
            if shared.table is None:
                try:
                    shared.table = self.search(kql, window, caller, timeout)
                finally:
                    shared.expires = time.monotonic() + SHARE_SECONDS
            return shared.table._replace(rows=[dict(row) for row in shared.table.rows])
        finally:
            shared.running.release()

    def forget_shared(self) -> None:
        """The data has changed, so no query that has begun may answer a later one."""
        with self._shared_guard:
            self._shared = {}

    def load(self, kql: str, caller: Caller) -> Table | None:
        """Load local files with no deadline, reporting on our stderr, and answer a first query. None on a failure."""
        done = self._run(["load", kql, "--json"], caller, None, show_stderr=True)
        return None if done.status else read_reply(kql, done.stdout, incomplete=False)

    def search_beyond(self, kql: str, window: Window, caller: Caller) -> Table:
        """Of local files: a query over all that is loaded, which is sure to be complete only within the window."""
        self.loading.cover(window, caller)
        argv = ["search", kql, *window_flags(window), "--beyond", "--json"]
        done = self._run(argv, caller, self._settings.timeout)
        if done.status:
            raise QueryRejected(self._describe_failure(done))
        return read_reply(kql, done.stdout, incomplete=False)

    def version(self, caller: Caller) -> str:
        done = self._run(["--version"], caller, self._settings.timeout)
        if done.status:
            raise BackendError(self._describe_failure(done))
        return done.stdout.decode("utf-8", "replace").strip()

    def _run(
        self, arguments: list[str], caller: Caller, timeout: float | None, show_stderr: bool = False
    ) -> processes.Finished:
        embedded, bzrk = self._settings.source.embedded, self._settings.bzrk
        try:
            if not embedded:
                return processes.run([bzrk, *arguments], self._env, caller.cancellation, timeout, MAX_OUTPUT_BYTES)
            request = Request(
                [*self._source_flags, *arguments],
                self._worker_env,
                MAX_OUTPUT_BYTES,
                caller.on_progress,
                self.loading.in_background,
                show_stderr,
            )
            return POOL.run(request, caller.cancellation, timeout)
        except processes.TimedOut:
            loading = ""
            if embedded:
                self.loading.in_background()  # in case that is what the query was doing
                loading = " If the files are still loading, ask again soon."
            raise BackendTimeout(
                f"The query timed out after {timeout:g} s and was stopped. Narrow the window with since and until."
                + loading
            ) from None
        except processes.TooMuchOutput:
            raise BackendError("bzrk printed more than the limit of 64 MiB. Ask for fewer rows or columns.") from None
        except OSError as error:
            if embedded:
                raise BackendError(f"Cannot start bzrk-local: {error.strerror}.") from None
            if isinstance(error, FileNotFoundError):
                raise BackendError(
                    f"Cannot find Berserk's CLI {bzrk!r}. Install bzrk or set BZRK_BIN. Without Berserk, start the "
                    "server with --local PATH to read log files, or with --demo."
                ) from None
            raise BackendError(f"Cannot run {bzrk!r}: {error.strerror}. Check BZRK_BIN.") from None

    def _describe_failure(self, done: processes.Finished) -> str:
        said = done.stderr.strip() or done.stdout[:4000].decode("utf-8", "replace").strip()
        if len(said) > 2000:  # cut at a blank, so that no secret is halved
            said = said[:2000].rpartition(" ")[0] + " …"
        name = "bzrk-local" if self._settings.source.embedded else "bzrk"
        return f"{name} failed (exit {done.status}): {said.removeprefix('error: ') or 'it gave no reason'}"


def _as_utf8(text: str) -> str:
    """The argument that a child gets as UTF-8 whatever our locale. On Windows it is the text itself."""
    return os.fsdecode(text.encode("utf-8", "replace"))


def _is_auth_failure(done: processes.Finished, kql: str) -> bool:
    # A syntax error quotes the query, and people search their logs for "unauthorized".
    said, echoed = done.stderr.lower(), kql.lower() if done.status else ""
    return any(mark in said and mark not in echoed for mark in _AUTH_MARKS)


def _source_flags(settings: Settings, started: float) -> list[str]:
    """What tells `bzrk-local` which files to read, and how."""
    source, flags = settings.source, []
    for path in source.all_paths:
        flags += ["--path", os.path.abspath(os.path.expanduser(path))]  # a worker has a current folder of its own
    if source.demo:
        flags += ["--demo", "--started", str(int(started))]
    for flag, value in (("--tz", source.tz), ("--encoding", source.encoding), ("--date-order", source.date_order)):
        if value:
            flags += [flag, value]
    return flags
