"""Whether the files that a memory is about are still what they were, and where they have moved."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice

from zm.memory.git import git_output
from zm.memory.memories import MemoryService
from zm.memory.places import Place
from zm.memory.sketches import exists, files_under, is_glob, kept_share, newest_first
from zm.store.records import Memory

_REWRITTEN_BELOW = 0.4
_RENAMED_FROM = 0.6
_MOST_FILES = 20_000
_MOST_COMPARED = 200
# A hook cannot afford to search the checkout each time for a file that is simply gone.
_HURRIED_ANSWERS_LAST_SECONDS = 60


class Staleness:
    """For one look at one checkout."""

    def __init__(self, memories: MemoryService, place: Place, project_id: str, *, hurried: bool = False) -> None:
        self._memories = memories
        self._place = place
        self._project_id = project_id
        self._hurried = hurried
        self._deadline = time.monotonic() + (0.15 if hurried else 10)

    def judged(self, memories: Iterable[Memory]) -> list[Memory]:
        """The same memories, flagged where stale. A rename is followed, and saved."""
        return [
            self._judge(each) if each.sketches and each.project_id == self._project_id else each for each in memories
        ]

    def _judge(self, memory: Memory) -> Memory:
        root, is_stale = self._place.root, False
        for path, sketch in memory.sketches.items():
            if self._exists(path):
                is_stale |= kept_share(sketch, os.path.join(root, path)) < _REWRITTEN_BELOW
            elif moved_to := self._find(path, sketch, memory.created_at):
                self._memories.change(memory.id, partial(_renamed, old=path, new=moved_to))
                memory = _renamed(memory, path, moved_to)
            else:
                is_stale = True
        return replace(memory, stale=True) if is_stale else memory

    def _exists(self, path: str) -> bool:
        answers = _recent_answers(self._place.root, self._period())
        if not is_glob(path):
            return exists(path, self._place.root)
        if not self._hurried or (path not in answers and not self._is_out_of_time()):
            answers[path] = exists(path, self._place.root)
        return answers.get(path, True)

    def _find(self, path: str, sketch: list[int], since: float) -> str | None:
        answers = _recent_answers(self._place.root, self._period())
        if is_glob(path) or os.path.isabs(path) or (self._hurried and path in answers) or self._is_out_of_time():
            return None
        name, root = os.path.basename(path), self._place.root
        if sketch:
            # Moving a folder leaves its files' times alone, but also their names.
            suspects = [file for file in self._files if os.path.basename(file) == name]
            suspects += newest_first(self._files, since - 1)
            shares = {
                file: kept_share(sketch, file) for file in suspects[:_MOST_COMPARED] if not self._is_out_of_time()
            }
            best = max(shares, key=lambda file: shares[file], default=None)
            if best and shares[best] >= _RENAMED_FROM:
                return os.path.relpath(best, root)
        answers[path] = False
        return None

    @cached_property
    def _files(self) -> list[str]:
        root = self._place.root
        seconds = max(self._deadline - time.monotonic(), 0.05)
        if not self._place.common_git_dir:
            return list(islice(files_under(root), _MOST_FILES))
        listed = git_output(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", seconds=seconds)
        return [f"{root}/{name}" for name in (listed or "").split("\0")[:_MOST_FILES] if name and name.isprintable()]

    def _is_out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    @staticmethod
    def _period() -> int:
        return int(time.monotonic() // _HURRIED_ANSWERS_LAST_SECONDS)


@lru_cache(maxsize=16)
def _recent_answers(_root: str, _period: int) -> dict[str, bool]:
    """Whether each glob or missing path was found."""
    return {}


def _renamed(memory: Memory, old: str, new: str) -> Memory:
    return replace(
        memory,
        paths=tuple(dict.fromkeys(new if path == old else path for path in memory.paths)),
        sketches={new if path == old else path: sketch for path, sketch in memory.sketches.items()},
    )
