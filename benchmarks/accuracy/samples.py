"""Investigations, log formats and redaction on the model-labelled samples under tests/.

usage: python benchmarks/accuracy/samples.py

The rules were written while looking at these samples, so the figures say what is covered and not how well new cases go.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from random import Random
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]

from secret_scan import redact  # noqa: E402
from support import credentials, scenarios  # noqa: E402
from support.product import Product  # noqa: E402

COUNTS = """default | summarize records = count(), errors = countif(severity_number >= 17),
    warnings = countif(severity_number between (13 .. 16)), first = min(timestamp)"""


def right_cause_leads(case: Mapping[str, Any]) -> bool:
    start = case["start"]
    assessment = scenarios.assessed(case["evidence"], start.get("service"), start["question"], start.get("time_window"))
    return assessment.hypotheses[0].id in case["accept"]


def milliseconds(time: str) -> str:
    whole, _, fraction = time.removesuffix("Z").partition(".")
    return f"{datetime.fromisoformat(whole)}.{fraction:0<3.3}"


def file_is_read_right(folder: Path) -> bool:
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    (log,) = (path for path in folder.iterdir() if path.name != "expected.json")
    with tempfile.TemporaryDirectory() as home:
        (found,) = Product(home).on(log).rows("search", kql=COUNTS)
    if expected["first"] and milliseconds(found["first"]) != milliseconds(expected["first"]):
        return False
    return all(found[count] == expected[count] for count in ("records", "errors", "warnings"))


def filled_lines(name: str) -> list[tuple[str, list[str]]]:
    """Each line of a file in tests/secrets, with random values in its slots, and those values."""
    lines, random = (ROOT / "tests" / "secrets" / name).read_text(encoding="utf-8").splitlines(), Random(0)
    return [credentials.fill(line, random) for line in lines if line and not line.startswith("#")]


def secrets_are_gone(text: str, secrets: Iterable[str]) -> bool:
    clean, findings = redact(text)
    return bool(findings) and not any(credentials.leaks(secret, clean) for secret in secrets)


def main() -> None:
    with_a_trap = {**scenarios.from_json(), **scenarios.hard()}
    formats = sorted(path.parent for path in ROOT.glob("tests/data/log-formats/*/expected.json"))
    results = {
        "Investigations with a trap": [right_cause_leads(case) for case in with_a_trap.values()],
        "Plain investigations": [right_cause_leads(case) for case in scenarios.plain().values()],
        "Log files read right": [file_is_read_right(folder) for folder in formats],
        "Lines whose secrets are gone": [secrets_are_gone(*line) for line in filled_lines("contexts.txt")],
        "Harmless lines left alone": [redact(text)[0] == text for text, _ in filled_lines("harmless.txt")],
    }
    for name, marks in results.items():
        print(f"{name}: {sum(marks)} of {len(marks)}")


if __name__ == "__main__":
    main()
