"""What a tool call's input says. Transcripts and native events both pass through here, so that they agree."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

_PATH_KEYS = ("file_path", "notebook_path", "path")
_LEADING_KEYS = ("command", "pattern", "url", "query", *_PATH_KEYS)
_BASH_ASIDES = ("description", "timeout")  # a model rewords these while it runs the same command
_canonical = json.JSONEncoder(sort_keys=True).encode


class Input(NamedTuple):
    text: str  # unescaped, so that a search finds it as it was typed
    digest: str
    file: str


def read_input(tool: str, given: Any) -> Input:
    fields = given if isinstance(given, dict) else {"input": given}
    essence = {key: value for key, value in fields.items() if tool != "Bash" or key not in _BASH_ASIDES}
    leading = [fields[key] for key in _LEADING_KEYS if key in fields]
    rest = [value for key, value in fields.items() if key not in _LEADING_KEYS]
    head, tail = " ".join([tool, *_leaves(leading)]), "\n".join(_leaves(rest))
    return Input(
        text=head + ("\n" if leading else " ") + tail if tail else head,
        digest=hashlib.blake2b(_canonical([tool, essence]).encode(), digest_size=8).hexdigest(),
        file=next((fields[key] for key in _PATH_KEYS if isinstance(fields.get(key), str)), ""),
    )


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):  # a switch says nothing without its name
        yield str(value)
