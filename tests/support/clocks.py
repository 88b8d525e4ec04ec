"""A clock for a core that runs in the test's own process."""

import time
from bisect import bisect_right

from zm.base.clock import Clock


def pause():
    """File times come from a clock that ticks every few milliseconds."""
    time.sleep(0.012)


class SettableClock(Clock):
    """A machine's clock that can be set, with the file times that would follow from that."""

    def __init__(self):
        self._set_at, self._errors = [0.0], [0.0]

    def step(self, seconds):
        pause()
        self._set_at.append(time.time())
        self._errors.append(self._errors[-1] + seconds)
        pause()

    def now(self):
        return time.time() + self._errors[-1]

    def changed_at(self, status):
        return status.st_ctime + self._errors[bisect_right(self._set_at, status.st_ctime) - 1]
