"""Requests that look for a web server's weak spots, from its access logs, and whether they were answered."""

from __future__ import annotations

from typing import NamedTuple

from ..core.context import Context
from ..core.queries import BODY, IS_LOG
from ..core.replies import Row
from ..core.windows import Instant, Window
from ..logs.event_ids import EVENT_KEY, event_id
from ..telemetry.common_fields import column_of
from ..telemetry.fields import captured, first_of, matches
from ..telemetry.filters import Filters
from .login_queries import MANY_FAILURES

MOST_CLIENTS, MOST_ANSWERED = 2000, 15
# Different paths that were not found, if they are most of a client's requests. A browser misses a few icons.
MANY_MISSING = 10
MANY_MISSING_SCRIPTS = 3  # no page links to a script as it does to an icon, so these are guesses at a web shell

_SPACE = r"(?:\s|\+|%20|%09|%0a|/\*\*/)+"
_SLASH = r"(?:/|\\|%2f|%5c|%252f|%c0%af)"
_QUOTE = r"(?:\x27|%27|\x22|%22)"
_LESS_THAN = r"(?:<|%3c|%253c)"
_IN_PATH = r"^[^?]*"
_END = r"(?:$|[/?])"
# Each kind, with a pattern for the request's path and query in lower case. The first that matches decides.
_KINDS = {
    "path-traversal": rf"(?:\.|%2e|%252e|%%32%65){{2}};?{_SLASH}|etc{_SLASH}(?:passwd|shadow)|win\.ini|php://",
    "sql-injection": (
        rf"union{_SPACE}(?:all{_SPACE})?select\b|{_QUOTE}\)?{_SPACE}(?:or|and){_SPACE}[^\s&]{{1,20}}(?:=|%3d)"
        rf"|\d{_SPACE}(?:or|and){_SPACE}\d+(?:=|%3d)\d|(?:sleep|benchmark|extractvalue)(?:\(|%28)\d"
        rf"|information_schema|waitfor{_SPACE}delay"
    ),
    "script-injection": rf"{_LESS_THAN}(?:script|svg|iframe|img{_SPACE}src)|javascript(?::|%3a)\w+(?:\(|%28)",
    "command-injection": (
        rf"(?:\{{|%7b)jndi|(?:[;|`]|%3b|%7c|%60|\$\(|%24%28)(?:{_SPACE})?(?:wget|curl|bash|nc|cat|chmod){_SPACE}"
        r"|allow_url_include|invokefunction|eval-stdin\.php"
    ),
    "secret-file": (
        rf"{_IN_PATH}/(?:\.env(?:[._-]\w+)*|\.(?:git|svn|hg|aws|ssh|htpasswd|htaccess|ds_store|npmrc|bash_history)"
        rf"|id_rsa|wp-config\.php[\w.~]*|phpinfo\.php|actuator/(?:env|heapdump)|[^/?]*\.(?:sql|sql\.gz|bak|swp)){_END}"
    ),
}
# Each of those has some of this, which is far quicker to look for and rules out nearly all ordinary requests.
_UNUSUAL = r"[^\w/.?&=-]|[./]\.|\.(?:php|sql|bak|swp|ini)|etc/|actuator/|id_rsa|_schema|_url_include|invokefunction"
_UNKNOWN_HERE = "(400, 404, 405, 444)"  # the statuses of a request that is not found, or is dropped (nginx's 444)
# A site may really have these, so asking for one is a probe only where it is unknown.
_OTHERS_SOFTWARE = (
    rf"{_IN_PATH}/(?:wp-(?:login|admin|includes)|xmlrpc\.php|wlwmanifest|phpmyadmin|adminer"
    # An old page may still link to a plugin's pictures and styles, but never to its code.
    r"|wp-content/[^?]*(?:\.php|readme\.txt)"
    r"|manager/html|actuator|server-status|solr/|geoserver|_ignition/|telescope/requests|nacos/|druid/index"
    r"|containers/json|v2/_catalog|_all_dbs|owa/|ecp/"
    # Routers, cameras and VPN gateways.
    r"|cgi-bin/|boaform|goform/|gponform|hnap1|setup\.cgi|webui/|\+csco[et]\+|dana-na/|global-protect/|remote/login)"
)
_SCRIPT = rf"{_IN_PATH}\.(?:php\d?|aspx?|jsp|cgi)(?:$|\?)"
# Requests for another host, which a real proxy serves. Only in HTTP/1, as a log of HTTP/2 may have every URL whole.
_TUNNEL = r"(CONNECT \S+:\d+) HTTP/1"
_AS_TO_A_PROXY = rf"{_TUNNEL}|[A-Z] http://\S+ HTTP/1"
_WORDPRESS_LOGIN = r"POST \S*/wp-login\.php"  # it answers a wrong password with 200, and the right one with 302

_CLIENT, _STATUS, _PATH = map(column_of, ("client_ip", "status", "path"))
_WHOLE_TARGET = first_of(
    "url.original", "http.target", "request_uri", "request.uri", "req.url", "RequestPath", "uri", "url", "path"
)
_BYTES = first_of("bytes", "body_bytes_sent", "size", "sc-bytes", "http.response.body.size", "DownstreamContentSize")
_QUERY = first_of("url.query", "cs-uri-query", "query_string", "query", "args")


class Prober(NamedTuple):
    client: str
    requests: int
    probes: int  # requests of a known kind
    answered: int  # those of them that got a 2xx
    missing: int  # different paths that were not found
    kinds: list[str]
    example: str
    first_seen: Instant
    last_seen: Instant


