"""Common fields as KQL, across OpenTelemetry's old and current conventions and what servers write themselves."""

from __future__ import annotations

import re

from ..core.queries import HOST, IS_METRIC, IS_SPAN, SERVICE, SPAN_FAILED, literal
from .model import LOGS, METRICS, TRACES


def first_of(*keys: str, bag: str = "attributes") -> str:
    values = [f"tostring({bag}['{key}'])" for key in keys]
    return f"coalesce({', '.join(values)})" if len(values) > 1 else values[0]


def captured(pattern: str, text: str) -> str:
    return f"extract({literal(pattern)}, 1, {text})"


def matches(text: str, pattern: str) -> str:
    return f"{text} matches regex {literal(pattern)}"


# Containers and hosts send metrics under no service's name.
OWNER = (
    f"coalesce({SERVICE}, {first_of('k8s.deployment.name', 'container.name', 'k8s.pod.name', bag='resource')}, {HOST})"
)
VERSION = first_of("service.version", bag="resource")
INSTANCE = first_of("service.instance.id", "k8s.pod.name", "container.id", "process.pid", bag="resource")
# OTLP has a scope and a plain file has none, which tells two copies of one event apart.
IS_OTLP = "isnotempty(tostring(scope_name))"

PEER_NAME = first_of("peer.service", "service.peer.name", "db.system.name", "db.system", "messaging.system")
_PEER_HOST = first_of("server.address", "net.peer.name", "network.peer.address", "net.peer.ip")
_PEER_PORT = first_of("server.port", "net.peer.port", "network.peer.port")
_URL_HOST = captured(r"://(?:[^/@]*@)?([^/?#]+)", first_of("url.full", "http.url"))
PEER_ADDRESS = f"iff(isempty({_PEER_HOST}), {_URL_HOST}, strcat({_PEER_HOST}, ':', {_PEER_PORT}))"
IS_CLIENT_SPAN = "tostring(span_kind) in ('CLIENT', 'PRODUCER')"
# Some senders give no kind, and then only the name of a peer shows a call, and only a root is a request.
SPAN_PEER = f"case({IS_CLIENT_SPAN}, {PEER_NAME}, isempty(tostring(span_kind)), {first_of('peer.service')}, '')"
SPAN_ADDRESS = f"iff({IS_CLIENT_SPAN}, {PEER_ADDRESS}, '')"
IS_SERVER_SPAN = (
    f"({IS_SPAN} and (tostring(span_kind) == 'SERVER' "
    "or (tostring(span_kind) in ('', 'UNSPECIFIED') and isempty(tostring(parent_span_id)))))"
)
# A request, a message or a job. A call that has no parent, such as a migration's statement, is none of those.
IS_SERVED = (
    f"({IS_SPAN} and (tostring(span_kind) in ('SERVER', 'CONSUMER') "
    f"or (isempty(parent_span_id) and not({IS_CLIENT_SPAN}))))"
)
SPAN_STATUS = f"coalesce(toint({first_of('http.response.status_code', 'http.status_code')}), 0)"
SPAN_WENT_WRONG = f"({SPAN_FAILED} or {SPAN_STATUS} >= 500)"
OWN_PORT = first_of("net.host.port", "network.local.port", "server.port")
STATEMENT = f"substring({first_of('db.query.text', 'db.statement')}, 0, 1000)"
URL = f"substring({first_of('url.full', 'http.url', 'http.target', 'url.path')}, 0, 2000)"

HTTP_STATUS = first_of(
    "http.response.status_code", "http.status_code", "status", "status_code", "statusCode", "res.statusCode"
)
# True of a structured line about a request, whether or not it says how that ended.
NAMES_A_PATH = f"substring({first_of('path', 'url.path', 'uri', 'route', 'req.url', 'http.target')}, 0, 1) == '/'"
RPC_STATUS = first_of("rpc.grpc.status_code", "rpc.status_code", "rpc.response.status_code", "grpc_code", "grpc.status")
SIGNAL = f"case({IS_METRIC}, '{METRICS}', {IS_SPAN}, '{TRACES}', '{LOGS}')"
IS_DELTA = "tolower(tostring(aggregation_temporality)) contains 'delta'"
ERROR_TYPE = first_of("error.type")
# gRPC's statuses that are the server's doing.
RPC_FAILURES = {
    "2": "UNKNOWN",
    "4": "DEADLINE_EXCEEDED",
    "8": "RESOURCE_EXHAUSTED",
    "12": "UNIMPLEMENTED",
    "13": "INTERNAL",
    "14": "UNAVAILABLE",
    "15": "DATA_LOSS",
}

