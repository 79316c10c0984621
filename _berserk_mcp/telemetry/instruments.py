"""Which metric a name stands for, and whether its points are levels, counts or distributions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import HOST, literal
from ..core.replies import Row
from ..core.windows import MILLISECOND, Window
from .fields import INSTANCE, IS_DELTA, captured, first_of
from .meaning import BACKLOGS, Role, meaning
from .series import CAN_LEAK, is_named_as_counter

BUCKET_EDGE = "tostring(attributes['le'])"
STATE = first_of(
    "state", "system.filesystem.state", "system.memory.state", "system.paging.state", "db.client.connection.state"
)
# What Prometheus scrapes has no host.name, only the address that was scraped.
_SCRAPED = first_of("server.address", "net.host.name", bag="resource"), captured("^(.*:[0-9]+)$", INSTANCE)
MACHINE = f"coalesce({HOST}, {first_of('node', 'host', 'instance')}, {', '.join(_SCRAPED)})"

_MOST_INSTRUMENTS = 4  # of one name: senders differ in type or unit, but never in many ways
_FORM, _UNIT = "tolower(tostring(metric_type))", "tostring(metric_unit)"
# What Prometheus adds to an OpenTelemetry name: the unit, and then the type.
_PROMETHEUS_ENDING = r"(?:_(?:bytes|seconds|milliseconds|ratio|percent))?(?:_total|_bucket)?$"
_PROMETHEUS_COUNTER = r"_(?:total|(?:seconds|bytes)_(?:count|sum))$"
_SAMPLES_A_RESET = 10  # a series that falls more often than this is no counter that restarts
_AMOUNTS = BACKLOGS | {Role.MEMORY, Role.DISK, Role.TRAFFIC, Role.ERRORS, Role.RESTARTS}


class Kind(Enum):
    LEVEL = "gauge"
    COUNTER = "counter"
    HISTOGRAM = "histogram"
    SUMMARY = "summary"
    BUCKETS = "histogram buckets"  # Prometheus's: a counter for each upper edge


class Instrument(NamedTuple):
    """The series of one name that share a type and a unit, and so can be merged."""

    name: str
    kind: Kind
    unit: str
    is_delta: bool
    adds_up: bool  # several series together are their sum, and not their mean
    is_guessed: bool  # a counter by its course and name, since the backend does not say
    first_seen: int
    last_seen: int
    interval: float  # nanoseconds between two points of the slower series; 0 if they have but one
    usual_interval: float
    series: int
    has_states: bool  # such as used and free, which mean little when merged
    selection: str  # the KQL that keeps its points


def bare_name(name: str) -> str:
    """What OpenTelemetry's and Prometheus's spellings of one metric have in common."""
    return re.sub(_PROMETHEUS_ENDING, "", re.sub(r"[^0-9a-z]+", "_", name.lower()), count=1)


def other_spellings(name: str, known: Iterable[str]) -> list[str]:
    return [each for each in known if each != name and bare_name(each) == bare_name(name)]


def names_with(part: str, known: Iterable[str]) -> list[str]:
    """Those that have every word of `part` in them, whatever stands between the words."""
    words = re.findall(r"[^\W_]+", part.lower())
    return [each for each in known if words and all(word in each.lower() for word in words)]


def instruments(ctx: Context, window: Window, name: str, narrowing: str = "") -> list[Instrument]:
    """Those with the most points first. `narrowing` is KQL that filters the points."""
    selection = f"| where metric_name == {literal(name)} {narrowing}"
    keys = "form, unit, is_delta, monotony, has_edges"
    pipeline = f"""{selection}
        | extend reading = coalesce(todouble(value), todouble(['count']))
        | where isfinite(reading)
        | summarize samples = count(), began = min(timestamp), ended = max(timestamp), lowest = min(reading),
          highest = max(reading), grown = otel_increase($raw)
          by series = tostring(metric_hash), form = {_FORM}, unit = {_UNIT}, is_delta = {IS_DELTA},
          monotony = tolower(tostring(is_monotonic)), has_edges = isnotempty({BUCKET_EDGE}), state = {STATE}
        | extend spacing = (ended - began) / 1ms / iff(samples > 1, samples - 1, 1)
        | summarize points = sum(samples), members = count(), first_seen = min(began), last_seen = max(ended),
          interval_ms = percentile(spacing, 90), usual_ms = percentile(spacing, 50),
          moved = countif(highest > lowest), states = dcount(state),
          wandered = countif(lowest < 0 or grown > highest * (1.0 + todouble(samples) / {_SAMPLES_A_RESET}))
          by {keys}
        | sort by points desc, form asc, unit asc"""
    return [_instrument(name, selection, row) for row in ctx.query(pipeline, window, _MOST_INSTRUMENTS).rows]


def _instrument(name: str, selection: str, row: Row) -> Instrument:
    form, unit, monotony = row["form"] or "", row["unit"] or "", row["monotony"] or ""
    kind = _kind(name, row)
    means = meaning(name, unit)
    is_amount = (means.role in _AMOUNTS or unit == "By") and not (means.is_share or means.time_unit)
    is_delta = IS_DELTA if row["is_delta"] else f"not({IS_DELTA})"
    return Instrument(
        name,
        kind,
        unit,
        bool(row["is_delta"]),
        adds_up=kind is not Kind.LEVEL or form == "sum" or is_amount,
        is_guessed=kind is Kind.COUNTER and monotony != "true" and not row["is_delta"],
        first_seen=row["first_seen"],
        last_seen=row["last_seen"],
        interval=row["interval_ms"] * MILLISECOND,
        usual_interval=(row["usual_ms"] or row["interval_ms"]) * MILLISECOND,
        series=row["members"],
        has_states=row["states"] > 1,
        selection=f"{selection} | where {_FORM} == {literal(form)} and {_UNIT} == {literal(unit)} and {is_delta} "
        f"and tolower(tostring(is_monotonic)) == {literal(monotony)}",
    )


def _kind(name: str, row: Row) -> Kind:
    form = row["form"] or ""
    if "histogram" in form:
        return Kind.HISTOGRAM
    if form == "summary":
        return Kind.SUMMARY
    if name.endswith("_bucket") and row["has_edges"]:
        return Kind.BUCKETS
    if row["monotony"] == "true" or row["is_delta"]:
        return Kind.COUNTER
    if row["monotony"] == "false" or 2 * row["wandered"] > row["moved"]:
        return Kind.LEVEL
    # A constant may be a size, such as `disk_total`, and is shown truly as a level whatever it is.
    if not row["moved"]:
        return Kind.LEVEL
    means = meaning(name, row["unit"] or "")
    by_name = re.search(_PROMETHEUS_COUNTER, name) or (form == "sum" and is_named_as_counter(means))
    return Kind.COUNTER if by_name or (form == "sum" and means.role not in CAN_LEAK) else Kind.LEVEL
