"""Reads an object as Node's `console.dir` prints it, by rewriting it as JSON."""

from __future__ import annotations

import json
import re

from ...field_syntax import parse_object
from ...records import Json
from ...wording import compiled

_STRING = "|".join(rf"{quote}[^{quote}\\\n]*(?:\\.[^{quote}\\\n]*)*{quote}" for quote in "'\"`")
_TOKEN = (
    rf"(?P<text>(?:{_STRING})(?: \+\s+(?:{_STRING}))*)(?:\.\.\. \d+ more characters?)?"  # a long one is a sum of lines
    r"|(?P<key>[A-Za-z_$][\w$]*)(?=:)"
    r"|(?P<elided>\[[A-Z][^\[\]\n]{0,200}\])"  # [Object], [Function: name]
    r"|(?P<dropped>,\s+\.\.\. \d+ more items?|\b[A-Z]\w{0,80}(?:\(\d+\))? (?=[{\[]))"  # the second is a class's name
    r"|(?P<number>-?\d[\d.]*(?:e[-+]?\d+)?)n?(?![\w-])"
    r"|(?P<word>[\w$-][\w$:.+-]*|['\"`].*)"  # the second is a string with no end, which must be passed only once
    r"|=>"
)
_WORDS = {"undefined": "null", "null": "null", "true": "true", "false": "false"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v"}


def parse(text: str) -> Json | None:
    return parse_object(compiled(_TOKEN).sub(_as_json, text))


def _as_json(token: re.Match[str]) -> str:
    kind = token.lastgroup
    if kind == "key":
        return f'"{token[0]}"'
    if kind == "text":
        if compiled(r"""'[^'"\\]*'""").fullmatch(token[0]):  # most strings need no more than other quotes
            return f'"{token[0][1:-1]}"'
        joined = "".join(piece[1:-1] for piece in compiled(_STRING).findall(token["text"]))
        return json.dumps(compiled(r"\\(x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|.)").sub(_unescaped, joined))
    if kind == "number":
        return token["number"]
    if kind == "dropped":
        return ""
    if kind is None:
        return ":"  # between a Map's key and its value
    return _WORDS[token[0]] if kind == "word" and token[0] in _WORDS else json.dumps(token[0])


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)
