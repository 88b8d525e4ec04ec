"""Learns from new turns and judges finished ones, in the background."""

import logging
import threading
import time
from collections.abc import Iterable

from zm.base.priority import Foreground
from zm.learning.learner import Learner
from zm.sessions.usage import UsageDetector
from zm.store.records import SessionKey, Turn

log = logging.getLogger(__name__)

# Judging reads a whole session, so it waits until the session pauses.
_PAUSE_SECONDS = 3


class LearningWorker:
    def __init__(
        self, learner: Learner, judge: UsageDetector, foreground: Foreground, vectors_wanted: threading.Event
    ) -> None:
        self._learner = learner
        self._judge = judge
        self._foreground = foreground
        self._vectors_wanted = vectors_wanted
        self._unjudged: dict[SessionKey, float] = {}
        self._wanted = threading.Event()
        self._judging = threading.Lock()

    def note_turns(self, turns: Iterable[Turn]) -> None:
        """Learns at once, so that the next briefing has it."""
        self._learner.catch_up()
        self._vectors_wanted.set()
        self._unjudged.update({SessionKey(turn.client, turn.session_id): time.monotonic() for turn in turns})
        self._wanted.set()

    def catch_up(self, *, paused_for: float = 0) -> None:
        if self._learner.catch_up():
            self._vectors_wanted.set()
        with self._judging:
            for session, active_at in list(self._unjudged.items()):
                if time.monotonic() - active_at >= paused_for:
                    self._foreground.give_way()
                    del self._unjudged[session]
                    self._judge.judge(session)

    def run(self) -> None:
        while True:
            try:
                self.catch_up(paused_for=_PAUSE_SECONDS)
            except Exception:
                log.exception("Learning from turns failed")
            if not self._unjudged:
                self._wanted.wait()
                self._wanted.clear()
            time.sleep(_PAUSE_SECONDS)
