"""Files with a record to a line, or to a header and the lines after it: text, JSON lines and logfmt, in any mix."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Iterable
from functools import cached_property, partial

from ...telemetry.levels import ERROR, WARN, severity_number
from . import slow_log
from .fields import Fields, leading_fields, parse_logfmt, parse_object
from .forms import FORMS, FormParser, fits
from .headers import HeaderParser, Shape, learn_level_first, learn_shape
from .records import FENCE, MAX_RECORD, UNCLASSIFIED, Json, Origin, Record, with_attribute
from .wording import LEVEL, NODE_CRASH, UNCAUGHT, as_displayed, compiled, http_status, ids_in, implied_level

Parser = Callable[[str, int], "Record | None"]

SAMPLE_ROWS = 200
_RUN_ROWS = 10
_MAX_BANNER_LINES = 100
_METHODS = ("GET /", "POST /", "PUT /", "PATCH /", "DELETE /", "HEAD /", "OPTIONS /")
_LOGGED = r'.{0,200}?(?:\d:\d\d|\d{10}|\d{6} \d{6})|\{"|[\w.]+=\S* |(?:\W|npm |)' + LEVEL
_INDENTED_HEADER = r" {1,8}(?:\[?\d[\d/.-]{5,9}[T ]\d\d:\d\d:\d\d|\d+:\d{8}:\d{6})"
_THROWN = r"Traceback \(most|[\w.$\\:]+(?:Error|Exception)\b(?: \(\w+\)| \[\w+\])?(?::|$)"
# Lines of a stack trace, in the languages that do not indent all of theirs.
_TRACE = (
    r"\s|Traceback \(most|Caused by\b|During handling of|The above exception|at \S+[ (]|\.\.\. \d+ (?:more|common)"
    r"|[\w.$\\:]+(?:Error|Exception|Exit|Interrupt|Throwable)\b(?: \(\w+\)| \[\w+\])?(?::|$)"
    r"|(?:[a-z_]\w*\.){1,20}[A-Z][\w$]*(?::|$)|goroutine \d+ \[|created by \S"
    r"|(?=.*\)$)[\w./-]{1,200}\.[\w(*).\[\]]{1,80}\("
    r"|panic\(|\[signal |exit status \d|#\d+ |\[stacktrace\]"
    r"|(?i:stack ?(?:back)?trace:)|note: run with|[}\])\"]+[,;]?$|-{2,} |Node\.js v\d|\^+\s*$"
)


def learn(rows: list[str]) -> Json:
    """Which headers a file has, from a sample of its rows."""
    if indented := _has_indented_headers(rows[:SAMPLE_ROWS]):
        rows = [row.lstrip(" ") if compiled(_INDENTED_HEADER).match(row) else row for row in rows]
    rows = [row if row[0] == "{" else row[:2000] for row in rows if row and _may_start(row)]
    rows = rows[_banner_length(rows) :]
    rows = _spread(rows)
    timed = list(filter(_has_clock, rows))
    weak = {name for name, form in FORMS.items() if form.weak and sum(fits(name, r) for r in timed) <= len(timed) / 2}
    kinds = [_fixed_kind(row, weak) for row in rows]
    support = Counter(filter(None, kinds))
    rest = [row for row, kind in zip(rows, kinds) if kind is None and not ("json" in support and row[:2] == '{"')]
    shapes = []
    stamped = learn_shape(rest) if rest else None
    # One dated line among much else does not make a file a log; a time further in must be the rule to be a header.
    if stamped and stamped[1] >= len(rows) * (0.3 if stamped[0].words_before else 0.03):
        shapes.append(stamped[0])
        support["stamped"] = stamped[1]
    shapes += [Shape(FORMS[name].stamp) for name in support if name in FORMS and FORMS[name].weak]
    level_first, levels = learn_level_first([row for row in rest if not (shapes and _has_clock(row))])
    two_lines = "stamped" in support and shapes[0].reach is None and len(levels) >= 0.8 * support["stamped"]
    # Among lines with times, ERROR: may open a line of an exception's text. A second logger would also say INFO.
    routine = sum((severity_number(level) or 0) < WARN for level in levels)
    if levels and not two_lines and (routine >= 2 if support else len(levels) >= 0.4 * len(rest)):
        shapes.append(level_first)
        support["level first"] = len(levels)
    main = max(support, key=support.__getitem__, default=None)
    return {
        "family": "lines",
        "fixed": [name for name in ("json", *FORMS, "logfmt") if name in support],
        "shapes": shapes,
        "indented": indented,
        "two_lines": two_lines,
        "continued": main not in (None, "json", "logfmt") and not (main in FORMS and FORMS[main].one_line),
    }


def _spread(rows: list[str]) -> list[str]:
    """Runs of rows from all over: a program's first lines are not its usual ones, and its lines may take turns."""
    step = _RUN_ROWS * (1 + len(rows) // SAMPLE_ROWS)
    return [row for start in range(0, len(rows), step) for row in rows[start : start + _RUN_ROWS]]


def _has_indented_headers(rows: list[str]) -> bool:
    """Indentation usually continues a record, but some loggers pad or indent every header."""
    flush = sum(bool(compiled(_LOGGED).match(row)) for row in rows if row[:1].strip())
    return sum(bool(compiled(_INDENTED_HEADER).match(row)) for row in rows) > 2 * flush + 1


def _banner_length(rows: list[str]) -> int:
    """How many rows stand above the first with a time, a level or fields, if the rows from there on are mostly such."""
    logged = [bool(compiled(_LOGGED).match(row)) for row in rows[: 2 * _MAX_BANNER_LINES]]
    length = logged.index(True) if True in logged[:_MAX_BANNER_LINES] else 0
    return length if sum(logged) > (len(logged) - length) / 2 else 0


def _may_start(row: str) -> bool:
    return not compiled(_TRACE).match(row[:1000]) or bool(compiled(rf" {LEVEL}").match(row))


def _fixed_kind(row: str, excluded: Container[str]) -> str | None:
    if row[0] == "{" and parse_object(row.rstrip(", ")) is not None:
        return "json"
    form = next((name for name in FORMS if name not in excluded and fits(name, row)), None)
    return form or ("logfmt" if parse_logfmt(row) else None)


def _has_clock(row: str) -> bool:
    return compiled(r".{0,80}\d:\d\d:\d\d").match(row) is not None


class Lines:
    """Reads a file of this family, or the rows that a container's wrapper held."""

    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin = layout, origin
        self._fields = Fields(origin)
        self._parsers = [self._fixed_parser(name) for name in layout["fixed"]]
        self._parsers += [HeaderParser(Shape(*shape), origin).parse for shape in layout["shapes"]]
        if layout["indented"]:
            self._parsers = [partial(_past_indent, parse) for parse in self._parsers]

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        rows = as_displayed(text).split("\n")
        records = self.records(enumerate(rows, line), ())
        if "race" in text or "RACE" in text:
            add_trace_ids(records)
        held_from = records[-1].line if records else line + len(rows)
        if line == 1 and self._parsers:
            fold_banner(records)
            only_banner = len(rows) < _MAX_BANNER_LINES and all(r.attributes is UNCLASSIFIED for r in records)
            held_from = 1 if len(records) == 1 or only_banner else held_from
        held = "\n".join(rows[held_from - line :])
        if final or len(held) > MAX_RECORD:
            return records, ""
        return records[:-1] if held_from > line else [], held

    def records(self, rows: Iterable[tuple[int, str]], apart: Container[int]) -> list[Record]:
        """Group numbered rows into records. Those in `apart` are known not to have been written with the one before."""
        records: list[Record] = []
        more: list[str] = []  # rows that continue the last record
        parse = self._parsers[0] if self._parsers else self._unexpected
        two_lines = self._layout["two_lines"]
        for line, row in rows:
            record = parse(row, line)
            if record is None:
                if row == FENCE and not self._layout["continued"]:
                    continue
                if row.strip():
                    record = self._other(row, line, records[-1] if records else None, more, line in apart)
                if record is None:
                    more.append(self._second_line(records[-1], row) if two_lines and records and not more else row)
                    continue
            if more:
                _continue(records, more)
            records.append(record)
        _continue(records, more)
        _add_statuses(records)
        slow_log.add_statements(records)
        return records

    def _other(self, row: str, line: int, last: Record | None, more: list[str], apart: bool) -> Record | None:
        """A record for a row that lacks the file's main header, or None if it continues the last one."""
        for parse in self._parsers[1:]:
            if record := parse(row, line):
                return record
        if last and row[0] in " \t":
            return None
        if self._parsers and (record := self._unexpected(row, line)):
            return record
        if record := self._headless(row, line, last, more):
            return record
        if last and _continues(row, last, more, self._layout["continued"] and not apart):
            return None
        if row[0] == "{" and (salvaged := self._fields.from_json(leading_fields(row), line, row)).time:
            salvaged.body = row
            return salvaged
        if level := implied_level(row):
            return Record(None, self._origin.stream(level), line, row)
        return self._origin.unclassified(row, line)

    def _headless(self, row: str, line: int, last: Record | None, more: list[str]) -> Record | None:
        """A record for a row that starts one without any header, and would be lost at the end of a routine line."""
        if row.startswith(slow_log.ENTRY) and (last is None or last.body or more):
            return Record(None, self._origin.stream(None), line, row)
        severity = (last and last.stream.severity_number) or 0
        if severity < ERROR and compiled(UNCAUGHT).match(row[:1000]):
            return Record(None, self._origin.stream(implied_level(row)), line, row)
        # A logger of fields keeps a stack trace in one of them, so a trace between its lines is not from it.
        if severity < WARN and not self._layout["continued"] and compiled(_THROWN).match(row[:1000]):
            return Record(None, self._origin.stream("error"), line, row)
        return None

    def _second_line(self, record: Record, row: str) -> str:
        """java.util.logging puts the time and the caller on one line, and the level and the message on the next."""
        match = compiled(rf"({LEVEL}): ?").match(row)
        if match is None:
            return row
        with_attribute(record, "logger", record.body)
        record.stream, record.body = self._origin.stream(match[1]), ""
        return row[match.end() :]

    def _unexpected(self, row: str, line: int) -> Record | None:
        """Try the headers that can hardly be anything else, though the sample had none."""
        if row[:1] == "{" or "level=" in row:
            record = self._json(row, line) or self._logfmt(row, line)
            if record and record.time and record.stream.severity_text:
                return record
        for parse in self._evident_forms:
            if record := parse(row, line):
                return record
        return self._iso_header(row, line) if compiled(r"\[?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:").match(row) else None

    @cached_property
    def _evident_forms(self) -> list[Parser]:
        return [FormParser(name, self._origin).parse for name, form in FORMS.items() if not form.weak]

    @cached_property
    def _iso_header(self) -> Parser:
        return HeaderParser(Shape("iso", reach=0), self._origin).parse

    def _fixed_parser(self, name: str) -> Parser:
        return {"json": self._json, "logfmt": self._logfmt}.get(name) or FormParser(name, self._origin).parse

    def _json(self, row: str, line: int) -> Record | None:
        if row[:1] != "{" or (document := parse_object(row.rstrip(", "))) is None:
            return None
        try:
            return self._structured(self._fields.from_json(document, line, row))
        except RecursionError:
            return None

    def _logfmt(self, row: str, line: int) -> Record | None:
        fields = parse_logfmt(row)
        return self._structured(self._fields.from_text(fields, line, row)) if fields else None

    def _structured(self, record: Record) -> Record | None:
        """In a text log, fields without a level are a payload that the record before has printed."""
        return None if self._layout["continued"] and not record.stream.severity_number else record


def _past_indent(parse: Parser, row: str, line: int) -> Record | None:
    return parse(row.lstrip(" "), line)


def _continues(row: str, last: Record, more: list[str], by_default: bool) -> bool:
    if (by_default and last.attributes is not UNCLASSIFIED) or compiled(_TRACE).match(row[:1000]):
        return True
    if not more and compiled(NODE_CRASH).match(last.body or ""):
        return True  # the line of source that threw
    # The line that names an exception: after Python's frames, or after the error that a script logged.
    if more and more[-1][:2] == "  " and compiled(r"[\w.]+(?::|$)").match(row):
        return (last.body or "").startswith("Traceback") or any(text.startswith("Traceback") for text in more)
    return row.startswith(("Error: ", "Error [")) and (last.stream.severity_number or 0) >= ERROR


def _continue(records: list[Record], more: list[str]) -> None:
    if records and more:
        last = records[-1]
        text = "\n".join(more)
        last.body = (f"{last.body}\n{text}" if last.body else text.lstrip()).rstrip()
    more.clear()


def _add_statuses(records: Iterable[Record]) -> None:
    """An access line under a header of another kind, such as syslog's, gets the attribute of one that stands alone."""
    for record in records:
        body, attributes = record.body or "", record.attributes or ""
        if not (" HTTP/" in body or body.startswith(_METHODS)) or '"status":' in attributes:
            continue
        if attributes is not UNCLASSIFIED and (status := http_status(body.partition("\n")[0])):
            # Spliced in, because decoding and encoding them would double the time that such a file takes.
            record.attributes = (attributes[:-1] + "," if attributes else "{") + f'"status":{status}}}'


def fold_banner(records: list[Record]) -> None:
    """Move the text above the first header into an attribute of the first record."""
    count = next((index for index, record in enumerate(records) if record.attributes is not UNCLASSIFIED), 0)
    banner = "\n".join(record.body or "" for record in records[:count])
    is_trace = compiled(r"(?m)^\s+(?:at |File \")|^Traceback|^goroutine |^\{\"").search(banner)
    if count and not is_trace and banner.count("\n") < _MAX_BANNER_LINES:
        del records[:count]
        with_attribute(records[0], "log.banner", banner)


def add_trace_ids(records: Iterable[Record]) -> None:
    for record in records:
        if record.trace_id is None and record.body and ("race" in record.body or "RACE" in record.body):
            record.trace_id, record.span_id = ids_in(record.body[:4000])
