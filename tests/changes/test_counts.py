import random

import pytest

from _berserk_mcp.changes.counts import Course, Minutes, Volume, course, has_fallen_silent, has_slowed, surges, volume
from _berserk_mcp.core.windows import MINUTE, SECOND

MILLISECOND = SECOND // 1000


def course_of(counts, first=0, width=10 * SECOND):
    starts = range(first, first + len(counts) * width, width)
    return course(dict(zip(starts, counts)), starts)


def by_chance(rng, rate, buckets):
    counts = [0] * buckets
    for _ in range(int(buckets * rate)):
        counts[rng.randrange(buckets)] += 1
    return counts


@pytest.mark.parametrize(
    ("counts", "verdict"),
    [
        ([0] * 10 + [5] * 10, Course.NEW),
        ([2] * 10 + [50] + [2] * 9, Course.SURGING),
        ([2] * 45 + [8] * 45, Course.SURGING),  # no single bucket is beyond chance
        ([8] * 45 + [2] * 45, None),
        ([1000] * 45 + [1500] * 45, None),  # far beyond chance, but no clear multiple
        ([0, 0, 0, 9, 0] * 4, Course.ROUTINE),  # not new: it pauses for longer than it took to begin
        ([0, 9, 0, 0, 0] * 3 + [0, 90, 0, 0, 0], Course.SURGING),
        ([5] * 20, None),
        ([0] * 10 + [1] + [0] * 9, None),  # one line may always have come once in a while
        ([0] * 20, None),
        ([0, 0, 500], None),
    ],
)
def test_a_pattern_is_new_or_surging_whenever_it_runs_and_however_wide_the_buckets(counts, verdict):
    assert course_of(counts) == course_of(counts, 1_772_355_600 * SECOND, 360 * MINUTE) == verdict


@pytest.mark.parametrize("rate", [0.1, 0.3, 1, 5, 60])
def test_chance_alone_seldom_gives_a_pattern_a_course(rate):
    rng = random.Random(1)
    assert sum(course_of(by_chance(rng, rate, 90)) is not None for _ in range(100)) <= 2


@pytest.mark.parametrize(
    ("usual", "count", "is_surge"), [(0, 2, False), (0, 3, True), (10**7, 2 * 10**7, False), (10**7, 3 * 10**7, True)]
)
def test_a_surge_is_beyond_chance_and_a_clear_multiple(usual, count, is_surge):
    assert surges([usual] * 9 + [count]) == [False] * 9 + [is_surge]


@pytest.mark.parametrize(
    ("usual", "peak", "verdict"),
    [
        (1, 4, Volume.NORMAL),
        (1, 11, Volume.SPIKE),
        (5, 16, Volume.NORMAL),  # over three times the usual, but chance gives several such minutes a year
        (5, 25, Volume.SPIKE),
        (100, 290, Volume.NORMAL),
        (100, 310, Volume.SPIKE),
    ],
)
def test_a_spike_is_beyond_chance_and_a_clear_multiple(usual, peak, verdict):
    own = Minutes(0, 119 * MINUTE, 120, 119 * usual + peak, usual, usual, peak, usual)
    assert volume(own, 120, 60 * MINUTE) == (verdict, usual)


def test_a_few_minutes_show_no_usual_volume():
    assert volume(Minutes(0, 2 * MINUTE, 3, 502, 1, 1, 500, 0), 3, 0)[0] is Volume.UNKNOWN


@pytest.mark.parametrize(
    ("records", "quiet_minutes", "is_silent"), [(3601, 9, False), (3601, 11, True), (3, 120, False), (1, 999, False)]
)
def test_silence_is_measured_in_the_senders_own_gaps(records, quiet_minutes, is_silent):
    assert has_fallen_silent(records, 0, 60 * MINUTE, (60 + quiet_minutes) * MINUTE) is is_silent


@pytest.mark.parametrize(
    ("before", "after", "calls", "is_slower"),
    [(20, 900, 60, True), (20, 900, 5, False), (1, 9, 60, False), (400, 900, 60, False)],
)
def test_a_slowdown_needs_enough_calls_a_clear_multiple_and_more_than_jitter(before, after, calls, is_slower):
    assert has_slowed(before * MILLISECOND, after * MILLISECOND, calls) is is_slower
