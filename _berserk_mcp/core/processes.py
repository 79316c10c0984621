"""Running a child process with a deadline, a cap on its output and a way to cancel it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from .errors import Cancelled

MOST_STDERR_BYTES = 64 * 1024
_PIECE_BYTES = 64 * 1024
# CLAUDECODE would put bzrk in its streaming agent mode, and bzrk has no use for our secrets.
_WITHHELD = (
    "CLAUDECODE",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "HERMES_API_KEY",
    "BERSERK_MCP_HTTP_TOKEN",
    "BERSERK_MCP_RECEIVE_TOKEN",
    "BERSERK_DISCORD_WEBHOOK_URL",
    "BERSERK_DISCORD_ALERT_SECRET",
)


class Cancellation:
    """One call's stop signal."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._listeners: list[Callable[[], object]] = []

    @property
    def cancelled(self) -> bool:
        return self._event.is_set()

    def cancel(self) -> None:
        self._event.set()
        for listener in list(self._listeners):
            listener()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        self._event.wait(seconds)
        self.check()

    @contextmanager
    def watching(self, listener: Callable[[], object]) -> Iterator[None]:
        """Call `listener` if the call is cancelled during the block, which then ends in Cancelled."""
        self._listeners.append(listener)
        try:
            self.check()
            yield
            self.check()
        finally:
            self._listeners.remove(listener)


class Caller(NamedTuple):
    """Whoever waits for a query: it may give up, and is told how far a load of local files is."""

    cancellation: Cancellation
    on_progress: Callable[[str], None] = lambda _message: None


class TimedOut(Exception):
    """The child outlived its deadline."""


class TooMuchOutput(Exception):
    """The child printed more than its cap."""


class Finished(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


def child_variables(environ: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environ.items() if name not in _WITHHELD}


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    cancellation: Cancellation,
    timeout: float | None,
    most_bytes: int,
) -> Finished:
    """Run to the end. On a timeout, a cancellation or too much output, the child's whole group is killed."""
    cancellation.check()
    child = subprocess.Popen(
        argv,
        env=env,
        stdin=subprocess.DEVNULL,  # ours carries the protocol
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # ignored on Windows, where taskkill follows the tree
    )
    wake, stdout, stderr = threading.Event(), bytearray(), [b""]
    failures: list[Exception] = []

    def read_stdout() -> None:
        assert child.stdout
        try:
            with child.stdout as pipe:  # in pieces, since one read would reserve the whole cap at once
                while piece := pipe.read(_PIECE_BYTES):
                    stdout.extend(piece)
                    if len(stdout) > most_bytes:
                        raise TooMuchOutput
            child.wait()
        except Exception as failure:
            failures.append(failure)
        wake.set()

    def read_stderr() -> None:
        assert child.stderr
        with child.stderr as pipe:
            stderr[0] = pipe.read(MOST_STDERR_BYTES)
            while pipe.read(_PIECE_BYTES):  # a full pipe would stall the child
                pass

    complaints = threading.Thread(target=read_stderr, daemon=True)
    try:
        complaints.start()
        threading.Thread(target=read_stdout, daemon=True).start()
        with cancellation.watching(wake.set):
            if not wake.wait(timeout):
                raise TimedOut
        if failures:
            raise failures[0]
        complaints.join(1)
        if complaints.is_alive():  # something that the child started still holds the pipe
            kill_group(child)
            complaints.join(1)
    except BaseException:
        kill_group(child)
        child.wait()
        raise
    return Finished(child.returncode, bytes(stdout), stderr[0].decode("utf-8", "replace"))


def kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            argv = ["taskkill", "/F", "/T", "/PID", str(child.pid)]
            subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        else:
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
