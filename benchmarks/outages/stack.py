"""One copy of the system under test, a courier's booking site, and what an operator can do to it.

traefik -> storefront -> rates     -> valkey, mysql, the geocoder
                      -> shipments -> mysql, mosquitto -> labeler -> shipments
"""

from __future__ import annotations

import getpass
import shutil
import subprocess
import sys
import uuid
from pathlib import Path
from string import Template
from typing import NamedTuple

from geocoder import Geocoder
from installing import HERE, search_path
from processes import LOOPBACK, Processes, RigError, free_port
from traffic import Traffic

PRODUCT = HERE.parent.parent / "berserk_mcp.py"
LISTENERS = ("receiver", "traefik", "storefront", "rates", "shipments", "mysql", "valkey", "mosquitto", "geocoder")
SERVICES = {"storefront": "storefront.js", "labeler": "labeler.js", "rates": "rates.py", "shipments": "shipments.py"}
FIRST_VERSIONS = {"storefront": "5.3.1", "labeler": "1.4.0", "rates": "2.11.0", "shipments": "3.8.2"}
RESPAWN_SECONDS = 3
USUAL_RATE_LIMIT = 500

TELEMETRY = {
    "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
    "OTEL_TRACES_EXPORTER": "otlp",
    "OTEL_LOGS_EXPORTER": "otlp",
    "OTEL_METRICS_EXPORTER": "otlp",
    "OTEL_METRIC_EXPORT_INTERVAL": "5000",
    "OTEL_METRIC_EXPORT_TIMEOUT": "4000",
    "OTEL_BSP_SCHEDULE_DELAY": "1000",
    "OTEL_BLRP_SCHEDULE_DELAY": "1000",
    # Naming the detectors keeps out those that ask a cloud's metadata address.
    "OTEL_NODE_RESOURCE_DETECTORS": "env,host,process",
    "OTEL_EXPERIMENTAL_RESOURCE_DETECTORS": "otel",
    "OTEL_NODE_ENABLED_INSTRUMENTATIONS": "http,undici,koa,ioredis,bunyan,pino,runtime-node",
    # services/observing.py starts this one, without the host's metrics.
    "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": "system_metrics",
}


class Edit(NamedTuple):
    """What a release changes in a service's source."""

    old: str
    new: str


