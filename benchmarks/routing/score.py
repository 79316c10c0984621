"""Does a reader who sees only the tool list pick a tool that answers the question?

usage: python benchmarks/routing/score.py first|second            prints the prompt to give a model
       python benchmarks/routing/score.py first|second PICKS      scores its reply: one tool's name a line

Each set has 40 questions, written by a model that had not seen the tools. They are model-labelled with the tools that
answer them or are the needed first step. A question that no tool answers has none, and the right pick is `search` or
`none`. The baseline picks the tool whose name and description share the most words with the question.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support.product import Product  # noqa: E402

WITHOUT_A_TOOL = ["search", "none"]
TASK = (
    "You have the tools above. For each question below, which would you call first? Reply with one tool's name a line, "
    "in order and with nothing else, or with `none` if no tool helps."
)


class Question(NamedTuple):
    user: str
    question: str
    tools: list[str]

    def accepts(self, pick: str) -> bool:
        return pick in (self.tools or WITHOUT_A_TOOL)


class ListedTool(NamedTuple):
    name: str
    description: str
    arguments: dict[str, object]


def listed_tools() -> list[ListedTool]:
    with tempfile.TemporaryDirectory() as home, Product(home).serve() as server:
        listed = server.request("tools/list")["tools"]
    return [ListedTool(tool["name"], tool["description"], tool["inputSchema"].get("properties", {})) for tool in listed]


def prompt(tools: list[ListedTool], questions: list[Question]) -> str:
    listing = [json.dumps(tool._asdict(), ensure_ascii=False) for tool in tools]
    numbered = [f"{number}. {each.question}" for number, each in enumerate(questions, 1)]
    return "\n".join([*listing, "", TASK, "", *numbered])


def by_shared_words(tools: list[ListedTool], question: str) -> str:
    def words(text: str) -> set[str]:
        return set(re.findall("[a-z]{3,}", text.lower()))

    return max(tools, key=lambda tool: len(words(f"{tool.name} {tool.description}") & words(question))).name


def report(tools: list[ListedTool], questions: list[Question], picks: list[str]) -> None:
    misses = [(each, pick) for each, pick in zip(questions, picks) if not each.accepts(pick)]
    for each, pick in misses:
        print(f"{pick}, not {' or '.join(each.tools or WITHOUT_A_TOOL)}: {each.question}")
    baseline = sum(each.accepts(by_shared_words(tools, each.question)) for each in questions)
    unanswered = sum(not each.tools for each in questions)
    print(f"right {len(picks) - len(misses)}/{len(picks)}, baseline {baseline}; no tool answers {unanswered}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=["first", "second"])
    parser.add_argument("picks", nargs="?", type=Path)
    args = parser.parse_args()
    lines = (HERE / f"{args.set}.jsonl").read_text(encoding="utf-8").splitlines()
    questions = [Question(**json.loads(line)) for line in lines]
    if args.picks is None:
        print(prompt(listed_tools(), questions))
        return
    picks = re.findall("[a-z_]+", args.picks.read_text(encoding="utf-8").lower())  # numbers and quotes may stand around
    if len(picks) != len(questions):
        sys.exit(f"{args.picks} has {len(picks)} names for {len(questions)} questions.")
    report(listed_tools(), questions, picks)


if __name__ == "__main__":
    main()
