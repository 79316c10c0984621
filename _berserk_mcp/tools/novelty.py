"""What is unusual against the past: bursts of logs, and services that were not there before."""

from __future__ import annotations

from ..core.context import Context
from ..core.queries import IS_LOG, SERVICE, time_literal
from ..core.replies import Row
from ..core.results import Result
from ..core.sources import MOST_SERVICES, services_in
from ..core.tools import tool
from ..core.windows import DAY, HOUR, MINUTE, Instant, Window, between
from .fixed import because, listing

SPIKE_RATIO = 3
_LEAST_EXCESS = 10  # lines a minute: from 1 to 4 is chance
_LEAST_MINUTES = 5
# A longer unfiltered scan timed out on a small cluster.
_LOOK_BACK = 3 * DAY


@tool(
    "Log spikes",
    "Which services log far MORE THAN USUAL: each one's busiest minute against its own baseline.",
    "soc",
    since="1h",
)
def soc_log_spike(ctx: Context, window: Window) -> Result:
    # The hour before counts towards the baseline, so a burst that fills a short window still stands out.
    pipeline = f"""
        | where {IS_LOG}
        | summarize n = count(), hits = countif(timestamp >= {time_literal(window.since)})
            by service = {SERVICE}, minute = bin(timestamp, 1m)
        | summarize total = sum(n), active = count(), median = percentile(n, 50), low = percentile(n, 25),
            earliest = min(minute), latest = max(minute), arg_max(hits, minute) by service
        | sort by hits desc
    """
    table = ctx.query(pipeline, between(window.since - HOUR, window.until), MOST_SERVICES)
    recorded = max((row["latest"] for row in table.rows), default=0) - min(
        (row["earliest"] for row in table.rows), default=0
    )
    rows = [_spike(row, recorded // MINUTE + 1) for row in table.rows if row["hits"]]
    rows.sort(key=lambda row: (row["verdict"] != "spike", -row["ratio"], -row["hits"], row["service"]))
    spikes = sum(row["verdict"] == "spike" for row in rows)
    notes = [
        f"{spikes} of {len(rows)} services spiked. baseline is the service's usual lines a minute, over the window and "
        f"the hour before. A spike is over {SPIKE_RATIO} times that, and {_LEAST_EXCESS} or more lines above it."
    ]
    notes += ["Read a spike's minute with search_logs."] * bool(spikes)
    missing = because("No logs arrived in this window.")
    return listing(ctx, window, rows, missing, 60, table.truncated, "most unusual", notes)


def _spike(row: Row, minutes: int) -> Row:
    if 2 * row["active"] > minutes:
        baseline = row["median"]
    elif row["active"] >= _LEAST_MINUTES and 2 * (row["latest"] - row["earliest"]) >= minutes * MINUTE:
        baseline = row["low"]  # it logs now and then throughout, like a cron job, so its idle minutes do not count
    else:
        baseline = (row["total"] - row["hits"]) / max(1, minutes - 1)
    ratio = row["hits"] / max(1, baseline)
    verdict = "spike" if ratio > SPIKE_RATIO and row["hits"] >= baseline + _LEAST_EXCESS else "normal"
    return {
        **{name: row[name] for name in ("service", "minute", "hits")},
        "baseline": round(baseline, 1),
        "ratio": round(ratio, 1),
        "verdict": verdict if minutes >= _LEAST_MINUTES else "unknown: under 5 minutes of data",
    }


@tool(
    "New services",
    "Services that appear in the window and were NOT SEEN BEFORE it. For all use list_services.",
    "soc",
    since="24h",
)
def soc_new_services(ctx: Context, window: Window) -> Result:
    pipeline = f"""
        | summarize first_seen = min(timestamp), last_seen = max(timestamp), events = count() by service = {SERVICE}
        | where isnotempty(service)
        | sort by first_seen desc, service asc
    """
    table = ctx.query(pipeline, window, MOST_SERVICES)
    if not table.rows:
        return listing(
            ctx, window, [], because("Nothing in this window has a service.name."), truncated=table.truncated
        )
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
        settled = between(earliest + max(5 * MINUTE, (latest - earliest) // 10), latest).since
        rows = [row for row in table.rows if row["first_seen"] > settled]
        basis = (
            f"No data precedes this window, so what was there before is unknown. New here means first seen after "
            f"{settled}, once the data was under way. Give a later since for a real baseline."
        )
    none = f"None of the {len(table.rows)} services is new. {basis}"
    return listing(ctx, window, rows, lambda *_: none, 40, table.truncated, "newest", [basis])


TOOLS = (soc_log_spike, soc_new_services)