class Answered(NamedTuple):
    """A probe that got a 2xx, however often."""

    client: str
    kind: str
    target: str
    status: int
    size: int | None  # in bytes
    times: int
    last_seen: Instant
    log_event_id: str


def read_probers(ctx: Context, window: Window, filters: Filters) -> tuple[list[Prober], bool]:
    """Those that were answered first, then the busiest; and whether there are more."""
    pipeline = f"""{_requests(filters)}
        | extend is_probe = isnotempty(probe), is_missing = code == 404,
          is_refused_login = code == 200 and lowered contains 'wp-login' and {matches(BODY, _WORDPRESS_LOGIN)}
        | extend is_script = is_missing and {matches("lowered", _SCRIPT)}
        | extend weight = case(is_probe and is_answered, 4, is_probe, 3, is_script or is_refused_login, 2,
          is_missing, 1, 0)
        | summarize requests = count(), probes = countif(is_probe), answered = countif(is_probe and is_answered),
          misses = countif(is_missing), paths = dcount(iff(is_missing, {_PATH}, '')), kinds = make_set(probe),
          script_misses = countif(is_script), scripts = dcount(iff(is_script, {_PATH}, '')),
          refused_logins = countif(is_refused_login),
          arg_max(weight, target), first_seen = min(timestamp), last_seen = max(timestamp) by client = {_CLIENT}
        | extend missing_paths = paths - iff(requests > misses, 1, 0),
          missing_scripts = scripts - iff(requests > script_misses, 1, 0)
        | extend is_guessing = 2 * misses > requests
          and (missing_paths >= {MANY_MISSING} or missing_scripts >= {MANY_MISSING_SCRIPTS}),
          tries_passwords = refused_logins >= {MANY_FAILURES}
        | where probes > 0 or is_guessing or tries_passwords
        | extend tries = iff(is_guessing and misses > probes, misses, probes) + iff(tries_passwords, refused_logins, 0)
        | sort by answered desc, tries desc, client asc"""
    table = ctx.query(pipeline, window, MOST_CLIENTS)
    return [_prober(row) for row in table.rows], table.truncated


def read_answered(ctx: Context, window: Window, filters: Filters) -> tuple[list[Answered], bool]:
    """Files first, since a page answers whatever its query says; and whether there are more."""
    after_status = captured(r"HTTP/[\d.]+\x22 \d{3} (\d+)", BODY)
    pipeline = f"""{_requests(filters)}
        | where isnotempty(probe) and is_answered
        | summarize times = count(), size = max(tolong(coalesce({_BYTES}, {after_status}))),
          last_seen = max(timestamp), event_key = take_any({EVENT_KEY})
          by client = {_CLIENT}, probe, target, code
        | extend is_file = iff(probe in ('secret-file', 'path-traversal'), 1, 0)
        | sort by is_file desc, last_seen desc, target asc"""
    table = ctx.query(pipeline, window, MOST_ANSWERED)
    return [_answered(row) for row in table.rows], table.truncated


def count_requests(ctx: Context, window: Window, filters: Filters) -> int:
    rows = ctx.query(f"{_requests(filters)} | summarize requests = count()", window, 1).rows
    return int(rows[0]["requests"]) if rows else 0


def _requests(filters: Filters) -> str:
    """Each line of an access log, with its `code`, its `target` and the kind of `probe` that it is, if any."""
    in_request_line = captured(r"[A-Z]{3} ([/h].*?) HTTP/\d", BODY)
    kinds = ", ".join(f"{matches('lowered', pattern)}, '{kind}'" for kind, pattern in _KINDS.items())
    return f"""
        {filters.stages(IS_LOG)}
        {filters.adding("status")}
        | extend code = toint({_STATUS})
        | where code between (100 .. 599)
        {filters.adding("path", "client_ip")}
        | extend tunnel = iff(isempty({_PATH}), {captured(_TUNNEL, BODY)}, '')
        | where isnotempty({_PATH}) or isnotempty(tunnel)
        | extend target = coalesce(tunnel, {in_request_line}, {_WHOLE_TARGET}, {_PATH}), query = {_QUERY}
        | extend target = iff(query in ('', '-') or target contains '?', target, strcat(target, '?', query))
        | extend lowered = tolower(target), is_answered = code between (200 .. 299)
        | extend probe = case(not({matches("lowered", _UNUSUAL)}) and code < 400, '', {kinds},
          code in {_UNKNOWN_HERE} and {matches("lowered", _OTHERS_SOFTWARE)}, 'software-scan',
          code in {_UNKNOWN_HERE} and {matches(BODY, _AS_TO_A_PROXY)}, 'open-proxy', '')"""


def _prober(row: Row) -> Prober:
    kinds = sorted(filter(None, row["kinds"]))
    if row["is_guessing"]:
        kinds.append("path-guessing")
    if row["tries_passwords"]:
        kinds.append("password-guessing")
    return Prober(
        client=row["client"] or "",
        requests=row["requests"],
        probes=row["probes"],
        answered=row["answered"],
        missing=row["missing_paths"],
        kinds=kinds,
        example=row["target"],
        first_seen=row["first_seen"],
        last_seen=row["last_seen"],
    )


def _answered(row: Row) -> Answered:
    return Answered(
        client=row["client"] or "",
        kind=row["probe"],
        target=row["target"],
        status=row["code"],
        size=row["size"],
        times=row["times"],
        last_seen=row["last_seen"],
        log_event_id=event_id(row["event_key"]),
    )
