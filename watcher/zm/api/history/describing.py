"""Sessions as JSON."""

from functools import cache

from zm.api.context import Context
from zm.api.results import Json
from zm.base.text import clip, one_line
from zm.base.times import to_local_iso
from zm.clients.table import title_of
from zm.projects.checkout_state import state_of
from zm.projects.places import locate
from zm.sessions.finding import Found
from zm.sessions.handoff import is_unfinished
from zm.sessions.story import Story
from zm.store.records import Work

_SNIPPET_CHARACTERS = 200


class Described:
    """Serves one request, in which git is asked about each checkout once."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._history = context.core.briefer.history
        self._state_of = cache(lambda root: state_of(locate(root)))

    def story(self, work: Work) -> Story:
        return self._history.handoffs(self._context.settings.ack_words).story(work)

    def session(self, found: Found) -> Json:
        core, work, story = self._context.core, found.work, self.story(found.work)
        root = self._history.neighbours.checkout_of(work, self._context.place) if story.uncommitted else None
        project = core.projects.get(work.project_id) if work.project_id != self._context.attachment.project_id else None
        return {
            "id": work.session_id,
            "short_id": core.store.history.short_id(work.session_id),
            "client": work.client,
            "client_title": title_of(work.client),
            "title": story.title,
            "started_at": to_local_iso(story.started_at),
            "ended_at": to_local_iso(work.last_at),
            "branch": work.branch,
            "files": story.files,
            "unfinished": is_unfinished(story, self._state_of(root) if root else None, root),
            "snippet": found.snippet or clip(one_line((story.answer or "")[:600]), _SNIPPET_CHARACTERS),
            **({"turn": core.store.history.place_of(found.turn)} if found.turn else {}),
            **({"project": project.name} if project else {}),
            **({"scripted": True} if story.is_scripted else {}),
        }
