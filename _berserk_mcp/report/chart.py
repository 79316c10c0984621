"""One series as inline SVG. Labels are placed in percent and only the plot stretches, so a phone can read them."""

from __future__ import annotations

import math

from ..core.windows import DAY, MINUTE, SECOND, Instant, between, bucket_for
from .content import step_of
from .figures import number
from .markup import Html, tag
from .series import Series

_TOP, _HEIGHT, _BOTTOM = 20, 112, 22  # pixels
_MOST_TICKS = 6


def draw(series: Series, span: tuple[int, int], onset: int | None, ended: int | None = None) -> Html:
    """Errors are bars, and latency is a line."""
    (start, end), step = span, step_of(series)
    peak = max(value for _, value in series.points)
    top = _round_up(peak)

    def x(time: float) -> float:
        return round(100 * (time - start) / (end - start), 2)

    heights = [(time, round(100 - 100 * max(value, 0) / top, 1)) for time, value in series.points]
    if series.kind == "errors":
        shape = "".join(f"M{x(time)} 100V{y}H{x(time + 0.85 * step)}V100z" for time, y in heights if y < 100)
    else:
        shape = "M" + " ".join(f"{x(time)} {y} {x(time + step)} {y}" for time, y in heights)
    plot = tag("path", class_=series.kind, d=shape)
    parts = [tag("svg", plot, y=_TOP, height=_HEIGHT, viewBox="0 0 100 100", preserveAspectRatio="none")]
    for share in (0, 0.5, 1):
        y = _TOP + round(_HEIGHT * (1 - share))
        parts.insert(0, tag("line", class_="grid", x2="100%", y1=y, y2=y))
        parts.append(tag("text", _short(top * share), class_="end", x=-6, y=y + 4))
    every = bucket_for(between(start, end), _MOST_TICKS, SECOND)
    for time in range(start + -start % every, end, every):
        label = _tick(time, every, end - start)
        parts.append(tag("text", label, class_="middle", x=f"{x(time)}%", y=_TOP + _HEIGHT + 16))
    if onset:
        at, side = f"{x(onset)}%", "end" if x(onset) > 85 else "middle" if x(onset) > 15 else "start"
        parts.append(tag("line", class_="onset", x1=at, x2=at, y1=_TOP - 4, y2=_TOP + _HEIGHT))
        parts.append(tag("text", f"onset {str(Instant(onset))[11:19]}", class_=f"onset {side}", x=at, y=_TOP - 8))
    if onset and ended and ended < end:
        width = f"{round(x(ended) - x(onset), 2)}%"
        parts.insert(0, tag("rect", class_="lasted", x=f"{x(onset)}%", y=_TOP, width=width, height=_HEIGHT))
        side = "end" if x(ended) > 80 else "start"
        label = f"over {str(Instant(ended))[11:19]}"
        parts.append(tag("text", label, class_=f"onset {side}", x=f"{x(ended)}%", y=_TOP + 12))
    title = series.name[:1].upper() + series.name[1:] if " " in series.name.partition(" of ")[0] else series.name
    described = f"{series.name}: peak {number(peak)} {series.unit}"
    drawing = tag("svg", parts, width="100%", height=_TOP + _HEIGHT + _BOTTOM, role="img", aria_label=described)
    return tag("figure", tag("figcaption", title, " ", tag("small", series.unit)), drawing, class_="chart")


def _round_up(value: float) -> float:
    if value <= 0:
        return 2
    power = 10.0 ** math.floor(math.log10(value))
    return next(n * power for n in (1, 2, 3, 4, 5, 6, 8, 10, 20) if n * power >= value)


def _short(value: float) -> str:
    size, letter = next(pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k"), (0, "")) if value >= pair[0])
    return f"{value / (size or 1):.3g}{letter}"


def _tick(time: int, every: int, length: int) -> str:
    text = str(Instant(time))
    if every >= DAY or (length > DAY and time % DAY == 0):
        return text[5:10]
    return text[11:16] if every >= MINUTE else text[11:19]
