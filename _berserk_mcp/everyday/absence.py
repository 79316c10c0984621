"""Why filters left nothing: a service or a field that is not there, or just no match."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..core.context import Context
from ..core.errors import did_you_mean, shown
from ..core.queries import BODY, IS_LOG
from ..core.sources import explain_no_data, explain_unknown_service
from ..core.windows import Window
from ..core.wording import first_few
from ..telemetry.common_fields import COMMON_NAMES, column_of, with_field
from ..telemetry.durations import BARE_NUMBER, END_OF_LINE
from ..telemetry.fields import matches
from ..telemetry.filters import Filters
from ..telemetry.places import MESSAGE, SIGNS_OF_A_PAIR, has_any

_MOST_EXAMPLES = 300  # sets of keys, or kinds of message, in which to look for a near name
_NAMES_SHOWN = 15
_NONE = "This window has metrics, and no logs or spans."


def why_nothing(
    ctx: Context, window: Window, filters: Filters, records: str, fields: Sequence[str] = (), if_none: str = _NONE
) -> str:
    """`records` is KQL for those that the tool reads, and `if_none` is what to say where no filter is to blame."""
    service = filters.service
    why = explain_unknown_service(ctx, window, service) if service else explain_no_data(ctx, window)
    if why:
        return why
    scope = Filters(service).stages(records)
    if (filters == Filters(service) and not fields) or not _any(ctx, window, scope):
        return if_none
    for name in dict.fromkeys([*fields, *(pair.field for pair in filters.pairs())]):
        if why := _if_unknown(ctx, window, scope, name):
            return why
    if fields and _any(ctx, window, filters.stages(records)):
        return f"None of the records that pass the filters has {' or '.join(map(shown, fields))}."
    why = "No record passes the filters. Drop one, or widen the window. top_values shows the values that a field has."
    return " ".join([why, *_doubts_on_durations(ctx, window, filters, scope)])


def idle_filters(ctx: Context, window: Window, filters: Filters, records: str) -> list[str]:
    """Notes on filters that only look as if they had worked, such as a `!=` with a mistyped field."""
    scope = Filters(filters.service).stages(records)
    negated = dict.fromkeys(pair.field for pair in filters.pairs() if pair.operator == "!=")
    notes = [f"'where' excluded nothing. {why}" for name in negated if (why := _if_unknown(ctx, window, scope, name))]
    return [*notes, *_doubts_on_durations(ctx, window, filters, scope)]


def has_bare_times(ctx: Context, window: Window, scope: str) -> bool:
    """Whether some of the records that these stages keep are access lines that end in a number with no unit."""
    return _any(ctx, window, f"{scope} | where {IS_LOG} and {matches(END_OF_LINE, BARE_NUMBER)}")


def _doubts_on_durations(ctx: Context, window: Window, filters: Filters, scope: str) -> list[str]:
    if any(pair.field == "duration_ms" for pair in filters.pairs()) and has_bare_times(ctx, window, scope):
        return [
            "Some lines end in a number with no unit, and duration_ms takes it for microseconds. If it is "
            "milliseconds, divide your limit by 1000."
        ]
    return []


def _any(ctx: Context, window: Window, stages: str) -> bool:
    return bool(ctx.query(f"{stages} | take 1 | project timestamp", window).rows)


def _if_unknown(ctx: Context, window: Window, scope: str, name: str) -> str:
    if _any(ctx, window, f"{scope} {with_field(name)} | where isnotempty({column_of(name)})"):
        return ""
    keys = _keys_in(ctx, window, scope)
    guess = did_you_mean(name, {*keys, *COMMON_NAMES} - {name})
    there_are = f" Keys that there are: {first_few(keys, _NAMES_SHOWN)}." if keys else ""
    return f"No record here has the field {shown(name)}.{guess or there_are}"


def _keys_in(ctx: Context, window: Window, scope: str) -> list[str]:
    """Those of attributes, messages and resources, the commonest of each first."""
    commonest = "| sort by records desc"
    attributes, messages, resources = ctx.queries(
        window,
        f"{scope} | summarize records = count() by text = tostring(bag_keys(attributes)) {commonest}",
        f"""{scope} | where {has_any(MESSAGE, SIGNS_OF_A_PAIR)}
            | summarize records = count(), text = take_any({BODY}) by log_template_hash({BODY}) {commonest}""",
        f"{scope} | summarize records = count() by text = tostring(bag_keys(resource)) {commonest}",
        limit=_MOST_EXAMPLES,
    )
    in_list, in_message = r'"([^"]{1,80})"', r'(?<![^\s",;({\[?&])([A-Za-z_][\w.-]{0,79})(?:=|":)'
    found = ((attributes, in_list), (messages, in_message), (resources, in_list))
    keys = (key for table, pattern in found for row in table.rows for key in re.findall(pattern, row["text"] or ""))
    return list(dict.fromkeys(keys))
