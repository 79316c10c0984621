"""Token totals equal those of ccusage, on generated transcripts."""

import json
import subprocess
from pathlib import Path

import pytest

from support.claude import Session, random_sessions, write

pytestmark = pytest.mark.oracle

CCUSAGE = Path(__file__).parent / "node_modules" / ".bin" / "ccusage"
THEIR_NAMES = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_creation_tokens": "cacheCreationTokens",
    "cache_read_tokens": "cacheReadTokens",
}


def compare(product, tmp_path, sessions):
    folder = write(tmp_path / "claude", sessions, ["transcript"])
    argv = [CCUSAGE, "claude", "daily", "--json", "--offline", "--timezone", "UTC"]
    env = product.with_env(CLAUDE_CONFIG_DIR=folder).env
    theirs = json.loads(subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, check=True).stdout)["totals"]
    ours = product.on(folder / "projects").call("claude_token_burn")
    written = [sum(figures) for figures in zip(*(session.spent for session in sessions))]
    assert [ours["totals"][name] for name in THEIR_NAMES] == [theirs[name] for name in THEIR_NAMES.values()] == written
    assert not ours["truncated"]


@pytest.mark.parametrize("seed", range(5))
def test_totals_equal_ccusage(product, tmp_path, seed):
    compare(product, tmp_path, random_sessions(seed, replays=0.1))


def test_200_000_lines_are_counted_whole(product, tmp_path):
    sessions = [Session(f"s{n}", start=n * 900, step=n % 2).work(2223) for n in range(10)]
    assert sum(len(session.lines) for session in sessions) > 200_000
    compare(product, tmp_path, sessions)
