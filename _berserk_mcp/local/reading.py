"""Reads one file into the store, in steps that a later run can carry on from.

A reader holds back the text of the last record, which later lines may continue. At the end of the file that text is
stored as provisional records; when the file grows they are deleted and the text is read again with what follows.

Steps that lie outside the window are only skimmed, and become the file's backlog. The tail after it is provisional in
the same way: it answers while the backlog is read, and is then deleted and read again in its turn. So a store ends up
the same whatever was asked first.
"""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from ..core.wording import counted
from ..receiver.segments import is_segment
from . import syslog_copies
from .backlogs import skim
from .batch import Batch
from .cursor import Cursor, ReadingOptions
from .formats.dating import Misdated
from .head_starts import HeadStarts
from .logfile import LogFile
from .report import Progress
from .schema import LATEST
from .source import Source
from .turns import GaveWay, Turn
from .writer import Writer, storable

RELEARN_BYTES = 32 * 1024  # a file this small may not have shown its layout yet, so it is read again when it grows
COMMIT_SECONDS = 2.0  # the most work that a killed load loses
_STRAY_SHARE = 0.02  # fewer unclassified lines than this are worth no warning on every answer
_MAX_ATTEMPTS = 4  # enough to rule out two date orders and then move the first day, or to read skipped stamps
_SKIM_ATTEMPTS = 2  # the first step may have to be read for its year, or for the record that was held back
_SHORT_TAIL = 0.25  # of the backlog's lines. Skimming anew means reading the tail again, so it must be short.


class _Replaced(Exception):
    """The file no longer opens with what has been read of it."""


