"""JSON that is not one log record to a line: pretty-printed objects, arrays, export envelopes and the dialects."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from .dialects import DIALECTS, MISSHAPEN
from .field_syntax import parse_object
from .fields import Fields
from .records import FENCE, MAX_DOCUMENT, MIB, UNCLASSIFIED, Json, Origin, Record, Unreadable
from .wording import compiled

if TYPE_CHECKING:
    from .exports.products import Assembler, Export, Item

_CLAIM_OBJECTS = 50
_MAX_BANNER_ROWS = 20
_TOO_LONG = f"a JSON document is over the limit of {MAX_DOCUMENT // MIB} MiB"
_UNDATED = "a JSON document with no times"
_EXPORTS = "exports"  # in place of a dialect, for a file whose objects are each tried on all the exports
_MAX_HELD_TRACE = 8 * MIB  # characters
_CLOCK = r"\d:\d\d:\d\d"
_TIMES = ("time", "timestamp", "@timestamp", "ts")
_OF_A_LOG = frozenset({"message", "msg", "log", "event", "level", "levelname", "severity", "@message", "@m", "@mt"})
# Where exports keep their list of records: CloudWatch, CloudTrail, Azure, Google, Elasticsearch and others.
_ENVELOPES = ("events", "logEvents", "Records", "records", "value", "entries", "logs", "data", "results", "items")


def learn(rows: list[str]) -> Json | None:
    rows = list(filter(str.strip, rows))
    objects = list(filter(None, map(parse_object, islice((r for r in rows if r[0] == "{"), _CLAIM_OBJECTS))))
    if dialect := _claimant(objects):
        return {"family": "documents", "dialect": dialect}
    if _are_exports(objects, rows):
        return {"family": "documents", "dialect": _EXPORTS}
    opening = compiled(r'\s*(?:(?:\[\s*){1,2}\{\s*"|\{[ \t]*\n\s*")')
    for index, row in enumerate(rows[:_MAX_BANNER_ROWS]):
        if opening.match("\n".join(rows[index : index + 4])):
            return {"family": "documents", "dialect": None}
        if row[0] == "{" or compiled(r"\d:\d\d:\d\d|^\W?[A-Z]{4,5}\b").search(row):
            break  # a log has begun, and any document further down is something that it printed
    enveloped = objects and all(_contents(document) is not None for document in objects)
    return {"family": "documents", "dialect": None} if enveloped or _is_one_document(rows, objects) else None


def _export_of(document: Json) -> Export | None:
    if "level" in document or "msg" in document:
        return None  # no export has these, so most logs are spared the import
    from .exports.products import export_of

    return export_of(document)


def _are_exports(objects: list[Json], rows: list[str]) -> bool:
    """True if they make up the file, and are not something that a log has quoted."""
    if 2 * sum(_export_of(document) is not None for document in objects) <= len(objects):
        return False
    return not any(row[0] != "{" and compiled(_CLOCK).search(row) for row in rows[:_CLAIM_OBJECTS])


def _is_one_document(rows: list[str], objects: list[Json]) -> bool:
    """Whether the sample is all or the start of one JSON value that is not the first line of a log."""
    if objects:
        keys = {key.lower() for key in objects[0]}
        if len(rows) == 1:
            return keys.isdisjoint(_OF_A_LOG) and not compiled(_CLOCK).search(rows[0])
        if parse_object(rows[0]):
            return False
    if not rows or rows[0][0] not in "{[" or (len(rows) > 1 and rows[1][0] not in " \t"):
        return False
    text = "\n".join(rows)
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno == len(rows) > _MAX_BANNER_ROWS  # the sample ends inside it
    except (ValueError, RecursionError):
        return False
    if "{" not in text and any(map(str.isalnum, text)):
        if compiled(_CLOCK).search(text):
            return False
        raise Unreadable(_UNDATED)
    return True


def _claimant(objects: list[Json]) -> str | None:
    return next((name for name, dialect in DIALECTS.items() if any(map(dialect.claims, objects))), None)


def _contents(document: Json) -> list[Json] | None:
    """The records inside an envelope, or None for an object that is a record itself."""
    if not document.keys().isdisjoint(("message", "msg", "level", *_TIMES)):
        return None
    hits = document.get("hits")
    for items in (hits.get("hits") if isinstance(hits, dict) else None, *map(document.get, _ENVELOPES)):
        if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
            return [item["_source"] if isinstance(item.get("_source"), dict) else item for item in items]
    return None


class _Trace(NamedTuple):
    """Where the spans of one trace begin: in the text, and among the items made of it."""

    id: object
    start: int
    first_item: int


class Documents:
    """Takes objects one at a time, passing over the brackets and commas of an array, so an array may be of any size."""

    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin, self._fields = layout, origin, Fields(origin)
        self._decode = json.JSONDecoder(strict=False).raw_decode

    @cached_property
    def _assembler(self) -> Assembler:
        from .exports.products import Assembler

        return Assembler(self._origin)

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        items, held = self._items(text, line, final)
        if self._layout["dialect"] == _EXPORTS:
            return self._assembler.records(items), held
        records = [item for item in items if isinstance(item, Record)]
        if records and self._layout["dialect"] is None and not self._layout.get("is_log"):
            if not _is_log(records, text):
                raise Unreadable(_UNDATED)
            self._layout["is_log"] = True
        return records, held

    def _items(self, text: str, line: int, final: bool) -> tuple[list[Item], str]:
        items: list[Item] = []
        trace = _Trace(None, 0, 0)
        held_from = None
        end = counted = 0
        filled = len(text.rstrip())
        while opening := compiled(r"[^\s,\[\]]").search(text, end):
            start = opening.start()
            line, counted = line + text.count("\n", counted, start), start
            try:
                if text[start] != "{":
                    raise ValueError("no object starts here")
                document, end = self._decode(text, start)
                found = list(self._read_object(document, line))
                if self._layout["dialect"] == _EXPORTS and document.get("traceId") != trace.id:
                    trace = _Trace(document.get("traceId"), start, len(items))
                items += found
                self._layout["begun"] = True
            except MISSHAPEN as error:
                indent = _indent(text, start)
                if isinstance(error, json.JSONDecodeError) and error.pos >= filled and not final:
                    if len(text) - start <= MAX_DOCUMENT:
                        held_from = start
                        break
                    if text.find("\n", start) < start + MAX_DOCUMENT:
                        raise Unreadable(_TOO_LONG) from None
                if end <= start:
                    following = compiled(rf"\n[ \t]{{0,{len(indent)}}}[{{\[]").search(text, start)
                    end = following.start() if following else len(text)
                items += self._unread(text[start:end].rstrip(), line)
        # Zipkin's spans depend on the others of their trace, and more of the last one may follow.
        if trace.id and not final and len(text) - trace.start < _MAX_HELD_TRACE:
            held_from = trace.start
            del items[trace.first_item :]
        return items, "" if held_from is None else _indent(text, held_from) + text[held_from:]

    def _read_object(self, document: Json, line: int) -> Iterable[Item]:
        if self._layout["dialect"] is None and not self._layout.get("begun"):
            self._layout["dialect"] = _claimant([document]) or (_export_of(document) and _EXPORTS)
        if self._layout["dialect"] == _EXPORTS:
            if export := _export_of(document):
                return export.items(document, line, self._origin)
        elif self._layout["dialect"]:
            return DIALECTS[self._layout["dialect"]].records(document, line, self._origin)
        return [self._fields.from_json(item, line) for item in _contents(document) or [document]]

    def _unread(self, text: str, line: int) -> list[Record]:
        if text[0] != "{" and not self._layout.get("begun") and text.count("\n") < _MAX_BANNER_ROWS:
            return []  # a title
        if text == FENCE:
            return []
        if text[0] == "{":
            reason = _TOO_LONG if len(text) > MAX_DOCUMENT else "JSON that is cut short or of the wrong shape"
            self._origin.notes.setdefault("RecordsRefused", f"line {line}: {reason}")
        return [self._origin.unclassified(text, line)]


def _is_log(records: list[Record], text: str) -> bool:
    """Settings and manifests have no times. A log that has none is still one object after another, as jq prints it."""
    if any(record.time for record in records):
        return True
    unread = [record.body or "" for record in records if record.attributes is UNCLASSIFIED]
    if any(compiled(_CLOCK + r"|\d{10}").search(text) for text in unread):
        return True
    return compiled(r"\n\}\n\{\n").search(text) is not None


def _indent(text: str, start: int) -> str:
    lead = text[max(0, start - 200) : start].rpartition("\n")[2]
    return "" if lead.strip() else lead
