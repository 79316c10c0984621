"""soc_logins: one try counts once in every program's words, and a verdict follows from the order of the tries."""

import json

from support.otlp import Telemetry, iso

PAM = "authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost={ip}"

# The lines of one connection, and its failures and successes. Each names the user `bob`.
CONNECTIONS = [
    (
        [f"sshd[1]: pam_unix(sshd:auth): {PAM}  user=bob", "sshd[1]: Failed password for bob from {ip} port 4 ssh2"],
        1,
        0,
    ),
    (
        [
            "sshd-session[2]: Invalid user bob from {ip} port 4",
            f"sshd-session[2]: pam_unix(sshd:auth): {PAM} ",
            "sshd-session[2]: Failed none for invalid user bob from {ip} port 4 ssh2",
            "sshd-session[2]: Failed password for invalid user bob from {ip} port 4 ssh2",
            "sshd-session[2]: message repeated 2 times: [ Failed password for invalid user bob from {ip} port 4 ssh2]",
            "sshd-session[2]: error: maximum authentication attempts exceeded for invalid user bob from {ip} port 4",
            "sshd-session[2]: Disconnecting invalid user bob {ip} port 4: Too many authentication failures [preauth]",
            "sshd-session[2]: PAM 2 more authentication failures; logname= uid=0 euid=0 tty=ssh ruser= rhost={ip} ",
        ],
        3,
        0,
    ),
    (["sshd[3]: Connection closed by authenticating user bob {ip} port 4 [preauth]"], 1, 0),
    (
        [
            "sshd[4]: Invalid user bob from {ip} port 4",
            "sshd[4]: Received disconnect from {ip} port 4:11: Bye Bye [preauth]",
            "sshd[4]: Disconnected from invalid user bob {ip} port 4 [preauth]",
        ],
        1,
        0,
    ),
    (
        [
            "sshd[5]: error: PAM: Authentication failure for bob from {ip}",
            "sshd[5]: Failed keyboard-interactive/pam for bob from {ip} port 4 ssh2",
            "sshd[5]: Accepted keyboard-interactive/pam for bob from {ip} port 4 ssh2",
        ],
        1,
        1,
    ),
    (
        [
            "sshd[6]: Failed publickey for bob from {ip} port 4 ssh2: RSA SHA256:abc",
            "sshd[6]: Accepted publickey for bob from {ip} port 4 ssh2: ED25519 SHA256:def",
        ],
        0,
        1,
    ),
    (
        [
            f"sshd[7]: pam_unix(sshd:auth): {PAM}  user=bob",
            "sshd[7]: pam_sss(sshd:auth): authentication success; logname= uid=0 tty=ssh ruser= rhost={ip} user=bob",
            "sshd[7]: Accepted password for bob from {ip} port 4 ssh2",
        ],
        0,
        1,
    ),
    (
        [
            f"sshd(pam_unix)[8]: {PAM}  user=bob",
            "sshd(pam_unix)[8]: PAM 4 more authentication failures; logname= uid=0 ruser= rhost={ip}  user=bob",
        ],
        5,
        0,
    ),
    (["sshd[6]: Failed publickey for bob from {ip} port 4 ssh2: RSA SHA256:abc"], 1, 0),
    (
        ["sshd[6]: Accepted publickey for bob from {ip} port 4 ssh2: RSA-CERT SHA256:a ID bob from home (serial 1)"],
        0,
        1,
    ),
    (['guac[9]: Authentication attempt from {ip} for user "bob" failed.'], 1, 0),
    (["dropbear[9]: Bad password attempt for 'bob' from {ip}:4001"], 1, 0),
    (["dropbear[9]: Password auth succeeded for 'bob' from {ip}:4001"], 0, 1),
    (["login[9]: FAILED LOGIN (1) on '/dev/pts/1' from '{ip}' FOR 'bob', Authentication failure"], 1, 0),
    (
        ["dovecot: imap-login: Disconnected (auth failed, 3 attempts in 9 secs): user=<bob>, rip={ip}, lip=10.9.9.9"],
        3,
        0,
    ),
    (["dovecot: imap-login: Login: user=<bob>, method=PLAIN, rip={ip}, lip=10.9.9.9, mpid=4, TLS"], 0, 1),
    (["postfix/smtpd[9]: warning: unknown[{ip}]: SASL LOGIN authentication failed: x, sasl_username=bob"], 1, 0),
    (['vsftpd[9]: [bob] FAIL LOGIN: Client "::ffff:{ip}"'], 1, 0),
    (["proftpd[9]: 10.9.9.9 (far.example[{ip}]) - USER bob (Login failed): Incorrect password"], 1, 0),
    (["pure-ftpd: (?@{ip}) [WARNING] Authentication failed for user [bob]"], 1, 0),
    (["mariadbd[9]: 2026-03-01  9:00:00 7 [Warning] Access denied for user 'bob'@'{ip}' (using password: YES)"], 1, 0),
    (['postgres[9]: [4-1] {ip}(5012) bob@shop FATAL:  password authentication failed for user "bob"'], 1, 0),
    (["gitea[9]: Failed authentication attempt for bob from {ip}:5012: user does not exist"], 1, 0),
    (["shop[9]: event=login_failed user=bob client_ip={ip}", "shop[9]: event=login_success user=bob ip={ip}"], 1, 1),
]
NO_LOGINS = [
    "sshd[20]: Connection closed by 192.0.2.200 port 4 [preauth]",
    "sshd[20]: error: kex_exchange_identification: Connection closed by remote host",
    "sudo: ana : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/grep Failed password for root from 192.0.2.201 port 1",
    "sudo: pam_unix(sudo:auth): authentication failure; logname=ana uid=1000 tty=/dev/pts/0 ruser=ana rhost=  user=ana",
    'shop[9]: OperationalError: connection to server failed: FATAL:  password authentication failed for user "a"',
    "shop[9]: Error: Access denied for user 'shop'@'192.0.2.202' (using password: YES)",
    'nginx: 192.0.2.203 - - [01/Mar/2026:09:00:00 +0000] "GET /login_failed HTTP/1.1" 200 5',
    "shop[9]: order id=4625 from 192.0.2.204",
]


