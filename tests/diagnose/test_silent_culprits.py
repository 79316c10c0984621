"""Faults whose culprit writes no error: a stuck consumer, a proxy with wrong routes, a process that is simply gone."""

from itertools import count

import pytest

from support.incidents import answer_for
from support.otlp import Telemetry, iso

END, ONSET = 120, 80
INTERNAL, SERVER, CLIENT, PRODUCER, CONSUMER = 1, 2, 3, 4, 5
MIB = 2**20


class Recording(Telemetry):
    def __init__(self, path):
        super().__init__()
        self.path, self.ids = path, count(1)

    def trace(self, at, *spans):
        """Each span is the child of the one before: (resource, name, kind, failed, attributes)."""
        trace, parent = f"{next(self.ids):032x}", None
        for resource, name, kind, failed, attributes in spans:
            span = f"{next(self.ids):016x}"
            self.span(resource, at, 10, name, trace, span, parent, failed, kind, attributes)
            parent = span

    def heartbeat(self, resource, since=0, until=END):
        for at in range(since, until, 5):
            self.gauge(resource, at, "process.memory.usage", 50 * MIB, unit="By")

    def answer(self):
        return answer_for(self.write(self.path), since=iso(0), until=iso(END))


@pytest.fixture
def data(tmp_path):
    return Recording(tmp_path / "otlp.jsonl")


def span(resource, name, kind=SERVER, failed=False, attributes=None):
    return resource, name, kind, failed, attributes


def call(resource, port, status=200):
    attributes = {"server.address": "127.0.0.1", "server.port": port, "http.response.status_code": status}
    return span(resource, "GET", CLIENT, status >= 400, attributes)


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-")


def test_a_consumer_that_stops_while_messages_are_sent_is_stuck(data):
    for at in range(END):
        sending = [span("shop", "POST /orders"), span("shop", "send", PRODUCER, False, {"messaging.system": "kafka"})]
        data.trace(at, *sending, *([span("mailer", "process", CONSUMER)] if at < ONSET else []))
    data.heartbeat("mailer")
    answer = data.answer()
    assert conclusion(answer) == ("mailer", "messaging-failure")
    assert "though send in shop goes on" in answer["summary"]


@pytest.mark.parametrize(("failing", "blamed"), [("GET /receipts", "printer"), ("POST /orders", "shop"), (None, None)])
def test_an_idle_worker_is_blamed_only_if_work_still_comes_and_someone_misses_it(data, failing, blamed):
    for at in range(END):
        for name in ("POST /orders", "GET /receipts"):
            data.trace(at, span("shop", name, failed="not ready" if name == failing and at >= ONSET else False))
        if at < ONSET:
            data.trace(at, call("printer", 631))
    data.heartbeat("printer")
    answer = data.answer()
    assert (conclusion(answer)[0] if answer["incident_found"] else None) == blamed
    assert blamed is None or "not ready" in answer["summary"]


@pytest.mark.parametrize(
    ("witness", "level", "line"),
    [
        ("mosquitto", "INFO", "Outgoing messages are being dropped for client mailer."),
        ("shop", "ERROR", "cannot publish: the queue is full"),
    ],
)
def test_in_logs_a_backlog_is_held_against_the_consumer_that_went_quiet(data, witness, level, line):
    for at in range(END):
        data.log("shop", at, f"took order {at}")
        data.log("mosquitto", at, f"New connection from 127.0.0.1:{40000 + at}")
        data.log("mosquitto", at + 0.1, f"Client auto-{at} disconnected.")
        if at < ONSET:
            data.log("mailer", at, f"sent mail {at}")
        elif at == ONSET + 10 or (at > ONSET + 10 and level == "ERROR"):
            data.log(witness, at + 0.5, line, level)
    answer = data.answer()
    assert conclusion(answer) == ("mailer", "messaging-failure") and line in answer["summary"]


@pytest.mark.parametrize(("lives_on", "is_rerouted"), [(True, True), (False, False)])
def test_calls_that_turn_from_a_living_callee_to_one_that_fails_them_are_misrouted(data, lives_on, is_rerouted):
    for at in range(END):
        backend = [call("edge", 8001), span("shop", "GET /")] if at < ONSET else [call("edge", 8002, 502)]
        data.trace(at, span("edge", "GET", failed=at >= ONSET), *backend)
    data.heartbeat("shop", until=END if lives_on else ONSET)
    answer = data.answer()
    assert (conclusion(answer) == ("edge", "configuration-change")) is is_rerouted
    assert ("to 127.0.0.1:8002 instead of shop" in answer["summary"]) is is_rerouted


def test_in_logs_404s_at_a_proxy_and_another_service_as_one_goes_quiet_are_misrouting(data):
    for at in range(END):
        line = f'10.0.0.1 - - "GET /cart HTTP/1.1" {200 if at < ONSET else 404} 12'
        data.log("nginx", at, line)
        data.log("shop" if at < ONSET else "search", at, line)
        data.log("search", at + 0.5, '10.0.0.1 - - "GET /find HTTP/1.1" 200 12')
    answer = data.answer()
    assert conclusion(answer) == ("nginx", "configuration-change") and "search instead of shop" in answer["summary"]


