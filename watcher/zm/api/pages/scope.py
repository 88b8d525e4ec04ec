"""What every page needs: which projects may be shown, where they are, and memories as a page shows them."""

import os
from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b

from pydantic import BaseModel

from zm.api.context import Context
from zm.api.history.evidence import said_in
from zm.api.results import Json, memory_json
from zm.base.errors import NotFound
from zm.base.text import clip
from zm.clients.table import title_of
from zm.memory.lifetime import last_day
from zm.memory.staleness import Staleness
from zm.memory.succession import later_versions
from zm.projects.places import locate
from zm.store.checkout_view import all_checkouts
from zm.store.records import EVERYWHERE, Memory, View, origin_of
from zm.store.replication import FIELDS

_LISTED_CHARACTERS = 600
# Sketches are left out: they follow the files, and nobody sees them.
_VERSIONED = [name for names in FIELDS.values() for name in names if name != "sketches"]


class ViewerScope:
    def __init__(self, context: Context, project_id: str = "") -> None:
        """`project_id` is the project that the user has chosen, if any."""
        self.context, self.core = context, context.core
        self.project_ids = self.core.services.directory.readable_projects()
        self.homes = (EVERYWHERE, *self.project_ids)
        self.chosen = [each for each in self.project_ids if project_id in ("", each)]
        self.chosen_homes = (EVERYWHERE, *self.chosen)
        self.rules = {rule.memory_id: rule for rule in self.core.store.memories.rules(View(None))}
        self._looks: dict[str, Staleness | None] = {}

    def project_name(self, project_id: str) -> str:
        project = self.core.projects.get(project_id)
        return project.name if project else ""

    def choices_of_project(self) -> list[tuple[str, str]]:
        """Returns each project's id and label. Two with one name are labelled by their remotes or folders."""
        projects = sorted(
            filter(None, map(self.core.projects.get, self.project_ids)), key=lambda each: each.name.lower()
        )
        names = [project.name for project in projects]
        return [
            (each.id, each.name if names.count(each.name) == 1 else each.remote or self.folder_of(each.id) or each.id)
            for each in projects
        ]

    def folder_of(self, project_id: str) -> str | None:
        """Returns one of the project's checkouts, but never a folder that another repository has taken over."""
        projects = self.core.projects
        roots = projects.roots(project) if (project := projects.get(project_id)) else []
        return next(
            (root for root in roots if os.path.isdir(root) and projects.find(locate(root)).id == project_id), None
        )

    def memory(self, memory_id: str) -> Memory:
        memory = self.core.memories.get(memory_id)
        if memory.project_id not in self.homes:
            raise NotFound("zero-memory is switched off in that memory's project.")
        return memory

    def context_in(self, project_id: str) -> Context:
        """Returns the context of a command that is run in the project."""
        caller = replace(self.context.caller, client="viewer", folder=self.folder_of(project_id) or "/")
        return replace(self.context, caller=caller)

    def fresh_memory(self, memory_id: str) -> Memory:
        """Its file, if it has one, may have changed since the page was made."""
        project_id = self.memory(memory_id).project_id
        if checkout := self.folder_of(project_id):
            self.core.repository.read(locate(checkout), project_id)
        return self.memory(memory_id)

    def stored(self, memory_id: str) -> Memory | None:
        with all_checkouts():
            return self.core.store.memories.get(memory_id)

    def version_of(self, memory_id: str) -> str:
        """Returns a mark that changes whenever something about the memory does that a page shows."""
        memory = self.stored(memory_id)
        values = memory and [getattr(memory, name) for name in _VERSIONED]
        return blake2b(ascii(values).encode(), digest_size=8).hexdigest()

    def latest_version(self, memory: Memory) -> Memory:
        return [memory, *later_versions(memory, self.stored)][-1]

    def rival_of(self, memory: Memory) -> Memory | None:
        rival = self.stored(memory.dispute_with) if memory.dispute_with else None
        return rival if rival and rival.state == "current" and rival.project_id in self.homes else None

    def other(self, memory_id: str | None) -> Json | None:
        """Describes a memory that something else names, unless it is gone or may not be shown."""
        other = self.stored(memory_id) if memory_id else None
        return self.described([other])[0] if other and other.project_id in self.homes else None

    def evidence_for(self, memory: Memory) -> list[Json]:
        is_imported = origin_of(memory) == "imported"
        return [] if is_imported else said_in(self.core.store, memory, with_turn_before_in=self.project_ids)

    def described(self, memories: Iterable[Memory], *, whole: bool = False) -> list[Json]:
        return [
            memory_json(memory)
            | {
                "content": memory.content if whole else clip(memory.content, _LISTED_CHARACTERS),
                "state": memory.state,
                "version": self.version_of(memory.id),
                "home": memory.project_id,
                "last_day": last_day(memory),
                "project": self.project_name(memory.project_id),
                "client_title": title_of(memory.client),
                "is_rule": memory.id in self.rules,
            }
            for memory in map(self.judged, memories)
        ]

    def judged(self, memory: Memory) -> Memory:
        """Returns the memory, flagged as stale if it is current and its files have changed."""
        if memory.state != "current":
            return memory
        if memory.sketches and memory.project_id not in self._looks:
            folder = self.folder_of(memory.project_id)
            self._looks[memory.project_id] = (
                Staleness(self.core.memories, locate(folder), memory.project_id, hurried=True) if folder else None
            )
        look = self._looks.get(memory.project_id)
        return look.judged([memory])[0] if look else memory


class ProjectQuery(BaseModel):
    project: str = ""


class PagedQuery(ProjectQuery):
    page: str = ""  # As it stands in the address, where anything may have been typed.

    def position(self, size: int) -> tuple[int, int]:
        """Returns the page's number, and the offset of its first item."""
        number = max(int(self.page), 1) if self.page.isdecimal() and len(self.page) < 9 else 1
        return number, (number - 1) * size


def paging(number: int, size: int, total: int) -> Json:
    return {"page": number, "pages": max(-(-total // size), 1), "total": total}