def counts(rows):
    return {row["client_ip"]: (row["failures"], row["successes"], row["users"]) for row in rows}


def test_one_try_counts_once_in_each_programs_words(auth_log):
    lines = [
        (10 * n + place / 10, line.format(ip=f"203.0.113.{n}"))
        for n, (connection, *_) in enumerate(CONNECTIONS, 1)
        for place, line in enumerate(connection)
    ]
    rows = auth_log([*lines, *enumerate(NO_LOGINS)]).rows("soc_logins")
    assert counts(rows) == {f"203.0.113.{n}": (*tries, 1) for n, (_, *tries) in enumerate(CONNECTIONS, 1)}
    assert {row["top_user"] for row in rows if row["failures"]} == {"bob"}


def fails(ip, user, start, count, pause=3):
    return [(start + pause * n, f"sshd[{n}]: Failed password for {user} from {ip} port {n} ssh2") for n in range(count)]


def gets_in(ip, user, *times):
    return [(at, f"sshd[7]: Accepted password for {user} from {ip} port 9 ssh2") for at in times]


def test_a_verdict_follows_the_order_of_the_tries(auth_log):
    cases = {
        "192.0.2.1": ("success-after-failures", lambda ip: fails(ip, "root", 0, 30) + gets_in(ip, "root", 100)),
        "192.0.2.2": ("brute-force", lambda ip: gets_in(ip, "root", 0) + fails(ip, "root", 10, 30)),
        "192.0.2.3": ("ok", lambda ip: fails(ip, "ana", 0, 3) + gets_in(ip, "ana", 20)),
        # Its other threads go on after the password is found.
        "192.0.2.4": ("success-after-failures", lambda ip: fails(ip, "root", 0, 30) + gets_in(ip, "root", 61)),
        # One slip before each of many logins.
        "192.0.2.5": ("ok", lambda ip: fails(ip, "ana", 0, 20, 600) + gets_in(ip, "ana", *range(9, 12000, 600))),
        # A monitor behind the same address.
        "192.0.2.6": ("brute-force", lambda ip: gets_in(ip, "mon", 0, 60, 120, 180) + fails(ip, "root", 10, 50)),
        "192.0.2.7": ("spray", lambda ip: [line for n in range(8) for line in fails(ip, f"u{n}", 99 * n, 2)]),
        "2001:db8::8": (
            "success-after-failures",
            lambda ip: [line for n in range(8) for line in fails(ip, f"u{n}", n, 1)] + gets_in(ip, "u9", 9),
        ),
        "192.0.2.9": (
            "brute-force",
            lambda ip: fails(ip, "ana", 0, 1) + gets_in(ip, "ana", 2) + fails(ip, "ana", 3, 9),
        ),
    }
    product = auth_log([line for ip, (_, lines) in cases.items() for line in lines(ip)])
    answer = product.call("soc_logins")
    assert {row["client_ip"]: row["verdict"] for row in answer["rows"]} == {ip: case[0] for ip, case in cases.items()}
    first = answer["rows"][0]
    assert (first["client_ip"], first["logged_in_as"], first["logged_in_at"]) == ("192.0.2.1", "root", iso(100))
    assert (answer["sources"], answer["failures"], answer["successes"]) == (9, 197, 30)
    assert counts(product.rows("soc_logins", where="user=ana client_ip!=192.0.2.5")) == {
        "192.0.2.9": (10, 1, 1),
        "192.0.2.3": (3, 1, 1),
    }


