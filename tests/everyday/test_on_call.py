"""Four minutes of structured logs. From the third, the proxy's pages fail, and the portal logs no status for those."""

import ipaddress
import itertools
import json
import random
import re
from collections import Counter

import pytest

from _berserk_mcp.logs.gist import gist
from _berserk_mcp.telemetry.filters import read_where
from support.otlp import Telemetry, iso
from support.product import Product

ONSET = 120


@pytest.fixture(scope="module")
def outage(tmp_path_factory):
    logs = {"proxy": [], "portal": [], "mailer": []}
    for at in range(240):
        failed, path = at >= ONSET, f"/book/{at}"
        level = "error" if failed else "info"
        request = {"request": {"method": "GET", "uri": path}, "status": 502 if failed else 200}
        logs["proxy"].append({"time": iso(at), "level": level, "msg": "handled request", **request})
        outcome = {"msg": "page failed", "err": "dial: refused"} if failed else {"msg": "page served", "status": 200}
        logs["portal"].append({"time": iso(at), "level": level, "path": path, **outcome})
        logs["mailer"].append({"time": iso(at), "level": "info", "msg": "sent", "member": at})
    folder = tmp_path_factory.mktemp("outage")
    for name, lines in logs.items():
        (folder / f"{name}.log").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Product(tmp_path_factory.mktemp("home")).on(folder)


def test_health_without_a_service_judges_all_as_it_judges_each(outage):
    rows = outage.rows("sre_service_health")
    assert {row["service"]: row["verdict"] for row in rows} == {"proxy": "page", "portal": "page", "mailer": "ok"}
    assert rows[-1]["service"] == "mailer" and iso(ONSET) in rows[0]["why"]
    assert outage.rows("sre_service_health", service=rows[0]["service"])[0]["error_share"] == rows[0]["error_share"]


def test_a_service_that_logs_a_status_only_on_success_is_not_faultless(outage):
    shares = {row["service"]: row["error_share"] for row in outage.call("sre_error_rate")["services"]}
    assert shares == {"proxy": 0.5, "portal": 0.5}
    notes = [note for note in outage.call("request_stats")["notes"] if "no status" in note]
    assert len(notes) == 1 and notes[0].startswith("'portal' also has 120 error lines")


def test_requests_over_time_show_the_onset_and_the_total(outage):
    answer = outage.call("request_stats", by="time", service="proxy", limit=4)
    assert [(row["value"], row["requests"], row["errors"]) for row in answer["rows"]] == [
        (iso(at), 60, 60 if at >= ONSET else 0) for at in range(0, 240, 60)
    ]
    assert "120 of 240 (50.0%)" in answer["notes"][0]
    assert not outage.call("request_stats", by="time", limit=8)["truncated"]


