"""log_gaps, on logs whose rhythm and holes are known."""

import gzip
import random

import pytest

from support.otlp import Telemetry, iso

MINUTE, HOUR, DAY = 60, 3600, 86400


def text_of(times):
    programs = ("sshd", "CRON", "sudo")
    return "".join(f"{iso(at)} gate {programs[n % 3]}[7]: session {n} opened\n" for n, at in enumerate(times))


def gaps_in(product, times):
    (product.home / "auth.log").write_text(text_of(times))
    return [(row["verdict"], row["from"], row["to"]) for row in product.on("auth.log").rows("log_gaps")]


def office_hours(days):
    """Every 20 minutes for eight hours a day, but on every sixth and seventh."""
    return [day * DAY + at for day in range(days) if day % 7 < 5 for at in range(0, 8 * HOUR + 1, 20 * MINUTE)]


def test_a_wiped_stretch_is_given_by_the_lines_around_it(product):
    times = [at for at in range(0, DAY, 5 * MINUTE) if not 7 * HOUR < at < 8 * HOUR]
    assert gaps_in(product, times) == [("hole", iso(7 * HOUR), iso(8 * HOUR))]


@pytest.mark.parametrize("days", [3, 4, 5])
def test_nights_are_no_holes(product, days):
    assert [verdict for verdict, *_ in gaps_in(product, office_hours(days))] == ["usual"]


def test_a_missing_afternoon_is_a_hole_though_every_night_is_longer(product):
    began, ended = 2 * DAY + 4 * HOUR, 2 * DAY + 7 * HOUR
    times = [at for at in office_hours(11) if not began < at < ended]
    assert ("hole", iso(began), iso(ended)) in gaps_in(product, times)


def test_a_silence_short_of_a_hole_is_shown_before_the_nights(product):
    began, ended = 2 * DAY + 4 * HOUR, 2 * DAY + 4 * HOUR + 40 * MINUTE
    times = [at for at in office_hours(5) if not began < at < ended]
    assert gaps_in(product, times) == [("long", iso(began), iso(ended))]


def test_lines_at_random_times_have_no_hole(product):
    rng = random.Random(3)
    for number in range(8):
        times = sorted(rng.randrange(6 * DAY) for _ in range(400))
        (product.home / f"host-{'abcdefgh'[number]}.log").write_text(text_of(times))
    rows = product.on(*sorted(product.home.glob("host-*.log"))).rows("log_gaps")
    assert len(rows) == 8 and {row["verdict"] for row in rows} <= {"usual", "long"}


def test_a_log_of_rare_bursts_is_not_judged(product):
    times = [start + at for start in (0, HOUR, 5 * DAY) for at in range(50)]
    assert gaps_in(product, times) == [("no rhythm", iso(HOUR + 49), iso(5 * DAY))]


def test_rotated_copies_are_one_log_and_a_lost_one_is_a_hole(product):
    (folder := product.home / "logs").mkdir()
    days = [text_of(range(day * DAY, (day + 1) * DAY, HOUR)) for day in range(4)]
    (folder / "auth.log.3.gz").write_bytes(gzip.compress(days[0].encode()))
    (folder / "auth.log.1").write_text(days[2])
    (folder / "auth.log").write_text(days[3])
    (folder / "mail.log").write_text(text_of(range(30, 4 * DAY, HOUR)))
    [row] = product.on(folder).rows("log_gaps", log="auth.log")
    assert (row["log"], row["lines"], row["first_seen"]) == ("logs/auth.log", 72, iso(0))
    assert (row["verdict"], row["from"], row["to"]) == ("hole", iso(23 * HOUR), iso(2 * DAY))


def test_a_service_that_falls_silent_has_stopped(product):
    data = Telemetry()
    for at in range(0, 600, 5):
        data.log("api", at, "served")
        if at <= 400:
            data.log("worker", at, "job done")
    system = product.on(data.write(product.home / "data.jsonl"))
    rows = system.rows("log_gaps")
    assert [(row["log"], row["verdict"]) for row in rows] == [("worker", "stopped"), ("api", "usual")]
    assert (rows[0]["from"], rows[0]["to"]) == (iso(400), None)
    assert "'nothing'" in system.call("log_gaps", log="nothing")["notes"][0]
