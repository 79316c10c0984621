"""What is kept of OTLP, as a query sees it."""

import json
from contextlib import closing

from _berserk_mcp.local.listing import Sources
from _berserk_mcp.local.query import answer
from _berserk_mcp.local.store import open_store


def test_a_sum_says_whether_it_is_a_counter(tmp_path, monkeypatch):
    points = {"dataPoints": [{"timeUnixNano": "1773482400000000000", "asInt": "7"}]}
    metrics = [
        {"name": "counter", "sum": {**points, "isMonotonic": True}},
        {"name": "gauge", "gauge": points},
        {"name": "omitted", "sum": points},
        {"name": "stated", "sum": {**points, "isMonotonic": False}},
    ]
    (tmp_path / "otlp.json").write_text(json.dumps({"resourceMetrics": [{"scopeMetrics": [{"metrics": metrics}]}]}))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    db, _ = open_store(Sources([str(tmp_path / "otlp.json")], "UTC", None), report=False)
    with closing(db):
        listed = answer(db, "default | project metric_name, is_monotonic | sort by metric_name asc", now=0)
        counters = answer(db, "default | where is_monotonic == true | summarize count() by metric_name", now=0)
    assert listed.rows == [["counter", True], ["gauge", None], ["omitted", False], ["stated", False]]
    assert counters.rows == [["counter", 1]]
