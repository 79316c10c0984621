"""What a text says was tried, and whether it says that it helped."""

from __future__ import annotations

import re

from .passage import Passage
from .phrases import Span, matches
from .vocabulary import vocabulary

# Among remedies, beside the topics' names: undoing a change, and an action whose aim we cannot tell.
REVERT = "revert"
ACTION = "action"
_A_VERSION = re.compile(r"v\d.*|\d+(\.\d+){2}")


def recoveries(passage: Passage) -> list[Span]:
    negated = {index for span in passage.spans("$persists") for index in range(span.start, span.end + 1)}
    negated |= {span.end for span in passage.spans("$cannot")}
    return [span for span in passage.spans("$recovered") if span.start not in negated and not passage.is_denied([span])]


def remedies_tried(passage: Passage, is_change: bool) -> dict[str, bool | None]:
    entries = vocabulary().entries
    tried = {}
    recovered = recoveries(passage)
    for remedy in (REVERT, ACTION):
        if spans := [span for span in passage.spans("$" + remedy) if not passage.is_denied([span])]:
            # In "skipped it and the queue drained", the last is the outcome.
            tried[remedy] = ([span for span in spans if span not in recovered] or spans)[-1]
    if back := _back_to_a_version(passage):
        tried.setdefault(REVERT, back)
    if (is_change and passage.text.words) or _opens_with_a_deed(passage):
        tried.setdefault(ACTION, Span(0, 1))
    if passage.spans("$flag") and passage.spans("$off"):
        tried.setdefault(REVERT, passage.spans("$off")[0])
    for entry in (entry for term in passage.found for entry in entries.get(term, ()) if not entry.weight):
        for spans in matches(entry.rule, passage.found, passage.text):
            if not passage.is_denied(spans):
                tried[entry.topic] = max(tried.get(entry.topic, spans[0]), spans[0])
    outcomes = [(span, True) for span in recovered] + [(span, False) for span in passage.spans("$persists")]
    outcomes += [(span, True) for span in passage.spans("$relief") if tried and span > min(tried.values())]
    outcomes += [(span, True) for span in _works_again(passage) if tried and span > min(tried.values())]
    outcomes.sort()
    if not outcomes and tried and (passage.sounds_healthy() or passage.spans("$promptly")):
        # "Added nodes; latency normal" and "killed it, p99 was 90ms within a minute".
        last = max(tried.values())
        first_clause = passage.text.clause_of[last.start]  # "rolled back successfully" says nothing of the trouble
        quiet = not any(span.start >= last.end + 3 for span in passage.asserted("$fault"))
        said = [span for span in (*passage.spans("$healthy"), *passage.spans("$promptly")) if span.start > last.end]
        outcomes = [(span, True) for span in said if quiet and passage.text.clause_of[span.start] > first_clause]
    return {name: _outcome(passage, at, outcomes) for name, at in tried.items() if not passage.is_hedged(at)}


def _back_to_a_version(passage: Passage) -> Span | None:
    """ "Went back to 3.2.9", but not "error rate back to 0.2%"."""
    stems = passage.text.stems
    for at in range(len(stems) - 2):
        if stems[at : at + 2] == ["back", "to"] and _A_VERSION.fullmatch(stems[at + 2]):
            return Span(at, at + 3)
    return None


def _works_again(passage: Passage) -> list[Span]:
    """Whatever happens "again" after a remedy is good news, unless it is trouble: "old clients connect again"."""
    text, troubled = passage.text, passage.clauses_with("$fault") | passage.clauses_with("$rising")
    ends = (clause.stop for number, clause in enumerate(text.clauses) if number and number not in troubled)
    deeds = {span.end for span in passage.spans("$action")}
    return [Span(end - 1, end) for end in ends if text.stems[end - 1] == "again" and end - 1 not in deeds]


def _opens_with_a_deed(passage: Passage) -> bool:
    """ "Powered the switch off": any verb in the past will do, unless it only looked or tells of trouble."""
    words = passage.text.words
    at = int(bool(words) and words[0].lower() in ("we", "i"))
    others = (span for term in ("$looked", "$fault", "$recovered") for span in passage.spans(term))
    return len(words) > at + 2 and words[at].endswith("ed") and all(span.start != at for span in others)


def _outcome(passage: Passage, remedy: Span, outcomes: list[tuple[Span, bool]]) -> bool | None:
    """ "Rolled back, errors stopped" and "errors stopped after the rollback" both say that it helped."""
    lead_in = passage.text.stems[max(0, remedy.start - 4) : remedy.start]
    if "until" in lead_in:
        return True
    before = [helped for span, helped in outcomes if span.end <= remedy.start]
    after = [helped for span, helped in outcomes if span.start >= remedy.end]
    if before and (not after or {"after", "despit", "once"}.intersection(lead_in)):
        return before[-1]
    return after[0] if after else None
