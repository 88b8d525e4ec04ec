"""Which text may go to a model, and in what order. A refusal of capture is a refusal of this too."""

from collections.abc import Callable, Sequence
from functools import cache

from zm.base import clock
from zm.consent.decisions import Consent
from zm.learning.asking.provider import Provider
from zm.learning.lessons.requests import Request, Requests
from zm.projects.places import locate
from zm.projects.registry import ProjectRegistry
from zm.store.local.store import Store
from zm.store.records import EVERYWHERE, SessionKey, Turn

QUIET_SECONDS = 20 * 60  # Many clients report no end of a session.


class Backlog:
    def __init__(self, store: Store, projects: ProjectRegistry, consent: Consent) -> None:
        self._store = store
        self._projects = projects
        self._consent = consent

    def all_projects(self) -> list[str]:
        """Those with the latest unread turns come first."""
        return list(dict.fromkeys([*self._store.lessons.projects_with_unread(), *(p.id for p in self._projects.all())]))

    def requests(
        self, maker: Requests, project_ids: Sequence[str], provider: Provider | None, *, only_ended: bool = False
    ) -> list[Request]:
        """The personal memories go with any project."""
        is_due = self._ended_test() if only_ended else lambda _turn: True
        origins = self.open_origins(provider)
        homes = [each for each in project_ids if self._is_open(each, provider)]
        lessons = [request for each in homes if self._is_captured(each) for request in maker.for_lessons(each, is_due)]
        return lessons + [request for each in (*homes, EVERYWHERE) for request in maker.for_cues(each, origins)]

    def open_origins(self, provider: Provider | None) -> list[str]:
        """Returns the projects and folders whose personal memories may be sent."""
        return [
            each
            for each in self._store.replica.origins()
            if (not self._consent.is_refused(locate(each)) if each.startswith("/") else self._is_open(each, provider))
        ]

    def is_still_allowed(self, request: Request) -> bool:
        """A long run can be overtaken by a refusal, an erasure or a scrub."""
        if request.project_id != EVERYWHERE and not self._is_open(request.project_id, None):
            return False
        if request.turns:
            present = self._store.lessons.turns([turn.key for turn in request.turns])
            return self._is_captured(request.project_id) and all(present.get(t.key) == t for t in request.turns)
        now = (self._store.memories.get(memory.id) for memory in request.memories)
        return all(each and each.content == then.content for each, then in zip(now, request.memories, strict=True))

    def objections(self, project_ids: Sequence[str], provider: Provider) -> list[str]:
        projects = filter(None, map(self._projects.get, project_ids))
        found = (provider.objection(root) for project in projects for root in self._projects.roots(project))
        return list(dict.fromkeys(filter(None, found)))

    def _is_open(self, project_id: str, provider: Provider | None) -> bool:
        project = self._projects.get(project_id)
        if project is None or self._consent.is_project_ignored(project):
            return False
        is_refused = any(self._consent.is_refused(locate(root)) for root in self._projects.roots(project))
        return not is_refused and not (provider and self.objections([project_id], provider))

    def _is_captured(self, project_id: str) -> bool:
        project = self._projects.get(project_id)
        return any(
            self._consent.verdict(locate(root)).capture for root in (project and self._projects.roots(project)) or ()
        )

    def _ended_test(self) -> Callable[[Turn], bool]:
        @cache
        def has_ended(key: SessionKey, project_id: str) -> bool:
            session, work = self._store.sessions.get(key), self._store.conversations.work_of(key, project_id)
            return bool(session and session.ended) or work is None or abs(clock.now() - work.last_at) > QUIET_SECONDS

        return lambda turn: has_ended(SessionKey(turn.client, turn.session_id), turn.project_id)
