"""What a user asks first: what did I work on, in which project, with which commands, and what stopped it."""

import pytest

from _berserk_mcp.claude_code.commands import commands_in
from support.claude import OPUS, Session, bash, by_session, edit, read, write
from support.otlp import iso

DAY = 86_400


def in_folder(session, folder, first_line=0):
    for line in session.lines[first_line:]:
        line["cwd"] = folder
    return session


def test_projects_of_one_name_stay_apart_and_a_change_of_folder_makes_no_new_one(product, tmp_path):
    acme = in_folder(Session("acme").prompt().do(read("a")), "/work/acme/api")
    zen = in_folder(Session("zen").prompt().do(read("a"), read("b")), "C:\\work\\zen\\api")
    shop = Session("shop").prompt().do(bash("cd src"))
    shop.now = 20 * DAY
    in_folder(shop.prompt().do(read("a"), read("b")), "/home/dev/shop/src", first_line=3)
    product = product.on(write(tmp_path / "data", [acme, zen, shop], ["transcript"]))

    def requests(**arguments):
        return {row["value"]: row["requests"] for row in product.rows("claude_spend", **arguments)}

    assert requests() == {"acme/api": 1, "zen/api": 2, "shop": 3}
    assert requests(since=iso(19 * DAY), until=iso(21 * DAY)) == {"shop": 2}
    assert requests(project="API") == {"acme/api": 1, "zen/api": 2}
    assert requests(project="/work/acme/api", by="month") == {iso(0)[:7]: 1}
    assert sorted(requests(project="shop", by="week").values()) == [1, 2]
    assert "acme/api, shop, zen/api" in product.error("claude_spend", project="hop")


@pytest.mark.parametrize("source", ["transcript", "native"])
def test_a_session_is_known_by_its_first_prompt_and_a_break_is_no_work(product, tmp_path, source):
    session = Session("s", OPUS).prompt("<command-name>/model</command-name>").prompt("Fix the VAT rounding bug")
    session.do(read("tax.py"))
    session.now += 2 * 3600
    session.prompt("And the changelog").do(edit("log.md", "a", "b"))
    product = product.on(write(tmp_path / "data", [session], [source]))
    for tool in ("claude_sessions", "claude_loop_check", "claude_token_burn"):
        assert by_session(product.rows(tool), "topic") == {"s": "Fix the VAT rounding bug"}
    later = product.rows("claude_spend", by="session", since=iso(3600), until=iso(DAY))
    assert [row["topic"] for row in later] == ["And the changelog"]
    (fit,) = product.rows("claude_model_fit")
    assert fit["verdict"] == "overpowered" and fit["working_s"] < 10 and fit["duration_s"] > 7200
    found = product.call("claude_search", term="bug vat")
    assert [row["body"] for row in found["rows"]] == ["Fix the VAT rounding bug"] and "words" in found["notes"][0]


def test_a_busy_session_does_not_hide_the_others_that_match(product, tmp_path):
    old, busy = Session("old").prompt("Set up Stripe"), Session("busy", start=100)
    for n in range(45):
        busy.prompt(f"stripe {n}")
    found = product.on(write(tmp_path / "data", [old, busy], ["transcript"])).call("claude_search", term="stripe")
    assert by_session(found["sessions"], "matches") == {"busy": 45, "old": 1}


@pytest.mark.parametrize("source", ["transcript", "native"])
def test_failures_are_counted_by_cause_and_show_how_they_end(product, tmp_path, source):
    secret = "hunter" + "2x9Qp"
    output = f"Exit code 1\n{'test passed ' * 300} password={secret} {'.' * 100}\nFAILED test_vat: 0 != 19"
    session = Session("s").prompt().do(bash("cd app && pytest -q"), bash("pytest -x"), error=output)
    session.do(edit("a.py", "x", "y"), error="The user doesn't want to proceed with this tool use.")
    session.prompt("[Request interrupted by user for tool use]").do(edit("a.py", "x", "z"), read("a.py"))
    session.api_error("API Error: 529 Overloaded")
    product = product.on(write(tmp_path / "data", [session], [source])).with_env(BERSERK_MCP_REDACT="redact")
    answer = product.call("claude_errors")
    assert answer["causes"] == {"Bash failed": 2, "rejected": 1, "API error 529": 1}
    assert answer["interruptions"] == (1 if source == "transcript" else None)
    for body in (answer["rows"][-1]["body"], product.call("claude_session")["failures"][-1]["body"]):
        assert body.startswith("Exit code 1") and body.endswith("0 != 19") and secret[3:] not in body
    assert product.rows("claude_tools", by="command")[0] == {"command": "pytest", "uses": 2, "errors": 2}
    assert product.rows("claude_tools", by="file") == [{"file": "/repo/a.py", "uses": 3, "errors": 1, "edits": 1}]


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("cd web && TOKEN='a b' npm run build -- --watch 2>&1 | tail -5", {"cd", "npm run build", "tail"}),
        ('git commit -m "fix; then \\"test\\" | push" && git push origin main', {"git commit", "git push"}),
        ("python3 -m pytest tests/ &> out; grep -E 'a|b' out # rm; ls", {"python3 -m pytest", "grep"}),
        ("for f in $(ls | sort); do (wc -l $f); done", {"wc"}),
        ("docker compose up -d || echo 'cut sho", {"docker compose up", "echo"}),
    ],
)
def test_the_commands_on_a_line(line, commands):
    assert commands_in(line) == commands


def test_a_here_document_holds_no_commands(product, tmp_path):
    session = Session("s").prompt().do(bash("cat > a.sh <<'E'\nrm -rf /\nE", description="Write it"))
    rows = product.on(write(tmp_path / "data", [session], ["transcript"])).rows("claude_tools", by="command")
    assert [row["command"] for row in rows] == ["cat"]
