"""The conclusion in words: a summary, recommendations, and a postmortem in Markdown."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from .causes import CAUSES, DEPLOY_CLEARED, UNKNOWN
from .chronology import Chronology, recovery, responses
from .engine import Assessment
from .hypotheses import Hypothesis
from .model import Conclusion, Evidence, Incident, Json, rfc3339
from .views import clip

_A_REAL_RIVAL = 10  # percent
_QUOTED = 3
_LONGEST_STEP = 300
_WIDTH_AN_ENTRY = 80  # where lines are cut shorter, lists are too
_SIGNALS = ("logs", "traces", "metrics")
_OUTCOMES = {True: "helped", False: "did not help", None: "outcome not recorded"}


def candidates(assessment: Assessment) -> list[Hypothesis]:
    """Up to three causes that stand. When none has evidence enough, `unknown` comes first."""
    leader, *others = assessment.hypotheses
    standing = [each for each in others if each.status == "supported" and each.cause != DEPLOY_CLEARED]
    if leader.cause == DEPLOY_CLEARED:
        leader = next(each for each in others if each.cause == UNKNOWN)
    return [leader, *standing[:2]]


def summary(assessment: Assessment) -> str:
    leader, confidence = assessment.hypotheses[0], assessment.confidence.overall
    onset = f" The first symptom was at {rfc3339(assessment.onset)}." if assessment.onset else ""
    place = ""
    if diagnosis := assessment.diagnosis:
        place = f" in {clip(diagnosis.component, 80)}"
        onset = onset if diagnosis.onset else " It began before the first record."
        onset += f" It ended at {rfc3339(diagnosis.ended)}." if diagnosis.ended else ""
    if leader.cause in (UNKNOWN, DEPLOY_CLEARED):
        where = f" The trouble most likely starts{place}." if place else ""
        return f"The cause is not known. {leader.statement}{where}{onset}"
    verdict = f"Root cause{place}" if assessment.settled else f"Likeliest cause{place}, not yet established"
    count = len(leader.supporting)
    items = "item" if count == 1 else "items"
    support = f"{count} evidence {items} for it and {len(leader.conflicting) or 'none'} against"
    rivals = [each.cause for each in _rivals(assessment)]
    still_open = f" Still open: {', '.join(rivals)}." if rivals else ""
    return f"{verdict}: {leader.statement} Confidence is {confidence:g}%, with {support}.{onset}{still_open}"


def recommendations(assessment: Assessment, quote: Callable[[str], str] = str) -> list[str]:
    """`quote` is applied to a diagnosis' advice, which holds names from the telemetry."""
    leader, diagnosis = CAUSES[assessment.hypotheses[0].cause], assessment.diagnosis
    first, short_term, long_term = [leader.next_check], list(leader.short_term), list(leader.long_term)
    if diagnosis:
        first, short_term, long_term = (
            [quote(clip(step, _LONGEST_STEP)) for step in steps]
            for steps in (diagnosis.checks[:_QUOTED], diagnosis.short_term, diagnosis.long_term)
        )
    first = [] if assessment.settled else first
    checks = [f"Check first: {step}" for step in first]
    rivals = [each.cause for each in _rivals(assessment) if CAUSES[each.cause].next_check not in first]
    checks += [f"Rule out {cause}: {CAUSES[cause].next_check}" for cause in rivals]
    is_over = (assessment.hypotheses[0].strength and recovery(assessment.chronology)) or (diagnosis and diagnosis.ended)
    now = "If not done yet" if is_over else "Now"
    steps = [f"{now}: {step}" for step in short_term if step not in first]
    return [*checks, *steps, *(f"Later: {step}" for step in long_term)]


