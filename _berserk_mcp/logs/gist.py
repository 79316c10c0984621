"""The few fields of a structured line that say what its message does not, as in `handled request`. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..core.wording import clipped

WIDTH = 80  # so that 50 lines with it still fit into an answer
_SPEAKS_FOR_ITSELF = 80  # characters of a message
_LONGEST_VALUE = 60
# Its keys, in the order in which they are shown.
_OF_A_REQUEST = (
    re.compile(r"(?i)(?:^|[._])method$"),
    re.compile(r"(?i)(?:^|[._])(?:path|uri|url|route|target)$"),
    re.compile(r"(?i)(?:^|[._])status(?:[._]?code)?$"),
)
# These say where a line was written, or are too bulky to help.
_NOISE = re.compile(
    r"(?i)^(?:logger|caller|context|ctx|pid|thread|rest|name|v|hostname|stream)$|^(?:log|code|otel|thread|process)[._A-Z]"
    r"|header|stack|^exception\.|(?:^|\.)(?:file|line|func)\w*$"
)


def gist(attributes: object, message: str, error: str) -> str:
    """The request and the error, or if there is neither, the first other fields. Give them redacted."""
    if len(message) > _SPEAKS_FOR_ITSELF:
        return clipped(error, 2 * WIDTH)  # a stack trace is cut long before it gets to that
    fields = {key: value for key, value in _flat(attributes) if value and not _is_in(value, message)}
    fields = {key: value for key, value in fields.items() if not _NOISE.search(key)}
    parts = (next((value for key, value in fields.items() if kind.search(key)), "") for kind in _OF_A_REQUEST)
    request = " ".join(clipped(value, _LONGEST_VALUE) for value in parts if value)
    if request or error:
        return f"{request} {_end_of(error, max(WIDTH - len(request), WIDTH // 2))}".strip()
    return clipped(" ".join(f"{key}={clipped(value, _LONGEST_VALUE)}" for key, value in fields.items()), WIDTH)


def _is_in(value: str, message: str) -> bool:
    return value in message and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", message) is not None


def _end_of(error: str, width: int) -> str:
    """A wrapped error has its reason at the end."""
    return error if len(error) <= width else f"…{error[1 - width :]}"


def _flat(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}" if key else name)
    elif key and isinstance(value, (str, int, float)):
        yield key, " ".join(str(value).split())
