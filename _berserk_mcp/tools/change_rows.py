"""The answer of list_changes. It is apart from the declaration so that start-up does not import the detectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..changes.listing import Entry, entries, routine
from ..changes.model import Kind
from ..core.context import Context
from ..core.errors import shown
from ..core.queries import BODY, IS_LOG, SERVICE, one_of
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import explain_no_data, explain_unknown_service
from ..core.windows import MINUTE, SECOND, Instant, Window, between
from ..core.wording import clipped, counted, first_few
from ..logs.event_ids import EVENT_KEY, at_microsecond, event_id
from ..logs.shapes import headline
from ..report.figures import duration
from ..telemetry.collect import cut_warnings
from ..telemetry.lives import collect_lives
from ..telemetry.model import LOGS
from ..telemetry.queries import FIRST_LINE_KEY
from ..telemetry.rows import service_of
from ..telemetry.system import System
from .fixed import listing

_MOST_ROWS = 50
_MOST_CITED_LINES = 20 * _MOST_ROWS  # a log with whole-second times has many lines at one moment
_KINDS = {
    Kind.DEPLOY: "deploy",
    Kind.RESTART: "restart",
    Kind.RELOAD: "configuration",
    Kind.FLAG: "configuration",
    Kind.STOP: "stop",
    Kind.CRASH: "stop",
    None: "start",
}
_UNSEEN = "A change shows only if it is logged, or alters service.version, the instance's id or a count of restarts."


def answer(ctx: Context, window: Window, service: str, kind: str | None) -> Result:
    system, instances = collect_lives(ctx, window)
    everything = [entry for entry in reversed(entries(system, instances)) if window.since <= entry.time < window.until]
    component = _component(service, system, {each.service for each in instances})
    found = [each for each in everything if component in ("", each.component) and kind in (None, _KINDS[each.kind])]
    kept = found[:_MOST_ROWS]
    lines = _lines(ctx, kept)
    rows = [_row(entry, lines.get(place)) for place, entry in enumerate(kept)]

    def why_empty(ctx: Context, window: Window) -> str:
        is_known = component in system.components.senders or any(each.component == component for each in everything)
        unknown = explain_unknown_service(ctx, window, service) if service and not is_known else None
        if reason := unknown or explain_no_data(ctx, window):
            return reason
        if system.telemetry.cut_short:
            return "No change was found in the part that was read."
        others = f" Without the filters there {'is' if len(everything) == 1 else 'are'} {len(everything):,}."
        return f"No such change was seen in this window.{others if everything else ''} {_UNSEEN}"

    result = listing(ctx, window, rows, why_empty, None, len(found) > len(kept), "newest", widths={"detail": 240})
    warnings = cut_warnings(system.telemetry)
    notes = [*result.notes, *_limits(system, window, component, bool(rows))]
    return result._replace(truncated=result.truncated or bool(warnings), notes=notes, warnings=warnings)


def _component(service: str, system: System, others: set[str]) -> str:
    names = sorted(system.telemetry.services | others)
    alike = (name for name in names if name.casefold() == service.casefold())
    return system.components.of(service if service in names else next(alike, service))


def _lines(ctx: Context, kept: Sequence[Entry]) -> dict[int, Row]:
    """The very line of each entry that has one, by the entry's place. One query reads them all."""
    logged = {place: (entry.time, entry.line) for place, entry in enumerate(kept) if entry.line}
    if not logged:
        return {}
    times = sorted({time for time, _ in logged.values()})
    pipeline = f"""
        | where {IS_LOG} and ({" or ".join(at_microsecond(Instant(time)) for time in times)})
        | extend line_key = {FIRST_LINE_KEY}
        | where {one_of("line_key", sorted({line.key for _, line in logged.values()}))}
        | project timestamp, service = {SERVICE}, line_key, body = {BODY}, event_key = {EVENT_KEY}
        | sort by event_key asc"""
    rows: dict[tuple[int, str, str], Row] = {}
    for row in ctx.query(pipeline, between(times[0], times[-1] + SECOND), _MOST_CITED_LINES).rows:
        rows.setdefault((row["timestamp"] // 1000, service_of(row), row["line_key"]), row)
    keys = {place: (time // 1000, line.service, line.key) for place, (time, line) in logged.items()}
    # It is redacted before it is cut to its first line, which might halve a secret.
    return {place: {**rows[key], "body": ctx.redact(rows[key]["body"])} for place, key in keys.items() if key in rows}


def _row(entry: Entry, line: Row | None) -> Row:
    words = headline(line["body"]) if line else entry.line.message if entry.line else ""
    parts = [*_facts(entry), *([f"says {entry.seen_by}"] if entry.seen_by else [])]
    return {
        "time": Instant(entry.time - entry.time % SECOND),
        "service": entry.component,
        "kind": _KINDS[entry.kind],
        "detail": ": ".join(filter(None, [", ".join(parts), words and f'"{words}"'])),
        "log_event_id": event_id(line["event_key"]) if line else None,
    }


def _facts(entry: Entry) -> Iterator[str]:
    if entry.kind is Kind.DEPLOY and entry.new:
        yield f"{entry.old} to {entry.new}" if entry.old else f"to {entry.new}, from a version that is not in the data"
    elif entry.counter:
        yield f"{entry.counter.name} rose by {entry.rise}"
    elif entry.kind is Kind.CRASH:
        yield "crashed"
    elif entry.kind is Kind.FLAG:
        yield "feature flag"
    elif not entry.line:
        yield "a new instance took over" if entry.kind else "its first telemetry"
    if entry.new and entry.kind is not Kind.DEPLOY:
        yield f"version {entry.new}"
    if entry.loop:
        yield f"in a loop of at least {entry.loop} restarts"
    if entry.back is not None:
        yield f"back after {duration(entry.back - entry.time)}" if entry.back - entry.time >= SECOND else "back at once"


def _limits(system: System, window: Window, component: str, has_rows: bool) -> Iterator[str]:
    """What may be missing from the list."""
    recurring = [
        line for line in routine(system, window.since) if component in ("", system.components.of(line.service))
    ]
    if recurring:
        recurring.sort(key=lambda line: -len(line.times))
        examples = [
            f"{clipped(line.service, 60)}: {shown(line.message, 80)} (at least {counted(len(line.times), 'time')})"
            for line in recurring
        ]
        yield f"Left out as routine, since they recur throughout: {first_few(examples, 3)}."
    logs = system.telemetry.coverage.get(LOGS)
    if system.telemetry.coverage and not logs:
        yield "There are no logs in this window, so reloads and stops cannot be seen."
    elif logs and has_rows and logs.step > MINUTE:
        yield f"A line that repeats within {duration(logs.step)} may be listed once. Narrow the window to see each."
