"""The levels of logs: OpenTelemetry's severity numbers, and the words that loggers write for them."""

from __future__ import annotations

import unicodedata
from functools import lru_cache
from typing import NamedTuple

TRACE, DEBUG, INFO, NOTICE, WARN, ERROR, FATAL, ALERT, EMERGENCY = 1, 5, 9, 10, 13, 17, 21, 22, 23
HIGHEST = 24


class _Level(NamedTuple):
    number: int
    # A sender may give Berserk the word without the number, so queries list these. They are few to keep queries short.
    common: str
    rare: str = ""  # read from files, where every record then gets its number
    letters: str = ""


_LEVELS = (
    _Level(TRACE, "trace", "trc trce finest finer verbose vrb verb silly subdebug ddebug 跟踪", "t v"),
    _Level(DEBUG, "debug", "dbg dbug debu fine config debug1 debug2 debug3 debug4 debug5 调试", "d d1 d2 d3 d4 d5"),
    _Level(INFO, "info information", "inf informational log note system success http stats 信息", "i"),
    _Level(NOTICE, "notice", "noti 注意", "n"),
    _Level(WARN, "warn warning", "wrn warnung 警告", "w"),
    _Level(ERROR, "error err severe", "erro eror fail exception fehler 错误 严重", "e"),
    _Level(FATAL, "fatal critical crit panic", "ftl fata crt pani pnc dpanic assert fault 致命", "f c a"),
    _Level(ALERT, "alert"),
    _Level(EMERGENCY, "emerg emergency"),
)
# OpenTelemetry's names. Each holds from its number up to the next.
BANDS = {TRACE: "TRACE", DEBUG: "DEBUG", INFO: "INFO", WARN: "WARN", ERROR: "ERROR", FATAL: "FATAL"}
WORDS = {word: level.number for level in _LEVELS for word in f"{level.common} {level.rare}".split()}
_COMMON_WORDS = {word: level.number for level in _LEVELS for word in level.common.split()}
_LETTERS = {letter: level.number for level in _LEVELS for letter in level.letters.split()}


@lru_cache(maxsize=512)
def severity_number(level: str | None) -> int | None:
    """The number of a level in any spelling."""
    if not level:
        return None
    word = unicodedata.normalize("NFKC", level).strip(" \t.:[]<>").lower()
    if number := WORDS.get(word) or _LETTERS.get(word):
        return number
    # Steps within a level: OpenTelemetry's ERROR2, slog's INFO+2, Apache's trace3.
    return WORDS.get(word.rstrip("0123456789").rstrip("+-"))


def words_from(number: int) -> tuple[str, ...]:
    """The words that a query takes for this level or worse."""
    return tuple(word for word, its_number in _COMMON_WORDS.items() if its_number >= number)


def severity(text: str | None, number: int | None) -> int:
    """A stored record's severity as queries judge it: the worse of its number and its word, or 0 with neither."""
    return max(number or 0, _COMMON_WORDS.get((text or "").lower(), 0))


def level_name(text: object, number: object) -> str:
    """What to show as a log's level: the sender's word, or else the name of its number's band."""
    if not text and isinstance(number, int) and TRACE <= number <= HIGHEST:
        return BANDS[max(floor for floor in BANDS if floor <= number)]
    return str(text or "")
