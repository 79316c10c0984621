"""Claude Code's transcripts, as the rows that a forwarder would send, with the ids that a forwarder leaves out."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ...claude_code.model import (
    ASIDE,
    CALL,
    COMPACTION,
    FAILURE,
    NO_MODEL,
    PROMPT,
    REPLY,
    RESULT,
    SIDE_PASSES,
    UNNAMED_AGENT,
    agent_kind,
)
from .records import Json, Origin, Record, Stream, compact

_RESOURCE = {"service.name": "claude-code"}
_TURNS = ("user", "assistant")
# A file may open with any number of lines that are no turns, or hold nothing else.
_MARKS = {"summary": ("leafUuid",), "file-history-snapshot": ("snapshot",), "queue-operation": ("sessionId",)}
_TOKENS = {
    "input_tokens": "claude.tokens_input",
    "output_tokens": "claude.tokens_output",
    "cache_creation_input_tokens": "claude.tokens_cache_creation",
    "cache_read_input_tokens": "claude.tokens_cache_read",
}
_FOR_AN_HOUR = "claude.tokens_cache_creation_1h"
_MOST_TOKENS = 10**10  # far beyond any reply, and low enough for sums to stay exact
_RATES = {"speed": "fast", "service_tier": "batch", "inference_geo": "us"}  # the values that change the price


class _Scope(NamedTuple):
    """What many records share. The store indexes by it, so a query picks or counts by it without reading a record."""

    session: str
    project: str  # the whole path, since two projects may have one name
    terms: str  # the kind of agent (nothing for the main one), the rate and the model, with a space between them
    later_part: bool
    copied: bool  # newer releases say of a reply that another session made it
    irregular: bool  # the queries that add transcripts up cannot be trusted with it


def claims(entry: Json) -> bool:
    kind = entry.get("type")
    if kind in _TURNS:
        return "sessionId" in entry and isinstance(entry.get("message"), dict)
    return isinstance(kind, str) and all(key in entry for key in _MARKS.get(kind, ("sessionId", "parentUuid")))


def records(entry: Json, line: int, origin: Origin) -> Iterator[Record]:
    """A record for each call or result on the line, and one for what else it says. Bookkeeping gives none."""
    if entry.get("type") not in (*_TURNS, "system"):
        return
    message = entry.get("message") or {}
    usage = message.get("usage") or {}
    folder = str(entry.get("cwd") or "").replace("\\", "/").rstrip("/")
    shared = {
        "claude.line": line,
        # Hooks and reminders are written as the user's lines, though no one typed them.
        "claude.type": "system" if entry.get("isMeta") else entry["type"],
        "claude.session_id": entry.get("sessionId"),
        "claude.agent_id": entry.get("agentId") or (UNNAMED_AGENT if entry.get("isSidechain") else None),
        "claude.project": folder.rpartition("/")[2] or None,
        "claude.uuid": entry.get("uuid"),
        "claude.message_role": None if entry.get("isMeta") else message.get("role"),
        "claude.message_model": message.get("model"),
        "claude.message_id": message.get("id"),
        "claude.request_id": entry.get("requestId"),
        "claude.error": "true" if entry.get("isApiErrorMessage") else None,
        "claude.compaction": _compaction(entry),
        "claude.rate": _rate(usage),
        **_tokens(usage),
    }
    time = origin.calendar.of_value(entry.get("timestamp"))
    copied = entry.get("requestSessionId") not in (None, entry.get("sessionId"))
    parts = _parts(message.get("content", entry.get("content"))) + _side_passes(entry, message, usage)
    for part, (body, own) in enumerate(parts):
        merged = {**shared, **own, "claude.part": part or None}
        attributes = {name: value for name, value in merged.items() if value is not None}
        stream = origin.stream("ERROR" if "claude.error" in attributes else "INFO", _RESOURCE)
        kind = _kind(attributes)
        scope = _scope(kind, attributes, folder, copied)
        yield Record(time, _scoped(stream, kind, scope), line, body, compact(attributes))


def _compaction(entry: Json) -> str | None:
    """What set it off, if the line marks one: auto or manual."""
    if entry.get("subtype") != "compact_boundary":
        return None
    return str((entry.get("compactMetadata") or {}).get("trigger") or "auto")


def _rate(usage: Json) -> str | None:
    return ",".join(rate for key, rate in _RATES.items() if usage.get(key) == rate) or None


def _tokens(usage: Json) -> Json:
    by_lifetime = usage.get("cache_creation")
    for_an_hour = by_lifetime.get("ephemeral_1h_input_tokens") if isinstance(by_lifetime, dict) else None
    figures = {name: usage.get(key) for key, name in _TOKENS.items()}
    return {**figures, _FOR_AN_HOUR: for_an_hour or None}


def _side_passes(entry: Json, message: Json, usage: Json) -> list[tuple[str, Json]]:
    """An advisor's work or a compaction, each as a reply of its own, since it may be priced by another model."""
    passes: list[tuple[str, Json]] = []
    for step in usage.get("iterations") or ():
        if isinstance(step, dict) and (agent := SIDE_PASSES.get(str(step.get("type")))):
            usual_model = entry.get("advisorModel") if agent == "advisor" else message.get("model")
            own = {
                "claude.agent_id": agent,
                "claude.message_model": step.get("model") or usual_model,
                "claude.message_id": f"{message.get('id') or entry.get('uuid')}/{len(passes)}",
                "claude.request_id": None,
                "claude.rate": _rate({**usage, "speed": step.get("speed")}),  # fast mode is the main model's
                **_tokens(step),
            }
            passes.append((f"({agent})", own))
    return passes


