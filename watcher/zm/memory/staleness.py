"""Whether a memory holds in one checkout now: by its files, and where they have moved; its branch; and its age."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from zm.base.errors import ZmError
from zm.memory.kinds import LOOP_KINDS
from zm.memory.lifetime import has_ended, is_dormant
from zm.memory.memories import MemoryService
from zm.memory.renames import Renames
from zm.memory.repository.sketching import sketches_from_history
from zm.memory.sketches import SKETCHED, SKETCHED_FILES, files_of, is_glob, kept_share
from zm.projects.places import Place
from zm.store.checkout_view import all_checkouts, belongs_in_files, collecting_changes
from zm.store.records import Memory, Rule, unlanded_branch

_REWRITTEN_BELOW = 0.4
# A hook cannot afford to search the checkout each time for a file that is simply gone.
_HURRIED_ANSWERS_LAST_SECONDS = 60


class Staleness:
    """Serves one look at one checkout. Without `memories`, it saves nothing."""

    def __init__(self, memories: MemoryService | None, place: Place, project_id: str, *, hurried: bool = False) -> None:
        self._memories = memories
        self._root, self._branch = place.root, place.branch
        self._project_id = project_id
        self._hurried = hurried
        self._deadline = time.monotonic() + (0.15 if hurried else 10)
        self._renames = Renames(place, self._deadline)
        self._recent = _recent_answers(place.root, int(time.monotonic() // _HURRIED_ANSWERS_LAST_SECONDS))

    def judged(self, memories: Iterable[Memory]) -> list[Memory]:
        """Returns the same memories as they are from here: flagged where stale, or of another branch."""
        seen = (self._from_this_branch(each) if each.branch else each for each in memories)
        return [self._judge(each) if each.paths and each.project_id == self._project_id else each for each in seen]

    def to_brief(self, memories: Iterable[Memory]) -> list[Memory]:
        """Returns those that may be offered unasked, judged."""
        return self.judged(filter(self.may_brief, memories))

    def may_brief(self, memory: Memory) -> bool:
        is_task_elsewhere = memory.kind in LOOP_KINDS and unlanded_branch(memory) not in (None, self._branch)
        return not (is_task_elsewhere or has_ended(memory) or is_dormant(memory))

    def judged_rules(self, rules: Iterable[Rule]) -> list[Rule]:
        return [replace(rule, memory=self.judged([rule.memory])[0]) if rule.memory else rule for rule in rules]

    def _from_this_branch(self, memory: Memory) -> Memory:
        if unlanded_branch(memory) in (None, self._branch):
            return memory
        replaced = self._memories.replaced_by(memory) if self._memories else []
        holding = [old.content for old in replaced if unlanded_branch(old) != memory.branch]
        return replace(memory, elsewhere=" ".join(holding))

    def _sketched(self, memory: Memory) -> Memory:
        """A memory file brings no sketches, so they are made once, from git's history."""
        if memory.sketches or not belongs_in_files(memory) or (seconds := self._deadline - time.monotonic()) <= 0:
            return memory
        sketches = sketches_from_history(memory, self._root, seconds)
        if sketches and self._memories:
            with suppress(ZmError), all_checkouts(), collecting_changes(None):
                self._memories.change(
                    memory.id, partial(_with_sketches, paths=memory.paths, sketches=sketches), sync=False
                )
        return replace(memory, sketches=sketches or {})

    def _judge(self, memory: Memory) -> Memory:
        memory, is_stale = self._sketched(memory), False
        for path, sketch in memory.sketches.items():
            if path == SKETCHED:
                continue
            share = self._glob_share(path, sketch) if is_glob(path) else self._share(path, sketch)
            if share is not None:
                is_stale |= share < _REWRITTEN_BELOW
            elif moved_to := self._find(path, sketch, memory.created_at):
                if self._memories and not belongs_in_files(memory):  # That would differ from its file.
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


def _with_sketches(memory: Memory, paths: tuple[str, ...], sketches: dict[str, list[int]]) -> Memory:
    return replace(memory, sketches=sketches) if memory.paths == paths else memory


def _renamed(memory: Memory, old: str, new: str) -> Memory:
    return replace(
        memory,
        paths=tuple(dict.fromkeys(new if path == old else path for path in memory.paths)),
        sketches={new if path == old else path: sketch for path, sketch in memory.sketches.items()},
    )
