"""The facts that an investigation is given. Everything else is derived from them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

from .causes import CAUSES, UNKNOWN

Json = dict[str, Any]

DIAGNOSE = "diagnose"  # the source of the evidence that a diagnosis stores


class Ranked(NamedTuple):
    cause: str
    statement: str
    confidence: float


class Route(NamedTuple):
    service: str
    route: str
    requests: int
    failed: int
    slow: int


class Factor(NamedTuple):
    """A field's value that sets the affected requests apart."""

    field: str
    value: str
    share_inside: float
    share_outside: float


class Intervention(NamedTuple):
    time: datetime
    component: str
    claim: str
    is_blamed: bool


class Conclusion(NamedTuple):
    """What the diagnosis that opened an investigation concluded. It cannot be derived again without the telemetry."""

    component: str
    cause: str
    onset: datetime | None  # None if the trouble is older than the data
    ended: datetime | None
    seen_until: datetime  # the end of the data that was read
    summary: str
    origin: tuple[str, ...]  # the data's source, and the ends of the compared window
    settled: bool
    ranking: tuple[Ranked, ...]  # the first has `cause`
    evidence_ids: tuple[str, ...]  # its own; all other evidence was added later
    signals: tuple[str, ...]  # that it read
    categories: tuple[str, ...]  # of evidence, that those signals cover
    error: str  # empty if nothing gave one
    impact: str  # empty if no requests were counted
    routes: tuple[Route, ...]
    factors: tuple[Factor, ...]
    changes: tuple[Intervention, ...]
    checks: tuple[str, ...]  # that would settle it
    short_term: tuple[str, ...]
    long_term: tuple[str, ...]

    @property
    def confidence(self) -> float:
        return self.ranking[0].confidence


class Incident(NamedTuple):
    question: str
    service: str = ""
    start: datetime | None = None
    end: datetime | None = None
    goal: str = ""
    diagnosis: Conclusion | None = None


class Diagnosed(NamedTuple):
    """What a diagnosis made of one piece of evidence. `_asdict()` gives the payload that carries it."""

    cause: str  # empty for a symptom, which supports no cause
    support: float  # from 0 to 1
    trouble: bool  # it shows harm, so it can mark the onset and adds to the blast radius


class Evidence(NamedTuple):
    id: str
    time: datetime
    category: str
    summary: str
    entity: str = ""
    source: str = "provided_by_client"
    payload: Mapping[str, Any] = {}
    # False when `time` is only the moment of submission, which says nothing about what came first.
    dated: bool = True

    @property
    def diagnosed(self) -> Diagnosed | None:
        """The typed verdict that it carries, if any. Its words are then for people, and no rule may read them."""
        if self.source != DIAGNOSE:
            return None
        cause, support, trouble = (self.payload.get(name) for name in Diagnosed._fields)
        if not (isinstance(cause, str) and isinstance(support, (int, float)) and isinstance(trouble, bool)):
            return None
        # A later version may have stored a cause that this one does not know.
        if cause not in CAUSES or cause == UNKNOWN or support <= 0:
            return Diagnosed("", 0.0, trouble)
        return Diagnosed(cause, float(min(support, 1)), trouble)

    @property
    def prose(self) -> str:
        """The words that rules may read."""
        return "" if self.diagnosed else self.summary


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
