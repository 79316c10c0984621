"""Run KQL in this process on a store that the real loader built, and make seeded data and queries for it."""

import random

import pytest

from _berserk_mcp.kql.errors import KqlError
from _berserk_mcp.local.query import answer
from _berserk_mcp.local.store import Sources, open_store
from support.otlp import Telemetry, iso, nanos

NOW = int(nanos(3600))


class Store:
    def __init__(self, telemetry, folder):
        self.path = telemetry.write(folder / "telemetry.jsonl")
        self.connection, _ = open_store(Sources([str(self.path)], None, None), report=False)

    def result(self, kql, **options):
        return answer(self.connection, kql, now=NOW, **options)

    def rows(self, kql, **options):
        return self.result(kql, **options).rows

    def column(self, kql, **options):
        return [value for (value,) in self.rows(kql, **options)]

    def names(self, kql):
        return [name for name, _ in self.result(kql).columns]

    def error(self, kql, **options):
        with pytest.raises(KqlError) as raised:
            self.result(kql, **options)
        return raised.value


def unordered(rows):
    """Rows in a form to compare when their order is not defined, and sums of reals may differ in the last digits."""

    def plain(cell):
        if isinstance(cell, list):
            return sorted(map(plain, cell), key=repr)
        return float(f"{cell:.9g}") + 0.0 if isinstance(cell, float) else cell

    return sorted(([plain(cell) for cell in row] for row in rows), key=repr)


_WORDS = ["pool", "Pool", "timeout", "db_conn", "10.0.1.25", "50%", "École", "retry-later", "ok", "user=7", "it's"]
_SERVICES = ["api", "cart", "db", "支付"]


def random_telemetry(seed, count=400):
    """Logs, spans and gauges, as OTLP and as the rows that they should become. No two have the same time."""
    rng, telemetry, rows = random.Random(seed), Telemetry(), []
    for n, at in enumerate(ms / 1000 for ms in rng.sample(range(3_600_000), count)):
        resource = {"service.name": rng.choice(_SERVICES), "host.name": f"h{rng.randrange(3)}"}
        optional = {"code": rng.choice([200, 404, 500, -3]), "route": rng.choice(["/a", "/B/c"]), "cached": n % 3 == 0}
        attributes = {"n": n, **{key: value for key, value in optional.items() if rng.random() < 0.7}}
        row, trace = {"timestamp": iso(at), "resource": resource, "attributes": attributes}, f"{rng.randint(1, 9):032x}"
        if n % 4 < 2:
            level, number = rng.choice([("INFO", 9), ("INFO", 9), ("WARN", 13), ("ERROR", 17), ("FATAL", 21)])
            body = " ".join(rng.sample(_WORDS, 3)) + f" took {rng.randrange(500)} ms"
            telemetry.log(resource, at, body, level, attributes, trace)
            row.update(body=body, severity_text=level, severity_number=number, trace_id=trace)
        elif n % 4 == 2:
            name, ms = rng.choice(["GET /a", "SELECT"]), rng.randrange(1, 900)
            telemetry.span(resource, at - ms / 1000, ms, name, trace, f"{n:016x}", attributes=attributes)
            row.update(span_name=name, trace_id=trace, start_time=iso(at - ms / 1000), end_time=iso(at))
        else:
            name, value = rng.choice(["cpu", "memory"]), rng.randrange(-40, 400) / 4
            telemetry.gauge(resource, at, name, value, attributes)
            row.update(metric_name=name, value=value)
        rows.append(row)
    return telemetry, rows


