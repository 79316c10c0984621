"""Exports in which a record is a block of named fields: the journal's long forms, Windows' lists and XML events."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice

from .field_roles import names_for, normalised
from .fields import Fields
from .lines import add_trace_ids, fold_banner
from .records import MAX_DOCUMENT, MAX_RECORD, MIB, Json, Origin, Record, Unreadable
from .wording import as_displayed, compiled

_MAX_TITLE_ROWS = 20
_SAMPLE_ROWS = 400
_CLOCK = r"\d:\d\d"
_LISTED = r" {0,2}([A-Za-z][\w .-]{0,40}?) {0,40}:(?: +|$)(.*)"
_XML = "xml"
PACKAGE_LIST = "a list of packages"
# What opens a record, and the pattern of a field's name and value. Other lines continue the field before them.
_STYLES = {
    r"^(?=__CURSOR=)": r"([A-Z_][A-Z\d_]*)=(.*)",
    r"^(?P<realtime_timestamp>\w{3} [\d-]{10} [\d:.]{8,18} \S+) \[s=\w+;.*": r" {4}([A-Z_][A-Z\d_]*)=(.*)",
    r"^Event\[\d+\]:? *$": _LISTED,
    r"(?=<Event xmlns=|<log4j:event |<record>\s*<date>)": _XML,
}
# The journal's export puts a length, not "=", before a value with line breaks. Its zero bytes are gone by now.
_SIZED_VALUE = r"(?m)^(MESSAGE|[A-Z]*_[A-Z\d_]+)\n[\s\S][\x01-\x08\x0b-\x1f]?"


def learn(rows: list[str]) -> Json | None:
    filled = list(islice(filter(str.strip, rows), _MAX_TITLE_ROWS + 1))
    for index, row in enumerate(filled[:_MAX_TITLE_ROWS]):
        for opening, field in _STYLES.items():
            if compiled(opening).search("\n".join(filled[index : index + 2]) if field == _XML else row):
                lead = row[: row.find("<")] if field == _XML else ""
                return None if compiled(_CLOCK).search(lead) else _layout(opening, field)
        if compiled(_CLOCK).search(row) or row[0] == "{":
            break  # a log has begun, and any block further down is something that it printed
    return _learn_list(rows[:_SAMPLE_ROWS])


def _learn_list(rows: list[str]) -> Json | None:
    """Blocks of `Name : value`, set apart by blank lines, that all open with one name and hold a time and a message."""
    listed = compiled(_LISTED).match
    names = [normalised(match[1]) for match in map(listed, rows) if match]
    times, messages = (sum(name in names_for(role) for name in names) for role in ("time", "message"))
    if _is_package_list(rows):
        raise Unreadable(PACKAGE_LIST)
    if min(times, messages) < 2:
        return None
    log_lines = [row for row in rows if row[:1].strip() and not listed(row) and compiled(_CLOCK).search(row)]
    if len(log_lines) >= times:
        return None
    openers = [match[1] for above, row in zip(["", *rows], rows) if not above.strip() and (match := listed(row))]
    opener = max(openers, key=openers.count, default="")
    if 2 * openers.count(opener) < min(times, messages):
        return None
    return _layout(rf"^(?= {{0,2}}{re.escape(opener)} *:)", _LISTED)


def _is_package_list(rows: list[str]) -> bool:
    """Debian's tools leave such lists among their logs. They have no times, and would drown the lines that do."""
    if sum(row.startswith("Package: ") for row in rows) < 2:
        return False
    has_times = any(map(compiled(r"\d:\d\d:\d\d").search, rows))
    return not has_times and all(compiled(_LISTED).match(row) for row in rows if row[:1].strip())


def _layout(opening: str, field: str) -> Json:
    return {"family": "stanzas", "opening": opening, "field": field}


