"""What sends telemetry: services, hosts, containers and metrics."""

from __future__ import annotations

from ..core.queries import CONTAINER, HOST, IS_LOG, IS_METRIC, IS_SPAN, POD, SERVICE
from .collector_names import KUBELET_STATS, RESOURCE_DETECTION
from .fixed import because, fixed_query

_NO_CONTAINERS = because(
    "Nothing in this window has container.name or k8s.container.name. "
    f"The Collector's docker_stats and {KUBELET_STATS} receivers set them."
)

TOOLS = (
    fixed_query(
        name="list_services",
        title="List services",
        description="Which SERVICES send telemetry, from when to when, with counts of logs, metrics and spans. "
        "Gives exact service names.",
        kql=f"""
            | summarize total = count(), logs = countif({IS_LOG}), metrics = countif({IS_METRIC}),
                spans = countif({IS_SPAN}), last_seen = max(timestamp), first_seen = min(timestamp)
                by service = {SERVICE}
            | sort by total desc, service asc
        """,
        since="1h",
        kept="busiest",
        if_empty=because("Nothing arrived in this window."),
    ),
    fixed_query(
        name="list_hosts",
        title="List hosts",
        description="Which HOSTS (machines, VMs, nodes) send telemetry. For containers use list_containers.",
        kql=f"""
            | summarize total = count(), last_seen = max(timestamp) by host = {HOST}
            | where isnotempty(host)
            | sort by total desc, host asc
        """,
        since="1h",
        kept="busiest",
        if_empty=because(
            f"Nothing in this window has host.name. The Collector's {RESOURCE_DETECTION} processor adds it. "
            "Try list_services."
        ),
    ),
    fixed_query(
        name="list_containers",
        title="List containers",
        description="Which CONTAINERS are reporting. For machines use list_hosts.",
        kql=f"""
            | summarize samples = countif({IS_METRIC}), logs = countif({IS_LOG}), last_seen = max(timestamp)
                by container = {CONTAINER}, pod = {POD}, host = {HOST}
            | where isnotempty(container)
            | sort by container asc, host asc, pod asc
        """,
        since="15m",
        optional=["pod"],
        if_empty=_NO_CONTAINERS,
    ),
    fixed_query(
        name="container_hosts",
        title="Containers by host",
        description="Which host each container runs on.",
        kql=f"""
            | summarize last_seen = max(timestamp) by container = {CONTAINER}, pod = {POD}, host = {HOST}
            | where isnotempty(container)
            | sort by host asc, container asc, pod asc
        """,
        since="1h",
        optional=["pod"],
        if_empty=_NO_CONTAINERS,
    ),
    fixed_query(
        name="list_metrics",
        title="List metrics",
        description="Which METRIC names exist, with type and unit. For their values use metric_values.",
        kql=f"""
            | where {IS_METRIC}
            | summarize samples = count(), last_seen = max(timestamp)
                by metric = tostring(metric_name), metric_type = tostring(metric_type), unit = tostring(metric_unit)
            | project metric_name = metric, samples, last_seen, metric_type, unit
            | sort by samples desc, metric_name asc
        """,
        since="1h",
        limit=500,
        kept="most sampled",
        if_empty=because("No metrics arrived in this window, only logs or spans."),
    ),
)
