"""No Berserk cluster is at hand, so shipped queries keep to the forms that its makers use or that have run on one."""

import pytest

import berserk_mcp
from _berserk_mcp import doctor
from _berserk_mcp.core.results import Result
from _berserk_mcp.core.tools import Param, tool
from support.shipped import demo_context, shipped_queries, trials, unattested

RUN_WHAT_IS_STORED = {"run_saved", "run_discovery_worker"}  # and the doctor gives them empty stores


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
    querying = {each.name for each in berserk_mcp.TOOLS if each.doctor_calls or not each.keeps_to_own_files}
    untried = querying - {trial.name.split()[0] for trial in trials()} - RUN_WHAT_IS_STORED
    assert not untried, "give it doctor_calls that reach its queries, or if it has none, annotations for its own files"


def test_a_new_tools_required_arguments_are_filled_in_from_its_declaration():
    params = [
        Param("host", required=True),
        Param("unit", required=True, choices=("ms", "s")),
        Param("least", type="integer", required=True, bounds=(5, 9)),
        Param("service"),
    ]

    @tool("New", "New", "core", params, since="1h", doctor_calls={"": {}, "of one": {"service": "<service>"}})
    def new(ctx, host, unit, least, service, window):
        asked = f"{host} {unit} {least} {service}"
        return Result({"rows": ctx.query(f"| take 1 | project asked = '{asked}'", window).rows})

    ctx = demo_context()
    tried = doctor.try_tools(ctx, [new], doctor.short_window(ctx), doctor.Samples(service="checkout"))
    assert [(trial.name, trial.status, trial.queries[0].split("'")[1]) for trial in tried] == [
        ("new", "answered", "error ms 5 None"),
        ("new (of one)", "answered", "error ms 5 checkout"),
    ]
