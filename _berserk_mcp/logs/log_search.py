"""search_logs: one set of filters, answered as a summary, a trend or raw lines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ..changes.counts import FEWEST_BUCKETS, Course, course
from ..core import queries
from ..core.context import Context
from ..core.errors import nearest, shown
from ..core.fitting import ROOM, trim
from ..core.queries import IS_LOG, SERVICE
from ..core.replies import Row, Table
from ..core.results import Json, Result
from ..core.windows import SECOND, Instant, Window, between
from ..core.wording import counted
from ..telemetry.fields import LOG_ERROR, WITH_SPAN_PROBLEM
from . import codes, prescreen, rare, real_errors
from .answers import answer, shortened, size, trimmed
from .event_ids import from_ticks, record, record_columns
from .fragments import fragment_id
from .lookup_context import LookupContext
from .matching import has_keyword, has_level
from .patterns import LEVEL_KEYS, Pattern, bucket_kql, described, level_of, plain_query
from .prescreen import Bucket, HotSpot, Tally
from .survey import TROUBLE, survey
from .templates import UNCLASSIFIED

DEFAULT_LINES, DEFAULT_PATTERNS, MOST_HOT_SPOTS, MOST_RARE = 50, 7, 4, 8
# Past this many hits, no answer shows more than a small part of them.
MANY_HITS = 1000
_NEGLIGIBLE_SHARE = 0.01
_MOST_SERVICE_LEVELS = 100_000
# A caller who sets a limit has asked for more than the usual room.
_ROOM_WITH_A_LIMIT, _ROOM_FOR_A_LINE = 16_000, 500
_COURSES = {Course.NEW: "new", Course.SURGING: "surging", Course.ROUTINE: "in bursts", None: None}
_CHANGED = ("new", "surging")


class SearchFilters(NamedTuple):
    service: str | None
    level: str | None
    keyword: str | None
    error_code: str | None

    def scope(self) -> str:
        return f"{IS_LOG} and {queries.service_is(self.service)}" if self.service else IS_LOG

    def conditions(self) -> list[str]:
        tests = [
            self.service and queries.service_is(self.service),
            self.level and has_level(self.level),
            self.keyword and has_keyword(self.keyword),
            self.error_code and codes.has_code(codes.spellings(self.error_code)),
        ]
        return [test for test in tests if test]

    def where(self) -> str:
        return " and ".join([IS_LOG, *self.conditions()])

    def query(self, ctx: Context, ending: str = f"summarize lines = count() by service = {SERVICE}") -> str:
        """A short query for the same hits, to show. Those that run also fetch what the answer is made from."""
        return f"{ctx.settings.table} | where {self.where()} | {ending}"


class _Counts(NamedTuple):
    width: int
    tallies: list[Tally]
    data_span: range  # the buckets in which there could have been hits
    table: Table
    unlevelled: int  # lines that have no level, among the hits or passed over by the level filter

    def by_level(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for row in self.table.rows:
            totals[level_of(row)] += row["lines"]
        return totals

    def by_service(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for row in self.table.rows:
            totals[row["service"] or queries.NO_SERVICE] += row["lines"]
        return totals

    def head(self) -> Json:
        levels = self.by_level()
        return {"hits": sum(levels.values()), "levels": dict(levels.most_common())}

    def level_notes(self) -> list[str]:
        """Without this, a log that has no levels seems to have no trouble."""
        if self.unlevelled <= self.head()["hits"] * _NEGLIGIBLE_SHARE:
            return []
        return [
            f"{self.unlevelled} lines have no level, so they count as neither errors nor warnings. "
            "To find trouble in them, use a keyword such as fail, and no level."
        ]

    def warnings(self) -> list[str]:
        return ["The counts are incomplete. Narrow the window, or filter by service."] if self.table.truncated else []


def summary(ctx: LookupContext, window: Window, filters: SearchFilters, limit: int | None) -> Result:
    counts = _count(ctx, window, filters)
    if not counts.tallies:
        lists = ("patterns", "rare_patterns", "error_codes", "anomalous_buckets")
        return _no_hits(ctx, window, filters, counts, {name: [] for name in lists})
    quiet = sum(lines for level, lines in counts.by_level().items() if level not in TROUBLE)
    found = survey(ctx, window, filters.where(), counts.width, counts.head()["hits"], quiet)
    # The newest few lines would make whatever they hold look new.
    buckets = _screened(window, counts, () if found.is_partial else found.exact)
    starts = range(0) if found.is_partial else counts.data_span
    top = _top_patterns(ctx, found.exact, found.sampled, quiet, starts, limit or DEFAULT_PATTERNS)
    told = {each["log_event_id"] for each in top}
    rare_ones = [each for each in found.rare if each.log_event_id not in told]
    # The most telling one is shown in full, unless the caller has set the number of patterns.
    in_full = [{**described(ctx, rare_ones.pop(0)), "rare": True}] if rare_ones and not limit else []
    anomalies, notes = _anomalies(buckets, counts, any(each.get("change") in _CHANGED for each in top))
    error_codes = Counter[str]()
    for pattern in found.exact:
        if pattern.error_code:
            error_codes[pattern.error_code] += pattern.lines
    fields = {
        **counts.head(),
        "services": [{"service": name, "count": lines} for name, lines in counts.by_service().most_common(5)],
        "error_codes": [{"error_code": code, "count": lines} for code, lines in error_codes.most_common(8)],
        **anomalies,
        "pattern_count": found.pattern_count,
        "unclassified": sum(pattern.lines for pattern in found.exact if pattern.template == UNCLASSIFIED),
        "patterns": top,
        "rare_patterns": [rare.briefly(ctx, each) for each in rare_ones[:MOST_RARE]],
        "query": filters.query(ctx),
        "pattern_query": plain_query(ctx.settings.table, filters.where()),
    }
    fields = trim(fields, [("rare_patterns", 2), ("patterns", 1)], ROOM - size(in_full), size)
    all_fit = len(fields["patterns"]) == len(top)
    patterns = fields["patterns"] = fields["patterns"] + in_full
    if left_out := len(rare_ones) - len(fields["rare_patterns"]):
        notes.append(f"rare_patterns has the most telling. {left_out} more are left out.")
    notes += found.notes
    if len(patterns) < found.pattern_count:
        more = "Raise limit for more." if all_fit else "No more fit."
        notes.append(f"{len(patterns)} of {found.pattern_count} patterns are shown. {more}")
    if len(patterns) < found.pattern_count or fields["hits"] > MANY_HITS:
        notes.append(_how_to_narrow(filters))
    notes += counts.level_notes()
    warnings = counts.warnings() + found.warnings
    return answer(fields, window, notes, warnings, bool(warnings) or len(patterns) < found.pattern_count)


def trend(ctx: Context, window: Window, filters: SearchFilters) -> Result:
    counts = _count(ctx, window, filters)
    buckets = _screened(window, counts, ())
    series = [
        {
            "time": Instant(each.start),
            "count": each.lines,
            "errors": each.levels["error"],
            "warnings": each.levels["warn"],
        }
        for each in buckets
    ]
    if not counts.tallies:
        return _no_hits(ctx, window, filters, counts, {"bucket_seconds": counts.width // SECOND, "buckets": series})
    anomalies, notes = _anomalies(buckets, counts)
    if window.since % counts.width or window.until % counts.width:
        notes.append("The first and last buckets may lie partly outside the window, and count only what is inside.")
    by_time = f"summarize lines = count() by bucket = {bucket_kql(counts.width)}"
    fields = {**counts.head(), **anomalies, "buckets": series, "query": filters.query(ctx, by_time)}
    return answer(fields, window, notes + counts.level_notes(), counts.warnings(), counts.table.truncated)


def detail(ctx: Context, window: Window, filters: SearchFilters, limit: int | None) -> Result:
    counts = _count(ctx, window, filters)
    if not counts.tallies:
        return _no_hits(ctx, window, filters, counts, {"records": []})
    pipeline = f"""
        | where {filters.where()}
        | sort by timestamp desc, tolong(source_line) desc
        | take {limit or DEFAULT_LINES}
        | project {record_columns(queries.BODY_CHARACTERS)}, problem = {LOG_ERROR}"""
    table = ctx.query(pipeline, _newest_part(window, counts, limit or DEFAULT_LINES))
    errors = real_errors.of_logs(ctx, [(row["problem"], row["message"]) for row in table.rows])
    lines = [
        {**shortened(ctx, _line(record(row), filters), _ROOM_FOR_A_LINE), **({"error": error} if error else {})}
        for row, error in zip(table.rows, errors)
    ]
    head, room = counts.head(), _ROOM_WITH_A_LIMIT if limit else ROOM
    if size(lines) > room and (shared := _shared(lines)):
        head["in_every_record"] = shared
        lines = [{name: value for name, value in line.items() if name not in shared} for line in lines]
    query = filters.query(ctx, f"sort by timestamp desc | take {limit or DEFAULT_LINES} | project timestamp, body")
    fields = trimmed({**head, "records": lines, "query": query}, "records", room)
    records = fields["records"]
    notes = ["Newest first. get_log_detail gives a line's whole record and its neighbours."]
    if truncated := len(records) < head["hits"]:
        notes.insert(0, f"These are the newest {len(records)} of {head['hits']} hits. {_how_to_narrow(filters)}")
    notes += counts.level_notes() if filters.level else []
    return answer(fields, window, notes, counts.warnings(), truncated)


def _count(ctx: Context, window: Window, filters: SearchFilters) -> _Counts:
    width = prescreen.bucket_width(window.length)
    pipelines = [
        f"""| where {filters.where()}
            | summarize lines = count() by bucket = {bucket_kql(width)}, service = {SERVICE}, {LEVEL_KEYS}
            | summarize lines = sum(lines), buckets = make_list(strcat(tostring(tolong(bucket)), ':', tostring(lines)))
              by service, level_text, level_number"""
    ]
    if filters.where() != filters.scope():
        # The hits may be nothing but a burst. Only the other lines show that there was a calm time around it.
        extent = f"summarize lines = count(), earliest = min(timestamp), latest = max(timestamp) by {LEVEL_KEYS}"
        pipelines.append(f"| where {filters.scope()} | {extent}")
    table, *extents = ctx.queries(window, *pipelines, limit=_MOST_SERVICE_LEVELS)
    others = extents[0].rows if extents else []
    tallies = [tally for row in table.rows for tally in _tallies(row, width)]
    starts = [tally.start for tally in tallies]
    starts += [row[end] // width * width for row in others for end in ("earliest", "latest")]
    span = range(min(starts), max(starts) + 1, width) if starts else range(0)
    considered = others if extents and filters.level else table.rows
    return _Counts(width, tallies, span, table, sum(row["lines"] for row in considered if level_of(row) == "none"))


def _tallies(row: Row, width: int) -> Iterator[Tally]:
    level, service = level_of(row), row["service"] or queries.NO_SERVICE
    for entry in row["buckets"]:
        ticks, lines = entry.split(":")
        yield Tally(from_ticks(ticks) // width * width, level, service, int(lines))


def _newest_part(window: Window, counts: _Counts, lines: int) -> Window:
    """The end of the window that holds so many hits. A query's cost follows its window."""
    for tally in sorted(counts.tallies, reverse=True):
        lines -= tally.lines
        if lines <= 0:
            return between(max(window.since, tally.start), window.until)
    return window


