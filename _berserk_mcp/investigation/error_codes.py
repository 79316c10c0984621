"""What a well-known error code means, however it is typed."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from .knowledge.codes import FAMILIES


class ErrorCode(NamedTuple):
    code: str
    family: str
    meaning: str
    triggers: tuple[str, ...]
    dependencies: tuple[str, ...]
    cause: str | None  # a key of causes.CAUSES
    telling: bool  # the code alone is good evidence of that cause
    aliases: tuple[str, ...]  # errno numbers are Linux's


def lookup(code: str) -> list[ErrorCode]:
    """Every meaning of a code such as `137`, `http 503` or `econnrefused`. A bare number may have several."""
    spellings = _spellings()
    # MySQL's client prints both codes: ERROR 1205 (HY000).
    return list(spellings.get(_key(code)) or spellings.get(_key(code.partition("(")[0]), []))


@cache
def all_codes() -> tuple[ErrorCode, ...]:
    return tuple(
        _parse(family, row) for family, (rows, _) in FAMILIES.items() for row in re.split(r"\n(?=\S)", rows.strip())
    )


def _parse(family: str, row: str) -> ErrorCode:
    names, cause, meaning, triggers, dependencies = (" ".join(cell.split()) for cell in row.split("|"))
    code, *aliases = names.split()
    return ErrorCode(
        code=code,
        family=family,
        meaning=meaning,
        triggers=tuple(triggers.split("; ")),
        dependencies=tuple(dependencies.split("; ")),
        cause=None if cause == "-" else cause.rstrip("!"),
        telling=cause.endswith("!"),
        aliases=tuple(aliases),
    )


@cache
def _spellings() -> dict[str, list[ErrorCode]]:
    index: dict[str, list[ErrorCode]] = {}
    for entry in all_codes():
        prefixes = ("", "error", "code", "error code", *FAMILIES[entry.family][1])
        for key in {_key(prefix + name) for prefix in prefixes for name in (entry.code, *entry.aliases)}:
            index.setdefault(key, []).append(entry)
    return index


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()
