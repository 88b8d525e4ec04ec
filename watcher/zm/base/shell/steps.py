"""What a command line does, as far as its words tell. Unlike the guard, this expands nothing and refuses nothing."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from zm.base.shell.arguments import GIT_OPTIONS, Arguments, parse_arguments
from zm.base.shell.effort import CannotJudge, Effort
from zm.base.shell.launchers import launch_by
from zm.base.shell.parser import parse
from zm.base.shell.syntax import (
    Block,
    Branches,
    Command,
    ForLoop,
    Node,
    Parameter,
    Part,
    Pipeline,
    Redirected,
    Redirection,
    Subshell,
    Substitution,
    Text,
    WhileLoop,
    Word,
)
from zm.base.text import storable

# This runs after every shell command, so it gets a small share of the guard's effort.
_MOST_EFFORT = 5000
_START_CHARACTERS = 1000
# They change nothing about what a command does. Any other launcher, such as `uv run`, may be what makes it work.
IDLE_LAUNCHERS = ("time", "timeout", "nice", "ionice", "nohup", "stdbuf", "env", "command", "exec")
SEARCHERS = ("grep", "rg", "ag", "ack", "find", "fd")
_FILE_VIEWERS = ("cat", "head", "tail", "less", "more", "nl", "bat", "sed")
_LOOKERS = (
    *SEARCHERS, *_FILE_VIEWERS, "ls", "cd", "pwd", "echo", "printf", "which", "type", "command", "wc", "file", "stat",
    "tree", "diff", "sort", "uniq", "cut", "jq", "awk", "true", ":", "sleep", "test", "[", "date", "printenv", "man",
)  # fmt: skip
_GIT_LOOKERS = (
    "status", "log", "diff", "show", "blame", "grep", "branch", "rev-parse", "ls-files", "ls-tree", "remote",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Step:
    """One program's run within a command line."""

    words: tuple[str, ...] = ()
    launchers: tuple[tuple[str, ...], ...] = ()  # Each with its own arguments, such as `timeout 60`.
    assignments: tuple[str, ...] = ()
    folder: str = ""  # Where it runs, relative to where the command line started.
    writes_file: bool = False
    is_piped_into: bool = False
    runs_regardless: bool = False  # It runs even if the step before it fails, and so hides that step's status.
    is_substituted: bool = False  # It only supplies words to another step, as in `$(date)`.

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def git_subcommand(self) -> str | None:
        return next(iter(self._git_arguments().operands), None)

    @property
    def git_folder(self) -> str:
        """Where `-C` sends git, relative to where it is run."""
        return os.path.join("", *map(os.path.expanduser, self._git_arguments().values("-C")))

    @property
    def only_looks(self) -> bool:
        if self.writes_file or (self.program == "sed" and any(word.startswith("-i") for word in self.words)):
            return False
        asks_for_help = "--help" in self.words or self.words[1:2] in (("doc",), ("help",))
        return asks_for_help or self.program in _LOOKERS or self.git_subcommand in _GIT_LOOKERS

    def _git_arguments(self) -> Arguments:
        return parse_arguments(self.words[1:] if self.program == "git" else (), GIT_OPTIONS, options_first=True)


@lru_cache(maxsize=256)
def steps_of(command: str) -> tuple[Step, ...]:
    """Never raises. Of a command that is too long or too intricate, an unknown step stands for all but the start."""
    source, unknown = storable(command.replace("\0", "")), Step(("…",), runs_regardless=True)
    for text, rest in ((source, ()), (source[:_START_CHARACTERS], (unknown,))):
        with suppress(CannotJudge, RecursionError):
            reader = _StepReader(Effort(_MOST_EFFORT))
            reader.read(parse(text, reader.effort), Step())
            return (*reader.steps, *rest)
    return (unknown,)


def files_viewed(command: str) -> list[str]:
    """Returns the words that may be files which the command prints, relative to where it started."""
    viewers = [step for step in steps_of(command) if step.program in _FILE_VIEWERS]
    return [os.path.join(step.folder, word) for step in viewers for word in step.operands]


def only_looks(command: str) -> bool:
    return all(step.only_looks for step in steps_of(command))


class _StepReader:
    def __init__(self, effort: Effort) -> None:
        self.effort = effort
        self.steps: list[Step] = []
        self._folder = ""

    def read(self, node: Node, setting: Step) -> None:
        """`setting` holds what the node's steps inherit from the nodes around it. A function's body is not run."""
        match node:
            case Command():
                self._read_command(node, setting)
            case Block():
                for index, statement in enumerate(node.statements):
                    if index:
                        is_regardless = not node.is_and_list or isinstance(statement, Branches)
                        setting = replace(setting, runs_regardless=is_regardless)
                    self.read(statement, setting)
            case Pipeline():
                self._read_in_subshell(node.stages[0], setting)
                for stage in node.stages[1:]:
                    self._read_in_subshell(stage, replace(setting, is_piped_into=True))
            case Subshell():
                self._read_in_subshell(node.body, setting)
            case Redirected():
                self.read(node.body, self._redirected(setting, node.redirections))
            case Branches():
                self.read(Block(node.branches), setting)
            case WhileLoop():
                self.read(Block([node.condition, node.body]), setting)
            case ForLoop():
                self._spell_all(node.values)
                self.read(node.body, setting)

    def _read_in_subshell(self, node: Node, setting: Step) -> None:
        folder = self._folder
        self.read(node, setting)
        self._folder = folder

    def _read_command(self, command: Command, setting: Step) -> None:
        assignments = [f"{each.name}={' '.join(self._spell_all(each.values))}" for each in command.assignments]
        words, launchers, folder = self._spell_all(command.words), [], self._folder
        while (launch := launch_by(words, self.effort)) and launch.words:
            launchers.append(tuple(words[: max(len(words) - len(launch.words) - len(launch.assignments), 1)]))
            words, folder = launch.words, os.path.join(folder, *launch.folders)
            assignments += launch.assignments
        step = replace(
            self._redirected(setting, command.redirections),
            words=tuple(words),
            launchers=tuple(launchers),
            assignments=tuple(assignments),
            folder=folder,
        )
        if words or assignments or step.writes_file:
            self.steps.append(step)
        if step.program == "cd" and step.operands:
            self._folder = os.path.join(folder, os.path.expanduser(step.operands[0]))

    def _redirected(self, setting: Step, redirections: list[Redirection]) -> Step:
        for redirection in redirections:
            target = self._spell(redirection.target)
            is_descriptor = redirection.operator == ">&" and (target.isdigit() or target == "-")
            if ">" in redirection.operator and not is_descriptor and target != "/dev/null":
                setting = replace(setting, writes_file=True)
        return setting

    def _spell_all(self, words: list[Word]) -> list[str]:
        return list(map(self._spell, words))

    def _spell(self, word: Word) -> str:
        """Returns the word much as it was written, without its quotes, and reads the commands inside it."""
        return "".join(map(self._spell_part, word))

    def _spell_part(self, part: Part) -> str:
        if isinstance(part, Text):
            return part.text
        if isinstance(part, Parameter):
            return f"${part.name}{part.operator}{self._spell(part.argument)}"
        if isinstance(part, Substitution):
            first = len(self.steps)
            self._read_in_subshell(part.body, Step(is_substituted=True))
            spelling = " ".join(word for step in self.steps[first:] for word in step.words)
            self.effort.spend(characters=len(spelling))
            return f"$({spelling})"
        return "{" + ",".join(self._spell_all(part.choices)) + "}"
