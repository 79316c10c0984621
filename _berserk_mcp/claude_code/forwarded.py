"""Tool calls from a forwarder's rows, which carry no id that ties a result to its call."""

from __future__ import annotations

import re
from itertools import groupby

from ..core.context import Context
from .model import Call, Event, Failure, Prompt, Session
from .reading import safe_to_cut
from .toolbox import EDITS, ON_FILES

_PATH = re.compile(r"(?<![\w~-])[\w~-]*(?:[/\\]|\.(?=\w))[\w./\\~-]*")
_WORD = re.compile(r"[^\W_]+")
_FRAMING = frozenset({"tool", "use", "name", "input", "file", "path"})  # words that a body may hold for any call
_LONG_RUN = 8  # of edits to one file; a few in a row are ordinary
_LONG_RUN_ALONE = 4  # in a session that did nothing else


def safe_to_split(ctx: Context, row: Event) -> Event:
    """A row's files are split at commas, or else picked out of its text."""
    if "," in row.files:
        return row._replace(files=safe_to_cut(ctx, row.files))
    if row.tools and not row.files.strip() and ON_FILES.intersection(_names(row)):
        return row._replace(label=safe_to_cut(ctx, row.label))
    return row


def add_forwarded_calls(session: Session, rows: list[Event]) -> list[Call]:
    """The calls in one session's rows, which are in order. Prompts and failures of no call go to the session."""
    calls: list[Call] = []
    waiting: list[Call] = []
    for from_user, group in groupby(rows, key=lambda row: row.from_user):
        add = _add_results if from_user else _add_replies
        calls += add(session, list(group), waiting)
    _mark_repeated_edits(calls)
    return calls


def _add_replies(session: Session, rows: list[Event], waiting: list[Call]) -> list[Call]:
    """The calls that these rows make. Each then waits for its result, unless its own row says that it failed."""
    calls: list[Call] = []
    for row in rows:
        made = _calls(row)
        calls += made
        if not row.failed:
            waiting.extend(made)
        elif made:
            made[-1].answer(row)
        else:
            session.other_failures.append(Failure(row))
    return calls


def _add_results(session: Session, rows: list[Event], waiting: list[Call]) -> list[Call]:
    """Answer the waiting calls with the user's rows. Gives the calls that only their results tell of."""
    calls: list[Call] = []
    place = _first_answered(waiting, len(rows))
    for row in rows:
        if row.tools:  # a result that names its tool
            recent = range(min(place, max(0, len(waiting) - 1)), len(waiting))
            named = next((index for index in recent if waiting[index].tool in _names(row)), None)
            if named is not None:
                waiting.pop(named).answer(row)
            elif made := _calls(row):
                made[-1].answer(row)
                calls += made
        elif place < len(waiting):
            waiting.pop(place).answer(row)
        elif row.failed:
            session.other_failures.append(Failure(row))
        else:
            session.prompts.append(Prompt(row.time, row.sequence, row.text))
    return calls


def _mark_repeated_edits(calls: list[Call]) -> None:
    """Rows that show only an edit's file hide whether the edits differ. A long unbroken run is taken for one edit."""
    for (tool, label, files), group in groupby(calls, key=lambda call: (call.tool, call.label, call.files)):
        run = list(group)
        long = len(run) >= (_LONG_RUN if len(run) < len(calls) else _LONG_RUN_ALONE)
        if long and tool in EDITS and (files or label.strip() != tool):
            for call in run:
                call.signature = call.signature or f"{label} {files}"


def _first_answered(waiting: list[Call], results: int) -> int:
    """Results answer the latest calls, as a subagent's come before its parent's, and one reply's calls in order."""
    place = max(0, len(waiting) - results)
    while place and waiting[place].message_id and waiting[place - 1].message_id == waiting[place].message_id:
        place -= 1
    return place


def _names(row: Event) -> list[str]:
    return [name.strip() for name in row.tools.split(",") if name.strip()]


def _calls(row: Event) -> list[Call]:
    tools = _names(row)
    on_files = [place for place, tool in enumerate(tools) if tool in ON_FILES]
    files = [name.strip() for name in row.files.split(",") if name.strip()]
    if on_files and not files:
        files = _PATH.findall(row.label)[: len(on_files)]
    calls = []
    for place, tool in enumerate(tools):
        own = files if place in on_files else []
        if own and len(files) == len(on_files):  # one file for each call that takes one
            own = [files[on_files.index(place)]]
        signature = f"{tool} {place} {own} {row.characters} {row.label}" if _shows_input(row, tool, own) else ""
        call = Call(row, tool, tuple(own), signature)
        if tool not in call.label:
            call.label = f"{tool} {call.label}"
        calls.append(call)
    return calls


def _shows_input(row: Event, tool: str, files: list[str]) -> bool:
    """A body may only name the tool, or an edit's file. Then equal bodies do not mean equal calls."""
    said = row.label
    for name in (*files, *_names(row)):
        said = said.replace(name, " ")
    words = set(_WORD.findall(said.lower())) - _FRAMING
    return len(words) > 1 if tool in EDITS else bool(words or files)
