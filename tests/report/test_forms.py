"""--diagnose on a terminal, as Markdown and as a page."""

import json
import re
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

import pytest

from support.otlp import START, iso
from support.outage import END, MARKUP, ONSET, PASSWORD, SERVICE, write_outage


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def test_the_demo_names_the_pool_and_clears_the_deploy(product):
    done = product.run("--demo", "--diagnose", "--report", "demo.html")
    lines, page = done.stdout.splitlines(), Page(product.home / "demo.html")
    assert done.returncode == 0 and lines[2] == "Root cause: checkout" and "connection pool" in lines[3]
    assert len(lines) < 60 and re.search(r"coincident +catalog +it was deployed", done.stdout)
    assert "submit_evidence" not in done.stdout + page.text
    assert page.values("class").count("chart") == 2 and "1. checkout" in page.text
    assert "Every line that the trace logged" in page.text
    assert {link[1:] for link in page.values("href")} <= set(page.values("id"))


def test_log_text_cannot_move_the_cursor_or_forge_a_line(outage):
    done = outage.with_env(COLUMNS=100, BERSERK_MCP_REDACT="off").run("--diagnose")
    lines = done.stdout.split("\n")
    assert done.returncode == 0 and all(line.isprintable() for line in lines) and r"\x1b[2J" in done.stdout
    assert [line for line in lines if line.startswith("Root cause")] == [f"Root cause: {SERVICE}"]
    assert max(map(len, lines[1:])) <= 100 and PASSWORD[:6] not in done.stdout
    bars, marker = next(pair for pair in zip(lines, lines[1:]) if pair[0].startswith("  errors"))
    rise = re.search("[▂-█]", bars).start()
    assert abs(marker.index("^") - rise) <= 1 and (rise - 11) / len(re.findall("[▁-█]", bars)) == pytest.approx(
        0.75, abs=0.03
    )


def test_json_is_the_tools_answer(outage):
    printed, called = json.loads(outage.run("--diagnose", "--json").stdout), outage.call("diagnose")
    assert printed["incident_found"] and {**printed, "session_id": None} == {**called, "session_id": None}


def test_the_page_keeps_log_text_as_text_and_links_to_the_viewer(outage):
    template = 'https://logs.example/q?s={service}&from={since_ms}&to={until}&raw={"a": 1}'
    user = outage.with_env(BERSERK_MCP_LOG_URL=template, BERSERK_MCP_REDACT="off")
    assert user.run("--diagnose", "why <u>?", "--report", "Out.HTML").stdout.endswith("Wrote Out.HTML\n")
    page = Page(outage.home / "Out.HTML")
    assert {tag for tag, _ in page.tags}.isdisjoint({"script", "img", "i", "u", "link"})
    assert MARKUP in page.text and "why <u>?" in page.text and PASSWORD[:6] not in page.text
    assert f"order {ONSET} placed" in page.text and f"order {ONSET + 2} placed" in page.text
    queries = [parse_qs(urlsplit(url).query) for url in page.values("href") if url.startswith("https://logs.example/")]
    since = (int(START.timestamp()) + ONSET + 1 - 300) * 1000
    assert {"s": [SERVICE], "from": [str(since)], "to": [iso(ONSET + 301)], "raw": ['{"a": 1}']} in queries


def test_markdown_escapes_or_fences_log_text(outage):
    user = outage.with_env(BERSERK_MCP_LOG_URL="https://logs.example/trace/{trace_id}")
    assert user.run("--diagnose", "--report", "out.md").returncode == 0
    text = (outage.home / "out.md").read_text(encoding="utf-8")
    prose = re.sub(r"(?ms)^(`{3,})\w+\n.*?^\1$", "", text)
    assert MARKUP in text and PASSWORD[:6] not in text and "\x1b" not in text
    assert "<" not in re.sub(r"\\.", "", prose) and r"\<b\>\*now\*" in prose and "\nRoot cause: forged" not in text
    headings = {heading.lower().replace(" ", "-") for heading in re.findall(r"(?m)^### (.*)", prose)}
    assert {"e1", "lines-1"} <= set(re.findall(r"\]\(#(.*?)\)", prose)) <= headings
    assert "logs.example" not in text  # no line has a trace


@pytest.mark.parametrize(("flags", "verdict"), [([], "No incident found"), (["--since", "1h"], "No telemetry")])
def test_calm_and_empty_data_are_different_answers(product, tmp_path, flags, verdict):
    done = product.on(write_outage(tmp_path / "calm.jsonl", END)).run("--diagnose", *flags, "--report", "out.html")
    assert done.returncode == 0 and f"\n{verdict}\n" in done.stdout and "Timeline" not in done.stdout
    assert verdict in Page(product.home / "out.html").text


@pytest.mark.parametrize(
    ("report", "template", "complaint"),
    [
        ("out.pdf", "", ".md or .html"),
        ("", "", ".md or .html"),
        ("missing/out.md", "", "no folder"),
        ("folder.html", "", "is a folder"),
        ("out.md", "javascript:alert(1)", "http://"),
        ("out.md", "https://{service}.example/", "fixed host"),
        ("out.md", "https://logs.example/{servce}", "{servce}"),
        ("out.md", f"https://logs.example/?password={PASSWORD}", "a secret"),
    ],
)
def test_bad_usage_is_refused_before_any_work(product, outage_file, report, template, complaint):
    (product.home / "folder.html").mkdir()
    done = product.on(outage_file).with_env(BERSERK_MCP_LOG_URL=template).run("--diagnose", "--report", report)
    assert (done.returncode, done.stdout) == (2, "") and complaint in done.stderr and PASSWORD not in done.stderr
    assert [path.name for path in product.home.iterdir()] == ["folder.html"]


def test_a_failed_write_still_prints_the_diagnosis_and_keeps_the_old_file(outage):
    old = outage.home / f"{'x' * 250}.md"  # the draft's name is longer than a name can be
    old.write_text("an earlier report")
    done = outage.run("--diagnose", "--report", old.name)
    assert done.returncode == 1 and "was not written" in done.stdout and f"Root cause: {SERVICE}" in done.stdout
    assert old.read_text() == "an earlier report" and "Wrote" not in done.stdout


def test_a_report_saved_beside_the_logs_is_not_read_as_one(product):
    write_outage(product.home / "outage.jsonl")
    first, second = (product.on(".").run("--diagnose", "--report", "out.html").stdout for _ in range(2))
    assert first.partition("Root cause")[2] == second.partition("Root cause")[2] != "" and "Not loaded" in second
    named = product.on(".", "out.html").call("list_services")
    assert len(named["rows"]) == 2 and "Not loaded" not in str(named["warnings"])


def test_an_unknown_cause_is_shown_as_open_and_with_no_confidence(product):
    lines = (f"{iso(at)} {'ERROR the frobnicator sulks' if at >= ONSET else 'INFO ok'}\n" for at in range(END))
    (product.home / "app.log").write_text("".join(lines))
    printed = product.on("app.log").run("--diagnose").stdout
    assert "not settled: app" in printed and "Still open" in printed and "Confidence" not in printed
