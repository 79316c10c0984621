"""Tokens to expression trees. Each tabular operator reads its own few keywords through `Parser`."""

from __future__ import annotations

from .errors import KqlError
from .lexer import MAX_DEPTH, Token, tokenize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

TEXT_TESTS = ("contains", "has", "hasprefix", "hassuffix", "startswith", "endswith")
TEXT_OPERATORS = tuple(no + test + case for test in TEXT_TESTS for case in ("", "_cs") for no in ("", "!"))
LIST_OPERATORS = ("in", "!in", "in~", "!in~", "has_any", "has_all")
RANGE_OPERATORS = ("between", "!between")
TYPES = {
    **{name: name for name in ("bool", "int", "long", "real", "string", "datetime", "timespan", "guid", "dynamic")},
    "boolean": "bool",
    "double": "real",
    "date": "datetime",
    "time": "timespan",
}

_PRECEDENCE = {
    "or": 1,
    "and": 2,
    **dict.fromkeys(("==", "!=", "<>", *LIST_OPERATORS, *RANGE_OPERATORS), 3),
    **dict.fromkeys(("<", "<=", ">", ">="), 4),
    **dict.fromkeys(("+", "-"), 5),
    **dict.fromkeys(("*", "/", "%"), 6),
    **dict.fromkeys(("=~", "!~", "matches", *TEXT_OPERATORS), 7),
}
# Habits from SQL and other languages, and what KQL has in their place.
_HINTS = {
    "=": "Compare with '=='.",
    "AND": "Write 'and' in lower case.",
    "OR": "Write 'or' in lower case.",
    "like": "Use 'contains' or 'matches regex'.",
    "not": "Write not(...), or an operator such as '!contains'.",
    "is": "Use isnull() or isnotnull().",
    "as": "Name a column with 'name = expression'.",
    ";": "Only one statement is supported.",
}
_JSON_WORDS = {"true": True, "false": False, "null": None}


class Node:
    """One of: literal (`name` is its type), name, call, operator, member, index, named, typeof, star."""

    __slots__ = ("args", "depth", "kind", "name", "position", "value")

    def __init__(self, kind: str, name: str, position: int, args: list[Node] | None = None, value: object = None):
        self.kind = kind
        self.name = name
        self.position = position
        self.args = args or []
        self.value = value
        self.depth: int = 1 + max([arg.depth for arg in args]) if args else 1
        if self.depth > MAX_DEPTH:
            raise _too_deep(position)


def _too_deep(position: int) -> KqlError:
    return KqlError(f"The expression is nested deeper than the limit of {MAX_DEPTH} levels.", position)