@pytest.mark.parametrize(("answers", "cause"), [(False, "process-down"), (True, "unknown")])
def test_a_502_with_no_span_behind_it_is_a_refused_call(data, answers, cause):
    for at in range(END):
        is_failing = ONSET <= at < ONSET + 25
        backend = [span("shop", "GET /", failed=is_failing)] if answers or not is_failing else []
        data.trace(at, span("edge", "GET", failed=is_failing), call("edge", 8001, 502 if is_failing else 200), *backend)
    assert conclusion(data.answer()) == ("shop", cause)


def test_a_release_is_not_cleared_by_the_gap_between_its_versions(data):
    for at in range(END):
        shop = {"service.name": "shop", "service.version": "1.0" if at < ONSET else "1.1"}
        if ONSET <= at < ONSET + 6:
            data.log(shop | {"service.name": "edge"}, at, "call to shop failed with status 502", "ERROR")
        else:
            data.trace(at, span(shop, "GET /", failed="no price" if at >= ONSET else False))
    assert conclusion(data.answer()) == ("shop", "deployment-caused")


@pytest.mark.parametrize(("is_replaced", "is_told"), [(True, True), (False, False)])
def test_memory_that_soars_for_a_few_samples_is_a_leak_if_the_process_then_dies(data, is_replaced, is_told):
    def shop(at):
        return {"service.name": "shop", "service.instance.id": "new" if is_replaced and at > ONSET else "old"}

    for at in range(END):
        data.trace(at, span(shop(at), "GET /", failed=ONSET <= at < ONSET + 15))
    for at in range(0, END, 5):
        used = {ONSET - 10: 110, ONSET - 5: 250}.get(at, 50 + at % 3)
        data.gauge(shop(at), at, "process.memory.usage", used * MIB, unit="By")
    assert ("memory grew" in data.answer()["summary"]) is is_told


@pytest.mark.parametrize(("crash", "blamed"), [("spawn ping ENOENT", True), (None, False)])
def test_services_that_crash_together_point_to_the_store_that_only_they_use(data, crash, blamed):
    for name in ("shop", "search"):
        for at in range(ONSET):
            data.trace(at, span(name, "GET /"), span(name, "get", CLIENT, False, {"db.system": "memcached"}))
            data.log(name, at, f"served {at}")
        if crash:
            data.log(name, ONSET, crash, "ERROR")
        data.heartbeat(name, until=ONSET)
    for at in range(END):
        data.trace(at, span("reports", "GET /"))
        data.log("reports", at, f"served {at}")
    data.heartbeat("reports")
    assert (conclusion(data.answer())[0] == "memcached") is blamed


def test_a_worker_that_died_is_not_what_refuses_connections(data):
    for at in range(END):
        data.trace(at, span("shop", "POST /orders", failed="Connection refused" if at >= ONSET else False))
        if at < ONSET:
            data.trace(at, call("printer", 631))
    data.heartbeat("shop")
    data.heartbeat("printer", until=ONSET)
    assert conclusion(data.answer())[0] == "shop"


def test_a_step_that_now_fails_is_not_skipped(data):
    for at in range(END):
        for route in ("/cart", "/search"):
            failed = route == "/cart" and at >= ONSET
            data.trace(at, span("shop", "middleware", SERVER, failed), span("shop", route, INTERNAL, failed))
    answer = data.answer()
    assert conclusion(answer)[0] == "shop" and not any("no longer" in each["claim"] for each in answer["evidence"])


def test_a_mock_on_another_port_is_no_skipped_step(data):
    for at in range(END):
        data.trace(at, span("shop", "GET /price"), call("shop", 40001 if at < ONSET else 40002))
    assert not data.answer()["incident_found"]


def test_a_slow_collector_is_no_slow_dependency(data):
    spent = 0.0
    for at in range(END):
        data.trace(at, span("shop", "GET /"), call("shop", 8001))
        spent += 0.01 if at < ONSET else 2.0
        collector = {"server.address": "127.0.0.1", "server.port": 4318}
        data.histogram("shop", at, "http.client.request.duration", [], [at + 1], spent, collector, "s")
    assert not data.answer()["incident_found"]


def test_an_error_that_a_call_fails_with_is_the_callees_wherever_it_is_repeated(data):
    for at in range(END):
        error = "certificate has expired" if at >= ONSET else False
        outside = span("shop", "GET", CLIENT, error, {"server.address": "maps.example.com", "server.port": 443})
        data.trace(at, span("edge", "GET", failed=bool(error)), span("shop", "GET /", failed=error), outside)
    assert conclusion(data.answer()) == ("maps.example.com", "certificate-expiry")


@pytest.mark.parametrize(("name", "is_found"), [("edge_responses_bytes_total", False), ("edge_requests_total", True)])
def test_the_bytes_of_failed_responses_are_no_count_of_failures(data, name, is_found):
    for at in range(0, END, 2):
        data.counter("edge", at, name, 100 * at, {"code": "200"})
        data.counter("edge", at, name, 10 * max(0, at - ONSET), {"code": "500"})
    assert data.answer()["incident_found"] is is_found


def test_the_impact_at_a_proxy_is_told_by_path(data):
    for at in range(END):
        data.trace(at, span("edge", "GET", SERVER, False, {"url.path": "/search"}))
        data.trace(at, span("edge", "GET", SERVER, at >= ONSET, {"url.path": f"/orders/{at}"}))
    routes = data.answer()["impact"]["routes"]
    assert [(each["route"], each["failed"]) for each in routes] == [("GET /orders/:id", END - ONSET)]
