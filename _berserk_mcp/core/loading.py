"""The server's side of loading local files: in the background, or ahead of each query of a mode that answers once."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Protocol

from .errors import BackendError
from .processes import Caller, Cancellation, Finished
from .windows import ALL_TIME, Window


class Run(Protocol):
    """Runs `bzrk-local`."""

    def __call__(
        self, arguments: list[str], caller: Caller, /, timeout: float | None, show_stderr: bool = ...
    ) -> Finished: ...


def window_flags(window: Window) -> list[str]:
    return ["--since", str(window.since), "--until", str(window.until)]


class Loading:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_on_demand = False
        self._foreground = threading.Lock()
        self._loaded: list[Window] = []
        self._guard = threading.Lock()  # of the two flags below
        self._is_loading = self._is_load_wanted = False

    def switch_to_on_demand(self) -> None:
        """From now on each query's window is loaded before it, with no deadline, and nothing else is."""
        self._is_on_demand = True

    def cover(self, window: Window | None, caller: Caller) -> bool:
        """Load a window, if loading is on demand. False if that failed, and the loader has said why on stderr."""
        if not self._is_on_demand:
            return True
        window = window or ALL_TIME
        with self._foreground:
            if any(each.since <= window.since and window.until <= each.until for each in self._loaded):
                return True
            self._loaded.append(window)  # also if it fails: the query then meets the same failure
            return self._run(["load", *window_flags(window)], caller, timeout=None, show_stderr=True).status == 0

    def in_background(self) -> None:
        """Have all loaded where no call's deadline or cancellation can stop it. One load runs at a time."""
        with self._guard:
            self._is_load_wanted = True
            if not self._is_loading and not self._is_on_demand:
                threading.Thread(target=self._load_while_wanted, daemon=True).start()
                self._is_loading = True

    def _load_while_wanted(self) -> None:
        while True:
            with self._guard:
                if not self._is_load_wanted:
                    self._is_loading = False
                    return
                self._is_load_wanted = False
            with suppress(BackendError):  # the next query meets the same failure, and reports it
                self._run(["load"], Caller(Cancellation()), timeout=None)
