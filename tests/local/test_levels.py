"""A level means the same to the readers, to queries and to the code that reads their rows."""

import json
from contextlib import closing

from _berserk_mcp.core.queries import at_least
from _berserk_mcp.local.listing import Sources
from _berserk_mcp.local.query import answer
from _berserk_mcp.local.store import open_store
from _berserk_mcp.telemetry.levels import ERROR, FATAL, INFO, WARN, level_name, severity

SENT = [("Debug", 5), ("notice", 1), ("WARNING", 9), ("info", 17), ("SEVERE", 9), ("panic", 9), ("", 22), ("odd", 0)]


def test_a_query_and_its_reader_agree_on_what_is_at_least_a_level(tmp_path, monkeypatch):
    logs = [{"timeUnixNano": 10**18, "severityText": text, "severityNumber": number} for text, number in SENT]
    (tmp_path / "otlp.json").write_text(json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": logs}]}]}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    db, _ = open_store(Sources([str(tmp_path / "otlp.json")], "UTC", None), report=False)
    counts = ", ".join(f"from_{level} = countif({at_least(level)})" for level in (INFO, WARN, ERROR, FATAL))
    with closing(db):
        assert answer(db, f"default | summarize {counts}", now=0).rows == [[6, 5, 4, 2]]
    assert [severity(text, number) for text, number in SENT] == [5, 10, 13, 17, 17, 21, 22, 0]


def test_a_level_is_shown_in_its_senders_word_or_else_by_its_band():
    assert level_name("Severe", 9) == "Severe"
    shown = [level_name(None, number) for number in (None, 0, 1, 12, 13, 20, 24, 25)]
    assert shown == ["", "", "TRACE", "INFO", "WARN", "ERROR", "FATAL", ""]
