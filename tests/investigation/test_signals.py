import re

import pytest

from _berserk_mcp.investigation.causes import CAUSES
from _berserk_mcp.investigation.error_codes import all_codes, lookup
from _berserk_mcp.investigation.intake import parse_evidence
from _berserk_mcp.investigation.knowledge.jargon import JARGON
from _berserk_mcp.investigation.signals import read_evidence, read_text
from _berserk_mcp.investigation.vocabulary import TOPICS
from support.scenarios import NOW


def supported(signals):
    return {signal.cause for signal in signals if signal.weight >= 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Error: getaddrinfo EAI_AGAIN db.internal", "dns-failure"),
        ("write /var/log/app.log: no space left on device", "resource-exhaustion"),
        ("x509: certificate has expired or is not yet valid", "certificate-expiry"),
        ("ERROR 1213 (40001): try restarting", "lock-contention"),
        ("SQLSTATE 53300", "database-saturation"),
        ("reason: oomkilled", "resource-exhaustion"),
        ("0/12 nodes are available: 12 Insufficient cpu.", "kubernetes-failure"),
        ("exec /app/server: exec format error", "container-failure"),
        ("pool stats: active=50, idle=0, wait=25", "database-saturation"),
        ("connections 295/300", "database-saturation"),
        ("hit ratio 98% -> 12%", "cache-failure"),
        ("free disk 2%", "resource-exhaustion"),
        ("DNS is fine, but the disk is full", "resource-exhaustion"),
        ("no alert fired when the certificate expired", "certificate-expiry"),
        ("the standby is not catching up", "dr-failover-failure"),
        ("CertificateExpiredException: NotAfter: Mon May 04 10:00:00", "certificate-expiry"),
        ("CPU 100% in TLS", "resource-exhaustion"),
        ("traffic is ten times normal", "capacity-planning"),
        ("19k rps, 2.1k before", "capacity-planning"),
        ("working set 3.9Gi / 4Gi", "resource-exhaustion"),
        ("Redis is not healthy", "cache-failure"),
        ("磁盘写满，日志无法写入", "resource-exhaustion"),
        ("没有发布，但是数据库出现死锁", "lock-contention"),
    ],
)
def test_the_strongest_signal(text, cause):
    assert read_text(text)[0].cause == cause and read_text(text)[0].weight >= 2


@pytest.mark.parametrize(
    "text",
    [
        "Joined the Zoom room about the bloom filter",
        "unlock the blockchain",
        "no OOM kills, evictions or deadlocks",
        "OOM kills: none",
        "deadlocks: 0",
        "0% packet loss",
        "no data corruption was found",
        "the pod was not OOMKilled",
        "we ruled out a DNS outage",
        "DNS, TLS and the network are all fine",
        "replication lag and packet loss normal",
        "scaled down the database",
        "database has 41 connections of max 300",
        "CPU went from 5% to 20%",
        "maybe the cache is down?",
        "it's not our cache",
        "I/O error on GET request",
        "packet loss was not observed",
        "we checked for DNS failures and found none",
        "the disk is nowhere near full",
        "no errors left in the database log",
        "Kafka isn't lagging",
        "SRC=10.0.0.1 DST=10.0.0.2",
        "order 137 was shipped to unit 1205",
        "证书没有过期，未发现死锁",
        "已排除网络故障",
    ],
)
def test_what_supports_nothing(text):
    assert supported(read_text(text)) == set()


@pytest.mark.parametrize(
    "text",
    [
        "No consumers are stuck",
        "Zero consumers are lagging",
        "Not one broker is down",
        "the pods were not restarted or evicted",
        "the pods were not restarted, evicted or OOM killed",
        "the disk is not slow, full or read-only",
        "the certificate has not expired",
        "we don't think the database is overloaded",
        "this doesn't look like a DDoS attack",
        "packet loss, DNS errors and TLS failures were not observed",
        "no deadlocks could be found",
        "503 rate 0.2%",
        "数据库连接数、慢查询、锁等待均未见异常",
        "死锁、慢查询都没有",
    ],
)
def test_what_reassures(text):
    read = reading(text)
    assert read.calm and supported(read.signals) == set()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("no consumers are running", "messaging-failure"),
        ("none of the brokers respond", "messaging-failure"),
        ("no pods are ready", "kubernetes-failure"),
        ("the pods were not scheduled or started", "kubernetes-failure"),
        ("no one noticed the disk was full", "resource-exhaustion"),
        ("without warning the host crashed", "infrastructure-failure"),
    ],
)
def test_a_no_that_reports_trouble(text, cause):
    read = reading(text)
    assert read.trouble and read.signals[0].cause == cause


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("QueuePool limit of size 20 overflow 10 reached", {"database-saturation"}),
        ("TCP retransmits 40x usual", {"network-failure"}),
        ("added a rule against SQL injection", set()),
        ("Dana thinks the cache is down", set()),
    ],
)
def test_borrowed_words_and_guesses_name_no_cause(text, causes):
    assert supported(reading(text).signals) == causes