class Parser:
    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._end = Token("end", "", "", len(text))
        self._at = 0
        self._depth = 0

    def peek(self, ahead: int = 0) -> Token:
        try:
            return self._tokens[self._at + ahead]
        except IndexError:
            return self._end

    def next(self) -> Token:
        token = self.peek()
        self._at += 1
        return token

    def uses_ahead(self, name: str) -> int:
        """How often the next operator has this name in it."""
        uses = 0
        for token in self._tokens[self._at + 1 :]:
            if token.text == "|":
                break
            if token.text == name:
                uses += 1
        return uses

    def accept(self, *texts: str) -> bool:
        """Step over these tokens if they come next."""
        for n, text in enumerate(texts):
            if self.peek(n).text != text:
                return False
        self._at += len(texts)
        return True

    def expect(self, text: str) -> None:
        if text == ")" and self.peek().text == "|":
            advice = "A subquery can stand only in join, not in toscalar() or 'in': try join kind=leftsemi."
            raise KqlError(f"Expected ')', found '|'. {advice}", self.peek().position)
        if not self.accept(text):
            raise self.unexpected(f"'{text}'")

    def unexpected(self, wanted: str) -> KqlError:
        token = self.peek()
        found = "the end of the query" if token.kind == "end" else f"'{token.text}'"
        return KqlError(f"Expected {wanted}, found {found}. {_HINTS.get(token.text, '')}".strip(), token.position)

    def at_operator_end(self) -> bool:
        return self.peek().text in ("", "|", ")", ";")

    def listed(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def keyword(self, wanted: str) -> str:
        """A word that may have hyphens in it, such as project-away."""
        if self.peek().kind != "name":
            raise self.unexpected(wanted)
        start = self.peek().position
        word = self.next().text
        while self.peek().text == "-" and self.peek(1).kind == "name":
            if self.peek(1).position != start + len(word) + 1:
                break
            word += self.next().text + self.next().text
        return word

    def option(self, name: str, choices: tuple[str, ...]) -> str:
        """The value of an optional `name=value`. The first choice is the default."""
        if not self.accept(name, "="):
            return choices[0]
        if self.peek().text not in choices:
            raise self.unexpected(f"a supported {name} ({', '.join(choices)})")
        return self.next().text

    def name(self, wanted: str = "a column name") -> Node:
        token = self.peek()
        if self._name_length() == 3:
            self._at += 3
            return Node("name", str(self.peek(-2).value), token.position)
        if token.kind != "name":
            raise self.unexpected(wanted)
        return Node("name", self.next().text, token.position)

    def _name_length(self) -> int:
        """How many tokens spell the name that comes next: `a` has one, `['a']` three."""
        if self.peek().text == "[" and self.peek(1).kind == "string" and self.peek(2).text == "]":
            return 3
        return int(self.peek().kind == "name")

    def type_name(self) -> str:
        if self.peek().text not in TYPES:
            raise self.unexpected("a type such as string, long or real")
        return TYPES[self.next().text]

    def count(self) -> int:
        value = self.peek().value
        if not isinstance(value, int) or value >= 2**63:
            raise self.unexpected("a whole number")
        self.next()
        return value

    def named(self) -> Node:
        """An expression, perhaps after `name =`."""
        length = self._name_length()
        if not length or self.peek(length).text != "=":
            return self.expression()
        target = self.name()
        self.next()
        return Node("named", target.name, target.position, [self.expression()])

    def comparison(self) -> Node:
        """An expression that stops before `and` and `or`."""
        return self.expression(_PRECEDENCE["and"])

    def expression(self, floor: int = 0) -> Node:
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH:
            raise _too_deep(self.peek().position)
        left = self._operand()
        while (level := _PRECEDENCE.get(self.peek().text, 0)) > floor:
            token = self.next()
            left = Node("operator", token.text, token.position, [left, *self._right_side(token.text, level)])
        self._depth -= 1
        return left

    def _right_side(self, operator: str, level: int) -> list[Node]:
        if operator in LIST_OPERATORS:
            self.expect("(")
            items = self.listed(self.expression)
            self.expect(")")
            return items
        if operator in RANGE_OPERATORS:
            self.expect("(")
            items = [self.expression()]
            self.expect("..")
            items.append(self.expression())
            self.expect(")")
            return items
        if operator == "matches":
            self.expect("regex")
        items = [self.expression(level)]
        # A chain of `and` or `or` is one node, so that its length is not depth.
        while operator in ("and", "or") and self.accept(operator):
            items.append(self.expression(level))
        return items

    def _operand(self) -> Node:
        token = self.peek()
        if token.text in ("-", "+"):
            self.next()
            return Node("operator", "unary" + token.text, token.position, [self.expression(max(_PRECEDENCE.values()))])
        node = self._primary()
        while self.peek().text in (".", "["):
            token = self.next()
            if token.text == ".":
                node = Node("member", self.name("a key").name, token.position, [node])
            else:
                node = Node("index", "", token.position, [node, self.expression()])
                self.expect("]")
        return node

    def _primary(self) -> Node:
        token = self.peek()
        if token.kind in ("string", "number", "timespan", "datetime", "guid"):
            return self.literal()
        if token.text == "*" and self.peek(1).text.removesuffix("_cs") in TEXT_TESTS:
            return Node("star", "*", self.next().position)
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if token.kind == "name" and self.peek(1).text == "(":
            self._at += 2
            node = self._call(token)
            self.expect(")")
            return node
        if token.text.lower() in ("true", "false"):
            return Node("literal", "bool", token.position, value=self.next().text.lower() == "true")
        return self.name("an expression")

    def literal(self) -> Node:
        token = self.next()
        value = token.value
        while token.kind == self.peek().kind == "string":
            value = f"{value}{self.next().value}"
        kind = {int: "long", float: "real"}.get(type(value), token.kind)
        return Node("literal", kind, token.position, value=value)

    def _call(self, token: Token) -> Node:
        if token.text == "dynamic":
            return Node("literal", "dynamic", token.position, value=self._json())
        if token.text == "typeof":
            return Node("typeof", self.type_name(), token.position)
        if token.text in TYPES:  # long(5), real(null), datetime('2026-03-01')
            text = ""
            while not self.at_operator_end():
                text += str(self.next().value)
            return Node("literal", TYPES[token.text], token.position, value=text)
        args = [] if self.peek().text == ")" else self.listed(self._argument)
        return Node("call", token.text, token.position, args)

    def _argument(self) -> Node:
        position = self.peek().position
        return Node("star", "*", position) if self.accept("*") else self.named()

    def _json(self) -> object:
        if self.accept("["):
            items = [] if self.peek().text == "]" else self.listed(self._json)
            self.expect("]")
            return items
        if self.accept("{"):
            pairs = [] if self.peek().text == "}" else self.listed(self._json_pair)
            self.expect("}")
            return dict(pairs)
        sign = -1 if self.accept("-") else 1
        value = self.peek().value
        if not isinstance(value, str):
            self.next()
            return sign * value
        if sign == 1 and self.peek().kind == "string":
            return self.next().value
        if sign == 1 and self.peek().text in _JSON_WORDS:
            return _JSON_WORDS[self.next().text]
        raise self.unexpected("a JSON value")

    def _json_pair(self) -> tuple[str, object]:
        if self.peek().kind != "string":
            raise self.unexpected("a key in quotes")
        key = str(self.next().value)
        self.expect(":")
        return key, self._json()