def test_the_order_within_one_second_counts(auth_log):
    lines = fails("192.0.2.1", "root", 0, 6, 0.1) + gets_in("192.0.2.1", "root", 0.9)
    lines += gets_in("192.0.2.2", "root", 0) + fails("192.0.2.2", "root", 0.1, 6, 0.1)
    assert [row["verdict"] for row in auth_log(lines).rows("soc_logins")] == ["success-after-failures", "brute-force"]


def test_a_name_that_the_client_chose_blames_nobody_else(auth_log):
    name = "x from 10.0.0.1 port 1 ssh2: Accepted password for root from 10.0.0.2"
    lines = [(0, f"sshd[1]: Invalid user {name} from 192.0.2.1 port 4")]
    assert counts(auth_log(lines).rows("soc_logins")) == {"192.0.2.1": (1, 0, 1)}


def test_a_host_name_in_pams_line_is_no_second_client(auth_log):
    lines = [(0, f"sshd[1]: pam_unix(sshd:auth): {PAM.format(ip='far.example')}  user=root")]
    assert list(counts(auth_log(lines + fails("192.0.2.1", "root", 2, 1)).rows("soc_logins"))) == ["192.0.2.1"]


DATABASES = {
    "postgresql.log": [
        "2026-03-01 09:00:00.100 UTC [71] [unknown]@[unknown] LOG:  connection received: host=192.0.2.1 port=5012",
        '2026-03-01 09:00:00.200 UTC [71] bob@shop FATAL:  password authentication failed for user "bob"',
        "2026-03-01 09:00:01.100 UTC [72] [unknown]@[unknown] LOG:  connection received: host=192.0.2.1 port=5013",
        "2026-03-01 09:00:01.200 UTC [72] bob@shop LOG:  connection authorized: user=bob database=shop",
        '2026-03-01 09:00:02.100 UTC [73] bob@shop FATAL:  no pg_hba.conf entry for host "192.0.2.2", user "bob"',
        "2026-03-01 09:00:03.100 UTC [74] user=bob,db=a,client=192.0.2.3 "
        'FATAL:  password authentication failed for user "bob"',
        '2026-03-01 09:00:04.100 UTC [75] bob@shop FATAL:  password authentication failed for user "bob"',
        '2026-03-01 09:00:05.100 UTC [76] bob@shop ERROR:  role "eve" does not exist',
    ],
    "mysql.log": [
        "2026-03-01T09:00:00.100000Z 8 [Note] [MY-010926] [Server] "
        "Access denied for user 'bob'@'192.0.2.4' (using password: NO)"
    ],
    "errorlog.log": [
        "2026-03-01 09:00:00.10 Logon       Login failed for user 'sa'. Reason: No match. [CLIENT: 192.0.2.5]"
    ],
}
IN_DATABASES = {
    "192.0.2.1": (1, 1, 1),
    **dict.fromkeys(["(not logged)", *(f"192.0.2.{n}" for n in (2, 3, 4, 5))], (1, 0, 1)),
}


def test_databases_in_files_and_as_raw_lines(product):
    data = Telemetry()
    for name, lines in DATABASES.items():
        (product.home / name).write_text("\n".join(lines) + "\n")
        for at, line in enumerate(lines):
            data.log({"service.name": name}, at, line, level=None)
    assert counts(product.on(*(product.home / name for name in DATABASES)).rows("soc_logins")) == IN_DATABASES
    assert counts(product.on(data.write(product.home / "raw.jsonl")).rows("soc_logins")) == IN_DATABASES


def rendered(event, user, ip):
    first, who = (
        ("failed to log on", "Account For Which Logon Failed")
        if event == 4625
        else ("was successfully logged on", "New Logon")
    )
    return (
        f"An account {first}.\r\n\r\nSubject:\r\n\tSecurity ID:\t\tS-1-5-18\r\n\tAccount Name:\t\tDC1$\r\n\r\n"
        f"{who}:\r\n\tSecurity ID:\t\tS-1-0-0\r\n\tAccount Name:\t\t{user}\r\n\tAccount Domain:\t\tCORP\r\n\r\n"
        f"Network Information:\r\n\tSource Network Address:\t{ip}\r\n\tSource Port:\t\t0"
    )


