"""Template mining against Drain3 with masks, in CPU time. usage: python benchmarks/templates.py [FILE...]

Without files it mines generated messages. A file holds one message a line. Needs `pip install drain3`.
"""

import random
import sys
import time
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from _berserk_mcp.logs.templates import assign

# Addresses, hexadecimal ids and numbers: the masks that Drain3 is usually given.
MASKS = {
    "IP": r"(?<![A-Za-z0-9])\d{1,3}(?:\.\d{1,3}){3}(?![A-Za-z0-9])",
    "HEX": r"(?<![A-Za-z0-9])(?:0x[0-9a-fA-F]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?![A-Za-z0-9])",
    "NUM": r"(?<![A-Za-z0-9])[-+]?\d+(?![A-Za-z0-9])",
}
STATEMENTS = [
    "{part} accepted order {n} for user {name} in {n} ms",
    "{part} lost its connection to {ip}:{n}, retrying in {n} s",
    "{part} wrote {n} bytes to /var/data/{id}/segment-{n}.log",
    "{part} stats: active={n}, idle={n}, owner={name}",
    "[request {id}] {part} returned {n} rows",
]
PARTS = ["OrderService", "Billing", "CacheManager", "Scheduler", "Indexer", "Mailer"]


def generated(count: int) -> list[str]:
    rng = random.Random(5)
    names = ["".join(rng.choices("ghjklmnprstuvw", k=6)) for _ in range(200)]
    return [
        rng.choice(STATEMENTS).format(
            part=rng.choice(PARTS),
            n=rng.randrange(10**5),
            name=rng.choice(names),
            ip=f"10.0.{rng.randrange(256)}.{rng.randrange(256)}",
            id=uuid.UUID(int=rng.getrandbits(128)),
        )
        for _ in range(count)
    ]


def drain(messages: list[str]) -> list[int]:
    from drain3 import TemplateMiner
    from drain3.masking import MaskingInstruction
    from drain3.template_miner_config import TemplateMinerConfig

    config = TemplateMinerConfig()
    config.masking_instructions = [MaskingInstruction(pattern, name) for name, pattern in MASKS.items()]
    miner = TemplateMiner(config=config)
    return [miner.add_log_message(message)["cluster_id"] for message in messages]


def compare(name: str, messages: list[str]) -> dict:
    row = {"name": f"templates: {name}", "lines": len(messages)}
    for who, mine in (("ours", assign), ("drain3", drain)):
        times = []
        for _ in range(3):
            start = time.process_time()
            groups = mine(messages)
            times.append(time.process_time() - start)
        row.update({f"{who}_seconds": round(min(times), 4), f"{who}_templates": len(set(groups))})
    return {**row, "ratio": round(row["ours_seconds"] / row["drain3_seconds"], 2), "target": 1.0}


def run(scale: int) -> list[dict]:
    """`scale` is the number of messages."""
    return [compare("generated", generated(scale))]


if __name__ == "__main__":
    files = [Path(name) for name in sys.argv[1:]]
    rows = [compare(file.name, file.read_text("utf-8", "replace").splitlines()) for file in files] or run(50_000)
    print(*rows, sep="\n")
