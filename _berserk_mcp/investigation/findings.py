"""Turn the chronology into findings: each says that one piece of evidence speaks for or against one cause."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from . import CHANGE_CATEGORIES
from .causes import CONFIG, DEPLOY, FLAG
from .chronology import Chronology, outcome_of
from .knowledge.topic import DECISIVE, ENOUGH, HINT, STRONG
from .model import Evidence, Incident
from .remedies import ACTION, REVERT
from .signals import HEALTHY, Reading
from .vocabulary import TOPICS, topic_of

CHANGE_CAUSES = (DEPLOY, CONFIG, FLAG)
REMEDY_WORKED = "a remedy aimed at it worked"
_IN_A_CHANGE_NOTE = 0.8  # a change's note says what it meant to do, which is not yet an observation
_OVER_BEFORE_THE_END = 0.5  # a fault that passed while the trouble went on was at most its trigger
_AIM_GUESSED = 0.55
_CALLEE_IN_TROUBLE = 1.6
_MAY_BE_ANOTHER_TEAM = 0.55
_CALL_FAILED = 1.2
_CALLED = re.compile(
    r"(?<=://)[a-z][\w.-]{1,80}"  # a URL's host
    r"|\b[a-z][\w-]{0,40}\.[\w-]{1,40}\.(?:com|io|net|org|dev|cloud|example)\b(?!\.\w)"  # a public name
    r"|\b[a-z]\w{0,40}-(?:svc|service|api|backend)\b"  # a name that sounds like a service's
)
_NAME = re.compile(r"[a-z][\w-]+")
_AMPLIFIED = 1.2
_FULL_SUPPORT = 4.0  # a sure diagnosis outweighs one decisive line from a client, and yields to two
_FIRST = 0.9
_A_STORY = 3  # odd things; among fewer, coming first means nothing
_TOO_EARLY = timedelta(hours=2)
_NOT_ODD = frozenset(("routine", "brief"))
_PLACES = frozenset(("database", "cache", "broker", "volume", "network", "dns", "proxy", "attack", "telemetry"))
_HEARSAY = ("human_context", "custom")
_ABOUT_A_SERVICE = ("application_logs", "alert_events", "metrics", "trace_events", *_HEARSAY)
_GENERIC_NAME_PARTS = frozenset(("api", "svc", "service", "app", "server", "prod", "production", "deployment", "web"))


class Finding(NamedTuple):
    cause: str
    weight: float
    item: Evidence
    why: str
    topic: str = ""
    is_quoted: bool = False  # it rests on the item's words alone


def name_parts(text: str) -> frozenset[str]:
    """What tells one name from another: checkout-api and checkout are the same service."""
    parts = frozenset(re.findall(r"[a-z0-9]+|[^\W_]", text.casefold()))
    return parts - _GENERIC_NAME_PARTS or parts


def diagnosed(chronology: Chronology) -> Iterator[Finding]:
    """What a diagnosis concluded. Any support at all puts its cause ahead of `unknown`."""
    for item, _ in chronology.observations:
        if (verdict := item.diagnosed) and verdict.cause:
            weight = ENOUGH + verdict.support * (_FULL_SUPPORT - ENOUGH)
            # A diagnosis does not say which resource ran out, so healthy memory is no argument against it.
            topic = topic_of(verdict.cause)
            yield Finding(verdict.cause, weight, item, f"diagnose found it in {item.entity or 'the telemetry'}", topic)


def observed(chronology: Chronology) -> Iterator[Finding]:
    """What each piece of evidence says in its own words and numbers."""
    last_trouble = max((i.time for i, reading in chronology.observations if reading.trouble and i.dated), default=None)
    recovery = next(
        (i.time for i, r in chronology.observations if r.recovered and last_trouble and i.time > last_trouble), None
    )
    shown = {each.topic for _, read in chronology.observations for each in read.signals if each.weight >= ENOUGH}
    idle = {name for name, topic in TOPICS.items() if topic.needs and topic.needs not in shown}
    for item, reading in chronology.observations:
        is_change = item.category in CHANGE_CATEGORIES
        # Good health before the trouble or after its end clears nothing.
        beside_the_point = item.dated and bool(
            (chronology.onset and item.time < chronology.onset) or (recovery and item.time >= recovery)
        )
        for signal in (signal for signal in reading.signals if signal.topic not in idle):
            weight = signal.weight
            if signal.cause in CHANGE_CAUSES and (is_change or reading.remedies.get(REVERT) is not None):
                if signal.topic not in reading.denied and weight <= STRONG:
                    continue  # changes.py weighs the change itself
            elif weight == HEALTHY and beside_the_point:
                continue
            if weight < DECISIVE and reading.remedies.get(signal.topic) is False:
                continue
            if is_change and weight > 0:
                weight *= _IN_A_CHANGE_NOTE
            elif (
                weight > 0 and reading.recovered and not reading.remedies and last_trouble and item.time < last_trouble
            ):
                weight *= _OVER_BEFORE_THE_END
            why = f'"{signal.phrase}"' if weight > 0 else f'checked "{signal.phrase}"'
            yield Finding(signal.cause, weight, item, why, signal.topic, is_quoted=True)


def remedied(chronology: Chronology) -> Iterator[Finding]:
    """A remedy that worked points at what it was aimed at."""
    for position, (item, reading) in enumerate(chronology.observations):
        if item.dated and chronology.onset and item.time <= chronology.onset:
            continue
        aims = {name: name for name in reading.remedies if name in TOPICS}
        if ACTION in reading.remedies and not aims and REVERT not in reading.remedies:
            leads = {signal.topic for signal in reading.signals if signal.topic and signal.weight >= HINT}
            aims = dict.fromkeys((reading.named | leads) - {"slip"}, ACTION)  # a repair is often made by hand
        for name, remedy in sorted(aims.items()):
            topic = TOPICS[name]
            if topic.cause in CHANGE_CAUSES or not (outcome := outcome_of(remedy, position, chronology)):
                continue
            if outcome[0]:
                # Restarting a pod or a host cures many ills.
                weight = min(STRONG, topic.faulty) if name in ("pod", "machine", "image") else STRONG
                weight *= _AIM_GUESSED if remedy == ACTION else 1
                yield Finding(topic.cause, weight, item, REMEDY_WORKED, name)
            elif remedy != ACTION:
                yield Finding(topic.cause, HEALTHY, item, "a remedy aimed at it did not help", name)


def troubled_callees(incident: Incident, chronology: Chronology) -> Iterator[Finding]:
    """The investigated service names another in its complaints, and evidence about that one is not reassuring."""
    own = name_parts(incident.service)
    worrying = [(i, read) for i, read in chronology.observations if (read.trouble or not read.calm) and not i.diagnosed]
    monitored = {name_parts(item.entity) for item, _ in chronology.observations if item.category not in _HEARSAY}
    complaints: set[str] = set()
    for item, _ in worrying:
        if item.category in ("application_logs", "trace_events", "metrics") and name_parts(item.entity) == own:
            complaints |= name_parts(item.summary)
    for item, reading in worrying:
        name = name_parts(item.entity)
        is_traced = item.category == "trace_events" and reading.trouble
        if item.category in _ABOUT_A_SERVICE and own and name and not own <= name and (name <= complaints or is_traced):
            weight = _CALLEE_IN_TROUBLE if reading.trouble else HINT
            yield Finding("dependency-failure", weight, item, f"trouble at {item.entity}, which is called", "callee")
            if name not in monitored:
                why = f"{item.entity} is known only from what people report"
                yield Finding("external-outage", weight * _MAY_BE_ANOTHER_TEAM, item, why, "vendor")


def failed_calls(incident: Incident, chronology: Chronology) -> Iterator[Finding]:
    """An error names the host that it called. If that is a public one, what people say of its owner counts too."""
    own = name_parts(incident.service)
    owners: set[str] = set()
    neighbours = {
        item.entity
        for item, reading in chronology.observations
        if item.category in _ABOUT_A_SERVICE and not (reading.calm or reading.place)
    }
    for item, reading in chronology.observations:
        if item.diagnosed:
            continue
        if item.category in _HEARSAY and not reading.calm and owners & name_parts(f"{item.entity} {item.summary}"):
            yield Finding("external-outage", STRONG, item, "news of a provider whose calls fail", "vendor")
        # An error that says what went wrong, such as a failed look-up, is not the callee's.
        is_bare = all(each.weight < STRONG or each.topic == "callee" for each in reading.signals)
        is_failure = reading.trouble or (item.category == "trace_events" and not reading.calm)
        if not (item.category in ("application_logs", "trace_events") and is_failure and is_bare):
            continue
        named = [name for name in _NAME.findall(item.summary) if name in neighbours and name != item.entity]
        for host in [*_CALLED.findall(item.summary), *named][:3]:
            if own and not own <= name_parts(host):
                yield Finding("dependency-failure", _CALL_FAILED, item, f"a call to {host} failed", "callee")
                if "." in host and not re.search(r"\b(internal|local|svc|corp|lan)\b", host):
                    owners.add(host.split(".")[-2].lower())
                    yield Finding("external-outage", _CALL_FAILED, item, f"a call to {host} failed", "vendor")


def first_to_move(chronology: Chronology) -> Iterator[Finding]:
    """Trouble tends to start where the first odd thing was seen, whatever words were used for it."""
    odd = [
        (item, reading)
        for item, reading in chronology.observations
        if item.dated and item.category not in CHANGE_CATEGORIES and not (reading.calm or reading.cues & _NOT_ODD)
    ]
    if len(odd) < _A_STORY or not chronology.onset:
        return
    for item, reading in odd:
        if item.time > odd[0][0].time or chronology.onset - item.time > _TOO_EARLY:
            return
        weights = {signal.topic: signal.weight for signal in reading.signals}
        # Its own words, where we know them, say more than its place does.
        if all(weight < (STRONG if name in reading.place else ENOUGH) for name, weight in weights.items()):
            for name in sorted(_where(item, reading)):
                if weights.get(name, 0) >= 0:
                    weight = min(STRONG, max(weights.get(name, 0), HINT) + _FIRST)
                    yield Finding(TOPICS[name].cause, weight, item, "the first odd thing was seen there", name)


def _where(item: Evidence, reading: Reading) -> frozenset[str]:
    """A security event about a key is news of that key, and not yet of an attack."""
    places = reading.place & _PLACES
    if item.category == "security_events" and (closer := reading.named & {"credential", "certificate"}):
        return places - {"attack"} | closer
    return places


def amplified(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Load that surges in one place and is flat in another is being multiplied on the way."""
    demand = [finding for finding in findings if finding.topic == "demand" and finding.item.category == "metrics"]
    surging = {finding.item.entity for finding in demand if finding.weight >= ENOUGH}
    for finding in demand:
        if finding.weight < 0 and surging - {finding.item.entity}:
            yield Finding("retry-storm", _AMPLIFIED, finding.item, "load is flat here and surges elsewhere", "retry")
