"""Expression trees to SQL: names are looked up, and each error gets the position of its node."""

from __future__ import annotations

from . import functions, operators
from .aggregates import AGGREGATES
from .errors import KqlError, suggestion
from .values import Value, literal, read_literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .parser import Node
    from .relation import Relation

# Functions whose result is named after their first argument.
_KEEP_NAME = (
    *("tostring", "tobool", "toboolean", "toint", "tolong", "toreal", "todouble", "todatetime", "totimespan", "toguid"),
    *("parse_json", "todynamic", "split", "bin", "bin_at", "bin_auto", "floor", "ceiling", "round", "startofday"),
    *("abs", "sqrt", "log", "log2", "log10", "exp", "format_datetime"),
)
_PREFIXES = {**dict.fromkeys(_KEEP_NAME, ""), "strlen": "strlen_", "gettype": "type_"}


class At:
    """A block whose errors happened at this position, unless they name another."""

    def __init__(self, position: int, prefix: str = "") -> None:
        self._position = position
        self._prefix = prefix

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, KqlError) and error.position is None:
            raise KqlError(self._prefix + error.message, self._position) from None


class Scope:
    """Compiles expressions over the rows of a relation."""

    def __init__(self, relation: Relation) -> None:
        self.relation = relation

    def compile(self, node: Node) -> Value:
        try:
            return self._compile(node)
        except KqlError:
            with At(node.position, _prefix(node)):
                raise

    def _compile(self, node: Node) -> Value:
        if node.kind == "literal":
            return _literal(node)
        if node.kind == "name":
            return self.column(node.name)
        if node.kind == "call":
            return self.aggregate(node) if node.name in AGGREGATES else self._call(node)
        if node.kind == "operator" and node.args[0].kind == "star":
            return operators.in_any(node.name, self.relation.columns.values(), self.compile(node.args[1]))
        if node.kind == "operator":
            return operators.apply(node.name, [self.compile(arg) for arg in node.args])
        if node.kind == "index":
            return operators.index(*(self.compile(arg) for arg in node.args))
        if node.kind == "member":
            keys: list[str] = []
            while node.kind == "member":
                keys, node = [node.name, *keys], node.args[0]
            return operators.path(self.compile(node), keys)
        if node.kind == "named":
            raise KqlError(f"'{node.name} =' cannot name a value here. Compare with '=='.")
        raise KqlError(f"Expected a value, not {'*' if node.kind == 'star' else 'typeof()'}.")

    def column(self, name: str) -> Value:
        if name == "null" and name not in self.relation.columns:
            raise KqlError("KQL has no bare 'null'. Test with isnull() or isnotnull(), or write long(null).")
        return self.relation.lookup(name)

    def aggregate(self, node: Node) -> Value:
        raise KqlError("An aggregate can stand only in summarize, and not inside another.")

    def _call(self, node: Node) -> Value:
        if node.name not in functions.FUNCTIONS:
            hint = suggestion(node.name, [*functions.FUNCTIONS, *AGGREGATES])
            raise KqlError(f"The function '{node.name}' is unknown or not supported.{hint}", node.position)
        args = [
            Value("", "typeof", constant=arg.name) if arg.kind == "typeof" else self.compile(arg) for arg in node.args
        ]
        return functions.call(node.name, args, self.relation.query)


def _prefix(node: Node) -> str:
    """How an error's message names the node."""
    return {"call": f"{node.name}(): ", "operator": f"'{node.name.removeprefix('unary')}': "}.get(node.kind, "")


def _literal(node: Node) -> Value:
    if node.name == "dynamic":
        from .runtime.dynamic import encode

        return literal(encode(node.value), "dynamic")
    if isinstance(node.value, str) and node.name != "string":
        return read_literal(node.value, node.name)
    return literal(node.value, node.name)


def unnamed(node: Node) -> Node:
    """The expression in `name = expression`."""
    return node.args[0] if node.kind == "named" else node


def implied_name(node: Node) -> str:
    """The name that KQL gives a column that the query does not name, or ''."""
    if node.kind in ("name", "named"):
        return node.name
    if node.kind == "call" and node.name in _PREFIXES and node.args:
        return _PREFIXES[node.name] + implied_name(node.args[0])
    if node.kind == "member" or (node.kind == "index" and node.args[1].kind == "literal"):
        key = node.name if node.kind == "member" else node.args[1].value
        return f"{base}_{key}" if (base := implied_name(node.args[0])) else ""
    return ""


def free_name(name: str, taken: dict[str, Value]) -> str:
    """`name`, or the first of name1, name2... that is not taken. Columns with no name are Column1, Column2..."""
    if name and name not in taken:
        return name
    number = 1
    while f"{name or 'Column'}{number}" in taken:
        number += 1
    return f"{name or 'Column'}{number}"


def add_column(columns: dict[str, Value], node: Node, value: Value) -> None:
    if node.kind == "named" and node.name in columns:
        raise KqlError(f"Two columns are named '{node.name}'.", node.position)
    columns[free_name(implied_name(node), columns)] = value


def require_cast(value: Value, node: Node, action: str) -> None:
    """Berserk refuses to sort or group by a dynamic, so a query that does would work only here."""
    if value.type == "dynamic":
        cast = f"to{value.holds}()" if value.holds in ("datetime", "timespan") else "tostring(), tolong() or toreal()"
        raise KqlError(f"Cannot {action} a dynamic value. Wrap it in {cast}.", node.position)
