"""Which project a folder belongs to: its remote, else its main checkout, else the folder itself."""

import hashlib
import os
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import NamedTuple

from zm.base import path_patterns
from zm.base.errors import InvalidInput
from zm.base.files import real_path, upwards
from zm.base.text import clip
from zm.projects.marks import has_repository_mark, marks_of
from zm.projects.places import Place, locate
from zm.projects.remotes import is_remote_named_by, normalise_remote, resolve_remote, respelt
from zm.store.local.projects import Projects
from zm.store.records import Checkout, Project

# Copies of a repository share its marks. Among more than this many, a mark no longer tells which of them has moved.
_MOST_SHARING_A_MARK = 8


class _Identity(NamedTuple):
    project: Project
    checkout: Checkout
    absorbing: str | None = None


class ProjectRegistry:
    def __init__(self, stored: Projects) -> None:
        self._stored = stored
        self._lock = threading.RLock()
        self._reload()

    def find(self, place: Place) -> Project:
        """Returns the project, without recording that it was seen."""
        with self._lock:
            return self._identify(place).project

    def attach(self, place: Place) -> Project:
        with self._lock:
            project, checkout, absorbing = self._identify(place)
            seen = [checkout]
            if place.root != place.main_root:
                # So that a worktree's transcripts still find the project once it is gone.
                seen.append(Checkout(place.root, project.id, ()))
            for each in seen:
                if absorbing or self._projects.get(project.id) != project or self._checkouts.get(each.root) != each:
                    self._stored.save(project, each, absorbing=absorbing)
                    if absorbing or self._projects.get(project.id, project) != project:
                        self._reload()
                    else:
                        self._note(project, each)
            return project

    def find_shared(self, shared: Project) -> Project | None:
        """The project here that a team server knows as this one."""
        spellings = [shared.remote, normalise_remote(f"https://{shared.remote}")] if shared.remote else []
        by_id = self._projects.get(self._adopted.get(shared.id, shared.id))
        return next(filter(None, map(self._with_remote, spellings)), by_id)

    def known_as(self, name: str) -> Project | None:
        """Returns the project that was recorded under this folder or remote, here or on a machine that exported it."""
        return self._with_remote(name) or self.at(name) or self.get((self._imported | self._adopted).get(name, ""))

    def other_names(self, project_id: str) -> list[str]:
        names = (self._imported | self._adopted).items()
        return [name for name, owner in names if owner == project_id and not name.startswith("proj.")]

    def note_other_names(self, project_id: str, names: Sequence[str]) -> None:
        """They are another machine's, so they decide nothing here."""
        with self._lock:
            self._stored.save_names(project_id, names, is_adopted=False)
            self._reload()

    def join(self, project: Project, name: str, other: Project | None) -> None:
        """From now on that folder or remote is this project's, with all that the other project had."""
        with self._lock:
            place = locate(name) if os.path.isabs(name) else None
            names = [name, place.remote if place else None, *([other.remote, other.id] if other else [])]
            self._stored.save_names(project.id, list(filter(None, names)), is_adopted=True)
            checkout = Checkout(name, project.id, marks_of(place)) if place else None
            self._stored.save(project, checkout, absorbing=other.id if other else None)
            self._reload()

    def adopt(self, shared: Project) -> Project:
        """Records a project that a team server knows, and that may have no checkout here yet."""
        with self._lock:
            if known := self.find_shared(shared):
                return known
            self._stored.save(shared, None)
            self._reload()
            return shared

    def notice_new_remotes(self) -> None:
        """Records the remotes that projects have gained, even if nothing has run in them since."""
        for root in [root for project in self.all() if not project.remote for root in self.roots(project)]:
            if (place := locate(root)).remote and place.root == root:
                self.attach(place)

    def all(self) -> list[Project]:
        with self._lock:
            return list(self._projects.values())

    def get(self, project_id: str) -> Project | None:
        return self._projects.get(project_id)

    def at(self, root: str) -> Project | None:
        """Returns the project that was last seen with this folder as its top."""
        checkout = self._checkouts.get(root)
        return self.get(checkout.project_id) if checkout else None

    def roots(self, project: Project) -> list[str]:
        """Every folder where the project has been seen."""
        with self._lock:
            return [
                root for root in self._seen_at.get(project.id, ()) if self._checkouts[root].project_id == project.id
            ]

    def former_roots(self, project_id: str) -> list[str]:
        """Every folder where the project has been seen, even if another project stands there now."""
        with self._lock:
            return list(self._seen_at.get(project_id, ()))

    def named_by(self, project_id: str, names: Sequence[str], *, within: bool = False) -> list[str]:
        """Returns those of a setting's entries that are the project's id, its remote or its folder.

        `within` is for refusals: these also cover the folders below them, and may be written in any way.
        """
        project = self.get(project_id)
        if project is None or not names:
            return []
        roots = self.former_roots(project_id) if within else self.roots(project)
        above = [folder for root in roots for folder in upwards(root)]

        def is_named(name: str) -> bool:
            if within and (path_patterns.covers(name, above) or is_remote_named_by(name, project.remote)):
                return True
            if os.path.isabs(path := os.path.expanduser(name)):
                return real_path(path) in roots
            return name == project.id or project.remote in (name.lower(), resolve_remote(name), respelt(name))

        return list(filter(is_named, names))

    def place_for_hint(self, hint: str) -> Place:
        """A hint is a path, a git remote, or a project's id or name."""
        path = os.path.expanduser(hint)
        if os.path.isabs(path) and os.path.exists(path):
            return locate(path if os.path.isdir(path) else os.path.dirname(path))
        with self._lock:
            named = [
                project
                for project in self._projects.values()
                if hint in (project.id, project.name, project.remote) or project.remote == resolve_remote(hint)
            ]
        places = [locate(root) for project in named for root in self.roots(project)]
        places = [place for place in places if self.find(place).id == named[0].id]
        if len(named) == 1 and places:
            return max(places, key=lambda place: os.path.isdir(place.root))
        problem = f"names {len(named)} projects" if len(named) > 1 else "names no known project"
        raise InvalidInput(f"project_hint_unresolvable: {clip(hint, 200)!r} {problem}. Pass its absolute path.")

    def _reload(self) -> None:
        projects, checkouts = self._stored.all()
        self._projects = {project.id: project for project in projects}
        self._by_remote = {project.remote: project.id for project in reversed(projects) if project.remote}
        self._checkouts = {checkout.root: checkout for checkout in checkouts}
        self._seen_at: dict[str, dict[str, Checkout]] = {}  # By project, and then by root.
        self._marked: dict[str, list[Checkout]] = {}  # By mark, the latest last.
        for checkout in checkouts:
            self._index(checkout)
        names = self._stored.other_names()
        self._adopted = {name: project_id for name, project_id, is_adopted in names if is_adopted}
        self._imported = {name: project_id for name, project_id, is_adopted in names if not is_adopted}

    def _note(self, project: Project, checkout: Checkout) -> None:
        """Adds what has just been saved. Loading everything again would make a backfill quadratic."""
        self._projects[project.id], self._checkouts[checkout.root] = project, checkout
        if project.remote:
            self._by_remote.setdefault(project.remote, project.id)
        self._index(checkout)

    def _index(self, checkout: Checkout) -> None:
        roots = self._seen_at.setdefault(checkout.project_id, {})
        if before := roots.pop(checkout.root, None):
            for mark in before.marks:
                self._marked[mark].remove(before)
        roots[checkout.root] = checkout
        for mark in checkout.marks:
            self._marked.setdefault(mark, []).append(checkout)

    def _with_remote(self, remote: str) -> Project | None:
        return self._projects.get(self._by_remote.get(remote) or self._adopted.get(remote, ""))

    def _identify(self, place: Place) -> _Identity:
        marks = marks_of(place)
        at_path = self._checkouts.get(place.main_root)
        if at_path is None and not os.path.isdir(place.main_root):  # A session may have begun below the top.
            gone = takewhile(lambda folder: not os.path.isdir(folder), upwards(place.main_root))
            at_path = next(
                (self._checkouts[each] for each in gone if each in self._adopted and each in self._checkouts), None
            )
        if at_path and not os.path.isdir(place.main_root):
            return _Identity(self._projects[at_path.project_id], at_path)
        same = at_path if at_path and set(marks) & set(at_path.marks) else self._moved_from(place, marks)
        seen = same or (at_path if at_path and not self._was_displaced(at_path, place, marks) else None)
        earlier = self._projects[seen.project_id] if seen else None
        project, absorbing = earlier, None
        if place.remote and not (earlier and earlier.remote == place.remote):
            project, absorbing = self._for_new_remote(place, earlier)
        project = project or self._new_project(place)
        return _Identity(project, Checkout(place.main_root, project.id, marks), absorbing)

    def _was_displaced(self, before: Checkout, place: Place, marks: tuple[str, ...]) -> bool:
        """Whether a stranger stands at this path. A folder that was only restored or rebuilt is not one."""
        remote = self._projects[before.project_id].remote
        if remote and before.root not in self._adopted:
            return place.remote not in (remote, respelt(remote))
        has_moved = any(other.root != before.root for mark in before.marks for other in self._marked[mark])
        return has_moved or (has_repository_mark(before.marks) and has_repository_mark(marks))

    def _moved_from(self, place: Place, marks: tuple[str, ...]) -> Checkout | None:
        for holders in (self._marked.get(mark, []) for mark in marks):
            for checkout in reversed(holders) if len(holders) <= _MOST_SHARING_A_MARK else ():
                shared = set(marks) & set(checkout.marks)
                if checkout.root == place.main_root or not shared & set(marks_of(locate(checkout.root))):
                    return checkout
        return None

    def _for_new_remote(self, place: Place, earlier: Project | None) -> tuple[Project | None, str | None]:
        if known := self._with_remote(place.remote or ""):
            # Earlier versions made a project of each spelling of a remote.
            is_same = earlier and earlier != known and (not earlier.remote or respelt(earlier.remote) == place.remote)
            return known, earlier.id if earlier and is_same else None
        # A repository that gains or changes its remote keeps its memories, unless another clone still has the old one.
        if earlier and not (
            earlier.remote and any(locate(root).remote == earlier.remote for root in self.roots(earlier))
        ):
            return replace(earlier, remote=place.remote), None
        return self._origin_on_disk(place), None

    def _origin_on_disk(self, place: Place) -> Project | None:
        """A clone of a local checkout is that checkout's project."""
        if place.remote and os.path.isdir(f"{place.remote}/.git"):
            origin = locate(place.remote)
            if not (origin.remote and os.path.isabs(origin.remote)):
                project = self._identify(origin).project
                return project if project.remote else replace(project, remote=place.remote)
        return None

    def _new_project(self, place: Place) -> Project:
        """The id follows from the remote, so that every machine gives a repository the same one."""
        choices = (project_for(place.remote or place.main_root, place.remote, attempt) for attempt in count())
        return next(each for each in choices if each.id not in self._seen_at)


def project_for(identity: str, remote: str | None, attempt: int = 0) -> Project:
    name = os.path.basename(identity) or "root"
    slug = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] or "project"
    digest = hashlib.blake2b(f"{identity}\0{attempt}".encode(), digest_size=5).hexdigest()
    return Project(f"proj.{digest}.{slug}", name, remote)


def as_shared(project: Project) -> Project:
    """Returns the project as a team server knows it: by its remote, even if it gained that after its id."""
    return project_for(project.remote, project.remote) if project.remote else project
