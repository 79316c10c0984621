"""The stores that each source of data has to itself: the discovery baseline and the queue.

The first source to write keeps them in the configuration folder, so one that is alone never leaves it. Each later
one gets a folder under `sources`. Files from before sources were told apart may describe any source, so every source
starts from a copy of them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..core.results import Json
from ..core.settings import Settings
from ..core.stores import JsonStore, StoreError, make_private_folder, write_atomically
from .records import records_problem

BASELINE, QUEUE = "known_sources.json", "discovery_queue.json"
_TOP, _INHERITED = ".", "sources/inherited"
_DEMO, _PIPE = "demo", "pipe"


class SourceStore(JsonStore):
    """A source gets its folder when it first writes, so reading creates nothing."""

    def __init__(
        self, settings: Settings, name: str, empty: Callable[[], Any], problem: Callable[[Any], str | None]
    ) -> None:
        super().__init__(settings.stored(name), empty, problem)
        self._settings, self._name = settings, name

    def read(self) -> Any:
        sources = sources_store(self._settings).read()
        own = _entry_of(self._settings, sources)
        if not sources:  # until some source has written, whatever is at the top is from before
            folders = [_TOP]
        elif not own:
            folders = [_INHERITED]
        elif own["folder"] == _TOP:
            folders = [_TOP]
        else:
            folders = [own["folder"], _INHERITED]
        stores = [self._store_in(folder) for folder in folders]
        return next((store for store in stores if store.exists()), stores[0]).read()

    @contextmanager
    def edit(self) -> Iterator[Any]:
        self.read()  # a damaged file is reported before anything is created
        self.path = self._store_in(_take_folder(self._settings)).path
        with super().edit() as content:
            yield content

    def _store_in(self, folder: str) -> JsonStore:
        return JsonStore(os.path.normpath(self._settings.stored(folder, self._name)), self._empty, self._problem)


def sources_store(settings: Settings) -> JsonStore:
    def problem(sources: list[Json]) -> str | None:
        if fault := records_problem(sources, ("folder",), {"names": list}):
            return fault
        return None if all(each.get("names") for each in sources) else "each source needs 'names'"

    return JsonStore(settings.stored("sources.json"), list, problem)


def _names(settings: Settings) -> list[str]:
    source = settings.source
    if source.demo:
        return [_DEMO]
    if source.embedded:
        return sorted({_PIPE if path == source.pipe_copy else os.path.realpath(path) for path in source.all_paths})
    return [f"profile {settings.profile}, table {settings.table}"]


def _entry_of(settings: Settings, sources: list[Json]) -> Json | None:
    """A shell's `*.log` names other files from day to day, so the source whose paths overlap most is the same one."""
    names = set(_names(settings))

    def overlap(source: Json) -> float:
        return len(names.intersection(source["names"])) / len(names.union(source["names"]))

    return max(filter(overlap, sources), key=overlap, default=None)


def _take_folder(settings: Settings) -> str:
    with sources_store(settings).edit() as sources:
        if not sources:
            _copy_what_is_inherited(settings)
        own = _entry_of(settings, sources)
        if own is None:
            own = {"folder": _free_folder(settings, {each["folder"] for each in sources})}
            sources.append(own)
        still_there = [name for name in own.get("names", ()) if os.path.exists(name)]
        own["names"] = sorted({*still_there, *_names(settings)})
    return str(own["folder"])


def _free_folder(settings: Settings, taken: set[str]) -> str:
    if settings.source.demo:  # trying the demo first must not move a cluster's files from their usual place
        return f"sources/{_DEMO}"
    if _TOP not in taken:
        return _TOP
    number = 2
    while f"sources/{number}" in taken or os.path.exists(settings.stored("sources", str(number))):
        number += 1
    return f"sources/{number}"


def _copy_what_is_inherited(settings: Settings) -> None:
    for name in (BASELINE, QUEUE):
        path = settings.stored(name)
        if os.path.exists(path):
            try:
                make_private_folder(settings.stored(_INHERITED))
                with open(path, "rb") as file:
                    write_atomically(settings.stored(_INHERITED, name), file.read())
            except OSError as error:
                raise StoreError(f"Cannot copy {path} to {_INHERITED}: {error.strerror}.") from error
