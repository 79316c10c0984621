"""What is amiss with the files, each with the records that it may concern, so that only their answers are warned."""

from __future__ import annotations

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..core.windows import DAY
from ..core.wording import counted
from ..receiver.segments import is_segment
from .formats.names import base_name
from .formats.records import compact
from .formats.stanzas import PACKAGE_LIST
from .inventory import Inventory, family
from .listing import DOCUMENT
from .logfile import BINARY
from .report import copy_of, file_label, warnings_for
from .schema import EARLIEST, LATEST, LOG
from .source import Source
from .writer import storable

LOSS_SECONDS = 600  # about a conversation: the question that a loss affects may not be the next one
_ZONES_APART = 2 * DAY  # more than any two zones
_MAX_RESOURCES = 100  # a file with more is taken to concern all
_UNDATED = ("NoTimes", "NoDates", "AmbiguousDates")
# These put no record in doubt but those that were stored, at the times that they were given.
_OF_STORED_RECORDS = ("UnknownLevels", "AmbiguousLevels", "BytesReplaced", "LogsDoubled", "UnknownZone", *_UNDATED)
# Binary files that may hold the records of any service. Others are images, programs, core dumps and the like.
_BINARY_TELEMETRY = (
    *(".journal", ".journal~", ".evtx", ".evt", ".etl", ".pb", ".binpb", ".proto", ".otlp", ".bin", ".parquet"),
    *(".avro", ".orc", ".db", ".sqlite", ".xlsx", ".7z", ".rar", ".cab", ".lz4", ".br", ".z", ".sz"),
)
# A Linux host's tables of logins. Its text logs tell of the same logins.
_LOGIN_TABLES = ("wtmp", "btmp", "utmp", "lastlog", "lastlog2", "faillog", "tallylog")


class Reach(NamedTuple):
    """The records that a note may concern. By default, all."""

    resources: list[str] | None = None  # only logs, of these resources
    first: int = EARLIEST
    last: int = LATEST


class Note(NamedTuple):
    kind: str  # a key of WARNINGS
    path: str
    detail: str
    reach: Reach


class Loss(NamedTuple):
    """A source that no file holds any more."""

    last_known: int  # sources with a higher id were begun since it was last seen
    path: str
    head: str
    records: int
    noticed: float
    resources: list[str] | None
    last: int


