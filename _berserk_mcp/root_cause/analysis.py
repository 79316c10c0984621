"""Telemetry in, verdict out: every detector at one onset, and the search for the onset. No I/O and no clock."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .calls import build_calls
from .findings import CHANGES, ONE_MOMENT, Examples, Finding, Kind
from .graph import build_graph
from .log_findings import announcements, log_findings, standing_errors
from .metric_findings import growth_findings, metric_findings
from .path_findings import Paths
from .presence import releases, silences
from .ranking import CIRCUMSTANCES, NOTABLE, Suspect, rank
from .shifts import degree
from .span_findings import Timings, operation_findings
from .telemetry import LOGS, METRICS, TRACES, Coverage, Metric, Operation, Pattern, Telemetry

# The score that makes an incident. Searching a whole window gives chance more tries, so it takes more, and most of
# all when nothing fails and the baseline is too short to show how much the system wanders by itself.
FOUND_AT_KNOWN_ONSET, FOUND_BY_SEARCH, FOUND_ON_LITTLE = 0.15, 0.25, 0.5
_FAIR_BASELINE = 3600.0  # seconds
_OVER = 0.7  # in a search, what counts of a slowdown or a shortage that has passed
_TRIAL_SPLITS = (0.02, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95)
_MOST_CANDIDATES = 8
_NOTICED_LATE = (60, 300)  # seconds
_RECENT = 1800.0  # seconds before the trouble at which a change is half as suspicious
_ONE_ROLLOUT = 300.0  # seconds
_SIGNALS: dict[type, str] = {Metric: METRICS, Pattern: LOGS, Operation: TRACES, Examples: TRACES}
_HARM = frozenset({Kind.ERROR_LOG, Kind.FAILURES, Kind.BLACKOUT})
SYMPTOMS = _HARM | {Kind.LATENCY}


class Verdict(NamedTuple):
    split: float  # where before ends and after begins
    suspects: list[Suspect]
    changes: list[Finding]  # those that are not held against the first suspect

    @property
    def score(self) -> float:
        return self.suspects[0].score if self.suspects else 0.0

    def with_texts(self, texts: Mapping[str, str]) -> Verdict:
        """The same verdict, with some findings' texts exchanged for others."""

        def retold(finding: Finding) -> Finding:
            return finding._replace(text=texts.get(finding.text, finding.text))

        suspects = [
            s._replace(reasons=[r._replace(finding=retold(r.finding)) for r in s.reasons]) for s in self.suspects
        ]
        return Verdict(self.split, suspects, list(map(retold, self.changes)))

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
        symptoms = [(f.began + f.blur, f.began) for f in self.leading() if f.kind in SYMPTOMS]
        if not symptoms:
            return self.began
        # A symptom is dated by its bucket's start, which must not put it before the change that is blamed for it.
        reasons = self.suspects[0].reasons
        return max(
            [min(symptoms)[1], *(r.finding.began for r in reasons if r.finding.kind in CHANGES and r.weight >= NOTABLE)]
        )


