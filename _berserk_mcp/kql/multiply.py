"""The operators that can make more rows than they get: mv-expand and join."""

from __future__ import annotations

from .errors import KqlError
from .expressions import At, Scope, free_name, implied_name, require_cast, unnamed
from .functions import convert
from .operators import comparable, index, item_type
from .parser import Node, Parser
from .relation import Relation, Select
from .tabular import pipeline
from .values import ROW, Value, from_json, literal

JOIN_KINDS = (
    *("innerunique", "inner", "leftouter", "rightouter"),
    *("leftsemi", "leftanti", "anti", "rightsemi", "rightanti"),
)
# No query can spell a name with NUL in it, so a column of our own cannot collide with one of the query's.
_HIDDEN = "\0"


def mv_expand(parser: Parser, relation: Relation) -> None:
    def item() -> tuple[Node, str]:
        node = parser.named()
        if not parser.accept("to", "typeof", "("):
            return node, "dynamic"
        type = parser.type_name()
        parser.expect(")")
        return node, type

    as_pairs = "array" in [parser.option(name, ("bag", "array")) for name in ("kind", "bagexpansion")]
    counter = parser.name().name if parser.accept("with_itemindex", "=") else None
    items = parser.listed(item)
    limit = parser.count() if parser.accept("limit") else -1

    arrays = [Scope(relation).compile(unnamed(node)) for node, _ in items]
    for array, (node, _) in zip(arrays, items):
        if array.type != "dynamic":
            raise KqlError(f"mv-expand needs a dynamic array or bag, not a {array.type}.", node.position)
    arguments = ", ".join(array.sql for array in arrays)
    relation.columns[_HIDDEN] = Value(f"kql_dynamic_expand({as_pairs:d}, {limit}, {arguments})", "string")
    source = relation.close()
    relation.select = Select(f"{source}, json_each({relation.columns.pop(_HIDDEN).sql}) AS e")

    element, place = from_json(f"{ROW}e.type", f"{ROW}e.value"), Value(f"{ROW}e.key", "long")
    for n, (array, (node, type)) in enumerate(zip(arrays, items)):
        value = element if len(items) == 1 else index(element, literal(n, "long"))
        value = Value(value.sql, "dynamic", holds=item_type(array), text=value.text)
        name = implied_name(node) or free_name("", relation.columns)
        relation.columns[name] = value if type == "dynamic" else convert(value, type)
    if counter:
        relation.columns[counter] = place
    if relation.order:
        relation.order.append((place, "ASC"))
    relation.bounded = False


def join(parser: Parser, left: Relation) -> None:
    kind = parser.option("kind", JOIN_KINDS)
    parser.expect("(")
    right = pipeline(parser, left.query)
    parser.expect(")")
    parser.expect("on")
    pairs = [pair for node in parser.listed(parser.expression) for pair in _key_names(node)]
    for side in (left, right):
        side.close_if_limited()
        side.order = []
    for n, names in enumerate(pairs):
        keys = [Scope(side).compile(name) for side, name in zip((left, right), names)]
        for key, name in zip(keys, names):
            require_cast(key, name, "join on")
        with At(names[0].position):
            for side, key in zip((left, right), comparable(*keys)):
                # KQL joins null to null, but records that lack an id have nothing in common.
                sql = key.sql if key.type == "string" else f"coalesce({key.sql}, x'')"
                side.columns[f"{_HIDDEN}{n}"] = key.at(sql)
    if kind == "innerunique":
        _keep_first_of_each_key(left)

    sources = [left.close(), right.close()]
    left_keys, right_keys = (
        [side.columns.pop(f"{_HIDDEN}{n}").sql for n in range(len(pairs))] for side in (left, right)
    )
    if kind.startswith("right"):
        sources.reverse()
        left_keys, right_keys = right_keys, left_keys
    if kind.endswith(("semi", "anti")):
        found = f"coalesce(({', '.join(left_keys)}) IN (SELECT {', '.join(right_keys)} FROM {sources[1]}), 0)"
        left.select = Select(sources[0])
        left.select.filters.append(found if kind.endswith("semi") else f"NOT {found}")
        if kind.startswith("right"):
            left.columns, left.fields = right.columns, right.fields
        left.bounded = False
        return

    on = " AND ".join(f"{a} = {b}" for a, b in zip(left_keys, right_keys))
    # CROSS fixes the order of the loops: SQLite indexes the second side and reads the first once.
    left.select = Select(f"{sources[0]} {'LEFT' if 'outer' in kind else 'CROSS'} JOIN {sources[1]} ON {on}")
    columns = dict(left.columns)
    for title, value in right.columns.items():
        columns[free_name(title, columns)] = value
    left.replace_columns({name: Value(value.sql, value.type, holds=value.holds) for name, value in columns.items()})
    left.bounded = False


def _key_names(node: Node) -> list[tuple[Node, Node]]:
    """The pairs of columns in `name` or `$left.a == $right.b`, perhaps several joined by `and`."""
    if node.kind == "name":
        return [(node, node)]
    if (node.kind, node.name) == ("operator", "and"):
        return [pair for side in node.args for pair in _key_names(side)]
    if (node.kind, node.name) == ("operator", "==") and all(side.kind == "member" for side in node.args):
        sides = {side.args[0].name: Node("name", side.name, side.position) for side in node.args}
        if sides.keys() == {"$left", "$right"}:
            return [(sides["$left"], sides["$right"])]
    raise KqlError("Join on a column name, or on $left.a == $right.b.", node.position)


def _keep_first_of_each_key(relation: Relation) -> None:
    keys = ", ".join(value.sql for name, value in relation.columns.items() if name.startswith(_HIDDEN))
    relation.columns[_HIDDEN] = Value(f"{ROW}row_number() OVER (PARTITION BY {keys})", "long")
    relation.close()
    relation.select.filters.append(f"{relation.columns.pop(_HIDDEN).sql} = 1")
