"""Whole queries on the `shop` fixture. `t` is a record's time in seconds, which also numbers it."""

import pytest

from support.otlp import nanos

T = "default | extend t = tolong((timestamp - datetime(2026-03-01 09:00)) / 1s)"
SERVICE = "tostring(resource['service.name'])"
TRACE = "ab" * 16


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("where isnotnull(body)", [1, 2, 3, 4, 5, 7]),
        ("where isnotnull(observed_time)", [1, 2, 3, 4, 5, 6, 7]),
        ("where observed_time >= datetime(1970-01-01) and isnull(body)", [6]),
        ("where isnotnull(end_time)", [8, 9]),
        ("where isnotnull(metric_name)", [10, 11]),
        ("where severity_number >= 17", [3, 4, 5]),
        ("where not(severity_number >= 17)", [1, 2, 6, 7]),
        ("where severity_text =~ 'ERROR'", [3, 4]),
        ("where severity_text != 'INFO'", [2, 3, 4, 5, 8, 9, 10, 11]),
        ("where severity_text !in ('INFO', 'WARN') and t < 9", [3, 4, 5, 8]),
        ("where isnotnull(end_time) and parent_span_id == ''", [8]),
        ("filter resource['service.name'] == '支付'", [7]),
        ("where resource.service.name == 'db' and body contains 'pool'", [4]),
        ("where resource.service.name == 'db' or body has 'pool'", [3, 4, 5, 6, 9]),
        ("where attributes.code == 500", [3]),
        ("where attributes.code == '500'", [2]),
        ("where toint(attributes.code) == 500", [2, 3]),
        ("where attributes.code > 100", [1, 3]),
        ("where attributes.ok", [1]),
        ("where attributes.ok == false", [3]),
        ("where attributes['odd \"key\"'] == 1.5", [3]),
        ("where attributes.http.route == '/a' or attributes.user.name == 'ann'", [1, 4]),
        ("where attributes.tags[1] == 'y'", [2]),
        ("where body.pages == 7 and body has 'checkpoint'", [5]),
        ("where duration > 100ms", [8]),
        ("where totimespan(duration) / 1ms == 40", [9]),
        (f"where trace_id == '{TRACE}'", [3, 8, 9]),
        (f"where trace_id in ('{TRACE}', 'x') and status_code == 'ERROR'", [8]),
        (f"where trace_id == '{TRACE}' or t == 1", [1, 3, 8, 9]),
        ("where $raw.metric_name == 'cpu' and $raw['value'] > 1", [11]),
        ("where source_file endswith 'telemetry.jsonl' and t < 3", [1, 2]),
        ("where false", []),
        ("search 'pool'", [3, 4]),
        ("where * has 'ann' or * contains 'exhaus'", [3, 4]),
        ("search 'select' or ('db' and not('pool'))", [5, 6, 9]),
        ("search 'exh*' or span_name:'get'", [3, 8]),
        ("search kind=case_sensitive '*ELEC*' and t > 1", [9]),
        ("search 'telemetry'", []),
        ("top 3 by timestamp | where isnull(value)", [9]),
        ("sort by timestamp asc | take 4 | take 9 | top 2 by t", [3, 4]),
        ("parse-where body with * 'took ' ms:long ' ms' | where ms > 100", [2]),
    ],
)
def test_which_rows(shop, operator, expected):
    assert sorted(shop.column(f"{T} | {operator} | project t")) == expected


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("tail 3 | project t", [[9], [10], [11]]),
        ("order by value asc nulls last, t | limit 3 | project t", [[10], [11], [9]]),
        ("sort by t | project-away t | take 2 | project value", [[1.5], [0.5]]),
        ("top 1 by t | extend t = 0, old = t, new = 5, next = new + 1 | project t, old, next", [[0, 11, 6]]),
        ("top 1 by t | project a = 1, A = 2, ['a b'] = 3 | project ['a b'], A, a", [[3, 2, 1]]),
        ("count", [[11]]),
        ("take 4 | count | count", [[1]]),
        (f"summarize n = count() by s = {SERVICE} | sort by n", [["web", 6], ["db", 4], ["支付", 1]]),
        ("summarize count() by metric_name | sort by count_", [[None, 9], ["cpu", 2]]),
        ("summarize n = count() by body | top 1 by n", [[None, 5]]),
        ("summarize percentile(severity_number, 50), count()", [[13, 11]]),
        ("where t > 7 | summarize n = take_any(strcat(span_name, '!')) by span_name | top 2 by n | project n",
            [["SELECT!"], ["GET /b!"]]),
        ("summarize count() by k = 5", [[5, 11]]),
        ("summarize 100.0 * countif(t > 9) / count(), count(value)", [[200 / 11, 2]]),
        ("summarize sum(attributes.code), avg(attributes.code)", [[700.0, 350.0]]),
        ("summarize sum(duration), avg(duration), max(duration)", [[2_900_000, 1_450_000, 2_500_000]]),
        ("summarize sumif(t, t < 4), avgif(t, t < 4), minif(t, t > 4), dcountif(span_name, t > 8)", [[6, 2.0, 5, 1]]),
        ("summarize percentiles(t, 0, 50, 95), variance(t), count_distinct(t % 2)", [[1, 6, 11, 11.0, 2]]),
        ("summarize min(t), arg_max(value, t), arg_min(severity_number - t, t)", [[1, 1.5, 11, 2, 7]]),
        ("summarize take_any(metric_name), stdev(value) > 0.7", [["cpu", True]]),
        ("sort by t | summarize make_list(t, 3), make_set_if(t / 2, t < 6)", [[[11, 10, 9], [2, 1, 0]]]),
        ("summarize make_set(attributes.tags), make_list(attributes.ok)", [[["x", "y"], [True, False]]]),
        ("where t > 99 | summarize count(), sum(t), avg(t), max(t), make_set(t)", [[0, 0, None, None, []]]),
        ("where t > 99 | summarize count() by t", []),
        ("where t > 7 | distinct span_name | sort by span_name asc", [[None], ["GET /b"], ["SELECT"]]),
        ("project odd = t % 2 | distinct * | count", [[2]]),
        ("summarize count() by bin_auto(timestamp) | count", [[11]]),
        ("top 2 by t asc | mv-expand with_itemindex=i k = attributes.tags | project t, i, k",
            [[1, 0, None], [2, 0, "x"], [2, 1, "y"]]),
        ("where t == 1 | mv-expand k = bag_keys(attributes) to typeof(string) limit 2 | project k",
            [["code"], ["http.route"]]),
        ("where t == 4 | mv-expand kind=array attributes | project attributes[0] | count", [[1]]),
        ("take 1 | mv-expand a = dynamic([1, true]), b = dynamic([[2]]) | project a, b", [[1, [2]], [True, None]]),
        ("take 1 | mv-expand a = dynamic([]) | count", [[0]]),
        ("summarize at = make_list(timestamp) | mv-expand at | where at > datetime(2026-03-01 09:00:09) | count",
            [[2]]),
        ("top 3 by t asc | parse body with verb ' ' path ' took ' ms:long * | project verb, path, ms",
            [["GET", "/a", 12], ["GET", "/b", 340], ["", "", None]]),
        ("where t == 1 | parse body with verb:long ' ' path ' ' * | project verb, path", [[None, ""]]),
        ("where t == 1 | parse kind=relaxed body with verb:long ' ' path ' ' * | project verb, path", [[None, "/a"]]),
        (r"where t == 1 | parse kind=regex body with @'(took|used)\s' n:real | project n", [[12.0]]),
        ("project t, body | getschema", [["t", 0, "long"], ["body", 1, "dynamic"]]),
        ("count | render timechart with (title = 'x');", [[11]]),
    ],
)  # fmt: skip
def test_rows(shop, rest, expected):
    assert shop.rows(f"{T} | {rest}") == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("", [[2, 2]]),
        ("kind=inner", [[2, 2], [2, 2]]),
        ("kind=leftouter", [[1, None], [2, 2], [2, 2]]),
        ("kind=rightouter", [[2, 2], [2, 2], [None, 3]]),
        ("kind=leftsemi", [[2], [2]]),
        ("kind=leftanti", [[1]]),
        ("kind=rightsemi", [[2]]),
        ("kind=rightanti", [[3]]),
    ],
)
def test_join_kinds(shop, kind, expected):
    left, right = (
        f"print {side} | mv-expand {side[0]} to typeof(long)"
        for side in ("a = dynamic([1, 2, 2])", "b = dynamic([2, 3])")
    )
    assert sorted(shop.rows(f"{left} | join {kind} ({right}) on $left.a == $right.b"), key=str) == expected


