#!/usr/bin/env python3
"""berserk-mcp: the TOOLS table, dispatch, the newline-delimited JSON-RPC loop and main()."""

from __future__ import annotations

import io
import os
import signal
import stat
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, BinaryIO, NoReturn, TextIO

from _berserk_mcp import head_start

if head_start.is_our_command(sys.argv):  # before the other imports, so that workers start while those run
    head_start.take(sys.argv)

import agent_analytics
import ingestion_advisor
import parser_factory
import secret_scan
from _berserk_mcp import __version__, plugin
from _berserk_mcp.command_line import PIPE, SERVING_MODES, parse_arguments, read_pairs
from _berserk_mcp.core import lanes
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.errors import ArgumentError, Cancelled, ToolError, UsageError, did_you_mean, shown
from _berserk_mcp.core.output import Output, deliver, deliver_error
from _berserk_mcp.core.processes import Cancellation
from _berserk_mcp.core.results import Json, Result
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Settings, Source, default_spool, read_settings
from _berserk_mcp.core.terminal import printable
from _berserk_mcp.core.tools import Tool
from _berserk_mcp.protocol.connection import Connection
from _berserk_mcp.protocol.envelopes import INVALID_PARAMS, MAX_REQUEST_BYTES, RpcError, encode, too_large
from _berserk_mcp.protocol.methods import Progress
from _berserk_mcp.protocol.pool import Pool
from _berserk_mcp.receiver.questions import AskedSpools
from _berserk_mcp.source_choice import Choice, SourceChoice, reads_a_source
from _berserk_mcp.tools import (
    changes,
    claude,
    cluster,
    compare,
    containers,
    diagnose,
    discovery,
    errors,
    everyday,
    explore,
    gaps,
    health,
    hosts,
    inventory,
    investigation,
    learning,
    logs,
    metrics,
    novelty,
    requests,
    security,
    services,
    traces,
)
from _berserk_mcp.tools.prompts import offered_prompts

if TYPE_CHECKING:
    from _berserk_mcp.receiver.reception import Reception

__all__ = ["__version__", "main"]

_NOWHERE_TO_ANSWER = "Standard input or output is closed, so there is nowhere to answer."

TOOLS: tuple[Tool, ...] = (
    *diagnose.TOOLS,
    *inventory.TOOLS,
    *everyday.TOOLS,
    *requests.TOOLS,
    *compare.TOOLS,
    *errors.TOOLS,
    *health.TOOLS,
    *services.TOOLS,
    *containers.TOOLS,
    *hosts.TOOLS,
    *metrics.TOOLS,
    *traces.TOOLS,
    *novelty.TOOLS,
    *security.TOOLS,
    *cluster.TOOLS,
    *explore.TOOLS,
    *logs.TOOLS,
    *gaps.TOOLS,
    *changes.TOOLS,
    *investigation.TOOLS,
    *learning.TOOLS,
    *discovery.TOOLS,
    *parser_factory.TOOLS,
    *ingestion_advisor.TOOLS,
    *secret_scan.TOOLS,
    *claude.TOOLS,
    *agent_analytics.TOOLS,
)  # fmt: skip


