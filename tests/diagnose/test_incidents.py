"""Generated incidents through the real product: the right service, onset and kind of cause."""

import json
from datetime import datetime

import pytest

from support import incidents
from support.fake_bzrk import as_cluster, needs_scripts
from support.incidents import END, ONSET
from support.otlp import START, Telemetry, iso


def seconds(time):
    return (datetime.fromisoformat(time.replace("Z", "+00:00")) - START).total_seconds()


def names(answer):
    return [suspect["service"] for suspect in answer["suspects"]]


def roles(answer, service):
    return {event["role"] for event in answer["timeline"] if event["service"] == service}


@pytest.fixture
def diagnose(tmp_path):
    def run(system, **arguments):
        return incidents.answer_for(system.write(tmp_path / "telemetry.jsonl"), **arguments)

    return run


@pytest.mark.parametrize(
    ("system", "culprit", "cause", "is_stated"),
    [
        (incidents.MemoryLeak, "orders", "resource-exhaustion", True),
        (incidents.SlowDependency, "billing", "performance-regression", False),
        (incidents.SlowNetwork, "stock", "network-failure", False),
        (incidents.Crash, "billing", "process-down", False),
    ],
)
def test_it_blames_where_the_trouble_starts(diagnose, system, culprit, cause, is_stated):
    answer = diagnose(system())
    assert answer["incident_found"] and answer["settled"] == is_stated
    assert (answer["hypotheses"][0]["label"] == "direct") == is_stated
    assert names(answer)[0] == culprit
    assert answer["hypotheses"][0]["id"] == f"hypothesis-{cause}"
    assert abs(seconds(answer["onset"]) - ONSET) <= 30
    assert "cause" in roles(answer, culprit) and roles(answer, "front") <= {"effect"}


def test_a_bad_deploy_is_told_from_a_harmless_one(diagnose):
    answer = diagnose(incidents.BadDeploy())
    assert names(answer)[0] == "billing"
    assert answer["hypotheses"][0]["id"] == "hypothesis-deployment-caused"
    deploys = {event["service"]: event["role"] for event in answer["timeline"] if "deployed" in event["event"]}
    assert deploys == {"billing": "cause", "stock": "coincident"}
    assert any("Roll back" in step for step in answer["recommendations"]["short_term"])


def test_a_deploy_of_the_culprit_after_the_onset_is_cleared(diagnose):
    class LateFix(incidents.BadDeploy):
        def version(self, service, at):
            return "1.0.1" if service == "billing" and at >= ONSET + 45 else "1.0.0"

    answer = diagnose(LateFix())
    assert names(answer)[0] == "billing"
    assert answer["hypotheses"][0]["id"] != "hypothesis-deployment-caused"
    assert "after the onset, so it is not the cause" in answer["summary"]


def test_an_onset_given_two_minutes_late_still_finds_the_cause(diagnose):
    answer = diagnose(incidents.BusyProcessor(), at=iso(ONSET + 120))
    assert (answer["since"], answer["until"]) == (iso(ONSET + 120 - 3600), iso(ONSET + 120 + 300))
    assert answer["onset"] == iso(ONSET + 120)
    assert names(answer)[0] == "stock" and "CPU is exhausted" in answer["summary"]
    assert any(f"from {iso(ONSET)[:16]}" in note for note in answer["notes"])


def test_a_silent_fault_is_placed_and_left_open(diagnose):
    answer = diagnose(incidents.SkippedStep())
    assert names(answer)[0] == "orders" and "no longer calls POST /billing" in answer["summary"]
    assert not answer["settled"]
    assert len(answer["possibilities"]) >= 2 and all(each["next_check"] for each in answer["possibilities"])
    assert answer["evidence"][0]["label"] == "indirect"


@needs_scripts
def test_everything_falling_silent_points_at_the_pipeline(product, tmp_path):
    cluster = as_cluster(product, incidents.Blackout().write(tmp_path / "telemetry.jsonl"))
    answer = cluster.call("diagnose", since=iso(0), until=iso(END))
    assert names(answer) == ["telemetry pipeline"]
    assert answer["hypotheses"][0]["id"] == "hypothesis-observability-failure"
    assert abs(seconds(answer["onset"]) - ONSET) <= 30 and len(answer["possibilities"]) == 2


