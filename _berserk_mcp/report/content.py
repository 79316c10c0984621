"""What every form of the report says. All of it is redacted here, before anything is cut, wrapped or escaped."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.context import Context
from ..core.lanes import names_any
from ..core.output import distinct_warnings
from ..core.results import Json, Result, plain
from ..core.terminal import printable
from ..core.windows import SECOND
from ..core.wording import BARS
from ..investigation.causes import UNKNOWN
from ..root_cause.run import Diagnosis
from .figures import number
from .series import Series, series_of

_ASSISTANTS_TOOLS = ("search", "submit_evidence")  # a note that names one is meant for an assistant
_WORTH_LISTING = 5  # a hypothesis' confidence


class Citation(NamedTuple):
    kind: str  # log, trace or metric
    name: str


class Remark(NamedTuple):
    """One line of what the model made of it."""

    label: str
    text: str
    ids: Sequence[str] = ()


class Report(NamedTuple):
    answer: Json  # the diagnose tool's fields, with times in RFC 3339
    source: str
    question: str
    onset: int | None
    ended: int | None
    series: list[Series]
    edges: list[tuple[str, str]]
    case: Json | None  # the model's reading
    notes: list[str]
    warnings: list[str]

    @property
    def verdict(self) -> str:
        if not self.answer["incident_found"]:
            return "No incident found" if self.answer["signals"]["used"] else "No telemetry"
        return "Root cause" if self.answer["settled"] else "First suspect, not settled"

    @property
    def headline(self) -> str:
        suspects = self.answer["suspects"]
        return f"{self.verdict}: {suspects[0]['service']}" if suspects else self.verdict

    @property
    def hypotheses(self) -> list[Json]:
        return [
            each for each in self.answer["hypotheses"] if _is_a_cause(each) and each["confidence"] >= _WORTH_LISTING
        ]

    @property
    def leading(self) -> list[Json]:
        """The first hypothesis, unless it is that nothing is known: its high confidence would read as the opposite."""
        return [each for each in self.answer["hypotheses"][:1] if _is_a_cause(each)]

    @property
    def facts(self) -> list[tuple[str, str]]:
        answer, facts = self.answer, []
        if answer["incident_found"]:
            onset = in_full(answer["onset"]) if answer["onset"] else "unknown"
            end = f"over at {answer['ended'][11:19]}" if answer["ended"] else "not over where the data ends"
            facts.append(("Onset", f"{onset}, {end}"))
        facts += [("Confidence", f"{each['confidence']:.0f} of 100, {each['label']}") for each in self.leading]
        used, missing = (", ".join(answer["signals"]["used"]), " or ".join(answer["signals"]["missing"]))
        if used:
            facts.append(("Signals", f"{used} (no {missing})" if missing else used))
        return facts

    @property
    def aftermath(self) -> dict[str, list[tuple[str, str]]]:
        """Sections of labelled rows, by heading. Some may be empty."""
        answer, impact = self.answer, self.answer["impact"]
        hit = [("In all", impact["summary"])] if impact else []
        hit += [
            (
                each["service"],
                f"{each['route']}: {each['failed']:,} failed and {each['slow']:,} slow of {each['requests']:,}",
            )
            for each in (impact["routes"] if impact else ())
        ]
        others = [
            (in_full(each["onset"]), f"{each['service']}: {each['summary']}") for each in answer["other_incidents"]
        ]
        earlier = [(in_full(each["time"]), _precedent(each)) for each in answer["seen_before"]]
        return {"Impact": hit, "Other incidents": others, "Seen before": earlier}

    @property
    def window(self) -> str:
        return from_to(self.answer["compared"])

    @property
    def advice(self) -> list[tuple[str, list[str]]]:
        steps = self.answer["recommendations"]
        return [(when, steps[term]) for when, term in (("Now", "short_term"), ("Later", "long_term")) if steps[term]]

    @property
    def span(self) -> tuple[int, int]:
        """The times that all charts share."""
        times = [time for each in self.series for time in (each.points[0][0], each.points[-1][0] + step_of(each))]
        times += [self.onset, self.onset + 1] if self.onset else []
        return min(times), max(times)

    @property
    def evidence(self) -> dict[str, Json]:
        return {each["id"]: each for each in self.answer["evidence"]}

    def clock(self, time: str) -> str:
        """With the date only if the timeline has more than one."""
        days = {event["time"][:10] for event in self.answer["timeline"]}
        return time[11:19] if len(days) == 1 else f"{time[:10]} {time[11:19]}"


def build(
    ctx: Context, diagnosis: Diagnosis, result: Result, question: str, case: Json | None, remarks: Sequence[str]
) -> Report:
    notes = [note for note in result.notes if not names_any(note, _ASSISTANTS_TOOLS)]
    if result.fields.get("truncated"):
        notes.append("The least important evidence was left out.")
    return Report(
        answer=plain(ctx.redact(result.fields)),
        source=ctx.redact(ctx.services.runner.label),
        question=ctx.redact(question),
        onset=result.fields["onset"],
        ended=result.fields["ended"],
        series=[each._replace(name=ctx.redact(each.name), unit=ctx.redact(each.unit)) for each in series_of(diagnosis)],
        edges=[(ctx.redact(caller), ctx.redact(callee)) for caller, callee in diagnosis.system.graph.edges],
        case=case,
        notes=ctx.redact([*notes, *remarks]),
        warnings=ctx.redact(distinct_warnings([*result.warnings, *ctx.warnings])),
    )


def citations(evidence: Json) -> list[Citation]:
    cited = [Citation("log", name) for name in evidence.get("log_event_ids", ())]
    cited += [Citation("trace", name) for name in evidence.get("trace_ids", ())]
    if metric := evidence.get("metric"):
        detail = ", ".join(f"{key} {metric[key]}" for key in ("state", "peer") if key in metric)
        cited.append(Citation("metric", f"{metric['name']} ({detail})" if detail else metric["name"]))
    return cited


def remarks(case: Json) -> Iterator[Remark]:
    yield Remark("Scene", case.get("scene") or "unclassified")
    if conclusion := case.get("conclusion"):
        yield Remark("Symptom", conclusion["symptom"])
        for each in conclusion["evidence"]:
            yield Remark("Evidence", f"{each['claim']} ({each['label']})", each["ids"])
        yield Remark("Inference", f"{conclusion['inference']} ({conclusion['label']})")
        yield Remark("Confidence", conclusion["confidence"])
        if conclusion["unknown_ids"]:
            yield Remark("Invented", f"No tool returned these ids: {', '.join(conclusion['unknown_ids'])}")
        if "correction" in case:
            yield Remark("Marked", f"Wrong. {case['correction']}")
        elif case["id"]:
            yield Remark("If wrong", f"berserk-mcp --mark-wrong {case['id']} 'what it really was'")
    else:
        yield Remark("Unfinished", f"{case['reason']} It needs a person.")
        if case["id"]:
            yield Remark("Kept", f"berserk-mcp --cases {case['id']}")


def sparklines(report: Report, width: int) -> list[str]:
    """Each series as one row of bars, and under them the onset. A bar is the highest value in its stretch of time."""
    if not report.series:
        return []
    start, end = report.span
    width = max(1, min(width, (end - start) // min(map(step_of, report.series))))

    def column(time: int) -> int:
        return (time - start) * width // (end - start)

    rows = []
    for series in report.series:
        highest: dict[int, float] = {}
        step = step_of(series)
        for time, value in series.points:
            for n in {column(time), *range(column(time), column(time + step))}:
                highest[n] = max(value, highest.get(n, 0))
        peak = max(highest.values())
        bars = (BARS[round((len(BARS) - 1) * highest[n] / (peak or 1))] if n in highest else " " for n in range(width))
        rows.append(f"{series.kind:<8} {''.join(bars)}  peak {number(peak)} {one_line(series.unit)}".rstrip())
    if not report.onset:
        return rows
    marks = f"{' ' * (9 + column(report.onset))}^ onset"
    if report.ended and report.ended < end:
        place = 9 + column(report.ended)
        marks = f"{marks:<{place}}^ over" if place > len(marks) else f"{marks}, and over soon after"
    return [*rows, marks]


def _precedent(seen: Json) -> str:
    if "session_id" not in seen:
        return "The same sign is in the data."
    return f"{seen['resolution'] or 'No resolution was recorded.'} ({seen['session_id']})"


def _is_a_cause(hypothesis: Json) -> bool:
    return not hypothesis["id"].endswith(UNKNOWN)


def step_of(series: Series) -> int:
    """The usual time from one point to the next."""
    gaps = sorted(later[0] - point[0] for point, later in zip(series.points, series.points[1:]))
    return max(gaps[len(gaps) // 2], SECOND) if gaps else SECOND


def in_full(time: str) -> str:
    return f"{time[:10]} {time[11:19]} UTC"


def from_to(window: Json) -> str:
    since, until = in_full(window["since"]), in_full(window["until"])
    return f"{since.removesuffix(' UTC')} to {until.removeprefix(since[:11])}"


def one_line(text: str) -> str:
    """Outside text that can neither start a line nor move a cursor."""
    return printable(" ".join(text.split()))
