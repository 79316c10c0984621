"""From the question to the history: what is asked, what else went wrong, who is hit and whether it is new."""

from datetime import timedelta, timezone

import pytest

from _berserk_mcp.core.errors import BackendError
from support.incidents import answer_for
from support.otlp import START, Telemetry, iso

MINUTE, HOUR, DAY = 60, 3600, 86_400
POOL, DISK = "connection pool exhausted", "write failed: No space left on device"


def write_log(path, length, *spells, every=10, zone=timezone.utc, start=0):
    lines = [(at, "INFO", f"handled job {at}") for at in range(start, length, every)]
    lines += [(at, "ERROR", text) for since, until, text in spells for at in range(since, until, 5)]
    stamped = (((START + timedelta(seconds=at)).astimezone(zone), level, text) for at, level, text in sorted(lines))
    path.write_text("".join(f"{at.isoformat()} {level} {text}\n" for at, level, text in stamped))


@pytest.fixture(scope="module")
def morning(tmp_path_factory):
    """From 09:00 UTC. mailer fails from 10:00 to 10:15, and checkout from 11:30 to 11:40."""
    folder = tmp_path_factory.mktemp("morning")
    write_log(folder / "mailer.log", 210 * MINUTE, (60 * MINUTE, 75 * MINUTE, DISK))
    write_log(folder / "checkout.log", 210 * MINUTE, (150 * MINUTE, 160 * MINUTE, POOL))
    write_log(folder / "search.log", 210 * MINUTE)
    return folder


def services(answer):
    return [each["service"] for each in answer["suspects"]], [each["service"] for each in answer["other_incidents"]]


def test_it_leads_with_the_latest_incident_says_when_it_ended_and_lists_the_other(morning):
    answer = answer_for(morning)
    assert services(answer) == (["checkout"], ["mailer"])
    assert (answer["onset"], answer["other_incidents"][0]["onset"]) == (iso(150 * MINUTE), iso(60 * MINUTE))
    assert iso(160 * MINUTE - 5) <= answer["ended"] <= iso(161 * MINUTE) and "It was over at 11:4" in answer["summary"]


@pytest.mark.parametrize("question", ["Why did Mailer fail?", "what happened around 10:05", "请排查10:00-10:10的日志"])
def test_it_leads_with_the_incident_that_the_question_is_about(morning, question):
    answer = answer_for(morning, question=question)
    assert answer["suspects"][0]["service"] == "mailer" and answer["onset"] == iso(60 * MINUTE)
    assert answer["notes"][0].startswith("Read from the question: ")


def test_arguments_win_over_the_question(morning):
    answer = answer_for(morning, question="why did mailer fail at 10:00?", service="checkout", since=iso(0))
    assert answer["suspects"][0]["service"] == "checkout" and "Read from" not in str(answer["notes"])


def test_a_healthy_service_is_not_given_anothers_trouble(morning):
    answer = answer_for(morning, question="is anything wrong with search?")
    assert not answer["incident_found"] and services(answer) == ([], ["checkout", "mailer"])


def test_a_question_that_names_nothing_known_changes_nothing(morning):
    assert services(answer_for(morning, question="why is the thing at db:5432 so 502?")) == (["checkout"], ["mailer"])


def test_times_in_a_question_are_in_the_zone_of_the_logs(tmp_path):
    spells = (60 * MINUTE, 70 * MINUTE, DISK), (150 * MINUTE, 160 * MINUTE, POOL)
    write_log(tmp_path / "app.log", 180 * MINUTE, *spells, zone=timezone(timedelta(hours=8)))
    answer = answer_for(tmp_path / "app.log", question="请排查18:00-18:10的日志")
    assert answer["onset"] == iso(60 * MINUTE) and "18:10 UTC+08:00" in answer["notes"][0]


@pytest.mark.parametrize(("days", "recurs"), [((), None), ((7, 4), None), ((3, 2, 1), "daily"), ((14, 7), "weekly")])
def test_earlier_times_are_listed_and_a_rhythm_is_named(tmp_path, days, recurs):
    spells = [(HOUR - day * DAY, HOUR + 600 - day * DAY, DISK) for day in (*days, 0)]
    write_log(tmp_path / "app.log", 2 * HOUR, *spells, every=300, start=-15 * DAY)
    answer = answer_for(tmp_path / "app.log", since=iso(0), until=iso(2 * HOUR))
    assert [each["time"] for each in answer["seen_before"]] == [iso(HOUR - day * DAY) for day in reversed(days)]
    assert answer["recurs"] == recurs and (not recurs or f"It comes {recurs}" in answer["summary"])


