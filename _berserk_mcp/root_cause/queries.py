"""The fixed queries of a diagnosis. Each packs its buckets into a list, so rows follow series and not records."""

from __future__ import annotations

import math

from ..core.queries import (
    DURATION_MS,
    HOST,
    IS_ERROR,
    IS_LOG,
    IS_METRIC,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    SERVICE,
    SPAN_FAILED,
    time_literal,
)
from .log_findings import EVENT_WORDS, START_UP
from .roles import ANY_ROLE
from .series import SERVER_ERRORS
from .telemetry import ERROR, INFO, LOGS, METRICS, TRACES, WARNING

SEPARATOR = "|~|"
STEP_CHARACTERS = 120  # of a log line: enough to tell one statement from another


def _first_of(bag: str, *keys: str) -> str:
    return ", ".join(f"tostring({bag}['{key}'])" for key in keys)


def _packed(*cells: str) -> str:
    return "make_list(strcat(" + f", '{SEPARATOR}', ".join(f"tostring({cell})" for cell in cells) + "))"


def nanoseconds(seconds: float) -> int:
    """Rounded down to the millisecond, which a float holds exactly enough."""
    return math.floor(seconds * 1000 + 0.01) * 10**6


def is_after(split: float) -> str:
    return f"timestamp >= {time_literal(nanoseconds(split))}"


def _bucket(step: float, split: float) -> str:
    return f"bucket = bin(timestamp, {step:.0f}s), late = {is_after(split)}"


# Containers and hosts send metrics under no service's name.
OWNER = f"coalesce({SERVICE}, {_first_of('resource', 'k8s.deployment.name', 'container.name', 'k8s.pod.name')}, {HOST})"
METRIC_PEER = "tostring(attributes['peer.service'])"
_CALLED = _first_of("attributes", "peer.service", "db.system", "db.system.name", "server.address", "net.peer.name")
SPAN_PEER = (
    f"case(tostring(span_kind) == 'CLIENT', coalesce({_CALLED}), isempty(tostring(span_kind)), {METRIC_PEER}, '')"
)
_STATES = ("state", "db.client.connection.state", "system.memory.state", "system.filesystem.state", "cpu.mode")
_STATUS = _first_of("attributes", "http.response.status_code", "http.status_code", "status_code", "status", "code")
_STATE = (
    f"iff(coalesce({_STATUS}) matches regex '^5[0-9x][0-9x]$', '{SERVER_ERRORS}', "
    f"coalesce({_first_of('attributes', *_STATES)}))"
)
VERSION = "tostring(resource['service.version'])"
INSTANCE = f"coalesce({_first_of('resource', 'service.instance.id', 'k8s.pod.name', 'container.id', 'process.pid')})"
_HAS_TRACE = "isnotempty(tostring(trace_id))"

_EVENTS = "|".join([*EVENT_WORDS.values(), START_UP])
NOTABLE_LOGS = f"{IS_WARNING_OR_WORSE} or tolower(substring(tostring(body), 0, 200)) matches regex '{_EVENTS}'"

LIFETIMES = f"""
    | summarize born = min(timestamp), gone = max(timestamp)
      by service = {SERVICE}, version = {VERSION}, instance = {INSTANCE}
    | summarize first_seen = min(born), last_seen = max(gone), newest = max(born), first_gone = min(gone)
      by service, version
    | sort by first_seen asc"""


def coverage(split: float) -> str:
    return f"""
        | summarize first_seen = min(timestamp), last_seen = max(timestamp), records = count(),
          traced = countif({_HAS_TRACE}), traces = dcount(tostring(trace_id)),
          unlevelled = countif(isempty(tostring(severity_text)) and coalesce(toint(severity_number), 0) == 0)
          by signal = case({IS_METRIC}, '{METRICS}', {IS_SPAN}, '{TRACES}', '{LOGS}'), late = {is_after(split)}"""


def volumes(step: float, split: float) -> str:
    return f"""
        | where {IS_LOG}
        | summarize at = min(timestamp), lines = count() by service = {SERVICE}, {_bucket(step, split)}
        | summarize total = sum(lines), points = {_packed("tolong(at)", "lines")} by service
        | sort by total desc"""


def operations(step: float, split: float) -> str:
    return f"""
        | where {IS_SPAN}
        | summarize at = min(timestamp), calls = count(), failed = countif({SPAN_FAILED}), ms = avg({DURATION_MS})
          by service = {SERVICE}, name = tostring(span_name), peer = {SPAN_PEER}, {_bucket(step, split)}
        | summarize total = sum(calls), failures = sum(failed),
          points = {_packed("tolong(at)", "calls", "failed", "ms")}
          by service, name, peer
        | sort by failures desc, total desc"""


def metrics(step: float, split: float) -> str:
    keys = "series, service, is_named, name, unit, form, is_delta, peer, state"
    amount = "case(form == 'gauge', mean, is_delta, added, highest)"
    return f"""
        | where {IS_METRIC}
          and (tolower(tostring(metric_name)) matches regex '{ANY_ROLE}' or isnotempty({METRIC_PEER}))
        | extend reading = coalesce(todouble(value), todouble(sum)), events = coalesce(todouble(count), 0.0)
        | summarize began = min(timestamp), ended = max(timestamp), mean = avg(reading), added = sum(reading),
          highest = max(reading), events_added = sum(events), most_events = max(events)
          by series = tostring(metric_hash), service = {OWNER}, is_named = isnotempty({SERVICE}),
          name = tostring(metric_name),
          unit = tostring(metric_unit), form = tolower(tostring(metric_type)),
          is_delta = tolower(tostring(aggregation_temporality)) contains 'delta', peer = {METRIC_PEER},
          state = {_STATE}, {_bucket(step, split)}
        | extend at = iff(form == 'gauge', began, ended), amount = {amount},
          happened = iff(is_delta, events_added, most_events)
        | summarize buckets = count(), points = {_packed("tolong(at)", "amount", "happened")} by {keys}
        | sort by buckets desc, name asc, series asc"""


def sampled(split: float, share_before: float, share_after: float) -> str:
    """True of about these shares of the traces. It goes by trace id, so traces come whole and with their logs."""
    before, after = (_id_ending(share) for share in (share_before, share_after))
    matches = "tostring(trace_id) matches regex"
    return f"iff({is_after(split)}, {matches} '{after}', {matches} '{before}')"


def _id_ending(share: float) -> str:
    """The last digit is left free, because other samplers have often used it."""
    if share >= 1:
        return "."
    zeros = int(-math.log(share, 16))
    digits = "0123456789abcdef"[: max(1, int(share * 16 ** (zeros + 1)))]
    return f"[{digits}]{'0' * zeros}.$"


def trace_spans(sample: str) -> str:
    cells = ("span_id", "parent_span_id", SERVICE, "span_kind", SPAN_PEER, "tolong(timestamp)", DURATION_MS)
    return f"""
        | where {IS_SPAN} and {sample}
        | summarize items = {_packed(*cells, f"iff({SPAN_FAILED}, 1, 0)", "span_name")} by trace = tostring(trace_id)
        | sort by trace asc"""


def trace_logs(sample: str) -> str:
    level = f"case({IS_ERROR}, '{ERROR}', {IS_WARNING_OR_WORSE}, '{WARNING}', '{INFO}')"
    text = f"substring(tostring(body), 0, {STEP_CHARACTERS})"
    return f"""
        | where {IS_LOG} and {sample}
        | summarize items = {_packed("span_id", "tolong(timestamp)", level, text)}
          by trace = tostring(trace_id)
        | sort by trace asc"""
