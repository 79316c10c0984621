import pytest

from _berserk_mcp.query_packs.policy import admitted, keeps_to
from _berserk_mcp.query_packs.profiles import Profile
from _berserk_mcp.query_packs.subjects import Subject
from _berserk_mcp.query_packs.templates import built_in_pack
from support.otlp import Telemetry, iso
from support.shipped import unattested


def pack(user, **subject):
    """The rows of each query that the templates make, by name."""
    report = user.call("generate_parser", **subject)["report"]
    assert report["provider"] == "templates" and 2 <= len(report["queries_saved"]) <= 4
    return {name: user.rows("run_saved", name=name) for name in report["queries_saved"]}


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_sre_gets_a_health_rollup(user):
    rows = pack(user, service="billing", role_hint="sre")
    assert cells(rows["billing_health"], "total", "logs", "errors", "spans", "failed_spans") == [(13, 9, 3, 4, 1)]
    assert cells(rows["billing_top_errors"], "hits", "last_seen") == [(3, iso(402))]
    assert cells(rows["billing_operations"], "operation", "calls", "failed", "p95_ms") == [("charge", 4, 1, 20)]
    assert cells(rows["billing_activity"], "period", "total", "errors") == [(iso(300), 3, 3), (iso(0), 10, 0)]


def test_soc_gets_a_timeline(user):
    rows = pack(user.with_env(BERSERK_MCP_ROLE="soc"), service="billing")
    assert [row["timestamp"] for row in rows["billing_timeline"]] == [*map(iso, (402, 401, 400, 50, 40, 30, 20, 10, 0))]
    assert cells(rows["billing_warnings_and_errors"], "message")[0] == ("card declined after 2 tries",)
    assert user.with_env(BERSERK_MCP_ROLE="sre").rows("list_saved") == []


def test_claude_gets_a_rollup(product, tmp_path):
    data = Telemetry()
    for n, (session, event) in enumerate([("a", "user"), ("a", "assistant"), ("b", "user")]):
        data.log("claude-code", n, "text", attributes={"claude.session_id": session, "claude.type": event})
    rows = pack(product.on(data.write(tmp_path / "claude.json")), service="claude-code", role_hint="claude")
    assert cells(rows["claude_code_rollup"], "total") == [(3,)]
    assert cells(rows["claude_code_by_session"], "session", "events") == [("b", 1), ("a", 2)]
    assert cells(rows["claude_code_by_event"], "event", "events") == [("user", 2), ("assistant", 1)]


@pytest.mark.parametrize(
    ("service", "prefix"), [("unknown_service:java", "unknown_service_java"), ("支付 {0}", "支付_0")]
)
def test_a_bare_service_with_an_odd_name_gets_a_pack(product, tmp_path, service, prefix):
    data = Telemetry()
    data.log(service, 0, None, 9)
    rows = pack(product.on(data.write(tmp_path / "odd.json")), service=service)
    assert cells(rows[f"{prefix}_health"], "logs", "errors") == [(1, 0)]


@pytest.mark.parametrize(
    ("kind", "values", "expected", "absent"),
    [
        ("gauge", [1, 2, 6], {"lowest": 1, "highest": 6, "mean": 3}, "total"),
        ("counter", [100, 130, 170], {"increase": 70}, "mean"),
        ("counter", [50, 20, 80], {"lowest": 20, "highest": 80}, "increase"),
        ("counter", [7, 7, 7], {"lowest": 7, "highest": 7}, "mean"),
        ("delta", [1, 2, 6], {"total": 9}, "mean"),
    ],
)
def test_a_metric_is_summed_up_as_its_kind_allows(product, tmp_path, kind, values, expected, absent):
    data = Telemetry()
    record, more = (data.gauge, {}) if kind == "gauge" else (data.counter, {"delta": kind == "delta"})
    for n, value in enumerate(values):
        record("db", 60 * n, "m", value, {"state": "used"}, **more)
        record("db", 60 * n, "m", 0, {"state": "free"}, **more)
    user = product.on(data.write(tmp_path / "metric.json"))
    used, free = user.rows("run_saved", name=user.call("generate_parser", metric="m")["report"]["queries_saved"][0])
    assert used.items() >= expected.items() and absent not in used
    assert "used" in used["labels"] and "free" in free["labels"]


def test_a_histogram_gets_percentiles(product, tmp_path):
    data = Telemetry()
    data.histogram("db", 0, "wait", [10, 20], [0, 100, 0], 1500, delta=True)
    rows = pack(product.on(data.write(tmp_path / "histogram.json")), metric="wait")
    assert 10 < rows["wait_by_series"][0]["p50"] < rows["wait_by_series"][0]["p95"] <= 20
    assert cells(rows["wait_latest"], "observations", "total") == [(100, 1500)]


@pytest.mark.parametrize("kind", ["level", "counter", "counter or level", "delta", "histogram", "other", ""])
def test_every_template_keeps_to_the_policy_and_to_attested_kql(kind):
    subject = Subject("metric" if kind else "service", "n" * 255)
    keys = {"resource": ["service.name", "host.name", "k8s.pod.name", "container.name"], "attributes": ["session.id"]}
    profile = Profile(subject, ["logs", "spans", "metrics"], keys, {}, {}, kind)
    queries = [each["kql"] for role in ("sre", "soc", "claude") for each in built_in_pack(profile, role, "default")]
    assert len(queries) >= 6 and [admitted(kql, "default") for kql in queries if keeps_to(kql, subject)] == queries
    assert set().union(*map(unattested, queries)) == set()
