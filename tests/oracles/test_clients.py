"""Other people's MCP clients, against the real server."""

import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import berserk_mcp
from support.http_server import HttpServer
from support.product import PATIENCE

pytestmark = pytest.mark.oracle
TOOLS = Path(__file__).parent / "node_modules" / ".bin"
# These checks need the suite's own fixture tools, or resources, which we do not offer.
NOT_APPLICABLE = """server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  - caching:sep-2549-resources-list-caching-hints
  - caching:sep-2549-resources-templates-list-caching-hints
"""
BOTH_ERAS = ["tools-list", "prompts-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": [*BOTH_ERAS, "server-initialize", "ping"],
    "2026-07-28": [*BOTH_ERAS, "http-header-validation", "server-stateless", "caching"],
}


@pytest.fixture
def local(product):
    (product.home / "app.log").write_text("2026-03-01 09:00:00 ERROR one\n2026-03-01 09:00:01 FATAL two\n")
    return product.on(product.home / "app.log")


def node_tool(product, name, *arguments):
    argv = [shutil.which(name, path=TOOLS), *map(str, arguments)]
    assert argv[0], "run `npm install` in tests/oracles"
    done = subprocess.run(argv, env=product.env, cwd=product.home, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("mode", ["auto", "legacy", "2026-07-28"])
def test_the_python_sdk(local, transport, mode):
    import mcp

    async def use(target):
        async with mcp.Client(target, mode=mode) as client:
            assert len((await client.list_tools()).tools) == len(berserk_mcp.TOOLS)
            answer = await client.call_tool("errors_by_service", {})
            assert not answer.is_error and "| app | 2 | 1 |" in answer.content[0].text
            assert (await client.call_tool("errors_by_service", {"since": "soon"})).is_error
            assert "errors_by_service" in (await client.get_prompt("health_digest")).messages[0].content.text

    if transport == "stdio":
        command, *arguments = local.argv()
        asyncio.run(use(mcp.StdioServerParameters(command=command, args=arguments, env=local.env)))
    else:
        with HttpServer(local) as server:
            asyncio.run(use(server.url))


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspector_in_strict_mode(local, era):
    def inspect(target, *arguments):
        return json.loads(node_tool(local, "mcp-inspector", "--cli", *target, "--protocol-era", era, *arguments))

    assert len(inspect(local.argv()[:2], "--method", "tools/list", "--strict")["tools"]) == len(berserk_mcp.TOOLS)
    with HttpServer(local) as server:
        answer = inspect([server.url], "--method", "tools/call", "--tool-name", "errors_by_service")
    assert "| app | 2 | 1 |" in answer["content"][0]["text"]


@pytest.mark.parametrize(("revision", "scenario"), [(rev, name) for rev, names in SCENARIOS.items() for name in names])
def test_the_conformance_suite(local, revision, scenario):
    (local.home / "base.yml").write_text(NOT_APPLICABLE)
    with HttpServer(local) as server:
        options = ["--spec-version", revision, "--scenario", scenario, "--expected-failures", "base.yml"]
        assert "Passed: 0/" not in node_tool(local, "conformance", "server", "--url", server.url, *options)
