"""The limits within which a call is judged. A call that goes past one of them is refused."""

import fnmatch
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LONGEST_COMMAND = 100_000
LONGEST_PATH = 4096
_LONGEST_PATTERN = 255  # Compiling a wildcard pattern can take quadratic time.
_DEEPEST = 60
_MOST_STEPS = 100_000
_CHARACTERS_PER_STEP = 50
# The hook waits for one second in all, so a refusal at this point still reaches the agent.
_MOST_SECONDS = 0.7


class CannotJudge(Exception):
    """The message completes the sentence "The guard refused this call: ..."."""


def wildcard_matcher(pattern: str) -> Callable[[str], object]:
    if len(pattern) > _LONGEST_PATTERN:
        raise CannotJudge(f"it has a wildcard pattern of more than {_LONGEST_PATTERN} characters")
    return re.compile(fnmatch.translate(pattern)).match


class Effort:
    """Counts the work that one call takes.

    Everything that repeats or allocates pays here first, so the count bounds both time and memory. The clock is for
    what no count can foresee, such as a slow disk.
    """

    def __init__(self, most_steps: int | None = None) -> None:
        self._most_steps = most_steps or _MOST_STEPS
        self._steps: float = 0
        self._depth = 0
        self._deadline = time.monotonic() + _MOST_SECONDS

    def spend(self, steps: float = 1, *, characters: int = 0) -> None:
        self._steps += steps + characters / _CHARACTERS_PER_STEP
        if self._steps > self._most_steps:
            raise CannotJudge("it is too complex to judge, since it comes to too many commands, words or files")
        if time.monotonic() > self._deadline:
            raise CannotJudge("it took too long to judge")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.spend()
        if self._depth >= _DEEPEST:
            raise CannotJudge("it is too complex to judge, since it is nested too deeply")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
