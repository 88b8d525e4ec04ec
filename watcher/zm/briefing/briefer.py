"""Gathers what a briefing needs, for hooks and for `zm brief` alike."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from zm.base.settings import Settings
from zm.base.times import DAY
from zm.briefing.anchor import compose_anchor
from zm.briefing.budget import Budget
from zm.briefing.cache import OFFLINE_HEADER_SIZE
from zm.briefing.events import Capabilities, utf8_bytes
from zm.briefing.parts import Briefing, handoff_lines, project_line
from zm.briefing.session_briefing import HANDOFF_SHARE, compose_session_briefing
from zm.briefing.shelf import Shelves
from zm.briefing.task_briefing import compose_task_briefing, relevant_memories
from zm.capture.handoff import Handoff, Handoffs
from zm.memory.encoder import Encoder
from zm.memory.memories import visible_from
from zm.memory.places import Place
from zm.store.protocol import Store
from zm.store.records import Project, Session


@dataclass(frozen=True)
class Audience:
    """Without a session, the briefing is a preview."""

    place: Place
    project: Project
    settings: Settings
    can: Capabilities | None = None
    session: Session | None = None

    @property
    def budget(self) -> Budget:
        size = self.settings.brief_hook_budget_chars
        if self.can is None:
            return Budget(size, utf8_bytes)
        return Budget(min(size, self.can.context_limit - OFFLINE_HEADER_SIZE), self.can.measure)

    @property
    def project_line(self) -> str:
        return project_line(self.project, self.session.thread if self.session else None)


class Briefer:
    def __init__(self, store: Store, encoder: Encoder, title_of: Callable[[str], str]) -> None:
        self._store = store
        self._encoder = encoder
        self.title_of = title_of
        self.shelves = Shelves(store.memories)

    def session_briefing(self, audience: Audience, *, after_compaction: bool = False) -> Briefing:
        if after_compaction and audience.session:
            handoff = self._handoffs(audience).own(audience.session.key, audience.project.id)
        else:
            handoff = self.latest_handoff(audience)
        lines = self.handoff_lines(audience, handoff, own=after_compaction)
        shelf = self.shelves.of(audience.project.id)
        return compose_session_briefing(audience.project_line, shelf, lines, audience.budget)

    def update(self, audience: Audience, session: Session, since: float) -> Briefing:
        """For a resumed session, whose window still holds its briefing: what has happened elsewhere meanwhile."""
        shelf = self.shelves.of(audience.project.id)
        known = self._store.sessions.shown_whole(session) | {
            memory.id
            for memory in (*shelf.loops, *shelf.memories)
            if memory.created_at < (session.briefed_at or 0) or memory.session_id == session.session_id
        }
        lines = self.handoff_lines(audience, self.latest_handoff(audience, since), own=False)
        return compose_session_briefing(audience.project_line, shelf, lines, audience.budget, already_shown=known)

    def task_briefing(self, audience: Audience, prompt: str, already_shown: Collection[str] = ()) -> Briefing:
        project_id = audience.project.id
        known = {*already_shown, *(rule.memory_id for rule in self._store.memories.rules(visible_from(project_id)))}
        relevant = relevant_memories(
            self._store.memories, self._encoder, prompt, project_id, audience.settings.ack_words
        )
        fresh = [memory for memory in relevant if memory.id not in known]
        return compose_task_briefing(audience.project_line, fresh, audience.budget)

    def anchor(self, audience: Audience) -> Briefing:
        return compose_anchor(audience.project_line, self.shelves.of(audience.project.id), audience.budget.measure)

    def latest_handoff(self, audience: Audience, since: float = 0) -> Handoff | None:
        since = max(since, time.time() - audience.settings.handoff_ttl_days * DAY)
        besides = audience.session.key if audience.session else None
        return self._handoffs(audience).latest(audience.project.id, audience.place.branch, since, besides)

    def handoff_lines(self, audience: Audience, handoff: Handoff | None, *, own: bool) -> list[str]:
        if handoff is None:
            return []
        budget = audience.budget
        size = budget.share(HANDOFF_SHARE)
        return handoff_lines(handoff, own=own, now=time.time(), title_of=self.title_of, budget=budget, size=size)

    def _handoffs(self, audience: Audience) -> Handoffs:
        return Handoffs(self._store.conversations, audience.settings.ack_words)
