"""Which metrics tell how much of a bounded thing is taken. Prometheus's spelling of a name here is read too."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from .meaning import RESOURCES, Role, meaning, words_of

NO_STATE = "none"

_MOST_PAIRS = 40  # each makes the query longer
_TAKEN = ("used", "usage", "use", "busy", "active", "open", "current", "size", "depth", "length", "count")
_CERTAIN_LIMITS = frozenset({"limit", "capacity", "quota"})
_LIMITS = _CERTAIN_LIMITS | {"max", "maximum"}  # which may also be the largest value seen
_FILLERS = frozenset({"in", "config", "configured", "bytes"})


class Part(Enum):
    """The values are the query's column names. Of the ways to the whole, the first that has its parts is taken."""

    USED = "in_use"
    FREE = "unused"  # all that can still be taken, so that the whole is this and USED, as `df` counts
    UNFILLED = "unfilled"  # FREE and what is reserved, so that the rest of LIMIT is USED
    LIMIT = "allowed"
    SHARE = "portion"
    SPARE = "spare"  # one of several parts that are not in use


class Scope(Enum):
    """Whose the thing is."""

    HOST = "host"
    CONTAINER = "container"
    PROCESS = "process"
    SERIES = "series"  # a process's, and told apart by all its attributes


class Source(NamedTuple):
    part: Part
    metric: str
    state: str = ""
    factor: float = 1.0


class Bound(NamedTuple):
    what: str
    scope: Scope
    sources: tuple[Source, ...]


def _bound(what: str, scope: Scope, **metrics: str) -> Bound:
    """Each keyword is a part, or `percent`, with its metrics as `name` or `name:state`."""
    sources = []
    for word, listed in metrics.items():
        part, factor = (Part.SHARE, 0.01) if word == "percent" else (Part[word.upper()], 1.0)
        for each in listed.split():
            name, _, state = each.partition(":")
            sources.append(Source(part, name, state, factor))
    return Bound(what, scope, tuple(sources))


