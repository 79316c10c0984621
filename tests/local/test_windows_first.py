"""Loading a window first, and loading on several cores, give what one process gives that reads all in order."""

import gzip
import json
import os
import random
import sys
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest

from _berserk_mcp.core.locks import locked
from _berserk_mcp.core.workers import POOL
from _berserk_mcp.local import caller, cursor, head_starts, parsing, reading, report, turns, writer
from _berserk_mcp.local.formats import skimming, wrappers
from _berserk_mcp.local.listing import Sources
from _berserk_mcp.local.schema import ALL_TIME
from _berserk_mcp.local.store import open_store, store_path
from support.product import Product

START = datetime(2026, 10, 24, 20, tzinfo=timezone.utc)  # Berlin's clocks go back five hours later
ROWS = """
SELECT path, line, time, severity_text, body, attributes, bag FROM records r JOIN streams s ON s.id = stream
JOIN resources x ON x.id = resource JOIN sources f ON f.id = source WHERE time >= ? AND time < ? ORDER BY path, r.id
"""
SEEDS = range(int(os.environ.get("LOADING_SEEDS", "14")))
posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")


def nanoseconds(moment):
    return int(moment.timestamp()) * 10**9


def in_berlin(moment):
    return moment + timedelta(hours=2 if moment < START + timedelta(hours=5) else 1)


def as_json(**fields):
    return json.dumps(fields)


def as_otlp(at, level, text):
    """The first record has no time, and so gets one from the line before."""
    dated = {"timeUnixNano": str(nanoseconds(at)), "severityText": level, "body": {"stringValue": text}}
    return as_json(resourceLogs=[{"scopeLogs": [{"logRecords": [{"timeUnixNano": "0"}, dated]}]}])


FORMATS = {
    "local": lambda at, level, text: f"{in_berlin(at):%Y-%m-%d %H:%M:%S}.123 {level:5} [main] {text}",
    "zoned": lambda at, level, text: f"{at.isoformat()} {level} {text}",
    "level first": lambda at, level, text: f"{level} {at:%Y-%m-%d %H:%M:%S %z} {text}",
    "host first": lambda at, level, text: f"web1 shop {at:%Y-%m-%d %H:%M:%S %z} {level} {text}",
    "half days": lambda at, level, text: f"{in_berlin(at):%m/%d/%Y %I:%M:%S %p} {level} {text}",
    "syslog": lambda at, level, text: f"{in_berlin(at):%b %d %H:%M:%S} web1 shop[7]: {text}",
    "rsyslog": lambda at, level, text: f"{at.isoformat()} web1 shop[7]: {text}",
    "access": lambda at, level, text: f'10.0.0.1 - - [{at:%d/%b/%Y:%H:%M:%S %z}] "GET /{len(text)} HTTP/1.1" 200 5',
    "json": lambda at, level, text: as_json(level=level, time=at.isoformat(), msg=text, req={"id": 1}),
    "epoch": lambda at, level, text: as_json(level=level, time=int(at.timestamp()) * 1000, msg=text),
    "docker": lambda at, level, text: json.dumps(
        {"log": f"{level} {text}\n", "stream": "stdout", "time": at.isoformat()}, separators=(",", ":")
    ),
    "logfmt": lambda at, level, text: f'time={at.isoformat()} level={level} msg="{text}"',
    "otlp": as_otlp,
    "cri": lambda at, level, text: (
        f"{at.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S}.000000001Z stdout F {level} {text}"
    ),
}


