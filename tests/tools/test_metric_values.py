"""metric_values on every kind of instrument, against values that follow from the data."""

import json

import pytest

from support.otlp import Telemetry, iso, nanos
from support.product import Product

MINUTES = range(61)
BOUNDS = [10.0, 100.0, 1000.0]


def point(data, resource, at, name, kind, fields, attributes=None, started=None, unit="", **more):
    fields = {**fields, **({} if started is None else {"startTimeUnixNano": nanos(started)})}
    data._metric(resource, at, name, unit, attributes, kind, fields, more)


def pod(name, service="api"):
    return {"service.name": service, "k8s.pod.name": name}


def add_levels(data, minute, at):
    data.gauge("cart", at, "queue.depth", 4.0 * minute, {"queue": "export"})
    data.gauge("cart", at, "queue.depth", "NaN" if minute == 9 else 50.0 if minute == 7 else 5.0, {"queue": "mail"})
    for name, share in (("a", 0.2), ("b", 0.6)):
        data.gauge(pod(name), at, "cpu.utilization", share)
    # One pod takes over from another, and the pods report at different moments.
    for name, offset in (("steady", 0), ("old" if minute < 31 else "new", 20)):
        point(data, pod(name), at + offset, "sessions", "sum", {"asInt": "10"}, aggregationTemporality=2)
    data.gauge("old-sdk", at, "wait", 1500.0, unit="ms")
    data.gauge("new-sdk", at, "wait", 1.5, unit="s")
    data.gauge("prom", at, "connections_total", [30.0, 12.0, 25.0][minute % 3])
    data.gauge("prom", at, "disk_total", 500.0, {"password": "plain" + "word"})


def add_counters(data, minute, at):
    data.counter("worker", at, "jobs", 120.0 * (minute % 25 + 1))  # it restarts twice
    data.counter("worker", at, "bursts", 0.0 if minute < 30 else 600.0)
    data.counter("worker", at, "sent", 60.0, delta=True)
    if minute in (0, 1, 60):
        data.counter("worker", at, "rare", 6.0, delta=True)
    if minute >= 40:
        more = {"aggregationTemporality": 2, "isMonotonic": True}
        point(data, "worker", at, "failures", "sum", {"asInt": "500"}, started=39.5 * 60, **more)
    data.gauge("prom", at, "http_requests_total", 9000.0 + 60 * minute if minute < 30 else 60.0 * (minute - 29))
    for edge, count in (("0.1", 50), ("0.5", 90), ("1", 100), ("+Inf", 100)):
        data.gauge("prom", at, "rpc_seconds_bucket", float(count * minute), {"le": edge, "method": "get"})
    if minute % 20 == 0:
        for n in range(200):
            data.counter(pod(f"p{n}", f"s{n % 2}"), at, "calls", float(n * minute))


