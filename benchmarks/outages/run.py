"""Break a small real system, and score `diagnose` on what it left behind. Linux only; needs micromamba.

    python3 benchmarks/outages/run.py                      record what is not yet recorded, then score it all
    python3 benchmarks/outages/run.py record row-lock      record one case anew
    python3 benchmarks/outages/run.py score first -v       score one half, and show each miss

Programs and recordings go in the work folder. Everything listens on 127.0.0.1, and ends when this does.
"""

from __future__ import annotations

import argparse
import signal
import sys
from pathlib import Path

from cases import HALVES, Case
from installing import install
from processes import RigError
from recording import record_together
from scoring import report
from stack import PRODUCT

# A busy machine can spoil a recording, so a spoilt one gets another turn.
ATTEMPTS = 2


def choose(names: list[str], work: Path) -> dict[Path, Case]:
    """The named halves and cases, or all, by the folder of each."""
    known = {*HALVES, *(case.name for cases in HALVES.values() for case in cases)}
    for name in names:
        if name not in known:
            raise RigError(f"no half or case is called {name!r}. Choose from: {', '.join(sorted(known))}")
    return {
        work / "cases" / half / case.name: case
        for half, cases in HALVES.items()
        for case in cases
        if not names or half in names or case.name in names
    }


def record(cases: dict[Path, Case], work: Path, side_by_side: int) -> None:
    installed = install(work)
    for _ in range(ATTEMPTS):
        waiting, cases = list(cases.items()), {}
        for first in range(0, len(waiting), side_by_side):
            cases.update(record_together(dict(waiting[first : first + side_by_side]), installed, work / "runs"))
    if cases:
        names = " ".join(case.name for case in cases.values())
        raise RigError(f"these did not go as labelled: {names}. Try a quieter machine, or a lower --side-by-side.")


def unrecorded(cases: dict[Path, Case]) -> dict[Path, Case]:
    return {folder: case for folder, case in cases.items() if not (folder / "truth.json").exists()}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", nargs="?", choices=("all", "record", "score"), default="all")
    parser.add_argument("names", nargs="*", help="first, second, or cases from cases.py (default: all)")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/berserk-mcp-outages", help="%(default)s")
    parser.add_argument("--side-by-side", type=int, default=4, metavar="N", help="systems at once (%(default)s)")
    parser.add_argument("--product", type=Path, default=PRODUCT, help="the berserk_mcp.py to score")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each miss")
    arguments = parser.parse_args()
    if arguments.side_by_side < 1:
        parser.error("--side-by-side must be 1 or more")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    work = arguments.work.resolve()
    cases = choose(arguments.names, work)
    if arguments.step == "record":
        record(cases, work, arguments.side_by_side)
        return
    missing = unrecorded(cases)
    if missing and arguments.step == "score":
        raise RigError(f"not yet recorded in {work}: {' '.join(case.name for case in missing.values())}")
    if missing:
        record(missing, work, arguments.side_by_side)
    for half in HALVES:
        folders = [folder for folder in cases if folder.parent.name == half]
        if folders:
            print(f"\nThe {half} half: {len(folders)} of {len(HALVES[half])} cases")
            report(folders, arguments.product.resolve(), arguments.verbose)


if __name__ == "__main__":
    try:
        main()
    except RigError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("stopped")
