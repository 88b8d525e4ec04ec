"""What a path means to the user: protected, or too much to wipe."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from pathspec import GitIgnoreSpec

from zm.base.files import is_within
from zm.base.paths import find_paths
from zm.base.shell.effort import Effort
from zm.projects.places import locate

PROTECTED = (
    ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "!.env.dist", "*.pem", "*.key",
    ".git", "!**/.git/**/*.lock", "!**/.git/info/exclude", "~/.ssh", "~/.gnupg", "~/.aws",
)  # fmt: skip
_SCRATCH = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm")
_TRASH = frozenset([".Trash", "Trash"])
_EVERYTHING = re.compile(r"(?:/\.?\*[*.]*)+/?$")


class PathPolicy:
    """It serves one call, and so may remember what the file system has told it."""

    def __init__(self, folder: str, more_patterns: Sequence[str], effort: Effort) -> None:
        paths, place = find_paths(), locate(folder)
        self.folder, self.root, self.home = place.folder, place.root, os.path.realpath(paths.home)
        self._effort = effort
        self._real_folder = cache(os.path.realpath)
        own = (str(paths.config_file), str(paths.ingest_file), str(paths.store_file))
        given = (re.sub(r"^(!?)~(?=/)", lambda found: found[1] + self.home, each) for each in more_patterns)
        built_in = (each.replace("~", _literal(self.home)) for each in PROTECTED)
        self._patterns = (*built_in, *(_literal(os.path.realpath(each)) for each in own), *given)
        self._absolute_patterns = tuple(each for each in self._patterns if each.lstrip("!").startswith("/"))
        # Of each pattern, the folders and names before its first wildcard.
        self._fixed_parts = {each: re.split(r"[^/]*[*?\[]", each)[0] for each in self._patterns if each[:1] != "!"}

    def sweeping(self, path: str) -> str:
        """Says what the path is, if a recursive command on it reaches further than a piece of work should."""
        target = self._reached(path)
        if vital := self._vital(target):
            return vital
        return "" if self._is_in_project(target) or self._is_scratch(target) else f"{target}, outside the project"

    def uprooted(self, source: str, destination: str) -> str:
        """Says what the source is, if moving it there would take away more than a piece of work should."""
        target, destination = self._reached(source), self._reached(destination)
        if target == self.root != self.home and _EVERYTHING.search(source) and self._is_in_project(destination):
            return ""  # As in `mv * src/`, which only rearranges the project.
        if vital := self._vital(target):
            return vital
        if os.path.isfile(target) or os.path.islink(target) or "*" in target:  # A wildcard's matches come separately.
            return ""
        is_thrown_away = self._is_scratch(f"{destination}/") or not _TRASH.isdisjoint(destination.split("/"))
        is_lost = is_thrown_away and not self._is_in_project(destination)
        return self.sweeping(target) if is_lost or os.path.dirname(target) == "/" else ""

    def is_root(self, path: str) -> bool:
        return self._real_folder(self._reached(path)) == self.root != self.home

    def protecting(self, path: str) -> str:
        """Returns the pattern that protects a path, by its own name or by where its links lead."""
        entry = self._entry(path)
        is_link = os.path.islink(entry)
        return self._pattern_for(entry) or (self._pattern_for(os.path.realpath(entry)) if is_link else "")

    def protecting_from_removal(self, path: str) -> str:
        """Returns the pattern that protects a path, or something inside it that would go along. Links do not count."""
        folder = self._entry(path)
        if (pattern := self._pattern_for(folder)) or not os.path.isdir(folder):
            return pattern
        for pattern, fixed in self._fixed_parts.items():
            for inner in (os.path.join(self.root, fixed.lstrip("/")), fixed):
                if inner.startswith(f"{folder}/") and os.path.lexists(inner) and self._pattern_for(f"{inner}/…"):
                    return pattern
        return ""

    def _vital(self, target: str) -> str:
        if target == "/":
            return "the whole file system"
        if is_within(self.home, target):
            return "the home folder"
        return "the whole project" if is_within(self.root, target) else ""

    def _reached(self, path: str) -> str:
        """A path that ends in wildcards for everything reaches the folder that they are in."""
        return self._entry(_EVERYTHING.sub("/", path))

    def _entry(self, path: str) -> str:
        """Resolves all links but the last, which commands remove rather than follow."""
        self._effort.spend(1, characters=len(path) * 5)
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self._real_folder(folder), name))

    def _pattern_for(self, path: str) -> str:
        if not self._is_in_project(path):
            return _matching(self._absolute_patterns if self._is_scratch(path) else self._patterns, path)
        return _matching(self._patterns, path.removeprefix(self.root)) or _matching(self._absolute_patterns, path)

    def _is_in_project(self, path: str) -> bool:
        return self.root != "/" and is_within(path, self.root)

    def _is_scratch(self, path: str) -> bool:
        if is_within(path, self.home):
            return is_within(path, f"{self.home}/.cache")
        return any(path.startswith(f"{self._real_folder(folder)}/") for folder in _SCRATCH)


def _literal(path: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _matching(patterns: tuple[str, ...], path: str) -> str:
    """The last pattern that matches decides."""
    path = path.lstrip("/")
    for pattern in reversed(patterns):
        matches = _matcher(pattern.removeprefix("!"))
        if matches(path) or (pattern.endswith(("/", "/**")) and matches(f"{path}/")):
            return "" if pattern.startswith("!") else pattern
    return ""


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], object]:
    try:
        (compiled,) = GitIgnoreSpec.from_lines([pattern]).patterns
    except ValueError:  # Like git, which lets a malformed pattern match nothing.
        return lambda _path: False
    return lambda path: compiled.match_file(path)
