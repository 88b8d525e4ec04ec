"""What a shell command line does, as far as its words tell.

This runs at every tool call, so it does without the grammar that the guard loads.
"""

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_LONGEST = 4000
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*\\?(["']?)([A-Za-z_][\w.-]*)\1""")
_COMMENT_OR_CONTINUATION = re.compile(r"""\\\n|('[^']*'|"(?:\\.|[^"\\])*+"|\\.)|(?<![^\s;&|(])#[^\n]*""", re.DOTALL)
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
        pairs = pairwise(self.words)
        return next((word for before, word in pairs if not word.startswith("-") and before not in ("-C", "-c")), None)

    @property
    def git_folder(self) -> str:
        """Where `-C` sends git, relative to where it is run."""
        options = self.words[: self.words.index(self.git_subcommand)] if self.git_subcommand else ()
        return os.path.join("", *(os.path.expanduser(word) for flag, word in pairwise(options) if flag == "-C"))

    @property
    def only_looks(self) -> bool:
        if self.writes_file or (self.program == "sed" and any(word.startswith("-i") for word in self.words)):
            return False
        if self.program == "man" or "--help" in self.words or self.words[1:2] in (("doc",), ("help",)):
            return True
        return self.program in SEARCHERS | FILE_VIEWERS | _OTHER_LOOKERS or self.git_subcommand in _GIT_LOOKERS


@lru_cache(maxsize=256)
def steps_of(command: str) -> tuple[Step, ...]:
    # Not left to shlex, which drops the line end with a comment, and sees one in the middle of a word.
    code = _COMMENT_OR_CONTINUATION.sub(r"\1", _without_here_documents(command)[:_LONGEST])
    lexer = shlex.shlex(code, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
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


def steps_with_folders(command: str) -> Iterator[tuple[Step, str]]:
    """Each with the folder that it runs in, relative to where the command started."""
    folder = ""
    for step in steps_of(command):
        yield step, folder
        if step.program == "cd" and (operands := _operands(step)):
            folder = os.path.join(folder, os.path.expanduser(operands[0]))


def files_viewed(command: str) -> list[str]:
    """The words that may be files which it prints, relative to where it started."""
    viewers = [(step, folder) for step, folder in steps_with_folders(command) if step.program in FILE_VIEWERS]
    return [os.path.join(folder, word) for step, folder in viewers for word in _operands(step)]


def only_looks(command: str) -> bool:
    return all(step.only_looks for step in steps_of(command))


def _operands(step: Step) -> list[str]:
    return [word for word in step.words[1:] if not word.startswith("-")]


def _without_here_documents(command: str) -> str:
    code, awaited = [], list[str]()
    for line in command.split("\n"):
        if not awaited:
            code.append(_HERE_DOCUMENT.sub(" ", line))
            awaited = [] if line.lstrip().startswith("#") else [end for _, end in _HERE_DOCUMENT.findall(line)]
        elif line.strip() == awaited[0]:
            del awaited[0]
    return "\n".join(code)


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
