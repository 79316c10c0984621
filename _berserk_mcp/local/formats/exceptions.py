"""A structured record's error, under OpenTelemetry's names whatever its logger calls it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .records import Json
from .wording import compiled

# Best first. Names are compared in lower case, without punctuation.
_TYPES = (
    "exceptiontype errtype errname errorname errortype errorkind errorclass exceptionclass exceptionname "
    "exceptionexceptionclass thrownname throwableclassname exctype"
)
_MESSAGES = (
    "exceptionmessage errmessage errormessage exceptionexceptionmessage thrownmessage throwablemessage excvalue "
    "err error"
)
_STACKS = (
    "exceptionstacktrace errstack errorstack errorstacktrace exceptionstack thrownextendedstacktrace errorverbose "
    "stacktrace stack excinfo traceback exception err error"
)
_NO_ERROR = ("nil", "<nil>", "null", "none", "false", "ok", "undefined")
_THROWN = r"([\w.$\\]+)(?: \[\w+\])?(?:: (.*)|:?$)"
_TYPE_NAME = r"(?:Error|Exception|Throwable)$|\.[A-Z][\w$]*$"


class ErrorKeys(NamedTuple):
    """The keys that may hold each part of an error."""

    types: list[str]
    messages: list[str]
    stacks: list[str]


def error_keys(named: Mapping[str, str]) -> ErrorKeys | None:
    """`named` maps a record's normalised names to its keys."""
    keys = ErrorKeys(
        *([named[name] for name in names.split() if name in named] for names in (_TYPES, _MESSAGES, _STACKS))
    )
    return keys if any(keys) else None


def add_exception(fields: Json, keys: ErrorKeys) -> None:
    # One line under such a name is something else, as in stack=production.
    stack = next((text for text in _texts(fields, keys.stacks) if "\n" in text.strip()), None)
    thrown_type, thrown_message = _thrown(stack) if stack else (None, None)
    messages = [text for text in _texts(fields, keys.messages) if text != stack or not thrown_type]
    parts = {
        "exception.type": next(iter(_texts(fields, keys.types)), thrown_type),
        "exception.message": next(iter(messages), thrown_message),
        "exception.stacktrace": stack,
    }
    for name, text in parts.items():
        if text:
            fields.setdefault(name, text)


def _texts(fields: Json, keys: list[str]) -> list[str]:
    texts = [value for value in map(fields.get, keys) if isinstance(value, str)]
    return [text for text in texts if text.lower() not in _NO_ERROR and any(map(str.isalpha, text))]


def _thrown(stack: str) -> tuple[str | None, str | None]:
    """The type and message that a stack trace names: Python's after the last frame, and the others' at the top."""
    lines = stack.strip().split("\n")
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    line = next((line for line in lines[frames[-1] :] if line[:1].strip()), "") if frames else lines[0]
    match = compiled(_THROWN).match(line.rstrip())
    is_go = ".go:" in lines[1]  # its traces open with a function, such as main.Run, and then that function's file
    if match and not is_go and (frames or compiled(_TYPE_NAME).search(match[1])):
        return match[1], match[2]
    return None, None
