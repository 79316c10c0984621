"""The entry point: a window, and perhaps an onset and a service, in; a Diagnosis out."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from ..core.context import Context
from ..core.errors import ArgumentError, nearest, shown
from ..core.windows import Instant, Window
from ..investigation.vocabulary import vocabulary
from ..telemetry.system import System
from .attacks import find_attacks, is_break_in, is_cause_of, is_under_way, sources_reader
from .incidents import MOST_OTHERS, Asked, choose_incident
from .locate import Located, Locator, is_sparse, resolve_window, room_for_samples
from .onset import Verdict
from .question import service_in
from .ranking import Candidate
from .request import Understood, read_times

SURE_SCORE = 0.45  # a first candidate below this rests on slight changes
_RIVAL = 0.75  # of the first candidate's score: another this close may be the cause instead
_CLEAR_LEAD = 2.0  # times the next hypothesis' support
_ABOUT_AN_ATTACK = re.compile(r"(?i)attack|brute|br(?:eak|oken?)[ -]in\b|hack|intru|compromis|攻击|入侵|爆破")


class Diagnosis(NamedTuple):
    found: bool
    verdict: Verdict  # if nothing was found, the largest change that there is
    system: System
    window: Window  # that was asked about
    compared: Window
    focus: str
    given_onset: Instant | None
    has_onset: bool  # False if the trouble is older than the data
    is_sparse: bool  # there are too few samples around the given onset to show a change
    ended: int | None
    others: Sequence[Verdict]
    understood: Understood | None  # the times that the question names, unless arguments overrule them
    focus_is_read: bool  # from the question
    failed_logins: int = 0

    @property
    def first(self) -> Candidate:
        return self.verdict.candidates[0]

    @property
    def rivals(self) -> list[Candidate]:
        first, *others = self.verdict.candidates
        close = [each for each in others if each.score >= _RIVAL * first.score]
        return [each for each in close if each.component not in first.victims]

    @property
    def settled(self) -> bool:
        """Only where the evidence states the cause, and nothing else comes close."""
        best, *others = self.first.hypotheses
        is_clear = all(best.share >= _CLEAR_LEAD * other.share for other in others)
        is_placed = not (self.rivals or self.first.reasons[0].clue.is_unplaced)
        return best.is_stated and is_clear and is_placed and self.first.score >= SURE_SCORE


def diagnose(
    ctx: Context,
    since: str | None = None,
    until: str | None = None,
    at: str | None = None,
    service: str | None = None,
    question: str | None = None,
) -> Diagnosis:
    # A time of day alone takes its date from the window.
    onset = ctx.moment(at, "at", ctx.window(since, until, "1h").until if until else None) if at else None
    understood = read_times(ctx, question) if question and not (since or until or at) else None
    window = understood.window if understood else resolve_window(ctx, since, until, onset)

    def ask(system: System) -> Asked:
        focus = service or service_in(question or "", _known(system))
        return Asked(focus, understood.period if understood else None)

    ctx.progress("Collecting logs, traces and metrics")
    logins = sources_reader(ctx, window)
    locator = Locator(ctx, ask, logins)

    def locate() -> Located:
        return locator.by_search(window) if onset is None else locator.at_known_onset(window, onset)

    # `logins` and `vocabulary` remember what they return, so running them here only starts them early.
    jobs: dict[str, Callable[[], object]] = {"located": locate, "logins": logins, "words": vocabulary}
    located = cast(Located, ctx.side_by_side(jobs)["located"])
    if onset is not None and not (since or until or located.found) and is_sparse(located, onset):
        window = room_for_samples(ctx, onset)
        located = locator.at_known_onset(window, onset)
    system = located.analysis.system
    _check_service(service or "", system)
    asked = ask(system)
    focus = asked.focus
    attacks = [each for each in find_attacks(logins(), system, window) if onset is None or is_under_way(each, onset)]
    located = _with_attacks(located, attacks, asked, window, bool(_ABOUT_AN_ATTACK.search(question or "")))
    return Diagnosis(
        found=located.found,
        verdict=located.verdict,
        system=system,
        window=window,
        compared=located.window,
        focus=focus,
        given_onset=onset,
        has_onset=located.has_onset,
        is_sparse=onset is not None and is_sparse(located, onset),
        ended=(located.verdict.ended or located.ended) if located.found else None,
        others=located.others,
        understood=understood,
        focus_is_read=bool(focus) and not service,
        failed_logins=sum(source.failures for source in logins()),
    )


def _with_attacks(
    located: Located, attacks: Sequence[Verdict], asked: Asked, window: Window, is_wanted: bool
) -> Located:
    """An outage leads, unless an attack is its cause or was asked about, or it is slight beside a break-in."""
    if not attacks:
        return located
    system, outage = located.analysis.system, located.verdict if located.found else None
    others = [each for each in located.others if not any(is_cause_of(attack, each) for attack in attacks)]
    if outage and any(is_cause_of(attack, outage) for attack in attacks):
        outage = None
    worst = next((each for each in attacks if choose_incident([each], asked, system)), None)
    if worst and (not outage or is_wanted or (is_break_in(worst) and outage.score < SURE_SCORE)):
        others = [*([outage] if outage else []), *others, *(each for each in attacks if each is not worst)]
        return Located(located.analysis, worst, True, window, others=others[:MOST_OTHERS])
    # Only the worst attack is listed, so that other outages still fit.
    return located._replace(others=[attacks[0], *others][:MOST_OTHERS])


def _known(system: System) -> set[str]:
    return system.telemetry.services | {callee for _, callee in system.graph.edges}


def _check_service(service: str, system: System) -> None:
    """A misspelt name would quietly skew the ranking."""
    known = _known(system)
    if service and known and service not in known:
        advice = f"Did you mean {' or '.join(map(repr, close))}?" if (close := nearest(service, known)) else ""
        raise ArgumentError(
            f"No service {shown(service)} sent telemetry in this window. "
            f"{advice or 'If it should have, it is down or not exporting.'} Or leave `service` out."
        )
