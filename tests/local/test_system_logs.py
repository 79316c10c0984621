"""What a Linux host keeps in /var/log, besides plain logs."""

import lzma

import pytest


def cron(minute, pid=7):
    return f"2026-03-14T10:{minute:02}:01+00:00 web1 CRON[{pid}]: (root) CMD (backup)\n"


def files_of(loaded):
    return sorted((row.when.minute, row.path.rpartition("/")[2]) for row in loaded.rows)


def test_a_line_that_rsyslog_wrote_to_several_files_counts_once(load, tmp_path):
    (tmp_path / "syslog").write_text(cron(2) + cron(2) + cron(3))
    (tmp_path / "messages").write_text(cron(1) + cron(3))
    (tmp_path / "cron.log").write_text(cron(0) + cron(1) + cron(2) + cron(2) + cron(3) + cron(3, pid=8))
    expected = [(0, "cron.log"), (1, "messages"), (2, "syslog"), (2, "syslog"), (3, "cron.log"), (3, "syslog")]
    assert files_of(load(tmp_path)) == expected


def test_a_copy_counts_for_as_long_as_the_general_file_lacks_it(load, tmp_path):
    general, own = tmp_path / "syslog", tmp_path / "cron.log"
    general.write_text(cron(1))
    own.write_text(cron(1) + cron(2))
    assert files_of(load(tmp_path)) == [(1, "syslog"), (2, "cron.log")]
    general.write_text(cron(1) + cron(2))
    assert files_of(load(tmp_path)) == [(1, "syslog"), (2, "syslog")]
    general.unlink()
    assert files_of(load(tmp_path)) == [(1, "cron.log"), (2, "cron.log")]


@pytest.mark.parametrize("names", [("a/syslog", "b/cron.log"), ("web-1.log", "web-2.log")])
def test_two_machines_may_write_the_same_line(load, tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(cron(1))
    assert len(load(tmp_path).rows) == 2


def test_files_that_every_host_has_and_that_are_no_logs_get_no_warning(load, tmp_path, capsys):
    packages = "".join(f"\nPackage: lib{n}\nVersion: 1:2.{n}\nDescription: a library\n for things\n" for n in range(9))
    (tmp_path / "eipp.log.xz").write_bytes(lzma.compress(f"Request: EIPP 0.1\n{packages}".encode()))
    for name in ("wtmp", "btmp.1", "lastlog", "wtmp.db", "core"):
        (tmp_path / name).write_bytes(b"\x07\x00\x00\x00" + bytes(range(32)) * 30)
    (tmp_path / "README").symlink_to(tmp_path / "gone")
    (tmp_path / "wtmp.txt").write_text(cron(1))
    loaded = load(tmp_path, report=True)
    assert files_of(loaded) == [(1, "wtmp.txt")]
    assert loaded.warnings == {"FilesSkipped": "Not loaded: core (binary)."}
    assert "eipp.log.xz: a list of packages" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name, head, service",
    [
        ("yum.log", "Mar 14 10:00:01", "yum"),
        ("dnf.rpm.log", "2026-03-14T10:00:01+0000 SUBDEBUG", "dnf"),
        ("apt/history.log", "2026-03-14 10:00:01", "apt"),
    ],
)
def test_a_package_managers_lines_are_its_own(load, tmp_path, name, head, service):
    bodies = ["Installed: htop-3.2.1", "Updated: 1:openssl-1.0.2k", "Erased: telnet"]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("".join(f"{head} {body}\n" for body in bodies))
    assert [(row.resource["service.name"], row.body) for row in load(tmp_path).rows] == [(service, b) for b in bodies]


@pytest.mark.parametrize("magic, remedy", [(b"LPKSHHRH", "journalctl -o json"), (b"ElfFile\0", "wevtutil qe")])
def test_a_binary_system_log_is_skipped_with_the_way_to_export_it(load, tmp_path, magic, remedy):
    (tmp_path / "system").write_bytes(magic + bytes(2000))
    (tmp_path / "cron.log").write_text(cron(1))
    assert remedy in load(tmp_path).warnings["FilesSkipped"]


@pytest.mark.parametrize("starts", [1, 3])
def test_a_slow_log_has_no_record_until_its_first_query(load, tmp_path, starts):
    banner = (
        "/usr/sbin/mysqld, Version: 8.0.36 (MySQL Community Server - GPL). started with:\n"
        "Tcp port: 3306  Unix socket: /run/mysqld/mysqld.sock\nTime                 Id Command    Argument\n"
    )
    (tmp_path / "cron.log").write_text(cron(1))
    (tmp_path / "slow.log").write_text(banner * starts)
    loaded = load(tmp_path)
    assert files_of(loaded) == [(1, "cron.log")] and not loaded.warnings
    entry = "# Time: 2026-03-14T10:02:00.000000Z\n# Query_time: 3.0  Lock_time: 0.0\nSELECT 1;\n"
    (tmp_path / "slow.log").write_text(banner * starts + entry)
    assert files_of(load(tmp_path)) == [(1, "cron.log"), (2, "slow.log")]
