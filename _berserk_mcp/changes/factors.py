"""Which values set some records apart from the rest?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..investigation.model import Factor
from ..telemetry.latencies import Bucket, percentile
from .statistics import surprise

_BEYOND_CHANCE = 3  # powers of ten; some hundreds of values are tried
_MOST_OF_THEM = 0.5
_SETS_APART = 0.3  # the least by which the share inside exceeds the share outside
LEAST_SHARE = 0.2  # of the records inside; a value that fewer have explains little
_MANY_TIMES = 3  # a share this many times the one outside stands out too, and so does such a step in duration
_FEWEST_SLOW, _MOST_SLOW = 5, 0.9  # calls, and their share of all
_UNFELT_MS = 5.0  # steps below this are nobody's slow request
_SLOWEST_TENTH = 0.9


class Tally(NamedTuple):
    """How many records have a field's value, inside the group and outside it."""

    field: str
    value: str
    inside: int
    outside: int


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


def factors_among_peers(tallies: Sequence[Tally], inside: int, outside: int) -> list[Factor]:
    """The same for records of mixed kinds, and for values that a lesser part of them has.

    `tallies` must cover all of a field's values. A value is judged among the records that have its field: if only the
    failing service logs a plan, its commonest plan is no factor.
    """
    totals: dict[str, tuple[int, int]] = {}
    for tally in tallies:
        with_field = totals.get(tally.field, (0, 0))
        totals[tally.field] = with_field[0] + tally.inside, with_field[1] + tally.outside
    found = []
    for tally in tallies:
        peers_inside, peers_outside = totals[tally.field]
        if not peers_outside or tally.inside < max(1, LEAST_SHARE * inside):
            continue
        share, usual = tally.inside / peers_inside, tally.outside / peers_outside
        evidence = surprise(tally.inside, peers_inside, tally.outside, peers_outside)
        if evidence >= _BEYOND_CHANCE and (share >= usual + _SETS_APART or share >= _MANY_TIMES * usual):
            found.append((-evidence, Factor(tally.field, tally.value, tally.inside / inside, tally.outside / outside)))
    return [factor for _, factor in sorted(found)]


def slow_from(buckets: Sequence[Bucket]) -> tuple[float, bool]:
    """The duration above which a call is slow, and whether the slow ones stand apart or are just the slowest tenth."""
    calls = sum(bucket.calls for bucket in buckets)
    cuts, quicker = [], 0
    for below, above in zip(buckets, buckets[1:]):
        quicker += below.calls
        if _FEWEST_SLOW <= calls - quicker <= _MOST_SLOW * calls:
            share = quicker / calls
            margin = min(share, 1 - share) / 4  # wide enough that a few calls inside a gap do not hide it
            step = percentile(buckets, share + margin) / max(percentile(buckets, share - margin), _UNFELT_MS)
            if step >= _MANY_TIMES:
                gap = above.shortest / max(below.longest, _UNFELT_MS)
                cuts.append((step * gap, (below.longest + above.shortest) / 2))
    return (max(cuts)[1], True) if cuts else (percentile(buckets, _SLOWEST_TENTH), False)
