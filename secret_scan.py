"""Find credentials in text and in structured results, and replace them with typed markers."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any, NamedTuple

__all__ = ["Finding", "redact", "redact_data"]

_RULES = (
    r"(?P<aws_key>\b(?:AKIA|ASIA)[A-Z0-9]{16}\b)"
    r"|(?P<github_token>\bgh[pousr]_[A-Za-z0-9]{20,})"
    r"|(?<=(?i:password)=)(?P<password>[^\s\[\"'&]+)"
)


class Finding(NamedTuple):
    """One thing that was removed. It never holds the value."""

    type: str


def redact(text: str, *, entropy: bool = False, pii: Collection[str] = ()) -> tuple[str, list[Finding]]:
    """Return the text with each secret replaced by `[REDACTED:<type>]`, and what was found."""
    findings = []

    def marker(match: re.Match[str]) -> str:
        findings.append(Finding(str(match.lastgroup)))
        return f"[REDACTED:{match.lastgroup}]"

    return re.sub(_RULES, marker, text), findings


def redact_data(value: Any, *, entropy: bool = False, pii: Collection[str] = ()) -> tuple[Any, list[Finding]]:
    """Redact every string in nested dicts and lists, keys included."""
    findings: list[Finding] = []

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            clean, found = redact(item, entropy=entropy, pii=pii)
            findings.extend(found)
            return clean
        if isinstance(item, dict):
            return {walk(key): walk(child) for key, child in item.items()}
        if isinstance(item, (list, tuple)):
            return [walk(child) for child in item]
        return item

    return walk(value), findings
