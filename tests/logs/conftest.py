import json
import os

import pytest

import secret_scan
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.output import deliver
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings
from _berserk_mcp.tools.logs import TOOLS
from support.otlp import Telemetry
from support.product import Product


class Watched(Runner):
    """The real embedded backend. It notes each query, and can have it rewritten to act as Berserk may."""

    def __init__(self, settings, rewrite):
        super().__init__(settings, 0)
        self.asked, self._rewrite = [], rewrite

    def search(self, kql, *rest):
        self.asked.append(kql)
        return super().search(self._rewrite(kql), *rest)


@pytest.fixture
def in_process(tmp_path):
    """Gives (call, runner) for a file. `call` takes the time as `now`, in seconds."""

    def start(path, rewrite=str):
        settings = read_settings({**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}, Source((str(path),)))
        runner = Watched(settings, rewrite)

        def call(name, now=0, **arguments):
            ctx = Context(Services(settings, runner, secret_scan.redact_data, clock=lambda: int(now * 10**9)))
            (tool,) = [tool for tool in TOOLS if tool.name == name]
            return json.loads(deliver(ctx, tool.call(ctx, arguments)).text())

        return call, runner

    return start


@pytest.fixture(scope="module")
def shop_file(tmp_path_factory):
    """Five minutes of three services. From 09:02:00 to 09:02:20 checkout fails, and the gateway with it."""
    logs = Telemetry()
    for second in range(300):
        logs.log("checkout", second, f"order {1000 + second} accepted in 503 ms")
        if not 200 <= second < 250:
            logs.log("gateway", second + 0.5, f"GET /orders/{second} status=200")
    logs.log("checkout", 100, "pool stats: active=3, idle=47, wait=0", "WARN")
    logs.log("checkout", 112, "pool stats: active=50, idle=0, wait=25", "WARN")
    for n in range(40):
        at = 120.1 + n / 2
        stack = {"exception.stacktrace": "PoolError\n  at borrow", "order": n}
        logs.log("checkout", at, f"save of order {n} failed: DB_CONN_00{1 + n // 30}", "ERROR", stack, "ab" * 16)
        logs.log("gateway", at + 0.1, f"GET /orders/{n} status={503 if n % 4 else 504}", 17)
    logs.log("mailer", 10, "send failed: DB_CONN_0011", "error")
    logs.log("mailer", 280, "delivery failed", "FATAL", {"error.code": "MAIL-42X"})
    logs.log("mailer", 290, "dial 10.0.0.9:25: ECONNREFUSED", "Warning")
    logs.span("checkout", 120, 5, "DB_CONN_001", "ab" * 16, "cd" * 8, failed=True, attributes={"code": "DB_CONN_001"})
    return logs.write(tmp_path_factory.mktemp("shop") / "shop.jsonl")


@pytest.fixture(scope="module")
def shop(shop_file):
    return Product(shop_file.parent / "home", BERSERK_MCP_LOG_TIMEOUT=120).on(shop_file)


@pytest.fixture(scope="module")
def server(shop):
    with shop.serve() as running:
        yield running
