import pytest

from support.claude import SOURCES, Session, bash, by_session, edit, read, without, write
from support.otlp import Telemetry

TEST = bash("pytest -q")


def files(count, prefix="f"):
    return [read(f"src/a/very/long/path/that/fills/the/first/sixty/characters/{prefix}{n}.py") for n in range(count)]


def healthy():
    yield Session("edit-and-test").prompt().work(60)
    yield Session("many-files").prompt().do(*files(150))
    session = Session("edits-through-the-shell").prompt()
    for n in range(20):
        session.do(bash(f"sed -i s/{n}/{n + 1}/ cart.py"), bash("make lint")).do(TEST, error="1 failed")
    yield session
    session = Session("looks-closer-at-each-failure").prompt()
    for n in range(10):
        session.do(TEST, bash("pytest -q -x -vv"), error="1 failed").do(edit("a.py", f"x = {n}", f"x = {n + 1}"))
    yield session
    session = Session("asked-each-time")
    for _ in range(6):
        session.prompt("Run them again").do(TEST, error="1 failed")
    yield session
    change = edit("a.py", "x = 1", "x = 2")
    yield Session("reads-then-edits").prompt().do(change, error="Read it first").do(read("a.py"), change, TEST)
    yield Session("waits").prompt().do(*[bash("sleep 30 && gh pr checks"), ("BashOutput", {"bash_id": "1"})] * 8)
    session = Session("parallel-failures").prompt()
    for call in session.reply(*files(6)):
        session.result(call, "No such file")
    yield session
    yield subagents("subagents-in-step", [bash("ls"), read("README.md"), read("setup.py")])


def subagents(name, calls):
    """Four subagents make the same calls in turn."""
    session = Session(name).prompt()
    tasks = session.reply(*[("Task", {"prompt": f"Look at part {n}"}) for n in range(4)])
    for call in calls:
        for agent in "abcd":
            session.do(call, agent=agent)
    for task in tasks:
        session.result(task)
    return session


def planted(name, plant):
    session = Session(name).prompt().work(30)
    plant(session)
    return session.work(30, first=100)


def looping():
    yield planted("retries", lambda s: s.do(*[bash("npm install")] * 4, error="ENOTFOUND"))
    yield planted("same-read", lambda s: s.do(*files(9), *[read("x.py")] * 6, *files(9, "g")))
    yield planted("oscillates", lambda s: s.do(*[bash("git status"), read("x.py")] * 3))
    yield planted(
        "flip-flops", lambda s: s.do(*[edit("a", "x = 1", "y = 2"), TEST, edit("a", "y = 2", "x = 1"), TEST] * 5)
    )
    yield planted("flails", lambda s: s.do(*[bash(f"npm install --try {n}") for n in range(5)], error="EACCES"))
    yield planted("tries-anything", lambda s: s.do(*map(bash, ("make", "npm i", "pip list", "go vet")), error="no"))
    yield planted("long-laps", lambda s: s.do(*files(25) * 4))
    yield subagents("subagents-stuck", [read("x.py")] * 6)


def slightly_repetitive():
    yield Session("flaky").prompt().do(TEST, error="timeout").do(TEST).do(*files(10))
    yield planted("twice-round", lambda s: s.do(*[read("x.py"), read("y.py")] * 2))


@pytest.mark.parametrize("sources", [*([source] for source in SOURCES), SOURCES], ids="+".join)
@pytest.mark.slow
def test_verdicts(product, tmp_path, sources):
    kinds = {"healthy": healthy(), "some-repetition": slightly_repetitive(), "likely-looping": looping()}
    expected = {session: verdict for verdict, sessions in kinds.items() for session in sessions}
    rows = product.on(write(tmp_path / "data", expected, sources)).rows("claude_loop_check")
    assert by_session(rows, "verdict") == {session.name: verdict for session, verdict in expected.items()}
    assert rows[0]["verdict"] == "likely-looping" and rows[-1]["verdict"] == "healthy"
    found = by_session(rows, "calls", "repetition", "error_retries", "oscillations", "top", "top_count")
    assert found["retries"] == (184, 0.02, 4, 0, "Bash npm install", 4)  # the tests had failed just before
    assert found["oscillates"] == (186, 0.02, 0, 2, "Bash git status", 3)
    assert found["tries-anything"][:3] == (184, 0, 4)  # retries, but none of them a repeat
    assert found["edit-and-test"][:4] == (180, 0, 0, 0)


