"""Courses of a share, sampled 96 times. A time is a sample's number."""

import math
from itertools import accumulate
from random import Random

import pytest

from _berserk_mcp.changes.trend import Outlook, trend
from _berserk_mcp.telemetry.model import Point

STEP = 10**9


def heading(shape, noise=0.0, seed=0):
    random = Random(seed)
    return trend([Point(n * STEP, shape(n) + random.gauss(0, noise)) for n in range(96)])


RISING = {
    "straight": (lambda n: 0.5 + 0.002 * n, 250),
    "a leak that began lately": (lambda n: 0.3 + 0.01 * max(0, n - 75), 145),
    "faster than it was": (lambda n: 0.2 + 0.001 * n + 0.007 * max(0, n - 60), 152.5),
    "after a clean-up": (lambda n: 0.6 + 0.004 * n - 0.5 * (n >= 60), 225),
    "with a passing spike": (lambda n: 0.5 + 0.002 * n + 0.2 * (n in (91, 92)), 250),
    "in batches": (lambda n: 0.5 + 0.024 * (n // 12), 256),
    "each clean-up leaves more": (lambda n: 0.2 + 0.003 * n + 0.01 * (n % 16), 217),
    "the clean-up has stopped": (lambda n: 0.2 + 0.01 * (n % 16 if n < 48 else n - 48), 128),
    "killed when full": (lambda n: 0.2 + 0.02 * (n % 40), 120),
    "killed a moment ago": (lambda n: 0.2 + 0.025 * (n % 31), 125),
}
NOT_RISING = {
    "flat": (lambda n: 0.82, Outlook.STEADY),
    "a temporary file": (lambda n: 0.82 - 0.0001 * (n > 92), Outlook.STEADY),
    "falling": (lambda n: 0.8 - 0.002 * n, Outlook.STEADY),
    "one step": (lambda n: 0.4 + 0.2 * (n > 50), Outlook.STEADY),
    "one late step": (lambda n: 0.4 + 0.2 * (n > 88), Outlook.STEADY),
    "levelled off": (lambda n: 0.2 + 0.005 * min(n, 70), Outlook.STEADY),
    "day and night": (lambda n: 0.5 + 0.2 * math.sin((n - 90) / 8), Outlook.STEADY),
    "rotated": (lambda n: 0.3 + 0.01 * (n % 25), Outlook.CYCLING),
    "just cleaned": (lambda n: 0.5 + 0.004 * n - 0.5 * (n > 92), Outlook.FREED),
}


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("name", RISING)
def test_when_it_is_full(name, noise):
    shape, full_at = RISING[name]
    assert heading(shape, noise).full_at / STEP - 95 == pytest.approx(full_at - 95, rel=0.12)


@pytest.mark.parametrize("noise", [0, 0.002])
@pytest.mark.parametrize("name", NOT_RISING)
def test_no_date_without_a_steady_rise(name, noise):
    shape, course = NOT_RISING[name]
    assert heading(shape, noise)[::3] == (course, None)


def test_noise_is_no_trend_and_hides_none():
    assert [seed for seed in range(200) if heading(lambda n: 0.5, 0.05, seed).full_at] == []
    dates = [heading(lambda n: 0.3 + 0.003 * n, 0.03, seed).full_at for seed in range(100)]
    assert sum(bool(date) and 200 < date / STEP < 280 for date in dates) >= 90


def test_a_level_that_wanders_is_seldom_taken_for_a_trend():
    def walk(seed):
        random = Random(seed)
        return list(accumulate((random.gauss(0, 0.005) for _ in range(96)), initial=0.5)).__getitem__

    assert sum(bool(heading(walk(seed)).full_at) for seed in range(200)) <= 16


def test_full_since_when_and_too_few_samples():
    assert heading(lambda n: min(1, 0.5 + 0.01 * n))[::3] == (Outlook.FULL, 50 * STEP)
    assert trend([Point(n, 0.1 * n) for n in range(3)]).course is Outlook.UNKNOWN
