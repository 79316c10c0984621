"""Times come out as the instants that were meant, or with a warning that names the doubt."""

import os
import time

import pytest


def stamped(*stamps):
    return "".join(f"{stamp} INFO ready\n" for stamp in stamps)


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-14T13:05:09.250Z",
        "2026-03-14 13:05:09,250",
        "2026-03-14 13:05:09:250",
        "2026/3/14 1:05:09.25 PM",
        "2026-03-14T18:35:09.250000000+05:30",
        "2026-03-14 05:05:09.250 -0800",
        "2026-03-14 15:05:09.250+02",
        "2026-03-14 14:05:09.250 +0100 CET",
        "2026-03-14 09:05:09.250 EDT",
        "2026-03-14 21:05:09.250 GMT+08:00",
        "2026-03-14 22:05:09.250 Asia/Tokyo",
        "20260314T130509.250Z",
        "20260314-13:5:9:250",
        "Sat, 14 Mar 2026 13:05:09.250 GMT",
        "Saturday, March 14, 2026 1:05:09.250 PM",
        "Sat Mar 14 13:05:09.250 UTC 2026",
        "14-MAR-26 13:05:09.250",
        "14.03.2026 13:05:09.250",
        "3/14/2026 1:05:09.250\u202fPM",
        "1773493509.25",
        "1773493509250",
        "1773493509250000",
        "1773493509250000000",
    ],
)
def test_spellings_of_one_instant(read, stamp):
    for text in (stamped(stamp), f'{{"time":"{stamp}","msg":"ready"}}\n', f'time,message\n"{stamp}",ready\n'):
        loaded = read(text)
        assert (loaded.times, loaded.bodies, loaded.warnings) == (["2026-03-14T13:05:09.250000"], ["ready"], {})


@pytest.mark.parametrize("epoch", ["1773493509.25", "1773493509250", "1773493509250000", "1.77349350925e18"])
def test_epoch_numbers_in_any_unit(read, epoch):
    assert read(f'{{"ts":{epoch},"msg":"ready"}}\n').times == ["2026-03-14T13:05:09.250000"]


def test_tz_applies_only_to_times_without_a_zone(read):
    text = stamped("2026-01-10 12:00:00", "2026-07-10 12:00:00", "2026-07-10 12:00:00Z")
    assert read(text, tz="Europe/Berlin").times == ["2026-01-10T11:00:00", "2026-07-10T10:00:00", "2026-07-10T12:00:00"]
    assert read(text, tz="-03:30").times[0] == "2026-01-10T15:30:00"


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs tzset")
def test_without_tz_times_are_local(load, tmp_path):
    (tmp_path / "app.log").write_text(stamped("2026-01-10 12:00:00"))
    try:
        for zone, expected in (("JST-9", "2026-01-10T03:00:00"), ("EST5", "2026-01-10T17:00:00")):
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("TZ", zone)
                time.tzset()
                assert load(tmp_path, tz=None).times == [expected]
    finally:
        time.tzset()


def test_a_zone_name_with_two_meanings(read):
    text = stamped("2026-01-10 12:00:00 CST")
    guessed, told = read(text), read(text, tz="Asia/Shanghai")
    assert guessed.times == ["2026-01-10T18:00:00"] and "CST, read as UTC-6" in guessed.warnings["UnknownZone"]
    assert (told.times, told.warnings) == (["2026-01-10T04:00:00"], {})


def test_years_are_counted_back_from_the_files_last_change(read):
    stamps = ("Nov  1 10:00:00", "Dec 31 23:59:59", "Jan  1 00:00:01", "Dec 31 23:59:58", "Nov 20 10:00:00")
    loaded = read(stamped(*stamps, "Feb  3 10:00:00"))
    assert [day[:10] for day in loaded.times] == [
        *("2024-11-01", "2024-12-31", "2025-01-01", "2024-12-31", "2025-11-20", "2026-02-03")
    ]


def test_a_leap_day_without_a_year(read):
    assert read(stamped("Feb 29 10:00:00"), modified="2024-03-05T00:00:00+00:00").times == ["2024-02-29T10:00:00"]


def test_days_are_counted_back_from_the_files_last_change(read):
    loaded = read(stamped("08:00:00", "23:59:59", "00:00:01", "23:59:58", "20:00:00", "09:00:00", "08:59:00"))
    assert [day[5:10] for day in loaded.times] == ["05-30", "05-30", "05-31", "05-30", "05-31", "06-01", "06-01"]
    assert "end on 2026-06-01" in loaded.warnings["NoDates"]


def test_a_date_in_the_files_name_is_its_first_day(read):
    loaded = read(stamped("23:00:00", "01:00:00"), name="app-2026-02-10.log")
    assert (loaded.times, loaded.warnings) == (["2026-02-10T23:00:00", "2026-02-11T01:00:00"], {})


def test_midnight_passes_between_two_calls(load, tmp_path):
    path, midnight = tmp_path / "app.log", 1773532800
    path.write_text(stamped("23:59:00") * 2000)
    os.utime(path, (midnight - 60,) * 2)
    load(path)
    with path.open("a") as file:
        file.write(stamped("00:01:00"))
    os.utime(path, (midnight + 60,) * 2)
    assert load(path).times[-2:] == ["2026-03-14T23:59:00", "2026-03-15T00:01:00"]


def test_an_ambiguous_date_is_named_with_the_way_out(read):
    text = stamped("03/04/2026 10:00:00")
    guessed, told = read(text), read(text, date_order="dmy")
    assert guessed.times == ["2026-03-04T10:00:00"]
    assert "03/04/2026 read as 4 Mar 2026" in guessed.warnings["AmbiguousDates"]
    assert "--date-order" in guessed.warnings["AmbiguousDates"]
    assert (told.times, told.warnings) == (["2026-04-03T10:00:00"], {})


def test_a_late_line_settles_the_order_of_all_dates(read):
    loaded = read(stamped("03/04/2026 10:00:00") * 10_000 + stamped("13/04/2026 10:00:00"))
    assert (loaded.times[0], len(loaded.times), loaded.warnings) == ("2026-04-03T10:00:00", 10_001, {})


def test_a_file_without_times_takes_its_own_and_says_so(read):
    loaded = read("ERROR failed\nINFO ready\n")
    assert loaded.times == ["2026-06-01T12:00:00"] * 2
    assert "No times found in app.log" in loaded.warnings["NoTimes"]


def test_an_impossible_time_gets_its_neighbours(read):
    loaded = read(stamped("2026-03-14 10:00:00", "2026-02-31 10:00:00", "9999-01-01 10:00:00"))
    assert loaded.times == ["2026-03-14T10:00:00"] * 3
