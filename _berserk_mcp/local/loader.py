"""Decides which files hold something new, and has that read.

A source is a file's content, whatever it is called now: it is known by its first bytes and by the bytes read last.
So a renamed or compressed file keeps its records, and one that was truncated or rewritten starts afresh.

A pass gives each file its source. Files may be rotated meanwhile, so they are listed again afterwards, and passes
follow until the files have done no more than grow. Only then is a source without a file known to be gone.
"""

from __future__ import annotations

import codecs
import json
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from datetime import tzinfo
from typing import NamedTuple

from ..receiver.segments import is_segment
from . import schema, syslog_copies
from .cursor import ReadingOptions
from .formats.dating import DATE_ORDERS
from .formats.names import base_name
from .formats.records import Unreadable
from .formats.times import find_zone
from .inventory import Inventory, family
from .listing import LoadError, Sources, is_same_file, size_in, without_ctime
from .logfile import LogFile, reason_of
from .notes import Notes
from .overlap import also_sent_by_otlp
from .reading import Reading
from .report import Progress, copy_of, name_files
from .rotations import Rotations
from .schema import Span
from .source import Source
from .turns import Turn
from .writer import Writer

BOOKKEEPING = f"""
CREATE TABLE sources (id INTEGER PRIMARY KEY, path TEXT NOT NULL, progress TEXT NOT NULL);
CREATE TABLE state (fingerprint TEXT NOT NULL, followed TEXT NOT NULL, warnings TEXT NOT NULL, unread TEXT NOT NULL);
INSERT INTO state VALUES ('', '[]', '[]', '[]');
CREATE TABLE memory (rotations TEXT NOT NULL, refused TEXT NOT NULL, losses TEXT NOT NULL);
INSERT INTO memory VALUES ('{{}}', '{{}}', '[]');
{syslog_copies.TABLE}
"""
MAX_PASSES = 10  # enough for a pass at each step of two rotations: shift, rename, create, compress, remove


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
    def __init__(self, db: sqlite3.Connection, options: Options, progress: Progress, turn: Turn) -> None:
        self._db, self._options, self._progress = db, options, progress
        self._writer = Writer(db)
        self._reading = Reading(db, self._writer, progress, turn, ReadingOptions(*options[:3]))
        saved = (Source.from_json(text) for (text,) in db.execute("SELECT progress FROM sources"))
        self._sources = {source.id: source for source in saved}
        self._records_before = {source.id: source.total("records") for source in self._sources.values()}
        rotations, refused, losses = map(json.loads, db.execute("SELECT * FROM memory").fetchone())
        self._rotations, self._notes = Rotations(rotations), Notes(db, losses)
        self._refused: dict[str, list[str]] = refused

    def load(self) -> None:
        inventory, read_any = self._inventory(), False
        for _ in range(MAX_PASSES):
            self._rotations.watch(inventory)
            self._remember()
            done = Pass(inventory, self._sources, self._reading, self._refused)
            self._progress.expect(done.sizes())
            with closing(inventory):
                done.place(self._rotations)
            self._refused, read_any = done.refused, read_any or done.read_any
            with closing(inventory := self._inventory()):
                moved = done.moved(inventory)
            if not moved:
                break
        self._finish(done, moved)
        if read_any:
            records, unclassified = (
                sum(source.total(name) for source in done.placed.values()) for name in ("records", "unclassified")
            )
            self._progress.summary(len(done.placed), records, unclassified, done.not_loaded(), len(done.unread()))

    def _inventory(self) -> Inventory:
        watched = [*self._rotations.watched(), *(source.path for source in self._sources.values())]
        return Inventory(self._options.given, self._options.zone, watched)

    def _remember(self) -> None:
        memory = (self._rotations.save(), self._refused, self._notes.losses)
        self._db.execute("UPDATE memory SET rotations = ?, refused = ?, losses = ?", list(map(json.dumps, memory)))

    def _finish(self, done: Pass, moved: list[str]) -> None:
        if not done.placed:
            skipped = done.not_loaded()
            raise LoadError(
                f"Nothing could be read: {name_files(skipped)}." if skipped else "There are no files in those folders."
            )
        last_known = max(self._records_before, default=0)
        for source in self._sources.values():
            if done.placed.get(source.path) is not source:
                self._notes.add_loss(source, self._records_before.get(source.id, 0), last_known)
                self._reading.forget(source)
        for statement in schema.INDEXES.split(";"):
            self._db.execute(statement)
        syslog_copies.hide(self._db, done.placed.values())
        self._writer.drop_unused_streams()
        doubled = also_sent_by_otlp(self._db, done.placed.values())
        warnings = self._notes.write(done.inventory, done.placed, done.skipped, done.copies, doubled, moved)

        listing = done.inventory.listing  # as it was before the reading, so the next call sees what came since
        followed = [path for path in done.inventory.relatives if path in done.placed]
        listing.files.update({path: done.inventory.on_disk[path] for path in followed})
        state = (listing.fingerprint(), json.dumps(followed), json.dumps(warnings), json.dumps(done.unread()))
        self._db.execute("UPDATE state SET fingerprint = ?, followed = ?, warnings = ?, unread = ?", state)
        self._remember()
        self._db.commit()


