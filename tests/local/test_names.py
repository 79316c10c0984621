"""Which service a file belongs to, when its records do not say."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

LINE = "2026-03-14 10:00:00 ERROR it broke\n"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(LINE.replace("it", name))


def services(loaded):
    return {row.body.removesuffix(" broke"): row.resource["service.name"] for row in loaded.rows}


def test_files_in_a_folder_are_named_after_their_programs(load, tmp_path):
    expected = {
        "nginx/access.log": "nginx",
        "nginx/error.log.2": "nginx",
        "nginx/shop.example.com-access.log": "nginx",
        "apache2/error.log": "apache2",
        "apache2/other_vhosts_access.log": "apache2",
        "httpd/ssl_access_log-20260314": "httpd",
        "mysql/mysql-slow.log": "mysql",
        "mysql/mariadb-slow.log": "mysql",
        "mysql/mysqld.log": "mysql",
        "postgresql/postgresql-15-main.log": "postgresql",
        "postgresql/postgresql-15-reports.log": "postgresql",
        "postgresql/pgbouncer.log": "pgbouncer",
        "pgsql/15/data/log/postgresql-Mon.log": "pgsql",
        "redis/redis-server.log": "redis",
        "redis/redis_6379.log": "redis",
        "redis/redis-sentinel.log": "redis-sentinel",
        "redis-server.log": "redis",
        "redis-2.log": "redis-2",
        "haproxy.log": "haproxy",
        "haproxy-error.log": "haproxy",
        "Billing/logs/2026-03-14/App.log": "Billing",
        "mail-relay/current": "mail-relay",
        "mail-relay/mail-relay-server.log": "mail-relay",
        "cart/0.log": "cart",
        "pm2/api-out-0.log": "api",
        "pm2/web-app-error.log": "web-app",
        "shop/orders.log": "orders",
        "shop/shop-worker.log": "shop-worker",
        "shop/auth-server.log": "auth-server",
        "shop/error-reporter.log": "error-reporter",
        "shop/image-gc-runner.log": "image-gc-runner",
        "remote/192.0.2.1.log": "192.0.2.1",
        "app.log": "app",
        "logs/error.log": "error",
    }
    write(tmp_path, *expected)
    assert services(load(tmp_path)) == expected


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["nginx/error.log"], {"error"}),
        (["nginx/error.log", "nginx"], {"error"}),
        (["nginx/*.log"], {"error"}),
        (["*/error.log"], {"nginx", "Downloads"}),
        (["nginx"], {"nginx"}),
        (["Downloads"], {"error"}),
        (["log/kiln"], {"kiln"}),
        (["web/logs"], {"app"}),
        (["web/logs", "nginx/error.log"], {"app", "error"}),
        (["web/logs", "api/logs"], {"web", "api"}),
        (["*/logs"], {"web", "api"}),
    ],
)
def test_what_the_user_names_decides_which_folders_count(load, tmp_path, paths, expected):
    write(
        tmp_path, "nginx/error.log", "Downloads/error.log", "log/kiln/out.log", "web/logs/app.log", "api/logs/app.log"
    )
    assert set(services(load(*(tmp_path / path for path in paths))).values()) == expected


def test_the_files_own_name_is_kept_only_where_it_differs(load, tmp_path):
    write(tmp_path, "nginx/access.log", "orders.log")
    assert [row.resource for row in load(tmp_path).rows] == [
        {"service.name": "nginx", "log.name": "access"},
        {"service.name": "orders"},
    ]


def test_asking_for_a_files_name_leads_to_its_service(tmp_path):
    write(tmp_path / "data", "nginx/error.log", "mysql/error.log", "redis/redis-server.log")
    entry = Path(__file__).parents[2] / "berserk_mcp.py"
    argv = [
        sys.executable,
        entry,
        "--local",
        tmp_path / "data",
        "--call",
        "logs_for_service",
        "service=error",
        "--json",
    ]
    env = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "SYSTEMROOT": os.environ.get("SYSTEMROOT", "")}
    answer = json.loads(subprocess.run(argv, env=env, capture_output=True, check=False).stdout)
    assert answer["rows"] == []
    assert "belong to 'mysql' and 'nginx'." in json.dumps(answer)