def test_a_denial_speaks_against():
    assert {(each.cause, each.weight < 0) for each in read_text("DNS is healthy; no deadlocks")} == {
        ("dns-failure", True),
        ("lock-contention", True),
    }


def reading(summary, payload=None, entity=""):
    item = {"category": "metrics", "summary": summary, "payload": payload, "entity": entity}
    (parsed,) = parse_evidence([{**item, "timestamp": "2026-05-12T10:00:00Z"}], NOW)
    return read_evidence(parsed)


@pytest.mark.parametrize(
    ("payload", "causes"),
    [
        ({"connections": 298, "max_connections": 300}, {"database-saturation"}),
        ({"connections": 30, "max_connections": 300}, set()),
        ({"memory_pct": 97}, {"resource-exhaustion"}),
        ({"memory": {"used": 3.9, "limit": 4}}, {"resource-exhaustion"}),
        ({"cacheHitRatio": 0.2}, {"cache-failure"}),
        ({"offset_ms": -45000}, {"clock-failure"}),
        ({"offset_ms": 3}, set()),
        ({"rps": 9000, "baseline_rps": 1000}, {"capacity-planning"}),
        ({"metric": "http.server.request.duration", "before": 0.1, "after": 3}, set()),
        ({"metric": "requests.failed", "before": 1, "after": 30}, set()),
        ({"metric": "http.server.requests", "before": 1, "after": 30}, {"capacity-planning"}),
        ({"metric": "container_cpu_usage", "before": 0.2, "after": 3.1}, {"resource-exhaustion"}),
        ({"reason": "ImagePullBackOff"}, {"container-failure"}),
        ({"oom_killed": False, "endpoint": "/dns/error"}, set()),
    ],
)
def test_payload_numbers(payload, causes):
    assert supported(reading("snapshot", payload).signals) == causes


def test_the_entity_says_whose_cpu_it_is():
    assert reading("CPU 99%", entity="orders-pg").signals[0].cause == "database-saturation"
    assert reading("CPU 99%", entity="orders").signals[0].cause == "resource-exhaustion"


@pytest.mark.parametrize(
    ("until", "expired"), [("2028", False), ("2026-05-11", True), ("Jun 1 00:00:00 2026", False), ("2025", True)]
)
def test_a_certificates_date_is_held_against_the_time_of_the_evidence(until, expired):
    assert (reading(f"certificate is valid until {until}").signals[0].weight > 0) == expired


@pytest.mark.parametrize(
    ("typed", "family", "code"),
    [
        ("137", "exit", "137"),
        ("exit code 137", "exit", "137"),
        ("SIGKILL", "exit", "137"),
        ("HTTP-503", "http", "503"),
        ("DeadlineExceeded", "grpc", "DEADLINE_EXCEEDED"),
        ("grpc 14", "grpc", "UNAVAILABLE"),
        (" econnrefused ", "errno", "ECONNREFUSED"),
        ("[Errno 28]", "errno", "ENOSPC"),
        ("40p01", "sqlstate", "40P01"),
        ("ERROR 1205 (HY000)", "mysql", "1205"),
        ("crashloopbackoff", "kubernetes", "CrashLoopBackOff"),
    ],
)
def test_codes_as_people_type_them(typed, family, code):
    assert [(each.family, each.code) for each in lookup(typed)] == [(family, code)]


def test_a_bare_number_may_have_several_meanings_and_an_unknown_code_has_none():
    assert {each.family for each in lookup("2")} == {"exit", "errno", "grpc"}
    assert lookup("DB_CONN_001") == lookup("") == []


def test_the_tables_refer_only_to_what_exists():
    named = {code.cause for code in all_codes()} - {None}
    named |= {topic.cause for topic in TOPICS.values()}
    named |= {effect for cause in CAUSES.values() for effect in cause.produces}
    assert named <= CAUSES.keys()
    related = {name for topic in TOPICS.values() for name in (*topic.strained_by, *topic.unless, topic.needs) if name}
    assert related | JARGON.keys() <= TOPICS.keys()
    assert all(re.fullmatch(r"\w+", code.code) and code.meaning and all(code.triggers) for code in all_codes())
