"""The one error of this package."""

from __future__ import annotations


class KqlError(Exception):
    """A query that cannot be answered. `position` is an offset into its text, where one is known."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.position = position

    def describe(self, query: str) -> str:
        """The message with its line and column, and a caret under that place in the query."""
        if self.position is None:
            return self.message
        before = query[: self.position].split("\n")
        lead, rest = before[-1][-60:], query[self.position :].split("\n")[0][:40]
        place = f"line {len(before)}, column {len(before[-1]) + 1}"
        return f"{place}: {self.message}\n  {lead}{rest}\n  {' ' * len(lead)}^"


def suggestion(name: str, known: list[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    from difflib import get_close_matches

    # A slip keeps the first letter; `service_name` is no slip for `metric_name`.
    nearest = get_close_matches(name.lower(), [each for each in known if each[:1].lower() == name[:1].lower()], 1, 0.75)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
