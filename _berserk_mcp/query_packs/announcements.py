"""Telling Discord how jobs ended and which queries changed. What did not arrive is kept for the next run."""

from __future__ import annotations

from collections.abc import Callable

from ..core.context import Context
from ..core.results import Json
from ..core.stores import JsonStore
from ..discord import Channel, channel, verbatim
from ..web import WebError
from . import jobs
from .saved import amendments_store

_JOB_STATES = {
    jobs.DONE: "✅ Done",
    jobs.NEEDS_HUMAN: "❌ Needs a person",
    jobs.PENDING: "⏳ Failed, will be tried again",
}
_ACTIONS = {"created": "✨ Created", "updated": "✏️ Updated", "generated": "🤖 Generated"}


def announce(ctx: Context, detection_failure: str | None) -> None:
    """Nothing is sent unless something happened. A failure raises WebError or StoreError."""
    destination = channel(ctx.settings)
    if not destination:
        return
    with jobs.claim(ctx.settings, "announcements") as ours:
        if not ours:  # another worker is posting the same news
            return
        queue, log = jobs.queue_store(ctx.settings), amendments_store(ctx.settings)
        place = f" ({verbatim(ctx, ctx.services.runner.label)})" if ctx.settings.profiles else ""
        try:
            if detection_failure:
                list(destination.send(ctx, [f"❌ Detection failed{place}: {verbatim(ctx, detection_failure, 500)}"]))
            ended = [(job, _job_line(ctx, job)) for job in queue.read() if job.get("unannounced")]
            heading = f"**Discovery jobs**{place}"
            _deliver(ctx, destination, heading, ended, queue, _mark_announced)
            changes = [(change, _change_line(ctx, change)) for change in log.read()]
            _deliver(ctx, destination, "**Saved queries**", changes, log, list.remove)
        except WebError as error:
            raise WebError(
                f"Cannot post to {destination.endpoint.name}: {error}. The news is kept for the next run."
            ) from None


def _deliver(
    ctx: Context,
    destination: Channel,
    heading: str,
    news: list[tuple[Json, str]],
    store: JsonStore,
    clear: Callable[[list[Json], Json], None],
) -> None:
    """Clear the records message by message. Others write to the store meanwhile, so each is looked up again."""
    if not news:
        return
    cleared = 0
    for lines_sent in destination.send(ctx, [heading, *(line for _, line in news)]):
        arrived = max(0, lines_sent - 1)  # the heading is no record
        with store.edit() as held:
            for record, _ in news[cleared:arrived]:
                if record in held:
                    clear(held, record)
        cleared = arrived


def _mark_announced(queue: list[Json], job: Json) -> None:
    del queue[queue.index(job)]["unannounced"]


def _job_line(ctx: Context, job: Json) -> str:
    state = _JOB_STATES.get(job["status"], "Ended")
    return f"{state}: {verbatim(ctx, job['source'])} {verbatim(ctx, jobs.outcome_text(job), 500)}"


def _change_line(ctx: Context, change: Json) -> str:
    action, lane = _ACTIONS.get(change["action"], "Changed"), verbatim(ctx, change.get("role") or "all")
    return f"{action} {verbatim(ctx, change['name'])} by lane {lane}: {verbatim(ctx, change.get('description') or '')}"
