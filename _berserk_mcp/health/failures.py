"""Error logs, failed requests and failed spans: how many, what share, which way they are going, and a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..changes.counts import Levels, Stretch, Trend, levels
from ..core.context import Context
from ..core.queries import IS_ERROR, IS_LOG, IS_SPAN, SERVICE, SPAN_FAILED, service_is, time_literal
from ..core.replies import Row
from ..core.results import Json, rounded
from ..core.windows import MINUTE, SECOND, Instant, Window, between, bucket_for, describe_length, whole_second
from ..core.wording import counted
from ..report.figures import duration
from ..telemetry.fields import IS_OTLP, IS_SERVED, NAMES_A_PATH, matches
from ..telemetry.queries import ACCESS_STATUS, SEPARATOR
from ..telemetry.rows import readings, service_of
from ..telemetry.servers import server_called

INVESTIGATE_PER_MINUTE, PAGE_PER_MINUTE = 10, 50
INVESTIGATE_SHARE, PAGE_SHARE = 0.05, 0.5
RATE_RULE = (
    f"Over {INVESTIGATE_PER_MINUTE} errors in a minute is 'investigate', and over {PAGE_PER_MINUTE} is 'page' "
    "unless they are steady noise."
)
SHARE_RULE = f"Over {PAGE_SHARE:.0%} of requests failing is 'page', and over {INVESTIGATE_SHARE:.0%} 'investigate'."
WORST_FIRST = ("down", "page", "investigate", "silent", "recovered", "some errors", "unknown", "ok")
BY_MINUTE = f"| summarize n = count(), newest = max(timestamp) by service = {SERVICE}, minute = bin(timestamp, 1m)"

_MOST_SERVICES = 100
_BUCKETS = 120
_LATELY, _FINE = 5 * MINUTE, 2 * SECOND  # however long the window, its end is seen in buckets this fine
_LEAST_FAILURES = 3  # fewer may be chance
_MANY = 20  # failures: enough to know their share well, and to wake someone for
_START_UP = 30 * SECOND  # at the start of the data, in which a process may be up and not yet at work
_MOSTLY_ERRORS = 0.25  # of a service's lines
_EVEN_PEAK = 2  # times the mean minute's errors, up to which the worst minute is no burst
_LEAST_RISE = 8  # events; one failed request may write several lines
_NOTICEABLE_SHARE = 0.02  # below this, failures that are no worse than before are a system's background


class Finding(NamedTuple):
    verdict: str  # one of WORST_FIRST
    reason: str
    rule: str = ""  # the limits that it was held to, and where to read on


class Bucket(NamedTuple):
    time: int
    logs: int
    errors: int
    spans: int
    failed_spans: int
    served: int  # spans that answer a request or a message
    failed_served: int
    logged: int  # lines that give an HTTP status
    failed_logged: int
    unanswered: int  # error lines that name a path and give no status
    otlp_errors: int

    @property
    def errors_once(self) -> int:
        """A program may write each line to its file and also send it, and twice a few would pass for a rise."""
        return max(self.otlp_errors, self.errors - self.otlp_errors)


# A client such as httpx logs `"HTTP/1.1 200 OK"` for a call that it made, which is no request that was served.
_QUOTES_A_REPLY = """tostring(body) contains '"HTTP/'"""
_COUNTED = {
    "logs": IS_LOG,
    "errors": IS_ERROR,
    "spans": IS_SPAN,
    "failed_spans": f"{IS_SPAN} and {SPAN_FAILED}",
    "served": IS_SERVED,
    "failed_served": f"{IS_SERVED} and {SPAN_FAILED}",
    "logged": matches("status", "^[1-5][0-9][0-9]$"),
    "failed_logged": matches("status", "^5[0-9][0-9]$"),
    "unanswered": f"{IS_ERROR} and isempty(status) and {NAMES_A_PATH}",
    "otlp_errors": f"{IS_ERROR} and {IS_OTLP}",
}


def read(ctx: Context, window: Window, end: int, service: str | None = None) -> tuple[list[Failures], bool]:
    """Those of one service, or of the services with the most, and whether others that have some were left out."""
    mine = f"| where {service_is(service)}" if service else ""
    start = ctx.covered(window).since
    step = bucket_for(between(start, end), _BUCKETS, SECOND)
    coarse, fine = (f"bin(timestamp, {describe_length(each)})" for each in (step, min(step, _FINE)))
    cells = f", '{SEPARATOR}', ".join(f"tostring({cell})" for cell in ("tolong(at)", *Bucket._fields[1:]))
    series = f"""
        {mine} | where {IS_LOG} or {IS_SPAN}
        | extend status = iff({IS_LOG} and not({_QUOTES_A_REPLY}), {ACCESS_STATUS}, '')
        | summarize at = min(timestamp), {", ".join(f"{name} = countif({test})" for name, test in _COUNTED.items())}
          by service = {SERVICE}, bucket = iff(timestamp >= {time_literal(max(0, end - _LATELY))}, {fine}, {coarse})
        | summarize failures = sum(errors + failed_spans + failed_logged), points = make_list(strcat({cells}))
          by service
        | sort by failures desc, service asc
    """
    peaks = f"""
        {mine} | where {IS_ERROR} {BY_MINUTE}
        | summarize errors = sum(n), arg_max(n, minute), last_error = max(newest) by service
        | project service, errors, peak = n, peak_minute = minute, last_error
        | sort by errors desc, service asc
    """
    counts, worst = ctx.queries(window, series, peaks, limit=_MOST_SERVICES)
    buckets = {
        service_of(row): [Bucket(time, *map(int, numbers)) for time, numbers in readings(row)] for row in counts.rows
    }
    minutes = {service_of(row): row for row in worst.rows}
    found = [Failures(name, buckets.get(name, ()), minutes.get(name), start, end) for name in {**buckets, **minutes}]
    return found, worst.truncated or (counts.truncated and all(row["failures"] for row in counts.rows))


class Failures:
    """One service's."""

    def __init__(
        self, service: str, buckets: Sequence[Bucket] = (), minutes: Row | None = None, start: int = 0, end: int = 0
    ) -> None:
        self.service, self._buckets, self._start, self._end = service, buckets, start, end
        minutes = minutes or {}
        self.errors: int = minutes.get("errors", 0)
        self.peak: int = minutes.get("peak", 0)  # error logs in the worst minute
        self.peak_minute: Instant | None = minutes.get("peak_minute")
        self.last_error: Instant | None = minutes.get("last_error")
        self._is_store = server_called(service) is not None
        self._spans = [Stretch(each.time, each.failed_spans, each.spans) for each in buckets if each.spans]
        self._lines = [Stretch(each.time, each.errors, each.logs) for each in buckets if each.logs]
        self._requests = [Stretch(each.time, each.failed_served, each.served) for each in buckets if each.served]
        self._requests = self._requests or _logged_requests(buckets)
        self.share_of = "requests" if self._requests else "logs" if self._lines else None

    @property
    def has_any(self) -> bool:
        return bool(self.errors or _whole(self._requests).events)

    @property
    def verdict(self) -> str:
        return min((each.verdict for each in self.findings), key=WORST_FIRST.index, default="ok")

    @property
    def precedence(self) -> tuple[int, int, int, str]:
        return WORST_FIRST.index(self.verdict), -self.peak, -self.errors, self.service

    def figures(self) -> Json:
        shares = self._requests or self._lines
        course = self._of_requests or self._of_errors
        courses = [each.trend for each in (self._of_requests, self._of_errors, self._of_spans) if each]
        trend = next((each for each in Trend if each in courses), Trend.STEADY)
        now = _whole([each for each in shares if not course or each.start >= course.now.start])
        return {
            "trend": trend.value,
            "error_share": rounded(_whole(shares).rate, 4) if shares else None,
            "error_share_now": rounded(now.rate, 4) if shares else None,
            "share_of": self.share_of,
        }

    @cached_property
    def findings(self) -> list[Finding]:
        requests = list(self._judge_share("requests", self._requests, self._of_requests))
        spans = list(self._judge_share("spans", self._spans, self._of_spans))
        said = {"ok", *(each.verdict for each in requests)} if requests else set()
        return [*self._judge_logs(), *requests, *(finding for finding in spans if finding.verdict not in said)]

    @cached_property
    def _of_requests(self) -> Levels | None:
        return _course(self._requests)

    @cached_property
    def _of_spans(self) -> Levels | None:
        return _course(self._spans)

    @cached_property
    def _of_errors(self) -> Levels | None:
        """Error logs in time. Time after the last record shows no recovery, since the service may be dead."""
        if not self._buckets:
            return None
        times = [each.time for each in self._buckets]
        # A store logs nothing while all is well, and so a last line that is no error speaks for the time after it.
        last = self._end if self._is_store and not self._buckets[-1].errors else times[-1]
        usual = max(SECOND, min((later - earlier for earlier, later in zip(times, times[1:])), default=0))
        stretches = []
        if self._is_store and times[0] > self._start:
            stretches.append(Stretch(self._start, 0, times[0] - self._start))
        for bucket, following in zip(self._buckets, [*times[1:], max(last, times[-1] + usual)]):
            stretches.append(Stretch(bucket.time, bucket.errors_once, max(1, following - bucket.time)))
        course = _course(stretches)
        if course and course.usual and self._is_start_up(course.usual, stretches):
            return _course([each for each in stretches if each.start >= _end_of(course.usual)])
        return course

    def _is_start_up(self, calm: Stretch, stretches: Sequence[Stretch]) -> bool:
        """Whether the only calm is the moment before the first requests, which shows nothing of what is usual."""
        is_brief = calm.exposure <= min(_START_UP, _whole(stretches).exposure / 5)
        work = sum(each.logs + each.served for each in self._buckets if each.time < _end_of(calm))
        return calm.start == stretches[0].start and is_brief and work < _MANY

    def _judge_logs(self) -> Iterator[Finding]:
        if not self.errors:
            return
        course, verdict = self._of_errors, rate_verdict(self.peak)
        reason = f"{counted(self.errors, 'error log')}, {self.peak} in the worst minute."
        if self._logs_mostly_errors():
            share = _whole(self._lines).rate
            reason += f" They are {share:.0%} of its logs, and over {_MOSTLY_ERRORS:.0%} is 'investigate'."
            verdict = "investigate" if verdict == "ok" else verdict
        if verdict != "ok" and self._requests and not _whole(self._requests).events:
            reason += " None of its requests failed."
        if verdict == "page" and self._is_steady_noise():
            reason += " They came at one rate throughout while its work went well, which is no reason to page."
            verdict = "investigate"
        if verdict == "ok" and course and _has_risen(course):
            verdict = "investigate"
        if course and verdict != "ok" and course.trend is Trend.RECOVERED:
            reason += f" That was '{verdict}'. For the last {duration(self._end - course.now.start)} they are as usual."
            verdict = "recovered"
        elif course and self._is_worth_telling(course.trend):
            now, then = (f"{each.rate * MINUTE:.1f}" for each in (course.now, _compared_with(course)))
            since = whole_second(course.now.start)
            reason += f" They are {course.trend.value}: {now} a minute since {since}, from {then}."
        elif verdict == "ok":
            work = _whole(self._requests or self._lines).exposure
            is_many = not self._is_store and self.errors > INVESTIGATE_SHARE * work
            verdict = "some errors" if is_many else "ok"
        yield Finding(verdict, reason, f"{RATE_RULE} Read them with sre_top_error_messages.")

    def _logs_mostly_errors(self) -> bool:
        """With no requests to count, its lines stand in for them, unless it logs nothing but errors."""
        is_most = _MOSTLY_ERRORS < _whole(self._lines).rate < 1
        return is_most and self.errors >= _MANY and not (self._requests or self._is_store)

    def _is_steady_noise(self) -> bool:
        """An outage that began before the window is steady too, so the service must also be seen to do its work."""
        course = self._of_errors
        if not course or course.trend is not Trend.STEADY:
            return False
        length = self._buckets[-1].time - self._buckets[0].time
        if length < MINUTE or self.peak > _EVEN_PEAK * self.errors * MINUTE / length:
            return False
        if not self._requests:
            return _whole(self._lines).rate <= _NOTICEABLE_SHARE
        requests = _whole(self._requests)
        is_worse = self._of_requests is not None and self._of_requests.trend is Trend.RISING
        return requests.exposure >= _MANY and requests.rate <= INVESTIGATE_SHARE and not is_worse

    def _is_worth_telling(self, of_errors: Trend) -> bool:
        """An outage often opens with a burst, as all that waited fails at once. Fewer lines after it are no relief."""
        is_worse = self._of_requests is not None and self._of_requests.trend is Trend.RISING
        return of_errors is Trend.RISING or (of_errors is Trend.FALLING and not is_worse)

    def _judge_share(self, what: str, buckets: Sequence[Stretch], course: Levels | None) -> Iterator[Finding]:
        if not course:
            return
        whole = _whole(buckets)
        reason = f"{whole.rate:.1%} of its {counted(round(whole.exposure), what[:-1])} failed"
        rule = SHARE_RULE if what == "requests" else f"Over {INVESTIGATE_SHARE:.0%} of spans is 'investigate'."
        now = f"{course.now.rate:.1%} since {whole_second(course.now.start)}"

        def judged(stretch: Stretch) -> str:
            if what == "requests" and stretch.rate > PAGE_SHARE and stretch.events >= _MANY:
                return "page"
            is_high = stretch.rate > INVESTIGATE_SHARE and stretch.events >= _LEAST_FAILURES
            return "investigate" if is_high or _has_risen(course) else "ok"

        if course.trend is Trend.RECOVERED and judged(course.worst) != "ok" and course.now.rate <= INVESTIGATE_SHARE:
            yield Finding("recovered", f"{reason}: {course.worst.rate:.1%} at the worst, and {now}.")
            return
        if course.trend is not Trend.STEADY:
            way = "rising" if course.trend is Trend.RISING else "falling"
            then = _compared_with(course).rate
            reason += f", and that is {way}: {now}, from {then:.1%}"
        verdict = min(judged(course.now), judged(whole), key=WORST_FIRST.index)
        if verdict == "ok" and whole.rate > (_NOTICEABLE_SHARE if whole.events >= _MANY else INVESTIGATE_SHARE):
            verdict = "some errors"
        yield Finding(verdict, f"{reason}.", rule)


