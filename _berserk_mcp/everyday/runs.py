"""The failed runs of one test, job or request against its good ones, by all that ran inside them."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from ..changes.factors import Tally, factors
from ..core.context import Context
from ..core.queries import DURATION_MS, IS_SPAN, literal, one_of
from ..core.replies import Row
from ..core.windows import Window
from ..investigation.model import Factor
from ..telemetry.fields import SPAN_WENT_WRONG
from ..telemetry.filters import Filters
from .operations import WITH_PLAIN_NAME

_MOST_RUNS = 25  # of each outcome
_MOST_LEVELS = 8  # of spans under a run; each takes a query
_MOST_SPANS = 1000  # on one level, since their ids go into the next query
_FEWEST_ALIKE = 2  # runs of each outcome; of a single one, every id and port is "what is different"
_NEARLY_ALL = 0.75  # by which the shares must differ where the runs are too few to rule out chance
_LONGEST_VALUE = 2000
# These only say again that a span failed, or are the port that a client happened to get.
_SAYS_NOTHING = re.compile(r"(?:error|exception|otel\.status_\w+)\b|[\w.]*status_code=5|[\w.]*(?:peer|client)\.port=")
_COLUMNS = f"""trace = tostring(trace_id), span = tostring(span_id), parent = tostring(parent_span_id),
    labels = tostring(attributes), origin = tostring(resource), failed = iff({SPAN_WENT_WRONG}, 1, 0)"""

Trait = tuple[str, str]  # a field and its value


class Run(NamedTuple):
    has_failed: bool
    ms: float
    traits: set[Trait]  # of any span in it


class Runs(NamedTuple):
    name: str
    failed: list[Run]
    good: list[Run]
    is_sample: bool  # there are more runs
    is_cut: bool  # some spans inside them were not read

    @property
    def are_too_few(self) -> bool:
        return min(len(self.failed), len(self.good)) < _FEWEST_ALIKE


def runs_of(ctx: Context, window: Window, filters: Filters) -> Runs | None:
    """Of the span that the filters pick by its name, or of several the one that failed most and also went well."""
    if not filters.keyword and all(pair.field != "operation" for pair in filters.pairs()):
        return None
    spans = filters._replace(keyword=None).stages(IS_SPAN)
    if filters.keyword:
        spans += f" | where tostring(span_name) contains {literal(filters.keyword)}"
    by_name = f"""{spans}
        | summarize runs = count(), failures = countif({SPAN_WENT_WRONG}), longest = max({DURATION_MS})
          by name = tostring(span_name)
        | where failures > 0 and failures < runs
        | sort by failures desc, longest desc, name asc"""
    named = ctx.query(by_name, window, 1).rows
    if not named or "\0" in named[0]["name"]:  # no query can hold a NUL
        return None
    name = named[0]["name"]
    newest = f"""{spans} | where tostring(span_name) == {literal(name)}
        | project timestamp, ms = {DURATION_MS}, {_COLUMNS}
        | sort by timestamp desc"""
    tables = ctx.queries(window, *(f"{newest} | where failed == {flag}" for flag in (1, 0)), limit=_MOST_RUNS)
    tops = [row for table in tables for row in table.rows]
    runs = {(row["trace"], row["span"]): Run(bool(row["failed"]), row["ms"] or 0, set(_labels(row))) for row in tops}
    is_cut = _add_what_ran_inside(ctx, window, runs)
    failed, good = ([run for run in runs.values() if run.has_failed is outcome] for outcome in (True, False))
    return Runs(name, failed, good, any(table.truncated for table in tables), is_cut)


def _add_what_ran_inside(ctx: Context, window: Window, runs: dict[tuple[str, str], Run]) -> bool:
    """Level by level, since one trace may hold a whole suite of tests. Returns whether some spans were left unread."""
    level = runs  # the run that each span belongs to, by its trace and its id
    for _ in range(_MOST_LEVELS):
        traces, parents = (sorted({key[part] for key in level}) for part in (0, 1))
        pipeline = f"""
            | where {IS_SPAN} and {one_of("trace_id", traces)} and {one_of("tostring(parent_span_id)", parents)}
            {WITH_PLAIN_NAME}
            | project plain_name, {_COLUMNS}"""
        table = ctx.query(pipeline, window, _MOST_SPANS)
        if table.truncated:  # part of a level would give some runs traits that the others only seem to lack
            return True
        below = {}
        for row in table.rows:
            if run := level.get((row["trace"], row["parent"])):
                run.traits.update(_labels(row), [("operation", row["plain_name"])])
                if row["failed"]:
                    run.traits.add(("failed operation", row["plain_name"]))
                below[row["trace"], row["span"]] = run
        if not below:
            return False
        level = below
    return True


def _labels(span: Row) -> Iterator[Trait]:
    for bag in ("labels", "origin"):
        for key, value in (json.loads(span[bag] or "{}") or {}).items():
            text = value if isinstance(value, str) else json.dumps(value)
            if not _SAYS_NOTHING.match(f"{key}={text}"):
                yield key, text[:_LONGEST_VALUE]


def differences(runs: Runs) -> list[Factor]:
    """What the failed runs have and the good ones lack, and then what only the good ones have."""
    if runs.are_too_few:
        return []
    failed, good = (Counter(trait for run in side for trait in run.traits) for side in (runs.failed, runs.good))
    marks = _marks(failed, len(runs.failed), good, len(runs.good))
    told = {each.field for each in marks} - {"operation"}
    lacked = [each for each in _marks(good, len(runs.good), failed, len(runs.failed)) if each.field not in told]
    return [*marks, *(Factor(each.field, each.value, each.share_outside, each.share_inside) for each in lacked)]


def _marks(these: Counter[Trait], of_these: int, others: Counter[Trait], of_others: int) -> list[Factor]:
    tallies = [Tally(*trait, number, others[trait]) for trait, number in sorted(these.items())]
    shares = [Factor(each.field, each.value, each.inside / of_these, each.outside / of_others) for each in tallies]
    plain = [each for each in shares if each.share_inside - each.share_outside >= _NEARLY_ALL]
    return list(dict.fromkeys([*plain, *factors(tallies, of_these, of_others)]))


def median_ms(runs: Sequence[Run]) -> float:
    return median(run.ms for run in runs)
