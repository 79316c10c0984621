"""Logs are written, rotated, truncated and compressed between questions and during them, and every count is true."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import random
import sys
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from _berserk_mcp.local import cursor, inventory, logfile, notes, passes, reading
from _berserk_mcp.local.listing import Sources
from _berserk_mcp.local.query import answer
from _berserk_mcp.local.store import open_store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows renames no file that is being read")
SEEDS = range(int(os.environ.get("ROTATION_SEEDS", "15")))


def line(n):
    return f"2026-03-14 10:{n // 60 % 60:02}:{n % 60:02} {'INFO' if n % 3 else 'ERROR'} {'x' * (n % 23)} order {n}\n"


def lines(start, stop):
    return "".join(map(line, range(start, stop)))


def numbers(loaded):
    return sorted(int(body.rpartition(" ")[2]) for body in loaded.bodies)


def zipped(name, data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


class Log:
    """A program's log and its rotation. A change is a generator, and a question may fall between any of its steps."""

    def __init__(self, path, rng, counter, written):
        self.path, self.rng, self.counter, self.written = path, rng, counter, written
        self.service = path.stem
        self.suffix = rng.choice([".{age}", ".{age}", "-20260314{turn:02}", ".17734824{turn:02}"])
        self.appends = rng.random() < 0.5  # else it writes on at its old place after a truncation
        self.place = self.turn = 0
        self.live = []
        self.rotated = []  # [path, numbers], newest first
        self.steps = iter(())
        path.touch()

    def numbers(self):
        return {*self.live, *(n for _, held in self.rotated for n in held)}

    def step(self):
        if next(self.steps, "done") == "done":
            changes = (
                [self.write] * 4 + [self.rename, self.copytruncate, self.compress] * 2 + [self.truncate, self.expire]
            )
            self.steps = self.rng.choice(changes)()
            next(self.steps, None)

    def write(self):
        new = list(itertools.islice(self.counter, self.rng.choice([1, 3, 15, 60])))
        with self.path.open("ab" if self.appends else "r+b") as file:
            file.seek(self.place)
            self.place += file.write("".join(map(line, new)).encode())
        self.live += new
        self.written.update((self.service, n) for n in new)
        yield

    def name(self, age):
        return self.path.with_name(self.path.name + self.suffix.format(age=age, turn=self.turn))

    def shift(self):
        self.turn += 1
        for age, entry in reversed(list(enumerate(self.rotated, 2))) if "age" in self.suffix else ():
            packing = "" if entry[0].suffix[1:].isdigit() else entry[0].suffix
            entry[0] = entry[0].rename(f"{self.name(age)}{packing}")
            yield

    def rename(self):
        yield from self.shift()
        self.rotated.insert(0, [self.path.rename(self.name(1)), self.live])
        self.live, self.place = [], 0
        yield
        self.path.touch()

    def copytruncate(self):
        yield from self.shift()
        data = self.path.read_bytes()
        with self.name(1).open("wb", buffering=0) as copy:
            yield
            middle = data.find(b"\n", len(data) // 2) + 1
            for part in (data[:middle], data[middle:]):
                copy.write(part)
                yield
        self.rotated.insert(0, [self.name(1), self.live])
        yield from self.truncate()

    def truncate(self):
        os.truncate(self.path, 0)
        self.live = []
        if self.rng.random() < 0.5:  # so that a reader may find the file as long as it was
            yield from self.write()

    def compress(self):
        if plain := [entry for entry in self.rotated if entry[0].suffix not in (".gz", ".bz2", ".xz", ".zip")]:
            path = (entry := self.rng.choice(plain))[0]
            packers = {
                ".gz": gzip.compress,
                ".bz2": bz2.compress,
                ".xz": lambda data: lzma.compress(data, preset=0),
                ".zip": lambda data: zipped(path.name, data),
            }
            packing = self.rng.choice(list(packers))
            data = packers[packing](path.read_bytes())
            with open(f"{path}{packing}", "wb", buffering=0) as packed:
                for part in (data[: len(data) // 2], data[len(data) // 2 :]):
                    packed.write(part)
                    yield
            path.unlink()
            entry[0] = Path(packed.name)

    def expire(self):
        if self.rotated:
            self.rotated.pop()[0].unlink()
        yield


class Machine:
    def __init__(self, folder, seed, monkeypatch):
        self.rng, counter = random.Random(seed), itertools.count()
        self.written = set()  # since the last question began
        self.logs = [Log(folder / name, self.rng, counter, self.written) for name in ("api.log", "web.log")]
        self.interruptions = 0
        for owner, name in [(os, "stat"), (os, "listdir"), (logfile.LogFile, "open"), (logfile.LogFile, "read")]:
            monkeypatch.setattr(owner, name, self.interrupted(getattr(owner, name)))

    def interrupted(self, function):
        def call(*arguments, **options):
            if self.interruptions and self.rng.random() < 0.12:
                left, self.interruptions = self.interruptions, 0
                self.run(self.rng.choice([1, 1, 3, 8]))
                self.interruptions = left - 1
            return function(*arguments, **options)

        return call

    def run(self, steps):
        log = self.rng.choice(self.logs)
        for _ in range(steps):
            log.step()

    def truth(self):
        return {(log.service, n) for log in self.logs for n in log.numbers()}


def ask(sources):
    db, _ = open_store(sources, report=False)
    with closing(db):
        result = answer(db, "default | project resource['service.name'], body, severity_text | take 99999", now=0)
    found = [(service, int(body.rpartition(" ")[2]), level) for service, body, level in result.rows]
    assert all((level == "ERROR") == (n % 3 == 0) for _, n, level in found)
    return Counter((service, n) for service, n, _ in found), dict(result.warnings)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_count_is_true_whatever_happens_to_the_files(load, tmp_path, monkeypatch, seed):
    # Small steps, so that small files are read in many, and continued rather than read again.
    monkeypatch.setattr(cursor, "STEP_BYTES", 1500)
    monkeypatch.setattr(reading, "RELEARN_BYTES", 1200)
    monkeypatch.setattr(notes, "LOSS_SECONDS", 0)
    (tmp_path / "quiet.log").touch()  # both logs may be away for a moment
    machine = Machine(tmp_path, seed, monkeypatch)
    names = [[""], ["*.log*"], ["api.log", "web.log", "quiet.log"]][seed % 3]
    sources = Sources([str(tmp_path / name) for name in names], "UTC", None)
    earlier, _ = ask(sources)
    for _ in range(25):
        for _ in range(machine.rng.randrange(4)):
            machine.run(machine.rng.choice([1, 2, 5, 15]))
        before = machine.truth()
        machine.written.clear()
        machine.interruptions = machine.rng.choice([0, 0, 1, 3])
        counts, warnings = ask(sources)
        machine.interruptions = 0
        # What was written or destroyed during the question may count or not. All else counts once.
        assert before & machine.truth() <= counts.keys() <= before | machine.written
        assert set(counts.values()) <= {1}
        assert warnings.keys() <= {"RecordsGone", "FilesSkipped", "NoRecords"}
        if earlier.keys() - counts.keys():
            assert "RecordsGone" in warnings
        earlier = counts
    assert ask(sources)[0].keys() == machine.truth()
    for log in machine.logs:
        list(log.steps)


@pytest.fixture
def log(tmp_path):
    (tmp_path / "app.log").write_text(lines(0, 1000))
    return tmp_path / "app.log"


@pytest.mark.parametrize("hole", [4, 1023, 5000, 3 << 20])
def test_zero_bytes_before_a_log_are_passed_over(load, log, hole):
    with log.open("wb") as file:
        file.seek(hole)
        file.write(lines(0, 1000).encode())
    log.with_name("app.log.1.gz").write_bytes(gzip.compress(bytes(hole) + lines(2000, 2010).encode(), 1))
    load(log.parent)
    with log.open("a") as file:
        file.write(lines(1000, 1005))
    loaded = load(log.parent)
    assert (numbers(loaded), loaded.warnings) == ([*range(1005), *range(2000, 2010)], {})
    assert loaded.rows[0].line == 1


def test_zero_bytes_after_the_first_lines_do_not_make_a_log_binary(read):
    assert numbers(read(lines(0, 2).encode() + bytes(300) + lines(2, 40).encode())) == list(range(40))
    assert numbers(read(lines(0, 2).encode() + bytes(70_000))) == [0, 1]


def test_binary_files_that_open_with_zeros_stay_binary(load, log):
    with log.with_name("sparse").open("wb") as file:
        file.seek(292 * 1_000_000)
        file.write(b"\x10\x0a\xb5\x69pts/0".ljust(292, b"\0"))
    log.with_name("boot.img").write_bytes(bytes(510) + b"\x55\xaa")
    assert load(log.parent).warnings == {"FilesSkipped": "Not loaded: boot.img (binary), sparse (binary)."}


def test_a_named_log_takes_in_what_was_rotated_between_calls_and_nothing_older(load, log):
    log.with_name("app.log.1").write_text(lines(9000, 9100))
    assert numbers(load(log)) == list(range(1000))
    log.with_name("app.log.4.gz").write_bytes(gzip.compress(log.with_name("app.log.1").read_bytes()))
    log.rename(log.with_name("app.log.3"))
    log.with_name("app.log.2.gz").write_bytes(gzip.compress(lines(1000, 1100).encode()))
    log.with_name("app.log.1").write_text(lines(1100, 1200))
    log.write_text(lines(1200, 1300))
    for other in ("app.json", "app.out.1", "apple.log.1"):
        log.with_name(other).write_text(lines(8000, 8001))
    loaded = load(log)
    assert (numbers(loaded), loaded.warnings) == (list(range(1300)), {})


def test_a_named_rotated_file_does_not_bring_in_the_live_log(load, log):
    rotated = log.rename(log.with_name("app.log.1"))
    load(rotated)
    log.write_text(lines(1000, 1100))
    os.utime(rotated, (1e9, 1e9))
    assert numbers(load(rotated)) == list(range(1000))


def test_a_gap_that_cannot_be_read_is_named(load, log):
    load(log)
    log.rename(log.with_name("app.log.2"))
    log.with_name("app.log.1.lz4").write_bytes(b"\x04\x22\x4d\x18" + bytes(range(256)))
    log.write_text(lines(2000, 2001))
    assert "app.log.1.lz4 (binary)" in load(log).warnings["FilesSkipped"]


@pytest.mark.parametrize("name", ["old/app.log.1", "2026-03-14-1.log"])
def test_content_that_moves_out_of_its_family_is_not_gone(load, log, name):
    load(log.parent)
    (log.parent / "old").mkdir()
    log.rename(log.parent / name)
    loaded = load(log.parent)
    assert (numbers(loaded), loaded.warnings) == (list(range(1000)), {})


def test_a_file_that_never_holds_still_is_named(load, log, monkeypatch):
    starts, moved = itertools.count(1000, 10), passes.Pass.moved

    def rewritten(self, now):
        log.write_text(lines(start := next(starts), start + 10))
        return moved(self, inventory.Inventory([str(log)], None, []))

    monkeypatch.setattr(passes.Pass, "moved", rewritten)
    loaded = load(log)
    assert len(loaded.rows) == 10 and "app.log" in loaded.warnings["FilesMoving"]


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_backlogs_survive_whatever_happens_to_the_files(load, tmp_path, monkeypatch, seed):
    monkeypatch.setattr(cursor, "STEP_BYTES", 600)
    monkeypatch.setattr(reading, "RELEARN_BYTES", 500)
    (tmp_path / "quiet.log").touch()
    machine, sources = Machine(tmp_path, seed, monkeypatch), Sources([str(tmp_path)], "UTC", None)
    backlogs = 0
    for turn in range(20):
        machine.run(machine.rng.choice([1, 2, 5, 15]))
        machine.interruptions = machine.rng.choice([0, 0, 1, 3])
        db, _ = open_store(sources, False, window=(2**62, 2**62 + 1))  # later than every record
        with closing(db):
            backlogs += db.execute("SELECT unread <> '[]' FROM state").fetchone()[0]
        machine.interruptions = 0
        if turn % 5 == 4:
            assert ask(sources)[0] == Counter(machine.truth())
    assert backlogs
    for log in machine.logs:
        list(log.steps)
