"""The comparisons that every detector rests on."""

from random import Random

import pytest

from _berserk_mcp.changes.statistics import burst, climb, rise
from _berserk_mcp.telemetry.model import Coverage, Point


def series(values):
    return [Point(time, value) for time, value in enumerate(values)]


def test_a_rise_is_dated_and_sized():
    shift = rise(series([10, 11, 9, 10] * 5 + [10, 10, 50, 52, 48, 10, 10, 10]), 20)
    assert (shift.usual, shift.peak, shift.began, shift.ended) == (10, 50, 22, 25) and shift.certainty > 0.9


def test_a_lone_spike_is_no_rise_and_does_not_hide_one():
    assert rise(series([10] * 20 + [10, 900, 10, 10]), 20) is None
    assert rise(series([10] * 9 + [900] + [10] * 10 + [50, 50]), 20).certainty > 0.9


@pytest.mark.parametrize("seed", range(20))
def test_noise_is_neither_a_rise_nor_a_burst_nor_a_leak(seed):
    random = Random(seed)
    noise = series([random.lognormvariate(0, 0.3) for _ in range(100)])
    counts = [
        point for point in series([sum(random.random() < 0.02 for _ in range(50)) for _ in range(100)]) if point.value
    ]
    shift, spell, growth = rise(noise, 70), burst(counts, 70, Coverage(0, 100, 0, 1)), climb(noise)
    assert not shift or shift.certainty < 0.5
    assert not spell or spell.surprise < 2.5
    assert not growth or growth.certainty < 0.5


def test_a_leak_is_a_ramp_and_not_a_step_and_a_sawtooth_ends():
    assert climb(series(range(100, 160))).certainty > 0.8
    step, sawtooth = (
        climb(series([100 + n / 100 + 200 * (n > 30) for n in range(60)])),
        climb(series([*range(100, 120)] * 2 + [*range(99, 121)])),
    )
    assert step.certainty < 0.1 and sawtooth.ended == 20
