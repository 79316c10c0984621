"""Loading and questions beside lnav and DuckDB, on one log and one question: how many lines are errors?

usage: python benchmarks/loading.py [LINES]    (needs lnav on PATH, and `pip install duckdb`)

The first question starts from the plain file, in a new process. A later one is asked in the way that suits each
program best: of our running server, of an open DuckDB connection, and as one more statement to a loaded lnav.

The recent question is a first one about the newest of 20 daily files, each a quarter as long. All three get the whole
folder and the time, and must not trust names or modification times. DuckDB then builds no table: it scans the files.
Its floor is our own time when given the newest file alone, which no skimming of the others can beat.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from log_summary import load_floor  # also puts tests/ on the path

from support.order_log import write_order_log
from support.product import Product

RUNS = 3
LATER = 10
# lnav's are timed as the difference of two whole runs, so it takes many to rise above the noise of its loading.
LNAV_LATER = 1000
# Neither peer knows this log's layout, so each is told it.
LNAV_FORMAT = {
    "$schema": "https://lnav.org/schemas/format-v1.schema.json",
    "orders_log": {
        "title": "orders",
        "regex": {
            "line": {"pattern": r"^(?<timestamp>\d{4}-\d\d-\d\d \S+) (?<level>\w+) +\[(?<thread>[^\]]*)\] (?<body>.*)$"}
        },
        "level": {"error": "ERROR", "warning": "WARN", "info": "INFO", "debug": "DEBUG"},
        "sample": [{"line": "2026-03-01 15:30:00.000 INFO  [main] started"}],
    },
}
LNAV_QUESTION = ";select count(*) as n from all_logs where log_level = 'error'"
DUCKDB_QUESTION = "select count(*) from logs where level = 'ERROR'"
DUCKDB_FIRST = rf"""
import duckdb, sys
db = duckdb.connect(sys.argv[2])
db.execute('''create table logs as select f.time::timestamp as time, f.level, f.thread, f.body from (
    select regexp_extract(line, '(\\S+ \\S+) (\\w+) +\\[([^]]*)\\] (.*)', ['time', 'level', 'thread', 'body']) as f
    from read_csv(?, columns = {{'line': 'varchar'}}, delim = '\x01', quote = '', header = false))''', [sys.argv[1]])
print(db.execute("{DUCKDB_QUESTION}").fetchone()[0])
"""
DAYS = 20
RECENT = f"2026-03-{DAYS} 12:00:00"
DUCKDB_RECENT = rf"""
import duckdb, sys
print(duckdb.execute('''select count(*) from read_csv(?, columns = {{'line': 'varchar'}}, delim = '\x01', quote = '',
    header = false, auto_detect = false) where line >= '{RECENT}' and line[25:29] = 'ERROR' ''',
    [sys.argv[1] + '/*']).fetchone()[0])
"""
DUCKDB_AGAIN = f'import duckdb, sys; print(duckdb.connect(sys.argv[1]).execute("{DUCKDB_QUESTION}").fetchone()[0])'


def seconds(work, runs, answer=None):
    """The median time of `work(turn)`, each run of which must give the answer."""
    times = []
    for turn in range(runs):
        start = time.perf_counter()
        got = work(turn)
        times.append(time.perf_counter() - start)
        if answer is not None and str(answer) not in str(got):
            raise RuntimeError(f"Wanted {answer}, got {got!r}")
    return median(times)


def output(argv, env):
    return subprocess.run([*map(str, argv)], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout


def kilobytes_of(pid):
    """Of a process and all that it started, with shared pages counted once. It reads Linux's /proc."""
    process = Path(f"/proc/{pid}")
    try:
        own = sum(map(int, re.findall(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.M)))
        children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    except OSError:  # it has just ended
        return 0
    return own + sum(map(kilobytes_of, children))


def peak_megabytes(argv, env):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen([*map(str, argv)], env=env, **quiet) as process:
        peak = 0
        while process.poll() is None:
            peak = max(peak, kilobytes_of(process.pid))
            time.sleep(0.01)
    return peak // 1024


def count_errors(log):
    with log.open() as lines:
        return sum(line.split()[2] == "ERROR" for line in lines)


