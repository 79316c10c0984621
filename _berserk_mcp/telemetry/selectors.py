"""KQL conditions that pick out again the records behind a typed value. They are short, since answers show them."""

from __future__ import annotations

import re

from ..core.errors import ArgumentError
from ..core.queries import BODY, IS_ERROR, NO_SERVICE, SERVICE, literal, one_of
from . import fields
from .model import Announcement, LogPattern, Metric, Operation, SpanError
from .queries import ACCESS_STATUS, FIRST_LINE_KEY

_LINE_KEY = f"tostring(log_template_hash({BODY}))"
_MOST_KEYS = 3  # of a pattern's groups, the largest first
_LONGEST_WORDS = 60


def equals(field: str, text: str) -> str:
    """A name that KQL cannot quote widens the query instead of failing it."""
    try:
        return f"isempty({field})" if text == NO_SERVICE else f"{field} == {literal(text)}"
    except ArgumentError:
        return f"isnotempty({field})"


def lines_of(lines: LogPattern | Announcement) -> str:
    if isinstance(lines, Announcement):
        condition = one_of(FIRST_LINE_KEY, [lines.key])
    elif lines.status:
        condition = f"{ACCESS_STATUS} == '{lines.status}'"
    elif not lines.keys:
        condition = IS_ERROR
    elif lines.error:
        condition = f"strcat(tostring(body), tostring(attributes)) contains {_fixed_words(lines.error)}"
    else:
        condition = one_of(_LINE_KEY, lines.keys[:_MOST_KEYS])
    return f"{equals(SERVICE, lines.service)} and {condition}"


def spans_of(spans: Operation | SpanError) -> str:
    condition = f"{equals(SERVICE, spans.service)} and {equals('span_name', spans.name)}"
    if isinstance(spans, Operation) and spans.statement:
        return f"{condition} and tostring(attributes) contains {_fixed_words(spans.statement)}"
    return condition


def same_error(spans: SpanError) -> str:
    said = "strcat(tostring(status_message), tostring(events), tostring(attributes))"
    return f"{said} contains {_fixed_words(spans.error)}"


def points_of(metric: Metric) -> str:
    owner = SERVICE if metric.is_named else fields.OWNER
    return f"{equals('metric_name', metric.name)} and {equals(owner, metric.service)}"


def _fixed_words(text: str) -> str:
    """Its longest run of plain words, which the other records of its kind have too, as a KQL string."""
    runs = re.findall(r"[^\W\d]+(?: [^\W\d]+)*", re.sub(r"\[REDACTED[^\]]*\]", "0", text))
    return literal(max(runs, key=len, default="")[:_LONGEST_WORDS])
