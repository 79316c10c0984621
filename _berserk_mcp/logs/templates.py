"""Group log messages by template, with one configuration for all logs.

Messages become shapes (shapes.py), and the shapes are the leaves of a tree. Shapes that differ in one word get a
common parent with a slot there, if the word looks like a value; parents are joined in the same way until nothing
changes. A root is a template. The evidence that a word is a value:

- variety: many different words stand there;
- what precedes it: "user" announces a name, so two different words are enough;
- its form: "eu-west" is more likely a name than "Stopped" or "RUNNING" is;
- other messages have a number, an address or an id in the same place;
- the same word is a value in another template.

Only the set of distinct messages counts, not their order or how often they occur. So one example of each of the
backend's groups gives the same templates as all the lines would.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby

from .shapes import MAX_TOKENS, SLOT, Masks, Token, atoms, headline, is_sure_code, mask, shape, tells_outcome, tokens

UNCLASSIFIED = "<unclassified>"

Shape = tuple[str, ...]

# How many different words make a position a slot.
AFTER_NOUN, AFTER_PREPOSITION, ANYWHERE, AT_START, BEYOND_DOUBT = 2, 3, 4, 8, 16

_announces_name = re.compile(
    r"(?i)(?:user|username|login|account|customer|tenant|owner|group|role|host|hostname|node|server|client|peer|domain"
    r"|region|zone|cluster|namespace|pod|container|service|app|application|package|process|thread|job|order|sku|queue"
    r"|topic|bucket|table|database|index|key|file|device|interface|name|named)"
).fullmatch
_is_preposition = {"for", "from", "by", "to", "on", "at"}.__contains__
_announces_verb = re.compile(
    r"(?i)(?:failed|unable|attempt\w*|try\w*|going|about|needs?) to|.* (?:can)?not|.* t"
).fullmatch
# Verbs and the small words of a sentence are the statement itself; so are keys, states, methods and exceptions.
_is_wording = re.compile(
    r"[A-Za-z][a-z]{2,}(?:ed|ing|ly|able|ive|tion)|is|are|was|has|and|or|in|on|off|out|to|for|from|by|with|the|a|an|all"
    r"|(?i:start|stop|begin|end|done|open|close|connect|disconnect|create|delete|add|remove|read|write|login|logout"
    r"|startup|shutdown|restart|complete|ready|found|lost|sent|exists|missing|full|empty)"
    r"|(?:.*\.)?[A-Z][A-Z0-9_-]+!?|[a-z]+[A-Z]\w*|.*(?:Exception|Error|=)|\W+|[\u3040-\ud7ff]+"
).fullmatch
_is_compound_name = re.compile(r"[A-Za-z]\w*[._-][\w./$-]+").fullmatch
_SLOT_RUN = re.compile(r"<\*>(?:[ ,:|]+<\*>)+")


def assign(messages: Iterable[str]) -> list[str]:
    """Each message's template. A message without one fixed word is UNCLASSIFIED."""
    masks = Masks()
    masked = [mask(message, masks) for message in messages]
    read = {text: tokens(text) for text in set(masked)}
    leaves = {text: shape([token.word for token in found]) for text, found in read.items()}
    roots = _roots(set(leaves.values()))
    members = defaultdict(list)
    for text, leaf in leaves.items():
        members[roots[leaf]].append(text)
    templates = {}
    for root, texts in members.items():
        templates.update(dict.fromkeys(texts, _render(root, {text: read[text] for text in texts})))
    return [templates[text] for text in masked]


def biz_context(message: str, template: str) -> dict[str, str]:
    """The values that the template leaves out of the message, each under the word before it."""
    fixed = {atom[0] for atom in atoms(template.replace(SLOT, " "))}
    line = headline(message)
    spans: list[tuple[str, int, int]] = []
    name, in_value = "value", False
    for atom in atoms(line):
        if atom[0] in fixed:
            name, in_value = atom[0] if atom[0][0].isalpha() else name, False
        elif in_value and line[spans[-1][2] : atom.start()] in (" ", ":"):
            spans[-1] = (*spans[-1][:2], atom.end())
        else:
            spans.append((name, *atom.span()))
            in_value = True
    values: dict[str, str] = {}
    for name, start, end in spans:
        values[f"{name}_{len(values) + 1}" if name in values else name] = line[start:end]
    return values


def _roots(leaves: set[Shape]) -> dict[Shape, Shape]:
    roots = {leaf: leaf for leaf in leaves}
    known: set[str] = set()
    while True:
        shapes = set(roots.values())
        parents = _parents(shapes, known) or _parents_by_neighbours(shapes) or _parents_of_long_names(shapes)
        if not parents:
            return roots
        roots = {leaf: parents.get(root, root) for leaf, root in roots.items()}
        known.update(word for child, parent in parents.items() for word in child if word not in parent)