def _kind(attributes: Json) -> str:
    if "claude.error" in attributes:
        return FAILURE
    if "claude.tool_names" in attributes:
        return CALL
    if "claude.tool_use_id" in attributes:
        return RESULT
    if "claude.compaction" in attributes and "claude.agent_id" not in attributes:
        return COMPACTION
    if attributes["claude.type"] == "assistant" and attributes.get("claude.message_model") != NO_MODEL:
        return REPLY
    return PROMPT if attributes["claude.type"] == "user" and "claude.agent_id" not in attributes else ASIDE


def _scope(kind: str, attributes: Json, folder: str, copied: bool) -> _Scope:
    get = attributes.get
    agent = str(get("claude.agent_id", ""))
    return _Scope(
        session=str(get("claude.session_id", "")),
        project=folder,
        terms=f"{agent and agent_kind(agent)} {get('claude.rate', '')} {get('claude.message_model', '')}",
        later_part="claude.part" in attributes,
        copied=copied,
        irregular=agent == UNNAMED_AGENT or (kind in (REPLY, CALL) and not _is_plain_reply(attributes)),
    )


def _is_plain_reply(attributes: Json) -> bool:
    """Whether it has an id, and token counts that can be added as they stand."""
    figures = [attributes[name] for name in (*_TOKENS.values(), _FOR_AN_HOUR) if name in attributes]
    is_whole = all(name in attributes for name in ("claude.message_id", "claude.tokens_input", "claude.tokens_output"))
    return is_whole and all(type(figure) is int and 0 <= figure < _MOST_TOKENS for figure in figures)


@lru_cache(maxsize=256)
def _scoped(stream: Stream, kind: str, scope: _Scope) -> Stream:
    bag = {f"claude.{name}": value for name, value in scope._asdict().items()}
    return stream._replace(scope_name=kind, scope=compact(bag))


def _parts(content: Any) -> list[tuple[str, Json]]:
    from ...claude_code.inputs import read_input

    calls: list[tuple[str, Json]] = []
    results: list[tuple[str, Json]] = []
    words = []
    for block in content if isinstance(content, list) else [content]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_use":
            name = str(block.get("name") or "unknown")
            given = read_input(name, block.get("input"))
            own = {"claude.tool_names": name, "claude.tool_use_id": block.get("id")}
            own.update({"claude.input_digest": given.digest, "claude.file_targets": given.file or None})
            calls.append((given.text, own))
        elif kind == "tool_result":
            own = {"claude.tool_use_id": block.get("tool_use_id")}
            own["claude.error"] = "true" if block.get("is_error") in (True, "true") else None
            results.append((_text(block.get("content")), own))
        elif text := _text(block):
            words.append(text)
    if results:  # words beside a result are no prompt, so they get no record of their own
        return [("\n".join([results[0][0], *words]), results[0][1]), *results[1:]]
    return [("\n".join(words), {}), *calls] if words or not calls else calls


def _text(content: Any) -> str:
    """Images and other blocks without words give nothing."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        return _text(content.get("text") or content.get("thinking"))
    return content if isinstance(content, str) else ""
