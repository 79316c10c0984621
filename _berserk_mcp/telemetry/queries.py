"""The fixed queries that read telemetry. Each packs its buckets into a list, so rows follow series and not records."""

from __future__ import annotations

import math

from ..core.queries import (
    BODY,
    DURATION_MS,
    IS_ERROR,
    IS_LOG,
    IS_METRIC,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    NO_LEVEL,
    SERVICE,
    SPAN_FAILED,
    time_literal,
)
from ..core.windows import SECOND
from . import fields, wording
from .durations import BARE_NUMBER, BARE_NUMBERS_IN_A_MS, END_OF_LINE
from .fields import IS_CLIENT_SPAN, SPAN_ADDRESS, SPAN_PEER, captured, first_of, matches
from .levels import ERROR, INFO, WARN
from .meaning import ANY_ROLE, FAILED
from .model import LOGS, METRICS, TRACES
from .places import ATTRIBUTES, MESSAGE, has_any, in_message

SEPARATOR = "|~|"
STEP_CHARACTERS = 120  # of a log line in a trace: enough to tell one statement from another

# A stray line that follows a banner in a file joins its record, and must not make it another banner.
FIRST_LINE_KEY = f"tostring(log_template_hash({captured('^(.*)', BODY)}))"
_ANNOUNCED_WITHIN = 160  # characters; words further into a line are about something else
_OPENING = "tolower(substring(tostring(body), 0, 400))"
_IS_DEBUG = f"coalesce(toint(severity_number), 0) between (1 .. {INFO - 1})"
_IS_SQL = "(?i)^ *(?:select|insert|update|delete|with|call) "
_IS_STRAY = f"({IS_LOG} and isnotnull(attributes['log.unclassified']))"
_HAS_TRACE = "isnotempty(tostring(trace_id))"

# These read every line, so they know fewer spellings than common_fields.py and cost a fraction of its time.
ACCESS_STATUS = f"coalesce({fields.HTTP_STATUS}, {in_message(['HTTP/'], 'HTTP/[0-9.]+. ([0-9]{3})')})"
_SAYS_NO_MORE = f"({matches(_OPENING, wording.METHOD)} or not({matches(_OPENING, wording.UNLEVELLED_TROUBLE)}))"
_LOGGED_MS = first_of("duration_ms", "durationMs", "responseTime", "response_time_ms", "elapsed_ms", "latency_ms")
_WITH_FIELDS = f"strcat({BODY}, tostring(attributes))"
_NGINX_SECONDS = captured(r"\b(?:rt|request_time)\W{1,3}([0-9.]+)", _WITH_FIELDS)
_LOGGED_SECONDS = f"iff({has_any(_WITH_FIELDS, ['rt', 'request_time'])}, {_NGINX_SECONDS}, '')"
_NAMES_A_REQUEST = f"({MESSAGE} contains ' /' and {matches(_OPENING, wording.METHOD + ' /')})"
_CADDYS_SECONDS = f"iff({first_of('logger')} contains 'http.log.access', {first_of('duration')}, '')"
# How long a logged request took, in milliseconds.
REQUEST_MS = (
    f"coalesce(todouble({_LOGGED_MS}), 1000 * todouble(coalesce({_LOGGED_SECONDS}, {_CADDYS_SECONDS})), "
    f"todouble({captured('[ (=]([0-9.]+) ?ms', BODY)}))"
)
_EXAMPLE = f"strcat(problem, '{SEPARATOR}', {BODY})"
_WAS_REFUSED = f"(substring(status, 0, 1) in ('4', '5') and {matches('status', '^[45][0-9][0-9]$')})"
# The lines that may tell of trouble, each with the `status`, `problem`, `line_key` and `example` of its pattern.
NOTABLE_LOGS = f"""
    | where {IS_LOG}
    | extend status = {ACCESS_STATUS}
    | where {IS_WARNING_OR_WORSE} or {_WAS_REFUSED}
      or isnotnull(attributes['exception.message']) or {matches(_OPENING, wording.QUIET_TROUBLE)}
      or ({NO_LEVEL} and isempty(status) and {matches(_OPENING, wording.UNLEVELLED_TROUBLE)})
    | extend thrown = substring({fields.THROWN}, 0, 2000)
    | extend problem = substring(coalesce({fields.DEEPEST_ERROR}, thrown), 0, 2000)
    | extend status = iff(isempty(problem) and {_WAS_REFUSED} and {_SAYS_NO_MORE}, status, '')
    | extend line_key = coalesce(status, tostring(log_template_hash(coalesce(problem, {BODY})))),
      example = {_EXAMPLE}"""

