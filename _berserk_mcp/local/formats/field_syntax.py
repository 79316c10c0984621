"""Named fields out of a line's text: JSON, logfmt and LTSV."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

from .records import Json
from .wording import compiled

_number = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]{1,9})?").fullmatch
_decode = json.JSONDecoder().raw_decode


def typed(text: str) -> object:
    """A number if the text is plainly one, so that it compares as one in a query."""
    if text[-1:].isdigit() and (match := _number(text)):
        return float(text) if match[1] else int(text)
    return text


def parse_object(text: str) -> Json | None:
    try:
        value, end = _decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and (end == len(text) or text[end:].isspace()) else None


def leading_fields(text: str) -> Json:
    """The simple fields at the start of a JSON object that is cut short or otherwise malformed."""
    match = compiled(r'\{(?: ?"[^"]*": ?(?:"[^"\\]*"|[\w.+-]+),)+').match(text, 0, 4000)
    return (match and parse_object(match[0][:-1] + "}")) or {}


def parse_logfmt(text: str) -> Json | None:
    if "\t" in text and compiled(r"[a-z_]+:[^\t]*(?:\t[a-z_]+:[^\t]*){2,}").fullmatch(text):  # its cousin LTSV
        return dict(pair.split(":", 1) for pair in text.split("\t"))
    if not compiled(r"[A-Za-z_@][\w.@/-]*=").match(text):
        return None
    fields: Json = {}
    words = []
    pair = compiled(r"""([^\s="]+)=("[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'(?!\S)|\S*)|(\S+)""")
    for key, value, word in pair.findall(text):
        if word:
            words.append(word)
        elif len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
            fields[key] = _unquoted(value)
        else:
            fields[key] = value
    if len(fields) < 2 or len(words) > 2 * len(fields):
        return None
    if words:
        fields["log.words"] = " ".join(words)
    return fields


def _unquoted(value: str) -> Any:
    if "\\" in value:
        with suppress(ValueError):
            return json.loads(value, strict=False)
    return value[1:-1]
