"""What container runtimes put around each line: Docker's JSON, the CRI prefix, and the prefixes of their tools."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import dropwhile, islice
from typing import NamedTuple

from . import learning, lines
from .dating import Calendar
from .field_syntax import parse_object
from .records import MAX_RECORD, UNCLASSIFIED, Json, Origin, Record
from .times import SECOND
from .wording import LEVEL, as_displayed, compiled, without_colours

_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)"
_RUNTIME_STAMP = r"(?:(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}(?:Z|[+-]\d\d:\d\d))(?: |$))?"
_SAME_WRITE = SECOND // 4  # the lines of one message arrive closer together than this
_QUIET_LINES = 2000  # a container that has been silent for this many lines has finished its record
SURE_ROWS = 50  # the layout of a container or a service is learned again until it has shown this many


class _Piece(NamedTuple):
    container: str  # empty where the file has only one
    stamp: str | None
    text: str
    stream: str = ""
    partial: bool = False


class _Row:
    """A line as the program wrote it, which the runtime may have split."""

    def __init__(self, piece: _Piece, line: int, time: int | None) -> None:
        self.texts, self.lines, self.time, self.stream = [piece.text], [line], time, piece.stream


def _docker(row: str) -> _Piece | None:
    entry = parse_object(row) if row[:1] == "{" else None
    if not entry or "time" not in entry or not entry.keys() <= {"log", "stream", "time", "attrs"}:
        return None
    text = entry.get("log")
    if not isinstance(text, str):
        return None
    whole = text.endswith("\n")
    return _Piece("", str(entry["time"]), text.rstrip("\r\n") if whole else text, str(entry.get("stream")), not whole)


def _cri(row: str) -> _Piece | None:
    match = compiled(rf"({_STAMP}) (stdout|stderr) ([FP])(?: |$)(.*)").match(row)
    return match and _Piece("", match[1], match[4], match[2], match[3] == "P")


def _kubectl_prefix(row: str) -> _Piece | None:
    match = compiled(rf"\[pod/([^/\s]+/[^\]\s]+)\] ?{_RUNTIME_STAMP}(.*)").match(row)
    return match and _Piece(match[1], match[2], match[3])


def _compose(row: str) -> _Piece | None:
    match = compiled(rf"([a-z][\w.@-]{{0,120}}) +\| ?{_RUNTIME_STAMP}(.*)").match(row)
    return _Piece(match[1], match[2], match[3]) if match and not compiled(LEVEL).fullmatch(match[1]) else None


def _timestamps(row: str) -> _Piece | None:
    match = compiled(rf"({_STAMP})(?: |$)(.*)").match(row)
    return match and _Piece("", match[1], match[2])


_WRAPPERS: dict[str, Callable[[str], _Piece | None]] = {
    "docker": _docker,
    "cri": _cri,
    "kubectl": _kubectl_prefix,
    "compose": _compose,
    "timestamps": _timestamps,
}


def learn(rows: list[str]) -> Json | None:
    rows = list(islice(filter(str.strip, rows), learning.SAMPLE_ROWS))
    for name, unwrap in _WRAPPERS.items():
        tried = list(dropwhile(lambda piece: piece is None, map(unwrap, rows)))  # the tool may print a banner first
        pieces = list(filter(None, tried))
        mostly = len(pieces) > max(0.6 * len(tried), 0.2 * len(rows))
        if mostly and (name != "timestamps" or _wraps_a_log(pieces, len(tried))):
            return {"family": "wrapped", "wrapper": name, "containers": {}}
    return None


def _wraps_a_log(pieces: list[_Piece], rows: int) -> bool:
    """Tell `docker logs -t` from a logger that begins its own lines with such a time."""
    own_header = compiled(r'\{"|(?:\w+=\S+ )*(?:level|lvl|time|ts|msg)=|[IWEF]\d{4} |[^"]{0,60}\d:\d\d:\d\d')
    if len(pieces) < 0.9 * rows:
        return False
    if all(compiled(r".{19}\.\d{9}").match(piece.stamp or "") for piece in pieces):
        own_header = compiled(own_header.pattern + r"|\t|  +\S")
        return any(own_header.match(piece.text) for piece in pieces)
    # rsyslog writes such a time too, and then a host and a program, whose message may hold a time of its own.
    from_syslog = compiled(r"[\w.-]+ [\w./-]+(?:\[\d+\])?: ")
    wrapped = [piece for piece in pieces if own_header.match(piece.text) and not from_syslog.match(piece.text)]
    return len(wrapped) > 0.8 * len(pieces)


class Wrapped:
    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout = layout
        self._layouts: Json = layout["containers"]
        self._unwrap, self._origin = _WRAPPERS[layout["wrapper"]], origin
        self._readers: dict[str, lines.Lines] = {}

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        raw = as_displayed(text).split("\n")
        containers, unfinished, records = self._unwrap_all(raw, line)
        held: set[int] = set()
        for name, rows in containers.items():
            found = self._records(name, rows)
            if found and not final and rows[-1].lines[-1] > line + len(raw) - _QUIET_LINES:
                limit = min((row.lines[0] for (owner, _), row in unfinished.items() if owner == name), default=None)
                start = max((r.line for r in found if limit is None or r.line <= limit), default=found[0].line)
                numbers = [number for row in rows if row.lines[0] >= start for number in row.lines]
                if sum(len(raw[number - line]) for number in numbers) <= 4 * MAX_RECORD:
                    held.update(numbers)
                    found = [record for record in found if record.line < start]
            records += found
        records.sort(key=lambda record: record.line)
        lines.add_trace_ids(records)
        # Other containers' lines are blanked, not dropped, so that the line numbers stay true.
        end = line + len(raw) - 1
        kept = (raw[number - line] if number in held else "" for number in range(min(held, default=end), end))
        return records, "".join(f"{row}\n" for row in kept)

    def _unwrap_all(
        self, raw: list[str], first: int
    ) -> tuple[dict[str, list[_Row]], dict[tuple[str, str], _Row], list[Record]]:
        """Each container's rows, those of them that still lack their end, and the lines without a wrapper."""
        containers: dict[str, list[_Row]] = defaultdict(list)
        unfinished: dict[tuple[str, str], _Row] = {}
        strays = []
        for line, text in enumerate(raw, first):
            piece = self._unwrap(text)
            if piece is None:
                if text.strip() and (containers or first > 1):  # above the first line, it is the tool's own banner
                    strays.append(self._bare(text, line))
                continue
            if row := unfinished.pop((piece.container, piece.stream), None):
                row.texts.append(piece.text)
                row.lines.append(line)
            else:
                row = _Row(piece, line, self._origin.calendar.of_value(piece.stamp))
                containers[piece.container].append(row)
            if piece.partial:
                unfinished[piece.container, piece.stream] = row
        return containers, unfinished, strays

    def _bare(self, text: str, line: int) -> Record:
        """A line without the wrapper, which is a second writer's if it has a time of its own."""
        dated = [record for record in self._bare_lines.records([(line, text)], ()) if record.time]
        return dated[0] if dated else self._origin.unclassified(text, line)

    @cached_property
    def _bare_lines(self) -> lines.Lines:
        return lines.Lines(self._layout.setdefault("bare", learning.learn([])), self._origin)

    def _records(self, name: str, rows: list[_Row]) -> list[Record]:
        texts = [without_colours("".join(row.texts)) for row in rows]
        apart = {
            row.lines[0]
            for before, row in zip(rows, rows[1:])
            if row.stream != before.stream or (row.time and before.time and row.time - before.time > _SAME_WRITE)
        }
        times = {row.lines[0]: row.time for row in rows}
        records = self._reader(name, texts, timed=rows[0].time is not None).records(zip(times, texts), apart)
        for record in records:
            if time := times[record.line]:  # the runtime's time has a zone and a year, which the program's may lack
                record.time = time
                if record.attributes is UNCLASSIFIED:
                    record.attributes = None
        return records

    def _reader(self, name: str, texts: list[str], timed: bool) -> lines.Lines:
        learned_from = self._layouts.get(name, {}).get("rows", 0)
        if learned_from < min(SURE_ROWS, len(texts)):
            self._layouts[name] = {**learning.learn(texts), "rows": len(texts)}
            self._readers.pop(name, None)
        if name not in self._readers:
            calendar = Calendar.unused() if timed else self._origin.calendar
            origin = Origin({**self._origin.resource, **_container_resource(name)}, calendar, self._origin.notes)
            self._readers[name] = lines.Lines(self._layouts[name], origin)
        return self._readers[name]


def _container_resource(name: str) -> dict[str, str]:
    pod, _, container = name.rpartition("/")
    if pod:
        return {"service.name": container, "container.name": container, "k8s.pod.name": pod}
    # Compose numbers a service's replicas (web-1, web_1), and Swarm adds a task and a node (web.1.x9@node).
    return {"service.name": compiled(r"[-_]\d+$|\.\d+\.\w+@.*").sub("", name), "container.name": name} if name else {}
