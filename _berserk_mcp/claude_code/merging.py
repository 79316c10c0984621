"""One account of each session from three sources, in which everything counts once.

* A line is known by its uuid. A resumed session copies earlier lines, which stay with the session that had them first.
* A reply is known by its message id, or its request id, and has the largest figures of any record of it. A
  subagent's replay of its parent's reply adds nothing.
* A call is known by its tool-use id.
* A forwarder shares no id with native events. There, two records from different sources are one if they are of the
  same session, say the same thing and lie close in time.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from ..core.windows import MINUTE, SECOND
from .forwarded import add_forwarded_calls
from .model import (
    FORWARDER,
    NATIVE,
    NO_MODEL,
    NO_USAGE,
    SIDE_PASSES,
    TRANSCRIPT,
    UNNAMED_AGENT,
    Age,
    Call,
    Event,
    Failure,
    Occurrence,
    Prompt,
    Request,
    Session,
)
from .toolbox import DELEGATES, ON_FILES

Told = TypeVar("Told", bound=Occurrence)

_CLOSE = 30 * SECOND  # between two sources' times for one thing
_CLOSE_FOR_EQUAL_FIGURES = 10 * MINUTE  # a long reply's lines are stamped well before its native event
_in_order = attrgetter("time", "sequence")


def merge(lines: list[Event], native: list[Event], ages: Mapping[str, Age]) -> list[Session]:
    """Of the sessions that hold a line, the one with the least age made it."""
    ledger = _Ledger()
    for line, original in _with_originals(lines, ages):
        if original is line:
            ledger.add_line(line)
        elif line.message_id or line.request_id:  # a line written again may carry larger figures
            ledger.add_reply(line._replace(session=original.session))
    seen: set[Event] = set()
    for event in sorted(native, key=_in_order):
        if event not in seen or not (event.sequence or event.request_id or event.call_id):  # an exporter may resend
            seen.add(event)
            ledger.add_native(event)
    return ledger.close()


def _with_originals(lines: list[Event], ages: Mapping[str, Age]) -> Iterator[tuple[Event, Event]]:
    """Each line in order, with the line of which it is a copy, or else itself."""
    if len({line.source for line in lines}) > 1:  # a transcript's line says all that its forwarded row does
        read = [line for line in lines if line.source == TRANSCRIPT]
        known = {line.uuid for line in read} | {(line.session, line.time) for line in read}
        lines = read + [
            line for line in lines if line.source == FORWARDER and (line.uuid or (line.session, line.time)) not in known
        ]
    originals: dict[tuple[str, int], Event] = {}
    for line in sorted(lines, key=lambda line: (line.time, ages[line.session], line.agent, line.sequence, line.part)):
        original = originals.setdefault((line.uuid, line.part), line) if line.uuid else line
        same = original.message_id == line.message_id and original.call_id == line.call_id
        yield line, original if same and (original.time == line.time or original.session == line.session) else line


class _Ledger:
    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._by_message: dict[Hashable, Request] = {}
        self._by_request: dict[str, Request] = {}
        self._originals: dict[tuple[str, str], Call] = {}  # by message and call id, across sessions
        self._calls: dict[tuple[str, str], Call] = {}  # by session and call id: the latest, as gateways reuse ids
        self._early_results: list[Event] = []
        self._forwarded: dict[str, list[Event]] = defaultdict(list)
        self._without_id: dict[str, list[Call]] = defaultdict(list)
        self._rejected: dict[str, list[Call]] = defaultdict(list)

    def add_line(self, line: Event) -> None:
        session = self._count(line)
        if line.model != NO_MODEL and (line.type == "assistant" or line.usage != NO_USAGE):
            self.add_reply(line)
        if line.source == FORWARDER:
            rows = self._forwarded[line.session]
            rows.append(line._replace(sequence=len(rows)))
        elif line.tools:
            key = (line.message_id or line.session, line.call_id)
            if not line.call_id or key not in self._originals:
                self._originals[key] = _call(line)
                session.calls.append(self._originals[key])
            self._calls[line.session, line.call_id] = self._originals[key]
        elif line.call_id:
            if call := self._calls.get((line.session, line.call_id)):
                call.answer(line)
            else:
                self._early_results.append(line)
        elif line.failed:
            session.other_failures.append(Failure(line))
        elif line.from_user and not line.agent:
            session.prompts.append(Prompt(line.time, line.sequence, line.text))

    def add_reply(self, line: Event) -> None:
        if line.model == NO_MODEL or (line.part and not (line.message_id or line.request_id)):
            return
        if line.message_id:
            # Only in transcripts are message ids known to hold across sessions.
            key = line.message_id if line.source == TRANSCRIPT else (line.session, line.message_id)
            request = self._by_message.get(line.message_id) or self._by_message.get(key)
            request = self._by_message[key] = request or self._new_request(line)
        else:
            request = self._by_request.get(line.request_id) or self._new_request(line)
        if line.request_id:
            self._by_request.setdefault(line.request_id, request)
        if request.agent and not line.agent and line.source == TRANSCRIPT:  # the replay came first
            request.agent, request.usage, request.request_id = "", line.usage, line.request_id
        elif request.agent or not line.agent:
            request.usage = request.usage.largest(line.usage)
            request.ended, request.rate = max(request.ended, line.time), request.rate or line.rate
            request.model, request.request_id = request.model or line.model, request.request_id or line.request_id

    def add_native(self, event: Event) -> None:
        session = self._count(event)
        if event.type == "api_request":
            request = self._by_request.get(event.request_id) or self._new_request(event)
            if event.request_id:
                self._by_request[event.request_id] = request
            if request.request_id == event.request_id:  # or else it is a replay's
                request.usage = request.usage.largest(event.usage)
                request.own_usd = event.own_usd
        elif event.type == "tool_result" or (event.type == "tool_decision" and event.failed):
            call = self._calls.get((event.session, event.call_id)) if event.call_id else None
            if call is None:
                call = _call(event)
                if event.call_id:
                    self._calls[event.session, event.call_id] = call
                    session.calls.append(call)
                else:
                    (self._without_id if event.type == "tool_result" else self._rejected)[event.session].append(call)
            call.answer(event)
        elif event.failed:
            session.other_failures.append(Failure(event))
        elif event.type == "user_prompt":
            session.prompts.append(Prompt(event.time, event.sequence, event.text))

    def close(self) -> list[Session]:
        for result in self._early_results:
            if call := self._calls.get((result.session, result.call_id)):
                call.answer(result)
            elif result.failed:
                self._sessions[result.session].other_failures.append(Failure(result))
        for name, session in self._sessions.items():
            forwarded = add_forwarded_calls(session, self._forwarded[name])
            for calls in (self._without_id[name], forwarded):
                _add_calls(session, calls)
            session.calls += _pair_off(self._rejected[name], session.calls, _tool_and_outcome, _CLOSE)[1]
            session.calls.sort(key=_in_order)
            _merge_failures(session)
            _merge_requests(session)
            _price_side_passes_once(session)
            _place_calls(session)
        return list(self._sessions.values())

    def _count(self, event: Event) -> Session:
        if event.session not in self._sessions:
            self._sessions[event.session] = Session(event.session, event.time)
        session = self._sessions[event.session]
        session.first, session.last = min(session.first, event.time), max(session.last, event.time)
        lines = 0 if event.part else 1  # a line's later parts are the same line
        session.records[event.source] = session.records.get(event.source, 0) + lines
        session.characters += event.characters
        session.project = session.project or event.project
        return session

    def _new_request(self, event: Event) -> Request:
        request = Request(event)
        self._sessions[event.session].requests.append(request)
        return request


def _call(event: Event) -> Call:
    tool = event.tools or "unknown"
    call = Call(event, tool, (event.files,) if event.files and tool in ON_FILES else (), event.digest)
    if tool in DELEGATES:  # a native event is sent at the end, after all that the subagent did
        call.time -= event.duration
    return call


def _pair_off(
    extra: Iterable[Told], known: Iterable[Told], key: Callable[[Told], Hashable], close: int
) -> tuple[list[tuple[Told, Told]], list[Told]]:
    """Each of `extra` with the one of `known` that it retells, and those of `extra` that retell none."""
    pairs, alone = [], []
    queues: dict[Hashable, deque[Told]] = defaultdict(deque)
    by_end = attrgetter("ended")
    extra = sorted(extra, key=by_end)
    for each in sorted(known, key=by_end) if extra else ():
        queues[key(each)].append(each)
    for each in extra:
        queue = queues[key(each)]
        while queue and queue[0].ended + close < each.time:
            queue.popleft()
        if queue and queue[0].time - close <= each.ended:
            pairs.append((each, queue.popleft()))
        else:
            alone.append(each)
    return pairs, alone


def _unpaired(known: Sequence[Told], pairs: list[tuple[Told, Told]]) -> list[Told]:
    paired = {twin for _, twin in pairs}
    return [each for each in known if each not in paired]


def _tool_and_outcome(call: Call) -> Hashable:
    return call.tool, bool(call.failure)


def _add_calls(session: Session, calls: list[Call]) -> None:
    """Add calls that have no id, less those that the session has from another source."""
    pairs, alone = _pair_off(calls, session.calls, _tool_and_outcome, _CLOSE)
    more, alone = _pair_off(alone, _unpaired(session.calls, pairs), attrgetter("tool"), _CLOSE)
    for call, twin in pairs + more:
        if not twin.signature:
            twin.signature, twin.label, twin.files = call.signature, call.label, call.files
        if twin.failure and call.failure and twin.source == NATIVE:  # whose text is often no more than a type
            twin.failure.text = call.failure.text or twin.failure.text
    session.calls += alone


def _merge_failures(session: Session) -> None:
    native = [failure for failure in session.other_failures if failure.source == NATIVE]
    others = [failure for failure in session.other_failures if failure.source != NATIVE]
    # A forwarded result whose call lies before the window may be a native call's.
    native += [call.failure for call in session.calls if call.failure and call.source == NATIVE]
    _, alone = _pair_off(others, native, lambda failure: bool(failure.tool) or failure.type == "user", _CLOSE)
    session.other_failures = alone + [failure for failure in native if not failure.tool]


def _merge_requests(session: Session) -> None:
    native = [request for request in session.requests if request.source == NATIVE]
    lines = [request for request in session.requests if request.source != NATIVE]
    if native and lines:
        ids_differ = any(request.request_id for request in native)
        loose = [request for request in lines if not (request.request_id and ids_differ)]
        pairs, alone = _pair_off(loose, native, lambda request: request.usage[:2], _CLOSE_FOR_EQUAL_FIGURES)
        bare = [request for request in alone if request.usage == NO_USAGE]
        pairs += _pair_off(bare, _unpaired(native, pairs), lambda request: None, _CLOSE)[0]
        retold = {request for request, _ in pairs}
        for request, twin in pairs:
            twin.agent = request.agent or twin.agent
        retold.update(_further_blocks(alone, native))
        session.requests = [request for request in session.requests if request not in retold]
    session.requests.sort(key=_in_order)


def _further_blocks(unpaired: Sequence[Request], native: Sequence[Request]) -> Iterator[Request]:
    """Without a message id, a reply's other content blocks look like replies of their own. They repeat its input."""
    by_input: dict[int | None, list[int]] = defaultdict(list)
    for twin in native:
        by_input[twin.usage.input].append(twin.time)
    for request in unpaired:
        times = by_input[request.usage.input]
        is_beside_one = bisect_left(times, request.time - _CLOSE) < bisect_right(times, request.time + _CLOSE)
        if is_beside_one and not request.message_id:
            yield request


def _price_side_passes_once(session: Session) -> None:
    """A native cost may hold an advisor's, which has a request of its own here. Such a reply is priced by the list."""
    passes = (request for request in session.requests if request.agent in SIDE_PASSES.values())
    replies = {request.message_id.rpartition("/")[0] for request in passes}
    for request in session.requests:
        if request.message_id and request.message_id in replies:
            request.own_usd = None


def _place_calls(session: Session) -> None:
    """Note for each call how many prompts came before it, and how many subagents were at work."""
    prompts = sorted(session.prompts)
    delegated = [call for call in session.calls if call.tool in DELEGATES]
    starts = [call.time for call in delegated]
    ends = sorted(call.ended if call.answered else session.last for call in delegated)
    naming_agents = {TRANSCRIPT} | {call.source for call in session.calls if call.agent}
    for call in session.calls:
        call.prompts = 0 if call.agent else bisect_left(prompts, _in_order(call))
        if call.agent == UNNAMED_AGENT or (call.source not in naming_agents and not call.agent):
            call.authors += bisect_right(starts, call.time) - bisect_left(ends, call.time)