class Stack:
    def __init__(self, installed: Path, folder: Path) -> None:
        self.installed = installed
        self.folder = folder
        self.logs = folder / "logs"
        self.ports = {name: free_port() for name in (*LISTENERS, "spare")}
        environment = {"PATH": search_path(installed), "HOME": str(folder), "TZ": "UTC", "LANG": "C.UTF-8"}
        self.processes = Processes(folder, environment)
        self.traffic = Traffic(self.ports["traefik"], self.processes)
        self.geocoder = Geocoder(self.ports["geocoder"], installed)
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._versions = dict(FIRST_VERSIONS)

    def address(self, name: str) -> str:
        return f"{LOOPBACK}:{self.ports[name]}"

    def boot(self) -> None:
        self.processes.in_background(self.geocoder.serve_forever)
        self._lay_out()
        for tier in (("receiver", "mysql", "valkey", "mosquitto"), ("rates", "shipments", "storefront"), ("traefik",)):
            for name in tier:
                self.start(name)
            for name in tier:
                self.processes.await_port(self.ports[name])
        self.start("labeler")
        self.processes.wait_until(lambda: "subscribed" in (self.logs / "labeler.log").read_text(), "labeler")

    def close(self) -> None:
        self.processes.close()
        self.geocoder.server_close()

    def start(self, name: str, **settings: str) -> None:
        if name in SERVICES:
            variables = {**self._service_settings(name), **settings}
            self.running[name] = self.processes.start(self._command(name), self.logs / f"{name}.log", **variables)
        elif name in ("valkey", "mosquitto"):
            self.running[name] = self.processes.start(self._command(name), self.logs / name / f"{name}.log")
        else:
            self.running[name] = self.processes.start(self._command(name), self.folder / f"{name}.txt")

    def stop(self, name: str) -> None:
        self.running[name].terminate()
        self.running[name].wait()

    def restart(self, name: str, **settings: str) -> None:
        self.stop(name)
        self.start(name, **settings)

    def respawn(self, name: str) -> None:
        """Start the program again whenever it ends, as a supervisor would, until the recording is over."""
        while True:
            self.running[name].wait()
            self.processes.pause(RESPAWN_SECONDS)
            self.start(name)

    def build(self, name: str, version: str, *edits: Edit) -> None:
        """Make the release that the service runs from its next start on."""
        self._versions[name] = version
        shutil.copytree(HERE / "services", self._release(name))
        source = self._release(name) / SERVICES[name]
        for edit in edits:
            text = source.read_text()
            if edit.old not in text:
                raise RigError(f"{source.name} has no {edit.old!r} to replace")
            source.write_text(text.replace(edit.old, edit.new))

    def route(self, storefront: str = "storefront", rate_limit: int = USUAL_RATE_LIMIT) -> None:
        """Write the routes, which Traefik watches. `storefront` names the port that the site's requests go to."""
        self._configure("routes.yml", storefront=self.ports[storefront], rate_limit=rate_limit)
        (self.folder / "routes.yml").replace(self.folder / "routes/routes.yml")

    def switch_on(self, flag: str) -> None:
        (self.folder / "flags" / flag).touch()

    def sql(self, statements: str, user: str = "root") -> None:
        if user == "root":
            server = ["--socket=mysql/mysql.sock"]
        else:
            server = [f"--host={LOOPBACK}", f"--port={self.ports['mysql']}"]
        self.processes.run("mysql", "--no-defaults", *server, f"--user={user}", "courier", "-e", statements)

    def valkey(self, *command: str) -> None:
        self.processes.run("valkey-cli", "-h", LOOPBACK, "-p", str(self.ports["valkey"]), "-a", "parcel", *command)

    def _lay_out(self) -> None:
        for name in ("flags", "routes", "logs/mysql", "logs/traefik", "logs/valkey", "logs/mosquitto"):
            (self.folder / name).mkdir(parents=True)
        shutil.copytree(self.installed / "mysql", self.folder / "mysql")
        (self.folder / "node_modules").symlink_to(self.installed / "node_modules")
        for name in ("my.cnf", "valkey.conf", "mosquitto.conf", "traefik.yml"):
            self._configure(name)
        self.route()
        for name, version in FIRST_VERSIONS.items():
            self.build(name, version)

    def _configure(self, name: str, **values: int) -> None:
        template = Template((HERE / "config" / name).read_text())
        text = template.substitute({**self.ports, **values}, folder=self.folder, user=getpass.getuser())
        (self.folder / name).write_text(text)

    def _release(self, name: str) -> Path:
        return self.folder / "releases" / f"{name}-{self._versions[name]}"

    def _command(self, name: str) -> list[str | Path]:
        if name in SERVICES:
            source = self._release(name) / SERVICES[name]
            if source.suffix == ".py":
                return ["opentelemetry-instrument", "python", "-u", source]
            instrumented = ["--require", "@opentelemetry/auto-instrumentations-node/register"]
            return ["node", "--max-old-space-size=128", *instrumented, source]
        servers: dict[str, list[str | Path]] = {
            "receiver": [sys.executable, PRODUCT, "--receive", self.address("receiver"), "--spool", "spool"],
            "mysql": ["mysqld", f"--defaults-file={self.folder / 'my.cnf'}"],
            "valkey": ["valkey-server", "./valkey.conf"],
            "mosquitto": ["mosquitto", "-c", "mosquitto.conf"],
            "traefik": ["traefik", "--configFile=traefik.yml"],
        }
        return servers[name]

    def _service_settings(self, name: str) -> dict[str, str]:
        resource = f"service.version={self._versions[name]},service.instance.id={uuid.uuid4()}"
        settings = {
            **TELEMETRY,
            "OTEL_SERVICE_NAME": name,
            "OTEL_RESOURCE_ATTRIBUTES": f"{resource},deployment.environment.name=production",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{self.address('receiver')}",
            "PYTHONPATH": str(self._release(name)),
            "RATES_URL": f"http://{self.address('rates')}",
            "SHIPMENTS_URL": f"http://{self.address('shipments')}",
            "GEOCODER_URL": f"https://{self.address('geocoder')}",
            "GEOCODER_CA": str(self.installed / "ca.pem"),
            "VALKEY_URL": f"redis://:parcel@{self.address('valkey')}",
            "DATABASE_URL": f"mysql+pymysql://rates:parcel@{self.address('mysql')}/courier",
            "MYSQL_PORT": str(self.ports["mysql"]),
            "MQTT_URL": f"mqtt://{self.address('mosquitto')}",
            "MQTT_PORT": str(self.ports["mosquitto"]),
        }
        if name in self.ports:
            settings["PORT"] = str(self.ports[name])
        if name == "shipments":
            settings["DJANGO_SETTINGS_MODULE"] = "shipments_settings"
        return settings
