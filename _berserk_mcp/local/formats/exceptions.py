"""A structured record's error, under OpenTelemetry's names whatever its logger calls it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .records import Json
from .wording import compiled

# Best first. Names are compared in lower case, without punctuation.
_TYPES = (
    "exceptiontype errtype errname errorname errortype errorkind errorclass exceptionclass exceptionname "
    "exceptionexceptionclass thrownname throwableclassname exctype contextexceptionclass attrerrorcodename"
)
_MESSAGES = (
    "exceptionmessage errmessage errormessage exceptionexceptionmessage thrownmessage throwablemessage excvalue "
    "contextexceptionmessage attrerrorerrmsg attrerrmsg attrerror err error exception"
)
_STACKS = (
    "exceptionstacktrace errstack errorstack errorstacktrace exceptionstack thrownextendedstacktrace errorverbose "
    "stacktrace stack excinfo traceback exception err error"
)
# Lists of errors: pino's for an AggregateError, whose own message is empty, and structlog's dict_tracebacks.
_LISTS = "erraggregateerrors exception"
_SERILOG = "@x"  # its punctuation is all that tells it from any other x
_NO_ERROR = ("nil", "<nil>", "null", "none", "false", "ok", "undefined")
_THROWN = r"([\w.$\\]+)(?: \[\w+\]| \(\w+\))?(?:: (.*)|:?$)"
_TYPE_NAME = r"(?:Error|Exception|Throwable)$|\.[A-Z][\w$]*$"


class ErrorKeys(NamedTuple):
    """The keys that may hold each part of an error."""

    types: list[str]
    messages: list[str]
    stacks: list[str]
    lists: list[str]


def error_keys(named: Mapping[str, str]) -> ErrorKeys | None:
    """`named` maps a record's normalised names to its keys."""
    parts = (_TYPES, _MESSAGES, _STACKS, _LISTS)
    keys = ErrorKeys(*([named[name] for name in names.split() if name in named] for names in parts))
    if _SERILOG in named.values():
        keys.messages.append(_SERILOG)
        keys.stacks.append(_SERILOG)
    return keys if any(keys) else None


def add_exception(fields: Json, keys: ErrorKeys) -> None:
    # One line under such a name is something else, as in stack=production.
    stacks = _texts(fields, keys.stacks) + _joined_lines(fields, keys.stacks)
    stack = next((text for text in stacks if "\n" in text.strip()), None)
    types, messages = _texts(fields, keys.types), _texts(fields, keys.messages)
    report = stack or (messages[0] if messages and not types else "")
    thrown_type, thrown_message = _thrown(report)
    if thrown_type:
        messages = [text for text in messages if text != report]
    listed = _first_listed(fields, keys.lists)
    parts = {
        "exception.type": [*types, thrown_type, *_texts(listed, ["exc_type"])],
        "exception.message": [*messages, thrown_message, *_texts(listed, ["exc_value", "message"])],
        "exception.stacktrace": [stack],
    }
    for name, texts in parts.items():
        if text := next(filter(None, texts), None):
            fields.setdefault(name, text)


def _joined_lines(fields: Json, keys: list[str]) -> list[str]:
    """Elasticsearch and others write a stack trace as a list of its lines."""
    lists = [value for value in map(fields.get, keys) if isinstance(value, list)]
    return ["\n".join(lines) for lines in lists if all(isinstance(line, str) for line in lines)]


def _first_listed(fields: Json, keys: list[str]) -> Json:
    lists = [value for value in map(fields.get, keys) if isinstance(value, list) and value]
    return next((errors[0] for errors in lists if isinstance(errors[0], dict)), {})


def _texts(fields: Json, keys: list[str]) -> list[str]:
    texts = [value for value in map(fields.get, keys) if isinstance(value, str)]
    return [text for text in texts if text.lower() not in _NO_ERROR and any(map(str.isalpha, text))]


def _thrown(stack: str) -> tuple[str | None, str | None]:
    """The type and message that a stack trace names: Python's after the last frame, and the others' at the top."""
    lines = stack.strip().split("\n")
    frames = [number for number, line in enumerate(lines) if line.startswith('  File "')]
    line = next((line for line in lines[frames[-1] :] if line[:1].strip()), "") if frames else lines[0]
    match = compiled(_THROWN).match(line.rstrip())
    # Go's traces open with a function, such as main.Run, and then that function's file.
    is_go = ".go:" in "".join(lines[1:2])
    if match and not is_go and (frames or compiled(_TYPE_NAME).search(match[1])):
        return match[1], match[2]
    return None, None
