"""Runs cases on live systems, side by side, and writes each as otlp.jsonl.gz, logs/ and truth.json."""

from __future__ import annotations

import gzip
import json
import shutil
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cases import OTHER_NAMES, Case
from stack import Stack

WARM_SECONDS = 12
CALM_SECONDS = 65
FAULT_SECONDS = 40
# For the last requests to end and the last batches to be exported.
DRAIN_SECONDS = 6
# Of the customers' requests, a fault must harm at least this share, and a calm stretch less than the other.
LEAST_HARM = 0.08
MOST_CALM_HARM = 0.05


class Times(NamedTuple):
    start: int
    onset: int
    end: int


def record_together(cases: Mapping[Path, Case], installed: Path, runs: Path) -> dict[Path, Case]:
    """Record each case into its folder, and give back those that did not go as their labels say."""
    runs.mkdir(exist_ok=True)
    # The systems close before the pool does, which ends any boot that the pool would wait for.
    with ThreadPoolExecutor(len(cases)) as pool, ExitStack() as cleanup:
        stacks = {}
        for folder in cases:
            # Paths show in logs, so this one must not tell the case's name.
            stacks[folder] = Stack(installed, Path(tempfile.mkdtemp(prefix="", dir=runs)))
            cleanup.callback(stacks[folder].close)
        list(pool.map(Stack.boot, stacks.values()))
        for stack in stacks.values():
            stack.processes.in_background(stack.traffic.flow)
        start = int(time.time()) + WARM_SECONDS
        times = Times(start, start + CALM_SECONDS, start + CALM_SECONDS + FAULT_SECONDS)
        time.sleep(times.onset - time.time())
        for folder, stack in stacks.items():
            stack.processes.in_background(partial(cases[folder].action, stack))
        time.sleep(FAULT_SECONDS + DRAIN_SECONDS)
    spoilt = {}
    for folder, stack in stacks.items():
        if _went_as_labelled(cases[folder], stack, times):
            _write(folder, cases[folder], stack, times)
            shutil.rmtree(stack.folder)
        else:
            spoilt[folder] = cases[folder]
    return spoilt


def _went_as_labelled(case: Case, stack: Stack, times: Times) -> bool:
    """Judged by the customers' own record, and never by the product."""
    before = stack.traffic.harmed_share(times.start, times.onset, times.onset)
    after = stack.traffic.harmed_share(times.onset, times.end, times.onset)
    as_meant = after >= LEAST_HARM if case.culprits else after < MOST_CALM_HARM
    is_sound = as_meant and before < MOST_CALM_HARM and not stack.processes.failures
    verdict = "recorded" if is_sound else f"not kept, see {stack.folder}"
    print(f"{case.name}: {before:.0%} of requests harmed before, {after:.0%} after; {verdict}", flush=True)
    for failure in stack.processes.failures:
        print(f"  {failure!r}", flush=True)
    return is_sound


def _write(folder: Path, case: Case, stack: Stack, times: Times) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(stack.logs, folder / "logs")
    with gzip.open(folder / "otlp.jsonl.gz", "wb") as packed:
        for path in sorted(stack.folder.glob("spool/received-*")):
            spooled = path.read_bytes()
            # The receiver may have been killed in the middle of a line.
            packed.write(spooled[: spooled.rfind(b"\n") + 1])
    names = []
    for culprit in case.culprits:
        names += [culprit, *OTHER_NAMES.get(culprit, ())]
        if culprit in stack.ports:
            names.append(stack.address(culprit))
    truth = {
        "start": _stamp(times.start),
        "end": _stamp(times.end),
        "onset": _stamp(times.onset) if case.culprits else None,
        "culprit": names,
        "kind": case.name.replace("-", " ") if case.culprits else "none",
        "what": case.what,
        "causes": case.causes,
        "clue": case.clue,
    }
    (folder / "truth.json").write_text(json.dumps(truth, indent=1) + "\n")


def _stamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