# A grammar of well-typed standard KQL. `<name>` is one of the forms under that name; the first ones do not recurse.
_LEAVES = {
    "long": ["severity_number", "tolong(attributes.code)", "tolong(attributes['n'])", "3", "17", "-7", "200"],
    "real": ["value", "toreal(attributes.code)", "2.5", "((end_time - start_time) / 1ms)"],
    "string": ["tostring(body)", "<label>", "tostring(attributes.route)", "<word>"],
    "bool": [
        *("isnotnull(end_time)", "isnotnull(body)", "isnull(value)", "isnotempty(metric_name)", "isempty(span_name)"),
        *("severity_number >= 17", "severity_text == 'WARN'", "metric_name in ('cpu', 'disk')"),
        *("resource['service.name'] == 'api'", "resource['service.name'] != 'db'", "tobool(attributes.cached)"),
        *("timestamp <order> <moment>", "timestamp between (<moment> .. <moment>)", f"trace_id == '{3:032x}'"),
    ],
    "label": [
        *("tostring(resource['service.name'])", "tostring(resource['host.name'])"),
        *("tostring(severity_text)", "tostring(span_name)", "tostring(metric_name)"),
    ],
    "word": [f'"{word}"' for word in (*_WORDS, "POOL", "time", "conn", "10.0.1.2", "%", "_", "éco", "API", "ms", "/a")],
    "order": ["<", "<=", ">", ">="],
    "moment": [f"datetime({iso(seconds)})" for seconds in (0, 500, 1234.5, 2400, 3599)],
    "direction": ["asc", "desc"],
    "width": ["10s", "7m", "1h"],
    "text_test": [
        *("==", "!=", "=~", "!~", "contains", "!contains", "contains_cs", "has", "!has", "has_cs"),
        *("startswith", "!startswith", "endswith", "endswith_cs"),
    ],
    "key": ["<label>", "<label>", "bin(timestamp, <width>)", "bin(timestamp, <width>)", "<long>", "<bool>", "<string>"],
    "aggregate": [
        *("count()", "count()", "countif(<bool>)", "min(timestamp)", "max(timestamp)", "dcount(<label>)"),
        *("sum(<long>)", "sum(<real>)", "avg(<real>)", "min(<long>)", "max(<real>)", "sumif(<long>, <bool>)"),
        *("percentile(<long>, 95)", "percentile(<real>, 50)", "stdev(<real>)", "make_set(<label>)"),
    ],
    "filter": ["", "| where <bool>", "| where <bool>", "| where <bool> | where <bool> and <bool>"],
    "shape": [
        "| summarize a = <aggregate>, b = <aggregate>",
        "| summarize a = <aggregate> by k = <key>",
        "| summarize a = <aggregate>, b = <aggregate> by k = <key>, j = <key>",
        "| summarize a = count(), b = min(timestamp), c = max(timestamp) by k = <label>, bin(timestamp, <width>)",
        "| summarize n = count() by k = <label>, j = <key> | where n > 2 | summarize sum(n), max(n), count() by k",
        "| project timestamp, a = <long>, b = <string>, c = <bool>, d = <real>",
        "| extend a = <long> | extend b = a + <long> | where b > 10 | project timestamp, a, b",
        "| extend a = <real> | top 7 by timestamp desc | where <bool> | project timestamp, a",
        "| extend a = <long> | sort by a asc, timestamp desc | take 9 | project a, timestamp",
        "| project a = <string>, b = <long> | distinct a, b | project-rename c = a | project-away b",
        "| sort by timestamp <direction>, <long> | take 6 | project timestamp",
        "| count",
        "| mv-expand k = split(<string>, ' ') | summarize count() by tostring(k)",
        "| parse tostring(body) with * ' took ' ms:long ' ' unit | project timestamp, ms, unit",
        "| summarize arg_max(timestamp, severity_number) by k = <label>",
        "| project k = <long>, value | join kind=<join> (default <filter> | summarize count() by k = <long>) on k",
    ],
    "join": ["inner", "leftouter", "rightouter", "leftsemi", "leftanti", "rightsemi", "rightanti"],
}
_BRANCHES = {
    "long": [
        *("(<long> + <long>)", "(<long> * <long>)", "(<long> / 7)", "(<long> % 5)", "bin(<long>, 10)", "abs(<long>)"),
        *("strlen(<string>)", "iff(<bool>, <long>, <long>)", "coalesce(<long>, <long>)", "indexof(<string>, 'o')"),
        *("tolong(extract('(\\\\d+) ms', 1, <string>))", "array_length(split(<string>, ' '))"),
    ],
    "real": ["(<real> * <long>)", "(<real> - <real>)", "(<real> / 4)", "toreal(<long>)", "iff(<bool>, <real>, <real>)"],
    "string": [
        *("tolower(<string>)", "toupper(<string>)", "strcat(<string>, '-', <long>)", "substring(<string>, 2, 6)"),
        *("replace_string(<string>, 'o', '0')", "case(<bool>, 'x', <bool>, <string>, 'z')", "tostring(<long>)"),
        *("coalesce(<string>, <string>)", "tostring(split(<string>, ' ')[1])"),
    ],
    "bool": [
        *("(<bool> and <bool>)", "(<bool> or <bool>)", "not(<bool>)", "<long> <order> <long>", "<real> <order> <long>"),
        *("<long> == <long>", "<long> != <long>", "<long> in (17, 200)", "<long> !in (9, 404)", "isnull(<long>)"),
        *("<long> between (9 .. 200)", "<string> <text_test> <word>", "<string> <text_test> <word>"),
        *("<string> in~ ('API', 'warn')", "<string> matches regex '[a-z]+ [0-9]{3} '"),
    ],
}


def random_query(rng):
    def expand(form, depth):
        first, *rest = form.split("<")
        for piece in rest:
            name, closed, after = piece.partition(">")
            if not closed:  # the operator itself
                first += "<" + piece
                continue
            deeper = name in _BRANCHES and depth < 4 and rng.random() < 0.45
            first += expand(rng.choice((_BRANCHES if deeper else _LEAVES)[name]), depth + 1) + after
        return first

    return expand("default <filter> <shape>", 0)