LIFETIMES = f"""
    | summarize born = min(timestamp), gone = max(timestamp)
      by service = {SERVICE}, version = {fields.VERSION}, instance = {fields.INSTANCE}
    | where isnotempty(version) or isnotempty(instance)
    | summarize first_seen = min(born), last_seen = max(gone), newest = max(born), first_gone = min(gone)
      by service, version
    | sort by first_seen asc"""
NOT_PLAIN = f"| where {_HAS_TRACE} or {_IS_STRAY} | take 1 | project timestamp"
METRIC_NAMES = f"| where {IS_METRIC} | summarize points = count() by name = tostring(metric_name) | sort by name asc"


def is_after(split: int) -> str:
    return f"timestamp >= {time_literal(split)}"


def packed(*cells: str) -> str:
    return "make_list(strcat(" + f", '{SEPARATOR}', ".join(f"tostring({cell})" for cell in cells) + "))"


def _bucket(step: int, split: int) -> str:
    return f"bucket = bin(timestamp, {step // SECOND}s), late = {is_after(split)}"


def coverage(split: int, is_plain: bool = False) -> str:
    """`is_plain` says that NOT_PLAIN found nothing. Then no record need be read."""
    traces = f"traced = countif({_HAS_TRACE}), traces = dcount(tostring(trace_id)),"
    return f"""
        | summarize first_seen = min(timestamp), last_seen = max(timestamp), records = count(),
          {"" if is_plain else traces}
          unlevelled = countif(isempty(tostring(severity_text)) and coalesce(toint(severity_number), 0) == 0)
          by signal = {fields.SIGNAL}, late = {is_after(split)}
        {"| extend traced = 0, traces = 1, is_stray = false" if is_plain else f", is_stray = {_IS_STRAY}"}"""


def volumes(step: int, split: int) -> str:
    return f"""
        | where {IS_LOG}
        | summarize at = min(timestamp), newest = max(timestamp), lines = count()
          by service = {SERVICE}, is_otlp = {fields.IS_OTLP}, {_bucket(step, split)}
        | summarize total = sum(lines), last_seen = max(newest), points = {packed("tolong(at)", "lines")}
          by service, is_otlp
        | sort by total desc"""


def logged_requests(step: int, split: int) -> str:
    is_bare = f"({BARE_NUMBERS_IN_A_MS} * took - todouble({captured(BARE_NUMBER, END_OF_LINE)})) between (-0.5 .. 0.5)"
    return f"""
        | where {IS_LOG} and (isnotempty({fields.HTTP_STATUS}) or {_NAMES_A_REQUEST})
        | extend took = {REQUEST_MS}
        | summarize at = min(timestamp), calls = count(), ms = avg(took), bare = countif({is_bare})
          by service = {SERVICE}, {_bucket(step, split)}
        | summarize total = sum(calls), bare = sum(bare),
          points = {packed("tolong(at)", "calls", "coalesce(ms, 0.0)")} by service
        | sort by total desc"""


def log_patterns(step: int, split: int) -> str:
    in_words = fields.called_address(f"strcat(problem, ' ', thrown, ' ', {captured('^(.*)', BODY)})")
    named = f"coalesce({in_words}, {captured(fields.URL_PROPERTY, 'strcat(tostring(body), tostring(attributes))')})"
    # The hash masks numbers and may mask a quoted message, and either can be all that tells two errors apart.
    telling = captured(r"(?:msg|message|error|err).?[=:] ?\x22([A-Za-z ]*)", BODY)
    answered = captured(wording.ANSWERED_WITH, f"coalesce(tolower(problem), {_OPENING})")
    keys = "service, is_otlp, level_text, level_number, line_key, status, address, telling, answered"
    return f"""{NOTABLE_LOGS}
        | summarize at = min(timestamp), lines = count(), example = take_any({_EXAMPLE})
          by service = {SERVICE}, is_otlp = {fields.IS_OTLP}, level_text = tostring(severity_text),
          level_number = toint(severity_number), line_key, status, address = iff(isempty(status), {named}, ''),
          telling = {telling}, answered = {answered}, {_bucket(step, split)}
        | summarize total = sum(lines), example = take_any(example), points = {packed("tolong(at)", "lines")} by {keys}
        | sort by total desc, service asc, line_key asc"""


