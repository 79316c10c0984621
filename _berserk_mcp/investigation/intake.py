"""Check what a client sends to an investigation, and turn it into the engine's types."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from ..core.errors import ArgumentError, did_you_mean, shown
from ..core.windows import parse_time
from . import CATEGORIES
from .model import Evidence, Incident, Json

MOST_EVIDENCE = 10_000
MOST_TEXT = 16_000  # characters of a summary, a question or a payload's JSON: room for a stack trace
MOST_RESOLUTION = 2000  # it comes back in later diagnoses
MOST_NAME = 200  # characters of an id, an entity, a source or a service
_FIELDS = ("id", "timestamp", "category", "source", "entity", "summary", "payload")


def parse_incident(question: str, service: str | None, window: Json | None, goal: str | None, now: int) -> Incident:
    _refuse_unknown(window or {}, ("start", "end"), "time_window")
    start, end = (_time((window or {}).get(name), now, f"time_window.{name}") for name in ("start", "end"))
    if start and end and end < start:
        raise ArgumentError("time_window.end is before time_window.start. Times without an offset are UTC.")
    question, goal = _text(question, "question", MOST_TEXT), _text(goal, "goal", MOST_TEXT)
    return Incident(question, _text(service, "service", MOST_NAME), start, end, goal)


def parse_resolution(resolution: str | None) -> str:
    return _text(resolution, "resolution", MOST_RESOLUTION)


def parse_evidence(items: Sequence[Any], now: int) -> list[Evidence]:
    if not items:
        raise ArgumentError("evidence is empty. Give at least one item with a category and a summary.")
    if len(items) > MOST_EVIDENCE:
        raise ArgumentError(f"An investigation holds at most {MOST_EVIDENCE:,} evidence items. Nothing was stored.")
    try:
        return [_item(item, f"evidence[{position}]", now) for position, item in enumerate(items)]
    except ArgumentError as error:
        raise ArgumentError(f"{error} Nothing was stored.") from error


def _item(item: Any, where: str, now: int) -> Evidence:
    if not isinstance(item, dict):
        raise ArgumentError(f"{where} must be an object with a category and a summary, not {shown(item)}.")
    _refuse_unknown(item, _FIELDS, where)
    category = re.sub(r"[\s-]+", "_", _text(item.get("category"), f"{where}.category", MOST_NAME).lower())
    if category not in CATEGORIES:
        raise ArgumentError(f"{where}.category cannot be {shown(category)}. Use one of: {', '.join(CATEGORIES)}.")
    summary = _text(item.get("summary"), f"{where}.summary", MOST_TEXT)
    if not summary:
        raise ArgumentError(f"{where}.summary is blank. Say what was seen, or paste the line.")
    time = _time(item.get("timestamp"), now, f"{where}.timestamp")
    return Evidence(
        id=_text(item.get("id"), f"{where}.id", MOST_NAME) or "ev-" + os.urandom(16).hex(),
        time=time or _datetime(now),
        category=category,
        summary=summary,
        entity=_text(item.get("entity"), f"{where}.entity", MOST_NAME),
        source=_text(item.get("source"), f"{where}.source", MOST_NAME) or "provided_by_client",
        payload=_payload(item.get("payload"), f"{where}.payload"),
        dated=time is not None,
    )


def _refuse_unknown(fields: Json, known: Collection[str], where: str) -> None:
    for name in fields:
        if name not in known:
            guess = did_you_mean(name, known, 1, shown)
            raise ArgumentError(f"{where} has an unknown field {shown(name)}.{guess} It takes: {', '.join(known)}.")


def _text(value: Any, where: str, most: int) -> str:
    if value is not None and type(value) not in (str, int):
        raise ArgumentError(f"{where} must be text, not {shown(value)}.")
    text = "" if value is None else str(value).strip()
    if len(text) > most:
        raise ArgumentError(f"{where} has {len(text):,} characters, and the limit is {most:,}.")
    return text


def _payload(value: Any, where: str) -> Json:
    if value is None or value == "":
        return {}
    try:
        # Clients that cannot send a free-form object send its JSON.
        payload = json.loads(value) if isinstance(value, str) else value
        size = len(json.dumps(payload, ensure_ascii=False, allow_nan=False))
    except (ValueError, RecursionError):
        payload, size = None, 0
    if not isinstance(payload, dict):
        raise ArgumentError(f'{where} must be a JSON object with finite numbers, such as {{"cpu_pct": 97}}.')
    if size > MOST_TEXT:
        raise ArgumentError(f"{where} has {size:,} characters as JSON, and the limit is {MOST_TEXT:,}.")
    return payload


def _time(value: Any, now: int, where: str) -> datetime | None:
    text = _text(value, where, MOST_NAME)
    return _datetime(parse_time(text, now, where)) if text else None


def _datetime(nanoseconds: int) -> datetime:
    return datetime(1970, 1, 1, tzinfo=timezone.utc) + timedelta(microseconds=nanoseconds // 1000)
