"""New sources in, verified packs of saved queries out; and the worker pass that does this for the queue.

The server imports this module at every start, so the parts that do the work are imported where they are used.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from _berserk_mcp.core.context import Context
from _berserk_mcp.core.errors import ArgumentError, ToolError, shown
from _berserk_mcp.core.results import Json, Result
from _berserk_mcp.core.tools import READS_OWN_FILES, WRITES, Param, tool
from _berserk_mcp.core.windows import Window
from _berserk_mcp.tools.discovery import SUBJECT_PARAMS

if TYPE_CHECKING:
    from _berserk_mcp.llm.providers import Provider
    from _berserk_mcp.query_packs.profiles import Profile
    from _berserk_mcp.query_packs.subjects import Subject
    from _berserk_mcp.query_packs.verifier import Pack

__all__: list[str] = []  # what berserk_mcp takes from here is in the package's private types

_LOOK_BACK = "24h"
_ATTEMPTS = 5  # for each provider
_MOST_JOBS = 5  # a pass
_MOST_ERRORS, _LONGEST_ERROR = 8, 400  # in a report


def _pack_from_model(ctx: Context, window: Window, profile: Profile, role: str, provider: Provider) -> Pack:
    """Ask, run what comes back, and return the faults to the model until enough queries have passed."""
    from _berserk_mcp.query_packs import prompts
    from _berserk_mcp.query_packs.verifier import LEAST_QUERIES, Pack, Verifier
    from _berserk_mcp.web import WebError

    verifier, request = Verifier(ctx, window, profile.subject), prompts.request(ctx, profile, role)
    messages, attempts = [request], 0
    problems: list[str] = []
    while attempts < _ATTEMPTS and len(verifier.kept) < LEAST_QUERIES:
        attempts += 1
        try:
            reply = provider.chat(ctx, prompts.SYSTEM, messages)
        except WebError as error:
            problems.append(str(error))
            break
        proposals, problems = prompts.proposals(reply)
        problems += verifier.consider(proposals)
        messages = [request, *prompts.repair(ctx, reply, problems, len(verifier.kept))]
    if not verifier.kept and not problems:
        problems = ["The reply held no queries."]
    return Pack(provider.name, provider.model, attempts, verifier.kept, problems)


def _pack_from_templates(ctx: Context, window: Window, profile: Profile, role: str) -> Pack:
    from _berserk_mcp.query_packs.templates import built_in_pack
    from _berserk_mcp.query_packs.verifier import Pack, Verifier

    verifier = Verifier(ctx, window, profile.subject)
    problems = verifier.consider(built_in_pack(profile, role, ctx.settings.table))
    return Pack("templates", "built-in", 1, verifier.kept, problems)


def _make_pack(ctx: Context, window: Window, profile: Profile, role: str) -> Pack:
    """The first pack with a verified query, or else the last failure. It has the problems met on the way to it."""
    from _berserk_mcp.llm.ladder import providers

    writers = [partial(_pack_from_model, provider=provider) for provider in providers(ctx.settings)]
    problems: list[str] = []
    for write in writers or [partial(_pack_from_templates)]:
        pack = write(ctx, window, profile, role)
        problems += [ctx.redact(f"{pack.provider}: {problem}")[:_LONGEST_ERROR] for problem in pack.problems]
        if pack.queries:
            break
    return pack._replace(problems=problems[-_MOST_ERRORS:])


def _generate(ctx: Context, window: Window, subject: Subject, role_hint: str | None) -> tuple[str, Json]:
    """Profile, write, verify and save. Gives a job's status and report; a ToolError means that it may work later."""
    from _berserk_mcp.query_packs import baseline, jobs, profiles, saved, subjects
    from _berserk_mcp.query_packs.records import stamp
    from _berserk_mcp.query_packs.verifier import LEAST_QUERIES

    for store in (saved.saved_store, saved.amendments_store):  # a damaged one should not cost a model's time
        store(ctx.settings).read()
    ctx.progress(f"Profiling {subject.name}")
    profile = profiles.take_profile(ctx, window, subject)
    if profile is None:
        return jobs.NEEDS_HUMAN, {"reason": subjects.explain_absence(ctx, window, subject), "last_errors": []}
    roles = [role_hint] if role_hint else saved.lane_roles(ctx.settings)
    pack = _make_pack(ctx, window, profile, role_hint or ctx.settings.role)
    if not pack.queries:
        reason = "No usable query was written. Fix the errors and try again, or write one with save_query."
        return jobs.NEEDS_HUMAN, {"reason": reason, "last_errors": pack.problems}
    ctx.cancellation.check()
    author = {"provider": pack.provider, "model": pack.model}
    try:
        names = saved.save_generated(ctx, pack.queries, roles, {**author, "ts": stamp(ctx), "job_source": subject.name})
    except saved.StoreFull as error:
        return jobs.NEEDS_HUMAN, {"reason": str(error), "last_errors": []}
    warnings = list(pack.problems)
    if len(names) < LEAST_QUERIES:
        warnings.append("Only one query passed verification.")
    try:
        profiles.record_profile(ctx, profile, names)
        baseline.accept(ctx, profile)
    except ToolError as error:  # the pack is saved, so the job is done all the same
        warnings.append(str(error))
    return jobs.DONE, {**author, "attempts": pack.attempts, "queries_saved": names, "warnings": warnings}


