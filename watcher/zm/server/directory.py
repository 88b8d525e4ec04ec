"""Projects and teams as the server finds them. It has no checkouts, so a call must name its project."""

import os
from dataclasses import dataclass
from typing import NamedTuple

from zm.api.services import Attachment, Caller
from zm.base.errors import InvalidInput
from zm.base.text import clip, one_line
from zm.memory.drafts import safe
from zm.memory.teams import choose_team
from zm.projects.registry import project_for
from zm.projects.remotes import is_network_url, normalise_remote
from zm.store.records import Project
from zm.store.team.store import MemberStore

_MAX_HINT_CHARACTERS = 1000


class Defaults(NamedTuple):
    """These come from the headers that a client was set up to send with every call."""

    project: str | None = None
    scope: str | None = None


@dataclass(frozen=True)
class MemberDirectory:
    _store: MemberStore
    _defaults: Defaults

    def attach(self, caller: Caller, hint: str | None, thread: str | None) -> Attachment:
        session = self._store.sessions.find(thread) if thread else None
        hint = hint or (session.project_id if session else self._defaults.project)
        project = self.project_for_hint(hint) if hint else None
        return Attachment(None, project, session, session.session_id if session else None)

    def has_project(self, project_id: str) -> bool:
        return project_id in self._store.projects.all()

    def readable_projects(self) -> list[str]:
        return list(self._store.projects.all())

    def team_for(self, caller: Caller, project_id: str, named: str | None) -> str:
        return choose_team(self._store.member.teams, named, self._store.memories.teams_in(project_id))

    def default_scope(self, caller: Caller, attachment: Attachment) -> str:
        is_that_project = (
            self._defaults.project is None or attachment.project == self.attach(caller, None, None).project
        )
        return (is_that_project and self._defaults.scope) or "project"

    def project_for_hint(self, hint: str) -> Project:
        """A hint is a git remote, a path, or a project's id or name. One that is new starts a project."""
        hint, known = hint.strip(), self._store.projects.all()
        if hint in known:
            return known[hint]
        if not hint or hint.startswith(("proj.", ".", "~")) or len(hint) > _MAX_HINT_CHARACTERS:
            raise _unresolvable(hint, "names no known project")
        if is_network_url(hint) or ("/" in hint and not os.path.isabs(hint)):
            remote = normalise_remote(hint if is_network_url(hint) else f"https://{hint}")
            if not remote:
                raise _unresolvable(hint, "is not a remote")
            # Such as acme/shop, for github.com/acme/shop.
            named = [each for each in known.values() if f"/{each.remote}".endswith(f"/{remote}")]
            new = project_for(remote, remote)
        else:
            identity = os.path.normpath(one_line(safe(hint, _MAX_HINT_CHARACTERS)))
            new = project_for(identity, None)
            # Two folders with the same last part are two projects, but a clone is usually named after its remote.
            named = [
                each
                for each in known.values()
                if each.name.casefold() == new.name.casefold() and (each.remote or not os.path.isabs(hint))
            ]
        if new.id in known:
            return known[new.id]
        if len(named) > 1:
            raise _unresolvable(hint, f"could be any of {', '.join(each.remote or each.id for each in named[:10])}")
        return named[0] if named else self._store.projects.introduce(new)


def _unresolvable(hint: str, problem: str) -> InvalidInput:
    return InvalidInput(f"project_hint_unresolvable: {clip(hint, 200)!r} {problem}. Pass its git remote.")