def _logged_requests(buckets: Sequence[Bucket]) -> list[Stretch]:
    """Empty unless the lines with a status stand for all requests, those that failed and those that did not."""
    logged = [Stretch(each.time, each.failed_logged, each.logged) for each in buckets if each.logged]
    whole = _whole(logged)
    only_failures = whole.rate == 1 and whole.exposure < sum(each.logs for each in buckets)
    only_successes = not whole.events and any(each.unanswered for each in buckets)
    return [] if only_failures or only_successes else logged


def rate_verdict(peak_per_minute: int) -> str:
    if peak_per_minute > PAGE_PER_MINUTE:
        return "page"
    return "investigate" if peak_per_minute > INVESTIGATE_PER_MINUTE else "ok"


def _whole(buckets: Sequence[Stretch]) -> Stretch:
    return Stretch(0, sum(each.events for each in buckets), sum(each.exposure for each in buckets) or 1)


def _end_of(time: Stretch) -> int:
    """As a whole number, since a float cannot hold a time to the nanosecond."""
    return time.start + round(time.exposure)


def _course(buckets: Sequence[Stretch]) -> Levels | None:
    return levels(buckets) if any(each.events for each in buckets) else None


def _has_risen(course: Levels) -> bool:
    """Whether it is, or was, clearly above the service's own past."""
    high = course.now if course.trend is Trend.RISING else course.worst
    return course.trend is not Trend.STEADY and course.usual is not None and high.events >= _LEAST_RISE


def _compared_with(course: Levels) -> Stretch:
    return course.usual if course.trend is Trend.RISING and course.usual else course.worst
