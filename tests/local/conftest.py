import json
import os
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from _berserk_mcp.local.listing import Sources
from _berserk_mcp.local.store import open_store

QUERY = """
SELECT r.*, s.*, bag, path FROM records r JOIN streams s ON s.id = stream JOIN resources x ON x.id = resource
JOIN sources f ON f.id = source ORDER BY path, line, r.id
"""


class Row:
    def __init__(self, columns):
        vars(self).update(columns)
        self.resource = json.loads(self.bag)
        self.attributes = json.loads(self.attributes or "{}")
        self.extra = json.loads(self.extra or "{}")
        self.when = datetime(1970, 1, 1) + timedelta(microseconds=self.time // 1000)
        self.mark = "E" if (self.severity_number or 0) >= 17 else "W" if (self.severity_number or 0) >= 13 else "I"


class Loaded:
    def __init__(self, rows, warnings):
        self.rows, self.warnings = rows, dict(warnings)
        self.bodies = [row.body for row in rows]
        self.times = [row.when.isoformat() for row in rows]
        self.content = [(row.line, row.time, row.severity_text, row.body, row.attributes, row.bag) for row in rows]


@pytest.fixture
def load(tmp_path_factory, monkeypatch):
    """Open the store of some paths, and return all that is in it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))

    def load(*paths, tz="UTC", encoding=None, date_order=None, report=False):
        db, warnings = open_store(Sources([str(path) for path in paths], tz, encoding, date_order), report)
        with closing(db):
            cursor = db.execute(QUERY)
            names = [column[0] for column in cursor.description]
            return Loaded([Row(zip(names, values)) for values in cursor], warnings)

    return load


@pytest.fixture
def read(load, tmp_path_factory):
    """Load a new file with this content."""

    def read(content, name="app.log", modified="2026-06-01T12:00:00+00:00", **options):
        path = tmp_path_factory.mktemp("logs") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        seconds = datetime.fromisoformat(modified).timestamp()
        os.utime(path, (seconds, seconds))
        return load(path, **options)

    return read
