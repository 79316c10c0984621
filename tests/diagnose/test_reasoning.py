"""Servers' own logs and callers' errors, read as an engineer reads them."""

import json
from datetime import timedelta
from itertools import combinations
from zlib import crc32

import pytest

from support.incidents import answer_for
from support.otlp import START, Telemetry, iso

END, ONSET = 300, 200
TRACEBACK = 'request failed\nTraceback (most recent call last):\n  File "app.py", line 7, in handle\n    run()\n'
REFUSED = TRACEBACK + 'db.OperationalError: connection to server at "127.0.0.1", port 6543 failed: Connection refused'
LISTENING = (-30, "LOG", 'listening on IPv4 address "127.0.0.1", port 6543')


def work(since=0, until=END):
    return [(at, "INFO", f"handled job {at}") for at in range(since, until)]


def errors(message, since=ONSET, until=END, level="ERROR"):
    return [(at + 0.5, level, message) for at in range(since, until, 2)]


@pytest.fixture
def diagnose(tmp_path):
    def run(*others, **files):
        for name, lines in files.items():
            stamped = ((START + timedelta(seconds=at), level, text) for at, level, text in sorted(lines))
            text = "".join(f"{at.isoformat(timespec='milliseconds')} {level} {text}\n" for at, level, text in stamped)
            (tmp_path / f"{name}.log").write_text(text, encoding="utf-8")
        return answer_for(*others, *(tmp_path / f"{name}.log" for name in files), since=iso(0), until=iso(END))

    return run


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-")


def test_a_stopped_database_is_blamed_with_its_own_words_and_its_callers_error(diagnose):
    answer = diagnose(
        api=work() + errors(REFUSED), postgresql=[LISTENING, (ONSET, "LOG", "database system is shut down")]
    )
    assert conclusion(answer) == ("postgresql", "process-down") and answer["settled"] and answer["ended"] is None
    assert "database system is shut down" in answer["summary"] and "Connection refused" in answer["summary"]


def test_a_fault_that_is_over_is_found_and_has_an_end(diagnose):
    database = [LISTENING, (ONSET, "LOG", "shutting down"), (ONSET + 20, *LISTENING[1:])]
    answer = diagnose(api=work() + errors(REFUSED, until=ONSET + 20), postgresql=database)
    assert conclusion(answer) == ("postgresql", "process-down")
    assert iso(ONSET + 18) <= answer["ended"] <= iso(ONSET + 23)


def test_an_unknown_address_that_refuses_belongs_to_what_went_quiet(diagnose):
    answer = diagnose(
        api=work() + errors("dial tcp 10.0.0.7:8080: connection refused"), pay=work(until=ONSET), ads=work()
    )
    assert conclusion(answer) == ("pay", "process-down") and not answer["settled"]


def test_of_a_chain_of_5xx_the_innermost_address_is_blamed(diagnose):
    outer = [(at + 0.1, level, text) for at, level, text in errors("status 500 from http://10.0.0.2:8080/pay")]
    answer = diagnose(api=work() + outer, pay=work() + errors("status 503 from https://cards.example.com/charge"))
    assert conclusion(answer) == ("cards.example.com", "external-outage")
    assert "503" in answer["summary"] and "10.0.0.2" not in answer["summary"]


@pytest.mark.parametrize(
    ("is_reloaded", "blamed"), [(True, ("edge", "configuration-change")), (False, ("pay", "unknown"))]
)
def test_a_reload_just_before_calls_to_a_healthy_callee_fail_is_to_blame(diagnose, is_reloaded, blamed):
    reload = [(ONSET - 1, "NOTICE", "signal 1 (SIGHUP) received, reconfiguring")] if is_reloaded else []
    assert conclusion(diagnose(edge=work() + reload + errors("call to pay timed out"), pay=work())) == blamed


