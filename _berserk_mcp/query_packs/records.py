"""What the stored files have in common. Records stay plain dicts, so that fields we do not know survive a rewrite."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..core.context import Context
from ..core.windows import SECOND, Instant

_SPOKEN: dict[type, str] = {str: "text", list: "a list of text", dict: "an object"}


def stamp(ctx: Context) -> str:
    """The time now, which in a long call is later than ctx.now."""
    return str(Instant(ctx.services.clock() // SECOND * SECOND))


def records_problem(
    records: Sequence[Any] | Mapping[str, Any], required: Sequence[str], optional: Mapping[str, type]
) -> str | None:
    """What is wrong with the first bad record. Required fields are text; optional ones may be null."""
    for label, record in records.items() if isinstance(records, Mapping) else enumerate(records, 1):
        if not isinstance(record, dict):
            return f"entry {label!r} is not an object"
        for field, kind in {**optional, **dict.fromkeys(required, str)}.items():
            value = record.get(field)
            fits = isinstance(value, kind) and (not isinstance(value, list) or all(type(v) is str for v in value))
            if not fits and (value is not None or field in required):
                return f"in entry {label!r}, '{field}' must be {_SPOKEN[kind]}"
    return None
