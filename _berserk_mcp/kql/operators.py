"""Scalar operators: each takes compiled operands and gives a compiled result."""

from __future__ import annotations

from .errors import KqlError
from .values import (
    NUMBERS,
    ROW,
    TIMES,
    Value,
    as_amount,
    as_bool,
    as_dynamic,
    as_real,
    as_string,
    as_type,
    check_size,
    from_json,
    json_text,
    literal,
    plain,
    quote,
    searched,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# (left type, operator, right type): the result's type and SQL.
_TIME_ARITHMETIC = {
    ("datetime", "-", "datetime"): ("timespan", "({0} / 100 - {1} / 100)"),
    ("datetime", "-", "timespan"): ("datetime", "({0} - {1} * 100)"),
    ("datetime", "+", "timespan"): ("datetime", "({0} + {1} * 100)"),
    ("timespan", "+", "datetime"): ("datetime", "({0} * 100 + {1})"),
    ("timespan", "+", "timespan"): ("timespan", "({0} + {1})"),
    ("timespan", "-", "timespan"): ("timespan", "({0} - {1})"),
    ("timespan", "%", "timespan"): ("timespan", "kql_numbers_modulo({0}, {1})"),
    ("timespan", "*", "number"): ("timespan", "kql_convert_tolong({0} * {1})"),
    ("number", "*", "timespan"): ("timespan", "kql_convert_tolong({0} * {1})"),
    ("timespan", "/", "number"): ("timespan", "kql_convert_tolong({0} / {1})"),
}
# Where the text may stand, as a LIKE pattern. The three term operators only narrow their search with it.
_PATTERNS = {"startswith": "{}%", "endswith": "%{}", "equals": "{}"}
_TERM_TESTS = ("has", "hasprefix", "hassuffix")


def apply(operator: str, operands: list[Value]) -> Value:
    left = operands[0]
    if operator in ("and", "or"):
        return connect(operator, operands)
    if operator.startswith("unary"):
        return _negate(as_amount(left)) if operator == "unary-" else as_amount(left)
    right = operands[1]
    if operator in ("+", "-", "*", "/", "%"):
        return arithmetic(operator, as_amount(left), as_amount(right))
    if operator in ("<", "<=", ">", ">="):
        left, right = _ordered(left, right)
        return Value(f"({left.sql} {operator} {right.sql})", "bool")
    if operator[0] == "!" or operator == "<>":
        opposite = {"!=": "==", "<>": "==", "!~": "=~"}.get(operator, operator[1:])
        return Value(f"(NOT {apply(opposite, operands).sql})", "bool")
    if operator == "==":
        return _equal(left, right)
    if operator == "between":
        return _between(*operands)
    if operator == "matches":
        return _matches(left, str(regex(right).constant))
    if operator == "in":
        return _one_of(left, _spread(operands[1:]))
    if operator in ("in~", "has_any", "has_all"):
        tests = (_text_test("equals" if operator == "in~" else "has", left, item) for item in _spread(operands[1:]))
        return connect("and" if operator == "has_all" else "or", tests)
    return _text_test("equals" if operator == "=~" else operator, left, right)


def connect(operator: str, operands: Iterable[Value]) -> Value:
    sql = ""
    for operand in operands:
        if sql:
            sql += f" {operator.upper()} "
        sql += as_bool(operand).sql
        check_size(sql)
    return Value(f"({sql or int(operator == 'and')})", "bool")


def in_any(operator: str, columns: Iterable[Value], part: Value) -> Value:
    """`* has 'term'`: a test of text, on every column that can hold some."""
    texts = [column for column in columns if column.type in ("string", "dynamic") and column.holds != "timespan"]
    return connect("or", [apply(operator, [text, part]) for text in texts])


def regex(value: Value) -> Value:
    """Check a regular expression now, while the error can still have a position."""
    from .runtime.patterns import compiled

    if value.type != "string" or not isinstance(value.constant, str):
        raise KqlError("A regular expression must be a string literal.")
    compiled(value.constant)
    return value


def _matches(text: Value, pattern: str) -> Value:
    if text.lowers:
        return Value(searched("lower_case_matcher", pattern, text.lowers), "bool")
    return Value(searched("matcher", pattern, as_string(text)), "bool")


def _negate(value: Value) -> Value:
    if value.type == "datetime":
        raise KqlError("A datetime cannot be negative.")
    if isinstance(value.constant, (int, float)):
        return literal(-value.constant, value.type)
    return Value(f"(- {value.sql})", value.type)


def arithmetic(operator: str, left: Value, right: Value) -> Value:
    kinds = ["number" if value.type in NUMBERS else value.type for value in (left, right)]
    if operator == "/" and kinds == ["timespan", "timespan"]:
        return _divide(Value(left.sql, "long"), right)
    if kinds != ["number", "number"]:
        if (rule := _TIME_ARITHMETIC.get((kinds[0], operator, kinds[1]))) is None:
            raise KqlError(f"'{operator}' cannot join a {left.type} and a {right.type}.")
        return Value(rule[1].format(left.sql, right.sql), rule[0])
    type = "real" if "real" in (left.type, right.type) else "long"
    if operator == "%":
        return Value(f"kql_numbers_modulo({left.sql}, {right.sql})", type)
    if operator == "/" and type == "real":
        return _divide(left, right)
    return Value(f"({left.sql} {operator} {right.sql})", type)


def _divide(left: Value, right: Value) -> Value:
    if right.constant:
        return Value(f"({as_real(left).sql} / {right.sql})", "real")
    return Value(f"kql_numbers_divide({left.sql}, {right.sql})", "real")  # by zero is infinity, where SQL has NULL


def _ordered(left: Value, right: Value) -> tuple[Value, Value]:
    left, right = plain(left), plain(right)
    if left.type in TIMES or right.type in TIMES:
        type = left.type if left.type in TIMES else right.type
        if not {left.type, right.type}.isdisjoint(NUMBERS):
            example = "5s" if type == "timespan" else "ago(1h)"
            raise KqlError(f"Cannot compare a {type} with a number. Use a {type} such as {example}.")
        return as_type(left, type), as_type(right, type)
    return as_amount(left), as_amount(right)


def comparable(left: Value, right: Value) -> tuple[Value, Value]:
    """Two values in forms that SQL's `=` compares as KQL does."""
    left, right = plain(left), plain(right)
    types = {left.type, right.type}
    if not types.isdisjoint(TIMES):
        return _ordered(left, right)
    if "dynamic" in types:
        # Dynamics compare by stored type. The plus sign keeps SQLite from turning 500 into '500'.
        left, right = as_dynamic(left), as_dynamic(right)
        return left.at(f"(+{left.sql})"), right.at(f"(+{right.sql})")
    if not (types.issubset((*NUMBERS, "bool")) or types.issubset(("string", "guid"))):
        raise KqlError(f"Cannot compare a {left.type} with a {right.type}. Convert one of them.")
    return left, right


def _equal(left: Value, right: Value) -> Value:
    word = right.constant
    # SQLite's lower() knows only ASCII. Of all other letters, only the Kelvin sign has an ASCII one for its lower case.
    if left.lowers and right.type == "string" and isinstance(word, str) and word.isascii() and "k" not in word:
        return Value(f"(lower({left.lowers.sql}) IS {right.sql})", "bool", filled=True)
    left, right = comparable(left, right)
    if left.type == "string" and not (left.constant or right.constant):
        left, right = as_string(left), as_string(right)
    if left.filled or right.filled:
        return Value(f"({left.sql} IS {right.sql})", "bool", filled=True)
    # Null differs from every value, but whether it equals null is unknown.
    return Value(f"CASE WHEN coalesce({left.sql}, {right.sql}) NOTNULL THEN {left.sql} IS {right.sql} END", "bool")


def _between(value: Value, low: Value, high: Value) -> Value:
    value, low = _ordered(value, low)
    if (low.type, high.type) == ("datetime", "timespan"):
        high = arithmetic("+", low, high)
    return Value(f"({value.sql} BETWEEN {low.sql} AND {_ordered(value, high)[1].sql})", "bool")


def _spread(items: list[Value]) -> list[Value]:
    """The items of a list, with those of any dynamic([...]) in it."""
    from .runtime.dynamic import decode

    types = {str: "string", int: "long", float: "real", bool: "bool"}
    spread = []
    for item in items:
        if item.type != "dynamic":
            spread.append(item)
            continue
        members = decode(item.constant)
        if not isinstance(members, list) or not all(type(member) in types for member in members):
            raise KqlError("A dynamic in a list must be a literal array. For a field use set_has_element().")
        spread += [literal(member, types[type(member)]) for member in members]
    return spread


def _one_of(value: Value, items: list[Value]) -> Value:
    if not items or not all(item.filled and item.constant != "" and not item.varies for item in items):
        return connect("or", (_equal(value, item) for item in items))
    sql = comparable(value, items[0])[0].sql
    test = f"{sql} IN ({', '.join(comparable(value, item)[1].sql for item in items)})"
    # The first form can use an index, and the second works a long expression out only once.
    return Value(f"coalesce({test}, 0)" if "(" in sql else f"({test} AND {sql} NOTNULL)", "bool", filled=True)


def _text_test(operator: str, left: Value, right: Value) -> Value:
    test, exact = operator.removesuffix("_cs"), operator.endswith("_cs")
    text, part = as_string(left).sql, as_string(right).sql
    call = f"kql_text_{test}({text}, {part}, {exact:d})"
    if test == "contains" and exact:
        return Value(f"(instr({text}, {part}) > 0)", "bool")
    # LIKE is several times faster than a call into Python, but knows the cases of ASCII letters only.
    known = right.constant
    if right.type != "string" or not isinstance(known, str) or any(c > "~" and c.lower() != c.upper() for c in known):
        return Value(call, "bool")
    escaped = known.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
    like = f"{text} LIKE {quote(_PATTERNS.get(test, '%{}%').format(escaped))} ESCAPE '\\'"
    return Value(f"({like} AND {call})" if exact or test in _TERM_TESTS else f"({like})", "bool")


def index(container: Value, key: Value) -> Value:
    """container[key]"""
    if container.type != "dynamic":
        raise KqlError(f"A {container.type} has no keys or items. Use parse_json() on text that holds JSON.")
    if key.type not in ("string", "int", "long", "dynamic"):
        raise KqlError(f"An index must be a string or a whole number, not a {key.type}.")
    name = key.constant
    # SQLite's paths cannot spell a key that JSON escapes.
    if container.holds == "bag" and isinstance(name, str) and name and name.isprintable() and not {*name} & {*'"\\'}:
        arguments = json_text(container) + ", " + quote(f'$."{name}"')
        needs = json_text(container) if ROW in container.sql else ""
        return from_json(f"json_type({arguments})", f"json_extract({arguments})", needs)
    return Value(f"kql_dynamic_item({container.sql}, {key.sql})", "dynamic", holds=item_type(container))


def item_type(array: Value) -> str:
    return array.holds[:-2] if array.holds.endswith("[]") else ""


def path(container: Value, keys: list[str]) -> Value:
    """container.a.b, which also finds the flat key 'a.b'."""
    first = index(container, literal(keys[0], "string"))
    if len(keys) == 1:
        return first
    return Value(f"kql_dynamic_path({container.sql}, {', '.join(map(quote, keys))})", "dynamic")
