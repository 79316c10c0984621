"""The general text header: a time, a level before or after it, and fields such as thread and logger.

A file's `Shape` is learned once from a sample, and becomes one pattern. Whatever of a header is not the time tends to
repeat, so its meaning is worked out once for each distinct text.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

from .field_syntax import typed
from .records import Json, Origin, Record, Stream, compact
from .scales import SYSLOG
from .times import KINDS, stamp_pattern, within_minute
from .wording import (
    BRACKETED,
    CAPITAL_LEVEL,
    LEVEL,
    clean_id,
    compiled,
    ids_in,
    implied_level,
    is_enclosed,
    is_marked,
    level_pattern,
    opens_message,
    ungrouped,
)

# What may stand before the time in any file: an opening bracket, a level, bracketed fields, a syslog priority.
_LEAD_IN = (
    rf'(?:|[\[(<"【]|(?: ?(?:{CAPITAL_LEVEL}|[Ii]nfo|[Ww]arn(?:ing)?|[Ee]rror|[Dd]ebug|[Ff]atal)\b[ \t:|,-]{{0,8}}'
    r"|\[[^\]]{0,60}\][ \t:|-]{0,8}|[A-Z], |[DIWEF] \[|\[[A-Z] |<\d{1,3}>){1,4}?[\[(<]?)"
)
_GLUED = r"(?:\S{0,80}?[\[(<|=,;\"]|[A-Za-z]\S{0,80}?[A-Za-z]:)??"
MAX_WORDS_BEFORE_TIME = 8
# An empty last alternative does the work of `?`, in half the time.
_SEPARATOR = r"[ \t|]*(?:(?:-{1,3}|[:>!])(?![^ \t])[ \t|]*(?:[:-](?![^ \t])[ \t]*|)|)"
AFTER_STAMP = r"[\])>】\":,;]?"
AFTER_LEVEL = r"(?:/[\w-]+\]|[./](?P<facility>\w[\w.-]*)(?=:? )| *[\])>}】\"]|)[:,;]?"
FIELDS = {
    "bracket": BRACKETED + r":?(?=[ \t\[]|$)",
    "parenthesis": r"\([^()]{1,80}\)(?= )|<[\d.]+>",
    "pid": r"\d+#\d+:|\d+(?= ---| \[)",
    "logger": r"[\w$@-]+(?:(?:[./]|::?)[\w$<>-]+)+(?=:? *(?:[-\[>] ?|\t)| *: )|[\w.:-]+\](?= )|[\w.-]+(?= +- )",
    "cell": r"[^|\s]{1,80}(?= *\|)",
}
_FIELD_NAMES = (
    r"(?P<pid>[0-9]{1,7})|(?P<key>service|app|host|pid|client)(?:name)?[= ](?P<pair>\S+)"
    r"|(?:(?P<application>[\w.-]+),)?(?P<trace>[\da-f]{32}|[\da-f]{16})[,-](?P<span>[\da-f]{16})(?:,\w+)?"
    r"|(?P<logger>[A-Za-z_][\w$/-]*(?:(?:\.|::?)[\w$<>/-]+)+)"
    r"|(?P<thread>main|(?!req-).*(?:[Tt]hread|exec|[Pp]ool|[Ww]orker|-\d{1,4}$).*)"
)
_PAIR_NAMES = {"service": "service.name", "app": "service.name", "host": "host.name"}
_SPLIT = r"([^:]*:\d\d):(\d\d)([.,:]\d+|)({words})([^\W_].*)"
_MAX_DESCRIBED = 20_000


class Shape(NamedTuple):
    stamp: str | None  # the kind of time; None for a header that starts with its level and has no time
    words_before: int = 0  # words before the time that are not the usual lead-in
    reach: int | None = None  # words between time and level, in a file where most lines have a level there
    any_case: bool = False  # whether a level needs neither capitals nor brackets
    fields: tuple[str, ...] = ()  # what nearly all lines have between the header and the message
    spelling: str = "any"  # the kind of level that is looked for first


class _Description(NamedTuple):
    stream: Stream | None  # None if the header has no level
    attributes: str | None
    message_start: str  # what the pattern took for header, and is not
    resource: dict[str, str]
    ids: tuple[str | None, str | None] | None


@cache
def stamp_finder(kind: str) -> Callable[[str, int, int], re.Match[str] | None]:
    """Searches for a stamp up to its minute, which compiles far quicker than a whole one."""
    seconds = r"(?::\d| ?[AP]M)" if kind == "no-date" else ""
    return compiled(rf"(?<![^\s\[(<|=,;\":>【])(?<!\d:){KINDS[kind]}{seconds}").search


def words_before_time(before: str) -> int:
    return 0 if compiled(_LEAD_IN).fullmatch(before) else 1 + len(re.findall(r"\S\s+", before))


def field_pattern(name: str) -> str:
    return rf"{_SEPARATOR}(?:{FIELDS[name]})(?![ \t:]*$)"  # the last thing on a line is its message


def before_time(words: int) -> str:
    return rf"(?:\S+\s+){{{words - 1}}}{_GLUED}" if words else _LEAD_IN


def level_first_pattern(any_case: bool) -> str:
    plain = "" if any_case else r"(?=[A-Z]{3})"
    return rf"(?: ?[\[(<] *| ?{plain}|npm )(?P<level>{LEVEL})(?=[\])>:|!\[ \t]|/[\w.-]+: ){AFTER_LEVEL}"


def count_words(gap: str) -> int:
    if gap == " ":
        return 0
    return sum(any(map(str.isalnum, word)) for word in compiled(BRACKETED).sub(" x ", gap).split())


class _Memory:
    """What is known of the headers of one shape in one file."""

    def __init__(self) -> None:
        self.described: dict[tuple[str, str], _Description] = {}
        # The text before the time and that after its seconds -> the end of the stamp, and the rest's meaning.
        self.whole: dict[tuple[str, str], tuple[str, _Description]] = {}
        self.split: Callable[[str], re.Match[str] | None] | None = None  # at as many words as those headers have


class HeaderParser:
    """Most rows repeat an earlier header but for its seconds. Those are split by a simpler pattern, and looked up."""

    def __init__(self, shape: Shape, origin: Origin) -> None:
        self._shape, self._origin = shape, origin
        self._memory: _Memory = origin.memories.setdefault(compact(shape), _Memory())
        self._minute = self._after = ""
        self._minute_start: int | None = None
        self._openings: dict[str, str] = {}  # the rows of this minute up to their seconds -> what precedes the time
        # The empty group matches only if the header has all its parts.
        fields = "".join(f"(?:{field_pattern(name)}" for name in shape.fields) + "()" + "|)" * len(shape.fields)
        self._level = level_pattern(8 if shape.reach is None else 40, shape.spelling)
        if shape.stamp is None:
            start, head = "()" * 5, ungrouped(level_first_pattern(shape.any_case)) + fields
        else:
            start = f"({before_time(shape.words_before)}){stamp_pattern(shape.stamp)}{AFTER_STAMP}"
            head = fields if shape.reach is None else f"(?:{ungrouped(self._level + AFTER_LEVEL)}{fields}|)"
        self._match = compiled(f"{start}({head}{_SEPARATOR})(.*)").match

    def parse(self, row: str, line: int) -> Record | None:
        memory, time = self._memory, self._minute_start
        if memory.split and time is not None and (match := memory.split(row)):
            opening, second, fraction, rest, message = match.groups()
            known = memory.whole.get((self._openings.get(opening, "\n"), rest))
            if known and known[0] == self._after:
                stream, attributes, _, resource, _ = known[1]
                stream = stream or self._origin.stream(implied_level(message.rstrip()), resource)
                return Record(time + within_minute(second, fraction), stream, line, message.rstrip(), attributes)
        return self._parse_in_full(row, line)

    def _parse_in_full(self, row: str, line: int) -> Record | None:
        match = self._match(row)
        if match is None:
            return None
        before, minute, second, fraction, after, head, is_whole, message = match.groups()
        if minute != self._minute or after != self._after:
            self._minute, self._after, self._openings = minute, after, {}
            self._minute_start = self._origin.calendar.minute(self._shape.stamp or "", minute, after, row)
        time = self._minute_start
        if time is not None:
            time += within_minute(second, fraction)
        description = self._memory.described.get((before, head))
        if description and is_whole is not None and second and head[-1:] == " " and message[:1].isalnum():
            self._remember(match, description)
        stream, attributes, start, resource, ids = description or self._describe(before, head)
        message = (start + message).rstrip()
        record = Record(
            time, stream or self._origin.stream(implied_level(message), resource), line, message, attributes
        )
        if ids:
            record.trace_id, record.span_id = ids
        return record

    def _remember(self, match: re.Match[str], description: _Description) -> None:
        """A header with a level or fields, none of them missing, reads the same before any word."""
        memory, row, before = self._memory, match.string, match[1]
        has_parts = self._shape.fields if self._shape.reach is None else description.stream
        if not has_parts or description.message_start or description.ids:
            return
        rest = row[match.end("fraction") : match.end(6)]
        memory.split = memory.split or compiled(_SPLIT.format(words="[^ ]* +" * len(re.findall(" +", rest)))).match
        if len(self._openings) < _MAX_DESCRIBED:
            self._openings[row[: match.end("minute")]] = before
            memory.whole[before, rest] = self._after, description

    def _describe(self, before: str, head: str) -> _Description:
        level, fields, message_start = self._split_level(before, head)
        attributes, resource, ids = _name_fields(fields)
        stream = self._origin.stream(level, resource) if level else None
        if len(self._memory.described) > _MAX_DESCRIBED:
            self._memory.described.clear()
            self._memory.whole.clear()
        description = _Description(stream, attributes, message_start, resource, ids)
        self._memory.described[before, head] = description
        return description

    def _split_level(self, before: str, head: str) -> tuple[str | None, str, str]:
        """The level, the header's other fields, and any text that belongs to the message after all."""
        shape, levelled = self._shape, self._shape.reach is not None
        if priority := compiled(r"<(\d+)>").match(before):
            return SYSLOG[int(priority[1]) % 8], "", head.lstrip()
        if before.strip(" [(<") and (match := compiled(level_pattern(40) + AFTER_LEVEL).match(before)):
            fields = match["gap"] + " " + before[match.end() :]
            return (match["level"], fields, head.lstrip()) if levelled else (match["level"], f"{fields} {head}", "")
        if match := compiled(self._level + AFTER_LEVEL).match(head):
            gap, level, after = match["gap"], match["level"], head[match.end("level") :]
            if shape.reach is not None and count_words(gap) <= shape.reach:
                is_level = shape.any_case or is_marked(gap, level, after) or opens_message(gap, level, after)
            else:
                nearby = shape.reach is not None and count_words(gap) <= shape.reach + 2
                is_level = opens_message(gap, level, after) or (nearby and is_enclosed(gap, after))
            in_message = compiled(r"(?:^|[\])])[^\[(]*\b[a-z]+ [a-z]+ ").search(gap)  # the level follows the text
            if is_level and not in_message and (shape.any_case or is_marked(gap, level, after)):
                return level, f"{before} {gap} {match['facility'] or ''} {head[match.end() :]}", ""
            if levelled:
                return level if is_level else None, before, head.lstrip()
        return None, f"{before} {head}", ""


