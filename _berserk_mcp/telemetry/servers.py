"""Widely used stores and brokers: what they are called, where they listen, and how their drivers' errors look."""

from __future__ import annotations

import re
from typing import NamedTuple


class Server(NamedTuple):
    names: tuple[str, ...]  # as db.system or messaging.system first, then as logs and containers have it
    port: int
    driver: str = ""  # a regular expression for errors that only its clients raise


SERVERS = (
    Server(
        ("postgresql", "postgres", "pgsql"),
        5432,
        r"psycopg|asyncpg|psql|npgsql|\bpq: |\bpg::|statement timeout|too many clients|connection slots"
        r"|due to administrator command|the database system is",
    ),
    Server(
        ("mysql", "mariadb", "mysqld", "mariadbd"),
        3306,
        r"mysql|\ber_[a-z_]+|lock wait timeout|when trying to get lock|too many connections|the table \S+ is full"
        r"|max_user_connections|max_statement_time",
    ),
    Server(("mongodb", "mongo", "mongod"), 27017, r"mongo"),
    Server(("redis", "valkey", "keydb"), 6379, r"redis|jedis|lettuce|\bmisconf\b|oom command|max number of clients"),
    Server(("memcached", "memcache"), 11211, r"memjs|memcache"),
    Server(("elasticsearch", "opensearch"), 9200),
    Server(("cassandra", "scylla"), 9042),
    Server(("clickhouse",), 8123),
    Server(("mssql", "sqlserver"), 1433),
    Server(("oracle",), 1521, r"\bora-[0-9]{5}"),
    Server(("kafka",), 9092, r"kafka"),
    Server(("rabbitmq",), 5672, r"amqp|\bpika\b"),
    Server(("nats",), 4222),
    Server(("mqtt", "mosquitto", "emqx"), 1883, r"\bpaho\b"),
    Server(("activemq", "artemis"), 61616),
    Server(("pulsar",), 6650),
    Server(("etcd",), 2379),
)
_BY_NAME = {name: server for server in SERVERS for name in server.names}
BY_PORT = {server.port: server for server in SERVERS}
_DRIVERS = [
    (re.compile("|".join(filter(None, (each.driver, rf"\b{each.names[0]}\b"))), re.I), each) for each in SERVERS
]
_TAILS = frozenset({"server", "main", "db", "log", "error", "slow", "query"})  # of a server's files and processes
_PROXIES = frozenset({"nginx", "haproxy", "traefik", "envoy", "caddy", "httpd", "apache", "kong", "ingress", "proxy"})
_COMPANIONS = frozenset({"exporter", "client", "proxy", "operator", "backup", "consumer", "producer", "connect", "ui"})


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name.lower())


def server_called(name: str) -> Server | None:
    """The kind of server that a service of this name is, as `orders-postgres` is PostgreSQL."""
    words = _words(name)
    return (
        None if _COMPANIONS.intersection(words) else next((_BY_NAME[word] for word in words if word in _BY_NAME), None)
    )


def is_proxy(name: str) -> bool:
    return not _PROXIES.isdisjoint(_words(name))


def is_plain_name(name: str) -> bool:
    """Whether it names a kind of server and no one instance: `postgresql-15-main` does, and `redis-2` does not."""
    first, *rest = _words(name) or [""]
    return first in _BY_NAME and _TAILS.issuperset(rest) and not name[-1].isdecimal()


def server_behind(error: str) -> Server | None:
    """The kind of server whose driver raised this."""
    return next((server for driver, server in _DRIVERS if driver.search(error)), None)
