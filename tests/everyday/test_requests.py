"""Each question gets the same answer from an access log, from its raw lines and from spans."""

import math
from collections import Counter

import pytest

from support.otlp import Telemetry, iso

SECOND_HOUR = {"since": iso(3600), "until": iso(7200)}


def test_top_values(site, requests):
    counts = Counter(each.client for each in requests)
    answer = site.call("top_values", field="client_ip", limit=2)
    assert [(row["value"], row["count"]) for row in answer["rows"]] == counts.most_common(2)
    assert (answer["total"], answer["distinct"], answer["truncated"]) == (len(requests), len(counts), True)
    assert answer["rows"][0]["share"] == pytest.approx(counts["192.0.2.1"] / len(requests), abs=1e-4)


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ("status=5xx", lambda each: each.status >= 500),
        ("route=POST /pay, tenant!=acme", lambda each: each.route == "POST /pay" and each.tenant != "acme"),
        (
            "route=/orders/* and client_ip=192.0.2.1",
            lambda each: "/orders" in each.route and each.client == "192.0.2.1",
        ),
        ("status=404|502 duration_ms>=20", lambda each: each.status != 200 and each.ms >= 20),
    ],
)
def test_where(site, requests, where, passes):
    rows = site.rows("top_values", field="tenant", where=where)
    assert {row["value"]: row["count"] for row in rows} == Counter(each.tenant for each in requests if passes(each))


def test_request_stats(site, requests):
    rows = site.rows("request_stats", limit=100)
    assert {row["value"]: row["requests"] for row in rows} == Counter(each.route for each in requests)
    for row in rows:
        own = [each for each in requests if each.route == row["value"]]
        times = sorted(each.ms for each in own)
        assert row["errors"] == sum(each.status == 502 for each in own)
        assert row["client_errors"] == sum(each.status == 404 for each in own)
        assert [row[f"p{n}_ms"] for n in (50, 95, 99)] == [
            times[math.ceil(n * len(own) / 100) - 1] for n in (50, 95, 99)
        ]


def test_compare_windows_finds_what_changed_and_nothing_else(site):
    rows = site.rows("compare_windows", **SECOND_HOUR)
    found = {(row["change"], row["what"], row["measure"]): row for row in rows}
    scanned = "up", "(all together)", "client_error_rate"
    assert set(found) == {("up", "POST /pay", "error_rate"), ("up", "GET /search", "p50_ms"), scanned}
    assert found["up", "GET /search", "p50_ms"]["after"] == pytest.approx(725, abs=5)


def test_compare_windows_by_a_field(site):
    rows = site.rows("compare_windows", field="client_ip", **SECOND_HOUR)
    assert [(row["change"], row["what"], row["before"], row["after"]) for row in rows] == [
        ("new", "198.51.100.9", 0, 40)
    ]


def test_common_factors(site):
    failed = site.rows("common_factors", **SECOND_HOUR)
    assert {(row["field"], row["value"], row["share_inside"]) for row in failed} == {
        ("tenant", "globex", 1),
        ("route", "POST /pay", 1),
    }
    assert [(row["field"], row["value"]) for row in site.rows("common_factors", of="slow")] == [
        ("route", "GET /search")
    ]


def test_a_timeline_has_the_whole_token_alone(site, requests):
    rows = site.rows("entity_timeline", value="192.0.2.1")
    assert sum(row["count"] for row in rows) == sum(each.client == "192.0.2.1" for each in requests)


def test_a_scanners_one_success_has_its_own_row(site):
    rows = site.rows("entity_timeline", value="198.51.100.9")
    assert [row["count"] for row in rows] == [39, 1] and "/by.php" in rows[1]["event"] and "200" in rows[1]["event"]


def test_a_status_of_500_is_an_error_level(site, requests):
    rows = site.rows("top_values", field="route", level="error")
    assert [(row["value"], row["count"]) for row in rows] == [("POST /pay", sum(e.status == 502 for e in requests))]


def on_lines(product, lines):
    """Each is a path, a status and what ends the line, and they are a second apart."""
    rows = [
        f'::1 - - [01/Mar/2026:09:{n // 60:02}:{n % 60:02} +0000] "GET {path} HTTP/1.1" {status} 9 "-" "-" {end}'
        for n, (path, status, end) in enumerate(lines)
    ]
    (product.home / "web.log").write_text("\n".join(rows) + "\n")
    return product.on("web.log")


@pytest.mark.parametrize("number", [0, 25, 800, 4000])
def test_a_bare_number_that_could_be_in_any_unit_is_given_as_logged(product, number):
    [row] = on_lines(product, [("/", 200, number)] * 3).rows("request_stats")
    assert (row["p50_ms"], row["p50_as_logged"]) == (None, number)


def test_a_bare_number_too_large_for_milliseconds_is_marked_as_assumed_microseconds(product):
    [row] = on_lines(product, [("/", 200, 25_000)] * 3).rows("request_stats")
    assert (row["p50_ms"], row["unit_assumed"]) == (25, True)


@pytest.mark.parametrize(
    ("end", "attributes", "cells"),
    [("", {"duration_ms": 40}, (40, None)), (" 9 7", {"duration_ms": 40}, (40, None)), (" 9 40", {}, (None, 40))],
)
def test_a_raw_line_that_ends_in_a_number_may_have_its_time_from_a_field(product, end, attributes, cells):
    data = Telemetry()
    data.log("web", 0, f'::1 - - [01/Mar/2026:09:00:00 +0000] "GET /a HTTP/1.1" 200{end}', attributes=attributes)
    [row] = product.on(data.write(product.home / "raw.jsonl")).rows("request_stats")
    assert (row["p50_ms"], row.get("p50_as_logged")) == cells


