"""The slow logs of MySQL and its relatives, where an entry is some lines of comments and then a statement."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from operator import methodcaller

from .field_syntax import typed
from .records import Json, Record, compact
from .times import SECOND
from .wording import compiled

# Each entry has this line. The one with the time, above it, is left out while the second stays the same.
_ACCOUNT = "# User@Host: "
_DURATION = "# Query_time: "
_OPENINGS = (_ACCOUNT, _DURATION, "# User: ", "# Thread_id: ", "# Time: ")  # some servers leave out the first ones
_COMMAND = "# administrator command: "  # stands in place of a statement
_WHO = r"(?m)^# User(?:@Host)?: ([^\[\n]*)\[([^\]\n]*)\] @ *([^\s\[]*) *\[([^\]\n]*)\]"
_MEASURES = r"\b(Query_time|Lock_time|Rows_sent|Rows_examined|Rows_affected): (\d{1,15}(?:\.\d+)?)"
_DATABASE = r"(?m)^use `?([^`;\n]+)`?;|\b(?:Schema|DB): ([^\s:]+)(?!\S)"
# What the server writes so that the statement can be replayed.
_SETTING = r"use [^;]+; *$|SET (?:\w+=\d+,)*timestamp=(\d{1,10})(\.\d+)?; *$"
_BANNER = r"\n[^\n]*, Version: [^\n]* started with:"  # a restart writes it again
_BANNER_ROWS = r"(?:(?=.*, Version: ).* started with:\n|(?i:tcp port): .*\n|Time\s+Id Command\s+Argument *\n|\n)+"
_ZONE_STEP = 900 * SECOND  # zones differ by quarters of an hour
_MAX_ZONE_GAP = 26 * 3600 * SECOND


def has_entries(rows: Iterable[str]) -> bool:
    return any(map(methodcaller("startswith", _DURATION), rows))


def is_only_banner(text: str) -> bool:
    """The server writes its banner at every start, so the log of one that had no slow query holds nothing else."""
    return "started with:" in text[:1000] and compiled(_BANNER_ROWS).fullmatch(text) is not None


def without_statements(rows: Iterable[str]) -> Iterator[str]:
    """The rows that a header may be learned from: a statement can hold times and level words of any kind."""
    in_statement = False
    for row in rows:
        in_statement = row.startswith((_ACCOUNT, _DURATION)) or (in_statement and not row.startswith("# Time: "))
        if not in_statement:
            yield row
        elif _ends_statement(row):
            in_statement = False


def starts_entry(row: str, last: Record | None, more: Sequence[str], in_slow_log: bool) -> bool:
    """Whether the row opens an entry that has no line with its time. `more` are the rows that continue `last`."""
    if not row.startswith(_OPENINGS if in_slow_log else _ACCOUNT):
        return False
    if last is None:
        return True
    so_far = [last.body.lstrip(), *more] if last.body else more
    if all(map(_is_comment, so_far)):
        return row.startswith(_ACCOUNT) and any(text.startswith(_DURATION) for text in so_far)
    return row.startswith(_ACCOUNT) or not awaits_statement(last, more)


def awaits_statement(last: Record, more: Sequence[str]) -> bool:
    opening = last.body or (more[0] if more else "")
    return opening.lstrip(" ").startswith(_OPENINGS) and not (more and _ends_statement(more[-1]))


def add_statement(record: Record) -> None:
    if record.body and record.body.startswith(("#", " #")) and _DURATION in record.body:
        record.body = record.body.lstrip()  # the account may stand on the line of the time
        _describe(record, record.body)


def _is_comment(row: str) -> bool:
    return row.startswith("#") and not row.startswith(_COMMAND)


def _ends_statement(row: str) -> bool:
    return row.rstrip().endswith(";") and not compiled(_SETTING).match(row)


def _describe(record: Record, body: str) -> None:
    rows = compiled(_BANNER).split(body)[0].split("\n")
    count, set_time = 0, None
    for row in rows:
        setting = compiled(_SETTING).match(row)
        if set_time is not None or not (setting or _is_comment(row)):
            break
        if setting and setting[1]:
            set_time = int(setting[1]) * SECOND + round(float(setting[2] or 0) * SECOND)
        count += 1
    head, statement = "\n".join(rows[:count]), "\n".join(rows[count:])
    attributes: Json = {name.lower(): typed(text) for name, text in compiled(_MEASURES).findall(head)}
    seconds = attributes.get("query_time")
    if not isinstance(seconds, (int, float)):
        return
    attributes["duration_ms"] = round(seconds * 1000, 3)
    if who := compiled(_WHO).search(head):
        attributes.update(user=who[1].strip() or who[2], client=who[4] or who[3])
    if database := compiled(_DATABASE).search(head):
        attributes["db.namespace"] = database[1] or database[2]
    attributes["db.query.text"] = statement.removeprefix(_COMMAND).strip().removesuffix(";")
    record.attributes = compact({name: value for name, value in attributes.items() if value != ""})
    if set_time is not None:
        record.time = set_time if record.time is None else _in_true_zone(record.time, set_time, seconds)


def _in_true_zone(written: int, set_time: int, seconds: float) -> int:
    """The older time line has no zone. The epoch time, which is the statement's start or its end, gives it away."""
    for expected in (set_time + round(seconds * SECOND), set_time):
        gap = round((written - expected) / _ZONE_STEP) * _ZONE_STEP
        if abs(written - gap - expected) <= 2 * SECOND and abs(gap) <= _MAX_ZONE_GAP:
            return written - gap
    return written
