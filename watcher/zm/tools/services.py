"""What the tools work with, and who is calling them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from zm.base.errors import InvalidInput
from zm.base.files import is_within
from zm.base.settings import Settings
from zm.base.text import clip, storable
from zm.briefing.briefer import Briefer
from zm.briefing.usefulness import Judge
from zm.capture.consent import Consent
from zm.memory.curation import Curator
from zm.memory.encoder import Encoder
from zm.memory.kinds import SCOPES
from zm.memory.memories import MemoryService, visible_from
from zm.memory.places import Place, locate
from zm.memory.projects import ProjectRegistry
from zm.memory.rules import Rules
from zm.store.protocol import Store
from zm.store.records import EVERYWHERE, Project, Session, SessionKey, Turn, View


@dataclass(frozen=True)
class Services:
    store: Store
    encoder: Encoder
    projects: ProjectRegistry
    consent: Consent
    memories: MemoryService
    curator: Curator
    rules: Rules
    briefer: Briefer
    judge: Judge
    on_stored: Callable[[list[Turn]], None]  # For new turns, and for memories that still lack their vectors.
    capture: Callable[[SessionKey], None]  # Waits briefly for that session's transcript to be read.


@dataclass(frozen=True)
class Caller:
    client: str
    folder: str
    settings: Settings
    session_id: str | None = None  # As the client states it, which may be out of date.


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


def attach(services: Services, caller: Caller, hint: str | None = None, thread: str | None = None) -> Attachment:
    """The hint's project, else the thread's, else the connection's. Refuses where memory is switched off."""
    own_place = locate(caller.folder)
    services.consent.refuse_if_ignored(own_place)
    session = services.store.sessions.find(thread) if thread else None
    place = own_place
    if hint:
        place = services.projects.place_for_hint(storable(hint))
    elif session:
        place = locate(session.folder)
    if place != own_place:
        services.consent.refuse_if_ignored(place)
    # Programs with no working directory of their own start servers in the root folder.
    project = services.projects.attach(place) if place.folder != "/" else None
    if session is None or session.client != caller.client:
        session = _calling_session(services, caller, own_place)
    return Attachment(
        place if project else None, project, session, session.session_id if session else caller.session_id
    )


def _calling_session(services: Services, caller: Caller, place: Place) -> Session | None:
    stated = services.store.sessions.get(SessionKey(caller.client, caller.session_id)) if caller.session_id else None
    if caller.session_id and not (stated and stated.ended):
        return stated
    # A connection can outlive the session that opened it, and some clients name none.
    latest = services.store.sessions.latest(services.projects.find(place).id, 10)
    return next((session for session in latest if session.client == caller.client and not session.ended), stated)


def resolve_scope(services: Services, scope: str) -> tuple[str, str | None]:
    """A scope's name, or its path as in the original protocol. Returns the name, and the project if it names one."""
    if scope in SCOPES:
        return scope, None
    if scope.startswith("user."):
        return "core" if scope.endswith(".core") else "personal", None
    if scope.startswith("team."):
        return "team", None
    if services.projects.get(scope):
        services.consent.refuse_if_ignored(services.projects.place_for_hint(scope))
        return "project", scope
    raise InvalidInput(f"{clip(scope, 60)!r} is not a scope. Use one of: {', '.join(SCOPES)}.")


def view_for(
    services: Services, attachment: Attachment, scopes: Sequence[str] | None, kinds: Sequence[str] | None = None
) -> View:
    wanted_kinds = tuple(kinds) if kinds else None
    if not scopes:
        return visible_from(attachment.project_id, kinds)
    if "*" in scopes:
        return View((EVERYWHERE, *readable_projects(services)), wanted_kinds)
    resolved = [resolve_scope(services, scope) for scope in scopes]
    project_ids = {project_id or attachment.project_id for name, project_id in resolved if name in ("project", "team")}
    return View((EVERYWHERE, *filter(None, project_ids)), wanted_kinds, tuple(name for name, _ in resolved))


def readable_projects(services: Services) -> list[str]:
    """All but those that have since been switched off with the ignore marker."""
    return [
        project.id
        for project in services.projects.all()
        if not any(services.consent.ignore_marker(locate(root)) for root in services.projects.roots(project))
    ]


def paths_in_project(paths: Sequence[str], folder: str, place: Place | None) -> list[str]:
    """Relative to the top of the checkout where they lie within it, so that they hold in every worktree."""
    base = os.path.realpath(folder)
    base = place.root if place and not is_within(base, place.root) else base
    absolute = [os.path.normpath(os.path.join(base, storable(path))) for path in paths]
    return [os.path.relpath(path, place.root) if place and is_within(path, place.root) else path for path in absolute]