class _Server:
    """Dispatch: the tools and prompts on offer, whatever the transport."""

    def __init__(self, settings: Settings, is_plugin: bool = False) -> None:
        self.tools = {tool.name: tool for tool in lanes.offered(TOOLS, settings)}
        hidden = frozenset(tool.name for tool in TOOLS if tool.name not in self.tools)
        redactor = partial(secret_scan.redact_data, entropy=settings.redact_entropy, pii=settings.redact_pii)
        self.services = Services(settings, Runner(settings, time.time()), redactor, hidden)
        self.instructions = lanes.primer(settings, hidden)
        self._prompts = offered_prompts(self.instructions, hidden)
        self.spools = AskedSpools(settings.source)
        self.sources = SourceChoice(self.services)
        self._is_unconfigured_plugin = is_plugin and settings.source.demo
        if self._is_unconfigured_plugin:
            self.instructions = f"{plugin.instructions_without_data(__file__)}\n\n{self.instructions}".strip()

    def list_tools(self) -> list[Json]:
        hidden, embedded = self.services.hidden_tools, self.services.settings.source.embedded
        return [lanes.list_entry(self.sources.as_listed(tool), hidden, embedded) for tool in self.tools.values()]

    def call_tool(self, name: str, arguments: Json, cancellation: Cancellation, progress: Progress | None) -> Json:
        if name not in self.tools:
            raise RpcError(INVALID_PARAMS, self.explain_missing(name))
        tool = self.tools[name]
        ctx = Context(self.services, cancellation, progress)  # for an error in the choice of the source
        cancellation.check()
        try:
            choice = self.sources.choose(tool, arguments)
            ctx = choice.context(cancellation, progress)
            if self._is_unconfigured_plugin and reads_a_source(tool):
                ctx.names_source = True
                ctx.warnings.append(plugin.NO_DATA_CHOSEN)
            result = self.answer(ctx, partial(tool.call, arguments=choice.arguments))
            output = deliver(ctx, result, for_model=True)
        except ToolError as error:
            output = deliver_error(ctx, error)
        return {"content": [{"type": "text", "text": output.text()}], "isError": output.is_error}

    def answer(self, ctx: Context, work: Callable[[Context], Result]) -> Result:
        """Do the work. If it reads what was received over OTLP, warn of what that may lack."""
        return self.spools.answer(ctx, work) if ctx.settings.source.embedded else work(ctx)

    def list_prompts(self) -> list[Json]:
        return [prompt.listing() for prompt in self._prompts.values()]

    def get_prompt(self, name: str, arguments: Json) -> Json:
        if name not in self._prompts:
            raise RpcError(INVALID_PARAMS, f"Unknown prompt {shown(name)}. There are: {', '.join(self._prompts)}.")
        try:
            return self._prompts[name].render(arguments)
        except ArgumentError as error:
            raise RpcError(INVALID_PARAMS, str(error)) from None

    def report_bug(self, error: Exception) -> None:
        import traceback

        lines = traceback.format_exception(type(error), error, error.__traceback__)
        _say(self._redacted("".join(lines)), sys.stderr)

    def explain_missing(self, name: str) -> str:
        if name in self.services.hidden_tools:
            return (
                f"{name} is not on offer here: BERSERK_MCP_ROLE, BERSERK_MCP_TOOLS or BERSERK_MCP_READ_ONLY hides it."
            )
        return f"Unknown tool {self._redacted(shown(name))}.{did_you_mean(name, self.tools)}"

    def _redacted(self, text: str) -> str:
        return Context(self.services).redact(text)


def _lines(stdin: BinaryIO) -> Iterator[bytes | None]:
    """Each line that is not blank; None for one over the limit, which is skipped without being held."""
    while line := stdin.readline(MAX_REQUEST_BYTES + 1):
        if len(line.removesuffix(b"\n")) > MAX_REQUEST_BYTES:
            yield None
            while line and not line.endswith(b"\n"):
                line = stdin.readline(2**20)
        elif line.strip():
            yield line


def _serve_stdio(server: _Server) -> None:
    """Until the input ends and its calls are answered, the client stops reading, or a signal raises."""
    pool, writing, ended = Pool(), threading.Lock(), threading.Event()
    failures: list[OSError] = []

    def send(message: Json | list[Json] | None, _status: int = 200) -> None:
        data = encode(message) + b"\n" if message else b""
        try:
            with writing:
                while data:
                    data = data[stdout.write(data) :]
        except OSError as error:
            failures.append(error)
            ended.set()

    def read() -> None:
        connection = Connection(server, pool, send)
        try:
            with open(sys.stdin.fileno(), "rb", closefd=False) as stdin:
                for line in _lines(stdin):
                    if line is None:
                        send(too_large().reply(None))
                    else:
                        connection.receive(line, send)
            pool.finish()
        except OSError as error:
            failures.append(error)
        finally:
            ended.set()

    # Files of our own, since Python cannot exit while a thread is blocked in sys.stdin or sys.stdout.
    stdout = io.FileIO(sys.stdout.fileno(), "wb", closefd=False)
    threading.Thread(target=read, daemon=True).start()
    try:
        while not ended.wait(0.5):  # a signal that came just before a blocking call is seen only once that returns
            pass
    finally:
        pool.abort()
    if failures:
        raise failures[0]


