"""The log lines that citations jump to: a cited line among its neighbours, or the lines of a cited trace."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..core.context import Context
from ..core.errors import ArgumentError, ToolError
from ..core.queries import IS_LOG, IS_WARNING_OR_WORSE, SERVICE, literal, one_of
from ..core.results import Json, plain
from ..core.terminal import printable
from ..core.windows import Window, between
from ..logs import fragments
from ..logs.event_ids import record, record_columns
from .content import Citation, citations
from .viewer import link

MOST_EXCERPTS = 24
_SECONDS_AROUND, _LINES_AROUND = 60, 4
_LINES_OF_A_TRACE = 10
_WIDTH_OF_OTHERS = 300  # characters of a line that is not the cited one


class Line(NamedTuple):
    time: str
    service: str
    level: str
    message: str  # it may span lines
    is_cited: bool
    url: str | None


class Excerpt(NamedTuple):
    anchor: str
    citation: Citation
    lines: list[Line]
    remark: str  # where the lines are from, or why there are none


def gather(ctx: Context, diagnosis: Json, case: Json | None, template: str) -> dict[str, Excerpt]:
    """By the id that cites them, as the report shows it."""
    if "logs" not in diagnosis["signals"]["used"]:
        return {}
    ctx.progress("Fetching the cited log lines")
    window = between(diagnosis["compared"]["since"], diagnosis["compared"]["until"])
    services = dict(_cited(diagnosis, case))
    # An id that redaction changes could not be told from another one.
    cited = [each for each in services if ctx.redact(each.name) == each.name][:MOST_EXCERPTS]
    found = ctx.side_by_side({each.name: partial(_fetch, ctx, each, services[each], window) for each in cited})
    excerpts: dict[str, Excerpt] = {}
    for citation in cited:
        records, remark = ctx.redact(found[citation.name])
        if records or remark:
            lines = [_line(each, template) for each in records]
            excerpts[citation.name] = Excerpt(f"lines-{len(excerpts) + 1}", citation, lines, remark)
    return excerpts


def _cited(diagnosis: Json, case: Json | None) -> Iterator[tuple[Citation, str]]:
    """Each with the service that it is about, if that is known."""
    for evidence in diagnosis["evidence"]:
        yield from ((each, evidence["service"]) for each in citations(evidence)[:1] if each.kind != "metric")
    findings = {evidence["id"] for evidence in diagnosis["evidence"]}
    for claim in (case or {}).get("conclusion", {}).get("evidence", ()):
        for name in (name for name in claim["ids"] if name not in findings):
            yield Citation({"log": "log", "frag": "fragment"}.get(name.partition("-")[0], "trace"), name), ""


def _fetch(ctx: Context, citation: Citation, service: str, window: Window) -> tuple[list[Json], str]:
    try:
        if citation.kind == "trace":
            return _of_trace(ctx, citation.name, service, window)
        if citation.kind == "fragment":
            records = fragments.fragment(ctx, citation.name, 0, 0, None).fields["records"]
            return records, "One line of each pattern in the hot spot."
        records = fragments.event(ctx, citation.name, _SECONDS_AROUND, _SECONDS_AROUND, None).fields["records"]
    except ToolError as error:
        return [], f"The lines could not be fetched. {error}"
    place, target = next((n, each) for n, each in enumerate(records) if each.get("target"))
    origin = f" It is at line {target['line']} of {_file_name(target['file'])}." if "file" in target else ""
    around = records[max(place - _LINES_AROUND, 0) : place + _LINES_AROUND + 1]
    return around, f"The cited line among its service's nearest lines.{origin}"


def _of_trace(ctx: Context, trace_id: str, service: str, window: Window) -> tuple[list[Json], str]:
    """Of a long trace, the warnings and errors, and then the lines of the service in question."""
    weight = f"iff({IS_WARNING_OR_WORSE}, 2, 0)"
    with suppress(ArgumentError):  # KQL cannot spell every name
        weight += f" + iff({SERVICE} == {literal(service)}, 1, 0)"
    pipeline = f"""
        | where {IS_LOG} and {one_of("trace_id", [trace_id])}
        | extend weight = {weight}
        | sort by weight desc, timestamp asc
        | project {record_columns()}"""
    table = ctx.query(pipeline, window, _LINES_OF_A_TRACE)
    records = sorted(map(record, table.rows), key=lambda each: each["time"])
    if table.truncated:
        return records, f"{len(records)} of the lines that the trace logged, with warnings and errors preferred."
    return records, "Every line that the trace logged." if records else ""


def _file_name(path: str) -> str:
    """The folders are the writer's business, and a report is passed on."""
    return path.replace("\\", "/").rpartition("/")[2]


def _line(found: Json, template: str) -> Line:
    shown = plain(found)
    rows = shown["message"].expandtabs(4).splitlines()
    if "target" not in found:
        more = " …" if len(rows) > 1 else ""
        rows = [plain(row, width=_WIDTH_OF_OTHERS) + more for row in rows[:1]]
    message = printable("\n".join(rows), keep_lines=True)
    time = f"{shown['time'][11:-1]:.12}"
    return Line(time, shown["service"], shown["level"], message, "target" in found, link(template, found))