def announcements(step: int, since: int) -> str:
    """Run it from before `since`: what a service was before shows what changed, and what is routine."""
    events = ", ".join(f"{matches('opening', words)}, '{event.value}'" for event, words in wording.EVENTS.items())
    versions = ", ".join(captured(words, "opening") for words in (wording.VERSION, wording.BARE_VERSION))
    version = f"coalesce({versions}, {first_of('version')})"
    where = f"strcat({_OPENING}, ' on ', {first_of('addr', 'address')})"
    port = f"coalesce({captured(wording.LISTENING_PORT, where)}, {first_of('port', 'attr.port')})"
    return f"""
        | where {IS_LOG} and not({_IS_DEBUG})
        | extend opening = tolower(substring(tostring(body), 0, {_ANNOUNCED_WITHIN}))
        | where {matches("opening", wording.EVENT_HINTS)}
        | extend opening = {captured("^(.*)", "opening")}
        | extend event = case({events}, '')
        | where isnotempty(event) and isempty({ACCESS_STATUS})
        | summarize at = min(timestamp), example = take_any({BODY})
          by service = {SERVICE}, event, line_key = {FIRST_LINE_KEY}, version = {version},
          port = iff(event == 'start', {port}, ''),
          bucket = iff({is_after(since)}, bin(timestamp, {step // SECOND}s), bin(timestamp, 1m))
        | summarize buckets = count(), example = take_any(example), points = {packed("tolong(at)")}
          by service, event, line_key, version, port
        | sort by buckets asc, service asc, line_key asc"""


def operations(step: int, split: int) -> str:
    keys = "service, name, is_client, peer, address, port, statement_key"
    return f"""
        | where {IS_SPAN}
        | extend statement = iff({IS_CLIENT_SPAN}, {fields.STATEMENT}, '')
        | summarize at = min(timestamp), calls = count(), failed = countif({SPAN_FAILED}), ms = avg({DURATION_MS}),
          statement = take_any(statement)
          by service = {SERVICE}, name = tostring(span_name), is_client = {IS_CLIENT_SPAN}, peer = {SPAN_PEER},
          address = {SPAN_ADDRESS}, port = iff(tostring(span_kind) == 'SERVER', {fields.OWN_PORT}, ''),
          statement_key = iff(isnotempty(statement) and {matches("statement", _IS_SQL)},
          tostring(log_template_hash(statement)), ''), {_bucket(step, split)}
        | summarize total = sum(calls), failures = sum(failed), statement = take_any(statement),
          points = {packed("tolong(at)", "calls", "failed", "ms")} by {keys}
        | sort by failures desc, total desc"""


def span_errors(step: int, split: int) -> str:
    keys = "service, is_client, peer, address, status, rpc_status, error_key"
    return f"""
        | where {IS_SPAN} and {SPAN_FAILED}
        {fields.WITH_SPAN_PROBLEM}
        | summarize at = min(timestamp), spans = count(), trace = take_any(tostring(trace_id)),
          example = take_any(strcat(tostring(span_name), '{SEPARATOR}', problem))
          by service = {SERVICE}, is_client = {IS_CLIENT_SPAN}, peer = {SPAN_PEER},
          address = coalesce({SPAN_ADDRESS}, {fields.called_address("problem")}), status = {fields.HTTP_STATUS},
          rpc_status = {fields.RPC_STATUS}, error_key = tostring(log_template_hash(problem)), {_bucket(step, split)}
        | summarize total = sum(spans), example = take_any(example), points = {packed("tolong(at)", "spans", "trace")}
          by {keys}
        | sort by total desc, service asc, error_key asc"""