def _serve_http(server: _Server, address: str) -> None:
    from _berserk_mcp.protocol.http import HttpServer
    from _berserk_mcp.protocol.http_access import read_access

    try:
        listener = HttpServer(server, read_access(address, server.services.settings.variables))
    except OSError as error:
        raise UsageError(f"Cannot listen on {address}: {error.strerror}.") from None
    _say(f"berserk-mcp: serving {server.services.runner.label} at {listener.url}", sys.stderr)
    listener.run()


@contextmanager
def _loading_meanwhile(server: _Server) -> Iterator[None]:
    """Load local files beside the server, so that a long first load holds up no handshake."""

    def load() -> None:
        with suppress(Cancelled, ToolError):  # the first query meets the same failure, and reports it
            Context(server.services, stop).load_all()
            server.spools.keep_loaded(server.services, stop)

    stop, loader = Cancellation(), threading.Thread(target=load, daemon=True)
    loader.start()
    try:
        yield
    finally:
        stop.cancel()
        loader.join(3)


def _serve(server: _Server, flags: Namespace) -> None:
    with ExitStack() as stack:
        if flags.receive is not None:
            reception = stack.enter_context(_reception(server, flags.receive))
            if flags.mode is None and _has_no_client():
                reception.run_alone()
            server.spools.reception = reception
        stack.enter_context(_loading_meanwhile(server))
        if flags.mode == "http":
            _serve_http(server, flags.http)
            return
        if not sys.stdin:
            raise UsageError(_NOWHERE_TO_ANSWER)
        if sys.stdin.isatty():
            _say("berserk-mcp: waiting for an MCP client on stdio. For other uses see --help.", sys.stderr)
        _serve_stdio(server)


def _reception(server: _Server, address: str) -> Reception:
    from _berserk_mcp.receiver.reception import Reception

    def say(text: str) -> None:
        with suppress(OSError):  # a terminal that has gone is no reason to stop receiving
            _say(f"berserk-mcp: {text}", sys.stderr)

    return Reception(address, server.services.settings, say, server.report_bug)


def _has_no_client() -> bool:
    """A client gives us a pipe or a socket. A shell gives a terminal, and a service manager the null device."""
    return not sys.stdin or stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)


def _read_settings(flags: Namespace, stack: ExitStack) -> Settings:
    """A pipe is copied to a folder that goes when `stack` closes."""
    if flags.plugin is not None:
        source, flags.receive = plugin.read_options(flags.plugin, os.environ)
        return read_settings(os.environ, source)
    spool = None if flags.receive is None else flags.spool or default_spool(os.environ)
    source = Source(tuple(flags.local), flags.demo, flags.tz, flags.encoding, flags.date_order, spool)
    settings = read_settings(os.environ, source)
    if PIPE in flags.local:
        from _berserk_mcp.piped import reading_the_pipe

        return stack.enter_context(reading_the_pipe(settings))
    return settings


def _choose_source(server: _Server, flags: Namespace) -> Choice:
    if flags.mode != "call":
        return Choice(server.services, {})
    name, arguments = flags.call[0], read_pairs(flags.call[1:])
    if name not in server.tools:
        raise UsageError(f"{server.explain_missing(name)} The tools are: {', '.join(server.tools)}.")
    return server.sources.choose(server.tools[name], arguments)


