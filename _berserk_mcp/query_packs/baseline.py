"""Detecting new sources and new keys against the stored baseline.

A change enters the baseline only once a job has taken it on. Until then it is found again on every run, so nothing
that was over the limit, or was found without auto_queue, is forgotten.
"""

from __future__ import annotations

import hashlib
from functools import partial
from typing import NamedTuple

from ..core.context import Context
from ..core.keys import KEY_SAMPLE
from ..core.queries import SIGNALS
from ..core.results import Json, Result
from ..core.settings import Settings
from ..core.sources import explain_no_data
from ..core.stores import JsonStore
from ..core.windows import Window
from . import jobs
from .profiles import Keys, Profile, sample_keys
from .records import records_problem, stamp
from .source_stores import BASELINE, SourceStore
from .subjects import Inventory, Subject, take_inventory

MOST_KNOWN = 2000  # of services, and of metrics
MOST_DRIFT_CHECKS = 50  # a run, since each costs up to three queries
_MOST_KEYS = 1000  # past this many in one bag, its keys are data, such as ids, and not a schema
_NOT_ASKED, _OVER_THE_LIMIT = "not queued", "waits for a later run"


class _Change(NamedTuple):
    service: str
    new_keys: list[str] | None  # None for a new service


def baseline_store(settings: Settings) -> JsonStore:
    def problem(baseline: Json) -> str | None:
        if not all(isinstance(baseline.get(part, {}), dict) for part in ("services", "metrics")):
            return "'services' and 'metrics' must be objects"
        fields = {"keys_hash": str, "keys_checked": str, "resource_keys": list, "attributes_keys": list}
        return records_problem(baseline.get("services", {}), (), fields)

    return SourceStore(settings, BASELINE, dict, problem)


def detect(ctx: Context, window: Window, auto_queue: bool, check_drift: bool) -> Result:
    store = baseline_store(ctx.settings)
    known_before = store.read().get("services", {})
    ctx.progress("Listing services and metrics")
    found = _without_numbers(take_inventory(ctx, window))
    if not found.services and not found.metrics:
        why = explain_no_data(ctx, window) or "No record in this window names a service or a metric."
        return Result({"message": "Nothing to compare, so the baseline is unchanged.", "rows": []}, window, notes=[why])
    keys, notes = _keys_now(ctx, window, found, known_before) if check_drift else ({}, [])
    with store.edit() as baseline:
        first_run = not _is_seeded(baseline)
        services, metrics = baseline.setdefault("services", {}), baseline.setdefault("metrics", {})
        new_metrics = []
        for name in found.metrics:
            if name not in metrics and _remember(ctx, metrics, name):
                new_metrics.append(name)
        if first_run:
            for name in found.services:
                _remember(ctx, services, name, keys.get(name))
            message = f"First run: recorded the baseline. Services: {len(services)}. Metrics: {len(metrics)}."
            notes.append("Nothing is new or queued on a first run. Later runs report what was not here today.")
            rows = []
        else:
            notes += _first_sight_of_keys(services, keys)
            changes = [_Change(name, None) for name in found.services if name not in services]
            changes += _drifted(ctx, services, keys)
            rows = _queue_changes(ctx, services, changes, keys, auto_queue)
            rows += [_row(Subject("metric", name), "new", "recorded") for name in new_metrics]
            message = _summary(changes, new_metrics, check_drift)
    if len(services) >= MOST_KNOWN or len(metrics) >= MOST_KNOWN:
        ctx.warnings.append(
            f"The baseline is at its limit of {MOST_KNOWN} services or metrics, so further metrics are not reported "
            f"and further services stay new. Remove retired names from {store.path}."
        )
    return Result({"message": message, "rows": rows}, window, notes=[*notes, *_advice(ctx, rows)], widths={"keys": 300})


def accept(ctx: Context, profile: Profile) -> None:
    """A service that has just been given a pack is neither new nor changed."""
    store = baseline_store(ctx.settings)
    if profile.subject.kind == "service" and _is_seeded(store.read()):
        with store.edit() as baseline:
            _remember(ctx, baseline.setdefault("services", {}), profile.subject.name, profile.keys)


def _without_numbers(found: Inventory) -> Inventory:
    """A name that is all digits is taken for an id, and not for a source."""
    services = {name: row for name, row in found.services.items() if not name.isdigit()}
    metrics = {name: row for name, row in found.metrics.items() if not name.isdigit()}
    return Inventory(services, metrics)


def _is_seeded(baseline: Json) -> bool:
    return bool(baseline.get("services") or baseline.get("metrics"))


