"""The manual says what the product does."""

import json
import re
import runpy
import shlex

import pytest

from support.examples import runnable_examples
from support.product import ROOT

PACKAGE = ROOT / "_berserk_mcp"
PAGES = {path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
README, MANUAL = PAGES[ROOT / "README.md"], "\n".join(PAGES.values())
LOG = "".join(
    f"2026-03-01 09:{n // 60:02}:{n % 60:02} {'INFO ok' if n < 900 else 'ERROR disk full'}\n" for n in range(1200)
)


def test_the_tools_page_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "write_tools_page.py"))["page"]()
    assert PAGES[ROOT / "docs" / "tools.md"] == written, "run docs/write_tools_page.py"


def test_every_flag_and_variable_is_documented(product):
    source = "".join(
        path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.py"), *ROOT.glob("_berserk_mcp/**/*.py")]
    )
    names = {
        *re.findall(r'"((?:BERSERK|BZRK)_[A-Z_]*[A-Z])"', source),
        *re.findall(r"--[a-z-]+", product.run("--help").stdout),
    }
    assert len(names) > 40 and {name for name in names if f"`{name}" not in MANUAL} == set()


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert path.exists() and anchor in ["", *anchors], (page.name, target, anchor)


@pytest.mark.end_to_end
def test_the_readmes_commands_work(product):
    (product.home / "app.log").write_text(LOG)
    commands = re.findall(r"^python3 berserk_mcp\.py (.*)", README, re.MULTILINE)
    demo, counted, reported = (product.run(*shlex.split(command, comments=True)) for command in commands)
    assert [done.returncode for done in (demo, counted, reported)] == [0, 0, 0]
    assert "checkout" in demo.stdout and "pool" in demo.stdout and "| app | 300 |" in counted.stdout
    assert "disk full" in (product.home / "out.html").read_text(encoding="utf-8")


@pytest.mark.end_to_end
def test_the_readmes_client_entry_works(product):
    (product.home / "app.log").write_text(LOG)
    entry = json.loads(re.search(r"```json\n(.*?)```", README, re.DOTALL)[1])["mcpServers"]["berserk"]
    flags = [flag.replace("/var/log", "app.log") for flag in entry["args"]]
    with product.with_flags(*flags).with_env(**entry["env"]).serve() as server:
        assert "| app | 300 |" in server.tool("errors_by_service")[0]


@pytest.mark.parametrize("page", [path.name for path, text in sorted(PAGES.items()) if runnable_examples(text)])
@pytest.mark.slow
def test_a_pages_examples_print_what_it_shows(product, page):
    text = next(text for path, text in PAGES.items() if path.name == page)
    real_ids = {}
    for example in runnable_examples(text):
        done = example.run(product, real_ids)
        printed = done.stdout + done.stderr
        assert done.returncode == 0 or "--agent-report" in example.command, printed
        assert example.lines_missing_from(printed, real_ids) == [], f"{example.command}\n{printed}"


def test_the_architecture_page_names_every_folder_and_module():
    page = PAGES[ROOT / "docs" / "architecture.md"]
    folders = [f"{path.parent.relative_to(PACKAGE).as_posix()}/" for path in PACKAGE.glob("*/**/__init__.py")]
    modules = [path.name for path in [*ROOT.glob("*.py"), *PACKAGE.glob("[!_]*.py")]]
    assert "local/formats/" in folders
    assert [name for name in [*folders, *modules] if f"`{name}`" not in page] == []


def test_the_architecture_page_names_only_paths_that_exist():
    paths = re.findall(r"`([\w./-]+(?:/|\.py|\.txt))`", PAGES[ROOT / "docs" / "architecture.md"])
    assert paths and [path for path in paths if not (ROOT / path).exists() and not (PACKAGE / path).exists()] == []


def test_the_readme_leads_to_every_page():
    assert [path.name for path in ROOT.glob("docs/*.md") if f"(docs/{path.name})" not in README] == []


def test_the_example_of_a_new_tool_answers(product):
    from _berserk_mcp.core.context import Context, Services
    from _berserk_mcp.core.runner import Runner
    from _berserk_mcp.core.settings import Source, read_settings
    from _berserk_mcp.tools import inventory
    from support.otlp import Telemetry

    data = Telemetry()
    data.log({"service.name": "api", "service.version": "1.2"}, 0, "started")
    settings = read_settings(product.env, Source((str(data.write(product.home / "data.jsonl")),)))
    example = re.search(r"```python\n(.*?)```", PAGES[ROOT / "CONTRIBUTING.md"], re.DOTALL)[1]
    result = eval(example.strip(), vars(inventory)).call(Context(Services(settings, Runner(settings, 0), None)), {})
    assert [(row["service"], row["version"]) for row in result.fields["rows"]] == [("api", "1.2")]
