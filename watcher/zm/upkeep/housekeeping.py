"""Chores that come round every so often, on a thread of their own."""

import logging
import threading
from collections.abc import Callable, Mapping

from zm.base.errors import ZmError
from zm.base.worker import Worker

log = logging.getLogger(__name__)

_FIRST_ROUND_SECONDS = 10
_ROUND_SECONDS = 60


class Housekeeping(Worker):
    first_rest = _FIRST_ROUND_SECONDS

    def __init__(self, chores: Mapping[str, Callable[[], object]]) -> None:
        super().__init__()
        self._chores = chores
        self._lock = threading.Lock()
        self.failures: dict[str, str] = {}

    def step(self) -> float:
        with self._lock:
            for name, chore in self._chores.items():
                try:
                    chore()
                except Exception as error:
                    self._note_failure(name, error)
                else:
                    self.failures.pop(name, None)
        return _ROUND_SECONDS

    def _note_failure(self, name: str, error: Exception) -> None:
        cause = f"{error.filename}: {error.strerror}. Fix that" if isinstance(error, OSError) else "see `zm logs`"
        failure = str(error) if isinstance(error, ZmError) else f"{name} failed: {cause}."
        if self.failures.get(name) != failure:
            log.error("%s failed", name, exc_info=error)
        self.failures[name] = failure
