"""Collect only what tells of processes' lives: start-up lines, versions, instances and counts of restarts."""

from __future__ import annotations

from typing import NamedTuple

from ..core.context import Context
from ..core.queries import SERVICE
from ..core.windows import HOUR, MINUTE, Window, between
from . import fields
from .collect import collect
from .system import System, system_of

MOST_INSTANCES = 5000
_LOOK_BACK = 15 * MINUTE, 6 * HOUR  # the least and the most: a change at a window's start needs a time before it
_QUESTIONS = {
    "kinds of start-up and shutdown lines": "",
    "services": "",
    "versions": "",
    "metric series": f"| where {fields.matches('tolower(tostring(metric_name))', 'restart|oom')}",
}
_INSTANCES = f"""
    | summarize born = min(timestamp), gone = max(timestamp)
      by service = {SERVICE}, version = {fields.VERSION}, instance = {fields.INSTANCE}
    | where isnotempty(service) and (isnotempty(version) or isnotempty(instance))
    | sort by gone desc, service asc, instance asc"""


class Instance(NamedTuple):
    """When one process sent records. Where processes have no ids, it stands for all those of a version."""

    born: int
    gone: int
    service: str
    version: str


def collect_lives(ctx: Context, window: Window) -> tuple[System, list[Instance]]:
    """Both reach back before the window. The instances are oldest first."""
    least, most = _LOOK_BACK
    look_back = 0 if window.all_data else min(max((window.until - window.since) // 2, least), most)
    wider = between(max(0, window.since - look_back), window.until)
    telemetry = collect(ctx, wider, window.since, _QUESTIONS)
    instances = []
    if telemetry.lifetimes:
        table = ctx.query(_INSTANCES, wider, MOST_INSTANCES)
        instances = [Instance(row["born"], row["gone"], row["service"], row["version"] or "") for row in table.rows]
        if table.truncated:
            telemetry.cut_short["instances"] = MOST_INSTANCES
    return system_of(telemetry), sorted(instances)
