"""sre_service_health and sre_error_rate, on ten minutes in which each service has one thing happen to it."""

import pytest

from support.otlp import Telemetry, iso
from support.product import Product

END, ONSET = 600, 480
WINDOW = {"since": iso(0), "until": iso(END)}
# Service: whether the request of each second fails.
FAILS = {
    "calm": lambda at: at % 100 == 7,
    "quiet-failure": lambda at: at >= ONSET and at % 7 < 3,
    "all-fail": lambda at: at >= ONSET,
    "always-bad": lambda at: at % 4 == 0,
    "blip": lambda at: 200 <= at < 240,
    "easing": lambda at: 200 <= at < 300 or (at >= 300 and at % 6 == 0),
    "relapse": lambda at: 100 <= at < 200 or (at >= 540 and at % 3 == 0),
}


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    data = Telemetry()
    for at in range(END):
        for number, (service, fails) in enumerate(FAILS.items(), 1):
            data.span(service, at, 20, "GET /", f"{number:08x}{at:024x}", f"{at + 1:016x}", failed=fails(at))
        data.span("slowed", at, 700 if at >= END - 40 else 20, "GET /", f"a{at:031x}", f"{at + 1:016x}")
        if at < END - 40:
            data.span("killed", at, 20, "GET /", f"b{at:031x}", f"{at + 1:016x}")
            data.gauge("killed", at, "process.threads", 4)
        refused = at >= ONSET and "ConnectionError: Connection refused"
        call = {"failed": refused, "kind": 3, "attributes": {"db.system": "redis"}}
        data.span("caller", at, 2, "GET", f"c{at:031x}", f"{at + 1:016x}", **call)
        if at % 10 == 0:
            data.log("worker", at, "job done", "ERROR" if at % 70 < 30 else "INFO")
        data.log("proxy", at, f'"GET /a HTTP/1.1" {502 if at >= ONSET and at % 5 == 0 else 200}')
    data.log("postgresql", 100, "checkpoint complete")
    data.log("postgresql", ONSET, "received fast shutdown request")
    data.log("postgresql", ONSET + 1, "database system is shut down")
    home = tmp_path_factory.mktemp("home")
    return Product(home).on(data.write(home / "system.jsonl"))


@pytest.mark.parametrize(
    ("service", "verdict", "said"),
    [
        ("calm", "ok", "1.0% of its 600 requests failed"),
        ("quiet-failure", "investigate", "that is rising"),
        ("blip", "recovered", "100.0% at the worst"),
        ("slowed", "investigate", "700 ms"),
        ("killed", "silent", "fell silent"),
        ("postgresql", "down", "it was shut down"),
        ("redis", "investigate", "calls from caller to it are refused"),
    ],
)
def test_health_is_judged_against_the_services_own_past(system, service, verdict, said):
    result = system.call("sre_service_health", service=service, **WINDOW)
    assert result["rows"][0]["verdict"] == verdict and said in " ".join(result["notes"])


def test_the_error_rate_judges_shares_and_says_which_way_they_go(system):
    services = {row["service"]: row for row in system.call("sre_error_rate", **WINDOW)["services"]}
    assert {name: (row["verdict"], row["trend"]) for name, row in services.items()} == {
        "all-fail": ("page", "rising"),
        "quiet-failure": ("investigate", "rising"),
        "proxy": ("investigate", "rising"),
        "relapse": ("investigate", "rising"),
        "always-bad": ("investigate", "steady"),
        "worker": ("investigate", "steady"),
        "easing": ("investigate", "falling"),
        "blip": ("recovered", "recovered"),
        "calm": ("ok", "steady"),
    }
    assert next(iter(services)) == "all-fail"
    assert [services["all-fail"][name] for name in ("error_share", "error_share_now")] == [0.2, 1]


def test_errors_that_end_with_the_service_are_no_recovery(product):
    data = Telemetry()
    for at in range(END):
        data.log("other", at, "fine")
        if at < 300:
            data.log("dying", at, "no memory" if at >= 240 else "fine", "ERROR" if at >= 240 else "INFO")
    user = product.on(data.write(product.home / "dying.jsonl"))
    assert user.call("sre_error_rate", **WINDOW)["services"][0]["verdict"] == "page"
    assert user.rows("sre_service_health", service="dying", **WINDOW)[0]["verdict"] == "page"


def test_the_last_minute_of_a_long_window_is_seen(product):
    data, end = Telemetry(), 4 * 3600
    for at in [*range(0, end - 900, 60), *range(end - 900, end, 2)]:
        data.log("other", at, "fine")
        if at < end - 60:
            data.log("killed", at, "fine")
    user = product.on(data.write(product.home / "long.jsonl"))
    assert user.rows("sre_service_health", service="killed")[0]["verdict"] == "silent"


def test_a_flood_of_errors_pages_unless_it_is_steady_and_the_work_goes_well(product):
    # Service: its error lines in each second, and whether that second's request fails, if it serves any.
    floods = {
        "noisy": (lambda at: 2, lambda at: False),
        "new-flood": (lambda at: 2 if at >= 120 else 0, lambda at: False),
        "failing-throughout": (lambda at: 2, lambda at: at % 4 == 0),
        "no-sign-of-work": (lambda at: 2, None),
    }
    data = Telemetry()
    for at in range(180):
        for number, (service, (errors, fails)) in enumerate(floods.items(), 1):
            for _ in range(errors(at)):
                data.log(service, at, "client is not connected", "ERROR")
            if fails:
                data.span(service, at, 20, "GET /", f"{number:08x}{at:024x}", f"{at + 1:016x}", failed=fails(at))
    services = product.on(data.write(product.home / "floods.jsonl")).call("sre_error_rate")["services"]
    expected = {**dict.fromkeys(floods, "page"), "noisy": "investigate"}
    assert {row["service"]: row["verdict"] for row in services} == expected