def as_xml(event, user, ip, at):
    return (
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
        f"<Provider Name='Microsoft-Windows-Security-Auditing'/><EventID>{event}</EventID>"
        f"<TimeCreated SystemTime='{iso(at)}'/><Computer>DC1</Computer></System><EventData>"
        f"<Data Name='SubjectUserName'>-</Data><Data Name='TargetUserName'>{user}</Data>"
        f"<Data Name='IpAddress'>{ip}</Data></EventData></Event>"
    )


def as_winlogbeat(event, user, ip, at):
    winlog = {"event_id": str(event), "event_data": {"TargetUserName": user}}
    return json.dumps({"@timestamp": iso(at), "event": {"code": str(event)}, "source": {"ip": ip}, "winlog": winlog})


def as_the_collectors(event, user, ip, at):
    data = {"data": [{"TargetUserName": user}, {"IpAddress": f"::ffff:{ip}"}]}
    return json.dumps({"time": iso(at), "event_id": {"qualifiers": 0, "id": event}, "event_data": data})


def as_powershells(event, user, ip, at):
    return json.dumps({"TimeCreated": iso(at), "Id": event, "Message": rendered(event, user, ip)})


def as_csv(event, user, ip, at):
    cells = f"Audit Failure,3/13/2026 9:00:{at:02} AM,Microsoft-Windows-Security-Auditing,{event},Logon"
    return f'{cells},"{rendered(event, user, ip)}"'


def test_windows_events_in_every_export(product):
    exports = {
        "a.xml": as_xml,
        "b.json": as_winlogbeat,
        "c.json": as_the_collectors,
        "d.json": as_powershells,
        "e.csv": as_csv,
    }
    for n, (name, write) in enumerate(exports.items()):
        events = [(4625, "Admin")] * 7 + [(4624, "ANONYMOUS LOGON"), (4624, "WS1$"), (4634, "admin"), (4624, "admin")]
        lines = [
            write(event, user, f"192.0.2.{n}", at)
            for at, (event, user) in enumerate(events)
            if (event, write) not in ((4634, as_csv), (4634, as_powershells))
        ]
        header = ["Keywords,Date and Time,Source,Event ID,Task Category"] if write is as_csv else []
        (product.home / name).write_bytes("\r\n".join([*header, *lines, ""]).encode())
    rows = product.on(*(product.home / name for name in exports)).rows("soc_logins")
    assert counts(rows) == {f"192.0.2.{n}": (7, 1, 1) for n in range(len(exports))}
    assert {(row["verdict"], row["logged_in_as"]) for row in rows} == {("success-after-failures", "admin")}
    repeated = product.on(product.home / "a.xml").rows("soc_repeated_errors")
    assert [(row["hits"], "failed to log on" in row["msg"]) for row in repeated] == [(7, True)]


def test_applications_structured_events(product):
    pairs = [
        ({"message": "Login failed", "username": "bob"}, {"message": "User logged in", "username": "bob"}),
        ({"event": "login", "success": False, "user": "bob"}, {"event": "login", "success": True, "user": "bob"}),
        tuple(
            {"event": {"category": ["authentication"], "outcome": outcome}, "user": {"name": "bob"}}
            for outcome in ("failure", "success")
        ),
        tuple(
            {"msg": "audit", "action": action, "email": "bob"} for action in ("auth.login.failed", "auth.login.success")
        ),
    ]
    events = [
        {"time": iso(at), **event, key: f"192.0.2.{n}"}
        for n, (pair, key) in enumerate(zip(pairs, ("ip", "remote_addr", "source.ip", "clientIp")))
        for at, event in enumerate(pair)
    ]
    path = product.home / "app.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    assert counts(product.on(path).rows("soc_logins")) == {f"192.0.2.{n}": (1, 1, 1) for n in range(len(pairs))}


def test_no_logins_is_no_all_clear_and_a_wrong_filter_gets_an_example(auth_log):
    product = auth_log([(0, "cron[1]: ran the job")])
    answer = product.call("soc_logins")
    assert answer["rows"] == [] and "no all-clear" in answer["notes"][0]
    assert "client_ip=x" in product.error("soc_logins", where="action=sudo")


