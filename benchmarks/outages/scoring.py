"""Asks `diagnose` about recorded cases, with no onset given, and marks its answers against the labels.

place    the first suspect is the component at fault
cause    and the first hypothesis is an accepted kind of cause
clue     the summary quotes the decisive text, where the case has one
misled   it is `settled` on a wrong place or cause, or a calm case is called an incident
missed   an outage is called no incident
settled  it found an incident, and is sure of the cause
wrong    of the settled answers, those that misled
"""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from processes import RigError

INPUTS = {"all": ("otlp.jsonl.gz", "logs"), "otlp": ("otlp.jsonl.gz",), "logs": ("logs",)}
MARKS = ("place", "cause", "clue", "misled", "missed", "settled", "wrong")
ERROR_LINE = re.compile(r"error|fatal|exception|\"level\":[56]0|\" 5\d\d ", re.IGNORECASE)


class Truth(NamedTuple):
    start: str
    end: str
    culprit: list[str]
    causes: list[str]
    clue: str | None


class Answer(NamedTuple):
    incident_found: bool
    settled: bool
    suspect: str
    cause: str
    summary: str


def report(cases: list[Path], product: Path, verbose: bool) -> None:
    marked: dict[str, list[dict[str, bool]]] = {name: [] for name in INPUTS}
    baseline = []
    for case in cases:
        truth = read_truth(case)
        for name, answer in ask(product, case, truth).items():
            marks = mark(answer, truth)
            marked[name].append(marks)
            if verbose and shortcomings(marks):
                print(f"{case.name} [{name}] {', '.join(shortcomings(marks))}: {answer.summary[:200]}", flush=True)
        if truth.culprit:
            baseline.append(is_culprit(most_error_lines(case / "logs"), truth))
    for name, rows in marked.items():
        columns = {title: [row[title] for row in rows if title in row] for title in MARKS}
        print(f"{name:>5}: " + "  ".join(f"{title} {sum(each)}/{len(each)}" for title, each in columns.items()))
    print(f"Baseline, the component with most error lines: place {sum(baseline)}/{len(baseline)}")


def read_truth(case: Path) -> Truth:
    truth = json.loads((case / "truth.json").read_text())
    return Truth(*(truth[field] for field in Truth._fields))


def ask(product: Path, case: Path, truth: Truth) -> dict[str, Answer]:
    """The answer to each kind of input. The product gets a copy of the data, away from its name and label."""
    answers = {}
    with tempfile.TemporaryDirectory() as home:
        data = shutil.copytree(case, Path(home) / "data", ignore=shutil.ignore_patterns("truth.json"))
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TZ": "UTC", "LANG": "C.UTF-8"}
        call = ["--call", "diagnose", f"since={truth.start}", f"until={truth.end}", "--json"]
        for name, paths in INPUTS.items():
            command = [sys.executable, str(product), "--local", *(str(data / path) for path in paths), *call]
            done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if done.returncode:
                raise RigError(f"diagnose failed on {case.name} [{name}]: {done.stdout}{done.stderr}")
            answers[name] = read_answer(done.stdout)
    return answers


def read_answer(text: str) -> Answer:
    answer = json.loads(text)
    suspect = answer["suspects"][0]["service"] if answer["suspects"] else ""
    cause = answer["hypotheses"][0]["id"].removeprefix("hypothesis-") if answer["hypotheses"] else ""
    return Answer(answer["incident_found"], answer["settled"], suspect, cause, answer["summary"])


def mark(answer: Answer, truth: Truth) -> dict[str, bool]:
    """The marks that apply to this case."""
    settled = answer.incident_found and answer.settled
    if truth.culprit:
        place = is_culprit(answer.suspect, truth)
        cause = place and answer.cause in truth.causes
        marks = {"place": place, "cause": cause, "misled": settled and not cause, "missed": not answer.incident_found}
    else:
        marks = {"misled": answer.incident_found}
    if truth.clue:
        marks["clue"] = re.search(truth.clue, answer.summary, re.IGNORECASE) is not None
    marks["settled"] = settled
    if settled:
        marks["wrong"] = marks["misled"]
    return marks


def shortcomings(marks: dict[str, bool]) -> list[str]:
    lacking = [f"no {title}" for title in ("place", "cause", "clue") if marks.get(title) is False]
    return lacking + [title for title in ("misled", "missed") if marks.get(title)]


def is_culprit(suspect: str, truth: Truth) -> bool:
    """`traefik/access` names `traefik`, and `mysql (127.0.0.1:3306)` names `mysql`."""
    return any(re.match(rf"{re.escape(name)}($|[/:. (])", suspect, re.IGNORECASE) for name in truth.culprit)


def most_error_lines(logs: Path) -> str:
    counts: Counter[str] = Counter()
    for path in sorted(logs.rglob("*.log")):
        component = path.relative_to(logs).parts[0].removesuffix(".log")
        counts[component] += sum(1 for line in path.read_text(errors="replace").splitlines() if ERROR_LINE.search(line))
    return counts.most_common(1)[0][0]
