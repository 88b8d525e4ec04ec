"""The machine's clocks, in a form that a test can replace."""

import os
import time
from contextvars import ContextVar

# A file's times come from a coarser clock than the records in it.
FILE_CLOCK_SLACK_SECONDS = 0.02


class Clock:
    def now(self) -> float:
        """The wall clock, which can be set to any time."""
        return time.time()

    def monotonic(self) -> float:
        return time.monotonic()

    def changed_at(self, status: os.stat_result) -> float:
        """What the wall clock showed when this file last changed."""
        return status.st_ctime


SYSTEM = Clock()
_current = ContextVar("clock", default=SYSTEM)


def use(clock: Clock) -> None:
    """From here on, `now` reads this clock in the running thread or task. A runtime sets it for all that it does."""
    _current.set(clock)


def now() -> float:
    return _current.get().now()
