"""The answer of sre_service_health: a verdict with its reasons. Start-up does not import it, nor its detectors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..changes.counts import SHORTEST_SILENCE, has_fallen_silent, has_slowed
from ..core.context import Context
from ..core.queries import service_is
from ..core.replies import Row
from ..core.results import Result, rounded
from ..core.windows import MILLISECOND, Window, describe_length, whole_second
from ..everyday.absence import has_bare_times
from ..health import activity, failures
from ..health.activity import LATELY, Activity
from ..health.failures import WORST_FIRST, Failures, Finding
from ..health.troubles import Examination, Past
from ..report.claims import claim
from .fixed import because, listing, why_not_from, with_fields
from .recency import end_of_data, roughly

_MOST_ROWS = 30
_WIDTHS = {"why": 280}
_IN_TROUBLE = ("down", "page", "investigate")


def of_one(ctx: Context, window: Window, service: str) -> Result:
    end = end_of_data(ctx, window)
    sent = next(iter(activity.read(ctx, window, end, service)[0].values()), Activity())
    past = Examination(ctx, window, end).past_of(service)
    if not sent.total and not past.is_called:
        return listing(ctx, window, [], why_not_from(service, "Its first records have only just arrived. Ask again."))
    failed = next(iter(failures.read(ctx, window, end, service)[0]), Failures(service))
    findings = _findings(ctx, sent, failed, past, end)
    verdict = findings[0].verdict if findings else "ok"
    row = {
        "service": service,
        "verdict": verdict,
        "total": sent.total,
        "logs": sent.logs,
        "metrics": sent.metrics,
        "errors": sent.errors,
        "warnings": sent.warnings_or_worse - sent.errors,
        "peak_errors_per_minute": failed.peak,
        "last_error": failed.last_error,
        "spans": sent.spans,
        "failed_spans": sent.failed_spans,
        "p50_ms": rounded(sent.requests.p50_ms),
        "p95_ms": rounded(sent.requests.p95_ms),
        "last_seen": sent.last_seen,
        **failed.figures(),
    }
    notes = [f"{each.reason} {each.rule}".rstrip() for each in findings]
    is_timed_by_lines = past.is_timed and not sent.spans and failed.share_of == "requests"
    if is_timed_by_lines and has_bare_times(ctx, window, f"| where {service_is(service)}"):
        notes.append(
            "Its lines end in a number with no unit, which was taken for microseconds. If it is milliseconds, times "
            "here are 1000 times too short and slowness may not show. request_stats by=time gives the numbers."
        )
    notes += _closing_notes(ctx, window, end, verdict)
    return Result({"rows": [row]}, window, ctx.incomplete, notes)


def of_all(ctx: Context, window: Window) -> Result:
    """A row for each service, the worst first, with the reasons that decide its verdict."""
    nothing = because("The first records have only just arrived. Ask again.")
    end = end_of_data(ctx, window)
    services, has_more = activity.read(ctx, window, end)
    if not services:
        return listing(ctx, window, [], nothing)
    examination = Examination(ctx, window, end)
    failed = {each.service: each for each in failures.read(ctx, window, end)[0]}
    rows: list[Row] = []
    for name, sent in services.items():
        own = failed.get(name) or Failures(name)
        findings = _findings(ctx, sent, own, examination.past_of(name), end)
        verdict = findings[0].verdict if findings else "ok"
        why = " ".join(each.reason for each in findings if each.verdict == verdict and verdict != "ok")
        rows.append({"service": name, "verdict": verdict, "errors": sent.errors, **own.figures(), "why": why})
    rows.sort(key=lambda row: (WORST_FIRST.index(row["verdict"]), row["trend"] != "rising"))
    notes = ["For all of one service's figures and reasons, give service."]
    notes += _closing_notes(ctx, window, end, rows[0]["verdict"])
    result = listing(
        ctx, window, rows, nothing, _MOST_ROWS, has_more, "worst", notes, widths=_WIDTHS, for_others="give service"
    )
    verdicts = Counter(row["verdict"] for row in rows)
    return with_fields(result, verdicts=", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))


def _findings(ctx: Context, sent: Activity, failed: Failures, past: Past, end: int) -> list[Finding]:
    """The worst first."""
    findings = list(failed.findings)
    if not past.was_slow:
        findings += _of_latency(sent)
    findings += _of_past(past)
    findings += _of_gaps(ctx, sent, end, failed.share_of == "requests")
    if ctx.incomplete:  # what was not read may show that it goes on
        findings = [each._replace(verdict="unknown") if each.verdict == "recovered" else each for each in findings]
    return sorted(findings, key=lambda each: WORST_FIRST.index(each.verdict))


def _of_latency(sent: Activity) -> Iterator[Finding]:
    lately, earlier = sent.lately, sent.earlier
    for rank, now, before in (("p50", lately.p50_ms, earlier.p50_ms), ("p95", lately.p95_ms, earlier.p95_ms)):
        now, before = now or 0, before or 0
        if has_slowed(before * MILLISECOND, now * MILLISECOND, min(lately.spans, earlier.spans)):
            figures = f"its spans' {rank} is {now:.0f} ms in the last {describe_length(LATELY)}, from {before:.0f} ms"
            yield Finding("investigate", f"It has slowed: {figures}. See trace_find_slow.")
            return


def _of_past(past: Past) -> Iterator[Finding]:
    for verdict, change in past.troubles:
        until = f" to {whole_second(change.ended)}" if change.ended else " on"
        yield Finding(verdict, f"From {whole_second(change.began)}{until}, {claim(change)}.")
    if past.last_intervention:
        yield Finding("ok", f"At {whole_second(past.last_intervention.began)} {claim(past.last_intervention)}.")
    if not past.is_timed:
        advice = "If its lines state times, request_stats by=time gives them."
        yield Finding("ok", f"The time that its requests take was not judged, so slowness may not show. {advice}")


def _of_gaps(ctx: Context, sent: Activity, end: int, has_requests: bool) -> Iterator[Finding]:
    """What keeps the absence of errors from meaning health."""
    if sent.first_seen is None or sent.last_seen is None:
        yield Finding("ok", "It sends no telemetry, so it is judged by what its callers see.")
    elif has_fallen_silent(sent.total, sent.first_seen, sent.last_seen, end):
        cause = "it may be down, or its file may end there" if ctx.settings.source.embedded else "it may be down"
        yield Finding("silent", f"It sent nothing in the last {roughly(end - sent.last_seen)} of the data: {cause}.")
    if sent.total and not sent.spans and not sent.logs:
        yield Finding("unknown", "It sent only metrics, so failures would not show here.")
    elif 2 * sent.unlevelled > sent.logs:
        reason = f"{sent.unlevelled} of its {sent.logs} logs state no level, so their failures do not count."
        yield Finding("ok" if sent.spans or has_requests else "unknown", f"{reason} Read them with search_logs.")
    if ctx.incomplete:
        yield Finding("unknown", "A query did not finish, so errors may be missing.")


def _closing_notes(ctx: Context, window: Window, end: int, verdict: str) -> Iterator[str]:
    if verdict == "ok":
        yield "Nothing is worse than earlier in this window. What was slow or full throughout is not judged."
    elif verdict in _IN_TROUBLE:
        yield "The cause may lie in another service. To find it use `diagnose`."
    age = (ctx.now if window.all_data else min(window.until, ctx.now)) - end
    if age > SHORTEST_SILENCE:
        yield f"The files hold nothing about the last {roughly(age)}, so this verdict is about the past."
