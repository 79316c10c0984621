"""Evidence that a diagnosis stores carries its verdict as values, and its words are never read."""

import json
import random

import pytest

from _berserk_mcp.investigation import CATEGORIES
from _berserk_mcp.investigation.causes import CAUSES, DEPLOY_CLEARED, UNKNOWN
from _berserk_mcp.investigation.model import Diagnosed, Incident
from _berserk_mcp.investigation.report import candidates
from _berserk_mcp.investigation.views import blast_radius
from support import scenarios
from support.product import Product
from support.scenarios import assessed, evidence

REAL_CAUSES = sorted(CAUSES.keys() - {UNKNOWN, DEPLOY_CLEARED})
SENTENCES = [item["summary"] for case in scenarios.hard().values() for item in case["evidence"]]
NAMES = ["shop", "billing-cache", "orders-db", "dns", "kafka", "api.stripe.com", ""]


def typed(cause, support, trouble=True, minute=0, category="metrics", entity="shop", summary="it changed"):
    return {
        "timestamp": f"2026-05-12T10:{minute:02}:00Z",
        "category": category,
        "source": "diagnose",
        "entity": entity,
        "summary": summary,
        "payload": Diagnosed(cause, support, trouble)._asdict(),
    }


def anywhere(chance, cause, support):
    where = chance.randrange(60), chance.choice(CATEGORIES), chance.choice(NAMES), chance.choice(SENTENCES)
    return typed(cause, support, chance.random() < 0.7, *where)


def leader(items):
    return assessed(items).hypotheses[0].cause


def test_the_best_supported_cause_leads_whatever_the_words_names_and_times():
    chance = random.Random(14)
    for _ in range(300):
        best, support = chance.choice(REAL_CAUSES), chance.uniform(0.01, 1)
        rivals = chance.sample(["", *REAL_CAUSES], 4)
        items = [anywhere(chance, chance.choice(rivals), support * chance.uniform(0, 0.99)) for _ in range(10)]
        items.append(anywhere(chance, best, support))
        result = assessed(items)
        assert result.hypotheses[0].cause == candidates(result)[0].cause == best
        assert {each.cause for each in result.hypotheses if each.supporting} <= {best, *rivals}
        assert not any(each.conflicting for each in result.hypotheses) and not result.contradictions


@pytest.mark.parametrize("cause, support", [("", 1), ("unknown", 1), ("from-a-later-version", 1), ("dns-failure", 0)])
def test_symptoms_alone_leave_the_cause_unknown(cause, support):
    chance = random.Random(3)
    result = assessed([anywhere(chance, cause, support) for _ in range(60)])
    assert result.hypotheses[0].cause == candidates(result)[0].cause == UNKNOWN
    assert not any(each.supporting or each.conflicting for each in result.hypotheses)


def test_a_tie_goes_to_the_cause_with_more_support_in_all():
    for one, other in (("code-fault", "dns-failure"), ("dns-failure", "code-fault")):
        assert leader([typed(one, 0.5), typed(one, 0.1), typed(other, 0.5)]) == one


def test_only_trouble_marks_the_onset_and_the_blast_radius():
    items = [
        typed("process-down", 0.8, False, 1, entity="store", summary="fatal error"),
        typed("", 0, True, 5, entity="cart", summary="all is well since 09:30"),
    ]
    result = assessed(items, service="")
    assert result.onset.strftime("%H:%M") == "10:05"
    assert [each["name"] for each in blast_radius(Incident(""), result)["services"]] == ["cart"]


def test_a_client_can_add_to_a_diagnosis_and_overturn_it():
    diagnosis = [typed("dns-failure", 0.6, minute=2), typed("", 0, minute=3)]
    more = evidence("10:02 net resolver | SERVFAIL for internal zones")
    assert assessed(diagnosis + more).confidence.overall > assessed(diagnosis).confidence.overall
    assert leader(diagnosis + evidence("10:10 hum shop | DNS was ruled out")) == UNKNOWN
    rival = """
        10:01 app shop | x509: certificate has expired
        10:30 hum shop | renewed the certificate and traffic recovered"""
    assert leader(diagnosis + evidence(rival)) == "certificate-expiry"


@pytest.mark.parametrize("cause", ["deployment-caused", "configuration-change"])
def test_a_rollback_tests_the_change_that_was_diagnosed(cause):
    diagnosis = [typed(cause, 0.7, False, category="infrastructure_events"), typed("", 0, minute=1)]
    helped = assessed(diagnosis + evidence("10:20 hum shop | rolled back and the errors stopped"))
    assert helped.hypotheses[0].cause == cause and helped.confidence.overall > assessed(diagnosis).confidence.overall
    in_vain = assessed(diagnosis + evidence("10:20 hum shop | rolled back, but the errors continue"))
    assert {each.cause: each.status for each in in_vain.hypotheses}[cause] == "refuted"


def test_healthy_memory_does_not_clear_a_resource_that_ran_out():
    items = [typed("resource-exhaustion", 0.5), *evidence("10:05 hum shop | memory was ruled out")]
    assert leader(items) == "resource-exhaustion"


@pytest.mark.parametrize(
    "change",
    [{"source": "grafana"}, {"payload": {"cause": "code-fault"}}, {"payload": {"operation": "GET /"}}, {"payload": {}}],
)
def test_other_evidence_is_read_as_prose(change):
    assert leader([{**typed("code-fault", 1, summary="no space left on device"), **change}]) == "resource-exhaustion"


def test_the_verdict_survives_the_store(tmp_path):
    with Product(tmp_path, BZRK_BIN="no-such-program").serve() as server:
        for cause in REAL_CAUSES:
            session = server.json("start_investigation", question="Why?")["session_id"]
            server.json("submit_evidence", session_id=session, evidence=[typed(cause, 0.3, summary="disk full")])
            report = server.json("finish_investigation", session_id=session)
            assert report["hypotheses"][0]["id"] == report["root_cause_candidates"][0]["id"] == "hypothesis-" + cause


def test_a_diagnosis_stored_without_verdicts_is_still_read_by_its_words(tmp_path):
    items = evidence("""
        10:00 met orders-db | memory rose | {"before": 0.4, "after": 0.98, "metric": "system.memory.utilization"}
        10:01 app orders-db | Out of memory: Killed process 812 (postgres)
        10:02 trace shop | calls to orders-db are failing | {"operation": "GET /cart"}""")
    record = {
        "format": 1,
        "created": "2026-05-12T10:30:00Z",
        "finished": None,
        "time_window": {},
        "question": "What went wrong?",
        "service": "",
        "goal": "",
        "evidence": [{**item, "source": "diagnose", "dated": True} for item in items],
    }
    with Product(tmp_path, BZRK_BIN="no-such-program").serve() as server:
        session = server.json("start_investigation", question="Why?")["session_id"]
        next(tmp_path.rglob(session + ".json")).write_text(json.dumps(record), encoding="utf-8")
        report = server.json("finish_investigation", session_id=session)
    expected = assessed(items, service="", question="What went wrong?")
    assert [(each["id"], each["confidence"]) for each in report["hypotheses"]] == [
        (each.id, each.confidence) for each in expected.hypotheses
    ]
    assert expected.hypotheses[0].cause in ("resource-exhaustion", "database-saturation")
