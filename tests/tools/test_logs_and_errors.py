"""Each tool runs through the real server and bzrk-local, against values that follow from how the data is built."""

import pytest

from support.otlp import Telemetry, iso
from support.product import Product

WINDOW = {"since": iso(0), "until": iso(1800)}
JAVA = "unknown_service:java"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    data = Telemetry()
    for second in range(-3600, 1800, 2):
        data.log("gateway", second, f"GET /item/{second} 200")  # busiest, and steady at 30 a minute
    for minute in range(-60, 30):
        data.log("checkout", minute * 60, "heartbeat")
        data.gauge("checkout", minute * 60, "queue.depth", 1.0)
        data.gauge("exporter", minute * 60, "up", 1.0)
        if minute % 5 == 0:
            for n in range(40):
                data.log("cron", minute * 60 + n, "swept")
    for n in range(60):
        data.log("checkout", 600.5 + n / 2, f"order {1000 + n} failed: card declined", "ERROR")
    data.log("checkout", 1500.5, "disk is slow", "WARN")
    data.log("checkout", -1, "just before the window", "ERROR")
    data.log("checkout", 1800, "at its end, which is outside", "ERROR")
    for n, level in enumerate(["FATAL", "error", "Critical", 18, "ERROR"]):
        data.log(JAVA, 60 + n, None if level == "ERROR" else f"order {n + 10} failed: card declined", level)
    data.log("支付", 1700, "started")
    data.span("checkout", 700, 10, "charge", "a" * 32, "1" * 16, failed=True)
    data.span("checkout", 701, 30, "charge", "b" * 32, "2" * 16)
    home = tmp_path_factory.mktemp("home")
    return Product(home).on(data.write(home / "shop.jsonl"))


def pick(rows, *columns):
    return [tuple(row[name] for name in columns) for row in rows]


def test_errors_are_counted_in_every_spelling_and_only_inside_the_window(shop):
    rows = shop.rows("errors_by_service", **WINDOW)
    assert pick(rows, "service", "errors", "fatal") == [("checkout", 60, 0), (JAVA, 5, 2)]


def test_an_error_with_only_a_text_level_counts_where_the_backend_adds_no_number(shop):
    from _berserk_mcp.core.queries import IS_ERROR

    kql = f"default | extend severity_number = toint('') | where {IS_ERROR} | count"
    assert shop.rows("search", kql=kql, **WINDOW) == [{"Count": 64}]  # all but the number-only one


def test_without_since_all_local_data_is_covered(shop):
    result = shop.call("errors_by_service")
    assert (result["since"], result["until"], result["rows"][0]["errors"]) == (iso(-3600), iso(1801), 62)
    assert shop.rows("errors_by_service", until=iso(0))[0]["errors"] == 1


def test_list_services(shop):
    assert pick(shop.rows("list_services", **WINDOW), "service", "total", "logs", "metrics", "spans") == [
        ("gateway", 900, 900, 0, 0),
        ("cron", 240, 240, 0, 0),
        ("checkout", 123, 91, 30, 2),
        ("exporter", 30, 0, 30, 0),
        (JAVA, 5, 5, 0, 0),
        ("支付", 1, 1, 0, 0),
    ]


def test_logs_for_service_are_the_newest_and_a_cut_is_announced(shop):
    result = shop.call("logs_for_service", service="gateway", **WINDOW)
    assert [row["body"] for row in result["rows"]] == [f"GET /item/{n} 200" for n in range(1798, 1698, -2)]
    assert result["truncated"] and not shop.call("logs_for_service", service="支付")["truncated"]


def test_lines_of_one_second_keep_the_order_of_their_file(product):
    (product.home / "app.log").write_text("".join(f"2026-03-01 09:00:00 INFO line {n}\n" for n in range(80)))
    rows = product.on("app.log").rows("logs_for_service", service="app")
    assert [row["body"] for row in rows] == [f"line {n}" for n in range(79, 29, -1)]


def test_high_severity_logs_name_a_level_that_came_as_a_number(shop):
    rows = shop.rows("soc_high_severity_logs", since=iso(0), until=iso(120))
    assert [row["severity_text"] for row in rows] == ["ERROR", "ERROR", "Critical", "error", "FATAL"]
    assert {row["service"] for row in rows} == {JAVA}


def test_the_timeline_holds_logs_and_failed_spans_but_no_metric_points(shop):
    rows = shop.rows("soc_timeline", service="checkout", since=iso(660), until=iso(721))
    assert [row["body"] for row in rows] == ["heartbeat", f"charge (trace {'a' * 32})", "heartbeat"]


def test_the_error_rate_keeps_empty_minutes_and_judges_the_worst(shop):
    result = shop.call("sre_error_rate", **WINDOW)
    series = [row["errors"] for row in result["rows"] if row["service"] == "checkout"]
    assert series == [0] * 19 + [60] + [0] * 10 and result["rows"][0]["minute"] == iso(1740)
    assert pick(result["services"], "service", "peak_per_minute", "peak_minute", "verdict") == [
        ("checkout", 60, iso(600), "recovered"),
        (JAVA, 5, iso(60), "ok"),
    ]


