"""Lets background work step aside, because a busy thread slows every other one in the interpreter."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LONGEST_PAUSE_SECONDS = 0.05
_BACKGROUND_NICENESS = 5


class Foreground:
    def __init__(self) -> None:
        self._active = 0
        self._changed = threading.Condition()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._changed:
            self._active += 1
        try:
            yield
        finally:
            with self._changed:
                self._active -= 1
                self._changed.notify_all()

    def give_way(self, seconds: float = _LONGEST_PAUSE_SECONDS) -> None:
        """Called by background work between small steps, holding no lock that the foreground needs."""
        if self._active:
            with self._changed:
                self._changed.wait_for(lambda: not self._active, seconds)


def lower_this_thread() -> None:
    """Lowers its priority only a little, as a hook may wait for its locks. Only Linux has a priority per thread."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.nice(_BACKGROUND_NICENESS)
