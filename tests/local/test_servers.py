"""What a diagnosis needs of a server's own log: its last words, the real error and the status of a request."""

import json

import pytest

NODE = "TypeError: x is not a function\n    at pay (/srv/a.js:1:1)"
JAVA = "java.net.ConnectException: Connection refused\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: closed"
GO = "main.Run\n\t/srv/main.go:12\nruntime.main\n\t/usr/go/proc.go:250"
PYTHON = (
    'Traceback (most recent call last):\n  File "a.py", line 1, in f\nOSError: first\n\nDuring handling, another:\n\n'
    'Traceback (most recent call last):\n  File "a.py", line 3, in f\n    g()\n    ^^^\nkiln.Gone: no route\nHINT: wait'
)
ERRORS = {
    "pino": ({"err": {"type": "Refused", "message": "no", "stack": NODE}}, ("Refused", "no", NODE)),
    "bunyan": ({"err": {"name": "TypeError", "message": "no", "stack": NODE}}, ("TypeError", "no", NODE)),
    "winston": ({"stack": NODE}, ("TypeError", "x is not a function", NODE)),
    "zap": ({"error": "dial tcp: refused", "stacktrace": GO}, (None, "dial tcp: refused", GO)),
    "logback": ({"stack_trace": JAVA}, ("java.net.ConnectException", "Connection refused", JAVA)),
    "ecs": ({"error.type": "a.B", "error.message": "no", "error.stack_trace": JAVA}, ("a.B", "no", JAVA)),
    "python": ({"exc_info": PYTHON}, ("kiln.Gone", "no route", PYTHON)),
    "trace as the error": ({"error": NODE}, ("TypeError", "x is not a function", NODE)),
    "no error": ({"error": "<nil>", "err": 0, "stack": "production"}, (None, None, None)),
}


@pytest.mark.parametrize(("fields", "expected"), ERRORS.values(), ids=ERRORS)
def test_an_error_object_gets_the_common_names(read, fields, expected):
    record = {"time": "2026-03-14T10:00:00Z", "level": "error", "msg": "failed", **fields}
    shipped = {"timestamp": "2026-03-14T10:00:00Z", "message": json.dumps(record)}
    for row in read(f"{json.dumps(record)}\n{json.dumps(shipped)}\n").rows:
        assert tuple(row.attributes.get(f"exception.{part}") for part in ("type", "message", "stacktrace")) == expected
        assert row.body == "failed"
        assert {key.split(".")[0] for key in row.attributes} >= {key.split(".")[0] for key in fields}


@pytest.mark.parametrize(
    ("line", "attributes"),
    [
        ('INFO:     10.0.0.1:5000 - "GET /a HTTP/1.1" 503 Service Unavailable', {"status": 503}),
        ("2026-03-14 10:00:00 INFO GET /a 404 1.2 ms", {"status": 404}),
        (
            "Mar 14 10:00:02 lb haproxy[9]: 10.0.0.1:5001 [14/Mar/2026:10:00:02.100] web api/a 0/0/1/2/3 502 217 - - "
            'SH-- 1/1/0/0/0 0/0 "GET /a HTTP/1.1"',
            {"pid": 9, "status": 502},
        ),
        ('2026-03-14 10:00:00 ERROR timed out, request: "GET /a HTTP/1.1", waited 500 ms', {}),
        ('2026-03-14 10:00:00 ERROR failed\n  after "GET /a HTTP/1.1" 200', {}),
    ],
)
def test_an_access_line_has_its_status_under_any_header(read, line, attributes):
    assert [row.attributes for row in read(line + "\n").rows] == [attributes]


def test_redis_says_that_it_was_told_to_stop(read):
    loaded = read(
        "7:M 14 Mar 2026 10:00:00.120 * Ready to accept connections\n"
        "7:signal-handler (1773482460) Received SIGTERM scheduling shutdown...\n"
    )
    assert loaded.bodies == ["Ready to accept connections", "Received SIGTERM scheduling shutdown..."]
    assert loaded.times[1] == "2026-03-14T10:01:00"


def test_mariadb_says_that_it_crashed(read):
    loaded = read(
        "2026-03-14  9:00:00 0 [Note] mariadbd: ready for connections.\n"
        "260314 10:00:04 [ERROR] mysqld got signal 11 ;\nSorry, we probably made a mistake.\n"
    )
    assert [(row.mark, row.when.isoformat(), row.body) for row in loaded.rows] == [
        ("I", "2026-03-14T09:00:00", "mariadbd: ready for connections."),
        ("E", "2026-03-14T10:00:04", "mysqld got signal 11 ;\nSorry, we probably made a mistake."),
    ]


def test_haproxy_says_that_a_server_is_down_between_its_requests(read):
    request = (
        '10.0.0.1:5000 [14/Mar/2026:10:00:00.100] web api/a 0/0/1/2/3 200 5 - - ---- 1/1/0/0/0 0/0 "GET / HTTP/1.1"\n'
    )
    loaded = read(
        request * 3 + "[WARNING]  (8) : Server api/a is DOWN\n[ALERT]    (8) : backend 'api' has no server available!\n"
    )
    assert loaded.rows[0].attributes == {"client": "10.0.0.1", "port": 5000, "status": 200}
    assert [(row.mark, row.body) for row in loaded.rows[3:]] == [
        ("W", "Server api/a is DOWN"),
        ("E", "backend 'api' has no server available!"),
    ]
