"""Real but awkward data, on which a total, a mean or a silence would give a plausible wrong answer."""

import pytest

from support.otlp import Telemetry, iso, nanos
from support.product import Product

GIB, MIB = 2**30, 2**20
HOUR = {"since": iso(0), "until": iso(3600)}
LOAD = "system.cpu.load_average.1m"
LONG_NAMES = [f"recommendation-service-eu-west-{n}" for n in range(3)]


def add_services(data):
    for second in range(0, 3600, 5):
        late, ids = second >= 3480, (f"{second + 1:032x}", f"{second + 1:016x}")
        data.span("just-broke", second, 10, "GET", *ids, failed=late)
        data.span("slowed", second, 900 if second >= 3300 else 20, "GET", *ids)
    for minute in range(60):
        data.log("recovered", minute * 60, "tick")
        data.log("mostly-bare", minute * 60, "connection refused", "INFO" if minute < 2 else "")
        for name in LONG_NAMES:
            data.log(name, minute * 60, "no model", "ERROR")
    for n in range(60):
        data.log("recovered", 600 + n / 2, "refused", "ERROR")


def add_metrics(data):
    for minute in range(60):
        at = minute * 60
        data.gauge({"host.name": "gappy"}, at, LOAD, {7: "NaN", 8: "Infinity"}.get(minute, 1.0))
        data.gauge({}, at, LOAD, 0.5)
        if minute < 20:
            data.gauge({"host.name": "dead"}, at, LOAD, 0.25)
        data.gauge({"host.name": "leaky"}, at, "system.memory.usage", (minute + 1) / 64 * GIB, {"state": "used"})
        data.gauge({"host.name": "leaky"}, at, "system.memory.limit", 1.0 * GIB)
        for name, used in (("tight", 120.0), ("roomy", 60.0)):
            data.gauge({"container.name": name}, at, "container.memory.usage.total", used * MIB)
            data.gauge({"container.name": name}, at, "container.memory.usage.limit", 128.0 * MIB)
    for n in range(300):
        data.gauge({"host.name": f"big-{n}"}, 3590, "system.memory.usage", 64.0 * GIB, {"state": "used"})


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    data = Telemetry()
    add_services(data)
    add_metrics(data)
    home = tmp_path_factory.mktemp("home")
    return Product(home).on(data.write(home / "odd.jsonl"))


@pytest.mark.parametrize(
    ("service", "verdict", "said"),
    [
        ("just-broke", "page", "3.3% of its 720 requests failed, and that is rising: 100.0% since"),
        ("slowed", "investigate", "p50 is 900 ms in the last 5m, from 20 ms"),
        ("recovered", "recovered", "That was 'page'. For the last 4"),
        ("mostly-bare", "unknown", "58 of its 60 logs state no level"),
    ],
)
def test_health_looks_past_the_windows_totals(odd, service, verdict, said):
    result = odd.call("sre_service_health", service=service, **HOUR)
    assert result["rows"][0]["verdict"] == verdict and said in result["notes"][0]


def test_health_says_when_the_files_ended_long_before_the_window(odd):
    notes = odd.call("sre_service_health", service="slowed", since=iso(0), until=iso(4 * 3600))["notes"]
    assert "nothing about the last 3 hours" in notes[-1]


def test_a_service_whose_logs_have_no_level_is_named_beside_the_error_counts(odd):
    result = odd.call("errors_by_service")
    assert [row["errors"] for row in result["rows"]] == [60, 60, 60, 60] and not result["truncated"]
    assert result["notes"][0].startswith("58 logs state no level") and "'mostly-bare'" in result["notes"][0]


def test_the_name_given_to_records_with_no_service_can_be_asked_for(odd):
    busiest = odd.rows("list_services")[0]
    (health,) = odd.rows("sre_service_health", service=busiest["service"])
    assert (health["service"], health["metrics"]) == ("(no service.name)", 60 * 8 + 20 + 300)


def test_the_error_rate_that_a_model_gets_keeps_its_earliest_rows(product):
    data = Telemetry()
    for minute in range(60):
        for name in LONG_NAMES:
            data.log(name, minute * 60, "no model", "ERROR")
    with product.on(data.write(product.home / "long.jsonl")).serve() as server:
        text, _ = server.tool("sre_error_rate", **HOUR)
    assert "cut short" not in text and f"| {LONG_NAMES[2]} | {iso(0)} | 2 | 1" in text


def test_hosts_with_bad_samples_no_name_or_no_recent_sample(odd):
    assert [(row["host"], row["load_1m"], row["verdict"]) for row in odd.rows("host_cpu")] == [
        ("gappy", 1, "ok"),
        ("(no host.name)", 0.5, "ok"),
        ("dead", 0.25, "silent"),
    ]


def test_a_small_host_that_is_full_now_is_named_though_its_row_is_cut(odd):
    result = odd.call("host_memory")
    assert result["truncated"] and "leaky" not in [row["host"] for row in result["rows"]]
    assert "Judged 'high now': 'leaky'." in result["notes"]


def test_a_container_near_its_limit_is_named(odd):
    assert odd.call("top_memory")["notes"][-1] == "High, with a peak over 85% of the limit: 'tight'."


def test_an_old_kubeletstats_counts_its_utilization_in_cores(product):
    data = Telemetry()
    data.gauge({"k8s.container.name": "api", "k8s.pod.name": "api-1"}, 0, "container.cpu.utilization", 0.75)
    path = data.write(product.home / "k8s.jsonl")
    path.write_text(
        path.read_text().replace('"metrics"', '"scope": {"name": "otelcol/kubeletstatsreceiver"}, "metrics"')
    )
    assert product.on(path).rows("top_cpu")[0]["cpu_pct"] == 75


@pytest.mark.parametrize(("started", "increase", "verdict"), [(570, 500, "dropping data"), (-60, 0, "ok")])
def test_a_drop_counter_that_starts_in_the_window_grew_from_zero(product, started, increase, verdict):
    data = Telemetry()
    for at in (600, 660):
        data.counter("berserk", at, "bzrk.ingest.data_dropped", 500.0)
    path = data.write(product.home / "drops.jsonl")
    path.write_text(path.read_text().replace('"asDouble"', f'"startTimeUnixNano": "{nanos(started)}", "asDouble"'))
    (row,) = product.on(path).rows("sre_ingest_health", **HOUR)
    assert (row["increase"], row["verdict"]) == (increase, verdict)


def test_a_long_flood_is_not_its_own_baseline_and_a_newcomer_has_none(product):
    data = Telemetry()
    for minute in range(-60, 180):
        for n in range(40 if minute >= 20 else 2):
            data.log("flooded", minute * 60 + n, "denied")
        for n in range(20 if minute >= 170 else 0):
            data.log("newcomer", minute * 60 + n, "served")
    rows = product.on(data.write(product.home / "flood.jsonl")).rows("soc_log_spike", since=iso(0))
    assert [(row["service"], row["hits"], row["baseline"], row["verdict"]) for row in rows] == [
        ("flooded", 40, 2, "sustained rise"),
        ("newcomer", 20, 20, "no baseline"),
    ]


@pytest.mark.parametrize(
    ("kql", "said"),
    [
        ("where resource.attributes['service.name'] == 'slowed' | count", "mistyped field or key"),
        ("summarize ms = max(todouble(duration)) / 1000000", "ticks of 100 ns"),
        ("where body has 'refused' | parse body with 'conn' rest ' ' | project body, rest | take 5", "end it with *"),
    ],
)
def test_free_kql_that_runs_but_misleads_gets_a_note(odd, kql, said):
    assert said in odd.call("search", kql=f"default | {kql}")["notes"][0]
