"""The pure parts: a metric's role, the comparisons, and the ranking."""

from random import Random

import pytest
from _berserk_mcp.root_cause.calls import build_calls
from _berserk_mcp.root_cause.findings import Finding, Kind
from _berserk_mcp.root_cause.graph import Graph, accused
from _berserk_mcp.root_cause.path_findings import Paths
from _berserk_mcp.root_cause.roles import Role, meaning
from _berserk_mcp.root_cause.shifts import burst, climb, rise
from _berserk_mcp.root_cause.telemetry import Coverage, Point, Span, Trace

from _berserk_mcp.root_cause.ranking import rank

CHAIN = Graph([("a", "b"), ("b", "c"), ("x", "y")], {})


@pytest.mark.parametrize(
    ("name", "unit", "role"),
    [
        ("http.server.request.duration", "s", Role.LATENCY),
        ("TargetResponseTime", "", Role.LATENCY),
        ("http_server_requests_seconds", "", Role.LATENCY),
        ("http_requests_total", "", Role.TRAFFIC),
        ("http.server.request.body.size", "By", None),
        ("HTTPCode_Target_5XX_Count", "", Role.ERRORS),
        ("hikaricp.connections.pending", "", Role.POOL),
        ("db.client.connection.wait_time", "s", Role.POOL),
        ("kafka.consumer_group.lag", "", Role.QUEUE),
        ("jvm.memory.used", "By", Role.MEMORY),
        ("jvm.memory.committed", "By", None),
        ("k8s.container.restarts", "", Role.RESTARTS),
        ("system.filesystem.utilization", "1", Role.DISK),
        ("cart.flag.members", "", None),
    ],
)
def test_a_role_comes_from_whole_words_and_the_unit(name, unit, role):
    means = meaning(name, unit)
    assert (means and means.role) == role


def test_a_limit_is_told_from_a_usage():
    assert meaning("container.memory.usage.limit", "By").is_limit
    assert not meaning("k8s.pod.memory_limit_utilization", "1").is_limit


def series(values):
    return [Point(float(time), value) for time, value in enumerate(values)]


def test_a_rise_is_dated_and_sized():
    shift = rise(series([10, 11, 9, 10] * 5 + [10, 10, 50, 52, 48, 10, 10, 10]), 20)
    assert (shift.usual, shift.peak, shift.began, shift.ended) == (10, 50, 22, 25) and shift.certainty > 0.9


def test_a_lone_spike_is_no_rise_and_does_not_hide_one():
    assert rise(series([10] * 20 + [10, 900, 10, 10]), 20) is None
    assert rise(series([10] * 9 + [900] + [10] * 10 + [50, 50]), 20).certainty > 0.9


@pytest.mark.parametrize("seed", range(20))
def test_noise_is_neither_a_rise_nor_a_burst_nor_a_leak(seed):
    random = Random(seed)
    noise = series([random.lognormvariate(0, 0.3) for _ in range(100)])
    counts = [
        point for point in series([sum(random.random() < 0.02 for _ in range(50)) for _ in range(100)]) if point.value
    ]
    shift, spell, growth = rise(noise, 70), burst(counts, 70, Coverage(0, 100, 0, 1)), climb(noise)
    assert not shift or shift.certainty < 0.5
    assert not spell or spell.surprise < 2.5
    assert not growth or growth.certainty < 0.5


def test_a_leak_is_a_ramp_and_not_a_step_and_a_sawtooth_ends():
    assert climb(series(range(100, 160))).certainty > 0.8
    step, sawtooth = (
        climb(series([100 + n / 100 + 200 * (n > 30) for n in range(60)])),
        climb(series([*range(100, 120)] * 2 + [*range(99, 121)])),
    )
    assert step.certainty < 0.1 and sawtooth.ended == 20


def finding(kind, service, strength=0.9, size=0.0):
    return Finding(kind, service, strength, 0.0, f"{kind.value} in {service}", None, size)


