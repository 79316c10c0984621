"""Which resource and attribute keys records have."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable

from .replies import Table

BAGS = ("resource", "attributes")
KEY_SAMPLE = 2000  # listing a bag's keys reads every row whole, which is slow on a cluster

# Follows a sample. Take one of each signal, or the busiest would hide the others' keys.
LIST_KEYS = f"""
    | summarize n = count() by resource_keys = tostring(bag_keys(resource)),
        attributes_keys = tostring(bag_keys(attributes))
    | take {KEY_SAMPLE}
"""


def count_keys(tables: Iterable[Table]) -> Counter[tuple[str, str]]:
    """How many records have each bag and key, from answers to LIST_KEYS."""
    counts: Counter[tuple[str, str]] = Counter()
    for row in (row for table in tables for row in table.rows):
        for bag in BAGS:
            for key in json.loads(row[f"{bag}_keys"] or "[]") or []:
                counts[bag, key] += row["n"]
    return counts