def add_distributions(data, minute, at):
    n = minute % 20 + 1  # it restarts three times
    data.histogram("cart", at, "restarting", BOUNDS, [0, 10 * n, 0, 0], 400.0 * n)
    # All that was slow came before the window.
    counts = {"bucketCounts": [0, 10 * minute, 0, 999], "explicitBounds": BOUNDS, "count": 999 + 10 * minute}
    fields = {**counts, "sum": 5e6 + 500 * minute, "min": 11, "max": 9000}
    point(data, "cart", at, "latency", "histogram", fields, aggregationTemporality=2)
    fields = {"bucketCounts": [0, 9, 1, 0], "explicitBounds": BOUNDS, "count": 10, "sum": 600, "min": 12, "max": 300}
    point(data, "cart", at, "delta.latency", "histogram", fields, aggregationTemporality=1)
    for name, temporality, n in (("exponential", 2, minute), ("delta.exponential", 1, 1)):
        fields = {"scale": 0, "count": 10 * n, "sum": 60 * n, "positive": {"offset": 2, "bucketCounts": [10 * n]}}
        point(data, "cart", at, name, "exponentialHistogram", fields, aggregationTemporality=temporality)
    fields = {"bucketCounts": [0, 10 * minute, 0, 0], "explicitBounds": BOUNDS, "count": 10 * minute}
    point(data, "cart", at, "no.sum", "histogram", fields, aggregationTemporality=2)
    # Every tenth minute brings as many observations again in a new, higher bucket.
    counts = [minute] + [10] * (minute // 10)
    fields = {"scale": 0, "count": sum(counts), "sum": sum(counts), "positive": {"bucketCounts": counts}}
    point(data, "cart", at, "widening", "exponentialHistogram", fields, aggregationTemporality=2)
    quantiles = [{"value": 1}, {"quantile": 0.5, "value": 7}, {"quantile": 0.99, "value": 30}]
    point(data, "cart", at, "pauses", "summary", {"count": 5 * minute, "sum": 40 * minute, "quantileValues": quantiles})


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    data = Telemetry()
    for minute in MINUTES:
        for add in (add_levels, add_counters, add_distributions):
            add(data, minute, minute * 60)
    fields = {"bucketCounts": [0, 10, 0, 0], "explicitBounds": BOUNDS, "count": 10, "sum": 400}
    point(data, "script", 5, "once", "histogram", fields, aggregationTemporality=2)
    data.counter("script", 5, "lone", 77.0)
    home = tmp_path_factory.mktemp("home")
    return Product(home).on(data.write(home / "metrics.jsonl"))


def figures(metrics, metric, *columns, **arguments):
    return [tuple(row[name] for name in columns) for row in metrics.rows("metric_values", metric=metric, **arguments)]


def test_a_gauge_has_its_true_extremes_and_its_course(metrics):
    export, mail = metrics.rows("metric_values", metric="queue.depth")
    assert [export[name] for name in ("series", "min", "mean", "max", "last")] == [
        "cart queue=export",
        0,
        120,
        240,
        240,
    ]
    assert (mail["max"], mail["mean"], mail["last"]) == (50, 5.75, 5)
    assert list(export["course"]) == sorted(export["course"]) and len(set(export["course"])) == 8


def test_amounts_add_up_and_a_successor_is_not_counted_beside_its_predecessor(metrics):
    ((name, low, high, last, merged),) = figures(
        metrics, "sessions", "series", "min", "max", "last", "merged", by="service"
    )
    assert (name, last, merged) == ("api", 20, 3) and low == high == 20
    assert figures(metrics, "sessions", "series", "ended") == [
        ("api k8s.pod.name=new", None),
        ("api k8s.pod.name=old", iso(30 * 60 + 20)),
        ("api k8s.pod.name=steady", None),
    ]


def test_shares_are_averaged(metrics):
    assert figures(metrics, "cpu.utilization", "min", "mean", "max", "last", by="service") == [(0.2, 0.4, 0.6, 0.4)]


def test_a_secret_label_stays_hidden_as_a_rows_name(metrics):
    for arguments in ({}, {"by": "password"}):
        result = metrics.with_env(BERSERK_MCP_REDACT="redact").call("metric_values", metric="disk_total", **arguments)
        assert result["rows"] and "plainword" not in json.dumps(result)


def test_a_mistyped_exclusion_is_pointed_out(metrics):
    assert "excluded nothing" in metrics.call("metric_values", metric="queue.depth", where="qeue!=mail")["notes"][0]


def test_units_are_never_mixed(metrics):
    assert figures(metrics, "wait", "mean", "unit") == [(1.5, "s"), (1500, "ms")]


@pytest.mark.parametrize(
    ("metric", "increase", "low", "mean", "high"),
    [("jobs", 7200, 2, 2, 2), ("sent", 3660, 1, 1, 1), ("http_requests_total", 3600, 1, 1, 1)],
)
def test_a_counter_is_a_rate_across_restarts(metrics, metric, increase, low, mean, high):
    assert figures(metrics, metric, "increase", "min", "mean", "max") == [(increase, low, mean, high)]


@pytest.mark.parametrize(("metric", "increase"), [("bursts", 600), ("failures", 500)])
def test_a_burst_between_two_buckets_or_at_a_counters_birth_is_seen(metrics, metric, increase):
    (row,) = metrics.rows("metric_values", metric=metric)
    assert (row["increase"], row["last"], row["course"].count("█")) == (increase, 0, 1) and row["max"] >= 3


def test_a_sparse_delta_is_averaged_over_its_quiet_times_too(metrics):
    ((increase, mean),) = figures(metrics, "rare", "increase", "mean")
    assert increase == 18 and mean < 18 / 3000


@pytest.mark.parametrize(("metric", "last"), [("connections_total", 30), ("disk_total", 500)])
def test_a_gauge_that_is_only_named_like_a_counter_stays_a_gauge(metrics, metric, last):
    result = metrics.call("metric_values", metric=metric)
    assert (result["type"], result["rows"][0]["last"]) == ("gauge", last)


def test_one_point_of_a_counter_is_no_rate(metrics):
    assert figures(metrics, "lone", "mean", "running_total") == [(None, 77)]


def test_very_many_series_are_cut_to_the_largest_or_merged_whole(metrics):
    result = metrics.call("metric_values", metric="calls")
    assert (result["truncated"], result["series_count"], len(result["rows"])) == (True, 200, 30)
    assert (result["rows"][0]["series"], result["rows"][0]["increase"]) == ("s1 k8s.pod.name=p199", 199 * 60)
    assert all(row["course"] for row in result["rows"])
    assert figures(metrics, "calls", "series", "increase", by="service") == [("s0", 9900 * 60), ("s1", 10_000 * 60)]
    assert figures(metrics, "calls", "increase", service="s1", where="k8s.pod.name=p7") == [(420,)]


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("latency", (600, 50, 55, 95.5, None, None)),
        ("restarting", (600, 40, 55, 95.5, None, None)),
        ("delta.latency", (610, 60, 60, 300, 12, 300)),
        ("exponential", (600, 6, 6, 7.8, None, None)),
        ("delta.exponential", (610, 6, 6, 7.8, None, None)),
        ("no.sum", (600, None, 55, 95.5, None, None)),
        ("widening", (120, 1, 2, 89.6, None, None)),
        ("once", (10, 40, 55, 95.5, None, None)),
    ],
)
def test_a_histogram_tells_of_the_window_alone(metrics, metric, expected):
    assert figures(metrics, metric, "count", "mean", "p50", "p95", "min", "max") == [expected]


