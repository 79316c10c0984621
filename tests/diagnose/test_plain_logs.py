"""Plain log files with nothing else, from seconds to months of them."""

import re
from datetime import timedelta
from random import Random

import pytest

from support.incidents import answer_for
from support.otlp import START, iso

HOUR, DAY = 3600, 86_400


def ordinary(lines, length, start=0):
    random = Random(lines)
    return [
        (start + random.uniform(0, length), "ERROR", "client closed connection")
        if random.random() < 0.01
        else (start + random.uniform(0, length), "INFO", f"handled request {n} in {random.randrange(99)}ms")
        for n in range(lines)
    ]


def spell(lines, start, end, message, level="ERROR"):
    return [(start + (end - start) * n / lines, level, message.format(n)) for n in range(lines)]


@pytest.fixture
def logs(tmp_path):
    def write(**files):
        for name, lines in files.items():
            text = "".join(
                f"{(START + timedelta(seconds=at)).isoformat(timespec='milliseconds')} {level} {message}\n"
                for at, level, message in sorted(lines)
            )
            (tmp_path / f"{name}.log").write_text(text, encoding="utf-8")
        return [tmp_path / f"{name}.log" for name in files]

    return write


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-"), answer["onset"]


def test_with_no_call_graph_the_first_to_fail_is_blamed(logs):
    answer = answer_for(
        *logs(
            api=ordinary(900, HOUR) + spell(400, 2410, HOUR, "request {} failed with status 500"),
            worker=ordinary(800, HOUR) + spell(100, 2400, HOUR, "write /data/{}.tmp: no space left on device"),
        )
    )
    assert conclusion(answer) == ("worker", "resource-exhaustion", iso(2400))
    assert answer["signals"] == {"used": ["logs"], "missing": ["traces", "metrics"]}


def test_a_service_that_is_complained_about_is_blamed_even_if_it_logs_later(logs):
    answer = answer_for(
        *logs(
            api=ordinary(900, HOUR) + spell(400, 2400, HOUR, "call to vault timed out after {}ms"),
            vault=ordinary(800, HOUR) + spell(100, 2405, HOUR, "x509: certificate has expired, serial {}"),
        )
    )
    assert conclusion(answer) == ("vault", "certificate-expiry", iso(2400))


@pytest.mark.parametrize(
    ("length", "start", "end"), [(20, 15, 20), (HOUR, 400, HOUR), (90 * DAY, 50 * DAY, 50 * DAY + 90)]
)
def test_the_onset_is_found_to_the_second_in_any_length_of_data(logs, length, start, end):
    lines = ordinary(3000, length) + spell(200, start, end, "Deadlock found when trying to get lock; txn {}")
    assert conclusion(answer_for(*logs(app=lines))) == ("app", "lock-contention", iso(start))


def test_files_saved_in_the_midst_of_an_incident_are_not_a_silence(logs):
    lines = ordinary(300, 600) + spell(90, 400, 600, "Deadlock found when trying to get lock; txn {}")
    assert conclusion(answer_for(*logs(app=lines), at=iso(597))) == ("app", "lock-contention", iso(597))


@pytest.mark.parametrize("stray", [-400 * DAY, 200 * DAY])
def test_a_stray_record_months_away_hides_nothing(logs, stray):
    lines = ordinary(300, 600) + spell(90, 400, 600, "Deadlock found when trying to get lock; txn {}")
    answer = answer_for(*logs(app=[*lines, (stray, "INFO", "started")]))
    assert conclusion(answer) == ("app", "lock-contention", iso(400))


def test_a_time_of_day_falls_on_the_day_of_the_data(logs):
    lines = ordinary(300, 600) + spell(90, 420, 600, "Deadlock found when trying to get lock; txn {}")
    assert conclusion(answer_for(*logs(app=lines), at="09:07")) == ("app", "lock-contention", iso(420))


def test_lines_without_a_level_are_not_passed_off_as_healthy(logs):
    answer = answer_for(*logs(app=spell(40, 0, 600, "unpacked package {}", level="")))
    assert not answer["incident_found"] and "(40) state no level" in answer["summary"]


