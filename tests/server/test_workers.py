"""Warm workers: they are reused, and can be stopped, replaced and ended like a child for each query."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from _berserk_mcp import head_start
from _berserk_mcp.core import worker_process, workers
from _berserk_mcp.core.errors import Cancelled
from _berserk_mcp.core.processes import Cancellation, TimedOut, TooMuchOutput
from _berserk_mcp.core.worker_process import Request, encoded
from support.fake_bzrk import eventually, is_running
from support.product import PATIENCE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")

RUNAWAY = {"name": "search", "arguments": {"kql": "default | where body matches regex '(a|aa)+$'"}}
# The real worker, but its command runs the Python text that it is given.
SCRIPTED = worker_process._PROGRAM.replace(
    "worker.serve(", "worker.cli.main = lambda argv: exec(argv[0], vars(worker)) or 0; worker.serve("
)
PID = "print(os.getpid())"
FORK = "child = os.fork(); child or time.sleep(100); caller.tell_progress(f'{os.getpid()} {child}'); "


def children(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # the thread has ended
            found += map(int, listing.read_text().split())
    return sorted(found)


def cpu_seconds(pid):
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/stat").read_text().split()[13]) / os.sysconf("SC_CLK_TCK")
    return 0


def pid_once_there_is(path):
    return f"caller.tell_progress('')\nwhile not os.path.exists({str(path)!r}): time.sleep(0.02)\n{PID}"


def have_ended(pids):
    return eventually(lambda: not any(map(is_running, pids)))


@pytest.fixture
def log(product):
    path = product.home / "app.log"
    path.write_text(f"2026-03-01 09:00:00 ERROR {'a' * 80}!\n")
    return path


def errors(server):
    text, is_error = server.tool("errors_by_service")
    assert not is_error, text
    return int(text.splitlines()[3].split("|")[2])


def run_away(server):
    """The call's id, and the worker that is lost in its regular expression."""
    assert errors(server) == 1
    before = {pid: cpu_seconds(pid) for pid in children(server.process.pid)}
    call = server.send("tools/call", RUNAWAY)
    (worker,) = eventually(
        lambda: [pid for pid in children(server.process.pid) if cpu_seconds(pid) > before.get(pid, 0.2) + 0.2]
    )
    return call, worker


def test_warm_workers_see_the_files_as_they_are_and_dead_ones_are_replaced(product, log):
    with product.on(log).serve() as server:
        assert errors(server) == 1
        warm = children(server.process.pid)
        assert errors(server) == 1 and warm and set(warm) <= set(children(server.process.pid))  # the load may add one
        for count in (2, 3):
            with log.open("a") as lines:
                lines.write(f"2026-03-01 09:00:0{count} ERROR failed\n")
            assert errors(server) == count
        for pid in children(server.process.pid):
            os.kill(pid, signal.SIGKILL)
        log.write_text("2026-03-02 09:00:00 ERROR rewritten\n")
        assert "| rewritten |" in server.tool("logs_for_service", service="app")[0]
        last = children(server.process.pid)
    assert not any(map(is_running, last))


def test_a_runaway_expression_ends_on_a_cancellation_and_a_crash_is_reported(product, log):
    with product.on(log).serve() as server:
        call, worker = run_away(server)
        assert errors(server) == 1  # it holds up no other call
        server.notify("notifications/cancelled", {"requestId": call})
        assert have_ended([worker])

        call, worker = run_away(server)
        os.kill(worker, signal.SIGKILL)
        result = server.reply(call)["result"]
        assert result["isError"] and "exit -9" in result["content"][0]["text"] and errors(server) == 1


def test_a_runaway_expression_ends_at_the_deadline(product, log):
    with product.on(log).with_env(BZRK_TIMEOUT=4).serve() as server:
        eventually(lambda: not server.tool("list_services")[1])
        text, is_error = server.tool("search", **RUNAWAY["arguments"])
        assert is_error and "timed out after 4 s" in text and errors(server) == 1


def test_no_worker_outlives_a_killed_server(product, log):
    with product.on(log).serve() as server:
        run_away(server)
        assert errors(server) == 1
        busy_and_idle = children(server.process.pid)
        server.process.kill()
        assert len(busy_and_idle) > 1 and have_ended(busy_and_idle)


@pytest.mark.parametrize(
    ("command", "wanted"),
    [
        ("/bin/berserk-mcp --local a.log --call list_hosts", 1),
        ("berserk_mcp.py --demo --diagnose", 4),
        ("berserk_mcp.py --diagnose", 0),
    ],
)
def test_workers_start_early_only_for_our_command_on_files(command, wanted):
    assert head_start.is_our_command(command.split()) and not head_start.is_our_command(["other.py", "--demo"])
    assert head_start.workers_wanted(command.split()) == wanted


class ScriptedPool(workers.WorkerPool):
    def __init__(self):
        super().__init__()
        self.said, self.backlogs = [], []

    def ask(self, code, timeout=PATIENCE, cancellation=None, env=()):
        request = Request([code], encoded(dict(env)), 2**20, self.said.append, lambda: self.backlogs.append(code))
        return self.run(request, cancellation or Cancellation(), timeout)

    def pid(self):
        return int(self.ask(PID).stdout)

    def told_pids(self):
        return [int(pid) for pid in eventually(lambda: self.said)[0].split()]


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(worker_process, "_PROGRAM", SCRIPTED)
    pool = ScriptedPool()
    yield pool
    pool.close()


