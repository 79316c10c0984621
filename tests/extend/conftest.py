import pytest

import secret_scan
from _berserk_mcp.core.context import Context, Services
from _berserk_mcp.core.runner import Runner
from _berserk_mcp.core.settings import Source, read_settings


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
