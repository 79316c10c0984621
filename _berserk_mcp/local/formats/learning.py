"""Learns from a sample of a file's rows which headers its records have."""

from __future__ import annotations

from collections import Counter

from ...telemetry.levels import WARN, severity_number
from . import slow_log
from .field_syntax import leading_fields, parse_logfmt, parse_object
from .fields import learn_scale
from .forms import EVIDENT_CLUES, FORMS, count_fitting, fits
from .header_learning import learn_level_first, learn_shape
from .headers import Shape
from .line_fields import SYSTEM_LOGS, has_fields
from .records import Json
from .wording import LEVEL, STACK_TRACE, compiled

SAMPLE_ROWS = 200
_RUN_ROWS = 10
MAX_BANNER_LINES = 100
_HEADER_CHARS = 2000  # a header lies well within these
# The shares of a sample that must have a header for it to be the file's.
_SHARE_WITH_OPENING_TIME = 0.03  # one dated line among much else does not make a file a log
_SHARE_WITH_LATER_TIME = 0.3  # a time further in may be part of a message
_SHARE_WITH_LEVEL_FIRST = 0.4  # in a file with no other header
_SHARE_WITH_SECOND_LINE = 0.8  # of the lines with a time, as in java.util.logging
_LOGGED = r'.{0,200}?(?:\d:\d\d|\d{10}|\d{6} \d{6})|\{"|[\w.]+=\S* |(?:\W|npm |)' + LEVEL
# No line of a stack trace opens so, and this is far quicker to see.
_PLAIN_START = r'\[?\d[\d/.-]* |\[?\d{4}-\d\d-\d\dT\d\d:|\{"|[A-Z][a-z]{2} +\d'
_WEAK_FORMS = [name for name, form in FORMS.items() if form.weak]
_INDENTED_HEADER = r" {1,8}(?:\[?\d[\d/.-]{5,9}[T ]\d\d:\d\d:\d\d|\d+:\d{8}:\d{6}|[a-z]{3,7} +\[[\d:.]{12}\] \[)"


def learn(rows: list[str]) -> Json:
    """Which headers a file has, from a sample of its rows."""
    if indented := _has_indented_headers(rows[:SAMPLE_ROWS]):
        rows = [row.lstrip(" ") if compiled(_INDENTED_HEADER).match(row) else row for row in rows]
    if is_slow_log := slow_log.has_entries(rows):
        rows = list(slow_log.without_statements(rows))
    rows = _sample_of_openings(rows)
    formats = _fixed_formats(rows)
    support = Counter(filter(None, formats))  # how many rows have each kind of header
    if is_slow_log:
        support["block"] += 1  # its time lines may all lie further on
    rest = [row for row, name in zip(rows, formats) if name is None and not ("json" in support and row[:2] == '{"')]
    shapes, two_lines = _learn_shapes(rest, len(rows), support)
    main = max(support, key=support.__getitem__, default=None)
    return {
        "family": "lines",
        "fixed": [name for name in ("json", *FORMS, "logfmt") if name in support],
        "shapes": shapes,
        "scale": learn_scale(filter(None, map(_fields_of, rows, formats))),
        "slow_log": is_slow_log,
        # Looking would slow every other file down, and a query finds these fields in the message all the same.
        "line_fields": main != "access" and (main in SYSTEM_LOGS or has_fields(rows)),
        "indented": indented,
        "two_lines": two_lines,
        "continued": main not in (None, "json", "logfmt") and not (main in FORMS and FORMS[main].one_line),
    }


def _sample_of_openings(rows: list[str]) -> list[str]:
    """About SAMPLE_ROWS of the rows that may open a record."""
    is_plain = compiled(_PLAIN_START).match
    rows = [row for row in rows if row and (is_plain(row) or _may_start(row))]
    banner = _banner_length([_start_of(row) for row in rows[: 2 * MAX_BANNER_LINES]])
    return [_start_of(row) for row in _spread(rows[banner:])]


