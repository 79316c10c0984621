"""The call graph as inline SVG, in columns from callers to callees.

An edge that skips a column gets a thin slot in it, so that it passes between the boxes and not behind them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Union
from unicodedata import east_asian_width

from .markup import Html, tag

Edge = tuple[str, str]
_Slot = Union[str, tuple[str, int]]  # a service, or a caller's edges on their way through a column

_BOX, _ROW, _THIN_ROW, _GAP, _CHARACTER = 26, 36, 12, 48, 7.3  # pixels
_LONGEST_NAME = 28
_SWEEPS = 4


def nearest_to(suspects: Sequence[str], edges: Sequence[Edge], most: int) -> list[str]:
    """The suspects, then the services by their distance from them, callers first."""
    callers, callees = _neighbours(edges)
    chosen = dict.fromkeys(suspects)
    for origin in [*suspects, *sorted({*callers, *callees}, key=lambda name: (-len(callees[name]), name))]:
        chosen.setdefault(origin)
        reached = list(chosen)
        for service in reached:
            fresh = [name for name in dict.fromkeys([*callers[service], *callees[service]]) if name not in chosen]
            chosen.update(dict.fromkeys(fresh))
            reached += fresh
            if len(chosen) >= most:
                return list(chosen)[:most]
    return list(chosen)


def draw(services: Sequence[str], edges: Sequence[Edge], ranks: Mapping[str, int]) -> Html:
    """`ranks` numbers the suspects from 1."""
    edges = [
        (caller, callee) for caller, callee in edges if caller in services and callee in services and caller != callee
    ]
    depth = _depths(services, edges)
    routes = {edge: _route(edge, depth) for edge in edges}
    columns = _ordered(services, routes.values(), depth)
    labels = {name: f"{ranks[name]}. {_cut(name)}" if name in ranks else _cut(name) for name in services}
    height = max(sum(map(_height, column)) for column in columns)
    places: dict[_Slot, tuple[int, int, int]] = {}  # left, right, middle
    left = 2
    for column in columns:
        right = left + 18 + round(_CHARACTER * max(_length(labels.get(str(slot), "")) for slot in column))
        y = (height - sum(map(_height, column))) // 2
        for slot in column:
            places[slot] = (left, right, y + _height(slot) // 2)
            y += _height(slot)
        left = right + _GAP
    parts = []
    for edge in sorted(edges, key=lambda edge: ranks.get(edge[1]) == 1):
        stops = [places[slot] for slot in routes[edge]]
        parts.append(_arrow(stops, depth[edge[0]] > depth[edge[1]], ranks.get(edge[1]) == 1))
    for name in services:
        start, end, y = places[name]
        box = tag("rect", x=start, y=y - _BOX // 2, width=end - start, height=_BOX, rx=6)
        text = tag("text", labels[name], class_="middle", x=(start + end) // 2, y=y + 4)
        kind = "service" if name not in ranks else "service first" if ranks[name] == 1 else "service suspect"
        parts.append(tag("g", tag("title", name), box, text, class_=kind))
    width = left - _GAP + 2
    described = "Calls: " + "; ".join(f"{caller} to {callee}" for caller, callee in edges)
    return tag(
        "svg", parts, width=width, height=height, viewBox=f"0 0 {width} {height}", role="img", aria_label=described
    )


def _neighbours(edges: Iterable[Edge]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    callers: dict[str, list[str]] = defaultdict(list)
    callees: dict[str, list[str]] = defaultdict(list)
    for caller, callee in edges:
        callers[callee].append(caller)
        callees[caller].append(callee)
    return callers, callees


def _depths(services: Sequence[str], edges: Sequence[Edge]) -> dict[str, int]:
    """Each service sits right of its callers. In a cycle, the one with the fewest callers still to place goes first."""
    callers, _ = _neighbours(edges)
    depth: dict[str, int] = {}
    waiting = sorted(services)
    while waiting:
        service = min(waiting, key=lambda name: sum(caller not in depth for caller in callers[name]))
        depth[service] = 1 + max((depth[caller] for caller in callers[service] if caller in depth), default=-1)
        for caller in callers[service]:
            if caller not in depth:  # it closes a cycle, and must not share the column
                callers[caller].append(service)
        waiting.remove(service)
    return depth


def _route(edge: Edge, depth: Mapping[str, int]) -> list[_Slot]:
    """From left to right."""
    first, last = sorted(edge, key=depth.__getitem__)
    return [first, *((first, column) for column in range(depth[first] + 1, depth[last])), last]


def _ordered(services: Sequence[str], routes: Iterable[list[_Slot]], depth: Mapping[str, int]) -> list[list[_Slot]]:
    """Moving each slot to the mean place of its neighbours, column by column, undoes most crossings."""
    before: dict[_Slot, list[_Slot]] = defaultdict(list)
    after: dict[_Slot, list[_Slot]] = defaultdict(list)
    for route in routes:
        for left, right in zip(route, route[1:]):
            before[right].append(left)
            after[left].append(right)
    columns: list[list[_Slot]] = [[] for _ in range(max(depth.values()) + 1)]
    for slot in dict.fromkeys([*sorted(services), *before]):
        columns[depth[slot] if isinstance(slot, str) else slot[1]].append(slot)
    place = {slot: n / len(column) for column in columns for n, slot in enumerate(column)}
    for neighbours, order in ((after, columns[::-1]), (before, columns)) * _SWEEPS:
        for column in order:
            pull = {slot: [place[each] for each in neighbours[slot] or [slot]] for slot in column}
            column[:] = sorted(column, key={slot: sum(each) / len(each) for slot, each in pull.items()}.__getitem__)
            place.update({slot: (n + 0.5) / len(column) for n, slot in enumerate(column)})
    return columns


def _arrow(stops: Sequence[tuple[int, int, int]], points_left: bool, is_hot: bool) -> Html:
    _, x, y = stops[0]
    head = f"M{x} {y}l7 -3.5v7z" if points_left else f"M{stops[-1][0]} {stops[-1][2]}l-7 -3.5v7z"
    shape = f"M{x} {y}"
    for place, (left, right, middle) in enumerate(stops[1:], 2):
        bend = (x + left - 6) // 2
        shape += f"C{bend} {y} {bend} {middle} {left - 6} {middle}H{right if place < len(stops) else left}"
        x, y = right, middle
    return tag("g", tag("path", d=shape), tag("path", class_="head", d=head), class_="call hot" if is_hot else "call")


def _height(slot: _Slot) -> int:
    return _ROW if isinstance(slot, str) else _THIN_ROW


def _cut(name: str) -> str:
    """Long names differ at either end."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _length(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
