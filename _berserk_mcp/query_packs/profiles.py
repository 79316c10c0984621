"""What a source's records look like. Values are reduced to their types here, and text to redacted excerpts."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..core.context import Context
from ..core.keys import BAGS, KEY_SAMPLE, LIST_KEYS, count_keys
from ..core.queries import BODY, SIGNALS
from ..core.replies import Row
from ..core.results import Json
from ..core.settings import PII_TYPES, Settings
from ..core.stores import JsonStore
from ..core.windows import Window
from ..telemetry.levels import level_name
from .records import records_problem, stamp
from .subjects import SIGNAL_COUNTS, Subject

_ROW_SAMPLE = 300
_MOST_EXCERPTS = 6
_EXCERPT_CHARACTERS = 160
_MOST_PROFILES = 200
_SAMPLED_FIELDS = {
    "logs": f"severity_text, severity_number, body = {BODY}",
    "spans": "span_name",
    "metrics": "timestamp, start_time, value, metric_hash, metric_name, metric_type, aggregation_temporality",
}
_TYPES = {str: "string", bool: "bool", int: "long", float: "real", list: "array", dict: "bag"}

Keys = dict[str, list[str]]  # bag -> its keys, commonest first


class Profile(NamedTuple):
    subject: Subject
    signals: list[str]
    keys: Keys
    types: dict[tuple[str, str], str]  # by bag and key
    excerpts: dict[str, list[str]]  # by field, fully redacted
    metric_kind: str  # of a metric: level, counter, 'counter or level', delta, histogram or other

    def first_key(self, bag: str, *candidates: str) -> str | None:
        return next((key for key in candidates if key in self.keys[bag]), None)


def take_profile(ctx: Context, window: Window, subject: Subject) -> Profile | None:
    """None if the window holds nothing of it."""
    counts = ctx.query(f"| where {subject.scope} | summarize {SIGNAL_COUNTS}", window, 1).rows
    signals = [signal for signal in SIGNALS for row in counts if row[signal]]
    if not signals:
        return None
    pipelines = [
        f"{_newest(subject, signal, _ROW_SAMPLE)} | project resource, attributes, {_SAMPLED_FIELDS[signal]}"
        for signal in signals
    ]
    rows = defaultdict(list, {signal: table.rows for signal, table in zip(signals, ctx.queries(window, *pipelines))})
    lines = [f"{level_name(row['severity_text'], row['severity_number'])}: {row['body']}" for row in rows["logs"]]
    excerpts = {
        "severity_text: body": _excerpts(ctx, lines),
        "span_name": _excerpts(ctx, (row["span_name"] for row in rows["spans"])),
        "metric_name": _excerpts(ctx, (row["metric_name"] for row in rows["metrics"]), entropy=False),
    }
    kind = _metric_kind(rows["metrics"]) if subject.kind == "metric" else ""
    types = _types(row for signal in signals for row in rows[signal])
    return Profile(subject, signals, sample_keys(ctx, window, subject, signals), types, excerpts, kind)


def sample_keys(ctx: Context, window: Window, subject: Subject, signals: Sequence[str]) -> Keys:
    """The keys on the newest records of each signal."""
    counts = count_keys(ctx.queries(window, *(_newest(subject, signal, KEY_SAMPLE) + LIST_KEYS for signal in signals)))
    commonest_first = sorted(counts, key=lambda place: (-counts[place], place))
    return {wanted: [key for bag, key in commonest_first if bag == wanted] for wanted in BAGS}


def fully_redacted(ctx: Context, text: str, entropy: bool = True) -> str:
    """With the checks for personal data on. A long dotted name can look random, so names go without `entropy`."""
    clean: str = ctx.services.redactor(text, entropy=entropy, pii=PII_TYPES)[0]
    return clean


def knowledge_store(settings: Settings) -> JsonStore:
    def problem(content: Json) -> str | None:
        sources = content.get("sources", {})
        return records_problem(sources, (), {}) if isinstance(sources, dict) else "'sources' must be an object"

    return JsonStore(settings.stored("schema_knowledge.json"), dict, problem)


def record_profile(ctx: Context, profile: Profile, query_names: Sequence[str]) -> None:
    """Keep what a pack was written from, for whoever reviews it."""
    shapes = ", ".join(f"{bag}.{key}: {kind}" for (bag, key), kind in profile.types.items())
    with knowledge_store(ctx.settings).edit() as knowledge:
        sources = knowledge.setdefault("sources", {})
        entry = sources.pop(profile.subject.key, {"kind": profile.subject.kind, "first_profiled": stamp(ctx)})
        sources[profile.subject.key] = {
            **entry,
            "resource_keys": ctx.redact(sorted(profile.keys["resource"])),
            "sample_excerpt": "\n".join(text for texts in profile.excerpts.values() for text in texts),
            "getschema_excerpt": fully_redacted(ctx, shapes, entropy=False)[:1500],
            "verified_queries": list(query_names),
        }
        for oldest in list(sources)[:-_MOST_PROFILES]:
            del sources[oldest]


def _newest(subject: Subject, signal: str, rows: int) -> str:
    return f"| where {subject.scope} and {SIGNALS[signal]} | tail {rows}"


def _types(rows: Iterable[Row]) -> dict[tuple[str, str], str]:
    seen = defaultdict(set)
    for row in rows:
        for bag in BAGS:
            for key, value in (row[bag] or {}).items():
                digits = isinstance(value, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value)
                seen[bag, key].add("string of digits" if digits else _TYPES.get(type(value), "null"))
    return {place: " or ".join(sorted(kinds)) for place, kinds in seen.items()}


def _excerpts(ctx: Context, texts: Iterable[Any], entropy: bool = True) -> list[str]:
    """One of each of the commonest kinds of text, redacted whole and only then cut."""
    kinds = defaultdict(list)
    for text in filter(None, texts):
        kinds[re.sub(r"\S*\d\S*", "", str(text)[:_EXCERPT_CHARACTERS])[:40]].append(str(text))
    commonest = sorted(kinds.values(), key=len, reverse=True)[:_MOST_EXCERPTS]
    return [" ".join(fully_redacted(ctx, alike[0], entropy).split())[:_EXCERPT_CHARACTERS] for alike in commonest]


def _metric_kind(points: Sequence[Row]) -> str:
    """The table does not say whether a sum is monotonic, so a counter is one that was seen to rise and never fall."""
    types = {str(point["metric_type"]).lower() for point in points}
    if any(point["value"] is None for point in points) and not types <= {"gauge", "sum"}:
        return "histogram" if types == {"histogram"} else "other"
    if types != {"sum"}:
        return "level"
    if all("delta" in str(point["aggregation_temporality"]).lower() for point in points):
        return "delta"
    series = defaultdict(list)
    for point in sorted(points, key=lambda point: point["timestamp"]):
        if isinstance(point["value"], (int, float)):
            series[point["metric_hash"], point["start_time"]].append(point["value"])
    steps = [after - before for values in series.values() for before, after in zip(values, values[1:])]
    return "counter or level" if not any(steps) else "counter" if min(steps) >= 0 else "level"