def test_no_other_tool_states_a_bare_number_as_milliseconds(product):
    site = on_lines(product, [("/", 200, (300 if n < 200 else 9000) + n % 7) for n in range(400)])
    [row] = site.rows("compare_windows")
    assert (row["measure"], row["before"], row["after"]) == ("p50_as_logged", 303, 9003)
    assert " ms" not in " ".join(site.call("common_factors", of="slow")["notes"])
    assert "no unit" in " ".join(site.call("request_stats", where="duration_ms>500")["notes"])
    assert "no unit" in " ".join(site.call("sre_service_health", service="web")["notes"])


def test_a_services_percentiles_are_of_all_its_requests(product):
    site = on_lines(product, [("/a", 200, "rt=0.010")] * 60 + [("/b", 200, "rt=0.900")] * 40)
    notes = site.call("request_stats", service="web")["notes"]
    assert "Over all its 100 requests, p50_ms is 10.0, p95_ms is 900.0, p99_ms is 900.0." in notes


@pytest.mark.parametrize(("order", "first"), [("busiest", "/a"), ("errors", "/b"), ("slowest", "/c")])
def test_requests_are_ranked_as_asked(product, order, first):
    lines = [*[("/a", 200, "rt=0.010")] * 3, *[("/b", 500, "rt=0.020")] * 2, ("/c", 200, "rt=0.900")]
    assert [row["value"] for row in on_lines(product, lines).rows("request_stats", order=order, limit=1)] == [
        f"GET {first}"
    ]


SIZED_LINES = {
    "nginx": 'CLIENT - - [01/Mar/2026:09:00:00 +0000] "GET /a HTTP/1.1" 200 SIZE "-" "curl/8"',
    "haproxy": "Mar  1 09:00:00 lb haproxy[7]: CLIENT:4000 [01/Mar/2026:09:00:00.100] in app/a1 0/0/1/2/3 200 SIZE "
    '- - ---- 1/1/0/0/0 0/0 "GET /a HTTP/1.1"',
    "envoy": '[2026-03-01T09:00:00.000Z] "GET /a HTTP/1.1" 200 - 77 SIZE 3 2 "CLIENT" "curl/8" "id" "a" "10.0.0.9:80"',
    "json": '{"time": "2026-03-01T09:00:00Z", "msg": "served", "remote_ip": "CLIENT", "path": "/a", "status": 200, '
    '"request_size": 77, "bytes_read": 77, "size": SIZE}',
}


@pytest.mark.parametrize("is_raw", [False, True])
def test_clients_are_ranked_by_the_bytes_that_they_were_sent(product, is_raw):
    data = Telemetry()
    for server, shape in SIZED_LINES.items():
        sent = [("192.0.2.1", 10)] * 3 + [("192.0.2.2", 3_000_000_000)] * 2
        lines = [shape.replace("CLIENT", client).replace("SIZE", str(size)) for client, size in sent]
        (product.home / f"{server}.log").write_text("\n".join(lines) + "\n")
        for line in lines:
            data.log(server, 0, line, level="")
    paths = [data.write(product.home / "raw.jsonl")] if is_raw else [f"{server}.log" for server in SIZED_LINES]
    rows = product.on(*paths).rows("request_stats", by="client_ip", order="bytes")
    expected = [("192.0.2.2", 6_000_000_000)] * len(SIZED_LINES) + [("192.0.2.1", 30)] * len(SIZED_LINES)
    assert [(row["value"], row["bytes"]) for row in rows] == expected


def test_bytes_come_from_the_log_where_the_spans_state_only_the_requests_size(product):
    data = Telemetry()
    keys = {"http.route": "/a", "http.response.status_code": 200, "http.request.body.size": 5}
    for service, line in (("proxy", '"GET /a HTTP/1.1" 200 size=700'), ("app", '"GET /a HTTP/1.1" 200')):
        data.span(service, 0, 5, "GET /a", "a" * 32, service.encode().hex().zfill(16), attributes=keys)
        data.log(service, 0, line)
        data.log(service, 1, line)
    rows = product.on(data.write(product.home / "both.jsonl")).rows("request_stats", order="bytes")
    assert [(row["service"], row["requests"], row["bytes"]) for row in rows] == [("proxy", 2, 1400), ("app", 1, None)]


def test_many_seldom_asked_names_are_one_route(product):
    words = [a + b for a in "abcde" for b in ("x", "y", "z")]
    paths = [*(f"/blog/{word}" for word in words), *["/blog/feed"] * 9, *[f"/api/{word}" for word in words] * 4]
    rows = on_lines(product, [(path, 200, "") for path in paths]).rows("request_stats")
    assert [(row["value"], row["requests"]) for row in rows[:2]] == [("GET /blog/{name}", 15), ("GET /blog/feed", 9)]
    assert len(rows) == 2 + len(words)


def test_failures_that_are_spread_over_routes_are_seen_together(product):
    lines = [(f"/{'abcdefghij'[n % 10]}", 500 if n >= 200 and n % 7 == 0 else 200, "") for n in range(400)]
    rows = on_lines(product, lines).rows("compare_windows")
    assert [(row["change"], row["what"], row["measure"]) for row in rows] == [("up", "(all together)", "error_rate")]
