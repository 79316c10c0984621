import json

import pytest

from _berserk_mcp.core.errors import ToolError
from _berserk_mcp.logs.team_codes import read_team_codes
from support.otlp import Telemetry, iso

ENTRY = {"meaning": "Pool is empty", "triggers": ["a leak"], "dependencies": ["orders-db"]}


def test_an_unknown_code_is_called_unknown_and_has_its_history(server):
    answer = server.json("resolve_error_code", error_code="DB_CONN_002")
    assert (answer["known"], answer["meanings"]) == (False, []) and "unknown" in answer["notes"][0]
    assert (answer["count"], answer["first_seen"][:21], answer["last_seen"][:21]) == (
        10,
        iso(135.1)[:21],
        iso(139.6)[:21],
    )
    assert [(each["service"], each["count"]) for each in answer["services"]] == [("checkout", 10)]
    assert {each["error_code"]: each["count"] for each in answer["seen_beside"]} == {
        "DB_CONN_001": 30,
        "503": 30,
        "504": 10,
    }


@pytest.mark.parametrize(
    ("typed", "meaning", "count"),
    [
        ("errno 111", "refused", 1),
        ("http 503", "unavailable", 30),
        ("OOMKilled", "memory", 0),
        ("40P01", "deadlock", 0),
    ],
)
def test_built_in_codes(server, typed, meaning, count):
    answer = server.json("resolve_error_code", error_code=typed)
    assert meaning in answer["meanings"][0]["meaning"].lower() and answer["meanings"][0]["triggers"]
    assert answer["count"] == count


def test_each_code_that_a_summary_names_finds_its_lines(in_process, tmp_path):
    lines = {
        "ORA-00942": "ORA-00942: table or view does not exist",
        "1213": "Error 1213 (40001): Deadlock found",
        "40P01": "query failed (SQLSTATE 40P01)",
        "137": "container exited with code 137",
        "502": '"GET /a HTTP/1.1" 502 17',
        "card_declined": 'charge failed {"code":"card_declined"}',
        "PAY_402": "支付失败PAY_402请重试",
        "DEADLINE_EXCEEDED": "rpc ended: DEADLINE_EXCEEDED",
    }
    logs = Telemetry()
    for text in [*lines.values(), "took 137 ms for 1213 rows, returned 502x, status=200, exit code 0"]:
        logs.log("app", 1, text, "ERROR")
    call, _ = in_process(logs.write(tmp_path / "app.jsonl"))
    assert {each["error_code"]: each["count"] for each in call("search_logs")["error_codes"]} == dict.fromkeys(lines, 1)
    for code, text in lines.items():
        assert [
            each["message"] for each in call("search_logs", response_mode="detail", error_code=code)["records"]
        ] == [text]


def test_the_teams_meaning_comes_first_with_its_own_fields(shop, tmp_path):
    (tmp_path / "codes.json").write_text(json.dumps({"503": {**ENTRY, "runbook": "wiki/pool"}}))
    answer = shop.with_env(BERSERK_MCP_ERROR_CODES=tmp_path / "codes.json").call(
        "resolve_error_code", error_code="HTTP 503"
    )
    assert answer["meanings"][0] == {"error_code": "503", "family": "team", "runbook": "wiki/pool", **ENTRY}
    assert len(answer["meanings"]) == 2


def test_the_meaning_survives_a_backend_that_fails(product, tmp_path):
    with product.with_env(BZRK_BIN=tmp_path / "absent").serve() as server:
        text, is_error = server.tool("resolve_error_code", error_code="ENOSPC")
    answer = json.loads(text)
    assert is_error and answer["known"] and "count" not in answer and "unknown, not empty" in answer["error"]


@pytest.mark.parametrize(
    ("document", "encoding"),
    [
        ({"DB_1": ENTRY}, "utf-8-sig"),
        ({"DB_1": ENTRY}, "utf-16"),
        ([{"code": "DB_1", **ENTRY}], "utf-8"),
        ({" DB_1": {"Meaning": "Pool is empty", "Triggers": "a leak", "DEPENDENCIES": "orders-db"}}, "utf-8"),
    ],
)
def test_the_teams_file_as_people_save_it(tmp_path, document, encoding):
    (tmp_path / "codes.json").write_text(json.dumps(document), encoding)
    assert read_team_codes(tmp_path / "codes.json") == {"db1": {"error_code": "DB_1", "family": "team", **ENTRY}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "Cannot read"),
        ('{"A": ', "line 1 column 7"),
        ("7", "neither an object nor a list"),
        ('{"A": {"triggers": []}}', "'A' has no \"meaning\""),
        ('[{"meaning": "x"}]', 'no "code"'),
        ('{"a-1": "x", "A_1": "y"}', "'A_1' twice"),
        pytest.param(" " * (4 * 2**20 + 1), "4 MiB", id="too large"),
    ],
)
def test_a_broken_file_names_its_fault(tmp_path, text, cause):
    if text:
        (tmp_path / "codes.json").write_text(text)
    with pytest.raises(ToolError, match=cause):
        read_team_codes(tmp_path / "codes.json")
