"""One reader for each family of log formats.

A layout is what was learned about a file from its first lines. It is plain JSON, because it is saved with the file's
progress: lines appended later are read in the same way as the ones before.
"""

from __future__ import annotations

from collections.abc import Callable

from . import documents, lines, stanzas, tables, wrappers
from .records import Json, Origin, Reader
from .wording import as_displayed

_READERS: dict[str, Callable[[Json, Origin], Reader]] = {
    "documents": documents.Documents,
    "wrapped": wrappers.Wrapped,
    "stanzas": stanzas.Stanzas,
    "table": tables.Table,
    "w3c": tables.W3c,
    "lines": lines.Lines,
}


def choose_layout(sample: str) -> Json:
    rows = as_displayed(sample).split("\n")
    special = documents.learn(rows) or wrappers.learn(rows) or stanzas.learn(rows) or tables.learn(rows)
    return special or lines.learn(rows)


def make_reader(layout: Json, origin: Origin) -> Reader:
    return _READERS[layout["family"]](layout, origin)
