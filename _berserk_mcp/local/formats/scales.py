"""Levels that formats write as numbers: syslog's priorities, loggers' own scales and HTTP statuses."""

from __future__ import annotations

from functools import lru_cache

from ...telemetry.levels import BANDS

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
    "otel": BANDS,
}


@lru_cache(maxsize=512)
def level_on_scale(scale: str, number: float) -> str | None:
    return next((level for floor, level in reversed(SCALES[scale].items()) if number >= floor), None)


def level_of_status(status: object) -> str | None:
    """The level that an HTTP status implies, for formats that state none."""
    text = str(status)
    return _STATUS_CLASSES.get(text[0]) if len(text) == 3 and text.isdigit() else None
