import json
import os
import random
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.otlp import START, Telemetry, iso
from support.packs import SCOPE, store, stored
from support.product import ROOT

COUNT = f"{SCOPE} | summarize n = count()"
ERRORS = f"{SCOPE} and severity_text == 'ERROR' | summarize n = count()"


def entry(name, **more):
    return {"name": name, "description": f"about {name}", "kql": COUNT, "since": "1h ago", **more}


def names(user):
    return [row["name"] for row in user.rows("list_saved")]


def test_a_query_is_saved_listed_and_run(user):
    saved = user.call("save_query", name="Billing Count!", description="all of billing", kql=COUNT)
    assert (saved["name"], saved["row_count"], saved["sample"]) == ("billing_count", 1, [{"n": 13}])
    assert user.rows("list_saved") == [{"name": "billing_count", "description": "all of billing"}]
    assert user.rows("run_saved", name="Billing count") == [{"n": 13}]
    assert user.rows("run_saved", name="billing_count", since=iso(399)) == [{"n": 3}]
    assert "Did you mean billing_count?" in user.error("run_saved", name="biling_count")
    if os.name == "posix":
        assert stat.S_IMODE(user.config.stat().st_mode) == 0o700
        assert {stat.S_IMODE(path.stat().st_mode) for path in user.config.iterdir()} == {0o600}


def test_no_rows_is_said_plainly(user):
    saved = user.call("save_query", name="none", description="d", kql=f"{SCOPE} and body has 'absent' | take 5")
    assert saved["row_count"] == 0 and "NO rows" in saved["message"]


@pytest.mark.parametrize(
    "kql", ["default | summarize nonsense(", "default | take 1; default | take 2", ".drop table x"]
)
def test_a_query_that_does_not_run_is_not_saved(user, kql):
    user.error("save_query", name="bad", description="d", kql=kql)
    assert not (user.config / "learned.json").exists()


def test_replacing_needs_overwrite_and_keeps_unknown_fields(user):
    made = {"origin": "generated", "generated_by": {"provider": "openai"}}
    store(user, "learned", [entry("one", roles=["sre"], owner="kim", **made), entry("two", colour=[1])])
    assert "overwrite=true" in user.error("save_query", name="one", description="new", kql=ERRORS)
    assert user.call("save_query", name="one", description="new", kql=ERRORS, overwrite=True)["replaced_kql"] == COUNT
    user.call("save_query", name="three", description="d", kql=COUNT)
    assert stored(user, "learned")[:2] == [
        entry("one", description="new", kql=ERRORS, roles=["sre"], owner="kim"),
        entry("two", colour=[1]),
    ]
    log = stored(user, "amendments_log")
    assert [(each["name"], each["action"], each["role"]) for each in log] == [
        ("one", "updated", "all"),
        ("three", "created", "all"),
    ]
    assert log[0]["kql_preview"] == ERRORS[:120]


def test_roles_limit_listing_running_and_replacing(user):
    store(user, "learned", [entry("shared"), entry("for_soc", roles=["soc"])])
    sre = user.with_env(BERSERK_MCP_ROLE="sre")
    sre.call("save_query", name="for_sre", description="d", kql=COUNT)
    sre.call("save_query", name="for_two", description="d", kql=COUNT, roles="SOC, claude")
    assert names(sre) == ["for_sre", "shared"]
    assert names(user.with_env(BERSERK_MCP_ROLE="soc")) == ["for_soc", "for_two", "shared"]
    assert len(names(user.with_env(BERSERK_MCP_ROLE="ops"))) == 4
    assert "no saved query" in sre.error("run_saved", name="for_soc")
    assert "another lane" in sre.error("save_query", name="for_soc", description="d", kql=ERRORS, overwrite=True)


def test_at_the_cap_nothing_is_evicted(user):
    store(user, "learned", [entry(f"q{n}") for n in range(500)])
    assert "limit is 500" in user.error("save_query", name="extra", description="d", kql=COUNT)
    user.call("save_query", name="q7", description="fresh words", kql=ERRORS, overwrite=True)
    assert [each["name"] for each in stored(user, "learned")] == [f"q{n}" for n in range(500)]
    assert user.rows("list_saved", match="WORDS fresh") == [{"name": "q7", "description": "fresh words"}]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("learned", b"", "not JSON"),
        ("learned", b'[{"name": "a", "kql": "def', "not JSON"),
        ("learned", b'[{"name": "a"}]', "in entry 1, 'kql' must be text"),
        ("amendments_log", b"{}", "array"),
    ],
)
def test_a_damaged_store_is_reported_and_kept(user, name, content, cause):
    path = store(user, name, content)
    said = user.error("save_query", name="x", description="d", kql=COUNT)
    assert cause in said and path.name in said
    assert [each.read_bytes() for each in user.config.glob("*.json")] == [content]


