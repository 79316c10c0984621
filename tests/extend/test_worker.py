import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.loopback import HANG, Discord, DiscordRelay, OpenAI, Raw
from support.packs import GOOD_PACK, shop, store, stored


def work(user, *flags, status=0):
    done = user.run("--worker", *flags, "--json")
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def queue(user, *services):
    store(user, "discovery_queue", [{"source": name, "kind": "service", "status": "pending"} for name in services])


def statuses(user):
    return {job["source"]: job["status"] for job in stored(user, "discovery_queue")}


def amendments(user, count):
    log = [{"name": f"query_{n}", "description": "x" * 150, "action": "created", "role": "sre"} for n in range(count)]
    store(user, "amendments_log", log)
    return log


def test_a_new_source_goes_from_detection_to_run_saved(user, tmp_path):
    with Discord() as discord:
        cron = user.with_env(**discord.env)
        assert work(cron, "--auto-queue")["jobs"] == [] and discord.requests == []
        (tmp_path / "data" / "mailer.log").write_text(
            "2019-05-01T10:00:00Z INFO sent 1\n2019-05-01T10:00:01Z ERROR bounced 2\n2019-05-01T10:00:02Z INFO sent 3\n"
        )
        second = work(cron, "--auto-queue")
        assert [(job["source"], job["status"]) for job in second["jobs"]] == [("mailer", "done")]
        assert second["notes"] == ["See the new queries with review_generated."]
        assert work(cron, "--auto-queue", "--check-drift")["jobs"] == []
    (health,) = user.rows("run_saved", name="mailer_health")
    assert (health["logs"], health["errors"]) == (3, 1)
    jobs, changelog = discord.messages
    assert "✅ Done: `mailer`" in jobs and "🤖 Generated `mailer_health`" in changelog
    assert stored(user, "amendments_log") == []


def test_a_job_that_needs_a_person_fails_the_run_and_is_posted_as_plain_text(user):
    queue(user, "@everyone **gone**", "billing")
    with Discord() as discord:
        work(user.with_env(**discord.env), status=1)
    assert statuses(user) == {"@everyone **gone**": "needs_human", "billing": "done"}
    assert "❌ Needs a person: `@everyone **gone**`" in discord.messages[0]
    assert all(request.json["allowed_mentions"] == {"parse": []} for request in discord.requests)
    work(user)


def test_when_the_backend_is_down_detection_fails_and_jobs_wait_their_turn(product, tmp_path):
    queue(product, "first", "second")
    with Discord() as discord:
        result = work(product.with_env(BZRK_BIN=tmp_path / "absent", **discord.env), "--max-jobs", 1, status=1)
    assert "Detection failed" in result["message"] and "Detection failed" in discord.messages[0]
    assert list(statuses(product).items()) == [("second", "pending"), ("first", "pending")]


def test_a_read_only_server_runs_no_worker(user):
    queue(user, "billing")
    done = user.with_env(BERSERK_MCP_READ_ONLY=1).run("--worker")
    assert done.returncode == 2 and "BERSERK_MCP_READ_ONLY" in done.stderr
    assert [path.name for path in user.config.iterdir()] == ["discovery_queue.json"]
    assert statuses(user) == {"billing": "pending"}


def test_failed_detection_alone_fails_the_run(user):
    store(user, "known_sources", b"{")
    assert "damaged" in work(user, status=1)["message"]


@pytest.mark.parametrize(("flags", "taken"), [((), 3), (("--max-jobs", 99), 5), (("--max-jobs", 0), 1)])
def test_a_pass_takes_at_most_five_jobs(user, flags, taken):
    queue(user, *(f"it's {n}" for n in range(7)))
    assert len(work(user, *flags, status=1)["jobs"]) == taken


def test_workers_at_once_never_share_a_job(user, tmp_path):
    services = ["a", "b", "c", "d"]
    shop(tmp_path / "data" / "more.json", *services)
    queue(user, *services)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: work(user, "--max-jobs", 5), range(3)))
    assert sorted(job["source"] for result in results for job in result["jobs"]) == services


def test_a_job_is_its_workers_alone_until_that_worker_is_killed(user):
    queue(user, "billing")
    with OpenAI(HANG, GOOD_PACK) as model:
        cron = user.with_env(**model.env)
        with subprocess.Popen(cron.argv("--worker"), env=cron.env) as first:
            try:
                assert model.hanging.wait(60)
                assert work(cron)["jobs"] == []
                assert "being written now" in cron.error("generate_parser", service="billing")
            finally:
                first.kill()
        assert work(cron)["jobs"][0]["status"] == "done"


def test_only_what_was_delivered_is_cleared(user):
    log = amendments(user, 30)
    with Discord(None, Raw(500, headers={"Retry-After": "0"})) as discord:
        result = work(user.with_env(**discord.env))
    assert "HTTP 500" in result["warnings"][0] and discord.path not in json.dumps(result)
    (arrived,) = discord.messages
    count = arrived.count("✨")
    assert 0 < count < 30 and stored(user, "amendments_log") == log[count:]
    with DiscordRelay() as relay:
        work(user.with_env(**relay.env))
    assert re.findall(r"query_\d+", "".join([arrived, *relay.messages])) == [each["name"] for each in log]
    assert stored(user, "amendments_log") == []


def test_a_query_saved_during_the_post_stays_in_the_log(user):
    def save_meanwhile(_):
        user.call("save_query", name="meanwhile", description="d", kql="default | take 1")

    amendments(user, 2)
    with Discord(save_meanwhile) as discord:
        work(user.with_env(**discord.env))
    assert [each["name"] for each in stored(user, "amendments_log")] == ["meanwhile"]


def test_news_waits_until_discord_is_set_up(user):
    user.call("request_discovery", service="gateway")
    work(user)
    with Discord() as discord:
        for _ in range(2):
            work(user.with_env(**discord.env))
    assert [message.partition("\n")[0] for message in discord.messages] == ["**Discovery jobs**", "**Saved queries**"]
