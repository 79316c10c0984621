"""The examples in the manual's `console` blocks: run each command, and find the lines that it shows in the real output.

An example may leave lines out, fold them, and cut them with `…`. Times, ids, numbers and sparklines may differ, since
the demo ends at the present. Words and columns may not.
"""

import re
import shlex
from typing import NamedTuple

from support.product import ROOT

# A command runs to the end of its line, or further inside quotes or after a backslash.
COMMAND = re.compile(r"""^\$ ((?:'[^']*'|"[^"]*"|\\\n|[^'"\n])*)\n""", re.MULTILINE)
ID = r"(?:log|frag|inv)-[0-9a-f]{8}[0-9a-f-]*|[0-9a-f]{32}"
VARYING = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?",
    r"\d+(?:[.,]\d+)*",
    r"[▁-█·]{2,}",
)
PIECES = re.compile(f"({'|'.join(['…', ID, *VARYING])})")
# The first needs the reader's own files. The second calls every tool, which test_doctor.py does already.
NOT_RUN = re.compile(r"--local (?!tests/|benchmarks/)|--doctor")


class Example(NamedTuple):
    command: str
    shown: list

    def run(self, product, real_ids):
        """`real_ids` maps the ids that the page has shown so far to those that this run printed in their place."""
        words = shlex.split(re.sub(ID, lambda id: real_ids[id[0]], self.command).replace("\\\n", ""))
        program = words.index("berserk-mcp")
        variables = dict(word.split("=", 1) for word in words[:program])
        arguments = [
            ROOT / word if word.startswith(("tests/", "benchmarks/")) else word for word in words[program + 1 :]
        ]
        return product.with_env(**variables).run(*arguments)

    def lines_missing_from(self, printed, real_ids):
        printed, missing = without_spaces(printed), []
        for line in self.shown:
            if found := re.search(pattern_of(line), printed):
                real_ids.update(zip(re.findall(ID, line), found.groups()))
            else:
                missing.append(line)
        return missing


def without_spaces(text):
    return re.sub(r"\s", "", text)


def pattern_of(line):
    """Each id in the line is a group."""
    pattern = ""
    for piece in PIECES.split(line):
        if piece == "…":
            pattern += ".*?"
        elif re.fullmatch(ID, piece):
            pattern += f"({ID})"
        elif varying := next((each for each in VARYING if re.fullmatch(each, piece)), None):
            pattern += varying.replace("[T ]", "T?")
        else:
            pattern += re.escape(without_spaces(piece))
    return pattern


def runnable_examples(page):
    examples = []
    for block in re.findall(r"```console\n(.*?)```", page, re.DOTALL):
        _, *parts = COMMAND.split(block)
        for command, shown in zip(parts[::2], parts[1::2]):
            if re.match(r"(\w+=\S+ )*berserk-mcp ", command) and not NOT_RUN.search(command):
                examples.append(Example(command, shown.splitlines()))
    return examples