class Stanzas:
    def __init__(self, layout: Json, origin: Origin) -> None:
        self._opening, self._field = compiled("(?m)" + layout["opening"]), layout["field"]
        self._origin, self._fields = origin, Fields(origin)

    def read(self, text: str, line: int, final: bool) -> tuple[list[Record], str]:
        if len(text) > MAX_DOCUMENT and max(map(len, text.split("\n"))) > MAX_DOCUMENT:
            raise Unreadable(f"a line is over the limit of {MAX_DOCUMENT // MIB} MiB; put each event on its own line")
        text = as_displayed(text)
        openings = list(self._opening.finditer(text))
        starts = [opening.start() for opening in openings]
        at_top = line == 1
        is_first_open = not starts or (at_top and len(starts) == 1)
        last = 0 if is_first_open else starts[-1]  # a banner is held back with the first record, which will keep it
        end = len(text) if final or len(text) - last > MAX_RECORD else last
        if not end:
            return [], text
        records = []
        lead = text[: starts[0] if starts else end]
        if lead.strip():
            records.append(self._origin.unclassified(lead.strip(), line))
        line += lead.count("\n")
        for opening, stop in zip(openings, [*starts[1:], end]):
            if stop > opening.start():
                records.append(self._record(opening, text[opening.start() : stop], line))
                line += text.count("\n", opening.start(), stop)
        if at_top:
            fold_banner(records)
        add_trace_ids(records)
        return records, text[end:]

    def _record(self, opening: re.Match[str], text: str, line: int) -> Record:
        if self._field != _XML:
            fields = _listed_fields(text[len(opening[0]) :], self._field)
            return self._fields.from_text({**opening.groupdict(), **fields}, line, text.strip())
        fields, element = _xml_fields(text)
        record = self._fields.from_text(fields, line, element or text.strip())
        if element is None:
            record.body = text.strip()  # what follows the flaw is in no field
        elif stray := compiled(r"^(?:\s*</[\w:]+>)*").sub("", text[len(element) :]).strip():
            record.body = f"{record.body}\n{stray}"  # as in a text log, lines without a header continue a record
        return record


def _listed_fields(text: str, pattern: str) -> Json:
    if text.startswith("__CURSOR="):
        text = compiled(_SIZED_VALUE).sub(r"\1=", text)
    values: dict[str, list[str]] = {}
    value: list[str] = []
    takes_the_rest = False
    for row in text.split("\n"):
        match = None if takes_the_rest else compiled(pattern).match(row)
        if match and match[1] not in values:
            value = values[match[1]] = [match[2]]
            # Windows ends a record with its description, whose own lines look like fields.
            takes_the_rest = match[1] == "Description" and not match[2]
        else:
            value.append(row.strip())
    return {name: joined for name, rows in values.items() if (joined := "\n".join(rows).strip())}


def _xml_fields(text: str) -> tuple[Json, str | None]:
    """The texts and attributes in the element that opens `text`, and that element unless it is malformed."""
    from xml.parsers import expat

    fields: Json = {}
    path: list[tuple[str, list[str]]] = []
    unnamed: list[str] = []
    closed: list[str] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(":")[2]
        if name.lower() == "data":  # <Data Name="user">ann</Data>, <log4j:data name="user" value="ann"/>
            name = attributes.pop("Name", "") or attributes.pop("name", name)
        for key, value in attributes.items():
            if value and not key.startswith("xmlns"):
                fields.setdefault(name if key == "value" else f"{name}.{key}" if path else key, value)
        path.append((name, []))

    def end(tag: str) -> None:
        name, parts = path.pop()
        if (value := "".join(parts).strip()) and name == "Data":
            unnamed.append(value)
        elif value:
            fields.setdefault(name, value)
        if not path:
            closed.append(f"</{tag}>")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: path[-1][1].append(data)
    with suppress(expat.ExpatError):  # also raised by the tags that close the file
        parser.Parse(text)
    if unnamed:
        fields["Data"] = "\n".join(unnamed)
    return fields, "".join(text.partition(closed[0])[:2]) if closed else None
