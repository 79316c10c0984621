"""The report as one HTML page. It has no script and loads nothing, and its policy forbids both."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterable, Mapping
from importlib.resources import files

from .. import __version__
from ..core.results import Json
from ..telemetry.levels import ERROR, WARN, severity_number
from . import call_graph, chart
from .content import Report, citations, remarks
from .excerpts import Excerpt, Line
from .markup import Child, Html, tag

AT_A_GLANCE, MOST_DRAWN = 14, 150  # services


def render(report: Report, excerpts: Mapping[str, Excerpt]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
{tag("title", report.headline)}
<style>{style}</style>
{_Page(report, excerpts).body()}
</html>
"""


class _Page:
    def __init__(self, report: Report, excerpts: Mapping[str, Excerpt]) -> None:
        self.report, self.answer, self.excerpts = report, report.answer, excerpts
        self.anchors = {name: name for name in report.evidence}
        self.anchors.update({name: excerpt.anchor for name, excerpt in excerpts.items()})

    def body(self) -> Html:
        report, answer = self.report, self.answer
        session = f" Investigation {answer['session_id']}." if answer["session_id"] else ""
        return tag(
            "body",
            tag("header", tag("b", "berserk-mcp"), tag("span", report.source), tag("span", report.window)),
            tag(
                "main",
                self.conclusion(),
                _section("Still open", _list(map(_possibility, answer["possibilities"]))),
                _row(chart.draw(series, report.span, report.onset, report.ended) for series in report.series),
                (_section(heading, _labelled(rows)) for heading, rows in report.aftermath.items()),
                _section("Call graph", self.graph()),
                _section("Timeline", _list(map(self.event, answer["timeline"]), "timeline"), "UTC"),
                _row(_section(when, _list(steps, "steps")) for when, steps in report.advice),
                self.reading(),
                _row(
                    [
                        _section("Suspects", _list(map(self.suspect, answer["suspects"]), "ranked")),
                        _section("Hypotheses", _list(map(self.hypothesis, report.hypotheses), "ranked")),
                    ]
                ),
                _section("Evidence", [self.evidence(each) for each in answer["evidence"]]),
                _section("Log lines", [self.excerpt(each) for each in self.excerpts.values()], "UTC"),
            ),
            tag("footer", f"Written by berserk-mcp {__version__}, with the secrets that it knows redacted.{session}"),
        )

    def conclusion(self) -> Html:
        report, answer = self.report, self.answer
        found = answer["incident_found"]
        state = ("settled" if answer["settled"] else "open") if found else "calm"
        return tag(
            "section",
            tag("p", report.question, class_="question") if report.question else None,
            tag("h1", report.headline),
            (tag("p", each["statement"], class_="statement") for each in report.leading),
            tag("p", answer["summary"]),
            tag("dl", (tag("div", tag("dt", name), tag("dd", value)) for name, value in report.facts)),
            (tag("p", tag("b", "Warning: "), each, class_="note warn") for each in report.warnings),
            (tag("p", each, class_="note") for each in report.notes),
            class_=f"conclusion {state}",
        )

    def graph(self) -> Child:
        edges = self.report.edges
        if not edges:
            return None
        services = {name for edge in edges for name in edge}
        ranks = {each["service"]: rank for rank, each in enumerate(self.answer["suspects"], 1)}
        suspects = [name for name in ranks if name in services or ranks[name] == 1]

        def drawing(most: int, style: str) -> Html:
            chosen = call_graph.nearest_to(suspects, edges, most)
            return tag("div", call_graph.draw(chosen, edges, ranks), class_=style)

        key = "Arrows lead from caller to callee."
        if ranks:
            key += " Suspects are numbered by rank."
        total = len(services.union(suspects))
        if total <= AT_A_GLANCE:
            return [drawing(total, "graph"), tag("small", key)]
        which = "nearest to the suspects" if ranks else "around the busiest caller"
        more = f"All {total} services" if total <= MOST_DRAWN else f"{MOST_DRAWN} of the {total} services"
        return [
            drawing(AT_A_GLANCE, "graph"),
            tag("small", f"{key} These are the {AT_A_GLANCE} services {which}."),
            tag("details", tag("summary", more), drawing(MOST_DRAWN, "graph whole")),
        ]

    def event(self, event: Json) -> Child:
        evidence = self.report.evidence[event["evidence"]]
        jumps = [
            [" ", tag("a", "log lines", href=f"#{self.anchors[name]}", class_="cite")]
            for _, name in citations(evidence)[:1]
            if name in self.excerpts
        ]
        return [
            tag("time", self.report.clock(event["time"]), datetime=event["time"]),
            _badge(event["role"]),
            tag("span", tag("b", event["service"], ":"), " ", evidence["claim"], self.cite([evidence["id"]]), jumps),
        ]

    def suspect(self, suspect: Json) -> Child:
        head = _measured(suspect["service"], suspect["score"], f"{suspect['score']:.2f}")
        return [head, tag("small", "; ".join(suspect["reasons"]), self.cite(suspect["evidence"]))]

    def hypothesis(self, hypothesis: Json) -> Child:
        head = _measured(hypothesis["statement"], hypothesis["confidence"] / 100, f"{hypothesis['confidence']:.0f}")
        return [head, _badge(hypothesis["label"]), self.cite(hypothesis["evidence"])]

    def reading(self) -> Html | None:
        case = self.report.case
        if not case:
            return None
        rows = ([tag("dt", label), tag("dd", text, self.cite(ids))] for label, text, ids in remarks(case))
        return _section("A model's reading", tag("dl", rows, class_="reading"), case["model"])

    def evidence(self, evidence: Json) -> Html:
        cited = (tag("span", kind, self.cite([name])) for kind, name in citations(evidence))
        return tag(
            "article",
            tag("h3", tag("code", evidence["id"]), " ", evidence["service"], " ", _badge(evidence["label"])),
            tag("p", evidence["claim"]),
            tag("p", cited, class_="citations"),
            tag("details", tag("summary", "Query"), tag("pre", evidence["query"])),
            id=evidence["id"],
        )

    def excerpt(self, excerpt: Excerpt) -> Html:
        citing = [each["id"] for each in self.answer["evidence"] if excerpt.citation in citations(each)]
        has_target = any(line.is_cited for line in excerpt.lines)
        return tag(
            "article",
            tag("h3", excerpt.citation.kind, " ", tag("code", excerpt.citation.name), self.cite(citing)),
            tag("small", excerpt.remark),
            tag("ol", (_line(line, excerpt.anchor) for line in excerpt.lines), class_="lines"),
            id=None if has_target else excerpt.anchor,
        )

    def cite(self, names: Iterable[str]) -> Child:
        return [
            [
                " ",
                tag("a", name, href=f"#{self.anchors[name]}", class_="cite")
                if name in self.anchors
                else tag("code", name),
            ]
            for name in names
        ]


