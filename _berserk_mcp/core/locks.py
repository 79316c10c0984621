"""An exclusive lock between processes and threads. The OS drops it when its holder dies, so none goes stale."""

from __future__ import annotations

import os
import sys

if sys.platform == "win32":
    import errno
    import msvcrt
    import time

    def _acquire(descriptor: int, wait: bool) -> None:
        while True:
            try:
                return msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            except PermissionError:
                if not wait:
                    raise BlockingIOError(errno.EAGAIN, "the lock is held") from None
                time.sleep(0.02)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _acquire(descriptor: int, wait: bool) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


class locked:  # a class, since contextlib would cost every bzrk-local query an import
    """`with locked(path):` holds the lock file at `path`. With wait=False, a held lock raises BlockingIOError."""

    def __init__(self, path: str | os.PathLike[str], wait: bool = True) -> None:
        self._path, self._wait = path, wait

    def __enter__(self) -> None:
        self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            _acquire(self._descriptor, self._wait)
        except BaseException:
            os.close(self._descriptor)
            raise

    def __exit__(self, *_: object) -> None:
        try:
            _release(self._descriptor)
        finally:
            os.close(self._descriptor)
