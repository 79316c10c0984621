"""The packs that are used when no language model is set up. They are proposals, verified like a model's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..core.queries import (
    BODY,
    CONTAINER,
    DURATION_MS,
    HOST,
    IS_ERROR,
    IS_LOG,
    IS_SPAN,
    IS_WARNING_OR_WORSE,
    POD,
    SERVICE,
    SIGNALS,
    SPAN_FAILED,
)
from ..core.results import Json
from .policy import MOST_ROWS
from .profiles import Profile
from .subjects import SIGNAL_COUNTS


class _Template(NamedTuple):
    name: str
    description: str  # {} stands for the source's name
    columns: str  # those that must hold a value; a query may return more
    kql: str  # what lies between the source's filter and the final take
    needs: str = ""  # a signal that the source must send


_PERIOD = "period = bin(timestamp, 5m)"
_TOTALS = f"""
    total = count(), {SIGNAL_COUNTS}, errors = countif({IS_LOG} and {IS_ERROR}),
    failed_spans = countif({IS_SPAN} and {SPAN_FAILED}), last_seen = max(timestamp)
"""
_LOG_LINES = f"| project timestamp, severity_text, severity_number, message = {BODY} | sort by timestamp desc"

_HEALTH = _Template(
    "health", "Health of {}: records, error logs, failed spans, last seen.", "total errors", f"| summarize {_TOTALS}"
)
_ACTIVITY = _Template(
    "activity",
    "Records, error logs and failed spans of {} per 5 minutes, newest first. Silent periods have no row.",
    "period total errors",
    f"| summarize {_TOTALS} by {_PERIOD} | project-away last_seen | sort by period desc",
)
_TOP_ERRORS = _Template(
    "top_errors",
    "The commonest error messages of {}.",
    "hits example",
    f"""
    | where {IS_ERROR}
    | summarize hits = count(), last_seen = max(timestamp), example = take_any({BODY})
        by template = extract_log_template({BODY})
    | project hits, last_seen, example | sort by hits desc
    """,
    "logs",
)
_OPERATIONS = _Template(
    "operations",
    "Calls, failures and 95th percentile latency of each operation of {}, busiest first.",
    "operation calls failed p95_ms",
    f"""
    | summarize calls = count(), failed = countif({SPAN_FAILED}), p95_ms = percentile({DURATION_MS}, 95)
        by operation = tostring(span_name)
    | sort by calls desc
    """,
    "spans",
)
_METRICS = _Template(
    "metrics",
    "The metrics that {} sends.",
    "metric points",
    "| summarize points = count(), last_seen = max(timestamp) by metric = tostring(metric_name) | sort by metric asc",
    "metrics",
)
_TIMELINE = _Template("timeline", "The logs of {}, newest first.", "timestamp", _LOG_LINES, "logs")
_ALERTS = _Template(
    "warnings_and_errors",
    "The warnings and errors of {}, newest first.",
    "timestamp",
    f"| where {IS_WARNING_OR_WORSE} {_LOG_LINES}",
    "logs",
)
_SPAN_TIMELINE = _Template(
    "span_timeline",
    "The spans of {}, newest first.",
    "timestamp span_name",
    f"| project timestamp, span_name, status_code, duration_ms = {DURATION_MS}, trace_id | sort by timestamp desc",
    "spans",
)

_READING = "todouble(value)"
_RANGE = f"lowest = min({_READING}), highest = max({_READING})"
# For each kind of metric: what is said of a series, how it is worked out, and the column to sort by.
_SERIES_FIGURES = {
    "level": ("Lowest, highest and mean reading", f"{_RANGE}, mean = avg({_READING})", "highest"),
    "counter": ("Increase (a fall counts as a restart)", f"increase = otel_increase($raw), {_RANGE}", "increase"),
    "counter or level": ("Lowest and highest reading", _RANGE, "highest"),
    "delta": ("Total", f"total = sum({_READING})", "total"),
    "histogram": (
        "Estimated percentiles",
        ", ".join(f"p{n} = otel_histogram_percentile($raw, {n})" for n in (50, 95, 99)),
        "p95",
    ),
    "other": ("First and last point", "first_seen = min(timestamp)", "points"),
}
_TRENDS = {
    "level": ("Lowest and highest reading", _RANGE, "highest"),
    "delta": _SERIES_FIGURES["delta"],
}


def built_in_pack(profile: Profile, role: str, table: str) -> list[Json]:
    """More proposals than a pack holds, best first: some will find no rows."""
    if profile.subject.kind == "metric":
        templates = list(_drill_down(profile))
    elif role == "soc":
        templates = [_TIMELINE, _ALERTS, _SPAN_TIMELINE, _ACTIVITY, _METRICS]
    elif role == "claude":
        templates = [*_rollups(profile), _ACTIVITY, _TOP_ERRORS]
    else:
        templates = [_HEALTH, _TOP_ERRORS, _OPERATIONS, _ACTIVITY, _METRICS]
    return [_proposal(each, profile, table) for each in templates if each.needs in ("", *profile.signals)]


def _proposal(template: _Template, profile: Profile, table: str) -> Json:
    signal = f" and {SIGNALS[template.needs]}" if template.needs else ""
    return {
        "name": template.name,
        "description": template.description.format(profile.subject.name),
        "kql": f"{table} | where {profile.subject.scope}{signal} {' '.join(template.kql.split())} | take {MOST_ROWS}",
        "columns": template.columns.split(),
    }


def _rollups(profile: Profile) -> Iterator[_Template]:
    """Keys are those of a transcript forwarder, and then those of Claude Code's own telemetry."""
    yield _HEALTH._replace(name="rollup", description="Totals of {}: records, error logs, failed spans, last seen.")
    for column, keys in (("session", ("claude.session_id", "session.id")), ("event", ("claude.type", "event.name"))):
        if key := profile.first_key("attributes", *keys):
            counts = "events = count(), first_seen = min(timestamp), last_seen = max(timestamp)"
            kql = f"| summarize {counts} by {column} = tostring(attributes['{key}']) | sort by last_seen desc"
            yield _Template(f"by_{column}", f"The events of {{}} by {column}, latest first.", column, kql, "logs")


