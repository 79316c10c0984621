import random

import pytest

from support.otlp import Telemetry


def factors(product, data, **arguments):
    answer = product.on(data.write(product.home / "otlp.jsonl")).call("common_factors", **arguments)
    return {(row["field"], row["value"]): row for row in answer["rows"]}, " ".join(answer["notes"])


def test_a_field_that_only_the_failing_service_has_is_judged_within_it(product):
    data, rng = Telemetry(), random.Random(1)
    for at in range(400):
        plan, shard = rng.choice(["free", "free", "free", "paid"]), rng.choice("abcd")
        failed = shard == "c" and rng.random() < 0.8
        keys = {"plan": plan, **({"attempt": "last"} if failed else {})}
        data.log("billing", at, f"charge done shard={shard}", "ERROR" if failed else "INFO", keys)
        data.log("mail", at, "sent")
        data.log("web", at, "served")
    found, notes = factors(product, data)
    assert list(found) == [("shard", "c"), ("service", "billing")] and "Only they have 'attempt'" in notes


def test_many_records_are_sampled_and_the_shares_hold(product):
    data, rng = Telemetry(), random.Random(2)
    for n in range(11_000):
        zone = rng.choice("abcde")
        data.log("app", n / 7, "done", "ERROR" if zone == "a" and rng.random() < 0.1 else "INFO", {"zone": zone})
    found, notes = factors(product, data)
    assert list(found) == [("zone", "a")] and "sample" in notes
    assert found["zone", "a"]["share_inside"] == 1 and 0.15 < found["zone", "a"]["share_outside"] < 0.22


def test_errors_that_strike_at_random_have_no_factor(product):
    data, rng = Telemetry(), random.Random(3)
    for at in range(600):
        keys = {"zone": rng.choice("abc"), "customer": f"c{rng.randrange(40)}"}
        data.log("app", at, "done", "ERROR" if rng.random() < 0.1 else "INFO", keys)
    found, notes = factors(product, data)
    assert found == {} and "beyond chance" in notes


@pytest.mark.parametrize(("bad", "versions"), [(("1.0", None), []), (("1.1",), ["1.1"])])
def test_a_version_is_a_factor_only_if_it_says_more_than_its_service(product, bad, versions):
    """Lines with no version are those that came by file."""
    data = Telemetry()
    for at in range(120):
        for version in dict.fromkeys(("1.0", None, *bad)):
            sender = {"service.name": "pay", "service.version": version} if version else "pay"
            data.log(sender, at, "charge", "ERROR" if version in bad and at % 2 else "INFO")
        for _ in range(8):
            data.log({"service.name": "web", "service.version": "7"}, at, "page")
    rows = product.on(data.write(product.home / "data.jsonl")).rows("common_factors")
    assert [row["value"] for row in rows if row["field"] == "service.version"] == versions