def _command(server: _Server, flags: Namespace, arguments: Json) -> Callable[[Context], Result]:
    """The work of a mode that answers once and exits."""
    if flags.mode == "call":
        return partial(server.tools[flags.call[0]].call, arguments=arguments)
    if flags.mode in ("diagnose", "cases", "mark_wrong"):
        from _berserk_mcp.report import command

        if flags.mode == "cases":
            return lambda ctx: command.show_cases(ctx, flags.cases, bool(flags.json))
        if flags.mode == "mark_wrong":
            return lambda ctx: command.mark_wrong(ctx, flags.mark_wrong[0], flags.mark_wrong[1:])
        if flags.report is not None:
            command.check_report(Context(server.services), flags.report)
        return lambda ctx: command.diagnose(ctx, flags, logs.TOOLS)
    if flags.mode == "agent_report":
        return lambda ctx: agent_analytics.agent_report(ctx, flags.since, flags.until, flags.budget)
    if flags.mode == "worker":
        max_jobs = 3 if flags.max_jobs is None else flags.max_jobs
        return lambda ctx: parser_factory.run_worker(ctx, bool(flags.auto_queue), bool(flags.check_drift), max_jobs)
    if flags.mode == "set_hermes_url":
        from _berserk_mcp.llm.ladder import set_hermes_url

        return lambda ctx: set_hermes_url(ctx.settings, flags.set_hermes_url)
    from _berserk_mcp.doctor import examine

    return lambda ctx: examine(ctx, TOOLS)


def _load_files(ctx: Context, arguments: Json) -> bool:
    """Those that a call needs. False if that failed, and the loader has said why."""
    since, until = arguments.get("since"), arguments.get("until")
    return ctx.load_window(since, until) if since else ctx.load_all()


def _answer_once(server: _Server, flags: Namespace) -> int:
    progress = partial(_say, stream=sys.stderr) if sys.stderr and sys.stderr.isatty() else None
    ctx = Context(server.services, on_progress=progress)  # for an error in the choice of the source
    try:
        choice = _choose_source(server, flags)
        ctx = choice.context(on_progress=progress)
        work = _command(server, flags, choice.arguments)
        is_loaded = _load_files(ctx, choice.arguments)
        # The doctor and --json go on, and their first query gives the same failure in their own form.
        if not is_loaded and flags.mode != "doctor" and not flags.json:
            return 1
        output = deliver(ctx, server.answer(ctx, work))
    except ToolError as error:
        _print(deliver_error(ctx, error), flags, text_to=sys.stderr)
        is_bad_usage = isinstance(error, ArgumentError) and flags.mode != "call"
        return 2 if is_bad_usage else 1
    except BaseException:
        ctx.cancellation.cancel()
        time.sleep(0.1)  # for queries on other threads to kill their children
        raise
    _print(output, flags, text_to=sys.stdout)
    return 1 if output.is_error else 0


def _print(output: Output, flags: Namespace, text_to: TextIO) -> None:
    if flags.json:
        _say(output.json(), sys.stdout)
    elif output.as_json:
        _say(output.json(indent=2), sys.stdout)
    else:
        _say(output.text(most_bytes=None), text_to)


def _say(text: str, stream: TextIO | None) -> None:
    """UTF-8 whatever the locale. Paths and errors may hold anything, so controls are spelled out."""
    if stream:
        stream.buffer.write(printable(text, keep_lines=True).encode() + b"\n")
        stream.buffer.flush()


def _stop_on_signals() -> None:
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
                signal.signal(getattr(signal, name), _stop)


def _stop(number: int, _frame: object) -> NoReturn:
    raise KeyboardInterrupt(number)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    head_start.finish()
    serving = False
    try:
        flags = parse_arguments(argv)
        _stop_on_signals()
        if not sys.stdout:
            raise UsageError(_NOWHERE_TO_ANSWER)
        with ExitStack() as stack:
            server = _Server(_read_settings(flags, stack), flags.plugin is not None)
            if flags.mode not in SERVING_MODES:
                return _answer_once(server, flags)
            serving = True
            _serve(server, flags)
    except UsageError as error:
        _say(f"berserk-mcp: {error}", sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        return 0 if serving else 128 + int(stop.args[0] if stop.args else signal.SIGINT)
    except OSError as error:
        # Python would try the unwritten output again at exit, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            _say(f"berserk-mcp: {error}", sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
