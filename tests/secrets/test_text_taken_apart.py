"""The tools that split, shorten or regroup text must redact it first: a piece of a secret is no longer recognised."""

from random import Random

import pytest

from support.claude import SOURCES, Session, bash, read, without, write
from support.credentials import draw, leaks
from support.otlp import Telemetry


def leaked(product, secrets, calls):
    answers = {repr(call): repr(product.call(call[0], **call[1])) for call in calls}
    assert any("[REDACTED:" in answer for answer in answers.values())
    return [(call, secret) for call, answer in answers.items() for secret in secrets if leaks(secret, answer)]


@pytest.mark.parametrize("source", [*SOURCES, "forwarder without files"])
def test_claude_codes_commands_files_topics_and_endings(product, tmp_path, source):
    random = Random(3)
    first, second, third = secrets = [draw(random, 14) + "7" for _ in range(3)]
    session = Session("s").prompt(f"{'word ' * 10} password={first} and more")
    for _ in range(2):
        session.prompt(f'Log in with password="{first}! {second} {third}" please').reply()
    session.do(bash(f"deploy --password={first}&{second}"), bash(f"echo {'x ' * 385}; ghp_{third}{draw(random, 21)}"))
    session.do(bash(f"/opt/ghp_{third}{draw(random, 21)}/run"), read(f"a.py password={first},{second}.{third}"))
    session.do(bash("make"), error=f"{'passed ' * 200} password={first}{second} {'.' * 125}")
    change = without("claude.file_targets") if "without" in source else without()
    data = write(tmp_path / "data", [session], source.split()[:1], change)
    product = product.on(data).with_env(BERSERK_MCP_REDACT="redact")
    calls = [("claude_tools", {"by": by}) for by in ("command", "file")]
    calls += [(tool, {}) for tool in ("claude_errors", "claude_session", "claude_sessions")]
    assert leaked(product, secrets, [*calls, ("claude_sessions", {"by": "prompt"})]) == []


def test_probes_cron_jobs_packages_and_user_names(product, tmp_path):
    random, data = Random(4), Telemetry()
    secrets = [draw(random, 36) for _ in range(12)]
    for at, secret in enumerate(secrets):
        padding = "a" * 18 * at
        for line in (
            f'10.0.0.{at} - - [01/Mar/2026:09:00:00 +0000] "GET /.env?{padding}&token={secret} HTTP/1.1" 200 5',
            f"Mar  1 09:00:00 gate CRON[7]: (root) CMD (backup {padding} --password={secret})",
            f"2026-03-01 09:00:00 install a{padding}:all <none> 1+token={secret}",
            f"Mar  1 09:00:00 gate sshd[7]: Failed password for {padding} ghp_{secret} from 10.0.0.9 port 22 ssh2",
        ):
            data.log({"service.name": "syslog"}, 300 * at, line, level=None)
    product = product.on(data.write(tmp_path / "raw.jsonl")).with_env(BERSERK_MCP_REDACT="redact")
    calls = [
        ("soc_web_probes", {}),
        ("soc_privileged_activity", {}),
        ("soc_privileged_activity", {"where": "action=cron-job"}),
        ("soc_logins", {"by": "user"}),
    ]
    assert leaked(product, secrets, calls) == []
