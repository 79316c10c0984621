"""soc_privileged_activity: each event is one row, however many lines it writes."""

import json
import re

import pytest

from support.otlp import Telemetry, iso

SUDO = "TTY=pts/0 ; PWD=/home/ana ; USER=root ; COMMAND="
EVENTS = {
    ("ana", "sudo", "as root: /bin/ls /root", 3): [
        f"sudo:      ana : {SUDO}/bin/ls /root",
        "sudo: pam_unix(sudo:session): session opened for user root(uid=0) by ana(uid=1000)",
        f"sudo: message repeated 2 times: [      ana : {SUDO}/bin/ls /root]",
    ],
    ("eve", "sudo-refused", "as root: /bin/sh (user NOT in sudoers)", 1): [
        f"sudo: eve : user NOT in sudoers ; {SUDO}/bin/sh"
    ],
    ("ana", "su", "as root", 1): [
        "su[4]: (to root) ana on pts/0",
        "su[4]: pam_unix(su-l:session): session opened for user root(uid=0) by ana(uid=1000)",
    ],
    ("ana", "su", "as git", 1): [
        "su[4]: Successful su for git by root",
        "su[4]: pam_unix(su:session): session opened for user git by ana(uid=0)",
    ],
    ("bob", "su", "as ops", 1): [
        "su[4]: (to ops) bob on none",
        "su[4]: pam_unix(su:session): session opened for user ops(uid=0) by (uid=1003)",
    ],
    ("root", "su", "as news", 1): ["su(pam_unix)[4]: session opened for user news by (uid=0)"],
    ("eve", "su-refused", "as root", 1): [
        "su[5]: pam_unix(su:auth): authentication failure; logname=eve uid=1001 tty=pts/1 ruser=eve rhost=  user=root",
        "su[5]: FAILED SU (to root) eve on pts/1",
    ],
    ("", "account-created", "x: UID=0, GID=0, home=/x, shell=/bin/sh", 1): [
        "useradd[6]: new user: name=x, UID=0, GID=0, home=/x, shell=/bin/sh, from=/dev/pts/0"
    ],
    ("", "group-member-added", "x to sudo", 1): [
        "usermod[7]: add 'x' to group 'sudo'",
        "usermod[7]: add 'x' to shadow group 'sudo'",
    ],
    ("root", "group-member-removed", "x from adm", 1): ["gpasswd[8]: user x removed by root from group adm"],
    ("", "password-changed", "x", 1): ["passwd[9]: pam_unix(passwd:chauthtok): password changed for x"],
    ("", "account-deleted", "x", 1): ["userdel[10]: delete user 'x'", "shop[11]: delete user 'customer7'"],
}
ROUTINE = [
    "CRON[1]: pam_unix(cron:session): session opened for user root(uid=0) by (uid=0)",
    "sshd(pam_unix)[2]: session opened for user test by (uid=509)",
]


def facts(rows):
    return [(row["user"], row["action"], row["detail"], row["count"]) for row in rows]


def test_each_event_is_one_row_newest_first(auth_log):
    lines = [(60 * n + place, line) for n, event in enumerate(EVENTS.values()) for place, line in enumerate(event)]
    product = auth_log([*lines, *enumerate(ROUTINE)])
    rows = product.rows("soc_privileged_activity")
    assert facts(rows) == list(reversed(EVENTS))
    assert {row["host"] for row in rows} == {"gate"}
    assert "delete user 'x'" in json.dumps(product.call("get_log_detail", log_event_id=rows[0]["log_event_id"]))
    refused = product.rows("soc_privileged_activity", where="user=eve action!=su-*")
    assert [row["action"] for row in refused] == ["sudo-refused"]


def test_routine_does_not_crowd_out_an_old_change(auth_log):
    routine = [(n + 10, f"sudo: ana : {SUDO}/bin/cat /var/log/{n}") for n in range(200)]
    answer = auth_log([(0, "usermod[7]: add 'x' to group 'sudo'"), *routine]).call("soc_privileged_activity")
    assert answer["truncated"] and answer["actions"] == {"sudo": 200, "group-member-added": 1}
    assert [answer["rows"][place]["time"] for place in (0, -1)] == [iso(209), iso(0)]


