"""What has nothing to do with a fault must not change the verdict."""

import re
from random import Random

import pytest

from support import incidents
from support.incidents import END, SERVICES, answer_for
from support.otlp import Telemetry

FAULTS = [
    incidents.BadDeploy,
    incidents.MemoryLeak,
    incidents.SlowDependency,
    incidents.SlowNetwork,
    incidents.BusyProcessor,
    incidents.SkippedStep,
    incidents.Crash,
]
LOADED_WORDS = ["cache", "dns", "deploy", "proxy", "lock", "certificate", "container", "auth", "disk", "timeout"]


def verdict(path):
    answer = answer_for(path)
    return answer["suspects"][0]["service"], answer["hypotheses"][0]["id"], answer["settled"]


def renamed(text, names):
    return re.sub(rf"\b({'|'.join(SERVICES)})\b", lambda name: names[name[0]], text)


def shifted(text, nanoseconds):
    return re.sub(r'(?<=UnixNano": ")\d+', lambda time: str(int(time[0]) + nanoseconds), text)


def rescaled(text, factor):
    """Memory and its limit in another unit."""
    amount = r'("container\.memory[^}]*?"asDouble": )([\d.e+]+)'
    text, count = re.subn(amount, lambda found: f"{found[1]}{float(found[2]) * factor}", text)
    assert count
    return text


def healthy_service(path, random):
    data = Telemetry()
    for at in range(0, END - 5, 3):
        data.span("mailer", at, random.uniform(40, 80), "send", f"{random.getrandbits(128):032x}", "1" * 16)
        data.log("mailer", at, "mailbox is full" if random.random() < 0.03 else f"sent {at}", "INFO")
        if at % 30 == 0:
            data.gauge("mailer", at, "container.cpu.utilization", random.uniform(15, 25), unit="%")
    return data.write(path).read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "fault"), list(enumerate(FAULTS, 100)))
def test_names_times_units_and_a_healthy_bystander_leave_the_verdict_alone(tmp_path, seed, fault):
    random, original = Random(seed), fault(seed).write(tmp_path / "original.jsonl")
    culprit, *cause = verdict(original)
    names = {
        name: f"{word}-{random.choice(['svc', 'api'])}" for name, word in zip(SERVICES, random.sample(LOADED_WORDS, 4))
    }
    text = rescaled(renamed(original.read_text(), names), 10 ** random.randint(-6, 3))
    text += healthy_service(tmp_path / "healthy.jsonl", random)
    (tmp_path / "changed.jsonl").write_text(shifted(text, -random.randrange(10**16)))
    assert verdict(tmp_path / "changed.jsonl") == (names[culprit], *cause)
