"""A stand-in for Berserk's CLI, for the ways in which only the real one misbehaves."""

import json
import os
import sys
import textwrap
import time

import pytest

from _berserk_mcp import local as berserk_local

needs_scripts = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot run a script as a program")

# Starts a grandchild, writes both ids to `pids`, and hangs.
HANG = """
import subprocess
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
open("pids.tmp", "w").write(f"{os.getpid()} {child.pid}")
os.rename("pids.tmp", "pids")
time.sleep(100)
"""


def reply(rows=(("checkout", 42),), columns=(("service", 5), ("errors", 3)), **more):
    schema = {"name": "PrimaryResult", "columns": [{"name": name, "type": code} for name, code in columns]}
    return json.dumps({"Tables": [{"schema": schema, "rows": rows}], "warnings": [], **more})


def with_bzrk(product, before="", output=None, status=0):
    """The product with a bzrk that logs its arguments, runs the Python text `before`, prints and exits."""
    (product.home / "output").write_text(reply() if output is None else output, encoding="utf-8")
    script = product.home / "bzrk"
    lines = [
        f"#!{sys.executable} -IS",
        "import json, os, sys, time",
        f"os.chdir({str(product.home)!r})",
        "print(json.dumps(sys.argv[1:]), file=open('calls', 'a'), flush=True)",
        textwrap.dedent(before),
        "sys.stdout.buffer.write(open('output', 'rb').read())",
        f"sys.exit({status})",
    ]
    script.write_text("\n".join(lines))
    script.chmod(0o755)
    return product.with_env(BZRK_BIN=script)


def as_cluster(product, path):
    """The product with a bzrk that answers from this file, so that it takes the records for a live feed."""
    script = product.home / "bzrk"
    root = os.path.dirname(os.path.dirname(berserk_local.__path__[0]))
    lines = [
        f"#!{sys.executable} -IS",
        "import os, sys",
        f"sys.path.insert(0, {root!r})",
        f"os.environ['BZRK_LOCAL_PATHS'] = {str(path)!r}",
        "from _berserk_mcp.local.cli import main",
        "sys.exit(main())",
    ]
    script.write_text("\n".join(lines))
    script.chmod(0o755)
    return product.with_env(BZRK_BIN=script)


def calls(product):
    log = product.home / "calls"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def eventually(condition):
    for _ in range(3000):
        if outcome := condition():
            return outcome
        time.sleep(0.02)
    raise AssertionError("it never happened")


def hanging_pids(product):
    eventually((product.home / "pids").exists)
    return [int(pid) for pid in (product.home / "pids").read_text().split()]


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as status:  # an orphan can stay a zombie where nothing reaps it
            return status.read().split()[2] != "Z"
    except ProcessLookupError:
        return False
    except FileNotFoundError:
        return not os.path.isdir("/proc")
