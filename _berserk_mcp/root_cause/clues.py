"""A clue is a change, placed with the component whose trouble it is."""

from __future__ import annotations

from typing import NamedTuple

from ..changes.model import Change, Kind
from ..telemetry.levels import FATAL
from ..telemetry.model import LogPattern
from .rules import RULES, WITHOUT_WORK, Part

CLEAR = 0.3  # the strength from which a change is taken as a fact when others are judged by it


class Clue(NamedTuple):
    change: Change
    cause: str = ""
    sureness: float = 0.0
    is_backlog: bool = False
    is_second_hand: bool = False  # it only passes on that a call failed
    is_unplaced: bool = False  # nothing says which component was called, so any trouble just before may explain it

    @property
    def kind(self) -> Kind:
        return self.change.kind

    @property
    def is_fatal(self) -> bool:
        return isinstance(self.change.citation, LogPattern) and self.change.citation.severity >= FATAL

    @property
    def is_own_word(self) -> bool:
        """Whether a component's own telemetry clearly shows it in trouble."""
        is_trouble = RULES[self.kind].part is not Part.CIRCUMSTANCE and self.kind not in {
            *WITHOUT_WORK,
            Kind.REJECTIONS,
        }
        return is_trouble and self.change.strength >= CLEAR and not (self.change.seen_by or self.is_second_hand)