def order(findings, graph=CHAIN, focus=""):
    return [suspect.service for suspect in rank(findings, graph, focus)]


def test_the_deepest_service_with_a_symptom_leads_even_if_its_callers_are_louder():
    findings = [finding(Kind.FAILURES, "a", 1.0), finding(Kind.FAILURES, "b", 1.0), finding(Kind.FAILURES, "c", 0.7)]
    first = rank(findings, CHAIN)[0]
    assert (first.service, first.victims) == ("c", ["a", "b"])
    assert order(findings[::-1]) == order(findings)


def test_a_callee_that_is_only_slightly_slower_does_not_excuse_its_caller():
    assert order([finding(Kind.LATENCY, "b", size=2.0), finding(Kind.LATENCY, "c", 0.7, size=0.01)])[0] == "b"
    assert order([finding(Kind.LATENCY, "b", size=2.0), finding(Kind.LATENCY, "c", 0.7, size=1.0)])[0] == "c"


def test_a_full_pool_is_put_down_to_a_slow_callee_but_a_full_processor_is_not():
    slow = finding(Kind.OWN_TIME, "c", size=2.0)
    assert order([finding(Kind.SATURATION, "b")._replace(resource="connection pool"), slow])[0] == "c"
    assert order([finding(Kind.SATURATION, "b")._replace(resource="CPU"), slow])[0] == "b"


def test_silence_is_blamed_where_it_starts_and_does_not_excuse_a_broken_caller():
    crashed, idle = rank([finding(Kind.SILENCE, "b", 0.8), finding(Kind.SILENCE, "c")], CHAIN)
    assert crashed.service == "b" and idle.score < crashed.score / 2
    assert order([finding(Kind.FAILURES, "b"), finding(Kind.SILENCE, "c")])[0] == "b"


def test_a_deploy_counts_only_beside_trouble():
    assert rank([finding(Kind.DEPLOY, "c")], CHAIN)[0].score == 0
    assert order([finding(Kind.FAILURES, "c"), finding(Kind.FAILURES, "y", 0.8), finding(Kind.DEPLOY, "y")])[0] == "y"


def test_the_service_asked_about_favours_what_can_reach_it():
    findings = [finding(Kind.FAILURES, "c", 0.7), finding(Kind.FAILURES, "y")]
    assert (order(findings)[0], order(findings, focus="a")[0]) == ("y", "c")


def test_a_message_accuses_a_service_only_of_a_failed_call():
    services = ["order", "pay"]
    assert accused("POST http://pay:8080/charge: connection refused", services) == ["pay"]
    assert accused("order 17 timed out", services) == []
    assert accused("cannot parse the order", services) == []


def trace(number, at, *callees):
    spans = [Span("root", "", "web", "GET /", "SERVER", "", at, 0.9, False)]
    spans += [
        Span(name, "root", name, name, "SERVER", "", at + n / 10, 0.05, False) for n, name in enumerate(callees, 1)
    ]
    return Trace(str(number), spans, [])


def skips(before, after):
    traces = [trace(n, n, *callees) for n, callees in enumerate(before + after)]
    return {each.service: each.strength for each in Paths(build_calls(traces)).findings(len(before))}


def test_paths_that_all_break_off_after_one_callee_point_at_it():
    found = skips([("db", "ads"), ("cart", "db", "tax")] * 20, [("db",), ("cart", "db")] * 20)
    assert found["db"] > found["web"] > 0.3


def test_a_change_in_the_mix_of_requests_is_no_skipped_step():
    assert skips([("db", "ads")] * 30 + [("db",)] * 10, [("db", "ads")] * 16 + [("db",)] * 24) == {}


def test_spans_whose_parents_form_a_loop_are_left_out():
    spans = [Span(own, parent, "web", "GET /", "", "", 0, 1, False) for own, parent in ("ab", "ba", "cc", "d-")]
    assert [call.span.span_id for call in build_calls([Trace("1", spans, [])])] == ["d"]
