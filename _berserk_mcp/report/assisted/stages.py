"""The three stages. Each is a conversation of its own, and each ends after a fixed number of turns."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ... import discord
from ...core.context import Context
from ...core.errors import ToolError
from ...core.results import Json, compact, plain
from ...core.stores import StoreError
from ...core.tools import Tool
from ...llm import ladder
from ...llm.providers import Message
from ...llm.replies import json_object
from ...web import WebError
from . import cases, prompts
from .conclusion import checked
from .lookups import Lookups

MOST_CALLS = 12
MOST_DRAFTS = 3


class Reading(NamedTuple):
    case: Json | None  # None if no model took part
    notes: list[str]


class _Unfinished(Exception):
    """The model came to no conclusion."""


class _Model:
    """The ladder, less each provider that has failed: asking it again would cost its timeout on every turn."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._providers = ctx, ladder.providers(ctx.settings)
        if not self._providers:
            raise WebError(ladder.NO_PROVIDER)
        self.failures: list[str] = []
        self.name = ""

    def ask(self, system: str, messages: Sequence[Message]) -> str:
        while self._providers:
            try:
                reply = self._providers[0].chat(self._ctx, system, messages)
                if not reply.text:
                    raise WebError("the reply was empty")
            except WebError as error:
                self.failures.append(f"{self._providers.pop(0).name}: {error}")
            else:
                self.name = f"{reply.model} ({reply.provider})"
                return reply.text
        raise WebError(f"No language model answered ({'; '.join(self.failures)}).")


def read(ctx: Context, tools: Sequence[Tool], diagnosis: Json, question: str | None) -> Reading:
    """`diagnosis` is the fields of the diagnose tool. Whatever goes wrong here becomes a note beside it."""
    if not diagnosis["signals"]["used"]:
        return Reading(None, ["No model was asked, since there is nothing to read."])
    notes: list[str] = []
    lookups = Lookups(ctx, tools, diagnosis)
    case: Json = {"scene": None, "summary": diagnosis["summary"], **diagnosis["compared"]}
    try:
        model = _Model(ctx)
        summary = _summary(ctx, diagnosis, question, lookups)
        case["scene"] = _classify(ctx, model, summary)
    except ToolError as error:
        return Reading(None, [f"{error} This diagnosis was made without a model."])
    try:
        mistakes = prompts.counter_examples(cases.recent_mistakes(ctx.settings))
    except StoreError as error:
        mistakes = ""
        notes.append(f"The model saw no counter-examples. {error}")
    brief = "\n\n".join(filter(None, [summary, f"Evidence so far: {compact(lookups.findings)}", mistakes]))
    given = len(lookups.made)
    try:
        _gather(ctx, model, prompts.gather(tools, case["scene"], MOST_CALLS), brief, lookups)
        conclusion = _conclude(ctx, model, f"{brief}\n\nLookups: {compact(lookups.made[given:])}", lookups)
        case.update(status=cases.CONCLUDED, conclusion=conclusion)
    except (_Unfinished, WebError) as error:
        case.update(status=cases.UNFINISHED, reason=str(error), findings=lookups.findings, lookups=lookups.made)
    notes += [f"Passed over {failure}." for failure in model.failures if failure not in case.get("reason", "")]
    origin = {"id": None, "time": ctx.now, "source": ctx.services.runner.label, "model": model.name}
    case = plain(ctx.redact({**origin, **case}))
    return Reading(case, notes + _hand_over(ctx, case))


def _summary(ctx: Context, diagnosis: Json, question: str | None, lookups: Lookups) -> str:
    found = {"question": question, **{name: diagnosis[name] for name in ("summary", "onset", "compared")}}
    logs = lookups.call("search_logs", {})
    return f"Summary: {compact(plain(ctx.redact(found)))}\n\nsearch_logs with no arguments gave: {compact(logs)}"


def _classify(ctx: Context, model: _Model, summary: str) -> str | None:
    """A reply that names no one scene only costs the next stage its hint."""
    ctx.progress("Classifying the scene")
    reply = model.ask(prompts.CLASSIFY, [Message("user", summary)])
    answer = str((json_object(reply, "scene") or {"scene": reply})["scene"]).lower()
    named = [scene for scene in prompts.SCENES if f" {scene} " in re.sub("[^a-z]+", " ", f" {answer} ")]
    return named[0] if len(named) == 1 else None


def _gather(ctx: Context, model: _Model, system: str, brief: str, lookups: Lookups) -> None:
    """A turn that is wasted counts as a call, so no model can keep this going."""
    messages = [Message("user", brief)]
    for left in range(MOST_CALLS, -1, -1):
        step = json_object(model.ask(system, messages), "tool", "done", "inference") or {}
        if not step.get("tool") and (step.get("done") or step.get("inference")):
            return
        if left:
            ctx.progress(f"Gathering evidence: call {MOST_CALLS - left + 1} of at most {MOST_CALLS}")
            answer = lookups.call(step.get("tool"), step.get("arguments") or {})
            advice = f"Calls left: {left - 1}."
            if left == 1:
                advice += ' If this is enough, reply {"done": true}'
            messages += [Message("assistant", compact(step)), Message("user", f"{compact(answer)}\n{advice}")]
    raise _Unfinished(f"The model used all {MOST_CALLS} calls and came to no conclusion.")


def _conclude(ctx: Context, model: _Model, material: str, lookups: Lookups) -> Json:
    messages, latest = [Message("user", material)], None
    for _ in range(MOST_DRAFTS):
        ctx.progress("Writing the conclusion")
        reply = model.ask(prompts.CONCLUDE, messages)
        conclusion, problems = checked(ctx.redact(json_object(reply, "inference") or {}), lookups.known_ids)
        latest = conclusion or latest
        if not problems:
            break
        objection = f"Sent back. {' '.join(problems)} Write it again, and leave out what you cannot cite."
        messages += [Message("assistant", reply), Message("user", objection)]
    if latest is None:
        raise _Unfinished(f"The model wrote no readable conclusion in {MOST_DRAFTS} tries.")
    return latest


def _hand_over(ctx: Context, case: Json) -> list[str]:
    """Store the case, which gives it its id, and call for a person if it needs one."""
    notes = []
    if ctx.settings.read_only:
        notes.append("The model's case was not stored, since BERSERK_MCP_READ_ONLY is set.")
    else:
        try:
            case["id"] = cases.keep(ctx.settings, case)
        except StoreError as error:
            notes.append(f"The model's case was not stored. {error}")
    if case["status"] == cases.UNFINISHED:
        where = f"Its evidence: `berserk-mcp --cases {case['id']}`" if case["id"] else "The case was not stored."
        lines = [
            f"**A diagnosis needs a person.** {discord.verbatim(ctx, case['reason'])}",
            f"{discord.verbatim(ctx, case['source'])}, {case['since']} to {case['until']}",
            f"Without the model: {discord.verbatim(ctx, case['summary'], 600)}",
            where,
        ]
        try:
            if discord.post(ctx, "\n".join(lines)):
                notes.append("The case was announced on Discord.")
        except WebError as error:
            notes.append(str(error))
    return notes