def test_records_without_a_trace_do_not_join_each_other(shop):
    kql = "default | where isnotnull(body) | join kind=inner (default | where isnull(body)) on trace_id"
    assert sorted(shop.rows(f"{kql} | project body, span_name1")) == [
        ["pool exhausted", "GET /b"],
        ["pool exhausted", "SELECT"],
    ]


def test_make_series_fills_the_gaps(shop):
    kql = "default | make-series n = count(), top = max(value) default = -1 on timestamp"
    times = [int(nanos(seconds)) for seconds in (0, 4, 8)]
    assert shop.rows(f"{kql} step 4s by metric_name | sort by metric_name") == [
        ["cpu", [0, 0, 2], [-1, -1, 1.5], times],
        [None, [3, 4, 2], [None, None, None], times],
    ]
    bounded = f"{kql} from datetime(2026-03-01 09:00:07) to datetime(2026-03-01 09:00:11) step 3s | project n"
    assert shop.column(bounded) == [[3, 1]]


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("summarize count(), sum(value), percentile(value, 99.9), make_set(body), sum(value) + 1",
            "count_ sum_value percentile_value_99_9 set_body Column1"),
        ("summarize (at, text) = arg_max(timestamp, body) by bin(value, 1), tostring(attributes.a), value + 1",
            "value attributes_a Column1 at text"),
        ("project span_id, span_name, value, body | project-away span* | project-rename text = body", "value text"),
        ("project-keep value, *_id | project-reorder value", "value trace_id span_id parent_span_id"),
        ("where value > 1", "timestamp resource metric_name metric_type value"),
        ("where value > 1 | project timestamp, body", "timestamp body"),
    ],
)  # fmt: skip
def test_column_names(shop, rest, expected):
    assert shop.names(f"default | {rest}") == expected.split()


