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
    last = stages[-1] if stages else []
    limit = last[1].value if len(last) == 2 and last[0].text == "take" and last[1].kind == "number" else None
    if not isinstance(limit, int) or not 1 <= limit <= MOST_ROWS:
        raise ArgumentError(f"The query must end in '| take N', with N from 1 to {MOST_ROWS}.")
    if any(stage and stage[0].text in ("fork", "facet") for stage in stages):
        raise ArgumentError("The query must give one table.")
    if not _keeps_to(stages[0], subject):
        raise ArgumentError(f"The query must begin: {table} | where {subject.scope}")
    if any(_filters_on_time(stage) for stage in stages):
        raise ArgumentError("The query must not filter on time: the caller chooses the window.")
    gaps = (" " * (a.position + len(a.text) < b.position) for a, b in zip(tokens, tokens[1:]))
    return tokens[0].text + "".join(gap + token.text for gap, token in zip(gaps, tokens[1:]))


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


def _filters_on_time(stage: Sequence[Token]) -> bool:
    """Such a filter would silently narrow whatever window the query is later run over."""
    calls = {name.text for name, after in zip(stage, stage[1:]) if after.text == "("}
    dated = bool(calls & {"ago", "now"}) or any(token.kind == "datetime" for token in stage)
    return dated and stage[0].text == "where"
