import random

import pytest

from _berserk_mcp.investigation.causes import CAUSES
from support import scenarios

CASES = {**scenarios.from_json(), **scenarios.hard(), **scenarios.plain()}


def verdict(case, items):
    start = case["start"]
    result = scenarios.assessed(items, start.get("service"), start["question"], start.get("time_window"))
    return [(each.id, each.confidence, each.status) for each in result.hypotheses], result.confidence, result.status


@pytest.mark.parametrize("name", CASES)
def test_the_right_cause_leads(name):
    hypotheses, _, _ = verdict(CASES[name], CASES[name]["evidence"])
    assert hypotheses[0][0] in CASES[name]["accept"]


def test_every_kind_has_plain_cases():
    assert {case["accept"][0] for case in scenarios.plain().values()} == {"hypothesis-" + cause for cause in CAUSES}


def test_order_and_duplicates_change_no_verdict():
    chance = random.Random(7)
    for name, case in CASES.items():
        items = [{key: value for key, value in item.items() if key != "id"} for item in case["evidence"]]
        shuffled = items + chance.choices(items, k=3)
        chance.shuffle(shuffled)
        assert verdict(case, shuffled) == verdict(case, case["evidence"]), name


def test_there_are_always_several_hypotheses_with_unknown_and_they_add_up():
    for name, case in CASES.items():
        hypotheses, _, _ = verdict(case, case["evidence"])
        ids, shares, _ = zip(*hypotheses)
        assert len(set(ids)) == len(ids) >= 3 and "hypothesis-unknown" in ids, name
        assert sum(shares) == pytest.approx(100) and list(shares) == sorted(shares, reverse=True), name


def test_one_piece_of_evidence_or_an_unknown_cause_is_never_ready():
    for name, case in CASES.items():
        if len(case["evidence"]) == 1 or case["accept"] == ["hypothesis-unknown"]:
            _, confidence, status = verdict(case, case["evidence"])
            assert confidence.overall < 70 and status == "collecting_evidence", name
