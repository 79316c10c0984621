"""The report as Markdown, for a ticket or a postmortem. Outside text is escaped or fenced."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from .content import Report, citations, one_line, remarks, sparklines
from .excerpts import Excerpt

# Markup, and what would turn into a link or a mention by itself. An underscore within a word is neither.
_MARKUP = r"[\\`*\[\]<>|#&~$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )"


def render(report: Report, excerpts: Mapping[str, Excerpt]) -> str:
    return "\n\n".join(filter(None, _blocks(report, excerpts))) + "\n"


def _blocks(report: Report, excerpts: Mapping[str, Excerpt]) -> Iterator[str]:
    answer = report.answer
    anchors = {name: name for name in report.evidence}
    anchors.update({name: excerpt.anchor for name, excerpt in excerpts.items()})

    def cite(*names: str) -> str:
        return ", ".join(f"[{_text(name)}](#{anchors[name]})" if name in anchors else _text(name) for name in names)

    yield f"# {_text(report.headline)}"
    yield from (f"**{_text(each['statement'])}**" for each in report.leading)
    yield _text(answer["summary"])
    about = [("Question", report.question), *report.facts, ("Source", report.source), ("Window", report.window)]
    about.append(("Investigation", answer["session_id"]))
    yield _bullets([f"**{name}:** {_text(value)}" for name, value in about if value])
    yield _fenced(sparklines(report, 60))
    yield _bullets([f"**Warning:** {_text(each)}" for each in report.warnings] + [*map(_text, report.notes)])
    yield from _table(
        "Still open",
        ("Possibility", "Next check"),
        [(_text(each["statement"]), _text(each["next_check"])) for each in answer["possibilities"]],
    )
    for heading, rows in report.aftermath.items():
        if rows:
            yield from (f"## {heading}", _bullets([f"**{_text(label)}:** {_text(text)}" for label, text in rows]))
    yield from _table(
        "Timeline",
        ("UTC", "Role", "Service", "Event", "Evidence"),
        [
            (report.clock(e["time"]), e["role"], _text(e["service"]), _text(e["event"]), cite(e["evidence"]))
            for e in answer["timeline"]
        ],
    )
    yield from _table(
        "Suspects",
        ("Service", "Score", "Reasons", "Called by"),
        [
            (
                _text(each["service"]),
                f"{each['score']:.2f}",
                _text("; ".join(each["reasons"])),
                _text(", ".join(caller for caller, callee in report.edges if callee == each["service"])),
            )
            for each in answer["suspects"]
        ],
    )
    yield from _table(
        "Hypotheses",
        ("Hypothesis", "Confidence", "Label", "Evidence"),
        [
            (_text(h["statement"]), f"{h['confidence']:.0f}", h["label"], cite(*h["evidence"]))
            for h in report.hypotheses
        ],
    )
    for when, steps in report.advice:
        yield from (f"## {when}", _bullets([*map(_text, steps)]))
    if report.case:
        yield f"## Read by {_text(report.case['model'])}"
        yield _bullets([f"**{label}:** {_text(text)} {cite(*ids)}" for label, text, ids in remarks(report.case)])
    if answer["evidence"]:
        yield "## Evidence"
    for each in answer["evidence"]:
        yield f"### {each['id']}"
        yield f"{_text(each['service'])}: {_text(each['claim'])} ({each['label']})"
        yield _bullets([f"{kind} {cite(name)}" for kind, name in citations(each)])
        yield _fenced([one_line(each["query"])], "kql")
    if excerpts:
        yield "## Log lines"
    for excerpt in excerpts.values():
        yield from _excerpt(excerpt)


def _excerpt(excerpt: Excerpt) -> Iterator[str]:
    yield f"### {excerpt.anchor.replace('-', ' ').capitalize()}"
    urls = [line.url for line in sorted(excerpt.lines, key=lambda line: not line.is_cited) if line.url]
    viewer = f" [Open in the log viewer](<{urls[0]}>)" if urls else ""
    yield f"{excerpt.citation.kind} {_text(excerpt.citation.name)}. {_text(excerpt.remark)}{viewer}"
    rows = []
    for line in excerpt.lines:
        first, *rest = line.message.split("\n")
        lead = f"{'>' if line.is_cited else ' '} {line.time:<12} {one_line(line.level):<5} {one_line(line.service)}"
        rows += [f"{lead}  {first}", *(f"    | {more}" for more in rest)]
    yield _fenced(rows)


def _text(text: str) -> str:
    return re.sub(_MARKUP, r"\\\g<0>", one_line(text))


def _bullets(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}".rstrip() for item in items)


def _table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    if rows:
        yield f"## {heading}"
        yield "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _fenced(lines: Sequence[str], language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return "\n".join([fence + language, *lines, fence]) if lines else ""
