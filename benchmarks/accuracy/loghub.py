"""Templates, loading and redaction on Loghub's labelled samples.

usage: python benchmarks/accuracy/loghub.py FOLDER

The samples are licensed for research only, so they are not in this repository; docs/measurements.md has the credits.
The logs are in github.com/logpai/loghub, and the labels in `data/loghub_2k_corrected` of github.com/logpai/logparser.
FOLDER holds, at any depth, each `NAME.log` and a CSV file whose name starts with `NAME.`. That file has a row for each
line, with the columns Content (the message without its header), EventId (its template) and, if there is one, Level.
"""

from __future__ import annotations

import argparse
import csv
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from _berserk_mcp.logs.templates import assign  # noqa: E402
from secret_scan import redact  # noqa: E402
from support.product import Product  # noqa: E402

# OpenTelemetry's severity numbers, for the spellings that Loghub's logs use.
SEVERITIES = {"debug": 5, "info": 9, "notice": 10, "warn": 13, "warning": 13, "error": 17, "severe": 17, "fatal": 21}


class Label(NamedTuple):
    message: str
    template: str
    severity: int | None


class Score(NamedTuple):
    lines: int
    grouping_accuracy: float
    own_records: int
    levels: int
    right_levels: int
    redacted: int


def read_labels(path: Path) -> list[Label]:
    """Empty for a CSV file of another kind, such as the list of templates that lies beside the labels."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = [{name.lower().replace("_", ""): cell for name, cell in row.items()} for row in csv.DictReader(file)]
    return [
        Label(row["content"], row["eventid"], SEVERITIES.get(row.get("level", "").lower()))
        for row in rows
        if "content" in row and "eventid" in row
    ]


def labels_for(log: Path, folder: Path) -> list[Label]:
    """Loghub ships its own, uncorrected labels beside each log, so the corrected ones are tried first."""
    for path in sorted(folder.rglob(f"{log.stem}.*csv"), key=lambda path: "corrected" not in path.name):
        if labels := read_labels(path):
            return labels
    return []


def grouping_accuracy(found: Sequence[str], labelled: Sequence[str]) -> float:
    """A line is right if the lines with our template for it are exactly the lines with its label."""
    ours, theirs, both = Counter(found), Counter(labelled), Counter(zip(found, labelled))
    right = sum(count for (template, label), count in both.items() if ours[template] == count == theirs[label])
    return right / len(labelled)


def loaded_severities(log: Path, lines: int) -> dict[int, int | None]:
    """The severity of each record that `--local` makes, by the line on which it starts."""
    with tempfile.TemporaryDirectory() as home:
        kql = f"default | project source_line, severity_number | take {lines + 1}"
        rows = Product(home).on(log).rows("search", kql=kql)
    return {row["source_line"]: row["severity_number"] for row in rows}


def score(log: Path, labels: Sequence[Label]) -> Score:
    templates = assign([label.message for label in labels])
    loaded = loaded_severities(log, len(labels))
    levels = {line: label.severity for line, label in enumerate(labels, 1) if label.severity}
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    return Score(
        lines=len(labels),
        grouping_accuracy=grouping_accuracy(templates, [label.template for label in labels]),
        own_records=len(loaded),
        levels=len(levels),
        right_levels=sum(loaded.get(line) == severity for line, severity in levels.items()),
        redacted=sum(redact(line)[0] != line for line in lines),
    )


def show(name: str, result: Score) -> None:
    print(
        f"{name}: grouping accuracy {result.grouping_accuracy:.3f}; "
        f"{result.own_records:,} of {result.lines:,} lines start a record; "
        f"{result.right_levels:,} of {result.levels:,} levels are right; redaction changes {result.redacted:,} lines"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    scores = []
    for log in sorted(folder.rglob("*.log")):
        if labels := labels_for(log, folder):
            scores.append(score(log, labels))
            show(log.stem, scores[-1])
    if not scores:
        parser.error(f"{folder} holds no log with labels. See --help for the layout.")
    totals = Score(*map(sum, zip(*scores)))
    show("All", totals._replace(grouping_accuracy=fmean(each.grouping_accuracy for each in scores)))


if __name__ == "__main__":
    main()