def _parents(shapes: set[Shape], known: set[str]) -> dict[Shape, Shape]:
    """One level of the tree. A shape that could join in two places joins where the variety is greater."""
    lengths = Counter(map(len, shapes))
    siblings = defaultdict(list)
    for words in shapes:
        for at, word in enumerate(words if lengths[len(words)] > 1 else ()):
            siblings[words[:at], words[at + 1 :]].append(word)
    forks = sorted((-len(words), around) for around, words in siblings.items() if len(words) > 1)
    parents: dict[Shape, Shape] = {}
    for _, (before, after) in forks:
        for word in _values_among(siblings[before, after], before, after, known):
            parents.setdefault((*before, word, *after), shape([*before, SLOT, *after]))
    return parents


def _parents_by_neighbours(shapes: set[Shape]) -> dict[Shape, Shape]:
    """Messages with two names may never differ in just one word, so compare only what is around each name."""
    places = defaultdict(list)
    for words in shapes:
        for at in range(1, len(words)):
            if _announces_name(words[at - 1]) or _is_preposition(words[at - 1]):
                places[len(words), words[:at], words[at + 1 : at + 2]].append(words)
    parents: dict[Shape, Shape] = {}
    for (_, before, _), alike in sorted(places.items()):
        at = len(before)
        names = {word for word in _free({words[at] for words in alike}) if not _is_wording(word)}
        if len(names) >= AT_START and not _announces_verb(" ".join(before[-2:])):
            for words in alike:
                if words[at] in names:
                    parents.setdefault(words, shape([*before, SLOT, *words[at + 1 :]]))
    return parents


def _parents_of_long_names(shapes: set[Shape]) -> dict[Shape, Shape]:
    """A name of several capitalised words, such as "Activity Monitor", stands where other messages have a slot."""
    parents = {}
    for words in shapes:
        end = 0
        for is_name, run in groupby(words, lambda word: word.istitle() and not _is_wording(word)):
            name = list(run)
            start, end = end, end + len(name)
            if is_name and start and len(name) > 1 and _free(name) == name:
                parent = shape([*words[:start], SLOT, *words[end:]])
                if parent in shapes and len(parent) - parent.count(SLOT) > 2:
                    parents[words] = parent
    return parents


def _values_among(words: Collection[str], before: Shape, after: Shape, known: set[str]) -> list[str]:
    """Those of the words, all seen between `before` and `after`, that are values of one slot."""
    context = len(before + after) - (before + after).count(SLOT)
    free = _free(words)
    if context and len(free) >= BEYOND_DOUBT:
        return free
    names = [word for word in free if not _is_wording(word)]
    if context < 2 or not names or _announces_verb(" ".join(before[-2:])):
        return []
    looks_named = SLOT in words or all(word in known or _is_compound_name(word) for word in names)
    is_placed = before or (SLOT in words and all(map(str.islower, names)))  # A first word is more often wording.
    needed = AFTER_NOUN if looks_named and is_placed and context > 2 else _variety_needed(before, after)
    if len(names) + (SLOT in words) < needed:
        return []
    # Among many names, "alfred" and "ADMIN" are names too.
    return free if len(names) >= max(ANYWHERE, 0.7 * len(free)) else names


def _variety_needed(before: Shape, after: Shape) -> int:
    # What comes first, or just before "failed", is the subject: "database query failed" names no database.
    if not before or (after and _is_outcome(after[0])):
        return AT_START
    if len(before) > 1 and _announces_name(before[-1]):
        return AFTER_NOUN
    return AFTER_PREPOSITION if _is_preposition(before[-1]) else ANYWHERE


def _free(words: Iterable[str]) -> list[str]:
    """The words that may become a slot."""
    return [word for word in words if word != SLOT and not is_sure_code(word) and not _is_outcome(word)]


def _is_outcome(word: str) -> bool:
    match = tells_outcome(word)
    return bool(match and match[0] == word)


def _render(root: Shape, members: dict[str, list[Token]]) -> str:
    """The shortest member, with a slot wherever the members differ."""
    if not any(character.isalpha() for word in root for character in word):
        return UNCLASSIFIED
    text = min(members, key=lambda member: (len(members[member]), len(member), member))
    shared = set.intersection(*(_in_context(member, found) for member, found in members.items()))
    pieces, position, previous = [], 0, ""
    for token in members[text][: 2 * MAX_TOKENS]:
        written = text[token.start : token.end]
        # The backend may have grouped other quoted values under this example, so one that never varies proves nothing.
        is_quoted = text[token.start - 1 : token.start] in ("'", '"') and token.word == SLOT
        is_fixed = ((previous, written) in shared and not is_quoted) or (token.word != SLOT and token.word in root)
        pieces += [text[position : token.start], written if is_fixed else SLOT]
        position, previous = token.end, token.word
    pieces.append(text[position:] if len(members[text]) <= 2 * MAX_TOKENS else " …")
    return _SLOT_RUN.sub(SLOT, "".join(pieces))


def _in_context(text: str, found: list[Token]) -> set[tuple[str, str]]:
    previous = ["", *(token.word for token in found)]
    return {(word, text[token.start : token.end]) for word, token in zip(previous, found)}
