import importlib
import json
import re

import pytest

import berserk_mcp
from _berserk_mcp.core.tools import Tool
from support.product import ROOT

NAMES = {tool.name for tool in berserk_mcp.TOOLS}


def named(prefix):
    return {name for name in NAMES if name.startswith(prefix)}


def in_groups(*groups):
    return {tool.name for tool in berserk_mcp.TOOLS if tool.group in groups}


def size(tools):
    return len(json.dumps({"tools": list(tools.values())}, separators=(",", ":")))


def mentioned(text):
    return {name for name in NAMES if re.search(rf"\b{name}\b" if "_" in name else f"`{name}`", text)}


def tools_of(product, **env):
    with product.with_env(**env).serve() as server:
        return server.tools()


def test_each_lane_has_its_own_tools_and_the_common_ones(product):
    own = {
        "sre": in_groups("sre", "diagnosis", "investigation"),
        "soc": in_groups("soc", "diagnosis", "investigation"),
        "claude": in_groups("claude") | {"scan_secrets"},
    }
    assert all(named(f"{role}_") <= in_groups(role) for role in own)
    assert {"diagnose", "search_logs", "submit_evidence"} <= own["sre"] and "scan_secrets" in own["soc"]
    common = NAMES - set().union(*own.values())
    assert {"list_services", "top_values", "search"} < common
    for role, extra in {**own, "ops": NAMES, "ALL": NAMES}.items():
        assert set(tools_of(product, BERSERK_MCP_ROLE=role)) == common | extra


def test_every_declared_tool_is_in_the_table():
    modules = [path.stem for path in ROOT.glob("*.py")]
    modules += [f"_berserk_mcp.tools.{path.stem}" for path in ROOT.glob("_berserk_mcp/tools/[!_]*.py")]
    values = [value for module in modules for value in vars(importlib.import_module(module)).values()]
    values += [each for value in values if type(value) is tuple for each in value]
    assert {value.name for value in values if isinstance(value, Tool)} == NAMES, "add it to its file's TOOLS"


def test_the_whole_list_is_within_38_kb(product):
    tools = tools_of(product)
    assert len(tools) == len(berserk_mcp.TOOLS) and size(tools) <= 38_000


@pytest.mark.parametrize("role", ["all", "sre", "soc", "claude"])
def test_the_compact_preset_has_the_general_tools_within_13_kb(product, role):
    tools = tools_of(product, BERSERK_MCP_ROLE=role, BERSERK_MCP_TOOLS="compact")
    assert {"list_services", "top_values", "compare_windows"} < set(tools) and size(tools) <= 13_000


def test_names_and_groups_narrow_a_lane_but_never_widen_it(product):
    tools = tools_of(product, BERSERK_MCP_ROLE="sre", BERSERK_MCP_TOOLS="trace, host_cpu, soc_timeline")
    assert set(tools) == in_groups("trace") | {"host_cpu"} and {"service_map", "trace_analyze"} < set(tools)


@pytest.mark.slow
def test_read_only_hides_what_writes_and_what_is_left_writes_nothing(product):
    demo = product.with_flags("--demo").with_env(BERSERK_MCP_READ_ONLY="1")
    tools = tools_of(demo)
    assert all(tool["annotations"]["readOnlyHint"] for tool in tools.values())
    hidden = NAMES - set(tools)
    assert hidden == {tool.name for tool in berserk_mcp.TOOLS if tool.writes and not tool.writing_is_optional}
    assert hidden >= {
        *("save_query", "request_discovery", "detect_new_sources", "generate_parser", "run_discovery_worker"),
        *("start_investigation", "submit_evidence", "finish_investigation"),
    }
    assert demo.call("diagnose")["incident_found"] and not product.config.exists()


def test_schemas_are_flat_and_portable(product):
    def check(schema):
        assert isinstance(schema["type"], str) and not {"anyOf", "oneOf", "allOf", "$ref"} & set(schema)
        for inner in [
            *schema.get("properties", {}).values(),
            *([schema["items"]] if schema["type"] == "array" else []),
        ]:
            check(inner)

    for name, tool in tools_of(product).items():
        assert re.fullmatch("[a-z_]{1,30}", name) and tool["title"] and tool["description"]
        check(tool["inputSchema"])


@pytest.mark.parametrize(
    "env",
    [
        {"BERSERK_MCP_ROLE": "claude"},
        {"BERSERK_MCP_ROLE": "soc", "BERSERK_MCP_READ_ONLY": "yes"},
        {"BERSERK_MCP_ROLE": "sre", "BERSERK_MCP_TOOLS": "compact"},
        {"BERSERK_MCP_TOOLS": "diagnose,search_logs,top_cpu,trace_find_slow,claude_sessions,list_saved"},
    ],
)
@pytest.mark.slow
def test_nothing_points_to_a_hidden_tool(product, env):
    with product.with_flags("--demo").with_env(**env).serve() as server:
        tools = server.tools()
        said = [server.hello, tools]
        for prompt in server.request("prompts/list")["prompts"]:
            said.append(server.request("prompts/get", {"name": prompt["name"], "arguments": {"question": "why?"}}))
        for name, tool in tools.items():
            if "since" in tool["inputSchema"]["properties"]:
                said += [server.tool(name), server.tool(name, since="1971-01-01", until="1971-01-02")]
        assert mentioned(json.dumps(said)) - set(tools) == set()
        hidden = min(NAMES - set(tools))
        assert server.reply(server.send("tools/call", {"name": hidden}))["error"]["code"] == -32602


@pytest.mark.parametrize("role", ["all", "sre", "soc", "claude"])
def test_a_lanes_whole_primer_is_its_instructions_and_a_prompt(product, role):
    primer = (ROOT / "primers" / f"{role}.md").read_text().strip()
    with product.with_env(BERSERK_MCP_ROLE=role).serve() as server:
        prompt = server.request("prompts/get", {"name": "primer"})["messages"][0]["content"]["text"]
        assert server.hello["instructions"] == prompt == primer and len(primer.encode()) <= 2000
    assert set(re.findall(r"\b[a-z]+(?:_[a-z]+)+\b", primer)) - NAMES <= {"severity_number"}


def test_a_team_can_replace_one_primer(product):
    (product.home / "sre.md").write_bytes("\ufeffAsk Ops first.\r\n".encode())
    for role, opening in (("sre", "Ask Ops first."), ("soc", "# SOC lane"), ("windows-forensics", "")):
        with product.with_env(BERSERK_MCP_ROLE=role, BERSERK_MCP_PRIMERS_DIR=product.home).serve() as server:
            assert server.hello.get("instructions", "").partition("\n")[0] == opening
