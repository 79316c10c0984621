"""The parts of a diagnosis' answer that are read again: to fit it, and to store it as an investigation."""

from __future__ import annotations

from typing import TypedDict

from ..core.windows import Instant


class Suspect(TypedDict):
    service: str
    score: float
    reasons: list[str]
    evidence: list[str]


class StatedHypothesis(TypedDict):
    id: str
    statement: str
    confidence: float
    label: str
    evidence: list[str]


class Possibility(TypedDict):
    statement: str
    next_check: str


class Recommendations(TypedDict):
    short_term: list[str]
    long_term: list[str]


class Concluded(TypedDict):
    summary: str
    onset: Instant | None
    ended: Instant | None
    settled: bool
    suspects: list[Suspect]
    hypotheses: list[StatedHypothesis]
    possibilities: list[Possibility]
    recommendations: Recommendations
