"""Building HTML so that text cannot become markup: whatever is not made by `tag` is escaped."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import Union

from ..core.terminal import printable


class Html(str):
    """Markup that is safe as it is."""


Child = Union[str, None, Iterable["Child"]]


def tag(name: str, /, *children: Child, **attributes: object) -> Html:
    """`class_` is written as class and `aria_label` as aria-label. An attribute of None is left out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(str(value)))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{pairs}>{_joined(children)}</{name}>")


def _joined(child: Child) -> str:
    if isinstance(child, Html):
        return child
    if isinstance(child, str):
        return escape(printable(child, keep_lines=True), quote=False)
    return "".join(map(_joined, child or ()))
