"""Token totals equal those of ccusage, on generated transcripts."""

import json
import random
import subprocess
from pathlib import Path

import pytest

from support.claude import HAIKU, OPUS, SONNET, Session, bash, read, replay, write

pytestmark = pytest.mark.oracle

CCUSAGE = Path(__file__).parent / "node_modules" / ".bin" / "ccusage"
THEIR_NAMES = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_creation_tokens": "cacheCreationTokens",
    "cache_read_tokens": "cacheReadTokens",
}


def random_sessions(rng):
    sessions = []
    for n in range(12):
        resumed = sessions and rng.random() < 0.4
        fresh = Session(f"s{n}", rng.choice([HAIKU, OPUS, SONNET]), start=rng.randrange(200_000))
        session = rng.choice(sessions).resumed_as(f"s{n}") if resumed else fresh
        for _ in range(rng.randrange(1, 40)):
            usage = (rng.randrange(50), rng.randrange(2, 4000), rng.randrange(9000), rng.randrange(80_000))
            calls = rng.sample([read("a.py"), read("b.py"), bash("make")], rng.randrange(4))
            agent = rng.choice([None, None, "a1", "a2"])
            made = session.reply(*calls, usage=usage, agent=agent)
            if not agent and rng.random() < 0.1:
                replay(session, session.lines[-1])
            for call in made:
                session.result(call)
        sessions.append(session)
    return sessions


@pytest.mark.parametrize("seed", range(5))
def test_totals_equal_ccusage(product, tmp_path, seed):
    sessions = random_sessions(random.Random(seed))
    folder = write(tmp_path / "claude", sessions, ["transcript"])
    argv = [CCUSAGE, "claude", "daily", "--json", "--offline", "--timezone", "UTC"]
    env = product.with_env(CLAUDE_CONFIG_DIR=folder).env
    theirs = json.loads(subprocess.run(argv, env=env, cwd=tmp_path, capture_output=True, check=True).stdout)["totals"]
    ours = product.on(folder / "projects").call("claude_token_burn")["totals"]
    written = [sum(figures) for figures in zip(*(session.spent for session in sessions))]
    assert [ours[name] for name in THEIR_NAMES] == [theirs[name] for name in THEIR_NAMES.values()] == written
