"""The slow logs of MySQL and MariaDB, where an entry is some lines of comments and then a statement."""

from __future__ import annotations

from collections.abc import Iterable

from .records import Json, Record, compact
from .wording import compiled

# Each entry has this line. The one with the time, above it, is left out while the second stays the same.
ENTRY = "# User@Host: "
_MEASURES = r"\b(Query_time|Lock_time|Rows_sent|Rows_examined): (\d{1,15}(?:\.\d+)?)"
# A restart writes the file's banner again.
_STATEMENT = r"(?s)\nSET [^\n]*timestamp=[\d.]+; *\n(.+?)(?:; *)?(?:\n[^\n]*, Version: [^\n]* started with:.*)?$"


def add_statements(records: Iterable[Record]) -> None:
    for record in records:
        if record.body and record.body.startswith(ENTRY) and (match := compiled(_STATEMENT).search(record.body)):
            measures = compiled(_MEASURES).findall(record.body, 0, match.start())
            attributes: Json = {name.lower(): float(text) if "." in text else int(text) for name, text in measures}
            record.attributes = compact({**attributes, "db.query.text": match[1]})
