"""A session's project: the folder in which it began, under the shortest name that tells it from the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from ..core.context import Context
from ..core.errors import ToolError, shown
from ..core.windows import DAY, Window, between
from ..core.wording import first_few
from .census import FOLDER, MOST_ROWS, SESSION, TRANSCRIPTS, Presence, among, batches
from .model import TRANSCRIPT

NO_PROJECT = "(no project)"
_LOOK_BACK = 30 * DAY  # as long as Claude Code keeps a transcript by default


def project_names(ctx: Context, window: Window, sessions: Collection[Presence]) -> dict[str, str]:
    """By session, for those that have a transcript."""
    in_folders = [each for each in sessions if each.folder]
    folders = {each.name: each.folder for each in in_folders}
    if not window.all_data:  # a line has the shell's folder, and the shell may have moved on before the window began
        folders.update(_first_folders(ctx, between(window.since - _LOOK_BACK, window.since), in_folders))
    names = _short_names(set(folders.values()))
    return {session: names[folder] for session, folder in folders.items()}


def is_named(project: str, given: str) -> bool:
    """`given` is a project's name, the end of it, or its whole path."""
    wanted = "/" + given.replace("\\", "/").strip().strip("/").lower()
    name = "/" + (project or NO_PROJECT).strip("/").lower()
    return name.endswith(wanted) or wanted.endswith(name)


def require_project(projects: Collection[str], given: str) -> None:
    if not any(is_named(project, given) for project in projects):
        known = first_few(sorted({project or NO_PROJECT for project in projects}), 20)
        raise ToolError(f"No session in this window is of the project {shown(given)}. There are: {known}.")


def _first_folders(ctx: Context, span: Window, sessions: Sequence[Presence]) -> dict[str, str]:
    found: dict[str, str] = {}
    for batch in batches([each] for each in sessions):
        query = f"""
            {TRANSCRIPTS} {among(TRANSCRIPT, batch)}
            | summarize first_seen = min(timestamp) by session = {SESSION[TRANSCRIPT]}, folder = {FOLDER}
            | where isnotempty(folder) | sort by first_seen asc
        """
        for row in ctx.query(query, span, MOST_ROWS).rows:
            found.setdefault(row["session"], row["folder"])
    return found


def _short_names(folders: Collection[str]) -> dict[str, str]:
    """`/work/acme/api` is `api`, or `acme/api` if there is a `/work/zen/api` too."""
    endings = {folder: _endings(folder) for folder in folders}
    holders = Counter(ending for own in endings.values() for ending in own)
    return {folder: next((each for each in own if holders[each] == 1), folder) for folder, own in endings.items()}


def _endings(folder: str) -> list[str]:
    """The shortest first."""
    parts = folder.split("/")
    return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
