"""Decides which files hold something new, and has that read.

A source is a file's content, whatever it is called now: it is known by its first bytes and by the bytes read last.
So a renamed or compressed file keeps its records, and one that was truncated or rewritten starts afresh.
"""

from __future__ import annotations

import codecs
import json
import os
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import tzinfo
from typing import NamedTuple

from ..core.wording import counted
from . import schema
from .formats.names import base_name
from .formats.records import Unreadable
from .formats.times import DATE_ORDERS, find_zone
from .listing import Listing, LoadError, Sources
from .logfile import LogFile
from .overlap import also_sent_by_otlp
from .reading import Reading, Source
from .report import Progress, name_files, warnings_for
from .writer import Writer

BOOKKEEPING = """
CREATE TABLE sources (id INTEGER PRIMARY KEY, path TEXT NOT NULL, progress TEXT NOT NULL);
CREATE TABLE state (fingerprint TEXT NOT NULL, followed TEXT NOT NULL, warnings TEXT NOT NULL);
INSERT INTO state VALUES ('', '[]', '[]');
"""


class Options(NamedTuple):
    zone: tzinfo | None  # None is local time
    encoding: str | None
    date_order: str | None
    given: list[str]  # the paths as the user named them

    @classmethod
    def checked(cls, sources: Sources) -> Options:
        zone = find_zone(sources.tz) if sources.tz else None
        if sources.tz and zone is None:
            raise LoadError(
                f"Unknown time zone {sources.tz!r} in --tz. Try UTC, an offset such as +08:00, "
                "or a name such as Europe/Berlin (on Windows, names need the tzdata package)."
            )
        try:
            if sources.encoding:
                b"text".decode(sources.encoding, "replace")  # also refuses codecs that do not give text
                codecs.getincrementaldecoder(sources.encoding)
        except (LookupError, ValueError):
            raise LoadError(f"Unknown encoding {sources.encoding!r} in --encoding. Try gbk or cp1252.") from None
        if sources.date_order not in (None, *DATE_ORDERS):
            raise LoadError(f"Unknown --date-order {sources.date_order!r}. Use one of {', '.join(DATE_ORDERS)}.")
        return cls(zone, sources.encoding, sources.date_order, sources.paths)


