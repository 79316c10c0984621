"""The summary of a loaded log, as a ratio to the least that loading it can cost.

usage: python benchmarks/log_summary.py [LINES]

The floor is one regex for one known format, into SQLite with two indexes.
"""

import re
import sqlite3
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.order_log import write_order_log
from support.product import Product

LINE = re.compile(r"(\S+ \S+) (\w+) +\[([^]]*)\] (.*)")
RUNS = 5


def load_floor(log: Path, store: Path) -> None:
    db = sqlite3.connect(store)
    db.executescript("pragma journal_mode=off; pragma synchronous=off; create table t(time, level, thread, body)")
    with log.open() as lines:
        fields = (LINE.match(line).groups() for line in lines)
        rows = ((int(datetime.fromisoformat(each[0]).timestamp() * 1e9), *each[1:]) for each in fields)
        db.executemany("insert into t values (?, ?, ?, ?)", rows)
    db.executescript("create index a on t(time); create index b on t(level, time)")
    db.close()


def run(scale: int) -> list[dict]:
    """`scale` is the number of lines."""
    floors, summaries = [], []
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "orders.log")
        write_order_log(log, scale, stack="")
        with Product(Path(folder, "home"), BERSERK_MCP_LOG_TIMEOUT=120).on(log).serve() as server:
            server.json("search_logs", response_mode="trend")
            for turn in range(RUNS):
                start = time.perf_counter()
                load_floor(log, Path(folder, f"floor-{turn}.db"))
                floors.append(time.perf_counter() - start)
                start = time.perf_counter()
                # A new window each time, so that no earlier answer is shared.
                summary = server.json("search_logs", since=f"2026-03-01T15:29:{turn:02}Z", until="2026-03-01T15:40Z")
                summaries.append(time.perf_counter() - start)
                if summary["hits"] != scale:
                    raise RuntimeError(f"The summary counted {summary['hits']} of {scale} lines.")
    seconds, floor = median(summaries), median(floors)
    figures = {"ours_seconds": round(seconds, 3), "floor_seconds": round(floor, 3), "ratio": round(seconds / floor, 2)}
    return [{"name": "log summary", "lines": scale, **figures, "target": 1.0}]


if __name__ == "__main__":
    print(*run(int(sys.argv[1]) if sys.argv[1:] else 230_000), sep="\n")
