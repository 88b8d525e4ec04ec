"""Finds where a file or folder has moved. A look-alike that was there all along is not it."""

import os
import stat
import time
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from zm.memory.sketches import files_of, files_under, fixed_part, is_glob, kept_share, newest_first
from zm.projects.git import git_output
from zm.projects.places import Place

_RENAMED_FROM = 0.6
_MOST_FILES = 20_000
_MOST_COMPARED = 200
_MOST_COMPARED_IN_A_FOLDER = 20
_FILE_CLOCK_LAG_SECONDS = 0.02


class Renames:
    def __init__(self, place: Place, deadline: float) -> None:
        self._root = place.root
        self._has_git = bool(place.common_git_dir)
        self._deadline = deadline

    def find(self, path: str, sketch: list[int], since: float) -> str | None:
        """Returns the new form of a path or glob, or None if there is none or no time to make sure."""
        old = fixed_part(path)
        if not sketch or not old or os.path.isabs(old):
            return None
        try:
            alike = [
                (share, new)
                for new in islice(self._suspects(path, since - _FILE_CLOCK_LAG_SECONDS), _MOST_COMPARED)
                if (share := self._share(new + path.removeprefix(old), sketch)) >= _RENAMED_FROM
            ]
            for _, new in sorted(alike, key=lambda pair: (-pair[0], *self._distance(old, pair[1]))):
                if not self._stood_beside(old, new, since):
                    return new + path.removeprefix(old)
        except TimeoutError:
            pass
        return None

    def _suspects(self, path: str, since: float) -> Iterator[str]:
        """Yields files and folders that may have been put where they are since then, the likeliest first."""
        moved = {folder for folder in self._folders if self._has_arrived(folder, since)}
        name = os.path.basename(fixed_part(path))
        files = [] if is_glob(path) else self._files
        # Moving a folder leaves the times of what is in it alone, but also their names.
        namesakes = [each for each in (*files, *self._folders) if os.path.basename(each) == name]
        carried = [each for each in namesakes if not moved.isdisjoint(_folders_above(each))]
        changed = newest_first((f"{self._root}/{file}" for file in files), since)
        arrived = (file.removeprefix(f"{self._root}/") for file in changed)
        new_files = [file for file in islice(arrived, _MOST_COMPARED) if self._has_arrived(file, since)]
        folders = sorted(moved) if is_glob(path) or not os.path.splitext(name)[1] else []
        return iter(dict.fromkeys([*carried, *folders[: _MOST_COMPARED // 2], *new_files]))

    def _has_arrived(self, path: str, since: float) -> bool:
        """A move stamps both the thing and the folder that takes it in."""
        try:
            own, parent = (os.stat(os.path.join(self._root, each)) for each in (path, os.path.dirname(path)))
        except OSError:
            return False
        if stat.S_ISDIR(own.st_mode) and own.st_ctime == own.st_mtime and not self._has_git:
            return False  # It may only have gained or lost a file, and there is no history to ask.
        return min(own.st_ctime, parent.st_ctime) >= since

    def _share(self, path: str, sketch: list[int]) -> float:
        if time.monotonic() > self._deadline:
            return 0
        return kept_share(sketch, *files_of(path, self._root, _MOST_COMPARED_IN_A_FOLDER) or ())

    def _distance(self, old: str, new: str) -> tuple[bool, bool, int]:
        """A folder with one file has the same sketch as that file, so their names have to decide."""
        is_same_sort = os.path.splitext(old)[1] == os.path.splitext(new)[1]
        return os.path.basename(old) != os.path.basename(new), not is_same_sort, abs(old.count("/") - new.count("/"))

    def _stood_beside(self, old: str, new: str, since: float) -> bool:
        """Returns whether git knew the new path before the old one went. File times cannot tell an edit from a move."""
        if not self._has_git or not self._git("ls-tree", "HEAD", "--", new):
            return False
        if self._git("ls-tree", "HEAD", "--", old):
            return True
        removal = self._git("rev-list", "-1", "HEAD", "--", old).strip()
        before = f"{removal}^" if removal else self._git("rev-list", "-1", f"--before=@{int(since) - 1}", "HEAD")
        return bool(before and self._git("ls-tree", before.strip(), "--", new))

    @cached_property
    def _files(self) -> list[str]:
        if not self._has_git:
            return [os.path.relpath(file, self._root) for file in islice(files_under(self._root), _MOST_FILES)]
        listed = self._git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return [name for name in listed.split("\0")[:_MOST_FILES] if name and name.isprintable()]

    @cached_property
    def _folders(self) -> set[str]:
        return {above for folder in {*map(os.path.dirname, self._files)} for above in _folders_above(f"{folder}/")}

    def _git(self, *arguments: str) -> str:
        seconds = max(self._deadline - time.monotonic(), 0.05)
        output = git_output(self._root, "--literal-pathspecs", *arguments, seconds=seconds)
        if output is None and time.monotonic() > self._deadline:
            raise TimeoutError
        return output or ""


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path
