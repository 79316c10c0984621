"""The sampled traces as trees of calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from .levels import ERROR
from .model import Peer, Span, SpanLog, Trace


class Call:
    """A span with its place in its trace."""

    __slots__ = ("callee", "children", "is_in_a_failure", "logs", "parent", "span", "trace_id")

    def __init__(self, trace_id: str, span: Span) -> None:
        self.trace_id = trace_id
        self.span = span
        self.parent: Call | None = None
        self.children: list[Call] = []
        self.logs: list[SpanLog] = []
        self.callee = ""  # the other component that this span does nothing but wait for
        self.is_in_a_failure = False  # it failed, a child did, or the request of its own service that it is a part of

    @property
    def went_wrong(self) -> bool:
        return self.span.failed or any(log.severity >= ERROR for log in self.logs)

    def own_time(self) -> int:
        """The time not spent in any child. Children may overlap, and one machine's clock need not match another's."""
        if not self.children:
            return self.span.duration
        covered, reached = 0, 0
        for child in self.children:
            end = child.span.start + child.span.duration
            covered += max(0, end - max(child.span.start, reached))
            reached = max(reached, end)
        return max(0, self.span.duration - covered)

    def ancestors(self) -> Iterator[Call]:
        call = self.parent
        while call is not None:
            yield call
            call = call.parent


def build_calls(traces: Sequence[Trace], resolve: Callable[[Peer], str]) -> list[Call]:
    """Every span that can be reached from a root, so ids that form a loop are left out."""
    peers = {peer: resolve(peer) for peer in sorted({span.peer for trace in traces for span in trace.spans})}
    calls: list[Call] = []
    for trace in traces:
        its_calls = _reachable(trace)
        has_failure = any(span.failed for span in trace.spans)
        for call in its_calls:
            call.callee = _callee(call, peers[call.span.peer])
            call.is_in_a_failure = has_failure and _is_in_a_failure(call)
        calls += its_calls
    return calls


def _reachable(trace: Trace) -> list[Call]:
    by_id = {span.span_id: Call(trace.trace_id, span) for span in sorted(trace.spans, key=attrgetter("start"))}
    pending = []
    for call in by_id.values():
        call.parent = by_id.get(call.span.parent_id)
        if call.parent is None:
            pending.append(call)
        else:
            call.parent.children.append(call)
    for log in trace.logs:
        if log.span_id in by_id:
            by_id[log.span_id].logs.append(log)
    calls = []
    while pending:
        calls.append(call := pending.pop())
        pending += call.children
    return calls


def _callee(call: Call, peer: str) -> str:
    """`peer` is the component that the span says it calls."""
    span = call.span
    if not call.children:
        return peer if peer != span.service else ""
    other = call.children[0].span.service
    # Where spans have no kind, a client span is one inside its service whose only child is in another.
    is_client = span.kind == "CLIENT" or (
        not span.kind and call.parent is not None and call.parent.span.service == span.service
    )
    return other if is_client and len(call.children) == 1 and other != span.service else ""


def _is_in_a_failure(call: Call) -> bool:
    if call.span.failed or any(child.span.failed for child in call.children):
        return True
    return any(each.span.failed and each.span.service == call.span.service for each in call.ancestors())
