"""One component under all its names."""

import pytest

from _berserk_mcp.telemetry import fields
from _berserk_mcp.telemetry.components import Components
from _berserk_mcp.telemetry.model import Announcement, Event, Operation, Peer, Telemetry


def components(*services, calls=(), ports=()):
    telemetry = Telemetry(0, 1, volumes={service: [] for service in services})
    telemetry.operations = [Operation(services[0], "call", [], Peer(*peer), True) for peer in calls]
    telemetry.announcements = [Announcement(name, Event.START, "", "", "", port, [0]) for name, port in ports]
    return Components(telemetry)


def test_a_database_is_one_under_its_system_its_log_and_its_address():
    known = components("api", "postgresql-15-main", "postgres", calls=[("postgresql", "10.0.0.5:6543")])
    peers = [Peer("postgresql"), Peer(address="10.0.0.5:6543"), Peer(address="db.internal:5432")]
    assert {known.of("postgresql-15-main"), known.behind("psycopg2 failed"), *map(known.resolve, peers)} == {"postgres"}


def test_two_servers_of_one_kind_stay_two():
    known = components("api", "redis-1", "redis-2", calls=[("redis", "10.0.0.1:6379"), ("redis", "10.0.0.2:6379")])
    assert known.of("redis-2") == "redis-2" and known.behind("redis is gone") == ""
    assert known.resolve(Peer(address="10.0.0.2:6379")) == "redis (10.0.0.2:6379)"


def test_a_port_names_its_listener_only_on_this_machine_and_only_if_it_is_the_one():
    known = components("api", "a", "b", ports=[("api", 8001), ("a", 8080), ("b", 8080)])
    addresses = ["localhost:8001", "127.0.0.1:8001", "10.0.0.9:8001", "localhost:8080"]
    assert [known.resolve(Peer(address=each)) for each in addresses] == ["api", "api", *addresses[2:]]


def test_a_host_names_a_service_inside_the_system_and_not_on_the_internet():
    known = components("web", "api")
    hosts = ["api:8080", "api.shop.svc.cluster.local", "api.vendor.com"]
    assert [known.resolve(Peer(address=host)) for host in hosts] == ["api", "api", "api.vendor.com"]


def test_a_message_names_a_service_but_a_path_or_a_numbered_thing_does_not():
    known = components("order", "pay")
    texts = ["POST http://pay:8080/charge: refused", "Server pay/pay-1 is DOWN", "order 17 timed out", "GET /order/7"]
    assert [known.named_in(text) for text in texts] == [["pay"], ["pay"], [], []]


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ('127.0.0.1", port 5432', "127.0.0.1:5432"),
        ("pay', port=8080", "pay:8080"),
        ("api.vendor.com:443", "api.vendor.com"),
        ("db:", "db"),
        ("server.js:12", ""),
    ],
)
def test_an_address_has_one_spelling(written, address):
    assert fields.address(written) == address
