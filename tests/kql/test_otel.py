import pytest

from support.kql import Store
from support.otlp import Telemetry

BOUNDS = [10, 100]


@pytest.fixture(scope="module")
def metrics(tmp_path_factory):
    telemetry = Telemetry()
    for at, value in [(20, 130), (0, 100), (10, 110), (30, 5), (40, 25)]:  # out of order, and reset before 30
        telemetry.counter(
            "a", at, "requests", value, {"route": "/", "code": 200} if at else {"code": 200, "route": "/"}
        )
    for at, value in [(0, 1000), (10, 1010)]:
        telemetry.counter("a", at, "requests", value, {"route": "/b"})
    for at, value in [(10, 3), (20, 4)]:
        telemetry.counter("a", at, "sent", value, delta=True)
    telemetry.counter("a", 0, "lonely", 7)
    for at, counts in [
        (0, [500, 0, 0]),
        (10, [510, 10, 0]),
        (20, [0, 20, 0]),
    ]:  # 10 and 30 observations after the first
        telemetry.histogram("a", at, "latency", BOUNDS, counts, 1.0)
    telemetry.histogram("a", 0, "snapshot", BOUNDS, [5, 5, 0], 1.0)
    telemetry.histogram("a", 0, "mixed", [10], [10, 0], 50.0, delta=True)
    telemetry.histogram("b", 0, "mixed", [5, 20], [0, 15, 0], 150.0, delta=True)
    telemetry.histogram("a", 0, "slow", BOUNDS, [1, 0, 9], 9000.0, delta=True)
    return Store(telemetry, tmp_path_factory.mktemp("metrics"))


@pytest.mark.parametrize(
    ("metric", "aggregate", "expected"),
    [
        ("requests", "dcount(metric_hash)", 2),
        ("requests", "otel_increase($raw)", (30 + 5 + 20) + 10),
        ("requests", "otel_rate($raw)", 55 / 40 + 10 / 10),
        ("requests", "otel_delta($raw)", -75 + 10),
        ("sent", "otel_increase($raw)", 7),
        ("lonely", "otel_increase($raw)", None),
        ("latency", "otel_histogram_percentile($raw, 12.5)", 5),
        ("latency", "otel_histogram_percentile($raw, 50)", 40),
        ("latency", "avg(value)", None),
        ("latency", "otel_histogram_merge($raw).bucket_counts[0]", 1010),
        ("snapshot", "otel_histogram_percentile($raw, 50)", None),
        ("mixed", "otel_histogram_percentile($raw, 40)", 7.5),  # 5 lie below 5, then 2 for each unit up to 10
        ("mixed", "sum(['sum']) / sum(['count'])", 8),
        ("slow", "otel_histogram_percentile($raw, 99)", 100),  # the last bucket has no end
        ("requests", "otel_histogram_percentile($raw, 50)", None),
    ],
)
def test_aggregates_of_points(metrics, metric, aggregate, expected):
    kql = f"default | where metric_name == '{metric}' | take 100 | summarize {aggregate}"
    assert metrics.column(kql) == [pytest.approx(expected)]
