"""Telemetry in, verdict out: every detector at one onset, and the search for the onset. No I/O and no clock."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from .calls import build_calls
from .findings import CHANGES, Examples, Finding, Kind
from .graph import build_graph
from .log_findings import announcements, log_findings
from .metric_findings import growth_findings, metric_findings
from .path_findings import Paths
from .presence import releases, silences
from .ranking import CIRCUMSTANCES, NOTABLE, Suspect, rank
from .shifts import degree
from .span_findings import Timings, operation_findings
from .telemetry import LOGS, METRICS, TRACES, Metric, Operation, Pattern, Telemetry

# The score that makes an incident. Searching a whole window gives chance more tries, so it takes more, and most of
# all when nothing fails and the baseline is too short to show how much the system wanders by itself.
FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH, FOUND_ON_LITTLE = 0.15, 0.25, 0.5
_FAIR_BASELINE = 3600.0  # seconds
_OVER = 0.7  # in a search, what counts of a slowdown or a shortage that has passed
_TRIAL_SPLITS = (0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95)
_MOST_CANDIDATES = 8
_NOTICED_LATE = (60, 300)  # seconds
_RECENT_CHANGE = 1800.0  # seconds before the trouble at which a change is half as suspicious
_HARM = frozenset({Kind.ERROR_LOG, Kind.FAILURES, Kind.BLACKOUT})
SYMPTOMS = _HARM | {Kind.LATENCY}


class Verdict(NamedTuple):
    split: float  # where before ends and after begins
    suspects: list[Suspect]
    changes: list[Finding]  # those that are not held against the first suspect

    @property
    def score(self) -> float:
        return self.suspects[0].score if self.suspects else 0.0

    def leading(self) -> list[Finding]:
        """The first suspect's main troubles."""
        reasons = [r for r in self.suspects[0].reasons if r.finding.kind not in CIRCUMSTANCES]
        return [reason.finding for reason in reasons if reason.weight >= reasons[0].weight / 2]

    @property
    def began(self) -> float:
        """The first sign of trouble. A leak has no such moment, so it counts only if there is nothing else."""
        leading = self.leading()
        return min([f.began for f in leading if f.kind is not Kind.GROWTH] or [f.began for f in leading])

    @property
    def onset(self) -> float:
        """When users would have noticed: the first symptom, which may come some time after its cause."""
        return min((f.began for f in self.leading() if f.kind in SYMPTOMS), default=self.began)


