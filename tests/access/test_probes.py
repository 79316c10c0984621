"""soc_web_probes: who looks for weak spots, of which kinds, and what was answered."""

import json
from unittest.mock import ANY

import pytest

from support.otlp import START, Telemetry, iso

PROBES = {
    "/app/.env.production": "secret-file",
    "/.git/HEAD": "secret-file",
    "/db/dump.sql.gz?x=1": "secret-file",
    "/get?f=..%2F..%2Fetc%2Fhosts": "path-traversal",
    "/item?id=1+AND+1=1": "sql-injection",
    "/item?id=x%27%20OR%20%27a%27%3D%27a": "sql-injection",
    "/item?id=-1/**/UNION/**/SELECT/**/1": "sql-injection",
    "/find?q=%3CScript%3Ealert(1)": "script-injection",
    "/ping?host=a;wget%20x": "command-injection",
    "/?x=${jndi:ldap://x/a}": "command-injection",
    "/blog/wp-login.php": "software-scan",
    "/wp-content/plugins/forms/upload.php": "software-scan",
    "/+CSCOE+/logon.html": "software-scan",
}
HARMLESS = [
    "/.well-known/security.txt",
    "/wp-login.php",  # this site has it
    "/team/shop.git/info/refs",
    "/search?q=credit+union+selection&file=.env",
    "/search?q=o%27neil+and+sons&page=2",
    "/docs/.environment/wait...",
]


@pytest.fixture(params=["file", "json", "raw"])
def access_log(request, product):
    """The product on these (client, target, status) requests."""

    def load(requests):
        stamp = START.strftime("%d/%b/%Y:%H:%M:%S +0000")
        lines = [f'{ip} - - [{stamp}] "GET {target} HTTP/1.1" {status} 9 "-" "x"' for ip, target, status in requests]
        if request.param == "raw":
            data = Telemetry()
            for line in lines:
                data.log({"service.name": "nginx"}, 0, line, level=None)
            return product.on(data.write(product.home / "raw.jsonl"))
        if request.param == "json":
            names = ("remote_addr", "request_uri", "status")
            lines = [
                json.dumps({"time": iso(0), "method": "GET", "size": 9, **dict(zip(names, each))}) for each in requests
            ]
        (product.home / "access.log").write_text("\n".join(lines) + "\n")
        return product.on(product.home / "access.log")

    return load


def test_each_kind_is_named_and_what_was_served_comes_first(access_log):
    requests = [(f"10.0.1.{n}", target, 404) for n, target in enumerate(PROBES)]
    requests += [("10.0.2.1", target, 200) for target in HARMLESS]
    requests += [("10.0.2.1", "/favicon.ico", 404)] * 30
    requests += [("10.0.2.3", "/wp-content/uploads/logo.png", 404), ("10.0.2.3", "/old.php?id=1", 404)]
    requests += [("10.0.2.3", "/old.php?id=2", 404), ("10.0.2.3", "/about.php", 404)]
    requests += [("10.0.2.2", f"/page/{n}", 404 if n < 12 else 200) for n in range(40)]  # a crawler on old links
    requests += [("10.0.3.1", f"/guess{n}", 404) for n in range(25)] + [("10.0.3.1", "/", 200)]
    requests += [("10.0.4.1", "/.env", 200), ("10.0.4.1", "/.aws/credentials", 403)]
    product = access_log(requests)
    answer = product.call("soc_web_probes")
    served, guesser, *others = answer["rows"]
    assert (served["client_ip"], served["probes"], served["answered"], served["example"]) == ("10.0.4.1", 2, 1, "/.env")
    assert (guesser["client_ip"], guesser["kinds"], guesser["missing"]) == ("10.0.3.1", "path-guessing", 25)
    assert {row["example"]: row["kinds"] for row in others} == PROBES
    assert [(row["request"], row["status"], row["bytes"]) for row in answer["answered"]] == [("/.env", 200, 9)]
    calm = product.call("soc_web_probes", where="client_ip=10.0.2.1")
    assert calm["rows"] == [] and "36 logged requests" in calm["notes"][0]


def test_a_probe_that_is_answered_is_known_as_well(access_log):
    plain = ("/actuator/env", "/get?f=/etc/passwd", "/id_rsa", "/wp-config.php.old", "/?s=invokefunction")
    targets = [*plain, *(target for target, kind in PROBES.items() if kind != "software-scan")]
    rows = access_log([("10.0.0.1", target, 200) for target in targets]).rows("soc_web_probes")
    assert [row["answered"] for row in rows] == [len(targets)]


@pytest.mark.parametrize("as_raw_lines", [False, True])
def test_web_shells_open_proxies_and_wordpress_passwords(product, as_raw_lines):
    requests = {
        "10.0.0.1": [*(f'GET /{name}.php HTTP/1.1" 404' for name in "abc"), 'GET / HTTP/1.1" 200'],
        "10.0.0.2": ['CONNECT mail.example:25 HTTP/1.1" 400'],
        "10.0.0.3": ['HEAD http://judge.example/ip HTTP/1.0" 404'],
        "10.0.0.4": ['GET / HTTP/1.1" 200', *['POST /wp-login.php HTTP/1.1" 200'] * 6],
        "10.0.1.1": ['GET /wp-login.php HTTP/1.1" 200', 'POST /wp-login.php HTTP/1.1" 302'] * 6,
        "10.0.1.2": ['CONNECT shop.example:443 HTTP/1.1" 200', 'GET http://shop.example/gone HTTP/2.0" 404'],
    }
    stamp, data = START.strftime("%d/%b/%Y:%H:%M:%S +0000"), Telemetry()
    lines = [f'{ip} - - [{stamp}] "{each} 9 "-" "x"' for ip, own in requests.items() for each in own]
    for line in lines:
        data.log({"service.name": "nginx"}, 0, line, level=None)
    (product.home / "access.log").write_text("\n".join(lines) + "\n")
    product = product.on(data.write(product.home / "raw.jsonl") if as_raw_lines else product.home / "access.log")
    assert {row["client_ip"]: (row["kinds"], row["example"]) for row in product.rows("soc_web_probes")} == {
        "10.0.0.1": ("path-guessing", ANY),
        "10.0.0.2": ("open-proxy", "CONNECT mail.example:25"),
        "10.0.0.3": ("open-proxy", "http://judge.example/ip"),
        "10.0.0.4": ("password-guessing", "/wp-login.php"),
    }


def test_without_an_access_log_there_is_no_all_clear(auth_log):
    assert "unknown" in auth_log([(0, "sshd[1]: Server listening")]).call("soc_web_probes")["notes"][0]
