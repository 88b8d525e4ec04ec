"""What a shell command line does, as far as its words tell."""

import os
import re
import shlex
from functools import lru_cache
from typing import NamedTuple

_LONGEST = 4000
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_WRAPPERS = ("env", "time", "sudo", "command", "exec", "nice")
SEARCHERS = frozenset(["grep", "rg", "ag", "ack", "find", "fd"])
FILE_VIEWERS = frozenset(["cat", "head", "tail", "less", "more", "nl", "bat", "sed"])
_OTHER_LOOKERS = frozenset(
    ["ls", "cd", "pwd", "echo", "printf", "which", "type", "wc", "file", "stat", "tree", "diff", "sort", "uniq", "cut",
     "jq", "awk", "true", "sleep", "test", "date", "printenv"]
)  # fmt: skip
_GIT_LOOKERS = (
    "status",
    "log",
    "diff",
    "show",
    "blame",
    "grep",
    "branch",
    "rev-parse",
    "ls-files",
    "ls-tree",
    "remote",
)


class Step(NamedTuple):
    """One program's run within a command line."""

    assignments: tuple[str, ...]
    words: tuple[str, ...]
    is_piped_into: bool
    writes_file: bool
    ends_regardless: bool = False  # The next step runs even if this one fails, and so hides its status.

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    @property
    def git_subcommand(self) -> str | None:
        if self.program != "git":
            return None
        pairs = zip(self.words, self.words[1:], strict=False)
        return next((word for before, word in pairs if not word.startswith("-") and before not in ("-C", "-c")), None)

    @property
    def only_looks(self) -> bool:
        if self.writes_file or (self.program == "sed" and any(word.startswith("-i") for word in self.words)):
            return False
        if self.program == "man" or "--help" in self.words or self.words[1:2] in (("doc",), ("help",)):
            return True
        return self.program in SEARCHERS | FILE_VIEWERS | _OTHER_LOOKERS or self.git_subcommand in _GIT_LOOKERS


@lru_cache(maxsize=256)
def steps_of(command: str) -> tuple[Step, ...]:
    # What follows the start of a here-document is data.
    head, here_document, rest = command[:_LONGEST].partition("<<")
    lexer = shlex.shlex(
        (head + " " + rest.partition("\n")[0] if here_document else head), posix=True, punctuation_chars="();<>|&\n"
    )
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    tokens: list[str] = []
    try:
        tokens.extend(lexer)
    except ValueError:  # A quotation runs on past where we stopped reading.
        tokens.append("…")
    steps, current, is_piped = [], list[str](), False
    for token in [*tokens, ";"]:
        if token and not token.strip("();|&\n"):
            if current:
                steps.append(_step(current, is_piped)._replace(ends_regardless="&&" not in token and token != "|"))
            current, is_piped = [], token == "|"
        else:
            current.append(token)
    return tuple(steps)


def files_viewed(command: str) -> list[str]:
    """The words that may be files which it prints, relative to where it started."""
    folder, files = "", list[str]()
    for step in steps_of(command):
        operands = [os.path.join(folder, word) for word in step.words[1:] if not word.startswith("-")]
        if step.program == "cd" and operands:
            folder = operands[0]
        elif step.program in FILE_VIEWERS:
            files += operands
    return files


def only_looks(command: str) -> bool:
    return all(step.only_looks for step in steps_of(command))


def _step(tokens: list[str], is_piped: bool) -> Step:
    assignments, words, writes_file = [], list[str](), False
    remaining = iter(tokens)
    for token in remaining:
        if token and not token.strip("<>&"):
            target = next(remaining, "")
            writes_file |= token in (">", ">>") and target != "/dev/null"
            if words and words[-1] in ("1", "2"):
                words.pop()
        elif not words and _ASSIGNMENT.match(token):
            assignments.append(token)
        elif words or token not in _WRAPPERS:
            words.append(token)
    return Step(tuple(assignments), tuple(words), is_piped, writes_file)
