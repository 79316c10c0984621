"""docs/kql.md is current. To write its lists again: PYTHONPATH=.:tests python tests/kql/test_manual.py"""

import re
import textwrap

from _berserk_mcp.kql import aggregates, engine, functions, lexer, multiply, parser, relation, tabular
from _berserk_mcp.kql.runtime.collect import MAX_ITEMS
from _berserk_mcp.local import columns, query
from support.product import ROOT

MANUAL = ROOT / "docs" / "kql.md"


def names(words):
    return ", ".join(f"`{word}`" for word in words)


def table(first, second, rows):
    return "\n".join([f"| {first} | {second} |", "|---|---|", *(f"| {key} | {cell} |" for key, cell in rows.items())])


def lists():
    fields = {}
    for name, value in columns.fields().items():
        fields.setdefault(value.type, []).append(name)
    operators = {
        "Tabular": tabular.OPERATORS,
        "Kinds of `join`": multiply.JOIN_KINDS,
        "Arithmetic and logic": ["+", "-", "*", "/", "%", "and", "or"],
        "Comparisons": ["==", "!=", "<", "<=", ">", ">=", *parser.RANGE_OPERATORS, *parser.LIST_OPERATORS],
        "Text": ["=~", "!~", "matches regex", *parser.TEXT_OPERATORS],
    }
    limits = {
        "Query text": f"{lexer.MAX_BYTES // 1024} KB",
        "Nesting": f"{lexer.MAX_DEPTH} levels; SQLite may refuse a deep expression sooner",
        "Steps, such as `summarize`, `join` or a filter after `take`": relation.MAX_STEPS,
        "Rows, when the query sets no limit": f"{engine.IMPLIED_LIMIT:,}, with a warning",
        "Result": f"{engine.MAX_RESULT_BYTES >> 20} MiB",
        "Items in a set, list or series": f"{MAX_ITEMS:,}",
        "SQLite's memory": f"{query.MAX_HEAP_BYTES >> 30} GiB",
        "Running time": f"{query.DEFAULT_TIMEOUT} s, or `--timeout`; the server allows `BZRK_TIMEOUT`",
        "Datetimes": "the years 1678 to 2261",
    }
    return {
        "fields": table("Type", "Fields", {type: names(found) for type, found in fields.items()}),
        "operators": table("Kind", "Operators", {kind: names(found) for kind, found in operators.items()}),
        "aggregates": textwrap.fill(names(sorted(aggregates.AGGREGATES)), 120),
        "functions": table(
            "Subject", "Functions", {s: names(" ".join(r).split()) for s, r in functions.SUBJECTS.items()}
        ),
        "limits": table("What", "Limit", limits),
    }


def current(text):
    blocks = lists()
    text, count = re.subn(r"(?s)(<!-- (\w+) -->\n).*?(<!-- end -->)", lambda m: f"{m[1]}{blocks[m[2]]}\n{m[3]}", text)
    assert count == len(blocks)
    return text


def test_the_lists_are_current():
    text = MANUAL.read_text(encoding="utf-8")
    assert text == current(text)


def test_the_examples_run(shop):
    examples = re.findall(r"(?s)```kql\n(.*?)```", MANUAL.read_text(encoding="utf-8"))
    assert [shop.result(kql).warnings for kql in examples] == [[], [], []]


if __name__ == "__main__":
    MANUAL.write_text(current(MANUAL.read_text(encoding="utf-8")), encoding="utf-8")
