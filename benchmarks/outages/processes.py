"""Child processes, threads and ports that end with the recording that made them."""

from __future__ import annotations

import random
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

LOOPBACK = "127.0.0.1"
# Below the ports that Linux gives to outgoing connections, so that none takes the port of a program that is down.
PORTS = range(20000, 32000)
# Several systems start at once on a small machine.
START_SECONDS = 120

_untried_ports = random.sample(PORTS, len(PORTS))


class RigError(Exception):
    """The benchmark itself could not do its work."""


def free_port() -> int:
    """A port that nothing listens on, and that this process has not given out before."""
    while _untried_ports:
        port = _untried_ports.pop()
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port))
            return port
    raise RigError("no free port")


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


class Processes:
    """Owns processes and threads. `close` kills the processes, and tells the threads through `closed`."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder = folder
        self.environment = environment
        self.closed = threading.Event()
        self.failures: list[Exception] = []
        self._children: list[subprocess.Popen[bytes]] = []
        self._lock = threading.Lock()

    def start(self, command: Sequence[str | Path], log: Path, **variables: str) -> subprocess.Popen[bytes]:
        with self._lock, log.open("ab") as output:
            if self.closed.is_set():
                raise RigError("stopped")
            child = subprocess.Popen(
                command,
                cwd=self.folder,
                env={**self.environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
            self._children.append(child)
        return child

    def run(self, *command: str | Path) -> None:
        log = self.folder / "commands.txt"
        if self.start(command, log).wait():
            raise RigError(f"{command[0]} failed: see {log}")

    def in_background(self, work: Callable[[], object]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                if not self.closed.is_set():
                    self.failures.append(error)

        threading.Thread(target=guarded, daemon=True).start()

    def pause(self, seconds: float) -> None:
        if self.closed.wait(seconds):
            raise RigError("stopped")

    def wait_until(self, holds: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not holds():
            if time.monotonic() > deadline:
                raise RigError(f"waited in vain for {what}: see {self.folder}")
            self.pause(0.2)

    def await_port(self, port: int) -> None:
        self.wait_until(lambda: _is_open(port), f"port {port}")

    def close(self) -> None:
        with self._lock:
            self.closed.set()
        for child in reversed(self._children):
            child.kill()
            child.wait()