def _keys_now(ctx: Context, window: Window, found: Inventory, known: Json) -> tuple[dict[str, Keys], list[str]]:
    """The keys of the services that have waited longest for a check, and what to say of that."""
    names = [
        name for name in found.services if Subject("service", name).can_be_queried and (name in known or not known)
    ]
    names.sort(key=lambda name: known.get(name, {}).get("keys_checked") or "")

    def sample(name: str) -> Keys:
        ctx.progress(f"Reading the keys of {name}")
        signals = [signal for signal in SIGNALS if found.services[name][signal]]
        return sample_keys(ctx, window, Subject("service", name), signals)

    keys = ctx.side_by_side({name: partial(sample, name) for name in names[:MOST_DRIFT_CHECKS]})
    notes = [f"Keys are read from a service's newest {KEY_SAMPLE} logs, spans and metric points each."]
    if len(names) > len(keys):
        notes.append(f"The keys of {len(keys)} of {len(names)} services were read. Later runs take the rest in turn.")
    return keys, notes


def _remember(ctx: Context, known: Json, name: str, keys: Keys | None = None) -> bool:
    """Put a name and its keys in the baseline, if there is room. Keys are only ever added: a sample can miss some."""
    if name not in known and len(known) >= MOST_KNOWN:
        return False
    entry = known.setdefault(name, {"first_seen": stamp(ctx)})
    if keys is not None:
        for bag, names in keys.items():
            entry[f"{bag}_keys"] = list(dict.fromkeys([*(entry.get(f"{bag}_keys") or []), *names]))[:_MOST_KEYS]
        entry.update(keys_hash=_hash(entry["resource_keys"]), keys_checked=stamp(ctx))
    return True


def _hash(keys: list[str]) -> str:
    return hashlib.sha256(",".join(sorted(keys)).encode("utf-8", "replace")).hexdigest()


def _first_sight_of_keys(services: Json, keys: dict[str, Keys]) -> list[str]:
    count = sum(not services[name].get("keys_hash") for name in keys if name in services)
    return [f"Services whose keys were read for the first time, and so not compared: {count}."] if count else []


def _drifted(ctx: Context, services: Json, keys: dict[str, Keys]) -> list[_Change]:
    changes = []
    for name in [name for name in keys if name in services]:
        entry = services[name]
        if entry.get("resource_keys") is None:  # a file from the original server has a hash at most
            changed = entry.get("keys_hash") and entry["keys_hash"] != _hash(keys[name]["resource"])
            new_keys = ["(some resource key: only a hash was stored)"] if changed else []
        else:
            known = {bag: set(entry.get(f"{bag}_keys") or ()) for bag in keys[name]}
            bags = [bag for bag in known if len(known[bag]) < _MOST_KEYS]
            new_keys = [f"{bag}['{key}']" for bag in bags for key in keys[name][bag] if key not in known[bag]]
        if new_keys:
            entry["keys_checked"] = stamp(ctx)
            changes.append(_Change(name, new_keys))
        else:
            _remember(ctx, services, name, keys[name])
    return changes


def _queue_changes(
    ctx: Context, services: Json, changes: list[_Change], keys: dict[str, Keys], auto_queue: bool
) -> list[Json]:
    rows: list[Json] = []
    if not changes:
        return rows
    room = ctx.settings.max_autoqueue
    with jobs.queue_store(ctx.settings).edit() as queue:
        for name, new_keys in changes:
            subject = Subject("service", name)
            if not subject.can_be_queried:
                action = "recorded; its name cannot go into a query"
            elif any(jobs.subject_of(job) == subject for job in (jobs.pending(queue) if new_keys else queue)):
                action = "has a job already"
            elif not auto_queue:
                action = _NOT_ASKED
            elif room and jobs.enqueue(ctx, queue, subject, "drift-detect" if new_keys else "auto-detect"):
                action, room = "queued", room - 1
            else:
                action = _OVER_THE_LIMIT
            if action not in (_NOT_ASKED, _OVER_THE_LIMIT):
                _remember(ctx, services, name, keys.get(name))
            row = _row(subject, "new keys" if new_keys else "new", action)
            rows.append({**row, "keys": ", ".join(new_keys)} if new_keys else row)
    return rows


def _row(subject: Subject, change: str, action: str) -> Json:
    return {"source": subject.name, "kind": subject.kind, "change": change, "action": action}


def _summary(changes: list[_Change], new_metrics: list[str], check_drift: bool) -> str:
    drifted = sum(change.new_keys is not None for change in changes)
    counts = f"New services: {len(changes) - drifted}. New metrics: {len(new_metrics)}."
    return f"{counts} Services with new keys: {drifted}." if check_drift else counts


def _advice(ctx: Context, rows: list[Json]) -> list[str]:
    advice = {
        _NOT_ASKED: "A service is reported until it is queued. Pass auto_queue=true (to the worker, --auto-queue). "
        "Or call request_discovery.",
        _OVER_THE_LIMIT: f"A run queues at most {ctx.settings.max_autoqueue} services (BERSERK_MAX_AUTOQUEUE), and the "
        f"queue holds {jobs.MOST_JOBS}. The rest stay new until a later run takes them.",
        "recorded": "Metrics are never queued by themselves. For one that matters, call request_discovery.",
    }
    return [text for action, text in advice.items() if any(row["action"] == action for row in rows)]