def _section(heading: str, content: Child, aside: str = "") -> Html | None:
    return tag("section", tag("h2", heading, " ", tag("small", aside)), content) if content else None


def _row(parts: Iterable[Html | None]) -> Html | None:
    present = [part for part in parts if part]
    return tag("div", present, class_="row") if present else None


def _list(items: Iterable[Child], style: str | None = None) -> Html | None:
    rows = [tag("li", item) for item in items]
    return tag("ol", rows, class_=style) if rows else None


def _labelled(rows: list[tuple[str, str]]) -> Html | None:
    return tag("dl", ([tag("dt", label), tag("dd", text)] for label, text in rows), class_="reading") if rows else None


def _possibility(possibility: Json) -> Child:
    return [tag("b", possibility["statement"]), " ", possibility["next_check"]]


def _badge(word: str) -> Html:
    return tag("span", word, class_=f"badge {word}")


def _measured(name: str, share: float, figure: str) -> Html:
    bar = tag("svg", tag("rect", width=f"{100 * share:.0f}%", height="100%"), class_="bar", aria_hidden="true")
    return tag("div", tag("b", name), bar, tag("code", figure), class_="measured")


def _line(line: Line, anchor: str) -> Html:
    time = (
        tag("a", line.time, href=line.url, rel="noreferrer", title="Open in the log viewer") if line.url else line.time
    )
    return tag(
        "li",
        tag("span", time, class_="when"),
        tag("span", line.level, class_=_level_style(line.level)),
        tag("span", line.service),
        tag("samp", line.message),
        id=anchor if line.is_cited else None,
        class_="cited" if line.is_cited else None,
    )


def _level_style(level: str) -> str | None:
    number = severity_number(level) or 0
    if number >= ERROR:
        return "bad"
    return "warn" if number >= WARN else None
