"""diagnose names an attack, and keeps it apart from scanners, outages and a service's own wrong password."""

import json
from random import Random

import pytest

from support.incidents import answer_for
from support.otlp import iso

HOUR = 3600


def knocks(ip, start, count, user="root", pause=2):
    lines = []
    for n in range(count):
        at, client = start + pause * n, f"{ip} port {4000 + n}"
        lines += [
            (at, f"sshd[{n}]: Invalid user {user} from {client}"),
            (at + 1, f"sshd[{n}]: Failed password for invalid user {user} from {client} ssh2"),
            (at + 1, f"sshd[{n}]: Disconnected from invalid user {user} {client} [preauth]"),
        ]
    return lines


def scanners():
    random = Random(1)
    users = ("admin", "deploy", "shutdown", "test")
    visits = (knocks(f"198.51.100.{n}", n * 180, random.randint(1, 14), random.choice(users)) for n in range(80))
    return [line for visit in visits for line in visit]


def shop(error=None):
    lines = [(at, f"INFO handled request {at}") for at in range(0, 4 * HOUR, 10)]
    return lines + [(at, f"ERROR {error}") for at in range(2 * HOUR, 2 * HOUR + 900, 3) if error]


@pytest.fixture
def diagnosis(tmp_path):
    def run(question=None, **files):
        for name, lines in files.items():
            host = "gate " if name == "auth" else ""
            text = "".join(f"{iso(at)} {host}{line}\n" for at, line in sorted(lines))
            (tmp_path / f"{name}.log").write_text(text)
        return answer_for(*(tmp_path / f"{name}.log" for name in files), question=question)

    return run


def conclusion(answer):
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"].removeprefix("hypothesis-")


def test_scanners_are_no_incident_and_no_deploy(diagnosis, product, tmp_path):
    own = [(HOUR, "sudo: deploy : TTY=pts/0 ; PWD=/home/deploy ; USER=root ; COMMAND=/bin/true")]
    own += [(HOUR, "sshd[1]: pam_unix(sshd:session): session opened for user deploy(uid=1001) by (uid=0)")]
    own += [(HOUR, "systemd-logind[1]: New session 4 of user deploy.")]
    own += [(HOUR, "useradd[7]: new user: name=deploy, UID=1001, GID=1001, home=/home/deploy, shell=/bin/bash")]
    own += [(HOUR, "cron[9]: (deploy) RELOAD (crontabs/deploy)")]
    answer = diagnosis(auth=scanners() + own)
    assert not answer["incident_found"] and "soc_logins" in " ".join(answer["notes"])
    assert product.on(tmp_path / "auth.log").rows("list_changes") == []


def test_an_attack_that_stands_out_is_named_with_its_source(diagnosis):
    answer = diagnosis(auth=scanners() + knocks("203.0.113.9", HOUR + 90, 300, "deploy"), shop=shop())
    assert (*conclusion(answer), answer["onset"]) == ("sshd", "security-incident", iso(HOUR + 90))
    assert "203.0.113.9 (300 failed logins" in answer["summary"] and answer["ended"] == iso(HOUR + 689)
    assert answer["evidence"][0]["log_event_ids"]
    assert not any(words in json.dumps(answer).lower() for words in ("valid credential", "roll back", "was deployed"))


def test_many_sources_that_each_try_little_are_one_attack(diagnosis):
    crowd = [line for n in range(100) for line in knocks(f"203.0.113.{n}", HOUR + n, 3)]
    assert conclusion(diagnosis(auth=scanners() + crowd)) == ("sshd", "security-incident")


def test_an_outage_leads_and_a_break_in_is_still_told(diagnosis):
    auth = scanners() + knocks("203.0.113.9", 2 * HOUR - 30, 300)
    auth.append((2 * HOUR + 600, "sshd[1]: Accepted password for root from 203.0.113.9 port 4 ssh2"))
    files = {"auth": auth, "shop": shop("write /data/a: no space left on device")}
    answer = diagnosis(**files)
    assert conclusion(answer) == ("shop", "resource-exhaustion")
    assert "203.0.113.9" in answer["summary"] and answer["other_incidents"][0]["service"] == "sshd"
    asked = diagnosis("were we hacked?", **files)
    assert (conclusion(asked), asked["other_incidents"][0]["service"]) == (("sshd", "security-incident"), "shop")


@pytest.mark.parametrize(
    ("client", "is_quoted", "cause"),
    [
        ("10.0.0.7", False, "auth-failure"),
        ("203.0.113.9", True, "auth-failure"),
        ("203.0.113.9", False, "security-incident"),
    ],
)
def test_a_wrong_database_password_is_an_attack_only_from_a_stranger(diagnosis, client, is_quoted, cause):
    refusal = 'FATAL:  password authentication failed for user "shop"'
    database = [(at, f"[9] LOG:  checkpoint complete: wrote {at} buffers") for at in range(0, 4 * HOUR, 300)]
    database += [(at, f"[{at}] {client}(5012) shop@shop {refusal}") for at in range(2 * HOUR, 2 * HOUR + 900, 3)]
    is_inside = client.startswith("10.")
    error = f"OperationalError: connection to server failed: {refusal}" if is_quoted or is_inside else None
    answer = diagnosis(postgresql=database, shop=shop(error))
    assert (conclusion(answer)[1], answer["other_incidents"]) == (cause, [])