def test_the_end_of_the_files_is_no_blackout(diagnose):
    answer = diagnose(incidents.Blackout(), since=iso(0), until=iso(END))
    assert not answer["incident_found"]
    assert any(note.startswith(f"The files end at {iso(ONSET - 1)[:16]}") for note in answer["notes"])


@pytest.mark.parametrize("arguments", [{}, {"at": iso(ONSET)}, {"since": iso(0)}])
def test_calm_data_has_no_incident(diagnose, arguments):
    answer = diagnose(incidents.System(seed=len(arguments)), **arguments)
    assert not answer["incident_found"] and answer["summary"].startswith("Nothing was found")
    assert (answer["suspects"], answer["onset"], answer["session_id"]) == ([], None, None)


def test_a_release_that_only_rewords_its_logs_is_no_incident(diagnose):
    class Reworded(incidents.System):
        def version(self, service, at):
            return "1.1.0" if service == "billing" and at >= ONSET else "1.0.0"

        def wording(self, service, at):
            return "charged the card for cart {}" if service == "billing" and at >= ONSET else "request {} done"

    assert not diagnose(Reworded())["incident_found"]


def test_counters_and_histograms_alone_are_enough(diagnose):
    """Cumulative series, a restart that resets them, and a series of failures that begins with the first one."""
    data = Telemetry()
    name, bounds = "http.server.request.duration", [1.0]
    for service in ("web", "search", "users"):
        ok = bad = 0
        for at in range(0, END, 30):
            if service == "users" and at == 900:
                ok = 0
            failing = 20 if service != "users" and at >= ONSET else 0
            ok, bad = ok + 100 - failing, bad + failing
            for status, count in ((200, ok), (503, bad)):
                if count:
                    labels = {"http.response.status_code": status}
                    data.histogram(service, at, name, bounds, [count, 0], 0.05 * count, labels, "s")
            if service == "web":
                for peer in ("search", "users"):
                    data.counter(service, at, "http.client.requests", at * 3.0, {"peer.service": peer})
    answer = diagnose(data)
    assert names(answer) == ["search", "web"]
    assert answer["signals"] == {"used": ["metrics"], "missing": ["logs", "traces"]}
    assert answer["evidence"][0]["metric"] == {"name": name, "service": "search", "state": "5xx"}
    assert "from 0 to 0.667 a second" in answer["summary"]  # 20 in 30 seconds


def test_rarely_sampled_metrics_get_a_wider_window_or_an_honest_answer(diagnose):
    data = Telemetry()
    for at in range(-4 * 3600, 3600, 600):
        data.gauge("api", at, "latency.average", 0.9 if at > 600 else 0.1 + at % 7 / 1000, unit="s")
    assert names(diagnose(data, at=iso(700))) == ["api"]
    assert "too few samples" in diagnose(data, at=iso(700), until=iso(900))["summary"]


def test_the_demo_names_the_pool_and_clears_the_late_deploy(product):
    with product.with_flags("--demo").serve() as server:
        text, is_error = server.tool("diagnose", question="Why do checkouts fail?")
        answer = json.loads(text)
        assert not is_error and len(text.encode()) <= 10_000
        assert names(answer)[0] == "checkout" and "connection pool is exhausted" in answer["summary"]
        assert answer["hypotheses"][0]["id"] == "hypothesis-database-saturation"
        assert "checkout" not in [each["service"] for each in answer["other_incidents"]]
        assert roles(answer, "catalog") == {"coincident"} and roles(answer, "api-gateway") == {"effect"}

        session = answer["session_id"]
        seen = {"category": "human_context", "summary": "The on-call engineer found a connection leak in the pool."}
        server.json("submit_evidence", session_id=session, evidence=[seen])
        report = server.json("finish_investigation", session_id=session)
    assert report["question"] == "Why do checkouts fail?"
    assert report["root_cause_candidates"][0]["id"] == "hypothesis-database-saturation"


@pytest.mark.parametrize("lag", [0, 60])
def test_a_cause_that_shows_after_its_effect_is_pointed_out(diagnose, lag):
    class LateMetric(incidents.BusyProcessor):
        def cpu(self, service, at):
            return super().cpu(service, at - lag)

    answer = diagnose(LateMetric(), at=iso(ONSET))
    assert names(answer)[0] == "stock"
    assert (answer["timeline"][0]["role"] == "effect") == bool(lag)
    assert any("The cause was first seen" in note for note in answer["notes"]) == bool(lag)
    assert not any("The data shows the trouble from" in note for note in answer["notes"])
