"""The embedded backend as one process that stays, which spares each query an interpreter's start.

It runs the real `bzrk-local` on the arguments and variables that the runner gives, one query at a time and with no
deadline. Run as a script, this file is the server with such a backend.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout

_TESTS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_ROOT = os.path.dirname(_TESTS)
_SHORT_DEADLINE = 5  # seconds: a test that sets less wants to see its query killed


@contextmanager
def resident_backend():
    """During the block, the embedded queries of every Runner in this process go to a resident backend."""
    from _berserk_mcp.core import processes, runner

    run_a_child, backend = processes.run, _Backend()

    def run(argv, env, cancellation, timeout, most_bytes, show_stderr=False):
        is_hurried = timeout is not None and timeout < _SHORT_DEADLINE
        if runner._EMBEDDED not in argv or is_hurried or env.get("TZ") != "UTC":  # a zone is read at the start
            return run_a_child(argv, env, cancellation, timeout, most_bytes, show_stderr)
        cancellation.check()
        after_the_root = argv.index(runner._EMBEDDED) + 2
        status, stdout, stderr = backend.ask(argv[after_the_root:], env)
        cancellation.check()
        if len(stdout) > most_bytes:
            raise processes.TooMuchOutput
        said = stderr.decode("utf-8", "replace")
        if show_stderr:
            print(said, end="", file=sys.stderr, flush=True)
        return processes.Finished(status, stdout, "" if show_stderr else said)

    processes.run = run
    try:
        yield
    finally:
        processes.run = run_a_child
        backend.close()


def run_main(main, arguments, env):
    """The status, stdout and stderr of a program's `main`, called in this process with only these variables."""
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in range(2))
    own_env = dict(os.environ)
    _replace_environment(env)
    try:
        with redirect_stdout(stdout), redirect_stderr(stderr):
            status = main(arguments)
    except SystemExit as stop:  # argparse ends this way
        status = stop.code
    finally:
        _replace_environment(own_env)
    return status, stdout.buffer.getvalue(), stderr.buffer.getvalue()


def _replace_environment(env):
    os.environ.clear()
    os.environ.update(env)


class _Backend:
    """Starts at the first query, and again after one that it did not answer."""

    def __init__(self):
        self._process, self._turn = None, threading.Lock()

    def ask(self, arguments, env):
        with self._turn:
            self._process = self._process or self._start(env)
            try:
                pickle.dump((arguments, env), self._process.stdin)
                self._process.stdin.flush()
                return pickle.load(self._process.stdout)
            except BaseException:
                self.close()
                raise

    def close(self):
        process, self._process = self._process, None
        if process:
            with process:
                process.kill()

    @staticmethod
    def _start(env):
        code = f"import sys; sys.path += {[_ROOT, _TESTS]!r}; from support import resident; resident._answer_queries()"
        argv = [sys.executable, "-I", "-S", "-X", "utf8", "-c", code]
        return subprocess.Popen(argv, env=env, cwd=_ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _answer_queries():
    from _berserk_mcp.local import cli

    while sys.stdin.buffer.peek():
        arguments, env = pickle.load(sys.stdin.buffer)
        pickle.dump(run_main(cli.main, arguments, env), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.path[0] = _ROOT
    import berserk_mcp

    with resident_backend():
        sys.exit(berserk_mcp.main())
