"""What each session was about: the first thing that the user typed in the window."""

from __future__ import annotations

from collections.abc import Collection

from ..core.context import Context
from ..core.queries import one_of
from ..core.windows import Window
from ..telemetry.fields import matches
from .census import MOST_ROWS, SESSION, TRANSCRIPTS, records_of
from .model import NATIVE, NOT_TYPED, PROMPT, TRANSCRIPT
from .reading import EXCERPT, NO_SESSION, attribute


def read_topics(ctx: Context, window: Window, sources: Collection[str]) -> dict[str, str]:
    """By session. A forwarder's rows give none, since its prompts look like results."""
    is_prompt = one_of(attribute("event.name"), ("user_prompt", "claude_code.user_prompt"))
    prompts = {
        NATIVE: (f"{records_of(ctx, NATIVE)} | where {is_prompt}", attribute("prompt")),
        TRANSCRIPT: (f"{TRANSCRIPTS} | where scope_name == '{PROMPT}'", "tostring(body)"),
    }
    queries = [
        f"""
        {records} | extend topic = substring({text}, 0, {EXCERPT}), typed = timestamp
        | where not({matches("substring(topic, 0, 40)", NOT_TYPED)})
        | summarize arg_min(typed, topic) by session = {SESSION[source]}
        """
        for source, (records, text) in prompts.items()
        if source in sources
    ]
    tables = ctx.queries(window, *queries, limit=MOST_ROWS) if queries else []
    return {row["session"] or NO_SESSION: row["topic"] for table in tables for row in table.rows}
