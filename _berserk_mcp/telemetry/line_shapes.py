"""Where programs put the client, the user, the request and its duration in a line of text.

The loader and the queries read the same table, so a file and Berserk's raw line give the same fields. The patterns
therefore keep to what RE2 can do, and match whether or not the line still has its header.
"""

from __future__ import annotations

from typing import NamedTuple


class Shape(NamedTuple):
    hints: tuple[str, ...]  # a line with none of these is not tried, which spares most lines the pattern
    pattern: str  # its named groups are fields


METHODS = "GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|CONNECT|TRACE|PROPFIND"
BARE_METHOD = f"^(?:HTTP )?({METHODS})$"  # the name of a span whose server knows no route
_HEX = "[0-9a-fA-F]{1,4}"
# The address or host name that a client field starts with. A port has five digits, so it is no part of an IPv6 address.
ADDRESS = (
    r"^[\[/]?(?:::ffff:)?(\d+\.\d+\.\d+\.\d+\b|localhost|[\w-]+(?:\.[\w-]+)+"
    rf"|(?:{_HEX}:){{7}}{_HEX}|[0-9a-fA-F:]*::{_HEX}\b(?::{_HEX}\b)*)"
)
MILLISECONDS_IN = {"duration_ms": 1.0, "duration_s": 1000.0, "duration_us": 0.001}
_CLIENT = r"(?P<client>[\w.:-]+)"
_USER = r"(?:-|(?P<user>\S+))"
_REMOTE_NAME = "(?P<user>.{0,100})"  # the client chooses it, and can put ` from 10.0.0.1` in it
_COMMON_FORMAT = r'" \d{3} [\d-]+'  # the end of a line in the common log format
# What may follow that, after quoted fields such as the referrer.
APPENDED_TIMES = (
    r'(?: "[^"]*")*(?: \d+)? "?(?P<duration_s>\d+\.\d{3,6})(?:$|[ "])',  # nginx's $request_time
    r'(?: "[^"]*")* (?:\d+/)?(?P<duration_us>\d+)$',  # Apache's %D, alone or after %T
    r" .* (?P<duration_ms>\d+) ?ms$",  # Traefik
)
_ENVOY = r'HTTP/[\d.]+" (?P<status>\d{1,3}) [A-Z,-]+ '

