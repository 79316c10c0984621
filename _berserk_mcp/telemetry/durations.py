"""How long a logged request took. Every program has its own unit, and few state it."""

from __future__ import annotations

import re

from ..core.queries import BODY
from .fields import captured, first_of, matches
from .line_shapes import MILLISECONDS_IN
from .places import (
    AFTER_KEY,
    ATTRIBUTES,
    MESSAGE,
    Spellings,
    by_place,
    first,
    has_any,
    in_attributes,
    in_message,
    in_pairs,
)

_KEYS = Spellings(
    "(?:(?:event.)?duration|latency|elapsed|took|rt|time.taken|(?:request|response|elapsed|total|processing).time)"
    "(?:.(?:ms|millis|milliseconds|s|secs?|seconds|us|usec|micros|microseconds|ns|nanos))?",
    hints="duration latency elapsed took rt time",
)
_AMOUNT = r"(?:\d+m)?\d[\d.]*(?:e-\d+)? ?(?:[mµnu]?s\b)?"
_PAIR = f'({_KEYS.key}{AFTER_KEY}"?{_AMOUNT})'
_IN_WORDS = r"[\s(|](\d[\d.]* ?(?:[mµn]s|msecs)|(?:\d+m)?\d[\d.]*s)(?:$|[\s),;|.])"
# What shows the unit in a lower-case key and value, and the milliseconds in one unit. The first that matches decides.
_UNITS = (
    (r"\d ?ms|(?:ms|millis|milliseconds)\W", "1.0"),
    (r"\d ?[µu]s|(?:us|usec|micros|microseconds)\W", "0.001"),
    (r"\d ?ns|(?:ns|nanos)\W|event.duration", "0.000001"),
    (r"\d ?s|(?:s|sec|seconds)\W|^rt|request.?time|time.taken\W+\d+\.", "1000.0"),  # the last is CloudFront's
    (r"time.?taken|responsetime|^(?:properties.)?elapsed\W", "1.0"),  # IIS, pino-http and Serilog
)
# Programs that write a bare `duration`, known by another of their keys.
_PROGRAMS = (
    (("resp_headers", "http.log.access"), "1000.0"),  # Caddy
    (("DownstreamStatus", "RouterName"), "0.000001"),  # Traefik
    (("response_flags", "upstream_host", "upstream_cluster", "controller"), "1.0"),  # Envoy, and Rails with lograge
)

# A whole number at the end of an access line is read as Apache's %D, though nothing in the line says that it is.
BARE_NUMBERS_IN_A_MS = 1000
_REST = first_of("rest")  # where the loader keeps what follows the combined format
END_OF_LINE = f"""iff(isempty({_REST}), {BODY}, strcat('" 200 - ', {_REST}))"""
BARE_NUMBER = r'" \d{3} [\d-]+(?: "[^"]*")* (\d{1,15})$'  # in END_OF_LINE


def is_from_a_bare_number(ms: float | None, end_of_line: str) -> bool:
    """A line may end in a number, and yet have its duration from a field that states the unit."""
    found = re.search(BARE_NUMBER, end_of_line)
    return ms is not None and found is not None and round(ms * BARE_NUMBERS_IN_A_MS) == int(found[1])


def logged_ms(column: str) -> str:
    """Stages that add `column`, a number. It is null where nothing shows the unit: a guess may be 1000 times off."""
    known, written = f"{column}_known", f"{column}_written"
    placed = [f"{ms:f} * todouble({first(*by_place(group))})" for group, ms in MILLISECONDS_IN.items()]
    hints = _KEYS.hints.split()
    pairs = in_attributes(hints, f'"{_PAIR}'), in_pairs(hints, _PAIR), in_message(["s"], _IN_WORDS)
    scales = [f"{matches(written, sign)}, {ms}" for sign, ms in _UNITS]
    scales += [f"{has_any(f'strcat({ATTRIBUTES}, {MESSAGE})', keys)}, {ms}" for keys, ms in _PROGRAMS]
    amount = captured(r"(\d[\d.]*(?:e-\d+)?)[^\d]*$", written)
    minutes = captured(r"(\d+)m\d", written)  # as Go writes them: 1m2.5s
    return f"""
        | extend {known} = coalesce(todouble(attributes['duration_ms']), {", ".join(placed)})
        | extend {written} = iff(isnull({known}), tolower({first(*pairs)}), '')
        | extend {column} = iff(isempty({written}), {known},
          todouble({amount}) * case({", ".join(scales)}, todouble('')) + 60000 * coalesce(todouble({minutes}), 0.0))"""