def test_a_stored_query_is_checked_again_when_it_runs(user):
    store(user, "learned", [entry("edited", kql="default | union other | take 1")])
    assert "'union' is not allowed" in user.error("run_saved", name="edited")


def test_a_list_is_cut_short_only_if_the_querys_limit_left_rows_out(user):
    store(user, "learned", [entry(f"take{n}", kql=f"{SCOPE} | project timestamp | take {n};") for n in (12, 13)])
    results = [user.call("run_saved", name=f"take{n}") for n in (12, 13)]
    assert [(len(result["rows"]), result["truncated"]) for result in results] == [(12, True), (13, False)]


def test_a_time_filter_inside_a_saved_query_is_pointed_out(user):
    store(user, "learned", [entry("late", kql=f"{SCOPE} | where timestamp > datetime({iso(399)}) | count")])
    result = user.call("run_saved", name="late")
    assert result["rows"] == [{"Count": 3}] and "time filter of its own" in result["warnings"][0]


def test_on_berserk_the_saved_window_is_the_default(on_berserk, tmp_path):
    data, now = Telemetry(), time.time() - START.timestamp()
    for hours in (0.5, 2.5, 4.5, 9):
        data.log("billing", now - hours * 3600, "tick")
    user = on_berserk(data.write(tmp_path / "ticks.json"))
    assert user.call("save_query", name="q", description="d", kql=COUNT, since="3 hours")["default_since"] == "3h ago"
    assert user.rows("run_saved", name="q") == [{"n": 2}]
    assert user.rows("run_saved", name="q", until="7h ago") == [{"n": 1}]
    assert user.rows("run_saved", name="q", since="1d") == [{"n": 4}]


def test_eight_processes_lose_nothing_and_one_name_has_one_winner(user):
    def save(n):
        with user.serve() as server:
            _, lost = server.tool("save_query", name="contested", description=f"by {n}", kql=COUNT)
            assert not server.tool("save_query", name=f"own_{n}", description="d", kql=COUNT)[1]
        return None if lost else f"by {n}"

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(save, range(8))))
    entries = {each["name"]: each for each in stored(user, "learned")}
    assert sorted(entries) == ["contested", *(f"own_{n}" for n in range(8))]
    assert winners == [entries["contested"]["description"]]
    assert sorted(each["name"] for each in stored(user, "amendments_log")) == sorted(entries)


# Saves without a pause, so that a kill lands inside a save. The server spends most of a call in the query.
SAVING_FOR_EVER = """
import itertools, os, sys
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.settings import Source, read_settings
from _berserk_mcp.query_packs.saved import save
ctx = Context(Services(read_settings(os.environ, Source()), None, lambda value: (value, [])))
for n in itertools.count():
    save(ctx, {"name": sys.argv[1], "description": str(n), "kql": "default"}, None, True)
    print(n, flush=True)
"""


def test_a_kill_during_a_save_loses_nothing_and_blocks_no_one(user):
    before = [entry(f"q{n}") for n in range(400)]
    store(user, "learned", before)
    rng = random.Random(5)
    for name in "abcdef":
        argv = [sys.executable, "-c", SAVING_FOR_EVER, name]
        with subprocess.Popen(argv, env=user.env, cwd=ROOT, stdout=subprocess.PIPE) as saver:
            confirmed = [saver.stdout.readline()]
            time.sleep(rng.uniform(0, 0.03))
            saver.kill()
            confirmed += saver.stdout.readlines()
        after = stored(user, "learned")
        assert after[:400] == before and after[-1]["name"] == name
        assert int(after[-1]["description"]) - json.loads(confirmed[-1]) in (0, 1)
    user.call("save_query", name="afterwards", description="d", kql=COUNT)
    assert len(stored(user, "learned")) == 407
