import random

import pytest

from _berserk_mcp.core.windows import SECOND
from _berserk_mcp.logs.prescreen import Tally, bucket_width, fill, hot_spots, mark_anomalies

WIDTH = 10 * SECOND


def screened(*series, codes=()):
    """Each series is (level, service, lines in each 10-second bucket)."""
    tallies = [Tally(WIDTH * at, level, name, n) for level, name, counts in series for at, n in enumerate(counts) if n]
    buckets = fill(0, WIDTH * len(series[0][2]), WIDTH, tallies, codes)
    mark_anomalies(buckets)
    return buckets


def marked(buckets):
    return {bucket.start / SECOND: bucket.anomalies for bucket in buckets if bucket.anomalies}


@pytest.mark.parametrize(
    ("seconds", "width"), [(1, 10), (900, 10), (3600, 60), (86400, 1800), (7 * 86400, 7200), (365 * 86400, 4 * 86400)]
)
def test_buckets_widen_with_the_window(seconds, width):
    assert bucket_width(seconds * SECOND) == width * SECOND


def test_empty_buckets_are_kept_and_counts_add_up():
    tallies = [Tally(10, "info", "a", 5), Tally(10, "error", "a", 2), Tally(10, "error", "b", 1)]
    first, second, third = fill(7, 25, 10, tallies, [(10, "E100", 2)])
    assert [(each.start, each.lines) for each in (first, second, third)] == [(0, 0), (10, 8), (20, 0)]
    assert (second.levels, second.services) == ({"info": 5, "error": 3}, {"a": 7, "b": 1})
    assert second.error_codes == {"E100": 2}


def test_a_burst_is_marked_and_nothing_else():
    buckets = screened(("error", "a", [2, 1, 3, 2, 40, 55, 2, 0, 1, 2]))
    assert marked(buckets) == {40: {"errors"}, 50: {"errors"}}


def test_an_incident_that_fills_most_of_the_window_is_not_the_baseline():
    assert list(marked(screened(("error", "a", [1, 2, 1] + [20] * 7)))) == list(range(30, 100, 10))


def test_a_noisy_service_does_not_hide_a_quiet_one():
    buckets = screened(("error", "noisy", [500] * 8), ("error", "quiet", [0, 0, 0, 9, 0, 0, 0, 0]))
    assert {bucket.start / SECOND: bucket.troubled_services for bucket in buckets if bucket.anomalies} == {
        30: {"quiet"}
    }


def test_a_new_code_shows_among_steady_errors():
    assert marked(screened(("error", "a", [100] * 8), codes=[(5 * WIDTH, "E100", 12)])) == {50: {"error codes"}}


def test_floods_and_silences_but_not_the_partial_buckets_at_the_edges():
    assert marked(screened(("info", "a", [3, 100, 100, 0, 100, 900, 100, 100, 2]))) == {30: {"silence"}, 50: {"flood"}}


@pytest.mark.parametrize("rate", [0.3, 1, 5, 60])
def test_chance_alone_seldom_makes_an_anomaly(rate):
    rng, alarms = random.Random(1), 0
    for _ in range(100):
        counts = [0] * 90
        for _ in range(int(90 * rate)):
            counts[rng.randrange(90)] += 1
        alarms += bool(marked(screened(("error", "a", counts))))
    assert alarms <= 2


def test_too_few_buckets_give_no_verdict():
    assert marked(screened(("error", "a", [0, 0, 500]))) == {}


def test_near_runs_join_and_errors_rank_above_warnings():
    errors = [0] * 10 + [9, 0, 0, 7] + [0] * 6 + [30] + [0] * 9
    spots = hot_spots(screened(("error", "a", errors), ("warn", "a", [0, 0, 99] + [0] * 27)), WIDTH)
    found = [(spot.start / SECOND, spot.end / SECOND, spot.total("error"), spot.total("warn")) for spot in spots]
    assert found == [(200, 210, 30, 0), (100, 140, 16, 0), (20, 30, 0, 99)]
