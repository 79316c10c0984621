"""Read incident scenarios.

A JSON file holds `start`, `evidence` and `accept` (the hypothesis ids that are right in first place).
In hard.txt, `# service | accepted causes | question` opens a scenario, and each line is one piece of evidence:
`HH:MM category entity | summary | payload`. In plain.txt a line is a whole case, `cause | category summary | ...`,
with its items two minutes apart. In errors.txt, `# cause` or `# none` opens a list of error texts, one a line.
"""

import json
from pathlib import Path

from _berserk_mcp.investigation import CATEGORIES
from _berserk_mcp.investigation.engine import assess
from _berserk_mcp.investigation.intake import parse_evidence, parse_incident

DATA = Path(__file__).resolve().parents[1] / "data" / "incidents"
NOW = 1_800_000_000 * 10**9


def category(prefix):
    (name,) = [name for name in CATEGORIES if name.startswith(prefix)]
    return name


def evidence(lines):
    items = []
    for number, line in enumerate(lines.strip().splitlines(), 1):
        head, summary, *payload = line.strip().split(" | ")
        clock, prefix, entity = head.split()
        item = {"id": f"e{number}", "timestamp": f"2026-05-12T{clock}Z", "category": category(prefix)}
        items.append({**item, "entity": entity, "summary": summary, "payload": json.loads("".join(payload) or "{}")})
    return items


def assessed(items, service="shop", question="Why is it failing?", time_window=None):
    incident = parse_incident(question, service, time_window, None, NOW)
    return assess(incident, parse_evidence(evidence(items) if isinstance(items, str) else items, NOW))


def _case(service, causes, question, items):
    accept = ["hypothesis-" + cause for cause in causes.split()]
    return {"start": {"question": question, "service": service}, "evidence": items, "accept": accept}


def from_json():
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in sorted(DATA.glob("*.json"))}


def hard(path=DATA / "hard.txt"):
    cases = {}
    for block in ("\n" + path.read_text(encoding="utf-8")).split("\n# ")[1:]:
        title, _, lines = block.partition("\n")
        service, causes, question = title.split(" | ")
        cases[service] = _case(service, causes, question, evidence(lines))
    return cases


def plain(path=DATA / "plain.txt"):
    cases = {}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        cause, *parts = line.split(" | ")
        lines = [f"10:{2 * n:02} {part.replace(' ', ' shop | ', 1)}" for n, part in enumerate(parts)]
        cases[f"{number}-{cause}"] = _case("shop", cause, "What went wrong?", evidence("\n".join(lines)))
    return cases


def errors(path=DATA / "errors.txt"):
    blocks = (block.strip().splitlines() for block in ("\n" + path.read_text(encoding="utf-8")).split("\n# ")[1:])
    return {cause: texts for cause, *texts in blocks}
