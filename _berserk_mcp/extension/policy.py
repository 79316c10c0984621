"""What a generated query may be. It is checked on tokens, so no string or comment can satisfy a rule."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.errors import ArgumentError
from ..core.free_kql import check_free_kql
from ..kql.lexer import Token, tokenize
from .subjects import Subject

MOST_ROWS = 50
MOST_CHARACTERS = 2000


def admitted(kql: str, table: str, subject: Subject) -> str:
    """The query on one line and without its comments, or an ArgumentError that names the rule it breaks."""
    if len(kql) > MOST_CHARACTERS:
        raise ArgumentError(f"The query is over {MOST_CHARACTERS} characters long.")
    tokens = check_free_kql(kql, table)
    stages = _split(tokens, "|")[1:]
    if not 1 <= (final_limit(tokens) or 0) <= MOST_ROWS:
        raise ArgumentError(f"The query must end in '| take N', with N from 1 to {MOST_ROWS}.")
    if any(stage and stage[0].text in ("fork", "facet") for stage in stages):
        raise ArgumentError("The query must give one table.")
    if not _keeps_to(stages[0], subject):
        raise ArgumentError(f"The query must begin: {table} | where {subject.scope}")
    if filters_on_time(tokens):
        raise ArgumentError("The query must not filter on time: the caller chooses the window.")
    gaps = (" " * (a.position + len(a.text) < b.position) for a, b in zip(tokens, tokens[1:]))
    return tokens[0].text + "".join(gap + token.text for gap, token in zip(gaps, tokens[1:]))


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


def _keeps_to(stage: Sequence[Token], subject: Subject) -> bool:
    """Without this, a query named after one service could quietly count them all."""

    def gist(tokens: Sequence[Token]) -> list[tuple[str, object]]:
        return [(token.kind, token.value) for token in tokens if token.text not in ("tostring", "(", ")")]

    if not stage or stage[0].text != "where" or len(_split(stage, "or")) > 1:
        return False
    return gist(tokenize(subject.scope)) in [gist(condition) for condition in _split(stage[1:], "and")]