class Analysis:
    def __init__(self, telemetry: Telemetry, focus: str = "", lasting: list[Finding] | None = None) -> None:
        """`lasting` holds the changes and leaks of a wider window, which this one may be too narrow to show."""
        self.telemetry = telemetry
        self._focus = focus
        calls = build_calls(telemetry.traces)
        self.graph = build_graph(telemetry, calls)
        self._timings = Timings(calls)
        self._paths = Paths(calls)
        events = [*releases(telemetry.lifetimes), *announcements(telemetry), *silences(telemetry)]
        self._events = [event for event in events if event.kind not in CHANGES]
        changes = (event for event in events if event.kind in CHANGES)
        self.lasting = [*changes, *growth_findings(telemetry.metrics)] if lasting is None else lasting

    def at(self, split: float, past: float = 1.0) -> Verdict:
        """`past` is the weight of trouble that has passed without errors."""
        # A symptom that was there before the onset belongs to some other story.
        troubles = [
            finding._replace(strength=finding.strength / 2)
            if finding.kind in SYMPTOMS and finding.began < split
            else finding
            for finding in self._compare(split)
        ]
        troubles = [f._replace(strength=f.strength * past) if f.ended and f.kind not in _HARM else f for f in troubles]
        troubles += [finding for finding in self.lasting if finding.kind is Kind.GROWTH]
        slack = 2 * max((coverage.step for coverage in self.telemetry.coverage.values()), default=0.0)
        events = [event for event in self._events if event.began >= split - slack - 60]
        blackouts = [event for event in events if event.kind is Kind.BLACKOUT]
        troubles += [event for event in events if event.kind is not Kind.BLACKOUT]
        verdict = Verdict(split, rank(troubles, self.graph, self._focus), [])
        # Trouble that came first is the better story: the data may simply end there.
        if blackouts and (verdict.score < FOUND_ON_LITTLE / 1.5 or blackouts[0].began <= split + slack):
            troubles += blackouts
            verdict = Verdict(split, rank(troubles, self.graph, self._focus), [])
        changes = [finding for finding in self.lasting if finding.kind in CHANGES]
        if not verdict.score:
            return Verdict(split, [], changes)
        began = min(finding.began for finding in verdict.leading())
        # A bucket's time is its start, so trouble can seem to begin a little before the change that set it off.
        earlier = [change for change in changes if change.began <= began + slack / 2]
        troubles += [c._replace(strength=1 - degree(began - c.began, _RECENT_CHANGE)) for c in earlier]
        suspects = rank(troubles, self.graph, self._focus)
        blamed = {reason.finding.text for reason in suspects[0].reasons if reason.weight >= NOTABLE}
        return Verdict(
            split, suspects, [c for c in changes if c.service != suspects[0].service or c.text not in blamed]
        )

    def near(self, onset: float) -> Verdict:
        """People notice late, so if little changes at their onset, look for trouble that was already under way."""
        verdict = self.at(onset)
        for seconds in _NOTICED_LATE:
            earlier = self.at(onset - seconds)
            if (
                self.is_incident(earlier)
                and earlier.score >= 2 * verdict.score
                and any(
                    finding.began < onset and (finding.ended or math.inf) > onset - _NOTICED_LATE[0]
                    for finding in earlier.leading()
                )
            ):
                verdict = earlier
        return verdict

    def search(self) -> Verdict:
        """Try a few splits, see when the trouble that each shows began, and judge it from there."""
        trials = [
            self.at(coverage.first + share * (coverage.last - coverage.first), _OVER)
            for coverage in self.telemetry.coverage.values()
            for share in _TRIAL_SPLITS
        ]
        trials.sort(key=lambda trial: -trial.score)
        starts = list(dict.fromkeys(trial.began for trial in trials if trial.score))[:_MOST_CANDIDATES]
        nothing = Verdict(self.telemetry.until, [], [])
        best = max((self.at(start, _OVER) for start in starts), key=lambda verdict: verdict.score, default=nothing)
        # A short baseline flatters what comes long after it, so settle on a split where the trouble does begin.
        for _ in range(3):
            if best.score and best.began != best.split:
                best = self.at(best.began, _OVER)
        return best

    def is_incident(self, verdict: Verdict) -> bool:
        """Whether what a search turned up is more than chance would."""
        if verdict.score < FOUND_BY_SEARCH:
            return False
        leading = verdict.leading()
        if any(finding.kind in _HARM for finding in leading):
            return True
        source = leading[0].source
        signal = {Metric: METRICS, Pattern: LOGS, Operation: TRACES, Examples: TRACES}.get(type(source), "")
        first = self.telemetry.coverage[signal].first if signal in self.telemetry.coverage else self.telemetry.since
        doubt = 1 - degree(verdict.split - first, _FAIR_BASELINE)
        return verdict.score >= FOUND_BY_SEARCH + doubt * (FOUND_ON_LITTLE - FOUND_BY_SEARCH)

    def _compare(self, split: float) -> Iterator[Finding]:
        telemetry = self.telemetry
        yield from metric_findings(telemetry.metrics, split, self.graph)
        if LOGS in telemetry.coverage:
            yield from log_findings(telemetry, split, self.graph)
        if TRACES in telemetry.coverage:
            yield from operation_findings(telemetry.operations, telemetry.coverage[TRACES], split)
            yield from self._timings.findings(split)
            yield from self._paths.findings(split)
