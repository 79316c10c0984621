"""The facts that an investigation is given. Everything else is derived from them."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any, NamedTuple

Json = dict[str, Any]


class Incident(NamedTuple):
    question: str
    service: str = ""
    start: datetime | None = None
    end: datetime | None = None
    goal: str = ""


class Evidence(NamedTuple):
    id: str
    time: datetime
    category: str
    summary: str
    entity: str = ""
    source: str = "provided_by_client"
    payload: Mapping[str, Any] = {}
    # False when `time` is only the moment of submission, which says nothing about what came first.
    dated: bool = True


def rfc3339(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).isoformat().replace("+00:00", "Z")
