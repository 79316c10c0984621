"""Brings a store in line with the files, and records what is amiss with them.

A pass gives each file its source. Files may be rotated meanwhile, so they are listed again afterwards, and passes
follow until the files have done no more than grow. Only then is a source without a file known to be gone.
"""

from __future__ import annotations

import codecs
import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

from . import schema, syslog_copies
from .cursor import ReadingOptions
from .formats.dating import DATE_ORDERS
from .formats.times import find_zone
from .inventory import Inventory
from .listing import LoadError, Sources
from .notes import Notes
from .otlp_copies import also_sent_by_otlp
from .passes import Pass
from .reading import Reading
from .report import Progress, name_files
from .rotations import Rotations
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
    reading: ReadingOptions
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
        return cls(ReadingOptions(zone, sources.encoding, sources.date_order), sources.paths)


class Loader:
    def __init__(self, db: sqlite3.Connection, options: Options, progress: Progress, turn: Turn) -> None:
        self._db, self._options, self._progress = db, options, progress
        self._writer = Writer(db)
        self._reading = Reading(db, self._writer, progress, turn, options.reading)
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
        return Inventory(self._options.given, self._options.reading.zone, watched)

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
