"""A change is one thing that is different in one component."""

from __future__ import annotations

import math
from enum import Enum
from typing import NamedTuple, Union

from ..access.logins import Attack
from ..core.windows import SECOND
from ..telemetry.meaning import Role
from ..telemetry.model import Announcement, Lifetime, LoggedRequests, LogPattern, Metric, Operation, SpanError

ONE_MOMENT = 5 * SECOND  # what lies between the records of one request, on clocks that differ a little
FAINT = 0.02  # a strength that is not worth a closer look
PIPELINE = "telemetry pipeline"  # the component of a blackout


class Kind(Enum):
    SATURATION = "saturation"  # much more of a resource is taken
    GROWTH = "growth"  # a resource fills steadily
    DRIFT = "drift"  # a metric of unknown meaning left its range
    LINK = "link"  # a caller waits for longer than its callee works
    OWN_TIME = "own_time"  # the component's own work takes longer
    SLOW_STATEMENT = "slow_statement"
    BLOCKED = "blocked"  # reads and writes wait alike, while other statements do not
    LATENCY = "latency"
    PATH = "path"  # an operation no longer takes a step that it used to
    ERROR = "error"  # an error with a text, in a log or on a span
    WARNING = "warning"
    FAILURES = "failures"  # requests fail, and nothing here says why
    REJECTIONS = "rejections"  # it turns its clients' requests down
    FAULT = "fault"  # an error whose text states its cause
    REFUSED = "refused"  # connections to it are refused or dropped
    TIMED_OUT = "timed_out"  # calls to it get no answer in time
    LOAD = "load"
    SILENCE = "silence"  # even its metrics stopped
    QUIET = "quiet"  # it stopped logging or serving, as it also would if nobody called it
    IDLE = "idle"  # it still sends something, and finishes no requests
    STALLED = "stalled"  # it is a queue's consumer, and finishes nothing though there is work for it
    BACKLOG = "backlog"  # the work for it piles up
    SHARED = "shared"  # all that use it crashed together
    STOP = "stop"
    CRASH = "crash"
    RESTART = "restart"
    DEPLOY = "deploy"
    RELOAD = "reload"
    FLAG = "flag"
    REROUTED = "rerouted"  # its calls go to another callee than before
    BLACKOUT = "blackout"  # everything fell silent at once
    ATTACK = "attack"  # someone guesses its passwords
    BREAK_IN = "break_in"  # and got in


class Step(NamedTuple):
    """A child call or a log line of an operation."""

    name: str
    is_log: bool = False
    callee: str = ""
    again: bool = False  # straight after itself, as in a loop or from a second line with the same wording


class Traces(NamedTuple):
    """What sampled traces show of one operation, or of the calls to one callee."""

    trace_ids: tuple[str, ...]
    operation: str = ""
    callee: str = ""
    step: Step | None = None  # that is skipped
    given: Step | None = None  # with which it used to go


class Rerouting(NamedTuple):
    calls: Operation | LogPattern  # to the new callee
    callee: str
    former: str


class Crashed(NamedTuple):
    services: tuple[str, ...]


class Count(NamedTuple):
    """So many events in a length of time, perhaps out of a number of tries."""

    events: int
    length: int = 0
    tries: int = 0


class Counts(NamedTuple):
    before: Count
    during: Count


Citation = Union[
    Metric,
    LogPattern,
    LoggedRequests,
    Operation,
    SpanError,
    Announcement,
    Lifetime,
    Traces,
    Rerouting,
    Crashed,
    Attack,
    None,
]


class Change(NamedTuple):
    kind: Kind
    component: str
    strength: float  # 0 to 1: how sure the change is, times how large
    began: int
    citation: Citation  # never copied, since its id tells which clues come from the same records
    before: float = 0.0  # a level: in the metric's unit, or a time
    after: float = 0.0  # likewise, or the length of a silence, or a number of restarts
    counts: Counts | None = None
    ended: int | None = None  # None while it lasts
    blur: int = 0  # how far `began` may be off
    seen_by: str = ""  # the component whose telemetry shows it, if that is another one
    resource: Role | None = None
    delay: float = 0.0  # the time added to a call, if known
    share: float = 0.0  # of the calls, that newly fail, if known

    @property
    def is_new(self) -> bool:
        return self.counts is not None and not self.counts.before.events

    @property
    def last_seen(self) -> float:
        """The last bucket that has the error. Other changes are taken to go on."""
        return self.citation.points[-1].time if isinstance(self.citation, (LogPattern, SpanError)) else math.inf

    @property
    def text(self) -> str:
        """The error's own words, if it has any."""
        if isinstance(self.citation, SpanError):
            return self.citation.error
        if isinstance(self.citation, LogPattern) and not self.citation.status:
            return self.citation.text
        return ""