def test_a_line_that_recurs_all_the_time_is_no_change(diagnose):
    reloads = [(at, "INFO", "configuration reloaded") for at in range(19, END, 20)]
    answer = diagnose(api=work() + reloads + errors("cannot decode the record"))
    assert conclusion(answer) == ("api", "unknown") and not answer["settled"]
    assert '"cannot decode the record"' in answer["summary"]


@pytest.mark.parametrize(("version", "cause"), [("1.4.0", "configuration-change"), ("1.5.0", "deployment-caused")])
def test_a_restart_is_a_release_only_with_a_new_version(diagnose, version, cause):
    starts = [
        (-600, "INFO", "api 1.4.0 listening on port 80"),
        (ONSET - 2, "INFO", f"api {version} listening on port 80"),
    ]
    assert conclusion(diagnose(api=starts + work() + errors("cannot decode the record"))) == ("api", cause)


def test_a_wrong_password_is_the_clients_fault_though_the_server_logs_it_as_fatal(diagnose):
    rejected = 'password authentication failed for user "pay"'
    answer = diagnose(pay=work() + errors(f"cannot connect: {rejected}"), postgresql=errors(rejected, level="FATAL"))
    assert conclusion(answer) == ("pay", "auth-failure")


def test_lock_waits_below_the_level_of_a_warning_name_the_cause(diagnose):
    waits = errors("process 71 still waiting for AccessShareLock on relation 16 after 1000.1 ms", level="LOG")
    timeouts = errors("canceling statement due to statement timeout")
    assert conclusion(diagnose(api=work() + timeouts, postgresql=waits)) == ("postgresql", "lock-contention")


def test_a_slow_statement_is_quoted(diagnose):
    slow = errors("duration: 417.2 ms  statement: SELECT id FROM orders WHERE user_id = 66", level="LOG")
    answer = diagnose(api=work(), postgresql=[LISTENING, *slow])
    assert conclusion(answer) == ("postgresql", "performance-regression") and "FROM orders" in answer["summary"]


def test_the_deepest_cause_of_a_stack_trace_is_quoted(diagnose):
    frame = "\n\tat a.B.c(B.java:1)"
    trace = f"failed\njava.lang.RuntimeException: wrapped{frame}\n"
    trace += f"Caused by: java.io.IOException: No space left on device{frame}"
    answer = diagnose(api=work() + errors(trace))
    assert conclusion(answer) == ("api", "resource-exhaustion") and "No space left on device" in answer["summary"]


@pytest.mark.parametrize(("lines_a_second", "is_found"), [(20, True), (0.25, False)])
def test_one_never_seen_error_is_evidence_after_many_clean_lines(diagnose, lines_a_second, is_found):
    clean = [(n / lines_a_second, "INFO", f"handled job {n}") for n in range(int(END * lines_a_second))]
    answer = diagnose(api=[*clean, (ONSET, "ERROR", TRACEBACK + "KeyError: 'zone'")])
    assert answer["incident_found"] == is_found
    assert not is_found or (conclusion(answer) == ("api", "code-fault") and not answer["settled"])


def test_errors_that_all_read_differently_are_not_called_nothing(diagnose):
    words = ["".join(letters) for letters in combinations("bcdfghjk", 5)]
    varied = [(ONSET + 2 * n, "ERROR", " ".join(words[n : n + 1 + n % 7])) for n in range(48)]
    usual = [(at, "ERROR", "client went away") for at in (20, 90, 150)]
    assert conclusion(diagnose(api=work() + usual + varied))[0] == "api"


def test_requests_that_a_log_shows_to_be_slow_are_found(diagnose):
    lines = [(at, "INFO", f"GET /cart 200 in {900 if at >= ONSET else 20 + at % 5} ms") for at in range(END)]
    answer = diagnose(api=lines)
    assert conclusion(answer) == ("api", "unknown") and "to 900 ms" in answer["summary"]


