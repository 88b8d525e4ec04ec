"""Changes to files, to be shown or made."""

import difflib
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from zm.base.errors import Conflict, ZmError
from zm.base.files import locked, write_atomically

_ATTEMPTS = 20
_PAUSE_SECONDS = 0.02
_Result = TypeVar("_Result")


class Change(NamedTuple):
    file: Path
    before: bytes | None  # None where there is no file.
    after: bytes | None
    encoding: str
    mode: int | None = None  # For a new file that is not to be private.
    moved_from: Path | None = None  # Then that is all of the change.

    def undoing(self) -> "Change":
        if self.moved_from:
            return self._replace(file=self.moved_from, moved_from=self.file)
        return self._replace(before=self.after, after=self.before)

    def diff(self) -> list[str]:
        if self.moved_from:
            return [f"rename from {self.moved_from}", f"rename to {self.file}"]
        old, new = ((content or b"").decode(self.encoding).splitlines() for content in (self.before, self.after))
        old_name, new_name = (
            "/dev/null" if content is None else str(self.file) for content in (self.before, self.after)
        )
        # With no context, since these files hold other programs' keys.
        return list(difflib.unified_diff(old, new, old_name, new_name, n=0, lineterm=""))


class ChangedMeanwhile(Conflict):
    """A file is no longer as it was when its change was planned."""


def installing(home: Path) -> AbstractContextManager[None]:
    """Makes the commands that edit clients' and repositories' files take turns.

    The home folder is locked, since it exists before anything is installed, and the clients' files are found from it.
    """
    return locked(home)


def until_undisturbed(plan_and_apply: Callable[[], _Result]) -> _Result:
    """Starts over whenever another program has changed a file between the plan and the write."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ChangedMeanwhile):
            return plan_and_apply()
        time.sleep(_PAUSE_SECONDS)
    return plan_and_apply()


def apply_changes(changes: Sequence[Change]) -> None:
    """Makes all of them, or none. Raises ChangedMeanwhile rather than overwrite what another program has written."""
    for count, change in enumerate(changes):
        try:
            _make(change)
        except (OSError, ChangedMeanwhile) as error:
            for made in reversed(changes[:count]):
                with suppress(OSError, ChangedMeanwhile):
                    _make(made.undoing())
            if isinstance(error, ChangedMeanwhile):
                raise
            raise ZmError(f"{change.file} cannot be written: {error.strerror}. Fix that and run this again.") from None


def content_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _make(change: Change) -> None:
    def check() -> None:
        if content_of(change.file) not in (change.before, change.after):
            raise ChangedMeanwhile(f"Another program keeps changing {change.file}. Close it, and run this again.")

    if change.moved_from:
        check()
        change.file.parent.mkdir(exist_ok=True)
        change.moved_from.rename(change.file)
    elif change.after is None:
        check()
        change.file.unlink(missing_ok=True)
    else:
        write_atomically(change.file, change.after, last_check=check)
        if change.mode:
            change.file.chmod(change.mode)
