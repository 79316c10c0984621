"""The shape of an entry in the knowledge tables. phrases.py explains the notation."""

from __future__ import annotations

from typing import Literal, NamedTuple

DECISIVE = 3.0
STRONG = 2.0
ENOUGH = 1.0  # what a cause needs to draw level with "unknown"
HINT = 0.6
# People name some things (DNS, clocks) only when they matter, and others (pods, hosts) in every incident.
RARELY_NAMED = 1.1
OFTEN_NAMED = 0.25


class Gauge(NamedTuple):
    """A number that speaks for a topic from `bad` on, and against it from `fine` on. Low is bad if bad < fine."""

    names: str
    quantity: Literal["share", "growth", "value", "seconds"]
    bad: float
    fine: float
    weight: float = STRONG


class Topic(NamedTuple):
    """One thing that can go wrong. A cause may have several: healthy memory says nothing about a full disk."""

    name: str  # `$name` stands for its subjects
    cause: str
    subjects: str
    named: float = OFTEN_NAMED  # the weight of a subject by itself
    faulty: float = STRONG  # the weight of a subject beside any word for trouble
    category: str = ""  # evidence of this category is about the subject without saying so
    strained_by: tuple[str, ...] = ()  # topics whose trouble is this one's when it is the subject: a database's CPU
    unless: tuple[str, ...] = ()  # subjects beside which this topic's lesser signals are only hints
    needs: str = ""  # a topic without whose support this one means nothing
    decisive: str = ""
    strong: str = ""
    hints: str = ""
    fixes: str = ""  # remedies: they count for the topic if they worked, and against it if not
    gauges: tuple[Gauge, ...] = ()