def _start_of(row: str) -> str:
    return row if row[0] == "{" else row[:_HEADER_CHARS]


def _fixed_formats(rows: list[str]) -> list[str | None]:
    """For each row "json", "logfmt", the name of its form, or None."""
    timed = list(filter(_has_clock, rows))
    usual_weak = [name for name in _WEAK_FORMS if count_fitting(name, timed) > len(timed) / 2]
    believable = [name for name, form in FORMS.items() if not form.weak or name in usual_weak]
    return [_fixed_format(row, believable, usual_weak) for row in rows]


def _learn_shapes(rows: list[str], sample_size: int, support: Counter[str]) -> tuple[list[Shape], bool]:
    """The general headers of the rows without a fixed format, and whether a header takes two lines.

    How many rows have each is added to `support`.
    """
    shapes = []
    if rows and (stamped := learn_shape(rows)):
        shape, count = stamped
        if count >= sample_size * (_SHARE_WITH_LATER_TIME if shape.words_before else _SHARE_WITH_OPENING_TIME):
            shapes.append(shape)
            support["stamped"] = count
    shapes += [Shape(FORMS[name].stamp) for name in support if name in FORMS and FORMS[name].weak]
    level_first, levels = learn_level_first([row for row in rows if not (shapes and _has_clock(row))])
    two_lines = (
        "stamped" in support and shapes[0].reach is None and len(levels) >= _SHARE_WITH_SECOND_LINE * support["stamped"]
    )
    if support:  # ERROR: may open a line of an exception's text, but a second logger would also say INFO
        is_a_logger = sum((severity_number(level) or 0) < WARN for level in levels) >= 2
    else:
        is_a_logger = len(levels) >= _SHARE_WITH_LEVEL_FIRST * len(rows)
    if levels and is_a_logger and not two_lines:
        shapes.append(level_first)
        support["level first"] = len(levels)
    return shapes, two_lines


def _spread(rows: list[str]) -> list[str]:
    """Runs of rows from all over: a program's first lines are not its usual ones, and its lines may take turns."""
    step = _RUN_ROWS * (1 + len(rows) // SAMPLE_ROWS)
    return [row for start in range(0, len(rows), step) for row in rows[start : start + _RUN_ROWS]]


def _has_indented_headers(rows: list[str]) -> bool:
    """Indentation usually continues a record, but some loggers pad or indent every header."""
    indented = sum(bool(compiled(_INDENTED_HEADER).match(row)) for row in rows if row[:1] == " ")
    flush = (bool(compiled(_LOGGED).match(row)) for row in rows if row[:1].strip())
    return indented > 1 and indented > 2 * sum(flush) + 1


def _banner_length(rows: list[str]) -> int:
    """How many rows stand above the first with a time, a level or fields, if the rows from there on are mostly such."""
    if rows and compiled(_LOGGED).match(rows[0]):
        return 0
    logged = [bool(compiled(_LOGGED).match(row)) for row in rows]
    length = logged.index(True) if True in logged[:MAX_BANNER_LINES] else 0
    return length if sum(logged) > (len(logged) - length) / 2 else 0


def _may_start(row: str) -> bool:
    return not compiled(STACK_TRACE).match(row[:1000]) or bool(compiled(rf" {LEVEL}").match(row))


def _fixed_format(row: str, forms: list[str], weak_forms: list[str]) -> str | None:
    if row[0] == "{" and parse_object(row.rstrip(", ")) is not None:
        return "json"
    if row[0] == "{" and len(leading_fields(row)) > 1:  # a stack trace may break every line
        return "json"
    names = forms if compiled(EVIDENT_CLUES).match(row) else weak_forms
    for name in names:
        if fits(name, row):
            return name
    return "logfmt" if parse_logfmt(row) else None


def _fields_of(row: str, name: str | None) -> Json | None:
    if name == "json":
        return parse_object(row)
    return parse_logfmt(row) if name == "logfmt" else None


def _has_clock(row: str) -> bool:
    return compiled(r".{0,80}?\d:\d\d:\d\d").match(row) is not None
