"""What an error's own words say: how a call failed, the cause, and whose it is."""

import pytest

from _berserk_mcp.changes.model import Kind
from _berserk_mcp.root_cause.error_text import read_error


@pytest.mark.parametrize(
    ("text", "failed_call"),
    [
        ("dial tcp 10.0.0.7:8080: connect: connection refused", Kind.REFUSED),
        ("Error: read ECONNRESET", Kind.REFUSED),
        ("rpc error: code = Unavailable desc = transport is closing", Kind.REFUSED),
        ("HTTPConnectionPool(host='pay', port=80): Read timed out. (read timeout=0.07)", Kind.TIMED_OUT),
        ("ECONNABORTED: timeout of 2000ms exceeded", Kind.TIMED_OUT),
        ("context deadline exceeded", Kind.TIMED_OUT),
        ("HTTPError: 503 Server Error: Service Unavailable for url: http://pay/charge", Kind.FAILURES),
        ("could not decode the record, timeout=30", None),
        ("TypeError: fetch failed", Kind.REFUSED),
        ("order 503 has no lines", None),
    ],
)
def test_how_a_call_failed(text, failed_call):
    reading = read_error(text)
    assert reading.failed_call == failed_call and not reading.cause


@pytest.mark.parametrize(
    ("text", "cause", "is_callees"),
    [
        ("Lock wait timeout exceeded; try restarting transaction", "lock-contention", True),
        ("FATAL: sorry, too many clients already", "database-saturation", True),
        ("Connection is not available, request timed out after 3000ms (HikariPool-1)", "database-saturation", False),
        ("x509: certificate has expired or is not yet valid", "certificate-expiry", True),
        ('FATAL: password authentication failed for user "app"', "auth-failure", False),
        ("getaddrinfo ENOTFOUND stock.intrnal", "dns-failure", False),
        ("dial tcp 10.0.0.7:8080: socket: too many open files", "resource-exhaustion", False),
        ("KeyError: 'coupon'", "code-fault", False),
        ("OperationalError: (1054, \"Unknown column 'weight' in 'field list'\")", "api-contract-failure", False),
        ("cannot execute INSERT in a read-only transaction", "dr-failover-failure", True),
        ("Could not resolve placeholder 'db.url'", "configuration-change", False),
        ("PoolTimeout", "resource-exhaustion", False),
    ],
)
def test_a_stated_cause_and_whose_it_is(text, cause, is_callees):
    reading = read_error(text)
    assert (reading.cause, reading.is_callees) == (cause, is_callees)


def test_names_and_routes_state_no_cause():
    text = "request to deadlock-detector at /certificate/has/expired failed"
    assert not read_error(text, names=["deadlock-detector"]).cause


def test_a_status_alone_says_whose_fault_it_is():
    assert read_error("", 429).failed_call and read_error("", 404).is_clients_doing
    assert (read_error("", 504).failed_call, read_error("", 500).failed_call) == (Kind.TIMED_OUT, Kind.FAILURES)
