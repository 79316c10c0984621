"""The client, user, status and duration that servers write into a line's text, as attributes."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ...telemetry.line_shapes import ADDRESS, APPENDED_TIMES, MILLISECONDS_IN, SERVERS, Shape
from .field_syntax import typed
from .records import UNCLASSIFIED, Json, Record, compact
from .wording import compiled

SYSTEM_LOGS = ("syslog", "syslog-iso", "syslog-5424", "postgres")  # in which a login may come at any time
_READ_CHARACTERS = 2000  # as much of a line as the queries read


def fields_in(line: str, shapes: Iterable[Shape] = SERVERS) -> Json:
    found: Json = {}
    for hints, pattern in shapes:
        if any(hint in line for hint in hints) and (match := compiled(pattern).search(line, 0, _READ_CHARACTERS)):
            for group, text in match.groupdict().items():
                if text and (field := _field(group, text)):
                    found.setdefault(*field)
    return found


def has_fields(lines: Sequence[str]) -> bool:
    text = "\n".join(lines)
    hints = {hint for shape in SERVERS for hint in shape.hints if hint in text}
    shapes = [shape for shape in SERVERS if not hints.isdisjoint(shape.hints)]
    return any(fields_in(line, shapes) for line in lines if any(map(line.__contains__, hints)))


@lru_cache(maxsize=4096)
def _field(group: str, text: str) -> tuple[str, object] | None:
    if group in MILLISECONDS_IN:
        return "duration_ms", round(float(text) * MILLISECONDS_IN[group], 3)
    if group == "client":
        address = compiled(ADDRESS).match(text)
        return address and (group, address[1])
    return group, int(text) if group == "status" else text


def add_line_fields(records: Sequence[Record]) -> None:
    """What a record's header or its own keys gave stays as it is."""
    messages = "\n".join(record.body or "" for record in records)
    found: dict[Record, list[Shape]] = {}
    for shape in SERVERS:
        for hint in filter(messages.__contains__, shape.hints):  # most files have none, and then cost nothing more
            for record in [record for record in records if hint in (record.body or "")]:
                found.setdefault(record, []).append(shape)
    for record, shapes in found.items():
        if record.attributes is not UNCLASSIFIED and (fields := fields_in(record.body or "", shapes)):
            record.attributes = compact({**fields, **json.loads(record.attributes)} if record.attributes else fields)


@lru_cache(maxsize=4096)
def appended_fields(rest: str) -> Json:
    """The fields after the end of the combined log format, such as `rt=0.03 upstream="10.0.0.5:80"` or a bare time."""
    pairs = compiled(r'(?:^| )([A-Za-z_][\w.-]*)=(?:"([^"]*)"|([^\s"]+))').findall(rest)
    fields: Json = {key: typed(quoted or bare) for key, quoted, bare in pairs if (quoted or bare) not in ("", "-")}
    seconds = fields.get("rt", fields.get("request_time"))
    if isinstance(seconds, (int, float)):
        return {**fields, "duration_ms": round(seconds * 1000, 3)}
    return {**fields, **fields_in(f" {rest}", (Shape((" ",), f"^{pattern}") for pattern in APPENDED_TIMES))}
