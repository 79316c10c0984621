"""Reading what a model wrote: thinking is dropped, and JSON is found among fences and prose."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..core.results import Json

_MOST_STARTS = 200  # each false start costs a pass over the text


class Reply(NamedTuple):
    text: str
    provider: str
    model: str
    cut_short: bool  # the model ran out of room, was filtered or refused


def without_thinking(text: str) -> tuple[str, bool]:
    """The answer, and whether the model was cut off while thinking. Some models leave out the opening tag."""
    answer, *unfinished = re.split("<think(?:ing)?>", re.split("</think(?:ing)?>", text)[-1], maxsplit=1)
    return answer.strip(), bool(unfinished)


def json_objects(text: str) -> Iterator[Json]:
    """Each complete JSON object, outermost only. Of one that is cut off or broken, the complete ones inside it."""
    decoder, read_to = json.JSONDecoder(strict=False), 0  # models put bare line breaks in strings
    starts = (found.start() for found in re.finditer(r'\{\s*"', text) if found.start() >= read_to)
    for start in islice(starts, _MOST_STARTS):
        try:
            found, read_to = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        yield found


def json_object(text: str, *keys: str) -> Json | None:
    """The last complete object that has one of `keys`: a model's drafts and examples come before its answer."""
    return next((found for found in reversed(list(json_objects(text))) if not found.keys().isdisjoint(keys)), None)