def test_other_sources(shop):
    assert shop.rows(".show tables", table="logs") == [["logs"]]
    assert shop.rows("search 'pool' | count") == shop.rows("['default'] | where body has 'pool' | count") == [[2]]


def test_the_window_includes_its_start_and_not_its_end(shop):
    window = {"since": int(nanos(2)), "until": int(nanos(4))}
    assert shop.rows("default | summarize count(), max(timestamp)", **window) == [[2, int(nanos(3))]]
    assert sorted(shop.column(f"{T} | project t", **window)) == [2, 3]


def test_an_unknown_field_is_null_with_a_warning(shop):
    result = shop.result("default | where isnull(severity_txt) | count")
    ((kind, message),) = result.warnings
    assert (result.rows, kind) == ([[11]], "UnknownField")
    assert "'severity_text'" in message


@pytest.mark.parametrize(
    ("limit", "rows", "kinds"),
    [("", 2000, ["ResultTruncated"]), ("| take 2100", 2100, []), ("| where i < 2000", 2000, [])],
)
def test_2000_rows_are_implied(shop, limit, rows, kinds):
    result = shop.result(f"print a = split('{',' * 2500}', ',') | mv-expand with_itemindex=i a {limit}")
    assert (len(result.rows), [kind for kind, _ in result.warnings]) == (rows, kinds)


def test_long_chains_neither_blow_up_nor_overflow(shop):
    assert shop.rows("default | take 1 | project a = 1" + " | extend a = a + a" * 60) == [[2**60]]
    assert shop.rows(T + " | take 99 | where t > 1" * 100 + " | count") == [[10]]
    assert shop.rows("default | where " + " or ".join(f"value == {n}.5" for n in range(300)) + " | count") == [[2]]
