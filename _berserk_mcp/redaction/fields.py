"""Finds the values of secret-named fields in text, whichever syntax joins the name to the value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import cycle
from typing import NamedTuple

from .names import Meaning, is_not_a_name, meaning_of
from .values import (
    JUDGED_LENGTH,
    compiled,
    is_chosen,
    is_filled,
    is_opaque,
    is_random,
    is_scrambled,
    is_uuid,
)

# Where a candidate starts and ends, and its type; no type if it proved harmless.
Candidate = tuple[int, int, "str | None"]

_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_LONGEST_NAME = 64
_BEFORE_KEY = ("api ", "access ", "secret ", "private ", "license ", "encryption ", "signing ", "master ", "unseal ")
_QUOTE = r"""(?:""(?=[\w:])|\\{0,15}["'`]|&quot;|&\#34;|%22|\\u0022|\\x22)"""
_COLOUR = r"(?:(?:\x1b|\\u001b)\[[\d;]{0,12}m){0,3}"
_TAG_END = r"(?:>|&gt;|\\u003e)"
_JOINT = rf"""(?x)
    # name: NAME, value: VALUE
    (?P<pair> {_QUOTE}?(?:,|,?(?:\s|\\n){{1,40}}){_QUOTE}?[vV]alue{_QUOTE}?\ ?[:=]\ ?
      (?:\{{\ ?{_QUOTE}stringValue{_QUOTE}:\ ?)?
    | {_QUOTE}:\ ?\{{\ ?{_QUOTE}value{_QUOTE}:\ ?
    | (?:</(?:name|key)>|"(?:\ \w{{1,40}}="\w{{0,40}}"){{0,4}}>)\s{{0,40}}<(?:value|string)> )
    # A part of a form upload
  | (?P<part> \\?"(?:\r?\n|\\r\\n){{2}} )
    # <NAME>VALUE
  | (?P<element> (?:{_QUOTE}|(?:\ [\w:]{{1,40}}=\\?"[^"<>]{{0,200}}"){{0,4}}){_TAG_END}
      (?:\r?\n\s{{0,40}})?(?:<!\[CDATA\[)?(?=[^<\s]) )
    # NAME=VALUE or NAME: VALUE, where YAML may put a tag, an anchor or a line break first
  | (?P<assigned> {_COLOUR}{_QUOTE}?(?:\]|%5D|:\ str|\ \d(?=:))?
      [ \t]{{0,24}}(?:=>|:=|->|={{1,3}}|::\ |:(?!:)|：|%3[DA]|\\u003d)
      (?:[ \t]{{0,24}}[|>][+-]?\r?\n|\r?\n(?=\ {{2,24}}[^\s:]{{1,200}}(?:\r?\n|$))
      |\ (?:!![a-z]{{3,6}}|&[A-Za-z_-]{{1,40}})\ (?=\S))?[ \t]{{0,24}}{_COLOUR} )
    # ("NAME", "VALUE"), or cells of a table
  | (?P<listed> {_QUOTE}(?:,\ ?|\ )(?=[bu]?{_QUOTE}) | ,\ ?<<(?=") | \ {{1,40}}\|\ {{1,40}} )
    # setNAME("VALUE")
  | (?P<called> \((?={_QUOTE}) )
    # --NAME VALUE, or "the NAME is VALUE"
  | (?P<spaced> [ \t]{{1,8}}(?:(?:is|was|to|set|reset|changed|now|been|has|of|provided|given|used|value):?\ ){{0,4}} )
"""
# What a language prints around a string: b'..', Some(".."), ["..", SecretStr('..'), string(8) "..".
_WRAPPER = r"string\(\d+\) |(?:crypt|md5|sha[12]?|[A-Z]\w{1,20})\(|\[\]string\{|\[ ?|[buNE]"
_OPENING = rf"(?:(?:{_WRAPPER}){{0,2}}(?P<quote>{_QUOTE}))?"
_SCHEME = (
    r"(?i)\[?(?:bearer|basic|token|bot|negotiate|ntlm|api-?key|key|ssws|oauth|splunk|dpop|[a-z-]{2,20}key)(?: |%20)"
)
# A bare value may hold any punctuation, so it ends only where something else clearly begins.
_BARE = r"""(?x:\S+?(?=
    [)\]}>,;.]{0,8}(?:\s|$) | [&;,|](?:[A-Za-z_][a-z_]{2}|[A-Z_]{3}|id)[\w.-]{0,40}= | ;[A-Za-z]{3,12}\ [A-Za-z]{2,12}=
  | [;)\]}]{0,4}\\{0,15}["'](?:[\s,;)\]}>]|/>|:\s|$) | \\{1,4}[nr](?:\\|\s|[\w.-]{1,60}[=:]|"|$) | </\w | \]\]>
  | ,"\w+": | &quot; | &amp; | \\u0026 | %26\w{1,40}%3D | [，。；\x1b] | \\u001b ))"""
_IN_QUERY = r"""\S+?(?=&[\w.%\[\]-]{1,60}=|&amp;|\\u0026|[)\]}>,;.&:]{0,8}(?:\s|$)|\\{0,15}["'](?:\W|$))"""
_YAML_PHRASE = r"[A-Za-z\d]{1,20}(?: [A-Za-z\d]{1,20}){2,11}(?=\r?\n|$)"
_CONNECTION_SETTING = r"\{[^}\n]{1,200}\}(?=;|$)|[^;\s]{1,99}(?: [^;\s=]{1,40}){1,5}(?=;)"
_FIRST_COOKIE = r"[^\s=;]{1,100}=[^=\s]"
_SQL_CELL = r"(?:\(|,|\),\s{0,8}\()\s{0,8}(?:'((?:[^']|''){0,2000})(?:'|$)|[\w.$?:-]{1,64}(?:\(\))?)"
_COOKIE = r"""[ \t]{0,4}([^\s=;,"']{1,100})(?:=(\\?"[^\s"]*"|[^\s;,"'\\\]]*))?(;?)"""
_SYSTEM_FILE = r"(?i)(?:etc|bin)(?:[/\\]{1,2}|%(?:25)?(?:2f|5c))(?:ch|g)?passwd$"
# As dpkg writes a package: passwd:amd64, or passwd (1:4.13-1).
_AFTER_A_PACKAGE = (
    r":(?:all|amd64|arm64|armel|armhf|i386|ppc64el|riscv64|s390x)(?:$|[\s,)])| \((?:\d+:)?\d+\.[\w.+~-]+\)(?: |$)"
)
_REQUESTED = r"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) \S*/$"
_SESSION_COOKIE = r"(?i)sess|sid|auth|token|jwt|remember|login|[cx]srf|secret|key|identity"


class _Field(NamedTuple):
    """What leads up to a value."""

    before: str
    name: str
    joint: str
    syntax: str  # the group of _JOINT that matched
    quote: str


def find_fields(text: str, lowered: str, hints: Sequence[str]) -> Iterator[Candidate]:
    """`lowered` is the text in lower case, and `hints` are those of names.HINTS that it holds."""
    if "insert into" in lowered:
        yield from _inserted(text)
    if "value" in lowered and ("name" in lowered or "key" in hints):
        yield from _named_afterwards(text)
    resume = 0
    for start, end in sorted(set(_names(lowered, hints))):
        if start < resume or text.endswith("[REDACTED:", 0, start):
            continue
        in_query = text.endswith(("?", "&", "&amp;"), 0, start)
        meaning = meaning_of(text[start:end], in_query)
        if meaning:
            for candidate in _values(text, start, end, meaning, in_query):
                yield candidate
                if candidate[2]:
                    resume = candidate[1]


def find_in_value(value: str, meaning: Meaning) -> Iterator[Candidate]:
    """The same for a value that stands by itself, such as an attribute's."""
    if meaning.type == "cookie" and "=" in value.rstrip("="):
        yield from _cookies(value, 0)
    else:
        yield _judge(value, 0, len(value), meaning)


def _names(lowered: str, hints: Sequence[str]) -> Iterator[tuple[int, int]]:
    rest_of_name = compiled(r"[\w.-]*")
    for hint in hints:
        at = lowered.find(hint)
        while at >= 0:
            rest = rest_of_name.match(lowered, at)
            assert rest
            before = lowered[max(0, at - _LONGEST_NAME) : at]
            start = at - len(before) + len(before.rstrip(_NAME_CHARACTERS))
            if lowered.endswith(("\\", "%", "["), 0, start):
                escape = compiled(r"\\u00..|\\x..|\\[nrt]|%[\da-f]{2}|\[\d\d?m").match(lowered, start - 1, at)
                start = escape.end() if escape else start
            elif hint == "key" and start == at:
                start -= next((len(word) for word in _BEFORE_KEY if before.endswith(word)), 0)
            if rest.end() - at <= _LONGEST_NAME and lowered[rest.end() - 1] != ".":
                yield start, rest.end()
            at = lowered.find(hint, rest.end())


def _values(text: str, name_start: int, name_end: int, meaning: Meaning, in_query: bool) -> Iterator[Candidate]:
    joint = compiled(_JOINT).match(text, name_end)
    if not joint or ("=" not in joint[0] and _is_a_place(text, name_start, name_end, str(joint.lastgroup))):
        return
    opening = compiled(_OPENING).match(text, joint.end())
    assert opening
    before, start = text[max(0, name_start - 24) : name_start], opening.end()
    field = _Field(before, text[name_start:name_end], joint[0], str(joint.lastgroup), opening["quote"] or "")
    if meaning.type == "cookie" and compiled(_FIRST_COOKIE).match(text, start):
        yield from _cookies(text, start)
        return
    if field.syntax == "part" and not before.endswith(('name="', 'name=\\"')):
        return
    if field.syntax == "element" and not compiled(r"(?:<|&lt;|\\u003c)(?:\w+:)?$|=\\?[\"']$").search(before):
        return
    if scheme := compiled(_SCHEME).match(text, start):
        start, meaning = scheme.end(), meaning._replace(accepts=is_not_a_name)
    pattern = compiled(_IN_QUERY if in_query and not field.quote else _value_pattern(field))
    value = pattern.match(text, start, start + JUDGED_LENGTH)
    if not value or (not field.quote and _is_not_a_value(field, text, *value.span())):
        return
    found = meaning.accepts(value[0]) and (not _is_loose(field, meaning) or _stands_out(value[0], field, meaning))
    whole = (found and pattern.match(text, start)) or value
    yield start, whole.end(), meaning.type if found else None
    if found and field.quote and "[" in opening[0]:
        yield from _further_items(text, whole.end(), field.quote, meaning)


def _is_a_place(text: str, start: int, end: int, syntax: str) -> bool:
    """Whether the name is that of a file, a package or a requested page, so that no value of its follows."""
    if compiled(_SYSTEM_FILE).search(text, max(0, start - 8), end) or compiled(_AFTER_A_PACKAGE).match(text, end):
        return True
    return syntax in ("spaced", "listed") and bool(compiled(_REQUESTED).search(text, max(0, start - 200), start))


def _further_items(text: str, at: int, quote: str, meaning: Meaning) -> Iterator[Candidate]:
    escaped = quote.replace("\\", "\\\\")
    while item := compiled(f"{escaped}, ?{escaped}({_quoted(quote)})").match(text, at):
        yield _judge(text, *item.span(1), meaning)
        at = item.end()


def _value_pattern(field: _Field) -> str:
    if field.quote:
        return _quoted(field.quote)
    if field.syntax == "element" or field.joint.endswith(("<value>", "<string>")):
        return r"[^\n]+?(?=(?:<|&lt;|\\u003c)\\?/|\]\]>|\r?\n|$)"
    if ": " in field.joint and field.before.rpartition("\n")[2].isspace():
        return f"{_YAML_PHRASE}|{_BARE}"
    if field.before.endswith(";") and field.syntax == "assigned":
        return f"{_CONNECTION_SETTING}|{_BARE}"
    return _BARE


@cache
def _quoted(quote: str) -> str:
    """Up to the same quote, escaped just as deeply; or to the end of the line if the text was cut."""
    mark = quote.lstrip("\\")
    if len(mark) > 1:
        return rf"(?:(?!\\*{mark})[^\r\n])+"
    depth = len(quote) - 1
    escaped = rf"\\{{{2 * depth + 2}}}|\\{{{2 * depth + 1}}}{mark}|(?!\\{{{depth}}}{mark})\\"
    # SQL doubles a quote, and a careless logger does not escape it at all.
    return rf"(?!\\{{{depth}}}{mark}(?!\w))(?:[^\\\r\n{mark}]+|{escaped}|''|{mark}(?=[A-Za-z0-9]))+"


def _is_loose(field: _Field, meaning: Meaning) -> bool:
    """Whether what follows the name may well be something other than its value."""
    if field.name.startswith("-"):
        return False
    if field.syntax == "spaced":  # SQL has PASSWORD 'x', but a quoted word after "secret" is its name.
        return not (field.quote and meaning.accepts is is_filled)
    if field.syntax == "called":
        return not field.name.lower().rpartition(".")[2].startswith(("set", "with", "password"))
    ends_a_path = compiled(r"[\w.]/$").search(field.before) and field.joint.endswith(" ")
    is_in_a_name = field.joint == ":" and not field.quote and compiled(r"\w[:(]$").search(field.before)  # a:secret:b
    is_test_result = field.name == "PASS" and ":" in field.joint
    return field.syntax == "listed" or bool(ends_a_path or is_in_a_name) or is_test_result


def _stands_out(value: str, field: _Field, meaning: Meaning) -> bool:
    """In a sentence or a list, the next word is seldom the value, so it has to look like one."""
    if compiled(r"[\w.-]+(?:[:(\[]|=[^=])|.*@\w+\.[a-z]{2}").match(value):
        return False
    # A word such as "is" or "provided:" announces the value, and so does a name that no sentence would hold.
    is_announced = bool(field.joint.strip()) or not compiled("[A-Z]?[a-z -]+|API .*").fullmatch(field.name)
    if meaning.type != "password":
        is_variable = field.name.isupper() and "_" in field.name
        if is_announced and (is_uuid(value) or (is_variable and is_chosen(value))):
            return True
        return is_random(value) and not value.startswith("0x")
    if meaning.accepts is not is_filled:
        return is_scrambled(value)
    if is_announced and value.isdigit():
        return 6 <= len(value) <= 9  # more would be a Unix time
    return is_opaque(value) if "-" in field.name else is_chosen(value)  # "reset-password" is a page's name


def _is_not_a_value(field: _Field, text: str, start: int, end: int) -> bool:
    """An object, a variable in code or a usage message, the field after an empty one, or the start of a sentence."""
    word = text[start:end]
    if compiled(r"""[,;&)}\]](?:\s|$|\w+=|["')}\]])|[{\[]\\*["'{\[\s]|--[a-z]|-[a-zA-Z]\s""").match(text, start):
        return True
    if word in (field.name.rpartition(".")[2], field.name.startswith("-") and field.name[2:].upper().replace("-", "_")):
        return True
    if field.joint == " = " and compiled(r"[a-z]+(?:[._][a-z]+)+").fullmatch(word) and meaning_of(word):
        return True
    if not field.joint.endswith((" ", "\t")) or " " in word:
        return False
    if compiled(r"(?:[A-Za-z][a-z_]{1,30}|[A-Z_]{3,40})(?:=[^=\s]|:\s)").match(text, start):
        return True
    goes_on = compiled(r",? (?:[a-z(\"']|\d+ )[^\s=:]*:?(?:\s|$)").match(text, end, end + 80)
    return ":" in field.joint and bool(goes_on) and not is_chosen(word) and not any(map(str.isdigit, word))


def _inserted(text: str) -> Iterator[Candidate]:
    """In an SQL INSERT, a value's name is in the same place of another list."""
    for statement in compiled(r"(?i)\(([\w\s,`\"\\]{1,500})\)\s{0,8}values\s{0,8}").finditer(text):
        meanings = [meaning_of(column.strip(' \n`"\\')) for column in statement[1].split(",")]
        at = statement.end()
        for meaning in cycle(meanings) if any(meanings) else ():
            cell = compiled(_SQL_CELL).match(text, at)
            if not cell:
                break
            if meaning and cell[1]:
                yield _judge(text, *cell.span(1), meaning)
            at = cell.end()


def _named_afterwards(text: str) -> Iterator[Candidate]:
    """As in {"value": "...", "name": "DB_PASSWORD"}."""
    pattern = r"""["' ][vV]alue\\?["']?(?:: ?|=)\\?["']([^"'\n]{1,512}?)\\?["'],? ?\\?["']?(?:[nN]ame|[kK]ey)"""
    for pair in compiled(pattern + r"""\\?["']?(?:: ?|=)\\?["']([\w.-]{1,64})""").finditer(text):
        if meaning := meaning_of(pair[2]):
            yield _judge(text, *pair.span(1), meaning)


def _judge(text: str, start: int, end: int, meaning: Meaning) -> Candidate:
    scheme = compiled(_SCHEME).match(text, start, end)
    if scheme:
        start = scheme.end()
    found = meaning.accepts(text[start : min(end, start + JUDGED_LENGTH)])
    return start, end, meaning.type if found else None


def _cookies(text: str, at: int) -> Iterator[Candidate]:
    """Session cookies go; preferences and attributes such as Path stay."""
    pattern = compiled(_COOKIE)
    while cookie := pattern.match(text, at, at + 2 * JUDGED_LENGTH):
        name, value, _ = cookie.groups("")
        is_session = compiled(_SESSION_COOKIE).search(name) and len(value) >= 8 and is_filled(value)
        found = is_session or is_random(value)
        cookie = (found and pattern.match(text, at)) or cookie
        yield (*cookie.span(2), "cookie" if found else None)
        if not cookie[3]:
            return
        at = cookie.end()
