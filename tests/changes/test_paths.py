"""Steps that an operation no longer takes."""

from _berserk_mcp.changes.paths import Paths
from _berserk_mcp.telemetry.calls import build_calls
from _berserk_mcp.telemetry.model import Peer, Span, Telemetry, Trace
from _berserk_mcp.telemetry.system import system_of


def trace(number, callees, failing):
    at = 100 * number
    spans = [Span("root", "", "web", "GET /", "SERVER", Peer(), at, 90, False)]
    for n, name in enumerate(callees, 1):
        spans.append(Span(name, "root", name, name, "SERVER", Peer(), at + 10 * n, 5, name == failing))
    return Trace(str(number), spans, [])


def skips(before, after, failing=None):
    traces = [trace(n, callees, failing if n >= len(before) else None) for n, callees in enumerate(before + after)]
    paths = Paths(system_of(Telemetry(0, 100 * len(traces), traces=traces)))
    return {each.component: each.strength for each in paths.at(100 * len(before))}


def test_paths_that_all_break_off_after_one_callee_point_at_it():
    found = skips([("db", "ads"), ("cart", "db", "tax")] * 20, [("db",), ("cart", "db")] * 20)
    assert found["db"] > found["web"] > 0.3


def test_a_change_in_the_mix_of_requests_is_no_skipped_step():
    assert skips([("db", "ads")] * 30 + [("db",)] * 10, [("db", "ads")] * 16 + [("db",)] * 24) == {}


def test_a_step_that_is_skipped_because_the_one_before_failed_is_no_change_of_its_own():
    before, after = [("db", "ads")] * 30, [("db",)] * 30
    assert skips(before, after)["web"] > 0.5
    assert skips(before, after, failing="db") == {}


def test_spans_whose_parents_form_a_loop_are_left_out():
    spans = [Span(own, parent, "web", "GET /", "", Peer(), 0, 1, False) for own, parent in ("ab", "ba", "cc", "d-")]
    assert [call.span.span_id for call in build_calls([Trace("1", spans, [])], lambda peer: "")] == ["d"]
