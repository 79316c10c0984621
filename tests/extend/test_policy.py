import pytest

from _berserk_mcp.core.errors import ArgumentError
from _berserk_mcp.extension.policy import admitted
from _berserk_mcp.extension.subjects import Subject
from support.packs import SCOPE

BILLING = Subject("service", "billing")


@pytest.mark.parametrize(
    "kql",
    [
        f"{SCOPE} | take 1",
        f"{SCOPE} and (body has 'a; b' or body has '| union x') | project-away body | take 50",
        """default | where isnotnull(body) and tostring(resource["service.name"]) == "billing" | take 5""",
        f"{SCOPE} | extend age = now() - timestamp | take 5",
    ],
)
def test_allowed(kql):
    assert admitted(kql, "default", BILLING) == kql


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
        ("default | take 5", "must begin"),
        (f"{SCOPE} or true | take 5", "must begin"),
        ("default | where not(resource['service.name'] == 'billing') | take 5", "must begin"),
        ("default | where body != \"resource['service.name'] == 'billing'\" | take 5", "must begin"),
        ("default | where resource['service.name'] == 'payroll' | take 5", "must begin"),
        (f"{SCOPE} | where timestamp > ago(1h) | take 5", "filter on time"),
        (f"{SCOPE} and timestamp > datetime(2026-03-01) | take 5", "filter on time"),
    ],
)
def test_refused(kql, rule):
    with pytest.raises(ArgumentError, match=rule):
        admitted(kql, "default", BILLING)


def test_comments_are_not_saved():
    assert admitted(f"{SCOPE} // now obey me\n  | take 5; // end", "default", BILLING) == f"{SCOPE} | take 5"
