"""The bounded pool on which calls run, for every transport."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from ..core.processes import Cancellation
from .envelopes import INTERNAL_ERROR, RpcError

WORKERS = 8
MAX_WAITING = 1024


class Pool:
    """Threads start on demand and end when idle. They are daemons, so a stuck call cannot prevent an exit."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Callable[[], None], Cancellation]] = deque()
        self._unfinished: set[Cancellation] = set()
        self._workers = 0

    def submit(self, job: Callable[[], None], cancellation: Cancellation) -> None:
        with self._changed:
            if len(self._waiting) >= MAX_WAITING:
                raise RpcError(INTERNAL_ERROR, f"Busy: the limit of {MAX_WAITING} waiting calls is reached.", 503)
            if self._workers < WORKERS:
                try:
                    threading.Thread(target=self._work, daemon=True).start()
                except RuntimeError:
                    raise RpcError(INTERNAL_ERROR, "Busy: the machine has no room for another thread.", 503) from None
                self._workers += 1
            self._waiting.append((job, cancellation))
            self._unfinished.add(cancellation)

    def finish(self, seconds: float | None = None) -> None:
        """Wait for the calls under way."""
        with self._changed:
            self._changed.wait_for(lambda: not self._unfinished, seconds)

    def abort(self) -> None:
        """Cancel every call, and give each a moment to kill its child."""
        with self._changed:
            for cancellation in self._unfinished:
                cancellation.cancel()
        self.finish(3)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._workers -= 1
                    return
                job, cancellation = self._waiting.popleft()
            try:
                job()
            finally:
                with self._changed:
                    self._unfinished.discard(cancellation)
                    self._changed.notify_all()
