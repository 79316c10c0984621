"""Passes over the part of a file that lies outside a window, and notes it as the file's backlog."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from .cursor import Cursor
from .decoding import LineDecoder
from .formats.skimming import Skimmed, Skimmer, Step, skimmers
from .schema import EARLIEST, LATEST, Span, overlap
from .source import Backlog
from .writer import Written


def skim(cursor: Cursor, window: Span, on_step: Callable[[], None]) -> bool:
    """Pass over steps for as long as all of them together lie outside the window. False if there is none."""
    source = cursor.source
    if not cursor.has_whole_step():
        return False
    cursor.note_place()
    behind, first_line = source.to_json(), source.line
    stretch, last_step, more_records = _Stretch(cursor, window), None, 0
    while data := cursor.next_step():
        decoder_before = cursor.decoder.save()
        fresh = cursor.lines(data)
        step = Step(source.held, source.line, fresh, fresh.count("\n"))
        skimmed = stretch.extend(step) if fresh else None
        if not skimmed:
            cursor.unused, cursor.decoder = data, LineDecoder(source.encoding, decoder_before)
            break
        last_step, more_records = source.offset, more_records + skimmed.more_records
        source.advance(data)
        source.move_past(step.fresh_lines, skimmed.held)
        on_step()
    if last_step is None:
        return False
    lines = source.line - first_line
    source.backlog = Backlog(
        since=stretch.earliest,
        until=stretch.latest + 1,
        lines=lines,
        most_records=lines + more_records,
        last_step=last_step,
        tail_line=source.line,
        layout=json.dumps(source.layout),
        behind=behind,
    )
    source.cover(Written(set(), stretch.earliest, stretch.latest))
    return True


class _Stretch:
    """The times of the steps that have been passed over."""

    def __init__(self, cursor: Cursor, window: Span) -> None:
        self._source, self._origin, self._window = cursor.source, cursor.origin, window
        time = cursor.source.last_time  # which the first records get if they have none
        self.earliest, self.latest = (LATEST, EARLIEST) if time is None else (time, time)
        self._skimmers: Iterator[Skimmer] | None = None
        self._skimmer: Skimmer | None = None

    def extend(self, step: Step) -> Skimmed | None:
        """Add a step, unless the stretch might then reach into the window."""
        source, calendar = self._source, self._origin.calendar
        if self._skimmers is None:
            self._skimmers = skimmers(source.layout or {}, self._origin, step.fresh, source.last_time is not None)
            self._skimmer = next(self._skimmers, None)
        while self._skimmer:
            calendar_before = calendar.state()
            if skimmed := self._skimmer.skim(step):
                earliest, latest = min(self.earliest, skimmed.since), max(self.latest, skimmed.until)
                if not overlap((earliest, latest + 1), self._window):
                    self.earliest, self.latest = earliest, latest
                    return skimmed
            calendar.restore(calendar_before)
            self._skimmer = next(self._skimmers, None)
        return None
