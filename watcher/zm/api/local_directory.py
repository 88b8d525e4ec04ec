"""Projects and teams as the daemon finds them."""

from dataclasses import dataclass

from zm.api.services import Attachment, Caller
from zm.base.errors import Forbidden, InvalidInput
from zm.briefing.freshening import Freshener
from zm.consent.decisions import Consent
from zm.memory.repository.file_sync import MemoryFileSync
from zm.memory.teams import choose_team
from zm.projects.places import Place, locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import Session, SessionKey
from zm.sync.uploads import UploadPolicy


@dataclass(frozen=True)
class LocalDirectory:
    _store: Store
    _projects: ProjectRegistry
    _consent: Consent
    _repository: MemoryFileSync
    _freshener: Freshener
    _uploads: UploadPolicy

    def attach(self, caller: Caller, hint: str | None, thread: str | None) -> Attachment:
        """Raises Forbidden where an ignore marker has switched memory off."""
        own_place = locate(caller.folder)
        self._consent.refuse_if_ignored(own_place)
        session = self._store.sessions.find(thread) if thread else None
        place = own_place
        if hint:
            place = self._projects.place_for_hint(hint)
            # A project's name stands for the caller's own checkout of it, whose memory files may differ from another's.
            is_path = hint.startswith(("/", "~"))
            if not is_path and self._projects.find(place).id == self._projects.find(own_place).id:
                place = own_place
        elif session:
            place = locate(session.folder)
        if place != own_place:
            self._consent.refuse_if_ignored(place)
        # Programs with no working directory of their own start servers in the root folder.
        project = self._projects.attach(place) if place.folder != "/" else None
        if project:
            self._freshener.freshen(place, project.id, hurried=False)
        if session is None or session.client != caller.client:
            session = self._calling_session(caller, own_place)
        return Attachment(
            place if project else None, project, session, session.session_id if session else caller.session_id
        )

    def has_project(self, project_id: str) -> bool:
        project = self._projects.get(project_id)
        if project:
            self._consent.refuse_if_project_ignored(project)
        return project is not None

    def readable_projects(self) -> list[str]:
        """Returns all projects but those that an ignore marker has switched off."""
        return [project.id for project in self._projects.all() if not self._consent.is_project_ignored(project)]

    def team_for(self, caller: Caller, project_id: str, named: str | None) -> str | None:
        account = self._store.replica.account()
        # Also where the project is merely not chosen, a folder that came by git must not take a share unasked.
        is_kept_off = bool(self._projects.named_by(project_id, caller.settings.local_projects, within=True))
        has_server = bool(caller.settings.server_url) and not is_kept_off
        if named is None and self._repository.takes_share(project_id, has_server=has_server):
            return None
        if not caller.settings.server_url or account is None:
            raise InvalidInput(
                "The team scope needs a team server (`zm connect URL`, then `zm login`) or files in the repository "
                "(`zm init --storage local`). Or use the project scope."
            )
        self._uploads.require_syncing(project_id, caller.settings)
        try:
            return choose_team(account.teams, named, self._store.memories.teams_in(project_id))
        except Forbidden as error:
            raise Forbidden(f"{error} If that has just changed, run `zm sync`.") from None

    def default_scope(self, caller: Caller, attachment: Attachment) -> str:
        is_team = attachment.project and self._projects.named_by(attachment.project.id, caller.settings.team_projects)
        return "team" if is_team else "project"

    def _calling_session(self, caller: Caller, place: Place) -> Session | None:
        sessions = self._store.sessions
        stated = sessions.get(SessionKey(caller.client, caller.session_id)) if caller.session_id else None
        if caller.session_id and not (stated and stated.ended):
            return stated
        # A connection can outlive the session that opened it, and some clients name none.
        latest = sessions.latest(self._projects.find(place).id, 10)
        return next((session for session in latest if session.client == caller.client and not session.ended), stated)
