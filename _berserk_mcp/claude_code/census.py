"""Which sessions a window holds, and how much of each source. All further reading is planned from this."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from ..core.context import Context
from ..core.queries import one_of
from ..core.windows import Window, between
from .model import CALL, FAILURE, FORWARDER, NATIVE, PROMPT, TRANSCRIPT, Age
from .reading import LINES, NATIVE_EVENTS, NO_SESSION, OURS, attribute

TRANSCRIPTS = f"{OURS} | where isnotnull(scope['claude.session'])"
SESSION = {
    TRANSCRIPT: "tostring(scope['claude.session'])",
    FORWARDER: attribute("claude.session_id"),
    NATIVE: attribute("session.id"),
}
FOLDER = "tostring(scope['claude.project'])"
STEPS = (CALL, FAILURE, PROMPT)  # all of a transcript that loops and failures are found from
MOST_ROWS = 200_000  # of a summary by session: years of a large team's work
_MOST_NAME_CHARACTERS = 8000  # of the names in one filter, which is half of what a query may hold

_COUNTS = "records = count(), earliest = min(timestamp), newest = max(timestamp)"
_BY_SCOPE = f"record_kind = tostring(scope_name), folder = {FOLDER}, " + ", ".join(
    f"{flag} = tostring(scope['claude.{flag}'])" for flag in ("later_part", "copied", "irregular")
)


class Presence:
    """One session's records, copies included."""

    def __init__(self, name: str, time: int) -> None:
        self.name = name
        self.first = self.last = time
        self.span_of_lines: tuple[int, int] | None = None  # native events are never copied, so they tell no age
        self.folder = ""  # of its first line in the window
        self.records: Counter[str] = Counter()  # by source
        self.kinds: Counter[str] = Counter()  # of a transcript's records
        self.later_parts = 0  # those of them that are not their line's first
        self.known_copies = 0
        self.is_irregular = False  # it has a subagent with no name, or a reply with no id or with odd figures

    @property
    def size(self) -> int:
        return sum(self.records.values())

    @property
    def plain_source(self) -> str | None:
        """Its source, if it has one alone and nothing irregular."""
        return next(iter(self.records)) if len(self.records) == 1 and not self.is_irregular else None

    @property
    def age(self) -> Age:
        """Copies keep their times, so they come from the session that began first, copied less, or ended first."""
        first, last = self.span_of_lines or (self.first, self.last)
        return first, self.known_copies, last, self.name


def records_of(ctx: Context, source: str) -> str:
    """The filter for one source. Only the embedded backend has transcripts."""
    others = "| where isnull(scope['claude.session'])" if ctx.settings.source.embedded else ""
    return {TRANSCRIPT: TRANSCRIPTS, FORWARDER: f"{LINES} {others}", NATIVE: f"{NATIVE_EVENTS} {others}"}[source]


def take_census(ctx: Context, window: Window) -> tuple[dict[str, Presence], bool]:
    """The sessions by name, and whether they are all there."""
    keys = {source: f"session = {SESSION[source]}" for source in (FORWARDER, NATIVE)}
    if ctx.settings.source.embedded:
        keys[TRANSCRIPT] = f"session = {SESSION[TRANSCRIPT]}, {_BY_SCOPE}"
    queries = (f"{records_of(ctx, source)} | summarize {_COUNTS} by {by}" for source, by in keys.items())
    tables = ctx.queries(window, *queries, limit=MOST_ROWS)
    found: dict[str, Presence] = {}
    for source, table in zip(keys, tables):
        for row in sorted(table.rows, key=lambda row: row["earliest"]):
            name = row["session"] or NO_SESSION
            session = found.get(name) or found.setdefault(name, Presence(name, row["earliest"]))
            session.first, session.last = min(session.first, row["earliest"]), max(session.last, row["newest"])
            session.records[source] += row["records"]
            if source != NATIVE:
                times = (*(session.span_of_lines or ()), row["earliest"], row["newest"])
                session.span_of_lines = min(times), max(times)
            if source == TRANSCRIPT:
                session.folder = session.folder or row["folder"]
                session.is_irregular |= row["irregular"] == "true"
                if row["copied"] == "true":
                    session.known_copies += row["records"]
                if row["later_part"] == "true":
                    session.later_parts += row["records"]
                session.kinds[row["record_kind"]] += row["records"]
    return found, not any(table.truncated for table in tables)


def batches(groups: Iterable[Sequence[Presence]], most_records: float = math.inf) -> list[list[Presence]]:
    """The groups, each kept whole, in batches of neighbours in time that one filter can name."""
    found: list[list[Presence]] = []
    records = characters = 0
    for group in sorted(groups, key=lambda group: min(each.age for each in group)):
        size, names = sum(each.size for each in group), sum(len(each.name) + len("'', ") for each in group)
        if not found or records + size > most_records or characters + names > _MOST_NAME_CHARACTERS:
            found.append([])
            records = characters = 0
        found[-1] += group
        records, characters = records + size, characters + names
    return found


def among(source: str, batch: Sequence[Presence]) -> str:
    names = ("" if each.name == NO_SESSION else each.name for each in batch)
    return f"| where {one_of(SESSION[source], names)}"


def span_of(batch: Iterable[Presence]) -> Window:
    times = [time for each in batch for time in (each.first, each.last)]
    return between(min(times), max(times) + 1)
