"""Imports run one way, and need nothing but the standard library."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

from support.product import ROOT

SIBLINGS = {"secret_scan", "parser_factory", "agent_analytics", "ingestion_advisor"}
INVESTIGATION_IO = {f"_berserk_mcp.investigation.{name}" for name in ("intake", "store", "history")}
SOURCES = sorted([*ROOT.glob("*.py"), *ROOT.glob("_berserk_mcp/**/*.py")])


def imports():
    for path in SOURCES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((".".join(parts), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((".".join(parts), f"{module}.{alias.name}") for alias in node.names)


def breaks_a_rule(importer, imported):
    top = imported.partition(".")[0]
    if top == "berserk_mcp" or (top in SIBLINGS and importer != "berserk_mcp"):
        return True
    if imported.startswith("_berserk_mcp.local") and not importer.startswith("_berserk_mcp.local"):
        return True
    if importer in INVESTIGATION_IO:
        return False
    if importer.startswith("_berserk_mcp.investigation.") and imported.startswith("_berserk_mcp.core.fitting."):
        return False  # it does no I/O
    pure = [name for name in ("_berserk_mcp.kql.", "_berserk_mcp.investigation.") if importer.startswith(name)]
    return bool(pure) and top == "_berserk_mcp" and not imported.startswith(pure[0])


def test_imports_run_one_way():
    assert {path.stem for path in ROOT.glob("*.py")} == {"berserk_mcp", *SIBLINGS}
    assert [pair for pair in imports() if breaks_a_rule(*pair)] == []


def test_everything_imports_with_no_site_packages_and_no_effect(product):
    ours = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in SOURCES]
    theirs = {imported.partition(".")[0] for _, imported in imports()} - {"fcntl", "msvcrt", "resource", "_typeshed"}
    code = f"import sys; sys.path.append({str(ROOT)!r}); import {', '.join([*ours, *theirs])}"
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", code], env=product.env, cwd=product.home, capture_output=True
    )
    assert (done.stdout + done.stderr, list(product.home.iterdir())) == (b"", [])
