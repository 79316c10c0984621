"""What cannot be answered is refused, with the place and the cause. `^` marks the place."""

import random
import re
import signal

import pytest

from _berserk_mcp.kql import engine
from _berserk_mcp.kql.aggregates import AGGREGATES
from _berserk_mcp.kql.errors import KqlError
from _berserk_mcp.kql.functions import FUNCTIONS
from _berserk_mcp.kql.lexer import tokenize
from _berserk_mcp.kql.tabular import OPERATORS
from support.kql import random_query


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("^", "Expected the table 'default'"),
        ("^logs | take 1", "'logs' is not a table"),
        ("^let x = 1; default", "'let' is not a table or a supported statement"),
        ("default; ^default", "the end of the query"),
        ("default | ^sumarize count()", "Did you mean 'summarize'"),
        ("default | ^mv-apply x on (take 1)", "'mv-apply' is unknown or not supported"),
        ("default | extend ^series_outliers(body)", "'series_outliers' is unknown or not supported"),
        ("default | where value ^= 1", "Compare with '=='"),
        ("default | where value > 1 ^AND value < 2", "lower case"),
        ("default | where body == ^null", "isnull()"),
        ("default | where trace_id in (default ^| project trace_id)", "kind=leftsemi"),
        ("default | extend ^extract_json('$..a', body)", "The path must be"),
        ("default | where ^value", "Expected a bool"),
        ("default | where severity_number ^== '17'", "Cannot compare a long with a string"),
        ("default | where duration ^> 1000", "such as 5s"),
        ("default | where attributes.at ^> ago(1h)", "todatetime()"),
        ("default | where timestamp > ^datetime(2026-13-01)", "Cannot read '2026-13-01'"),
        ("default | where ^count() > 1", "only in summarize"),
        ("default | where body ^matches regex '('", "Cannot read the regular expression"),
        ("default | where body ^matches regex 'a(?=b)'", "no look-around"),
        ("default | extend ^extract('(a)', 2, body)", "no group 2"),
        ("default | extend ^substring(body)", "substring(): Expected the arguments (text, long, long?)"),
        ("default | extend ^iff(true, 1, 'a')", "one type"),
        ("default | extend span_name^.x", "parse_json()"),
        ("default | sort by ^duration", "Cannot sort by a dynamic value. Wrap it in totimespan()"),
        ("default | top 3 by attributes^.code", "Cannot sort by a dynamic"),
        ("default | summarize count() by resource^['host.name']", "Cannot group by a dynamic"),
        ("default | extend h = resource['host.name'] | summarize count() by ^h", "Cannot group by a dynamic"),
        ("default | summarize count() by ^service", "resource['service.name']"),
        ("default | sort by ^Timestamp", "Did you mean 'timestamp'"),
        ("default | summarize percentile(^duration, 95)", "percentile of a dynamic"),
        ("default | summarize ^percentile(value, 101)", "from 0 to 100"),
        ("default | summarize ^arg_max(timestamp, *)", "two arguments"),
        ("default | summarize ^body", "inside an aggregate"),
        ("default | summarize ^otel_rate(value)", "$raw"),
        ("default | summarize n = count(), ^n = sum(value)", "Two columns are named 'n'"),
        ("default | project value | where ^body has 'x'", "Unknown column 'body'"),
        ("default | project-away body | where ^body has 'x'", "Unknown column 'body'"),
        ("default | take ^-1", "a whole number"),
        ("default | join kind=^fullouter (default) on trace_id", "a supported kind"),
        ("default | parse body with 'a' ^b *", "Nothing says where 'b' ends"),
        ("default | mv-expand ^span_name", "dynamic array"),
    ],
)
def test_refusals(shop, marked, words):
    error = shop.error(marked.replace("^", ""))
    assert error.position == marked.index("^")
    assert words in error.message


def test_the_description_points_at_the_place(shop):
    kql = "default\n| where nope(1)"
    lines = shop.error(kql).describe(kql).splitlines()
    assert lines[0].startswith("line 2, column 9: The function 'nope'")
    assert lines[1:] == ["  | where nope(1)", "          ^"]


