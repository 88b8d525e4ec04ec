"""One program's run within a command line: its options, its operands, and the paths that they name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from zm.base.shell.arguments import GIT_OPTIONS, Arguments, parse_arguments
from zm.base.shell.effort import LONGEST_PATH, CannotJudge, Effort, wildcard_matcher
from zm.base.shell.syntax import UNKNOWN
from zm.guard.expansion import Variables

_WILDCARD = re.compile(r"[*?\[]")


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
        return parse_arguments(self.words[1:], with_value, options_first=options_first, effort=self.effort)

    def with_words(self, words: Iterable[str], *, within: Sequence[str] = ()) -> "Run":
        """Another run in the same setting, after a change into each of the folders in `within`."""
        run = replace(self, words=tuple(words), folder=os.path.join(self.folder, *within))
        self.effort.spend(1 + len(run.words) / 10, characters=sum(map(len, run.words)) + len(run.folder))
        return run

    def git_subcommand(self) -> "Run":
        """Git's run from its subcommand on. It has no words if the program is not git."""
        if self.program != "git":
            return replace(self, words=())
        arguments = self.parsed(GIT_OPTIONS, options_first=True)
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