def test_an_event_that_comes_by_otlp_and_in_a_file_counts_once(diagnose, tmp_path):
    data, failures = Telemetry(), errors(TRACEBACK + "shop.errors.PriceError: no price for this item")
    for at, _, _ in failures:
        thrown = {"exception.type": "PriceError", "exception.message": "no price for this item"}
        data.log("api", at, "request failed", "ERROR", thrown)
    sent = json.loads(data.write(tmp_path / "otlp.jsonl").read_text())
    sent["resourceLogs"][0]["scopeLogs"][0]["scope"] = {"name": "api"}
    (tmp_path / "otlp.jsonl").write_text(json.dumps(sent))
    assert f"({len(failures)} in " in diagnose(tmp_path / "otlp.jsonl", api=work() + failures)["summary"]


def calls_to(attributes, failure=lambda at: False, ms=lambda at: 2, data=None):
    data = data or Telemetry()
    for at in range(END):
        trace = f"{at + 1:016x}{crc32(str(attributes).encode()):016x}"
        data.span("api", at, ms(at) + 3, "GET /", trace, "1" * 16, failed=bool(failure(at)))
        data.span("api", at, ms(at), "query", trace, "2" * 16, "1" * 16, failure(at), 3, attributes)
    return data


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ({"db.system": "mongodb", "net.peer.name": "10.0.0.4", "net.peer.port": 27018}, "mongodb"),
        ({"db.system.name": "mongodb", "server.address": "10.0.0.4", "server.port": 27018}, "mongodb"),
        ({"http.url": "http://10.0.0.4:9000/v1?key=1"}, "10.0.0.4:9000"),
        ({"url.full": "https://user:secret@maps.example.com/v1"}, "maps.example.com"),
    ],
)
def test_a_dependency_that_sends_nothing_is_the_suspect_by_its_callers_name_for_it(
    diagnose, tmp_path, attributes, name
):
    data = calls_to(attributes, lambda at: at >= ONSET and "connect: connection refused")
    answer = diagnose(data.write(tmp_path / "otlp.jsonl"))
    assert conclusion(answer) == (name, "process-down") and "connection refused" in answer["summary"]


def test_a_statement_that_the_database_rejects_is_its_senders_fault(diagnose, tmp_path):
    data = calls_to({"db.system": "mysql"}, lambda at: at >= ONSET and "Error: Unknown column 'zone' in 'field list'")
    assert conclusion(diagnose(data.write(tmp_path / "otlp.jsonl")))[0] == "api"


@pytest.mark.parametrize(
    ("slow", "cause"), [(1, "performance-regression"), (2, "lock-contention"), (4, "dependency-failure")]
)
def test_which_statements_are_slow_tells_a_plan_from_a_lock_from_a_slow_server(diagnose, tmp_path, slow, cause):
    data = Telemetry()
    statements = ["SELECT a FROM orders", "INSERT INTO orders VALUES (?)", "SELECT b FROM items", "SELECT c FROM users"]
    for n, statement in enumerate(statements):
        took = 900 if n < slow else 2
        calls_to(
            {"db.system": "mysql", "db.statement": statement}, ms=lambda at, t=took: t if at >= ONSET else 2, data=data
        )
    assert conclusion(diagnose(data.write(tmp_path / "otlp.jsonl"))) == ("mysql", cause)


def test_a_rise_in_traffic_before_the_trouble_is_its_cause(diagnose, tmp_path):
    data = Telemetry()
    for n, at in enumerate([*range(ONSET), *(ONSET + n / 10 for n in range(10 * (END - ONSET) - 10))]):
        data.span("api", at, 700 if at >= ONSET + 3 else 20, "GET /", f"{n + 1:032x}", "1" * 16)
    assert conclusion(diagnose(data.write(tmp_path / "otlp.jsonl"))) == ("api", "capacity-planning")


