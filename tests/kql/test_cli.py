"""bzrk-local as a process."""

import json
import os
import subprocess
import sys
import time

import pytest

from support.otlp import nanos
from support.product import ROOT

LAUNCH = "import sys; sys.path.insert(0, sys.argv.pop(1)); from _berserk_mcp.local.cli import main; sys.exit(main())"


@pytest.fixture
def bzrk(product):
    def run(*arguments, python=(), **env):
        argv = [sys.executable, "-I", "-S", *python, "-c", LAUNCH, ROOT, *arguments]
        return subprocess.run(argv, env={**product.env, **env}, capture_output=True, encoding="utf-8", timeout=120)

    return run


def rows(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["Tables"][0]["rows"]


def test_json_is_berserks(bzrk, shop):
    kql = (
        "logs | where status_code == 'ERROR' | project b = true, i = toint(1), l = 2, r = 0.0 / 0, s = '支付',"
        " timestamp, d = totimespan(duration), g = toguid(trace_id), resource"
    )
    arguments = ["-P", "any", "search", kql, "--since", "2026-03-01", "--until", "2200-01-01T00:00:00Z", "--json"]
    done = bzrk(*arguments, "--no-stream", BZRK_LOCAL_PATHS=f"{shop.path}{os.pathsep}", BERSERK_TABLE="logs")
    guid, resource = "abababab-abab-abab-abab-abababababab", {"service.name": "web", "host.name": "h1"}
    assert rows(done) == [[True, 1, 2, None, "支付", int(nanos(8)), 2_500_000, guid, resource]]
    schema = json.loads(done.stdout)["Tables"][0]["schema"]
    assert (schema["name"], [column["type"] for column in schema["columns"]]) == ("PrimaryResult", [*range(1, 10)])


def test_a_table_for_people(bzrk, shop):
    kql = r"default | top 1 by timestamp asc | project timestamp, text = 'a\nb\u001b', d = 90s, nope"
    done = bzrk("--path", shop.path, "search", kql)
    assert done.stdout.splitlines() == [
        "timestamp                     text      d         nope",
        r"2026-03-01T09:00:01.0000000Z  a\nb\x1b  00:01:30",
    ]
    assert done.stderr.startswith("warning: No record has a field 'nope'")


def test_relative_windows(bzrk, tmp_path):
    log = tmp_path / "app.log"
    stamps = (time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - hours * 3600)) for hours in (100, 3, 1))
    log.write_text("".join(f"{stamp} INFO up\n" for stamp in stamps))
    windows = [[], ["--since", "2h ago"], ["--since=2 days ago", "--until", "now"], ["--until", "yesterday"]]
    assert [rows(bzrk("--path", log, "search", "default | count", "--json", *w))[0][0] for w in windows] == [3, 1, 2, 1]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["search", "default | nope"], 1, "line 1, column 11: The operator 'nope'"),
        (["search", "default", "--csv"], 2, "unexpected argument '--csv'"),
        (["search", "default", "|", "count"], 2, "in quotes as one argument"),
        (["search", "default", "--since"], 2, "--since needs a value"),
        (["search", "default", "--since", "a while"], 2, "Cannot read --since"),
        (["search", "default", "--since", "now", "--until", "1h ago"], 2, "after --until"),
        (["search", "default", "--timeout", "0"], 2, "positive number"),
        (["load", "--demo"], 2, "not both"),
        (["load", "--date-order", "dym"], 2, "dmy, mdy or ymd"),
    ],
)
def test_failures(bzrk, shop, arguments, status, words):
    done = bzrk("--path", shop.path, *arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr


def test_it_explains_itself(bzrk):
    assert "example: bzrk-local" in bzrk("--help").stdout
    assert bzrk("--version").stdout.startswith("bzrk-local 0.")
    assert "--path" in bzrk("search", "default").stderr


def test_a_damaged_store_is_built_again(bzrk, product, shop):
    assert "11" in bzrk("--path", shop.path, "load").stderr
    (store,) = product.home.rglob("*.sqlite")
    data = store.read_bytes()
    page = int.from_bytes(data[16:18], "big")
    page = 65536 if page == 1 else page
    start = data.index(b"pool exhausted") // page * page
    store.write_bytes(data[:start] + b"\xff" * page + data[start + page :])
    assert rows(bzrk("--path", shop.path, "search", "default | where body has 'pool' | count", "--json")) == [[2]]


def test_a_question_imports_nothing_heavy(bzrk, shop):
    bzrk("--path", shop.path, "load")
    kql = "default | where tolower(severity_text) in ('error') | summarize count() by tostring(resource.a)"
    done = bzrk("--path", shop.path, "search", kql, "--json", python=("-X", "importtime"))
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"argparse", "dataclasses", "typing", "pathlib", "hashlib", "_berserk_mcp.local.loader"}
