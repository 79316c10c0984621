import random

import pytest

from _berserk_mcp.changes.counts import Stretch, Trend, levels


def trend_of(failures):
    return levels([Stretch(start, count, 20) for start, count in enumerate(failures)]).trend


@pytest.mark.parametrize(
    ("failures", "trend"),
    [
        ([1] * 40, Trend.STEADY),
        ([0] * 39 + [1], Trend.STEADY),
        ([0] * 38 + [10] * 2, Trend.RISING),
        ([0] * 10 + [20] * 10 + [4] * 20, Trend.FALLING),
        ([1] * 10 + [20] * 10 + [1] * 20, Trend.RECOVERED),
        ([20] * 10 + [0] * 30, Trend.RECOVERED),
        ([0] * 10 + [20] * 10 + [0] * 15 + [4] * 5, Trend.RISING),
        (([0] * 10 + [20] * 5) * 3 + [0] * 3, Trend.STEADY),  # it has paused for longer, and come back
    ],
)
def test_the_trend_at_the_end(failures, trend):
    assert trend_of(failures) is trend


def test_chance_is_seldom_a_trend():
    chance = random.Random(1)
    runs = [[sum(chance.random() < 0.02 for _ in range(20)) for _ in range(120)] for _ in range(200)]
    assert sum(trend_of(run) is not Trend.STEADY for run in runs) <= 4
