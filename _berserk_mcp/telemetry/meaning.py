"""What a metric measures, told from the words of its name and its unit. An unknown name has the role OTHER."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from ..core.windows import SECOND

FAILED = "5xx"  # the state of a series that counts only failed requests, however they are marked


class Role(Enum):
    LATENCY = "latency"
    SUCCESS = "success"
    ERRORS = "errors"
    TRAFFIC = "traffic"
    RESTARTS = "restarts"
    CPU = "CPU"
    MEMORY = "memory"
    DISK = "disk"
    FILES = "supply of file descriptors"
    POOL = "connection pool"
    QUEUE = "queue"
    THREADS = "supply of threads"
    OTHER = "other"


BACKLOGS = frozenset({Role.POOL, Role.QUEUE, Role.THREADS, Role.FILES})  # they also fill when a callee is slow
RESOURCES = BACKLOGS | {Role.CPU, Role.MEMORY, Role.DISK}

# The first role with a word in the name wins, so "pool.wait.duration" is about the pool and not about latency.
_WORDS = {
    Role.RESTARTS: "restart restarts oom oomkilled",
    Role.CPU: "cpu cpus throttled throttling eventloop",
    Role.MEMORY: "memory mem heap rss ram wss",
    Role.FILES: "fd fds descriptor descriptors",
    Role.POOL: "pool hikaricp hikari connections connection conns",
    Role.QUEUE: "queue queued backlog lag pending inflight",
    Role.THREADS: "thread threads goroutine goroutines",
    Role.DISK: "filesystem disk fs inodes",
    Role.ERRORS: "error errors err errs failed fail failure failures fault faults 5xx timeouts exceptions rejected "
    "dropped",
    Role.SUCCESS: "success succ availability uptimeratio up healthy",
    Role.LATENCY: "latency latencies lat duration elapsed rtt rt mrt delay",
    Role.TRAFFIC: "request requests req reqs response responses resp calls throughput rps qps tps rpm workload traffic",
}
_ROLES = {role: frozenset(words.split()) for role, words in _WORDS.items()}
ANY_ROLE = "|".join(" ".join(_WORDS.values()).split())

_LIMITS = frozenset({"limit", "limits", "max", "capacity", "quota"})
_IN_USE = frozenset({"utilization", "usage", "used", "use", "util"})
_SPARE = frozenset({"idle", "free", "available", "avail"})
_SHARES = frozenset({"utilization", "utilisation", "util", "percent", "percentage", "pct", "ratio"})
# Beside a resource's name these say that it is not how much of it is taken.
_BESIDE_THE_POINT = frozenset(
    {"cached", "cache", "buffered", "inactive", "reclaimable", "reserved", "committed", "virtual", "init", "min"}
    | {"stddev", "io", "gc", "read", "reads", "write", "writes", "written", "operations", "ops"}
)
_TIME_UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": SECOND}
_TIME_UNITS |= {"microseconds": 10**3, "milliseconds": 10**6, "millis": 10**6, "seconds": SECOND}
# A few slow calls move a high percentile, so only this share of its rise is taken to be the average call's.
_TAILS = {"90": 0.4, "95": 0.2, "99": 0.05, "999": 0.02, "max": 0.02}
_FILLERS = "avg average mean median total count sum rate time bytes size num http grpc rpc api db pod node host "
_FILLERS += "container process system service server client net network working set active open per sec"
_VOCABULARY = frozenset().union(*_ROLES.values(), _LIMITS, _IN_USE, _SPARE, _SHARES, _BESIDE_THE_POINT, _TIME_UNITS)
_VOCABULARY |= frozenset(_FILLERS.split())
_TELLING = re.compile("latency|duration|memory|error|request|cpu")  # these mean the same inside any other word


class Meaning(NamedTuple):
    role: Role
    words: frozenset[str] = frozenset()
    time_unit: int = 0  # nanoseconds in one unit of a time; 0 if it is not one, or the unit is unknown
    is_share: bool = False
    is_spare: bool = False  # it counts what is left, so trouble is a fall
    is_limit: bool = False  # it says how much there is to use

    @property
    def tail(self) -> float:
        """The share of a latency's rise that the average call feels."""
        return min((_TAILS[word] for word in self.words if word in _TAILS), default=1.0)


def common_name(name: str, service: str) -> str:
    """Without the service's name, which some senders put in: `queue-worker_cpu` is about no queue."""
    return re.sub(rf"^{re.escape(service)}[._:/-]|[._:/-]{re.escape(service)}$", "", name)


def words_of(name: str) -> list[str]:
    """Split at punctuation, capitals and digits, and between known words that are written as one."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).lower()
    spaced = re.sub(r"event\W?_?loop", "eventloop", spaced)
    runs = re.findall(r"[45]xx|[a-z]+|[0-9]+", spaced)
    return [word for run in runs for word in _unglued(run[:40]) or [run, *_TELLING.findall(run)]]


@lru_cache(maxsize=4096)
def _unglued(run: str) -> tuple[str, ...]:
    """The known words that make up all of it, or nothing. Two letters turn up inside too many other words."""
    if run in _VOCABULARY:
        return (run,)
    for length in range(len(run) - 3, 2, -1):
        if run[:length] in _VOCABULARY and (rest := _unglued(run[length:])):
            return (run[:length], *rest)
    return ()


@lru_cache(maxsize=4096)
def meaning(name: str, unit: str, state: str = "") -> Meaning:
    ordered = words_of(f"{name} {state}")
    words = frozenset(ordered)
    time_unit = _TIME_UNITS.get(unit) or next((_TIME_UNITS[word] for word in ordered if word in _TIME_UNITS), 0)
    role = Role.ERRORS if state == FAILED else _role(words, unit, bool(time_unit))
    # "usage.limit" is a limit, and "limit_utilization" is a usage.
    last = next((word for word in reversed(ordered) if word in _LIMITS | _IN_USE), "")
    is_limit = role in RESOURCES and last in _LIMITS and not time_unit
    return Meaning(role, words, time_unit, unit == "%" or bool(words & _SHARES), bool(words & _SPARE), is_limit)


def _role(words: frozenset[str], unit: str, is_time: bool) -> Role:
    role = next((role for role, known in _ROLES.items() if words & known), Role.OTHER)
    if role is Role.TRAFFIC and (is_time or "time" in words):
        return Role.LATENCY
    if role is Role.TRAFFIC and "active" in words:
        return Role.QUEUE
    if role is Role.TRAFFIC and (unit.endswith("By") or words & {"size", "bytes"}):
        return Role.OTHER
    if role is Role.OTHER and "p" in words and words & {"50", *_TAILS}:
        return Role.LATENCY  # a bare percentile
    if role in (*RESOURCES, Role.LATENCY) and words & (_BESIDE_THE_POINT if role in RESOURCES else {"gc"}):
        return Role.OTHER
    return role
