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

    def diff(self) -> list[str]:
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
            _put(change.file, change.after)
        except OSError as error:
            for made in changes[:count]:
                with suppress(OSError):
                    _put(made.file, made.before)
            raise ZmError(f"{change.file} cannot be written: {error.strerror}. Fix that and run this again.") from None


def _put(file: Path, content: bytes | None) -> None:
    if content is None:
        file.unlink(missing_ok=True)
    else:
        write_atomically(file, content)
