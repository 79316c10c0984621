"""Reading the ingestion catalog: use case -> the sources that serve it."""

from __future__ import annotations

import json
from typing import Any

from ..core.errors import ToolError, shown
from ..core.results import Json
from ..core.settings import Settings, shipped_file

MATURITIES = {
    "turnkey": "a vendor's or project's own integration sends OTLP",
    "collector-receiver": "a receiver of the OpenTelemetry Collector (contrib) reads it",
    "bridge-required": "you must write and run a small program that sends OTLP",
    "manual": "a procedure that you set up by hand",
}
_TEXT_FIELDS = ("name", "why", "how_to_ingest", "maturity")


def read_catalog(settings: Settings) -> dict[str, list[Json]]:
    path = settings.ingestion_catalog or shipped_file("ingestion_catalog.json")
    try:
        with open(path, "rb") as file:
            catalog = json.load(file)
    except OSError as error:
        raise ToolError(f"Cannot read the ingestion catalog {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The ingestion catalog {path} is not JSON in UTF-8: {error}.") from None
    if not isinstance(catalog, dict) or not catalog:
        raise ToolError(f"The ingestion catalog {path} must be an object that maps use cases to lists of sources.")
    for use_case, sources in catalog.items():
        if not isinstance(sources, list) or not sources:
            raise ToolError(
                f"In the ingestion catalog {path}, {shown(use_case)} must be a list of one or more sources."
            )
        for number, source in enumerate(sources, 1):
            if problem := _problem(source):
                named = f" ({shown(source['name'])})" if isinstance(source, dict) and source.get("name") else ""
                raise ToolError(
                    f"In the ingestion catalog {path}, entry {number}{named} of {shown(use_case)} {problem}."
                )
    return catalog


def _problem(source: Any) -> str | None:
    if not isinstance(source, dict):
        return "is not an object"
    for field in _TEXT_FIELDS:
        if not _is_text(source.get(field)):
            return f"needs '{field}' as text"
    if source["maturity"] not in MATURITIES:
        return f"has the maturity {shown(source['maturity'])}, which is not one of: {', '.join(MATURITIES)}"
    signals = source.get("signals")
    if not isinstance(signals, dict):
        return "needs 'signals', an object with lists of 'services' and 'metrics'"
    for field in ("services", "metrics"):
        if not isinstance(signals.get(field, []), list) or not all(map(_is_text, signals.get(field, []))):
            return f"needs 'signals.{field}' as a list of names, none of them empty"
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())
