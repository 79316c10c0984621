"""Puts the programs, a seeded database and certificates in the work folder, once. Nothing goes anywhere else."""

from __future__ import annotations

import getpass
import os
import shutil
import subprocess
from pathlib import Path

from processes import RigError

HERE = Path(__file__).resolve().parent
CONDA_PACKAGES = (
    "traefik=3.7",
    "mysql-server=9.6",
    "mysql-client=9.6",
    "valkey-server=9.1",
    "mosquitto=2.0",
    "nodejs=22",
    "python=3.12",
    "openssl>=3.4",
    "pip",
)


def search_path(installed: Path) -> str:
    return os.pathsep.join([str(installed / "conda/bin"), str(installed / "conda/sbin"), os.defpath])


def install(work: Path) -> Path:
    """The folder that holds what was installed."""
    installed = work / "installed"
    if (installed / "complete").exists():
        return installed
    micromamba = shutil.which("micromamba")
    if micromamba is None:
        raise RigError("micromamba is not on the PATH. It installs the programs: see https://mamba.readthedocs.io")
    print(f"Installing into {installed}", flush=True)
    shutil.rmtree(installed, ignore_errors=True)
    installed.mkdir(parents=True)
    channel = ("--override-channels", "-c", "conda-forge")
    _run(installed, micromamba, "create", "-y", "-r", "mamba", "-p", installed / "conda", *channel, *CONDA_PACKAGES)
    _run(installed, "pip", "install", "--no-cache-dir", "-r", HERE / "services/requirements.txt")
    shutil.copy(HERE / "services/package.json", installed)
    _run(installed, "npm", "install", "--cache=npm", "--ignore-scripts", "--no-audit", "--no-update-notifier")
    _seed_database(installed)
    _make_certificates(installed)
    (installed / "complete").touch()
    return installed


def _run(installed: Path, *command: str | Path) -> None:
    log = installed / "install.log"
    environment = {**os.environ, "PATH": search_path(installed)}
    with log.open("ab") as output:
        done = subprocess.run(command, cwd=installed, env=environment, stdout=output, stderr=subprocess.STDOUT)
    if done.returncode:
        raise RigError(f"{command[0]} failed: see {log}")


def _seed_database(installed: Path) -> None:
    _run(
        installed,
        "mysqld",
        "--no-defaults",
        "--initialize-insecure",
        f"--user={getpass.getuser()}",
        f"--datadir={installed / 'mysql'}",
        f"--init-file={HERE / 'config/schema.sql'}",
        "--innodb-redo-log-capacity=32M",
    )


def _make_certificates(installed: Path) -> None:
    """An authority that only the system under test trusts, and a valid and an expired certificate from it."""
    request = "openssl req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -not_before 20200101000000Z"
    authority = "-subj /CN=authority -keyout ca.key -out ca.pem -not_after 20990101000000Z"
    _run(installed, *request.split(), *authority.split())
    signed = "-subj /CN=geocoder -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1"
    for name, last_day in (("valid", "20990101"), ("expired", "20210101")):
        own = f"-keyout {name}.key -out {name}.pem -not_after {last_day}000000Z"
        _run(installed, *request.split(), *signed.split(), *own.split())
