"""Fitting an answer to its size. There is one way: of the drafts that can be made, take the fullest that fits.

Measure a value in the form that is sent, and say in the answer what was left out. Nothing here does I/O.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from .results import Json, compact, plain

T = TypeVar("T")

TEXT_BYTES = 10_000  # some clients cut a result at 10 KiB
ROOM = TEXT_BYTES - 900  # what is left for a result's fields, after the source, the window, notes and warnings


def size(value: Any, widths: Mapping[str, int] | None = None) -> int:
    """The bytes that a value takes as JSON, in a Result that has these widths."""
    return len(compact(plain(value, widths)).encode(errors="backslashreplace"))


def fit(
    draft: Callable[[int], T], most: int, room: float = ROOM, least: int = 1, measure: Callable[[T], int] = size
) -> T:
    """The fullest of `draft(least)` to `draft(most)` that fits, or else the barest. Drafts grow with their number."""
    whole = draft(most)
    if most <= least or measure(whole) <= room:
        return whole
    fitting, too_large = least, most
    while too_large - fitting > 1:
        middle = (fitting + too_large) // 2
        if measure(draft(middle)) <= room:
            fitting = middle
        else:
            too_large = middle
    return draft(fitting)


def leading(items: Sequence[T], room: float, measure: Callable[[Sequence[T]], int] = size) -> Sequence[T]:
    """The first items, as many as fit, and at least one."""
    return fit(lambda count: items[:count], len(items), room, measure=measure)


def trim(
    fields: Json,
    steps: Sequence[tuple[str, int]],
    room: int = ROOM,
    measure: Callable[[Json], int] = size,
    finish: Callable[[Json], Json] = dict,
) -> Json:
    """The fields and `truncated`, with items dropped from the ends of their lists until they fit.

    A step names a list and how many items it keeps at least. Steps are taken in order, and a list may have several.
    `finish` completes each draft before it is measured, for instance by removing the ids of dropped items.
    """
    drops = _drops(fields, steps)

    def draft(spared: int) -> Json:
        lengths = dict(drops[: len(drops) - spared])
        lists = {name: fields[name][:length] for name, length in lengths.items()}
        return finish({**fields, **lists, "truncated": bool(lists or fields.get("truncated"))})

    return fit(draft, len(drops), room, least=0, measure=measure)


def _drops(fields: Json, steps: Sequence[tuple[str, int]]) -> list[tuple[str, int]]:
    """Each item that may go, in turn, as its list and the length that this is left with."""
    lengths = {name: len(fields[name]) for name, _ in steps}
    drops = []
    for name, least in steps:
        while lengths[name] > least:
            lengths[name] -= 1
            drops.append((name, lengths[name]))
    return drops
