"""Follows the branches on which memories were saved, until their work lands or they are deleted."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from zm.base.errors import NotFound
from zm.memory.memories import MemoryService
from zm.projects.branches import Repository, Unknown, version_of
from zm.projects.places import Place, is_default_branch, locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.memories import SqliteMemories
from zm.store.records import Memory

_HURRIED_SECONDS, _PATIENT_SECONDS = 0.15, 20


class BranchFollower:
    def __init__(self, stored: SqliteMemories, memories: MemoryService, projects: ProjectRegistry) -> None:
        self._stored = stored
        self._memories = memories
        self._projects = projects
        self._followed: tuple[int, list[Memory]] = -1, []
        self._judged_at: dict[str, object] = {}  # By memory id, the state of things for which its fate is known.

    def follow(self, project_id: str | None = None, *, hurried: bool = False) -> None:
        """While nothing has changed it costs a few stats. What a hook has no time for keeps its branch's name."""
        if self._followed[0] != (version := self._stored.version):
            self._followed = version, self._stored.not_landed()
        deadline = time.monotonic() + (_HURRIED_SECONDS if hurried else _PATIENT_SECONDS)
        for project in {each.project_id for each in self._followed[1] if project_id in (None, each.project_id)}:
            with suppress(Unknown):
                self._follow([each for each in self._followed[1] if each.project_id == project], deadline)

    def open_branch(self, project_id: str, branch: str | None) -> str | None:
        """Returns the name if that branch is checked out here, and is not the one that work lands on."""
        places = (locate(root) for root in self._roots(project_id)) if branch else ()
        return next((branch for place in places if place.branch == branch and not is_default_branch(place)), None)

    def _follow(self, memories: Sequence[Memory], deadline: float) -> None:
        places = self._clones(memories[0].project_id)
        versions = {
            name: [version_of(each, name) for each in places] for name in {each.branch or "" for each in memories}
        }
        repositories: list[Repository] = []
        for memory in memories if places else ():
            version = versions[memory.branch or ""]
            if self._judged_at.get(memory.id) == (version, memory.branch, memory.branch_state):
                continue
            repositories = repositories or [Repository(place, deadline) for place in places]
            judged = _most_alive([_judged(memory, repository) for repository in repositories])
            fields = {name: getattr(judged, name) for name in ("branch", "branch_state", "branch_commit")}
            with suppress(NotFound):  # A teammate's memory is theirs to change on the server.
                self._memories.change(memory.id, partial(replace, **fields), sync=not memory.author)
            self._judged_at[memory.id] = version, judged.branch, judged.branch_state

    def _roots(self, project_id: str) -> list[str]:
        project = self._projects.get(project_id)
        return list(filter(os.path.isdir, self._projects.roots(project))) if project else []

    def _clones(self, project_id: str) -> list[Place]:
        places = map(locate, self._roots(project_id))
        return list({place.common_git_dir: place for place in places if place.common_git_dir}.values())


def _most_alive(judged: Sequence[Memory]) -> Memory:
    """A branch has landed if it has in any clone, and is deleted only if no clone has it."""
    return min(
        judged, key=lambda each: (("landed", "open", "deleted").index(each.branch_state or ""), not each.branch_commit)
    )


def _judged(memory: Memory, repository: Repository) -> Memory:
    """`branch_commit` is the branch's work as last seen: empty before its first commit, None if never seen."""
    branch, since, seen = memory.branch or "", memory.created_at, memory.branch_commit
    if not repository.has_trunk:  # Then there is nowhere else for the work to land.
        return replace(memory, branch_state="landed")
    tip = repository.tip_of(branch)
    earlier = [each for each in (repository.last_commit_on(branch, since), seen) if each and repository.has(each)]
    # A new branch has the trunk's commit, and yet nothing of it has landed.
    work = tip if tip and not repository.is_merged(tip) else next(iter(earlier), None)
    is_merged = any(map(repository.is_merged, earlier))
    if is_merged or (work and repository.was_squashed(work)) or repository.was_merged_by_name(branch, since):
        return replace(memory, branch_state="landed", branch_commit=work)
    if tip:
        return replace(memory, branch_state="open", branch_commit=work or "")
    if successor := repository.successor_of(branch, work):
        return replace(memory, branch=successor, branch_state="open", branch_commit=work or "")
    return memory if seen is None and work is None else replace(memory, branch_state="deleted")