_CLASS = r"(?:[A-Za-z_]\w*\.)+[A-Za-z][\w$]*|[A-Z][a-z]+[A-Z][\w$]*|\w*Error|Exception"
_CAUSED_BY = r"[Cc]aused by: | *\[cause\]: | *---> "
# Python ends a traceback with the error, and Java, JavaScript and .NET put the deepest cause last.
LAST_EXCEPTION = rf"(?s)^.*\n(?:{_CAUSED_BY})?((?:{_CLASS}): [^\n]*|[\w.$]*(?:Error|Exception|[a-z]Timeout))(?:\n|$)"
THROWN = (
    f"iff(isempty({first_of('exception.type')}), {first_of('exception.message', 'error.message', 'error', 'err')}, "
    f"strcat({first_of('exception.type')}, ': ', {first_of('exception.message')}))"
)
DEEPEST_ERROR = captured(LAST_EXCEPTION, f"coalesce({first_of('exception.stacktrace')}, tostring(body))")
LOG_ERROR = f"substring(coalesce({DEEPEST_ERROR}, {THROWN}), 0, 2000)"

_EVENT_TYPE, _EVENT_MESSAGE = (
    captured(rf"\x22exception\.{key}\x22: ?\x22((?:[^\x22\\]|\\.)*)", "tostring(events)") for key in ("type", "message")
)
# Adds `problem`: why a span failed, by its exception, its status or its attributes.
WITH_SPAN_PROBLEM = f"""| extend thrown = {_EVENT_MESSAGE}
    | extend problem = substring(iff(isempty(thrown), coalesce(tostring(status_message), {_EVENT_TYPE},
      {first_of("exception.message", "error.message")}, {ERROR_TYPE}),
      strcat({_EVENT_TYPE}, ': ', thrown)), 0, 2000)"""

_HOST = r"(?:[A-Za-z0-9][\w.-]*|\[?::1\]?)"
_QUOTE = r"[\x22\x27]?"
# A client's own address has a new port in every line, so an address counts only after words that say it was called.
_CALLED = (
    r"->|REFUSED |TIMEDOUT |UNREACH |dial tcp |ipv4:|host=|failed \(|^[\w.]+: "
    r"|\b(?:to|at|on|upstream|server|refused):? "
)
_THEN_PORT = rf"(?::|{_QUOTE}(?: \([0-9.:]+\))?,? port[ =]|[\x22\x27], )[0-9]{{2,5}}"
_NAMED_ADDRESS = rf"(?:{_CALLED}){_QUOTE}/?({_HOST}{_THEN_PORT})\b"
_URL_ADDRESS = rf"://(?:[^/@ ]*@)?({_HOST}(?::[0-9]{{2,5}})?)"
URL_PROPERTY = rf"(?:url|uri|upstream|endpoint){_QUOTE}[:=] ?{_QUOTE}https?{_URL_ADDRESS}"  # of an error's object
_SOURCE_FILE = re.compile(r"\.(?:[cm]?js|ts|py|go|java|kt|rb|php|cs|rs|c|cc|cpp|h)$")


def called_address(text: str) -> str:
    """The address that an error names as called. Read the outcome with `address`."""
    return f"coalesce({captured(_NAMED_ADDRESS, text)}, {captured(_URL_ADDRESS, text)})"


def address(written: str | None) -> str:
    """`host:port`, or the host alone if the port is unknown or the web's usual one."""
    found = re.fullmatch(rf"({_HOST})(?:(?::|\W.*port[ =]|\W, )([0-9]*))?", written or "")
    if not found or _SOURCE_FILE.search(found[1]) or found[1].isdecimal():
        return ""
    host, port = found[1].rstrip("."), found[2]
    return host if port in (None, "", "80", "443") else f"{host}:{port}"
