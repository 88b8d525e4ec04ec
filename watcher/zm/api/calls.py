"""One call from the zm command."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from zm.api.context import Context
from zm.api.core import CAPTURE_WAIT_SECONDS, Core
from zm.api.services import Caller, refuse_ignored_memories
from zm.base.settings import LoadedSettings
from zm.projects.places import Place, locate
from zm.store.records import Memory, Project


@dataclass(frozen=True)
class Call:
    context: Context
    folder: str
    given: dict[str, Any]
    variables: dict[str, str]
    loaded: LoadedSettings
    report: Callable[[str, int, int], None]  # A step's name, how much of it is done, and its total.

    @property
    def core(self) -> Core:
        return self.context.core()

    @property
    def place(self) -> Place:
        return locate(self.folder)

    @property
    def caller(self) -> Caller:
        return Caller("cli", self.folder, self.loaded.settings)

    def catch_up(self) -> None:
        """With what has just been said, and what follows from it."""
        self.core.follower.catch_up(CAPTURE_WAIT_SECONDS)
        self.core.reflection.catch_up()

    def memory(self, memory_id: str) -> Memory:
        """Refuses where memory is switched off, here or in the memory's own project."""
        refuse_ignored_memories(self.core.services, self.caller, [memory_id])
        return self.core.memories.get(memory_id)

    def project(self) -> Project:
        """Refuses where memory is switched off."""
        self.core.consent.refuse_if_ignored(self.place)
        project = self.core.projects.attach(self.place)
        self.core.repository.read(self.place, project.id)
        return project
