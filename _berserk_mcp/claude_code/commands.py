"""The programs in a shell command line, named as a permission rule would name them: `git status`, `npm run build`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..core.context import Context
from .model import Call
from .reading import EXCERPT, safe_to_cut

# Programs whose next word says what they do.
_WITH_SUBCOMMANDS = frozenset(
    (
        *("git", "gh", "npm", "npx", "pnpm", "yarn", "bun", "deno", "uv", "uvx", "pip", "pip3", "poetry", "conda"),
        *("cargo", "go", "dotnet", "mvn", "gradle", "./gradlew", "make", "just", "bundle", "rails", "composer"),
        *("docker", "podman", "kubectl", "helm", "terraform", "aws", "gcloud", "az", "systemctl", "apt", "apt-get"),
        *("brew", "sudo", "python", "python3", "node", "sh", "bash"),
    )
)
_NAMES_ANOTHER = frozenset(("run", "exec", "compose", "-m"))  # and so the word after it belongs to the name too
_MOST_WORDS = 3
_SHELL_WORDS = frozenset(("if", "then", "else", "elif", "fi", "while", "until", "do", "done", "!", "{", "}", "time"))
_WORD = r"""(?:'[^']*'?|"(?:[^"\\]|\\.)*"?|\\.|\$\([^)]*\)?|[<>]&|&>|[^\s;&|()'"\\])+"""
_TOKEN = re.compile(rf"(?P<separator>[;|()]|&(?!>))|{_WORD}")
_ASSIGNMENT = re.compile(r"\w+=")
_PLAIN_NAME = re.compile(r"-m|[A-Za-z.][\w.:/-]*")


def commands_of(ctx: Context, call: Call) -> set[str]:
    """Those on the first line of a Bash call. Its description follows on the next, and so may a here-document."""
    if call.tool != "Bash":
        return set()
    line = call.label.partition("\n")[0]
    if len(line) >= EXCERPT:  # its last word may be half of one, or half of a secret
        line = line.rpartition(" ")[0]
    return commands_in(safe_to_cut(ctx, line.removeprefix("Bash")))


def commands_in(line: str) -> set[str]:
    return {name for words in _simple_commands(line) if (name := _name_of(words))}


def _simple_commands(line: str) -> Iterator[list[str]]:
    words: list[str] = []
    for token in _TOKEN.finditer(line):
        if token[0].startswith("#"):
            break
        if token["separator"]:
            yield words
            words = []
        elif words or not (token[0] in _SHELL_WORDS or _ASSIGNMENT.match(token[0])):
            words.append(token[0])
    yield words


def _name_of(words: list[str]) -> str:
    if not words or words[0] == "for":
        return ""
    name, goes_on = words[:1], words[0] in _WITH_SUBCOMMANDS
    for word in words[1:_MOST_WORDS]:
        if not goes_on or not _PLAIN_NAME.fullmatch(word):
            break
        name.append(word)
        goes_on = word in _NAMES_ANOTHER
    return " ".join(name)
