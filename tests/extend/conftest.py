import os
import sys

import pytest

import secret_scan
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings
from support.packs import shop
from support.product import ROOT


@pytest.fixture
def context(tmp_path):
    """Builds a Context inside the test process, from variables alone. Its progress is kept in `said`."""

    def build(**env):
        settings = read_settings({"BERSERK_MCP_LEARNED_PATH": str(tmp_path / "learned.json"), **env}, Source())
        said = []
        ctx = Context(Services(settings, Runner(settings, 0), secret_scan.redact_data), on_progress=said.append)
        ctx.said = said
        return ctx

    return build


@pytest.fixture
def user(product, tmp_path):
    """A user whose files, in the folder `data`, hold the small shop."""
    (tmp_path / "data").mkdir()
    shop(tmp_path / "data" / "shop.json")
    return product.on(tmp_path / "data")


@pytest.fixture
def on_berserk(product, tmp_path):
    """Builds a user of Berserk, whose windows end now. Their bzrk is bzrk-local on the given file."""

    def build(path):
        code = "import sys; from _berserk_mcp.local.cli import main; sys.exit(main())"
        command = f'"{sys.executable}" -c "{code}"'
        script = tmp_path / ("bzrk.cmd" if os.name == "nt" else "bzrk")
        script.write_text(f"@{command} %*\n" if os.name == "nt" else f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o700)
        return product.with_env(BZRK_BIN=script, BZRK_LOCAL_PATHS=path, PYTHONPATH=ROOT)

    return build
