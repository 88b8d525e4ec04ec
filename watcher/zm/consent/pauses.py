"""The times in which the user paused zero-memory, and the sessions that ran with ZM_OFF. Both are refusals for good."""

from contextlib import suppress
from pathlib import Path

from zm.base.clock import Clock
from zm.base.files import write_atomically
from zm.consent.ledger import ConsentLedger
from zm.consent.permits import Period
from zm.store.local.ledger import Ledger
from zm_shims.offline import PAUSE_FILE, SESSIONS_OFF_FOLDER


class Pauses:
    """Its times are the ledger's, which the caller keeps up to date. It is not thread-safe."""

    def __init__(self, stored: Ledger, ledger: ConsentLedger, clock: Clock, state: Path) -> None:
        self._stored = stored
        self._ledger = ledger
        self._clock = clock
        self._state = state
        self._ends = dict(stored.pauses())  # By their beginnings.

    def has_open_pause(self) -> bool:
        """Whether one was still running when the ledger last looked at the clock."""
        return any(until > self._ledger.now for until in list(self._ends.values()))

    def seconds_left(self) -> float:
        return max([self._ledger.now, *self._ends.values()]) - self._ledger.now

    def last_for(self, seconds: float) -> None:
        """Begins a pause, or gives the running one a new end. Zero ends it, and infinity leaves it open."""
        now, file = self._ledger.now, self._state / PAUSE_FILE
        since = next((since for since, until in self._ends.items() if until > now), now)
        if seconds or since in self._ends:
            self._stored.save_pause(since, now + seconds)
            self._ends[since] = now + seconds
        # For `zm boot`, and for hooks that find no daemon.
        if seconds:
            write_atomically(file, str(self._clock.now() + seconds).encode())
        else:
            file.unlink(missing_ok=True)

    def switch_off(self, session_id: str) -> None:
        if not self._stored.is_session_off(session_id):
            self._stored.save_session_off(session_id)

    def is_off(self, session_id: str) -> bool:
        self._take_notes_of_hooks()
        return self._stored.is_session_off(session_id)

    def periods(self) -> list[Period]:
        return list(self._ends.items())

    def _take_notes_of_hooks(self) -> None:
        for file in (self._state / SESSIONS_OFF_FOLDER).glob("*.txt"):
            self.switch_off(file.read_text(errors="replace"))
            with suppress(OSError):
                file.unlink()
