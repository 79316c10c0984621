"""Which values set some records apart from the rest?"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from .statistics import surprise

_BEYOND_CHANCE = 3  # powers of ten; some hundreds of values are tried
_MOST_OF_THEM = 0.5
_SETS_APART = 0.3  # the least by which the share inside exceeds the share outside


class Tally(NamedTuple):
    """How many records have a field's value, inside the group and outside it."""

    field: str
    value: str
    inside: int
    outside: int


class Factor(NamedTuple):
    field: str
    value: str
    share_inside: float
    share_outside: float


def factors(tallies: Iterable[Tally], inside: int, outside: int) -> list[Factor]:
    """The most telling first. `inside` and `outside` count all the records."""
    found = []
    for tally in tallies if inside and outside else ():
        factor = Factor(tally.field, tally.value, tally.inside / inside, tally.outside / outside)
        evidence = surprise(tally.inside, inside, tally.outside, outside)
        stands_out = factor.share_inside >= max(_MOST_OF_THEM, factor.share_outside + _SETS_APART)
        if stands_out and evidence >= _BEYOND_CHANCE:
            found.append((-evidence, factor))
    return [factor for _, factor in sorted(found)]