def oddity(rng, write, at):
    """Lines that break the order, the zone or the format of those around them."""
    far = at + timedelta(hours=rng.choice([-30, -3, 2, 9, 40, 240]))
    same_clock = at.replace(tzinfo=timezone(timedelta(hours=rng.choice([-11, -4, 9]))))
    return rng.choice(
        [
            write(far, "ERROR", "written at another time"),
            write(same_clock, "ERROR", "the same clock in another zone"),
            write(at, "ERROR", "failed") + "\njava.io.IOException: no\n\tat a.B.c(B.java:1)\n\n  more",
            write(at, "INFO", "then") + "\npanic: boom",
            f"{in_berlin(at):%Y-%m-%d %H:%M:%S}.123 PST ERROR a zone after all",
            rng.choice(list(FORMATS.values()))(far, "ERROR", "from a second writer"),
            as_json(level="ERROR", time=at.isoformat(), msg="a better key", timestamp=far.isoformat()),
            as_json(level="ERROR", time="0001-01-01T00:00:00Z", msg="no real time", date=far.isoformat()),
            f"time={at.isoformat()} level=error msg=x timestamp={far.isoformat()}",
            as_otlp(far, "ERROR", "a number").replace(f'"{nanoseconds(far)}"', f"{nanoseconds(far):e}"),
            as_otlp(far, "ERROR", "an escaped key").replace("UnixNano", r"Unix\u004eano"),
            write(at, "ERROR", "no such clock time").replace(f"{at:%M:%S}", "61:00"),
            write(at, "", "no level, and so more of the record before"),
            write(at, "", f"{far:%Y-%m-%d %H:%M:%S} WARN a line that is passed on"),
            "INFO: a logger without times",
            "ERROR: one more",
        ]
    )


def log_text(rng, write, at, count, odd_share, gaps=(0, 1, 2, 5, 200)):
    lines = []
    for number in range(count):
        at += timedelta(seconds=rng.choice(gaps))
        is_odd = rng.random() < odd_share
        lines.append(oddity(rng, write, at) if is_odd else write(at, rng.choice(["INFO", "ERROR"]), f"order {number}"))
    return "\n".join(lines) + "\n", at


@pytest.fixture(autouse=True, scope="module")
def without_other_threads():
    """A fork is only safe in a process with one thread, and earlier tests leave the pool's running."""
    POOL.close()
    with POOL._due:
        POOL._due.notify()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join(timeout=1)


@pytest.fixture
def ask(tmp_path_factory, monkeypatch):
    """The records of a window, from the store of that name."""
    caches = tmp_path_factory.mktemp("caches")

    def ask(store, path, window=ALL_TIME, loading=None):
        monkeypatch.setenv("XDG_CACHE_HOME", str(caches / store))
        db, warnings = open_store(Sources([str(path)], "Europe/Berlin", None), False, loading or window)
        with closing(db):
            ask.stored, ask.warnings = db.execute("SELECT count(*) FROM records").fetchone()[0], warnings
            return db.execute(ROWS, window).fetchall()

    monkeypatch.setattr(cursor, "STEP_BYTES", 3000)
    monkeypatch.setattr(wrappers, "SURE_ROWS", 20)
    monkeypatch.setattr(skimming, "SURE_ROWS", 20)
    monkeypatch.setattr(reading, "RELEARN_BYTES", 2000)
    return ask


