"""A program's output in which an SDK has printed spans, logs or metrics between the program's own lines."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ...schema import METRIC
from ..dialects import MISSHAPEN
from ..field_syntax import parse_object
from ..records import MAX_DOCUMENT, Json, Origin, Reader, Record
from ..wording import compiled, without_colours
from . import otlp_wrappers
from .consoles import dotnet, inspected
from .marks import CONSOLE_MARKS, OTLP_MARKS, is_marked
from .products import CONSOLES, Export, export_of

_OTLP = Export(otlp_wrappers.claims, otlp_wrappers.records)
_OTLP_OPENING = r'\{"resource(?:Spans|Logs|Metrics)?": ?[\[{]'
# java.util.logging puts a line of its own above each message.
_JAVA_HEADER = r"[^\n]{0,100} io\.opentelemetry\.exporter\.[^\n{]*\n(?=\w+: \{)"
_OPENING = rf"(?m)^(?:\{{|{dotnet.OPENING}|{_JAVA_HEADER}|[^\n{{]{{1,500}}(?={_OTLP_OPENING}))"


# What docker compose, kubectl, Docker Desktop and the CRI put before every line. The first group names the container.
_PREFIX = (
    r"(?:([\w.@-]+ +\||\[pod/\S+\]) ?)?"
    r"(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?(?: std(?:out|err) F)?(?: |$))?"
)


class _Block(NamedTuple):
    rows: Sequence[int]  # its places among the rows
    document: Json | None  # None if the text ends inside it


def learn(sample: str) -> Json | None:
    if is_marked(sample, CONSOLE_MARKS):
        rows = without_colours(sample).split("\n")[:-1]
        for prefixed in (False, True):
            if any(export_of(block.document or {}, CONSOLES) for block in _blocks(rows, prefixed, final=True)):
                return {"family": "printed", "prefixed": prefixed, "rest": None}
    if is_marked(sample, OTLP_MARKS) and _has_otlp_in_a_log(sample.split("\n")):
        return {"family": "printed", "prefixed": False, "rest": None}
    return None


def _has_otlp_in_a_log(rows: list[str]) -> bool:
    if any(compiled(rf"[^{{]{{0,500}}[A-Za-z][^{{]{{0,200}}{_OTLP_OPENING}").match(row) for row in rows):
        return True
    others = [row for row in rows if not compiled(_OTLP_OPENING).match(row)]
    return len(others) < len(rows) and any(compiled(r"\S.{0,80}\d:\d\d:\d\d|\{.{0,80}\d{10}").match(r) for r in others)


class Printed:
    """Takes out what the SDK printed, and hands the rest, with blank lines in its place, to another reader."""

    def __init__(
        self, layout: Json, origin: Origin, choose: Callable[[str], Json], make: Callable[[Json, Origin], Reader]
    ) -> None:
        self._layout, self._origin, self._choose, self._make = layout, origin, choose, make

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        rows = without_colours(text).split("\n")[:-1]
        records: list[Record] = []
        held_from = len(rows)
        for places, document in _blocks(rows, self._layout["prefixed"], final or len(text) > MAX_DOCUMENT):
            if document is None:
                held_from = min(held_from, places[0])
            elif (found := self._records(document, line + places[0])) is not None:
                records += found
                for place in places:
                    rows[place] = ""
        if records and "service" not in self._layout:
            self._layout["service"] = _only_service(records)
        if "service" not in self._layout and held_from < len(rows):
            held_from = 0  # the unfinished block may name the service of the lines above it
        logged, held = self._read_rest(_joined(rows[:held_from]), line, final)
        return sorted(records + logged, key=lambda record: record.line), held + _joined(rows[held_from:])

    def _records(self, document: Json, line: int) -> list[Record] | None:
        export = export_of(document, [*CONSOLES, _OTLP])
        if export is None:
            return None
        try:
            return [item for item in export.items(document, line, self._origin) if isinstance(item, Record)]
        except MISSHAPEN:
            self._origin.notes.setdefault("RecordsRefused", f"line {line}: an SDK's output of the wrong shape")
            return None

    def _read_rest(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        if not text.strip():
            return [], ""
        self._layout["rest"] = self._layout["rest"] or self._choose(text)
        origin = self._origin
        if service := self._layout.get("service"):  # the program's own lines are that service's too
            origin = Origin({**origin.resource, "service.name": service}, origin.calendar, origin.notes)
        records, held = self._make(self._layout["rest"], origin).read(text, line, final)
        for record in records:
            if record.body and "\n\n\n" in record.body:  # an SDK printed in the middle of it
                record.body = compiled(r"\n{3,}").sub("\n", record.body)
        return records, held


def _only_service(records: list[Record]) -> str | None:
    resources = {record.stream.resource for record in records if record.stream.signal != METRIC}
    services = {str(json.loads(resource)["service.name"]) for resource in resources}
    return services.pop() if len(services) == 1 and not min(services).startswith("unknown_service") else None


def _joined(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def _blocks(rows: list[str], prefixed: bool, final: bool) -> Iterator[_Block]:
    """The runs of rows that may be an SDK's. Containers may take turns in the middle of one."""
    if not prefixed:
        yield from _blocks_in(_joined(map(str.rstrip, rows)), range(len(rows)), final)
        return
    containers: dict[str | None, dict[int, str]] = defaultdict(dict)
    for place, row in enumerate(rows):
        if row and (prefix := compiled(_PREFIX).match(row)):
            containers[prefix[1] and prefix[1].rstrip("| ")][place] = row[prefix.end() :].rstrip()
    for own in containers.values():
        yield from _blocks_in(_joined(own.values()), list(own), final)


def _blocks_in(text: str, places: Sequence[int], final: bool) -> Iterator[_Block]:
    position = row = 0
    parse: Callable[[str], Json | None]
    while opening := compiled(_OPENING).search(text, position):
        start = inside = opening.start()
        if compiled(dotnet.OPENING).match(text, start):
            parse, end = dotnet.parse, dotnet.end_of(text, start, final)
        elif text.startswith("{\n", start):
            closing = compiled(r"\n(?:\}\n|(?=\S))").search(text, start)
            parse, end = _parse_braces, closing and closing.end()
        else:
            inside = text.index("{", start)
            parse, end = _parse_braces, text.index("\n", inside) + 1
        first = row + text.count("\n", position, start)
        if end is None and not final:
            yield _Block(places[first:], None)
            return
        position = end or len(text)
        row = first + text.count("\n", start, position)
        block = text[inside:position]
        if is_marked(block) and (document := parse(block)):
            yield _Block(places[first:row], document)


def _parse_braces(text: str) -> Json | None:
    return parse_object(text) or inspected.parse(text)
