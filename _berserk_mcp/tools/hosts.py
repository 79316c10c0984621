"""Load and memory by host, from the hostmetrics receiver."""

from __future__ import annotations

from typing import NamedTuple

from ..core.context import Context
from ..core.queries import HOST, one_of
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import tool
from ..core.windows import Window
from .fixed import because, listing

HIGH_LOAD = 2  # or the core count, where that is known and larger
HIGH_MEMORY_PERCENT = 85

_LOAD, _CORES = "system.cpu.load_average.1m", "system.cpu.logical.count"
_MEMORY, _MEMORY_LIMIT = "system.memory.usage", "system.memory.limit"
_GIB = 2**30
_MOST_SERIES = 20_000
_MOST_ROWS = 200

_LOAD_RULE = (
    f"Load counts runnable threads and is no percentage: it is high above {HIGH_LOAD} and above the core count."
)
_MEMORY_RULE = f"Memory is in GiB, and high above {HIGH_MEMORY_PERCENT}% of the total."
_VERDICTS = "'high' judges the mean; 'spiked' means that only the peak was."

_Series = dict[tuple[str, str], Row]  # one host's, by metric and memory state


class _Level(NamedTuple):
    host: str
    samples: int
    mean: float
    peak: float
    capacity: float | None
    high: float | None

    @property
    def verdict(self) -> str:
        if self.high is None:
            return "unknown: no total"
        return "high" if self.mean > self.high else "spiked" if self.peak > self.high else "ok"

    def percent(self, value: float) -> float | None:
        return round(100 * value / self.capacity, 1) if self.capacity else None


@tool(
    "CPU load by host",
    "CPU load per HOST (the box, the server), busiest first. For containers use top_cpu.",
    "core",
    since="30m",
)
def host_cpu(ctx: Context, window: Window) -> Result:
    hosts, truncated = _read(ctx, window, _LOAD, _CORES)
    rows = [
        {
            "host": load.host,
            "load_1m": rounded(load.mean),
            "peak_load_1m": rounded(load.peak),
            "cores": load.capacity,
            "verdict": load.verdict,
        }
        for load in sorted(_loads(hosts), key=lambda level: -level.mean)
    ]
    missing = because(f"{_no_metric(_LOAD, 'load')} For containers try top_cpu.")
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "busiest", [f"{_LOAD_RULE} {_VERDICTS}"])


@tool(
    "Memory by host",
    "RAM used per HOST (the box, the server), largest first. For containers use top_memory.",
    "core",
    since="30m",
)
def host_memory(ctx: Context, window: Window) -> Result:
    hosts, truncated = _read(ctx, window, _MEMORY, _MEMORY_LIMIT)
    rows = [
        {
            "host": memory.host,
            "used_gb": rounded(memory.mean),
            "peak_gb": rounded(memory.peak),
            "total_gb": rounded(memory.capacity),
            "used_pct": memory.percent(memory.mean),
            "verdict": memory.verdict,
        }
        for memory in sorted(_memories(hosts), key=lambda level: -level.mean)
    ]
    missing = because(f"{_no_metric(_MEMORY + ' with state=used', 'memory')} For containers try top_memory.")
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "largest", [f"{_MEMORY_RULE} {_VERDICTS}"])


@tool(
    "Host headroom",
    "Is any HOST near its limit? Load and RAM against cores and total, with a verdict.",
    "sre",
    since="30m",
)
def sre_host_headroom(ctx: Context, window: Window) -> Result:
    hosts, truncated = _read(ctx, window, _LOAD, _CORES, _MEMORY, _MEMORY_LIMIT)
    measured = ((_LOAD, "load_avg", _loads(hosts)), (_MEMORY, "GB", _memories(hosts)))
    rows: list[Row] = [
        {
            "host": level.host,
            "metric": metric,
            "unit": unit,
            "samples": level.samples,
            "avg_value": rounded(level.mean),
            "max_value": rounded(level.peak),
            "capacity": rounded(level.capacity),
            "used_pct": level.percent(level.mean),
            "verdict": level.verdict,
        }
        for metric, unit, levels in measured
        for level in levels
    ]
    # A cut drops the last rows, so in a large fleet the strained hosts go first.
    large = len(rows) > 60
    rows.sort(key=lambda row: (large and row["verdict"] not in ("high", "spiked"), row["host"], row["metric"]))
    notes = [f"{_LOAD_RULE} {_MEMORY_RULE} {_VERDICTS}"]
    notes += [f"No host sent {metric}, so that side is not judged." for metric, _, levels in measured if not levels]
    missing = because(_no_metric(f"{_LOAD} or {_MEMORY}", "load and memory"))
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "most strained", notes)


def _no_metric(name: str, scraper: str) -> str:
    return f"No {name} arrived in this window. It comes from the Collector's hostmetrics receiver (scraper: {scraper})."


def _read(ctx: Context, window: Window, *metrics: str) -> tuple[dict[str, _Series], bool]:
    pipeline = f"""
        | where {one_of("metric_name", metrics)} and isnotnull(value)
        | summarize samples = count(), mean = avg(todouble(value)), peak = max(todouble(value))
            by host = {HOST}, metric = tostring(metric_name),
            state = tostring(coalesce(attributes['state'], attributes['system.memory.state']))
        | sort by host asc
    """
    table = ctx.query(pipeline, window, _MOST_SERIES)
    hosts: dict[str, _Series] = {}
    for row in table.rows:
        if row["mean"] is not None:
            hosts.setdefault(row["host"], {})[row["metric"], row["state"]] = row
    return hosts, table.truncated


def _loads(hosts: dict[str, _Series]) -> list[_Level]:
    levels = []
    for host, series in hosts.items():
        if load := series.get((_LOAD, "")):
            cores = series.get((_CORES, ""), {}).get("peak")
            levels.append(_Level(host, load["samples"], load["mean"], load["peak"], cores, max(HIGH_LOAD, cores or 0)))
    return levels


def _memories(hosts: dict[str, _Series]) -> list[_Level]:
    levels = []
    for host, series in hosts.items():
        if used := series.get((_MEMORY, "used")):
            total = _total_bytes(series) / _GIB or None
            high = total and total * HIGH_MEMORY_PERCENT / 100
            levels.append(_Level(host, used["samples"], used["mean"] / _GIB, used["peak"] / _GIB, total, high))
    return levels


def _total_bytes(series: _Series) -> float:
    """0 if unknown."""
    if limit := series.get((_MEMORY_LIMIT, "")):
        return float(limit["peak"])
    states = {state: row["mean"] for (metric, state), row in series.items() if metric == _MEMORY}
    # Slab overlaps the other states, and so does inactive wherever a cache is reported.
    parts = ("used", "free", "buffered", "cached" if "cached" in states else "inactive")
    return float(sum(states.get(state, 0) for state in parts)) if "free" in states else 0


TOOLS = (host_cpu, host_memory, sre_host_headroom)
