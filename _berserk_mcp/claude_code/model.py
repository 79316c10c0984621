"""What happened in a session, whichever source told of it."""

from __future__ import annotations

from typing import NamedTuple

TRANSCRIPT, FORWARDER, NATIVE = "transcript", "forwarder", "native"
UNNAMED_AGENT = "sidechain"  # older transcripts mark a subagent's lines without saying which one wrote them
NO_MODEL = "<synthetic>"  # on lines that Claude Code wrote itself
# Work inside a reply that the reply's own usage leaves out, by its type in `usage.iterations`. Each stands as an agent.
SIDE_PASSES = {"advisor_message": "advisor", "compaction": "compaction"}
MAIN, SUBAGENTS = "main", "subagents"
# What a transcript's record is. The loader writes it as the scope's name, on which a query filters at no cost.
REPLY, CALL, RESULT, FAILURE, PROMPT, ASIDE = "reply", "call", "result", "failure", "prompt", "aside"
COMPACTION = "compaction"
# Claude Code writes these as the user's: an interruption, a compaction's summary and a command's tags. A native event
# has `<REDACTED>` unless prompts are logged.
INTERRUPTED, SUMMARY = "[Request interrupted by user", "This session is being continued"
NOT_TYPED = rf"^\s*(?:$|<[\w-]+>|\{INTERRUPTED}|{SUMMARY}|Caveat: |/\w+\s*$)"

Age = tuple[int, int, int, str]  # a session's first time, known copies, last time and name


def agent_kind(agent: str) -> str:
    if not agent:
        return MAIN
    return agent if agent in SIDE_PASSES.values() else SUBAGENTS


class Usage(NamedTuple):
    """Tokens. None is a figure that the source does not give."""

    input: int | None = None
    output: int | None = None
    cache_creation: int | None = None
    cache_read: int | None = None
    cache_creation_1h: int | None = None  # the part of cache_creation that is kept for an hour

    @property
    def prompt(self) -> int:
        """All that the model was given, from the cache or not."""
        return (self.input or 0) + (self.cache_creation or 0) + (self.cache_read or 0)

    @property
    def is_counted(self) -> bool:
        return self.input is not None or self.output is not None

    def plus(self, other: Usage) -> Usage:
        return Usage(*(b if a is None else a + (b or 0) for a, b in zip(self, other)))

    def largest(self, other: Usage) -> Usage:
        if self == other:
            return self
        return Usage(*(b if a is None else max(a, b or 0) for a, b in zip(self, other)))


NO_USAGE = Usage()


class Event(NamedTuple):
    """One stored record. Text that it lacks is empty."""

    source: str
    time: int
    sequence: int  # orders records that share a time
    session: str
    type: str
    role: str
    model: str
    usage: Usage
    request_id: str
    tools: str  # comma-joined
    call_id: str
    digest: str  # of the call's whole input
    files: str
    label: str  # the call in words
    failed: bool
    text: str
    characters: int = 0
    agent: str = ""
    project: str = ""
    uuid: str = ""
    part: int = 0  # a transcript line makes one record for each of its calls or results
    message_id: str = ""
    duration: int = 0
    rate: str = ""  # comma-joined: fast, batch, us
    own_usd: float | None = None  # the cost that Claude Code itself worked out

    @property
    def from_user(self) -> bool:
        """A prompt or a tool's result."""
        return self.type in ("user", "tool_result") or self.role == "user"


class Prompt(NamedTuple):
    time: int
    sequence: int
    text: str


class Occurrence:
    """Something that several records, and several sources, may each tell of."""

    __slots__ = ("agent", "ended", "sequence", "session", "source", "time")

    def __init__(self, event: Event) -> None:
        self.source, self.session, self.agent = event.source, event.session, event.agent
        self.time, self.sequence = event.time, event.sequence
        self.ended = event.time


class Request(Occurrence):
    """One reply of a model."""

    __slots__ = ("message_id", "model", "own_usd", "rate", "request_id", "usage")

    def __init__(self, event: Event) -> None:
        super().__init__(event)
        self.message_id, self.request_id = event.message_id, event.request_id
        self.model, self.usage = event.model, event.usage
        self.rate, self.own_usd = event.rate, event.own_usd


class Failure(Occurrence):
    __slots__ = ("text", "tool", "type")

    def __init__(self, event: Event, tool: str = "") -> None:
        super().__init__(event)
        self.type, self.tool, self.text = event.type, tool, event.text


class Call(Occurrence):
    """One use of a tool."""

    __slots__ = ("answered", "authors", "failure", "files", "label", "message_id", "prompts", "signature", "tool")

    def __init__(self, event: Event, tool: str, files: tuple[str, ...], signature: str) -> None:
        super().__init__(event)
        self.tool, self.files = tool, files
        self.signature = signature  # equal for equal calls; empty if the source does not show the input
        self.label, self.message_id = event.label or tool, event.message_id
        self.failure: Failure | None = None
        self.answered = False
        self.prompts = 0  # how often the user had spoken before it
        self.authors = 1  # how many agents could have made it, where the source does not say which did

    def answer(self, result: Event) -> None:
        if result.failed and not self.failure:
            self.failure = Failure(result, self.tool)
        if not self.answered:
            self.answered, self.ended = True, max(self.time, result.time)


class Session:
    def __init__(self, name: str, time: int) -> None:
        self.name = name
        self.first = self.last = time
        self.project = ""
        self.records: dict[str, int] = {}  # by source
        self.characters = 0
        self.requests: list[Request] = []
        self.calls: list[Call] = []  # in order
        self.other_failures: list[Failure] = []  # of the API, or of a call that lies before the window
        self.prompts: list[Prompt] = []

    @property
    def events(self) -> int:
        """Native events retell what lines tell, so the fuller account stands."""
        native = self.records.get(NATIVE, 0)
        return max(native, sum(self.records.values()) - native)

    @property
    def failures(self) -> list[Failure]:
        return [call.failure for call in self.calls if call.failure] + self.other_failures

    @property
    def failures_with_calls(self) -> list[tuple[Failure, str]]:
        """Each failure with its call in words, if it has one."""
        of_calls = [(call.failure, call.label) for call in self.calls if call.failure]
        return of_calls + [(failure, "") for failure in self.other_failures]
