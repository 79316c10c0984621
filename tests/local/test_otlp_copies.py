"""Log lines that are loaded both from a file and from OTLP."""

import pytest

from support.otlp import Telemetry, iso

MESSAGES = [f"listed the orders of user {n}." for n in range(100)]


@pytest.fixture
def warning(load, tmp_path):
    def warning(sent=MESSAGES, service="orders", late=0.3, written=MESSAGES):
        (tmp_path / "orders.log").write_text("".join(f"{iso(at)} INFO {text}\n" for at, text in enumerate(written)))
        (tmp_path / "cache.log").write_text(f"{iso(0)} INFO ready to accept connections\n")
        data = Telemetry()
        for at, text in enumerate(sent):
            data.log(service, at + late, text)
        data.write(tmp_path / "telemetry.jsonl")
        return load(tmp_path).warnings.get("LogsDoubled")

    return warning


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"service": {"service.name": "orders", "host.name": "a"}},
        {"service": "checkout"},
        {"sent": MESSAGES[:10]},
        {"sent": [f"INFO {text}" for text in MESSAGES]},
        {"written": [f"{text}\n  at a.B.c(B.java:1)" for text in MESSAGES]},
    ],
)
def test_the_file_whose_lines_were_also_sent_is_named(warning, case):
    message = warning(**case)
    assert "orders.log" in message and "cache.log" not in message


@pytest.mark.parametrize(
    "case",
    [
        {"sent": ["another thing happened"] * 100},
        {"late": 3600},
        {"service": "checkout", "sent": ["GET /health"] * 100, "written": ["GET /health"] * 100},
    ],
)
def test_other_texts_other_times_and_look_alikes_get_no_warning(warning, case):
    assert warning(**case) is None


def test_the_warning_goes_with_the_overlap(warning, load, tmp_path):
    assert warning()
    (tmp_path / "telemetry.jsonl").unlink()
    assert "LogsDoubled" not in load(tmp_path).warnings