@pytest.mark.parametrize("seed", SEEDS)
def test_a_window_has_the_records_of_a_full_load(ask, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(head_starts, "FORK_FROM_BYTES", 0 if seed % 5 < 2 else 10**9)
    rng, ends = random.Random(seed), {}
    write = list(FORMATS.values())[seed % len(FORMATS)]
    odd_share = rng.choice([0, 0.003, 0.01, 0.03])
    for age, name in enumerate(["app.log", "app.log.1", "app.log.2.gz"]):
        text, ends[name] = log_text(rng, write, START - timedelta(hours=6 * age), 500, odd_share)
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        modified = (ends[name] + timedelta(hours=rng.choice([-20, 0, 0, 50]))).timestamp()
        os.utime(tmp_path / name, (modified, modified))
    for turn in range(6):
        since = START + timedelta(minutes=rng.randrange(-200 * turn, 420) if turn else 330)
        window = nanoseconds(since), nanoseconds(since + timedelta(hours=rng.choice([1, 3, 100])))
        expected = ask("full", tmp_path, window, loading=ALL_TIME)
        assert ask("kept", tmp_path, window) == expected
        if turn == 2:  # the live file goes on, and the others are renamed
            text, _ = log_text(rng, write, ends["app.log"], 150, odd_share)
            with (tmp_path / "app.log").open("a") as file:
                file.write(text)
            modified = (ends["app.log"] + timedelta(hours=3)).timestamp()
            os.utime(tmp_path / "app.log", (modified, modified))
            (tmp_path / "app.log.2.gz").rename(tmp_path / "app.log.3.gz")
    assert (ask("kept", tmp_path), ask.warnings) == (ask("full", tmp_path), ask.warnings)


@pytest.mark.parametrize("seed", SEEDS)
def test_days_far_from_the_window_hide_none_of_its_records(ask, tmp_path, seed):
    """Those are skimmed by the day, and a busy minute of theirs by counting."""
    rng, write = random.Random(seed), list(FORMATS.values())[seed % len(FORMATS)]
    odd_share, gaps = rng.choice([0.002, 0.01]), rng.choice([(0, 0, 1), (1, 200, 900)])
    for name in ("a.log", "b.log", "c.log"):
        old, _ = log_text(rng, write, START - timedelta(days=10), 300, odd_share, gaps)
        new, end = log_text(rng, write, START + timedelta(minutes=rng.choice([0, 280, 310])), 30, 0)
        (tmp_path / name).write_text(old + new)
        os.utime(tmp_path / name, (end.timestamp(),) * 2)
    window = nanoseconds(START), ALL_TIME[1]
    assert ask("new", tmp_path, window) == ask("full", tmp_path, window, loading=ALL_TIME)
    assert (ask("new", tmp_path), ask.warnings) == (ask("full", tmp_path), ask.warnings)


@pytest.mark.parametrize("minutes_apart", [0, 1])
def test_the_furthest_zones_cannot_hide_a_line_in_its_day(ask, tmp_path, minutes_apart):
    rows = [f"2026-10-20 00:{n * minutes_apart % 60:02}:00 +1400 INFO order {n}\n" for n in range(400)]
    rows[130] = f"2026-10-20 {23 * minutes_apart:02}:00:00 -1200 ERROR from far in the west\n"
    (tmp_path / "app.log").write_text("".join(rows))
    since = datetime(2026, 10, 20, 12, tzinfo=timezone.utc) + timedelta(hours=23 * minutes_apart)
    assert [line for _, line, *_ in ask("new", tmp_path, (nanoseconds(since), ALL_TIME[1]))] == [131]


def test_the_order_of_far_lines_settles_the_hour_that_comes_twice(ask, tmp_path):
    """Each step has 50 lines and runs backwards, which only its minutes show: the steps themselves run forwards."""
    far = [START + timedelta(days=-10.5, hours=step, minutes=-line) for step in range(4) for line in range(50)]
    twice = [START + timedelta(minutes=minute) for minute in (280, 250)]
    (tmp_path / "app.log").write_text("".join(FORMATS["local"](at, "INFO", "x" * 22) + "\n" for at in far + twice))
    found = ask("new", tmp_path, (nanoseconds(START), ALL_TIME[1]))
    assert [time // 10**9 for _, _, time, *_ in found] == [at.timestamp() for at in twice]


def test_otlp_lines_longer_than_a_step_are_passed_over(ask, tmp_path):
    times = [START + timedelta(minutes=minute) for minute in range(50)]
    (tmp_path / "received-00000001.jsonl").write_text("".join(as_otlp(at, "INFO", "x" * 7000) + "\n" for at in times))
    assert len(ask("new", tmp_path, (nanoseconds(times[-2]), ALL_TIME[1]))) == 3
    assert ask.stored < 10 and not ask.warnings


@pytest.mark.parametrize("name", FORMATS)
def test_little_is_stored_for_the_end_of_a_file(ask, tmp_path, name):
    text, end = log_text(random.Random(1), FORMATS[name], START, 800, 0)
    (tmp_path / "app.log").write_text(text)
    os.utime(tmp_path / "app.log", (end.timestamp(),) * 2)
    assert ask("new", tmp_path, (nanoseconds(end) - 600 * 10**9, ALL_TIME[1]))
    assert ask.stored < 250


@posix
@pytest.mark.parametrize("seed", SEEDS)
def test_forks_give_the_records_of_one_process(ask, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    text, end = log_text(rng, list(FORMATS.values())[seed % len(FORMATS)], START, 900, rng.choice([0, 0.005, 0.05]))
    (tmp_path / "app.log").write_text(text)
    os.utime(tmp_path / "app.log", (end.timestamp(),) * 2)
    alone = ask("alone", tmp_path), ask.warnings
    monkeypatch.setattr(parsing, "FORK_AFTER_CHARS", 0)
    monkeypatch.setattr(parsing, "LEAD_IN_CHARS", 100)
    monkeypatch.setattr(parsing, "spare_cores", lambda: 3)
    assert (ask("forks", tmp_path), ask.warnings) == alone


@posix
@pytest.mark.parametrize("fault", [None, "dies", "raises"])
def test_forks_do_the_parsing_and_may_fail(ask, tmp_path, monkeypatch, fault):
    (tmp_path / "app.log").write_text(log_text(random.Random(1), FORMATS["zoned"], START, 900, 0)[0])
    alone, here, read_here = ask("alone", tmp_path), [], parsing.Parsing._read_here
    monkeypatch.setattr(parsing, "FORK_AFTER_CHARS", 0)
    monkeypatch.setattr(parsing, "spare_cores", lambda: 2)
    monkeypatch.setattr(parsing.Parsing, "_read_here", lambda *given: here.append(1) or read_here(*given))
    if fault:
        monkeypatch.setattr(parsing, "_read_apart", lambda *_: os._exit(9) if fault == "dies" else 1 / 0)
    assert ask("forks", tmp_path) == alone
    assert len(here) > 10 if fault else len(here) == 1


@posix
def test_forks_begin_many_files_as_one_process_would(ask, tmp_path, monkeypatch):
    rng = random.Random(3)
    for number, write in enumerate(list(FORMATS.values()) * 2):
        text, _ = log_text(rng, write, START, rng.choice([1, 20, 120]), 0.03)
        (tmp_path / f"service{number}.log").write_text(text[: rng.choice([-1, -9, None])])
    (tmp_path / "service0.log.1").write_bytes((tmp_path / "service0.log").read_bytes())
    (tmp_path / "core").write_bytes(bytes(range(256)) * 8)
    alone, taken, take = (ask("alone", tmp_path), ask.warnings), [], head_starts.HeadStarts.take
    monkeypatch.setattr(head_starts, "FORK_FROM_FILES", 0)
    monkeypatch.setattr(head_starts, "LEAST_BYTES", 0)
    monkeypatch.setattr(head_starts, "spare_cores", lambda: 2)
    monkeypatch.setattr(head_starts.HeadStarts, "take", lambda *given: taken.append(take(*given)) or taken[-1])
    assert (ask("forks", tmp_path), ask.warnings) == alone
    assert len(list(filter(None, taken))) > 15


@pytest.fixture
def days(tmp_path):
    """A file of 2,000 records, and a window at its end."""
    text, end = log_text(random.Random(2), FORMATS["zoned"], START, 2000, 0)
    (path := tmp_path / "logs" / "app.log").parent.mkdir()
    path.write_text(text)
    return path, (nanoseconds(end) - 3600 * 10**9, ALL_TIME[1])


def test_a_backlog_that_arrives_later_is_passed_over_too(ask, days):
    path, window = days
    first, later = path.read_text()[:9000], path.read_text()[9000:]
    path.write_text(first)
    ask("kept", path)
    with path.open("a") as file:
        file.write(later)
    found, stored = ask("kept", path, window), ask.stored
    assert found == ask("full", path, window, ALL_TIME) and stored < 500
    assert ask("kept", path) == ask("full", path)


@pytest.mark.parametrize("fatal_step", [3, 32, 34])
def test_a_load_that_dies_in_the_backlog_harms_no_answer(ask, days, monkeypatch, fatal_step):
    path, window = days
    recent, steps, write = ask("kept", path, window), [], writer.Writer.write

    def dying(*arguments):
        steps.append(1)
        if len(steps) == fatal_step:
            raise KeyboardInterrupt
        return write(*arguments)

    monkeypatch.setattr(reading, "COMMIT_SECONDS", -1)
    monkeypatch.setattr(writer.Writer, "write", dying)
    monkeypatch.setattr(cursor, "STEP_BYTES", 2300)  # so that no step ends where the skimming did
    with pytest.raises(KeyboardInterrupt):
        ask("kept", path)
    assert ask("kept", path, window) == recent
    assert ask("kept", path) == ask("full", path)


def test_a_load_of_all_time_gives_way_to_a_window(ask, days, monkeypatch):
    path, window = days
    answers, write = [], writer.Writer.write
    question = threading.Thread(target=lambda: answers.append((ask("kept", path, window), ask.stored)))

    def slow(*arguments):
        if not question.ident:
            question.start()
        if threading.current_thread() is not question and not answers:
            time.sleep(0.05)
        return write(*arguments)

    monkeypatch.setattr(turns, "LEAST_TURN_SECONDS", 0)
    monkeypatch.setattr(writer.Writer, "write", slow)
    everything = ask("kept", path)
    question.join()
    ((found, stored),) = answers
    assert everything == ask("full", path)
    assert found == ask("full", path, window) and stored < 2000


def test_a_waiting_call_is_told_how_far_the_load_is(ask, days, monkeypatch):
    path, window = days
    told = []
    monkeypatch.setattr(report, "TELL_SECONDS", 0)
    monkeypatch.setattr(caller, "tell_progress", told.append)
    ask("kept", path, window)
    assert told[0].startswith("Loading app.log: ") and told[-1] == "Loading app.log: 100%"

    store = store_path(Sources([str(path)], "Europe/Berlin", None))
    (other := locked(store + ".lock")).__enter__()
    turns._publish(store, "Loading big.log: 40%")
    told.clear()

    def finish_the_other_load(line):
        told.append(line)
        if len(told) == 1:
            other.__exit__()

    monkeypatch.setattr(caller, "tell_progress", finish_the_other_load)
    assert len(ask("kept", path)) == 2000
    assert told[0] == "Loading big.log: 40%"


def test_commands_load_what_they_ask_about_and_look_further_back_when_they_must(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for day in (1, 2):
        levels = ("ERROR" if number % 100 == 0 else "INFO" for number in range(7200))
        (folder / f"app.log.{day}").write_text(
            "".join(
                f"2026-03-0{day}T{10 + n // 3600}:{n // 60 % 60:02}:{n % 60:02}Z {level} the order number is {n}\n"
                for n, level in enumerate(levels)
            )
        )
    lazy, full = (Product(tmp_path / name).on(folder) for name in ("lazy", "full"))
    full.run("--call", "list_services")

    def both(*call):
        mine, theirs = (user.run("--call", *call, "--json") for user in (lazy, full))
        assert json.loads(mine.stdout) == json.loads(theirs.stdout)
        return mine

    until = "until=2026-03-05T00:00Z"
    rate = both("sre_error_rate", "since=2026-03-02T09:00Z", until)
    assert "Lines outside the window were left for later in 1 file" in rate.stderr and rate.stderr.count("Loaded") == 1
    empty = both("errors_by_service", "since=2026-03-04T00:00Z", until)
    assert "run from 2026-03-01T10:00:00Z" in empty.stdout and "14,400 records" in empty.stderr