class Pass:
    """Gives each file of an inventory a source that is read to its end, or a reason to have none."""

    def __init__(
        self, inventory: Inventory, sources: dict[int, Source], reading: Reading, refused: dict[str, list[str]]
    ) -> None:
        self.inventory = inventory
        self.placed: dict[str, Source] = {}
        self.skipped = dict(inventory.skipped)  # path -> why
        self.copies: dict[str, str] = {}  # path -> the original's
        self.read_any = False
        self._marks = {**inventory.files, **inventory.relatives}
        # Path -> its mark and why it cannot be read, since finding that out may take long.
        self.refused = {path: known for path, known in refused.items() if self._marks.get(path) == known[0]}
        self._sources, self._reading = sources, reading
        self._last_id = max(sources, default=0)
        self._vanished: list[str] = []
        # Both by `_likeness`, so that a file is compared with few others.
        self._unplaced: dict[tuple[str, bytes], list[Source]] = defaultdict(list)
        self._placed_alike: dict[tuple[str, bytes], list[Source]] = defaultdict(list)

    def place(self, rotations: Rotations) -> None:
        self._place_unchanged()
        # Known content claims its file first, so that a copy of it is seen to be one.
        families = {family(source.path) for alike in self._unplaced.values() for source in alike}
        for path in self._open_paths(self.inventory.files) + self._open_paths(self.inventory.relatives):
            if family(path) in families:
                self._take(path, known_only=True)
        unseen = rotations.unseen(self.inventory, self._open_paths(self.inventory.relatives))
        new = self._open_paths(self.inventory.files) + unseen
        plain = {
            path: size_in(self._marks[path]) for path in new if self._marks[path] == self.inventory.on_disk.get(path)
        }
        with self._reading.looking_ahead(plain, self.inventory.resource):
            for path in new:
                if path in self.refused:
                    self.skipped[path] = self.refused[path][1]
                else:
                    self._take(path, known_only=False)
        # No one asked for a copy that is outside the paths.
        self.copies = {path: original for path, original in self.copies.items() if path in self.inventory.files}

    def moved(self, now: Inventory) -> list[str]:
        """The files that have done more than grow since this pass's inventory."""
        before, after = self.inventory.on_disk, now.on_disk
        changed = [path for path in before.keys() & after.keys() if before[path] != after[path]]
        replaced = [
            path for path in changed if not is_same_file(before[path], after[path]) or not self._is_intact(path, now)
        ]
        moved = {*self._vanished, *(before.keys() ^ after.keys()), *replaced}
        return sorted(path for path in moved if not is_segment(path))  # those come and go, and are never renamed

    def sizes(self) -> dict[str, int]:
        """Of the files that may have something to be read."""
        sources = (s for s in self._sources.values() if s.finished and not s.lacks(self._reading.window))
        changed = self.inventory.files.items() - {(source.path, source.mark) for source in sources}
        return {path: size_in(mark) for path, mark in changed if path not in self.refused}

    def unread(self) -> list[Span]:
        """The times of which records may still be missing."""
        backlogs = filter(None, (source.backlog for source in self.placed.values()))
        return [(backlog.since, backlog.until) for backlog in backlogs]

    def not_loaded(self) -> dict[str, str]:
        return {**self.skipped, **{path: copy_of(original) for path, original in self.copies.items()}}

    def _place_unchanged(self) -> None:
        """These need not be opened. That goes for a renamed file too, and a rotation may rename all of a log's."""
        changed = self._marks.items() - {(source.path, source.mark) for source in self._sources.values()}
        paths = {(family(path), without_ctime(mark)): path for path, mark in changed}
        for source in self._sources.values():
            if self._marks.get(source.path) != source.mark and source.finished:
                path = paths.get((family(source.path), without_ctime(source.mark)), source.path)
                if path != source.path:  # under the same name, a new ctime may be all that shows of an edit
                    self._reading.rename(source, path, self._marks[path])
            is_done = source.finished and not source.lacks(self._reading.window)
            if self._marks.get(source.path) == source.mark and is_done and source.path not in self.placed:
                self._place(source)
            else:
                self._unplaced[_likeness(source.path, bytes.fromhex(source.head))].append(source)

    def _is_intact(self, path: str, now: Inventory) -> bool:
        if path not in self.placed:
            return True
        with suppress(OSError, Unreadable), closing(now.open(path)) as file:
            return self.placed[path].is_in(file)
        return False

    def _open_paths(self, marks: dict[str, str]) -> list[str]:
        """The paths that are still to be decided, originals first."""
        return sorted((path for path in marks if path not in self.placed and path not in self.copies), key=self._rank)

    def _rank(self, path: str) -> tuple[bool, int, str]:
        return bool(self.inventory.bundle_of(path)), len(path), path  # rotation and compression lengthen a name

    def _place(self, source: Source) -> None:
        self.placed[source.path] = source
        if source.head:
            self._placed_alike[_likeness(source.path, bytes.fromhex(source.head))].append(source)

    def _take(self, path: str, known_only: bool) -> None:
        """Read what is new in a file."""
        source = None
        try:
            with closing(self.inventory.open(path)) as file:
                source = self._recognise(file) if known_only else self._begin(file)
                if source is None:
                    return
                self._reading.read(source, file, self.inventory.resource(path))
        except (OSError, Unreadable, RecursionError) as error:  # the last from JSON at the very limit of nesting
            if source:
                self._reading.forget(self._sources.pop(source.id))
            if isinstance(error, FileNotFoundError):
                self._vanished.append(path)  # the next pass finds where it went
            elif not known_only:
                self.skipped[path] = reason_of(error)
                if isinstance(error, Unreadable):
                    self.refused[path] = [self._marks[path], str(error)]
            return
        self._place(source)
        self.read_any = True

    def _recognise(self, file: LogFile) -> Source | None:
        """The source that this file continues. The file is left where that has been read to."""
        unplaced = self._unplaced[_likeness(file.path, file.head)]
        alike = [source for source in unplaced if source.offset and family(source.path) == family(file.path)]
        own = [source for source in alike if source.path == file.path]
        # A file that changed under its own name without growing was edited, perhaps in the middle.
        found = next((s for s in own if (s.mark == file.mark or s.size != file.size) and s.is_in(file)), None)
        renamed = [source for source in alike if source.path != file.path]
        if found is None and renamed and not self._is_copy(file):
            found = next((source for source in renamed if source.is_in(file)), None)
        if found:
            unplaced.remove(found)
        return found

    def _begin(self, file: LogFile) -> Source | None:
        if self._is_copy(file):
            return None
        self._last_id += 1
        source = self._sources[self._last_id] = Source(id=self._last_id)
        return source

    def _is_copy(self, file: LogFile) -> bool:
        """Whether a placed file has all that this one has. One that has only a part of it gives way to it."""
        alike = self._placed_alike[_likeness(file.path, file.head)]
        for other in [other for other in alike if self._may_be_copies(file.path, other.path)]:
            if other.head.startswith(file.head.hex()):
                length = file.length()
                with closing(self.inventory.open(other.path)) as original:
                    opening, ending = original.head, original.bytes_before(length)
                if opening.startswith(file.head) and ending == file.bytes_before(length):
                    self.copies[file.path] = other.path
                    return True
            # A live log may hold no more than the header that its rotated files open with, and is no copy of them.
            is_live = family(other.path) == family(file.path) and self._rank(other.path) < self._rank(file.path)
            if not is_live and other.is_in(file):
                alike.remove(self.placed.pop(other.path))
                self.copies[other.path] = file.path
        return False

    def _may_be_copies(self, path: str, other: str) -> bool:
        """As in the middle of a rotation, or when a zip lies beside what was unpacked from it."""
        return family(path) == family(other) or self.inventory.bundle_of(path) != self.inventory.bundle_of(other)


def _likeness(path: str, head: bytes) -> tuple[str, bytes]:
    """What all the names and all the lengths of one content have in common."""
    return base_name(path), head.partition(b"\n")[0]
