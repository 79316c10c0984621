"""One reader for each family of log formats.

A layout is what was learned about a file from its first lines. It is plain JSON, because it is saved with the file's
progress: lines appended later are read in the same way as the ones before.
"""

from __future__ import annotations

from collections.abc import Callable

from ...telemetry import trace_ids
from . import documents, learning, lines, stanzas, tables, wrappers
from .dialects import DIALECTS
from .exports import marks, scrapes
from .records import Json, Origin, Reader, Record
from .wording import as_displayed


def _printed(layout: Json, origin: Origin) -> Reader:
    from .exports.printed import Printed

    return Printed(layout, origin, _choose_for_lines, _reader)


_READERS: dict[str, Callable[[Json, Origin], Reader]] = {
    "documents": documents.Documents,
    "printed": _printed,
    "scrapes": scrapes.Scrapes,
    "wrapped": wrappers.Wrapped,
    "stanzas": stanzas.Stanzas,
    "table": tables.Table,
    "w3c": tables.W3c,
    "lines": lines.Lines,
}


def choose_layout(sample: str) -> Json:
    if marks.is_marked(sample):
        from .exports import printed

        if layout := printed.learn(sample):
            return layout
    rows = as_displayed(sample).split("\n")
    special = documents.learn(rows) or scrapes.learn(rows) or wrappers.learn(rows) or stanzas.learn(rows)
    return special or tables.learn(rows) or learning.learn(rows)


def make_reader(layout: Json, origin: Origin) -> Reader:
    return _WithFullTraceIds(_reader(layout, origin))


def reads_apart(layout: Json) -> bool:
    """Whether a new reader may take over in mid-file at no loss. That of an export links distant records."""
    return layout["family"] not in ("printed", "scrapes") and layout.get("dialect") in (None, *DIALECTS)


def _choose_for_lines(sample: str) -> Json:
    rows = as_displayed(sample).split("\n")
    return wrappers.learn(rows) or learning.learn(rows)


def _reader(layout: Json, origin: Origin) -> Reader:
    return _READERS[layout["family"]](layout, origin)


class _WithFullTraceIds:
    """Queries join records by their trace id, so every format must spell it alike."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        records, held = self._reader.read(text, line, final)
        for record in records:
            if record.trace_id and len(record.trace_id) < trace_ids.DIGITS:
                record.trace_id = trace_ids.in_full(record.trace_id)
        return records, held
