"""The pool of warm `bzrk-local` workers, which spares each query an interpreter's start.

A call's own thread talks to its worker, so an answer passes through no other thread. Killing the worker is what ends
that wait early: the thread that cancels does it for a cancellation, and the keeper, the pool's one thread, for a
deadline. The keeper also ends idle workers.
"""

from __future__ import annotations

import atexit
import math
import os
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from .processes import Cancellation, Finished, TimedOut
from .worker_process import Request, WorkerProcess

MOST_BUSY = 8  # as many as there may be calls under way, so that one slow call holds up no other
# More workers than cores answer no sooner and cost memory, so a query first waits this long for one to come free.
PATIENCE_SECONDS = 0.25
SPARE_SECONDS = 10  # long enough for the next step of one investigation
LAST_SECONDS = 300  # one worker waits for a person's next question
_CANCEL_CHECK_SECONDS = 0.05


class _Job(NamedTuple):
    cancellation: Cancellation
    deadline: float


class WorkerPool:
    def __init__(self) -> None:
        guard = threading.RLock()
        self._freed, self._due = threading.Condition(guard), threading.Condition(guard)
        self._idle: dict[WorkerProcess, float] = {}  # -> since when; the latest is last
        self._busy: dict[WorkerProcess, _Job] = {}
        self._stopped: set[WorkerProcess] = set()  # those of the busy that we have killed
        self._next_round: float | None = None  # when the keeper wakes; None if there is no keeper
        self._cores = _usable_cores()

    def warm_up(self, env: Mapping[bytes, bytes], count: int) -> None:
        """Start workers before they are needed, up to this many and one for each core."""
        self.start_workers(env, count)
        self.start_keeper()

    def start_workers(self, env: Mapping[bytes, bytes], count: int) -> None:
        """The first half of `warm_up`, which starts no thread."""
        with self._freed, suppress(OSError):  # the next query meets the same failure, and reports it
            while len(self._idle) + len(self._busy) < min(count, self._cores):
                self._idle[WorkerProcess(env)] = time.monotonic()

    def start_keeper(self) -> None:
        with self._freed:
            if self._idle:
                self._wake_keeper_by(math.inf)

    def run(self, request: Request, cancellation: Cancellation, timeout: float | None) -> Finished:
        """Like `processes.run`. A request with no timeout is a load: it waits for no query, and none waits for it."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            worker, was_idle = self._take(request.env, cancellation, deadline)
            try:
                with cancellation.watching(partial(self._stop_for, cancellation, worker)):
                    done = worker.ask(request)
                is_spent, took_request = worker.is_spent, worker.took_request  # another call may soon have it
            finally:
                self._give_back(worker)
            if is_spent and time.monotonic() >= deadline:
                raise TimedOut
            if is_spent and took_request:
                self.warm_up(request.env, 1)  # the next question should not pay for this one
            if took_request or not was_idle:  # else it died while idle, and another can answer
                return done

    def close(self) -> None:
        """End every worker."""
        with self._freed:
            for worker in self._busy:
                self._stop(worker)
            while self._idle:
                self._idle.popitem()[0].close()

    def _take(
        self, env: Mapping[bytes, bytes], cancellation: Cancellation, deadline: float
    ) -> tuple[WorkerProcess, bool]:
        """A worker, and whether it was there already."""
        cancellation.check()
        with self._freed:
            if deadline < math.inf:
                self._wait_for_room(cancellation, deadline)
            self._wake_keeper_by(deadline)
            was_idle = bool(self._idle)
            worker = self._idle.popitem()[0] if was_idle else WorkerProcess(env)
            self._busy[worker] = _Job(cancellation, deadline)
            return worker, was_idle

    def _wait_for_room(self, cancellation: Cancellation, deadline: float) -> None:
        began = time.monotonic()
        while True:
            now = time.monotonic()
            queries = [job for job in self._busy.values() if job.deadline < math.inf]
            patience = (deadline - began) / 2
            # Patience runs out so that one call cannot hold up another. Behind its own queries a call loses nothing.
            if sum(job.cancellation is cancellation for job in queries) < self._cores:
                patience = min(patience, PATIENCE_SECONDS)
            if len(queries) < MOST_BUSY and (self._idle or len(queries) < self._cores or now >= began + patience):
                return
            if now >= deadline:
                raise TimedOut
            self._freed.wait(min(deadline - now, _CANCEL_CHECK_SECONDS))
            cancellation.check()

    def _give_back(self, worker: WorkerProcess) -> None:
        with self._freed:
            del self._busy[worker]
            stays = not worker.is_spent and worker not in self._stopped
            self._stopped.discard(worker)
            if stays:
                self._idle[worker] = time.monotonic()
            self._freed.notify()
        if not stays:
            worker.close()

    def _stop_for(self, cancellation: Cancellation, worker: WorkerProcess) -> None:
        with self._freed:
            if worker in self._busy and self._busy[worker].cancellation is cancellation:  # it may have moved on
                self._stop(worker)

    def _stop(self, worker: WorkerProcess) -> None:
        self._stopped.add(worker)
        worker.kill()

    def _wake_keeper_by(self, moment: float) -> None:
        """It cannot look before the caller lets go of the lock."""
        if self._next_round is None:
            threading.Thread(target=self._keep, daemon=True).start()
            self._next_round = 0
        elif moment < self._next_round:
            self._due.notify()

    def _keep(self) -> None:
        """Runs for as long as there are workers."""
        with self._due:
            while ends := self._ends():
                worker = min(ends, key=ends.__getitem__)
                now = time.monotonic()
                if ends[worker] > now:
                    # No later than this, so that a query with a usual deadline need not wake the keeper.
                    self._next_round = min(ends[worker], now + SPARE_SECONDS)
                    self._due.wait(self._next_round - now)
                elif worker in self._busy:
                    self._stop(worker)
                else:
                    del self._idle[worker]
                    worker.close()
            self._next_round = None

    def _ends(self) -> dict[WorkerProcess, float]:
        """When each worker is to be ended, if nothing changes."""
        ends = {worker: job.deadline for worker, job in self._busy.items() if worker not in self._stopped}
        for rank, (worker, since) in enumerate(reversed(self._idle.items())):
            ends[worker] = since + (SPARE_SECONDS if rank else LAST_SECONDS)
        return ends


def _usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


# One for the process: every request brings its own paths and variables, so any worker can take it.
POOL = WorkerPool()
atexit.register(POOL.close)
