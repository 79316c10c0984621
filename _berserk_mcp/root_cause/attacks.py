"""Attacks are judged apart from outages. Scanners never stop, and what they write must not explain other trouble."""

from __future__ import annotations

import re
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from ..access import login_lines, logins
from ..access.logins import Attack, Source
from ..changes.attacks import attacks, is_hostile
from ..changes.model import Kind
from ..core.context import Context
from ..core.errors import BackendError
from ..core.windows import MINUTE, Window
from ..telemetry.model import LOGS, LogPattern, Telemetry
from ..telemetry.system import System
from .blame import blame
from .onset import FOUND_BY_SEARCH, Verdict
from .ranking import rank

_ABOUT_THEN = 10 * MINUTE

Logins = Callable[[], Sequence[Source]]


def sources_reader(ctx: Context, window: Window) -> Logins:
    """Reads them once, for whichever thread asks first."""
    read, guard = cache(lambda: _read_sources(ctx, window)), threading.Lock()

    def sources() -> list[Source]:
        with guard:
            return read()

    return sources


def _read_sources(ctx: Context, window: Window) -> list[Source]:
    """A failure here does not cost the diagnosis of an outage."""
    try:
        return logins.read(ctx, window).sources
    except BackendError as error:
        ctx.warnings.append(f"Logins were not read, so an attack on them would not show. {error}")
        return []


def set_aside_login_noise(telemetry: Telemetry, sources: Sequence[Source]) -> Telemetry:
    """Without the lines that strangers cause. Those of a service with a wrong password stay, since they are a fault."""
    balance: Counter[str] = Counter()
    for source in sources:
        for service in source.services:
            balance[service] += source.failures if is_hostile(source) else -source.failures
    attacked = {service for service, failures in balance.items() if failures > 0}

    def is_noise(pattern: LogPattern) -> bool:
        if re.search(login_lines.STRANGERS_AT_SSH, pattern.message):
            return True
        return pattern.service in attacked and login_lines.tells_of_failure(pattern.message)

    telemetry.patterns = [pattern for pattern in telemetry.patterns if not is_noise(pattern)]
    return telemetry


def find_attacks(sources: Sequence[Source], system: System, window: Window) -> list[Verdict]:
    """The worst first."""
    logs = system.telemetry.coverage.get(LOGS)
    if logs is None or not sources:
        return []
    # The system may be that of a closer look, which covers only a part of the window.
    is_whole = (system.telemetry.since, system.telemetry.until) == (window.since, window.until)
    since, until = (logs.first, logs.last) if is_whole else (window.since, window.until)
    quoted = " ".join(each.text for each in system.telemetry.patterns if each.error or "onnect" in each.message)
    # A caller that logs the refusal of its own account is no attacker, wherever it runs.
    strangers = [each for each in sources if not (each.is_at_one_database_account and _names(quoted, each.top_user))]
    verdicts = []
    for changes in attacks(strangers, since, until):
        placed = [change._replace(component=system.components.of(change.component)) for change in changes]
        candidates = rank(blame(placed, system.components), system.graph)
        verdicts.append(Verdict(min(change.began for change in changes), candidates, []))
    found = [verdict for verdict in verdicts if verdict.score >= FOUND_BY_SEARCH]
    return sorted(found, key=lambda verdict: (not is_break_in(verdict), -_failures(verdict)))


def _failures(verdict: Verdict) -> int:
    return max(change.citation.failures for change in verdict.leading if isinstance(change.citation, Attack))


def _names(errors: str, user: str) -> bool:
    return bool(re.search(rf"(?:failed|denied) for user [\"']{re.escape(user)}[\"']", errors))


def is_break_in(verdict: Verdict) -> bool:
    return any(change.kind is Kind.BREAK_IN for change in verdict.leading)


def is_under_way(verdict: Verdict, time: int) -> bool:
    return verdict.began - _ABOUT_THEN <= time <= (verdict.ended or time) + _ABOUT_THEN


def is_cause_of(attack: Verdict, outage: Verdict) -> bool:
    """Whether the outage is only what the attack did to its target, or the refusals that a proxy logs of it."""
    is_same_place = attack.candidates[0].component == outage.candidates[0].component
    is_felt = all(change.kind is Kind.REJECTIONS for change in outage.leading) or (
        is_same_place and not any(change.kind in (Kind.STOP, Kind.CRASH) for change in outage.leading)
    )
    began_with_it = abs(outage.onset - attack.began) <= _ABOUT_THEN
    # A service that logged little but the attack falls quiet when it ends.
    is_calm_after = is_same_place and all(change.kind is Kind.QUIET for change in outage.leading)
    return (is_felt and began_with_it) or is_calm_after