@pytest.mark.parametrize(
    ("kql", "words"),
    [
        ("print " + "1 + " * 70 + "1", "64 levels"),
        ("print " + "- " * 3000 + "1", "64 levels"),
        ("default" + " | count" * 201, "200 steps"),
        ("default | summarize sum(9223372036854775807)", "too large for a long"),
        ("default | make-series count() on timestamp step 1tick", "points in a series"),
        (
            "default | extend a = value" + "".join(f", a{'a' * n}a = a{'a' * n} + a{'a' * n}" for n in range(30)),
            "too complex",
        ),
    ],
    ids=range(6),
)
def test_limits(shop, kql, words):
    assert words in shop.error(kql).message


def test_a_huge_result_is_refused(shop, monkeypatch):
    monkeypatch.setattr(engine, "MAX_RESULT_BYTES", 50)
    assert "over the limit" in shop.error("default | project body").message


@pytest.mark.parametrize(
    "kql",
    [
        "default | extend k = 1" + " | join kind=inner (default | project k = 1) on k | project k" * 12 + " | count",
        f"print '{'a' * 60}!' matches regex '^(a+)+$'",
    ],
    ids=["join", "regex"],
)
def test_a_runaway_query_is_stopped(shop, kql):
    if "regex" in kql and not hasattr(signal, "setitimer"):
        pytest.skip("here only the end of the process stops a regular expression")
    assert "stopped after 0.05 s" in shop.error(kql, timeout=0.05).message
    assert shop.rows("default | count") == [[11]]


def survives(shop, kql):
    """Whether it is answered. Anything but rows or a KqlError fails the test."""
    try:
        shop.result(kql, timeout=5)
    except KqlError as error:
        assert "stopped" not in error.message, kql
        return not error.describe(kql)
    except Exception as error:
        pytest.fail(f"{error!r} from {kql}")
    return True


ODD_VALUES = [
    *("0", "-1", "2", "50", "9223372036854775807", "(-9223372036854775807 - 1)", "1e308", "real(-inf)", "0.5", "true"),
    *(
        "''",
        "'a'",
        "'day'",
        "'(\\\\w)'",
        "'\\t'",
        "'1e999'",
        "'[1e999]'",
        "'9999-01-01'",
        "'²'",
        "1tick",
        "-5d",
        "99999d",
    ),
    *("long(null)", "real(null)", "datetime(null)", "timespan(null)", "dynamic(null)", "string(null)", "bool(null)"),
    *("datetime(2261-12-31)", "datetime(1678-01-01)", "(now() + 999999d)", "(9223372036854775807 * 4)", "typeof(long)"),
    *(
        "dynamic([1, 'a', null, [2], {'a': 1}])",
        "dynamic({'a': 1})",
        "dynamic([])",
        "dynamic([1e308, -1e308])",
        "nothing",
    ),
    *("timestamp", "body", "duration", "value", "attributes", "attributes.code", "resource", "severity_text", "$raw"),
]


@pytest.mark.parametrize("seed", range(3))
def test_no_argument_breaks_a_function(shop, seed):
    rng, answered = random.Random(seed), 0
    for name in [*FUNCTIONS, *AGGREGATES] * 8:
        call = f"{name}({', '.join(rng.choices(ODD_VALUES, k=rng.choice([1, 1, 2, 2, 3])))})"
        answered += survives(shop, f"default | {'summarize' if name in AGGREGATES else 'project'} {call}")
    assert answered > 100


@pytest.mark.parametrize("seed", range(3))
def test_no_mutation_of_a_query_breaks_the_engine(shop, seed):
    rng, answered = random.Random(seed), 0
    words = [*OPERATORS, *ODD_VALUES, *re.findall(r"\S+", "| ( ) [ ] , . .. = == * - : ; by on in has with ' \\ \0 é")]
    for _ in range(500):
        parts = [token.text for token in tokenize(random_query(rng))]
        at = rng.randrange(len(parts))
        parts[at : at + rng.randrange(3)] = rng.choices(rng.choice([words, parts, ODD_VALUES]), k=rng.randrange(2))
        answered += survives(shop, " ".join(parts).replace(" - ", "-"))
    assert answered > 50


def test_an_unknown_field_is_not_taken_for_one_that_only_rhymes(shop):
    ((_, rhyme), (_, slip)) = shop.result("default | project service_name, severity").warnings
    assert "resource['service.name']" in rhyme and "Did you mean 'severity_text'" in slip
