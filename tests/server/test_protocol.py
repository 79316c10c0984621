import json
import random
import subprocess
from contextlib import ExitStack

import pytest

from _berserk_mcp.core.locks import locked
from _berserk_mcp.core.processes import Cancellation
from _berserk_mcp.local import turns
from _berserk_mcp.protocol import methods
from _berserk_mcp.protocol.envelopes import Request
from support.product import HELLO, Product

pytestmark = pytest.mark.end_to_end
P = "io.modelcontextprotocol/"
MODERN = {"_meta": {P + "protocolVersion": "2026-07-28", P + "clientCapabilities": {}}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / "支付.log").write_text("2026-03-01 09:00:00 ERROR 余额不足\n", encoding="utf-8")
    product = Product(home, LC_ALL="C", PYTHONUTF8="1", PYTHONIOENCODING="ascii").end_to_end()
    with product.on("支付.log").serve() as running:
        yield running


def envelope(method, params=None, **more):
    return {"jsonrpc": "2.0", "id": "x", "method": method, "params": params, **more}


@pytest.mark.parametrize("asked", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"])
def test_the_handshake_echoes_a_known_revision_and_offers_the_newest_otherwise(product, asked):
    with product.serve({**HELLO, "protocolVersion": asked}) as server:
        assert server.hello["protocolVersion"] == (asked if asked > "2024" else "2025-11-25")
        assert server.hello["serverInfo"]["name"] == "berserk-q"
        assert server.hello["capabilities"] == {"tools": {}, "prompts": {}}


@pytest.mark.parametrize(
    ("message", "code", "request_id"),
    [
        (b"{nope", -32700, None),
        (b'"\xff\xfe"', -32700, None),
        (b"9" * 5000, -32700, None),
        (b'{"jsonrpc":"2.0","id":NaN,"method":"ping"}', -32700, None),
        (b"[" * 100_000, -32600, None),
        (b"7", -32600, None),
        ([envelope("ping")], -32600, None),
        (envelope("ping", jsonrpc="1.0"), -32600, "x"),
        (envelope("ping", id=None), -32600, None),
        (envelope("ping", id=True), -32600, None),
        (envelope("ping", id=1.5), -32600, None),
        (envelope(7), -32600, "x"),
        (envelope("notifications/initialized"), -32600, "x"),
        (envelope("resources/list"), -32601, "x"),
        (envelope("ping", [1]), -32602, "x"),
        (envelope("ping", {"extra": 1}), -32602, "x"),
        (envelope("tools/list", {"extra": 1}), -32602, "x"),
        (envelope("tools/list", {"cursor": "never-issued"}), -32602, "x"),
        (envelope("initialize", {}), -32602, "x"),
        (envelope("initialize", {"protocolVersion": ""}), -32602, "x"),
        (envelope("initialize", {**HELLO, "capabilities": []}), -32602, "x"),
        (envelope("initialize", {**HELLO, "clientInfo": "me"}), -32602, "x"),
        (envelope("tools/call", {"name": "nope"}), -32602, "x"),
        (envelope("tools/call", {"name": "schema", "arguments": []}), -32602, "x"),
        (envelope("prompts/get", {"name": "nope"}), -32602, "x"),
        (envelope("prompts/get", {"name": "investigate_incident"}), -32602, "x"),
        (envelope("ping", MODERN), -32601, "x"),
        (envelope("initialize", {**HELLO, **MODERN}), -32601, "x"),
        (envelope("server/discover"), -32602, "x"),
        (envelope("tools/list", {"_meta": {P + "protocolVersion": "2026-07-28"}}), -32602, "x"),
        (envelope("tools/list", {"_meta": {**MODERN["_meta"], P + "protocolVersion": "2030-01-01"}}), -32022, "x"),
    ],
    ids=lambda value: str(value)[-50:],
)
def test_a_bad_message_gets_its_code_and_the_loop_goes_on(server, message, code, request_id):
    server.write(message)
    reply = server.read()
    assert (reply["error"]["code"], reply["id"]) == (code, request_id)
    assert server.request("ping") == {}


def test_the_size_and_depth_limits_hold_at_their_edges(server):
    def nested(levels):  # the envelope and params are two more
        return envelope("ping", {"_meta": json.loads("[" * (levels - 2) + "]" * (levels - 2))})

    padded = json.dumps(envelope("ping")).encode().ljust(4 * 2**20)
    for fits, over, limit in ((padded, padded + b" ", "4 MiB"), (nested(64), nested(65), "64 levels")):
        server.write(fits)
        assert server.read()["result"] == {}
        server.write(over)
        assert limit in server.read()["error"]["message"]


def test_notifications_responses_and_blank_lines_get_no_answer(server):
    server.notify("notifications/cancelled", {"requestId": [404]})
    server.notify("tools/list")
    server.write({"jsonrpc": "2.0", "id": 9, "result": {}})
    server.write(b" \r")
    server.write(envelope("ping", {"_meta": {"progressToken": 0}}, id=0))
    assert server.read() == {"jsonrpc": "2.0", "id": 0, "result": {}}


def test_any_text_passes_whatever_the_locale(server):
    text, is_error = server.tool("logs_for_service", service="支付")
    assert not is_error and "| ERROR | 余额不足 |" in text


def test_a_modern_request_needs_no_handshake(product):
    with product.serve(hello=None) as server:
        found, listed = server.request("server/discover", MODERN), server.request("tools/list", MODERN)
        assert len(found["supportedVersions"]) == 5
        assert (listed["resultType"], listed["cacheScope"], type(listed["ttlMs"])) == ("complete", "private", int)
        assert listed["_meta"][P + "serverInfo"]["name"] == "berserk-q"
        assert server.request("tools/list") == {"tools": listed["tools"]}


def test_only_one_revision_takes_batches(product):
    with product.serve({**HELLO, "protocolVersion": "2025-03-26"}) as server:
        call = envelope("tools/call", {"name": "list_hosts", "arguments": {"sinse": "1h"}}, id=2)
        server.write([envelope("ping", id=1), {"jsonrpc": "2.0", "method": "notifications/initialized"}, call, 5])
        replies = {reply["id"]: reply for reply in server.read()}
        assert replies[1]["result"] == {} and replies[2]["result"]["isError"]
        assert replies[None]["error"]["code"] == -32600 and len(replies) == 3


def test_calls_under_way_are_answered_after_the_input_ends(product):
    (product.home / "app.log").write_text("2026-03-01 09:00:00 ERROR boom\n")
    call = envelope("tools/call", {"name": "errors_by_service"})
    done = product.on("app.log").run(stdin="\n".join(json.dumps({**call, "id": n}) for n in range(12)))
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and sorted(reply["id"] for reply in replies) == list(range(12))
    assert all("| app | 1 |" in reply["result"]["content"][0]["text"] for reply in replies)


def test_a_closed_output_ends_the_server_quietly(product):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(product.argv(), env=product.env, **pipes) as process:
        process.stdout.close()
        process.stdin.write(json.dumps(envelope("ping")).encode() + b"\n")
        process.stdin.flush()
        assert (process.wait(60), process.stderr.read()) == (1, b"")


def test_a_bug_in_a_handler_is_an_internal_error_that_shows_no_data():
    class Broken:
        instructions, bugs = "", None

        def call_tool(self, *_):
            raise KeyError("a value from the logs")

        def report_bug(self, error):
            self.bugs = error

    application = Broken()
    reply = methods.answer(application, Request(1, "tools/call", {"name": "t"}), Cancellation(), print)
    assert reply.message["error"]["code"] == -32603 and "from the logs" not in json.dumps(reply.message)
    assert isinstance(application.bugs, KeyError)


def test_mutated_messages_never_end_the_loop_or_show_a_bug(server):
    rng = random.Random(2)
    seeds = [envelope("initialize", HELLO), envelope("tools/list", MODERN), envelope("prompts/get", {"name": "primer"})]
    for _ in range(600):
        line = bytearray(json.dumps(rng.choice(seeds)).encode())
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(line))
            line[at : at + rng.randint(0, 9)] = rng.choice(
                [b"", b"null", b"[]", b"{}", b'"', b"\\ud800", b"\xff", b"1e999"]
            )
        server.write(bytes(line))
        marker = server.send("ping")
        while (reply := server.read())["id"] != marker:
            assert reply.get("error", {}).get("code") != -32603, line


