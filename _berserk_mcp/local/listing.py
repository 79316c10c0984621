"""The paths that the user named, and the files that they lead to."""

from __future__ import annotations

import json
import os
import stat

MAX_FILES = 10_000  # each is looked at before every query
_DOCUMENTS = (".html", ".htm", ".md", ".markdown")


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


def cache_folder(name: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.path.join(base, "berserk-mcp", name))


def _expand(pattern: str) -> list[str]:
    import glob

    return sorted(glob.glob(pattern, recursive=True))
