"""The queries that add up a session without fetching its records.

They apply the rules of merging.py to sessions that one source tells of, and in which every reply and call has an id.
Each first makes one row of all the records of a reply, a call or a line, with the sessions that hold it, and then
adds those rows up. A row whose `unsure` is not 0 says that the rules cannot be applied so.
"""

from __future__ import annotations

from collections.abc import Iterable

from ..core.clock_queries import on_the_clock
from ..core.queries import one_of
from ..core.replies import Row
from ..core.windows import Window
from ..core.zones import Zone
from .census import SESSION, TRANSCRIPTS
from .charges import COLD_WRITE, LARGE_CONTEXT, Sums, Terms, day_name
from .history import REPLIES
from .model import CALL, FAILURE, MAIN, NATIVE, SUBAGENTS, TRANSCRIPT, Usage
from .reading import LINE_TOKENS, NATIVE_PRICING, NATIVE_TOKENS, attribute

_MESSAGE, _CALL_ID = attribute("claude.message_id"), attribute("claude.tool_use_id")
_REPLY = f"coalesce({_MESSAGE}, {SESSION[TRANSCRIPT]})"  # so that replies with no id do not look like copies
_TERMS = "tostring(scope['claude.terms'])"
# It drops no row. It makes the embedded engine work the columns out once, and sort them without their records.
_ONCE = "| take 1000000000000"


def _each(template: str) -> str:
    """The template for each kind of token. Their columns have the names of the native events' attributes."""
    return ", ".join(template.format(name) for name in NATIVE_TOKENS)


def _is_event(*names: str) -> str:
    return one_of(attribute("event.name"), [*names, *(f"claude_code.{name}" for name in names)])


def transcript_replies() -> str:
    """One row a reply. One that a subagent replays has lines with other terms, and figures that must not count."""
    figures = ", ".join(f"{column} = attributes['{name}']" for column, name in zip(NATIVE_TOKENS, LINE_TOKENS))
    return f"""
        {REPLIES} | project timestamp, session = {SESSION[TRANSCRIPT]}, id = {_REPLY},
            terms = {_TERMS}, {figures}
        {_ONCE}
        | summarize sessions = make_set(session), began = min(timestamp), terms = min(terms), last_terms = max(terms),
            {_each("{0} = max({0} + 0)")} by id
        | extend own_usd = 0.0, unsure = terms != last_terms
    """


def transcript_reply_counts() -> str:
    """For when no tokens are wanted, at half the cost. The main agent's terms begin with a space, and so come first."""
    return f"""
        {REPLIES} | project session = {SESSION[TRANSCRIPT]}, id = {_REPLY}, terms = {_TERMS} {_ONCE}
        | summarize sessions = make_set(session), terms = min(terms) by id
        | summarize replies = count() by holders = tostring(sessions), terms
    """


def count_replies(rows: Iterable[Row]) -> int:
    """From the rows of that query or of `charges_query`. A side pass is part of a reply."""
    return sum(row["replies"] for row in rows if row["terms"].partition(" ")[0] in ("", SUBAGENTS))


def native_replies(events: str) -> str:
    """One row a reply. An event that came twice, or with a figure that is no count, is for merging.py to deal with."""
    model, agent, rate = (NATIVE_PRICING[name] for name in ("model", "agent", "price_rate"))
    figures = ", ".join(f"{name} = max(tolong(attributes['{name}']))" for name in NATIVE_TOKENS)
    return f"""
        {events} | where {_is_event("api_request")}
        | summarize records = count(), began = min(timestamp), own_usd = max({NATIVE_PRICING["own_usd"]}), {figures},
            terms = max(strcat(iff({agent} == '', '', '{SUBAGENTS}'), ' ', {rate}, ' ', {model}))
            by sessions = {SESSION[NATIVE]}, id = coalesce({attribute("request_id")}, {attribute("event.sequence")})
        | extend unsure = records > 1 or isnull(input_tokens) or isnull(output_tokens)
            or {" or ".join(f"{name} < 0" for name in NATIVE_TOKENS)}
    """


