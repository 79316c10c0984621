"""Find credentials in text and in structured results, replace them with typed markers, and scan telemetry for them.

The rules are tables in _berserk_mcp/redaction/, which is imported on first use to keep the server's start quick.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

from _berserk_mcp.core.context import Context
from _berserk_mcp.core.errors import BackendError, QueryRejected, ToolError
from _berserk_mcp.core.queries import IS_LOG, IS_SPAN, SERVICE, time_literal, time_range
from _berserk_mcp.core.replies import Row
from _berserk_mcp.core.results import Json, Result
from _berserk_mcp.core.runner import AUTH_FAILED
from _berserk_mcp.core.settings import PII_TYPES
from _berserk_mcp.core.sources import explain_no_data
from _berserk_mcp.core.tools import Param, Tool, tool
from _berserk_mcp.core.windows import SECOND, Instant, Window, between
from _berserk_mcp.core.wording import counted

if TYPE_CHECKING:
    from _berserk_mcp.redaction.fields import Candidate
    from _berserk_mcp.redaction.names import Meaning
    from _berserk_mcp.redaction.rules import Rule

__all__ = ["Finding", "redact"]

# Past any of these, the whole text is withheld: a partial scan could pass a secret on.
_MAX_CHARACTERS = 1_000_000
_MAX_CANDIDATES = 50_000
_MAX_PASSES = 8
_MAX_DEPTH = 200
_LIMIT = "redaction_limit"

# In {"key": "db.password", "value": ...} one field names the other.
_NAMING_FIELDS = frozenset(("key", "name", "Name", "attribute", "field", "AttributePath"))
_VALUE_FIELDS = frozenset(("value", "Value", "values", "stringValue", "sample", "example", "examples", "Hint"))
_RAREST_FIRST = "qzxj_wykvh=bgfpmu/ld987654csrniaot3210e-.: "  # in logs; any other is rarer still
_NAME_ENDING = 128  # the end of a name decides what it means

_SCAN_SECONDS = 45  # clients commonly give up on a call after 60
_PAGE = 4000
_LARGEST_PAGE = 100_000
_MOST_RESOURCES = 10_000
_MOST_ROWS = 200
_MOST_OTHER_FILES = 30
_TICK = 1000  # times in KQL are written to the microsecond
_SCANNED = ("body", "attributes", "span_name", "events")
_RESOURCES = f"""| summarize timestamp = min(timestamp), source_file = take_any(tostring(source_file))
    by service = {SERVICE}, bag = tostring(resource)"""

_SECRET, _RANDOM, _PERSONAL = "likely secret", "random-looking string", "personal detail"
_ADVICE = {
    _SECRET: "Rotate exposed credentials and remove them at ingest: redaction hides them only in our output.",
    _RANDOM: "A random-looking string (high_entropy) is often just an id. Check its source before rotating anything.",
    _PERSONAL: "Remove personal details at ingest. BERSERK_MCP_REDACT_PII covers them only in our output.",
}


class Finding(NamedTuple):
    """One thing that was removed. It never holds the value."""

    type: str


def redact(text: str, *, entropy: bool = False, pii: Collection[str] = ()) -> tuple[str, list[Finding]]:
    """Return the text with each secret replaced by `[REDACTED:<type>]`, and what was found.

    `entropy` also removes random-looking strings; `pii` may name email, ipv4, ipv6 and credit_card.
    """
    return _redactor(entropy, frozenset(pii)).text(text)


def redact_data(value: Any, *, entropy: bool = False, pii: Collection[str] = ()) -> tuple[Any, list[Finding]]:
    """Redact a copy of nested dicts, lists and strings. Keys are redacted too, and are context for their values."""
    return _DataRedactor(entropy, pii).redact(value)


class _Redactor:
    def __init__(self, entropy: bool, pii: frozenset[str]) -> None:
        from _berserk_mcp.redaction import fields, names, rules, values

        if unknown := pii - {rule.type for rule in rules.PII}:
            raise ValueError(f"Unknown PII type {min(unknown)!r}. Use {', '.join(rule.type for rule in rules.PII)}.")
        self._fields, self._name_hints, self._compiled = fields, names.HINTS, values.compiled
        self._rules = (*rules.SHAPES, *rules.SYNTAX)
        self._optional = [rule for rule in rules.PII if rule.type in pii]
        if entropy:
            self._optional.append(rules.ENTROPY)
        self._hints = _by_rarest_character({*names.HINTS, *(hint for rule in self._rules for hint in rule.hints)})
        self._plan = lru_cache(maxsize=1024)(self._make_plan)

    def text(self, text: str, meaning: Meaning | None = None) -> tuple[str, list[Finding]]:
        findings: list[Finding] = []
        if len(text) <= _MAX_CHARACTERS:
            # A marker can change how the text beside it reads, so scan again until nothing more is found.
            for _ in range(_MAX_PASSES):
                candidates = list(islice(self._candidates(text, meaning), _MAX_CANDIDATES + 1))
                if len(candidates) > _MAX_CANDIDATES:
                    break
                secrets = candidates and _merge(candidates)
                if not secrets:
                    return text, findings
                text = _replace(text, secrets)
                findings += [Finding(str(found)) for _, _, found in secrets]
        return _marker(_LIMIT), [Finding(_LIMIT)]

    def _candidates(self, text: str, meaning: Meaning | None) -> Iterator[Candidate]:
        """The most specific first. Looking for hints is far cheaper than a pattern, and rules out most text."""
        lowered = text.replace("İ", "i").lower()  # The one letter whose lower case is longer.
        held = [hint for character, hints in self._hints if character in lowered for hint in hints if hint in lowered]
        rules, name_hints = self._plan(tuple(held))
        for rule in rules:
            yield from self._matches(rule, text, lowered)
        if meaning:
            yield from self._fields.find_in_value(text, meaning)
        if name_hints:
            yield from self._fields.find_fields(text, lowered, name_hints)
        for rule in self._optional:
            yield from self._matches(rule, text, lowered)

    def _make_plan(self, hints: tuple[str, ...]) -> tuple[list[Rule], list[str]]:
        rules = [rule for rule in self._rules if not set(hints).isdisjoint(rule.hints)]
        return rules, [hint for hint in hints if hint in self._name_hints]

    def _matches(self, rule: Rule, text: str, lowered: str) -> Iterator[Candidate]:
        pattern = self._compiled(rule.pattern)
        for start, end in [(0, len(text))] if rule.spans_lines else _lines_with(rule.hints, lowered):
            for match in pattern.finditer(text, start, end):
                group = match.lastindex or 0
                yield (*match.span(group), rule.type if rule.accepts(match[group]) else None)


_redactor = cache(_Redactor)


class _DataRedactor:
    """Redacts nested data. It remembers each text that it saw, since names and many cells repeat."""

    def __init__(self, entropy: bool, pii: Collection[str]) -> None:
        from _berserk_mcp.redaction.names import meaning_of

        self._text = cache(_redactor(entropy, frozenset(pii)).text)
        self._meaning_of = meaning_of
        self._findings: list[Finding] = []

    def redact(self, value: Any) -> tuple[Any, list[Finding]]:
        self._findings = []
        return self._walk(value, None, 0), self._findings

    def _walk(self, item: Any, meaning: Meaning | None, depth: int) -> Any:
        if isinstance(item, str):
            clean, found = self._text(item, meaning)
            self._findings += found
            return clean if found else item
        if type(item) is int and meaning and meaning.type == "password":  # Other numbers are counts or ids.
            clean = self._walk(str(item), meaning, depth)
            return item if clean == str(item) else clean
        if not isinstance(item, (dict, list, tuple)):
            return item
        if depth == _MAX_DEPTH:
            self._findings.append(Finding(_LIMIT))
            return _marker(_LIMIT)
        if isinstance(item, dict):
            return self._walk_dict(item, meaning, depth + 1)
        # In a list of arguments, an option names the item after it.
        options = (self._meaning(word) if _is_option(word) else None for word in chain([None], item))
        items = [self._walk(child, option or meaning, depth + 1) for child, option in zip(item, options)]
        return items if isinstance(item, list) else tuple(items)

    def _walk_dict(self, bag: dict[Any, Any], meaning: Meaning | None, depth: int) -> dict[Any, Any]:
        for field in _NAMING_FIELDS.intersection(bag):
            meaning = self._meaning(bag[field]) or meaning
        clean: dict[Any, Any] = {}
        for key, child in bag.items():
            clean_key = self._walk(key, None, depth)
            if clean_key in clean:  # Two keys became the same marker.
                clean_key = f"{clean_key} ({len(clean) + 1})"
            clean[clean_key] = self._walk(child, meaning if key in _VALUE_FIELDS else self._meaning(key), depth)
        return clean

    def _meaning(self, name: object) -> Meaning | None:
        return self._meaning_of(name[-_NAME_ENDING:]) if isinstance(name, str) else None


def _is_option(word: object) -> bool:
    return isinstance(word, str) and word.startswith("-") and "=" not in word


def _by_rarest_character(hints: Iterable[str]) -> list[tuple[str, list[str]]]:
    """One character is much quicker to look for than a word, and a text that lacks it lacks the whole group."""
    groups: dict[str, list[str]] = {}
    for hint in sorted(hints):
        groups.setdefault(min(hint, key=_RAREST_FIRST.find), []).append(hint)
    return list(groups.items())


def _lines_with(hints: Iterable[str], text: str) -> set[tuple[int, int]]:
    lines = set()
    for hint in hints:
        at = text.find(hint)
        while at >= 0:
            end = text.find("\n", at)
            end = len(text) if end < 0 else end
            lines.add((text.rfind("\n", 0, at) + 1, end))
            at = text.find(hint, end + 1)
    return lines


def _merge(candidates: list[Candidate]) -> list[Candidate]:
    """Secrets that overlap become one, with the type that was found first."""
    merged: list[tuple[int, int, int]] = []
    for start, end, rank in sorted((start, end, rank) for rank, (start, end, found) in enumerate(candidates) if found):
        if merged and start < merged[-1][1]:
            start, other_end, other_rank = merged.pop()
            end, rank = max(end, other_end), min(rank, other_rank)
        merged.append((start, end, rank))
    return [(start, end, candidates[rank][2]) for start, end, rank in merged]


def _replace(text: str, secrets: list[Candidate]) -> str:
    pieces, kept = [], 0
    for start, end, found in secrets:
        pieces += [text[kept:start], _marker(str(found))]
        kept = end
    return "".join(pieces) + text[kept:]


def _marker(type: str) -> str:
    return f"[REDACTED:{type}]"


@tool(
    "Scan for secrets",
    "Find passwords, keys and tokens leaked into logs and spans. Says how many and where, never the values.",
    "soc",
    params=(
        Param("include_entropy", "Also random-looking strings", "boolean", default=False),
        Param("include_pii", "Also these", "array", default=(), choices=PII_TYPES),
    ),
    since="1h",
)
def _scan_secrets(ctx: Context, window: Window, include_entropy: bool, include_pii: Collection[str]) -> Result:
    scan = _Scan(ctx, include_entropy, include_pii)
    try:
        scan.run(window)
    except BackendError as error:
        if str(error) == AUTH_FAILED:
            raise
        # What bzrk says of a failure may quote the records that it was reading.
        reason = "bzrk reported an error. Run `berserk-mcp --doctor`." if isinstance(error, QueryRejected) else error
        raise ToolError(f"secret scan failed: {reason} Nothing is known about this window.") from None
    return _scan_result(ctx, window, scan)


def _scan_result(ctx: Context, window: Window, scan: _Scan) -> Result:
    rows, other_files = [], []
    for (service, found), count in scan.counts.most_common():
        first, *others = sorted(scan.places[service, found].values(), key=lambda place: place.first_seen)
        rows.append({"service": service, "type": found, "count": count, **first.fields()})
        other_files += [{"service": service, "type": found, **place.fields()} for place in others]
    read, notes = f"{scan.records:,} log and span records", list(scan.gaps)
    if rows:
        kinds: Counter[str] = Counter()
        for (_, found), count in scan.counts.items():
            kinds[_PERSONAL if found in PII_TYPES else _RANDOM if found == "high_entropy" else _SECRET] += count
        verdict = "personal data found" if set(kinds) == {_PERSONAL} else "secrets found"
        counts = (counted(kinds[kind], kind) for kind in _ADVICE if kind in kinds)
        message = f"Found {' and '.join(counts)} in {read}."
        notes += [advice for kind, advice in _ADVICE.items() if kind in kinds]
        notes.append("Each row gives the first place. Read a log_event_id's record with get_log_detail.")
        if len(other_files) > _MOST_OTHER_FILES:
            notes.append(f"{_MOST_OTHER_FILES} of {len(other_files)} other files are shown. Narrow the window.")
    elif scan.gaps:
        verdict, message = "incomplete", f"Nothing found in {read}, but not all of the window was read."
    elif scan.records:
        verdict, message = "clean", f"No secrets found: all {read} in the window were read."
    else:
        verdict, message = "no data", explain_no_data(ctx, window) or "The window holds no logs or spans to scan."
    fields = {"message": message, "verdict": verdict, "records_read": scan.records, "complete": not scan.gaps}
    fields["rows"] = rows[:_MOST_ROWS]
    if other_files:
        fields["other_files"] = other_files[:_MOST_OTHER_FILES]
    truncated = bool(scan.gaps) or len(rows) > _MOST_ROWS or len(other_files) > _MOST_OTHER_FILES
    return Result(fields, window, truncated, notes)


TOOLS: tuple[Tool, ...] = (_scan_secrets,)


class _Place(NamedTuple):
    """Where a finding is. Only logs have an id of ours, and only local files a file and a line."""

    first_seen: Instant
    found_in: str  # one of _SCANNED, or the resource
    log_event_id: str | None
    trace_id: str | None
    file: str | None
    line: int | None

    def fields(self) -> Json:
        return {name: value for name, value in self._asdict().items() if value is not None}


class _Scan:
    """Reads a window oldest first. Records have no id to page by, so a page ends at a time."""

    def __init__(self, ctx: Context, entropy: bool, pii: Collection[str]) -> None:
        from _berserk_mcp.logs.event_ids import EVENT_KEY

        self._ctx, self._options = ctx, (entropy, pii)
        self._records = f"""| where {IS_LOG} or {IS_SPAN}
            | project timestamp, service = {SERVICE}, {", ".join(_SCANNED)}, trace_id, source_file, source_line,
              event_key = iff({IS_LOG}, {EVENT_KEY}, '')"""
        self.counts: Counter[tuple[str, str]] = Counter()
        self.places: dict[tuple[str, str], dict[str | None, _Place]] = {}  # the first in each file
        self.records = 0
        self.gaps: dict[str, None] = {}  # why the window was not read in full, each reason once

    def run(self, window: Window) -> None:
        start: int | None = window.since
        while start is not None and start < window.until:
            if self.records and self._ctx.services.clock() - self._ctx.now > _SCAN_SECONDS * SECOND:
                resume = between(start, window.until).since
                self.gaps[f"Stopped after {_SCAN_SECONDS} s. To go on, call again with since={resume}."] = None
                break
            start = self._read_page(start, window.until)
            self._ctx.progress(f"Scanned {self.records:,} records")
        # Many records share a resource, so each is read and counted once.
        resources = self._query(_RESOURCES, window, _MOST_RESOURCES, ("bag",))
        if len(resources) > _MOST_RESOURCES:
            self.gaps[f"Only {_MOST_RESOURCES:,} resources were read. Narrow the window."] = None
        self._count(resources, ("bag",))

    def _read_page(self, start: int, until: int) -> int | None:
        """Return where the next page starts, if there is one."""
        since_start = f"| where timestamp >= {time_literal(start)} {self._records}"
        rows = self._query(f"{since_start} | sort by timestamp asc", between(start, until), _PAGE, _SCANNED)
        following = None
        if len(rows) > _PAGE:
            last = max(row["timestamp"] for row in rows)
            following = last - last % _TICK
            rows = [row for row in rows if row["timestamp"] < following]  # The rest may go on past the page.
            if not rows:
                rows = self._read_crowded_moment(following)
                following += _TICK
            if following <= start:
                raise BackendError("bzrk returned records from outside the time that was asked for.")
        self.records += len(rows)
        self._count(rows, _SCANNED)
        return following

    def _read_crowded_moment(self, moment: int) -> list[Row]:
        within = f"| where {time_range(moment, moment + _TICK)}"
        rows = self._query(f"{within} {self._records}", between(moment, moment + _TICK), _LARGEST_PAGE, _SCANNED)
        if len(rows) > _LARGEST_PAGE:
            self.gaps[f"Over {_LARGEST_PAGE:,} records share one timestamp, and the rest of them were not read."] = None
        return rows

    def _query(self, pipeline: str, window: Window, most: int, columns: Iterable[str]) -> list[Row]:
        """Up to one row more than `most`. The limit is in the pipeline, so `truncated` is the backend's doing."""
        table = self._ctx.query(f"{pipeline} | take {most + 1}", window)
        if not {"timestamp", "service", *columns}.issubset(table.columns) or not all(
            isinstance(row["timestamp"], Instant) and isinstance(row["service"] or "", str) for row in table.rows
        ):
            raise BackendError("bzrk's reply does not have the columns that were asked for.")
        if table.truncated:
            self.gaps["The backend left records out. Narrow the window."] = None
        return table.rows

    def _count(self, rows: list[Row], columns: Iterable[str]) -> None:
        redactor = _DataRedactor(*self._options)
        for row in rows:
            for column in filter(row.get, columns):
                for finding in redactor.redact(row[column])[1]:
                    self._keep(finding, row, column)

    def _keep(self, finding: Finding, row: Row, column: str) -> None:
        if finding.type == _LIMIT:
            self.gaps["Some records are too large to scan, and may hold secrets."] = None
            return
        # Redacted here too, since this tool shows no value even when redaction is off.
        key = redact(row["service"] or "")[0], finding.type
        self.counts[key] += 1
        places, file = self.places.setdefault(key, {}), row.get("source_file") or None
        if file not in places or row["timestamp"] < places[file].first_seen:
            places[file] = _place_of(row, column)


def _place_of(row: Row, column: str) -> _Place:
    from _berserk_mcp.logs.event_ids import event_id

    return _Place(
        first_seen=row["timestamp"],
        found_in="resource" if column == "bag" else column,
        log_event_id=event_id(row["event_key"]) if row.get("event_key") else None,
        trace_id=row.get("trace_id") or None,
        file=redact(row.get("source_file") or "")[0] or None,
        line=row.get("source_line"),
    )