BOUNDS = (
    _bound(
        "disk",
        Scope.HOST,
        used="system.filesystem.usage:used disk_used",
        free="system.filesystem.usage:free node_filesystem_avail disk_free windows_logical_disk_free",
        unfilled="node_filesystem_free",
        limit="system.filesystem.limit node_filesystem_size windows_logical_disk_size",
        share=f"system.filesystem.utilization:used system.filesystem.utilization:{NO_STATE}",
    ),
    _bound(
        "inodes",
        Scope.HOST,
        used="system.filesystem.inodes.usage:used disk_inodes_used",
        free="system.filesystem.inodes.usage:free node_filesystem_files_free disk_inodes_free",
        limit="node_filesystem_files",
    ),
    # The kubelet's `usage` leaves out what others keep on the same disk, so only what is available counts.
    _bound("node disk", Scope.HOST, free="k8s.node.filesystem.available", limit="k8s.node.filesystem.capacity"),
    _bound(
        "volume",
        Scope.HOST,
        free="k8s.volume.available kubelet_volume_stats_available",
        limit="k8s.volume.capacity kubelet_volume_stats_capacity",
    ),
    _bound(
        "inodes of volume",
        Scope.HOST,
        free="k8s.volume.inodes.free kubelet_volume_stats_inodes_free",
        limit="k8s.volume.inodes kubelet_volume_stats_inodes",
    ),
    _bound(
        "memory",
        Scope.HOST,
        used="system.memory.usage:used",
        free="system.linux.memory.available system.memory.linux.available node_memory_MemAvailable",
        limit="system.memory.limit node_memory_MemTotal",
        share="system.memory.utilization:used",
        spare=" ".join(f"system.memory.usage:{state}" for state in ("free", "cached", "buffered", "inactive")),
    ),
    _bound("node memory", Scope.HOST, used="k8s.node.memory.working_set", free="k8s.node.memory.available"),
    _bound(
        "swap",
        Scope.HOST,
        used="system.paging.usage:used system.swap.usage:used",
        free="system.paging.usage:free system.swap.usage:free node_memory_SwapFree",
        limit="node_memory_SwapTotal",
    ),
    _bound("file descriptors", Scope.HOST, used="node_filefd_allocated", limit="node_filefd_maximum"),
    _bound(
        "tracked connections", Scope.HOST, used="node_nf_conntrack_entries", limit="node_nf_conntrack_entries_limit"
    ),
    _bound(
        "memory",
        Scope.CONTAINER,
        used="container.memory.usage.total container.memory.working_set k8s.pod.memory.working_set",
        free="container.memory.available k8s.pod.memory.available",
        limit="container.memory.usage.limit k8s.container.memory_limit container_spec_memory_limit",
        share="k8s.container.memory_limit_utilization k8s.pod.memory_limit_utilization",
        percent="container.memory.percent",
    ),
    _bound("memory", Scope.PROCESS, used="process.memory.usage process.memory.physical_usage process_resident_memory"),
    _bound(
        "JVM memory",
        Scope.PROCESS,
        used="jvm.memory.used process.runtime.jvm.memory.usage",
        limit="jvm.memory.limit process.runtime.jvm.memory.limit jvm_memory_max",
    ),
    # v8js.memory.heap.limit is the heap's present size, which grows with it, and so no limit.
    _bound("Node heap", Scope.PROCESS, used="v8js.memory.heap.used"),
    _bound(
        "file descriptors",
        Scope.PROCESS,
        used="process.open_file_descriptor.count process.unix.file_descriptor.count process.open_file_descriptors "
        "process_open_fds process_files_open process_files_open_files jvm.file_descriptor.count",
        limit="process_max_fds process_files_max process_files_max_files jvm.file_descriptor.limit",
    ),
    _bound(
        "connection pool",
        Scope.PROCESS,
        used="db.client.connection.count:used db.client.connections.usage:used hikaricp.connections.active",
        limit="db.client.connection.max db.client.connections.max db.client.connection.limit hikaricp.connections.max",
    ),
    _bound("connections", Scope.SERIES, used="redis_connected_clients", limit="redis_config_maxclients"),
    _bound(
        "connections",
        Scope.SERIES,
        used="mysql_global_status_threads_connected",
        limit="mysql_global_variables_max_connections",
    ),
)


def paired_bounds(units: Mapping[str, str]) -> Iterator[Bound]:
    """Metrics that differ only in saying `used` or `limit`, such as `queue.size` and `queue.capacity`."""
    stems: dict[frozenset[str], list[tuple[str, frozenset[str]]]] = {}
    for name in units:
        words = frozenset(words_of(name))
        stems.setdefault(words - _LIMITS - _FILLERS - set(_TAKEN), []).append((name, words))
    pairs = 0
    for named in stems.values():
        limits = [name for name, words in named if _is_limit(name, units[name], words)]
        taken = [name for word in (*_TAKEN, None) for name, words in named if _is_usage(words, word)]
        if len(limits) == 1 and taken and units[taken[0]] == units[limits[0]] and pairs < _MOST_PAIRS:
            pairs += 1
            yield Bound(taken[0], Scope.SERIES, (Source(Part.USED, taken[0]), Source(Part.LIMIT, limits[0])))


def _is_limit(name: str, unit: str, words: frozenset[str]) -> bool:
    means = meaning(name, unit)
    if means.time_unit or means.is_share or means.role is Role.CPU or "rate" in words:
        return False
    return bool(words & _CERTAIN_LIMITS) or (means.role in RESOURCES and bool(words & _LIMITS) and "used" not in words)


def _is_usage(words: frozenset[str], word: str | None) -> bool:
    """Without a `word`, whether it is the bare name, as `connections` is beside `connections.limit`."""
    return not words & _LIMITS and (word in words if word else words.isdisjoint(_TAKEN))