def _screened(window: Window, counts: _Counts, patterns: Iterable[Pattern]) -> list[Bucket]:
    coded = (
        (start, pattern.error_code, lines)
        for pattern in patterns
        if pattern.error_code
        for start, lines in pattern.lines_by_bucket.items()
    )
    buckets = prescreen.fill(window.since, window.until, counts.width, counts.tallies, coded)
    prescreen.mark_anomalies([bucket for bucket in buckets if bucket.start in counts.data_span])
    return buckets


def _anomalies(buckets: list[Bucket], counts: _Counts, patterns_changed: bool = False) -> tuple[Json, list[str]]:
    spots = prescreen.hot_spots(buckets, counts.width)
    if len(counts.data_span) < FEWEST_BUCKETS:
        note = "The lines span too little of the window to tell what is unusual. Fit since and until around them."
    elif not spots and patterns_changed:
        note = "No bucket stands out as a whole, but some patterns are new or surging. Search around their peak."
    elif not spots:
        note = "No bucket stands out from the rest of this window. Trouble that lasts throughout shows in a wider one."
    else:
        note = "Read a hot spot with get_log_detail and its fragment_id."
    notes = [note]
    if len(spots) > MOST_HOT_SPOTS:
        notes.append(f"{len(spots) - MOST_HOT_SPOTS} lesser hot spots are left out.")
    shown_spots = [_hot_spot(spot) for spot in spots[:MOST_HOT_SPOTS]]
    return {"bucket_seconds": counts.width // SECOND, "anomalous_buckets": shown_spots}, notes


def _hot_spot(spot: HotSpot) -> Json:
    services: Counter[str] = Counter()
    for bucket in spot.buckets:
        services.update({name: bucket.by_level_and_service["error", name] + 1 for name in bucket.troubled_services})
    services = services or sum((bucket.services for bucket in spot.buckets), Counter[str]())
    error_codes = sum((bucket.error_codes for bucket in spot.buckets), Counter[str]())
    return {
        "fragment_id": fragment_id(spot.start, spot.end),
        "since": Instant(spot.start),
        "until": Instant(spot.end),
        "reasons": sorted(set().union(*(bucket.anomalies for bucket in spot.buckets))),
        "errors": spot.total("error"),
        "warnings": spot.total("warn"),
        **({"errors_per_bucket": [bucket.levels["error"] for bucket in spot.buckets]} if spot.total("error") else {}),
        "services": [name for name, _ in services.most_common(3)],
        **(
            {"error_codes": [{"error_code": code, "count": n} for code, n in error_codes.most_common(3)]}
            if error_codes
            else {}
        ),
    }


def _top_patterns(
    ctx: Context, exact: list[Pattern], sampled: list[Pattern], quiet_lines: int, starts: range, limit: int
) -> list[Json]:
    """What changed comes first, then errors and warnings. One quieter pattern always has a place."""
    # Of thousands of patterns, most have one line, and so the same course as many others.
    course_of = cache(lambda lines_by_bucket: _COURSES[course(dict(lines_by_bucket), starts)])
    changes = [(course_of(frozenset(pattern.lines_by_bucket.items())), pattern) for pattern in exact]
    ranked = sorted(
        changes, key=lambda pair: (pair[1].level not in TROUBLE, pair[0] not in _CHANGED, pair[1].level != "error")
    )
    ranked += [(None, pattern) for pattern in sampled]
    chosen = ranked[:limit]
    if limit > 2 and all(pattern.level in TROUBLE for _, pattern in chosen):
        quiet = [pair for pair in ranked if pair[1].level not in TROUBLE][:1]
        chosen = chosen[: limit - len(quiet)] + quiet
    sample_size = sum(pattern.lines for pattern in sampled)
    top = []
    for change, pattern in chosen:
        fields = described(ctx, pattern)
        if change:
            fields.update(change=change, peak=Instant(pattern.lines_by_bucket.most_common(1)[0][0]))
        if sampled and pattern.level not in TROUBLE:
            del fields["first_seen"], fields["last_seen"]
            fields.update(count=int(float(f"{pattern.lines * quiet_lines / sample_size:.2g}")), estimated=True)
        top.append(fields)
    return top


def _line(whole: Json, filters: SearchFilters) -> Json:
    """A record without its stack trace and fields, unless they are why it is a hit."""
    first, _, rest = whole["message"].partition("\n")
    line = {name: value for name, value in whole.items() if name not in ("host", "span_id", "fields")}
    sought = (filters.keyword or filters.error_code or "").lower()
    if sought in f"{first} {whole['service']}:".lower() and first.strip():
        return {**line, "message": first, **({"cut": True} if rest else {})}
    return line if sought and sought in rest.lower() else whole


def _shared(lines: list[Json]) -> Json:
    """What all the lines have in common. Saying it once makes room for more of them."""
    names = (name for name in ("service", "level", "file") if name in lines[0])
    return {name: lines[0][name] for name in names if all(line.get(name) == lines[0][name] for line in lines)}


def _no_hits(ctx: Context, window: Window, filters: SearchFilters, counts: _Counts, fields: Json) -> Result:
    table = ctx.query_aside(f"| where {IS_LOG} | summarize lines = count() by service = {SERVICE} | take 2000", window)
    services = {row["service"] or queries.NO_SERVICE: row["lines"] for row in table.rows}
    if counts.table.truncated:
        note = "No hit was found in the part that was read."
    elif not services:
        extent = ctx.extent()
        note = "There are no logs at all in this window. "
        note += f"The data runs from {extent.since} to {extent.until}." if extent else "Widen it with since."
    elif filters.service and filters.service not in services:
        names = nearest(filters.service, services) or sorted(services, key=lambda name: -services[name])[:8]
        note = f"No service {shown(filters.service)} logged in this window. Try: {', '.join(names)}."
    else:
        lines = services[filters.service] if filters.service else sum(services.values())
        note = f"None of the {lines} lines in this window matches. Drop a filter, or widen the window."
    fields = {**counts.head(), **fields, "query": filters.query(ctx)}
    notes = [note, *_spans_with_the_keyword(ctx, window, filters), *counts.level_notes()]
    return answer(fields, window, notes, counts.warnings(), counts.table.truncated)


def _spans_with_the_keyword(ctx: Context, window: Window, filters: SearchFilters) -> Iterator[str]:
    """An instrumented program often records an exception in its span, and in no log."""
    if not filters.keyword:
        return
    spans = f"{queries.IS_SPAN} and {queries.SPAN_FAILED}"
    if filters.service:
        spans += f" and {queries.service_is(filters.service)}"
    pipeline = f"""
        | where {spans} {WITH_SPAN_PROBLEM}
        | where problem contains {queries.literal(filters.keyword)}
        | summarize spans = count()"""
    if found := ctx.query_aside(pipeline, window).only_row["spans"]:
        yield f"The text is in the error of {counted(found, 'failed span')}. See trace_find_errors."


def _how_to_narrow(filters: SearchFilters) -> str:
    unused = [name for name, value in filters._asdict().items() if not value]
    return "To narrow down, set since and until" + (f", or filter by {', '.join(unused)}." if unused else ".")
