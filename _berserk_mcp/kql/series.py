"""make-series: a summary by time bin, turned into one array for each group with the gaps filled."""

from __future__ import annotations

from .errors import KqlError
from .expressions import Scope, implied_name, unnamed
from .operators import apply
from .parser import Node, Parser
from .relation import Relation
from .runtime.collect import MAX_ITEMS
from .summarize import Summary
from .values import NUMBERS, ROW, Value, as_number, as_type, literal

_BIN = "\0"  # no query can spell this name


def make_series(parser: Parser, relation: Relation) -> None:
    def constant(node: Node) -> Value:
        value = Scope(relation).compile(node)
        if value.varies:
            raise KqlError("Expected a constant.", node.position)
        return value

    def result() -> tuple[Node, Value]:
        node = parser.named()
        return node, as_number(constant(parser.expression())) if parser.accept("default", "=") else literal(0, "long")

    results = parser.listed(result)
    parser.expect("on")
    axis = parser.expression()
    start, end = (
        as_type(constant(parser.expression()), "datetime") if parser.accept(w) else None for w in ("from", "to")
    )
    parser.expect("step")
    step = as_type(constant(parser.expression()), "timespan")
    if not isinstance(step.constant, int) or not 0 < step.constant < 2**55:
        raise KqlError("The step must be a positive timespan literal, such as 5m.")
    keys = parser.listed(parser.named) if parser.accept("by") else []

    relation.close_if_limited()
    time = as_type(Scope(relation).compile(axis), "datetime")
    limits = [apply(operator, [time, edge]) for operator, edge in ((">=", start), ("<", end)) if edge]
    relation.select.filters += [Value(f"({time.sql} NOTNULL)", "bool").sql, *(limit.sql for limit in limits)]
    width = step.constant * 100
    summary = Summary(relation)
    for key in keys:
        summary.add_key(key)
    binned = Value(f"kql_numbers_bin_at({time.sql}, {width}, {start.sql if start else 0})", "datetime")
    summary.keys[_BIN] = summary.output(binned)
    for node, _ in results:
        summary.add_results([node] if node.kind == "named" else [], unnamed(node))
    names = list(summary.results)
    if len(names) != len(results) or any(value.type not in NUMBERS for value in summary.results.values()):
        raise KqlError("Each aggregate must give one number.")
    summary.finish()

    # Without `from` and `to`, every group gets the range of all of them.
    place = relation.columns[_BIN].sql
    relation.columns[_BIN + "from"] = start or Value(f"min({place}) OVER ()", "datetime")
    relation.columns[_BIN + "to"] = end or Value(f"max({place}) OVER () + 1", "datetime")
    relation.close()
    place, first, stop = (relation.columns.pop(_BIN + part).sql for part in ("", "from", "to"))
    grid = f"{place}, {first}, {stop}, {width}"
    # A SELECT cannot raise an error of its own, but asking for a blob this long fails as too big.
    relation.select.filters.append(f"zeroblob(({stop} / {width} - {first} / {width} > {MAX_ITEMS}) << 40) NOTNULL")
    summary = Summary(relation)
    for name in [name for name in relation.columns if name not in names]:
        summary.keys[name] = summary.output(relation.columns[name])
    for name, (_, default) in zip(names, results):
        sql = f"{ROW}kql_series_Filled({grid}, {relation.columns[name].sql}, {default.sql})"
        summary.results[name] = summary.output(Value(sql, "dynamic"))
    times = Value(f"{ROW}kql_series_Axis({grid})", "dynamic", holds="datetime[]")
    summary.results[implied_name(axis) or "Column1"] = summary.output(times)
    summary.finish()
