"""The clones and worktrees of a project, and their folders of memory files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from zm.memory.repository.folder import NOTHING, Contents, MemoryFolder
from zm.memory.repository.storage import uses_files
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm_shims.offline import IGNORE_MARKER

_MOST_FOLDERS_CACHED = 32


class Checkouts:
    def __init__(self, projects: ProjectRegistry) -> None:
        self._projects = projects
        self.folder_of = lru_cache(maxsize=_MOST_FOLDERS_CACHED)(MemoryFolder)
        self.last_read: dict[str, Place] = {}  # By project.

    def contents(self, place: Place) -> Contents:
        return self.folder_of(place.root).contents() if uses_files(place) else NOTHING

    def roots_ever(self, project_id: str) -> list[str]:
        return self._projects.former_roots(project_id)

    def known(self, project_id: str) -> list[Place]:
        """Returns those in which the project was seen, the one last read first."""
        last = [self.last_read[project_id].root] if project_id in self.last_read else []
        places = existing([*last, *self.roots_ever(project_id)])
        return [place for place in places if self._projects.find(place).id == project_id]

    def any_in_use(self, project_id: str) -> Place | None:
        """Picks a checkout for a request that comes from outside the project."""
        return next(filter(is_in_use, self.known(project_id)), None)

    def with_all_worktrees(self, project_id: str) -> list[Place]:
        """Also returns the worktrees that only git knows of."""
        known = self.known(project_id)
        roots = [place.root for place in known]
        for git_folder in {place.common_git_dir for place in known if place.common_git_dir}:
            for pointer in Path(git_folder).glob("worktrees/*/gitdir"):
                with suppress(OSError):
                    dot_git = pointer.parent / os.fsdecode(pointer.read_bytes()).strip()
                    if locate(str(dot_git.parent)).common_git_dir == git_folder:
                        roots.append(os.path.realpath(dot_git.parent))
        return existing(roots)


def is_in_use(place: Place) -> bool:
    """Whether the checkout's files are read, and so may be written."""
    is_ignored = any(os.path.lexists(f"{root}/{IGNORE_MARKER}") for root in (place.root, place.main_root))
    return uses_files(place) and not is_ignored


def existing(roots: Iterable[str]) -> list[Place]:
    """Returns those of the folders that are still the top of a checkout."""
    return [place for root in dict.fromkeys(roots) if (place := locate(root)).root == root and place.common_git_dir]
