"""Each format gives the records, levels and times that its lines were labelled with, however the file was saved."""

import gzip
import json
import random
from datetime import datetime
from pathlib import Path

import pytest

from _berserk_mcp.local import reading

SAMPLES = Path(__file__).parents[1] / "data" / "log-formats"


class Logger:
    def __init__(self, section):
        title, *rows = section.rstrip("\n").split("\n")
        self.name, first = title.split()
        self.first = None if first == "-" else datetime.fromisoformat(first)
        self.text = "".join(row[2:] + "\n" for row in rows)
        self.marks = [(line, row[0]) for line, row in enumerate(rows, 1) if row[0] != "."]


LOGGERS = [Logger(text) for text in Path(__file__).with_name("loggers.txt").read_text("utf-8").split("\n=== ")[1:]]
each_logger = pytest.mark.parametrize("logger", LOGGERS, ids=lambda logger: logger.name)


@pytest.mark.parametrize(
    "folder", sorted(path.parent for path in SAMPLES.glob("*/expected.json")), ids=lambda p: p.name
)
def test_samples(load, folder):
    expected = json.loads((folder / "expected.json").read_text())
    (path,) = (path for path in folder.iterdir() if path.name != "expected.json")
    rows = load(path).rows
    marks = [row.mark for row in rows]
    assert [len(rows), marks.count("E"), marks.count("W")] == [expected[k] for k in ("records", "errors", "warnings")]
    if expected["first"]:
        assert min(row.when for row in rows).isoformat(timespec="milliseconds") + "Z" == expected["first"]


@each_logger
def test_loggers(read, logger):
    loaded = read(logger.text)
    assert [(row.line, row.mark) for row in loaded.rows] == logger.marks
    if logger.first:
        assert min(row.when for row in loaded.rows) == logger.first
    else:
        assert ("NoTimes" in loaded.warnings) == (":0" not in logger.text)


@each_logger
def test_the_way_a_file_is_saved_changes_nothing(read, logger):
    saved = (
        ("Kiln log, saved by hand\n=========\nversion 3\nhost fen\nall rights reserved\n\n" + logger.text)
        .replace("\n", "\r\n")
        .rstrip()
    )
    if logger.name in ("no-headers", "dmesg-uptime"):  # where no line has a header, a title is a line like any other
        saved = logger.text.replace("\n", "\r\n")
    plain, other = read(logger.text), read(gzip.compress(saved.encode("utf-16")))
    assert [(r.time, r.mark, r.body) for r in other.rows] == [(r.time, r.mark, r.body) for r in plain.rows]


@pytest.mark.parametrize("name", ["logback", "gunicorn", "syslog-3164", "compose", "powershell-list"])
def test_lines_copied_from_a_web_page(read, name):
    (text,) = (logger.text for logger in LOGGERS if logger.name == name)
    pasted = "".join(row if "{" in row else row.replace(" ", "\xa0") for row in text.splitlines(keepends=True))
    assert read(pasted).content == read(text).content


TABLE = "time,level,message,took\n{}2026-03-14 10:00:01,INFO,up,3\n2026-03-14 10:00:02,ERROR,Total,4\n{}"
JSON_LINE = '{"time":"2026-03-14T10:00:0%d","level":"%s","msg":"%s"}\n'


@pytest.mark.parametrize(
    "text",
    [
        TABLE.format("UTC,,,ms\n", ""),
        TABLE.format("", "Total,,,7\n"),
        "```csv\n" + TABLE.format("", "```\n"),
        "```json\n" + JSON_LINE % (1, "info", "up") + JSON_LINE % (2, "error", "Total") + "```\n",
    ],
    ids=["units", "totals", "fenced table", "fenced JSON"],
)
def test_what_surrounds_the_records_is_no_record(read, text):
    loaded = read(text)
    assert (loaded.bodies, loaded.warnings) == (["up", "Total"], {})


def test_a_stray_row_in_a_table_is_kept(read):
    assert read(TABLE.format("", "lost power,,,7\n")).bodies == ["up", "Total", "lost power,,,7"]


def test_a_malformed_json_line_keeps_its_time_and_level(read):
    broken = (JSON_LINE % (2, "error", "out of memory"))[:-8]
    loaded = read(JSON_LINE % (1, "info", "up") + broken + "\n" + JSON_LINE % (3, "info", "up"))
    assert [(row.when.second, row.mark, row.body) for row in loaded.rows[1:]] == [(2, "E", broken), (3, "I", "up")]


@pytest.mark.parametrize("pairs", [150, 350])
def test_a_long_file_whose_lines_take_turns(read, pairs):
    loaded = read("Mar 14, 2026 10:00:01 AM com.example.Kiln fire\nSEVERE: no gas\n" * pairs)
    assert [(row.mark, row.body) for row in loaded.rows] == [("E", "no gas")] * pairs


def outline(loaded):
    """All but where a header ends, which a few more lines may teach better."""
    rows = [row for row in loaded.rows if "log.unclassified" not in row.attributes]
    return len(loaded.rows), [(row.line, row.time, row.mark, row.body.count("\n"), row.body[-4:]) for row in rows]


@pytest.mark.parametrize("logger", [one for one in LOGGERS if one.first][::3], ids=lambda logger: logger.name)
def test_a_file_that_grows_in_pieces_reads_like_the_whole(load, tmp_path, monkeypatch, logger):
    monkeypatch.setattr(reading, "RELEARN_BYTES", 1)
    data, rng = logger.text.encode() * 3, random.Random(logger.name)
    for folder in ("grown", "whole"):
        (tmp_path / folder).mkdir()
    grown, whole = tmp_path / "grown" / "app.log", tmp_path / "whole" / "app.log"
    for end in [*sorted(rng.sample(range(len(data) // 3 * 2, len(data)), 4)), len(data)]:
        grown.write_bytes(data[:end])
        loaded = load(grown)
    whole.write_bytes(data)
    assert outline(loaded) == outline(load(whole))


def test_mutated_files_load_and_hold_valid_json(read):
    rng = random.Random(3)
    pieces = [
        b"\n",
        b'"',
        b"{",
        b"}",
        b"[",
        b"]",
        b",",
        b"\\ud800",
        b"\xff",
        b"\x00",
        b"NaN",
        b"1e999",
        b"9" * 30,
        b" ",
    ]
    seeds = [logger.text.encode() for logger in LOGGERS] + [(SAMPLES / "otlp-json" / "logs.jsonl").read_bytes()] * 10
    for _ in range(250):
        data = bytearray(rng.choice(seeds) + rng.choice([b"", rng.choice(seeds)]))
        for _ in range(rng.randint(1, 8)):
            start = rng.randrange(8, len(data) + 8)
            data[start : start + rng.choice([0, 1, 1, 9])] = rng.choice([*pieces, str(rng.randrange(100)).encode()])
        loaded = read(bytes(data))
        assert loaded.rows or "NoRecords" in loaded.warnings
        json.dumps([(row.attributes, row.extra) for row in loaded.rows], allow_nan=False)
