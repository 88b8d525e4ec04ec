"""Whether the files that a memory is about are still what they were, and where they have moved."""

import os
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial

from zm.memory.memories import MemoryService
from zm.memory.renames import Renames
from zm.memory.sketches import SKETCHED_FILES, files_of, is_glob, kept_share
from zm.projects.places import Place
from zm.store.records import Memory, Rule

_REWRITTEN_BELOW = 0.4
# A hook cannot afford to search the checkout each time for a file that is simply gone.
_HURRIED_ANSWERS_LAST_SECONDS = 60


class Staleness:
    """Serves one look at one checkout. Without `memories`, it saves nothing."""

    def __init__(self, memories: MemoryService | None, place: Place, project_id: str, *, hurried: bool = False) -> None:
        self._memories = memories
        self._root = place.root
        self._project_id = project_id
        self._hurried = hurried
        self._deadline = time.monotonic() + (0.15 if hurried else 10)
        self._renames = Renames(place, self._deadline)
        self._recent = _recent_answers(place.root, int(time.monotonic() // _HURRIED_ANSWERS_LAST_SECONDS))

    def judged(self, memories: Iterable[Memory]) -> list[Memory]:
        """Returns the same memories, flagged where stale. A rename is followed, and saved."""
        return [
            self._judge(each) if each.sketches and each.project_id == self._project_id else each for each in memories
        ]

    def judged_rules(self, rules: Iterable[Rule]) -> list[Rule]:
        return [replace(rule, memory=self.judged([rule.memory])[0]) if rule.memory else rule for rule in rules]

    def _judge(self, memory: Memory) -> Memory:
        is_stale = False
        for path, sketch in memory.sketches.items():
            share = self._glob_share(path, sketch) if is_glob(path) else self._share(path, sketch)
            if share is not None:
                is_stale |= share < _REWRITTEN_BELOW
            elif moved_to := self._find(path, sketch, memory.created_at):
                if self._memories:
                    # Another machine may be on a branch without the rename, and follows it by itself.
                    self._memories.change(memory.id, partial(_renamed, old=path, new=moved_to), sync=False)
                memory = _renamed(memory, path, moved_to)
            else:
                is_stale = True
        return replace(memory, stale=True) if is_stale else memory

    def _share(self, path: str, sketch: list[int]) -> float | None:
        """Returns how much is left of what was sketched, or None if the path is gone."""
        whole_path = os.path.join(self._root, path)
        if os.path.isdir(whole_path):
            # Its files may come and go. But git leaves a renamed folder behind for the sake of its caches.
            return 1.0 if not sketch or files_of(path, self._root, 1) else None
        return kept_share(sketch, whole_path) if os.path.exists(whole_path) else None

    def _glob_share(self, glob: str, sketch: list[int]) -> float | None:
        key = "share", glob, *sketch
        if not self._hurried or (key not in self._recent and time.monotonic() < self._deadline):
            files = files_of(glob, self._root, SKETCHED_FILES + 1)
            # It is about a kind of file once it names many, and a rewrite of some says nothing.
            is_broad = files is None or len(files) > SKETCHED_FILES
            self._recent[key] = 1.0 if is_broad else kept_share(sketch, *files) if files else None
        return self._recent.get(key, 1.0)

    def _find(self, path: str, sketch: list[int], since: float) -> str | None:
        key = "lost", path
        if (self._hurried and key in self._recent) or time.monotonic() > self._deadline:
            return None
        moved_to = self._renames.find(path, sketch, since)
        if moved_to is None:
            self._recent[key] = None
        return moved_to


@lru_cache(maxsize=16)
def _recent_answers(_root: str, _period: int) -> dict[tuple[object, ...], float | None]:
    return {}


def _renamed(memory: Memory, old: str, new: str) -> Memory:
    return replace(
        memory,
        paths=tuple(dict.fromkeys(new if path == old else path for path in memory.paths)),
        sketches={new if path == old else path: sketch for path, sketch in memory.sketches.items()},
    )
