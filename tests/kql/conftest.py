import pytest

from support.kql import Store
from support.otlp import Telemetry

TRACE = "ab" * 16


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Seven logs, two spans and two metric points, at 1 to 11 seconds."""
    telemetry, web = Telemetry(), {"service.name": "web", "host.name": "h1"}
    telemetry.log(web, 1, "GET /a took 12 ms", attributes={"code": 200, "http.route": "/a", "ok": True})
    telemetry.log(web, 2, "GET /b took 340 ms", "WARN", {"code": "500", "tags": ["x", "y"]})
    telemetry.log(web, 3, "pool exhausted", "ERROR", {"code": 500, "ok": False, 'odd "key"': 1.5}, TRACE)
    telemetry.log("db", 4, "deadlock in pool_2", "error", {"user": {"name": "ann"}})
    telemetry.log("db", 5, {"event": "checkpoint", "pages": 7}, 21)
    telemetry.log("db", 6, None)
    telemetry.log("支付", 7, "连接timeout 失败了")
    telemetry.span(web, 7.75, 250, "GET /b", TRACE, "01" * 8, failed=True)
    telemetry.span("db", 8.96, 40, "SELECT", TRACE, "02" * 8, parent="01" * 8)
    telemetry.gauge(web, 10, "cpu", 0.5)
    telemetry.gauge(web, 11, "cpu", 1.5)
    return Store(telemetry, tmp_path_factory.mktemp("shop"))
