"""How things stand at the end of a window, which its totals and means hide."""

from __future__ import annotations

from ..core.context import Context
from ..core.windows import DAY, HOUR, MINUTE, Window

SILENCE = 10 * MINUTE


def end_of_data(ctx: Context, window: Window) -> int:
    """The last moment of the window at which anything could have been recorded."""
    return min(window.until, (ctx.extent() or window).until, ctx.now)


def has_fallen_silent(records: int, first_seen: int, last_seen: int, end: int) -> bool:
    """A sender that reports rarely is not silent between two reports, and one record shows no rhythm."""
    return records > 1 and end - last_seen > max(SILENCE, 10 * (last_seen - first_seen) / (records - 1))


def roughly(length: int) -> str:
    size, unit = (DAY, "days") if length >= 2 * DAY else (HOUR, "hours") if length >= 2 * HOUR else (MINUTE, "minutes")
    return f"{length // size} {unit}"
