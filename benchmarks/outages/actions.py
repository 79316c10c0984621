"""What is done to the running system: the faults, then the harmless changes. cases.py labels them."""

from __future__ import annotations

import os
import resource
import signal
from contextlib import suppress

from processes import RigError
from stack import Edit, Stack
from traffic import VISITS_A_SECOND

# Longer than any recording.
HOLD = "DO SLEEP(600)"
MYSQL_CONNECTIONS = 40


def kill_mysql(stack: Stack) -> None:
    stack.running["mysql"].kill()


def kill_broker(stack: Stack) -> None:
    stack.running["mosquitto"].kill()
    stack.respawn("labeler")


def freeze_rates(stack: Stack) -> None:
    stack.running["rates"].send_signal(signal.SIGSTOP)


def stop_cache_briefly(stack: Stack) -> None:
    stack.stop("valkey")
    stack.processes.pause(14)
    stack.start("valkey")


def release_that_throws(stack: Stack) -> None:
    stack.build("storefront", "5.4.0", Edit("rate.price.toFixed(2)", "rate.price.gross.toFixed(2)"))
    stack.restart("storefront")


def release_that_cannot_start(stack: Stack) -> None:
    stack.build("shipments", "3.9.0", Edit("import waitress\n", "import barcode\nimport waitress\n"))
    stack.restart("shipments")
    stack.respawn("shipments")


def release_that_is_slow(stack: Stack) -> None:
    reading = "        rows = cursor.fetchall()\n"
    polling = f"{reading}    for _ in rows:\n        time.sleep(0.06)\n"
    stack.build("shipments", "3.9.0", Edit("import os\n", "import os\nimport time\n"), Edit(reading, polling))
    stack.restart("shipments")


def release_that_leaks_connections(stack: Stack) -> None:
    kept = Edit("app = FastAPI()\n", "app = FastAPI()\nopened = []\n")
    opened = "    opened.append(connection := database.connect())\n    with connection.begin():"
    stack.build("rates", "2.12.0", kept, Edit("    with database.connect() as connection:", opened))
    stack.restart("rates")


def configure_wrong_address(stack: Stack) -> None:
    stack.restart("storefront", RATES_URL=f"http://{stack.address('spare')}")


def configure_wrong_password(stack: Stack) -> None:
    stack.restart("rates", VALKEY_URL=f"redis://:parcel-2@{stack.address('valkey')}")


def lock_rows(stack: Stack) -> None:
    stack.sql(f"BEGIN; SELECT * FROM depots FOR UPDATE; {HOLD}")


def take_all_connections(stack: Stack) -> None:
    def report() -> None:
        while True:
            with suppress(RigError):
                stack.sql(HOLD, user="reports")
            stack.processes.pause(3)

    for _ in range(MYSQL_CONNECTIONS):
        stack.processes.in_background(report)


def drop_index(stack: Stack) -> None:
    stack.sql("DROP INDEX by_customer ON shipments")


def rename_column(stack: Stack) -> None:
    stack.sql("ALTER TABLE shipments RENAME COLUMN weight TO weight_kg")


def make_database_read_only(stack: Stack) -> None:
    stack.sql("SET GLOBAL read_only = ON")


def fill_cache(stack: Stack) -> None:
    stack.valkey("SETRANGE", "import:postcodes", str(20 << 20), "end")


def leak_memory(stack: Stack) -> None:
    stack.switch_on("page-previews")
    stack.respawn("storefront")


def leak_descriptors(stack: Stack) -> None:
    storefront = stack.running["storefront"].pid
    limit = len(os.listdir(f"/proc/{storefront}/fd")) + 40
    resource.prlimit(storefront, resource.RLIMIT_NOFILE, (limit, limit))
    stack.switch_on("audit-trail")


def reach_file_size_limit(stack: Stack) -> None:
    limit = 64 << 20
    resource.prlimit(stack.running["shipments"].pid, resource.RLIMIT_FSIZE, (limit, limit))
    os.truncate(stack.folder / "manifest.csv", limit)


def burn_cpu(stack: Stack) -> None:
    stack.switch_on("route-optimiser")


def slow_geocoder(stack: Stack) -> None:
    stack.geocoder.usual_seconds = 0.6


def expire_certificate(stack: Stack) -> None:
    stack.geocoder.present("expired")


def block_consumer(stack: Stack) -> None:
    os.mkfifo(stack.folder / "unread")
    (stack.folder / "unread").replace(stack.folder / "printer")


def misroute(stack: Stack) -> None:
    stack.route(storefront="shipments")


def lower_rate_limit(stack: Stack) -> None:
    stack.route(rate_limit=2)


def surge(stack: Stack) -> None:
    stack.traffic.visits_a_second = VISITS_A_SECOND * 8


def do_nothing(stack: Stack) -> None:
    """The system is left alone."""


def roll_out_harmlessly(stack: Stack) -> None:
    old = stack.running["storefront"]
    stack.build("storefront", "5.3.2")
    stack.start("storefront", PORT=str(stack.ports["spare"]))
    stack.processes.await_port(stack.ports["spare"])
    stack.route(storefront="spare")
    stack.processes.pause(6)
    old.terminate()


def vary_traffic(stack: Stack) -> None:
    for factor in (1.5, 1.8, 0.7, 1.2):
        stack.traffic.visits_a_second = VISITS_A_SECOND * factor
        stack.processes.pause(10)


def maintain_database(stack: Stack) -> None:
    stack.sql("ALTER TABLE shipments ADD COLUMN note TEXT; ANALYZE TABLE shipments; SELECT SUM(weight) FROM shipments")


def flush_cache(stack: Stack) -> None:
    stack.valkey("FLUSHALL")
    stack.valkey("BGSAVE")


def reload_settings(stack: Stack) -> None:
    stack.route(rate_limit=800)
    stack.running["mosquitto"].send_signal(signal.SIGHUP)
