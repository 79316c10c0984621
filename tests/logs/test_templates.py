import random

import pytest

from _berserk_mcp.logs.templates import UNCLASSIFIED, assign, biz_context

NAMES = ["alice", "bruno", "chen", "dara", "emeka", "farah", "gus", "hana", "ivo", "juno"]


@pytest.mark.parametrize(
    ("messages", "template"),
    [
        (["order 17 took 30 ms", "order 9921 took 1.5 s"], "order <*> took <*>"),
        (["sent 900 B to 10.0.0.1:80", "sent 1.2 KB to db.example.com:5432"], "sent <*> to <*>"),
        (["opened /var/a.txt", r"opened C:\data\b.txt", "opened https://example.com/x?y=z"], "opened <*>"),
        (["peer fe80::1:ab:cd left", "peer 5c:50:ab:4c:ff:13 left", "peer ann@example.com left"], "peer <*> left"),
        (["seen at Fri Jun 17 07:07:00 2005", "seen at Mon Jul  4 23:00:09 UTC 2005"], "seen at <*>"),
        (["deleting blocks 1", "deleting blocks 4, 5, 6"], "deleting blocks <*>"),
        (["members: id 1 port 2", "members: id 1 port 2, id 3 port 4"], "members: id <*> port <*>"),
        (["visible=true owner=ann", "visible=false owner=bo"], "visible=<*> owner=<*>"),
        (['lock tag="View Lock" held', 'lock tag="alarm" held'], 'lock tag="<*>" held'),
        (["Table 'users' is locked", "Table 'carts' is locked"], "Table '<*>' is locked"),
        (["session closed for user ann", "session closed for user bo"], "session closed for user <*>"),
        (["Bad password for u1 on tty", "Bad password for root on tty"], "Bad password for <*> on tty"),
        (["Unable to connect to cache:6379", "Unable to connect to db:5432"], "Unable to connect to <*>"),
        ([f"{name} joined the room" for name in NAMES], "<*> joined the room"),
        ([f"moved user {a} to group {b}" for a, b in zip(NAMES, reversed(NAMES))], "moved user <*> to group <*>"),
        (["fans at 30 **** 41 rpm", "fans at 30 35 41 rpm"], "fans at <*> rpm"),
        (["drained web-7 today", "drained web-[1-4,9] today"], "drained <*> today"),
        (["closed window 3fa9c01 now", "closed window ecfdbbd now"], "closed window <*> now"),
        (["posted key=0|mail|7", "posted key=1|chat|9"], "posted key=<*>"),
        (["eth0: link is back again", "lo: link is back again"], "<*>: link is back again"),
        (["Mail[7]: lost its helper", "Dock[91]: lost its helper"], "<*>[<*>]: lost its helper"),
        (["woken by app2 after a nap", "woken by Activity Monitor after a nap"], "woken by <*> after a nap"),
        (["订单12345创建失败", "订单7创建失败"], "订单<*>创建失败"),
        (["job 1 failed\n  at a.b(C.java:1)", "job 2 failed\n  at d.e(F.java:9)\n  at g"], "job <*> failed"),
        (["Traceback (most recent call last):\n  File 'a.py'\nKeyError: 7"], "KeyError: <*>"),
        (["", "  ", "12 34", "/tmp/x"], UNCLASSIFIED),
    ],
)
def test_values_leave_the_template(messages, template):
    assert set(assign(messages)) == {template}


@pytest.mark.parametrize(
    "messages",
    [
        [f"order 5 failed: DB_CONN_{n:03}" for n in range(40)],
        ["charge declined, code=ECONNRESET", "charge declined, code=ETIMEDOUT"],
        ["probe of 1 gave state=ok", "probe of 1 gave state=failed"],
        ['level=info msg="cache warmed" keys=4', 'level=info msg="cache flushed" keys=4'],
        [f"guest 7 was {verb} today" for verb in ("started", "stopped", "paused", "resumed", "deleted")],
        [f"Failed to {verb} the config file" for verb in ("load", "parse", "save", "watch", "lock")],
        [f"the database {step} failed" for step in ("query", "backup", "vacuum", "commit")],
        [f"task moved from NEW to {state}" for state in ("RUNNING", "KILLED", "READY", "HELD")],
        [f"request threw java.io.{kind}Exception here" for kind in ("EOF", "IO", "FileNotFound", "Interrupted")],
        [f"node stats {key}=5" for key in ("cpu", "mem", "disk", "net", "load")],
        ["order.created", "order.paid", "user.login.failed"],
        ["block 5 found", "block 5 found locally"],
    ],
)
def test_different_statements_stay_apart(messages):
    assert len(set(assign(messages))) == len(messages)


def test_a_name_learnt_in_one_template_is_a_value_in_another():
    locked = ["Too many failures for alice today", "Too many failures for bruno today"]
    assert len(set(assign(locked))) == 2
    learnt = assign([*locked, "Invalid user alice here", "Invalid user bruno here"])
    assert set(learnt[:2]) == {"Too many failures for <*> today"}


def test_order_and_repetition_do_not_matter():
    rng = random.Random(3)
    words = ["user", "for", "failed", "disk", "7", "a-b", "key=", "(x)", *NAMES]
    messages = [" ".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(1500)]
    expected = dict(zip(messages, assign(messages)))
    again = messages + rng.choices(messages, k=1500)
    rng.shuffle(again)
    assert assign(again) == [expected[message] for message in again]


def test_any_text_gets_a_template_of_bounded_size():
    rng = random.Random(4)
    pieces = [*"=:\"'<>*(){}[]/\\.,| \n\0é错", "<*>", "ab", "1f", "user"]
    messages = ["".join(rng.choices(pieces, k=rng.randrange(40))) for _ in range(3000)]
    messages += [piece * 100_000 for piece in ("a:", 'k="', "/a", "word ", "1.")]
    for message, template in zip(messages, assign(messages)):
        assert 0 < len(template) < 6000
        assert all(
            value in " ".join(message.split()) or value in message for value in biz_context(message, template).values()
        )


def test_ids_go_to_biz_context_and_the_code_stays():
    message = "create failed, orderId=88123, userId: u77 after 30 ms, msg: DB_CONN_001"
    (template,) = assign([message])
    assert template == "create failed, orderId=<*>, userId: <*> after <*> ms, msg: DB_CONN_001"
    assert biz_context(message, template) == {"orderId": "88123", "userId": "u77", "after": "30"}
