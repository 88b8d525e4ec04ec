"""Learns from new turns and judges finished ones, in the background."""

import logging
import threading
import time
from collections.abc import Callable, Iterable

from zm.base.priority import Foreground
from zm.base.worker import Worker
from zm.learning.learner import Learner
from zm.sessions.usage import UsageDetector
from zm.store.records import SessionKey, Turn

log = logging.getLogger(__name__)

# Judging reads a whole session, so it waits until the session pauses.
_PAUSE_SECONDS = 3


class LearningWorker(Worker):
    def __init__(
        self,
        learner: Learner,
        usage: UsageDetector,
        foreground: Foreground,
        want_vectors: Callable[[], None],
        on_pause: Callable[[], None],
    ) -> None:
        super().__init__()
        self._learner = learner
        self._usage = usage
        self._foreground = foreground
        self._want_vectors = want_vectors
        self._on_pause = on_pause
        self._unjudged: dict[SessionKey, float] = {}
        self._judging = threading.Lock()

    def note_turns(self, turns: Iterable[Turn]) -> None:
        """Learns at once, so that the next briefing has it."""
        self._learner.catch_up()
        self._want_vectors()
        self._unjudged.update({SessionKey(turn.client, turn.session_id): time.monotonic() for turn in turns})
        self.wake()

    def catch_up(self, *, paused_for: float = 0) -> None:
        if self._learner.catch_up():
            self._want_vectors()
        with self._judging:
            for session, active_at in list(self._unjudged.items()):
                if time.monotonic() - active_at >= paused_for:
                    self._foreground.give_way()
                    del self._unjudged[session]
                    self._usage.judge(session)
        if not self._unjudged:
            self._on_pause()

    def step(self) -> float | None:
        try:
            self.catch_up(paused_for=_PAUSE_SECONDS)
        except Exception:
            log.exception("Learning from turns failed")
        return _PAUSE_SECONDS if self._unjudged else None
