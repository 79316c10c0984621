"""The timeline, the evidence graph and the blast radius, in their wire form."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from . import CHANGE_CATEGORIES
from .engine import Assessment
from .measures import flatten
from .model import Evidence, Incident, Json, rfc3339
from .signals import Reading

_RADIUS_KEYS = {
    "regions": ("region", "regions", "az", "zone", "datacenter"),
    "customers": ("customer", "customers", "tenant", "account", "customer_impact"),
    "apis": ("api", "endpoint", "route", "path", "operation"),
}
_LABEL = 48


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def by_importance(assessment: Assessment) -> list[Evidence]:
    """The distinct evidence: what the verdict rests on first, then the turning points, then the rest by time."""
    chronology, leader = assessment.chronology, assessment.hypotheses[0]
    items = {item.id: item for item, _ in chronology.observations}
    first = [chronology.first_symptom.id] if chronology.first_symptom else []
    recovery = [item.id for item, reading in chronology.observations if reading.recovered or reading.remedies][-2:]
    lists = [leader.supporting, first, recovery, leader.conflicting]
    lists += [each.supporting[:3] + each.conflicting[:1] for each in assessment.hypotheses[1:]]
    cited = [evidence_id for row in zip_longest(*(each[:8] for each in lists)) for evidence_id in row if evidence_id]
    return [items[evidence_id] for evidence_id in dict.fromkeys([*cited, *items])]


def in_time_order(assessment: Assessment, chosen: Sequence[Evidence]) -> list[Evidence]:
    ids = {item.id for item in chosen}
    return sorted((item for item, _ in assessment.chronology.observations if item.id in ids), key=lambda i: i.time)


def timeline(items: Sequence[Evidence]) -> list[Json]:
    return [
        {
            "timestamp": rfc3339(item.time),
            "description": item.summary,
            "category": item.category,
            **({"entity": item.entity} if item.entity else {}),
            "evidence_refs": [item.id],
        }
        for item in items
    ]


def graph(assessment: Assessment, items: Sequence[Evidence]) -> Json:
    """`items` in time order, with the services and hypotheses that they bear on."""
    nodes = {f"ev:{item.id}": ("evidence", item.summary) for item in items}
    links = [(f"ev:{a.id}", f"ev:{b.id}", "occurred_before", 100.0) for a, b in zip(items, items[1:]) if _before(a, b)]
    for item in (item for item in items if item.entity):
        nodes[f"svc:{item.entity}"] = ("service", item.entity)
        links.append((f"ev:{item.id}", f"svc:{item.entity}", "correlates_with", 100.0))
    shares = {each.cause: each.confidence for each in assessment.hypotheses}
    for each in assessment.hypotheses:
        cited = [
            (f"ev:{evidence_id}", f"hyp:{each.cause}", kind, each.confidence)
            for kind, ids in (("supports", each.supporting), ("contradicts", each.conflicting))
            for evidence_id in ids
            if f"ev:{evidence_id}" in nodes
        ]
        if each.symptom_of in shares:
            cited.append((f"hyp:{each.symptom_of}", f"hyp:{each.cause}", "causes", shares[each.symptom_of]))
        links += cited
    for end in (end for link in links for end in link[:2] if end not in nodes):
        nodes[end] = ("hypothesis", end.removeprefix("hyp:"))
    return {
        "nodes": [{"id": name, "type": kind, "label": clip(label, _LABEL)} for name, (kind, label) in nodes.items()],
        "edges": [
            {"id": f"g{number}", "from": source, "to": target, "type": kind, "confidence": confidence}
            for number, (source, target, kind, confidence) in enumerate(links, 1)
        ],
    }


def blast_radius(incident: Incident, assessment: Assessment) -> dict[str, list[Json]]:
    """What the evidence of trouble names. Things that were only checked and found healthy are not in it."""
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in ("services", *_RADIUS_KEYS)}
    if incident.service:
        counts["services"][incident.service] += 1
    if incident.diagnosis:
        counts["services"].update({each.service for each in incident.diagnosis.routes})
        counts["apis"].update({each.route for each in incident.diagnosis.routes})
        for field, value, *_ in incident.diagnosis.factors:
            for kind in ("regions", "customers"):
                if set(re.split(r"[._-]", field.lower())).intersection(_RADIUS_KEYS[kind]):
                    counts[kind][value] += 1
    observations = assessment.chronology.observations
    affected = {incident.service, "", *(item.entity for item, reading in observations if _shows_harm(item, reading))}
    for item, reading in observations:
        # Evidence that we cannot read may add a customer to a service in trouble, but no further service.
        is_unread = not (reading.calm or reading.remedies or reading.recovered or item.category in CHANGE_CATEGORIES)
        if _shows_harm(item, reading) or (is_unread and item.entity in affected):
            for kind, name in set(_named(item)):
                counts[kind][name] += 1
    return {
        kind: [
            {"name": clip(name, 80), "confidence": round(100 - 50 * 0.6 ** (min(count, 6) - 1), 1)}
            for name, count in sorted(names.items(), key=lambda pair: (-pair[1], pair[0]))
        ]
        for kind, names in counts.items()
    }


def _shows_harm(item: Evidence, reading: Reading) -> bool:
    """A change, or a remedy tried in vain, names what was touched and not what was hurt."""
    if item.category in CHANGE_CATEGORIES or (reading.remedies and (reading.persists or reading.recovered)):
        return False
    return reading.trouble or (reading.odd and not reading.recovered and "routine" not in reading.cues)


def _before(one: Evidence, other: Evidence) -> bool:
    return one.dated and other.dated and one.time < other.time


def _named(item: Evidence) -> Iterator[tuple[str, str]]:
    if item.entity:
        yield "services", item.entity
    for path, value in flatten(item.payload):
        for kind, keys in _RADIUS_KEYS.items():
            if path.rpartition(" ")[2].lower() in keys and str(value).strip():
                yield kind, str(value)