def test_each_request_has_its_own_streams_and_variables(pool):
    code = "print(os.environ.get('A'), time.timezone, '支付'); os.write(1, b'stray'); print('oh', file=sys.stderr)"
    assert pool.ask(code, env={"A": "1", "TZ": "CST-8"}) == (0, "1 -28800 支付\n".encode(), "oh\n")
    assert pool.ask(code, env={"TZ": "UTC"}) == (0, "None 0 支付\n".encode(), "oh\n")


def test_progress_and_a_backlog_are_passed_on(pool):
    pool.ask("caller.tell_progress('40%'); caller.ask_for_load(); caller.tell_progress('支付')")
    assert pool.said == ["40%", "支付"] and len(pool.backlogs) == 1


@pytest.mark.parametrize("code", ["1 / 0", "b'x' * (2 * _MOST_GROWTH_BYTES + _peak_memory())"])
def test_a_worker_that_failed_or_grew_is_replaced(pool, code):
    first = pool.pid()
    assert pool.pid() == first
    done = pool.ask(code)
    assert (done.status, "ZeroDivisionError" in done.stderr) == ((1, True) if "/" in code else (0, False))
    assert not is_running(first) and pool.pid() != first


def test_too_much_output_is_refused(pool):
    with pytest.raises(TooMuchOutput):
        pool.ask("print('x' * 2**21)")
    assert pool.ask("print(1)").stdout == b"1\n"


def test_a_worker_that_cannot_start_says_why(pool, monkeypatch):
    monkeypatch.setattr(worker_process, "_PROGRAM", "import no_such_module")
    pool.warm_up({}, 1)
    done = pool.ask(PID)
    assert done.status == 1 and "no_such_module" in done.stderr


def test_children_end_with_a_worker_that_timed_out(pool):
    pool.pid()
    with pytest.raises(TimedOut):
        pool.ask(FORK + "time.sleep(100)", timeout=1)
    assert have_ended(pool.told_pids())


def test_children_neither_hide_a_crash_nor_survive_it(pool):
    assert pool.ask(FORK + "os._exit(7)").status == 7
    assert have_ended(pool.told_pids())


def test_a_load_outlasts_the_timeout_of_a_query_and_takes_no_place_of_one(pool, monkeypatch):
    monkeypatch.setattr(workers, "MOST_BUSY", 1)
    stop = Cancellation()
    with ThreadPoolExecutor() as threads:
        load = threads.submit(pool.ask, FORK + "time.sleep(100)", None, stop)
        loading = pool.told_pids()
        with pytest.raises(TimedOut):
            pool.ask("time.sleep(100)", timeout=0.2)
        assert pool.pid() not in loading and all(map(is_running, loading))
        stop.cancel()
        assert isinstance(load.exception(PATIENCE), Cancelled) and have_ended(loading)


def test_the_pool_is_bounded_and_a_waiting_query_can_time_out(pool, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "MOST_BUSY", 3)
    with ThreadPoolExecutor(7) as threads:
        asked = [threads.submit(pool.ask, pid_once_there_is(tmp_path / "go")) for _ in range(7)]
        eventually(lambda: len(pool.said) == 3)
        with pytest.raises(TimedOut):
            pool.ask(PID, timeout=0.4)
        (tmp_path / "go").touch()
        assert len({each.result().stdout for each in asked}) == 3


def test_a_call_waits_behind_its_own_queries_and_starts_no_worker_for_them(pool, tmp_path):
    pool._cores, call = 1, Cancellation()
    with ThreadPoolExecutor(3) as threads:
        own = [threads.submit(pool.ask, pid_once_there_is(tmp_path / "go"), PATIENCE, call) for _ in range(3)]
        eventually(lambda: pool.said)
        with pytest.raises(TimedOut):  # meanwhile another call's patience runs out
            pool.ask("time.sleep(100)", timeout=4 * workers.PATIENCE_SECONDS)
        (tmp_path / "go").touch()
        assert len({each.result().stdout for each in own}) == 1


def test_idle_workers_end_and_the_last_used_stays_longest(pool, monkeypatch, tmp_path):
    monkeypatch.setattr(workers, "SPARE_SECONDS", 0.1)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(pool.ask, pid_once_there_is(tmp_path / "go"))
        eventually(lambda: pool.said)
        spare = pool.pid()
        (tmp_path / "go").touch()
        last = int(slow.result().stdout)
    assert have_ended([spare]) and pool.pid() == last
    monkeypatch.setattr(workers, "LAST_SECONDS", 0.1)
    assert have_ended([last]) and pool.pid() != last


def test_cancelling_never_harms_another_call(pool):
    def ask_and_cancel(turn):
        stop = Cancellation()
        if turn % 16 == 0:
            threading.Timer(turn % 5 / 2000, stop.cancel).start()
        with suppress(Cancelled):
            assert pool.ask(f"print({turn})", cancellation=stop) == (0, b"%d\n" % turn, "")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ask_and_cancel, range(200)))