def test_one_fatal_line_is_enough(logs):
    lines = [*ordinary(40, 600), (601, "FATAL", "write: no space left on device")]
    assert conclusion(answer_for(*logs(app=lines))) == ("app", "resource-exhaustion", iso(601))


def test_errors_older_than_the_window_are_followed_back(logs):
    files = logs(app=ordinary(900, HOUR) + spell(900, 2400, HOUR, "lookup db{}.internal: no such host"))
    answer = answer_for(*files, since=iso(2700), until=iso(HOUR))
    assert conclusion(answer) == ("app", "dns-failure", iso(2400))
    assert answer["compared"]["since"] < iso(2400) < answer["since"]


def test_errors_older_than_the_data_are_an_incident_without_an_onset(logs):
    answer = answer_for(*logs(app=ordinary(300, 600) + spell(300, 0, 600, "lookup db{}.internal: no such host")))
    assert answer["incident_found"] and conclusion(answer) == ("app", "dns-failure", None)


def test_files_that_cover_different_times_are_not_an_incident(logs):
    answer = answer_for(*logs(app=ordinary(3000, HOUR), batch=ordinary(1000, 1500, start=-DAY)))
    assert not answer["incident_found"]


def test_more_work_with_the_same_share_of_errors_is_not_an_incident(logs):
    assert not answer_for(*logs(app=ordinary(1000, HOUR) + ordinary(6000, 900, start=HOUR)))["incident_found"]


def test_no_data_is_not_called_healthy(logs):
    answer = answer_for(*logs(app=ordinary(50, 60)), since=iso(HOUR), until=iso(2 * HOUR))
    assert not answer["incident_found"] and "no telemetry" in answer["summary"]
    assert answer["signals"]["used"] == []


def test_a_secret_that_a_quotation_would_cut_in_half_does_not_get_out(product, logs):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8bC0dF2hJ4"
    message = "login refused by the registry " + "again and " * 11 + f"with {token}"
    product = product.on(*logs(app=ordinary(300, 600) + spell(60, 400, 600, message)))
    answer = product.call("diagnose")
    assert "login refused" in answer["summary"]
    (stored,) = (product.config / "investigations").glob("*.json")
    assert token[:10] not in str(answer) + stored.read_text(encoding="utf-8")


def test_arguments_that_cannot_be_right_are_refused(product, logs):
    product = product.on(*logs(checkout=ordinary(50, 60)))
    assert "Did you mean 'checkout'?" in product.error("diagnose", service="chekout")
    assert "must lie between" in product.error("diagnose", since=iso(0), until=iso(30), at=iso(45))
    assert "Cannot read at=" in product.error("diagnose", at="teatime")
    assert "not in the past" in product.error("diagnose", at="2190-01-01")


def test_a_read_only_server_diagnoses_and_stores_nothing(product, logs):
    product = product.on(
        *logs(app=ordinary(300, 600) + spell(60, 400, 600, "Deadlock found when trying to get lock; txn {}"))
    )
    answer = product.with_env(BERSERK_MCP_READ_ONLY="1").call("diagnose")
    assert conclusion(answer) == ("app", "lock-contention", iso(400))
    assert answer["session_id"] is None and "submit_evidence" not in str(answer)
    assert not (product.config / "investigations").exists()


@pytest.mark.parametrize(("later", "times"), [(8000, 32), (250, None)])
def test_times_with_no_unit_are_told_as_a_multiple(tmp_path, later, times):
    random, lines = Random(1), []
    for at in range(1800):
        stamp = f"{START + timedelta(seconds=at):%d/%b/%Y:%H:%M:%S} +0000"
        took = round((250 if at < 1200 else later) * random.uniform(0.9, 1.1))
        lines.append(f'10.0.0.1 - - [{stamp}] "GET /a HTTP/1.1" 200 12 "-" "curl" {took}\n')
    (tmp_path / "web.log").write_text("".join(lines))
    answer = answer_for(tmp_path / "web.log")
    assert answer["incident_found"] == bool(times)
    if times:
        multiple = re.search(r"([\d.]+) times as long", answer["summary"])
        assert float(multiple[1]) == pytest.approx(times, rel=0.05) and " ms" not in answer["summary"]
        assert answer["impact"]["slow"] == pytest.approx(600, abs=15)
