"""The knowledge tables, compiled once into a lexicon and an index of rules."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from .error_codes import all_codes
from .knowledge import changes, data, language, network, platform
from .knowledge.codes import FAMILIES
from .knowledge.jargon import JARGON
from .knowledge.topic import DECISIVE, HINT, STRONG, Gauge, Topic
from .phrases import Lexicon, Rule, parse_rules
from .text import stems_of

TOPICS = {topic.name: topic for module in (changes, data, network, platform) for topic in module.TOPICS}
_SPECIALIST = 1.05
_RELATED = 0.35


class Entry(NamedTuple):
    rule: Rule
    cause: str
    topic: str  # empty for an error code whose cause has several topics
    weight: float  # 0 for a remedy


class Vocabulary(NamedTuple):
    lexicon: Lexicon
    entries: dict[str, list[Entry]]  # by their first term
    gauges: dict[str, list[tuple[Topic | None, Gauge]]]  # by their term; a symptom has no topic
    owners: dict[str, str]  # the term of a subject or a gauge -> its topic
    jargon: dict[str, list[tuple[str, float]]]  # a term -> each topic whose field it belongs to, with its weight
    statements: frozenset[str]  # the terms that are a whole rule by themselves


@cache
def vocabulary() -> Vocabulary:
    lists = {**language.WORDS, **platform.WORDS, **{name: topic.subjects for name, topic in TOPICS.items()}}
    terms = {"$" + name for name in lists}

    entries: dict[str, list[Entry]] = {}
    statements = set()
    for entry in (*_phrase_entries(), *_code_entries()):
        entries.setdefault(entry.rule.terms[0], []).append(entry)
        terms.update(entry.rule.terms)
        if not entry.rule.links:
            statements.add(entry.rule.terms[0])

    gauges: dict[str, list[tuple[Topic | None, Gauge]]] = {}
    owners = {"$" + name: name for name in TOPICS}
    for topic in (*TOPICS.values(), None):
        for gauge in topic.gauges if topic else language.SYMPTOMS:
            (term,) = parse_rules(gauge.names)[0].terms
            gauges.setdefault(term, []).append((topic, gauge))
            owners[term] = topic.name if topic else ""

    jargon: dict[str, list[tuple[str, float]]] = {}
    for name, (specialist, related) in JARGON.items():
        (specialist,), (related,) = (parse_rules(words)[0].terms for words in (specialist, related))
        for term, weight in (("$" + name, TOPICS[name].named), (specialist, _SPECIALIST), (related, _RELATED)):
            jargon.setdefault(term, []).append((name, weight))
    lexicon = Lexicon(lists, terms.union(gauges, jargon))
    return Vocabulary(lexicon, entries, gauges, owners, jargon, frozenset(statements))


def topic_of(cause: str) -> str:
    """Empty if the cause has several with phrases of their own, such as memory and disk."""
    topics = [name for name, topic in TOPICS.items() if topic.cause == cause and (topic.subjects or topic.strong)]
    return topics[0] if len(topics) == 1 else ""


def _phrase_entries() -> Iterator[Entry]:
    for topic in TOPICS.values():
        for source, weight in ((topic.decisive, DECISIVE), (topic.strong, STRONG), (topic.hints, HINT)):
            yield from (Entry(rule, topic.cause, topic.name, weight) for rule in parse_rules(source))
        remedies = f"{topic.fixes}, $repair ~ ${topic.name}, ${topic.name} $repair"
        yield from (Entry(rule, topic.cause, topic.name, 0) for rule in parse_rules(remedies) if topic.subjects)


def _code_entries() -> Iterator[Entry]:
    for code in all_codes():
        if code.cause is None:
            continue
        prefix = "{" + "|".join(FAMILIES[code.family][1]) + "} "
        names = []
        for name in (code.code, *code.aliases):
            # 137 and UNAVAILABLE are codes only where the text says so.
            ordinary = name.isdigit() or (code.family in ("grpc", "kubernetes") and len(stems_of(name)) == 1)
            names.append(prefix + name if ordinary else name)
        yield Entry(Rule(("|".join(names),), ()), code.cause, topic_of(code.cause), DECISIVE if code.telling else HINT)