def _work_on(ctx: Context, job: Json) -> Json:
    """Run a job that this caller has claimed, and record how it ended."""
    from _berserk_mcp.core.settings import ROLES
    from _berserk_mcp.query_packs import jobs

    subject, hint = jobs.subject_of(job), (job.get("role_hint") or "").lower()
    try:
        window = ctx.window(None if ctx.settings.source.embedded else job.get("since"), None, _LOOK_BACK)
        # The original server stored any text as a hint, and a tag that names no lane would hide the pack.
        status, report = _generate(ctx, window, subject, hint if hint in ROLES else None)
    except ToolError as error:
        status = jobs.NEEDS_HUMAN if isinstance(error, ArgumentError) else jobs.PENDING
        report = {"reason": str(error), "last_errors": []}
    jobs.settle(ctx, subject, status, report)
    outcome = jobs.outcome_text({"report": report})
    return {"source": subject.name, "kind": subject.kind, "status": status, "outcome": outcome}


def _drain(ctx: Context, max_jobs: int) -> Result:
    """Take the oldest pending jobs that no other worker has."""
    from _berserk_mcp.query_packs import jobs

    store, most = jobs.queue_store(ctx.settings), min(max(max_jobs, 1), _MOST_JOBS)
    rows: list[Json] = []
    for subject in dict.fromkeys(map(jobs.subject_of, jobs.pending(store.read()))):
        if len(rows) == most:
            break
        with jobs.claim(ctx.settings, subject.key) as ours:
            # Another worker may have finished it since the queue was read.
            if ours and (still_pending := jobs.pending(store.read(), subject)):
                rows.append(_work_on(ctx, still_pending[0]))
    done, left = sum(row["status"] == jobs.DONE for row in rows), len(jobs.pending(store.read()))
    advice = {
        jobs.DONE: "See the new queries with review_generated.",
        jobs.PENDING: "A job that is still pending failed for now, and will be tried again.",
        jobs.NEEDS_HUMAN: jobs.HOW_TO_RETRY,
    }
    notes = [text for status, text in advice.items() if any(row["status"] == status for row in rows)]
    if not rows:
        notes.append("Other workers have the pending jobs." if left else "Queue a source with request_discovery.")
    fields = {"message": f"Jobs taken: {len(rows)}. Done: {done}. Still pending: {left}.", "rows": rows}
    return Result(fields, notes=notes, widths={"outcome": 800}, is_error=done < len(rows))


