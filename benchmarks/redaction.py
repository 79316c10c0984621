"""Redaction's throughput beside detect-secrets, and how its time grows on hostile text.

usage: python benchmarks/redaction.py [LOG_FILE...]    (needs `pip install detect-secrets`)
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from secret_scan import redact

# detect-secrets is far slower, so it reads an even sample of the lines.
PEER_LINES = 4000
LINES = (
    'INFO 10.0.{n}.7 "GET /api/orders/{n}?page=2 HTTP/1.1" 200 {n} trace_id={hex}',
    "WARN [pool-{n}] shop.db.Pool - connection {n} was idle for {n} ms and has been closed",
    '{{"level":"info","msg":"cache miss","key":"product:{n}","url":"https://shop.example/p/{n}"}}',
    "sshd[{n}]: Failed password for invalid user admin from 203.0.113.9 port {n} ssh2",
    "DEBUG replicated block {hex} of {n} bytes to node-{n} in {n} ms",
)
# Each begins a candidate again and again, which is what makes a careless pattern quadratic.
HOSTILE = ("token=${", "cookie:a=", ".eyJhbGci", "://a:b", "curl -u ", "password \\", "-----BEGIN PRIVATE KEY-----")


def generated_lines(count: int) -> list[str]:
    random, templates = Random(1), (*LINES * 40, "DEBUG connecting with password={hex}")
    return [
        f"2026-03-01T09:{number // 60 % 60:02}:{number % 60:02}Z "
        + random.choice(templates).format(n=random.randrange(9999), hex=random.randbytes(16).hex())
        for number in range(count)
    ]


def megabytes_per_second(scan: Callable[[str], object], texts: Sequence[str]) -> float:
    """By CPU time, after one text has compiled the patterns."""
    scan(texts[0])
    start = time.process_time()
    for text in texts:
        scan(text)
    return sum(map(len, texts)) / 1e6 / (time.process_time() - start)


def peer_throughput(lines: Sequence[str]) -> float:
    """Its detectors alone, less the entropy ones, which `redact` leaves off too."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    plugins = [plugin() for name, plugin in get_mapping_from_secret_type_to_class().items() if "Entropy" not in name]
    sample = lines[:: max(1, len(lines) // PEER_LINES)]
    # Unlike analyze_line, analyze_string never checks a find with its issuer over the network.
    return megabytes_per_second(lambda line: [list(plugin.analyze_string(line)) for plugin in plugins], sample)


def run(scale: int, files: Sequence[str] = ()) -> list[dict[str, object]]:
    """`scale` is the number of lines to generate if no files are given."""
    texts = [Path(file).read_text(encoding="utf-8", errors="replace") for file in files]
    lines = [line for text in texts for line in text.splitlines()] if files else generated_lines(scale)
    blocks = ["\n".join(lines[first : first + 100]) for first in range(0, len(lines), 100)]
    peer = peer_throughput(lines)
    rows: list[dict[str, object]] = []
    for case, inputs in (("a line at a time", lines), ("100 lines at a time", blocks)):
        ours = megabytes_per_second(redact, inputs)
        figures = {"mb_per_s": ours, "detect_secrets_mb_per_s": peer, "times_faster": ours / peer}
        rows.append({"case": case, **{name: round(figure, 2) for name, figure in figures.items()}})
    for unit in HOSTILE:
        short, long = ([unit * (size // len(unit))] * (80_000 // size) for size in (10_000, 80_000))
        growth = megabytes_per_second(redact, short) / megabytes_per_second(redact, long)
        rows.append({"case": f"{unit!r} repeated", "time_per_byte_at_8x_length": round(growth, 2)})
    return rows


if __name__ == "__main__":
    for row in run(50_000, sys.argv[1:]):
        print(json.dumps(row))
