"""The one table of field names. A field is text, and empty in a record that lacks it.

A common name is looked for under its usual keys, then under any spelling that a logger is known to give it, and last
in the message, which on Berserk may be the whole raw line.
"""

from __future__ import annotations

from binascii import crc32
from collections.abc import Callable

from ..core.errors import ArgumentError, shown
from ..core.queries import DURATION_MS, HOST, IS_SPAN, SERVICE, at_least, literal, regex_for
from .durations import logged_ms
from .fields import SIGNAL, VERSION, captured, first_of
from .levels import DEBUG, ERROR, FATAL, INFO, WARN
from .line_shapes import ADDRESS, METHODS
from .masking import without_ids
from .places import (
    AFTER_KEY,
    ATTRIBUTES,
    WORD,
    Spellings,
    by_place,
    first,
    has_any,
    in_attributes,
    in_message,
    in_pairs,
)

LEVELS = {FATAL: "fatal", ERROR: "error", WARN: "warn", INFO: "info", DEBUG: "debug"}
# These describe a request that was served. On a client span the same keys describe a call that was made.
OF_REQUESTS = ("client_ip", "method", "route", "path", "status")
LOGGED_MS = "logged_ms"  # a column that comes with the field duration_ms: for a log, the same as a number

_LONGEST_NAME = 200
_DOTTED = r"[\[/]?[\w-]*[.:][\w.:-]+"
_CLIENT = Spellings(
    "ip c.ip (?:src|source|real).ip source.address (?:client|remote)(?:.(?:ip|addr|address|host))? rip "
    "downstream.remote.address (?:winlog.)?(?:event.data.)?ip.address",
    hints="ip addr client remote",
    value=_DOTTED,
)
_FORWARDED = Spellings("x.forwarded.for", hints="forwarded", value=_DOTTED)
_USER = Spellings(
    "user(?:.(?:name|id|email))? enduser.id (?:remote|auth).user (?:cs|client).username "
    "(?:winlog.)?(?:event.data.)?target.user.name",
    hints='user= user" name id email',
)
_METHOD = Spellings("method verb cs.method request", hints="method verb request", value=rf"(?:{METHODS})\b")
_PATH = Spellings(
    "path uri url target route endpoint url.(?:path|original) original.url cs.uri.stem request",
    hints="/",
    value=r'/[^\s"?]*',
    skipped='(?:[A-Z]+ )?(?:https?://[^/"]*)?',
)
_STATUS = Spellings(
    "status(?:.code)? response.code (?:sc|downstream).status http.code", hints="status code", value=r"\d{1,3}\b"
)
_USER_AGENT = Spellings(r"(?:headers.)?user.agent(?:.original)? cs\(user.agent\)", hints="agent", value='[^"]+')
_BACKEND = Spellings("backend(?:.name)? upstream(?:.(?:addr|address|host))? ServiceAddr", hints="backend upstream addr")
_HAPROXYS_SERVER = r"\] \S+ ([\w.:-]+/\S+) (?:-?\d+/){2,4}\+?\d+ "  # after the frontend, and before the timers
_TRAEFIKS_SERVER = r'@\w+" "(\w+://[^"]+)" \d+ms'  # after the router
# No Spellings, which would also take a request's size.
_BYTES_KEY = (
    r"(?i:(?:http[._])?(?:res(?:p|ponse)?[._]?)?(?:body[._]?)?(?:bytes(?:[._]?(?:sent|out|written))?|size)"
    r"|res(?:p|ponse)?[._]?(?:headers\.)?content[._-]?length|sc-bytes|DownstreamContentSize)"
)
_BYTES_HINTS = "bytes", "size", "length"
# The size of the reply in Envoy's line, in the common log format, and in HAProxy's.
_BYTES_BY_PLACE = (
    ("HTTP/", r'HTTP/[\d.]+" \d{1,3} [A-Z,-]+ (?:(?:\S+ \S+ |"[^"]*" )?"[^"]*" )?\d+ (\d+) \d+ [\d-]+ "'),
    ('] "', r'" \d{3} (\d+)(?: |$)'),
    ("/", r" (?:-?\d+/){4}\+?\d+ (?:\d{3}|-1) \+?(\d+) "),
)
_PROGRAM = Spellings("program app.name syslog.identifier process.(?:executable.)?name", hints="program name identifier")


def _anywhere(group: str, spellings: Spellings, *keys: str) -> str:
    return first(first_of(*keys), spellings.in_attributes(), *by_place(group), spellings.in_message())


def _named(key: str) -> str:
    """An attribute, a resource's key, or a pair in the message or in a URL. In JSON, `a.b` is also `b` inside `a`."""
    outer, _, inner = key.rpartition(".")
    nested = rf'|{regex_for(outer.rpartition(".")[2])}": ?\{{(?:[^{{}}]*,)? ?"{regex_for(inner)}' if outer else ""
    start = f"(?:{regex_for(key)}{nested}){AFTER_KEY}"
    quoted = in_pairs([f'{inner}="', f'{inner}":'], rf'{start}"((?:[^"\\]|\\.)*)')
    bare = in_pairs([inner], f"{start}({WORD})")
    in_url = rf'(?:[?&]|url\.query": ?"){regex_for(key)}=([^&#\s"\\]+)'
    in_bags = (f"tostring({bag}[{literal(key)}])" for bag in ("attributes", "resource"))
    return first(*in_bags, quoted, bare, in_message([f"{key}="], in_url), in_attributes([f"{key}="], in_url))


