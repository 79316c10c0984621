"""The flags of `berserk-mcp`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import Any

from . import __version__
from .core.errors import UsageError, shown
from .core.settings import default_spool
from .core.terminal import printable

_EXAMPLES = """examples:
  berserk-mcp --demo --diagnose
  berserk-mcp --local app.log --call errors_by_service
  berserk-mcp --local /var/log --call search_logs level=error since='2h ago'
  kubectl logs api-0 | berserk-mcp --local - --diagnose
  berserk-mcp --receive

With no mode it is an MCP server on stdio. With no data named it asks Berserk through bzrk.
Exit status: 0, 1 on a failure, 2 on bad usage."""

PIPE = "-"
SERVING_MODES = (None, "http")

# Each option, and the modes that take it.
_MODES_OF = {
    "json": ("call", "diagnose", "cases", "agent_report", "doctor", "worker"),
    "since": ("diagnose", "agent_report"),
    "until": ("diagnose", "agent_report"),
    "budget": ("agent_report",),
    **dict.fromkeys(("at", "service", "report", "llm"), ("diagnose",)),
    **dict.fromkeys(("auto_queue", "check_drift", "max_jobs"), ("worker",)),
}


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    """The flags, with `mode` set to the chosen one's name, or to None for the stdio server."""
    parser = argparse.ArgumentParser(
        prog="berserk-mcp",
        description="Fixed queries and incident diagnosis over Berserk or plain log files.",
        epilog=_EXAMPLES,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"berserk-mcp {__version__}")

    data = parser.add_argument_group("data").add_argument
    data(
        "--local",
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="use these files, folders or globs; - is a pipe",
    )
    data("--demo", action="store_true", help="use generated telemetry that holds an incident")
    data("--receive", nargs="?", const="4318", metavar="[HOST:]PORT", help="accept OTLP over HTTP (127.0.0.1:4318)")
    data("--spool", metavar="FOLDER", help="where --receive keeps it (default: ~/.local/share/berserk-mcp/spool)")
    data("--plugin", nargs="*", metavar="PATH", help="for plugins: these paths and what variables choose, or the demo")
    data("--tz", metavar="ZONE", help="the zone of zoneless times in files (default: BERSERK_MCP_TZ, or local)")
    data("--encoding", metavar="NAME", help="the code page of --local files that are not UTF-8 or UTF-16")
    data("--date-order", choices=("dmy", "mdy", "ymd"), help="how --local files mean a date such as 01/02/26")

    mode = parser.add_argument_group("modes").add_mutually_exclusive_group().add_argument
    on: dict[str, Any] = {"action": "store_const", "const": True}
    modes = [
        mode("--call", nargs="+", metavar=("TOOL", "KEY=VALUE"), help="call one tool"),
        mode("--diagnose", nargs="?", const="", metavar="QUESTION", help="find an incident and rank its causes"),
        mode("--cases", nargs="?", const="", metavar="N", help="list the past conclusions of --llm, or show one"),
        mode("--mark-wrong", nargs="+", metavar=("N", "CORRECTION"), help="make one a counter-example for the model"),
        mode("--worker", **on, help="generate query packs for the queued sources"),
        mode("--agent-report", **on, help="report on Claude Code sessions"),
        mode("--set-hermes-url", metavar="URL", help="store the URL of an OpenAI-compatible chat endpoint"),
        mode("--http", metavar="[HOST:]PORT", help="serve MCP over HTTP"),
        mode("--doctor", **on, help="check the set-up and run every shipped query"),
    ]

    option = parser.add_argument_group("options of the modes").add_argument
    option("--json", **on, help="print the result as one JSON object")
    option("--since", metavar="T", help="start of the window: '2h ago', 'yesterday 15:30', 2026-03-01T09:00Z")
    option("--until", metavar="T", help="end of the window")
    option("--at", metavar="T", help="when the trouble began, if known")
    option("--service", metavar="S", help="the service in which the trouble was noticed")
    option("--report", metavar="FILE", help="also write the diagnosis to a .md or .html file")
    option("--llm", **on, help="add a language model's reading of the evidence")
    option("--budget", metavar="DOLLARS", help="exit 1 if the sessions cost more than this at list prices")
    option("--auto-queue", **on, help="queue newly seen services first")
    option("--check-drift", **on, help="look for new keys on known services first")
    option("--max-jobs", type=int, metavar="N", help="jobs to take, 1 to 5 (default 3)")

    flags, unknown = parser.parse_known_args(argv)
    if unknown:
        parser.error(printable(f"unrecognized arguments: {' '.join(unknown)}"))
    flags.mode = next((each.dest for each in modes if getattr(flags, each.dest) is not None), None)
    for name, takers in _MODES_OF.items():
        if getattr(flags, name) is not None and flags.mode not in takers:
            instead = f" With --call, write {name}=VALUE." if flags.mode == "call" else ""
            raise UsageError(f"{_flag(name)} goes with {' or '.join(map(_flag, takers))}.{instead}")
    _check_data(flags)
    _check_receiving(flags)
    return flags


def _check_data(flags: argparse.Namespace) -> None:
    if flags.plugin is not None and (flags.local or flags.demo or flags.receive or flags.mode not in SERVING_MODES):
        raise UsageError("--plugin starts a server and chooses its data, so it goes with no other flag but --http.")
    if (flags.tz or flags.encoding or flags.date_order) and not flags.local:
        raise UsageError("--tz, --encoding and --date-order go with --local.")
    if flags.local and flags.demo:
        raise UsageError("Use --local or --demo, not both.")
    if "" in flags.local:
        raise UsageError("--local was given an empty path.")
    if PIPE in flags.local and flags.mode in SERVING_MODES:
        raise UsageError(
            "--local - reads a pipe once, so it goes with a mode that answers once, such as --diagnose or --call. "
            "For a server, send the pipe to a file and name that."
        )


def _check_receiving(flags: argparse.Namespace) -> None:
    if flags.spool == "":
        raise UsageError("--spool was given an empty path.")
    if flags.receive is None:
        if flags.spool:
            raise UsageError("--spool goes with --receive. To read a spool, name its folder with --local.")
    elif flags.demo:
        raise UsageError("Use --receive or --demo, not both.")
    elif flags.mode not in SERVING_MODES:
        raise UsageError(
            f"--receive keeps running, and {_flag(flags.mode)} answers once. "
            f"To ask about what was received, use --local {flags.spool or default_spool(os.environ)}"
        )


def read_pairs(pairs: Sequence[str]) -> dict[str, str]:
    """The arguments of `--call`."""
    arguments = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not key or not equals or key in arguments:
            raise UsageError(
                f"Write each argument once, as KEY=VALUE, and quote spaces: since='2h ago'. Got {shown(pair)}."
            )
        arguments[key] = value
    return arguments


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
