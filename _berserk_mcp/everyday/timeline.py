"""All that names one address, user or id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import IS_LOG, IS_SPAN, SERVICE, literal, regex_for
from ..core.windows import Instant, Window
from ..logs.event_ids import address_of, event_id
from ..telemetry.common_fields import column_of
from ..telemetry.fields import SPAN_STATUS, SPAN_WENT_WRONG, matches
from ..telemetry.filters import Filters
from ..telemetry.places import ATTRIBUTES, MESSAGE
from ..telemetry.rows import service_of
from .lines import LineGroup, group_lines, templates_of
from .operations import WITH_PLAIN_NAME
from .timed import MOST_KINDS

_STAND_IN = "THE_ENTITY"
_MOST_ROUTES = 8  # with one status; a scanner tries hundreds, and they must not bury what else it did


class Happening(NamedTuple):
    first_seen: Instant
    line: int  # in its file, which orders the lines of one second; 0 if unknown
    last_seen: Instant
    records: int
    service: str
    event: str  # redacted
    is_trouble: bool
    status: str  # of a request; empty for anything else
    log_event_id: str = ""  # of the first line
    trace_id: str = ""  # of the first span


class Timeline(NamedTuple):
    happenings: list[Happening]  # in order of time
    truncated: bool


def timeline(ctx: Context, window: Window, filters: Filters, value: str) -> Timeline:
    jobs = {"logs": _in_logs, "spans": _in_spans}
    parts = ctx.side_by_side({name: partial(job, ctx, window, filters, value) for name, job in jobs.items()})
    happenings = sorted(happening for part in parts.values() for happening in _folded(part.happenings))
    return Timeline(happenings, any(part.truncated for part in parts.values()))


def most_telling(happenings: Sequence[Happening], most: int) -> list[Happening]:
    """Still in order of time. The one success among a thousand failures is the row that matters."""
    ends = [*happenings[:1], *happenings[-1:]]
    return sorted(sorted(happenings, key=lambda each: (each not in ends, not each.is_trouble, each.records))[:most])


def _names(value: str) -> str:
    """KQL for records with the value as a whole token: 10.0.0.1 is not in 10.0.0.12, nor ana in ana.silva."""
    after_a_dot = r"\D" if value[-1].isdecimal() else r"\W"  # 17 is in 17.json
    after_a_colon = r"(?:[^0-9a-f:]|\d{5}|$)" if ":" in value else ""  # an IPv6 address may go on, or have a port
    end = rf'(?:$|[^\w.:"-]|"(?:$|[^:])|\.(?:$|{after_a_dot})|-(?:$|\W)|:{after_a_colon})'  # a key is no mention
    token = rf"(?i)(?:^|[^\w.-]|\W[.-]|\\[nt]){regex_for(value)}{end}"
    places = MESSAGE, ATTRIBUTES, "tostring(span_name)"
    tests = [f"({text} contains {literal(value)} and {matches(text, token)})" for text in places]
    whole = "tostring(trace_id)", *(f"tostring(resource['{key}'])" for key in ("host.name", "k8s.pod.name"))
    return "(" + " or ".join([*tests, *(f"{text} =~ {literal(value)}" for text in whole)]) + ")"


def _in_logs(ctx: Context, window: Window, filters: Filters, value: str) -> Timeline:
    route, status = column_of("route"), column_of("status")
    stages = f"{filters.stages(f'{IS_LOG} and {_names(value)}')}\n{filters.adding('route', 'status')}"
    request = f"iff(isnotempty({route}) and isnotempty({status}), strcat({route}, ' ', {status}), '')"
    groups, truncated = group_lines(ctx, window, stages, request, first=True)
    alike: dict[tuple[str, str, str], list[LineGroup]] = defaultdict(list)
    # What was asked for is the same in every line, so it is no value to mask.
    marked = [group._replace(message=group.message.replace(value, _STAND_IN)) for group in groups]
    for group, template in zip(groups, templates_of(marked)):
        alike[group.service, group.level, group.request or template.replace(_STAND_IN, value)].append(group)
    return Timeline([_happening(event, members) for (*_, event), members in alike.items()], truncated)


def _happening(event: str, groups: Sequence[LineGroup]) -> Happening:
    first, lines = min(groups, key=lambda group: group.first_seen), sum(group.lines for group in groups)
    status = first.request.rpartition(" ")[2]
    if lines == 1 and status in first.message:
        event = ": ".join(filter(None, (first.message, first.error)))
    log_event_id = event_id(first.event_key)
    seen = first.first_seen, address_of(log_event_id).line or 0, max(group.last_seen for group in groups)
    is_trouble = first.level in ("error", "warn")
    return Happening(*seen, lines, first.service, event, is_trouble, status, log_event_id)


def _folded(happenings: Sequence[Happening]) -> list[Happening]:
    """Many routes that were each tried a few times, with one outcome, become one row."""
    kept, tries = [], defaultdict(list)
    for each in happenings:
        if each.status and each.records < _MOST_ROUTES:
            tries[each.service, each.status].append(each)
        else:
            kept.append(each)
    for routes in tries.values():
        if len(routes) <= _MOST_ROUTES:
            kept += routes
            continue
        first, records = min(routes), sum(each.records for each in routes)
        event = f"{first.event}, and {len(routes) - 1} other routes with that status"
        kept.append(first._replace(last_seen=max(each.last_seen for each in routes), records=records, event=event))
    return kept


def _in_spans(ctx: Context, window: Window, filters: Filters, value: str) -> Timeline:
    pipeline = f"""
        {filters.stages(f"{IS_SPAN} and {_names(value)}")}
        {WITH_PLAIN_NAME}
        | extend began = todatetime(start_time), trace = tostring(trace_id)
        | summarize spans = count(), last_seen = max(timestamp), arg_min(began, trace)
          by service = {SERVICE}, name = plain_name, code = {SPAN_STATUS}, failed = iff({SPAN_WENT_WRONG}, 1, 0)
        | sort by spans asc"""
    table = ctx.query(pipeline, window, MOST_KINDS)
    happenings = [
        Happening(
            row["began"] or row["last_seen"],
            0,
            row["last_seen"],
            row["spans"],
            service_of(row),
            f"span {name} {row['code'] or ('failed' if row['failed'] else '')}".rstrip(),
            bool(row["failed"]) or row["code"] >= 400,
            str(row["code"] or ""),
            trace_id=row["trace"],
        )
        for row, name in zip(table.rows, ctx.redact([row["name"] for row in table.rows]))
    ]
    return Timeline(happenings, table.truncated)