def test_prompts_carry_their_arguments(server):
    assert [each["name"] for each in server.request("prompts/list")["prompts"]] == [
        "primer",
        "investigate_incident",
        "health_digest",
    ]
    got = server.request("prompts/get", {"name": "investigate_incident", "arguments": {"question": "why {503}?"}})
    assert got["messages"][0]["content"]["text"].endswith("question: why {503}?")


@pytest.mark.parametrize("tool", ["list_services", "search_logs"])
def test_a_call_that_waits_for_a_load_is_told_how_far_it_is(product, tool):
    (log := product.home / "app.log").write_text("2026-03-01 09:00:00 ERROR disk full\n")
    product.on(log).call("list_services")
    (store,) = product.home.glob("**/stores/*.sqlite")
    with ExitStack() as other_load:
        other_load.enter_context(locked(f"{store}.lock"))
        turns._publish(str(store), "Loading big.log: 40%")
        with log.open("a") as file:
            file.write("2026-03-01 09:00:01 ERROR disk full\n")
        with product.on(log).serve() as server:
            call = server.send("tools/call", {"name": tool, "_meta": {"progressToken": "t"}})
            assert server.read()["params"] == {"progressToken": "t", "progress": 1, "message": "Loading big.log: 40%"}
            other_load.close()
            assert not server.reply(call)["result"]["isError"]
