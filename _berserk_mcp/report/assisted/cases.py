"""Past readings: concluded, left unfinished for a person, or marked as wrong. They arrive redacted."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ...core.errors import ArgumentError, ToolError, shown
from ...core.results import Json
from ...core.settings import Settings
from ...core.stores import JsonStore

CONCLUDED, UNFINISHED, WRONG = "concluded", "unfinished", "wrong"
MOST_KEPT = 100  # of each status, so that a cron job's conclusions push out neither corrections nor open cases
MOST_MISTAKES = 5
_VERSION = 1

_COMMON: Json = {"id": int, **dict.fromkeys(("time", "source", "since", "until", "model", "summary"), str)}
_CONCLUSION: Json = {
    **dict.fromkeys(("symptom", "inference", "confidence", "label"), str),
    "evidence": [{"claim": str, "ids": [str], "label": str}],
    "unknown_ids": [str],
}
_SHAPES: Mapping[str, Json] = {
    CONCLUDED: {**_COMMON, "conclusion": _CONCLUSION},
    WRONG: {**_COMMON, "conclusion": _CONCLUSION, "correction": str},
    UNFINISHED: {
        **_COMMON,
        "reason": str,
        "findings": [{"id": str, "service": str, "claim": str}],
        "lookups": [{"tool": str, "arguments": dict, "answer": dict}],
    },
}


def every_case(settings: Settings) -> list[Json]:
    """In the order in which they were stored or marked."""
    return list(_store(settings).read()["cases"])


def recent_mistakes(settings: Settings) -> list[Json]:
    return [case for case in every_case(settings) if case["status"] == WRONG][-MOST_MISTAKES:]


def find(cases: list[Json], number: str) -> Json:
    for case in cases:
        if str(case["id"]) == number.strip().lstrip("#"):
            return case
    raise ArgumentError(f"There is no case {shown(number)}. --cases lists them.")


def keep(settings: Settings, case: Json) -> int:
    """The stored case's id."""
    with _store(settings).edit() as content:
        number = content["last_id"] = int(content["last_id"]) + 1
        _append(content["cases"], {**case, "id": number})
    return number


def mark_wrong(settings: Settings, number: str, correction: str) -> Json:
    if settings.read_only:
        raise ToolError("Nothing was marked, since BERSERK_MCP_READ_ONLY is set.")
    with _store(settings).edit() as content:
        case = find(content["cases"], number)
        if case["status"] == UNFINISHED:
            raise ArgumentError(f"Case {case['id']} has no conclusion to mark.")
        content["cases"].remove(case)
        case.update(status=WRONG, correction=correction or case.get("correction", ""))
        _append(content["cases"], case)
    return case


def _append(cases: list[Json], case: Json) -> None:
    cases.append(case)
    for oldest in [each for each in cases if each["status"] == case["status"]][:-MOST_KEPT]:
        cases.remove(oldest)


def _store(settings: Settings) -> JsonStore:
    path = os.path.join(settings.config_dir, "cases.json")
    return JsonStore(path, lambda: {"version": _VERSION, "last_id": 0, "cases": []}, _problem)


def _problem(content: Json) -> str | None:
    if content.get("version") != _VERSION:
        return f"its format is version {shown(content.get('version'))}, and this release reads version {_VERSION}"
    if not _fits(content, {"last_id": int, "cases": [{"status": str}]}):
        return "it holds no list of cases"
    for place, case in enumerate(content["cases"], 1):
        if case["status"] not in _SHAPES or not _fits(case, _SHAPES[case["status"]]):
            return f"entry {place} is not a whole case"
    return None


def _fits(value: object, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_fits(value.get(key), each) for key, each in shape.items())
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    return isinstance(value, shape)
