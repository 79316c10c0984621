"""The ranking alone: clues and a call graph in, candidates out."""

import pytest

from _berserk_mcp.changes.model import Change, Count, Counts, Kind
from _berserk_mcp.core.windows import SECOND
from _berserk_mcp.investigation.causes import CAUSES
from _berserk_mcp.root_cause.clues import Clue
from _berserk_mcp.root_cause.ranking import rank
from _berserk_mcp.root_cause.rules import LEADS_TO, RULES
from _berserk_mcp.telemetry.graph import Graph

CHAIN = Graph([("a", "b"), ("b", "c"), ("x", "y")], {})


def clue(kind, component, strength=0.9, delay=0.0, at=0, **more):
    change = Change(kind, component, strength, at * SECOND, None, delay=delay * SECOND, **more)
    return Clue(change, RULES[kind].cause, RULES[kind].sureness)


def order(clues, focus=""):
    return [candidate.component for candidate in rank(clues, CHAIN, focus)]


def test_every_kind_has_a_rule_and_every_cause_is_one_of_the_engines():
    assert set(RULES) == set(Kind)
    named = {rule.cause for rule in RULES.values() if rule.cause}.union(LEADS_TO, *LEADS_TO.values())
    assert named <= set(CAUSES)


def test_the_deepest_service_with_a_symptom_leads_even_if_its_callers_are_louder():
    clues = [clue(Kind.FAILURES, "a", 1.0), clue(Kind.FAILURES, "b", 1.0), clue(Kind.FAILURES, "c", 0.7)]
    first = rank(clues, CHAIN)[0]
    assert (first.component, first.victims) == ("c", ["a", "b"])
    assert order(clues[::-1]) == order(clues)


def test_a_callee_that_is_only_slightly_slower_does_not_excuse_its_caller():
    assert order([clue(Kind.LATENCY, "b", delay=2.0), clue(Kind.LATENCY, "c", 0.7, delay=0.01)])[0] == "b"
    assert order([clue(Kind.LATENCY, "b", delay=2.0), clue(Kind.LATENCY, "c", 0.7, delay=1.0)])[0] == "c"


@pytest.mark.parametrize(("failures_below", "blamed"), [(2, "b"), (90, "c")])
def test_two_failures_of_a_callee_do_not_explain_a_hundred_of_its_caller(failures_below, blamed):
    above = clue(Kind.ERROR, "b", counts=Counts(Count(0), Count(100)))
    below = clue(Kind.ERROR, "c", 0.6, counts=Counts(Count(0), Count(failures_below)))
    assert order([above, below])[0] == blamed


def test_a_full_pool_is_put_down_to_a_slow_callee_but_a_full_processor_is_not():
    slow = clue(Kind.OWN_TIME, "c", delay=2.0)
    assert order([clue(Kind.SATURATION, "b")._replace(is_backlog=True), slow])[0] == "c"
    assert order([clue(Kind.SATURATION, "b"), slow])[0] == "b"


def test_silence_is_blamed_where_it_starts_and_does_not_excuse_a_broken_caller():
    crashed, idle = rank([clue(Kind.SILENCE, "b", 0.8), clue(Kind.SILENCE, "c")], CHAIN)
    assert crashed.component == "b" and idle.score < crashed.score / 2
    assert order([clue(Kind.FAILURES, "b"), clue(Kind.QUIET, "c")]) == ["b"]


def test_a_caller_that_went_quiet_explains_nobodys_errors():
    assert order([clue(Kind.QUIET, "a"), clue(Kind.ERROR, "b")])[0] == "b"


def test_a_deploy_counts_only_before_trouble():
    assert rank([clue(Kind.DEPLOY, "c")], CHAIN) == []
    assert order([clue(Kind.FAILURES, "c"), clue(Kind.FAILURES, "y", 0.8), clue(Kind.DEPLOY, "y")])[0] == "y"
    causes = [rank([clue(Kind.FAILURES, "c"), clue(Kind.DEPLOY, "c", at=at)], CHAIN)[0].cause for at in (-10, 10)]
    assert causes == ["deployment-caused", "unknown"]


def test_a_cause_takes_the_support_of_what_it_leads_to():
    clues = [clue(Kind.OWN_TIME, "c", 1.0, delay=1.0), clue(Kind.SATURATION, "c", 0.5)]
    assert [rank(some, CHAIN)[0].cause for some in (clues[:1], clues)] == [
        "performance-regression",
        "resource-exhaustion",
    ]


def test_the_service_asked_about_favours_what_can_reach_it():
    clues = [clue(Kind.FAILURES, "c", 0.7), clue(Kind.FAILURES, "y")]
    assert (order(clues)[0], order(clues, focus="a")[0]) == ("y", "c")
