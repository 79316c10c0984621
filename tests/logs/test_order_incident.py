"""From 230,000 lines to the cause in three calls."""

import json

import pytest

from support.order_log import POOL_WARNING, STACK, write_order_log


@pytest.mark.slow
def test_summary_then_fragment_then_code(product, tmp_path):
    counts = write_order_log(tmp_path / "orders.log")
    team = tmp_path / "codes.json"
    team.write_text(json.dumps({"DB_CONN_001": {"meaning": "No free connection", "dependencies": ["orders-db"]}}))
    shop = product.with_env(BERSERK_MCP_ERROR_CODES=team, BERSERK_MCP_LOG_TIMEOUT=120).on(tmp_path / "orders.log")

    with shop.serve() as server:

        def ask(tool, **arguments):
            text, is_error = server.tool(tool, **arguments)
            assert not is_error and len(text.encode()) < 6500, text
            return json.loads(text)

        summary = ask("search_logs")
        (spot,) = summary["anomalous_buckets"]
        fragment = ask("get_log_detail", fragment_id=spot["fragment_id"])
        resolved = ask("resolve_error_code", error_code=spot["error_codes"][0]["error_code"])

    assert summary["hits"] == 230_000
    assert (spot["since"], spot["until"]) == ("2026-03-01T15:35:00Z", "2026-03-01T15:36:00Z")
    assert sum(spot["errors_per_bucket"][:3]) == counts["DB_CONN_001"]
    burst = summary["patterns"][0]
    assert (burst["error_code"], burst["count"], burst["change"]) == ("DB_CONN_001", counts["DB_CONN_001"], "new")
    assert (burst["first_seen"][11:19], burst["last_seen"][11:19]) == ("15:35:00", "15:35:29")
    assert "orderId" in burst["biz_context"] and "orderId=<*>" in burst["template"]
    (heartbeat,) = [pattern for pattern in summary["patterns"] if "heartbeat" in pattern["template"]]
    assert heartbeat["estimated"] and abs(heartbeat["count"] / counts["heartbeat"] - 1) < 0.1

    first, *later = fragment["records"]
    assert first["message"].endswith(POOL_WARNING) and first["level"] == "WARN"
    (target,) = [record for record in later if record.get("target")]
    assert target["time"] == burst["first_seen"] and target["message"].endswith(STACK)

    assert resolved["meanings"][0]["meaning"] == "No free connection"
    assert resolved["count"] == counts["DB_CONN_001"]
    beside = [(each["error_code"], each["count"]) for each in resolved["seen_beside"]]
    assert beside == [("RATE_LIMIT_429", counts["RATE_LIMIT_429"])]
