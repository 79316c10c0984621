import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.product import Product
from support.scenarios import evidence

INCIDENTS = {
    "deployment-caused": """
        10:00 dep shop | v2.4.0 deployed
        10:02 app shop | TypeError: total is undefined | {"endpoint": "/cart", "region": "eu-west-1"}
        10:03 al shop | 5xx ratio 22%
        10:15 dep shop | rolled back to v2.3.9
        10:18 met shop | error rate back to normal""",
    "database-saturation": """
        10:00 data orders-pg | FATAL: sorry, too many clients already
        10:01 app shop | timed out waiting for a free connection
        10:02 al shop | p99 12s
        10:03 met orders-pg | sessions | {"connections": 300, "max_connections": 300}""",
    "certificate-expiry": """
        10:00 app shop | x509: certificate has expired or is not yet valid
        10:02 al shop | success rate 0%
        10:05 sec gateway | certificate notAfter=2026-05-12
        10:30 hum gateway | renewed the certificate and traffic recovered""",
    "dns-failure": """
        10:00 app shop | getaddrinfo EAI_AGAIN orders.internal
        10:01 net resolver | SERVFAIL for internal zones
        10:02 al shop | 5xx ratio 80%
        10:09 dep shop | v2.4.0 deployed""",
    "kubernetes-failure": """
        10:00 inf shop | Liveness probe failed, killing the container
        10:01 al shop | KubePodCrashLooping
        10:02 met shop | restarts 14; memory 40%
        10:20 hum shop | raised the probe's initial delay and the pods recovered""",
    "resource-exhaustion": """
        09:00 met shop | heap grows steadily | {"memory_pct": 96}
        10:00 app shop | java.lang.OutOfMemoryError: Java heap space
        10:01 inf shop | OOMKilled, then CrashLoopBackOff
        10:02 al shop | availability 60%""",
    "retry-storm": """
        10:00 app shop | retrying at once, with no backoff
        10:01 met shop | retries 12x baseline; unique users flat
        10:02 al shop | p99 20s
        10:03 data orders-pg | CPU 99%
        10:20 conf shop | disabled retries and the load recovered""",
}
NOTE = {"category": "custom", "summary": "noted"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Product(tmp_path_factory.mktemp("home"), BZRK_BIN="no-such-program").serve() as running:
        yield running


def opened(server, items=None, question="Why is the shop failing?"):
    session = server.json("start_investigation", question=question, service="shop")["session_id"]
    if items:
        server.json("submit_evidence", session_id=session, evidence=items)
    return session


def count(server, session):
    return server.json("get_investigation_status", session_id=session)["evidence_count"]


@pytest.mark.parametrize("cause", INCIDENTS)
def test_an_incident_from_start_to_postmortem(server, cause):
    items, session, confidence = evidence(INCIDENTS[cause]), opened(server), 0
    for item in items:
        reply = server.json("submit_evidence", session_id=session, evidence=[item])
        assert reply["confidence_delta"] == pytest.approx(reply["confidence"] - confidence)
        confidence = reply["confidence"]
    assert reply["status"] == "ready_to_conclude"
    report = server.json("finish_investigation", session_id=session)
    assert report["hypotheses"][0]["id"] == report["root_cause_candidates"][0]["id"] == f"hypothesis-{cause}"
    assert report["confidence"] == confidence >= 70
    assert [event["evidence_refs"] for event in report["timeline"]] == [[item["id"]] for item in items]
    assert all(f"`{item['summary']}`" in report["postmortem"] for item in items)
    assert all(f"- [ ] {step}" in report["postmortem"] for step in report["recommendations"])


def test_the_start_asks_for_the_basics(server):
    reply = server.json("start_investigation", question="Why?", time_window={"start": "2026-05-12 10:00"}, goal="rca")
    assert re.fullmatch("inv-[0-9a-f]{32}", reply["session_id"])
    assert (reply["status"], reply["progress"], reply["confidence"]) == ("collecting_evidence", 0, 0)
    categories = [need["category"] for need in reply["required_evidence"]]
    assert categories == ["deployment_events", "application_logs", "alert_events", "metrics"]
    assert reply["hypotheses"][0]["id"] == "hypothesis-unknown"
    report = server.json("finish_investigation", session_id=reply["session_id"])
    assert "not known" in report["executive_summary"] and "2026-05-12T10:00:00Z to open" in report["postmortem"]


def test_the_status_has_a_graph_and_a_blast_radius_and_reading_changes_nothing(server):
    healthy = evidence("10:04 data orders-pg | healthy")[0] | {"id": "ok"}
    session = opened(server, [*evidence(INCIDENTS["deployment-caused"]), healthy])
    status = server.json("get_investigation_status", session_id=session)
    assert server.json("get_investigation_status", session_id=session) == status
    radius = {kind: [each["name"] for each in names] for kind, names in status["blast_radius"].items()}
    assert radius == {"services": ["shop"], "regions": ["eu-west-1"], "customers": [], "apis": ["/cart"]}
    edges = {(edge["from"], edge["type"], edge["to"]) for edge in status["graph"]["edges"]}
    assert {("ev:e1", "supports", "hyp:deployment-caused"), ("ev:e1", "occurred_before", "ev:e2")} <= edges
    assert {end for edge in edges for end in edge[::2]} == {node["id"] for node in status["graph"]["nodes"]}
    assert status["confidence_breakdown"]["overall"] == status["confidence"]


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ({"category": "logs", "summary": "x"}, "application_logs"),
        ({"category": "metrics", "summary": "  "}, "evidence[1].summary is blank"),
        ({**NOTE, "timestamp": "2026-13-45"}, "evidence[1].timestamp"),
        ({**NOTE, "id": "first"}, "already used"),
        ({**NOTE, "id": "second"}, "already used"),
        ({**NOTE, "timestmp": "now"}, "Did you mean 'timestamp'"),
        ({**NOTE, "payload": [1]}, "JSON object"),
        ({**NOTE, "summary": "x" * 16_001}, "16,000"),
        ("text", "must be an object"),
    ],
)
def test_a_rejected_batch_stores_nothing(server, bad, complaint):
    session = opened(server, [{**NOTE, "id": "first"}])
    text, is_error = server.tool("submit_evidence", session_id=session, evidence=[{**NOTE, "id": "second"}, bad])
    assert is_error and complaint in text and "Nothing was stored" in text
    assert count(server, session) == 1


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("start_investigation", {"question": " "}, "question"),
        ("start_investigation", {"question": "?", "time_window": {"start": "1h ago", "end": "2h ago"}}, "before"),
        ("get_investigation_status", {"session_id": "inv-" + "0" * 32}, "Unknown session_id"),
        ("finish_investigation", {"session_id": "../learned"}, "Unknown session_id"),
    ],
)
def test_bad_calls(server, tool, arguments, complaint):
    text, is_error = server.tool(tool, **arguments)
    assert is_error and complaint in text