@pytest.mark.parametrize("source", SOURCES)
def test_order_survives_when_every_record_has_one_time(product, tmp_path, source):
    sessions = [Session("fine", step=0).prompt().work(20), Session("stuck", step=0).do(*[TEST] * 10, error="failed")]
    rows = product.on(write(tmp_path / "data", sessions, [source])).rows("claude_loop_check")
    assert by_session(rows, "verdict", "repetition", "error_retries") == {
        "fine": ("healthy", 0, 0),
        "stuck": ("likely-looping", 0.9, 9),
    }


def test_a_reworded_description_is_the_same_command(product, tmp_path):
    session = Session("s").do(*[bash("cat out.log", description=f"Look, take {n}") for n in range(5)])
    (row,) = product.on(write(tmp_path / "data", [session], ["transcript"])).rows("claude_loop_check")
    assert (row["verdict"], row["top_count"], row["began"]) == ("likely-looping", 5, "2026-03-01T09:00:05Z")


def test_without_inputs_only_failures_tell_and_the_answer_says_so(product, tmp_path):
    sessions = [Session("fine").work(20).do(*files(30)), Session("stuck").do(*[TEST] * 4, error="failed")]
    result = product.on(write(tmp_path / "data", sessions, ["native"], without("tool_input"))).call("claude_loop_check")
    assert by_session(result["rows"], "verdict") == {"fine": "healthy", "stuck": "likely-looping"}
    assert "2 sessions, such as 'fine'" in result["notes"][-1] and "OTEL_LOG_TOOL_DETAILS" in result["notes"][-1]


@pytest.mark.parametrize("words", [1, 2])
def test_a_forwarder_that_names_only_the_tool_or_the_file(product, tmp_path, words):
    def brief(body, attributes):
        return without("claude.file_targets")(" ".join(body.split()[:words]), attributes)

    session = Session("s").prompt().work(20).do(*files(30))
    (row,) = product.on(write(tmp_path / "data", [session], ["forwarder"], brief)).rows("claude_loop_check")
    assert (row["verdict"], row["calls"]) == ("healthy", 90)


def test_plain_cases_in_the_barest_forwarder_rows(product, tmp_path):
    look, test, change = ("Read", "a.py", False), ("Bash", "npm test", False), ("Edit", "src/a.py", False)
    cases = {
        "same-call": ([test] * 10, "likely-looping"),
        "same-edit": ([look, *[change] * 10], "likely-looping"),
        "only-that-edit": ([change] * 4, "likely-looping"),
        "retried": ([("Bash", "npm test", True)] * 4, "likely-looping"),
        "retried-once": ([("Bash", "npm test", True), test], "some-repetition"),
        "a-b-a-b": ([look, test] * 2, "some-repetition"),
        "a-b-a-b-a-b": ([look, test] * 3, "likely-looping"),
        "several-edits-to-a-file": ([look, *[change] * 5, test] * 3, "healthy"),
    }
    telemetry = Telemetry()
    for name, (calls, _) in cases.items():
        for at, (tool, body, failed) in enumerate(calls):
            attributes = {"claude.session_id": name, "claude.tool_names": tool, "claude.error": str(failed).lower()}
            telemetry.log("claude-code", at, body, attributes=attributes)
    rows = product.on(telemetry.write(tmp_path / "otlp.json")).rows("claude_loop_check")
    assert by_session(rows, "verdict") == {name: verdict for name, (_, verdict) in cases.items()}
