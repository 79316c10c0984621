"""What a tool returns. It stays structured until `output.py` redacts it and turns it into text."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .replies import Ticks
from .windows import Instant, Window
from .wording import clipped

Json = dict[str, Any]


class Result(NamedTuple):
    """An answer. The source, the window and the backend's warnings are added to `fields` for you.

    As text, `fields["message"]` comes first, each list of dicts (the main one is `rows`) is a table that is cut to
    fit, and any other field is a `name: value` line. With `as_json` the text is the fields as JSON, and the tool
    keeps them near 10 KB with `fitting.py`. Give times as Instants. Leave text whole and name its limit in `widths`,
    which applies after redaction.
    """

    fields: Json
    window: Window | None = None
    truncated: bool = False
    # What the answer means and what to do next. A sentence that names a hidden tool is dropped, so give a pointer
    # to a tool a sentence of its own, and put `search`, `schema` and `diagnose`, being plain words, in backticks.
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    widths: Mapping[str, int] = {}  # field or column name, at any depth -> most characters
    as_json: bool = False
    is_error: bool = False  # a failure that still has fields to show; otherwise raise ToolError


def message(text: str, **fields: Any) -> Result:
    return Result({"message": text, **fields})


def rounded(value: float | None, digits: int = 2) -> float | None:
    return None if value is None else round(value, digits)


def plain(value: Any, widths: Mapping[str, int] | None = None, width: int | None = None) -> Any:
    """Data as strict JSON can hold it: times in RFC 3339, no NaN, and text cut to the width given for its name."""
    if isinstance(value, (Instant, Ticks)):
        return str(value)
    if isinstance(value, str):
        return value if width is None else clipped(value, width)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, dict):
        return {key: plain(each, widths, (widths or {}).get(key)) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(each, widths, width) for each in value]
    return value


def compact(value: object) -> str:
    """JSON as a model gets it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