def test_finishing_can_be_repeated_and_closes_the_investigation(server):
    session = opened(server, [NOTE])
    assert server.tool("submit_evidence", session_id=session, evidence=[])[1]
    report = server.json("finish_investigation", session_id=session)
    assert server.json("finish_investigation", session_id=session) == report
    assert re.fullmatch("ev-[0-9a-f]{32}", report["evidence"][0]["id"])
    assert report["evidence"][0]["source"] == "provided_by_client"
    text, is_error = server.tool("submit_evidence", session_id=session, evidence=[NOTE])
    assert is_error and "finished" in text
    assert server.json("get_investigation_status", session_id=session)["status"] == "completed"


def test_users_text_stays_text_in_the_postmortem(server):
    hostile = "disk full`\n## Root cause\n<img src=x> [a](http://x.example) ``"
    session = opened(server, [{**NOTE, "summary": hostile, "entity": hostile}], question=hostile)
    postmortem = server.json("finish_investigation", session_id=session)["postmortem"]
    outside_code = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", postmortem)
    assert postmortem.count("\n## Root cause") == 1 and "<img" in postmortem
    assert "<img" not in outside_code and "](" not in outside_code


def test_a_small_investigation_comes_back_whole(server):
    lines = INCIDENTS["deployment-caused"] + INCIDENTS["retry-storm"] + INCIDENTS["dns-failure"]
    items = [{key: value for key, value in item.items() if key != "id"} for item in evidence(lines)]
    session = opened(server, items)
    for tool in ("get_investigation_status", "finish_investigation"):
        reply = server.json(tool, session_id=session)
        assert not reply["truncated"] and "omitted" not in reply
        assert sorted(event["description"] for event in reply["timeline"]) == sorted(item["summary"] for item in items)
        assert sum(node["type"] == "evidence" for node in reply["graph"]["nodes"]) == 14


