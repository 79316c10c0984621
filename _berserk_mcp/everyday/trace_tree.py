"""One trace's spans as a tree, and the part of a large tree that tells most. No I/O."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ..core.fitting import fit
from ..core.replies import Row
from ..core.results import plain, rounded
from .operations import MANY_REPEATS, plain_statement

_FEWEST_FOLDED = 3
_OUTLIER = 10  # times the median of its like, from which a span keeps its own row


class Repeated(NamedTuple):
    parent: Row
    call: str
    times: int
    total_ms: float


def as_tree(spans: list[Row]) -> list[Row]:
    """Each span after its parent, and siblings in the order that they started."""
    spans = sorted(spans, key=lambda span: span["started"] or 0)
    by_id = {span["span_id"] or place: span for place, span in enumerate(spans)}  # a span sent twice counts once
    children: dict[object, list[object]] = {}
    for key, span in by_id.items():
        children.setdefault(span["parent_span_id"] if span["parent_span_id"] in by_id else None, []).append(key)
    rows: dict[object, Row] = {}
    # All spans follow the roots, so that one whose parents form a loop is still shown.
    waiting = [(key, 0) for key in reversed([*children.get(None, []), *by_id])]
    while waiting:
        key, depth = waiting.pop()
        if key not in rows:
            span, below = by_id[key], [child for child in children.get(key, []) if child != key]
            rows[key] = {
                "depth": depth,
                "span_name": span["span_name"],
                "service": span["service"],
                "start_time": span["started"],
                "duration_ms": rounded(span["duration_ms"], 3),
                "self_ms": _self_ms(span, [by_id[child] for child in below]),
                "status_code": span["status"] or "UNSET",
                "span_id": span["span_id"],
                "parent_span_id": span["parent_span_id"],
                "repeats": None,
                **{name: span[name] for name in ("error", "http_status", "statement", "url")},
            }
            waiting += [(child, depth + 1) for child in reversed(below)]
    return list(rows.values())


def _self_ms(span: Row, children: list[Row]) -> float | None:
    """The time in which no child ran. Children may overlap, or outlast their parent."""
    if span["duration_ms"] is None or span["started"] is None:
        return None
    covered = reached = 0.0
    for child in children:
        if child["started"] is not None and child["duration_ms"] is not None:
            start = (child["started"] - span["started"]) / 1e6
            end = min(start + child["duration_ms"], span["duration_ms"])
            covered += max(0.0, end - max(start, reached))
            reached = max(reached, end)
    return rounded(span["duration_ms"] - covered, 3)


def most_repeated(tree: list[Row]) -> Repeated | None:
    """Of the statements and requests that one span sends again and again, the one that takes longest in all."""
    by_id = {span["span_id"]: span for span in tree if span["span_id"]}
    found = []
    for spans in _like_siblings(tree):
        parent, call = by_id.get(spans[0]["parent_span_id"]), _call_of(spans[0])
        if parent and call and len(spans) >= MANY_REPEATS:
            found.append(Repeated(parent, call, len(spans), _total(spans, "duration_ms")))
    return max(found, key=lambda each: each.total_ms, default=None)


def condensed(tree: list[Row], room: int, widths: Mapping[str, int]) -> list[Row]:
    """The whole tree if it fits in `room` bytes. Else repeats become one row, and then the quickest spans go."""

    def size(rows: list[Row]) -> int:
        cells = (cell for row in plain(rows, widths) for cell in row.values() if cell not in (None, ""))
        return sum(len(f" | {cell}".encode(errors="replace")) for cell in cells)

    if size(tree) <= room:
        return tree
    rows = _folded(tree)
    order = _most_telling_first(rows)
    return fit(lambda most: [rows[place] for place in sorted(order[:most])], len(rows), room, measure=size)


def _call_of(span: Row) -> str:
    """Its statement or URL without the values. Empty for a span that has neither."""
    if span["statement"]:
        return plain_statement(span["statement"])
    return re.sub(r"(?<=/)[^/:.]*\d[^/:.]*(?=/|$)", "{id}", span["url"].partition("?")[0])


def _like_siblings(spans: list[Row]) -> list[list[Row]]:
    groups = defaultdict(list)
    for span in spans:
        groups[span["parent_span_id"], span["service"], span["span_name"], _call_of(span)].append(span)
    return list(groups.values())


def _total(spans: list[Row], column: str) -> float:
    return float(round(sum(span[column] or 0 for span in spans), 3))


def _folded(tree: list[Row]) -> list[Row]:
    """Like siblings that have no children and went well become one row, in the place of the first."""
    parents = {span["parent_span_id"] for span in tree}
    leaves = [span for span in tree if span["span_id"] not in parents and span["status_code"] != "ERROR"]
    sums: dict[int, Row] = {}  # by the first's identity, since a span may lack an id
    folded: set[int] = set()
    for spans in _like_siblings(leaves):
        median = sorted(span["duration_ms"] or 0 for span in spans)[len(spans) // 2]
        usual = [span for span in spans if (span["duration_ms"] or 0) <= _OUTLIER * median]
        if len(usual) >= _FEWEST_FOLDED:
            totals = {column: _total(usual, column) for column in ("duration_ms", "self_ms")}
            sums[id(usual[0])] = {**usual[0], **totals, "repeats": len(usual)}
            folded.update(map(id, usual[1:]))
    return [sums.get(id(span), span) for span in tree if id(span) not in folded]


def _most_telling_first(rows: list[Row]) -> list[int]:
    """The rows' places, failed and long ones by turns so that neither kind crowds out the other. Parents lead."""
    parent_of: list[int | None] = []
    path: list[int] = []
    for place, row in enumerate(rows):
        del path[row["depth"] :]
        parent_of.append(path[-1] if path else None)
        path.append(place)
    longest = sorted(range(len(rows)), key=lambda place: -(rows[place]["self_ms"] or 0))
    failed = [place for place, row in enumerate(rows) if row["status_code"] == "ERROR"]
    failed.sort(key=lambda place: -rows[place]["depth"])
    order: dict[int, None] = {}
    for _, wanted in sorted([*enumerate(failed), *enumerate(longest)]):
        missing: list[int] = []
        step: int | None = wanted
        while step is not None and step not in order:
            missing.append(step)
            step = parent_of[step]
        order.update(dict.fromkeys(reversed(missing)))
    return list(order)
