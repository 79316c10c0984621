"""The cases and their labels, which a model wrote from what is done to the system, before it saw any answer.

The second half was held back while the rules were mended on the first, and then scored once. The rules have since been
mended on both, so only a new fault gives a figure at first sight: label it here before you ask `diagnose` about it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import actions
from stack import Stack


class Case(NamedTuple):
    name: str
    action: Callable[[Stack], None]
    what: str
    # The components that count as the place of the fault; none in a calm case.
    culprits: tuple[str, ...] = ()
    # The accepted ids of the first hypothesis.
    causes: tuple[str, ...] = ()
    # A regular expression for the decisive text, if there is one.
    clue: str | None = None


# What else telemetry calls a component, besides its name and its address.
OTHER_NAMES = {"mysql": ("mysqld", "mysql-slow"), "valkey": ("redis",), "mosquitto": ("mqtt",)}

FIRST_HALF = (
    Case(
        "mysql-killed",
        actions.kill_mysql,
        "MySQL got SIGKILL and stayed down.",
        culprits=("mysql",),
        causes=("process-down",),
        clue="Can't connect to MySQL|refused|Lost connection|gone away",
    ),
    Case(
        "broker-killed",
        actions.kill_broker,
        "Mosquitto got SIGKILL. shipments cannot publish, and labeler crashes at every start.",
        culprits=("mosquitto",),
        causes=("process-down", "messaging-failure"),
        clue="refused",
    ),
    Case(
        "release-throws",
        actions.release_that_throws,
        "storefront 5.4.0 throws a TypeError on every quote.",
        culprits=("storefront",),
        causes=("deployment-caused",),
        clue="TypeError|toFixed",
    ),
    Case(
        "wrong-address",
        actions.configure_wrong_address,
        "storefront was restarted with a wrong port for rates, which is healthy.",
        culprits=("storefront",),
        causes=("configuration-change",),
        clue="refused|fetch failed",
    ),
    Case(
        "row-lock",
        actions.lock_rows,
        "An open transaction holds the rows of depots, so bookings time out after 2 s.",
        culprits=("mysql",),
        causes=("lock-contention",),
        clue="lock wait",
    ),
    Case(
        "connections-taken",
        actions.take_all_connections,
        "A reporting job holds all of MySQL's connections.",
        culprits=("mysql",),
        causes=("database-saturation",),
        clue="Too many connections",
    ),
    Case(
        "column-renamed",
        actions.rename_column,
        "A migration renamed a column that shipments still reads.",
        culprits=("mysql", "shipments"),
        causes=("api-contract-failure",),
        clue="Unknown column",
    ),
    Case(
        "memory-leak",
        actions.leak_memory,
        "A silent flag makes storefront keep every page, until its heap is full and it is restarted.",
        culprits=("storefront",),
        causes=("resource-exhaustion",),
        clue="heap|memory",
    ),
    Case(
        "file-size-limit",
        actions.reach_file_size_limit,
        "The manifest that shipments appends to reached the process's limit on file size.",
        culprits=("shipments",),
        causes=("resource-exhaustion", "storage-failure"),
        clue="File too large",
    ),
    Case(
        "geocoder-slow",
        actions.slow_geocoder,
        "The outside geocoder answers in 600 ms, where 90 is usual.",
        culprits=("geocoder",),
        causes=("external-outage", "dependency-failure"),
    ),
    Case(
        "consumer-stuck",
        actions.block_consumer,
        "labeler waits for ever on its printer, without a word. The broker's queue fills, and no label is ready.",
        culprits=("labeler",),
        causes=("process-down", "messaging-failure"),
        clue="being dropped|no label yet",
    ),
    Case(
        "proxy-misroutes",
        actions.misroute,
        "Traefik's new routes send the site's requests to shipments, which answers 404.",
        culprits=("traefik",),
        causes=("configuration-change", "load-balancer-failure"),
        clue=r"\b404\b|Not Found",
    ),
    Case(
        "traffic-surge",
        actions.surge,
        "Eight times the visitors come through traefik and storefront, and rates cannot keep up.",
        culprits=("traefik", "storefront", "rates"),
        causes=("capacity-planning",),
    ),
    Case("calm", actions.do_nothing, "Everyday noise alone."),
    Case(
        "calm-rollout",
        actions.roll_out_harmlessly,
        "storefront 5.3.2 took over from 5.3.1 with no gap and no change in behaviour.",
    ),
    Case("calm-cache-flush", actions.flush_cache, "Valkey was emptied and saved."),
)

SECOND_HALF = (
    Case(
        "rates-frozen",
        actions.freeze_rates,
        "rates got SIGSTOP and stayed frozen.",
        culprits=("rates",),
        causes=("process-down",),
        clue="timeout|timed out",
    ),
    Case(
        "cache-blip",
        actions.stop_cache_briefly,
        "Valkey was stopped, and started again 14 s later.",
        culprits=("valkey",),
        causes=("process-down", "cache-failure"),
        clue="refused|SIGTERM|shutdown|max retries",
    ),
    Case(
        "crash-loop",
        actions.release_that_cannot_start,
        "shipments 3.9.0 imports a module that is not installed, and dies at every start.",
        culprits=("shipments",),
        causes=("deployment-caused", "process-down"),
        clue="ModuleNotFoundError|No module named",
    ),
    Case(
        "release-slow",
        actions.release_that_is_slow,
        "shipments 3.9.0 waits 60 ms for each row of a customer's history.",
        culprits=("shipments",),
        causes=("deployment-caused", "performance-regression"),
    ),
    Case(
        "pool-leak",
        actions.release_that_leaks_connections,
        "rates 2.12.0 never gives a database connection back, so its pool runs dry. MySQL is healthy.",
        culprits=("rates",),
        causes=("deployment-caused", "database-saturation", "resource-exhaustion"),
        clue="QueuePool",
    ),
    Case(
        "wrong-password",
        actions.configure_wrong_password,
        "rates was restarted with a wrong password for Valkey.",
        culprits=("rates",),
        causes=("auth-failure", "configuration-change"),
        clue="invalid username-password|WRONGPASS|AuthenticationError",
    ),
    Case(
        "index-dropped",
        actions.drop_index,
        "The index on shipments.customer was dropped, so each history scans a million rows.",
        culprits=("mysql",),
        causes=("performance-regression", "database-saturation"),
        clue="FROM shipments WHERE customer",
    ),
    Case(
        "database-read-only",
        actions.make_database_read_only,
        "MySQL was set read-only, as after a failover left half done.",
        culprits=("mysql",),
        causes=("dr-failover-failure", "configuration-change"),
        clue="read.only",
    ),
    Case(
        "cache-full",
        actions.fill_cache,
        "An import took Valkey past maxmemory, and it refuses writes.",
        culprits=("valkey",),
        causes=("cache-failure", "resource-exhaustion"),
        clue="maxmemory",
    ),
    Case(
        "descriptor-leak",
        actions.leak_descriptors,
        "A silent flag makes storefront leave a file open on each request, until it reaches its limit.",
        culprits=("storefront",),
        causes=("resource-exhaustion",),
        clue="EMFILE|open files",
    ),
    Case(
        "cpu-hog",
        actions.burn_cpu,
        "A silent flag makes rates compute for 250 ms on each request.",
        culprits=("rates",),
        causes=("resource-exhaustion", "performance-regression"),
    ),
    Case(
        "certificate-expired",
        actions.expire_certificate,
        "The outside geocoder presents an expired certificate.",
        culprits=("geocoder",),
        causes=("certificate-expiry",),
        clue="certificate has expired",
    ),
    Case(
        "proxy-rate-limit",
        actions.lower_rate_limit,
        "Traefik's new routes allow 2 requests a second, and it answers 429 to the rest. Traffic is as before.",
        culprits=("traefik",),
        causes=("configuration-change", "load-balancer-failure", "capacity-planning"),
        clue=r"\b429\b|Too Many Requests",
    ),
    Case("calm-busy", actions.vary_traffic, "Traffic moved between 0.7 and 1.8 times the usual, with no harm."),
    Case(
        "calm-maintenance", actions.maintain_database, "A column was added, a table analysed and one slow report run."
    ),
    Case("calm-reload", actions.reload_settings, "Traefik and Mosquitto took up harmless settings."),
)

HALVES = {"first": FIRST_HALF, "second": SECOND_HALF}
