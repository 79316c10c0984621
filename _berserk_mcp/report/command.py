"""The modes --diagnose, --cases and --mark-wrong."""

from __future__ import annotations

import os
import shutil
from argparse import Namespace
from collections.abc import Sequence

from ..core.context import Context
from ..core.errors import ArgumentError, UsageError, shown
from ..core.results import Json, Result, message
from ..core.stores import write_atomically
from ..core.tools import Tool
from ..root_cause import run
from . import content, excerpts, markdown, page, terminal, viewer
from .answer import answer
from .assisted import cases

_RENDERERS = {".md": markdown.render, ".markdown": markdown.render, ".html": page.render, ".htm": page.render}
_WIDEST = 120
_LONGEST_CORRECTION = 1000


def check_report(ctx: Context, path: str) -> None:
    """What can be known before any work is done."""
    target = _target(path)
    if _ending(path) not in _RENDERERS:
        raise UsageError(f"--report needs a file that ends in .md or .html, not {shown(path, 300)}.")
    if os.path.exists(target) and not os.path.isfile(target):
        raise UsageError(f"--report needs a file, and {shown(path, 300)} is a folder or a device.")
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise UsageError(f"--report: there is no folder {shown(folder, 300)}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"--report: the folder {shown(folder, 300)} cannot be written to.")
    viewer.read_template(ctx)


def diagnose(ctx: Context, flags: Namespace, log_tools: Sequence[Tool]) -> Result:
    question = flags.diagnose.strip() or None
    diagnosis = run.diagnose(ctx, flags.since, flags.until, flags.at, flags.service, question)
    result = answer(ctx, diagnosis, question)
    case: Json | None = None
    notes: list[str] = []
    if flags.llm:
        from .assisted import stages  # the HTTP client is slow to import

        case, notes = stages.read(ctx, log_tools, result.fields, question)
    report = content.build(ctx, diagnosis, result, question or "", case, notes)
    failures = []
    if flags.report:
        cited = excerpts.gather(ctx, result.fields, case, viewer.read_template(ctx))
        text = _RENDERERS[_ending(flags.report)](report, cited)
        try:
            write_atomically(_target(flags.report), text.encode("utf-8"))
        except OSError as error:
            failures.append(f"The report was not written to {flags.report}: {error.strerror}.")
    result = result._replace(warnings=[*failures, *result.warnings], is_error=bool(failures))
    if flags.json:
        return result._replace(
            fields={**result.fields, **({"llm": case} if flags.llm else {})}, notes=[*result.notes, *notes]
        )
    closing = f"\n\nWrote {content.one_line(flags.report)}" if flags.report and not failures else ""
    fields = {"message": terminal.render(report, _width()) + closing}
    return Result(fields, result.window, warnings=result.warnings, is_error=result.is_error)


def show_cases(ctx: Context, number: str, as_json: bool) -> Result:
    stored = cases.every_case(ctx.settings)
    if number:
        case = cases.find(stored, number)
        return Result(case) if as_json else message(terminal.render_case(ctx.redact(case), _width()).lstrip())
    rows = [
        {
            "case": case["id"],
            "time": case["time"][:19] + "Z",
            "status": case["status"],
            "outcome": case["conclusion"]["inference"] if "conclusion" in case else case["reason"],
        }
        for case in sorted(stored, key=lambda case: -case["id"])
    ]
    note = "--cases N shows one, and --mark-wrong N corrects it." if rows else "Each --diagnose --llm stores one."
    return Result(
        {"cases": rows} if rows else {"message": "No case is stored.", "cases": []},
        notes=[note],
        widths={"outcome": 160},
    )


def mark_wrong(ctx: Context, number: str, words: Sequence[str]) -> Result:
    correction = " ".join(ctx.redact(" ".join(words)).split())
    if len(correction) > _LONGEST_CORRECTION:
        raise ArgumentError(
            f"A correction has at most {_LONGEST_CORRECTION:,} characters, since a model is to read it."
        )
    case = cases.mark_wrong(ctx.settings, number, correction)
    return message(
        f"Case {case['id']} is marked as wrong. --llm shows the model the last {cases.MOST_MISTAKES} of these."
    )


def _target(path: str) -> str:
    """A link is followed, not replaced."""
    return os.path.realpath(os.path.expanduser(path))


def _ending(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _width() -> int:
    return min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)
