"""Whatever tools/list offers, no call in `redact` mode returns a secret that was planted in the data or the call."""

import re
from collections import defaultdict
from random import Random

import pytest

from support.credentials import fill, leaks, private_key, shaped
from support.loopback import OpenAI
from support.otlp import Telemetry, iso
from support.product import Product

TRACE = "ab" * 16
WINDOW = {"since": iso(600), "until": iso(1200)}
TEMPLATES = ("password=«P»", '{"client_secret":"«T»"}', "postgres://app:«W»@db/shop", "Authorization: Bearer «T»")
# Enough for a call to reach the data. A required argument that is not here gets a secret as its value.
ARGUMENTS = {
    "service": "web",
    "trace_id": TRACE,
    "kql": "default | take 40",
    "term": "failed",
    "error_code": "DB_CONN_001",
    "keyword": "failed",
    "name": "recent",
    "description": "Recent rows",
    **WINDOW,
}


def plant(random):
    """Telemetry with secrets in every place that holds text, at offsets that a display might cut them at."""
    data, secrets = Telemetry(), []

    def leak():
        if random.random() < 0.5:
            text, (secret,) = fill(random.choice(TEMPLATES), random)
        else:
            text = random.choice(shaped(random))[1]
            secret = text[-16:]
        secrets.append(secret)
        return text

    def bag():
        secrets.append(fill("«W»", random)[0])
        return {"db.password": secrets[-1], "note": leak(), leak(): "as a key"}

    web = {"service.name": "web", "host.name": f"host {leak()}", "container.name": f"box {leak()}", **bag()}
    for at in range(0, 1200, 60):
        data.log(web, at, "served a request")
        for name in ("container.cpu.utilization", "system.cpu.load_average.1m", f"metric {leak()}"):
            data.gauge(web, at, name, 1.5)
    for number, padding in enumerate([*range(0, 260, 15), 1970]):
        at, body = 900 + number, f"DB_CONN_001 failed {'. ' * (padding // 2)}{leak()}"
        for _ in range(7):
            data.log(web, at, body, "ERROR", bag(), trace=TRACE)
        data.span(web, at, 900, f"GET {leak()}", TRACE, f"{number + 1:016x}", failed=True, attributes=bag())
        turn = {"type": "assistant", "session_id": "s1", "tool_names": "Bash", "error": "true", "file_targets": leak()}
        data.log("claude-code", at, body, attributes={f"claude.{name}": value for name, value in turn.items()})
    key = private_key(random)
    secrets += key[1:-1]
    data.log(web, 950, "failed to load " + "\n".join(key), "FATAL")
    data.log(web, 951, {"failed": bag()}, "ERROR")
    data.log(f"newcomer {leak()}", 952, "failed to start", "ERROR")
    return data, secrets


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    data, secrets = plant(Random(1))
    return Product(folder / "home").on(data.write(folder / "t.jsonl")), secrets


def calls(schema, known, sent):
    """The usual call, one for each choice and each id on offer, and some that put a secret in the arguments."""
    properties = schema["properties"]
    usual = dict.fromkeys(schema.get("required", ()), sent)
    usual.update({name: ARGUMENTS[name] for name in properties if name in ARGUMENTS})
    yield usual
    for name, described in properties.items():
        for value in described.get("enum") or sorted(known.get(name, ()))[:3]:
            yield {**usual, name: value}
    yield {name: sent for name, described in properties.items() if described.get("type") == "string"}
    yield {sent: 1}


def test_no_tool_returns_a_planted_secret(planted):
    product, secrets = planted
    sent = shaped(Random(2))[1][1]
    ids, redacting, leaked = defaultdict(set), set(), {}
    with OpenAI("no idea") as model, product.with_env(BERSERK_MCP_REDACT="redact", **model.env).serve() as server:
        for name, tool in server.tools().items():
            for arguments in calls(tool["inputSchema"], ids, sent):
                answer = repr(server.request("tools/call", {"name": name, "arguments": arguments}))
                for kind, value in re.findall(r'"(fragment_id|log_event_id)":"([^"]+)"', answer):
                    ids[kind].add(value)
                if "[REDACTED:" in answer and sent not in repr(arguments):
                    redacting.add(name)
                for secret in (*secrets, sent[4:]):
                    if leaks(secret, answer):
                        leaked[name] = secret, answer[max(0, answer.find(secret[:8]) - 80) :][:160]
    assert leaked == {}
    assert [secret for secret in secrets if leaks(secret, repr(model.prompts))] == []
    assert redacting >= {"search", "logs_for_service", "trace_analyze", "discover_schema", "get_log_detail"}


def test_the_default_mode_warns_and_leaves_the_result_intact(planted):
    product, secrets = planted
    with product.serve() as server:
        text, _ = server.tool("logs_for_service", service="web")
    assert text.startswith("Warning: This result may hold secrets")
    assert any(secret in text for secret in secrets)
