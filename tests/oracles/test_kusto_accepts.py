"""Microsoft's Kusto analyser accepts our queries, and gives their results the same columns.

Needs Node.js, and in this folder: npm install --no-package-lock
"""

import json
import random
import subprocess
from pathlib import Path

import pytest

from _berserk_mcp.kql.aggregates import OTEL
from _berserk_mcp.kql.lexer import tokenize
from _berserk_mcp.local.columns import fields
from support.kql import Store, random_query, random_telemetry
from support.shipped import shipped_queries

pytestmark = pytest.mark.oracle

TYPED = {name: value.type for name, value in fields().items()}
# Older Berserk builds give a type to these two alone.
UNTYPED = {**dict.fromkeys(TYPED, "dynamic"), "timestamp": "datetime", "ingest_time": "datetime"}
# Berserk's own additions, as standard KQL of the same types.
DECLARATIONS = "let extract_log_template = (s: string) { s }; let log_template_hash = (s: string) { hash(s) };"


def standard(kql):
    tokens = tokenize(kql)
    for before, token in reversed(list(zip(tokens, tokens[1:]))):
        new = token.text
        if (before.text, token.text) == ("|", "tail"):
            new = "take"
        elif token.text in OTEL:
            new = "percentile" if token.text.endswith("percentile") else "avg"
        elif token.text == "$raw":
            new = "toreal(['$raw'])"
        kql = kql[: token.position] + new + kql[token.position + len(token.text) :]
    return kql if kql.startswith(".") else DECLARATIONS + kql


def analyse(queries, types):
    columns = ", ".join(f"['{name}']:{type}" for name, type in types.items())
    request = json.dumps({"columns": f"({columns})", "queries": [standard(kql) for kql in queries]})
    script = Path(__file__).with_name("analyse.js")
    done = subprocess.run(["node", script], input=request, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr
    return dict(zip(queries, json.loads(done.stdout)))


def test_it_finds_faults():
    faulty = ["default | sort by duration", "default | project nothing", "default | project substring(body)"]
    assert all(report["errors"] for report in analyse(faulty, TYPED).values())


def test_every_shipped_query_is_accepted():
    queries = shipped_queries()
    assert len(queries) > 28
    # Grouping by a bare metric_name is known to work on any build.
    for types in (TYPED, {**UNTYPED, "metric_name": "string"}):
        assert {kql: report["errors"] for kql, report in analyse(queries, types).items() if report["errors"]} == {}


def test_random_queries_have_the_same_column_types(tmp_path):
    store, rng = Store(random_telemetry(0, 8)[0], tmp_path), random.Random(0)
    for kql, report in analyse([random_query(rng) for _ in range(200)], TYPED).items():
        assert report == {"errors": [], "columns": [list(column) for column in store.result(kql).columns]}, kql
