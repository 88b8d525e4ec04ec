"""Background work that can run on a thread of its own, or one step at a time in the caller's."""

import contextvars
import threading


class Worker:
    first_rest: float | None = 0

    def __init__(self) -> None:
        self._wanted = threading.Event()
        self._thread: threading.Thread | None = None
        self.is_stopping = False
        self.is_busy = False  # It is in the middle of a step, or has the next one due.

    @property
    def is_running(self) -> bool:
        return self._thread is not None and not self.is_stopping

    def step(self) -> float | None:
        """Does what is due. Returns the seconds until more will be, or None if only `wake` can tell."""
        raise NotImplementedError

    def wake(self) -> None:
        self._wanted.set()

    def start(self) -> None:
        run = contextvars.copy_context().run  # So that it keeps the clock of whoever starts it.
        self._thread = threading.Thread(target=run, args=[self._run], name=type(self).__name__, daemon=True)
        self._thread.start()

    def stop(self, seconds: float) -> None:
        """Waits this long for the present step. Leaving one unfinished is safe, since all writes are transactions."""
        self.is_stopping = True
        self.wake()
        if self._thread:
            self._thread.join(seconds)

    def _run(self) -> None:
        rest = self.first_rest
        while True:
            self._rest(rest)
            self._wanted.clear()
            if self.is_stopping:
                return
            self.is_busy = True
            rest = self.step()
            self.is_busy = rest == 0

    def _rest(self, seconds: float | None) -> None:
        self._wanted.wait(seconds)