@lru_cache(maxsize=4096)  # the files of one program have the same
def _name_fields(text: str) -> tuple[str | None, dict[str, str], tuple[str | None, str | None] | None]:
    """Sort a header's fields into attributes, resource and trace ids."""
    attributes: Json = {}
    resource = {}
    ids = ids_in(text) if "trace" in text.lower() else (None, None)
    # Spring Boot names the application after its dashes, if a thread follows.
    if match := compiled(r"--- \[([\w.-]+)\] \[(?=[^\]]*\](?! *\[)|[^\]]*\] \[[ \da-f-]*\])").search(text):
        resource["service.name"] = match[1]
        text = text.replace(f"[{match[1]}]", "", 1)
    for name, value in map(_name_field, compiled(rf"{BRACKETED}|[^\s|\[\]]+").findall(text)):
        if name == "ids":
            *application, trace, span = value.split(",")
            ids = clean_id(trace), clean_id(span)
            resource.update(zip(["service.name"], application))
        elif name in ("service.name", "host.name"):
            resource[name] = value
        elif name != "context" and name not in attributes:
            attributes[name] = typed(value)
        elif len(value) > 1:
            attributes["context"] = f"{attributes['context']} {value}" if "context" in attributes else value
    return compact(attributes) if attributes else None, resource, ids if ids[0] else None


@lru_cache(maxsize=4096)  # a header that is new in one field, such as a request id, is old in the others
def _name_field(token: str) -> tuple[str, str]:
    value = token.strip('[](){}<>:,;.#"- ')
    match = compiled(_FIELD_NAMES).fullmatch(value)
    if match is None or (match.lastgroup == "thread" and token[0] not in "[("):
        return "context", "" if value in ("level=", "lvl=") else value
    if match.lastgroup == "pair":
        return _PAIR_NAMES.get(match["key"], match["key"]), match["pair"]
    if match.lastgroup == "span":
        return "ids", ",".join(filter(None, match.group("application", "trace", "span")))
    return str(match.lastgroup), value
