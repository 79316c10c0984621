"""Systems that send only metrics, under anyone's names."""

from random import Random

import pytest

from _berserk_mcp.telemetry.collect import MOST_ROWS
from support.incidents import answer_for
from support.otlp import Telemetry, iso

END, ONSET, STEP = 600, 400, 5
SERVICES = ("ant", "bee", "cow", "dog", "elk")


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-")


def gauges(path, name, level, seed=1, scale=1.0):
    data, random = Telemetry(), Random(seed)
    for at in range(0, END, STEP):
        for service in SERVICES:
            data.gauge(service, at, name, scale * level(service, at >= ONSET) * random.uniform(0.9, 1.1))
    return data.write(path)


def one_runs_away(service, is_late):
    """Everything gets three times as busy, and one service forty times."""
    return (40 if service == "cow" else 3) if is_late else 1


@pytest.mark.parametrize(("name", "cause"), [("cpu", "resource-exhaustion"), ("zq_level", "unknown")])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e9])
def test_a_metric_with_no_limit_is_judged_by_its_past_and_its_siblings_in_any_unit(tmp_path, name, cause, scale):
    answer = answer_for(gauges(tmp_path / "m.jsonl", name, one_runs_away, scale=scale))
    assert conclusion(answer) == ("cow", cause) and len(answer["suspects"]) == 1 and not answer["settled"]


def test_a_multiple_of_next_to_nothing_is_no_change(tmp_path):
    path = gauges(
        tmp_path / "m.jsonl", "cpu", lambda name, is_late: (0.2 if is_late else 0.01) if name == "cow" else 10
    )
    assert not answer_for(path, at=iso(ONSET))["incident_found"]


@pytest.mark.parametrize("name", ["system.disk.operations", "go.memory.allocated", "zq_total"])
def test_a_steady_counter_is_no_leak(tmp_path, name):
    data = Telemetry()
    for at in range(0, END, STEP):
        data.counter("api", at, name, 40.0 * (at + 60))
    assert not answer_for(data.write(tmp_path / "m.jsonl"))["incident_found"]


@pytest.mark.parametrize(
    ("bad", "is_found"),
    [
        ({"rpc.grpc.status_code": 14}, True),
        ({"rpc.status_code": "UNAVAILABLE"}, True),
        ({"error.type": "java.net.ConnectException"}, True),
        ({"rpc.grpc.status_code": 5}, False),
        ({"http.response.status_code": 404, "error.type": "404"}, False),
    ],
)
def test_failures_are_read_however_they_are_marked_and_a_clients_mistake_is_none(tmp_path, bad, is_found):
    data = Telemetry()
    for at in range(0, END, STEP):
        failed = 8 * max(0, at - ONSET)
        for labels, count in (({}, 10 * at - failed), (bad, failed)):
            if count:
                data.histogram("api", at, "rpc.server.duration", [1.0], [count, 0], 0.02 * count, labels, "s")
    assert answer_for(data.write(tmp_path / "m.jsonl"))["incident_found"] == is_found


def test_metrics_that_could_not_be_compared_are_named(tmp_path, monkeypatch):
    data = Telemetry()
    for at in range(0, END, STEP):
        data.gauge("api", at, "cpu", 1.0)
        data.gauge("api", at, "zq_level", 1.0)
    data.gauge("api", 0, "mem", 1.0)
    monkeypatch.setitem(MOST_ROWS, "metric series", 2)
    notes = " ".join(answer_for(data.write(tmp_path / "m.jsonl"))["notes"])
    assert "too few samples to be compared: mem." in notes and "were not read: zq_level." in notes
