"""One change in words. A claim follows its component's name, so "it" is that component."""

from __future__ import annotations

from ..access.logins import Attack
from ..changes.model import Change, Count, Counts, Crashed, Kind, Rerouting, Step, Traces
from ..core.windows import SECOND
from ..core.wording import counted
from ..telemetry.model import Announcement, Lifetime, LoggedRequests, LogPattern, Metric, Operation, SpanError
from ..telemetry.patterns import Sample
from .figures import amount, duration, excerpt, quoted

_NEARLY_FULL = 0.8
_FAILED_CALLS = {Kind.REFUSED: "are refused or cut off", Kind.TIMED_OUT: "time out"}
_SLOW_OPERATIONS = {
    Kind.SLOW_STATEMENT: "one statement is slow",
    Kind.BLOCKED: "some of its reads and writes wait alike, as they do behind a lock",
}
_LOGGED = {
    Kind.STOP: "it was shut down",
    Kind.CRASH: "it crashed",
    Kind.RESTART: "it was restarted",
    Kind.DEPLOY: "it was deployed",
    Kind.RELOAD: "its configuration was changed or reloaded",
    Kind.FLAG: "a feature flag was changed",
}


def claim(change: Change, line: Sample | None = None) -> str:
    """`line` is the very log line that is cited, to be quoted instead of any line of its pattern."""
    citation = change.citation
    if change.kind in (Kind.STALLED, Kind.BACKLOG):
        return _of_consumer(change, line)
    if isinstance(citation, Rerouting):
        return f"its calls began to go to {citation.callee} instead of {citation.former}"
    if isinstance(citation, Crashed):
        return f"all the services that use it crashed at one moment: {', '.join(citation.services)}"
    return _of_records(change, line)


def _of_records(change: Change, line: Sample | None) -> str:
    """What the cited records show by themselves."""
    citation = change.citation
    if isinstance(citation, Rerouting):
        return f"its calls began to go to {citation.callee} instead of {citation.former}"
    if isinstance(citation, Crashed):
        return f"all the services that use it crashed at one moment: {', '.join(citation.services)}"
    if isinstance(citation, LogPattern):
        return _of_lines(change, citation, line or Sample(citation.message, citation.error))
    if isinstance(citation, SpanError):
        return _of_spans(change, citation)
    if isinstance(citation, Announcement):
        return _of_event(change, line.message if line else citation.message, citation.version)
    if isinstance(citation, Attack):
        return _of_attack(change, citation)
    if isinstance(citation, Metric):
        return _of_metric(change, citation)
    if isinstance(citation, Operation):
        return _of_operation(change, citation)
    if isinstance(citation, LoggedRequests):
        return _of_logged_requests(change, citation)
    if isinstance(citation, Traces):
        return _of_traces(change, citation)
    if isinstance(citation, Lifetime):
        return _of_lifetime(change, citation)
    return _of_silence(change)


def _of_logged_requests(change: Change, requests: LoggedRequests) -> str:
    if change.kind is Kind.LOAD:
        return f"traffic surged: the requests that it logs went {_rates(change)}"
    if requests.is_unit_unknown:
        return (
            f"the requests that it logs take {change.after / change.before:.1f} times as long; its log states no unit"
        )
    return f"the requests that it logs went from {duration(change.before)} to {duration(change.after)} on average"


def _of_lifetime(change: Change, lifetime: Lifetime) -> str:
    if change.kind is Kind.DEPLOY:
        return f"it was deployed as version {lifetime.version}"
    return "it was restarted: a new instance of the same version took over"


def _of_silence(change: Change) -> str:
    if change.kind is Kind.BLACKOUT:
        return f"telemetry stopped arriving from all services at once, and none came for {duration(change.after)}"
    if change.kind is Kind.IDLE:
        return f"it still runs, and has finished no request for the last {duration(change.after)}"
    return f"it fell silent for the last {duration(change.after)}, while other services went on"


