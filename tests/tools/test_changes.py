"""list_changes, from logs, from resources and from counters."""

import pytest

from support.otlp import Telemetry, iso

HOUR = 3600


@pytest.fixture
def ask(product):
    def call(data, **arguments):
        return product.on(data.write(product.home / "data.jsonl")).call("list_changes", **arguments)

    return call


def brief(answer):
    return [(row["time"], row["service"], row["kind"], row["detail"]) for row in answer["rows"]][::-1]


def at_work(data, resource, start, end, step=20):
    for at in range(start, end, step):
        data.log(resource, at, "handled a request")
    return data


def lives(*spells):
    data = Telemetry()
    for version, instance, start, end in spells:
        ids = {"service.instance.id": instance} if instance else {}
        at_work(data, {"service.name": "api", "service.version": version, **ids}, start, end)
    return data


def test_a_life_told_in_log_lines(product, ask):
    data = at_work(Telemetry(), "api", 1, 3000)
    at_work(data, "web", 1, HOUR)
    data.log("web", 900, "reloading configuration")
    for at, line in (
        (0, "starting api version 1.0.0\n==== Press CTRL+C to quit ===="),
        (2, "listening on port 8080"),
        (600, "starting api version 1.0.0"),
        (1200, "SIGTERM received"),
        (1215, "starting api version 1.1.0"),
        (3000, "SIGTERM received"),
    ):
        data.log("api", at, line)
    answer = ask(data)
    assert brief(answer) == [
        (iso(0), "api", "start", 'version 1.0.0: "starting api version 1.0.0"'),
        (iso(600), "api", "restart", 'version 1.0.0: "starting api version 1.0.0"'),
        (iso(900), "web", "configuration", '"reloading configuration"'),
        (iso(1200), "api", "stop", 'back after 15 s: "SIGTERM received"'),
        (iso(1215), "api", "deploy", '1.0.0 to 1.1.0: "starting api version 1.1.0"'),
        (iso(3000), "api", "stop", '"SIGTERM received"'),
    ]
    detail = product.on(product.home / "data.jsonl").call(
        "get_log_detail", log_event_id=answer["rows"][1]["log_event_id"]
    )
    assert "version 1.1.0" in str(detail)
    assert [row[2] for row in brief(ask(data, since=iso(1215), until=iso(3000)))] == ["deploy"]
    assert [row[1] for row in brief(ask(data, service="WEB"))] == ["web"]
    assert [row[0] for row in brief(ask(data, kind="stop"))] == [iso(1200), iso(3000)]


@pytest.mark.parametrize(
    ("spells", "expected"),
    [
        ([("1", "a", 0, 600), ("1", "b", 600, 1200), ("1", "c", 1200, 1800)], [(600, "restart"), (1200, "restart")]),
        ([("1", "a", 0, 600), ("2", "b", 600, 1200), ("1", "c", 1200, 1800)], [(600, "1 to 2"), (1200, "2 to 1")]),
        ([("1", "", 0, 600), ("2", "", 600, 1200), ("1", "", 1200, 1800)], [(600, "1 to 2"), (1180, "2 to 1")]),
        ([("1", "a", 0, 600), ("1", "b", 0, 720), ("2", "c", 600, 1800), ("2", "d", 720, 1800)], [(600, "1 to 2")]),
        ([("1", "a", 0, 200), ("2", "b", 200, 5 * HOUR)], [(200, "1 to 2")]),
        ([("1", "a", 0, 1800), ("2", "b", 0, 1800)], []),
        ([("1", "a", 0, 1800), ("1", "b", 600, 1200)], []),
    ],
    ids=["restarts", "rollback", "rollback without ids", "rolling", "early", "side by side", "scaling"],
)
def test_versions_and_instances_alone(ask, spells, expected):
    found = [(time, detail if kind == "deploy" else kind) for time, _, kind, detail in brief(ask(lives(*spells)))]
    assert found == [(iso(at), what) for at, what in expected]


def test_a_deploy_at_the_windows_very_start_and_a_new_service(ask):
    data = lives(("1", "a", 0, 600), ("2", "b", 600, 1800))
    at_work(data, {"service.name": "new", "service.version": "0.1"}, 1200, 1800)
    assert brief(ask(data, since=iso(600), until=iso(1800))) == [
        (iso(600), "api", "deploy", "1 to 2"),
        (iso(1200), "new", "start", "its first telemetry, version 0.1"),
    ]


@pytest.mark.parametrize("form", ["gauge", "counter"])
def test_a_count_of_restarts(ask, form):
    data = Telemetry()
    for at in range(0, 1200, 30):
        getattr(data, form)("api", at, "k8s.container.restarts", 4 + 2 * (at >= 600))
        data.gauge("api", at, "chat.rooms", at)
    answer = ask(data)
    assert brief(answer) == [(iso(600), "api", "restart", "k8s.container.restarts rose by 2")]
    assert "no logs" in answer["notes"][0]


def test_a_banner_that_comes_by_two_ways_is_one_start(product):
    data = at_work(Telemetry(), "api", 2, 600)
    data.log("api", 0, "api 7.0.5 starting", attributes={"port": 8080})
    (product.home / "api.log").write_text(f"{iso(0)} INFO api 7.0.5 starting\n{iso(1)} INFO handled a request\n")
    rows = product.on(data.write(product.home / "data.jsonl"), product.home / "api.log").rows("list_changes")
    assert [(row["service"], row["kind"]) for row in rows] == [("api", "start")]


def test_a_routine_is_left_out_and_a_crash_loop_is_not(ask):
    data = at_work(at_work(Telemetry(), "api", 1, HOUR), "cron", 1, HOUR)
    for at in range(0, HOUR, 300):
        data.log("cron", at, "reloading configuration")
    for at in (0, *range(3000, HOUR, 120)):
        data.log("api", at, "listening on port 8080")
    answer = ask(data)
    assert [row[1:3] for row in brief(answer)] == [("api", "start"), *[("api", "restart")] * 5]
    assert "loop of at least 5" in brief(answer)[1][3] and "cron: 'reloading configuration'" in answer["notes"][0]


def test_empty_and_cut_short_are_different_answers(ask):
    calm = at_work(Telemetry(), "api", 0, 600)
    assert "No such change was seen" in ask(calm)["notes"][0] and not ask(calm).get("truncated")
    assert "'api'" in ask(calm, service="apj")["notes"][0]
    assert "No such change" not in ask(calm, since="1971-01-01", until="1971-01-02")["notes"][0]
    for n in range(60):
        calm.log(f"job-{n}", n, "listening on port 8080")
    answer = ask(calm)
    assert answer["truncated"] and len(answer["rows"]) == 50 and answer["rows"][0]["service"] == "job-59"
    assert all(row["log_event_id"] for row in answer["rows"])
