"""JSON that is not one log record to a line: pretty-printed objects, arrays, export envelopes and the dialects."""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import islice

from .dialects import DIALECTS, MISSHAPEN
from .fields import Fields, parse_object
from .records import MAX_DOCUMENT, MIB, Json, Origin, Record, Unreadable
from .wording import compiled

_CLAIM_OBJECTS = 50
_MAX_BANNER_ROWS = 20
_TOO_LONG = f"a JSON document is over the limit of {MAX_DOCUMENT // MIB} MiB"
# Where exports keep their list of records: CloudWatch, CloudTrail, Azure, Google, Elasticsearch and others.
_ENVELOPES = ("events", "logEvents", "Records", "records", "value", "entries", "logs", "data", "results", "items")


def learn(rows: list[str]) -> Json | None:
    rows = [row for row in rows if row.strip()]
    objects = list(filter(None, map(parse_object, islice((r for r in rows if r[0] == "{"), _CLAIM_OBJECTS))))
    if dialect := _claimant(objects):
        return {"family": "documents", "dialect": dialect}
    opening = compiled(r'\s*(?:\[\s*\{\s*"|\{[ \t]*\n\s*")')
    for index, row in enumerate(rows[:_MAX_BANNER_ROWS]):
        if opening.match("\n".join(rows[index : index + 3])):
            return {"family": "documents", "dialect": None}
        if row[0] == "{" or compiled(r"\d:\d\d:\d\d|^\W?[A-Z]{4,5}\b").search(row):
            break  # a log has begun, and any document further down is something that it printed
    enveloped = objects and all(_contents(document) is not None for document in objects)
    return {"family": "documents", "dialect": None} if enveloped else None


def _claimant(objects: list[Json]) -> str | None:
    return next((name for name, dialect in DIALECTS.items() if any(map(dialect.claims, objects))), None)


def _contents(document: Json) -> list[Json] | None:
    """The records inside an envelope, or None for an object that is a record itself."""
    if not document.keys().isdisjoint(("message", "msg", "level", "time", "timestamp", "@timestamp", "ts")):
        return None
    hits = document.get("hits")
    for items in (hits.get("hits") if isinstance(hits, dict) else None, *map(document.get, _ENVELOPES)):
        if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
            return [item["_source"] if isinstance(item.get("_source"), dict) else item for item in items]
    return None


class Documents:
    """Takes objects one at a time, passing over the brackets and commas of an array, so an array may be of any size."""

    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin, self._fields = layout, origin, Fields(origin)
        self._decode = json.JSONDecoder(strict=False).raw_decode

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        records: list[Record] = []
        end = counted = 0
        filled = len(text.rstrip())
        while opening := compiled(r"[^\s,\[\]]").search(text, end):
            start = opening.start()
            line, counted = line + text.count("\n", counted, start), start
            try:
                if text[start] != "{":
                    raise ValueError("no object starts here")
                document, end = self._decode(text, start)
                records += list(self._records(document, line))
                self._layout["begun"] = True
            except MISSHAPEN as error:
                indent = _indent(text, start)
                if isinstance(error, json.JSONDecodeError) and error.pos >= filled and not final:
                    if len(text) - start <= MAX_DOCUMENT:
                        return records, indent + text[start:]
                    if text.find("\n", start) < start + MAX_DOCUMENT:
                        raise Unreadable(_TOO_LONG) from None
                if end <= start:
                    following = compiled(rf"\n[ \t]{{0,{len(indent)}}}[{{\[]").search(text, start)
                    end = following.start() if following else len(text)
                records += self._unread(text[start:end].rstrip(), line)
        return records, ""

    def _records(self, document: Json, line: int) -> Iterable[Record]:
        if self._layout["dialect"] is None and not self._layout.get("begun"):
            self._layout["dialect"] = _claimant([document])
        if self._layout["dialect"]:
            return DIALECTS[self._layout["dialect"]].records(document, line, self._origin)
        return [self._fields.from_json(item, line) for item in _contents(document) or [document]]

    def _unread(self, text: str, line: int) -> list[Record]:
        if text[0] != "{" and not self._layout.get("begun") and text.count("\n") < _MAX_BANNER_ROWS:
            return []  # a title
        if text[0] == "{":
            reason = _TOO_LONG if len(text) > MAX_DOCUMENT else "JSON that is cut short or of the wrong shape"
            self._origin.notes.setdefault("RecordsRefused", f"line {line}: {reason}")
        return [self._origin.unclassified(text, line)]


def _indent(text: str, start: int) -> str:
    lead = text[max(0, start - 200) : start].rpartition("\n")[2]
    return "" if lead.strip() else lead