@pytest.mark.parametrize("days", [1, 1000])
def test_a_long_error_rate_widens_its_rows_and_loses_no_error(shop, days):
    rows = shop.rows("sre_error_rate", since=iso(-days * 86400), until=iso(3600))
    assert len(rows) <= 184 and sum(row["errors"] for row in rows) == 67
    assert max(row["peak_per_minute"] for row in rows) == 60


def test_error_messages_group_by_template(shop):
    top = shop.rows("sre_top_error_messages", **WINDOW)
    assert pick(top[:2], "service", "msg", "hits", "verdict") == [
        ("checkout", "order <*> failed: card declined", 60, "investigate"),
        (JAVA, "order <*> failed: card declined", 4, "below threshold"),
    ]
    assert pick(shop.rows("soc_repeated_errors", **WINDOW), "hits", "services") == [(64, f"checkout, {JAVA}")]


def test_service_health_counts_error_logs_and_failed_spans_apart(shop):
    (row,) = shop.rows("sre_service_health", service="checkout", **WINDOW)
    columns = ("verdict", "total", "logs", "metrics", "errors", "warnings", "spans", "failed_spans", "p95_ms")
    assert pick([row], *columns) == [("recovered", 123, 91, 30, 60, 1, 2, 1, 30)]


@pytest.mark.parametrize(
    ("service", "verdict"), [("gateway", "ok"), ("cron", "ok"), ("exporter", "unknown"), (JAVA, "silent")]
)
def test_service_health_is_ok_only_on_evidence(shop, service, verdict):
    assert shop.rows("sre_service_health", service=service, **WINDOW)[0]["verdict"] == verdict


def test_a_spike_is_measured_against_the_services_own_baseline(shop):
    rows = shop.rows("soc_log_spike", **WINDOW)
    assert pick(rows[:1], "service", "minute", "hits", "baseline", "verdict") == [
        ("checkout", iso(600), 61, 1, "spike")
    ]
    assert {row["verdict"] for row in rows[1:]} == {"normal"} and len(rows) == 5
    assert shop.rows("soc_log_spike", since=iso(600), until=iso(660))[0]["verdict"] == "spike"


def test_new_means_not_seen_before_the_window(shop):
    assert pick(shop.rows("soc_new_services", **WINDOW), "service", "first_seen", "events") == [
        ("支付", iso(1700), 1),
        (JAVA, iso(60), 5),
    ]
    assert "No data precedes" in shop.call("soc_new_services")["notes"][0]


@pytest.mark.parametrize(
    ("tool", "arguments", "why"),
    [
        ("logs_for_service", {"service": "chekout"}, "Did you mean 'checkout'?"),
        ("sre_service_health", {"service": "Gateway"}, "Did you mean 'gateway'?"),
        ("soc_timeline", {"service": "zzz"}, "The busiest of the 6 that did: 'gateway'"),
        ("logs_for_service", {"service": "exporter"}, "but no logs"),
        ("errors_by_service", {"since": iso(1560), "until": iso(1570)}, "None of the 6 logs"),
        ("errors_by_service", {"since": iso(690), "until": iso(710)}, "1 spans failed"),
        ("errors_by_service", {"since": iso(9000)}, f"the files run from {iso(-3600)} to {iso(1801)}"),
        ("soc_repeated_errors", {"since": iso(0), "until": iso(120)}, "There are 5 errors"),
        ("top_cpu", {}, "docker_stats"),
        ("host_memory", {}, "system.memory.usage"),
        ("sre_ingest_health", {}, "not judged"),
        ("search", {"kql": "default | where body == 'absent'"}, "found nothing"),
    ],
)
def test_an_empty_answer_says_why(shop, tool, arguments, why):
    result = shop.call(tool, **arguments)
    assert result["rows"] == [] and why in result["notes"][0]


def test_logs_with_no_levels_are_not_called_free_of_errors(product):
    (product.home / "app.log").write_text("2026-03-01 09:00:00 could not reach the database\n")
    assert "1 state no level" in product.on("app.log").call("errors_by_service")["notes"][0]


def test_a_window_that_ends_before_it_starts_is_refused(shop):
    assert "must be before" in shop.error("list_services", since=iso(60), until=iso(0))


@pytest.mark.parametrize(
    ("asked", "window"),
    [
        ({"since": "09:10", "until": "09:40"}, ("2026-03-01T09:10:00Z", "2026-03-01T09:40:00Z")),
        ({"since": "2026-02-20 23:50", "until": "00:10"}, ("2026-02-20T23:50:00Z", "2026-02-21T00:10:00Z")),
        ({"since": "08:00", "until": "2026-02-20 09:00"}, ("2026-02-20T08:00:00Z", "2026-02-20T09:00:00Z")),
        ({"until": "11:00 +01:00"}, ("2026-03-01T08:00:00Z", "2026-03-01T10:00:00Z")),
    ],
)
def test_a_time_of_day_takes_its_date_from_the_other_end_or_the_data(shop, asked, window):
    result = shop.call("list_services", **asked)
    assert (result["since"], result["until"]) == window
