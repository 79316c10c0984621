"""What a metric measures, told from the words of its name and its unit, so that anyone's metrics will do."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple


class Role(Enum):
    LATENCY = "latency"
    SUCCESS = "success"
    ERRORS = "errors"
    TRAFFIC = "traffic"
    RESTARTS = "restarts"
    CPU = "CPU"
    MEMORY = "memory"
    DISK = "disk"
    POOL = "connection pool"
    QUEUE = "queue"


RESOURCES = frozenset({Role.CPU, Role.MEMORY, Role.DISK, Role.POOL, Role.QUEUE})

# The first role with a word in the name wins, so "pool.wait.duration" is about the pool and not about latency.
_WORDS = {
    Role.RESTARTS: "restart restarts oom oomkilled",
    Role.CPU: "cpu throttled throttling",
    Role.MEMORY: "memory mem heap rss",
    Role.POOL: "pool hikaricp hikari connections connection conns",
    Role.QUEUE: "queue queued backlog lag pending",
    Role.DISK: "filesystem disk fs inodes",
    Role.ERRORS: "error errors failed failure failures fault faults 5xx timeouts exceptions rejected dropped",
    Role.SUCCESS: "success availability up healthy",
    Role.LATENCY: "latency duration elapsed rtt",
    Role.TRAFFIC: "request requests response responses calls throughput rps qps",
}
# Matches every name that can have a role, so that a query can leave the others behind.
ANY_ROLE = "|".join(" ".join(_WORDS.values()).split())

_LIMITS = frozenset({"limit", "limits", "max", "capacity", "quota"})
_IN_USE = frozenset({"utilization", "usage", "used"})
_SPARE = frozenset({"idle", "free", "available", "avail"})
_BESIDE_THE_POINT = frozenset(
    {"cached", "cache", "buffered", "inactive", "reclaimable", "reserved", "committed", "init", "min", "io", "gc"}
)
_SHARES = frozenset({"utilization", "utilisation", "percent", "percentage", "pct", "ratio"})
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "seconds": 1.0, "milliseconds": 1e-3, "microseconds": 1e-6}


class Meaning(NamedTuple):
    role: Role
    words: frozenset[str]
    seconds: float  # in one unit of a time; 0 if it is not one, or the unit is unknown
    is_share: bool
    is_spare: bool  # it counts what is left, so trouble is a fall
    is_limit: bool  # it says how much there is to use


def words_of(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


@lru_cache(maxsize=4096)
def meaning(name: str, unit: str, state: str = "") -> Meaning | None:
    ordered = words_of(f"{name} {state}")
    words = frozenset(ordered)
    seconds = _SECONDS.get(unit) or next((_SECONDS[word] for word in ordered if word in _SECONDS), 0.0)
    role = next((role for role, known in _WORDS.items() if not words.isdisjoint(known.split())), None)
    if role is Role.TRAFFIC and (seconds or "time" in words):
        role = Role.LATENCY
    if role is None or (role is Role.TRAFFIC and (unit.endswith("By") or words & {"size", "bytes", "active"})):
        return None
    if role in RESOURCES and words & _BESIDE_THE_POINT:
        return None
    # "usage.limit" is a limit, and "limit_utilization" is a usage.
    last = next((word for word in reversed(ordered) if word in _LIMITS | _IN_USE), "")
    is_share = unit == "%" or bool(words & _SHARES)
    return Meaning(role, words, seconds, is_share, bool(words & _SPARE), role in RESOURCES and last in _LIMITS)
