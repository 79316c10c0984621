"""The store follows its files, and survives what can happen to both."""

import bz2
import gzip
import lzma
import os
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from _berserk_mcp.local import cursor, decoding, logfile, upkeep
from _berserk_mcp.local.formats import documents
from _berserk_mcp.local.formats.records import MIB
from _berserk_mcp.local.listing import LoadError, Sources
from _berserk_mcp.local.store import discard_store, open_store, store_path

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, links or limits")
COUNT = """
import sys
sys.path.insert(0, {root!r})
from _berserk_mcp.local.listing import LoadError, Sources
from _berserk_mcp.local.store import open_store
{prepare}
try:
    db, warnings = open_store(Sources([sys.argv[1]], "UTC", None), False)
except LoadError as error:
    sys.exit(str(error))
print(*db.execute("SELECT count(*), count(DISTINCT body) FROM records").fetchone())
{finish}
"""


def lines(start, stop):
    """Large enough, from 600 on, to be continued rather than read again."""
    return "".join(
        f"2026-03-14 10:00:{n % 60:02}.000 INFO [main] the order number is {n}\n" for n in range(start, stop)
    )


def numbers(loaded):
    return sorted(int(body.rpartition(" ")[2]) for body in loaded.bodies)


def append(path, text):
    with path.open("ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def child(path, prepare="", finish=""):
    code = COUNT.format(root=str(Path(__file__).parents[2]), prepare=prepare, finish=finish)
    command = [sys.executable, "-I", "-S", "-c", code, str(path)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def store_of(path):
    return Path(store_path(Sources([str(path)], "UTC", None)))


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "app.log"
    path.write_text(lines(0, 1000))
    return path


@pytest.fixture
def bytes_read(monkeypatch):
    sizes, read = [], logfile.LogFile.read

    def counting(self, size):
        data = read(self, size)
        sizes.append(len(data))
        return data

    monkeypatch.setattr(logfile.LogFile, "read", counting)
    return sizes


def test_only_what_is_new_is_read(load, log, bytes_read):
    other = log.with_name("other.log")
    other.write_text(lines(2000, 3000))
    load(log.parent)
    bytes_read.clear()
    load(log.parent)
    assert bytes_read == []
    append(log, lines(1000, 1010))
    assert numbers(load(log.parent)) == [*range(1010), *range(2000, 3000)]
    assert sum(bytes_read) < 3000


def test_a_renamed_file_is_not_opened(load, log, bytes_read):
    load(log.parent)
    log.rename(log.with_name("app.log.1"))
    bytes_read.clear()
    assert ({Path(row.path).name for row in load(log.parent).rows}, bytes_read) == ({"app.log.1"}, [])


def test_an_unchanged_store_opens_without_the_readers(load, log):
    load(log)
    heavy = "{'typing', 'hashlib', 'pathlib', 'contextlib', '_berserk_mcp.local.formats'}"
    assert child(log, finish=f"print(*{heavy} & set(sys.modules))").communicate()[0].split() == ["1000", "1000"]


def test_a_cut_line_and_an_open_stack_trace_are_completed(load, log):
    append(log, "2026-03-14 10:01:00.000 ERROR [main] café".encode()[:-1])
    assert load(log).bodies[-1] == "caf"
    append(log, b"\xa9 closed\r")
    load(log)
    append(log, "\n\tat one\n")
    load(log)
    append(log, "\tat two\n")
    loaded = load(log)
    assert loaded.bodies[999:] == ["the order number is 999", "café closed\n\tat one\n\tat two"]
    assert loaded.warnings == {}


def test_records_that_span_steps_stay_whole(read, monkeypatch):
    text = "".join(f"2026-03-14 10:00:00 ERROR failed {n}\nFailure: x\n\tat one\n\n\tat two\n" for n in range(200))
    monkeypatch.setattr(cursor, "STEP_BYTES", 331)
    loaded = read(text)
    assert loaded.bodies == [f"failed {n}\nFailure: x\n\tat one\n\n\tat two" for n in range(200)]
    assert [row.line for row in loaded.rows] == list(range(1, 1000, 5))


@pytest.mark.parametrize("named", ["folder", "file"])
def test_rotation_and_compression_neither_lose_nor_double(load, log, named):
    target = log.parent if named == "folder" else log
    load(target)
    append(log, lines(1000, 1100))  # written after the last call and before the rotation
    rotated = log.rename(log.with_name("app.log.1"))
    assert numbers(load(target)) == list(range(1100))
    log.write_text(lines(1100, 1200))
    assert numbers(load(target)) == list(range(1200))
    packed, data = log.with_name("app.log.1.gz"), gzip.compress(rotated.read_bytes())
    for written in (data[: len(data) // 2], data):
        packed.write_bytes(written)
        assert numbers(load(target)) == list(range(1200))
    rotated.unlink()
    append(log, lines(1200, 1210))
    loaded = load(target)
    assert numbers(loaded) == list(range(1210))
    assert {Path(row.path).name for row in loaded.rows} == {"app.log", "app.log.1.gz"}
    assert {row.resource["service.name"] for row in loaded.rows} == {"app"}
    assert loaded.warnings == {}
    append(log, lines(1210, 1220))
    assert numbers(load(target)) == list(range(1220))


def test_copy_and_truncate(load, log):
    load(log.parent)
    log.with_name("app.log.1").write_bytes(log.read_bytes())
    append(log, lines(1000, 1001))
    loaded = load(log.parent)
    assert numbers(loaded) == list(range(1001))
    assert "app.log.1 (a copy of app.log)" in loaded.warnings["FilesSkipped"]
    log.write_text(lines(1001, 3000))
    assert numbers(load(log.parent)) == [*range(1000), *range(1001, 3000)]  # 1000 is in neither file now


@pytest.mark.parametrize("stop", [5003, 8000])
def test_a_truncated_file_starts_afresh_and_says_so(load, log, stop):
    load(log)
    log.write_text(lines(5000, stop))
    loaded = load(log)
    assert numbers(loaded) == list(range(5000, stop))
    assert "app.log (1,000 records)" in loaded.warnings["RecordsGone"]


def test_an_edit_in_the_middle_is_seen(load, log):
    load(log)
    log.write_text(log.read_text().replace("is 500\n", "is 999\n"))
    os.utime(log, (1e9, 1e9))
    assert numbers(load(log)).count(999) == 2


def test_a_removed_file_leaves_nothing_behind(load, log):
    other = log.with_name("other.log")
    other.write_text(lines(0, 3))
    load(log.parent)
    other.unlink()
    assert len(load(log.parent).rows) == 1000
    with closing(sqlite3.connect(store_of(log.parent))) as db:
        assert db.execute("SELECT count(*) FROM streams, resources").fetchone() == (1,)


def test_equal_files_of_two_services_both_count(load, log):
    log.with_name("other.log").write_bytes(log.read_bytes())
    assert len(load(log.parent).rows) == 2000


@posix
def test_folders_globs_and_links_name_each_file_once(load, log):
    (log.parent / "deep").mkdir()
    (log.parent / "deep" / "db[1].log").write_text(lines(1000, 1001))
    (log.parent / "deep" / "loop").symlink_to(log.parent)
    (log.parent / "current").symlink_to(log)
    (log.parent / ".hidden.log").write_text(lines(0, 1))
    os.mkfifo(log.parent / "pipe")
    loaded = load(log.parent, log, log.parent / "*.log")
    assert numbers(loaded) == list(range(1001))
    assert loaded.warnings == {
        "FilesSkipped": "Not loaded: pipe (not a regular file; save what a pipe gives to a file first)."
    }
    assert numbers(load(log.parent / "deep" / "db[1].log")) == [1000]


def test_a_query_keeps_its_snapshot_while_the_store_moves_on(load, log):
    db, _ = open_store(Sources([str(log)], "UTC", None), False)
    with closing(db):
        append(log, lines(1000, 1001))
        assert len(load(log).rows) == 1001
        assert db.execute("SELECT count(*) FROM records").fetchone() == (1000,)


def test_a_killed_load_is_resumed(load, log, bytes_read):
    log.write_text(lines(0, 20_000))
    die_in_the_fourth_step = """
import os
from _berserk_mcp.local import reading, writer
reading.COMMIT_SECONDS, write, steps = -1, writer.Writer.write, []
def dying(*arguments):
    written = write(*arguments)
    steps.append(1)
    if len(steps) == 4:
        os._exit(9)
    return written
writer.Writer.write = dying
"""
    with child(log, die_in_the_fourth_step) as killed:
        assert killed.wait() == 9
    assert numbers(load(log)) == list(range(20_000))
    assert sum(bytes_read) < log.stat().st_size / 2


def test_processes_that_load_at_once_agree(load, log):
    for stop in (15_000, 20_000):
        log.write_text(lines(0, stop))
        children = [child(log) for _ in range(3)]
        assert [one.communicate() for one in children] == [(f"{stop} {stop}\n", "")] * 3


@pytest.mark.parametrize("kept", [0, 10, 20_000])
def test_a_damaged_store_is_built_again(load, log, kept):
    load(log)
    path = store_of(log)
    path.write_bytes(path.read_bytes()[:kept] + b"damage" * min(kept, 1000))
    assert len(load(log).rows) == 1000


def test_a_discarded_store_is_built_again(load, log):
    load(log)
    discard_store(Sources([str(log)], "UTC", None))
    assert not store_of(log).exists()
    assert len(load(log).rows) == 1000


@posix
def test_a_full_disk_is_explained_and_harms_nothing(load, log):
    log.write_text(lines(0, 20_000))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))"
    out, error = child(log, limit).communicate()
    assert (out, error.count("\n")) == ("", 1)
    assert error.startswith("Cannot write the store in") and "XDG_CACHE_HOME" in error
    assert numbers(load(log)) == list(range(20_000))


def test_an_unusable_cache_folder_is_explained(load, log, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(log))
    with pytest.raises(LoadError, match="set XDG_CACHE_HOME"):
        load(log)


@posix
def test_stores_are_private(load, log):
    db, _ = open_store(Sources([str(log)], "UTC", None), False)
    with closing(db):
        folder = store_of(log).parent
        assert {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()} == {0o600}
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_unused_stores_are_cleared_out(load, tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "MAX_STORES", 3)
    logs = [tmp_path / f"{name}.log" for name in "abcde"]
    for path in logs:
        path.write_text(lines(0, 1))
    for path in logs[:4]:
        load(path)
    for path, hours in zip(logs, (24 * 30, 24 * 30, 5, 2)):
        os.utime(store_of(path), (time.time() - hours * 3600,) * 2)
    load(logs[0])  # using a store keeps it
    load(logs[4])
    assert [store_of(path).exists() for path in logs] == [True, False, False, True, True]


def test_bad_files_are_skipped_by_name_and_the_rest_loads(load, log, capsys):
    log.with_name("core").write_bytes(b"\x7fELF\x02\x01\x01" + bytes(range(256)) * 8)
    log.with_name("dump").write_bytes(b"\x07\x00\x00\x00" + bytes(900))
    log.with_name("bomb.log.gz").write_bytes(gzip.compress(b"a\n" * MIB) * 40)
    log.with_name("junk.gz").write_bytes(b"\x1f\x8bjunk")
    log.with_name("notes.txt").write_text("one\ntwo\n")
    loaded = load(log.parent, report=True)
    assert len(loaded.rows) == 1002
    for reason in ("core (binary)", "dump (binary)", "bomb.log.gz (expands more than 250", "junk.gz (broken gzip"):
        assert reason in loaded.warnings["FilesSkipped"]
    assert capsys.readouterr().err.startswith("Loaded 2 files: 1,002 records, 2 unclassified lines.\nSkipped ")
    assert load(log.parent, report=True).warnings == loaded.warnings
    assert capsys.readouterr().err == ""


def test_progress_shows_on_a_terminal(load, log, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    load(log, report=True)
    assert "\rLoading app.log: 100%" in capsys.readouterr().err


def test_a_file_that_vanishes_before_it_is_read(load, log, monkeypatch):
    other, open_file = log.with_name("other.log"), logfile.LogFile.open
    other.write_text(lines(0, 1))
    monkeypatch.setattr(logfile.LogFile, "open", lambda path: (other.unlink(missing_ok=True), open_file(path))[1])
    loaded = load(log.parent)
    assert (len(loaded.rows), loaded.warnings) == (1000, {})


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(read, module):
    assert numbers(read(module.compress(lines(0, 50).encode()))) == list(range(50))


@pytest.mark.parametrize("limit", ["FREE_BYTES", "FREE_LINES"])
def test_a_repetitive_log_is_a_bomb_only_past_the_free_size(read, monkeypatch, limit):
    line = b"2026-03-14 10:00:00 ERROR accept failed\n"
    packed = gzip.compress(line * 20_000)
    size = {"FREE_BYTES": len(line) * 20_000, "FREE_LINES": 20_000}[limit]
    monkeypatch.setattr(logfile, limit, size)
    assert len(read(packed).rows) == 20_000
    monkeypatch.setattr(logfile, limit, size - 1)
    with pytest.raises(LoadError, match="expands more than 250 times"):
        read(packed)


def test_a_gzip_that_is_still_being_written_is_completed(load, tmp_path):
    path, packed = tmp_path / "app.log.gz", gzip.compress(lines(0, 3000).encode())
    path.write_bytes(packed[: len(packed) // 2])
    assert "FilesDamaged" in load(path).warnings
    path.write_bytes(packed)
    loaded = load(path)
    assert (numbers(loaded), loaded.warnings) == (list(range(3000)), {})


def test_a_broken_gzip_gives_what_it_has_and_says_so(read):
    data = gzip.compress(lines(0, 5000).encode())
    loaded = read(data[: len(data) // 2], name="app.log.gz")
    assert 2000 < len(loaded.rows) < 3000
    assert "app.log.gz (broken gzip data" in loaded.warnings["FilesDamaged"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_encodings_need_no_option(read, encoding):
    assert read("2026-03-14 10:00:00 WARN 库存不足\n".encode(encoding)).bodies == ["库存不足"]


def test_a_legacy_code_page_is_named_or_counted(read):
    data = "2026-03-14 10:00:00 WARN 库存不足\n".encode("gbk")
    assert read(data, encoding="gbk").bodies == ["库存不足"]
    assert "--encoding" in read(data).warnings["BytesReplaced"]


def test_a_huge_record_is_cut_and_marked(read):
    loaded = read(f"2026-03-14 10:00:00 ERROR {'x' * 2 * MIB}\n2026-03-14 10:00:01 INFO next\n")
    assert loaded.bodies == ["x" * MIB + " [cut at 1 MiB]", "next"]
    (row,) = read(f'{{"level":"info","msg":"dump","id":7,"data":"{"x" * 2 * MIB}"}}\n').rows
    assert (row.attributes["id"], row.attributes["log.cut"]) == (7, True)
    assert row.attributes["data"].endswith("x [cut at 1 MiB]") and len(row.attributes["data"]) < MIB + 20


def test_json_over_the_limit_is_refused_by_name(read, monkeypatch):
    for module in (decoding, documents):
        monkeypatch.setattr(module, "MAX_DOCUMENT", 1000)
    monkeypatch.setattr(cursor, "STEP_BYTES", 300)
    request = '{"resourceLogs":[{"scopeLogs":[{"logRecords":[%s{"timeUnixNano":"1","severityText":"WARN"}]}]}]}\n'
    loaded = read(request % "" + request % ("{}," * 900) + request % "")
    assert [row.severity_text for row in loaded.rows] == ["WARN", None, "WARN"]
    assert "line 2: a JSON document is over the limit of 64 MiB" in loaded.warnings["RecordsRefused"]
    with pytest.raises(LoadError, match="over the limit of 64 MiB"):
        read("{\n" + (request % ("{},\n" * 900))[1:])


def test_an_empty_file_is_an_empty_store(read):
    loaded = read("")
    assert (loaded.rows, loaded.warnings) == ([], {"NoRecords": "No records in app.log."})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tz": "Mars/Olympus"}, "Unknown time zone 'Mars/Olympus'"),
        ({"tz": "../etc"}, "Unknown time zone"),
        ({"encoding": "klingon"}, "Unknown encoding 'klingon'"),
        ({"encoding": "hex"}, "Unknown encoding"),
        ({"date_order": "myd"}, "Use one of mdy, dmy, ymd"),
    ],
)
def test_bad_options(load, log, options, message):
    with pytest.raises(LoadError, match=message):
        load(log, **options)


def test_paths_that_lead_to_nothing(load, log, monkeypatch):
    with pytest.raises(LoadError, match=r"No such file or folder: .*typo\.log"):
        load(log, log.with_name("typo.log"))
    (log.parent / "empty").mkdir()
    with pytest.raises(LoadError, match="no files"):
        load(log.parent / "empty")
    log.write_bytes(bytes(100))
    with pytest.raises(LoadError, match=r"Nothing could be read: app\.log \(binary\)"):
        load(log)
    monkeypatch.setattr("_berserk_mcp.local.listing.MAX_FILES", 0)
    with pytest.raises(LoadError, match="more than 0 files"):
        load(log)
