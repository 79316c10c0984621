"""Everything counts once, whichever sources tell of it."""

import itertools
import json

import pytest

from support.claude import SOURCES, Session, bash, busy_day, by_session, random_sessions, read, replay, without, write
from support.otlp import Telemetry, iso

MIXES = [mix for size in (1, 2, 3) for mix in itertools.combinations(SOURCES, size)]
FIGURES = ("input_tokens", "output_tokens", "cache_creation_tokens", "cache_read_tokens")
COUNTS = ("assistant_turns", "tool_turns", "errors")


@pytest.mark.parametrize("sources", MIXES, ids="+".join)
def test_every_mix_of_sources_gives_the_same_answers(product, tmp_path, sources):
    sessions = busy_day()
    user = product.on(write(tmp_path / "data", sessions, sources))
    burn = user.call("claude_token_burn")
    assert by_session(burn["rows"], "tokens", "accuracy", "distinct_tools", "files_touched") == {
        "first": (14 * 50 + 318 + 129, "exact", 4, 5),
        "second": (6 * 50 + 903, "exact", 3, 1),
        "other": (1235, "exact", 0, 0),
    }
    known = 2 if sources == ("forwarder",) else 4
    assert by_session(burn["rows"], *FIGURES) == {
        each.name: (*each.spent[:known], *[None] * (4 - known)) for each in sessions
    }
    assert burn["totals"]["tokens"] == 3585 and not burn["truncated"] and not burn["warnings"]
    assert by_session(user.rows("claude_sessions"), *COUNTS) == {
        "first": (16, 18, 3),
        "second": (7, 6, 2),
        "other": (1, 0, 0),
    }
    assert [tuple(row.values()) for row in user.rows("claude_tools")] == [
        ("Read", 10, 0),
        ("Bash", 7, 5),
        ("Edit", 6, 0),
        ("Task", 1, 0),
    ]


@pytest.mark.parametrize(("seed", "sources"), list(enumerate(MIXES)))
def test_random_sessions_add_up(product, tmp_path, seed, sources):
    sessions, expected = random_sessions(seed), {}
    for session in sessions:
        outcomes = [event["success"] for _, event in session.events if "success" in event]
        expected[session.name] = (session.tokens, len(outcomes), outcomes.count("false"))
    report = product.on(write(tmp_path / "data", sessions, sources)).run("--agent-report", "--json")
    assert by_session(json.loads(report.stdout)["rows"], "tokens", "calls", "errors") == expected


@pytest.mark.parametrize("reused_ids", [False, True])
def test_tools_counted_in_the_query_agree_with_what_was_done(product, tmp_path, reused_ids):
    sessions = random_sessions(11, replays=0.2)
    results = [event for session in sessions for _, event in session.events if "success" in event]
    if reused_ids:  # as some gateways do: each reply numbers its calls afresh
        sessions = [Session("s").do(read("a.py"), read("b.py")).do(bash("make"), error="no rule")]
        results = [event for _, event in sessions[0].events if "success" in event]
        for block in (line["message"]["content"][0] for line in sessions[0].lines):
            block.update({key: "call_0" for key in ("id", "tool_use_id") if key in block})
    expected = {}
    for event in results:
        uses, errors = expected.get(event["tool_name"], (0, 0))
        expected[event["tool_name"]] = uses + 1, errors + (event["success"] == "false")
    rows = product.on(write(tmp_path / "data", sessions, ["transcript"])).rows("claude_tools")
    assert {row["tool"]: (row["uses"], row["errors"]) for row in rows} == expected


def test_a_sidechains_replay_leaves_the_parents_figures(product, tmp_path):
    session = Session("s").prompt().do(read("a.py"), read("b.py"))
    replay(session, session.lines[2])
    replay(session, {**session.lines[5], "timestamp": iso(0)})  # stamped before its original
    user = product.on(write(tmp_path / "data", [session], ["transcript"]))
    assert by_session(user.rows("claude_token_burn"), *FIGURES) == {"s": (20, 80, 200, 2000)}
    assert by_session(user.rows("claude_sessions"), *COUNTS) == {"s": (2, 2, 0)}


