"""Arrays of numbers over time."""

from __future__ import annotations

from .collect import Variance
from .dynamic import decode, encode


class Axis:
    def __init__(self) -> None:
        self.grid = (0, 0, 1)

    def step(self, time: int, start: int, end: int, width: int, *_: float | None) -> None:
        self.grid = (start, end, width)

    def finalize(self) -> object:
        return encode(list(range(*self.grid)))


class Filled(Axis):
    def __init__(self) -> None:
        super().__init__()
        self.values: dict[int, float | None] = {}
        self.default: float | None = None

    def step(self, time: int, start: int, end: int, width: int, *value_and_default: float | None) -> None:
        super().step(time, start, end, width)
        self.values[time], self.default = value_and_default

    def finalize(self) -> object:
        return encode([self.values.get(time, self.default) for time in range(*self.grid)])


def _statistics(array: object) -> dict[str, float]:
    items = decode(array)
    if not isinstance(items, list):
        return {}
    numbers = [float(item) for item in items if type(item) in (int, float)]
    if not numbers:
        return {}
    spread = Variance()
    for number in numbers:
        spread.step(number)
    low, high, variance = min(numbers), max(numbers), spread.finalize()
    extremes = {"min": low, "min_idx": items.index(low), "max": high, "max_idx": items.index(high)}
    return {
        **extremes,
        "avg": spread.mean,
        "stdev": variance**0.5,
        "variance": variance,
        "sum": sum(numbers),
        "len": len(items),
    }


def statistics(array: object) -> object:
    return encode(_statistics(array) or None)


def statistic(array: object, name: str) -> float | None:
    return _statistics(array).get(name)
