"""The arguments of telemetry/filters.py, as tools declare them."""

from __future__ import annotations

from ..core.tools import Param

SERVICE = Param("service")
LEVEL = Param("level", "This or worse: info, warn, error, fatal")
KEYWORD = Param("keyword", "Plain text")
WHERE = Param("where", "Pairs: status=5xx client_ip!=10.0.0.0/8")
RAISE_LIMIT = "raise limit or add a filter"


def limit_param(default: int) -> Param:
    return Param("limit", f"Default {default}", "integer", default=default, bounds=(1, 500))
