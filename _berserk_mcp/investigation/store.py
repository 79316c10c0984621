"""Investigations on disk, one JSON file each. Evidence is only ever appended, and nothing derived from it is stored."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError, ToolError, shown
from ..core.stores import JsonStore, StoreError
from . import CATEGORIES
from .intake import MOST_EVIDENCE, parse_evidence
from .model import Conclusion, Evidence, Factor, Incident, Intervention, Json, Ranked, Route, rfc3339

FORMAT = 1
_ID = "inv-[0-9a-f]{32}"


class Session(NamedTuple):
    id: str
    incident: Incident
    evidence: tuple[Evidence, ...]  # in order of arrival
    finished: bool
    created: datetime
    resolution: str | None


def start(ctx: Context, incident: Incident) -> Session:
    session_id = "inv-" + os.urandom(16).hex()
    window = {name: rfc3339(time) for name, time in (("start", incident.start), ("end", incident.end)) if time}
    with _store(ctx, session_id).edit() as record:
        record.update(format=FORMAT, created=str(ctx.now), finished=None, time_window=window, evidence=[])
        record.update(ctx.redact({"question": incident.question, "service": incident.service, "goal": incident.goal}))
        if incident.diagnosis:
            record["diagnosis"] = ctx.redact(_encoded(incident.diagnosis))
    return _session(session_id, record)


def load(ctx: Context, session_id: str) -> Session:
    session_id, store = _existing(ctx, session_id)
    return _session(session_id, store.read())


def submit(ctx: Context, session_id: str, items: Sequence[Any]) -> Session:
    """Append a batch of evidence in its wire form: all of it, or none."""
    session_id, store = _existing(ctx, session_id)
    batch = [_stored(ctx, item) for item in parse_evidence(items, ctx.now)]
    with store.edit() as record:
        held = _session(session_id, record)
        if held.finished:
            raise ToolError("This investigation is finished and takes no more evidence. Start another one.")
        if len(held.evidence) + len(batch) > MOST_EVIDENCE:
            raise ToolError(
                f"An investigation holds at most {MOST_EVIDENCE:,} evidence items, and this one has "
                f"{len(held.evidence):,}. Nothing was stored. Summarise repeated lines as one item with a count."
            )
        taken = {item.id for item in held.evidence}
        for item in batch:
            if item["id"] in taken:
                raise ArgumentError(
                    f"The evidence id {shown(item['id'])} is already used. Nothing was stored. Change or omit it."
                )
            taken.add(item["id"])
        record["evidence"] += batch
    return held._replace(evidence=(*held.evidence, *map(_evidence, batch)))


def finish(ctx: Context, session_id: str, resolution: str = "") -> Session:
    """Finishing again keeps the resolution, unless it brings another."""
    session_id, store = _existing(ctx, session_id)
    with store.edit() as record:
        _session(session_id, record)  # a damaged file is left as it is
        record["finished"] = record["finished"] or str(ctx.now)
        if resolution:
            record["resolution"] = ctx.redact(resolution)
    return _session(session_id, record)


def stored_ids(ctx: Context) -> list[str]:
    """Of every investigation, the last written first."""
    folder, written = ctx.settings.stored("investigations"), {}
    try:
        names = os.listdir(folder)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise StoreError(f"Cannot read {folder}: {error.strerror}.") from error
    for name in names:
        if re.fullmatch(_ID + r"\.json", name):
            with suppress(OSError):  # it was deleted meanwhile
                written[name.removesuffix(".json")] = os.stat(os.path.join(folder, name)).st_mtime_ns
    return sorted(written, key=lambda session_id: (written[session_id], session_id), reverse=True)


def _store(ctx: Context, session_id: str) -> JsonStore:
    return JsonStore(ctx.settings.stored("investigations", session_id + ".json"), dict)


def _existing(ctx: Context, session_id: str) -> tuple[str, JsonStore]:
    clean = session_id.strip().lower()
    if not re.fullmatch(_ID, clean) or not _store(ctx, clean).exists():
        raise ArgumentError(f"Unknown session_id {shown(session_id)}. Use the one that start_investigation returned.")
    return clean, _store(ctx, clean)


def _stored(ctx: Context, item: Evidence) -> Json:
    text = {"source": item.source, "entity": item.entity, "summary": item.summary, "payload": dict(item.payload)}
    head = {"id": item.id, "timestamp": rfc3339(item.time), "dated": item.dated, "category": item.category}
    return {**head, **ctx.redact(text)}


def _session(session_id: str, record: Json) -> Session:
    version = record.get("format")
    if type(version) is int and version > FORMAT:
        raise StoreError(f"{session_id} is in format {version}, and this version reads {FORMAT}. Upgrade berserk-mcp.")
    try:
        window = record["time_window"]
        start, end = (_time(window[name]) if name in window else None for name in ("start", "end"))
        question, service, goal = _texts(record, "question", "service", "goal")
        evidence = tuple(map(_evidence, record["evidence"]))
        diagnosis = _conclusion(record["diagnosis"]) if "diagnosis" in record else None
        resolution = _texts(record, "resolution")[0] if "resolution" in record else None
        incident = Incident(question, service, start, end, goal, diagnosis)
        return Session(session_id, incident, evidence, bool(record["finished"]), _time(record["created"]), resolution)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise StoreError(
            f"investigations/{session_id}.json is damaged ({type(error).__name__}: {error}). It was left as it is: "
            "repair it, or start another investigation."
        ) from error


def _encoded(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _encoded(each) for name, each in value._asdict().items()}
    if isinstance(value, tuple):
        return [_encoded(each) for each in value]
    return rfc3339(value) if isinstance(value, datetime) else value


def _conclusion(stored: Json) -> Conclusion:
    def texts(name: str) -> tuple[str, ...]:
        return tuple(map(str, stored[name]))

    component, cause, summary, error, impact = _texts(stored, "component", "cause", "summary", "error", "impact")
    ranking = tuple(Ranked(str(r["cause"]), str(r["statement"]), float(r["confidence"])) for r in stored["ranking"])
    if not ranking or ranking[0].cause != cause or not all(0 <= each.confidence <= 100 for each in ranking):
        raise ValueError("the diagnosis' ranking does not fit its cause")
    return Conclusion(
        component=component,
        cause=cause,
        onset=_time(stored["onset"]) if stored["onset"] else None,
        ended=_time(stored["ended"]) if stored["ended"] else None,
        seen_until=_time(stored["seen_until"]),
        summary=summary,
        origin=texts("origin"),
        settled=bool(stored["settled"]),
        ranking=ranking,
        evidence_ids=texts("evidence_ids"),
        signals=texts("signals"),
        categories=texts("categories"),
        error=error,
        impact=impact,
        routes=tuple(
            Route(
                str(each["service"]), str(each["route"]), int(each["requests"]), int(each["failed"]), int(each["slow"])
            )
            for each in stored["routes"]
        ),
        factors=tuple(
            Factor(str(each["field"]), str(each["value"]), float(each["share_inside"]), float(each["share_outside"]))
            for each in stored["factors"]
        ),
        changes=tuple(
            Intervention(_time(each["time"]), str(each["component"]), str(each["claim"]), bool(each["is_blamed"]))
            for each in stored["changes"]
        ),
        checks=texts("checks"),
        short_term=texts("short_term"),
        long_term=texts("long_term"),
    )


def _evidence(stored: Json) -> Evidence:
    evidence_id, category, summary, entity, source = _texts(stored, "id", "category", "summary", "entity", "source")
    if category not in CATEGORIES:
        raise ValueError("unknown category")
    time, payload = _time(stored["timestamp"]), dict(stored["payload"])
    return Evidence(evidence_id, time, category, summary, entity, source, payload, bool(stored["dated"]))


def _texts(stored: Json, *names: str) -> list[str]:
    for name in names:
        if not isinstance(stored[name], str):
            raise TypeError(f"{name} is not text")
    return [stored[name] for name in names]


def _time(text: str) -> datetime:
    # Before Python 3.11, fromisoformat reads no nanoseconds.
    return datetime.fromisoformat(str.removesuffix(text, "Z")[:26] + "+00:00")