def charges_query(replies: str, tier_limits: list[int], zone: Zone, span: Window) -> str:
    tiers = "".join(f"prompt > {limit}, {limit + 1}, " for limit in tier_limits)
    return f"""
        {replies}
        | extend was_read = coalesce(cache_read_tokens, 0), written = coalesce(cache_creation_tokens, 0)
        | extend prompt = input_tokens + was_read + written
        | summarize replies = count(), newest = max(began), {_each("{0} = sum({0})")}, own_usd = sum(own_usd),
            with_cache = countif(isnotnull(cache_read_tokens)), largest_prompt = max(prompt),
            large_replies = countif(was_read > {LARGE_CONTEXT}),
            surplus_tokens = sum(iff(was_read > {LARGE_CONTEXT}, was_read - {LARGE_CONTEXT}, 0)),
            cold_tokens = sum(iff(written >= {COLD_WRITE} and written > was_read, written, 0)),
            unsure = countif(unsure)
            by holders = tostring(sessions), terms, has_own_cost = own_usd > 0, tier = case({tiers or "false, 0, "}0),
            clock_day = bin({on_the_clock("began", zone, span)}, 1d)
    """


def read_charge(row: Row) -> tuple[Terms, Sums]:
    usage = Usage._make(int(row[name] or 0) for name in NATIVE_TOKENS)
    if not row["with_cache"]:  # a sum of nothing is 0
        usage = Usage(usage.input, usage.output, usage.cache_creation or None, None, usage.cache_creation_1h or None)
    agent, rate, model = row["terms"].split(" ", 2)
    terms = Terms(model, rate, row["tier"], agent or MAIN, day_name(row["clock_day"]), True, bool(row["has_own_cost"]))
    context = (int(row[name] or 0) for name in ("largest_prompt", "large_replies", "surplus_tokens", "cold_tokens"))
    return terms, Sums(row["replies"], row["newest"], usage, row["own_usd"], *context)


def transcript_calls() -> str:
    """A gateway may give one id to calls of different replies. `copies` tells that some line stands twice."""
    return f"""
        {TRANSCRIPTS} | where {one_of("scope_name", (CALL, FAILURE))}
        | project session = {SESSION[TRANSCRIPT]}, is_call = scope_name == '{CALL}', reply = {_MESSAGE},
            id = coalesce({_CALL_ID}, {attribute("claude.uuid")})
        {_ONCE}
        | summarize sessions = make_set(session), uses = countif(is_call), failures = countif(not(is_call)),
            first_reply = min(iff(is_call, reply, '~')), last_reply = max(reply) by id
        | summarize calls = countif(uses > 0), errors = countif(failures > 0), copies = countif(uses > 1),
            unsure = countif(isempty(id) or (uses > 1 and first_reply != last_reply)) by holders = tostring(sessions)
    """


def native_calls(events: str) -> str:
    is_rejection = f"({_is_event('tool_decision')} and {attribute('decision')} == 'reject')"
    is_call = f"({_is_event('tool_result')} or {is_rejection})"
    failed = f"not({_is_event('tool_result')}) or tolower({attribute('success')}) in ('false', '0')"
    key = f"iff({is_call}, {attribute('tool_use_id')}, {attribute('event.sequence')})"
    return f"""
        {events} | where {is_call} or {_is_event("api_error")}
        | summarize uses = countif({is_call}), failures = countif({failed}), rejections = countif({is_rejection}),
            records = count() by session = {SESSION[NATIVE]}, id = {key}
        | summarize calls = countif(uses > 0), errors = countif(failures > 0),
            unsure = countif(isempty(id) or records - rejections > 1) by holders = session
    """


def transcript_lines(only: str) -> str:
    return f"""
        {TRANSCRIPTS} {only} | where tostring(scope['claude.later_part']) == 'false'
        | project timestamp, session = {SESSION[TRANSCRIPT]}, id = {attribute("claude.uuid")} {_ONCE}
        | summarize sessions = make_set(session), began = min(timestamp) by id
        | summarize events = count(), earliest = min(began), newest = max(began), unsure = countif(isempty(id))
            by holders = tostring(sessions)
    """
