"""The shared filters, for tools that work out some fields themselves."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..core.errors import ArgumentError, shown
from ..core.queries import IS_LOG
from ..telemetry.filters import Filters, Pair

# Only some of a try's lines name its client or its user, so these are tested after the lines are put together.
_OWN_FIELDS = ("client_ip", "user", "action")


class Wanted(NamedTuple):
    field: str
    pattern: str
    is_negated: bool


class OfRecords(Filters):
    """The filters, less the pairs that a record alone cannot answer."""

    def pairs(self) -> list[Pair]:
        return [pair for pair in super().pairs() if pair.field not in _OWN_FIELDS]


class Selection(NamedTuple):
    records: str = ""  # stages of KQL
    wanted: tuple[Wanted, ...] = ()

    def allows(self, **own: str) -> bool:
        """Whether these values of the tool's own fields pass."""
        tested = [each for each in self.wanted if each.field in own]
        return all(bool(re.search(each.pattern, own[each.field])) != each.is_negated for each in tested)

    def asks_for(self, action: str) -> bool:
        """Whether the caller named it, where `allows` holds for anything that is not ruled out."""
        names_some = any(each.field == "action" and not each.is_negated for each in self.wanted)
        return names_some and self.allows(action=action)


EVERYTHING = Selection()


def select(filters: Filters, *fields: str) -> Selection:
    """`fields` are those of its own that the tool has."""
    patterns: dict[tuple[str, bool], list[str]] = {}
    for pair in filters.pairs():
        if pair.field not in _OWN_FIELDS:
            continue
        if pair.field not in fields or pair.operator not in ("=", "!="):
            example = f"{fields[0]}=x {fields[1]}!=y host=web-1"
            raise ArgumentError(f"This tool cannot filter by {shown(pair.field + pair.operator)}. Write: {example}")
        patterns.setdefault((pair.field, pair.operator == "!="), []).extend(pair.values)
    wanted = (Wanted(field, f"(?i)^(?:{'|'.join(values)})$", negated) for (field, negated), values in patterns.items())
    return Selection(OfRecords(*filters).stages(IS_LOG), tuple(wanted))