class Analysis:
    def __init__(self, telemetry: Telemetry, focus: str = "", lasting: list[Finding] | None = None) -> None:
        """`lasting` holds the changes and leaks of a wider window, which this one may be too narrow to show."""
        self.telemetry = telemetry
        self._focus = focus
        calls = build_calls(telemetry.traces)
        self.graph = build_graph(telemetry, calls)
        self._timings = Timings(calls)
        events = [*releases(telemetry.lifetimes), *announcements(telemetry), *silences(telemetry)]
        self._events = [event for event in events if event.kind not in CHANGES]
        changes = _once_each([event for event in events if event.kind in CHANGES])
        self.lasting = [*changes, *growth_findings(telemetry.metrics)] if lasting is None else lasting
        self._paths = Paths(calls, {finding.service for finding in self.lasting if finding.kind is Kind.DEPLOY})

    def at(self, split: float, past: float = 1.0) -> Verdict:
        """`past` is the weight of trouble that has passed without errors."""
        troubles = [self._tempered(finding, split, past) for finding in self._compare(split)]
        troubles += [finding for finding in self.lasting if finding.kind is Kind.GROWTH]
        slack = 2 * max((coverage.step for coverage in self.telemetry.coverage.values()), default=0.0)
        events = [event for event in self._events if event.began >= split - slack - _NOTICED_LATE[0]]
        troubles += [event for event in events if event.kind is not Kind.BLACKOUT]
        verdict = Verdict(split, rank(troubles, self.graph, self._focus), [])
        for blackout in [event for event in events if event.kind is Kind.BLACKOUT]:
            # Trouble that came first is the better story: the data may simply end there.
            if not self.is_incident(verdict) or blackout.began <= split + slack:
                troubles.append(blackout)
                verdict = Verdict(split, rank(troubles, self.graph, self._focus), [])
        return self._with_changes(verdict, troubles) if verdict.score else verdict

    def _tempered(self, finding: Finding, split: float, past: float) -> Finding:
        strength = finding.strength
        if finding.kind in SYMPTOMS and finding.began < split - ONE_MOMENT * isinstance(finding.source, Pattern):
            strength /= 2  # a symptom that was there before the onset belongs to some other story
        if finding.ended and finding.kind not in _HARM:
            strength *= past
        source, coverage = finding.source, self._coverage_of(finding)
        is_exact = isinstance(source, Pattern) and finding.began == source.points[0].time
        blur = finding.size if isinstance(source, Examples) else 0.0 if is_exact or not coverage else coverage.step
        return finding._replace(strength=strength, blur=blur)

    def _with_changes(self, verdict: Verdict, troubles: list[Finding]) -> Verdict:
        """A change can be the cause only if it came before the trouble did."""
        changes = [finding for finding in self.lasting if finding.kind in CHANGES]
        # A leak is dated by its lowest sample, which says little. A version is first seen a moment after it starts.
        dated = [finding for finding in verdict.leading() if finding.kind is not Kind.GROWTH]
        latest = min((finding.began + finding.blur for finding in dated), default=self.telemetry.until) + 1
        earlier = [
            change._replace(strength=1 - degree(min(abs(f.began - change.began) for f in verdict.leading()), _RECENT))
            for change in changes
            if change.began <= latest
        ]
        suspects = rank([*troubles, *earlier], self.graph, self._focus)
        blamed = {
            (r.finding.kind, r.finding.service, r.finding.began) for r in suspects[0].reasons if r.weight >= NOTABLE
        }
        return Verdict(verdict.split, suspects, [c for c in changes if (c.kind, c.service, c.began) not in blamed])

    def near(self, onset: float) -> Verdict:
        """People notice late, so the trouble may have been under way at their onset, spoiling the baseline."""
        verdict = self.at(onset)
        for seconds in _NOTICED_LATE:
            earlier = self.at(onset - seconds)
            if not self.is_incident(earlier) or earlier.began >= onset:
                continue
            earlier = self.at(earlier.began)
            # It takes little to see the same suspect more clearly, and much to overrule the user's onset.
            # But files that were saved during an incident end in its midst, and that silence is not the story.
            is_same = [each.service for each in earlier.suspects[:1]] == [each.service for each in verdict.suspects[:1]]
            is_silence = bool(verdict.score) and verdict.leading()[0].kind is Kind.BLACKOUT and not is_same
            if earlier.score > verdict.score * (0 if is_silence else 1 if is_same else 2) and any(
                (finding.ended or math.inf) > onset - _NOTICED_LATE[-1] / 2 for finding in earlier.leading()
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
        verdicts = [self.at(start, _OVER) for start in starts]
        best = max(verdicts, key=lambda verdict: verdict.score, default=Verdict(self.telemetry.until, [], []))
        # Split at a victim's first error, and its cause looks like old news. So prefer a good split just before.
        close = [v for v in verdicts if v.score >= 0.85 * best.score and best.split - v.split <= _NOTICED_LATE[-1]]
        best = min(close, key=lambda verdict: verdict.split, default=best)
        # A short baseline flatters what comes long after it, so settle on a split where the trouble does begin.
        for _ in range(3):
            if best.score and best.began != best.split:
                best = self.at(best.began, _OVER)
        return best

    def from_the_start(self) -> Verdict:
        """Trouble that was already there when the window began."""
        findings = list(standing_errors(self.telemetry, self.graph))
        return Verdict(self.telemetry.since, rank(findings, self.graph, self._focus), [])

    def is_incident(self, verdict: Verdict) -> bool:
        """Whether what a search turned up is more than chance would."""
        if verdict.score < FOUND_BY_SEARCH:
            return False
        leading = verdict.leading()
        if any(finding.kind in _HARM or isinstance(finding.source, Pattern) for finding in leading):
            return True
        coverage = self._coverage_of(leading[0])
        first = coverage.first if coverage else self.telemetry.since
        doubt = 1 - degree(verdict.split - first, _FAIR_BASELINE)
        return verdict.score >= FOUND_BY_SEARCH + doubt * (FOUND_ON_LITTLE - FOUND_BY_SEARCH)

    def _coverage_of(self, finding: Finding) -> Coverage | None:
        return self.telemetry.coverage.get(_SIGNALS.get(type(finding.source), ""))

    def _compare(self, split: float) -> Iterator[Finding]:
        telemetry = self.telemetry
        yield from metric_findings(telemetry.metrics, split, self.graph)
        if LOGS in telemetry.coverage:
            yield from log_findings(telemetry, split, self.graph)
        if TRACES in telemetry.coverage:
            yield from operation_findings(telemetry.operations, telemetry.coverage[TRACES], split)
            yield from self._timings.findings(split)
            yield from self._paths.findings(split)


def _once_each(changes: list[Finding]) -> list[Finding]:
    """One release shows as a new version and in several log lines. Keep the first telling."""
    kept: dict[tuple[Kind, str], list[Finding]] = {}
    for change in changes:
        alike = kept.setdefault((change.kind, change.service), [])
        is_logged = isinstance(change.source, Pattern)
        if not (is_logged and any(abs(other.began - change.began) < _ONE_ROLLOUT for other in alike)):
            alike.append(change)
    return [change for alike in kept.values() for change in alike]
