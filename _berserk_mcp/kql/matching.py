"""The operators that read text: parse, parse-where and search."""

from __future__ import annotations

import re

from . import operators
from .errors import KqlError
from .expressions import Scope
from .parser import Parser
from .relation import Relation
from .values import Value, as_string, as_text, literal

_INTEGER = r"\s*[-+]?\d+"
# Where a number ends when no text after it says so.
_SHAPES = {"int": _INTEGER, "long": _INTEGER, "real": r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"}


def parse(parser: Parser, relation: Relation) -> None:
    _parse(parser, relation, only_matches=False)


def parse_where(parser: Parser, relation: Relation) -> None:
    relation.close_if_limited()
    _parse(parser, relation, only_matches=True)


def _parse(parser: Parser, relation: Relation, only_matches: bool) -> None:
    kind = parser.option("kind", ("simple", "regex", "relaxed"))
    text = as_string(Scope(relation).compile(parser.expression()))
    parser.expect("with")
    pattern, columns = _pattern(parser, kind == "regex")
    regex = operators.regex(literal(pattern, "string"))
    call = f"kql_patterns_column({regex.sql}, '{' '.join(columns.values())}', {kind == 'relaxed':d}, {text.sql}"
    if only_matches:
        relation.select.filters.append(Value(f"({call}, 0) NOTNULL)", "bool").sql)
    for n, (name, type) in enumerate(columns.items()):
        value = Value(f"{call}, {n})", type)
        relation.columns[name] = as_text(value) if type == "string" else value
    relation.close_if_large(relation.columns[name] for name in columns)


def _pattern(parser: Parser, is_regex: bool) -> tuple[str, dict[str, str]]:
    """The regular expression for what follows `with`, and the type of each column in it."""
    pattern = ""
    columns: dict[str, str] = {}
    while not parser.at_operator_end():
        if parser.accept("*"):
            pattern += ".*?" if pattern else ""  # the match may start anywhere
        elif parser.peek().kind == "string":
            piece = str(parser.literal().value)
            pattern += f"(?:{piece})" if is_regex else re.escape(piece)
        else:
            name = parser.name("a string, a column name or '*'")
            type = parser.type_name() if parser.accept(":") else "string"
            if name.name in columns:
                raise KqlError(f"Two columns are named '{name.name}'.", name.position)
            shape = _SHAPES.get(type, ".*") if is_regex else ".*?"
            if not is_regex and parser.peek().kind != "string" and not parser.at_operator_end():
                if type not in _SHAPES:
                    raise KqlError(f"Nothing says where '{name.name}' ends. Put a string after it.", name.position)
                shape = _SHAPES[type]
            pattern += f"{'' if pattern or is_regex else '^'}(?P<c{len(columns)}>{shape})"
            columns[name.name] = type
    if not columns:
        raise KqlError("The pattern names no column.")
    return pattern if is_regex else f"(?s){pattern}$", columns


def search(parser: Parser, relation: Relation) -> None:
    exact = parser.option("kind", ("default", "case_insensitive", "case_sensitive")) == "case_sensitive"
    relation.close_if_limited()
    relation.select.filters.append(_Search(parser, relation, "_cs" if exact else "").any_of().sql)


class _Search:
    """Reads a condition in which a bare string is a term to find in any column, and `column:"term"` in one."""

    def __init__(self, parser: Parser, relation: Relation, case: str) -> None:
        self.parser = parser
        self.relation = relation
        self.case = case

    def any_of(self) -> Value:
        tests = [self._all_of()]
        while self.parser.accept("or"):
            tests.append(self._all_of())
        return operators.connect("or", tests)

    def _all_of(self) -> Value:
        tests = [self._test()]
        while self.parser.accept("and"):
            tests.append(self._test())
        return operators.connect("and", tests)

    def _test(self) -> Value:
        parser, scope = self.parser, Scope(self.relation)
        negated = parser.accept("not", "(")
        if negated or parser.accept("("):
            inner = self.any_of()
            parser.expect(")")
            return Value(f"(NOT {inner.sql})", "bool") if negated else inner
        if parser.accept("*", "has") or parser.peek().kind == "string":
            return self._term(list(self.relation.columns.values()))
        if parser.accept("*"):
            return literal(True, "bool")
        node = parser.comparison()
        return self._term([as_text(scope.compile(node))]) if parser.accept(":") else scope.compile(node)

    def _term(self, columns: list[Value]) -> Value:
        token = self.parser.peek()
        if token.kind != "string":
            raise self.parser.unexpected("a term in quotes")
        term = str(self.parser.literal().value)
        operator = {(True, True): "contains", (True, False): "hassuffix", (False, True): "hasprefix"}.get(
            (term.startswith("*"), term.endswith("*")), "has"
        )
        if "*" in term.strip("*"):
            raise KqlError("search supports '*' only at the ends of a term. Use 'matches regex'.", token.position)
        return operators.in_any(operator + self.case, columns, literal(term.strip("*"), "string"))
