"""What a generated query may be. It is checked on tokens, so no string or comment can satisfy a rule."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from ..core.errors import ArgumentError
from ..core.free_kql import check_free_kql
from ..kql.lexer import Token, tokenize
from .subjects import Subject

MOST_ROWS = 50
MOST_CHARACTERS = 2000


def admitted(kql: str, table: str) -> str:
    """The query on one line and without its comments, or an ArgumentError that names the rule it breaks."""
    if len(kql) > MOST_CHARACTERS:
        raise ArgumentError(f"The query is over {MOST_CHARACTERS} characters long.")
    tokens = check_free_kql(kql, table)
    stages = _split(tokens, "|")[1:]
    if not 1 <= (final_limit(tokens) or 0) <= MOST_ROWS:
        raise ArgumentError(f"The query must end in '| take N', with N from 1 to {MOST_ROWS}.")
    if any(stage and stage[0].text in ("fork", "facet") for stage in stages):
        raise ArgumentError("The query must give one table.")
    return _on_one_line(tokens)


def _on_one_line(tokens: Sequence[Token]) -> str:
    """With one blank wherever anything stood between two tokens."""
    line = tokens[0].text
    for before, token in zip(tokens, tokens[1:]):
        is_adjacent = before.position + len(before.text) >= token.position
        line += token.text if is_adjacent else f" {token.text}"
    return line


def keeps_to(kql: str, subject: Subject) -> bool:
    """Whether one of the filters that open a query lets only the subject's records through."""

    def gist(tokens: Sequence[Token]) -> list[tuple[str, object]]:
        return [(token.kind, token.value) for token in tokens if token.text not in ("tostring", "(", ")")]

    filters = takewhile(lambda stage: stage and stage[0].text == "where", _split(tokenize(kql), "|")[1:])
    conditions = (each for stage in filters if len(_split(stage, "or")) == 1 for each in _split(stage[1:], "and"))
    return gist(tokenize(subject.scope)) in map(gist, conditions)


def final_limit(tokens: Sequence[Token]) -> int | None:
    """The N of a query that ends in `| take N`."""
    takes = [token.text for token in tokens[-3:-1]] == ["|", "take"]
    return tokens[-1].value if takes and isinstance(tokens[-1].value, int) else None


def filters_on_time(tokens: Sequence[Token]) -> bool:
    """Such a filter silently narrows whatever window the query is later run over."""
    return any(
        token.kind == "datetime" or (before.text in ("ago", "now") and token.text == "(")
        for stage in _split(tokens, "|")
        for before, token in zip(stage, stage[1:])
        if stage[0].text == "where"
    )


def passes_on(kql: str, column: str) -> bool:
    """Whether a column is a field that the query names and does not compute."""
    words = [token.text for token in tokenize(kql)]
    return column in words and (column, "=") not in zip(words, words[1:])


def _split(tokens: Sequence[Token], separator: str) -> list[list[Token]]:
    """The runs between those separators that no bracket encloses."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if token.text == separator and not depth:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
