"""What an error's own words say. Only real error text is read here, with the names of things taken out."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..changes.model import Kind
from ..investigation.causes import CODE_FAULT, CONFIG
from ..investigation.knowledge.topic import DECISIVE
from ..investigation.messages import find_messages
from ..investigation.signals import read_text
from .rules import (
    AUTH,
    BALANCER,
    CACHE,
    CERTIFICATE,
    CONTRACT,
    CORRUPTION,
    DATABASE,
    DEMAND,
    DNS,
    EXHAUSTION,
    FAILOVER,
    LOCK,
    NETWORK,
    SHOWS,
    STATES,
    STORAGE,
    SUGGESTS,
)

# The causes that one error message can state. Others, such as a human error, take a person to tell.
_STATED = (LOCK, CERTIFICATE, AUTH, DNS, DATABASE, CACHE, EXHAUSTION, DEMAND, NETWORK, STORAGE, CORRUPTION)
# These count only from a program's fixed message, since their words are common in other errors.
_STATED_IN_FIXED_WORDS = (FAILOVER, BALANCER, CONFIG, CONTRACT)
_STATUS_CAUSES = {401: AUTH, 403: AUTH, 429: DEMAND}
_SERVER_ERRORS, _GATEWAY_TIMEOUT, _CLIENT_ERRORS = 500, 504, 400

# How a call failed. The first that matches decides, so a 504's "Gateway Timeout" is a timeout.
_FAILED_CALLS = {
    Kind.REFUSED: r"conn(?:ection)? ?(?:was |is )?(?:refused|reset|closed|lost|terminated)|actively refused"
    r"|connection_lost|lost connection|hang up|reset by peer|gone away|closed the connection|other side closed"
    r"|prematurely closed|remote ?(?:end closed|disconnected)|broken pipe|server ?disconnected"
    r"|(?:^|: )eof$|\bepipe\b|unexpected eof|\bis down\b|\bfetch failed$|max retries per request"
    r"|no (?:server available|live upstreams|healthy upstream)|is (?:shutting down|starting up)|shutdown in progress"
    r"|due to administrator command|(?:could not|cannot|can't|failed to|unable to) connect|^unavailable\b"
    r"|(?:\b14 |code ?= ?|statuscode\.)unavailable\b",
    Kind.TIMED_OUT: r"timed[ -]?out|time-?out\b|timeout(?:error|exception)|etimedout|deadline.?exceeded",
    Kind.FAILURES: r"(?:status|code|http\S*|returned|responded|answered|replied|with|got)\W{1,3}50[0-4]\b"
    r"|\b50[0-4]\W{1,3}(?:server error|internal server)|bad gateway|service unavailable|circuit.*open",
}
_TIMEOUT_SETTING = re.compile(r"(?i)(?:configured timeouts: )?\w*time-?out\w* ?[=:] ?[0-9][0-9.]* ?m?s?\b(?![.:])")
# The request was wrong, or whoever sent it went away. Either way the server is not at fault.
_CLIENTS_DOING = re.compile(
    r"syntax error|error in your sql|unknown (?:column|database|table)|(?:does not|doesn't) exist"
    r"|duplicate (?:key|entry)|violates .*constraint|aborted connection|(?:from|to) client"
    r"|client (?:prematurely )?(?:closed|disconnect)"
)
# A process runs out of these by itself, whomever it was calling at the time.
_OWN_SHORTAGE = re.compile(r"open files|[em][mn]file|heap|new thread|assign requested address|memory ?error")
_OWN_POOL = re.compile(r"\bpool|pool\b|queue")
_SERVERS_LIMIT = re.compile(r"too many|slots|max_user|max(?:imum)? (?:number|conn)|connection limit")
_THROWN = re.compile(r"\b\w+(?:Error|Exception)\b|\b(?:Error|Exception): ")
_BESIDE_ANY_ERROR = re.compile(r"(?i)(?:\w*error|\w*exception|fail\w*) … \w+|\w+ … (?:error|exception|fail\w*)")
_NAMES = re.compile(r"\w+://\S+|(?<![\w)])/[\w./<>{}:%-]+|\b\w*Connection(?:Pool|Manager)\([^)]*\)")


class ErrorReading(NamedTuple):
    cause: str = ""
    sureness: float = 0.0
    failed_call: Kind | None = None  # REFUSED, TIMED_OUT, or FAILURES for an answer of 5xx
    is_callees: bool = False  # the cause lies with whoever was called, if anyone was
    is_clients_doing: bool = False
    is_backlog: bool = False  # what ran out also fills when a callee is slow

    @property
    def states_cause(self) -> bool:
        return self.sureness == STATES


def read_error(text: str, status: int = 0, names: Iterable[str] = ()) -> ErrorReading:
    """`status` is the HTTP status that came with it, and `names` are the components that it mentions."""
    for name in names:
        text = re.sub(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])", "it", text)
    return _read(_NAMES.sub("it", text), status)


@lru_cache(maxsize=4096)
def _read(text: str, status: int) -> ErrorReading:
    text = _TIMEOUT_SETTING.sub("", text)
    lowered = text.lower()
    failed_call = next((kind for kind, words in _FAILED_CALLS.items() if re.search(words, lowered, re.MULTILINE)), None)
    if failed_call is None and status >= _SERVER_ERRORS:
        failed_call = Kind.TIMED_OUT if status == _GATEWAY_TIMEOUT else Kind.FAILURES
    decisive = _decisive_causes(text)
    cause = _STATUS_CAUSES.get(status) or next(
        (each for each in _STATED + _STATED_IN_FIXED_WORDS if each in decisive), ""
    )
    is_clients_doing = cause == AUTH or bool(_CLIENTS_DOING.search(lowered))
    # A reset or a timeout is all that a caller sees of a dead process, so only words beyond those show a network fault.
    if cause == NETWORK and failed_call and not re.search("route|unreach|packet|tcp retrans", lowered):
        cause = ""
    if cause == DATABASE and re.search(r"\bpooltimeout$", lowered):  # httpx's; a database's pool says more
        return ErrorReading(EXHAUSTION, STATES, is_backlog=True)
    if cause == DEMAND:  # whether more was asked or less is allowed, the text does not say
        return ErrorReading(DEMAND, SUGGESTS, Kind.FAILURES)
    if cause == CONTRACT:  # either side may have changed, and a release of the caller would be the deeper cause
        return ErrorReading(CONTRACT, SHOWS, is_clients_doing=True)
    if cause:
        is_own_pool = cause == DATABASE and not _SERVERS_LIMIT.search(lowered)
        is_backlog = is_own_pool or (cause == EXHAUSTION and bool(_OWN_POOL.search(lowered)))
        is_own = cause in (AUTH, DNS, BALANCER, CONFIG) or is_backlog or bool(_OWN_SHORTAGE.search(lowered))
        return ErrorReading(cause, STATES, None, not is_own, is_clients_doing, is_backlog)
    if is_clients_doing or _CLIENT_ERRORS <= status < _SERVER_ERRORS:
        return ErrorReading(CODE_FAULT if _THROWN.search(text) else "", SUGGESTS, is_clients_doing=True)
    if failed_call:
        return ErrorReading(failed_call=failed_call)
    if CODE_FAULT in decisive:
        return ErrorReading(CODE_FAULT, SHOWS)
    return ErrorReading(CODE_FAULT, SUGGESTS) if _THROWN.search(text) else ErrorReading()


def _decisive_causes(text: str) -> set[str]:
    """The engine's phrases are made for people's reports, in which a mere mention says more than it does in a log."""
    fixed_messages = find_messages(text).quotes
    return {
        signal.cause
        for signal in read_text(text)
        if signal.weight >= DECISIVE
        and (
            signal.topic in fixed_messages
            or not (signal.cause in (STORAGE, *_STATED_IN_FIXED_WORDS) or _BESIDE_ANY_ERROR.fullmatch(signal.phrase))
        )
    }