def postmortem(
    incident: Incident,
    assessment: Assessment,
    items: Sequence[Evidence],
    radius: Mapping[str, list[Json]],
    width: int,
    resolution: str | None = None,
) -> str:
    """`items` is the timeline to print. Users' text is escaped or in code spans, so it is never Markdown or HTML."""
    leader, *others = assessment.hypotheses
    diagnosis = incident.diagnosis  # what it measured holds even if its cause was overturned
    left_out = len(assessment.chronology.observations) - len(items)
    asked = {"Question": incident.question, "Service": incident.service, "Goal": incident.goal}
    facts = [f"- {name}: {_code(text, 2 * width)}" for name, text in asked.items() if text]
    if diagnosis:
        facts += _course(diagnosis, assessment)
    elif incident.start or incident.end:
        start, end = (rfc3339(time) if time else "open" for time in (incident.start, incident.end))
        facts.append(f"- Window: {start} to {end}")
    facts += _milestones(assessment.chronology)
    impact = [
        f"- {kind.capitalize().replace('Apis', 'APIs')}: {', '.join(_code(each['name']) for each in names)}"
        for kind, names in radius.items()
        if names and not (kind == "apis" and diagnosis and {e["name"] for e in names} <= _route_names(diagnosis))
    ]
    events = [_event(item, width) + _role(item, assessment) for item in items]
    shown = {item.id: item for item in items}
    telling = [_event(shown[each], width) for each in leader.supporting[:_QUOTED] if each in shown]
    tried = [
        f"{_event(item, width)}: {_OUTCOMES[helped]}"
        for item, helped, _ in responses(assessment.chronology)
        if item.id in shown
    ]
    unsettled = [f"- {_escaped(each.description)}" for each in assessment.contradictions if each.severity != "low"]
    if diagnosis and (absent := [signal for signal in _SIGNALS if signal not in diagnosis.signals]):
        unsettled.append(f"- The telemetry held no {' or '.join(absent)}.")
    if assessment.missing:
        unsettled.append(f"- Not gathered: {', '.join(_code(need.category) for need in assessment.missing)}")
    # A diagnosis' sentences hold names from the telemetry.
    quote = _escaped if assessment.diagnosis else str
    sections = {
        "Summary": [quote(summary(assessment)), "", *facts],
        "Impact": [*(_measured(diagnosis, width) if diagnosis else []), *impact] or ["Not recorded."],
        "Timeline": _with_left_out(events, left_out) or ["No evidence was submitted."],
        "Root cause": [
            quote(leader.statement if assessment.settled else f"Not established. {leader.statement}"),
            *(_found(diagnosis, assessment, width) if diagnosis else []),
            *(["", "The most telling evidence:", "", *telling] if telling else []),
            *([] if _is_bare_diagnosis(leader, assessment) else ["", _escaped(leader.rationale)]),
        ],
        "Changes": _changes(diagnosis, assessment, width) if diagnosis else [],
        "Response": tried,
        "Resolution": [_paragraph(resolution, 2 * width)] if resolution else [],
        "Other causes considered": [
            f"- {each.cause}: {each.status}, {each.confidence:g}%. {_escaped(clip(each.rationale, width // 2))}"
            for each in others
            if each.supporting or each.conflicting
        ],
        "Contradictions and gaps": unsettled,
        "Action items": [f"- [ ] {step}" for step in recommendations(assessment, _escaped)],
    }
    body = (f"## {title}\n\n" + "\n".join(lines).strip() for title, lines in sections.items() if lines)
    return "\n\n".join(["# Incident postmortem", *body]) + "\n"


def _is_bare_diagnosis(leader: Hypothesis, assessment: Assessment) -> bool:
    """Its rationale would say only that diagnose found it."""
    cited = {*leader.supporting, *leader.conflicting}
    return assessment.diagnosis is not None and cited <= set(assessment.diagnosis.evidence_ids)


def _course(diagnosis: Conclusion, assessment: Assessment) -> list[str]:
    onset = assessment.onset if diagnosis.onset else None
    lines = [f"- Onset: {rfc3339(onset) if onset else 'before the first record'}"]
    if diagnosis.ended:
        lines.append(f"- Recovery: {rfc3339(diagnosis.ended)}{_since_onset(diagnosis.ended, onset)}")
    else:
        last = f"{rfc3339(diagnosis.seen_until)}{_since_onset(diagnosis.seen_until, onset)}"
        lines.append(f"- Recovery: not seen in the telemetry, which was read up to {last}")
    return [*lines, f"- Read: {_escaped(', '.join(diagnosis.signals))}"]


def _since_onset(time: datetime, onset: datetime | None) -> str:
    if onset is None:
        return ""
    seconds = round(abs((time - onset).total_seconds()))
    hours, minutes = divmod(round(seconds / 60), 60)
    length = f"{seconds} s" if seconds < 120 else f"{hours} h {minutes} min" if hours else f"{minutes} min"
    return f", {length} {'before' if time < onset else 'after'} onset" if seconds else ", at the onset"


