"""Finds the log files whose lines also arrived by OTLP, as they do when a program logs both ways."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ..core.windows import SECOND
from .schema import LOG
from .source import Source

_SAMPLES = 32  # lines of a file; enough to notice one line in ten
_MOST_LOOKUPS = 100_000  # this runs after every change to the files, so many files and streams get fewer samples
_APART = SECOND  # a file may give whole seconds
_SHORTEST = 8  # characters; a shorter text is part of another by chance
_TEXTS_UNDER_ANOTHER_NAME = 3  # two programs may both say "started"
_MERGED = ("claude-code", "claude-code-desktop")  # their tools merge the sources, and count each event once

_LOG_STREAMS = f"""
    SELECT s.id, bag, (SELECT source FROM records WHERE stream = s.id LIMIT 1)
    FROM streams s JOIN resources b ON b.id = resource WHERE signal = {LOG}
"""
_LINE = "SELECT time, stream, body FROM records WHERE id = ? AND source = ? AND body <> ''"
# Either may be the longer: a file's record has its stack trace, and a Collector sends a line with its header.
_TWINS = f"""
    SELECT DISTINCT stream FROM records INDEXED BY by_stream
    WHERE stream IN ({{streams}}) AND time BETWEEN :time - {_APART} AND :time + {_APART} AND source IN ({{sources}})
    AND (body = :body OR min(length(body), length(:body)) >= {_SHORTEST} AND (instr(body, :body) OR instr(:body, body)))
"""


class _Line(NamedTuple):
    time: int
    stream: int
    body: str


def also_sent_by_otlp(db: sqlite3.Connection, sources: Collection[Source]) -> list[str]:
    """The paths of such files, judged by a sample of their lines."""
    otlp = {source.id for source in sources if (source.layout or {}).get("dialect") == "otlp"}
    files = [source for source in sources if source.id not in otlp and source.total("records")]
    if not otlp or not files:
        return []
    streams = db.execute(_LOG_STREAMS).fetchall()
    services = {stream: json.loads(bag).get("service.name") for stream, bag, _ in streams}
    sent = [stream for stream, _, first_source in streams if first_source in otlp and services[stream] not in _MERGED]
    samples = min(_SAMPLES, max(1, _MOST_LOOKUPS // (len(files) * (len(sent) + 1))))

    def is_doubled(lines: list[_Line]) -> bool:
        own = {line.stream for line in lines}  # a bare OTLP resource shares its streams with the file
        query = _TWINS.format(streams=_listed({*sent, *own}), sources=_listed(otlp))
        lines = [line for line in lines if services.get(line.stream) not in _MERGED]
        twins = [(line, twin) for line in lines for (twin,) in db.execute(query, line._asdict())]
        if any(services[twin] == services.get(line.stream) for line, twin in twins):
            return True
        doubled = {line for line, _ in twins}
        return len(doubled) > len(lines) / 2 and len({line.body for line in doubled}) >= _TEXTS_UNDER_ANOTHER_NAME

    return [source.path for source in files if is_doubled(list(_sample(db, source, samples)))]


def _sample(db: sqlite3.Connection, source: Source, count: int) -> Iterator[_Line]:
    """Lines from all over the file, and always its last."""
    step = (source.last_id - source.first_id) // count + 1
    for record in range(source.last_id, source.first_id - 1, -step):
        yield from map(_Line._make, db.execute(_LINE, (record, source.id)))


def _listed(ids: Collection[int]) -> str:
    return ",".join(map(str, ids))
