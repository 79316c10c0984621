"""How much a release, a setting or a flag counts: by its service, its timing and what its rollback did."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from . import CHANGE_CATEGORIES
from .causes import CONFIG, DEPLOY, DEPLOY_CLEARED, FLAG
from .chronology import Chronology, Observation, outcome_of
from .findings import CHANGE_CAUSES, Finding, name_parts
from .knowledge.topic import DECISIVE, ENOUGH, HINT, STRONG
from .model import Evidence, Incident
from .remedies import ACTION, REVERT
from .signals import HEALTHY, RULED_OUT, Reading
from .text import stem

ROLLBACK_HELPED = "undoing it ended the trouble"
ROLLBACK_FAILED = "undoing it did not help"
_TO_ANOTHER_SERVICE = ", to another service"
_TOPIC_OF = {DEPLOY: "release", CONFIG: "setting", FLAG: "flag"}
_WEIGHT = {DEPLOY: 2.3, CONFIG: 2.5, FLAG: 2.7}  # the rarer the kind of change, the less likely a coincidence
# How far a change counts, by how long before the onset it came.
_TIMING = ((timedelta(minutes=20), 1.0), (timedelta(hours=2), 0.65), (timedelta(hours=24), 0.4))
_BUG_AFTER_RELEASE = 1.6
_LONG_AGO = 0.12
_UNTIMED = 0.65
_ONE_ROLLOUT = timedelta(minutes=30)
_SETTLES = timedelta(minutes=5)
_AGE = re.compile(
    r"(\d{1,3}|\b(?:an?|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|several|few))"
    r" ?(hour|day|week|month|小时|天|周)s? ?(?:ago|earlier|old|前|$)"
)
# "The last release was on Friday" is noted now, and tells of a change long ago.
_LAST_ONE = re.compile(
    r"(?:\b(?:last|latest|recent)\b|最近|上次).{1,60}"
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun|yester)day|last week|上周|昨天)",
    re.IGNORECASE,
)
_VERSION = re.compile(r"\bv?\d+\.\d+\b(?! ?%)")
_SWITCHED = re.compile(r"\b(?:true|false|on|off|(?:en|dis)abled|everyone)\b|%", re.IGNORECASE)
_HOURS = {"hour": 1, "小时": 1, "day": 24, "天": 24, "week": 168, "周": 168, "month": 720}


class Change(NamedTuple):
    cause: str
    item: Evidence
    reading: Reading
    time: datetime


def applied_changes(chronology: Chronology) -> list[Change]:
    return [
        Change(cause, item, reading, _time_of(item))
        for item, reading in chronology.observations
        if (cause := _kind(item, reading)) and not _is_undoing(Observation(item, reading), chronology)
    ]


def late_changes(changes: Sequence[Change], onset: datetime | None) -> list[Change]:
    """Those after the onset, except the later steps of a rollout that began before it."""
    if onset is None:
        return []
    dated = [change for change in changes if change.item.dated and not change.item.diagnosed]
    under_way = {(each.cause, each.item.entity) for each in dated if onset - _ONE_ROLLOUT <= each.time <= onset}
    return [each for each in dated if each.time > onset and (each.cause, each.item.entity) not in under_way]


def weigh_changes(
    incident: Incident, chronology: Chronology, changes: Sequence[Change], others: Sequence[Finding]
) -> Iterator[Finding]:
    late = {change.item.id for change in late_changes(changes, chronology.onset)}
    involved = set(name_parts(f"{incident.service} {incident.question}"))
    troubled = [item for item, reading in chronology.observations if reading.trouble]
    for item in troubled:
        if item.category not in CHANGE_CATEGORIES:
            involved |= name_parts(f"{item.entity} {item.prose}")
    suspected = {finding.topic for finding in others if finding.weight >= ENOUGH} - set(_TOPIC_OF.values())
    fresh_release = False
    has_symptoms = bool(troubled or chronology.onset)

    for change in changes:
        if change.item.diagnosed:
            continue  # it has its weight already, and is listed so that a rollback can undo it
        topic = _TOPIC_OF[change.cause]
        relation, where = _relation(change, incident, involved, suspected)
        if change.item.id in late:
            yield Finding(change.cause, HEALTHY, change.item, "it came after the onset", topic)
            if change.cause == DEPLOY and where != _TO_ANOTHER_SERVICE:
                yield Finding(DEPLOY_CLEARED, STRONG, change.item, "the release came after the onset")
            continue
        timing, when = _timing(change, chronology.onset)
        weight = _WEIGHT[change.cause] * timing * relation
        yield Finding(change.cause, weight if has_symptoms else min(weight, HINT), change.item, when + where, topic)
        fresh_release |= change.cause == DEPLOY and weight >= STRONG

    if fresh_release:  # a programming error means little by itself, and much just after a release
        yield from (each._replace(weight=_BUG_AFTER_RELEASE) for each in others if each[:2] == (DEPLOY, HINT))

    for item, reading in chronology.observations:
        if item.category in CHANGE_CATEGORIES and not (_kind(item, reading) or reading.trouble or item.diagnosed):
            cause = DEPLOY if item.category == "deployment_events" else CONFIG
            yield Finding(cause, HEALTHY, item, "nothing was changed", _TOPIC_OF[cause])
    yield from _rollbacks(chronology, changes)


def _kind(item: Evidence, reading: Reading) -> str | None:
    if verdict := item.diagnosed:
        return verdict.cause if verdict.cause in CHANGE_CAUSES else None
    named = reading.named
    if item.category not in CHANGE_CATEGORIES:
        return None
    # "No releases this week" reports no change; "config push, no code change" reports one.
    if "nothing-changed" in reading.cues or (
        (reading.denied or "unchanged" in reading.cues)
        and not named & set(_TOPIC_OF.values())
        and reading.remedies.keys() <= {ACTION}
        and not re.search(r"\d\.\d|->|→", item.summary)
    ):
        return None
    is_setting = item.category == "configuration_changes"
    if "flag" in named or (is_setting and "exposure" in reading.cues and _SWITCHED.search(item.summary)):
        return FLAG
    if is_setting or ("setting" in named and "release" not in named and not _VERSION.search(item.summary)):
        return CONFIG
    return DEPLOY


def _is_undoing(observation: Observation, chronology: Chronology) -> bool:
    """A rollback or a fix after the onset is a response. Before the onset it is a change like any other."""
    item, reading = observation
    if item.dated and chronology.onset and item.time <= chronology.onset:
        return item.category == "human_context"
    return bool(reading.remedies.keys() - {ACTION}) or reading.recovered


def _time_of(item: Evidence) -> datetime:
    age = _AGE.search(item.prose)
    if not age:
        return item.time - timedelta(days=2 if _LAST_ONE.search(item.prose) else 0)
    count = int(stem(age[1])) if stem(age[1]).isdigit() else 1 if age[1] in ("a", "an") else 3
    return item.time - timedelta(hours=count * _HOURS[age[2]])


def _timing(change: Change, onset: datetime | None) -> tuple[float, str]:
    if not (onset and change.item.dated):
        return (_UNTIMED if change.time == change.item.time else _LONG_AGO), "a change whose order is not known"
    lead = onset - change.time
    if lead < timedelta(0):
        return _UNTIMED, "a later step of the same change"
    minutes = round(lead.total_seconds() / 60)
    span = f"{minutes} min" if minutes < 120 else f"{minutes // 60} h" if minutes < 2880 else f"{minutes // 1440} days"
    return next((share for most, share in _TIMING if lead <= most), _LONG_AGO), f"a change {span} before the onset"


def _relation(change: Change, incident: Incident, involved: set[str], suspected: set[str]) -> tuple[float, str]:
    item, cues = change.item, change.reading.cues
    name, service = name_parts(item.entity), name_parts(incident.service)
    if "cosmetic" in cues or ("elsewhere" in cues and not re.search("prod|生产", item.summary, re.IGNORECASE)):
        return 0.25, ", cosmetic or outside production"
    if change.reading.persists:  # "deployed, no change in the error rate"
        return 0.35, ", which made no difference at the time"
    if name and name <= involved:
        return 1.0, ", to a service that is involved"
    if change.reading.named & suspected:
        return 0.9, ", to what is failing"
    if not name or not service or "widespread" in cues or service <= name_parts(item.summary):
        return 0.85, ""
    if service <= name:
        return 0.6, ", to a related service"
    # Settings and flags often live in a shared store that has a name of its own.
    return 0.3 if change.cause == DEPLOY else 0.5, _TO_ANOTHER_SERVICE


def _rollbacks(chronology: Chronology, changes: Sequence[Change]) -> Iterator[Finding]:
    in_order = sorted(changes, key=lambda change: change.item.time)
    times = [change.item.time for change in in_order]
    changed_before = {
        (each.item.category, each.item.entity): each.cause
        for each in in_order
        if chronology.onset and timedelta(0) <= chronology.onset - each.time <= _TIMING[1][0]
    }
    for position, (item, reading) in enumerate(chronology.observations):
        if item.diagnosed:
            continue
        if REVERT not in reading.remedies or not _is_undoing(Observation(item, reading), chronology):
            is_later = item.dated and chronology.onset and item.time > chronology.onset + _SETTLES
            cause = changed_before.get((item.category, item.entity))
            if cause and is_later and (outcome_of(ACTION, position, chronology) or (False,))[0]:
                # A second change to a setting all but surely undid the first; a second release may be anything.
                weight, why = (STRONG, "the next release ended it") if cause == DEPLOY else (DECISIVE, ROLLBACK_HELPED)
                yield Finding(cause, weight, item, why, _TOPIC_OF[cause])
            continue
        end = bisect_right(times, item.time) if item.dated else len(times)
        cause = _undone(item, reading, in_order[max(0, end - 20) : end])
        outcome = outcome_of(REVERT, position, chronology)
        if outcome is None:
            continue
        helped, witness = outcome
        weight, why = (DECISIVE, ROLLBACK_HELPED) if helped else (RULED_OUT, ROLLBACK_FAILED)
        yield Finding(cause, weight, item, why, _TOPIC_OF[cause])
        if witness is not item:
            yield Finding(cause, weight / 3, witness, why, _TOPIC_OF[cause])


def _undone(item: Evidence, reading: Reading, earlier: Sequence[Change]) -> str:
    """The kind of change that a rollback undid: the one it names, or the latest to the same thing."""
    for cause in (FLAG, CONFIG, DEPLOY):
        if _TOPIC_OF[cause] in reading.named:
            return cause
    alike = [each for each in earlier if each.item.category == item.category]
    candidates = alike if item.category in CHANGE_CATEGORIES else list(earlier)
    words = name_parts(f"{item.entity} {item.summary}")
    shared = {each.cause: len(words & name_parts(f"{each.item.entity} {each.item.prose}")) for each in candidates}
    if shared:
        return max(reversed(shared), key=shared.__getitem__)
    return CONFIG if item.category == "configuration_changes" else DEPLOY
