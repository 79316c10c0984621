"""Every query that the tools send, collected by running them as `--doctor` does, on the demo data."""

import functools
import os
import time

import berserk_mcp
import secret_scan
from _berserk_mcp import doctor
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings


@functools.cache
def trials():
    settings = read_settings(os.environ, Source(demo=True))
    ctx = Context(Services(settings, Runner(settings, time.time()), secret_scan.redact_data))
    window = ctx.extent()._replace(all_data=False)
    return list(doctor.try_tools(ctx, berserk_mcp.TOOLS, window, doctor.find_samples(ctx, window)))


def shipped_queries():
    return sorted({kql for trial in trials() for kql in trial.queries})
