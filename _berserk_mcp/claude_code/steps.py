"""A transcript's records in the few columns that loops, failures and turns are found from."""

from __future__ import annotations

from sys import intern

from ..core.replies import Row
from .census import SESSION
from .model import CALL, FAILURE, NO_USAGE, TRANSCRIPT, Event
from .reading import EXCERPT, NO_SESSION, attribute

_NAMES = ("line", "part", "type", "agent_id", "uuid", "message_id", "tool_use_id", "input_digest", "tool_names")
# One column of names is several times cheaper to send than nine.
_JOINED = r", '\t', ".join(attribute(f"claude.{name}") for name in _NAMES)
STEP_COLUMNS = f"""
    | project timestamp, session = {SESSION[TRANSCRIPT]}, names = strcat(scope_name, '\\t', {_JOINED}),
        file = {attribute("claude.file_targets")}, excerpt = substring(tostring(body), 0, {EXCERPT})
"""


def read_step(row: Row) -> Event:
    kind, line, part, line_type, agent, uuid, message_id, call_id, digest, tool = row["names"].split("\t", len(_NAMES))
    return Event(
        source=TRANSCRIPT,
        time=row["timestamp"],
        sequence=int(line),
        session=intern(row["session"] or NO_SESSION),
        type=CALL if kind == CALL else line_type,  # so that no reply is made of it
        role="",
        model="",
        usage=NO_USAGE,
        request_id="",
        tools=intern(tool),
        call_id=call_id,
        digest=digest,
        files=row["file"],
        label=row["excerpt"] if kind == CALL else "",
        failed=kind == FAILURE,
        text=row["excerpt"],
        agent=agent,
        uuid=uuid,
        part=int(part or 0),
        message_id=message_id,
    )