def metrics(step: int, split: int) -> str:
    status = f"coalesce({fields.HTTP_STATUS}, {first_of('code')})"
    rpc_failures = "|".join(
        spelling for number, name in fields.RPC_FAILURES.items() for spelling in (number, name.replace("_", "_?"))
    )
    has_failed = (
        f"{has_any(ATTRIBUTES, ['status', 'code', 'error'])} and "
        f"({matches(status, '^5[0-9x][0-9x]$')} or {matches(fields.RPC_STATUS, f'(?i)^(?:{rpc_failures})$')} "
        f"or (isnotempty({fields.ERROR_TYPE}) and isempty({status}) and isempty({fields.RPC_STATUS})))"
    )
    state = first_of(
        "state",
        "db.client.connection.state",
        "system.memory.state",
        "system.filesystem.state",
        "cpu.mode",
        "nodejs.eventloop.state",
    )
    is_client = "tolower(tostring(metric_name)) contains 'client'"
    keys = "series, service, is_named, name, unit, form, is_delta, is_counter, peer, address, state"
    return f"""
        | where {IS_METRIC}
        | extend reading = coalesce(todouble(value), todouble(sum)), events = coalesce(todouble(count), 0.0)
        | summarize began = min(timestamp), ended = max(timestamp), mean = avg(reading), added = sum(reading),
          highest = max(reading), events_added = sum(events), most_events = max(events)
          by series = tostring(metric_hash), service = {fields.OWNER}, is_named = isnotempty({SERVICE}),
          name = tostring(metric_name), unit = tostring(metric_unit), form = tolower(tostring(metric_type)),
          is_delta = {fields.IS_DELTA},
          is_counter = tolower(tostring(is_monotonic)),
          peer = iff({is_client}, {fields.PEER_NAME}, {first_of("peer.service")}),
          address = iff({is_client}, {fields.PEER_ADDRESS}, ''),
          state = case({has_failed}, '{FAILED}', {has_any(ATTRIBUTES, ["state", "mode"])}, {state}, ''),
          {_bucket(step, split)}
        | extend at = iff(form == 'gauge', began, ended), happened = iff(is_delta, events_added, most_events),
          amount = case(form == 'gauge', mean, is_delta, added, highest)
        | summarize buckets = count(), points = {packed("tolong(at)", "amount", "happened")} by {keys}
        | extend is_known = iff({matches("tolower(name)", ANY_ROLE)}, 1, 0)
        | sort by is_known desc, buckets desc, name asc, series asc"""


def cells(signal: str, step: int) -> str:
    """About how many entries the signal's largest query packs: one for each of its groups in each bucket."""
    records, *keys = {
        METRICS: (f"| where {IS_METRIC}", "tostring(metric_hash)"),
        TRACES: (f"| where {IS_SPAN}", SERVICE, "tostring(span_name)", SPAN_PEER, SPAN_ADDRESS),
        LOGS: (NOTABLE_LOGS, SERVICE, "line_key"),
    }[signal]
    bucket = f"tostring(bin(timestamp, {step // SECOND}s))"
    return f"{records} | summarize cells = dcount(strcat({', '.join(keys)}, {bucket}))"


def sampled(split: int, share_before: float, share_after: float) -> str:
    """True of about these shares of the traces. It goes by trace id, so traces come whole and with their logs."""
    before, after = (matches("tostring(trace_id)", _id_ending(share)) for share in (share_before, share_after))
    return f"iff({is_after(split)}, {after}, {before})"


def _id_ending(share: float) -> str:
    """The last digit is left free, because other samplers have often used it."""
    if share >= 1:
        return "."
    zeros = int(-math.log(share, 16))
    digits = "0123456789abcdef"[: max(1, int(share * 16 ** (zeros + 1)))]
    return f"[{digits}]{'0' * zeros}.$"


def trace_spans(sample: str) -> str:
    cells = ("span_id", "parent_span_id", SERVICE, "span_kind", SPAN_PEER, SPAN_ADDRESS, "tolong(timestamp)")
    return f"""
        | where {IS_SPAN} and {sample}
        | summarize items = {packed(*cells, DURATION_MS, f"iff({SPAN_FAILED}, 1, 0)", "span_name")}
          by trace = tostring(trace_id)
        | sort by trace asc"""


def trace_logs(sample: str) -> str:
    level = f"case({IS_ERROR}, {ERROR}, {IS_WARNING_OR_WORSE}, {WARN}, {INFO})"
    text = f"substring(tostring(body), 0, {STEP_CHARACTERS})"
    return f"""
        | where {IS_LOG} and {sample}
        | summarize items = {packed("span_id", "tolong(timestamp)", level, text)} by trace = tostring(trace_id)
        | sort by trace asc"""
