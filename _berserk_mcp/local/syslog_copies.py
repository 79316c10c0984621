"""Counts once a line that rsyslog wrote both to a general file, such as `syslog`, and to one beside it, as `cron.log`.

The copy is hidden by negating its stream, which no query then finds. It is not deleted, because it must count again
when the general file is rotated away before its own is.
"""

from __future__ import annotations

import os
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from .formats.names import base_name
from .source import Source
from .writer import Written

# The times at which a stream has gained or lost syslog lines since the last `hide`. NULL stands for every stream.
TABLE = "CREATE TABLE uncompared (stream INTEGER, first INTEGER NOT NULL, last INTEGER NOT NULL);"
_GENERAL_FILES = ("syslog", "messages")  # where both have a line, the first one's counts
_SYSLOG_FORMS = frozenset({"syslog", "syslog-iso", "syslog-5424"})


class _File(NamedTuple):
    folder: str
    rank: int  # the lowest that has a line keeps it


def note_written(db: sqlite3.Connection, source: Source, written: Written) -> None:
    if _is_syslog(source):
        rows = [(stream, written.earliest, written.latest) for stream in written.streams]
        db.executemany("INSERT INTO uncompared VALUES (?, ?, ?)", rows)


def note_deleted(db: sqlite3.Connection, source: Source) -> None:
    if _is_syslog(source):
        streams: Collection[int | None] = source.streams or (None,)
        rows = [(stream, source.earliest, source.latest) for stream in streams]
        db.executemany("INSERT INTO uncompared VALUES (?, ?, ?)", rows)


def hide(db: sqlite3.Connection, sources: Collection[Source]) -> None:
    """Decide anew which records are copies, wherever that may have changed."""
    sources = list(filter(_is_syslog, sources))
    files = {source.id: _File(os.path.dirname(source.path), _rank(source)) for source in sources}
    changed = db.execute(
        "SELECT streams.id, min(first), max(last) FROM uncompared"
        " JOIN streams ON streams.id BETWEEN coalesce(stream, 0) AND coalesce(stream, 1 << 62) GROUP BY streams.id"
    ).fetchall()
    shared = _SharedStreams(sources)
    for stream, first, last in changed:
        where = "WHERE stream = ? AND time BETWEEN ? AND ?"
        db.execute(f"UPDATE records SET stream = -stream {where}", (-stream, first, last))
        if stream in shared:
            query = f"SELECT time, id, source, body, attributes FROM records {where} ORDER BY time"
            copies = [(record,) for record in _copies(db.execute(query, (stream, first, last)), files)]
            db.executemany("UPDATE records SET stream = -stream WHERE id = ?", copies)
    db.execute("DELETE FROM uncompared")


class _SharedStreams:
    """Those that files of different ranks have. Most of a host's lines are in no such stream, and need no look."""

    def __init__(self, sources: list[Source]) -> None:
        self._ranks: dict[int, set[int]] = defaultdict(set)
        self._ranks_with_any = {_rank(source) for source in sources if source.streams is None}
        for source in sources:
            for stream in source.streams or ():
                self._ranks[stream].add(_rank(source))

    def __contains__(self, stream: int) -> bool:
        return len(self._ranks[stream] | self._ranks_with_any) > 1


def _copies(rows: sqlite3.Cursor, files: dict[int, _File]) -> Iterator[int]:
    """The ids of the records whose line a more general file of the same folder has."""
    for _, at_one_time in groupby(rows, key=itemgetter(0)):
        alike: dict[tuple[str, str, str], list[tuple[int, int]]] = defaultdict(list)
        for _, record, source, body, attributes in at_one_time:
            if file := files.get(source):
                alike[file.folder, body, attributes].append((file.rank, record))
        for records in alike.values():
            lowest, _ = min(records)
            yield from (record for rank, record in records if rank > lowest)


def _is_syslog(source: Source) -> bool:
    return not _SYSLOG_FORMS.isdisjoint((source.layout or {}).get("fixed", ()))


def _rank(source: Source) -> int:
    name = base_name(source.path)
    return _GENERAL_FILES.index(name) if name in _GENERAL_FILES else len(_GENERAL_FILES)
