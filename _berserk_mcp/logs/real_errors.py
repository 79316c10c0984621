"""The error that a log line or a span carries apart from its message, as answers show it. All of it is redacted."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.context import Context
from ..core.replies import Row
from ..telemetry.patterns import read_sample, span_errors
from ..telemetry.queries import SEPARATOR

WIDTH = 200
_IN_SIGHT = 150  # characters of a message's first line that every answer shows
_NO_ERROR = frozenset({"true", "false", "null", "none", "nil", "<nil>", "{}", "[]", "0", "-"})  # in a field `error`


def of_logs(ctx: Context, lines: Sequence[tuple[str | None, str | None]]) -> list[str]:
    """From each line's LOG_ERROR and message: the error, or nothing if the message's opening already gives it."""
    distinct = list({(error, message or "") for error, message in lines if error})
    texts = ctx.redact([text for pair in distinct for text in pair])
    found = {}
    for pair, error, message in zip(distinct, texts[::2], texts[1::2]):
        opening = message.strip().partition("\n")[0][:_IN_SIGHT]
        found[pair] = _fitted(read_sample(f"{error}{SEPARATOR}{opening}").error)
    return [found[error, message or ""] if error else "" for error, message in lines]


def of_spans(ctx: Context, spans: Sequence[Row]) -> list[str]:
    """From each failed span's `problem` and `rpc_status`."""
    unknown: Row = dict.fromkeys(("service", "is_client", "peer", "address", "status"), "")
    rows = [{**unknown, **span, "example": f"{SEPARATOR}{span['problem'] or ''}", "points": []} for span in spans]
    return [_fitted(each.error) for each in span_errors(rows, ctx.redact)]


def _fitted(error: str) -> str:
    """A long one loses its middle, since a wrapped error has its reason at the end."""
    if error.lower() in _NO_ERROR:
        return ""
    return error if len(error) <= WIDTH else f"{error[: WIDTH // 2]}…{error[1 - WIDTH // 2 :]}"