# For each field, the first shape that has it decides.
SERVERS = (
    # Access logs: nginx, Apache and Traefik, then HAProxy, Envoy, Istio and IIS with its default fields.
    Shape(('] "',), rf'(?:^| ){_CLIENT}(?:, \S+)* \S+ {_USER} \[\d\d/[^\]]*\] "'),
    Shape(('] "',), r'" \d{3} [\d-]+ "[^"]*" "(?:-|(?P<user_agent>[^"]*))"'),
    *(Shape(('] "',), _COMMON_FORMAT + pattern) for pattern in APPENDED_TIMES),
    Shape(("] ",), rf"(?:^| ){_CLIENT}:\d+ \[\d\d/\w{{3}}/\d{{4}}:[\d:.]+\] "),
    Shape((" - - ", "/0"), r" (?:-?\d+/){4}\+?(?P<duration_ms>\d+) (?P<status>\d{3}|-1) "),
    Shape(
        ("HTTP/",),
        rf'{_ENVOY}(?:(?:\S+ \S+ |"[^"]*" )?"[^"]*" )?\d+ \d+ (?P<duration_ms>\d+) [\d-]+ "(?:-|{_CLIENT})',
    ),
    Shape(("bound|",), rf'" \w+bound\|\S* \S+ \S+ {_CLIENT}:\d+ '),
    Shape(
        (" - ",),
        rf"^[\d-]{{10}} [\d:]{{8}} (?:\S+ ){{1,3}}[A-Z]+ /\S* \S+ \d+ {_USER} {_CLIENT} "
        r".*? (?P<status>[1-5]\d\d) \d+ \d+ (?:\d+ \d+ )?(?P<duration_ms>\d+)$",
    ),
    # The error logs of nginx and Apache.
    Shape(("client",), rf"(?:, client: |\[client ){_CLIENT}"),
    Shape(
        ("user ",), r'\buser "?(?P<user>[^\s":]+)"?(?:(?: was)? not found|: password mismatch|: authentication fail)'
    ),
    # sshd, PAM, sudo and su.
    Shape(
        (" from ",),
        r"(?:(?:(?:Accepted|Failed|Postponed|Partial) \S+|exceeded) for (?:i(?:nvalid|llegal) user )?"
        rf"|I(?:nvalid|llegal) user ){_REMOTE_NAME} from {_CLIENT}",
    ),
    Shape((" port ",), rf"(?:by|from|with|Disconnecting) (?:(?:\w+ )?user {_REMOTE_NAME} )?{_CLIENT} port \d"),
    Shape(("rhost=",), rf"rhost={_CLIENT}?(?: +user=(?P<user>\S+))?"),
    Shape(("COMMAND=",), r"(?P<user>[^\s:]+) : (?:[^;]*; )?(?:TTY|PWD|HOST)="),
    Shape(("(to ",), r"\(to \S+\) (?P<user>\S+) on "),
    Shape(("for user ",), r"(?:opened|closed|failed|denied) for user [\x22\x27]?(?P<user>[^\s\x22\x27(]+)"),
    # PostgreSQL's messages and the usual prefixes of its lines, then MySQL.
    Shape(("host",), rf'(?:for host "|received: host=|disconnection: .* host=){_CLIENT}(?:", user "(?P<user>[^"]+))?'),
    Shape((":  ",), r"[\]):] ?(?P<user>[\w.$-]+)@[\w.$-]+[ :].{0,60}?[A-Z]{3}:  "),
    Shape((":  ",), r"[ :](?P<client>\d+\.\d+\.\d+\.\d+)(?:\(\d+\))?[ :,].{0,90}?[A-Z]{3}:  "),
    Shape(("'@'", "host: '"), rf"user:? \x27(?P<user>[^\x27]*)\x27(?:@| host: )\x27{_CLIENT}"),
    Shape(("User@Host",), rf"User@Host: (?P<user>[^\s\[]*)\[\S* @ +\S* ?\[{_CLIENT}?\]"),
)

_REQUEST = rf'(?:^|[\s"\x27\[(])(?P<method>{METHODS})\]? +"?(?P<path>/[^\s"\x27?]*)'
_PROXIED = r'"(?P<method>[A-Z]+) https?://[^/ ]*(?P<path>/[^\s"?]*)\S* HTTP/'  # as HTTP/2 reaches a proxy's log
_LEADS_TO = r"(?:-+>?|=>|→|returned|responded|completed|with|status|code)[:=]?"
# Any program may write these. Only the queries read them, since the loader leaves them in the message.
ANY_PROGRAM = (
    Shape((" /", ' "/'), _REQUEST),
    Shape((" http",), _PROXIED),
    Shape(("HTTP/",), r'(?: HTTP/[\d.]+"?|\(HTTP/[\d.]+) (?P<status>[1-5]\d\d)\b'),
    Shape(('] "',), r'\] "[^"]*" (?P<status>[1-5]\d\d) [\d-]'),  # what the client sent was no request
    Shape((" /",), rf"{_REQUEST}\S*(?: HTTP/\S+)?(?: {_LEADS_TO})* \(?(?P<status>[1-5]\d\d)(?:$|[^\d.m])"),
    # aiohttp, gunicorn and eventlet.
    Shape(("HTTP/",), r'HTTP/[\d.]+" (?:\d{3} [\d-]+|status: .* time:) (?P<duration_s>\d+\.\d{3,9})$'),
    Shape(("[GIN]",), rf"\| +(?P<status>\d{{3}}) +\|[^|]*\| +{_CLIENT}"),
    Shape(("Network Address:",), rf"Network Address:\s+{_CLIENT}"),
    Shape((" from ",), r" from [\[/]?(?P<client>\d+\.\d+\.\d+\.\d+)"),
    Shape(
        (": ",),
        r"^(?:<\d+>)?(?:\w{3} +\d+ [\d:]{8}|[\d-]{10}T\S+) (?P<host>[\w.-]*[a-z\d]) (?P<program>[^\s\[:]+)[\[:]",
    ),
    Shape((">1 ",), r"^<\d+>1 \S+ (?P<host>\S+) (?P<program>\S+) "),
)
