"""Redaction of text and of nested data."""

import base64
import json
from pathlib import Path
from random import Random

import pytest

from secret_scan import Finding, redact, redact_data
from support.credentials import draw, fill, leaks, private_key, shaped

LIMIT = ("[REDACTED:redaction_limit]", [Finding("redaction_limit")])
ALL_PII = ("email", "ipv4", "ipv6", "credit_card")
WORD, TOKEN = fill("«W» «T»", Random(0))[1]


def corpus(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


CONTEXTS, HARMLESS = corpus("contexts.txt"), corpus("harmless.txt")


@pytest.mark.parametrize("template", CONTEXTS, ids=ascii)
def test_a_secret_is_known_by_its_context(template):
    for seed in range(20):
        text, secrets = fill(template, Random(seed))
        clean, findings = redact(text)
        assert findings
        assert not any(leaks(secret, clean + repr(findings)) for secret in secrets), clean


@pytest.mark.parametrize("template", HARMLESS, ids=ascii)
def test_harmless_text_is_left_alone(template):
    for seed in range(20):
        text, _ = fill(template, Random(seed))
        assert redact(text) == (text, [])


@pytest.mark.parametrize("frame", ["{}", "İİ saw {} twice", '["{}"]', "first\\n{}", "q=a%20{}&b=1", "值为{}。"])
def test_a_secret_is_known_by_its_shape(frame):
    for seed in range(20):
        for kind, secret in shaped(Random(seed)):
            assert redact(frame.format(secret)) == (frame.format(f"[REDACTED:{kind}]"), [Finding(kind)])


@pytest.mark.parametrize("ending", ["", "…", "...", "\nnext line"])
def test_the_start_of_a_secret_is_removed_where_the_text_was_cut(ending):
    for kind, secret in shaped(Random(1)):
        for length in range(19, len(secret)):
            clean, _ = redact(f"sent {secret[:length]}{ending}")
            assert clean.startswith(f"sent [REDACTED:{kind}]"), (secret, clean)
            assert len(clean) <= len(f"sent [REDACTED:{kind}]{ending}")


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", "\\\\n", " ", "\n    "])
@pytest.mark.parametrize("label", ["PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
def test_private_keys_whole_or_cut_at_either_end(label, line_break):
    lines = private_key(Random(2), label)
    key = line_break.join(lines)
    assert redact(f"read {key} done")[0] == "read [REDACTED:private_key] done"
    assert redact(line_break.join(lines[3:]) + " done")[0] == "[REDACTED:private_key] done"
    for length in range(70, len(key) - len(lines[-1]), 7):
        clean, _ = redact(key[:length])
        assert clean.removeprefix("[REDACTED:private_key]") in line_break


@pytest.mark.parametrize("form", ["SK{:.32}", "key-{:.32}", "{:.32}-us14", "pul-{:.40}", "MT{0:.22}.Gabc12.{0:.30}"])
def test_keys_that_are_mostly_hexadecimal(form):
    key = form.format(draw(Random(8), 40, "0123456789abcdef"))
    assert redact(f"sent {key} twice")[0] in ("sent [REDACTED:api_key] twice", "sent [REDACTED:token] twice")


def test_a_private_key_in_base64():
    encoded = base64.b64encode("\n".join(private_key(Random(3))).encode()).decode()
    assert redact(f"data: {encoded}")[0] == "data: [REDACTED:private_key]"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("a=1 password=«P» b=2", "a=1 password=[REDACTED:password] b=2"),
        ("/x?token=«T»&v=2 200", "/x?token=[REDACTED:token]&v=2 200"),
        ("Uid=sa;Pwd=«W»;Encrypt=True", "Uid=sa;Pwd=[REDACTED:password];Encrypt=True"),
        ("amqp://kim:«W»@«W»@mq:5672/a", "amqp://kim:[REDACTED:password]@mq:5672/a"),
        ("Authorization: Bearer «T» sent", "Authorization: Bearer [REDACTED:bearer] sent"),
        ("Cookie: lang=nb; sid=«T»; a=b", "Cookie: lang=nb; sid=[REDACTED:cookie]; a=b"),
        (
            "to https://hooks.slack.com/services/T1/B2/«T» ok",
            "to https://hooks.slack.com/services/[REDACTED:webhook_url] ok",
        ),
        ("secret=" + "«T»" * 200 + " b=2", "secret=[REDACTED:secret] b=2"),
        ('secret="' + "«T» " * 200 + '" b=2', 'secret="[REDACTED:secret]" b=2'),
        ("Cookie: sid=" + "«T»" * 200 + "; a=b", "Cookie: sid=[REDACTED:cookie]; a=b"),
    ],
    ids=range(10),
)
def test_only_the_value_goes(template, expected):
    assert redact(fill(template, Random(4))[0])[0] == expected


def test_json_stays_valid_however_often_it_was_escaped():
    random = Random(5)
    for _ in range(300):
        depth = random.randint(1, 3)
        value = {"user": "kim", "password": WORD + draw(random, 6, "ab7\"'\\,}: é"), "port": 5}
        for _ in range(depth):
            value = json.dumps(value)
        value, _ = redact(value)
        for _ in range(depth):
            value = json.loads(value)
        assert value == {"user": "kim", "password": "[REDACTED:password]", "port": 5}


def test_redacting_twice_changes_nothing_more():
    random = Random(6)
    lines = [fill(template, random)[0] for template in CONTEXTS + HARMLESS] + [secret for _, secret in shaped(random)]
    for _ in range(3000):
        pieces = [line[random.choice((0, random.randrange(len(line)))) :] for line in random.sample(lines, 3)]
        text = random.choice(("", " ", "\n", '"', "=")).join(pieces)[: random.randrange(20, 300)]
        options = random.choice(({}, {"entropy": True, "pii": ALL_PII}))
        clean, _ = redact(text, **options)
        assert clean != LIMIT[0]
        assert redact(clean, **options) == (clean, [])


def test_entropy_is_opt_in_and_spares_ids_and_names():
    assert redact(f"got {TOKEN}") == (f"got {TOKEN}", [])
    assert redact(f"got {TOKEN}", entropy=True)[0] == "got [REDACTED:high_entropy]"
    text, _ = fill(
        "«H»«H» req-«U» /v2/«H»/servers/detail /usr/lib/jvm/java-17-openjdk/bin AbstractSingletonProxyFactoryBean",
        Random(7),
    )
    assert redact(text, entropy=True) == (text, [])


@pytest.mark.parametrize(
    ("kind", "value", "lookalike"),
    [
        ("email", "kim.lee+shop@mail.example.org", "left-pad@1.3.0"),
        ("ipv4", "203.0.113.9", "1.2.3.4.5 and 10.0.0.256"),
        ("ipv6", "2001:db8::8a2e:370:7334", "12:30:45 and 00:1a:2b:3c:4d:5e and Face::add"),
        ("ipv6", "::ffff:203.0.113.9", "std::vector"),
        ("credit_card", "4" + "1" * 15, "4" + "1" * 14 + "2"),
        ("credit_card", "4111" + " 1111" * 3, "1700000000000000006"),
    ],
)
def test_each_kind_of_pii_is_opt_in(kind, value, lookalike):
    text = f"saw {value}, not {lookalike}"
    assert redact(text) == (text, [])
    assert redact(text, pii=[kind]) == (f"saw [REDACTED:{kind}], not {lookalike}", [Finding(kind)])


def test_an_unknown_kind_of_pii_is_refused():
    with pytest.raises(ValueError, match="'phone'"):
        redact("text", pii=["phone"])


@pytest.mark.slow
def test_past_a_limit_nothing_of_the_text_is_left():
    assert redact("a" * 1_000_000)[1] == []
    assert redact("a" * 1_000_001) == LIMIT
    assert len(redact("pwd=abc " * 50_000)[1]) == 50_000
    assert redact("pwd=abc " * 50_001) == LIMIT
    nested = [TOKEN]
    for _ in range(5000):
        nested = [nested]
    assert redact_data(nested)[1] == LIMIT[1]


def test_in_data_a_name_is_context_for_its_value():
    data = {
        "db.password": WORD,
        "headers": {"Authorization": [f"Bearer {TOKEN}"], "Cookie": f"lang=nb; sid={TOKEN}"},
        "env": [{"name": "API_TOKEN", "value": TOKEN}, {"name": "REGION", "value": WORD}],
        "argv": ("run", "--password", WORD, "--user", WORD),
    }
    before = json.dumps(data)
    assert redact_data(data)[0] == {
        "db.password": "[REDACTED:password]",
        "headers": {"Authorization": ["Bearer [REDACTED:bearer]"], "Cookie": "lang=nb; sid=[REDACTED:cookie]"},
        "env": [{"name": "API_TOKEN", "value": "[REDACTED:token]"}, {"name": "REGION", "value": WORD}],
        "argv": ("run", "--password", "[REDACTED:password]", "--user", WORD),
    }
    assert json.dumps(data) == before


def test_keys_are_redacted_and_none_is_lost():
    data = {shaped(Random(seed))[0][1]: seed for seed in range(2)}
    assert redact_data(data) == ({"[REDACTED:aws_key]": 0, "[REDACTED:aws_key] (2)": 1}, [Finding("aws_key")] * 2)


def test_our_own_fields_and_other_scalars_pass_through():
    class Moment(int):
        pass

    row = dict.fromkeys(("tokens", "key", "session", "session_id", "trace_id", "log_event_id", "fragment_id"), TOKEN)
    row.update(password=None, token=1.5, secret=Moment(7), keys=["db.password", "db.user"])
    clean, findings = redact_data([row])
    assert (clean, findings) == ([row], [])
    assert type(clean[0]["secret"]) is Moment


@pytest.mark.parametrize("password", ["correct horse battery staple", "amber-brook-cedar", "maple71", "77397024"])
@pytest.mark.parametrize("frame", ['{{"password": "{}"}}', "('password', '{}')", "the password is '{}'"])
def test_passwords_that_people_choose(frame, password):
    assert redact(frame.format(password))[0] == frame.format("[REDACTED:password]")


def test_a_number_is_a_secret_only_under_the_name_of_a_password():
    counts = {"max_token": 12345678901, "password_length": 123456, "password": True}
    assert redact_data(counts) == (counts, [])
    assert redact_data({"db.password": 48151623})[0] == {"db.password": "[REDACTED:password]"}


@pytest.mark.parametrize("value", ["DB_CONN_001", "AB12_CD34_567", "PAY_GW_503", "E12345", "ENOZXQWKRTPLM"])
@pytest.mark.parametrize("line", ["token={}", "GET /a?token={}&b=1", '{{"token": "{}"}}', "access_token={} sent"])
def test_a_token_that_looks_like_an_error_code_goes(line, value):
    assert redact(line.format(value))[0] == line.format("[REDACTED:token]")


@pytest.mark.parametrize(
    "line",
    [
        "install base-passwd:amd64 <none> 3.6.1",
        "Unpacking passwd (1:4.13+dfsg1-1+deb12u2) ...",
        "Remove: passwd:arm64 (1)",
    ],
)
def test_a_package_is_no_password(line):
    assert redact(line) == (line, [])
