"""Whom a briefing is for, and how much room it has."""

import sys
from dataclasses import dataclass, replace

from zm.base.settings import Settings
from zm.briefing.budget import Budget, utf8_bytes
from zm.briefing.cache import OFFLINE_HEADER_SIZE
from zm.briefing.parts import project_line
from zm.briefing.session_briefing import Caps
from zm.projects.places import Place
from zm.sessions.events import Capabilities
from zm.store.records import Project, Session

_NO_CLIENT = Capabilities(context_limit=sys.maxsize, measure=utf8_bytes)


@dataclass(frozen=True)
class Audience:
    """Without a session, the briefing is a preview."""

    place: Place
    project: Project
    settings: Settings
    can: Capabilities = _NO_CLIENT
    session: Session | None = None
    reads_later: bool = False
    room_taken: int = 0

    def with_less_room(self, other_text: str) -> "Audience":
        return replace(self, room_taken=self.can.measure(other_text) + 1) if other_text else self

    @property
    def budget(self) -> Budget:
        size = min(self.settings.brief_hook_budget_chars, self.can.context_limit - OFFLINE_HEADER_SIZE)
        return Budget(size - self.room_taken, self.can.measure)

    @property
    def caps(self) -> Caps:
        return Caps(
            self.settings.brief_rules_chars, self.settings.brief_loops_chars, self.settings.brief_memories_chars
        )

    @property
    def project_line(self) -> str:
        return project_line(self.project, self.session.thread if self.session else None)
