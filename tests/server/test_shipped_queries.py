"""No Berserk cluster is at hand, so shipped queries keep to the forms that its makers use or that have run on one."""

import pytest

import berserk_mcp
from support.shipped import shipped_queries, trials, unattested

NO_FIXED_QUERY = """
    list_saved run_saved save_query discovery_status run_discovery_worker review_generated
    start_investigation submit_evidence get_investigation_status finish_investigation list_investigations
"""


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
