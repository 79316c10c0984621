"""The spans that run inside some others. No attested KQL can follow parents, so that is done here, for a sample."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_SPAN, literal, one_of
from ..core.windows import Window
from .operations import WITH_PLAIN_NAME

_MOST_TOPS = 50
_MOST_LINKS = 20_000
_MOST_IDS = 1000  # they go into a query, at 20 bytes each


class Subtrees(NamedTuple):
    spans: str  # KQL that is true of the tops and all under them
    tops: int
    is_sample: bool  # there are more spans of that name
    is_cut: bool  # the traces are so large that some spans under the tops are missing


def subtrees(ctx: Context, window: Window, name: str) -> Subtrees | None:
    """Under the newest spans that have `name` as their name, or if there are none, in it."""
    for operator in ("=~", "contains"):
        pipeline = f"""
            | where {IS_SPAN} {WITH_PLAIN_NAME}
            | where plain_name {operator} {literal(name)} or tostring(span_name) {operator} {literal(name)}
            | project timestamp, trace = tostring(trace_id), span = tostring(span_id)
            | sort by timestamp desc"""
        tops = ctx.query(pipeline, window, _MOST_TOPS)
        if tops.rows:
            break
    else:
        return None
    in_traces = f"{IS_SPAN} and {one_of('trace_id', sorted({row['trace'] for row in tops.rows}))}"
    links = ctx.query(
        f"| where {in_traces} | project span = tostring(span_id), parent = tostring(parent_span_id)",
        window,
        _MOST_LINKS,
    )
    children = defaultdict(list)
    for row in links.rows:
        children[row["parent"]].append(row["span"])
    taken: list[str] = []
    parents: dict[str, None] = {}
    for row in tops.rows:
        more = parents | _parents_from(row["span"], children)
        if taken and len(more) > _MOST_IDS:
            break
        taken.append(row["span"])
        parents = more
    is_under = one_of("tostring(parent_span_id)", list(parents)[:_MOST_IDS])
    spans = f"({in_traces} and ({one_of('tostring(span_id)', taken)} or {is_under}))"
    is_sample = tops.truncated or len(taken) < len(tops.rows)
    return Subtrees(spans, len(taken), is_sample, links.truncated or len(parents) > _MOST_IDS)


def _parents_from(top: str, children: Mapping[str, Iterable[str]]) -> dict[str, None]:
    """The span, and those under it that have children."""
    found: dict[str, None] = {top: None}
    waiting = [top]
    while waiting:
        for child in children.get(waiting.pop(), ()):
            if child in children and child not in found:
                found[child] = None
                waiting.append(child)
    return found
