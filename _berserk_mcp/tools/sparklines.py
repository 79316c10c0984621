"""A course as one short word of bars."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.wording import BARS

GAP = "·"
_FAINTEST = 0.1  # of the values' size: a smaller range is drawn small, so that jitter does not look like a wave


def sparkline(values: Sequence[float | None]) -> str:
    """From the lowest value to the highest. A value that is unknown leaves a gap."""
    known = [value for value in values if value is not None]
    if not known:
        return ""
    low = min(known)
    height = max(max(known) - low, _FAINTEST * max(map(abs, known))) or 1
    return "".join(GAP if value is None else BARS[round((len(BARS) - 1) * (value - low) / height)] for value in values)