def _of_consumer(change: Change, line: Sample | None) -> str:
    if change.kind is Kind.BACKLOG:
        witness = change._replace(kind=Kind.SATURATION, component=change.seen_by, seen_by="")
        return f"work for it piles up at {change.seen_by}, where {claim(witness, line)}"
    stall = f"it has finished no work for the last {duration(change.after)}"
    if isinstance(change.citation, Operation):
        return f"{stall}, though {change.citation.name} in {change.citation.service} goes on"
    return f"{stall}, though some is waiting"


def _counts(change: Change) -> Counts:
    return change.counts or Counts(Count(0), Count(0))


def _how_often(change: Change) -> str:
    before, during = _counts(change)
    if not before.length:
        return f"{during.events:,} of {during.tries:,} lines, from the start of the window on"
    now = "once" if during.events == 1 else f"{during.events:,} in {duration(during.length)}"
    return f"{now}, against {before.events or 'none'} in the {duration(before.length)} before"


def _rates(change: Change) -> str:
    before, during = _counts(change)
    return f"from {before.events:,} in {duration(before.length)} to {during.events:,} in {duration(during.length)}"


def _failed_calls(change: Change, address: str) -> str:
    callee = f"it at {address}" if address and address not in change.component else "it"
    return f"calls from {change.seen_by} to {callee} {_FAILED_CALLS.get(change.kind, 'fail')}"


def _of_lines(change: Change, pattern: LogPattern, line: Sample) -> str:
    if pattern.status:
        return f"it answers with status {pattern.status} ({_how_often(change)})"
    if change.seen_by:
        what = _failed_calls(change, pattern.address) + ":"
    elif not pattern.keys:
        what = "its errors of all kinds are up, such as"
    else:
        what = "it logs slow statements:" if change.kind is Kind.SLOW_STATEMENT else "it logs"
    return f"{what} {quoted(*line)} ({_how_often(change)})"


def _of_spans(change: Change, spans: SpanError) -> str:
    if change.seen_by:
        what = _failed_calls(change, spans.peer.address)
    elif spans.is_client:
        what = f"its calls to {spans.peer.name or spans.peer.address or 'others'} fail"
    else:
        what = f"{spans.name} fails"
    status = f" with status {spans.status}" if spans.status and spans.is_client else ""
    return f"{what}{status}{f': {quoted(spans.error)}' if spans.error else ''} ({_how_often(change)})"


def _of_event(change: Change, message: str, version: str) -> str:
    what = f"it keeps starting anew, {change.after:.0f} times so far" if change.after else _LOGGED[change.kind]
    if change.kind is Kind.DEPLOY and version not in message:
        what += f" as version {version}"
    source = f", says {change.seen_by}" if change.seen_by else ""
    back = f", and was back after {duration(change.ended - change.began)}" if change.ended else ""
    return f"{what}{source}: {quoted(message)}{back}"


def _of_attack(change: Change, attack: Attack) -> str:
    source = attack.source
    who = excerpt(source.client, 80) or "a client whose address is not logged"
    if change.kind is Kind.BREAK_IN and (entry := source.entry):
        account = f" as {quoted(entry.user)}" if entry.user else ""
        return (
            f"an attacker seems to have broken in: {who} logged in{account} after {entry.failures:,} failures in a row"
        )
    name = "password-spraying" if source.is_spread else "brute-force"
    tries = f"{counted(source.failures, 'failed login')} in {duration(max(SECOND, source.last_seen - source.began))}"
    if source.users > 1:
        tries += f", at {source.users:,} accounts"
    elif source.top_user:
        tries += f", at the account {quoted(source.top_user)}"
    if attack.others:
        more = counted(attack.failures - source.failures, "time")
        tries += f"; {counted(len(attack.others), 'other source')} began with it and failed {more}"
    outcome = "" if source.entry or source.is_pam_alone else "; no success is logged after them"
    return f"it is the target of a {name} attack from {who} ({tries}{outcome})"


