"""A developer's traced test run: a slow fixture, an N+1 query in one test, and a failure in the last."""

import itertools

import pytest

from support.otlp import Telemetry, iso
from support.product import Product

TRACE = "ab" * 16
INTERNAL, SERVER, CLIENT = 1, 2, 3
LOOKUP = "SELECT * FROM books WHERE author = ?"


def _run(data, start=0, lookups=120):
    ids = (f"{start + 1:08x}{n:08x}" for n in itertools.count())

    def span(parent, at, ms, name, kind=INTERNAL, **more):
        data.span("books", start + at, ms, name, TRACE, own := next(ids), parent, kind=kind, **more)
        return own

    def request(parent, at, ms, route, status=200, **more):
        keys = {"http.route": route, "http.method": "GET", "http.status_code": status}
        return span(parent, at, ms, f"GET {route}", attributes=keys, **more)

    def query(parent, at, ms, statement):
        span(parent, at, ms, "SELECT", CLIENT, attributes={"db.system": "sqlite", "db.statement": statement})

    run = span(None, 0, 9000, "test run")
    span(run, 0, 3000, "db setup")
    authors = request(span(run, 3, 700, "test_authors"), 3, 600, "/authors")
    for n in range(lookups):
        query(authors, 3 + n * 0.004, 2, LOOKUP.replace("?", str(n)))
    for n in range(60):
        book = request(span(run, 4 + n / 20, 12, f"test_book[{n}]"), 4 + n / 20, 10, "/books/{id}")
        query(book, 4 + n / 20, 1, f"SELECT * FROM books WHERE id = {n}")
    request(span(run, 8, 2, "test_price", failed=True), 8, 1, "/price", 500, failed="KeyError: 'rate'")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    _run(data := Telemetry())
    return Product(tmp_path_factory.mktemp("home")).on(data.write(tmp_path_factory.mktemp("run") / "run.jsonl"))


def test_a_trace_too_large_to_show_keeps_its_failure_its_slow_parts_and_its_repeats(run):
    answer = run.call("trace_analyze", trace_id=TRACE)
    rows = {row["span_name"]: row for row in reversed(answer["rows"])}
    assert answer["truncated"] and rows["db setup"]["self_ms"] == 3000
    assert rows["GET /price"]["error"] == "KeyError: 'rate'" and rows["test_price"]["depth"] == 1
    assert (rows["SELECT"]["repeats"], rows["SELECT"]["duration_ms"]) == (120, 240)
    assert {row["parent_span_id"] for row in answer["rows"][1:]} <= {row["span_id"] for row in answer["rows"]}
    assert any("120 times" in note and LOOKUP in note for note in answer["notes"])


def test_a_statement_that_one_span_repeats_is_told_from_one_that_many_send_once(run):
    answer = run.call("trace_operations", keyword="SELECT")
    assert [(row["calls"], row["per_parent"]) for row in answer["rows"]] == [(120, 120), (60, None)]
    assert [LOOKUP in note and "id = ?" not in note for note in answer["notes"] if "N+1" in note] == [True]


def test_inside_follows_parents_and_not_the_trace(run):
    rows = run.rows("trace_operations", inside="test_authors")
    assert [(row["operation"], row["calls"]) for row in rows] == [
        ("test_authors", 1),
        ("GET /authors", 1),
        (LOOKUP, 120),
    ]
    sampled = run.call("trace_operations", inside="/books/")
    assert [row["calls"] for row in sampled["rows"]] == [50, 50] and "newest 50" in sampled["notes"][0]
    assert "No span has" in run.call("trace_operations", inside="test_nothing")["notes"][0]


def test_the_slowest_tests_are_found_by_name(run):
    assert [row["statements"] for row in run.rows("trace_find_slow")] == [180]
    assert [row["duration_ms"] for row in run.rows("trace_find_slow", name="test_")][:2] == [700, 12]


def test_requests_under_a_tests_span_are_counted(run):
    rows = run.rows("request_stats")
    assert [(row["value"], row["requests"], row["errors"]) for row in rows] == [
        ("GET /books/{id}", 60, 0),
        ("GET /authors", 1, 0),
        ("GET /price", 1, 1),
    ]


