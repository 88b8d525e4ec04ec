"""The parts of a briefing that come from captured sessions: the hand-off, working commands, and pointers."""

import math
import time
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from zm.base import clock
from zm.base.text import clip, counted, one_line
from zm.base.times import DAY, local_date
from zm.briefing.audience import Audience
from zm.briefing.handoff import HANDOFF_SHARE, handoff_lines
from zm.memory.fence import as_data
from zm.projects.registry import ProjectRegistry
from zm.search.encoder import Encoder
from zm.sessions import windows
from zm.sessions.commands import WorkingCommand, job_of, usual, working_commands
from zm.sessions.finding import Found
from zm.sessions.handoff import Handoff, Handoffs
from zm.sessions.neighbours import Neighbours
from zm.sessions.pointing import Asker, pointers_for
from zm.store.local.store import Store
from zm.store.records import Project, Work

_COMMANDS_READ = 4000
_MOST_COMMANDS = 8
_POINTERS_HEADING = "EARLIER SESSIONS that may bear on this prompt (read_session, with `around` for a turn)"
# Stored with sessions, and so never reworded.
_FIRST_PROMPT, _POINTED_TO, _HANDED = "first prompt", "sessions", "hand-offs"
_MOST_PROJECTS_KEPT = 8
_INDEX_WAIT_SECONDS = 0.08
_GATHERING_SECONDS = 0.15


class _Gathered(NamedTuple):
    version: tuple[int, int]
    commands: list[WorkingCommand]
    lines: list[str]


class FromHistory:
    def __init__(
        self,
        store: Store,
        encoder: Encoder,
        projects: ProjectRegistry,
        is_ignored: Callable[[Project], bool],
        title_of: Callable[[str], str],
    ) -> None:
        self._store = store
        self._encoder = encoder
        self._projects = projects
        self._title_of = title_of
        self.neighbours = Neighbours(store.conversations, store.history, projects, is_ignored)
        # By the user's own words of acknowledgement.
        self.handoffs = lru_cache(maxsize=2)(partial(Handoffs, store.conversations, store.history, self.neighbours))
        self._commands: dict[str, _Gathered] = {}  # By project.

    def handoff(self, audience: Audience, *, own: bool = False, since: float = 0) -> tuple[list[str], list[Work]]:
        """Returns its lines, and the session that it is about. An own hand-off follows a compaction."""
        budget, cap, session = audience.budget, audience.settings.brief_handoff_chars, audience.session
        handoff = self._handoff(audience, own, since) if cap != 0 else None
        if handoff is None:
            return [], []
        if session:
            windows.note_told(session, _HANDED, [handoff.short_id])
        size = budget.share(HANDOFF_SHARE) if cap is None else min(cap, budget.size)
        now = None if audience.reads_later else clock.now()
        lines = handoff_lines(handoff, own=own, now=now, title_of=self._title_of, budget=budget, size=size)
        return lines, [handoff.story.work]

    def commands(self, project: Project) -> list[WorkingCommand]:
        return self._gathered(project, may_lag=False).commands

    def command_lines(self, audience: Audience) -> list[str]:
        is_hook = audience.session is not None
        return self._gathered(audience.project, may_lag=is_hook).lines if audience.settings.brief_commands else []

    def refresh_commands(self) -> None:
        """Is called when sessions have paused, so that no hook has to go through thousands of commands."""
        for project in filter(None, map(self._projects.get, list(self._commands))):
            self.commands(project)

    def pointers(self, audience: Audience, prompt: str) -> tuple[list[str], list[Work]]:
        """Returns their lines, and the sessions that they name. A preview counts as a first prompt."""
        if not audience.settings.session_pointers:
            return [], []
        if audience.session and not self._store.conversations.load_index(_INDEX_WAIT_SECONDS):
            return [], []  # After a start, a rest or an erasure, a long history takes longer to load than a hook may.
        session, history = audience.session, self._store.history
        asker = Asker(audience.place, audience.project.id, None, True)
        if session:
            is_first = windows.is_first(session, _FIRST_PROMPT)
            asker = asker._replace(
                session=session.key, is_first_prompt=is_first, told_of=windows.told_to(session, _POINTED_TO)
            )
        handed = windows.told_to(session, _HANDED) if session else set()
        pointers = [
            each
            for each in pointers_for(self._store, self._encoder, prompt, asker)
            if each.turn or history.short_id(each.work.session_id) not in handed
        ]
        if session:
            windows.note_told(session, _POINTED_TO, [each.work.session_id for each in pointers])
        lines = [self._pointer_line(audience, each) for each in pointers]
        return [_POINTERS_HEADING, *lines] if lines else [], [each.work for each in pointers]

    def _handoff(self, audience: Audience, own: bool, since: float) -> Handoff | None:
        handoffs, session = self.handoffs(audience.settings.ack_words), audience.session
        is_hurried = session is not None or audience.reads_later
        if own and session:
            work = self._store.conversations.work_of(session.key, audience.project.id)
            handoff = work and handoffs.of(work, audience.place, hurried=True)
            return handoff if handoff and not handoff.story.is_small_talk else None
        since = max(since, clock.now() - audience.settings.handoff_ttl_days * DAY)
        return handoffs.latest(
            audience.project, audience.place, since, session.key if session else None, hurried=is_hurried
        )

    def _gathered(self, project: Project, *, may_lag: bool) -> _Gathered:
        """One that lags lacks only the last few commands, and never holds what has been erased."""
        kept, version = self._commands.get(project.id), self._store.conversations.version_of()
        if kept and (kept.version == version or (may_lag and kept.version[0] == version[0])):
            return kept
        calls = self._store.history.latest_commands(project.id, _COMMANDS_READ)
        # With none to go by, a hook makes do with as many of the latest as it has time for.
        deadline = time.monotonic() + (_GATHERING_SECONDS if may_lag else math.inf)
        in_time = takewhile(lambda _: time.monotonic() < deadline, calls)
        commands = working_commands(in_time, self._projects.roots(project))
        version = version if time.monotonic() < deadline else (version[0], -1)
        self._commands.pop(project.id, None)
        self._commands[project.id] = kept = _Gathered(version, commands, command_lines(commands))
        for old in list(self._commands)[:-_MOST_PROJECTS_KEPT]:
            self._commands.pop(old, None)
        return kept

    def _pointer_line(self, audience: Audience, found: Found) -> str:
        (work, turn, snippet), history = found, self._store.history
        title = self.handoffs(audience.settings.ack_words).story(work).title
        about = [
            history.short_id(work.session_id),
            self._title_of(work.client),
            local_date(turn.at if turn else work.last_at),
        ]
        about.append(f"turn {history.place_of(turn)}" if turn else "on this branch")
        text = (
            snippet
            if snippet.startswith(title[:40])
            else " … ".join(filter(None, [clip(title, 70).rstrip("…"), snippet.lstrip("…")]))
        )
        return as_data(one_line(f"- Session {', '.join(about)}: {text}"))


def command_lines(commands: Sequence[WorkingCommand]) -> list[str]:
    """Where there are many, those that test, lint, build or format come first."""
    chosen = sorted(usual(commands), key=lambda each: job_of(each.head) is None)[:_MOST_COMMANDS]
    lines = [f"- In {counted(len(each.sessions), 'session')}: {as_data(each.command)}" for each in chosen]
    return ["COMMANDS that have worked here", *lines] if lines else []
