"""One pass of a load: finds the source of each file, and has what is new in the file read.

A source is a file's content, whatever it is called now: it is known by its first bytes and by the bytes read last.
So a renamed or compressed file keeps its records, and one that was truncated or rewritten starts afresh.
"""

from __future__ import annotations

from collections import defaultdict
from contextlib import closing, suppress

from ..receiver.segments import is_segment
from .formats.names import base_name
from .formats.records import Unreadable
from .inventory import Inventory, family
from .listing import is_same_file, size_in, without_ctime
from .logfile import LogFile, reason_of
from .reading import Reading
from .report import copy_of
from .rotations import Rotations
from .schema import Span
from .source import Source


class Pass:
    """Gives each file of an inventory a source that is read to its end, or a reason to have none."""

    def __init__(
        self, inventory: Inventory, sources: dict[int, Source], reading: Reading, refused: dict[str, list[str]]
    ) -> None:
        self.inventory = inventory
        self.placed: dict[str, Source] = {}
        self.skipped = dict(inventory.skipped)  # path -> why
        self.copies: dict[str, str] = {}  # path -> the original's
        self.read_any = False
        self._marks = {**inventory.files, **inventory.relatives}
        # Path -> its mark and why it cannot be read, since finding that out may take long.
        self.refused = {path: known for path, known in refused.items() if self._marks.get(path) == known[0]}
        self._sources, self._reading = sources, reading
        self._last_id = max(sources, default=0)
        self._vanished: list[str] = []
        # Both by `_likeness`, so that a file is compared with few others.
        self._unplaced: dict[tuple[str, bytes], list[Source]] = defaultdict(list)
        self._placed_alike: dict[tuple[str, bytes], list[Source]] = defaultdict(list)

    def place(self, rotations: Rotations) -> None:
        self._place_unchanged()
        # Files that continue a known source come first, so that a new file can be recognised as a copy of one.
        families = {family(source.path) for alike in self._unplaced.values() for source in alike}
        for path in self._open_paths(self.inventory.files) + self._open_paths(self.inventory.relatives):
            if family(path) in families:
                self._take(path, known_only=True)
        unseen = rotations.unseen(self.inventory, self._open_paths(self.inventory.relatives))
        new = self._open_paths(self.inventory.files) + unseen
        plain = {
            path: size_in(self._marks[path]) for path in new if self._marks[path] == self.inventory.on_disk.get(path)
        }
        with self._reading.looking_ahead(plain, self.inventory.resource):
            for path in new:
                if path in self.refused:
                    self.skipped[path] = self.refused[path][1]
                else:
                    self._take(path, known_only=False)
        # A copy outside the user's paths was never asked for, so it needs no warning.
        self.copies = {path: original for path, original in self.copies.items() if path in self.inventory.files}

    def moved(self, now: Inventory) -> list[str]:
        """The files that have done more than grow since this pass's inventory."""
        before, after = self.inventory.on_disk, now.on_disk
        changed = [path for path in before.keys() & after.keys() if before[path] != after[path]]
        replaced = [
            path for path in changed if not is_same_file(before[path], after[path]) or not self._is_intact(path, now)
        ]
        moved = {*self._vanished, *(before.keys() ^ after.keys()), *replaced}
        return sorted(path for path in moved if not is_segment(path))  # those come and go, and are never renamed

    def sizes(self) -> dict[str, int]:
        """Of the files that may have something to be read."""
        sources = (s for s in self._sources.values() if s.finished and not s.lacks(self._reading.window))
        changed = self.inventory.files.items() - {(source.path, source.mark) for source in sources}
        return {path: size_in(mark) for path, mark in changed if path not in self.refused}

    def unread(self) -> list[Span]:
        """The times of which records may still be missing."""
        backlogs = filter(None, (source.backlog for source in self.placed.values()))
        return [(backlog.since, backlog.until) for backlog in backlogs]

    def not_loaded(self) -> dict[str, str]:
        return {**self.skipped, **{path: copy_of(original) for path, original in self.copies.items()}}

    def _place_unchanged(self) -> None:
        """These need not be opened. That goes for a renamed file too, and a rotation may rename all of a log's."""
        changed = self._marks.items() - {(source.path, source.mark) for source in self._sources.values()}
        paths = {(family(path), without_ctime(mark)): path for path, mark in changed}
        for source in self._sources.values():
            if self._marks.get(source.path) != source.mark and source.finished:
                path = paths.get((family(source.path), without_ctime(source.mark)), source.path)
                if path != source.path:  # under the same name, a new ctime may be all that shows of an edit
                    self._reading.rename(source, path, self._marks[path])
            is_done = source.finished and not source.lacks(self._reading.window)
            if self._marks.get(source.path) == source.mark and is_done and source.path not in self.placed:
                self._place(source)
            else:
                self._unplaced[_likeness(source.path, bytes.fromhex(source.head))].append(source)

    def _is_intact(self, path: str, now: Inventory) -> bool:
        if path not in self.placed:
            return True
        with suppress(OSError, Unreadable), closing(now.open(path)) as file:
            return self.placed[path].is_in(file)
        return False

    def _open_paths(self, marks: dict[str, str]) -> list[str]:
        """The paths that are still to be decided, originals first."""
        return sorted((path for path in marks if path not in self.placed and path not in self.copies), key=self._rank)

    def _rank(self, path: str) -> tuple[bool, int, str]:
        return bool(self.inventory.bundle_of(path)), len(path), path  # rotation and compression lengthen a name

    def _place(self, source: Source) -> None:
        self.placed[source.path] = source
        if source.head:
            self._placed_alike[_likeness(source.path, bytes.fromhex(source.head))].append(source)

    def _take(self, path: str, known_only: bool) -> None:
        """Read what is new in a file."""
        source = None
        try:
            with closing(self.inventory.open(path)) as file:
                source = self._recognise(file) if known_only else self._begin(file)
                if source is None:
                    return
                self._reading.read(source, file, self.inventory.resource(path))
        except (OSError, Unreadable, RecursionError) as error:  # the last from JSON at the very limit of nesting
            if source:
                self._reading.forget(self._sources.pop(source.id))
            if isinstance(error, FileNotFoundError):
                self._vanished.append(path)  # the next pass finds where it went
            elif not known_only:
                self.skipped[path] = reason_of(error)
                if isinstance(error, Unreadable):
                    self.refused[path] = [self._marks[path], str(error)]
            return
        self._place(source)
        self.read_any = True

    def _recognise(self, file: LogFile) -> Source | None:
        """The source that this file continues. The file is left where that has been read to."""
        unplaced = self._unplaced[_likeness(file.path, file.head)]
        alike = [source for source in unplaced if source.offset and family(source.path) == family(file.path)]
        own = [source for source in alike if source.path == file.path]
        # A file that changed under its own name without growing was edited, perhaps in the middle.
        found = next((s for s in own if (s.mark == file.mark or s.size != file.size) and s.is_in(file)), None)
        renamed = [source for source in alike if source.path != file.path]
        if found is None and renamed and not self._is_copy(file):
            found = next((source for source in renamed if source.is_in(file)), None)
        if found:
            unplaced.remove(found)
        return found

    def _begin(self, file: LogFile) -> Source | None:
        if self._is_copy(file):
            return None
        self._last_id += 1
        source = self._sources[self._last_id] = Source(id=self._last_id)
        return source

    def _is_copy(self, file: LogFile) -> bool:
        """Whether a placed file has all that this one has. One that has only a part of it gives way to it."""
        alike = self._placed_alike[_likeness(file.path, file.head)]
        for other in [other for other in alike if self._may_be_copies(file.path, other.path)]:
            if other.head.startswith(file.head.hex()):
                length = file.length()
                with closing(self.inventory.open(other.path)) as original:
                    opening, ending = original.head, original.bytes_before(length)
                if opening.startswith(file.head) and ending == file.bytes_before(length):
                    self.copies[file.path] = other.path
                    return True
            # A live log may hold no more than the header that its rotated files open with, and is no copy of them.
            is_live = family(other.path) == family(file.path) and self._rank(other.path) < self._rank(file.path)
            if not is_live and other.is_in(file):
                alike.remove(self.placed.pop(other.path))
                self.copies[other.path] = file.path
        return False

    def _may_be_copies(self, path: str, other: str) -> bool:
        """As in the middle of a rotation, or when a zip lies beside what was unpacked from it."""
        return family(path) == family(other) or self.inventory.bundle_of(path) != self.inventory.bundle_of(other)


def _likeness(path: str, head: bytes) -> tuple[str, bytes]:
    """What all the names and all the lengths of one content have in common."""
    return base_name(path), head.partition(b"\n")[0]
