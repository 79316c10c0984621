"""The exception, the statement and the URL reach every answer that shows a failure, and their secrets do not."""

import json

import pytest

from support.otlp import Telemetry
from support.product import Product

TRACE, OTHER = "a" * 32, "b" * 32
PASSWORD = "".join(["Zq8", "vLm3", "Tx7w"])
FRAMES = '  File "/srv/app/orders.py", line 10, in handle\n    price(order)\n' * 60  # longer than any cut


def traceback(last_line):
    return f"Exception on /orders [POST]\nTraceback (most recent call last):\n{FRAMES}{last_line}"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    data = Telemetry()
    root, served, query, call = (f"{n:016x}" for n in range(1, 5))
    url = {"url.full": f"https://shop:{PASSWORD}@pay.example.com/charge", "http.response.status_code": 503}
    statement = {"db.statement": f"SELECT id\n  FROM orders /* password={PASSWORD} */"}
    data.span("web", 0, 900, "POST /buy", TRACE, root, failed=True)
    data.span("orders", 0.1, 700, "POST /orders", TRACE, served, root, failed=True)
    data.span("orders", 0.2, 400, "SELECT", TRACE, query, served, "Canceled: timeout", 3, statement)
    data.span("orders", 0.6, 100, "POST", TRACE, call, served, True, 3, url)
    data.span("reviews", 5, 10, "GET /reviews", OTHER, root, failed="ValueError: no stars")
    data.log("orders", 0.75, traceback("KeyError: 'globex'"), "ERROR", trace=TRACE, span=served)
    data.log("orders", 1, traceback("KeyError: 'globex'"), "ERROR")
    data.log("orders", 2, traceback(f"OSError: {'x ' * 42}postgres://app:{PASSWORD}@db/{' y' * 90} refused"), "ERROR")
    data.log("mail", 3, "send failed", "ERROR", {"exception.type": "SMTPError", "exception.message": "550 no user"})
    data.log("mail", 4, "sent", "INFO", {"error": False})
    home = tmp_path_factory.mktemp("home")
    return Product(home).on(data.write(home / "shop.jsonl"))


def test_a_failed_span_gives_its_own_error_or_else_its_logs(shop):
    rows = shop.rows("trace_find_errors", service="orders")
    assert [(row["span_name"], row["error"], row["http_status"]) for row in rows] == [
        ("POST /orders", "KeyError: 'globex'", None),
        ("POST", "", 503),
        ("SELECT", "Canceled: timeout", None),
    ]
    assert rows[1]["url"].endswith("pay.example.com/charge") and rows[2]["statement"].startswith("SELECT id FROM")


def test_the_slow_requests_of_a_service_that_has_no_roots(shop):
    (row,) = shop.rows("trace_find_slow", service="orders")
    assert (row["span_name"], row["statement_ms"]) == ("POST /orders", 400)
    assert row["slowest_statement"].startswith("SELECT id FROM orders")


@pytest.mark.parametrize("tool", ["trace_find_slow", "trace_find_errors"])
@pytest.mark.parametrize(("service", "why"), [("ordres", "Did you mean 'orders'?"), ("mail", "sent no spans")])
def test_a_service_with_no_spans_is_explained(shop, tool, service, why):
    result = shop.call(tool, service=service)
    assert result["rows"] == [] and why in result["notes"][0]


def test_a_trace_keeps_the_last_line_of_a_cut_traceback(shop):
    result = shop.call("trace_analyze", trace_id=TRACE)
    assert result["logs"][0]["error"] == "KeyError: 'globex'" and "Canceled: timeout" in result["notes"][-1]


def test_one_message_with_two_exceptions_is_two_rows(shop):
    errors = {row["error"][:18]: row["hits"] for row in shop.rows("sre_top_error_messages")}
    assert errors == {"KeyError: 'globex'": 2, "OSError: x x x x x": 1, "SMTPError: 550 no ": 1}


def test_a_pattern_names_its_exceptions(shop):
    patterns = {each["template"][:9]: each for each in shop.call("search_logs")["patterns"]}
    thrown = patterns["Exception"]
    assert (thrown["count"], thrown["error"], thrown["error_count"]) == (3, "KeyError: 'globex'", 2)
    assert thrown["other_errors"][0]["error"].endswith("refused") and "error" not in patterns["sent"]


def test_a_line_names_its_exception(shop):
    records = shop.call("search_logs", response_mode="detail", service="orders")["records"]
    assert [each["error"][:8] for each in records] == ["OSError:", "KeyError", "KeyError"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("trace_find_errors", {}),
        ("trace_find_slow", {}),
        ("trace_analyze", {"trace_id": TRACE}),
        ("sre_top_error_messages", {}),
        ("search_logs", {}),
        ("search_logs", {"response_mode": "detail"}),
    ],
)
def test_no_part_of_a_secret_is_shown(shop, tool, arguments):
    assert PASSWORD[:3] not in json.dumps(shop.call(tool, **arguments))
