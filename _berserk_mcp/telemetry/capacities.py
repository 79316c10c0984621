"""Things that can run out, and how full each was over a window: disks, inodes, memory, pools and the like."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.queries import CONTAINER, IS_METRIC, POD, SERVICE, literal, one_of
from ..core.replies import Row
from ..core.windows import SECOND, Window
from . import fields
from .bounds import BOUNDS, NO_STATE, Bound, Part, Scope, paired_bounds
from .fields import first_of
from .instruments import MACHINE, STATE, bare_name
from .labels import Labels, series_names
from .model import Point
from .queries import packed
from .rows import entries

MOST_THINGS = 1000
_MOST_NAMES = 10_000
_MOST_BUCKETS, _FEWEST_BUCKETS = 96, 12
_MOST_CELLS = 40_000  # series times buckets, which one summarize must hold in Berserk's memory budget

_NAMES = f"""
    | where {IS_METRIC} and isnotnull(value)
    | summarize members = dcount(tostring(metric_hash)), first_seen = min(timestamp), last_seen = max(timestamp),
      counting = countif(tolower(tostring(is_monotonic)) == 'true'), unit = take_any(tostring(metric_unit))
      by name = tostring(metric_name)
    | sort by name asc"""
_STATE = f"coalesce({STATE}, '{NO_STATE}')"
_DETAIL = "coalesce({}, {}, {})".format(
    first_of("mountpoint", "system.filesystem.mountpoint", "persistentvolumeclaim", "path", "volume"),
    first_of("k8s.persistentvolumeclaim.name", "k8s.volume.name", bag="resource"),
    first_of(
        "db.client.connection.pool.name",
        "pool.name",
        "jvm.memory.pool.name",
        "v8js.heap.space.name",
        "pool",
        "id",
        "device",
    ),
)
_IN_CONTAINER = f"coalesce({CONTAINER}, {first_of('container', 'name')})"
_OWNERS = {
    Scope.CONTAINER: f"strcat(coalesce({POD}, {first_of('pod')}), '/', {_IN_CONTAINER})",
    Scope.PROCESS: f"coalesce({SERVICE}, {first_of('process.executable.name', bag='resource')}, {CONTAINER})",
}
# An image or a read-only mount is always full, and a young generation is meant to fill.
_CANNOT_RUN_OUT = (
    f"{first_of('mode', 'system.filesystem.mode')} == 'ro' or "
    + fields.matches(first_of("type", "fstype", "system.filesystem.type"), "^(?:squashfs|iso9660|erofs|udf|devfs)$")
    + " or "
    + fields.matches("detail", "Eden|Survivor|[Nn]ursery|Young|^(?:new|code|read_only|shared|trusted)\\w*_space$")
)
_HAS = {part: f"isfinite({part.value})" for part in Part}
_CAPACITY = f"""case({_HAS[Part.USED]} and {_HAS[Part.FREE]}, in_use + unused, allowed > 0, allowed,
    {_HAS[Part.USED]} and portion > 0, in_use / portion, {_HAS[Part.USED]} and spares > 0, in_use + spare, 0.0)"""


class Thing(NamedTuple):
    host: str
    what: str
    points: list[Point]  # shares of the whole, or amounts if there is no limit
    has_limit: bool
    is_estimate: bool  # the whole is a sum of parts that may overlap
    samples: int
    first_seen: int


def bounded_things(ctx: Context, window: Window, narrowing: str = "") -> tuple[list[Thing], bool]:
    """All that reported in the window, and whether there were more. `narrowing` is KQL that filters the points."""
    names = {row["name"]: row for row in ctx.query(f"{narrowing} {_NAMES}", window, _MOST_NAMES).rows}
    levels = {name: row["unit"] or "" for name, row in names.items() if not row["counting"]}
    spellings = defaultdict(list)
    for name in levels:
        spellings[_spelling(name)].append(name)
    known = {name for bound in BOUNDS for source in bound.sources for name in spellings[_spelling(source.metric)]}
    bounds = [*BOUNDS, *paired_bounds({name: unit for name, unit in levels.items() if name not in known})]
    roles = list(_roles(bounds, spellings))
    if not roles:
        return [], False
    read = [names[name] for name in sorted({role.name for role in roles})]
    span = max(row["last_seen"] for row in read) - min(row["first_seen"] for row in read)
    buckets = min(_MOST_BUCKETS, max(_FEWEST_BUCKETS, _MOST_CELLS // max(1, sum(row["members"] for row in read))))
    table = ctx.query(_query(bounds, roles, narrowing, span // buckets // SECOND + 1), window, MOST_THINGS)
    return list(_things(bounds, table.rows)), table.truncated


class _Role(NamedTuple):
    """What a metric that did arrive says of which bound."""

    name: str
    state: str
    bound: int
    part: Part
    factor: float


def _spelling(name: str) -> str:
    """`_total` stays, since it sets a size such as `disk_total` apart, and so does a percentage."""
    return name.lower().replace(".", "_") if re.search("[._](?:total|percent)$", name) else bare_name(name)


def _roles(bounds: Sequence[Bound], spellings: Mapping[str, list[str]]) -> Iterator[_Role]:
    for index, bound in enumerate(bounds):
        for source in bound.sources:
            for name in spellings.get(_spelling(source.metric), ()):
                yield _Role(name, source.state, index, source.part, source.factor)


def _query(bounds: Sequence[Bound], roles: Sequence[_Role], narrowing: str, seconds: int) -> str:
    def by_role(values: Sequence[object], otherwise: object) -> str:
        tests = (
            f"name == {literal(role.name)}" + (f" and state == '{role.state}'" if role.state else "") for role in roles
        )
        return f"case({', '.join(f'{test}, {value}' for test, value in zip(tests, values))}, {otherwise})"

    def in_scope(*scopes: Scope) -> str:
        names = sorted({role.name for role in roles if bounds[role.bound].scope in scopes})
        return one_of("metric_name", names) if names else "false"

    owner = f"case({in_scope(Scope.CONTAINER)}, {_OWNERS[Scope.CONTAINER]}, {in_scope(Scope.HOST)}, '', "
    owner += f"{_OWNERS[Scope.PROCESS]})"
    thing = "bound, host, sender, instance, detail"
    parts = ", ".join(
        f"{part.value} = max(iff(part == '{part.value}', reading, todouble('')))"
        for part in Part
        if part is not Part.SPARE
    )
    return f"""
        | where {in_scope(*Scope)} {narrowing}
        | extend reading = todouble(value), at = timestamp,
          detail = iff({in_scope(Scope.SERIES)}, tostring(attributes), iff({in_scope(Scope.CONTAINER)}, '', {_DETAIL}))
        | where isfinite(reading) and not({_CANNOT_RUN_OUT})
        | summarize arg_max(at, reading), samples = count(), began = min(timestamp)
          by name = tostring(metric_name), state = {_STATE}, host = {MACHINE}, sender = {owner},
          instance = iff({in_scope(Scope.PROCESS, Scope.SERIES)}, {fields.INSTANCE}, ''), detail,
          bucket = bin(timestamp, {seconds}s)
        | extend bound = {by_role([role.bound for role in roles], -1)},
          part = {by_role([f"'{role.part.value}'" for role in roles], "''")},
          reading = reading * {by_role([role.factor for role in roles], 1.0)}
        | where bound >= 0
        | summarize at = max(at), samples = max(samples), began = min(began), {parts},
          spare = sum(iff(part == 'spare', reading, 0.0)), spares = countif(part == 'spare' and state == 'free')
          by {thing}, bucket
        | extend in_use = coalesce(in_use, allowed - unfilled)
        | extend whole = {_CAPACITY}
        | extend taken = coalesce(in_use, whole - unused, portion),
          is_estimate = iff(spares > 0 and whole == in_use + spare, 1, 0)
        | extend filled = case(whole > 0 and isfinite(coalesce(in_use, unused)), taken / whole, portion)
        | where isfinite(filled) or isfinite(in_use)
        | summarize samples = sum(samples), first_seen = min(began), estimates = min(is_estimate),
          urgency = 2 * max(filled) - min(filled), points = {packed("tolong(at)", "filled", "taken", "whole")}
          by {thing}
        | extend urgency = coalesce(urgency, -1.0)
        | sort by urgency desc, host asc, sender asc, detail asc"""


def _things(bounds: Sequence[Bound], rows: Sequence[Row]) -> Iterator[Thing]:
    named = [(row["host"] or "", _what(bounds[row["bound"]], row)) for row in rows]
    instances = defaultdict(set)
    for name, row in zip(named, rows):
        instances[name].add(row["instance"])
    for (host, what), row in zip(named, rows):
        cells = entries(row)
        shares = _shares(cells)
        points = shares or [Point(time, float(taken)) for time, (_, taken, _) in cells if taken]
        if len(instances[host, what]) > 1:
            what += f" ({row['instance']})"
        if points:
            yield Thing(host, what, points, bool(shares), bool(row["estimates"]), row["samples"], row["first_seen"])


def _shares(cells: Sequence[tuple[int, list[str]]]) -> list[Point]:
    """A limit may come from another sender, and less often than the usage, so the last one stated holds."""
    points, limit = [], 0.0
    for time, (filled, taken, whole) in cells:
        limit = float(whole or 0) or limit
        if filled or (taken and limit):
            points.append(Point(time, float(filled) if filled else float(taken) / limit))
    return points


def _what(bound: Bound, row: Row) -> str:
    detail, sender = row["detail"] or "", (row["sender"] or "").strip("/")
    if bound.scope is Scope.SERIES and detail:
        detail = series_names([Labels("", json.loads(detail), {})])[0]
    return " ".join(filter(None, [bound.what, detail, sender and f"of {sender}"]))
