import pytest

import berserk_mcp

pytestmark = pytest.mark.end_to_end


def test_version(product):
    assert product.run("--version").stdout == f"berserk-mcp {berserk_mcp.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--call", "errors_by_servce"], "Did you mean errors_by_service"),
        (["--call", "list_hosts", "since"], "KEY=VALUE"),
        (["--call", "list_hosts", "--since", "1h"], "write since=VALUE"),
        (["--json"], "--json goes with"),
        (["--demo", "--local", "app.log"], "not both"),
        (["--tz", "UTC"], "go with --local"),
        (["--worker", "--doctor"], "not allowed with"),
        (["--http", "eighty"], "HOST:PORT"),
    ],
)
def test_bad_usage_exits_2(product, arguments, said):
    done = product.run(*arguments)
    assert (done.returncode, done.stdout) == (2, "") and said in done.stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BERSERK_MCP_ROLE", "admin"),
        ("BERSERK_MCP_REDACT", "yes"),
        ("BERSERK_MCP_REDACT_PII", "email,phone"),
        ("BERSERK_MCP_READ_ONLY", "maybe"),
        ("BERSERK_MCP_TOOLS", "top_cpus"),
        ("BERSERK_MCP_LEARNED_PATH", "learned.json"),
        ("BERSERK_MCP_LEARNED_PATH", "/a/../learned.json"),
        ("BERSERK_MCP_PRIMERS_DIR", "/no/such/folder"),
        ("BERSERK_TABLE", "a | take 1"),
        ("BZRK_TIMEOUT", "0"),
        ("BZRK_TIMEOUT", "nan"),
        ("BZRK_PROFILE", "--help"),
    ],
)
def test_a_bad_variable_stops_the_start_and_is_named(product, name, value):
    done = product.with_env(**{name: value}).run()
    assert done.returncode == 2 and name in done.stderr and "Traceback" not in done.stderr


def test_a_tool_error_exits_1_on_stderr(product):
    done = product.run("--call", "list_hosts", "sinse=1h")
    assert (done.returncode, done.stdout) == (1, "") and "Did you mean 'since'?" in done.stderr


def test_a_missing_file_is_named_once(product):
    done = product.on("absent.log").run("--call", "list_hosts")
    assert (done.returncode, done.stdout, done.stderr.count("absent.log")) == (1, "", 1)
    assert "absent.log" in product.on("absent.log").error("list_hosts")


def test_stray_modules_in_the_current_folder_are_not_imported(product):
    (product.home / "sqlite3.py").write_text("raise SystemExit('stray')")
    (product.home / "app.log").write_text("2026-03-01 09:00:00 ERROR boom\n")
    assert product.on("app.log").rows("errors_by_service")[0]["errors"] == 1


def test_every_demo_answer_says_that_it_is_demo_data(product):
    assert product.with_flags("--demo").run("--call", "list_hosts").stdout.startswith("demo data")