class Reading:
    def __init__(
        self, db: sqlite3.Connection, writer: Writer, progress: Progress, turn: Turn, options: ReadingOptions
    ) -> None:
        self._db, self._writer, self._progress, self._turn, self._options = db, writer, progress, turn, options
        self.window = turn.window
        self._committed = time.monotonic()
        self._is_store_current = True
        self._head_starts: HeadStarts | None = None

    @contextmanager
    def looking_ahead(self, sizes: Mapping[str, int], resource_of: Callable[[str], dict[str, str]]) -> Iterator[None]:
        """Around the reading of these new files, in this order."""
        window = None if self._turn.is_for_all_time else self.window
        with closing(HeadStarts(sizes, resource_of, self._options, window)) as self._head_starts:
            yield

    def read(self, source: Source, file: LogFile, resource: dict[str, str]) -> None:
        """Read on from `source.offset`, where `file` stands. `resource` is what the file's path says."""
        if (source.path, source.mark) != (file.path, file.mark):
            self._outdate_store()
            source.path, source.mark, source.finished = file.path, file.mark, False
        if source.offset < RELEARN_BYTES:
            self._restart(source, file, {})
            if self._head_starts and (begun := self._head_starts.take(file)):
                vars(source).update(vars(begun.source), id=source.id)
                for batch in begun.batches:
                    source.last_time = self._write(source, file, batch, source.settled)
        for attempts_left in reversed(range(_MAX_ATTEMPTS)):
            try:
                return self._attempt(source, file, resource, may_restart=attempts_left > 0)
            except Misdated as error:
                self._restart(source, file, error.lesson)
            except _Replaced:  # the next pass sees that too
                source.finished = False
                return self._save(source)
        return None

    def rename(self, source: Source, path: str, mark: str) -> None:
        self._outdate_store()
        source.path, source.mark = path, mark
        self._save(source)

    def forget(self, source: Source) -> None:
        self._outdate_store()
        self._writer.delete(source.id, source.first_id, source.last_id)
        syslog_copies.note_deleted(self._db, source)
        self._db.execute("DELETE FROM sources WHERE id = ?", (source.id,))

    def _outdate_store(self) -> None:
        """Before any change but the reading of a backlog, during which other windows can still be answered."""
        if self._is_store_current:
            self._db.execute("UPDATE state SET fingerprint = ''")
            self._is_store_current = False

    def _restart(self, source: Source, file: LogFile, calendar: dict[str, Any]) -> None:
        self.forget(source)
        source.start_over(calendar)
        source.encoding = file.text_encoding(self._options.encoding)

    def _attempt(self, source: Source, file: LogFile, resource: dict[str, str], may_restart: bool) -> None:
        def cursor(source: Source) -> closing[Cursor]:
            if file.offset != source.offset and not source.is_in(file):
                raise _Replaced
            return closing(Cursor(source, file, resource, self._options, may_restart))

        may_skim = not self._turn.is_for_all_time
        if (backlog := source.backlog) and source.lacks(self.window):
            may_skim = may_skim and source.line - backlog.tail_line < _SHORT_TAIL * backlog.lines
            if not may_skim:
                with cursor(source.behind()) as behind:
                    self._read_steps(behind, source, stop=backlog.last_step)
            self._drop_tail(source)
        with cursor(source) as place:
            self._read_on(place, may_skim and not source.backlog)
        # The tail changed the layout. Read in order, the backlog might have changed it first, and differently.
        if source.backlog and json.dumps(source.layout) != source.backlog.layout:
            self._drop_tail(source)
            with cursor(source) as place:
                self._read_on(place, may_skim=False)
        source.finished = True
        self._save(source)
        self._progress.update(file.path, 1)
        if self._turn.is_over():
            self._give_way()

    def _give_way(self) -> None:
        self._db.commit()
        raise GaveWay

    def _drop_tail(self, source: Source) -> None:
        if backlog := source.backlog:
            self._outdate_store()
            self._writer.delete(source.id, source.first_id, source.last_id, backlog.tail_line)
            syslog_copies.note_deleted(self._db, source)
            source.go_back()

    def _read_on(self, cursor: Cursor, may_skim: bool) -> None:
        source, file, origin = cursor.source, cursor.file, cursor.origin
        self._outdate_store()
        if source.provisional["records"]:
            tail_line = source.backlog.tail_line if source.backlog else 0
            self._writer.delete(source.id, source.provisional_id, source.last_id, tail_line)
        source.finished, source.size, source.provisional = False, file.size, dict.fromkeys(source.settled, 0)
        for _ in range(_SKIM_ATTEMPTS if may_skim else 0):
            if skim(cursor, self.window, lambda: self._progress.update(file.path, file.share_read())):
                break
            self._read_steps(cursor, source, stop=source.offset + len(cursor.unused))
        self._read_steps(cursor, source)

        source.provisional_id = self._writer.last_id() + 1
        last_time = source.last_time
        notes = source.notes = origin.notes = dict(source.settled_notes)
        # A spool's line that has no end yet was not acknowledged: it is being written, or its writer was killed.
        if not is_segment(file.path) and (source.held or cursor.decoder.rest()):
            cursor.parsing.learn(cursor.decoder.rest())
            last_time = self._write(source, file, cursor.parsing.finish(cursor.decoder.rest()), source.provisional)
        origin.calendar.check_end()
        notes.update(origin.calendar.notes())
        if last_time is None and source.total("records"):
            notes["NoTimes"] = ""
        elif source.total("unclassified") > _STRAY_SHARE * source.most_records():
            notes["LinesUnclassified"] = counted(source.total("unclassified"), "line")
        if cursor.decoder.replaced:
            notes["BytesReplaced"] = counted(cursor.decoder.replaced, "place")
        if file.damage:
            notes["FilesDamaged"] = file.damage

    def _read_steps(self, cursor: Cursor, owner: Source, stop: int = LATEST) -> None:
        """Read up to an offset. The cursor's source is `owner`, or the one that reads its backlog."""
        source = cursor.source

        def store(batches: Iterable[Batch]) -> None:
            for batch in batches:
                source.last_time = self._write(source, cursor.file, batch, source.settled)
                owner.last_id = max(owner.last_id, source.last_id)
                owner.first_id = min(owner.first_id, source.first_id or owner.first_id)

        def settle() -> None:
            store(cursor.parsing.drain())
            cursor.note_place()
            if source is not owner and owner.backlog:
                owner.backlog = owner.backlog._replace(behind=source.to_json())

        while data := cursor.next_step(stop):
            source.advance(data)
            if fresh := cursor.lines(data):
                store(cursor.parsing.feed(fresh))
            self._progress.update(cursor.file.path, cursor.file.share_read())
            gives_way = self._turn.is_over()
            if gives_way or self._is_commit_due():
                settle()
                self._save(owner)
            if gives_way:
                self._give_way()
        settle()

    def _write(self, source: Source, file: LogFile, batch: Batch, tally: dict[str, int]) -> int | None:
        """Store records, giving those without a time a neighbour's. Return the last time that the file stated."""
        times = batch.columns["time"]
        stated = source.last_time
        if not times:
            return stated
        if not source.total("records"):
            source.opens_with_time = times[0] is not None
        source.ends_with_time = times[-1] is not None
        stated = _fill_in(times, stated, file.modified) if None in times else times[-1]
        written = self._writer.write(source.id, batch)
        source.cover(written)
        syslog_copies.note_written(self._db, source, written)
        source.last_id = self._writer.last_id()
        source.first_id = min(source.first_id or LATEST, source.last_id - len(times) + 1)  # ids are used again
        tally["records"] += len(times)
        tally["unclassified"] += batch.unclassified
        return stated

    def _is_commit_due(self) -> bool:
        return time.monotonic() - self._committed > COMMIT_SECONDS

    def _save(self, source: Source) -> None:
        row = (source.id, storable(source.path), source.to_json())
        self._db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?)", row)
        if self._is_commit_due():
            self._db.commit()
            self._committed = time.monotonic()


def _fill_in(times: list[int | None], stated: int | None, modified: int) -> int | None:
    """Replace each None with the time before it, or else the first after. Return the last that was stated."""
    if stated is None:
        stated = next((each for each in times if each is not None), None)
    for place, each in enumerate(times):
        if each is None:
            times[place] = modified if stated is None else stated
        else:
            stated = each
    return stated
