"""`diagnose` on public incidents whose faulty service is labelled.

usage: python benchmarks/accuracy/root_cause.py FOLDER [SET...]

The data is not in this repository; docs/measurements.md says where each set comes from and how it was converted.
Each case is a folder, FOLDER/SET/CASE, with two files:

    telemetry.jsonl.gz   OTLP/JSON, one export request a line, with `service.name` on each resource
    case.json            `since`, `until` and `incident_start` as RFC 3339 times, `root_cause_service` and `fault`

Each case is asked three times: with its onset, without it, and about the time before the onset alone. The two
naive rankers of baselines.py get the onset too.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

import baselines

from support.product import Product

# The sets' names for the faults that match one of our causes. Other faults are scored by their service alone.
CAUSE_OF_FAULT = {
    "cpu": "hypothesis-resource-exhaustion",
    "cpu_consumed": "hypothesis-resource-exhaustion",
    "cpu_contention": "hypothesis-resource-exhaustion",
    "mem": "hypothesis-resource-exhaustion",
    "network_delay": "hypothesis-network-failure",
    "exception": "hypothesis-code-fault",
    "return": "hypothesis-code-fault",
}


class Outcome(NamedTuple):
    place_with_onset: bool
    cause_with_onset: bool | None
    place_without_onset: bool
    false_alarm: bool
    place_by_most_error_logs: bool
    place_by_largest_rise: bool


def leads(items: Sequence[dict[str, Any]], key: str, expected: str) -> bool:
    return bool(items) and items[0][key] == expected


def judge(folder: Path) -> Outcome:
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    since, onset, until = case["since"], case["incident_start"], case["until"]
    telemetry, culprit = folder / "telemetry.jsonl.gz", case["root_cause_service"]
    with tempfile.TemporaryDirectory() as home:
        # A copy, so that neither the label nor the name of the set is in the product's sight.
        product = Product(home).on(shutil.copy(telemetry, home))
        with product.serve() as server:
            told = server.json("diagnose", since=since, until=until, at=onset)
            untold = server.json("diagnose", since=since, until=until)
            calm = server.json("diagnose", since=since, until=onset)
    place = leads(told["suspects"], "service", culprit)
    onset_ns = int(datetime.fromisoformat(onset.replace("Z", "+00:00")).timestamp()) * 10**9
    cause = CAUSE_OF_FAULT.get(case["fault"])
    return Outcome(
        place_with_onset=place,
        cause_with_onset=(place and leads(told["hypotheses"], "id", cause)) if cause else None,
        place_without_onset=leads(untold["suspects"], "service", culprit),
        false_alarm=calm["incident_found"],
        place_by_most_error_logs=baselines.most_error_logs(telemetry, onset_ns) == culprit,
        place_by_largest_rise=baselines.largest_rise(telemetry, onset_ns) == culprit,
    )


def summary(outcomes: Sequence[Outcome]) -> str:
    figures = []
    for name, column in zip(Outcome._fields, zip(*outcomes)):
        if scored := [mark for mark in column if mark is not None]:
            figures.append(f"{name.replace('_', ' ')} {sum(scored)} of {len(scored)}")
    return ", ".join(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="default: every set in the folder")
    args = parser.parse_args()
    present = sorted({path.parents[1].name for path in args.folder.glob("*/*/case.json")})
    if not present:
        parser.error(f"{args.folder} holds no SET/CASE/case.json. See --help for the layout.")
    if unknown := sorted(set(args.sets) - set(present)):
        parser.error(f"No set is named {', '.join(unknown)}. There are: {', '.join(present)}.")
    for name in args.sets or present:
        cases = sorted((args.folder / name).glob("*/case.json"))
        print(f"{name}: {summary([judge(path.parent) for path in cases])}", flush=True)


if __name__ == "__main__":
    main()