def recent_question(folder, scale):
    """`folder` has lnav's format."""
    (archive := folder / "archive").mkdir()
    write_order_log(newest := archive / "orders.log", scale // 4, stack="")
    text, errors = newest.read_text(), count_errors(newest)
    for day in range(1, DAYS + 1):
        path = archive / f"orders.log.{DAYS - day}" if day < DAYS else newest
        path.write_text(text.replace("2026-03-01", f"2026-03-{day:02}"))
        os.utime(path, (datetime(2026, 3, day, 18).timestamp(),) * 2)
    users = [Product(folder / f"recent-{turn}").on(archive) for turn in range(RUNS)]
    alone = [Product(folder / f"recent-{turn}").on(newest) for turn in range(RUNS)]
    question = ("--call", "errors_by_service", f"since={RECENT}Z")
    commands = {
        "ours": lambda turn: users[turn].argv(*question),
        "lnav": lambda _: ["lnav", "-n", "-I", folder, "-c", f"{LNAV_QUESTION} and log_time >= '{RECENT}'", archive],
        "DuckDB": lambda _: [sys.executable, "-c", DUCKDB_RECENT, archive],
        "floor": lambda turn: alone[turn].argv(*question),
    }
    return {
        who: seconds(lambda turn, argv=argv: output(argv(turn), users[turn].env), RUNS, errors)
        for who, argv in commands.items()
    }


def run(scale):
    import duckdb

    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name, "orders.log")
        write_order_log(log, scale, stack="")
        errors = count_errors(log)
        (folder / "formats" / "orders").mkdir(parents=True)
        (folder / "formats" / "orders" / "format.json").write_text(json.dumps(LNAV_FORMAT))
        users = [Product(folder / f"home-{turn}").on(log) for turn in range(RUNS + 1)]
        env = users[0].env
        commands = {
            "ours": lambda turn: users[turn].argv("--call", "errors_by_service"),
            "lnav": lambda turn: ["lnav", "-n", "-I", folder, "-c", LNAV_QUESTION, log],
            "DuckDB": lambda turn: [sys.executable, "-c", DUCKDB_FIRST, log, folder / f"{turn}.duckdb"],
        }
        first, memory = {}, {}
        for who, argv in commands.items():
            first[who] = seconds(lambda turn, argv=argv: output(argv(turn), users[turn].env), RUNS, errors)
            memory[who] = peak_megabytes(argv(RUNS), users[RUNS].env)
        first["floor"] = seconds(lambda turn: load_floor(log, folder / f"floor-{turn}.db"), RUNS)

        with users[0].serve() as server:
            later = {
                "ours": seconds(
                    lambda n: server.tool("errors_by_service", since=f"2026-03-01T15:00:{n:02}"), LATER, errors
                )
            }
        many = ["lnav", "-n", "-I", folder, *["-c", LNAV_QUESTION] * (1 + LNAV_LATER), log]
        later["lnav"] = (seconds(lambda _: output(many, env), 1, errors) - first["lnav"]) / LNAV_LATER
        with duckdb.connect(folder / "0.duckdb") as db:
            later["DuckDB"] = seconds(lambda _: db.execute(DUCKDB_QUESTION).fetchone(), LATER, errors)

        again = {**commands, "DuckDB": lambda _: [sys.executable, "-c", DUCKDB_AGAIN, folder / "0.duckdb"]}
        anew = {who: seconds(lambda _, argv=argv: output(argv(0), env), RUNS, errors) for who, argv in again.items()}
        recent = recent_question(folder, scale)
    cases = {
        "first question, s": first,
        "recent question, s": recent,
        "later question, s": later,
        "later, new process, s": anew,
        "peak memory, MB": memory,
    }
    return [_row(case, scale, figures) for case, figures in cases.items()]


def _row(case, lines, figures):
    ratios = {f"ours/{who}": round(figures["ours"] / figure, 2) for who, figure in figures.items() if who != "ours"}
    return {"name": case, "lines": lines, **{who: round(figure, 4) for who, figure in figures.items()}, **ratios}


if __name__ == "__main__":
    print(*run(int(sys.argv[1]) if sys.argv[1:] else 230_000), sep="\n")
