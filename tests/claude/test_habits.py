"""Questions about the user's own habits: hours of work, waits, retyped prompts and compactions."""

import pytest

from support.claude import Session, bash, by_session, edit, read, write

HOUR = 3600
BOTH = ["transcript", "native"]


def turn(session, text, seconds):
    """Its last reply comes that long after its prompt."""
    began = session.prompt(text).now
    session.do(read("a.py"))
    session.now = began + seconds - 1
    session.reply(text="Done.")
    return session


def compact(session, trigger, agent=None):
    marks = {"subtype": "compact_boundary", "compactMetadata": {"trigger": trigger}, "message": None}
    session.prompt("This session is being continued from a previous conversation.", agent)
    session.lines.append({**session.lines[-1], "type": "system", "uuid": f"mark{len(session.lines)}", **marks})
    session.events = [each for each in session.events if "being continued" not in each[1].get("prompt", "")]
    return session


@pytest.mark.parametrize("sources", [["transcript"], ["native"], BOTH])
def test_hours_and_waits(product, tmp_path, sources):
    session = turn(turn(Session("s"), "First", 10), "Second", 30)
    session.now = 17 * HOUR
    session.prompt("Third").do(read("a.py"))
    compact(session, "auto").now = 17 * HOUR + 100  # in the middle of the turn
    session.reply(text="Done.")
    session.now += 600
    session.prompt("<task-notification>done</task-notification>").reply()
    session.prompt("<command-name>/model</command-name>")
    sessions = [session, turn(session.resumed_as("later"), "Fourth", 20)]
    product = product.on(write(tmp_path / "data", sessions, sources)).with_env(BERSERK_MCP_TZ="+02:00")
    answer = product.call("claude_sessions", by="hour")
    assert [(row["hour"], row["prompts"], row["median_wait_s"]) for row in answer["rows"]] == [
        ("04:00", 2, 60),
        ("11:00", 2, 20),
    ]
    assert (answer["prompts"], answer["median_wait_s"], answer["longest_wait_s"]) == (4, 25, 100)


def test_an_interrupted_turn_has_no_wait_and_a_subagents_prompt_is_not_typed(product, tmp_path):
    session = turn(Session("s"), "Stop me", 500).prompt("[Request interrupted by user]")
    turn(session, "Go on", 8).prompt("Survey", agent="a1").do(read("b.py"), agent="a1")
    answer = product.on(write(tmp_path / "data", [session], ["transcript"])).call("claude_sessions", by="hour")
    assert (answer["prompts"], answer["longest_wait_s"]) == (2, 8)


def test_prompts_that_were_not_logged_still_have_a_time(product, tmp_path):
    def unlogged(body, attributes):
        return body, {**attributes, "prompt": "<REDACTED>"} if "prompt" in attributes else attributes

    session = turn(turn(Session("s"), "Run all the tests", 10), "Run all the tests", 10)
    native = product.on(write(tmp_path / "native", [session], ["native"], unlogged))
    assert native.call("claude_sessions", by="hour")["prompts"] == 2
    answer = native.call("claude_sessions", by="prompt")
    assert answer["rows"] == [] and "OTEL_LOG_USER_PROMPTS" in answer["notes"][1]
    both = product.on(write(tmp_path / "both", [session], BOTH, unlogged))
    assert [row["times"] for row in both.rows("claude_sessions", by="prompt")] == [2]


def test_sentences_that_are_typed_again(product, tmp_path):
    first, second = Session("first"), Session("second", start=HOUR)
    for text in (
        "Add a footer. Use pnpm, never npm.",
        "continue",
        "continue",
        "Check the v1.2 build",
        "Once only here",
    ):
        turn(first, text, 5)
    for text in ("use pnpm never NPM! Drop the banner\nuse pnpm never npm", *["Run all the tests"] * 3):
        turn(second, text, 5)
    product = product.on(write(tmp_path / "data", [first, second, first.resumed_as("copy")], ["transcript"]))
    rows = product.rows("claude_sessions", by="prompt")
    assert [(row["text"], row["times"], row["sessions"], row["projects"]) for row in rows] == [
        ("use pnpm never npm", 2, 2, "shop"),
        ("Run all the tests", 3, 1, "shop"),
    ]


def test_a_compaction_counts_once_and_its_cost_is_said_to_be_missing(product, tmp_path):
    long = compact(compact(turn(Session("long"), "Read it all", 5), "auto"), "manual")
    later = turn(compact(long.resumed_as("later"), "auto"), "Go on", 5)
    short = compact(turn(Session("short"), "Hello", 5), "auto", agent="a1")
    product = product.on(write(tmp_path / "data", [long, later, short], ["transcript"]))
    answer = product.call("claude_sessions")
    assert by_session(answer["rows"], "compactions") == {"long": 2, "later": 1, "short": None}
    assert answer["compactions"] == {"automatic": 2, "manual": 1, "in_sessions": 2}
    assert "compacted 2 sessions" in " ".join(product.call("claude_spend")["notes"])
    assert "compacted" not in " ".join(product.call("claude_session", session="short")["notes"])


@pytest.mark.parametrize("source", ["transcript", "forwarder"])
def test_the_tools_of_one_project(product, tmp_path, source):
    shop = Session("shop").prompt().do(bash("ls"))
    blog = Session("blog").prompt().do(edit("post.md", "a", "b"), ("mcp__cms__publish", {"id": "7"}))
    for line in blog.lines:
        line["cwd"] = "/home/dev/blog"

    def with_project(body, attributes):
        return body, {**attributes, "claude.project": attributes["claude.session_id"]}

    product = product.on(write(tmp_path / "data", [shop, blog], [source], with_project))
    assert [row["tool"] for row in product.rows("claude_tools", project="blog")] == ["Edit", "mcp__cms__publish"]
    assert "blog, shop" in product.error("claude_tools", project="wiki")
