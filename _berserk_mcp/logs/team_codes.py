"""The team's own error codes, from the JSON file that BERSERK_MCP_ERROR_CODES names. It is read on every call."""

from __future__ import annotations

import json
import re
from typing import Any

from ..core.errors import ToolError, shown
from ..core.results import Json

MAX_BYTES = 4 * 2**20
_FORM = '{"DB_CONN_001": {"meaning": "...", "triggers": ["..."], "dependencies": ["..."]}}'


def key_of(code: str) -> str:
    """Letter case and separators do not tell codes apart. A number's sign does."""
    return re.sub(r"(?<=.)[\W_]+", "", code.strip()).casefold()


def read_team_codes(path: str) -> dict[str, Json]:
    """Entries by `key_of` their code. Fields beyond the three usual ones, such as a runbook, are kept."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError("it is over the limit of 4 MiB")
        return _entries(json.loads(content))
    except OSError as error:
        raise ToolError(f"Cannot read BERSERK_MCP_ERROR_CODES ({path}): {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ToolError(f"Cannot use BERSERK_MCP_ERROR_CODES ({path}): {error}. Write it as JSON: {_FORM}") from error


def _entries(document: Any) -> dict[str, Json]:
    if not isinstance(document, (dict, list)):
        raise ValueError("it holds neither an object nor a list")
    entries: dict[str, Json] = {}
    for name, value in document.items() if isinstance(document, dict) else ((None, each) for each in document):
        entry = _entry(name, value)
        if entries.setdefault(key_of(entry["error_code"]), entry) is not entry:
            raise ValueError(f"it defines {shown(entry['error_code'])} twice")
    return entries


def _entry(name: str | None, value: Any) -> Json:
    given = value if isinstance(value, dict) else {"meaning": value}
    fields = {key.strip().lower(): each for key, each in given.items()}
    code = fields.pop("code", name)
    if code is None:
        raise ValueError('an entry has no "code"')
    meaning = fields.pop("meaning", None)
    if not isinstance(meaning, str) or not meaning.strip():
        raise ValueError(f'{shown(code)} has no "meaning"')
    lists = {key: fields.pop(key, None) or [] for key in ("triggers", "dependencies")}
    lists = {key: each if isinstance(each, list) else [each] for key, each in lists.items()}
    return {**fields, "error_code": str(code).strip(), "family": "team", "meaning": meaning, **lists}
