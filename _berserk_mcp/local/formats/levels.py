"""Level spellings and numbers, mapped to OpenTelemetry's severity numbers."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

TRACE, DEBUG, INFO, NOTICE, WARN, ERROR, CRITICAL, FATAL = 1, 5, 9, 10, 13, 17, 21, 21

_SPELLINGS = {
    TRACE: "trace trc trce finest finer verbose vrb verb silly 跟踪",
    DEBUG: "debug dbg dbug debu fine config debug1 debug2 debug3 debug4 debug5 调试",
    INFO: "info inf information informational log note system success http stats 信息",
    NOTICE: "notice noti 注意",
    WARN: "warn warning wrn warnung 警告",
    ERROR: "error err erro eror fail severe exception fehler 错误 严重",
    FATAL: "fatal ftl fata critical crit crt panic pani pnc dpanic assert fault 致命",
    22: "alert",
    23: "emerg emergency",
}
WORDS = {word: number for number, words in _SPELLINGS.items() for word in words.split()}
# Levels in a header of their own format, but ordinary words anywhere else.
FIELD_ONLY = frozenset(
    {"log", "note", "system", "success", "http", "stats", "config", "exception", "assert", "verb", "fault"}
)
_LETTERS = {"v": TRACE, "t": TRACE, "d": DEBUG, "i": INFO, "n": NOTICE, "w": WARN, "e": ERROR}
_LETTERS |= {"c": CRITICAL, "f": FATAL, "a": FATAL, **{f"d{depth}": DEBUG for depth in range(1, 6)}}

_STATUS_CLASSES = {"1": "INFO", "2": "INFO", "3": "INFO", "4": "WARN", "5": "ERROR"}
SYSLOG = ("emerg", "alert", "crit", "err", "warning", "notice", "info", "debug")
# Scales that loggers write as numbers: each level holds from its number up.
SCALES = {
    "syslog": dict(enumerate(SYSLOG)),
    "pino": {0: "trace", 20: "debug", 30: "info", 40: "warn", 50: "error", 60: "fatal"},
    "python": {0: "DEBUG", 20: "INFO", 30: "WARNING", 40: "ERROR", 50: "CRITICAL"},
    "monolog": {0: "DEBUG", 200: "INFO", 250: "NOTICE", 300: "WARNING", 400: "ERROR", 500: "CRITICAL"},
    "log4j": {0: "TRACE", 10_000: "DEBUG", 20_000: "INFO", 30_000: "WARN", 40_000: "ERROR", 50_000: "FATAL"},
    "windows": {0: "Information", 1: "Critical", 2: "Error", 3: "Warning", 4: "Information", 5: "Verbose"},
    "azure": {0: "Verbose", 1: "Information", 2: "Warning", 3: "Error", 4: "Critical"},
    "otel": {0: "TRACE", 5: "DEBUG", 9: "INFO", 13: "WARN", 17: "ERROR", 21: "FATAL"},
}


@lru_cache(maxsize=512)
def severity_number(level: str | None) -> int | None:
    if not level:
        return None
    word = unicodedata.normalize("NFKC", level).strip(" \t.:[]<>").lower()
    if number := WORDS.get(word) or _LETTERS.get(word):
        return number
    # Steps within a level: OpenTelemetry's ERROR2, slog's INFO+2, Apache's trace3.
    return WORDS.get(word.rstrip("0123456789").rstrip("+-"))


@lru_cache(maxsize=512)
def level_on_scale(scale: str, number: float) -> str | None:
    return next((level for floor, level in reversed(SCALES[scale].items()) if number >= floor), None)


def level_of_status(status: object) -> str | None:
    """The level that an HTTP status implies, for formats that state none."""
    text = str(status)
    return _STATUS_CLASSES.get(text[0]) if len(text) == 3 and text.isdigit() else None
