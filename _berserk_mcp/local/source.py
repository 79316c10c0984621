"""What is known of one file's content: how far it has been read, and what was passed over on the way."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from .logfile import EDGE_BYTES, LogFile
from .schema import EARLIEST, LATEST, Span, overlap
from .writer import Written

_MAX_STREAMS = 500  # a file's streams are saved with its progress, up to this many


class Backlog(NamedTuple):
    """A stretch of a file that was only skimmed. The records after it, the tail, are stored."""

    since: int  # all its records lie between these times
    until: int
    lines: int
    most_records: int
    last_step: int  # the offset of the step in which the tail begins
    tail_line: int
    layout: str  # as JSON, when it was skimmed
    behind: str  # the source that reads it in order, as JSON


class Source:
    """How far a file has been read, and all that is needed to go on. Saved as JSON."""

    def __init__(self, id: int, **saved: Any) -> None:
        self.id = id
        self.path = self.mark = ""
        self.start_over({})
        vars(self).update(saved)

    def start_over(self, calendar: dict[str, Any]) -> None:
        self.finished = False
        self.size = self.offset = 0  # on disk, and read after decompression
        self.head = self.edge = ""  # in hex: the first bytes, and those before `offset`
        self.encoding = ""
        self.decoder: list[Any] | None = None
        self.layout: dict[str, Any] | None = None
        self.calendar = calendar
        self.held = ""
        self.line = 1  # the number of the first held line
        self.last_time: int | None = None
        self.earliest, self.latest = LATEST, EARLIEST  # of its records, with any that were provisional
        self.opens_with_time = self.ends_with_time = False  # whether the first and the last record state their own
        self.streams: list[int] | None = []  # None if there are too many
        self.first_id = self.provisional_id = self.last_id = 0
        self.settled = {"records": 0, "unclassified": 0}
        self.provisional = dict(self.settled)
        self.settled_notes: dict[str, str] = {}
        self.notes: dict[str, str] = {}  # those, and the ones that more lines may put right
        self.backlog: Backlog | None = None

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Source:
        source = cls(**json.loads(text))
        source.backlog = source.backlog and Backlog(*source.backlog)
        return source

    def go_back(self) -> None:
        """To where its backlog has been read to."""
        vars(self).update(vars(self.behind()), path=self.path, mark=self.mark)

    def behind(self) -> Source:
        """The source that reads its backlog in order."""
        source = Source.from_json(self.backlog.behind) if self.backlog else self
        source.id = self.id
        return source

    def lacks(self, window: Span) -> bool:
        """Whether its backlog may hold a record of the window."""
        return self.backlog is not None and overlap((self.backlog.since, self.backlog.until), window)

    def most_records(self) -> int:
        """Its records, with as many as a backlog may hold."""
        return self.total("records") + (self.backlog.most_records if self.backlog else 0)

    def total(self, name: str) -> int:
        return self.settled[name] + self.provisional[name]

    def is_in(self, file: LogFile) -> bool:
        """Whether the file opens with what has been read. If so, it is left at the end of that."""
        return file.head.hex().startswith(self.head) and file.bytes_before(self.offset) == bytes.fromhex(self.edge)

    def advance(self, data: bytes) -> None:
        if self.offset < EDGE_BYTES:
            self.head += data[: EDGE_BYTES - self.offset].hex()
        self.offset += len(data)
        self.edge = (self.edge + data[-EDGE_BYTES:].hex())[-2 * EDGE_BYTES :]

    def move_past(self, lines: int, held: str) -> None:
        """The reader has had so many more lines, and now holds this text back."""
        self.line += self.held.count("\n") + lines - held.count("\n")
        self.held = held

    def cover(self, written: Written) -> None:
        self.earliest, self.latest = min(self.earliest, written.earliest), max(self.latest, written.latest)
        if self.streams is not None:
            streams = written.streams.union(self.streams)
            self.streams = sorted(streams) if len(streams) <= _MAX_STREAMS else None
