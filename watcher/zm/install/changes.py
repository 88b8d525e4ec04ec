"""Changes to files, to be shown or made."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from zm.base.errors import ZmError
from zm.base.files import write_atomically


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


def apply_changes(changes: Sequence[Change]) -> None:
    """All of them, or none."""
    for count, change in enumerate(changes):
        try:
            _make(change)
        except OSError as error:
            for made in reversed(changes[:count]):
                with suppress(OSError):
                    _make(made.undoing())
            raise ZmError(f"{change.file} cannot be written: {error.strerror}. Fix that and run this again.") from None


def _make(change: Change) -> None:
    if change.moved_from:
        change.file.parent.mkdir(exist_ok=True)
        change.moved_from.rename(change.file)
    elif change.after is None:
        change.file.unlink(missing_ok=True)
    else:
        write_atomically(change.file, change.after)
        if change.mode:
            change.file.chmod(change.mode)
