"""What the `keyword` and `level` arguments match, as KQL. Every tool that takes them means the same by them."""

from __future__ import annotations

import re

from ..core.errors import ArgumentError, shown
from ..core.queries import HOST, SERVICE, at_least, literal, one_of
from ..telemetry.levels import INFO, severity
from ..telemetry.trace_ids import spellings_in_logs

# A service may be named after its file, and then the name is in no line: `error` must not match all of error.log.
# Syslog and the journal state the program in each line, beside the host.
_STATES_ITS_PROGRAM = f"(isnotempty({HOST}) or not(tostring(source_file) contains {SERVICE}))"


def has_keyword(keyword: str) -> str:
    """True of a log with this text, in any case, in its message, its fields or its program's name, or as its trace."""
    in_fields = f"tostring(attributes) contains {literal(keyword)}"
    in_program = f"strcat({SERVICE}, ':') contains {literal(keyword)} and {_STATES_ITS_PROGRAM}"
    if keyword.isascii() and keyword.isalpha():
        # Every line has these names, so the mere inside of one, as `ban` is of fail2ban, would let all lines pass.
        inside = literal(f"[A-Za-z0-9]{keyword.lower()}")
        in_fields += f" and not(tostring(attributes['logger']) matches regex {inside})"
        in_program += f" and not({SERVICE} matches regex {inside})"
    tests = [f"tostring(body) contains {literal(keyword)}", f"({in_fields})", f"({in_program})"]
    if re.fullmatch("[0-9a-fA-F]{15,32}", keyword):  # the loader moves a trace id out of the fields
        tests.append(one_of("trace_id", spellings_in_logs(keyword)))
    return f"({' or '.join(tests)})"


def has_text(text: str) -> str:
    return f"(tostring(body) contains {literal(text)} or tostring(attributes) contains {literal(text)})"


def has_level(level: str) -> str | None:
    """True of a log at this level or worse. None for the lowest levels, which take in lines with no level too."""
    number = severity(level.strip(), None)
    if not number:
        raise ArgumentError(f"'level' cannot be {shown(level)}. Use one of: debug, info, warn, error, fatal.")
    return at_least(number) if number >= INFO else None
