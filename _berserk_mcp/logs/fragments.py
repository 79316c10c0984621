"""get_log_detail: whole records, for a hot spot or around one line."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, zip_longest

from ..changes import counts
from ..changes.model import Count
from ..core.context import Context
from ..core.errors import ArgumentError, ToolError, shown
from ..core.queries import IS_LOG, IS_WARNING_OR_WORSE, service_is, time_literal, time_range
from ..core.results import Json, Result
from ..core.windows import ALL_TIME, SECOND, Window, between
from .answers import answer, shortened, trimmed
from .event_ids import WHOLE_BODY, address_of, at_microsecond, event_id, fetch, record, record_columns
from .patterns import CUT_SHORT, Pattern, described, find_patterns, plain_query

MOST_PATTERNS, LEAD_UP, NEIGHBOURS = 8, 3, 8
_ROOM_FOR_TARGET, _ROOM_FOR_OTHERS = 6000, 1000
_ROOM_FOR_FIRST_ERROR = 2500


def fragment_id(start: int, end: int) -> str:
    """A fragment is a stretch of time, so its id needs no state: it spells the start and the length in seconds."""
    return f"frag-{start // SECOND:x}-{(end - start) // SECOND}"


def fragment(ctx: Context, fragment_id: str, before: int, after: int, service: str | None) -> Result:
    """A burst repeats itself, so each pattern gives one record: the last before the onset, or else its first."""
    spot = _hot_spot_of(fragment_id)
    window = between(spot.since - before * SECOND, spot.until + after * SECOND)
    scope = service_is(service) if service else None
    troubles = " and ".join(filter(None, [scope, IS_WARNING_OR_WORSE]))
    found = find_patterns(ctx, window, troubles, by={"inside": time_range(spot.since, spot.until)}, example="first")
    ranked = sorted(found.patterns, key=lambda pattern: -_excess(pattern, spot, window))
    patterns = sorted(ranked[:MOST_PATTERNS], key=lambda pattern: pattern.first_seen)
    fields: Json = {
        "count": sum(pattern.lines for pattern in ranked),
        "patterns": [_brief(ctx, each) for each in patterns],
    }
    if onset := _onset(ranked, spot, window):
        leading, target = onset
        earlier = f"{troubles} and timestamp < {time_literal(address_of(target).time + 1000)}"
        lead_up = find_patterns(ctx, window, earlier, example="last").patterns
        # What is rare just before the onset says more than what is logged all the time.
        lead_up.sort(key=lambda pattern: (pattern.lines.bit_length() // 3, -pattern.last_seen))
        lead_up = [pattern for pattern in lead_up if pattern.template != leading.template][:LEAD_UP]
        told = {pattern.template for pattern in (leading, *lead_up)}
        others = [pattern for pattern in ranked if pattern.template not in told][:MOST_PATTERNS]
        fetched = fetch(ctx, [target, *(pattern.log_event_id for pattern in lead_up + others)])
        candidates = _sized(ctx, fetched.records.values(), target, _ROOM_FOR_FIRST_ERROR)
        note = "The target is where the trouble starts. Ask with its log_event_id for the lines of any level around it."
    else:
        candidates = _sized(ctx, _neighbours(ctx, window, scope, spot.since, None), None, 0)
        note = "No warning or error stands out in the hot spot. " + (
            "These are the lines nearest to its start. search_logs with this window sums up lines of any level."
            if candidates
            else "Nothing at all was logged in or around it."
        )
    query = plain_query(ctx.settings.table, troubles)
    fields = trimmed({"fragment_id": fragment_id, **fields, "records": candidates, "query": query}, "records")
    notes = [note]
    if truncated := fields["count"] > (len(fields["records"]) if onset else 0):
        notes.append(
            f"There are {fields['count']} warnings and errors, in {len(ranked)} patterns. "
            "For more of them, use search_logs with this window and response_mode=detail."
        )
    fields["records"].sort(key=_position)
    return answer(fields, window, notes, [CUT_SHORT] if found.truncated else [], truncated or found.truncated)


def event(ctx: Context, log_event_id: str, before: int, after: int, service: str | None) -> Result:
    address = address_of(log_event_id)
    fetched = fetch(ctx, [log_event_id])
    if not fetched.records:
        reason = (
            "Too many records share its time to search them all."
            if fetched.truncated
            else "The id may be mistyped or from another source, or the data has since changed or expired."
        )
        raise ToolError(
            f"No record at {address.time} has the id {log_event_id}. {reason} Get a fresh id from search_logs."
        )
    target = fetched.records[log_event_id]
    log_event_id = target["log_event_id"]  # a stored id may have an older digest
    if len(target["message"]) >= WHOLE_BODY:
        target["cut"] = True
    start, end = address.time - before * SECOND, address.time + after * SECOND + 1000
    window = between(start, end)
    scope = service_is(service) if service else _same_service(target["service"])
    scope += f" and {time_range(max(start, 0), end)}"
    near = _neighbours(ctx, window, scope, address.time, address.line)
    near = [each for each in near if each["log_event_id"] != log_event_id]
    found = find_patterns(ctx, window, f"{scope} and {IS_WARNING_OR_WORSE}")
    patterns = sorted(found.patterns[:4], key=lambda pattern: pattern.first_seen)
    fields: Json = {"log_event_id": log_event_id, "patterns": [_brief(ctx, each) for each in patterns]}
    candidates = _sized(ctx, [target, *near], log_event_id, _ROOM_FOR_TARGET)
    fields = trimmed({**fields, "records": candidates, "query": fetched.kql}, "records")
    earlier = sum(_position(each) < _position(target) for each in near)
    truncated = fields["truncated"] or max(earlier, len(near) - earlier) >= NEIGHBOURS - 1
    notes = ["Records are the target and its nearest lines in one service. Patterns sum up the warnings and errors."]
    if truncated:
        notes.append("For the lines further away, use search_logs with this window and response_mode=detail.")
    fields["records"].sort(key=_position)
    return answer(fields, window, notes, [CUT_SHORT] if found.truncated else [], truncated)


def _hot_spot_of(fragment_id: str) -> Window:
    match = re.fullmatch(r"frag-([0-9a-f]{1,9})-([1-9][0-9]{0,9})", fragment_id)
    if not match or int(match[1], 16) * SECOND >= ALL_TIME.until:
        raise ArgumentError(f"{shown(fragment_id)} is not a fragment_id. Copy one whole from search_logs.")
    start = int(match[1], 16)
    return between(start * SECOND, (start + int(match[2])) * SECOND)


def _inside(pattern: Pattern) -> int:
    return sum(group["lines"] for group in pattern.groups if group["inside"])


def _excess(pattern: Pattern, spot: Window, window: Window) -> float:
    inside = Count(_inside(pattern), spot.length)
    return counts.excess(inside, around=Count(pattern.lines - inside.events, window.length - spot.length))


def _onset(ranked: list[Pattern], spot: Window, window: Window) -> tuple[Pattern, str] | None:
    """The earliest of the patterns that make the spot hot, errors before warnings, and the id of its first line."""
    excesses = [(pattern, _excess(pattern, spot, window)) for pattern in ranked if _inside(pattern)]
    risen = [(pattern, excess) for pattern, excess in excesses if excess >= _inside(pattern) / 3]
    if sum(excess for _, excess in risen) < 2:
        return None
    most = max(excess for _, excess in risen)
    notable = [(pattern, excess) for pattern, excess in risen if excess >= min(most, max(most / 20, 3))]
    starts = [
        (pattern, group)
        for pattern, excess in notable
        for group in pattern.groups
        # A burst may begin just before its first anomalous bucket. A pattern that is always there does not begin.
        if group["inside"] or excess >= 0.9 * _inside(pattern)
    ]
    pattern, group = min(starts, key=lambda start: (start[0].level != "error", start[1]["first_seen"]))
    return pattern, event_id(group["event_key"])


def _neighbours(ctx: Context, window: Window, scope: str | None, time: int, line: int | None) -> list[Json]:
    """The lines nearest to a moment, from each side in turn. In a file, line numbers order those of equal time."""
    earlier, later = f"timestamp < {time_literal(time)}", f"timestamp >= {time_literal(time)}"
    if line is not None:
        earlier = f"({earlier} or {at_microsecond(time)} and tolong(source_line) < {line})"
        later = f"(timestamp >= {time_literal(time + 1000)} or {later} and tolong(source_line) > {line})"
    pipelines = [
        f"""| where {" and ".join(filter(None, [IS_LOG, scope, side]))}
            | sort by timestamp {order}, tolong(source_line) {order} | take {NEIGHBOURS} | project {record_columns()}"""
        for side, order in ((earlier, "desc"), (later, "asc"))
    ]
    sides = (table.rows for table in ctx.queries(window, *pipelines))
    return [record(row) for row in chain.from_iterable(zip_longest(*sides)) if row]


def _same_service(name: str) -> str:
    """Lines of a service whose name holds a NUL still have neighbours."""
    try:
        return service_is(name)
    except ArgumentError:
        return IS_LOG


def _sized(ctx: Context, records: Iterable[Json], target: str | None, room: int) -> list[Json]:
    return [
        {**shortened(ctx, each, room), "target": True}
        if each["log_event_id"] == target
        else shortened(ctx, each, _ROOM_FOR_OTHERS)
        for each in records
    ]


def _brief(ctx: Context, pattern: Pattern) -> Json:
    return {name: value for name, value in described(ctx, pattern).items() if name != "biz_context"}


def _position(each: Json) -> tuple[int, int]:
    return each["time"], each.get("line", 0)
