import random

import pytest

from _berserk_mcp.discord import post, verbatim
from _berserk_mcp.web import WebError
from support.loopback import Discord, DiscordRelay, Raw


def test_nothing_is_posted_unless_it_is_set_up(context):
    with DiscordRelay() as relay:
        assert post(context(BERSERK_DISCORD_ALERT_URL=relay.origin + relay.path), "hello") is False
    assert relay.requests == []


def test_a_post_has_mentions_off_and_secrets_removed(context):
    with Discord() as discord:
        assert post(context(**discord.env), "@everyone password=Tr0ub4dor3x")
    (request,) = discord.requests
    assert request.json == {"content": "@everyone password=[REDACTED:password]", "allowed_mentions": {"parse": []}}
    assert request.path.endswith("?wait=true")


def test_the_relay_gets_text_with_broken_mentions(context):
    with DiscordRelay() as relay:
        post(context(**relay.env), "@everyone\n" + "x" * 3000)
    assert relay.messages == ["@\u200beveryone\n" + "x" * 3000]


@pytest.mark.parametrize("seed", range(5))
def test_long_text_is_split_and_nothing_is_lost(context, seed):
    rng = random.Random(seed)
    lines = [rng.choice("aé🙂") * rng.choice([1, 300, 999, 1000, 1999, 2000, 2001, 4500]) for _ in range(8)]
    with Discord() as discord:
        post(context(**discord.env), "\n".join(lines))
    assert "".join(discord.messages).replace("\n", "") == "".join(lines)
    arrived = "\n".join(discord.messages).split("\n")
    assert all(line in arrived for line in lines if len(line) <= 1000)


def test_a_rate_limit_is_waited_out(context):
    with Discord(Raw(429, {"retry_after": 0.1, "global": False}, {"Retry-After": "30"}), None) as discord:
        ctx = context(**discord.env)
        post(ctx, "hello")
    assert discord.messages == ["hello"] and ctx.said == ["Discord answered HTTP 429; trying again in 0.1 s"]


def test_a_deleted_webhook_is_tried_once_and_its_url_is_not_shown(context):
    with Discord(Raw(404)) as discord, pytest.raises(WebError) as caught:
        post(context(**discord.env), "a" * 5000)
    assert str(caught.value) == "Cannot post to Discord: HTTP 404." and len(discord.requests) == 1


def test_outside_text_cannot_leave_its_code_span(context):
    assert verbatim(context(), "a`\n# [x](y) **b**") == "`a' # [x](y) **b**`"
