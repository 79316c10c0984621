"""Seeded random queries give the same rows here as in duckdb-kql, an independent KQL engine.

Needs: pip install 'duckdb-kql[duckdb]==1.1.2' (Python 3.11 or later).
"""

import json
import math
import random
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from support.kql import Store, random_query, random_telemetry, unordered

pytestmark = pytest.mark.oracle

SQL_TYPES = {
    **dict.fromkeys(["timestamp", "start_time", "end_time"], "TIMESTAMP"),
    **dict.fromkeys(["body", "resource", "attributes"], "JSON"),
    **dict.fromkeys(["severity_text", "span_name", "metric_name", "trace_id"], "VARCHAR"),
    "severity_number": "BIGINT",
    "value": "DOUBLE",
}


class Duck:
    def __init__(self, rows, folder):
        import duckdb_kql

        self.query, self.connection = duckdb_kql.query, duckdb_kql.connect()
        # Kusto has no null string, so an absent one is empty there.
        empty = {name: "" for name, type in SQL_TYPES.items() if type == "VARCHAR"}
        (path := folder / "rows.json").write_text(json.dumps([{**empty, **row} for row in rows]))
        self.connection.execute('CREATE TABLE "default" AS FROM read_json(?, columns = ?)', [str(path), SQL_TYPES])

    def answer(self, kql):
        relation = self.query(self.connection, kql)
        rows = [[self.cell(*pair) for pair in zip(row, map(str, relation.types))] for row in relation.fetchall()]
        return relation.columns, rows

    @staticmethod
    def cell(value, type):
        if isinstance(value, datetime):
            return (value - datetime(1970, 1, 1)) // timedelta(microseconds=1) * 1000
        if isinstance(value, (float, Decimal)):
            return float(value) if math.isfinite(value) else None
        return json.loads(value) if type == "JSON" and value is not None else value


@pytest.mark.parametrize("seed", range(6))
def test_random_queries_give_the_same_columns_and_rows(seed, tmp_path):
    telemetry, rows = random_telemetry(seed)
    ours, theirs, rng = Store(telemetry, tmp_path), Duck(rows, tmp_path), random.Random(seed)
    with_rows = 0
    for kql in (random_query(rng) for _ in range(100)):
        result = ours.result(kql + " | take 1000000")
        names, expected = theirs.answer(kql)
        assert [name for name, _ in result.columns] == names, kql
        assert unordered(result.rows) == unordered(expected), kql
        with_rows += bool(expected)
    assert with_rows > 50
