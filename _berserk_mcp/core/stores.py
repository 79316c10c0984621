"""JSON files that several processes share. A write is atomic and synced; a damaged file is never replaced."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from .errors import ToolError
from .locks import locked


class StoreError(ToolError):
    """A store cannot be read or written. What it held is untouched."""


class JsonStore:
    """One file. `empty` builds its first content; `problem` says what is wrong with a content of that type, if any."""

    def __init__(
        self, path: str, empty: Callable[[], Any], problem: Callable[[Any], str | None] = lambda _: None
    ) -> None:
        self.path, self._empty, self._problem = path, empty, problem

    def exists(self) -> bool:
        return os.path.exists(self.path)

    def read(self) -> Any:
        empty = self._empty()
        try:
            with open(self.path, "rb") as file:
                content = json.load(file)
        except FileNotFoundError:
            return empty
        except OSError as error:
            raise StoreError(f"Cannot read {self.path}: {error.strerror}.") from error
        except (ValueError, RecursionError) as error:
            raise self._damaged(f"not JSON: {error}") from error
        if type(content) is not type(empty):
            raise self._damaged(f"it should hold a JSON {'array' if isinstance(empty, list) else 'object'}")
        if problem := self._problem(content):
            raise self._damaged(problem)
        return content

    @contextmanager
    def edit(self) -> Iterator[Any]:
        """Change the content in place, under a lock held from the read to the write. An exception writes nothing."""
        try:
            make_private_folder(os.path.dirname(self.path))
            with locked(self.path + ".lock"):
                content = self.read()
                before = _encoded(content) if self.exists() else None
                yield content
                if (after := _encoded(content)) != before:
                    # The lock makes one name enough, so a killed writer's leftover is reused and none pile up.
                    write_atomically(self.path, after, self.path + ".tmp")
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}. Nothing in it was changed.") from error

    def _damaged(self, why: str) -> StoreError:
        return StoreError(f"{self.path} is damaged ({why}). It was left as it is: repair it, or move it away.")


def make_private_folder(path: str) -> None:
    """Folders that we create are 0700. One that exists may be the user's own, so its mode is left alone."""
    if not os.path.isdir(path):
        if os.path.dirname(path) != path:
            make_private_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)


def write_atomically(path: str, content: bytes, draft: str | None = None) -> None:
    """Replace the file (0600) all at once, or raise OSError and leave it as it was."""
    draft = draft or f"{path}.{os.getpid()}.tmp"
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise
    if sys.platform != "win32":  # which cannot open a folder
        folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _replace(draft: str, path: str) -> None:
    # Windows refuses for as long as a reader has the file open, and readers take no lock.
    for _ in range(100 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(0.02)
    return os.replace(draft, path)


def _encoded(content: Any) -> bytes:
    return (json.dumps(content, indent=1) + "\n").encode("ascii")
