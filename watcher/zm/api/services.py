"""What the tools work with, and who is calling them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from zm.base.errors import Forbidden
from zm.base.settings import Settings
from zm.base.text import storable
from zm.briefing.briefer import Briefer
from zm.briefing.candidates import CandidateCache
from zm.consent.decisions import Consent
from zm.memory.curation import Curator
from zm.memory.memories import MemoryService
from zm.memory.rules import Rules
from zm.projects.places import Place
from zm.projects.registry import ProjectRegistry
from zm.search.encoder import Encoder
from zm.sessions.usage import UsageDetector
from zm.store.protocol import MemoryStore, Store
from zm.store.records import Project, Session, SessionKey, Turn


@dataclass(frozen=True)
class Caller:
    client: str
    folder: str  # Empty over HTTP.
    settings: Settings
    session_id: str | None = None  # As the client states it, which may be out of date.
    roots: tuple[str, ...] = ()  # Its workspace's folders, for the tools that read them.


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

    def as_json(self) -> dict[str, str | None]:
        return {"attached_project": self.project_id, **({"thread": self.session.thread} if self.session else {})}


class Directory(Protocol):
    """Finds projects and teams. The daemon looks at folders, and the team server at what a user has stored."""

    def attach(self, caller: Caller, hint: str | None, thread: str | None) -> Attachment:
        """The hint's project, else the thread's, else the connection's."""

    def has_project(self, project_id: str) -> bool: ...

    def readable_projects(self) -> list[str]: ...

    def team_for(self, caller: Caller, project_id: str, named: str | None) -> str | None:
        """Refuses if the user cannot share there."""

    def default_scope(self, caller: Caller, attachment: Attachment) -> str: ...


@dataclass(frozen=True)
class Machine:
    """What only the daemon has: checkouts, hooks, consent and transcripts."""

    store: Store
    projects: ProjectRegistry
    consent: Consent
    briefer: Briefer
    judge: UsageDetector
    on_turns: Callable[[list[Turn]], None]
    capture: Callable[[SessionKey], None]  # Waits briefly for that session's transcript to be read.


@dataclass(frozen=True)
class Services:
    store: MemoryStore
    encoder: Encoder
    directory: Directory
    memories: MemoryService
    curator: Curator
    rules: Rules
    shelves: CandidateCache
    want_vectors: Callable[[], None]
    machine: Machine | None

    def require_machine(self, because: str) -> Machine:
        if self.machine is None:
            raise Forbidden(f"{because}, so this works only through `zm mcp` on the user's own machine.")
        return self.machine

    def credit(self, session: Session | None, memory_ids: Sequence[str]) -> None:
        """The session has plainly used these."""
        if session and self.machine:
            self.machine.judge.credit(session.key, memory_ids)


def attach(services: Services, caller: Caller, hint: str | None = None, thread: str | None = None) -> Attachment:
    return services.directory.attach(caller, hint and storable(hint), thread and storable(thread))


def refuse_ignored_memories(services: Services, caller: Caller, memory_ids: Iterable[str]) -> None:
    """An id must not reach a memory from outside the project that an ignore marker has closed, nor from inside it."""
    if services.machine is None:
        return
    memories = filter(None, (services.store.memories.get(storable(each).strip().lower()) for each in memory_ids))
    if project_ids := {memory.project_id for memory in memories}:
        for project_id in project_ids - {attach(services, caller).project_id}:
            if project := services.machine.projects.get(project_id):
                services.machine.consent.refuse_if_project_ignored(project)
