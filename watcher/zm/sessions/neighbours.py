"""Work that was recorded under another folder, because a client was started above the repository or is now."""

import os
from collections.abc import Callable, Iterator

from zm.base.files import is_within, upwards
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.conversations import Conversations
from zm.store.local.history import History
from zm.store.records import Project, SessionKey, Work

_MOST_BELOW = 3  # Of each project's sessions.


class Neighbours:
    def __init__(
        self,
        conversations: Conversations,
        history: History,
        projects: ProjectRegistry,
        is_ignored: Callable[[Project], bool],
    ) -> None:
        self._conversations = conversations
        self._history = history
        self._projects = projects
        self._is_ignored = is_ignored

    def above(self, place: Place) -> list[tuple[Project, str]]:
        """Returns the plain folders above the checkout that are projects, each with the way from there to here."""
        found = [(self._projects.at(folder), folder) for folder in list(upwards(place.root))[1:]]
        return [
            (project, f"{os.path.relpath(place.root, folder)}/")
            for project, folder in found
            if project and not locate(folder).common_git_dir and not self._is_ignored(project)
        ]

    def work_around(self, project: Project, place: Place, since: float) -> Iterator[tuple[Work, str]]:
        """Yields each such piece of work, with what its paths have before those of this checkout."""
        for other, prefix in self.above(place):
            edits = self._history.edits_naming([other.id], prefix, since)
            for session in {
                SessionKey(each.client, each.session_id) for each in edits if each.subject.startswith(prefix)
            }:
                if work := self._conversations.work_of(session, other.id):
                    yield work, prefix
        # The home holds every project, so starting there says nothing about which is meant.
        if place.common_git_dir or is_within(os.path.realpath(os.path.expanduser("~")), place.root):
            return
        for other in self._projects.all():
            if other.id != project.id and any(is_within(root, place.root) for root in self._projects.roots(other)):
                recent = self._conversations.recent_work(other.id, since, _MOST_BELOW)
                yield from ((work, "") for work in (recent if recent and not self._is_ignored(other) else ()))

    def checkout_of(self, work: Work, place: Place) -> str | None:
        """Returns the folder in which the work lies now: the checkout that has its branch, or else the nearest."""
        project = self._projects.get(work.project_id)
        roots = self._projects.roots(project) if project else []
        if any(
            is_within(place.root, root) and root != place.root and not locate(root).common_git_dir for root in roots
        ):
            return place.root
        is_here = place.root in roots
        if is_here and work.branch in (None, place.branch):
            return place.root
        roots = list(filter(os.path.isdir, roots))
        with_branch = (root for root in roots if work.branch and locate(root).branch == work.branch)
        return next(with_branch, place.root if is_here else next(iter(roots), None))