class Notes:
    def __init__(self, db: sqlite3.Connection, losses: list[list[Any]]) -> None:
        self._db = db
        self.losses = [loss for loss in map(Loss._make, losses) if time.time() - loss.noticed < LOSS_SECONDS]

    def add_loss(self, source: Source, records: int, last_known: int) -> None:
        """Call this while the source's records are still stored."""
        if records and not is_segment(source.path):  # a spool drops its oldest, and the server says so
            resources, _, last = self._stored(source)
            self.losses.append(Loss(last_known, source.path, source.head, records, time.time(), resources, last))

    def write(
        self,
        inventory: Inventory,
        placed: Mapping[str, Source],
        skipped: Mapping[str, str],
        copies: Mapping[str, str],
        doubled: list[str],
        moved: list[str],
    ) -> list[tuple[str, str]]:
        """Replace the table of notes, and return the warnings for an answer that may concern any record."""
        # The shortest name comes last, and so stands for its family.
        by_length = sorted(placed, key=len, reverse=True) if skipped or moved else []
        live = {family(path): placed[path] for path in by_length if placed[path].streams}
        missing = list(self._losses(placed))
        for path, why in skipped.items():
            if not _is_on_every_host(path, why):
                missing.append(Note("FilesSkipped", path, why, self._unread(inventory, path, why, live)))
        for path in moved:
            missing.append(Note("FilesMoving", path, "", Reach(self._unread(inventory, path, "", live).resources)))
        # A question about all the data has a window that opens with the first record that was loaded.
        opening = min(source.earliest for source in placed.values())
        notes = [note._replace(reach=note.reach._replace(last=max(note.reach.last, opening))) for note in missing]
        for path, source in placed.items():
            for kind, detail in source.notes.items():
                notes.append(Note(kind, path, detail, self._reach(kind, source, inventory)))
        notes += [Note("LogsDoubled", path, "", self._stored(placed[path])) for path in doubled]
        for path, original in copies.items():
            reach = self._stored(placed[original]) if original in placed else Reach()
            notes.append(Note("FilesSkipped", path, copy_of(original), reach))
        if not any(source.total("records") for source in placed.values()):
            notes += [Note("NoRecords", path, "", Reach()) for path in placed if not is_segment(path)]
        return self._save(sorted(notes, key=lambda note: note.path))

    def _save(self, notes: list[Note]) -> list[tuple[str, str]]:
        labels: dict[str, list[str]] = defaultdict(list)
        self._db.execute("DELETE FROM notes")
        for number, (kind, path, detail, reach) in enumerate(notes):
            labels[kind].append(label := file_label(path, detail))
            bags: Sequence[str | None] = reach.resources or (None,)
            rows = [(number, kind, label, bag, reach.first, reach.last) for bag in bags]
            self._db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?)", rows)
        return warnings_for(labels)

    def _reach(self, kind: str, source: Source, inventory: Inventory) -> Reach:
        stored = self._stored(source)
        if kind in _OF_STORED_RECORDS:
            return stored
        if kind == "LinesUnclassified":  # only between two times that were understood is their own time known
            first = stored.first if source.opens_with_time else EARLIEST
            return Reach(stored.resources, first, stored.last if source.ends_with_time else LATEST)
        return Reach(self._sole_resource(source, inventory))  # what was not read may be from any time

    def _stored(self, source: Source) -> Reach:
        resources = self._resources(source)
        if not source.notes.keys().isdisjoint(_UNDATED) or source.earliest > source.latest:
            return Reach(resources)
        slack = _ZONES_APART if "UnknownZone" in source.notes else 0
        return Reach(resources, max(EARLIEST, source.earliest - slack), min(LATEST, source.latest + slack))

    def _resources(self, source: Source) -> list[str] | None:
        streams = self._db.execute(
            "SELECT DISTINCT signal, bag FROM streams s JOIN resources b ON b.id = resource"
            f" WHERE s.id IN ({','.join(map(str, source.streams or ()))})"
        ).fetchall()
        only_logs = all(signal == LOG for signal, _ in streams)
        return [bag for _, bag in streams] if only_logs and 0 < len(streams) <= _MAX_RESOURCES else None

    def _sole_resource(self, source: Source, inventory: Inventory) -> list[str] | None:
        """Where no record names a service or a host of its own, those that were not read will not either."""
        resources = self._resources(source)
        return resources if resources == [storable(compact(inventory.resource(source.path)))] else None

    def _unread(self, inventory: Inventory, path: str, why: str, live: Mapping[tuple[str, str], Source]) -> Reach:
        """A file that was not read is judged by another file of its log, or else by its kind."""
        resources = None
        if why == DOCUMENT:
            resources = [storable(compact(inventory.resource(path)))]
        elif family(path) in live:
            resources = self._sole_resource(live[family(path)], inventory)
        elif why == BINARY and not path.lower().endswith(_BINARY_TELEMETRY):
            resources = [storable(compact(inventory.resource(path)))]
        # Nothing in a file is from after its last change. A folder's time says nothing of its files'.
        mark = inventory.on_disk.get(path)
        return Reach(resources, last=min(LATEST, int(mark.split()[1]) + _ZONES_APART) if mark else LATEST)

    def _losses(self, placed: Mapping[str, Source]) -> Iterator[Note]:
        """Content that was edited, touched or moved out of its family is read again, as a later source."""
        losses, self.losses = self.losses, []
        for loss in losses:
            later = [s for s in placed.values() if s.id > loss.last_known and s.head.startswith(loss.head)]
            lost = loss.records - max((source.most_records() for source in later), default=0)
            if lost > 0 or any(source.backlog for source in later):  # that may prove to have fewer
                self.losses.append(loss)
            if lost > 0:
                yield Note("RecordsGone", loss.path, counted(lost, "record"), Reach(loss.resources, last=loss.last))


def _is_on_every_host(path: str, why: str) -> bool:
    """Whether a skipped file is one that /var/log always has. A warning of those would come with every answer."""
    name = base_name(path).removesuffix(".db")
    return why == PACKAGE_LIST or name == "README" or (why == BINARY and name in _LOGIN_TABLES)
