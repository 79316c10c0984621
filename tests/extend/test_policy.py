import pytest

from _berserk_mcp.core.errors import ArgumentError
from _berserk_mcp.query_packs.policy import admitted, keeps_to
from _berserk_mcp.query_packs.subjects import Subject
from support.packs import SCOPE

BILLING = Subject("service", "billing")


@pytest.mark.parametrize(
    "kql",
    [
        f"{SCOPE} | take 1",
        f"{SCOPE} and (body has 'a; b' or body has '| union x') | project-away body | take 50",
        """default | where isnotnull(body) and tostring(resource["service.name"]) == "billing" | take 5""",
        "default | where isnotnull(body) | where resource['service.name'] == 'billing' | take 5",
        f"{SCOPE} | where timestamp > ago(1h) | take 5",
        f"{SCOPE} | extend age = now() - timestamp | take 5",
    ],
)
def test_allowed(kql):
    assert admitted(kql, "default") == kql and keeps_to(kql, BILLING)


@pytest.mark.parametrize(
    ("kql", "rule"),
    [
        (SCOPE, "must end in"),
        ("default", "must end in"),
        (f"{SCOPE} // | take 5", "must end in"),
        (f"{SCOPE} and body != '| take 5'", "must end in"),
        (f"{SCOPE} | take '5'", "must end in"),
        (f"{SCOPE} | take 0", "must end in"),
        (f"{SCOPE} | take 51", "must end in"),
        (f"{SCOPE} | take 5.0", "must end in"),
        (f"{SCOPE} | take 5 * 1000", "must end in"),
        (f"{SCOPE} | take 5 | mv-expand attributes", "must end in"),
        (f"{SCOPE} | take 1; {SCOPE} | take 1", "one statement"),
        (f"{SCOPE} | union secrets | take 5", "not allowed"),
        (f"{SCOPE} | fork (take 999) (count) | take 5", "one table"),
        (f"// {SCOPE}\nsecrets | take 5", "start at the table"),
        ("default_copy | take 5", "start at the table"),
        (".drop table default | take 5", "Commands are not run"),
        (f"{SCOPE} and body != '{'x' * 2000}' | take 5", "over 2000 characters"),
    ],
)
def test_refused(kql, rule):
    with pytest.raises(ArgumentError, match=rule):
        admitted(kql, "default")


@pytest.mark.parametrize(
    "stages",
    [
        "| take 5",
        "| where resource['service.name'] == 'billing' or true | take 5",
        "| where not(resource['service.name'] == 'billing') | take 5",
        "| where body != \"resource['service.name'] == 'billing'\" | take 5",
        "| where resource['service.name'] == 'payroll' | take 5",
        "| take 9 | where resource['service.name'] == 'billing' | take 5",
    ],
)
def test_queries_that_do_not_keep_to_their_source(stages):
    assert not keeps_to(f"default {stages}", BILLING)


def test_comments_are_not_saved():
    assert admitted(f"{SCOPE} // now obey me\n  | take 5; // end", "default") == f"{SCOPE} | take 5"
