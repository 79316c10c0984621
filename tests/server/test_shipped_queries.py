"""No Berserk cluster is at hand, so shipped queries keep to the forms that its makers use or that have run on one."""

import pytest

import berserk_mcp
from _berserk_mcp.kql.lexer import tokenize
from support.shipped import shipped_queries, trials

OPERATORS = """
    where project extend summarize sort take tail mv-expand make-series fieldstats count getschema order top limit
    project-away annotate parse mv-apply search render print fork otel-log-stats trace-find
"""
FUNCTIONS = """
    count countif sum avg min max take_any otel_histogram_percentile rate deriv dcount percentile make_set make_list
    arg_max arg_min otel_rate otel_increase otel_delta otel_histogram_merge tostring toint isnull isnotnull isempty
    iff bin bin_auto ago substring strcat bag_keys extract_log_template series_decompose_anomalies todouble isnotempty
    strlen split series_fit_line series_fir tolong toreal totimespan todatetime toguid datetime dynamic now not case
    coalesce extract tolower parse_json gettype isfinite format_datetime log_template_hash log_template_regex
    series_outliers series_stats_dynamic series_max unixtime_nanoseconds_todatetime
"""
BEFORE_A_BRACKET = "where and or in between by"
INFIX = "and or in contains has hasprefix hassuffix between matches regex by asc desc"
NO_FIXED_QUERY = """
    list_saved run_saved save_query discovery_status run_discovery_worker review_generated
    start_investigation submit_evidence get_investigation_status finish_investigation
"""


def unattested(kql):
    tokens, found = tokenize(kql), set()
    for before, token, after in zip(tokens, tokens[1:], [*tokens[2:], tokens[0]]):
        rest = kql[token.position :]
        follows_a_value = before.kind in ("string", "number") or before.text in (")", "]")
        if before.text == "|":
            found |= {rest.split()[0]} - set(OPERATORS.split())
        elif token.kind == "name" and after.text == "(":
            found |= {token.text} - {*FUNCTIONS.split(), *BEFORE_A_BRACKET.split()}
        elif token.kind == "name" and (follows_a_value or after.kind == "string"):
            found |= {token.text} - set(INFIX.split())
        elif token.text in (";", "in~") or token.text[0] == "@" or (token.text[0] == "!" and token.text[1:2].isalpha()):
            found.add(token.text)
    return found


@pytest.mark.parametrize(
    ("kql", "form"),
    [
        ("default | distinct body", "distinct"),
        ("default | extend x = round(value)", "round"),
        ("default | where body startswith 'a'", "startswith"),
        ("default | where body !contains 'a'", "!contains"),
        ("default | where body in~ ('a')", "in~"),
        ("default | where body matches regex @'a'", "@'a'"),
    ],
)
def test_the_check_notices_other_forms(kql, form):
    assert unattested(kql) == {form}


def test_shipped_queries_use_only_attested_forms():
    assert {kql: forms for kql in shipped_queries() if (forms := unattested(kql))} == {}


def test_every_tool_with_a_fixed_query_is_tried_and_none_fails():
    assert [trial[:3] for trial in trials() if trial.status == "failed"] == []
    untried = {tool.name for tool in berserk_mcp.TOOLS} - {trial.name.split()[0] for trial in trials()}
    assert untried == set(NO_FIXED_QUERY.split())