class Loader:
    def __init__(self, db: sqlite3.Connection, options: Options, progress: Progress) -> None:
        self._db = db
        self._progress = progress
        self._writer = Writer(db)
        self._reading = Reading(db, self._writer, progress, *options)
        self._unplaced = [Source(**json.loads(text)) for (text,) in db.execute("SELECT progress FROM sources")]
        self._next_id = 1 + max((source.id for source in self._unplaced), default=0)
        self._placed: dict[str, Source] = {}
        self._skipped: dict[str, str] = {}
        self._read_any = False

    def load(self, listing: Listing) -> None:
        self._db.execute("UPDATE state SET fingerprint = ''")
        for source in self._unplaced:
            if source.finished and listing.files.get(source.path) == source.mark:
                self._placed[source.path] = source
        self._unplaced = [source for source in self._unplaced if self._placed.get(source.path) is not source]
        changed = sorted((path for path in listing.files if path not in self._placed), key=_originals_first)
        # Known content claims its file first, so that a copy of it is seen to be one.
        new = [path for path in changed if not self._take(path, listing.files[path], known_only=True)]
        followed = self._follow_rotations(listing)
        for source in self._unplaced:
            self._reading.forget(source)
        for path in new:
            self._take(path, listing.files[path], known_only=False)
        self._finish(listing, followed)

    def _take(self, path: str, mark: str, known_only: bool) -> bool:
        """Read what is new in a file. Return whether it is now in the store."""
        source = None
        try:
            with closing(LogFile(path)) as file:
                source = self._recognise(file, mark) if known_only else self._begin(file)
                if source is None:
                    return False
                source.path, source.mark = path, mark
                self._reading.read(source, file)
        except (OSError, Unreadable, RecursionError) as error:  # the last from JSON at the very limit of nesting
            if source:
                self._reading.forget(source)
            if not known_only:
                self._skipped[path] = getattr(error, "strerror", None) or str(error)
            return False
        self._placed[path] = source
        self._read_any = True
        return True

    def _recognise(self, file: LogFile, mark: str) -> Source | None:
        head, family = file.head.hex(), _family(file.path)
        alike = [known for known in self._unplaced if head.startswith(known.head) and _family(known.path) == family]
        for source in sorted(alike, key=lambda source: source.path != file.path):
            # A file that changed under its own name without growing was edited, perhaps in the middle.
            edited = source.path == file.path and source.mark != mark and file.size == source.size
            if source.offset and not edited and file.bytes_before(source.offset) == bytes.fromhex(source.edge):
                self._unplaced.remove(source)
                return source
        return None

    def _begin(self, file: LogFile) -> Source:
        head, family = file.head.hex(), _family(file.path)
        for other in self._placed.values():
            if head and other.head.startswith(head) and _family(other.path) == family:
                length = file.length()
                with closing(LogFile(other.path)) as original:
                    if original.bytes_before(length) == file.bytes_before(length):  # as in the middle of a rotation
                        raise Unreadable(f"a copy of {os.path.basename(other.path)}")
        self._next_id += 1
        return Source(id=self._next_id - 1)

    def _follow_rotations(self, listing: Listing) -> list[str]:
        """Keep the content that was rotated to a name which the paths do not cover."""
        followed = []
        families = {_family(source.path) for source in self._unplaced}
        for folder in {folder for folder, _ in families}:
            with suppress(OSError):
                paths = [os.path.join(folder, name) for name in os.listdir(folder)]
                relatives = [path for path in paths if _family(path) in families and path not in listing.files]
                for path, mark in Listing(sorted(filter(os.path.isfile, relatives))).files.items():
                    if self._keep_unchanged(path, mark) or self._take(path, mark, known_only=True):
                        listing.files[path] = mark
                        followed.append(path)
        return followed

    def _keep_unchanged(self, path: str, mark: str) -> bool:
        for source in self._unplaced:
            if source.finished and (source.path, source.mark) == (path, mark):
                self._unplaced.remove(source)
                self._placed[path] = source
                return True
        return False

    def _finish(self, listing: Listing, followed: list[str]) -> None:
        skipped = {**listing.skipped, **dict.fromkeys(listing.missing, "no such file or folder"), **self._skipped}
        if not self._placed:
            raise LoadError(
                f"Nothing could be read: {name_files(skipped)}." if skipped else "There are no files in those folders."
            )
        notes: dict[str, dict[str, str]] = defaultdict(dict, FilesSkipped=skipped)
        for path, source in self._placed.items():
            for kind, detail in source.notes.items():
                notes[kind][path] = detail
        for source in self._unplaced:
            successor = self._placed.get(source.path)
            lost = source.total("records")
            if successor and successor.head.startswith(source.head):  # edited or merely touched
                lost -= successor.total("records")
            if lost > 0:
                notes["RecordsGone"][source.path] = counted(lost, "record")
        records = sum(source.total("records") for source in self._placed.values())
        if not records:
            notes["NoRecords"] = dict.fromkeys(self._placed, "")
        for statement in schema.INDEXES.split(";"):
            self._db.execute(statement)
        self._writer.drop_unused_streams()
        notes["LogsDoubled"] = dict.fromkeys(also_sent_by_otlp(self._db, self._placed.values()), "")
        state = (listing.fingerprint(), json.dumps(followed), json.dumps(warnings_for(notes)))
        self._db.execute("UPDATE state SET fingerprint = ?, followed = ?, warnings = ?", state)
        self._db.commit()
        if self._read_any:
            unclassified = sum(source.total("unclassified") for source in self._placed.values())
            self._progress.summary(len(self._placed), records, unclassified, skipped)


def _family(path: str) -> tuple[str, str]:
    """What a log and its rotated files have in common."""
    return os.path.dirname(path), base_name(path)


def _originals_first(path: str) -> tuple[int, str]:
    return len(path), path  # rotation and compression lengthen a name
