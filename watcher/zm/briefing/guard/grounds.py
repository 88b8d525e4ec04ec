"""What a path means to the user: protected, or too much to wipe."""

import os
import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import GitIgnoreSpec

from zm.base.files import is_within
from zm.base.paths import find_paths
from zm.memory.places import locate

PROTECTED = (
    ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "!.env.dist", "*.pem", "*.key",
    ".git", "!**/.git/**/*.lock", "!**/.git/info/exclude", "~/.ssh", "~/.gnupg", "~/.aws",
)  # fmt: skip
_SCRATCH = ("/tmp", "/var/tmp", "/var/folders", "/dev/shm")
_EVERYTHING = re.compile(r"(?:/\.?\*[*.]*)+/?$")


class Grounds:
    def __init__(self, folder: str, more_patterns: Sequence[str]) -> None:
        paths, place = find_paths(), locate(folder)
        self.folder, self.home = place.folder, os.path.realpath(paths.home)
        self._root = place.root
        own = (str(paths.config_file), str(paths.ingest_file), str(paths.store_file))
        given = (re.sub(r"^(!?)~(?=/)", lambda found: found[1] + self.home, each) for each in more_patterns)
        built_in = (each.replace("~", _literal(self.home)) for each in PROTECTED)
        self._patterns = (*built_in, *(_literal(os.path.realpath(each)) for each in own), *given)

    def edited(self, name: str) -> str:
        return name and os.path.join(self.folder, self.home + name[1:] if name.startswith("~/") else name)

    def sweeping(self, path: str) -> str:
        """What it is, if a recursive command on this path reaches further than a piece of work should."""
        whole = _EVERYTHING.sub("/", path)
        target = os.path.realpath(whole) if whole.endswith("/") else _entry(whole)
        if target == "/":
            return "the whole file system"
        if is_within(self.home, target):
            return "the home folder"
        if is_within(self._root, target):
            return "the whole project"
        return "" if self._is_in_project(target) or self._is_scratch(target) else f"{target}, outside the project"

    def is_root(self, path: str) -> bool:
        return os.path.realpath(_EVERYTHING.sub("/", path)) == self._root != self.home

    def protecting(self, path: str) -> str:
        """The pattern that protects it, by its own name or by where its links lead."""
        forms = dict.fromkeys([_entry(path), os.path.realpath(path)])
        return next(filter(None, map(self._pattern_for, forms)), "")

    def _pattern_for(self, path: str) -> str:
        absolute = tuple(each for each in self._patterns if each.lstrip("!").startswith("/"))
        if not self._is_in_project(path):
            return _matching(absolute if self._is_scratch(path) else self._patterns, path)
        relative = os.path.relpath(path, self._root)
        return _matching(self._patterns, relative) or _matching(absolute, path) or self._pattern_below(relative)

    def _pattern_below(self, folder: str) -> str:
        """Removing or moving a folder takes along what is protected inside it."""
        for pattern in self._patterns:
            fixed = re.split(r"[^/]*[*?\[]", pattern.lstrip("/"))[0]
            if fixed.startswith(f"{folder}/") and os.path.lexists(os.path.join(self._root, fixed)):
                return pattern
        return ""

    def _is_in_project(self, path: str) -> bool:
        return self._root != "/" and is_within(path, self._root)

    def _is_scratch(self, path: str) -> bool:
        if is_within(path, self.home):
            return is_within(path, f"{self.home}/.cache")
        return any(path.startswith(f"{os.path.realpath(folder)}/") for folder in _SCRATCH)


def _entry(path: str) -> str:
    """With links resolved but for the last, which commands remove rather than follow."""
    folder, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _literal(path: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _matching(patterns: tuple[str, ...], path: str) -> str:
    """The last pattern that matches decides."""
    for pattern in reversed(patterns):
        spec = _compiled(pattern.removeprefix("!"))
        if spec.match_file(path) or (pattern.endswith(("/", "/**")) and spec.match_file(f"{path}/")):
            return "" if pattern.startswith("!") else pattern
    return ""


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines([pattern])
    except ValueError:  # Like git, which lets a malformed pattern match nothing.
        return GitIgnoreSpec.from_lines([])