def test_an_error_that_only_a_span_has_is_pointed_to(run):
    assert any("1 failed span" in note for note in run.call("search_logs", keyword="keyerror")["notes"])
    assert not any("failed span" in note for note in run.call("search_logs", keyword="ValueError")["notes"])


def test_a_run_is_compared_with_the_one_before_the_pause(product):
    _run(data := Telemetry())
    _run(data, start=600, lookups=0)
    runs = product.on(data.write(product.home / "runs.jsonl"))
    rows = runs.rows("compare_windows", since=iso(595), until=iso(615))
    assert [(row["change"], row["before"]) for row in rows if LOOKUP in row["what"]] == [("gone", 120)]
    empty = runs.call("compare_windows", since=iso(-5), until=iso(15))
    assert "baseline is empty" in empty["notes"][0] and "no data at all" not in str(empty["notes"])


def test_calls_without_a_parent_are_neither_requests_nor_in_their_times(product):
    data = Telemetry()
    for n in range(40):
        trace = f"{n + 1:032x}"
        data.span("api", n, 900 if n % 4 == 0 else 100, "GET /a", trace, "a" * 16, kind=SERVER)
        data.span("api", n, 1, "SELECT", trace, "b" * 16, "a" * 16, kind=CLIENT)
        data.span("api", n, 1, "SELECT", f"{n + 100:032x}", "c" * 16, kind=CLIENT)
    api = product.on(data.write(product.home / "api.jsonl"))
    assert api.call("common_factors", of="slow")["notes"][0].endswith("against 30 others.")
    assert api.rows("sre_service_health", service="api")[0]["p50_ms"] == 100
    assert [(row["calls"], row["roots"]) for row in api.rows("trace_operations", keyword="SELECT")] == [(80, 40)]


def test_the_costliest_statement_is_named_though_the_limit_cuts_it(run):
    notes = [note for note in run.call("trace_operations", limit=1)["notes"] if "store" in note]
    assert len(notes) == 1 and LOOKUP in notes[0] and "240 ms over 120 calls" in notes[0]


def test_failed_spans_can_be_chosen_by_name(run):
    assert [row["span_name"] for row in run.rows("trace_find_errors", name="test_")] == ["test_price"]


def test_the_keys_of_one_span_are_its_own(run):
    rows = run.rows("discover_schema", span="select")
    assert [(row["key"], row["n"]) for row in rows if row["bag"] == "attributes"] == [
        ("db.system", 180),
        ("db.statement", 180),
    ]


def _flaky(product, outcomes):
    """In each run a steady test, and one that fails when a span deep inside it meets shard b and skips the cache."""
    data = Telemetry()
    for n, fails in enumerate(outcomes):
        for name, span, parent, keys in (
            ("test run", 1, None, {}),
            ("test_refund", 2, 1, {}),
            ("POST /refund", 3, 2, {"request.id": f"r{n}"}),
            ("ledger.write", 4, 3, {"shard": "b" if fails else "a", "even": n % 2 == 0}),
            ("cache.read", 5, 6 if fails else 3, {}),
            ("test_other", 6, 1, {"colour": "red" if fails else "green"}),
        ):
            ids = f"{n + 1:032x}", f"{span:016x}", parent and f"{parent:016x}"
            data.span("shop", 10 * n, 5, name, *ids, failed=fails and span == 2, kind=INTERNAL, attributes=keys)
    return product.on(data.write(product.home / "runs.jsonl"))


@pytest.mark.parametrize("named", [{"keyword": "test_refund"}, {"where": "operation=test_refund"}])
def test_a_flaky_tests_runs_differ_by_what_ran_inside_them(product, named):
    rows = _flaky(product, [n % 3 == 0 for n in range(9)]).rows("common_factors", **named)
    assert [(row["field"], row["value"], row["share_inside"], row["share_outside"]) for row in rows] == [
        ("shard", "b", 1, 0),
        ("operation", "cache.read", 0, 1),
    ]


def test_one_failed_run_shows_no_pattern(product):
    answer = _flaky(product, [True, False, False]).call("common_factors", keyword="test_refund")
    assert not answer["rows"] and any("Run it again" in note for note in answer["notes"])
