"""What comes after the cause: who is hit, what else went wrong, whether it happened before, and what was asked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from ..changes.recurrence import rhythm
from ..core.context import Context
from ..core.results import Json
from ..core.windows import HOUR, SECOND, whole_second
from ..core.wording import counted, first_few
from ..investigation.history import precedents
from ..investigation.model import Factor, Route
from ..root_cause.evidence import reasons_to_show
from ..root_cause.history import OWN_RUN_UP
from ..root_cause.impact import Impact, measure, trouble_of
from ..root_cause.run import Diagnosis
from .claims import claim
from .figures import excerpt

_MOST_ROUTES, _MOST_FACTORS, _MOST_PRECEDENTS = 4, 3, 5
_SAME_TIME = HOUR  # a stored investigation and an episode in the data this close are one incident


class ShownImpact(NamedTuple):
    """Redacted, and cut to what an answer has room for."""

    summary: str
    requests: int
    failed: int
    slow: int
    routes: list[Route]
    common: list[Factor]

    def fields(self) -> Json:
        routes, common = [each._asdict() for each in self.routes], [each._asdict() for each in self.common]
        return {**self._asdict(), "routes": routes, "common": common}


def impact(ctx: Context, diagnosis: Diagnosis) -> ShownImpact | None:
    found = measure(ctx, diagnosis.system, trouble_of(diagnosis.verdict, diagnosis.ended or diagnosis.window.until))
    if found is None:
        return None
    failed, slow = sum(each.failed for each in found.routes), sum(each.slow for each in found.routes)
    routes = [each._replace(route=excerpt(each.route, 80)) for each in found.routes[:_MOST_ROUTES]]
    common = [_shown_factor(ctx, each) for each in found.common[:_MOST_FACTORS]]
    summary = " ".join(_impact_sentences(found, failed, slow, common))
    return ShownImpact(summary, found.requests, failed, slow, routes, common)


def _shown_factor(ctx: Context, factor: Factor) -> Factor:
    value = ctx.redact(f"{factor.field}={factor.value}").partition("=")[2]  # the field's name may mark it a secret
    return Factor(factor.field, excerpt(value, 60), round(factor.share_inside, 2), round(factor.share_outside, 2))


def _impact_sentences(found: Impact, failed: int, slow: int, common: list[Factor]) -> Iterator[str]:
    out_of = f"of {counted(found.requests, 'request')}"
    if not found.routes:
        yield f"None {out_of} failed or was slow."
        return
    outcomes = [f"{count:,} {what}" for count, what in ((failed, "failed"), (slow, "were slow")) if count]
    routes = first_few([excerpt(each.route or each.service, 40) for each in found.routes], 2)
    yield f"Out {out_of}, {' and '.join(outcomes)} ({(failed + slow) / found.requests:.0%}), on {routes}."
    if common:
        each = common[0]
        shares = f"{each.share_inside:.0%} have {each.field}={each.value}, against {each.share_outside:.0%} of the rest"
        yield f"Of those, {shares}."


def other_incidents(diagnosis: Diagnosis) -> list[Json]:
    return [
        {
            "onset": whole_second(verdict.onset),
            "service": verdict.candidates[0].component,
            "summary": excerpt(claim(reasons_to_show(verdict.candidates[0], 1)[0].change), 160),
        }
        for verdict in sorted(diagnosis.others, key=lambda verdict: -verdict.onset)
    ]


def history(ctx: Context, diagnosis: Diagnosis, in_the_data: Sequence[int]) -> Json:
    """`seen_before`, newest first, and `recurs`."""
    first, onset = diagnosis.first, diagnosis.verdict.onset
    stored = precedents(ctx, first.component, first.cause, onset - OWN_RUN_UP, ctx.services.runner.label)
    seen: list[Json] = [
        {
            "time": each.time,
            "session_id": each.session_id,
            "resolution": each.resolution and excerpt(each.resolution, 200),
        }
        for each in stored
    ]
    seen += [{"time": whole_second(t)} for t in in_the_data if all(abs(t - each.time) > _SAME_TIME for each in stored)]
    seen.sort(key=lambda each: -each["time"])
    return {"seen_before": seen[:_MOST_PRECEDENTS], "recurs": rhythm([*in_the_data, onset])}


def history_sentence(fields: Json) -> str:
    seen = fields["seen_before"]
    if not seen:
        return ""
    how_often = f"It comes {fields['recurs']} at about this time" if fields["recurs"] else "It has happened before"
    resolution = next((each["resolution"] for each in seen if each.get("resolution")), "")
    last = f"{how_often}, last on {str(seen[0]['time'])[:10]}."
    return f'{last} It was resolved by: "{resolution}"' if resolution else last


def understood(diagnosis: Diagnosis) -> str:
    """What was taken from the question, so that a misreading shows."""
    parts = [f"the service {diagnosis.focus}"] if diagnosis.focus_is_read else []
    if read := diagnosis.understood:
        since, until = (_on_the_wall(time, read.zone) for time in read.period)
        when = f"{since} to {until}" if read.times.at is None else f"around {_on_the_wall(read.times.at, read.zone)}"
        parts.append(f"the time {when} {read.zone}")
    return f"Read from the question: {' and '.join(parts)}." if parts else ""


def _on_the_wall(time: int, zone: timezone) -> str:
    return f"{datetime.fromtimestamp(time // SECOND, zone):%Y-%m-%d %H:%M}"
