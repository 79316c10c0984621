"""Readers of log formats."""

from __future__ import annotations

import json
import re

from _berserk_mcp.local.formats.dialects import DIALECTS
from _berserk_mcp.local.formats.levels import WORDS
from _berserk_mcp.local.formats.records import Json, Origin, Reader, Record
from _berserk_mcp.local.formats.times import stamp_pattern


def choose_layout(sample: str) -> Json:
    return {}


def make_reader(layout: Json, origin: Origin) -> Reader:
    return _Lines(origin)


class _Lines:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        header = re.compile(rf"\[?{stamp_pattern('iso')}\]? +\[?(?P<level>\w+)\]?:? *(?P<rest>.*)")
        records: list[Record] = []
        for number, row in enumerate(text.split("\n"), line):
            if row.startswith("{"):
                document = json.loads(row)
                for dialect in DIALECTS.values():
                    if dialect.claims(document):
                        records += dialect.records(document, number, self._origin)
            elif (match := header.match(row)) and match["level"].lower() in WORDS:
                time = self._origin.calendar.of_match("iso", match)
                records.append(Record(time, self._origin.stream(match["level"]), number, match["rest"]))
            elif row and records:
                records[-1].body = f"{records[-1].body}\n{row}"
            elif row:
                records.append(self._origin.unclassified(row, number))
        return records, ""
