"""CPU and memory by container, from the docker_stats or the kubeletstats receiver."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.context import Context
from ..core.queries import CONTAINER, HOST, POD, one_of
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import tool
from ..core.windows import Window
from .fixed import because, listing, pick, some_of, without_blank
from .hosts import HIGH_MEMORY_PERCENT

_MOST_SERIES = 10_000
_MOST_ROWS = 100

# Metric -> its factor to our unit. A container that has several is shown by the first.
_CPU_PERCENT = {
    "container.cpu.utilization": 1,
    "container.cpu.usage": 100,
    "k8s.pod.cpu.usage": 100,
    "k8s.pod.cpu.utilization": 100,
}
_MEMORY_MIB = dict.fromkeys(
    (
        "container.memory.usage.total",
        "container.memory.working_set",
        "container.memory.usage",
        "k8s.pod.memory.working_set",
        "k8s.pod.memory.usage",
    ),
    2.0**-20,
)
_MEMORY_LIMIT = "container.memory.usage.limit"


@tool(
    "CPU by container",
    "CPU per CONTAINER or pod, busiest first. For a host, box or server use host_cpu.",
    "core",
    since="15m",
)
def top_cpu(ctx: Context, window: Window) -> Result:
    usage, truncated = _usage(ctx, window, _CPU_PERCENT)
    rows = [_row(each, cpu_pct=rounded(each["mean"]), peak_pct=rounded(each["peak"])) for each in usage]
    missing = because(
        "No container CPU metric arrived in this window: container.cpu.utilization comes from the Collector's "
        "docker_stats receiver, and container.cpu.usage from kubeletstats. For machines try host_cpu."
    )
    notes = ["cpu_pct is the window's mean. 100 is one whole core."]
    return listing(
        ctx, window, without_blank(rows, "pod", "namespace"), missing, _MOST_ROWS, truncated, "busiest", notes
    )


@tool(
    "Memory by container",
    "Memory per CONTAINER or pod, largest first. For a host, box or server use host_memory.",
    "core",
    since="15m",
)
def top_memory(ctx: Context, window: Window) -> Result:
    usage, truncated = _usage(ctx, window, _MEMORY_MIB, _MEMORY_LIMIT)
    rows = [
        _row(each, mb=rounded(each["mean"]), peak_mb=rounded(each["peak"]), limit_mb=rounded(each["ceiling"]))
        for each in usage
    ]
    missing = because(
        "No container memory metric arrived in this window: container.memory.usage.total comes from the Collector's "
        "docker_stats receiver, and container.memory.working_set from kubeletstats. For machines try host_memory."
    )
    notes = ["mb is the window's mean, in MiB."]
    full = [
        row for row in rows if row["limit_mb"] and 100 * (row["peak_mb"] or 0) / row["limit_mb"] > HIGH_MEMORY_PERCENT
    ]
    if full:
        names = some_of([row["pod"] or row["container"] for row in full])
        notes.append(f"High, with a peak over {HIGH_MEMORY_PERCENT}% of the limit: {names}.")
    rows = without_blank(rows, "pod", "namespace", "limit_mb")
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "largest", notes)


def _row(usage: Row, **figures: float | None) -> Row:
    name = usage["container"] or usage["pod"] or "(no container.name)"
    return {"container": name, **figures, **pick(usage, "host", "pod", "namespace")}


def _usage(
    ctx: Context, window: Window, factors: Mapping[str, float], ceiling: str | None = None
) -> tuple[list[Row], bool]:
    """Each container's mean, peak and ceiling, highest mean first. Namesakes on other hosts or pods stay apart."""
    # Before kubeletstats renamed it, its container.cpu.utilization counted cores, where docker_stats counts percent.
    in_cores = "metric_name == 'container.cpu.utilization' and tostring(scope_name) contains 'kubeletstats'"
    pipeline = f"""
        | where {one_of("metric_name", [*factors, *filter(None, [ceiling])])}
        | extend reading = todouble(value) * iff({in_cores}, 100, 1)
        | where isfinite(reading)
        | summarize mean = avg(reading), peak = max(reading)
            by container = {CONTAINER}, pod = {POD}, host = {HOST}, metric = tostring(metric_name),
            namespace = tostring(resource['k8s.namespace.name']), mode = tostring(attributes['cpu.mode'])
        | sort by mean desc
    """
    table = ctx.query(pipeline, window, _MOST_SERIES)
    series: dict[tuple[str, str, str, str], dict[str, list[Row]]] = {}
    for row in table.rows:
        place = row["container"], row["pod"], row["host"], row["namespace"]
        series.setdefault(place, {}).setdefault(row["metric"], []).append(row)
    pods_in_detail = {place[1:] for place in series if place[0] and place[1]}
    usage = []
    for place, by_metric in series.items():
        metric = next((name for name in factors if name in by_metric), None)
        if metric is None or (not place[0] and place[1:] in pods_in_detail):
            continue
        # With no total, the modes' means add up. Their peaks may fall at different times, so those do not.
        parts = [row for row in by_metric[metric] if not row["mode"]] or by_metric[metric]
        figures = {
            "mean": sum(row["mean"] for row in parts) * factors[metric],
            "peak": parts[0]["peak"] * factors[metric] if len(parts) == 1 else None,
            "ceiling": by_metric[ceiling][0]["peak"] * factors[metric] if ceiling in by_metric else None,
        }
        usage.append({**parts[0], **figures})
    return sorted(usage, key=lambda row: (-row["mean"], row["container"], row["host"])), table.truncated


TOOLS = (top_cpu, top_memory)
