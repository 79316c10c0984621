import json

import pytest

from support.fake_bzrk import needs_scripts, reply, with_bzrk


def examine(product):
    done = product.run("--doctor", "--json")
    result = json.loads(done.stdout)
    return done, {row["check"]: row for row in result["rows"]}


def test_each_query_is_answered_or_empty_and_nothing_private_is_shown_or_stored(product):
    (product.home / "acme-billing.log").write_text("2026-03-01 09:00:00 ERROR payment by zoe failed\n")
    done, checks = examine(product.on("acme-billing.log"))
    assert done.returncode == 0 and {row["status"] for row in checks.values()} == {"ok", "answered", "empty"}
    assert checks["errors_by_service"]["status"] == checks["get_log_detail"]["status"] == "answered"
    assert checks["host_cpu"]["status"] == "empty" and "system.cpu.load_average.1m" in checks["host_cpu"]["detail"]
    assert {row["status"] for name, row in checks.items() if name.startswith("claude_")} == {"empty"}
    assert not any(private in done.stdout for private in ("acme", "zoe", str(product.home)))
    assert not product.config.exists()


def test_a_missing_bzrk_and_a_damaged_store_both_fail(product):
    product.config.mkdir(parents=True)
    (product.config / "learned.json").write_text("[{")
    done, checks = examine(product.with_env(BZRK_BIN=product.home / "absent"))
    failed = [row["detail"] for row in checks.values() if row["status"] == "failed"]
    assert done.returncode == 1 and checks["queries"]["status"] == "skipped"
    assert (
        len(failed) == 2 and "damaged" in failed[0] and "--local" in failed[1] and str(product.home) not in done.stdout
    )


@needs_scripts
def test_a_failed_login_is_named(product):
    rejected = "'--version' in sys.argv or print('Refresh token rejected', file=sys.stderr)"
    done, checks = examine(with_bzrk(product, rejected))
    assert (done.returncode, checks["bzrk"]["status"], checks["login"]["status"]) == (1, "ok", "failed")


@needs_scripts
@pytest.mark.slow
def test_a_query_that_the_backend_refuses_fails_with_its_reason_less_addresses(product):
    refuses = """
        if "summarize" in str(sys.argv):
            sys.exit("UnknownFunction at https://berserk.corp.example/q from 10.1.2.3")
    """
    done, checks = examine(with_bzrk(product, refuses, reply([])))
    assert done.returncode == 1 and checks["table"]["status"] == "ok"
    assert checks["top_cpu"]["status"] == "failed" and "UnknownFunction" in checks["top_cpu"]["detail"]
    assert "corp.example" not in done.stdout and "10.1.2.3" not in done.stdout