def test_a_diagnosis_that_cannot_be_stored_is_returned_with_a_warning(product, tmp_path):
    data = calls_to({"db.system": "mysql"}, lambda at: at >= ONSET and "connection refused")
    product = product.on(data.write(tmp_path / "otlp.jsonl"))
    product.config.mkdir(parents=True, exist_ok=True)
    (product.config / "investigations").write_text("")
    answer = product.call("diagnose")
    assert conclusion(answer) == ("mysql", "process-down") and answer["session_id"] is None
    assert "was not stored" in answer["warnings"][0]


def test_with_no_version_logged_a_restart_that_brings_a_bug_is_a_release(diagnose):
    starts = [(-600, "INFO", "listening"), (ONSET - 2, "INFO", "listening")]
    assert conclusion(diagnose(api=starts + work() + errors("KeyError: 'coupon'"))) == ("api", "deployment-caused")


def test_the_warnings_of_a_reload_are_no_incident(diagnose):
    stopped = [(ONSET + n / 10, "WARNING", "Proxy www stopped") for n in range(1, 9)]
    assert not diagnose(edge=[*work(), (ONSET, "NOTICE", "Reloading HAProxy"), *stopped])["incident_found"]


def test_missing_pages_are_rejections_and_no_errors(diagnose):
    missing = 'open() "/srv/www/.env" failed (2: No such file or directory), client: 10.0.0.9, request: "GET /.env"'
    assert not diagnose(nginx=work() + errors(missing))["incident_found"]


def test_a_timeout_with_no_message_is_read_from_its_traceback(diagnose):
    assert "ReadTimeout" in diagnose(api=work() + errors(TRACEBACK + "httpx.ReadTimeout"))["summary"]


def test_a_restart_that_ends_an_outage_is_not_its_cause(diagnose):
    database = [LISTENING, (ONSET, "LOG", "shutting down"), (ONSET + 20, *LISTENING[1:])]
    failures = errors("call to postgresql failed with status 500", until=ONSET + 20)
    assert conclusion(diagnose(api=work() + failures, postgresql=database)) == ("postgresql", "process-down")


def test_the_last_exception_of_a_service_that_falls_silent_is_quoted(diagnose):
    last = (ONSET, "INFO", TRACEBACK + "ModuleNotFoundError: No module named 'barcode'")
    answer = diagnose(api=work() + errors("TypeError: fetch failed"), pay=[*work(until=ONSET), last])
    assert conclusion(answer) == ("pay", "process-down") and "barcode" in answer["summary"]


def test_refusals_that_end_as_a_service_starts_were_calls_to_it(diagnose):
    starts = [(-600, "INFO", "listening"), (ONSET + 20, "INFO", "listening")]
    refusals = errors("Connection refused", until=ONSET + 20)
    answer = diagnose(api=work() + refusals, pay=starts + work(until=ONSET) + work(since=ONSET + 20))
    assert conclusion(answer) == ("pay", "process-down")


def test_refusals_right_after_a_restart_are_not_held_against_what_went_quiet(diagnose):
    starts = [(-600, "INFO", "listening"), (ONSET - 1, "INFO", "listening")]
    answer = diagnose(api=starts + work() + errors("Connection refused"), pay=work(until=ONSET))
    assert conclusion(answer) == ("api", "configuration-change")


def test_a_refused_certificate_of_nobody_known_is_not_settled(diagnose):
    answer = diagnose(api=work() + errors("certificate verify failed: certificate has expired"))
    assert conclusion(answer) == ("api", "certificate-expiry") and not answer["settled"]


@pytest.mark.parametrize("are_users", [True, False])
def test_rejections_are_an_incident_if_fewer_requests_are_served(diagnose, are_users):
    line = '10.0.0.1 - - "GET /cart HTTP/1.1" {} 12'
    served = [(at, "INFO", line.format(200)) for at in range(END) if not (are_users and at >= ONSET and at % 2)]
    answer = diagnose(nginx=served + errors(line.format(429), level="INFO"))
    assert answer["incident_found"] is are_users
    assert not are_users or conclusion(answer) == ("nginx", "capacity-planning")
