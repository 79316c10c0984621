"""What a metric measures, by its name."""

import pytest

from _berserk_mcp.telemetry.meaning import Role, common_name, meaning


@pytest.mark.parametrize(
    ("name", "unit", "role"),
    [
        ("http.server.request.duration", "s", Role.LATENCY),
        ("TargetResponseTime", "", Role.LATENCY),
        ("http_server_requests_seconds", "", Role.LATENCY),
        ("http_requests_total", "", Role.TRAFFIC),
        ("http.server.request.body.size", "By", Role.OTHER),
        ("HTTPCode_Target_5XX_Count", "", Role.ERRORS),
        ("hikaricp.connections.pending", "", Role.POOL),
        ("db.client.connection.wait_time", "s", Role.POOL),
        ("kafka.consumer_group.lag", "", Role.QUEUE),
        ("jvm.memory.used", "By", Role.MEMORY),
        ("jvm.memory.committed", "By", Role.OTHER),
        ("k8s.container.restarts", "", Role.RESTARTS),
        ("system.filesystem.utilization", "1", Role.DISK),
        ("p90latency", "", Role.LATENCY),
        ("lat_99", "", Role.LATENCY),
        ("avgresponsetime", "", Role.LATENCY),
        ("cpuusage", "", Role.CPU),
        ("CPUUtilization", "", Role.CPU),
        ("memused", "", Role.MEMORY),
        ("errrate", "", Role.ERRORS),
        ("nodejs.eventloop.delay.max", "s", Role.CPU),
        ("http.server.active_requests", "", Role.QUEUE),
        ("process.open_file_descriptor.count", "", Role.FILES),
        ("template.translations", "", Role.OTHER),
        ("cart.flag.members", "", Role.OTHER),
    ],
)
def test_a_role_comes_from_whole_words_and_the_unit(name, unit, role):
    assert meaning(name, unit).role == role


def test_a_limit_is_told_from_a_usage():
    assert meaning("container.memory.usage.limit", "By").is_limit
    assert not meaning("k8s.pod.memory_limit_utilization", "1").is_limit


def test_a_high_percentile_counts_for_less_of_the_average_call():
    assert meaning("lat_99", "").tail < meaning("p90latency", "").tail < meaning("lat_50", "").tail == 1


def test_the_name_of_its_service_says_nothing_of_a_metric():
    assert meaning(common_name("queue-worker_latency", "queue-worker"), "").role is Role.LATENCY
