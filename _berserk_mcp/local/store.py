"""Finds the store for a set of paths, and has it refreshed when the files have changed.

This runs before every query, so while nothing has changed it only lists the files and reads one row.
That row holds the files' fingerprint. A load clears it first and writes it last, so a half-loaded store never matches.
"""

from __future__ import annotations

import json
import os
import sqlite3
import stat
import time

from .. import __version__
from .schema import VERSION

MAX_FILES = 10_000  # each is looked at before every query
_DOCUMENTS = (".html", ".htm", ".md", ".markdown")
_KEY_MODULUS = 2**96 - 17  # a prime: the remainder names the store without the cost of importing hashlib
_MMAP_BYTES = 1 << 30


class LoadError(Exception):
    """The files cannot be loaded; the message is for the user."""


class Sources:
    """Files, folders or globs, and how to read them."""

    def __init__(self, paths: list[str], tz: str | None, encoding: str | None, date_order: str | None = None) -> None:
        self.paths = sorted({os.path.abspath(os.path.expanduser(path)) for path in paths})
        self.tz = tz
        self.encoding = encoding
        self.date_order = date_order


class Listing:
    """What the paths lead to at this moment."""

    def __init__(self, paths: list[str]) -> None:
        self.files: dict[str, str] = {}  # path -> a mark that changes when the file does
        self.skipped: dict[str, str] = {}  # path -> why
        self.missing: list[str] = []
        self._seen: set[object] = set()
        self._cache = cache_folder("stores")
        for path in paths:
            matches = [path] if os.path.lexists(path) else _expand(path)
            if not matches:
                self.missing.append(path)
            for match in matches:
                self.add(match)

    def add(self, path: str) -> None:
        pending = [path]
        while pending:
            path = pending.pop()
            try:
                pending += self._visit(path)
            except OSError as error:
                self.skipped[path] = error.strerror or "unreadable"
            if len(self.files) > MAX_FILES:
                raise LoadError(f"The paths hold more than {MAX_FILES:,} files. Name a narrower folder or a glob.")

    def fingerprint(self) -> str:
        return json.dumps([self.files, self.skipped, self.missing], sort_keys=True)

    def _visit(self, path: str) -> list[str]:
        """Note one path, and return the paths inside it."""
        status = os.stat(path)
        identity = (status.st_dev, status.st_ino) if status.st_ino else path
        if identity in self._seen or path == self._cache:  # links lead to one file by several names
            return []
        self._seen.add(identity)
        if stat.S_ISDIR(status.st_mode):
            inside = [os.path.join(path, name) for name in sorted(os.listdir(path), reverse=True) if name[0] != "."]
            # A report that was saved beside the logs would be read as telemetry in the next diagnosis.
            documents = {each for each in inside if each.lower().endswith(_DOCUMENTS) and each not in self.files}
            self.skipped.update(dict.fromkeys(documents, "a document; name it to load it"))
            return [each for each in inside if each not in documents]
        if stat.S_ISREG(status.st_mode):
            self.skipped.pop(path, None)
            self.files[path] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        else:
            self.skipped[path] = "not a regular file; save what a pipe gives to a file first"
        return []


def open_store(sources: Sources, report: bool) -> tuple[sqlite3.Connection, list[tuple[str, str]]]:
    """Return a snapshot of a fully loaded store, and the (kind, message) warnings that belong to every answer."""
    path = store_path(sources)
    if current := _open_if_current(path, sources):
        return current

    from . import upkeep

    with upkeep.exclusive(path):
        if current := _open_if_current(path, sources):  # another process loaded it while this one waited
            return current
        upkeep.refresh(path, sources, report)
        db, _, _, warnings = _snapshot(path, patience=30)
        return db, warnings


def discard_store(sources: Sources) -> None:
    """Remove a store that a query found damaged, so that the next `open_store` builds it again."""
    from . import upkeep

    path = store_path(sources)
    with upkeep.exclusive(path):
        upkeep.remove(path)


def cache_folder(name: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.path.join(base, "berserk-mcp", name))


def store_path(sources: Sources) -> str:
    zone = sources.tz or (os.environ.get("TZ"), time.tzname, time.timezone)
    key = json.dumps([__version__, sources.paths, zone, sources.encoding, sources.date_order])
    digest = int.from_bytes(key.encode(), "big") % _KEY_MODULUS
    return os.path.join(cache_folder("stores"), f"{digest:024x}-v{VERSION}.sqlite")


def _expand(pattern: str) -> list[str]:
    import glob

    return sorted(glob.glob(pattern, recursive=True))


def _open_if_current(path: str, sources: Sources) -> tuple[sqlite3.Connection, list[tuple[str, str]]] | None:
    listing = Listing(sources.paths)
    try:
        os.utime(path)  # marks the store as in use, and fails if there is none
        db, fingerprint, followed, warnings = _snapshot(path, patience=0)
    except (OSError, ValueError, sqlite3.Error):
        return None
    for rotated in followed:
        listing.add(rotated)
    if fingerprint == listing.fingerprint():
        return db, warnings
    db.close()
    return None


def _snapshot(path: str, patience: float) -> tuple[sqlite3.Connection, str, list[str], list[tuple[str, str]]]:
    """A connection, the fingerprint, the rotated files that are followed beyond the paths, and the warnings."""
    db = sqlite3.connect(path, timeout=patience, isolation_level=None)
    try:
        db.execute(f"PRAGMA mmap_size = {_MMAP_BYTES}")
        db.execute("BEGIN")  # a later load cannot change what this connection sees
        ((fingerprint, followed, warnings),) = db.execute("SELECT fingerprint, followed, warnings FROM state")
        return db, fingerprint, json.loads(followed), [(kind, message) for kind, message in json.loads(warnings)]
    except (ValueError, sqlite3.Error):
        db.close()
        raise