def _drill_down(profile: Profile) -> Iterator[_Template]:
    """Each series stays apart: a mean over the states of memory, or over hosts, would be a number about nothing."""
    places = {
        f"service = {SERVICE}": ("service.name",),
        f"host = {HOST}": ("host.name", "k8s.node.name"),
        f"pod = {POD}": ("k8s.pod.name",),
        f"container = {CONTAINER}": ("container.name", "k8s.container.name"),
    }
    columns = [column for column, keys in places.items() if profile.first_key("resource", *keys)]
    if profile.keys["attributes"]:
        columns.append("labels = tostring(attributes)")
    labels = ", ".join([*columns, "unit = tostring(metric_unit)"])
    said, figures, main = _SERIES_FIGURES[profile.metric_kind]
    yield _Template(
        "by_series",
        f"{said} of each series of {{}}.",
        main,
        f"""
        | summarize {figures}, points = count(), last_seen = max(timestamp) by {labels}, series = tostring(metric_hash)
        | project-away series | sort by {main} desc
        """,
    )
    if profile.metric_kind in _TRENDS:
        said, figures, main = _TRENDS[profile.metric_kind]
        kql = f"| summarize {figures}, points = count() by {_PERIOD} | sort by period desc"
        yield _Template("trend", f"{said} of {{}} over all its series per 5 minutes, newest first.", main, kql)
    has_value = profile.metric_kind not in ("histogram", "other")
    reading = "value" if has_value else "observations = tolong(['count']), total = todouble(['sum'])"
    kql = f"| project timestamp, {reading}, aggregation_temporality, {labels} | sort by timestamp desc"
    yield _Template("latest", "The newest points of {}, as they were sent.", "timestamp", kql)
