"""The times that one call gives. A time of day or a weekday alone takes its date from the other end of the window."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .errors import UsageError
from .settings import Settings
from .windows import DAY, Instant, recurrence_of, stretch_of
from .zones import LOCAL, UTC, Zone, read_zone


class AskedTimes(NamedTuple):
    now: int
    zone: Zone
    data_end: Callable[[], int]  # now, or where the files end; it may cost a query

    def moment(self, text: str, name: str, not_after: int | None = None) -> Instant:
        moment = stretch_of(text, self.now, name, self.zone).start
        if recurrence_of(text) != DAY:
            return Instant(moment)
        return self._latest(text, name, self.data_end() if not_after is None else not_after)

    def ends(self, since: str | None, until: str | None) -> tuple[int | None, Instant | None]:
        if since and until:
            return self._both_ends(since, until)
        if since:
            return self.moment(since, "since"), None
        if until and recurrence_of(until) == DAY:  # the one nearest to the end of the data
            return None, self._latest(until, "until", self.data_end() + DAY // 2)
        if until:
            return None, self._read(until, "until", self.now)
        return None, None

    def _both_ends(self, since: str, until: str) -> tuple[int, Instant]:
        if recurrence_of(until) == DAY:  # the first such time of day after the start
            start = self.moment(since, "since")
            return start, Instant(min(each for each in self._around(until, "until", start) if each > start))
        end = self._read(until, "until", self.now)
        start = self.moment(since, "since", end)
        if start == end:  # from yesterday until yesterday is that day
            return start, Instant(stretch_of(until, self.now, "until", self.zone).end)
        if start > end and recurrence_of(since):  # from Friday until Monday begins in the week before
            return self._latest(since, "since", end), end
        return start, end

    def _read(self, text: str, name: str, now: int) -> Instant:
        stretch = stretch_of(text, now, name, self.zone)
        return Instant(stretch.end if name == "until" and stretch.closes_at_its_end else stretch.start)

    def _latest(self, text: str, name: str, not_after: int) -> Instant:
        return Instant(max((each for each in self._around(text, name, not_after) if each <= not_after), default=0))

    def _around(self, text: str, name: str, moment: int) -> list[Instant]:
        """What the text names on the days around the moment. Steps of a whole day could skip one of 23 hours."""
        return [self._read(text, name, max(0, moment + half_days * DAY // 2)) for half_days in range(-5, 6)]


def is_zone_chosen(settings: Settings) -> bool:
    return bool(settings.variables.text("BERSERK_MCP_TZ"))


def zone_note(settings: Settings, read: Callable[[Zone], object]) -> str | None:
    """What to say if no zone was chosen, and `read` gives another time in the files' or this machine's than in UTC."""
    if is_zone_chosen(settings):
        return None
    for zone, whose in ((_zone_of_the_files(settings), "the files'"), (LOCAL, "this machine's")):
        if zone and read(zone) != read(UTC):
            return (
                f"Times without an offset were read as UTC, which is not {whose} zone. "
                f"To use that zone, give an offset, or set BERSERK_MCP_TZ={zone.name}."
            )
    return None


def _zone_of_the_files(settings: Settings) -> Zone | None:
    try:
        return read_zone(settings.source.tz) if settings.source.tz else None
    except UsageError:  # --tz also takes abbreviations, such as PDT
        return None
