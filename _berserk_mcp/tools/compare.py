"""What is different from before."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ..core.context import Context
from ..core.errors import ArgumentError
from ..core.results import Result
from ..core.sources import explain_no_data
from ..core.tools import Param, Tool, tool
from ..core.windows import ALL_TIME, Window, between, describe_length
from ..core.wording import clipped, first_few
from .filter_params import KEYWORD, LEVEL, SERVICE, WHERE
from .fixed import listing, with_fields

if TYPE_CHECKING:
    from ..everyday.differences import Side

_MOST_ROWS = 25
_WIDTHS = {"what": 200}
_UNEVEN = 1.1  # lengths that differ by less are as good as equal


@tool(
    "Compare two windows",
    "What is NEW, GONE, UP or DOWN against a baseline, as after a deploy, a fix or an earlier run: log messages, "
    "operations and metrics. For the deploys themselves use list_changes.",
    "core",
    [
        Param("baseline_since", "Default: the same length of time just before"),
        Param("baseline_until"),
        Param("field", "Compare this field's values instead, such as client_ip"),
        *(SERVICE, LEVEL, KEYWORD, WHERE),
    ],
    since="1h",
    doctor_calls={"": {}, "values": {"field": "service"}},
)
def compare_windows(
    ctx: Context,
    baseline_since: str | None,
    baseline_until: str | None,
    field: str | None,
    service: str | None,
    level: str | None,
    keyword: str | None,
    where: str | None,
    window: Window,
) -> Result:
    from ..everyday.absence import idle_filters, why_nothing
    from ..everyday.differences import TwoWindows
    from ..everyday.values import EVENTS
    from ..telemetry.common_fields import field_name
    from ..telemetry.filters import Filters

    filters, field = Filters(service, level, keyword, where), field and field_name(field)
    filters.stages(EVENTS)  # a bad filter is refused before anything else is said
    baseline, window, notes = _windows(ctx, window, baseline_since, baseline_until)
    is_chosen = baseline_since or baseline_until
    if not is_chosen and (earlier := _earlier_data(ctx, baseline)):
        baseline = earlier
        notes.append("Nothing was recorded just before the window, so the baseline is the last stretch that has data.")
    ends = {"baseline_since": baseline.since, "baseline_until": baseline.until}
    if reasons := _why_not_comparable(ctx, baseline, window):
        return Result({**ends, "rows": []}, window, ctx.incomplete, reasons)

    before, after = _with_data(ctx, baseline, window)
    comparison = TwoWindows(ctx, filters, before, after)
    contrasts = comparison.values(field) if field else comparison.everything()
    rows = [
        {
            "change": each.difference.direction.value,
            "kind": each.kind,
            "service": each.service or "(all)",
            "what": each.what,
            "before": _figure(each.difference.before),
            "after": _figure(each.difference.after),
            "measure": each.measure,
        }
        for each in contrasts
    ]
    notes += idle_filters(ctx, window, filters, EVENTS)
    if max(before.length, after.length) > _UNEVEN * min(before.length, after.length):
        lengths = f"{describe_length(before.length)} before and {describe_length(after.length)} after"
        notes.append(f"The data covers {lengths}. Counts are shown as they are, and were compared as rates.")
    if comparison.rare:
        examples = first_few([repr(clipped(text, 80)) for text in comparison.rare], 4)
        notes.append(f"Also new, but too rare to tell from chance: {examples}.")
    if comparison.truncated:
        notes.append("There were too many kinds to compare them all, so rare ones are missing. Filter by service.")
    if not rows and not comparison.is_empty:
        notes.append("Nothing differs by half or more beyond chance. Trouble that began earlier is in both windows.")
        return Result({**ends, "rows": []}, window, comparison.truncated or ctx.incomplete, notes)
    why = partial(why_nothing, filters=filters, records=EVENTS, fields=[field] if field else [])
    result = listing(ctx, window, rows, why, _MOST_ROWS, comparison.truncated, "most telling", notes, widths=_WIDTHS)
    return with_fields(result, **ends)


def _windows(ctx: Context, window: Window, since: str | None, until: str | None) -> tuple[Window, Window, list[str]]:
    """The baseline, the window, and notes on how they were chosen. An end that is not given follows from the length."""
    start: int | None = ctx.moment(since, "baseline_since", window.since) if since else None
    end: int | None = ctx.moment(until, "baseline_until", window.until) if until else None
    if window.all_data and end is None:
        middle = window.since + window.length // 2
        baseline, later = between(window.since if start is None else start, middle), between(middle, window.until)
        baseline = baseline._replace(until=later.since)
        return baseline, later, ["No since was given, so the second half of the data is set against the first."]
    if window.all_data and end is not None:
        return between(window.since if start is None else start, end), between(end, window.until), []
    if end is None:
        end = window.since if start is None or 0 < window.since - start < window.length else start + window.length
    start = end - window.length if start is None else start
    if start >= end or (start < window.until and window.since < end):
        raise ArgumentError(
            f"The baseline must be a stretch of time outside the window, which is {window.since} to {window.until}. "
            "Leave out baseline_since and baseline_until for the time just before."
        )
    return between(start, end), window, []


def _earlier_data(ctx: Context, baseline: Window) -> Window | None:
    """If the baseline is empty, as between two runs of a program: as long a time, up to the last record before it."""
    # On Berserk, the search would scan all that it holds.
    if not ctx.settings.source.embedded or not explain_no_data(ctx, baseline) or baseline.since <= ALL_TIME.since:
        return None
    last = ctx.query("| summarize newest = max(timestamp)", between(ALL_TIME.since, baseline.since)).only_row["newest"]
    return None if last is None else between(last + 1 - baseline.length, last + 1)


def _why_not_comparable(ctx: Context, baseline: Window, window: Window) -> list[str]:
    if reason := explain_no_data(ctx, window):
        return ["The window is empty, so nothing was compared.", reason]
    if reason := explain_no_data(ctx, baseline):
        advice = "Give a later since, or a baseline_since and baseline_until that hold data."
        return ["The baseline is empty, so nothing was compared.", reason if ctx.incomplete else advice]
    return []


def _with_data(ctx: Context, baseline: Window, window: Window) -> tuple[Side, Side]:
    """Time before the first record, or after the files end, is not a time in which nothing happened."""
    from ..everyday.differences import Side

    earlier, later = sorted((baseline, window))
    first = ctx.query("| summarize earliest = min(timestamp)", earlier).only_row["earliest"]
    known = between(first, ctx.covered(later).until if ctx.settings.source.embedded else ctx.now)
    before, after = (between(max(each.since, known.since), min(each.until, known.until)) for each in (baseline, window))
    return Side(baseline, before.length), Side(window, after.length)


def _figure(number: float) -> float:
    return round(number) if isinstance(number, int) or abs(number) >= 1000 else float(f"{number:.4g}")


TOOLS: tuple[Tool, ...] = (compare_windows,)