def _client_ip() -> str:
    peer = first_of("network.peer.address", "net.sock.peer.addr", "net.peer.ip")
    written = first(
        _anywhere("client", _CLIENT, "client", "client.address"),
        f"iff(tostring(span_kind) == 'SERVER', {peer}, '')",  # a client span's peer is the server that it calls
        _FORWARDED.in_attributes(),
    )
    return captured(ADDRESS, written)


def _backend() -> str:
    """The server that a proxy passed a request to."""
    return first(
        _BACKEND.in_attributes(),
        in_message(["] "], _HAPROXYS_SERVER),
        in_message(["@"], _TRAEFIKS_SERVER),
        captured(_TRAEFIKS_SERVER, first_of("rest")),  # where the loader keeps the end of an access line
        _BACKEND.in_message(),
    )


def _bytes() -> str:
    """The size of the reply."""
    usual = first_of("bytes", "http.response.body.size", "http.response_content_length")
    pair = rf'{_BYTES_KEY}{AFTER_KEY}"?(\d{{1,15}})\b'
    placed = (in_message([hint], pattern) for hint, pattern in _BYTES_BY_PLACE)
    return first(usual, in_attributes(_BYTES_HINTS, f'"{pair}'), *placed, in_pairs(_BYTES_HINTS, pair))


def _user() -> str:
    """A `-` is nobody, and an object is no name."""
    return captured("^([^{-].*)", _anywhere("user", _USER, "user", "user.name", "enduser.id"))


def status() -> str:
    return _anywhere("status", _STATUS, "status", "http.response.status_code", "http.status_code")


def _method() -> str:
    return _anywhere("method", _METHOD, "method", "http.request.method", "http.method")


def _path() -> str:
    usual = captured(r"^(/[^\s?]*)", first_of("path"))
    return first(
        f"iff({has_any(ATTRIBUTES, ['path'])}, {usual}, '')",
        _PATH.in_attributes(),
        *by_place("path"),
        _PATH.in_message(),
    )


def _level() -> str:
    bands = ", ".join(f"{at_least(number)}, '{name}'" for number, name in LEVELS.items())
    return f"case({bands}, {at_least(1)}, 'trace', '')"


def _route(column: str) -> str:
    """The method and the path without its ids. A request that is no HTTP, such as gRPC's, goes by its span's name."""
    path, method, name = f"{column}_path", f"{column}_method", "tostring(span_name)"
    in_name = captured(r"^(?:[A-Z]+ )?(/[^?]*)", name)
    return f"""
        {without_ids(path, first(f"iff({IS_SPAN}, {first_of('http.route')}, '')", _path(), in_name))}
        | extend {method} = iff(isempty({path}), '', coalesce({_method()}, {captured(f"^({METHODS}) ", name)}))
        | extend {column} = case(isnotempty({method}), strcat({method}, ' ', {path}), isnotempty({path}), {path},
          tostring(span_kind) == 'SERVER', {name}, '')"""


def _duration_ms(column: str) -> str:
    return f"{logged_ms(LOGGED_MS)}\n| extend {column} = tostring(iff({IS_SPAN}, {DURATION_MS}, {LOGGED_MS}))"


# Each is made only when asked for, since some are long.
_EXPRESSIONS: dict[str, Callable[[], str]] = {
    "service": lambda: SERVICE,
    "host": lambda: first(HOST, first_of("host.name", "hostname"), *by_place("host"), _named("host")),
    "version": lambda: first(VERSION, first_of("service.version", "app_version", "release"), _named("version")),
    "level": _level,
    "program": lambda: first(_PROGRAM.in_attributes(), *by_place("program"), SERVICE),
    "client_ip": _client_ip,
    "user": _user,
    "method": _method,
    "path": _path,
    "status": status,
    "user_agent": lambda: _anywhere("user_agent", _USER_AGENT, "user_agent"),
    "backend": _backend,
    "bytes": _bytes,
    "operation": lambda: first("tostring(span_name)", _named("operation")),
    "trace_id": lambda: "tostring(trace_id)",
    "signal": lambda: SIGNAL,
}
_STAGED: dict[str, Callable[[str], str]] = {"route": _route, "duration_ms": _duration_ms}
COMMON_NAMES = (*_EXPRESSIONS, *_STAGED)


def field_name(text: str, argument: str = "field") -> str:
    """What a caller typed, as the name of a field. Common names are taken in any case, and keys as they are."""
    name = text.strip()
    if not name or len(name) > _LONGEST_NAME or not name.isprintable() or any(mark in name for mark in "='\"|,"):
        raise ArgumentError(
            f"'{argument}' must name one field, such as client_ip, status or customerId, not {shown(text)}."
        )
    return name.lower() if name.lower() in COMMON_NAMES else name


def column_of(name: str) -> str:
    """A key may be any text, so it cannot name its own column."""
    return f"field_{name if name in COMMON_NAMES else crc32(name.encode())}"


def with_field(name: str) -> str:
    """Stages that add `column_of(name)`."""
    if name in _STAGED:
        return _STAGED[name](column_of(name))
    return f"| extend {column_of(name)} = {_EXPRESSIONS[name]() if name in _EXPRESSIONS else _named(name)}"
