"""Holding a model's conclusion to the ids that tools returned."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...core.results import Json, plain
from .prompts import CONFIDENCES

CITED, SPECULATIVE = "cited", "speculative"
_MOST_CLAIMS, _MOST_IDS = 12, 8
_WIDTHS = {"symptom": 600, "inference": 1200, "claim": 400, "unknown_ids": 80}
_ID_IN_PROSE = r"\b(?:log|frag)-[0-9a-f]+(?:-[0-9a-f]+)+\b|(?<=[\[(])e[0-9]{1,3}(?=[\])])"


def checked(written: Json, known_ids: Collection[str]) -> tuple[Json | None, list[str]]:
    """The conclusion with its labels, unless it has no inference, and what to send it back for."""
    symptom, inference = _text(written.get("symptom")), _text(written.get("inference"))
    if not inference:
        return None, ["It is not a JSON object with symptom, evidence, inference and confidence."]
    unknown = [name for name in _ids_in_prose(f"{symptom} {inference}") if name not in known_ids]
    problems, claims = [], []
    for number, item in enumerate(_listed(written.get("evidence"))[:_MOST_CLAIMS], 1):
        claim, ids = _claim(item)
        invented = [name for name in ids if name not in known_ids]
        unknown += invented
        if not ids:
            problems.append(f"Claim {number} cites no id.")
        real = [name for name in ids if name in known_ids][:_MOST_IDS]
        claims.append({"claim": claim, "ids": real, "label": CITED if ids and not invented else SPECULATIVE})
    if not claims:
        problems.append("It cites no id.")
    if unknown := list(dict.fromkeys(unknown))[:_MOST_IDS]:
        problems.append(f"No tool returned these ids: {', '.join(unknown)}.")
    label = SPECULATIVE if problems else CITED
    confidence = _text(written.get("confidence")).lower()
    if not symptom or confidence not in CONFIDENCES:
        problems.append(f"It needs a symptom, and a confidence that is one of: {', '.join(CONFIDENCES)}.")
    conclusion = {
        "symptom": symptom,
        "evidence": claims,
        "inference": inference,
        "confidence": confidence if label == CITED and confidence in CONFIDENCES else CONFIDENCES[0],
        "label": label,
        "unknown_ids": unknown,
    }
    return plain(conclusion, _WIDTHS), problems


def _claim(item: object) -> tuple[str, list[str]]:
    """Models also write a claim as one string, with its ids in it."""
    fields = item if isinstance(item, dict) else {"claim": item}
    claim = _text(fields.get("claim"))
    ids = re.findall(r"[\w-]+", " ".join(map(_text, _listed(fields.get("ids") or fields.get("id")))).lower())
    return claim, list(dict.fromkeys([*ids, *_ids_in_prose(claim)]))


def _ids_in_prose(text: str) -> list[str]:
    return re.findall(_ID_IN_PROSE, text.lower())


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""