def _of_metric(change: Change, metric: Metric) -> str:
    kind, moved = change.kind, _moved(change, metric)
    resource = change.resource.value if change.resource else ""
    if kind is Kind.SATURATION:
        is_spent = metric.meaning.is_spare and change.after <= (1 - _NEARLY_FULL) / 2 * change.before
        is_full = is_spent or change.after > _NEARLY_FULL * metric.limit > 0
        return f"its {resource} is {'exhausted' if is_full else 'under pressure'} ({moved})"
    if kind is Kind.GROWTH:
        return f"the use of its {resource} grew steadily ({moved})"
    if kind is Kind.CRASH:
        return f"it restarted: {metric.name} went up {'once' if change.after == 1 else f'{change.after:.0f} times'}"
    if kind is Kind.PATH:
        return f"it stopped calling {metric.service}, whose {moved}"
    if kind is Kind.LINK:
        return f"calls to it from {change.seen_by} are slow, though it is no slower by its own measure: {moved}"
    if change.seen_by:
        return f"calls to it from {change.seen_by} {'are slow' if kind is Kind.LATENCY else 'fail'}: {moved}"
    what = {Kind.LATENCY: "latency is up", Kind.LOAD: "traffic surged", Kind.DRIFT: "a metric left its usual range"}
    return f"{what.get(kind, 'its calls fail' if 'client' in metric.meaning.words else 'requests fail')}: {moved}"


def _moved(change: Change, metric: Metric) -> str:
    name = f"{metric.name}[{metric.state}]" if metric.state else metric.name
    verb = "rose" if change.after > change.before else "fell"
    if (unit := metric.meaning.time_unit) and not metric.is_rate:
        return f"{name} {verb} from {duration(change.before * unit)} to {duration(change.after * unit)}"
    moved = f"{name} {verb} from {amount(change.before, metric.unit)} to {amount(change.after, metric.unit)}"
    if metric.limit not in (0, 1) and metric.unit != "%":
        return f"{moved}, with a limit of {amount(metric.limit, metric.unit)}"
    return f"{moved} a second" if metric.is_rate else moved


def _of_operation(change: Change, operation: Operation) -> str:
    if change.kind is Kind.LOAD:
        return f"traffic surged: {operation.name} went {_rates(change)}"
    if change.kind is Kind.FAILURES:
        before, during = _counts(change)
        return (
            f"{operation.name} failed in {during.events:,} of {during.tries:,} calls, "
            f"against {before.events:,} of {before.tries:,} before"
        )
    name = quoted(operation.statement) if operation.statement else operation.name
    caller = f" (called by {change.seen_by})" if change.seen_by else ""
    what = _SLOW_OPERATIONS.get(change.kind, "latency is up")
    return f"{what}: {name}{caller} went from {duration(change.before)} to {duration(change.after)} on average"


def _of_traces(change: Change, traces: Traces) -> str:
    if traces.step and change.seen_by:
        return f"{traces.operation} in {change.seen_by} now stops right after calling it, on several of its paths"
    if traces.step:
        before, after = _counts(change)
        condition = f" when it {_step(traces.given)}" if traces.given else ""
        return (
            f"{traces.operation} {'now seldom' if after.events else 'no longer'} {_step(traces.step)}{condition}: "
            f"{after.events} of {after.tries} times, against {before.events} of {before.tries} before"
        )
    if change.kind is Kind.OWN_TIME:
        what = f"{traces.operation} is slow in its own work, not in its calls"
    elif not change.seen_by:
        what = f"its calls to {traces.callee} and others wait on the way"
    elif change.kind is Kind.LINK:
        what = f"{change.seen_by} waits for it longer than it works, so the time is lost on the way"
    else:
        what = f"calls to it from {change.seen_by} are slow"
    return f"{what}: {duration(change.before)} to {duration(change.after)}"


def _step(step: Step) -> str:
    action = f'logs "{excerpt(step.name, 80)}"' if step.is_log else f"calls {step.name}"
    return f"{action} twice in a row" if step.again else action
