"""The demo file: when it is reused, and the story that its raw OTLP tells."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from _berserk_mcp.local.demo import demo_files

END = 1_700_000_000
ROOT = Path(__file__).parents[2]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def bag(holder):
    return {pair["key"]: next(iter(pair["value"].values())) for pair in holder.get("attributes", [])}


def read(path):
    """Each log, span and metric point, with its resource and the minutes from it to END."""
    records = {"Logs": [], "Spans": [], "Metrics": []}
    for line in Path(path).read_text().splitlines():
        ((key, resources),) = json.loads(line).items()
        signal = key[len("resource") :]
        for resource in resources:
            (scope,) = resource["scope" + signal]
            for record in scope[{"Logs": "logRecords", "Spans": "spans", "Metrics": "metrics"}[signal]]:
                if signal == "Metrics":
                    record.update((record.get("gauge") or record.get("sum") or record["histogram"])["dataPoints"][0])
                nanos = int(record.get("timeUnixNano") or record["endTimeUnixNano"])
                records[signal].append({**record, **bag(resource["resource"]), "ago": (END - nanos / 1e9) / 60})
    return records


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        return read(*demo_files(END))


def first_log(shop, text):
    return max((log for log in shop["Logs"] if text in log["body"]["stringValue"]), key=lambda log: log["ago"])


@pytest.mark.slow
def test_data_is_kept_for_ten_minutes_then_moved_with_the_same_ids(cache, shop):
    (path,) = demo_files(END)
    written = os.stat(path)
    for started in (END + 600, END - 3600):
        assert demo_files(started) == [path]
        assert (os.stat(path).st_ino, os.stat(path).st_mtime) == (written.st_ino, END)
    demo_files(END + 660)
    moved = read(path)["Spans"]
    assert [span["spanId"] for span in moved] == [span["spanId"] for span in shop["Spans"]]
    assert moved[0]["ago"] == pytest.approx(shop["Spans"][0]["ago"] - 11)


def test_data_from_the_future_is_replaced(cache):
    path = cache / "berserk-mcp" / "demo" / "shop.jsonl"
    path.parent.mkdir(parents=True)
    path.touch()
    os.utime(path, (4e9, 4e9))
    assert demo_files(END) == [str(path)]
    assert path.stat().st_mtime == END


def test_processes_that_start_together_share_one_private_file(cache):
    code = (
        f"import os; from _berserk_mcp.local.demo import *; s = os.stat(*demo_files({END})); print(s.st_ino, s.st_size)"
    )
    children = [subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE) for _ in range(3)]
    seen = {child.communicate()[0].strip().decode() for child in children}
    path = Path(*demo_files(END))
    assert seen == {f"{path.stat().st_ino} {path.stat().st_size}"}
    if os.name == "posix":
        assert [entry.stat().st_mode & 0o777 for entry in (path, *list(path.parents)[:2])] == [0o600, 0o700, 0o700]


def test_it_fills_the_hour_before_the_start(shop):
    ages = [record["ago"] for records in shop.values() for record in records]
    assert 20_000 < len(ages) < 30_000
    assert 0 < min(ages) < 0.1
    assert 59.9 < max(ages) <= 60


def test_traces_are_whole_and_logs_point_into_them(shop):
    spans = {(span["traceId"], span["spanId"]): span for span in shop["Spans"]}
    roots = Counter(span["traceId"] for span in shop["Spans"] if not span["parentSpanId"])
    assert len(spans) == len(shop["Spans"]) > 10_000
    assert roots == dict.fromkeys((trace for trace, _ in spans), 1)
    for span in shop["Spans"]:
        parent = spans[span["traceId"], span["parentSpanId"] or span["spanId"]]
        assert int(parent["startTimeUnixNano"]) <= int(span["startTimeUnixNano"]) < int(span["endTimeUnixNano"])
    for log in shop["Logs"]:
        if "traceId" in log:
            assert spans[log["traceId"], log["spanId"]]["service.name"] == log["service.name"]


def test_warnings_come_before_the_errors_and_the_deploy_after(shop):
    story = [first_log(shop, text) for text in ("nearly full", "DB_CONN_001", "upstream checkout", "deployed")]
    assert [log["service.name"] for log in story] == ["checkout", "checkout", "api-gateway", "catalog"]
    assert 17 >= story[0]["ago"] > 15 > story[1]["ago"] > story[2]["ago"] > 14 > story[3]["ago"] == 10
    failed = [span for span in shop["Spans"] if span["status"].get("code") == 2]
    assert {span["service.name"] for span in failed} == {"checkout", "api-gateway"}
    assert max(span["ago"] for span in failed) < 15
    catalog = [span for span in shop["Spans"] if span["service.name"] == "catalog"]
    assert {(span["service.version"], span["ago"] < 10) for span in catalog} == {("4.7.3", False), ("4.8.0", True)}


def test_the_timeout_counter_agrees_with_the_logs(shop):
    last = [m for m in shop["Metrics"] if m["name"].endswith(".timeouts") and m["service.name"] == "checkout"][-1]
    assert int(last["asInt"]) == sum("DB_CONN_001" in log["body"]["stringValue"] for log in shop["Logs"]) > 150


@pytest.mark.slow
def test_an_answer_after_regeneration_has_no_warning_and_no_old_records(product):
    demo = product.with_flags("--demo").with_env(XDG_CACHE_HOME=product.home / ".cache")
    earlier = f"from _berserk_mcp.local.demo import demo_files; demo_files({time.time() - 300})"
    subprocess.run([sys.executable, "-c", earlier], cwd=ROOT, env=demo.env, check=True)
    before = demo.rows("errors_by_service")
    os.utime(product.home / ".cache" / "berserk-mcp" / "demo" / "shop.jsonl", (END, END))
    after = demo.call("errors_by_service")
    assert after["warnings"] == []
    assert [row["errors"] for row in after["rows"]] == [row["errors"] for row in before]
    assert after["rows"][0]["first_seen"] > before[0]["first_seen"]