def test_the_busiest_minute_comes_first(site, requests):
    minute, busiest = Counter(each.at // 60 for each in requests).most_common(1)[0]
    top = site.rows("request_stats", by="minute", limit=1)[0]
    assert top["requests"] == busiest and top["value"] == iso(60 * minute)


def test_lines_show_the_fields_that_their_message_leaves_out(outage):
    newest = {
        name: outage.rows("logs_for_service", service=name)[0]["fields"] for name in ("proxy", "portal", "mailer")
    }
    assert newest == {"proxy": "GET /book/239 502", "portal": "/book/239 dial: refused", "mailer": "member=239"}
    codes = {row["msg"]: row["error_code"] for row in outage.rows("sre_top_error_messages")}
    assert codes["handled request"] == "502"


def test_a_gist_repeats_nothing_and_skips_where_a_line_was_written():
    assert gist({"status": 200, "logger": "web", "code.line.number": 7}, "GET / 200", "") == ""
    assert gist({"user": {"id": 20}}, "took 200 ms", "") == "user.id=20"


def test_values_can_be_ranked_rarest_or_newest_first(site, requests):
    assert site.rows("top_values", field="client_ip", order="newest", limit=1)[0]["value"] == "198.51.100.9"
    counts = [row["count"] for row in site.rows("top_values", field="client_ip", order="rarest")]
    assert counts == sorted(Counter(each.client for each in requests).values())


def test_a_range_of_addresses_filters(site, requests):
    answer = site.call("top_values", field="client_ip", where="client_ip=192.0.2.8/29")
    assert {row["value"] for row in answer["rows"]} == {"192.0.2.12", "192.0.2.13"}
    assert "no range" in site.error("top_values", field="client_ip", where="client_ip=192.0.2.0/40")


def test_a_range_matches_just_its_addresses():
    rng = random.Random(22)
    for bits in range(33):
        network = ipaddress.IPv4Network((rng.getrandbits(32), bits), strict=False)
        (pattern,) = read_where(f"src={network}")[0].values
        first, last = int(network[0]), int(network[-1])
        for number in (first - 1, first, rng.randint(first, last), last, last + 1, rng.getrandbits(32)):
            address = ipaddress.IPv4Address(number % 2**32)
            assert bool(re.fullmatch(pattern, str(address))) == (address in network)


def test_a_proxys_backend_is_a_field(product):
    data = Telemetry()
    line = '10.0.0.1:5 [01/Mar/2026:09:00:00.000] www {} 0/0/0/1/1 {} 9 - - ---- 1/1/0/0/0 0/0 "GET /a HTTP/1.1"'
    data.log("haproxy", 0, line.format("shop/web-2", 503))
    data.log("nginx", 1, "done", attributes={"upstream_addr": "10.0.0.7:80", "path": "/a", "status": 200})
    common = '10.0.0.1 - - [01/Mar/2026:09:00:02 +0000] "GET /a HTTP/1.1" 502 9 "-" "-" 7 "site@file" "{}" 3ms'
    data.log("raw", 2, common.format("http://10.0.0.8:80"))
    (log := product.home / "traefik.log").write_text(common.format("http://10.0.0.9:80") + "\n")
    rows = product.on(log, data.write(product.home / "proxies.jsonl")).rows("request_stats", by="backend")
    assert {(row["value"], row["errors"]) for row in rows} == {
        ("shop/web-2", 1),
        ("10.0.0.7:80", 0),
        ("http://10.0.0.8:80", 1),
        ("http://10.0.0.9:80", 1),
    }


def test_a_keyword_inside_a_programs_name_does_not_match_all_its_lines(product):
    data = Telemetry()
    for at, text in enumerate(["Found 10.0.0.1", "Found 10.0.0.1", "Ban 10.0.0.1"]):
        data.log("fail2ban", at, text, attributes={"logger": "fail2ban.FilterThread"})
    logs = product.on(data.write(product.home / "bans.jsonl"))
    assert [logs.call("search_logs", keyword=word)["hits"] for word in ("Ban", "fail2ban", "thread")] == [1, 3, 3]


def test_a_service_that_began_during_the_baseline_has_not_grown(product):
    data = Telemetry()
    data.log("db", 0, "ready")
    for tenth in range(400, 2000, 2):
        data.log("api", tenth / 10, "order placed")
    assert product.on(data.write(product.home / "start.jsonl")).rows("compare_windows") == []


def test_lines_of_one_second_keep_their_order_in_a_timeline(product):
    texts = ["zoe connected from 10.0.0.9", "menu opened for 10.0.0.9", "admin rights given to 10.0.0.9"]
    (log := product.home / "app.log").write_text("".join(f"{iso(0)} INFO {text}\n" for text in texts))
    assert [row["event"] for row in product.on(log).rows("entity_timeline", value="10.0.0.9")] == texts


def test_a_parameter_of_the_query_string_is_a_field(site, requests):
    searches = [each.path.partition("q=")[2] for each in requests if "q=" in each.path]
    answer = site.call("top_values", field="q", order="newest", limit=1)
    assert (answer["total"], answer["rows"][0]["value"]) == (len(searches), searches[-1])


def test_a_stack_trace_that_is_cut_still_shows_its_error(product):
    frames = '  File "/srv/app/views.py", line 7, in view\n    return handle(request)\n' * 9
    data = Telemetry()
    data.log("app", 0, f"Internal Server Error\nTraceback (most recent call last):\n{frames}KeyError: 'zone'", "ERROR")
    rows = product.on(data.write(product.home / "trace.jsonl")).rows("soc_high_severity_logs")
    assert rows[0]["fields"] == "KeyError: 'zone'"


def test_calls_that_a_service_logs_are_not_its_requests_and_its_start_is_no_baseline(product):
    data = Telemetry()
    data.log("api", 0, "started")
    for at in range(20, 200):
        data.log("api", at, f'10.0.0.1:0 - "GET /a HTTP/1.1" {500 if at % 4 == 0 else 200}')
        data.log("api", at, 'HTTP Request: GET https://rates.test/v1 "HTTP/1.1 200 OK"')
        data.log("api", at, "the metrics socket is closed", "ERROR")
    (row,) = product.on(data.write(product.home / "api.jsonl")).call("sre_error_rate")["services"]
    assert (row["error_share"], row["trend"]) == (0.25, "steady")


def test_a_node_heap_that_grows_is_named(product):
    data = Telemetry()
    for at, space in itertools.product(range(0, 300, 10), ("old_space", "new_space")):
        data.gauge("shop", at, "v8js.memory.heap.used", 1e6 * (50 + at), {"v8js.heap.space.name": space}, "By")
    notes = str(product.on(data.write(product.home / "heap.jsonl")).call("forecast_capacity")["notes"])
    assert "Rising" in notes and "Node heap old_space of shop" in notes and "new_space" not in notes


@pytest.mark.parametrize("comes_back", [False, True])
def test_a_server_has_not_recovered_just_because_its_caller_stopped_complaining(product, comes_back):
    data = Telemetry()
    data.log("redis", 0, "Ready to accept connections")
    for at in range(240):
        data.log("worker", at, "job done")
    for fifth in range(600, 615):
        data.log("worker", fifth / 5, "Error: connect ECONNREFUSED redis:6379", "ERROR")
    if comes_back:
        data.log("redis", 124, "Ready to accept connections")
    (row,) = product.on(data.write(product.home / "refused.jsonl")).rows("sre_service_health", service="redis")
    assert row["verdict"] in (("recovered",) if comes_back else ("investigate", "down"))


def test_a_few_errors_that_arrive_twice_are_no_rise(product):
    lines = [(at, "ERROR" if at in (200, 210, 220, 230) else "INFO") for at in range(240)]
    (log := product.home / "shop.log").write_text("".join(f"{iso(at)} {level} served a page\n" for at, level in lines))
    data = Telemetry()
    for at, level in lines:
        data.log("shop", at, "served a page", level)
    sent = data.write(product.home / "sent.jsonl")
    sent.write_text(sent.read_text().replace('{"logRecords"', '{"scope": {"name": "shop"}, "logRecords"'))
    (row,) = product.on(log, sent).call("sre_error_rate")["services"]
    assert (row["errors"], row["verdict"]) == (8, "ok")
