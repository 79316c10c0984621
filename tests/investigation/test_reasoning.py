import pytest

from _berserk_mcp.investigation.model import Incident
from _berserk_mcp.investigation.views import blast_radius
from support.scenarios import assessed, evidence

ALERT = "10:05 al shop | error rate 30%"


def hypothesis(result, cause):
    return next(each for each in result.hypotheses if each.cause == cause)


@pytest.mark.parametrize(
    ("release", "leader"),
    [
        ("10:00 dep shop | v2 deployed", "deployment-caused"),
        ("10:00 dep shop-api | v2 deployed", "deployment-caused"),
        ("10:00 dep payroll | v2 deployed", "unknown"),
        ("01:00 dep shop | v2 deployed", "unknown"),
        ("10:00 dep shop | v2 was deployed 9 days ago", "unknown"),
        ("10:00 dep shop | v2 deployed to staging", "unknown"),
        ("10:00 dep shop | no deploys today", "unknown"),
        ("10:10 dep shop | v2 deployed", "deployment-unrelated"),
    ],
)
def test_a_release_counts_by_its_service_and_timing(release, leader):
    assert assessed(f"{release}\n{ALERT}").hypotheses[0].cause == leader


@pytest.mark.parametrize(
    ("sequel", "helped"),
    [
        ("10:20 dep shop | rolled back; errors stopped", True),
        ("10:20 hum shop | errors continued until we rolled back", True),
        ("10:20 dep shop | rolled back\n10:24 met shop | error rate 0.1%", True),
        ("10:20 dep shop | 回滚后恢复", True),
        ("10:20 dep shop | rolled back; customers check out again", True),
        ("10:20 dep shop | went back to 1.9.4; same error", False),
        ("10:20 dep shop | rolled back, duplicates keep coming", False),
        ("10:20 dep shop | rolled back, which didn't help", False),
        ("10:20 dep shop | rolled back\n10:40 met shop | error rate 31%", False),
        ("10:20 dep shop | rolled back\n10:22 met shop | still failing", False),
        ("10:20 dep shop | 回滚后仍然报错", False),
    ],
)
def test_a_release_counts_by_what_its_rollback_did(sequel, helped):
    before = f"10:00 dep shop | v2 deployed\n{ALERT}"
    result = assessed(f"{before}\n{sequel}")
    release = hypothesis(result, "deployment-caused")
    if helped:
        assert "e3" in release.supporting and result.confidence.overall > assessed(before).confidence.overall
    else:
        assert "e3" in release.conflicting and release.status == "refuted"


def test_the_end_of_a_rollout_that_began_before_the_onset_is_no_contradiction():
    result = assessed(f"10:00 dep shop | v2 rollout started\n{ALERT}\n10:08 dep shop | v2 rollout finished")
    assert (result.hypotheses[0].cause, result.contradictions) == ("deployment-caused", [])


def test_a_stated_onset_clears_a_release_that_preceded_the_report():
    result = assessed("10:00 dep shop | v2 deployed\n10:05 met shop | errors elevated since 09:40")
    assert (result.hypotheses[0].cause, f"{result.onset:%H:%M}") == ("deployment-unrelated", "09:40")


def test_evidence_without_a_time_is_not_put_after_the_onset():
    items = [*evidence(ALERT), {"category": "deployment_events", "entity": "shop", "summary": "v2 deployed"}]
    result = assessed(items)
    assert (result.hypotheses[0].cause, result.contradictions) == ("deployment-caused", [])


def test_of_two_causes_that_can_produce_each_other_the_earlier_leads():
    memory, database = "inf worker | OOMKilled", "data orders | too many connections"
    assert assessed(f"10:00 {memory}\n10:10 {database}").hypotheses[0].cause == "resource-exhaustion"
    assert assessed(f"10:10 {memory}\n10:00 {database}").hypotheses[0].cause == "database-saturation"


def test_a_cause_outranks_a_symptom_that_is_reported_more_often():
    noise = "\n".join(f"10:{n:02} app shop | connection pool exhausted, request {n}" for n in range(2, 50))
    result = assessed(f"10:00 data orders | deadlock detected\n{noise}")
    assert result.hypotheses[0].cause == hypothesis(result, "database-saturation").symptom_of == "lock-contention"


def test_contradictions_name_their_evidence():
    result = assessed(f"09:00 hum shop | service recovered\n{ALERT}\n{ALERT}\n10:30 dep shop | v2 deployed")
    assert {each.id: each.evidence_refs for each in result.contradictions} == {
        "contradiction-deploy-after-incident": ("e2", "e4"),
        "contradiction-recovery-before-incident": ("e2", "e1"),
        "contradiction-duplicate-e3": ("e2", "e3"),
    }


def test_confidence_rises_with_independent_agreement_and_falls_with_conflict():
    lines = [
        "10:00 app shop | no such host",
        "10:02 net dns | SERVFAIL for every name",
        ALERT,
        "10:06 met shop | 5xx 30%",
    ]
    steps = [assessed("\n".join(lines[:count])) for count in range(1, 5)]
    overall = [each.confidence.overall for each in steps]
    assert overall == sorted(set(overall)) and steps[-1].status == "ready_to_conclude"
    assert assessed("\n".join([lines[0], "10:01 app shop | no such host"])).confidence.overall < overall[1]
    doubted = assessed("\n".join([*lines, "10:07 hum dns | DNS looks fine"]))
    assert doubted.confidence.overall < overall[-1] and doubted.hypotheses[0].conflicting == ("e5",)


def test_healthy_memory_is_no_argument_against_a_full_disk():
    result = assessed("10:00 app shop | no space left on device\n10:02 met shop | memory and CPU are normal")
    assert (result.hypotheses[0].cause, result.hypotheses[0].conflicting) == ("resource-exhaustion", ())


@pytest.mark.parametrize(
    ("line", "is_affected"),
    [
        ("met other | error rate 12%", True),
        ("met other | widgets 900 -> 40", True),
        ("tra other | answers in 20ms", False),
        ("met other | 14 brokers, 3 controllers", False),
        ("hum other | No consumers are stuck", False),
        ("sec other | the certificate has not expired", False),
        ("hum other | maybe it is down?", False),
        ("hum other | restarted it, still failing", False),
        ("dep other | rolled back, same error", False),
    ],
)
def test_the_blast_radius_holds_only_what_was_seen_in_trouble(line, is_affected):
    result = assessed(f'{ALERT}\n10:10 {line} | {{"region": "eu"}}')
    radius = blast_radius(Incident("Why?", "shop"), result)
    names = [each["name"] for each in radius["services"] + radius["regions"]]
    assert names == (["shop", "other", "eu"] if is_affected else ["shop"])


def test_a_security_event_about_a_key_is_not_taken_for_an_attack():
    result = assessed(f"10:00 sec shop | a job deactivated the access key\n10:01 app shop | upload failed\n{ALERT}")
    assert result.hypotheses[0].cause == "auth-failure"


def test_the_planner_asks_for_what_separates_the_rivals():
    result = assessed("10:00 app shop | TLS handshake failed\n10:01 app shop | idle in transaction")
    needs = {need.category: need for need in result.next_needs}
    assert {each.cause for each in result.hypotheses[:2]} == {"certificate-expiry", "lock-contention"}
    assert needs["security_events"].priority == "high" and "certificate-expiry" in needs["security_events"].reason
    assert "lock-contention" in needs["database_events"].reason and "application_logs" not in needs
