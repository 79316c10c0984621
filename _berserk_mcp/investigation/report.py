"""The conclusion in words: a summary, recommendations, and a postmortem in Markdown."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from .causes import CAUSES, DEPLOY_CLEARED, UNKNOWN
from .chronology import Chronology, recovery, responses
from .confidence import READY
from .engine import Assessment
from .hypotheses import Hypothesis
from .model import Evidence, Incident, Json, rfc3339
from .views import clip

_A_REAL_RIVAL = 10  # percent
_QUOTED = 3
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
    if leader.cause in (UNKNOWN, DEPLOY_CLEARED):
        return f"The cause is not known. {leader.statement}{onset}"
    verdict = "Root cause" if confidence >= READY else "Likeliest cause, not yet established"
    count = len(leader.supporting)
    support = f"{count} evidence item{'s' * (count != 1)} for it and {len(leader.conflicting) or 'none'} against"
    rivals = [each.cause for each in _rivals(assessment)]
    still_open = f" Still open: {', '.join(rivals)}." if rivals else ""
    return f"{verdict}: {leader.statement} Confidence is {confidence:g}%, with {support}.{onset}{still_open}"


def recommendations(assessment: Assessment) -> list[str]:
    leader = CAUSES[assessment.hypotheses[0].cause]
    checks = [] if assessment.confidence.overall >= READY else [f"Check first: {leader.next_check}"]
    checks += [f"Rule out {each.cause}: {CAUSES[each.cause].next_check}" for each in _rivals(assessment)]
    now = "If not done yet" if assessment.hypotheses[0].strength and recovery(assessment.chronology) else "Now"
    steps = [*(f"{now}: {step}" for step in leader.short_term), *(f"Later: {step}" for step in leader.long_term)]
    return [*checks, *steps]


def postmortem(
    incident: Incident, assessment: Assessment, items: Sequence[Evidence], radius: Mapping[str, list[Json]], width: int
) -> str:
    """`items` is the timeline to print. Users' text goes in code spans, where Markdown and HTML mean nothing."""
    leader, *others = assessment.hypotheses
    left_out = len(assessment.chronology.observations) - len(items)
    asked = {"Question": incident.question, "Service": incident.service, "Goal": incident.goal}
    facts = [f"- {name}: {_code(text, 2 * width)}" for name, text in asked.items() if text]
    if incident.start or incident.end:
        start, end = (rfc3339(time) if time else "open" for time in (incident.start, incident.end))
        facts.append(f"- Window: {start} to {end}")
    facts += _milestones(assessment.chronology)
    impact = [
        f"- {kind.capitalize().replace('Apis', 'APIs')}: {', '.join(_code(each['name']) for each in names)}"
        for kind, names in radius.items()
        if names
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
    if assessment.missing:
        unsettled.append(f"- Not gathered: {', '.join(_code(need.category) for need in assessment.missing)}")
    sections = {
        "Summary": [summary(assessment), "", *facts],
        "Impact": impact or ["Not recorded."],
        "Timeline": (events + [f"- Left out: {left_out} more."] * bool(left_out)) or ["No evidence was submitted."],
        "Root cause": [
            leader.statement if assessment.confidence.overall >= READY else f"Not established. {leader.statement}",
            *(["", "The most telling evidence:", "", *telling] if telling else []),
            "",
            _escaped(leader.rationale),
        ],
        "Response": tried,
        "Other causes considered": [
            f"- {each.cause}: {each.status}, {each.confidence:g}%. {_escaped(clip(each.rationale, width // 2))}"
            for each in others
            if each.supporting or each.conflicting
        ],
        "Contradictions and gaps": unsettled,
        "Action items": [f"- [ ] {step}" for step in recommendations(assessment)],
    }
    body = (f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items() if lines)
    return "\n\n".join(["# Incident postmortem", *body]) + "\n"


def _event(item: Evidence, width: int) -> str:
    texts = (_code(text, width) for text in (item.entity, item.summary) if text)
    return f"- {rfc3339(item.time) if item.dated else 'Time not given'} {' '.join(texts)}"


def _milestones(chronology: Chronology) -> list[str]:
    if not chronology.onset:
        return []
    return [
        f"- {name}: {rfc3339(item.time)}, {round((item.time - chronology.onset).total_seconds() / 60)} min after onset"
        for name, item in (("First alert", chronology.first_alert), ("Recovery reported", recovery(chronology)))
        if item and item.dated and item.time >= chronology.onset
    ]


def _rivals(assessment: Assessment) -> list[Hypothesis]:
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