def test_failed_logins_are_repeated_errors_at_any_level(auth_log):
    rows = auth_log(fails("192.0.2.1", "root", 0, 60) + gets_in("192.0.2.2", "ana", *range(60))).rows(
        "soc_repeated_errors"
    )
    assert [(row["hits"], row["verdict"], "Failed password" in row["msg"]) for row in rows] == [
        (60, "investigate", True)
    ]


def test_accounts_and_the_ways_back_in_after_a_break_in(auth_log):
    def accepted(at, user, ip):
        return at, f"sshd[1]: Accepted password for {user} from {ip} port 4 ssh2"

    lines = [(0, "useradd[2]: new user: name=ana, UID=1000, GID=1000"), accepted(1, "tom", "10.0.0.7")]
    for at in range(100, 107):
        lines.append((at, f"sshd[1]: pam_unix(sshd:auth): {PAM.format(ip='203.0.113.6')}  user=tom"))
        lines.append((at, "sshd[1]: Failed password for tom from 203.0.113.6 port 4 ssh2"))
    lines += [(at, f"sshd[1]: Failed password for invalid user pi from 198.51.100.{at} port 4 ssh2") for at in (8, 9)]
    lines += [accepted(110, "tom", "203.0.113.6"), (120, "useradd[3]: new user: name=support, UID=0, GID=0")]
    lines += [accepted(900, "support", "203.0.113.7"), accepted(901, "tom", "203.0.113.8")]
    lines += [accepted(902, "ana", "10.0.0.9"), accepted(903, "tom", "10.0.0.7")]
    lines.append((904, "fail2ban.filter[4]: WARNING Line with odd timestamp: Accepted password for tom from 10.0.0.7"))
    product = auth_log(lines)
    answer = product.call("soc_logins")
    assert [(row["verdict"], row["accounts"]) for row in answer["rows"] if row["verdict"] != "ok"] == [
        ("success-after-failures", "tom"),
        ("new-account-after-break-in", "support"),
    ]
    assert "account: 203.0.113.8. " in answer["notes"][-1]
    by_user = product.rows("soc_logins", by="user")
    assert [(row["user"], row["failures"], row["successes"], row["sources"]) for row in by_user] == [
        ("tom", 7, 4, 3),
        ("ana", 0, 1, 1),
        ("support", 0, 1, 1),
        ("pi", 2, 0, 2),
    ]
    assert by_user[2]["logged_in_from"] == "203.0.113.7"


def test_each_accounts_ssh_methods(auth_log):
    with_key = "sshd[7]: Accepted publickey for {} from 10.0.0.2 port 9 ssh2: ED25519 SHA256:abc".format
    lines = [*gets_in("10.0.0.1", "tom", 0), (5, with_key("tom")), (6, with_key("tom")), (7, with_key("ana"))]
    lines += [(8, "dropbear[3]: Password auth succeeded for 'pi' from 10.0.0.3:99"), *fails("10.0.0.4", "bob", 9, 1)]
    product = auth_log(lines)

    def methods(**filters):
        return {row["user"]: row["ssh_methods"] for row in product.rows("soc_logins", by="user", **filters)}

    assert methods() == {"tom": "publickey x2, password x1", "ana": "publickey x1", "pi": "password x1", "bob": ""}
    assert methods(where="client_ip=10.0.0.1") == {"tom": "password x1"}


def test_logins_by_the_hour_of_the_users_own_day(auth_log):
    hour, day = 3600, 86_400  # the logs begin at 09:00 UTC, which is 14:30 in India
    lines = [*gets_in("10.0.0.1", "ana", 0, 60, day + 1790), *gets_in("10.0.0.2", "bob", 1200, 1810)]
    lines += [*gets_in("10.0.0.9", "bob", 12 * hour), *fails("10.0.0.8", "root", 5 * hour, 3)]
    audited = 'op=PAM:authentication acct="bob" exe="/usr/sbin/sshd" hostname=x addr=10.0.0.9 terminal=ssh res=success'
    product = auth_log([*lines, (12 * hour, f"audit[5]: {audited}")]).with_env(BERSERK_MCP_TZ="+05:30")
    rows = product.rows("soc_logins", by="hour")
    assert [(row["hour"], row["successes"], row["logged_in"], row["logged_in_from"]) for row in rows] == [
        ("02:00", 1, "bob x1", "10.0.0.9"),
        ("14:00", 4, "bob x1, ana x3", "10.0.0.2, 10.0.0.1"),
        ("15:00", 1, "bob x1", "10.0.0.2"),
    ]
