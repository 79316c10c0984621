"""Turn the chronology into findings: each says that one piece of evidence speaks for or against one cause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from _berserk_mcp.investigation.causes import CONFIG, DEPLOY, FLAG
from _berserk_mcp.investigation.chronology import CHANGE_CATEGORIES, Chronology, outcome_of
from _berserk_mcp.investigation.knowledge.topic import DECISIVE, STRONG
from _berserk_mcp.investigation.model import Evidence, Incident
from _berserk_mcp.investigation.signals import HEALTHY, REVERT
from _berserk_mcp.investigation.vocabulary import TOPICS

CHANGE_CAUSES = (DEPLOY, CONFIG, FLAG)
_IN_A_CHANGE_NOTE = 0.8  # a change's note says what it meant to do, which is not yet an observation
_GENERIC_NAME_PARTS = frozenset(("api", "svc", "service", "app", "server", "prod", "production", "deployment", "web"))


class Finding(NamedTuple):
    cause: str
    weight: float
    item: Evidence
    why: str
    topic: str = ""


def name_parts(text: str) -> frozenset[str]:
    """What tells one name from another: checkout-api and checkout are the same service."""
    parts = frozenset(re.findall(r"[a-z0-9]+|[^\W_]", text.casefold()))
    return parts - _GENERIC_NAME_PARTS or parts


def observed(chronology: Chronology) -> Iterator[Finding]:
    """What each piece of evidence says in its own words and numbers."""
    last_trouble = max((i.time for i, reading in chronology.observations if reading.trouble and i.dated), default=None)
    recovery = next(
        (i.time for i, r in chronology.observations if r.recovered and last_trouble and i.time > last_trouble), None
    )
    for item, reading in chronology.observations:
        is_change = item.category in CHANGE_CATEGORIES
        # Good health before the trouble or after its end clears nothing.
        beside_the_point = item.dated and bool(
            (chronology.onset and item.time < chronology.onset) or (recovery and item.time >= recovery)
        )
        for signal in reading.signals:
            weight = signal.weight
            if signal.cause in CHANGE_CAUSES and (is_change or REVERT in reading.remedies):
                if signal.topic not in reading.denied and not STRONG < weight:
                    continue  # changes.py weighs the change itself
            elif weight == HEALTHY and beside_the_point:
                continue
            if weight < DECISIVE and reading.remedies.get(signal.topic) is False:
                continue
            if is_change and weight > 0:
                weight *= _IN_A_CHANGE_NOTE
            why = f'"{signal.phrase}"' if weight > 0 else f'checked "{signal.phrase}"'
            yield Finding(signal.cause, weight, item, why, signal.topic)


def remedied(chronology: Chronology) -> Iterator[Finding]:
    """A remedy that worked points at what it was aimed at."""
    for position, (item, reading) in enumerate(chronology.observations):
        if item.dated and chronology.onset and item.time < chronology.onset:
            continue
        for name in sorted(reading.remedies.keys() - {REVERT}):
            topic = TOPICS[name]
            if topic.cause in CHANGE_CAUSES or not (outcome := outcome_of(name, position, chronology.observations)):
                continue
            if outcome[0]:
                # Restarting a pod or a host cures many ills.
                weight = min(STRONG, topic.faulty) if name in ("pod", "machine", "image") else STRONG
                yield Finding(topic.cause, weight, item, "a remedy aimed at it worked", name)
            else:
                yield Finding(topic.cause, HEALTHY, item, "a remedy aimed at it did not help", name)


def troubled_callees(incident: Incident, chronology: Chronology) -> Iterator[Finding]:
    """Another service is in trouble, and the investigated one names it in its own complaints."""
    own = name_parts(incident.service)
    complaints: set[str] = set()
    for item, reading in chronology.observations:
        if reading.trouble and (name_parts(item.entity) == own or item.category == "trace_events"):
            complaints |= name_parts(item.summary)
    for item, reading in chronology.observations:
        name = name_parts(item.entity)
        is_service = item.category in ("application_logs", "alert_events", "metrics", "trace_events")
        if own and name and reading.trouble and is_service and not own <= name and name <= complaints:
            yield Finding("dependency-failure", 1.6, item, f"{item.entity} is called, and is in trouble", "callee")
