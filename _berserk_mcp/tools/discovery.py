"""Finding sources that have no queries yet, and queueing them for the parser factory."""

from __future__ import annotations

from ..core.context import Context
from ..core.errors import ToolError, shown
from ..core.results import Result
from ..core.settings import ROLES
from ..core.tools import READS_OWN_FILES, WRITES, WRITES_OWN_FILES_ONCE, Param, tool
from ..core.windows import DAY, HOUR, Window

SUBJECT_PARAMS = (
    Param("service", "Exact name; give this or metric"),
    Param("metric"),
    Param("role_hint", "Lane that the queries are for", choices=ROLES),
)


@tool(
    "Request discovery",
    "QUEUE a service or metric that no tool or saved query covers, so that queries get written for it later.",
    "discovery",
    [*SUBJECT_PARAMS, Param("requested_by", default="manual")],
    since="1h",
    annotations=WRITES_OWN_FILES_ONCE,
    doctor_calls={"service": {"service": "<service>"}, "metric": {"metric": "<metric>"}},
)
def request_discovery(
    ctx: Context, window: Window, service: str | None, metric: str | None, role_hint: str | None, requested_by: str
) -> Result:
    from ..query_packs import jobs, saved, subjects

    subject = subjects.chosen(service, metric)
    if not ctx.query(f"| where {subject.scope} | take 1 | project timestamp", window).rows:
        raise ToolError(f"Not queued. {subjects.explain_absence(ctx, window, subject)}")
    with jobs.queue_store(ctx.settings).edit() as queue:
        waiting = jobs.pending(queue, subject)
        if not waiting:
            job = jobs.enqueue(ctx, queue, subject, ctx.redact(requested_by)[:100], role_hint or "")
            if job is None:
                raise ToolError(f"Not queued: {jobs.MOST_JOBS} jobs are pending, the limit. Call run_discovery_worker.")
            if (age := ctx.now - window.since) > DAY and not window.all_data:  # or the worker would not find it
                job["since"] = saved.since_text(age + -age % HOUR)
    said = f"The {subject.kind} {shown(subject.name)} {'was queued already' if waiting else 'is queued'}."
    fields = {"message": said, "queued": not waiting, "pending_jobs": len(jobs.pending(queue))}
    return Result(fields, window, notes=["A worker will write its queries. To do that now, call run_discovery_worker."])


@tool(
    "Discovery jobs",
    "The discovery jobs: pending, done, or needing a person.",
    "discovery",
    annotations=READS_OWN_FILES,
)
def discovery_status(ctx: Context) -> Result:
    from ..query_packs import jobs

    queue = jobs.queue_store(ctx.settings).read()
    groups = {status: [job for job in queue if job["status"] == status] for status in (jobs.NEEDS_HUMAN, jobs.PENDING)}
    finished = [job for job in reversed(queue) if job["status"] not in groups]
    columns = ("source", "kind", "status", "role_hint", "requested_by", "ts")
    rows = [
        {**{column: job.get(column) for column in columns}, "outcome": jobs.outcome_text(job)}
        for job in (*groups[jobs.NEEDS_HUMAN], *groups[jobs.PENDING], *finished)
    ]
    stuck, waiting = map(len, groups.values())
    notes = [] if rows else ["There are no jobs. Add one with request_discovery."]
    if waiting:
        notes.append("run_discovery_worker takes the pending ones.")
    if stuck:
        notes.append(jobs.HOW_TO_RETRY)
    message = f"Pending: {waiting}. Needing a person: {stuck}. Done: {len(finished)}."
    return Result({"message": message, "rows": rows}, notes=notes, widths={"outcome": 400})


@tool(
    "Detect new sources",
    "Services and metrics that are not in the STORED baseline, which it updates. The first call only records it. "
    "For a window use soc_new_services.",
    "discovery",
    [
        Param("auto_queue", "Queue new services for discovery", "boolean", default=False),
        Param("check_drift", "Also find new keys on known services", "boolean", default=False),
    ],
    since="24h",
    annotations=WRITES,
    doctor_calls={"": {"check_drift": True}},
)
def detect_new_sources(ctx: Context, window: Window, auto_queue: bool, check_drift: bool) -> Result:
    from ..query_packs.baseline import detect

    found = detect(ctx, window, auto_queue, check_drift)
    if any(row["action"] == "queued" for row in found.fields["rows"]):
        return found._replace(notes=[*found.notes, "run_discovery_worker writes queries for the queued ones."])
    return found


TOOLS = (request_discovery, discovery_status, detect_new_sources)