def test_windows_events_by_their_data_and_by_their_message(product):
    subject = "\r\n\r\nSubject:\r\n\tSecurity ID:\t\tS-1-5-21-1\r\n\tAccount Name:\t\tana\r\n\r\n"
    added = "Member:\r\n\tSecurity ID:\t\tCORP\\x\r\n\tAccount Name:\t\t-\r\n\r\n"
    added += "Group:\r\n\tGroup Name:\t\tRemote Desktop Users"
    events = [
        {"EventID": 4720, "SubjectUserName": "ana", "TargetUserName": "x"},
        {"EventID": 4728, "SubjectUserName": "ana", "TargetUserName": "Domain Admins", "MemberName": "CN=x,DC=corp"},
        {"EventID": 4672, "SubjectUserName": "SYSTEM"},
        {
            "Id": 4724,
            "Message": f"An attempt was made to reset a password.{subject}Target Account:\r\n\tAccount Name:\t\tx",
        },
        {"Id": 4732, "Message": f"A member was added to a security-enabled local group.{subject}{added}"},
        {"id": 4720, "message": "user ordered a book"},
    ]
    path = product.home / "security.json"
    path.write_text("".join(json.dumps({"time": iso(at), **event}) + "\n" for at, event in enumerate(events)))
    assert facts(product.on(path).rows("soc_privileged_activity")) == [
        ("ana", "group-member-added", "CORP\\x to Remote Desktop Users", 1),
        ("ana", "password-changed", "x", 1),
        ("ana", "group-member-added", "CN=x,DC=corp to Domain Admins", 1),
        ("ana", "account-created", "x", 1),
    ]


def test_cron_jobs_are_listed_when_asked_for(auth_log):
    lines = [(3600 * n, "CRON[1]: (root) CMD (   cd / && run-parts /etc/cron.hourly)") for n in range(5)]
    lines += [(9000, "crontab[2]: (root) REPLACE (www)"), (9001, "crontab[3]: (root) LIST (www)")]
    lines += [(at, "CROND[4]: (www) CMD (/tmp/.x)") for at in (9060, 9120)]
    product = auth_log(lines)
    assert facts(product.rows("soc_privileged_activity")) == [
        ("root", "crontab-changed", "that of www was replaced", 1)
    ]
    jobs = product.rows("soc_privileged_activity", where="action=cron-job")
    assert [(row["user"], row["detail"], row["count"], row["first_seen"]) for row in jobs] == [
        ("root", "cd / && run-parts /etc/cron.hourly", 5, iso(0)),
        ("www", "/tmp/.x", 2, iso(9060)),
    ]


PACKAGE_LOGS = {
    "dpkg.log": [
        "2026-03-01 10:00:00 install libnl:amd64 <none> 3.7",
        "2026-03-01 10:00:00 status installed libnl:amd64 3.7",
        "2026-03-01 10:00:09 install socat:amd64 <none> 1.7.4-2",
        "2026-03-01 11:00:00 upgrade openssh-server:amd64 1:9.2p1-2 1:9.2p1-3",
        "2026-03-01 11:00:00 upgrade tzdata:all 2025a 2025b",
        "2026-03-01 12:00:00 remove tree:amd64 2.1 <none>",
        "2026-03-01 12:00:01 purge tree:amd64 2.1 <none>",
    ],
    "dnf.rpm.log": [
        "2026-03-01T13:00:00+0000 SUBDEBUG Upgrade: bash-5.1.8-9.el9.x86_64",
        "2026-03-01T13:00:01+0000 SUBDEBUG Upgraded: bash-5.1.8-6.el9.x86_64",
    ],
    "pacman.log": [
        "[2026-03-01T14:00:00+0000] [ALPM] installed htop (3.3.0-1)",
        "[2026-03-01 16:00] [PACMAN] removed vi (1:05-4)",
    ],
    "yum.log": ["Mar 01 17:00:00 Erased: httpd-tools"],
    "shop.log": [
        "2026-03-01 15:00:00 INFO Updated: cart-7",
        "2026-03-01 15:00:01 INFO removed item (3)",
        "2026-03-01 15:00:02 INFO Erased: cart",
    ],
}


@pytest.mark.parametrize("as_raw_lines", [False, True])
def test_the_packages_of_one_run_are_one_row(product, as_raw_lines):
    folder, data = product.home / "log", Telemetry()
    folder.mkdir()
    for name, lines in PACKAGE_LOGS.items():
        (folder / name).write_text("\n".join(lines) + "\n")
        for line in lines:
            data.log({"service.name": "files"}, 3600 * int(re.search(r"(\d\d):", line)[1]), line, level=None)
    product = product.on(data.write(product.home / "raw.jsonl") if as_raw_lines else folder).with_env(TZ="UTC")
    assert facts(product.rows("soc_privileged_activity")) == [
        ("", "package-removed", "httpd-tools", 1),
        ("", "package-removed", "vi 1:05-4", 1),
        ("", "package-installed", "htop 3.3.0-1", 1),
        ("", "package-upgraded", "bash-5.1.8-9.el9", 1),
        ("", "package-removed", "tree 2.1", 1),
        ("", "package-upgraded", "openssh-server 1:9.2p1-2 -> 1:9.2p1-3, tzdata 2025a -> 2025b", 2),
        ("", "package-installed", "socat 1.7.4-2, libnl 3.7", 2),
    ]
    (row,) = product.rows("soc_privileged_activity", keyword="openssh", where="action=package-*")
    assert row["detail"] == "openssh-server 1:9.2p1-2 -> 1:9.2p1-3"
