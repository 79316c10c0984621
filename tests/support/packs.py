"""A small shop to write query packs for, and the packs that a model might send for it."""

import json

from .otlp import Telemetry

SCOPE = "default | where resource['service.name'] == 'billing'"


def shop(path, *more_services):
    """billing has 6 INFO and 3 ERROR logs and 4 spans, one of them failed. Every other service has one log."""
    data = Telemetry()
    for n in range(6):
        data.log("billing", 10 * n, f"invoice {n} sent", attributes={"http.status": 200})
    for n in range(3):
        data.log("billing", 400 + n, f"card declined after {n} tries", "ERROR", {"http.status": 402})
    for n in range(4):
        data.span("billing", 100 + n, 20, "charge", f"{n + 1:032x}", f"{n + 1:016x}", failed=n == 0)
    for service in ("gateway", *more_services):
        data.log(service, 5, "started")
    data.gauge("gateway", 5, "queue.depth", 3.0)
    return data.write(path)


def query(name, stages, columns=None, **more):
    return {"name": name, "description": f"About {name}", "kql": f"{SCOPE} {stages}", "columns": columns, **more}


TOTAL = query("total", "| summarize n = count() | take 1", ["n"])
BY_STATUS = query(
    "by_status",
    "and isnotnull(body) | summarize n = count() by status = toint(attributes['http.status']) | sort by n | take 9",
    ["status", "n"],
)
GOOD_PACK = {"queries": [TOTAL, BY_STATUS]}


def stored(product, name):
    return json.loads((product.config / f"{name}.json").read_text(encoding="utf-8"))


def store(product, name, content):
    product.config.mkdir(parents=True, exist_ok=True)
    path = product.config / f"{name}.json"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path