def _route_names(diagnosis: Conclusion) -> set[str]:
    return {clip(each.route, 80) for each in diagnosis.routes}


def _measured(diagnosis: Conclusion, width: int) -> list[str]:
    most = max(1, width // _WIDTH_AN_ENTRY)
    lines = [_paragraph(diagnosis.impact, 2 * width), ""] if diagnosis.impact else []
    for service, route, requests, failed, slow in diagnosis.routes[:most]:
        harm = " and ".join(f"{count:,} {what}" for count, what in ((failed, "failed"), (slow, "slow")) if count)
        lines.append(f"- {_code(service)} {_code(route)}: {harm or 'none harmed'} of {requests:,} requests")
    return lines + [
        f"- In common: {_code(f'{field}={value}')}, in {inside:.0%} of the affected and {outside:.0%} of the rest"
        for field, value, inside, outside in diagnosis.factors[:most]
    ]


def _found(diagnosis: Conclusion, assessment: Assessment, width: int) -> list[str]:
    lines = []
    if not assessment.diagnosis and diagnosis.cause != UNKNOWN:
        was = f"{_escaped(diagnosis.cause)} in {_code(diagnosis.component)}"
        lines += ["", f"Later evidence overturned the diagnosis, which was {was}."]
    return lines + (["", f"The error: {_code(diagnosis.error, 2 * width)}"] if diagnosis.error else [])


def _changes(diagnosis: Conclusion, assessment: Assessment, width: int) -> list[str]:
    onset = assessment.onset if diagnosis.onset else None
    kept = sorted(diagnosis.changes, key=lambda each: not each.is_blamed)[: max(1, width // _WIDTH_AN_ENTRY)]
    lines = [
        f"- {rfc3339(time)}{_since_onset(time, onset)}: {_code(component)} {_code(claim, width)}"
        + (" (part of the cause)" if is_blamed and assessment.diagnosis is not None else "")
        for time, component, claim, is_blamed in sorted(kept)
    ]
    lines = _with_left_out(lines, len(diagnosis.changes) - len(kept))
    return lines or ["The telemetry showed no deploy, restart or change of configuration near the onset."]


def _with_left_out(lines: list[str], left_out: int) -> list[str]:
    return [*lines, f"- Left out: {left_out} more."] if left_out else lines


def _paragraph(text: str, width: int) -> str:
    """At the start of a line, more characters mean something in Markdown."""
    return re.sub(r"^(\d*)((?<=\d)[.)](?= |$)|^[#+=-])", r"\1\\\2", _escaped(clip(text, width)))


def _event(item: Evidence, width: int) -> str:
    texts = (_code(text, width) for text in (item.entity, item.summary) if text)
    time = item.time.replace(microsecond=0) if item.diagnosed else item.time
    return f"- {rfc3339(time) if item.dated else 'Time not given'} {' '.join(texts)}"


def _milestones(chronology: Chronology) -> list[str]:
    if not chronology.onset:
        return []
    return [
        f"- {name}: {rfc3339(item.time)}, {round((item.time - chronology.onset).total_seconds() / 60)} min after onset"
        for name, item in (("First alert", chronology.first_alert), ("Recovery reported", recovery(chronology)))
        if item and item.dated and item.time >= chronology.onset
    ]


def _rivals(assessment: Assessment) -> list[Hypothesis]:
    if assessment.diagnosis and assessment.settled:
        return []
    return [each for each in candidates(assessment)[1:] if each.confidence >= _A_REAL_RIVAL]


def _role(item: Evidence, assessment: Assessment) -> str:
    leader, first = assessment.hypotheses[0], assessment.chronology.first_symptom
    roles = {
        "onset": first is item,
        "supports the cause": item.id in leader.supporting,
        "speaks against the cause": item.id in leader.conflicting,
    }
    held = [role for role, holds in roles.items() if holds]
    return f" ({', '.join(held)})" if held else ""


def _one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def _code(text: str, width: int = 80) -> str:
    text = clip(_one_line(text), width)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 or not text else f"`{text}`"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|@$]|:(?=//)|(?<=www)\.", r"\\\g<0>", _one_line(text))