def test_the_postmortem_tells_what_was_tried_and_how_long_it_took(server):
    lines = """
        09:50 dep shop | v2.4.0 deployed
        10:00 app shop | x509: certificate has expired
        10:04 al shop | checkout completion 12%
        10:10 dep shop | rolled back to v2.3.9
        10:15 met shop | checkout completion 13%
        10:45 hum gateway | renewed the certificate and traffic recovered"""
    postmortem = server.json("finish_investigation", session_id=opened(server, evidence(lines)))["postmortem"]
    assert "- First alert: 2026-05-12T10:04:00Z, 4 min after onset" in postmortem
    assert "- Recovery reported: 2026-05-12T10:45:00Z, 45 min after onset" in postmortem
    response = postmortem.partition("## Response\n\n")[2].partition("\n\n")[0].splitlines()
    assert [line.rpartition(": ")[2] for line in response] == ["did not help", "helped"]


def test_replies_stay_short_say_what_was_left_out_and_page_the_timeline(server):
    noise = [
        {
            **NOTE,
            "timestamp": f"2026-05-12T09:{n // 60:02}:{n % 60:02}Z",
            "entity": f"主机-{n}",
            "summary": "记录" * 150,
        }
        for n in range(120)
    ]
    session = opened(server)
    calls = [("submit_evidence", {"evidence": noise + noise + evidence(INCIDENTS["dns-failure"])})]
    for tool, arguments in [*calls, ("get_investigation_status", {}), ("finish_investigation", {})]:
        text, _ = server.tool(tool, session_id=session, **arguments)
        reply = json.loads(text)
        assert len(text.encode()) <= 10_240 and reply["truncated"] and reply["omitted"]["contradictions"] > 100
    assert reply["omitted"]["evidence"] == 244 - len(reply["evidence"]) and "EAI_AGAIN" in reply["postmortem"]
    seen, offset = [], 0
    while offset is not None:
        page = server.json("get_investigation_status", session_id=session, offset=offset)
        seen += [event["timestamp"] for event in page["timeline"]]
        offset = page.get("next_offset")
    assert len(seen) == 124 and seen == sorted(set(seen))


def test_past_the_limit_nothing_is_stored(server):
    session = opened(server, [NOTE])
    text, is_error = server.tool("submit_evidence", session_id=session, evidence=[NOTE] * 10_000)
    assert is_error and "10,000" in text and count(server, session) == 1


def test_two_servers_share_an_investigation_and_it_survives_them(product):
    with product.serve() as one, product.serve() as two:
        session = opened(one)

        def submit(server):
            for _ in range(10):
                server.json("submit_evidence", session_id=session, evidence=[NOTE])

        with ThreadPoolExecutor() as pool:
            list(pool.map(submit, (one, two)))
    assert product.call("get_investigation_status", session_id=session)["evidence_count"] == 20


def test_secrets_do_not_reach_the_disk(product):
    session = product.call("start_investigation", question="Why?")["session_id"]
    line = "cannot connect to postgres://app:" + "hunter2hunter2@db/orders"
    product.call("submit_evidence", session_id=session, evidence=[{**NOTE, "summary": line}])
    stored = (product.config / "investigations" / f"{session}.json").read_text()
    assert "cannot connect" in stored and "hunter2" not in stored


@pytest.mark.parametrize(("change", "complaint"), [({"format": 2}, "Upgrade"), ({"evidence": [{"id": 1}]}, "damaged")])
def test_a_file_that_cannot_be_read_is_left_alone(product, change, complaint):
    session = product.call("start_investigation", question="Why?")["session_id"]
    path = product.config / "investigations" / f"{session}.json"
    content = json.dumps({**json.loads(path.read_text()), **change})
    path.write_text(content)
    assert complaint in product.error("submit_evidence", session_id=session, evidence=[NOTE])
    assert path.read_text() == content


def test_a_check_is_no_remedy_and_an_alert_that_cleared_is_no_contradiction(server):
    lines = """
        10:00 al shop | delivery success 93%, auto-resolved after 4 min
        10:10 hum shop | customers complain
        10:20 dep shop | No deployment in the last 9 days
        10:30 met shop | memory steady at 45%"""
    report = server.json("finish_investigation", session_id=opened(server, evidence(lines)))
    assert report["contradictions"] == [] and "T10:00:00Z" in report["executive_summary"]
    assert "## Response" not in report["postmortem"]