def run_worker(ctx: Context, auto_queue: bool, check_drift: bool, max_jobs: int) -> Result:
    """One pass for cron: detect, take jobs, and tell Discord. It is an error if detection or any job failed."""
    from _berserk_mcp.query_packs.announcements import announce
    from _berserk_mcp.query_packs.baseline import detect

    if ctx.settings.read_only:
        raise ArgumentError("--worker writes the baseline, the queue and saved queries. Unset BERSERK_MCP_READ_ONLY.")
    failure = None
    try:
        detection = detect(ctx, ctx.window(None, None, _LOOK_BACK), auto_queue, check_drift)
    except ToolError as error:  # the jobs that are already queued do not depend on it
        failure = str(error)
        detection = Result({"message": f"Detection failed: {failure}", "rows": []})
    drained = _drain(ctx, max_jobs)
    try:
        announce(ctx, failure)
    except ToolError as error:
        ctx.warnings.append(str(error))
    fields = {
        "message": f"{detection.fields['message']}\n{drained.fields['message']}",
        "detected": detection.fields["rows"],
        "jobs": drained.fields["rows"],
    }
    widths = {**detection.widths, **drained.widths}
    notes = [*detection.notes, *(drained.notes if drained.fields["rows"] else ())]
    return detection._replace(fields=fields, notes=notes, widths=widths, is_error=bool(failure) or drained.is_error)


@tool(
    "Generate queries",
    "Write, verify and save 2 to 4 queries for one service or metric NOW. With a language model it can take minutes.",
    "factory",
    SUBJECT_PARAMS,
    since=_LOOK_BACK,
    annotations=WRITES,
    doctor_calls={
        "metric": {"metric": "<metric>"},
        **{role: {"service": "<service>", "role_hint": role} for role in ("sre", "soc", "claude")},
    },
)
def _generate_parser(
    ctx: Context, window: Window, service: str | None, metric: str | None, role_hint: str | None
) -> Result:
    from _berserk_mcp.query_packs import jobs, saved, subjects

    subject = subjects.chosen(service, metric)
    jobs.queue_store(ctx.settings).read()  # if it is damaged, say so before anything is saved
    with jobs.claim(ctx.settings, subject.key) as ours:
        if not ours:
            raise ToolError(f"Queries for {shown(subject.name)} are being written now. Look at list_saved shortly.")
        status, report = _generate(ctx, window, subject, role_hint)
        if status != jobs.DONE:
            return Result({"status": status, **report}, window, as_json=True, is_error=True)
        jobs.settle(ctx, subject, status, report)
    note = "Run them with run_saved."
    if role_hint and not saved.in_lane({"roles": [role_hint]}, ctx.settings):
        note = f"They are for the {role_hint} lane, and cannot be run in this one."
    return Result({"status": status, "report": report}, window, notes=[note], as_json=True)


@tool(
    "Work the queue",
    "Write queries for the sources that request_discovery or detect_new_sources queued.",
    "factory",
    [Param("max_jobs", f"1 to {_MOST_JOBS}, default 1", "integer", default=1)],
    annotations=WRITES,
)
def _run_discovery_worker(ctx: Context, max_jobs: int) -> Result:
    return _drain(ctx, max_jobs)


@tool(
    "Review generated queries",
    "Audit the generated queries: which model wrote each, and when. With name, one query's KQL.",
    "factory",
    [Param("name")],
    annotations=READS_OWN_FILES,
)
def _review_generated(ctx: Context, name: str | None) -> Result:
    from _berserk_mcp.query_packs import saved

    entries = [entry for entry in saved.visible(ctx.settings) if saved.is_generated(entry)]
    if name:
        return Result({"query": saved.look_up(entries, name, "generated")}, as_json=True)
    rows = [
        {
            "name": entry["name"],
            **{key: (entry.get("generated_by") or {}).get(key) for key in ("provider", "model", "ts", "job_source")},
            "description": entry.get("description"),
        }
        for entry in entries
    ]
    rows.sort(key=lambda row: str(row["ts"]), reverse=True)
    note = "Each ran and returned rows, which does not prove that it answers its description. Pass name to read one."
    empty = "This lane has no generated queries. generate_parser writes some."
    return Result({"rows": rows}, notes=[note if rows else empty], widths={"description": 200})


TOOLS = (_generate_parser, _run_discovery_worker, _review_generated)
