"""KQL that we did not write. It is checked on tokens alone, since Berserk knows more KQL than our parser does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .context import Context
from .errors import ArgumentError
from .replies import Table
from .windows import Window

if TYPE_CHECKING:
    from ..kql.lexer import Token

IMPLIED_LIMIT = 2000  # what Berserk gives a query with no limit of its own
_OPERATORS_THAT_LEAVE = ("union", "evaluate", "invoke", "find")
_FUNCTIONS_THAT_LEAVE = ("cluster", "database", "table", "external_table", "externaldata", "external_data")


def check_free_kql(kql: str, table: str) -> list[Token]:
    """The query's tokens, if it is one read-only statement over `table` alone."""
    from ..kql.errors import KqlError
    from ..kql.lexer import tokenize

    start = f"A query must start at the table, as in: {table} | where body has 'timeout' | take 20"
    if kql.lstrip().startswith(("-", ".")):
        raise ArgumentError(f"{start}. Commands are not run. For tables and columns use `schema`.")
    if "\0" in kql:
        raise ArgumentError("The query holds a NUL character.")
    try:
        tokens = tokenize(kql)
    except KqlError as error:
        raise ArgumentError(f"Cannot read the query: {error}") from None
    if tokens and tokens[-1].text == ";":
        tokens.pop()
    words = [token.text for token in tokens]  # a string's text has its quotes, so none can pass for a keyword
    if words[:2] not in ([table], [table, "|"]):
        raise ArgumentError(start)
    for at, (before, word, after) in enumerate(zip(words, words[1:], [*words[2:], ""]), 1):
        if word == ";":
            raise ArgumentError("A query must be one statement: remove the ';' and what follows it.")
        starts_stage = before == "|" or (before == "(" and after not in (")", ",", "==", "!=", "="))
        if (word in _OPERATORS_THAT_LEAVE and starts_stage) or (word in _FUNCTIONS_THAT_LEAVE and after == "("):
            raise ArgumentError(f"'{word}' is not allowed: a query reads the table {table} and nothing else.")
        piped = before == "(" and after == "|" and tokens[at].kind == "name" and word not in ("count", "getschema")
        joined = before == "|" and word in ("join", "lookup") and _joined(words[at + 1 :]) not in (table, "datatable")
        if (piped and word != table and _opens_a_subquery(words[at - 2])) or joined:
            raise ArgumentError(f"A subquery must start at the table {table} too.")
    return tokens


def run_free_kql(ctx: Context, kql: str, window: Window) -> Table:
    tokens = check_free_kql(kql, ctx.settings.table)
    table = ctx.run_kql(kql[tokens[0].position : tokens[-1].position + len(tokens[-1].text)], window)
    has_limit = any(a.text == "|" and b.text in ("take", "limit", "top", "tail") for a, b in zip(tokens, tokens[1:]))
    return table._replace(truncated=table.truncated or (len(table.rows) == IMPLIED_LIMIT and not has_limit))


def _opens_a_subquery(word: str) -> bool:
    return word.lstrip("!").rstrip("~") in ("in", "has_any", "has_all", "toscalar", "materialize", "(")


def _joined(words: list[str]) -> str:
    """The first word of a join's right side, past options such as `kind=inner` and `hint.strategy=shuffle`."""
    at = 0
    while words[at + 1 : at + 2] in (["="], ["."]):
        at += 3 if words[at + 1] == "=" else 2
    return next((word for word in words[at:] if word != "("), "")
