"""A text with its phrases located, and what its denials and words of health apply to, clause by clause."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from .phrases import Found, Span
from .text import split
from .vocabulary import TOPICS, vocabulary

_REACH = 9  # words that a denial or a word of health can cover
_LIST_ITEM = 4  # words in one item of "no kills, restarts or evictions"
_SUBJECTS = frozenset("$" + name for name in TOPICS)
# A "no" or "not" inside one of these belongs to it, and denies nothing else.
_SAYINGS = frozenset(("$fault", "$persists", "$ruled-out", "$no"))
_TROUBLE = frozenset(("$fault", "$rising", "$backlog"))


class Passage:
    def __init__(self, source: str) -> None:
        self.text = split(source)
        self._places = _without_hidden(vocabulary().lexicon.scan(self.text))
        self._starting: dict[int, list[Span]] = {}
        for span in self._places:
            self._starting.setdefault(span.start, []).append(span)
        self._drop_false_lacks()
        self.found: Found = {}
        for span, terms in self._places.items():
            for term in terms:
                self.found.setdefault(term, []).append(span)
        # For each word that is denied or called healthy, the words that say so.
        self._denier: dict[int, Span] = {}
        self._clearer: dict[int, Span] = {}
        self._mark_denials()
        self._mark_denials_after()
        self._mark_zeros()
        self._mark_health()
        self._hedged = {self.text.clause_of[span.start] for span in self.spans("$hedge") if self._is_a_guess(span)}
        self._hedged |= {number for number, ending in enumerate(self.text.endings) if ending == "?"}
        self.ruled_out = self.clauses_with("$ruled-out")

    def spans(self, term: str) -> list[Span]:
        return self.found.get(term, [])

    def asserted(self, term: str) -> list[Span]:
        return [span for span in self.spans(term) if not self.is_negated([span])]

    def clauses_with(self, term: str) -> set[int]:
        return {self.text.clause_of[span.start] for span in self.spans(term)}

    def is_denied(self, spans: Sequence[Span]) -> bool:
        return any(_foreign(self._denier.get(span.start), spans) for span in spans if span.end > span.start)

    def is_negated(self, spans: Sequence[Span]) -> bool:
        """Denied, called healthy or ruled out, by words other than the match's own."""
        return (
            self.is_denied(spans)
            or any(_foreign(self._clearer.get(span.end - 1), spans) for span in spans if span.end > span.start)
            or self.text.clause_of[spans[0].start] in self.ruled_out
        )

    def is_hedged(self, span: Span) -> bool:
        return self.text.clause_of[span.start] in self._hedged

    def is_about_others(self, subject: Span) -> bool:
        """ "The other hosts are fine" singles this one out; it does not clear hosts."""
        return self.text.stems[max(0, subject.start - 1)] in ("other", "remain")

    def is_fullness_of_another(self, fault: Span) -> bool:
        """In "CPU 100% in TLS handshakes" it is the CPU that is full, and nothing is wrong with TLS."""
        return "$full" in self._places.get(fault, ()) and self._has(fault.start - 1, _SUBJECTS)

    def sounds_healthy(self) -> bool:
        return bool(self.ruled_out) or any(self._health_words())

    def denies_trouble(self) -> bool:
        openers = {clause.start for clause in self.text.clauses}
        return any(span.start in openers and span.end in self._denier for span in self.spans("$no"))

    def quote(self, spans: Sequence[Span]) -> str:
        pieces = (self.text.words[span.start : span.end] for span in sorted(spans) if span.end > span.start)
        return " … ".join(("" if not words[0].isascii() else " ").join(words) for words in pieces)

    def _has(self, index: int, terms: frozenset[str] | set[str]) -> bool:
        return any(not terms.isdisjoint(self._places[span]) for span in self._starting.get(index, ()))

    def _clause(self, index: int) -> range:
        return self.text.clauses[self.text.clause_of[index]]

    def _is_a_guess(self, hedge: Span) -> bool:
        """Not the month of May, and not what a machine believes: "both nodes think that they lead"."""
        if self.text.stems[hedge.start] == "think":
            return not any(self._has(index, _SUBJECTS) for index in range(hedge.start - 2, hedge.start))
        return self.text.words[hedge.start] != "May"

    def _within_reach(self, indexes: Iterable[int]) -> Iterator[int]:
        """As many as a denial can cover. A Chinese word takes about two characters."""
        left = 2 * _REACH
        for index in indexes:
            left -= 2 if self.text.stems[index].isascii() else 1
            if left < 0:
                return
            yield index

    def _drop_false_lacks(self) -> None:
        """ "No consumers" reports a lack of them; "no consumers are stuck" denies what follows."""
        for span in self._places:
            subject = Span(span.start + 1, span.end)
            if self.text.stems[span.start] in ("no", "0") and _SUBJECTS & self._places.get(subject, set()):
                said = range(span.end, min(span.end + 2, self._clause(span.start).stop))
                if any(self._has(index, _TROUBLE) for index in said) and not self._has(span.end, {"$scope-end"}):
                    self._places[span] = set()

    def _is_free(self, negator: Span) -> bool:
        """False if it is part of a saying: "no space left", but not "no data" within "no data corruption"."""
        sayings = _SAYINGS | vocabulary().statements
        if "$plain-not" in self._places[negator]:
            sayings |= {"$healthy", "$unchanged"}
        following = max((span.end for span in self._starting.get(negator.end, ()) if self._states(span)), default=0)
        return not any(
            span != negator and span.end >= max(negator.end, following) and not sayings.isdisjoint(self._places[span])
            for start in range(negator.start - 3, negator.start + 1)
            for span in self._starting.get(start, ())
        )

    def _states(self, span: Span) -> bool:
        return not vocabulary().statements.isdisjoint(self._places[span])

    def _mark_denials(self) -> None:
        faults = []
        for negator in filter(self._is_free, self.spans("$no")):
            scope = self._scope_after(negator)
            if self._is_a_lack(scope):
                faults.append(negator)
            elif negator.end == self._clause(negator.start).stop and not self.text.stems[negator.start].isascii():
                self._deny_before(negator)  # "死锁和慢查询都没有"
            else:
                self._denier.update(dict.fromkeys(scope, negator))
        deniable = vocabulary().statements | {"$fault", "$rising", "$recovered", "$revert", "$changed", "$backlog"}
        for negator in self.spans("$plain-not"):
            scope = self._scope_after(negator)
            is_list = any(self._has(index, {"$or"}) for index in scope[1 : 2 * _LIST_ITEM])
            if is_list and not self._has(negator.start, {"$fault"}):  # "not restarted, evicted or killed"
                self._denier.update(dict.fromkeys(scope, negator))
                continue
            if not self._is_free(negator):
                continue
            scope = list(range(negator.end, min(negator.end + 2, self._clause(negator.start).stop)))
            if self._has(negator.end, _SUBJECTS) or any(self._has(index, deniable) for index in scope):
                self._denier.update(dict.fromkeys(scope, negator))
            elif scope and negator.end not in self._denier:
                self._denier[negator.end] = negator
                faults.append(negator)  # "the standby is not catching up"
        if faults:
            self.found["$fault"] = sorted(self.spans("$fault") + faults)

    def _is_a_lack(self, scope: Sequence[int]) -> bool:
        """ "No file handles left" and "none of the pods is ready", but not "no errors left"."""
        for place, index in enumerate(scope[:4]):
            if self._has(index, {"$lacking"}):
                return not self._has(scope[0], {"$errors"})
            if place and self._has(index, {"$working"}):
                spans = (span for each in scope[:place] for span in self._starting.get(each, ()))
                named_trouble = any(self._states(span) for span in spans) or self._has(scope[0], _TROUBLE)
                return not (named_trouble or any(self._has(each, _TROUBLE) for each in scope[place:]))
        return False

    def _deny_before(self, denial: Span) -> None:
        """What it follows, and the earlier items of a list: "loss, resets and timeouts were not seen"."""
        clauses, number = self.text.clauses, self.text.clause_of[denial.start]
        scope = list(self._within_reach(reversed(range(clauses[number].start, denial.start))))
        if {"and", "or"}.intersection(self.text.stems[index] for index in scope):
            for earlier in reversed(range(max(0, number - 6), number)):
                if self.text.endings[earlier] != "," or len(clauses[earlier]) > _LIST_ITEM:
                    break
                scope += clauses[earlier]
        self._denier.update(dict.fromkeys(scope, denial))

    def _mark_denials_after(self) -> None:
        troubles = {span.end for span in self._places if "$fault" in self._places[span] or self._states(span)}
        for denial in self.spans("$not-seen"):
            if denial.start in troubles:  # "the node was not seen" is trouble itself
                self._deny_before(denial)
        searches = self.spans("$looked")
        for denial in self.spans("$found-none"):
            before = bisect_left(searches, denial)
            if before and denial.start - searches[before - 1].end <= _REACH:
                self._denier.update(dict.fromkeys(range(searches[before - 1].end, denial.start), denial))

    def _scope_after(self, negator: Span) -> list[int]:
        clauses, number = self.text.clauses, self.text.clause_of[negator.start]
        scope: list[int] = []
        for index in self._within_reach(range(negator.end, clauses[number].stop)):
            if self._has(index, {"$scope-end"}):
                return scope
            scope.append(index)
        listed: list[int] = []
        for later in range(number + 1, min(number + 6, len(clauses))):
            stems = self.text.stems[clauses[later].start : clauses[later].stop]
            closes = "or" in stems[: _LIST_ITEM + 1] or "nor" in stems
            if self.text.endings[later - 1] != "," or (len(stems) > _LIST_ITEM and not closes):
                break
            listed += clauses[later][:_REACH]
            if closes:
                return scope + listed
        return scope

    def _mark_zeros(self) -> None:
        """ "0 restarts" and "deadlocks: 0" deny; "fell to 0" and "0 connections left" do not."""
        stems, lacking = self.text.stems, self.clauses_with("$lacking")
        for index, word in enumerate(stems):
            if word != "0" or self.text.clause_of[index] in lacking or stems[max(0, index - 1)] == "to":
                continue
            clause, zero = self._clause(index), Span(index, index + 1)
            after = index + 1 + (stems[index + 1 : index + 2] == ["%"])
            if after < clause.stop and index == clause.start:
                self._denier.update(dict.fromkeys(range(after, min(after + 2, clause.stop)), zero))
            elif after >= clause.stop and index > clause.start:
                self._clearer[index - 1] = zero

    def _health_words(self) -> Iterator[Span]:
        recoveries = {index for span in self.spans("$recovered") for index in range(*span)}
        for span in self.spans("$healthy"):
            clause, stems = self._clause(span.start), self.text.stems
            describes = (
                span.end == clause.stop
                or self._has(span.end, {"$after-health", "$healthy"})
                or "$as-usual" in self._places[span]
                or not stems[span.start].isascii()
                or stems[span.start : span.end + 1] == ["valid", "until"]
            )
            before = range(max(clause.start, span.start - 2), span.start)
            denied = span.start in self._denier or any(self._has(i, {"$plain-not", "$cannot", "$no"}) for i in before)
            if describes and not denied and span.start not in recoveries:
                yield span

    def _mark_health(self) -> None:
        troubled = {span.end - 1 for span in self.spans("$fault")}
        named = {index for term in _SUBJECTS & self.found.keys() for span in self.found[term] for index in range(*span)}
        for word in self._health_words():
            clause = self._clause(word.start)
            for index in self._within_reach(reversed(range(clause.start, word.start))):
                joins_subjects = self.text.stems[index] == "and" and index - 1 in named and index - 1 not in troubled
                if self._has(index, {"$scope-end"}) and not joins_subjects:
                    break
                self._clearer[index] = word
            else:  # "CPU, memory and disk are normal"
                number = self.text.clause_of[word.start]
                for earlier in reversed(range(max(0, number - 6), number)):
                    if self.text.endings[earlier] != "," or not named.issuperset(self.text.clauses[earlier]):
                        break
                    self._clearer.update(dict.fromkeys(self.text.clauses[earlier], word))


def _foreign(word: Span | None, spans: Sequence[Span]) -> bool:
    return word is not None and not any(span.start <= word.start < span.end for span in spans)


def _without_hidden(places: dict[Span, set[str]]) -> dict[Span, set[str]]:
    """Drop what only looks like a term: the "down" of "scale down", the "gateway" of "NAT gateway"."""
    owners, kept = vocabulary().owners, dict(places)
    for outer, terms in places.items():
        topics = {owners[term] for term in terms & _SUBJECTS}
        if outer.end - outer.start == 1 or not (topics or "$idiom-end" in terms or "$idiom-start" in terms):
            continue
        for inner in (Span(a, b) for a in range(*outer) for b in range(a + 1, outer.end + 1)):
            if inner == outer or inner not in kept:
                continue
            if ("$idiom-end" in terms and inner.end == outer.end) or (
                "$idiom-start" in terms and inner.start == outer.start
            ):
                del kept[inner]
            elif topics:
                kept[inner] = {term for term in kept[inner] if term not in owners or owners[term] in topics}
    return kept
