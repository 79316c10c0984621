"""What would have cost less, by how much, and what shows it. Amounts may overlap, so they are not added up."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.results import Json
from ..core.windows import HOUR, MINUTE, Instant
from ..core.wording import counted
from .accounts import Account
from .charges import LARGE_CONTEXT, total_usd
from .fit import fit_of, main_model, tier_of, working_seconds
from .history import History
from .loops import Loops, calls_in_loops
from .model import MAIN, SIDE_PASSES, UNNAMED_AGENT, Request, Session, Usage
from .prices import PriceList

PAUSE, MODEL_CHANGE = "cache-after-pause", "cache-after-model-change"
LARGE, OVERPOWERED, LOOP = "large-context", "frontier-model-on-trivial-work", "loop"
_ADVICE = {
    PAUSE: "Run /compact before a break, or /clear after it.",
    MODEL_CHANGE: "Choose the model at the start, or give the other model's work to a subagent.",
    LARGE: "Run /clear between tasks, and /compact in long ones.",
    OVERPOWERED: "Use a mid-tier model for short questions.",
    LOOP: "Interrupt the agent when it repeats itself, and fix what keeps failing.",
}
_LEAST_USD = 0.001  # less is not worth a row
_LEAST_REWRITTEN = 5000  # tokens; smaller prompts are titles and the like, and no part of the conversation
_SAME_CONTEXT = 0.8  # of the prompt before; a smaller prompt follows /clear or /compact, which must write anew
# Pauses and loops are found record by record, which a summary of a long history has no time for.
_EXAMINED_RECORDS = 4000
_SUSPECTS = 3  # sessions that are examined whatever their size, for having written much of the cache anew
_SUSPECT_SHARE = 0.1  # of all that the window wrote to the cache


class Saving(NamedTuple):
    reason: str
    session: str
    usd: float
    evidence: str


class _Rewrite(NamedTuple):
    reason: str
    usd: float
    tokens: int
    before: Request
    request: Request


def from_totals(account: Account, prices: PriceList, loops: Loops | None = None) -> Iterator[Saving]:
    sums = [each.sums for each in account.charges]
    if replies := sum(each.large_replies for each in sums):
        evidence = (
            f"{counted(replies, 'request')} read {sum(each.surplus_tokens for each in sums):,} tokens beyond their "
            f"first {LARGE_CONTEXT:,}; the context reached {max(each.largest_prompt for each in sums):,}"
        )
        yield Saving(LARGE, account.name, sum(each.surplus_usd for each in account.charges), evidence)
    if fit_of(account, loops) == "overpowered":
        saved = 0.0
        for terms, used, usd, _ in account.charges:
            instead = prices.cost(prices.mid_tier_model, "", terms.tier, used.usage)
            if usd and instead and terms.agent == MAIN and tier_of(terms.model) == "frontier":
                saved += usd - instead
        work = f"{counted(account.calls, 'call')} and no error in {working_seconds(account, loops)} s"
        evidence = f"{main_model(account)} made {work}; compared with the same tokens on {prices.mid_tier_model}"
        yield Saving(OVERPOWERED, account.name, saved, evidence)


def from_records(session: Session, prices: PriceList) -> Iterator[Saving]:
    rewrites = list(_rewrites(session, prices))
    for reason in (PAUSE, MODEL_CHANGE):
        if found := [each for each in rewrites if each.reason == reason]:
            _, _, _, before, request = max(found, key=lambda each: each.usd)
            cause = f"a change from {before.model} to {request.model}"
            if reason == PAUSE:
                cause = f"a pause of {(request.time - before.ended) // MINUTE:,} min"
            evidence = (
                f"{counted(len(found), 'request')} wrote {sum(each.tokens for each in found):,} cached tokens again, "
                f"the dearest at {Instant(request.time)} after {cause}"
            )
            yield Saving(reason, session.name, sum(each.usd for each in found), evidence)
    yield from _loop(session, prices)


def _rewrites(session: Session, prices: PriceList) -> Iterator[_Rewrite]:
    """Where an agent wrote to the cache what its request before had had there, and the reason is plain."""
    latest: dict[str, Request] = {}
    cached_for_an_hour: set[str] = set()
    for request in session.requests:
        usage, agent = request.usage, request.agent
        if usage.prompt < _LEAST_REWRITTEN or agent in (UNNAMED_AGENT, *SIDE_PASSES.values()):
            continue  # no conversation, or several that cannot be told apart
        before, lifetime = latest.get(agent), HOUR if agent in cached_for_an_hour else 5 * MINUTE
        latest[agent] = request
        if usage.cache_creation_1h:
            cached_for_an_hour.add(agent)
        elif usage.cache_creation:
            cached_for_an_hour.discard(agent)
        if not before or not usage.cache_creation or usage.prompt < _SAME_CONTEXT * before.usage.prompt:
            continue
        was_cached = before.usage.prompt - (before.usage.input or 0)
        lost = min(usage.cache_creation, was_cached - (usage.cache_read or 0))
        has_expired = request.time - before.time > lifetime
        if lost < _LEAST_REWRITTEN or not (has_expired or request.model != before.model):
            continue
        for_an_hour = (usage.cache_creation_1h or 0) * lost // usage.cache_creation
        as_written, as_read = (
            prices.cost(request.model, request.rate, usage.prompt, each) or 0.0
            for each in (Usage(cache_creation=lost, cache_creation_1h=for_an_hour), Usage(cache_read=lost))
        )
        yield _Rewrite(PAUSE if has_expired else MODEL_CHANGE, as_written - as_read, lost, before, request)


def _loop(session: Session, prices: PriceList) -> Iterator[Saving]:
    """The cost of the replies that made the needless calls."""
    calls = calls_in_loops(session)
    if not calls:
        return
    by_id = {request.message_id: request for request in session.requests if request.message_id}
    times = [request.time for request in session.requests]
    replies = set()
    for call in calls:
        if call.message_id in by_id:
            replies.add(by_id[call.message_id])
        elif place := bisect_right(times, call.time):
            replies.add(session.requests[place - 1])
    first = min(calls, key=lambda call: call.time)
    evidence = f"{counted(len(calls), 'call')} repeated without progress from {Instant(first.time)}: {first.label}"
    yield Saving(LOOP, session.name, sum(prices.cost_of(reply) or 0.0 for reply in replies), evidence)


def worth_examining(history: History, accounts: Sequence[Account]) -> list[Account]:
    """The sessions in which to look for pauses and loops: the suspects, then the dearest that there is time for."""
    written = sum(account.usage.cache_creation or 0 for account in accounts)
    cold = {account.name: sum(each.sums.cold_tokens for each in account.charges) for account in accounts}
    suspects = sorted((each for each in accounts if cold[each.name]), key=lambda each: -cold[each.name])[:_SUSPECTS]
    chosen = {each.name: each for each in suspects} if sum(cold.values()) >= _SUSPECT_SHARE * written else {}
    room = _EXAMINED_RECORDS
    for account in sorted(accounts, key=lambda each: -(each.usd or 0)):
        size = history.present[account.name].size
        if account.usd and account.name not in chosen and size <= room:
            chosen[account.name] = account
            room -= size
    return list(chosen.values())


def saving_rows(savings: Sequence[Saving]) -> list[Json]:
    """A row for each reason, the largest first, with the session in which it would save most."""
    rows: list[Json] = []
    for reason, advice in _ADVICE.items():
        if found := [each for each in savings if each.reason == reason and each.usd >= _LEAST_USD]:
            most = max(found, key=lambda each: each.usd)
            amounts = {"reason": reason, "save_usd": total_usd(each.usd for each in found), "sessions": len(found)}
            rows.append({**amounts, "session": most.session, "evidence": most.evidence, "advice": advice})
    return sorted(rows, key=lambda row: -row["save_usd"])
