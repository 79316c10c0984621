"""Exports with a header row: CSV and its relatives, and W3C logs, whose #Fields line names the columns."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import islice

from .field_roles import known_names, normalised
from .fields import Fields, learn_scale
from .learning import SAMPLE_ROWS
from .lines import add_trace_ids
from .records import FENCE, MAX_DOCUMENT, MAX_RECORD, UNCLASSIFIED, Json, Origin, Record
from .wording import compiled

_DELIMITERS = ",\t;|"
_MAX_TITLE_ROWS = 20
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LAST_ROWS = (FENCE, "total", "totals", "grand total", "sum", "合计", "总计")
_W3C_FIELDS = r"#[Ff]ields:?[ \t]+(.+)"
_W3C_DATE = r"#(?:Start-)?Date: *(\d{4}-\d\d-\d\d|\d\d-\w{3}-\d{4}) (\d\d:\d\d)"


def learn(rows: list[str]) -> Json | None:
    csv.field_size_limit(MAX_DOCUMENT)
    tables: list[Json] = []
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if compiled(_W3C_FIELDS).match(row):
            return {"family": "w3c", "columns": []}
        if compiled(r"\d:\d\d:\d\d|^\{").search(row) and compiled(r"[\[{\"]?\d|\{").match(row):
            break  # records have begun
        for delimiter in sorted((mark for mark in _DELIMITERS if mark in row), key=row.count, reverse=True):
            if columns := _header(row, rows[index + 1 : index + SAMPLE_ROWS], delimiter):
                tables.append({"family": "table", "delimiter": delimiter, "columns": columns, "header_line": index + 1})
        if tables and _known(tables[-1]["columns"]) > 1:
            break  # a header with fewer known names may be a row of titles above the real one
    table = max(tables, key=lambda table: _known(table["columns"]), default=None)
    if table:
        sample = _rows(rows[table["header_line"] :][:SAMPLE_ROWS], table["delimiter"], final=True)
        table["scale"] = learn_scale(dict(zip(table["columns"], cells)) for _, _, cells in sample)
    return table


def _known(columns: list[str]) -> int:
    return sum(normalised(name) in known_names() for name in columns)


def _header(row: str, following: list[str], delimiter: str) -> list[str] | None:
    columns = [cell.strip() for cell in _split_alone(row, delimiter)]
    names = [name for name in columns if name]
    if len(names) < 2 or not all(compiled(r"[^\d{\[][^=]{0,79}").fullmatch(name) for name in names):
        return None
    if any(compiled(r"\d:\d\d").search(name) for name in names):
        return None
    widths = [len(cells) for _, _, cells in islice(_rows(following, delimiter, final=False), 20) if any(cells)]
    known = _known(names)
    fitting = sum(width == len(columns) or (known > 0 and width >= len(names)) for width in widths)
    # A title or a sentence may have commas too, but neither names a log's fields nor lines up with dated rows.
    dated = len(names) > 2 and fitting > 1 and any(compiled(r"\d:\d\d").search(text) for text in following[:5])
    return columns if (known >= 2 or ((known or dated) and fitting >= 0.7 * len(widths) > 0)) else None


def _rows(rows: list[str], delimiter: str, final: bool) -> Iterator[tuple[int, int, list[str]]]:
    """Each table row's first and next line, and its cells. Unless `final`, stops at a quote that is still open."""
    start = 0
    while start < len(rows):
        base = start
        remaining = (rows[index] + "\n" for index in range(base, len(rows)))
        reader = csv.reader(remaining, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield start, base + reader.line_num, cells
                start = base + reader.line_num
        except csv.Error as error:
            if "end of data" in str(error) and not final and sum(map(len, rows[start:])) <= MAX_RECORD:
                return
            yield start, start + 1, _split_alone(rows[start], delimiter)  # a stray quote must not swallow other rows
            start += 1


def _split_alone(row: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([row], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return row.split(delimiter)


def _from_serial(cell: str) -> str:
    """Spreadsheets save a date that has lost its format as a count of days."""
    if not compiled(r"[3-6][0-9]{4}(?:\.[0-9]+)?").fullmatch(cell):
        return cell
    moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(float(cell) * 86_400))
    return str(moment if "." in cell else moment.date())


class Table:
    def __init__(self, layout: Json, origin: Origin) -> None:
        csv.field_size_limit(MAX_DOCUMENT)
        self._layout, self._origin, self._fields = layout, origin, Fields(origin, layout.get("scale"))
        self._dates = {name for name in layout["columns"] if compiled("date|timestamp").match(normalised(name))}

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        rows, records, end = text.split("\n")[:-1], [], 0
        skipped = min(len(rows), max(0, self._layout["header_line"] - line + 1))
        rows, line = rows[skipped:], line + skipped
        for start, end, cells in _rows(rows, self._layout["delimiter"], final):
            cells = [cell.strip() for cell in cells]
            if any(cells) and cells != self._layout["columns"]:  # joined exports repeat their header
                record = self._record(cells, line + start, "\n".join(rows[start:end]))
                if record.time is not None or not self._is_trimming(record, cells):
                    records.append(record)
        add_trace_ids(records)
        return records, "".join(row + "\n" for row in rows[end:])

    def _is_trimming(self, record: Record, cells: list[str]) -> bool:
        """Whether a row without a time is a rule or the units below the header, or what closes the table."""
        if record.line == self._layout["header_line"] + 1 and len(cells) > 1:
            text = "".join(cells)
            return not text.strip("-:") or (record.attributes is UNCLASSIFIED and not any(map(str.isdigit, text)))
        return next(filter(None, cells)).lower().rstrip(":") in _LAST_ROWS

    def _record(self, cells: list[str], line: int, text: str) -> Record:
        columns = self._layout["columns"]
        if len(cells) == 1:
            return self._origin.unclassified(text, line)
        fields = {name or f"column{n}": cell for n, (name, cell) in enumerate(zip(columns, cells), 1) if cell}
        # The Event Viewer gives its last column no name, and hand-made files leave a message's commas unquoted.
        if surplus := self._layout["delimiter"].join(cells[len(columns) :]).rstrip(self._layout["delimiter"]):
            if normalised(columns[-1]) in known_names():
                fields[columns[-1]] = f"{cells[len(columns) - 1]}{self._layout['delimiter']} {surplus}"
            else:
                fields["details"] = surplus
        for name in self._dates & fields.keys():
            fields[name] = _from_serial(fields[name])
        record = self._fields.from_text(fields, line, text)
        if record.time is None and record.stream.severity_text is None and record.body is text:
            return self._origin.unclassified(text, line)
        return record


class W3c:
    def __init__(self, layout: Json, origin: Origin) -> None:
        self._layout, self._origin, self._fields = layout, origin, Fields(origin)

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        records = []
        for number, row in enumerate(text.split("\n"), line):
            if match := compiled(_W3C_FIELDS).match(row):
                self._layout["columns"] = match[1].split()  # a server that is set up anew says so in mid-file
            elif match := compiled(_W3C_DATE).match(row):
                self._layout["day"], self._layout["clock"] = match.groups()
            elif row.strip() and row[0] != "#" and self._layout["columns"]:
                records.append(self._record(row, number))
        return records, ""

    def _record(self, row: str, line: int) -> Record:
        cells = row.split("\t") if "\t" in row else compiled(r'"[^"]*"|\S+').findall(row)
        if len(cells) != len(self._layout["columns"]):
            return self._origin.unclassified(row, line)
        fields = {name: cell.strip('"') for name, cell in zip(self._layout["columns"], cells) if cell != "-"}
        if "time" in fields and "date" not in fields and "day" in self._layout:
            fields["date"] = self._day_of(fields["time"])
        if "time" in fields:
            fields["time"] += " UTC"  # as the standard lays down
        request = [fields[name] for name in ("cs-method", "cs-uri-stem", "sc-status") if name in fields]
        return self._fields.from_text(fields, line, " ".join(request) if len(request) == 3 else row)

    def _day_of(self, clock: str) -> str:
        """Rows without a date count on from the #Date line. Half a day back on the clock is the next day."""
        hours = [int(text[:2]) for text in (self._layout["clock"], clock) if text[:2].isdigit()]
        if len(hours) == 2 and hours[0] - hours[1] >= 12:
            with suppress(ValueError, OverflowError):
                self._layout["day"] = str(date.fromisoformat(self._layout["day"]) + timedelta(days=1))
        self._layout["clock"] = clock
        return str(self._layout["day"])
