"""Each session's totals: from the queries of summing.py where those are sure, and otherwise from its records."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Flag, auto
from typing import NamedTuple

from ..core.replies import Row
from ..core.windows import Window
from . import summing
from .census import MOST_ROWS, Presence, batches, records_of, span_of
from .charges import Charge, charge, charges_of, total_usage, total_usd
from .history import GROUPS_IN_A_SUMMARY, History, holders_in
from .loops import Loops
from .model import CALL, FAILURE, NATIVE, SIDE_PASSES, TRANSCRIPT, Session, Usage
from .prices import PriceList
from .reading import NO_SESSION

_LINES_IN_A_QUERY = 500_000  # only the embedded backend has transcripts, and it sorts on disk


class Figures(Flag):
    """What a caller needs of transcripts. Each takes queries of its own."""

    COST = auto()  # without it there may be no charges
    COUNTS = auto()  # without it the span, events, calls and errors may include copied lines
    ALL = COST | COUNTS


class Account(NamedTuple):
    name: str
    project: str
    first: int
    last: int
    events: int
    sources: list[str]
    replies: int
    calls: int
    errors: int
    charges: list[Charge]
    characters: int = 0  # counted only where tokens may have to be estimated
    lacks_reply_ids: bool = False

    @property
    def usage(self) -> Usage:
        return total_usage(each.sums.usage for each in self.charges)

    @property
    def usd(self) -> float | None:
        return total_usd(each.usd for each in self.charges)


def read_accounts(history: History, prices: PriceList, wanted: Figures) -> list[Account]:
    summed = _Summed(history, prices, wanted).accounts(TRANSCRIPT, NATIVE)
    others = history.sessions(history.present.keys() - summed.keys())
    return [*summed.values(), *(account_of(history, prices, session) for session in others)]


def read_judged(history: History, prices: PriceList, wanted: Figures) -> list[tuple[Account, Loops]]:
    """The accounts with their loops: the worst first, then the latest."""
    summed = _Summed(history, prices, wanted).accounts(TRANSCRIPT)  # native events are read whole for the loops
    others = history.sessions(history.present.keys() - summed.keys())
    judged = [(account_of(history, prices, session), Loops(session)) for session in others]
    judged += [(summed[session.name], Loops(session)) for session in history.sessions(summed, steps_only=True)]
    return sorted(judged, key=lambda pair: (-pair[1].level, -pair[0].last, pair[0].name))


def read_loops(history: History) -> list[Loops]:
    """The worst first, then the latest."""
    found = map(Loops, history.sessions(steps_only=True))
    return sorted(found, key=lambda loops: (-loops.level, -history.present[loops.session].last, loops.session))


def account_of(history: History, prices: PriceList, session: Session) -> Account:
    counted = [each for each in session.requests if each.source != NATIVE and any(each.usage)]
    return Account(
        name=session.name,
        project=history.projects.get(session.name, session.project),
        first=session.first,
        last=session.last,
        events=session.events,
        sources=sorted(session.records),
        replies=sum(each.agent not in SIDE_PASSES.values() for each in session.requests),
        calls=len(session.calls),
        errors=len(session.failures),
        charges=charges_of(session.requests, prices, history.ctx.settings.zone),
        characters=session.characters,
        lacks_reply_ids=any(not (each.message_id or each.request_id) for each in counted),
    )


class _Summed:
    """Runs the summing queries, and gives each row to the session that made what it counts."""

    def __init__(self, history: History, prices: PriceList, wanted: Figures) -> None:
        self._history, self._prices, self._wanted = history, prices, wanted
        self._replies: dict[str, list[Row]] = {}
        self._calls: dict[str, list[Row]] = {}
        self._lines: dict[str, list[Row]] = {}
        self._with_copies: set[str] = set()
        self._unsure: set[str] = set()

    def accounts(self, *sources: str) -> dict[str, Account]:
        present = [each for each in self._history.present.values() if each.plain_source in sources]
        if transcripts := [each for each in present if each.plain_source == TRANSCRIPT]:
            self._sum_transcripts(transcripts)
        for batch in batches(([each] for each in present if each.plain_source == NATIVE), GROUPS_IN_A_SUMMARY):
            events = f"{records_of(self._history.ctx, NATIVE)} {self._history.only(NATIVE, batch)}"
            queries = self._charges_query(summing.native_replies(events), batch), summing.native_calls(events)
            for rows, kept in zip(self._rows(batch, span_of(batch), *queries), (self._replies, self._calls)):
                for row in rows:
                    self._keep(row, [row["holders"] or NO_SESSION], kept)
        sure = (each for each in present if each.name not in self._unsure)
        return {each.name: self._account(each) for each in sure if each.name in self._replies}

    def _sum_transcripts(self, transcripts: list[Presence]) -> None:
        history = self._history
        if Figures.COST in self._wanted:
            queries = [self._charges_query(summing.transcript_replies(), transcripts)]
        else:
            queries = [summing.transcript_reply_counts()]
        if Figures.COUNTS in self._wanted:
            queries.append(summing.transcript_calls())
        # Over the whole window, as any session may hold the originals of these sessions' lines.
        answers = self._rows(transcripts, history.window, *queries)
        for rows, kept in zip(answers, (self._replies, self._calls)):
            for row in rows:
                holders = holders_in(row)
                self._keep(row, holders, kept)
                if len(holders) > 1 or row.get("copies"):
                    self._with_copies.update(name for name in holders if name in history.present)
        if replies := answers[0]:
            history.sharing_replies = [holders for holders in map(holders_in, replies) if len(holders) > 1]
        if Figures.COUNTS in self._wanted and self._with_copies:
            self._count_lines_once()

    def _count_lines_once(self) -> None:
        """The census counts a copied line in each session that holds it."""
        history = self._history
        for batch in batches(history.families(self._with_copies), _LINES_IN_A_QUERY):
            query = summing.transcript_lines(history.only(TRANSCRIPT, batch))
            for row in self._rows(batch, span_of(batch), query)[0]:
                self._keep(row, holders_in(row), self._lines)

    def _charges_query(self, replies: str, batch: Sequence[Presence]) -> str:
        return summing.charges_query(replies, self._prices.tier_limits, self._history.ctx.settings.zone, span_of(batch))

    def _rows(self, batch: Sequence[Presence], span: Window, *queries: str) -> list[list[Row]]:
        tables = self._history.ctx.queries(span, *queries, limit=MOST_ROWS)
        if any(table.truncated for table in tables):
            self._unsure.update(each.name for each in batch)
            return [[] for _ in tables]
        return [table.rows for table in tables]

    def _keep(self, row: Row, holders: list[str], kept: dict[str, list[Row]]) -> None:
        present = [self._history.present[name] for name in holders if name in self._history.present]
        if row.get("unsure"):
            self._unsure.update(holders)
        elif present:
            kept.setdefault(min(present, key=lambda each: each.age).name, []).append(row)

    def _account(self, session: Presence) -> Account:
        replies = self._replies[session.name]
        calls, lines = self._calls.get(session.name, []), self._lines.get(session.name)
        first, last, events = session.first, session.last, session.size - session.later_parts
        counts = {name: sum(row[name] for row in calls) for name in ("calls", "errors")}
        if Figures.COUNTS not in self._wanted and session.plain_source == TRANSCRIPT:
            counts = {"calls": session.kinds[CALL], "errors": session.kinds[FAILURE]}
        if lines:
            first, last = min(row["earliest"] for row in lines), max(row["newest"] for row in lines)
            events = sum(row["events"] for row in lines)
        return Account(
            name=session.name,
            project=self._history.projects.get(session.name, ""),
            first=first,
            last=last,
            events=events,
            sources=list(session.records),
            replies=summing.count_replies(replies),
            calls=counts["calls"],
            errors=counts["errors"],
            charges=[
                charge(self._prices, *summing.read_charge(row)) for row in replies if Figures.COST in self._wanted
            ],
        )
