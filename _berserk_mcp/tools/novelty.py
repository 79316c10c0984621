"""What is unusual against the past: bursts of logs, and services that were not there before."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import IS_LOG, SERVICE, time_literal
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import MOST_SERVICES, services_in
from ..core.tools import tool
from ..core.windows import DAY, HOUR, MINUTE, Instant, Window, between
from .fixed import because, listing, pick

_MEANINGS = {
    "sustained rise": "'sustained rise': it stays far above the hour before the window, whose peak is its baseline.",
    "no baseline": "'no baseline': it logged steadily for a while and at no other time. It is new, or this is a burst.",
}
# A longer unfiltered scan can time out on a small cluster.
_LOOK_BACK = 3 * DAY


@tool(
    "Log spikes",
    "Which services log far MORE THAN USUAL: each one's busiest minute against its own baseline.",
    "soc",
    since="1h",
)
def soc_log_spike(ctx: Context, window: Window) -> Result:
    from ..changes.counts import SPIKE_RATIO

    # The hour before counts towards the baseline, so a burst that fills a short window still stands out.
    pipeline = f"""
        | where {IS_LOG}
        | summarize n = count(), hits = countif(timestamp >= {time_literal(window.since)})
            by service = {SERVICE}, minute = bin(timestamp, 1m)
        | summarize total = sum(n), active = count(), median = percentile(n, 50), low = percentile(n, 10),
            peak_before = max(n - hits),
            earliest = min(minute), latest = max(minute), arg_max(hits, minute) by service
        | sort by hits desc
    """
    table = ctx.query(pipeline, between(window.since - HOUR, window.until), MOST_SERVICES)
    minutes = [row[end] for row in table.rows for end in ("earliest", "latest")]
    recorded = (max(minutes, default=0) - min(minutes, default=0)) // MINUTE + 1
    rows = [_spike(row, recorded, window) for row in table.rows if row["hits"]]
    rows.sort(
        key=lambda row: (
            row["verdict"] != "spike",
            row["verdict"] == "normal",
            -row["ratio"],
            -row["hits"],
            row["service"],
        )
    )
    spikes = sum(row["verdict"] in ("spike", "sustained rise") for row in rows)
    notes = [
        f"{spikes} of {len(rows)} services spiked. baseline is the service's usual lines a minute, over the window and "
        f"the hour before. A spike is {SPIKE_RATIO} or more times that, and too far above it for chance."
    ]
    notes += [meaning for verdict, meaning in _MEANINGS.items() if any(row["verdict"] == verdict for row in rows)]
    if spikes:
        notes.append("Read a spike's minute with search_logs.")
    missing = because("No logs arrived in this window.")
    return listing(ctx, window, rows, missing, limit=60, truncated=table.truncated, kept="most unusual", notes=notes)


def _spike(row: Row, recorded: int, window: Window) -> Row:
    """`recorded` is how many minutes all the logs span."""
    from ..changes.counts import FEWEST_MINUTES, Minutes, Volume, volume

    own = Minutes(
        first=row["earliest"],
        last=row["latest"],
        active=row["active"],
        lines=row["total"],
        low=row["low"],
        median=row["median"],
        peak=row["hits"],
        peak_before=row["peak_before"],
    )
    judged, baseline = volume(own, recorded, window.since)
    verdict = {
        Volume.SPIKE: "spike",
        Volume.SUSTAINED: "sustained rise",
        Volume.UNPRECEDENTED: "no baseline",
        Volume.NORMAL: "normal",
        Volume.UNKNOWN: f"unknown: under {FEWEST_MINUTES} minutes of data",
    }[judged]
    figures = {"baseline": round(baseline, 1), "ratio": round(row["hits"] / max(1, baseline), 1)}
    return {**pick(row, "service", "minute", "hits"), **figures, "verdict": verdict}


@tool(
    "New services",
    "Services that appear in the window and were NOT SEEN BEFORE it. For all use list_services. "
    "Against a stored baseline use detect_new_sources.",
    "soc",
    since="24h",
)
def soc_new_services(ctx: Context, window: Window) -> Result:
    from ..changes.counts import under_way

    pipeline = f"""
        | summarize first_seen = min(timestamp), last_seen = max(timestamp), events = count() by service = {SERVICE}
        | where isnotempty(service)
        | sort by first_seen desc, service asc
    """
    table = ctx.query(pipeline, window, MOST_SERVICES)
    if not table.rows:
        return listing(ctx, window, [], because("Nothing in this window has a service.name."))
    extent = ctx.extent()
    start = extent.since if extent else window.since - max(_LOOK_BACK, window.length)
    known: set[str] = set()
    # The hour before settles nearly every service, and spares the long scan.
    for since, until in ((window.since - HOUR, window.since), (start, window.since - HOUR)):
        if max(start, since) < until and any(row["service"] not in known for row in table.rows):
            known.update(services_in(ctx, between(max(start, since), until)))
    if known:
        rows = [row for row in table.rows if row["service"] not in known]
        basis = f"New means absent from {Instant(start)} until the window began."
    else:
        earliest, latest = table.rows[-1]["first_seen"], max(row["last_seen"] for row in table.rows)
        settled = between(under_way(earliest, latest), latest).since
        rows = [row for row in table.rows if row["first_seen"] > settled]
        basis = (
            f"No data precedes this window, so what was there before is unknown. New here means first seen after "
            f"{settled}, once the data was under way. Give a later since for a real baseline."
        )
    none = f"None of the {len(table.rows)} services is new. {basis}"
    return listing(
        ctx, window, rows, lambda *_: none, limit=40, truncated=table.truncated, kept="newest", notes=[basis]
    )


TOOLS = (soc_log_spike, soc_new_services)
