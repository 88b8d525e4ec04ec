"""One program's run within a command line: its options, its operands, and the paths that they name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from zm.base.shell.effort import LONGEST_PATH, CannotJudge, Effort, wildcard_matcher
from zm.base.shell.syntax import UNKNOWN
from zm.guard.expansion import Variables

_WILDCARD = re.compile(r"[*?\[]")
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"


class Arguments(NamedTuple):
    options: list[tuple[str, str]]  # Each with its value. A cluster such as -rf is taken apart.
    operands: list[str]

    def has(self, names: str) -> bool:
        """Whether any of these options is given. A long one may be cut short, as most programs allow."""
        wanted = names.split()
        return any(
            name in wanted or (len(name) > 4 and any(each.startswith(name) for each in wanted))
            for name, _ in self.options
        )

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.options if name in wanted]

    def value(self, names: str) -> str:
        """The value that is given last, or ""."""
        return "".join(self.values(names)[-1:])


@dataclass(frozen=True, slots=True)
class Run:
    words: tuple[str, ...]
    folder: str
    variables: Variables
    effort: Effort
    redirected_to: tuple[str, ...] = ()
    fed: str = UNKNOWN  # Its standard input.
    forks_itself: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return self.parsed().operands

    def has(self, names: str) -> bool:
        return self.parsed().has(names)

    def parsed(self, with_value: str = "", *, options_first: bool = False) -> Arguments:
        """Reads the arguments as getopt does, for a program of which the options in `with_value` take a value.

        With `options_first`, all from the first operand on are operands, as for a program that launches another.
        """
        self.effort.spend(len(self.words) / 10)
        takes_value, arguments, words = with_value.split(), Arguments([], []), iter(self.words[1:])
        for word in words:
            if word == "--":
                arguments.operands.extend(words)
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                if equals and name not in takes_value:
                    name = next((each for each in takes_value if each.startswith(name)), name)
                arguments.options.append((name, next(words, "") if name in takes_value and not equals else value))
            elif word.startswith("-") and word != "-":
                arguments.options.extend(self._short_options(word, takes_value, words))
            else:
                arguments.operands.extend([word, *words] if options_first else [word])
        return arguments

    def _short_options(self, cluster: str, takes_value: list[str], rest: Iterator[str]) -> Iterator[tuple[str, str]]:
        for end, letter in enumerate(cluster[1:], 2):
            self.effort.spend(0.1)
            if f"-{letter}" in takes_value:
                yield f"-{letter}", cluster[end:] or next(rest, "")
                return
            yield f"-{letter}", ""

    def with_words(self, words: Iterable[str], *, within: Sequence[str] = ()) -> "Run":
        """Another run in the same setting, after a change into each of the folders in `within`."""
        run = replace(self, words=tuple(words), folder=os.path.join(self.folder, *within))
        self.effort.spend(1 + len(run.words) / 10, characters=sum(map(len, run.words)) + len(run.folder))
        return run

    def git_subcommand(self) -> "Run":
        """Git's run from its subcommand on. It has no words if the program is not git."""
        if self.program != "git":
            return replace(self, words=())
        arguments = self.parsed(_GIT_OPTIONS, options_first=True)
        return self.with_words(arguments.operands, within=arguments.values("-C"))

    def paths(self, names: Iterable[str]) -> list[str]:
        """Returns absolute paths: each name as it stands, and what its wildcards match. Unknown ones are left out."""
        paths = []
        for name in filter(None, names):
            path = os.path.join(self.folder, name)
            self.effort.spend(characters=len(path))
            if len(path) > LONGEST_PATH:
                raise CannotJudge(f"it names a path of more than {LONGEST_PATH:,} characters")
            if UNKNOWN not in path:
                paths += [path, *self._matches(path)]
        return paths

    def entries(self, folder: str) -> Iterator[str]:
        """The names in a folder, or none if it cannot be listed."""
        self.effort.spend(2)
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self.effort.spend(0.2)
                    yield entry.name
        except OSError:
            return

    def _matches(self, path: str) -> list[str]:
        if not _WILDCARD.search(path):
            return []
        self.effort.spend(len(path) / 4)
        # The folder that the command runs in is a name, even if it holds a bracket.
        start = self.folder if path.startswith(f"{self.folder}/") and os.path.isdir(self.folder) else "/"
        found = [start]
        for component in path.removeprefix(start).lstrip("/").split("/"):
            self.effort.spend(len(found) / 4)
            if _WILDCARD.search(component):
                matches, takes_hidden = wildcard_matcher(component), component.startswith(".")
                listed = ((each, name) for each in found for name in self.entries(each))
                found = [
                    os.path.join(each, name)
                    for each, name in listed
                    if matches(name) and (takes_hidden or not name.startswith("."))
                ]
            else:
                found = [os.path.join(each, component) for each in found]
        return [each for each in found if each != path and os.path.lexists(each)]