def test_a_summary_has_a_mean_and_only_the_quantiles_that_it_states(metrics):
    assert figures(metrics, "pauses", "count", "mean", "p50", "p95", "p99") == [(300, 8, 7, None, 30)]


def test_prometheus_buckets_are_one_histogram(metrics):
    assert figures(metrics, "rpc_seconds", "series", "increase", "p50", "p95") == [("prom method=get", 6000, 0.1, 0.75)]


def test_the_other_spelling_of_a_name_is_answered_and_said(metrics):
    result = metrics.call("metric_values", metric="queue_depth")
    assert (result["metric"], len(result["rows"])) == ("queue.depth", 2) and "queue_depth" in result["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ({"metric": "queue.detph"}, "Did you mean 'queue.depth'"),
        ({"metric": "it's | take 1"}, "No metric named"),
        ({"metric": "queue.depth", "by": "qeue"}, "Did you mean 'queue'"),
        ({"metric": "queue.depth", "by": "route"}, "Its labels: queue"),
        ({"metric": "queue.depth", "where": "queue=sms"}, "passes the filters"),
        ({"metric": "queue.depth", "service": "crat"}, "Did you mean 'cart'"),
        ({"metric": "jobs", "service": "cart"}, "sent no reading"),
    ],
)
def test_an_empty_answer_says_why(metrics, arguments, hint):
    result = metrics.call("metric_values", **arguments)
    assert result["rows"] == [] and hint in json.dumps(result["notes"])


def test_a_part_of_a_name_picks_the_one_metric_that_has_it(product):
    data = Telemetry()
    for name, value in (("rabbitmq.queue.depth", 7), ("redis.keyspace.hits", 1), ("redis.keyspace.misses", 2)):
        data.gauge("broker", 0, name, value)
    system = product.on(data.write(product.home / "metrics.jsonl"))
    answer = system.call("metric_values", metric="queue depth")
    assert (answer["metric"], answer["rows"][0]["last"]) == ("rabbitmq.queue.depth", 7)
    answer = system.call("metric_values", metric="redis")
    assert not answer["rows"] and "'redis.keyspace.hits', 'redis.keyspace.misses'" in answer["notes"][0]