def test_copies_with_new_uuids_and_times_stay_with_the_first_session(product, tmp_path):
    first = Session("z-first").prompt().do(bash("make"), error="no rule")
    second = first.resumed_as("a-second")
    second.lines = [{**line, "uuid": line["uuid"] + "c", "timestamp": iso(50)} for line in second.lines]
    second.do(read("a.py"), usage=(1, 2, 0, 0))
    report = product.on(write(tmp_path / "data", [first, second], ["transcript"])).run("--agent-report", "--json")
    assert by_session(json.loads(report.stdout)["rows"], "tokens", "calls", "errors") == {
        "z-first": (50, 1, 1),
        "a-second": (3, 1, 0),
    }


def test_a_line_written_again_keeps_its_largest_figures(product, tmp_path):
    session = Session("s")
    session.reply(usage=(10, 5, 0, 0))
    (line,) = session.lines
    for output in (70, 20):
        session.lines.append({**line, "message": {**line["message"], "usage": {"output_tokens": output}}})
    del line["requestId"]
    assert product.on(write(tmp_path / "data", [session], ["transcript"])).rows("claude_token_burn")[0]["tokens"] == 80


def test_rows_without_a_message_id_are_never_merged_and_the_answer_says_so(product, tmp_path):
    session = Session("s", step=0)
    session.reply(), session.reply(), session.reply()
    data = write(tmp_path / "data", [session], ["forwarder"], without("claude.message_id", "claude.uuid"))
    burn = product.on(data).call("claude_token_burn")
    assert burn["rows"][0]["tokens"] == 150
    assert "lack a message id" in burn["notes"][-1]


@pytest.mark.parametrize("missing", ["claude.message_id", "claude.tokens_input claude.tokens_output", "tool_use_id"])
def test_a_forwarder_and_native_events_merge_with_fields_missing(product, tmp_path, missing):
    session = Session("s").prompt().work(5)
    user = product.on(write(tmp_path / "data", [session], ["forwarder", "native"], without(*missing.split())))
    assert by_session(user.rows("claude_token_burn"), *FIGURES) == {"s": tuple(session.spent)}
    assert by_session(user.rows("claude_sessions"), *COUNTS) == {"s": (15, 15, 3)}


def test_sources_that_each_saw_a_part_add_up(product, tmp_path):
    session = Session("s", step=40).prompt()
    for n in range(9):
        session.do(bash(f"step {n}"), usage=(5, 100 + n, 0, 0))
    session.lines, session.events = session.lines[: 1 + 3 * 6], session.events[1 + 2 * 3 :]
    for sources in (["forwarder", "native"], ["transcript", "native"]):
        report = product.on(write(tmp_path / sources[0], [session], sources)).run("--agent-report", "--json")
        assert by_session(json.loads(report.stdout)["rows"], "tokens", "calls") == {"s": (981, 9)}


def test_a_forwarders_message_ids_count_in_each_session(product, tmp_path):
    sessions = [Session(name).do(read("a.py")) for name in "ab"]
    data = write(
        tmp_path / "data", sessions, ["forwarder"], lambda body, old: (body, {**old, "claude.message_id": "1"})
    )
    assert by_session(product.on(data).rows("claude_token_burn"), "tokens") == {"a": 50, "b": 50}


def test_native_events_as_older_and_other_senders_write_them(product, tmp_path):
    telemetry = Telemetry()
    request = {"event.name": "api_request", "request_id": "r1", "input_tokens": "9", "output_tokens": "100"}
    for at, event in [
        (0, request),
        (0, request),  # sent twice
        (1, {"event.name": "claude_code.api_request", "input_tokens": 1.0, "output_tokens": "n/a"}),
        (2, {"event.name": "tool_decision", "tool_name": "Read", "decision": "accept"}),
        (3, {"event.name": "tool_result", "tool_name": "Read", "success": True}),
        (4, {"event.name": "tool_decision", "tool_name": "Edit", "decision": "reject"}),
        (5, {"event.name": "tool_decision", "tool_name": "Bash", "decision": "reject"}),
        (5, {"event.name": "tool_result", "tool_name": "Bash", "success": False, "error_type": "Rejected"}),
        (6, {"event.name": "api_error", "error": "Overloaded", "status_code": 529}),
    ]:
        telemetry.log("claude-code-desktop", at, None, attributes={"session.id": "s", **event})
    user = product.on(telemetry.write(tmp_path / "otlp.json"))
    burn = user.call("claude_token_burn")
    assert burn["rows"][0]["tokens"] == 110 and "'n/a'" in burn["warnings"][0]
    assert by_session(user.rows("claude_sessions"), *COUNTS) == {"s": (2, 3, 3)}
    assert [(row["tools"], row["body"]) for row in user.rows("claude_errors")] == [
        ("", "Overloaded"),
        ("Bash", "Rejected"),
        ("Edit", "The call was rejected."),
    ]


