"""What to ingest for a use case, and which of it already arrives."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from _berserk_mcp.core.context import Context
from _berserk_mcp.core.errors import did_you_mean, shown
from _berserk_mcp.core.results import Json, Result
from _berserk_mcp.core.sources import explain_no_data
from _berserk_mcp.core.tools import Param, tool, window_params
from _berserk_mcp.core.wording import first_few

if TYPE_CHECKING:
    from _berserk_mcp.query_packs.subjects import Inventory

__all__: list[str] = []  # what berserk_mcp takes from here is in the package's private types


@tool(
    "What to ingest",
    "Which telemetry sources to ADD for a use case, why and how.",
    "advisor",
    [
        Param("role_or_usecase", "e.g. sre/kubernetes, sre/azure, soc, scom; 'list' for all", required=True),
        Param("check_gap", "Mark each source present or missing", "boolean", default=False),
        *window_params("24h ago; on files all data"),
    ],
    doctor_calls={"": {"role_or_usecase": "sre/linux-hosts", "check_gap": True}},
)
def _suggest_ingestion(
    ctx: Context, role_or_usecase: str, check_gap: bool, since: str | None, until: str | None
) -> Result:
    from _berserk_mcp.query_packs.catalog import MATURITIES, read_catalog
    from _berserk_mcp.query_packs.subjects import take_inventory

    catalog = read_catalog(ctx.settings)
    matching = _use_cases(role_or_usecase, catalog)
    if len(matching) != 1:
        return _choices(role_or_usecase, matching, catalog)
    sources = catalog[matching[0]]
    used = {source["maturity"] for source in sources}
    notes = ["Maturity: " + "; ".join(f"{name} = {text}" for name, text in MATURITIES.items() if name in used) + "."]
    if not check_gap:
        rows = [_row(source, "recommended", how_to_ingest=source["how_to_ingest"]) for source in sources]
        notes.append("Pass check_gap=true to see which of them already arrive.")
        return Result({"use_case": matching[0], "rows": rows}, notes=notes)
    window = ctx.window(since, until, "24h")
    inventory = take_inventory(ctx, window)
    rows = [_gap(source, inventory) for source in sources]
    present = sum(row["status"] == "present" for row in rows)
    if present < len(rows):
        notes.append("Sources are known by name alone, so one that arrives under another name reads as missing.")
    if not inventory.services and not inventory.metrics and (why := explain_no_data(ctx, window)):
        notes.append(why)
    message = f"{present} of {len(rows)} sources are present."
    return Result({"message": message, "use_case": matching[0], "rows": rows}, window, notes=notes)


def _use_cases(asked: str, known: Collection[str]) -> list[str]:
    """The one that is named, or else those that have all its words, as `sre` and `aws` do."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold())

    wanted = words(asked)
    exact = [key for key in known if words(key) == wanted]
    return exact[:1] or [key for key in known if wanted and set(wanted) <= set(words(key))]


def _choices(asked: str, matching: list[str], catalog: dict[str, list[Json]]) -> Result:
    if matching:
        said = f"{shown(asked)} covers {len(matching)} use cases."
    elif asked.strip().lower() == "list":
        said = "These are the use cases."
    else:
        said = f"There is no use case {shown(asked)}.{did_you_mean(asked, catalog, 1)}"
    rows = [
        {"use_case": key, "sources": "; ".join(source["name"] for source in catalog[key])}
        for key in matching or catalog
    ]
    return Result({"message": f"{said} Call again with one of those below.", "rows": rows})


def _gap(source: Json, inventory: Inventory) -> Json:
    """Services match by their whole name and metrics by their start, in any letter case."""
    services, prefixes = (source["signals"].get(kind, []) for kind in ("services", "metrics"))
    names, starts = {name.casefold() for name in services}, tuple(prefix.casefold() for prefix in prefixes)
    found = [f"service {name}" for name in inventory.services if name.casefold() in names]
    found += [f"metric {name}" for name in inventory.metrics if name.casefold().startswith(starts)]
    if found:
        return _row(source, "present", signal=first_few(found, 1), action="")
    sought = [*(f"service {name}" for name in services), *(f"metric {prefix}*" for prefix in prefixes)]
    if not sought:
        return _row(source, "unknown", signal="the catalog names no signal for it", action=source["how_to_ingest"])
    return _row(source, "missing", signal=f"none of: {', '.join(sought)}", action=source["how_to_ingest"])


def _row(source: Json, status: str, **rest: str) -> Json:
    return {"name": source["name"], "status": status, "maturity": source["maturity"], "why": source["why"], **rest}


TOOLS = (_suggest_ingestion,)
