"""The diagnosis as terminal text. Only our own headings start at the margin, so log text cannot pose as one."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence

from ..core.results import Json, compact, plain
from .content import Report, citations, from_to, one_line, remarks, sparklines

_LONGEST_SERVICE = 24
_LEAST_TEXT = 48  # the last cell of a row has room for an id, however narrow the terminal


def render(report: Report, width: int) -> str:
    answer = report.answer
    summary = [[each["statement"]] for each in report.leading]
    rivals = [] if answer["settled"] else answer["suspects"][1:3]
    sections = {
        one_line(report.headline): [
            *_rows(summary, width),
            *_rows([*report.facts, ("Why" if answer["incident_found"] else "Result", answer["summary"])], width),
            *(["", *(f"  {row}" for row in sparklines(report, max(width - 42, 24)))] if report.series else []),
        ],
        "Still open": _rows(
            [row for each in answer["possibilities"] for row in (("?", each["statement"]), ("", each["next_check"]))],
            width,
        ),
        **{heading: _rows(rows, width) for heading, rows in report.aftermath.items()},
        "Timeline (UTC)": _rows(
            [
                (report.clock(each["time"]), each["role"], _short(each), f"{each['event']} [{each['evidence']}]")
                for each in answer["timeline"]
            ],
            width,
        ),
        "Evidence (--json has every id and query)": _rows([_evidence(each) for each in answer["evidence"]], width),
        "Other suspects": _rows(
            [(_short(each), f"{each['score']:.2f}", "; ".join(each["reasons"])) for each in rivals],
            width,
        ),
        "Advice": _rows(
            [("" if n else when, step) for when, steps in report.advice for n, step in enumerate(steps)], width
        ),
    }
    if report.case:
        sections[f"Read by {one_line(report.case['model'])}"] = _reading(report.case, width)
    sections["Notes"] = _rows([("-", note) for note in report.notes], width)
    return _joined(sections)


def render_case(case: Json, width: int) -> str:
    about = [("Source", case["source"]), ("Window", from_to(case)), ("Diagnosis", case["summary"])]
    sections = {
        f"Case {case['id']}: {case['status']}": _rows(about, width),
        f"Read by {one_line(case['model'])}": _reading(case, width),
        "Evidence": _rows([(each["id"], _short(each), each["claim"]) for each in case.get("findings", ())], width),
    }
    for number, lookup in enumerate(case.get("lookups", ()), 1):
        rows = [("asked", compact(lookup["arguments"])), *_found(lookup["answer"])]
        sections[f"Lookup {number}: {one_line(lookup['tool'])}"] = _rows(rows, width)
    return _joined(sections)


def _found(answer: Json) -> Iterator[tuple[str, str]]:
    for each in answer.get("patterns", ()):
        yield f"{each['count']} x", f"{each['template']} [{each['log_event_id']}]"
    for each in answer.get("records", ()):
        yield each["time"][11:19], f"{each['service']} {each['level']} {each['message']} [{each['log_event_id']}]"


def _reading(case: Json, width: int) -> list[str]:
    return _rows(
        [(label, " ".join([text, *(f"[{name}]" for name in ids)])) for label, text, ids in remarks(case)], width
    )


def _evidence(evidence: Json) -> tuple[str, str, str]:
    cited = [f"{kind} {name}" for kind, name in citations(evidence)]
    return evidence["id"], evidence["label"], cited[0] if cited else f"a query on {evidence['service']}"


def _short(item: Json) -> str:
    return str(plain(one_line(item["service"]), width=_LONGEST_SERVICE))


def _rows(rows: Sequence[Sequence[str]], width: int) -> list[str]:
    """Aligned columns, of which the last wraps."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    sizes = [max(map(len, column)) for column in zip(*cells)]
    lines = []
    for *first, last in cells:
        lead = "  " + "".join(f"{cell:<{size}}  " for cell, size in zip(first, sizes))
        wrapped = textwrap.wrap(last, max(width - len(lead), _LEAST_TEXT), break_on_hyphens=False) or [""]
        lines += [lead + wrapped[0], *(" " * len(lead) + rest for rest in wrapped[1:])]
    return lines


def _joined(sections: dict[str, list[str]]) -> str:
    return "\n".join("\n".join(["", heading, *lines]) for heading, lines in sections.items() if lines)
