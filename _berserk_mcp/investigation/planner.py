"""What to gather next: first the basics, then whatever would best separate the leading rivals."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .causes import CAUSES, DEPLOY_CLEARED, UNKNOWN
from .hypotheses import Hypothesis

_BASICS = {
    "deployment_events": "Find what was released or rolled back before the onset, or record that nothing was.",
    "application_logs": "Find the first errors, as they were printed.",
    "alert_events": "Establish when the trouble began and what it affects.",
    "metrics": "Compare errors, latency, traffic and saturation with their baselines.",
}
_WIDER = {
    "configuration_changes": "Settings and flags change without a release.",
    "infrastructure_events": "Look for restarts, evictions and host events.",
    "trace_events": "Follow a failing request to where it goes wrong.",
}
_PRIORITIES = ("high", "medium", "low")
_MOST_NEXT = 4


class Need(NamedTuple):
    category: str
    priority: str
    reason: str


def missing_evidence(hypotheses: Sequence[Hypothesis], present: Collection[str]) -> list[Need]:
    """The categories with no evidence yet that could matter, the most useful first."""
    rivals = _rivals(hypotheses)
    needs = []
    if rivals:
        leader = CAUSES[rivals[0].cause]
        needs.append(Need(leader.categories[0], "high", f"To test {rivals[0].cause}: {leader.next_check}"))
    for rival in rivals[1:]:
        # A category where one would show and the other would not tells them apart.
        for one, other in ((rival, rivals[0]), (rivals[0], rival)):
            cause = CAUSES[one.cause]
            priority = "high" if rival.confidence * 3 >= rivals[0].confidence else "medium"
            reason = f"To tell {one.cause} from {other.cause}: {cause.next_check}"
            telling = [name for name in cause.categories if name not in CAUSES[other.cause].categories]
            needs += [Need(category, priority, reason) for category in telling if category not in present][:1]
    needs += [Need(category, "medium" if rivals else "high", reason) for category, reason in _BASICS.items()]
    if rivals:
        reason = f"Independent support for {rivals[0].cause} would show here."
        needs += [Need(category, "low", reason) for category in CAUSES[rivals[0].cause].categories]
    elif present:
        needs += [Need(category, "medium", reason) for category, reason in _WIDER.items()]
    best: dict[str, Need] = {}
    for need in sorted(needs, key=lambda need: _PRIORITIES.index(need.priority)):
        best.setdefault(need.category, need)
    return [need for need in best.values() if need.category not in present]


def next_needs(hypotheses: Sequence[Hypothesis], missing: Sequence[Need], settled: bool) -> list[Need]:
    if settled:
        return [need for need in missing if need.priority == "high"][:_MOST_NEXT]
    if missing:
        return list(missing[:_MOST_NEXT])
    # Every useful category has something in it, yet the case is open: ask for the one fact that would decide it.
    causes = [CAUSES[each.cause] for each in _rivals(hypotheses)] or [CAUSES[UNKNOWN]]
    return [Need(cause.categories[0], "high", cause.next_check) for cause in causes]


def _rivals(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    live = [each for each in hypotheses if each.status != "refuted" and each.strength >= 0.5]
    return [each for each in live if each.cause != DEPLOY_CLEARED][:3]
