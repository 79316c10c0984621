"""A place in an open file, from which its text is taken in steps."""

from __future__ import annotations

from datetime import tzinfo
from typing import NamedTuple

from .decoding import LineDecoder
from .formats.dating import Calendar
from .formats.records import Origin
from .logfile import LogFile
from .parsing import Parsing
from .schema import LATEST
from .source import Source

STEP_BYTES = 256 * 1024  # also the sample that a file's layout is learned from
_LONG_LINE_BYTES = 2 * 1024 * 1024  # only a step that ends a line can be skimmed, so one grows up to this to do so


class ReadingOptions(NamedTuple):
    zone: tzinfo | None  # None is local time
    encoding: str | None
    date_order: str | None


class Cursor:
    """A source while its file is open at `source.offset`."""

    def __init__(
        self, source: Source, file: LogFile, resource: dict[str, str], options: ReadingOptions, may_restart: bool
    ) -> None:
        calendar = Calendar(options.zone, options.date_order, file.path, file.modified, source.calendar, may_restart)
        self.source, self.file, self.origin = source, file, Origin(resource, calendar, source.settled_notes)
        self.decoder = LineDecoder(source.encoding, source.decoder)
        self.parsing = Parsing(source, self.origin)
        self.unused = b""  # read from the file, and beyond `source.offset`

    def next_step(self, stop: int = LATEST) -> bytes:
        data, self.unused = self.unused, b""
        if data:
            return data
        room = stop - self.source.offset
        # Reading as much as is held keeps the cost of one long document linear.
        data = more = self.file.read(min(room, max(STEP_BYTES, len(self.source.held))))
        while more and len(data) < _LONG_LINE_BYTES and b"\n" not in more and b"\r" not in more:
            more = self.file.read(min(room - len(data), STEP_BYTES))
            data += more
        return data

    def has_whole_step(self) -> bool:
        self.unused = self.next_step()
        return len(self.unused) >= STEP_BYTES

    def lines(self, data: bytes) -> str:
        text = self.decoder.lines(data)
        if text and self.source.layout is None:
            self.parsing.learn(text + self.decoder.rest())
        return text

    def note_place(self) -> None:
        self.source.decoder, self.source.calendar = self.decoder.save(), self.origin.calendar.save()

    def close(self) -> None:
        self.parsing.close()
