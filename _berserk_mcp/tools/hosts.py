"""Load and memory by host, from the hostmetrics receiver."""

from __future__ import annotations

from typing import NamedTuple

from ..core.context import Context
from ..core.queries import HOST, one_of
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.tools import tool
from ..core.windows import Instant, Window
from .fixed import because, listing, some_of
from .recency import end_of_data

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
_VERDICTS = (
    "'high' judges the mean and 'high now' the latest sample; 'spiked' means that only the peak was, and 'silent' "
    "that the host stopped reporting."
)
_STRAINED = ("high", "high now", "silent", "spiked")

_Series = dict[tuple[str, str], Row]  # one host's, by metric and memory state


class _Level(NamedTuple):
    host: str
    samples: int
    mean: float
    peak: float
    latest: float
    last_seen: Instant
    silent: bool
    capacity: float | None
    high: float | None

    @property
    def verdict(self) -> str:
        if self.silent:
            return "silent"
        if self.high is None:
            return "unknown: no total"
        readings = {"high": self.mean, "high now": self.latest, "spiked": self.peak}
        return next((verdict for verdict, reading in readings.items() if reading > self.high), "ok")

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
    loads = sorted(_loads(hosts), key=lambda level: -level.mean)
    rows = [
        {
            "host": load.host,
            "load_1m": rounded(load.mean),
            "peak_load_1m": rounded(load.peak),
            "latest_load_1m": rounded(load.latest),
            "cores": load.capacity,
            "last_seen": load.last_seen,
            "verdict": load.verdict,
        }
        for load in loads
    ]
    missing = because(f"{_no_metric(_LOAD, 'load')} For containers try top_cpu.")
    notes = [*_strained(loads), f"{_LOAD_RULE} {_VERDICTS}"]
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "busiest", notes)


@tool(
    "Memory by host",
    "RAM used per HOST (the box, the server), largest first. For containers use top_memory.",
    "core",
    since="30m",
)
def host_memory(ctx: Context, window: Window) -> Result:
    hosts, truncated = _read(ctx, window, _MEMORY, _MEMORY_LIMIT)
    memories = sorted(_memories(hosts), key=lambda level: -level.mean)
    rows = [
        {
            "host": memory.host,
            "used_gb": rounded(memory.mean),
            "peak_gb": rounded(memory.peak),
            "latest_gb": rounded(memory.latest),
            "total_gb": rounded(memory.capacity),
            "used_pct": memory.percent(memory.mean),
            "last_seen": memory.last_seen,
            "verdict": memory.verdict,
        }
        for memory in memories
    ]
    missing = because(f"{_no_metric(_MEMORY + ' with state=used', 'memory')} For containers try top_memory.")
    notes = [*_strained(memories), f"{_MEMORY_RULE} {_VERDICTS}"]
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "largest", notes)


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
            "latest": rounded(level.latest),
            "capacity": rounded(level.capacity),
            "used_pct": level.percent(level.mean),
            "verdict": level.verdict,
        }
        for metric, unit, levels in measured
        for level in levels
    ]
    # A cut drops the last rows, so in a large fleet the strained hosts go first.
    large = len(rows) > 60
    rows.sort(key=lambda row: (large and row["verdict"] not in _STRAINED, row["host"], row["metric"]))
    notes = _strained([level for _, _, levels in measured for level in levels])
    notes += [f"{_LOAD_RULE} {_MEMORY_RULE} {_VERDICTS}"]
    notes += [f"No host sent {metric}, so that side is not judged." for metric, _, levels in measured if not levels]
    missing = because(_no_metric(f"{_LOAD} or {_MEMORY}", "load and memory"))
    return listing(ctx, window, rows, missing, _MOST_ROWS, truncated, "most strained", notes)


def _no_metric(name: str, scraper: str) -> str:
    return f"No {name} arrived in this window. It comes from the Collector's hostmetrics receiver (scraper: {scraper})."


def _strained(levels: list[_Level]) -> list[str]:
    """Named apart, since in a large fleet a small host's row may be cut however full it is."""
    hosts = {verdict: sorted({each.host for each in levels if each.verdict == verdict}) for verdict in _STRAINED}
    return [f"Judged '{verdict}': {some_of(names)}." for verdict, names in hosts.items() if names]


def _read(ctx: Context, window: Window, *metrics: str) -> tuple[dict[str, _Series], bool]:
    # One NaN would make the whole mean NaN.
    from ..changes.counts import has_fallen_silent

    pipeline = f"""
        | where {one_of("metric_name", metrics)}
        | extend reading = todouble(value)
        | where isfinite(reading)
        | summarize samples = count(), mean = avg(reading), peak = max(reading), first_seen = min(timestamp),
            arg_max(timestamp, reading) by host = {HOST}, metric = tostring(metric_name),
            state = tostring(coalesce(attributes['state'], attributes['system.memory.state']))
        | sort by host asc
    """
    table, end = ctx.query(pipeline, window, _MOST_SERIES), end_of_data(ctx, window)
    hosts: dict[str, _Series] = {}
    for row in table.rows:
        row["host"] = row["host"] or "(no host.name)"
        row["silent"] = has_fallen_silent(row["samples"], row["first_seen"], row["timestamp"], end)
        hosts.setdefault(row["host"], {})[row["metric"], row["state"]] = row
    return hosts, table.truncated


def _level(row: Row, unit: int, capacity: float | None, high: float | None) -> _Level:
    mean, peak, latest = (row[name] / unit for name in ("mean", "peak", "reading"))
    return _Level(row["host"], row["samples"], mean, peak, latest, row["timestamp"], row["silent"], capacity, high)


def _loads(hosts: dict[str, _Series]) -> list[_Level]:
    levels = []
    for series in hosts.values():
        if load := series.get((_LOAD, "")):
            cores = series.get((_CORES, ""), {}).get("peak")
            levels.append(_level(load, 1, cores, max(HIGH_LOAD, cores or 0)))
    return levels


def _memories(hosts: dict[str, _Series]) -> list[_Level]:
    levels = []
    for series in hosts.values():
        if used := series.get((_MEMORY, "used")):
            total = _total_bytes(series) / _GIB or None
            levels.append(_level(used, _GIB, total, total and total * HIGH_MEMORY_PERCENT / 100))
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
