"""What each kind of change weighs and suggests. Exceptions for single kinds are in blame.py, echoes.py and ranking.py.

Weights follow one order. What shows the fault itself counts most (0.85 to 1), then what shows that the component is
in trouble (0.7 to 0.8), then what may well be harmless (0.6 and less).
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from ..changes.model import Kind
from ..core.windows import MINUTE
from ..investigation.causes import CODE_FAULT, CONFIG, DEPLOY, FLAG, PROCESS_DOWN

EXHAUSTION = "resource-exhaustion"
DATABASE = "database-saturation"
SLOWER = "performance-regression"
LOCK = "lock-contention"
NETWORK = "network-failure"
DEMAND = "capacity-planning"
CALLEE = "dependency-failure"
OUTSIDE = "external-outage"
AUTH = "auth-failure"
CERTIFICATE = "certificate-expiry"
DNS = "dns-failure"
CACHE = "cache-failure"
STORAGE = "storage-failure"
CORRUPTION = "data-corruption"
SECURITY = "security-incident"
MESSAGING = "messaging-failure"
CONTRACT = "api-contract-failure"
FAILOVER = "dr-failover-failure"
BALANCER = "load-balancer-failure"
TELEMETRY = "observability-failure"

# How surely a change shows its cause.
STATES, SHOWS, SUGGESTS = 1.0, 0.8, 0.6
NO_CAUSE = 0.3  # of the weightiest trouble: what a cause needs to be likelier than "unknown"


class Part(Enum):
    SYMPTOM = "symptom"  # users feel it, so it dates the onset
    SIGN = "sign"  # something is wrong inside
    ABSENCE = "absence"  # it is gone, which matters as far as anyone misses it
    CIRCUMSTANCE = "circumstance"  # no trouble in itself: it counts only for trouble that follows it


class Rule(NamedTuple):
    weight: float
    part: Part
    cause: str = ""
    sureness: float = 0.0
    echo_of: frozenset[Kind] = frozenset()  # it may be only the effect of one of these, in something that it calls
    same_news_as: Kind | None = None  # seeing both adds nothing
    alone: float = 1.0  # of an absence: the share of its weight that counts if nothing fails beside it
    fades: int = 0  # of a circumstance: the time before the trouble at which it is half as suspicious
    next_check: str = ""


SLOW = frozenset({Kind.LATENCY, Kind.LINK, Kind.OWN_TIME, Kind.SLOW_STATEMENT, Kind.BLOCKED})
UNREACHABLE = frozenset({Kind.REFUSED, Kind.TIMED_OUT})
BROKEN = UNREACHABLE | {Kind.FAILURES, Kind.ERROR, Kind.FAULT}
GONE = frozenset({Kind.STOP, Kind.CRASH, Kind.SILENCE, Kind.QUIET})
WITHOUT_WORK = frozenset({Kind.QUIET, Kind.IDLE})
INTERVENTIONS = frozenset({Kind.DEPLOY, Kind.RELOAD, Kind.FLAG, Kind.RESTART, Kind.REROUTED})
_SLOW_DATABASE = frozenset({Kind.SLOW_STATEMENT, Kind.BLOCKED})
_CALLEE_IS_GONE = frozenset({Kind.REFUSED, Kind.SHARED})
_STALLING = SLOW | {Kind.SATURATION, Kind.TIMED_OUT, Kind.FAULT}
_ANY_FAULT = _STALLING | BROKEN | {Kind.PATH, Kind.CRASH, Kind.STALLED}

_IS_IT_RUNNING = "Check whether {component} is running, and how it last exited."
_WHAT_IT_WAITS_FOR = "See how many messages wait for {component}, and take a dump of its threads before a restart."
_WHAT_CHANGED = "Compare the configuration of {component} with the one that it had before."

RULES = {
    Kind.BLACKOUT: Rule(
        1.0,
        Part.SYMPTOM,
        TELEMETRY,
        SUGGESTS,
        next_check="Call a service directly. If it answers, the fault is in the collector, the ingest or the export.",
    ),
    Kind.BREAK_IN: Rule(
        1.0,
        Part.SYMPTOM,
        SECURITY,
        STATES,
        next_check="Lock the account and end its sessions, then see what it did with soc_privileged_activity.",
    ),
    Kind.ATTACK: Rule(
        0.9,
        Part.SYMPTOM,
        SECURITY,
        STATES,
        next_check="See with soc_logins which other sources try {component}, and whether any of them got in.",
    ),
    # Its text gives the cause. Only a backlog, such as a full pool, can be an echo.
    Kind.FAULT: Rule(1.0, Part.SYMPTOM, sureness=STATES, echo_of=_STALLING | {Kind.STALLED}),
    Kind.SATURATION: Rule(
        1.0,
        Part.SIGN,
        EXHAUSTION,
        SHOWS,
        echo_of=_STALLING | {Kind.STALLED},
        next_check="See what takes up the {resource} of {component}, and whether the symptoms stop when it is freed.",
    ),
    Kind.LINK: Rule(
        1.0,
        Part.SIGN,
        NETWORK,
        SHOWS,
        next_check="Time a direct call to {component} from its caller's host, and look at the network between them.",
    ),
    Kind.SLOW_STATEMENT: Rule(
        1.0,
        Part.SYMPTOM,
        SLOWER,
        SHOWS,
        next_check="Get the plan of the slow statement on {component}, and check its indexes and what it waits for.",
    ),
    Kind.BLOCKED: Rule(
        1.0,
        Part.SYMPTOM,
        LOCK,
        SUGGESTS,
        next_check="List the blocked sessions of {component}, and what they wait for.",
    ),
    Kind.STALLED: Rule(1.0, Part.SIGN, MESSAGING, SUGGESTS, _STALLING | UNREACHABLE, next_check=_WHAT_IT_WAITS_FOR),
    Kind.BACKLOG: Rule(0.9, Part.SYMPTOM, MESSAGING, SHOWS, _STALLING | UNREACHABLE, next_check=_WHAT_IT_WAITS_FOR),
    Kind.REFUSED: Rule(0.9, Part.SYMPTOM, PROCESS_DOWN, SHOWS, _CALLEE_IS_GONE, next_check=_IS_IT_RUNNING),
    Kind.SHARED: Rule(0.9, Part.SIGN, PROCESS_DOWN, SUGGESTS, next_check=_IS_IT_RUNNING),
    Kind.GROWTH: Rule(
        0.9,
        Part.SIGN,
        EXHAUSTION,
        SHOWS,
        next_check="Compare snapshots of the {resource} of {component}, taken some minutes apart.",
    ),
    Kind.PATH: Rule(
        0.9,
        Part.SIGN,
        CODE_FAULT,
        SUGGESTS,
        BROKEN | _SLOW_DATABASE | {Kind.STALLED},
        next_check="Compare a cited trace with an earlier one, and read the code of {component} where they part.",
    ),
    # A wait can look like work: spans of asynchronous code do not nest, and waiting for a connection has no span.
    Kind.OWN_TIME: Rule(
        0.85,
        Part.SIGN,
        SLOWER,
        SUGGESTS,
        _SLOW_DATABASE | {Kind.LINK},
        next_check="Profile {component}, and compare a slow trace with one from before the onset.",
    ),
    Kind.TIMED_OUT: Rule(
        0.8,
        Part.SYMPTOM,
        echo_of=_STALLING,
        same_news_as=Kind.FAILURES,
        next_check="Call {component} directly: see whether it answers at all, and what it is waiting for.",
    ),
    Kind.FAILURES: Rule(0.8, Part.SYMPTOM, echo_of=_ANY_FAULT),
    Kind.ERROR: Rule(0.8, Part.SYMPTOM, echo_of=_ANY_FAULT, same_news_as=Kind.FAILURES),
    Kind.LATENCY: Rule(0.7, Part.SYMPTOM, echo_of=_STALLING),
    Kind.DRIFT: Rule(0.6, Part.SIGN, echo_of=_ANY_FAULT, next_check="Find out what the cited metric measures."),
    Kind.WARNING: Rule(0.5, Part.SIGN, echo_of=_ANY_FAULT | {Kind.WARNING}),
    # Scanners and broken clients cause these too.
    Kind.REJECTIONS: Rule(0.25, Part.SYMPTOM, echo_of=_ANY_FAULT),
    Kind.CRASH: Rule(
        0.9,
        Part.SIGN,
        PROCESS_DOWN,
        STATES,
        _CALLEE_IS_GONE,
        next_check="Read the exit reason and the last log lines of {component}.",
    ),
    Kind.STOP: Rule(0.9, Part.ABSENCE, PROCESS_DOWN, STATES, alone=0.3, next_check=_IS_IT_RUNNING),
    Kind.SILENCE: Rule(0.9, Part.ABSENCE, PROCESS_DOWN, SHOWS, alone=0.7, next_check=_IS_IT_RUNNING),
    # Jobs finish, log files get cut, and a service that nobody calls has nothing to say.
    Kind.QUIET: Rule(0.7, Part.ABSENCE, PROCESS_DOWN, SUGGESTS, alone=0.4, next_check=_IS_IT_RUNNING),
    Kind.IDLE: Rule(
        0.7,
        Part.ABSENCE,
        alone=0.4,
        next_check="Call {component} directly, and through whatever routes requests to it.",
    ),
    Kind.DEPLOY: Rule(
        0.9,
        Part.CIRCUMSTANCE,
        DEPLOY,
        SHOWS,
        fades=15 * MINUTE,
        next_check="Compare the new version of {component} with the last one, or roll it back and watch.",
    ),
    Kind.FLAG: Rule(0.9, Part.CIRCUMSTANCE, FLAG, SHOWS, fades=5 * MINUTE, next_check="Put the flag back, and watch."),
    Kind.RELOAD: Rule(0.9, Part.CIRCUMSTANCE, CONFIG, SHOWS, fades=5 * MINUTE, next_check=_WHAT_CHANGED),
    Kind.REROUTED: Rule(0.9, Part.CIRCUMSTANCE, CONFIG, SHOWS, fades=5 * MINUTE, next_check=_WHAT_CHANGED),
    # With the same version, what a restart brings in is new settings.
    Kind.RESTART: Rule(0.8, Part.CIRCUMSTANCE, CONFIG, SUGGESTS, fades=MINUTE, next_check=_WHAT_CHANGED),
    Kind.LOAD: Rule(
        0.8,
        Part.CIRCUMSTANCE,
        DEMAND,
        SHOWS,
        fades=60 * MINUTE,
        next_check="Find out where the added requests to {component} come from.",
    ),
}

# Where a component shows both, the first cause accounts for the others.
LEADS_TO = {
    DEPLOY: {CODE_FAULT, SLOWER, PROCESS_DOWN, EXHAUSTION, CALLEE, CONTRACT, MESSAGING},
    FLAG: {CODE_FAULT, SLOWER, PROCESS_DOWN, CALLEE},
    CONFIG: {CODE_FAULT, SLOWER, PROCESS_DOWN, CALLEE},
    DEMAND: {SLOWER, EXHAUSTION, DATABASE, NETWORK, PROCESS_DOWN, CALLEE},
    LOCK: {SLOWER, DATABASE, PROCESS_DOWN, CALLEE},
    EXHAUSTION: {SLOWER, PROCESS_DOWN, NETWORK, CODE_FAULT, CALLEE},
    DATABASE: {SLOWER, EXHAUSTION, CODE_FAULT, CALLEE},
    AUTH: {PROCESS_DOWN, CODE_FAULT},
    FAILOVER: {CODE_FAULT, CALLEE},
    CONTRACT: {CODE_FAULT},
    PROCESS_DOWN: {CALLEE, OUTSIDE, MESSAGING},
    SLOWER: {CALLEE},
}
