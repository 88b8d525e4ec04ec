"""Who calls an operation, and the services that exist both on a machine and on the team server."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from zm.base.settings import Settings
from zm.briefing.candidates import CandidateCache
from zm.memory.curation import Curator
from zm.memory.memories import MemoryService
from zm.memory.rules import Rules
from zm.projects.places import Place
from zm.search.encoder import Encoder
from zm.store.protocol import MemoryStore
from zm.store.records import Memory, Project, Session


@dataclass(frozen=True)
class Caller:
    client: str
    folder: str  # Empty over HTTP.
    settings: Settings
    session_id: str | None = None  # As the client states it, which may be out of date.
    roots: tuple[str, ...] = ()  # Its workspace's folders, for the tools that read them.
    variables: Mapping[str, str] = field(default_factory=dict)  # Those of its environment that override settings.
    # A person, at the command or the viewer, reaches every operation and gets whole texts. An agent gets the tools.
    is_person: bool = False


@dataclass(frozen=True)
class Attachment:
    """The project that one call acts on."""

    place: Place | None
    project: Project | None
    session: Session | None
    session_id: str | None

    @property
    def project_id(self) -> str | None:
        return self.project.id if self.project else None

    @property
    def checkout(self) -> str | None:
        return self.place.root if self.place else None

    def checkout_of(self, memory: Memory) -> str | None:
        """Returns where the memory's files can be looked at, if it belongs to this project."""
        return self.checkout if memory.project_id == self.project_id else None

    def as_json(self) -> dict[str, str | None]:
        return {"attached_project": self.project_id, **({"thread": self.session.thread} if self.session else {})}


class Directory(Protocol):
    """Finds projects and teams. The daemon looks at folders, and the team server at what a user has stored."""

    def attach(self, caller: Caller, hint: str | None, thread: str | None) -> Attachment:
        """Attaches the hint's project, else the thread's, else the connection's."""

    def has_project(self, project_id: str) -> bool: ...

    def readable_projects(self) -> list[str]: ...

    def team_for(self, caller: Caller, project_id: str, named: str | None) -> str | None:
        """Refuses if the user cannot share there."""

    def default_scope(self, caller: Caller, attachment: Attachment) -> str: ...


@dataclass(frozen=True)
class Services:
    store: MemoryStore
    encoder: Encoder
    directory: Directory
    memories: MemoryService
    curator: Curator
    rules: Rules
    candidate_cache: CandidateCache
    want_vectors: Callable[[], None]
