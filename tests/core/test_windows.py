import pytest

from _berserk_mcp.core.errors import ArgumentError
from _berserk_mcp.core.windows import SECOND, Instant, between, parse_time

NOW = 1_772_361_000 * SECOND  # 2026-03-01T10:30:00Z


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("now", "2026-03-01T10:30:00Z"),
        ("15m ago", "2026-03-01T10:15:00Z"),
        ("90 seconds ago", "2026-03-01T10:28:30Z"),
        ("2h", "2026-03-01T08:30:00Z"),
        ("1h30m", "2026-03-01T09:00:00Z"),
        ("1.5 Hours", "2026-03-01T09:00:00Z"),
        ("now-1h", "2026-03-01T09:30:00Z"),
        ("an hour ago", "2026-03-01T09:30:00Z"),
        ("the past hour", "2026-03-01T09:30:00Z"),
        ("last 3 days", "2026-02-26T10:30:00Z"),
        ("1w ago", "2026-02-22T10:30:00Z"),
        ("today", "2026-03-01T00:00:00Z"),
        ("yesterday 15:30", "2026-02-28T15:30:00Z"),
        ("3:30 pm yesterday", "2026-02-28T15:30:00Z"),
        ("09:15", "2026-03-01T09:15:00Z"),
        ("2026-03-01", "2026-03-01T00:00:00Z"),
        ("2026/3/1 9:00", "2026-03-01T09:00:00Z"),
        ("2026-03-01T09:00Z", "2026-03-01T09:00:00Z"),
        ("2026-03-01T09:00:01.25+05:30", "2026-03-01T03:30:01.250Z"),
        ("2026-03-01 09:00:00,5 -0800", "2026-03-01T17:00:00.500Z"),
        ("1772355600", "2026-03-01T09:00:00Z"),
        ("1772355600123", "2026-03-01T09:00:00.123Z"),
        ("999 years", "1970-01-01T00:00:00Z"),
    ],
)
def test_times_as_people_and_models_write_them(text, moment):
    assert str(parse_time(text, NOW)) == moment


@pytest.mark.parametrize(
    "text", ["soon", "5", "ago", "in 2h", "2 parsecs", "01/02/2026", "2026-02-30", "25:00", "1" * 99]
)
def test_what_is_unclear_is_refused(text):
    with pytest.raises(ArgumentError, match="Cannot read since"):
        parse_time(text, NOW, "since")


def test_a_window_grows_to_whole_seconds():
    assert between(NOW + 1, NOW + SECOND + 1)[:2] == (NOW, NOW + 2 * SECOND)
    assert f"{Instant(NOW + 1)}" == "2026-03-01T10:30:00.000000001Z"
