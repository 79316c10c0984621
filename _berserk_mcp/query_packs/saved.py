"""The saved queries, and the log of changes to them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..core.context import Context
from ..core.errors import ArgumentError, ToolError, did_you_mean, shown
from ..core.results import Json
from ..core.settings import Settings
from ..core.stores import JsonStore
from ..core.windows import MINUTE, SECOND, Window, describe_length, parse_time
from .records import records_problem, stamp

MOST_QUERIES = 500
LONGEST_NAME = 100
DEFAULT_SINCE = "1h ago"
_MOST_AMENDMENTS = 1000
_PREVIEW = 120


class StoreFull(ToolError):
    """No query is ever evicted to make room."""


def saved_store(settings: Settings) -> JsonStore:
    optional = {"description": str, "since": str, "roles": list, "generated_by": dict}
    return JsonStore(settings.learned_path, list, lambda entries: records_problem(entries, ("name", "kql"), optional))


def amendments_store(settings: Settings) -> JsonStore:
    path, optional = settings.stored("amendments_log.json"), {"description": str, "role": str}
    return JsonStore(path, list, lambda entries: records_problem(entries, ("name", "action"), optional))


def snake_case(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def is_generated(entry: Json) -> bool:
    return entry["origin"] == "generated" if entry.get("origin") else bool(entry.get("generated_by"))


def in_lane(entry: Json, settings: Settings) -> bool:
    roles = [role.lower() for role in entry.get("roles") or ["all"]]
    return settings.role in ("all", "ops", *roles) or "all" in roles


def visible(settings: Settings) -> list[Json]:
    return [entry for entry in saved_store(settings).read() if in_lane(entry, settings)]


def find(entries: Sequence[Json], name: str) -> Json | None:
    alike = [entry for entry in entries if snake_case(entry["name"]) == snake_case(name)]
    return min(alike, key=lambda entry: entry["name"] != name, default=None)


def look_up(entries: Sequence[Json], name: str, what: str) -> Json:
    if entry := find(entries, name):
        return entry
    guess = did_you_mean(name, (entry["name"] for entry in entries))
    raise ArgumentError(f"This lane has no {what} query named {shown(name)}.{guess} See list_saved.")


def lane_roles(settings: Settings) -> list[str]:
    """The tags of a query that was given none."""
    return [] if settings.role == "all" else [settings.role]


def since_text(length: int) -> str:
    """A window's length as it is stored. Fixed dates would make a saved query's window grow for ever."""
    return f"{describe_length(length + -length % MINUTE)} ago"


def window_of(ctx: Context, entry: Json, since: str | None, until: str | None) -> Window:
    """The saved window stands in for a tool's default, so on local files it too gives way to all the data."""
    if since or ctx.settings.source.embedded:
        return ctx.window(since, until, "1h")
    saved = entry.get("since") or DEFAULT_SINCE
    start = parse_time(saved, ctx.now, "the saved since")
    if parse_time(saved, ctx.now + 1) == start:  # a date, written by hand
        return ctx.window(saved, until, "1h")
    return ctx.window(None, until, f"{(ctx.now - start) // SECOND}s")


def check_place(entries: Sequence[Json], settings: Settings, name: str, overwrite: bool) -> Json | None:
    """The entry that saving under `name` would replace. Raises if it may not, or if there is no room."""
    old = find(entries, name)
    if old is None:
        _check_room(len(entries) + 1, settings)
    elif not in_lane(old, settings):
        raise ToolError(f"The name '{name}' is taken by a query of another lane. Choose another name.")
    elif not overwrite:
        raise ToolError(f"A query named '{name}' exists. Choose another name, or pass overwrite=true to replace it.")
    return old


def save(ctx: Context, query: Json, roles: Sequence[str] | None, overwrite: bool) -> tuple[Json, Json | None]:
    """Store a person's query. Gives the entry, and what it replaced."""
    with _editing(ctx) as (entries, changes):
        entry = check_place(entries, ctx.settings, query["name"], overwrite)
        replaced = dict(entry) if entry else None
        if entry is None:
            entry = {}
            entries.append(entry)
            roles = roles or lane_roles(ctx.settings)
        entry.update(query)
        for field in ("origin", "generated_by"):  # whoever wrote it before, it is a person's now
            entry.pop(field, None)
        _tag(entry, roles or entry.get("roles") or [])
        changes.append(("updated" if replaced else "created", entry))
    return entry, replaced


def save_generated(ctx: Context, queries: Sequence[Json], roles: Sequence[str], generated_by: Json) -> list[str]:
    """Store a whole pack or none of it, replacing only what was generated for the same source. Gives the names."""
    with _editing(ctx) as (entries, changes):
        held = len(entries)
        for query in queries:
            entry = _place_generated(entries, query["name"], generated_by["job_source"])
            # Another lane may already rely on the query that this one replaces.
            earlier = (entry.get("roles") or ["all"]) if "kql" in entry else []
            entry.update(query, name=entry["name"], origin="generated", generated_by=generated_by)
            _tag(entry, [*earlier, *(roles or ["all"])])
            changes.append(("generated", entry))
        if len(entries) > held:
            _check_room(len(entries), ctx.settings)
    return [entry["name"] for _, entry in changes]


def _place_generated(entries: list[Json], wanted: str, source: str) -> Json:
    name, clashes = wanted, 0
    while entry := find(entries, name):
        if is_generated(entry) and (entry.get("generated_by") or {}).get("job_source") == source:
            return entry
        clashes += 1
        name = f"{wanted}_gen{clashes if clashes > 1 else ''}"
    entries.append({"name": name})
    return entries[-1]


def _tag(entry: Json, roles: Sequence[str]) -> None:
    if roles and "all" not in roles:
        entry["roles"] = list(dict.fromkeys(roles))
    else:
        entry.pop("roles", None)


def _check_room(needed: int, settings: Settings) -> None:
    if needed > MOST_QUERIES:
        raise StoreFull(
            f"Nothing was saved: the limit is {MOST_QUERIES} saved queries, and none is dropped to make room. "
            f"Overwrite one, or remove some from {settings.learned_path}."
        )


@contextmanager
def _editing(ctx: Context) -> Iterator[tuple[list[Json], list[tuple[str, Json]]]]:
    """The entries, and a list for what was done to them. The log is opened first, so a damaged one stops the write."""
    changes: list[tuple[str, Json]] = []
    with amendments_store(ctx.settings).edit() as log:
        with saved_store(ctx.settings).edit() as entries:
            yield entries, changes
        for action, entry in changes:
            described = {"name": entry["name"], "description": ctx.redact(entry["description"])}
            preview = ctx.redact(entry["kql"])[:_PREVIEW]
            log.append(
                {"ts": stamp(ctx), **described, "kql_preview": preview, "action": action, "role": ctx.settings.role}
            )
        del log[:-_MOST_AMENDMENTS]