def test_a_resolution_comes_back_the_next_time(product, tmp_path):
    write_log(
        tmp_path / "app.log", 2 * HOUR, (HOUR - DAY, HOUR + 600 - DAY, DISK), (HOUR, HOUR + 600, DISK), start=-DAY
    )
    product = product.on(tmp_path / "app.log")
    session = product.call("diagnose", since=iso(-DAY), until=iso(2 * HOUR - DAY))["session_id"]
    product.call("finish_investigation", session_id=session, resolution="Emptied the export folder.")
    answer = product.call("diagnose", since=iso(0), until=iso(2 * HOUR))
    precedent = {"time": iso(HOUR - DAY), "session_id": session, "resolution": "Emptied the export folder."}
    assert answer["seen_before"] == [precedent] and "Emptied the export folder." in answer["summary"]


@pytest.mark.parametrize("outcome", ["failed", "slow"])
def test_the_impact_counts_requests_and_finds_what_the_affected_share(tmp_path, outcome):
    data = Telemetry()
    for at in range(600):
        route, tenant = ("POST /pay", "GET /home")[at % 2], ("acme", "globex", "initech")[at % 3]
        is_hit = at >= 420 and (route, tenant) == ("POST /pay", "globex")
        ms, failed = (2000, False) if is_hit and outcome == "slow" else (20, is_hit and "KeyError: 'rate'")
        attributes = {"tenant": tenant, "http.status_code": 500 if failed else 200, "user": f"u{at % 7}"}
        data.span("api", at, ms, route, f"{at + 1:032x}", "1" * 16, failed=failed, attributes=attributes)
    impact = answer_for(data.write(tmp_path / "otlp.jsonl"), at=iso(420), until=iso(605))["impact"]
    (route,) = impact["routes"]
    assert (impact[outcome], impact["failed"] + impact["slow"], route["route"]) == (30, 30, "POST /pay")
    assert 174 <= impact["requests"] <= 180
    assert impact["common"] == [{"field": "tenant", "value": "globex", "share_inside": 1.0, "share_outside": 0.0}]


@pytest.mark.parametrize(("most_routes", "warns"), [(2, False), (1, True)])
def test_the_impact_counts_all_requests_when_there_are_more_routes_than_it_reads(
    tmp_path, monkeypatch, most_routes, warns
):
    monkeypatch.setattr("_berserk_mcp.root_cause.impact._MOST_ROUTES", most_routes)
    data = Telemetry()
    for at in range(600):
        route = ("POST /pay", "GET /home", "GET /cart", "GET /help")[at % 4]
        failed = at >= 420 and route == "POST /pay" and "KeyError: 'rate'"
        data.span("api", at, 20, route, f"{at + 1:032x}", "1" * 16, failed=failed)
    answer = answer_for(data.write(tmp_path / "otlp.jsonl"), at=iso(420), until=iso(605))
    assert (answer["impact"]["requests"], answer["impact"]["failed"]) == (180, 45)
    assert any("routes" in warning for warning in answer["warnings"]) == warns


@pytest.mark.parametrize("query", ["answer.earlier_times", "aftermath.measure"])
def test_a_query_that_fails_after_the_ranking_gives_a_warning_and_keeps_the_diagnosis(tmp_path, monkeypatch, query):
    def time_out(*_):
        raise BackendError("The cluster is busy.")

    monkeypatch.setattr(f"_berserk_mcp.report.{query}", time_out)
    data = Telemetry()
    for at in range(600):
        data.span("api", at, 20, "POST /pay", f"{at + 1:032x}", "1" * 16, failed=at >= 420 and "KeyError: 'rate'")
    answer = answer_for(data.write(tmp_path / "otlp.jsonl"))
    assert answer["suspects"][0]["service"] == "api"
    assert any(warning.endswith("The cluster is busy.") for warning in answer["warnings"])


def test_without_spans_the_impact_comes_from_the_access_log(tmp_path):
    lines = []
    for at in range(600):
        path, status = (f"/orders/{at}?ref=1", 502 if at >= 420 else 200) if at % 2 else ("/health", 200)
        stamp = f"{START + timedelta(seconds=at):%d/%b/%Y:%H:%M:%S} +0000"
        lines.append(f'10.0.0.{at % 9} - - [{stamp}] "GET {path} HTTP/1.1" {status} 12 "-" "curl"\n')
    (tmp_path / "edge.log").write_text("".join(lines))
    impact = answer_for(tmp_path / "edge.log")["impact"]
    assert impact["routes"] == [
        {"service": "edge", "route": "GET /orders/:id", "requests": 90, "failed": 90, "slow": 0}
    ]
    assert (impact["requests"], impact["common"]) == (179, [])