def test_token_attributes_can_be_renamed_and_without_them_tokens_are_estimated(product, tmp_path):
    def renamed(body, attributes):
        return body, {key.replace("claude.tokens_", "usage."): value for key, value in attributes.items()}

    sent = Session("sent").prompt("12345")
    sent.reply(text="1234")
    data = write(tmp_path / "data", [sent], ["forwarder"], renamed)
    user = product.on(write(data, [Session("read").do(read("a.py"))], ["transcript"]))
    burn = user.call("claude_token_burn")
    assert by_session(burn["rows"], "tokens", "accuracy") == {"sent": (3, "estimated"), "read": (50, "exact")}
    assert (burn["totals"]["tokens"], burn["totals"]["estimated_tokens"]) == (50, 3)
    user = user.with_env(BERSERK_MCP_TOKENS_IN_ATTR="usage.input", BERSERK_MCP_TOKENS_OUT_ATTR="usage.output")
    assert by_session(user.rows("claude_token_burn"), "tokens") == {"sent": 50, "read": 50}


def test_a_transcripts_other_lines_and_shapes(product, tmp_path):
    session = Session("s").prompt()
    for call, error in zip(session.reply(read("a.py"), bash("make")), (None, "no rule")):
        session.result(call, error)
    prompt, *reply, one, two = session.lines
    # Older releases put all of a message's blocks on one line.
    reply[-1]["message"]["content"] = [line["message"]["content"][0] for line in reply]
    two["message"]["content"] += one["message"]["content"]
    two["message"]["content"][0]["content"] = [{"type": "image", "source": {}}, {"type": "text", "text": "no rule"}]
    synthetic = {"id": "x", "model": "<synthetic>", "content": "API Error: 529", "usage": {"input_tokens": 77}}
    session.lines = [
        {"type": "summary", "summary": "A fix", "leafUuid": "u"},
        {"type": "file-history-snapshot", "snapshot": {}},
        *(prompt, reply[-1], two),
        {"type": "something-new", "sessionId": "s", "timestamp": iso(500)},
        {**reply[0], "uuid": "e", "timestamp": iso(9), "isApiErrorMessage": True, "message": synthetic},
    ]
    data = write(tmp_path / "data", [session], ["transcript"])
    with open(next(data.rglob("s.jsonl")), "a") as file:
        file.write('\n{"type":"assistant","sessionId":"s","mess')
    user = product.on(data)
    assert by_session(user.rows("claude_sessions"), "events", *COUNTS, "first", "last", "project") == {
        "s": (4, 1, 2, 2, iso(1), iso(9), "shop")
    }
    assert user.rows("claude_token_burn")[0]["tokens"] == 50
    assert [(row["tools"], row["body"]) for row in user.rows("claude_errors")] == [
        ("", "API Error: 529"),
        ("Bash", "no rule"),
    ]


def test_a_transcript_that_opens_with_a_huge_line(product, tmp_path):
    session = Session("s").prompt([{"type": "image", "source": {"data": "A" * 3_000_000}}])
    session.do(("Write", {"file_path": "/repo/big.txt", "content": "word \ud83d " * 300_000}))
    (row,) = product.on(write(tmp_path / "data", [session], ["transcript"])).rows("claude_token_burn")
    assert (row["tokens"], row["files_touched"]) == (50, 1)
