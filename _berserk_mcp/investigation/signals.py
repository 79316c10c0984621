"""What one piece of evidence says by itself: for and against which causes, and what was tried with what outcome."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from . import CHANGE_CATEGORIES, gauges
from .causes import CODE_FAULT, PROCESS_DOWN
from .knowledge.topic import DECISIVE, ENOUGH, HINT, STRONG
from .measures import flatten
from .messages import find_messages
from .model import Evidence
from .passage import Passage
from .phrases import SOON, Found, Rule, Span, gap, matches
from .remedies import recoveries, remedies_tried
from .vocabulary import TOPICS, vocabulary

HEALTHY = -1.5
RULED_OUT = -3.0
_HEDGED = 0.4
_FAR = 0.7  # a word for trouble that is far from the subject may be about something else
_IMPLIED = 0.8  # the subject comes from the entity or the category, not from the words
_UNNAMED_SURGE = 1.3
_A_LEAD = 0.75
_IN_CONTEXT = 0.2  # for jargon: the entity or category fits, or the text complains
_JARGON_AT_MOST = 1.8
_DISCOUNTS = {"routine": 0.25, "brief": 0.5}
_INVESTIGATED_ITSELF = frozenset(("database", "cache", "broker", "dns"))  # orders-db is what its name says
_QUOTE_NO_ERRORS = ("metrics", *CHANGE_CATEGORIES)  # "HTTP 429 rate 0.1%" and "fixes a KeyError" report none
_LAST_RESORTS = (CODE_FAULT, PROCESS_DOWN)  # a program throws or dies of many things, and its text may say of which
_CUES = ("routine", "brief", "elsewhere", "cosmetic", "widespread", "unchanged", "exposure")
# Payload fields that say where or what, and nothing about its state.
_LABELS = re.compile(
    r"(.* )?(region|az|zone|datacenter|customers?|tenant|account|api|endpoint|route|path|operation|service|host|node|"
    r"pod|version|query|kql|url|author|actor|user|metric|unit|.*_ids?|id)",
    re.IGNORECASE,
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_VALID_UNTIL = re.compile(
    r"(?:(?:valid|good)[ _](?:until|through|to)|not[ _]?after|expir(?:es|y|ation)(?:[ _](?:at|on|date))?|有效期\w{1,2})"
    rf"\W{{0,3}}(?:(?P<month_name>{'|'.join(_MONTHS)})\w* +(?P<early_day>\d\d?)?,? *(?:[\d:]{{8}} )?)?"
    r"(?P<year>20\d\d)(?:[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?))?)?",
    re.IGNORECASE,
)


class Signal(NamedTuple):
    cause: str
    weight: float  # negative speaks against; see knowledge/topic.py for the scale
    phrase: str
    topic: str


class Reading(NamedTuple):
    signals: tuple[Signal, ...]  # one a topic, strongest first
    remedies: Mapping[str, bool | None]  # topic or REVERT -> whether it helped, if the text says
    named: frozenset[str]  # topics that are implied, or mentioned and not denied
    place: frozenset[str]  # topics that its entity or category belongs to
    denied: frozenset[str]  # topics that it says did not happen
    cues: frozenset[str]  # of _CUES, and nothing-changed
    trouble: bool
    recovered: bool
    persists: bool
    calm: bool
    odd: bool  # a number in it is far from where it was or should be


_SUBJECT_TERMS = {"$" + name: name for name in TOPICS}
_WORDLESS = Reading((), {}, frozenset(), frozenset(), frozenset(), frozenset(), False, False, False, False, False)


def read_text(text: str) -> list[Signal]:
    """The signals in a log line or a sentence, strongest first."""
    return list(_read(text, "custom", "", "{}", None).signals)


def read_evidence(item: Evidence, service: str = "") -> Reading:
    if diagnosed := item.diagnosed:
        return _WORDLESS._replace(trouble=diagnosed.trouble, calm=not diagnosed.trouble)
    summary, entity = item.summary, item.entity
    # A service called auth-api or image-cdn is no sign of a fault in authentication or images.
    if re.search(r".[-_ ].", service) and not _subjects_of(service) & _INVESTIGATED_ITSELF:
        summary, entity = summary.replace(service, "app"), entity.replace(service, "")
    return _read(summary, item.category, entity, json.dumps(item.payload, sort_keys=True), item.time.date())


# Every call of a tool assesses all the evidence again, and reading is nearly all of that work.
@lru_cache(maxsize=12_000)
def _read(summary: str, category: str, entity: str, payload: str, today: date | None) -> Reading:
    leaves = flatten(json.loads(payload))
    source = "\n".join([summary, *_sentences(leaves)])
    passage = Passage(source)
    implied = _subjects_of(entity) | {name for name, topic in TOPICS.items() if topic.category == category}
    mentioned = _subjects_in(passage.found)
    named = implied | {name for name in mentioned if passage.asserted("$" + name)}
    metric = next((str(value) for key, value in leaves if key in ("metric", "metric_name", "name")), summary)
    verdicts = [*gauges.in_words(passage), *gauges.in_fields(leaves, metric)]
    symptoms = [verdict.bad for verdict in verdicts if not verdict.topic]
    found = _with_implied(passage, implied)
    stated = [*_phrase_signals(passage, found), *_gauge_signals(verdicts)]
    # "Error rate 0.1%" holds a word for trouble, and reports none.
    complains = _complains(passage, stated) and (not symptoms or any(symptoms))

    is_unexplained = category == "metrics" and not verdicts and all(signal.weight < STRONG for signal in stated)
    if is_unexplained and (surge := gauges.unnamed_surge(passage)):
        stated.append(Signal(TOPICS["demand"].cause, _UNNAMED_SURGE, surge, "demand"))
    signals = _signals(passage, found, list(_by_subject(stated, named)), implied, complains)
    if today and ("certificate" in implied or passage.spans("$certificate") or "notafter" in source.lower()):
        _apply_expiry_date(signals, source, today)
    if category not in _QUOTE_NO_ERRORS:
        _apply_messages(signals, source)
    cues = _cues(passage)
    discount = min((share for cue, share in _DISCOUNTS.items() if cue in cues), default=1)
    signals = {key: each._replace(weight=min(each.weight * discount, each.weight)) for key, each in signals.items()}

    recovered, persists = bool(recoveries(passage)), bool(passage.spans("$persists"))
    trouble = complains or any(symptoms) or any(signal.weight >= STRONG for signal in signals.values())
    cleared = any(signal.weight < 0 for signal in signals.values())
    reassures = cleared or passage.sounds_healthy() or passage.denies_trouble()
    is_odd = gauges.shows_a_leap(passage) or any(verdict.bad for verdict in verdicts)
    calm = not trouble and (bool(symptoms) or (reassures and not is_odd))
    trouble |= category == "alert_events" and not calm
    if not (calm or recovered) and all(signal.weight < ENOUGH for signal in signals.values()):
        # People report what looked wrong, even in words that we do not know.
        for topic in (topic for topic in TOPICS.values() if topic.category == category):
            signals[topic.name] = Signal(topic.cause, HINT * discount, category, topic.name)
    return Reading(
        signals=tuple(sorted(signals.values(), key=lambda signal: (-signal.weight, signal))),
        remedies=remedies_tried(passage, category in CHANGE_CATEGORIES and "nothing-changed" not in cues),
        named=named,
        place=implied,
        denied=frozenset(
            name for name in mentioned if any(passage.is_denied([at]) for at in passage.spans("$" + name))
        ),
        cues=cues,
        trouble=trouble and "routine" not in cues and (persists or not recovered),
        recovered=recovered,
        persists=persists,
        calm=calm,
        odd=is_odd and not calm,
    )


def _complains(passage: Passage, stated: list[Signal]) -> bool:
    """A guess is no complaint, and neither is the "not" of "has not expired"."""
    spans = {span for span in (*passage.asserted("$fault"), *passage.asserted("$alarm")) if not passage.is_hedged(span)}
    if any(signal.weight < 0 for signal in stated):
        spans -= set(passage.spans("$plain-not"))
    return bool(spans)


def _signals(
    passage: Passage, found: Found, specific: list[Signal], implied: frozenset[str], complains: bool
) -> dict[str, Signal]:
    """By topic: phrases and numbers first, then subjects beside words for trouble, then mere jargon."""
    signals = _strongest([*specific, *_subject_signals(passage, found, implied, specific)])
    if complains or not passage.sounds_healthy():
        # Where a phrase settles what the evidence is about, stray words of other fields matter little.
        share = 0.5 if any(signal.weight >= STRONG for signal in signals.values()) else 1
        for signal in _jargon_signals(passage, implied, complains):
            known = signals.get(signal.topic)
            if known is None or 0 < known.weight < signal.weight * share:
                signals[signal.topic] = signal._replace(weight=signal.weight * share)
    return signals


def _cues(passage: Passage) -> frozenset[str]:
    cues = {cue for cue in _CUES if any(not passage.is_denied([span]) for span in passage.spans("$" + cue))}
    text = passage.text
    for span in passage.spans("$nothing-changed"):
        # It must be the main statement: "deployed with no config change" reports a change.
        if text.clause_of[span.start] == 0 and "with" not in text.stems[: span.start]:
            cues.add("nothing-changed")
    if text.stems[:1] in (["no"], ["none"], ["nothing"]) and "cosmetic" not in cues:
        cues.add("nothing-changed")
    return frozenset(cues)


def _sentences(leaves: Iterable[tuple[str, Any]]) -> Iterator[str]:
    for key, value in leaves:
        if isinstance(value, bool):
            yield key if value else f"not {key}"
        elif not _LABELS.fullmatch(key) and (isinstance(value, str) or re.search("code|status|errno|sqlstate", key)):
            # The key "error" or "message" labels its text; it is not part of it.
            yield str(value) if isinstance(value, str) and len(value.split()) > 2 else f"{key} {value}"


@lru_cache(maxsize=12_000)
def _subjects_of(entity: str) -> frozenset[str]:
    return frozenset(_subjects_in(Passage(entity).found))


def _subjects_in(found: Found) -> list[str]:
    return [name for term, name in _SUBJECT_TERMS.items() if term in found]


def _with_implied(passage: Passage, implied: Iterable[str]) -> Found:
    """An implied subject stands, with no width, at the start of each clause that does not name it."""
    found = dict(passage.found)
    for term in ("$" + name for name in implied):
        naming = passage.clauses_with(term)
        silent = [Span(each.start, each.start) for n, each in enumerate(passage.text.clauses) if n not in naming]
        found[term] = sorted(passage.spans(term) + silent)
    return found


def _weighed(passage: Passage, spans: list[Span], weight: float) -> float:
    if passage.is_negated(spans):
        return RULED_OUT if passage.text.clause_of[spans[0].start] in passage.ruled_out else HEALTHY
    if any(span.start == span.end for span in spans):
        weight *= _IMPLIED
    return weight * _HEDGED if passage.is_hedged(spans[0]) else weight


def _phrase_signals(passage: Passage, found: Found) -> Iterator[Signal]:
    entries = (entry for term in found for entry in vocabulary().entries.get(term, ()) if entry.weight)
    matched = [(entry, spans) for entry in entries for spans in matches(entry.rule, found, passage.text)]
    # The words of a known error belong to it: "QueuePool limit" is no news of a queue.
    owner = {
        index: entry.cause
        for entry, (span, *rest) in matched
        if entry.weight >= DECISIVE and not rest and span.end - span.start > 1
        for index in range(*span)
    }
    for entry, spans in matched:
        if entry.weight < DECISIVE and owner.get(spans[0].start, entry.cause) != entry.cause:
            continue
        weight = _weighed(passage, spans, entry.weight)
        # The absence of a hint, or of one half of a loose pair, says nothing.
        if weight > 0 or (entry.weight >= STRONG and "&&" not in entry.rule.links):
            yield Signal(entry.cause, weight, passage.quote(spans), entry.topic)


def _subject_signals(
    passage: Passage, found: Found, implied: frozenset[str], specific: list[Signal]
) -> Iterator[Signal]:
    """A subject beside any word for trouble, or by itself."""
    explained = {signal.cause for signal in specific if signal.weight >= DECISIVE * _IMPLIED}
    bare_nots = set(passage.spans("$plain-not"))
    cleared = {signal.topic for signal in specific if signal.weight < 0}
    is_bare = not (_subjects_in(passage.found) or passage.spans("$action"))
    for topic in (TOPICS[name] for name in _subjects_in(found)):
        term = "$" + topic.name
        # In "cannot resolve the database's host" the trouble is not the database's.
        faulty = topic.faulty * (0.4 if explained - {topic.cause} else 1)
        for spans in matches(Rule((term, "$fault"), ("&",)), found, passage.text):
            subject, fault = spans
            is_far = subject.end > subject.start and gap(subject, fault) > SOON
            if fault in bare_nots and (is_far or topic.name in cleared or fault.start < subject.start):
                continue  # the "not" of "has not expired", or of something else
            if fault.start < subject.start and passage.is_fullness_of_another(fault):
                continue
            weight = _weighed(passage, spans, faulty * (_FAR if is_far else 1))
            if weight > 0 or spans[0].end > spans[0].start:
                yield Signal(topic.cause, weight, passage.quote(spans), topic.name)
        for span in passage.spans(term):
            # "No odd logins at the registrar" denies the logins, and clears nothing else about it.
            is_a_place = span.start > 0 and passage.text.stems[span.start - 1] in ("at", "on", "from", "to")
            if not (is_a_place and passage.is_denied([span])) and not passage.is_about_others(span):
                yield Signal(topic.cause, _weighed(passage, [span], topic.named), passage.quote([span]), topic.name)
        if topic.name in implied and is_bare and len(passage.text.clauses) <= 2 and passage.sounds_healthy():
            yield Signal(topic.cause, HEALTHY, "healthy", topic.name)


def _gauge_signals(verdicts: list[gauges.Verdict]) -> Iterator[Signal]:
    roomy = {topic for topic, gauge, _, bad in verdicts if gauge.quantity == "share" and not bad}
    for topic, gauge, phrase, bad in verdicts:
        if topic and not (bad and gauge.quantity == "growth" and topic in roomy):  # CPU going from 5% to 20% is idle
            yield Signal(TOPICS[topic].cause, gauge.weight if bad else HEALTHY, phrase, topic)


def _by_subject(signals: list[Signal], subjects: frozenset[str]) -> Iterator[Signal]:
    """What a signal means depends on what it is about: a database's CPU, a cache's requests."""
    for signal in signals:
        is_sure = signal.weight >= DECISIVE and signal.topic in subjects
        if signal.topic in TOPICS and subjects.intersection(TOPICS[signal.topic].unless) and not is_sure:
            signal = signal._replace(weight=min(signal.weight, HINT))
        strained = [name for name in subjects if signal.topic in TOPICS[name].strained_by and signal.weight >= ENOUGH]
        for name in strained:
            yield Signal(TOPICS[name].cause, min(DECISIVE, signal.weight + 0.5), signal.phrase, name)
        yield signal._replace(weight=ENOUGH) if strained else signal


def _jargon_signals(passage: Passage, implied: frozenset[str], complains: bool) -> Iterator[Signal]:
    """Several words of one field make a lead, even where they form no phrase that we know."""
    fields: dict[str, dict[Span, float]] = {}
    for term in passage.found.keys() & vocabulary().jargon.keys():
        spans = [span for span in passage.asserted(term) if not passage.is_hedged(span)]
        for name, weight in vocabulary().jargon[term]:
            words = fields.setdefault(name, {})
            words.update({span: max(weight, words.get(span, 0)) for span in spans})
    for name, words in fields.items():
        distinct: dict[str, Span] = {}
        taken: set[int] = set()
        for span in sorted(words, key=lambda span: (-words[span], span.start - span.end, span)):
            if taken.isdisjoint(range(*span)) and distinct.setdefault(passage.text.stems[span.start], span) is span:
                taken.update(range(*span))
        spans = list(distinct.values())[:5]
        weight = sum(words[span] for span in spans) + (_IN_CONTEXT if name in implied else 0)
        if weight >= _A_LEAD:
            weight = min(_JARGON_AT_MOST, weight + (_IN_CONTEXT if complains else 0))
            yield Signal(TOPICS[name].cause, weight, passage.quote(spans), name)


def _strongest(signals: Iterable[Signal]) -> dict[str, Signal]:
    """For each topic, a real finding; failing that a denial; failing that a mere mention."""

    def rank(signal: Signal) -> tuple[float, int, str]:
        size = signal.weight if signal.weight > 0 else 1.25 - signal.weight / 100
        return size, len(signal.phrase), signal.phrase

    return {signal.topic or signal.cause: signal for signal in sorted(signals, key=rank)}


def _apply_messages(signals: dict[str, Signal], source: str) -> None:
    """The words of a known message settle its topic and no other: "disk quota exceeded" is no news of demand."""
    quotes, rest = find_messages(source)
    if rest != source and any(signal.weight >= DECISIVE and key not in quotes for key, signal in signals.items()):
        passage = Passage(rest)
        stated = [*_phrase_signals(passage, passage.found), *_gauge_signals(list(gauges.in_words(passage)))]
        left = _signals(passage, passage.found, stated, frozenset(), complains=True)
        for key, signal in signals.items():
            if signal.weight >= DECISIVE:
                signals[key] = left.get(key, signal._replace(weight=HINT))
    signals.update({name: Signal(TOPICS[name].cause, DECISIVE, quote, name) for name, quote in quotes.items()})
    if any(signal.weight >= DECISIVE and signal.cause not in _LAST_RESORTS for signal in signals.values()):
        for key, signal in signals.items():
            if signal.cause in _LAST_RESORTS:
                signals[key] = signal._replace(weight=min(signal.weight, ENOUGH))


def _apply_expiry_date(signals: dict[str, Signal], source: str, today: date) -> None:
    stated = _VALID_UNTIL.search(source)
    if not stated:
        return
    month = _MONTHS.index(stated["month_name"].lower()) + 1 if stated["month_name"] else int(stated["month"] or 12)
    until = (int(stated["year"]), month, int(stated["day"] or stated["early_day"] or 31))
    known, cause = signals.get("certificate"), TOPICS["certificate"].cause
    if until <= (today.year, today.month, today.day):
        signals["certificate"] = Signal(cause, DECISIVE, stated[0], "certificate")
    elif known is None or known.weight < STRONG:
        signals["certificate"] = Signal(cause, HEALTHY, stated[0], "certificate")
