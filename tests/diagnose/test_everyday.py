"""What healthy systems do every day must not be an incident, and what victims log must not make them the cause."""

from random import Random

import pytest

from support.incidents import answer_for
from support.otlp import Telemetry, iso

HOUR, ONSET = 3600, 2400


@pytest.fixture
def diagnose(tmp_path):
    return lambda data, **arguments: answer_for(data.write(tmp_path / "telemetry.jsonl"), **arguments)


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-")


def counters(requests, failures):
    """Both are functions from a time to the number in the 30 seconds before it."""
    data, totals = Telemetry(), {"requests.count": 0.0, "requests.failed": 0.0}
    for at in range(0, HOUR, 30):
        for name, count in zip(totals, (requests, failures)):
            totals[name] += count(at)
            data.counter("api", at, name, totals[name])
    return data


def chatter(*services):
    data = Telemetry()
    for service in services:
        for at in range(0, HOUR, 10):
            data.log(service, at, f"handled request {at}")
    return data


@pytest.mark.parametrize("arguments", [{}, {"at": iso(ONSET), "until": iso(HOUR)}])
def test_two_failures_in_a_row_are_no_incident(diagnose, arguments):
    data = counters(lambda at: 50, lambda at: at in (300, 2520, 2550))
    assert not diagnose(data, **arguments)["incident_found"]


def test_failures_that_keep_pace_with_traffic_are_no_incident(diagnose):
    data = counters(lambda at: 800 if at >= ONSET else 100, lambda at: 16 if at >= ONSET else 2)
    assert not diagnose(data)["incident_found"]


def test_failed_requests_are_not_read_as_more_demand(diagnose):
    answer = diagnose(counters(lambda at: 100, lambda at: 30 if at >= ONSET else 1))
    assert conclusion(answer) == ("api", "unknown") and not answer["settled"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_memory_that_is_freed_is_a_leak_only_if_the_process_died_of_it(diagnose, is_killed):
    data = Telemetry()
    for at in range(0, HOUR, 30):
        data.gauge("api", at, "jvm.memory.used", 2e8 * (1 + 2 * (at % 1500) / 1500), unit="By")
        data.gauge("api", at, "container.restarts", float(is_killed * (at // 1500)))
    answer = diagnose(data)
    assert answer["incident_found"] == is_killed
    assert not is_killed or conclusion(answer) == ("api", "resource-exhaustion")


def test_a_disk_that_creeps_to_full_is_found(diagnose):
    data = Telemetry()
    for at in range(0, HOUR, 30):
        data.gauge("store", at, "disk.utilization", min(1, 0.94 + 0.06 * at / ONSET), unit="1")
    assert conclusion(diagnose(data)) == ("store", "resource-exhaustion")


def test_small_counts_that_multiply_by_chance_are_no_incident(diagnose):
    data, random = Telemetry(), Random(1)
    for at in range(0, HOUR, 30):
        data.gauge("api", at, "pool.active", 4.0 if at >= HOUR - 90 else float(random.random() < 0.8))
    assert not diagnose(data)["incident_found"]


def test_a_slow_minute_long_after_the_onset_is_a_hiccup(diagnose):
    data = Telemetry()
    for at in range(0, HOUR, 30):
        data.gauge("api", at, "latency.p95", 0.4 if at in (3000, 3030) else 0.1, unit="s")
    assert not diagnose(data, at=iso(1800), until=iso(HOUR))["incident_found"]


def test_a_scheduled_job_is_no_incident(diagnose):
    data = chatter("api")
    for at in range(0, HOUR, 30):
        is_running = 480 <= at % 900 < 570
        data.gauge("api", at, "process.cpu.utilization", 0.9 if is_running else 0.1, unit="1")
        for row in range(5 * is_running):
            data.log("api", at, f"export skipped row {row}", "ERROR")
    assert not diagnose(data)["incident_found"]


def test_callers_that_know_their_callee_only_by_address_are_not_blamed(diagnose):
    data = chatter("edge", "api", "vault")
    for at in range(ONSET, HOUR, 20):
        data.log("vault", at, "x509: certificate has expired", "ERROR")
        for service, host in (("api", 7), ("edge", 8)) * 2:
            data.log(service, at, f"request to http://10.0.0.{host}/v1 failed with status 500", "ERROR")
    answer = diagnose(data)
    assert conclusion(answer) == ("vault", "certificate-expiry") and answer["settled"]


@pytest.mark.parametrize("last_words", ["java.lang.OutOfMemoryError: Java heap space", None])
def test_a_refused_connection_points_at_what_died_or_else_at_the_address(diagnose, last_words):
    data = chatter("api", "worker")
    if last_words:
        data.log("worker", ONSET, last_words, "ERROR")
    for at in range(ONSET + 2, ONSET + 200, 2):
        data.log("api", at, "dial tcp 10.0.0.7:8080: connection refused", "ERROR")
    answer = diagnose(data)
    assert conclusion(answer) == (
        ("worker", "resource-exhaustion") if last_words else ("10.0.0.7:8080", "process-down")
    )
    assert answer["settled"] == bool(last_words)


def test_a_start_up_banner_just_before_new_errors_is_a_release(diagnose):
    data = chatter("api")
    data.log("api", ONSET - 20, "Starting api version 2.4.0")
    assert not diagnose(data, at=iso(ONSET - 30))["incident_found"]
    for at in range(ONSET, HOUR, 10):
        data.log("api", at, "TypeError: Cannot read properties of undefined", "ERROR")
    assert conclusion(diagnose(data)) == ("api", "deployment-caused")


def test_a_release_in_the_same_bucket_as_the_first_failure_is_not_cleared(diagnose):
    data = Telemetry()
    for at in range(0, HOUR, 3):
        is_new = at >= ONSET + 30
        resource = {"service.name": "api", "service.version": f"1.{is_new:d}"}
        data.span(resource, at, 20, "GET /", f"{at + 1:032x}", f"{at + 1:016x}", failed=is_new)
    answer = diagnose(data)
    assert conclusion(answer) == ("api", "deployment-caused") and answer["onset"] == iso(ONSET + 30)


def test_an_earlier_release_of_another_service_is_shown_and_not_blamed(diagnose):
    data = chatter("api", "mailer")
    data.log("mailer", ONSET - 300, "deployed build 77")
    for at in range(ONSET, HOUR, 10):
        data.log("api", at, "cannot decode the record", "ERROR")
    answer = diagnose(data)
    assert "nothing ties it" in answer["summary"] and conclusion(answer)[1] != "deployment-caused"
